"""How exact each input is. It is read from the numbers, so that the type which holds them makes no difference."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats

# Data that were computed in a few steps carry a few times the rounding of one.
ROUNDINGS = 4
# Directions weaker than this are beyond the trainers, which whiten in float64.
FINEST_ERROR = ROUNDINGS * 1e-12
# The allowance for several roundings takes at most this share of an input's range.
_LARGEST_ALLOWANCE = 2.0**-12
# Rounding leaves the last bits of a type at random, so a few entries may all miss these.
_SPARE_BITS = 2
# An input has an offset if it is this many times larger than its range.
_OFFSET = 2.0**10


def relative_errors(X: NDArray[Any], rounding: float | None) -> Floats:
    """For each column, the relative error to allow its entries: from the user's `rounding`, or else from their bits."""
    if rounding is not None:
        return np.full(X.shape[1], ROUNDINGS * rounding)
    low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    largest = np.maximum(high, -low)
    largest[largest == 0] = 1
    bits, is_whole = _significant_bits(X)
    errors = np.zeros(X.shape[1])
    for kind in (np.finfo(np.float64), np.finfo(np.float32), np.finfo(np.float16)):
        width, step = kind.nmant + 1, float(kind.eps)
        is_exact = is_whole & ((largest <= 2.0**width) | (kind.bits == 64 and X.dtype.kind in "iu"))
        fits = (bits <= width) & ~is_exact
        # A column of halves can fill 11 bits by chance, so float16 has to hold the whole array.
        if np.any(bits[fits] >= width - _SPARE_BITS) and (kind.bits > 16 or bits.max() <= width):
            error = np.clip(_LARGEST_ALLOWANCE * (high / largest - low / largest), step / 2, ROUNDINGS * step)
            # Subnormal numbers have fewer bits.
            tiny = float(kind.smallest_subnormal)
            is_in_range = largest >= np.where(bits < width, tiny, float(kind.smallest_normal))
            coarse = np.where(is_in_range, 2 * tiny / np.maximum(largest, tiny), 0)
            errors[fits] = np.maximum(error, np.minimum(coarse, 0.25))[fits]
    return errors


def _significant_bits(X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """For each column, the most bits that an entry needs, and whether all are whole numbers."""
    used, is_whole = np.full(X.shape[1], 2**52, np.uint64), np.ones(X.shape[1], dtype=bool)
    for some in row_chunks(*X.shape):
        rows = X[some].astype(np.float64, copy=False)
        used |= np.bitwise_or.reduce(rows.view(np.uint64), axis=0)
        is_whole &= (rows == np.rint(rows)).all(axis=0)
    return 53 - np.bitwise_count(~used & (used - 1)).astype(int), is_whole


def without_offsets(X: NDArray[Any], errors: Floats) -> tuple[NDArray[Any], Floats]:
    """X with the columns that lie far from zero moved to it, and their errors then. X itself if there are none."""
    low, high = X.min(axis=0), X.max(axis=0)
    size = np.abs(low.astype(np.float64))
    is_far = (low != high) & (high.astype(np.float64) / 2 - low.astype(np.float64) / 2 < size / (2 * _OFFSET))
    if not is_far.any():
        return X, errors
    # The difference of two numbers so close is exact in their own type.
    moved = X - np.where(is_far, low, 0)
    squares = sum(np.square(moved[some, is_far] / size[is_far]).sum(axis=0) for some in row_chunks(*X.shape))
    errors = errors.copy()
    errors[is_far] /= np.sqrt(squares / len(X))
    return moved, errors
