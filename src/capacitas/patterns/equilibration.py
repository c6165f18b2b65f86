"""Scales for the rows and columns of a matrix that bring its entries near 1, whatever their units.

A view's own `balanced_rows` cost one pass and round nothing, which suits a proof. These take several passes, and are
not misled by a few huge entries, which suits a rank.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.patterns.view import UnitInputs

_MOST_SWEEPS = 20
# In powers of two. Scales are kept where a product of two cannot overflow.
_WIDEST = 500


class Scales(NamedTuple):
    """With these, each row and each column has a largest entry of 1, or is zero.

    `outlying` is how far, in powers of two, the columns' largest entries alone would have misjudged their scales.
    """

    rows: Floats
    columns: Floats
    outlying: float


def equilibrated(view: UnitInputs) -> Scales:
    """The better of two scalings, which is the one that leaves the entries the larger geometric mean.

    Columns judged by their largest entries suit data that fall off smoothly to zero. Judged by their geometric means,
    they are not misled by a few huge rows or entries.
    """
    by_largest = _reciprocal(view.largest)
    typical, in_rows, in_columns = _typical_logarithms(view, by_largest)
    is_live = in_columns > 0
    if not is_live.any():
        return Scales(np.ones(view.shape[0]), by_largest, 0.0)
    lowered = np.where(is_live, np.minimum(typical - typical[is_live].min(), _WIDEST), 0)

    def completed(columns: Floats) -> Scales:
        rows = _reciprocal(row_maxima(view, columns))
        columns = _reciprocal(_column_maxima(view, rows, columns) / columns)
        return Scales(rows, columns, float(np.ptp(np.log2(columns / by_largest)[is_live])))

    def size(scales: Scales) -> float:
        return float(in_rows @ np.log2(scales.rows) + in_columns @ np.log2(scales.columns))

    return max(completed(by_largest), completed(np.maximum(by_largest * 2**-lowered, 2.0**-1000)), key=size)


def equilibrate(X: Floats) -> None:
    """Scale X in place, by powers of two so that no entry is rounded."""
    rows, columns, _ = equilibrated(UnitInputs(X, bias=False))
    X *= reciprocal_powers_of_two(1 / columns)
    X *= reciprocal_powers_of_two(1 / rows)[:, None]


def row_maxima(view: UnitInputs, columns: Floats) -> Floats:
    """Each row's largest magnitude, with the columns multiplied by these scales."""
    return np.concatenate([np.abs(part, out=part).max(axis=1) for _, part in view.scaled(columns)])


def _column_maxima(view: UnitInputs, rows: Floats, columns: Floats) -> Floats:
    return reduce(np.maximum, (np.abs(part, out=part).max(axis=0) for _, part in view.scaled(columns, rows)))


def _reciprocal(magnitudes: Floats) -> Floats:
    return 1 / np.where(magnitudes > 0, np.maximum(magnitudes, 2.0**-1000), 1)


def _typical_logarithms(view: UnitInputs, columns: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns' terms in a least-squares fit of log₂|entry| by a row's term plus a column's.

    Zeros are left out, and the other entries of each row and of each column are counted.
    """
    (row_sums, in_rows), (column_sums, in_columns) = (np.zeros((2, length)) for length in view.shape)
    for some, part in view.scaled(columns):
        is_used = np.abs(part, out=part) > 0
        np.log2(part, out=part, where=is_used)
        row_sums[some], in_rows[some] = part.sum(axis=1), is_used.sum(axis=1)
        column_sums += part.sum(axis=0)
        in_columns += is_used.sum(axis=0)
    terms = column_sums / np.maximum(in_columns, 1)
    for _ in range(_MOST_SWEEPS if in_rows.min() < view.shape[1] else 0):
        explained = np.zeros(view.shape[1])
        for some in view.chunks():
            used = (view.rows(some) != 0).astype(np.float64)
            explained += (row_sums[some] - used @ terms) / np.maximum(in_rows[some], 1) @ used
        previous, terms = terms, (column_sums - explained) / np.maximum(in_columns, 1)
        if np.abs(terms - previous).max() < 0.5:
            break
    return terms, in_rows, in_columns
