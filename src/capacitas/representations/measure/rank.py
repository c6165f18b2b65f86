"""The directions of a matrix that stand out from the errors of its entries, whatever the units of its columns."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.view import UnitInputs
from capacitas.representations.measure.equilibration import Scales, equilibrated
from capacitas.representations.measure.floor import Floor, fades, floor_of
from capacitas.representations.measure.rounding import FINEST_ERROR

# What float64 arithmetic leaves of a direction that is not there.
_NOTHING = 1e-14
_PANEL = 64


class Directions(NamedTuple):
    """`strengths` are the singular values that count, under the `scales`; `condition` is the ratio of the extremes.

    `basis` lists as many independent columns, unless the matrix is wide. `dropped` counts further directions that are
    there, but that the errors could have made. The spectrum `fades` if no cliff sets those apart. A `floor` that is
    rounding is among them, and any other counts.
    """

    strengths: Floats
    condition: float
    basis: Indices | None
    dropped: int
    scales: Scales
    fades: bool
    floor: Floor | None

    @property
    def rank(self) -> int:
        """The directions that count."""
        return len(self.strengths)


def directions(
    block: NDArray[Any], errors: Floats | float, rounding: float | None = None, *, affine: bool = False
) -> Directions:
    """`errors` are relative, for each column, and `rounding` is what the user said of them.

    If `affine`, the directions are those between the rows.
    """
    view, is_wide = UnitInputs(block, bias=affine), block.shape[1] > len(block)
    errors = np.maximum(np.append(np.broadcast_to(errors, block.shape[1]), [0.0] if affine else []), FINEST_ERROR)
    scales = equilibrated(view)
    columns, noise = _unit_columns(view, scales)
    factor = triangle(view, scales.rows, columns, is_wide=is_wide)
    strengths = linalg.svdvals(factor, check_finite=False)
    rank, usable, present = (int(np.sum(strengths > it * noise)) for it in (errors.max(), FINEST_ERROR, _NOTHING))
    is_cut_by_user = rounding is not None and errors.max() > FINEST_ERROR
    is_fading = not is_cut_by_user and fades(strengths[affine:], errors.max() * noise)
    floor = floor_of(block, strengths[affine : usable if is_fading else rank], rounding, affine=affine)
    if floor and floor.is_rounding:
        rank, is_fading = floor.strong + affine, False
    elif rank < present and errors.min() < errors.max():
        # A coarse column must not hide what finer ones show, so each is weighted to have the same error.
        weights = errors.min() / errors
        factor = triangle(view, scales.rows, columns * weights, is_wide=True) if is_wide else factor * weights
        rank = max(rank, int(np.count_nonzero(linalg.svdvals(factor, check_finite=False) > errors.min() * noise)))
    condition = strengths[0] / strengths[rank - 1] if rank else 1.0
    basis = None if is_wide else _basis(factor, rank, affine)
    return Directions(strengths[affine:rank], float(condition), basis, max(present - rank, 0), scales, is_fading, floor)


def _unit_columns(view: UnitInputs, scales: Scales) -> tuple[Floats, float]:
    """Scales that give the columns length 1, and the norm that independent errors as large as the entries then have."""

    def squares(some: slice, columns: Floats) -> Floats:
        part = view.rows(some) * columns
        part *= scales.rows[some, None]
        return np.square(part, out=part)

    lengths = np.sqrt(sum(squares(some, scales.columns).sum(axis=0) for some in view.chunks()))
    columns = scales.columns / np.maximum(lengths, 1)
    # That norm is about the length of the longest column plus that of the longest row.
    return columns, 1 + math.sqrt(max(squares(some, columns).sum(axis=1).max() for some in view.chunks()))


def _basis(factor: Floats, rank: int, affine: bool) -> Indices:
    inputs = len(factor) - affine
    if rank == len(factor):
        return np.arange(inputs)
    if affine:
        # The constant column is the first pivot, so that the others are independent of it.
        factor[:, -1] *= 2
    order = linalg.qr(factor, overwrite_a=True, mode="raw", pivoting=True, check_finite=False)[-1]
    return np.sort(order[affine:rank]).astype(np.intp)


def triangle(view: UnitInputs, rows: Floats, columns: Floats, *, is_wide: bool) -> Floats:
    """R of the QR factors of the scaled matrix, or if it `is_wide` of its transpose.

    It is updated in place a chunk at a time, so that the data are never copied whole.
    """
    patterns, inputs = view.block.shape
    if is_wide:
        parts = [(view.block[:, some], columns[some]) for some in row_chunks(inputs, patterns)]
        if view.bias:
            parts.append((np.ones((patterns, 1)), columns[-1:]))
        chunks = (part.T * own[:, None] * rows for part, own in parts)
    else:
        chunks = (view.rows(some) * columns * rows[some, None] for some in view.chunks())
    size = patterns if is_wide else view.shape[1]
    factor = np.zeros((size, size), order="F")
    for chunk in chunks:
        factor = linalg.lapack.dtpqrt(0, min(_PANEL, size), factor, chunk, overwrite_a=True)[0]
    return factor
