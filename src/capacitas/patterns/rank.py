"""The directions of a matrix that stand out from the errors of its entries, whatever the units of its columns.

This is the rank up to the data's rounding. A proof needs the exact one, for which rounding errors are directions too.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.equilibration import Scales, equilibrated
from capacitas.patterns.rounding import FINEST_ERROR, Floor, fades, floor_of
from capacitas.patterns.span import triangle
from capacitas.patterns.view import UnitInputs

# What float64 arithmetic leaves of a direction that is not there.
_NOTHING = 1e-14


class Directions(NamedTuple):
    """`strengths` are the singular values that count, under the `scales`; `condition` is the ratio of the extremes.

    `basis` lists as many independent columns, unless the matrix is wide. `dropped` counts further directions that are
    there, but that the errors could have made. The spectrum `fades` if no cliff sets those apart. A `floor` that is
    rounding is among them, and any other counts. If `is_affine`, the directions are those between the rows.
    """

    strengths: Floats
    condition: float
    basis: Indices | None
    dropped: int
    scales: Scales
    fades: bool
    floor: Floor | None
    is_affine: bool

    @property
    def rank(self) -> int:
        """The directions that count."""
        return len(self.strengths)


def ranked(
    block: NDArray[Any], errors: Floats | float, rounding: float | None, *, bias: bool, center: bool
) -> tuple[int, Directions, NDArray[Any]]:
    """The rank, the directions, and what they were found in: the block, perhaps without its offsets.

    With a bias or centring, only the differences between patterns matter, and an offset must not hide them.
    """
    errors = np.broadcast_to(errors, block.shape[1])
    moved, moved_errors = _without_offsets(block, errors)
    between = partial(directions, moved, moved_errors, rounding, affine=True)
    if center:
        affine = between()
        return affine.rank, affine, moved
    linear = directions(block, errors, rounding)
    if not bias:
        # Inputs that share an offset can differ by less than the trainers see.
        is_short = moved is not block and linear.rank < min(block.shape)
        return max(linear.rank, between().rank if is_short else 0), linear, block
    # Inputs that add up to a constant, but for rounding, would gain a direction from the bias.
    if moved is not block or ((errors.max() > FINEST_ERROR or linear.floor) and linear.rank < len(block)):
        affine = between()
        if moved is not block or affine.dropped:
            return max(linear.rank, affine.rank), affine, moved
    return linear.rank, linear, block


def _without_offsets(X: NDArray[Any], errors: Floats) -> tuple[NDArray[Any], Floats]:
    """X with the columns that lie far from zero moved to it, and their errors then. X itself if there are none."""
    offsets = UnitInputs(X, bias=False).offsets.astype(X.dtype)
    if not (is_far := offsets != 0).any():
        return X, errors
    moved, sizes = X - offsets, offsets[is_far].astype(np.float64)
    squares = sum(np.square(moved[some, is_far] / sizes).sum(axis=0) for some in row_chunks(*X.shape))
    errors = errors.copy()
    errors[is_far] /= np.sqrt(squares / len(X))
    return moved, errors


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
    factor = scaled_triangle(view, scales.rows, columns, is_wide=is_wide)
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
        factor = scaled_triangle(view, scales.rows, columns * weights, is_wide=True) if is_wide else factor * weights
        rank = max(rank, int(np.count_nonzero(linalg.svdvals(factor, check_finite=False) > errors.min() * noise)))
    condition = strengths[0] / strengths[rank - 1] if rank else 1.0
    basis = None if is_wide else _basis(factor, rank, affine)
    dropped = max(present - rank, 0)
    return Directions(strengths[affine:rank], float(condition), basis, dropped, scales, is_fading, floor, affine)


def _unit_columns(view: UnitInputs, scales: Scales) -> tuple[Floats, float]:
    """Scales that give the columns length 1, and the norm that independent errors as large as the entries then have."""
    squares = sum(np.square(part, out=part).sum(axis=0) for _, part in view.scaled(scales.columns, scales.rows))
    columns = scales.columns / np.maximum(np.sqrt(squares), 1)
    longest = max(np.square(part, out=part).sum(axis=1).max() for _, part in view.scaled(columns, scales.rows))
    # That norm is about the length of the longest column plus that of the longest row.
    return columns, 1 + math.sqrt(longest)


def _basis(factor: Floats, rank: int, affine: bool) -> Indices:
    inputs = len(factor) - affine
    if rank == len(factor):
        return np.arange(inputs)
    if affine:
        # The constant column is the first pivot, so that the others are independent of it.
        factor[:, -1] *= 2
    order = linalg.qr(factor, overwrite_a=True, mode="raw", pivoting=True, check_finite=False)[-1]
    return np.sort(order[affine:rank]).astype(np.intp)


def scaled_triangle(view: UnitInputs, rows: Floats, columns: Floats, *, is_wide: bool) -> Floats:
    """The `triangle` of the matrix with these scales, or if it `is_wide` of its transpose."""
    if not is_wide:
        return triangle((part for _, part in view.scaled(columns, rows)), len(columns))
    parts = view.columns(next(row_chunks(view.block.shape[1], len(rows))).stop)
    return triangle((part.T * columns[some, None] * rows for some, part in parts), len(rows))
