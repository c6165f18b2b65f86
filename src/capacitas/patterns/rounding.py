"""How exact the entries are. It is read from the numbers, so that the type which holds them makes no difference.

Their bits show the rounding of a type of float. Any other rounding leaves a floor of weak directions below a cliff in
the spectrum. Rounded numbers lie on a grid, which rescaling and shifting keep, and a floor is rounding if it moves the
entries by no more than about a step of that grid.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.errors import BadInputError
from capacitas.model.arrays import is_sparse, row_chunks
from capacitas.numerics.types import Floats
from capacitas.patterns.scaling import reciprocal_powers_of_two

# Data that were computed in a few steps carry a few times the rounding of one.
_ROUNDINGS = 4
# Directions weaker than this are beyond the trainers, which whiten in float64.
FINEST_ERROR = _ROUNDINGS * 1e-12
# The allowance for several roundings takes at most this share of an input's range.
_LARGEST_ALLOWANCE = 2.0**-12
# Rounding leaves the last bits of a type at random, so a few entries may all miss these.
_SPARE_BITS = 2

# Heights of cliffs. Below a sheer one, what no grid explains may still be rounding.
CLIFF, _SHEER = 4.0, 1e3
# So may a flat floor below a steep one, if it is a smaller share of the inputs' spread than any recording's noise.
_STEEP, _FLAT, _QUIETEST = 20.0, 4.0, 0.005
# So small a share of the directions changes no capacity by more than its interval.
NEGLIGIBLE = 0.01
# A floor is at most this share of the spread of an input.
_HIGHEST = 0.1
# Shares of the inputs, or of the patterns. Without rounding, hardly any fit a grid.
_NEARLY_ALL, _MANY = 0.85, 0.4
_MOST_CLIFFS, _LINES, _PLACES = 4, 40, 16


def relative_errors(X: NDArray[Any], rounding: float | None) -> Floats:
    """For each column, the relative error to allow its entries: from the user's `rounding`, or else from their bits."""
    if rounding is not None:
        return np.full(X.shape[1], _ROUNDINGS * rounding)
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
            error = np.clip(_LARGEST_ALLOWANCE * (high / largest - low / largest), step / 2, _ROUNDINGS * step)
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


class Floor(NamedTuple):
    """What lies past the first `strong` directions, and its `size` relative to the entries.

    Unless it `is_rounding`, nothing shows whether it is.
    """

    strong: int
    size: float
    is_rounding: bool

    def refusal(self) -> BadInputError:
        """For when the capacity depends on which it is."""
        return BadInputError(
            f"the capacity depends on whether the data's weakest directions are real: past the first {self.strong}, "
            f"they make up only {self.size:.0e} of the entries. If that is rounding, give --rounding {self.size:.0e} "
            f"(rounding={self.size:.0e} in Python); if it is real, give a rounding of 1e-15"
        )


def cliffs(strengths: Floats) -> Floats:
    """The ratio of each singular value to the next, over the last few such ratios, so that a steady decay has none."""
    drops = -np.diff(np.log(np.maximum(strengths, 1e-17 * strengths[:1])))
    # The first direction is often an offset, which stands apart.
    before = [sum(it) / max(len(it), 1) for it in (drops[max(end - 4, 1) : end] for end in range(len(drops)))]
    return np.asarray(np.exp(drops - before))


def fades(strengths: Floats, cut: float) -> bool:
    """Whether the singular values run into the `cut` with no cliff, so that there may be real ones under it."""
    rank = int(np.sum(strengths > cut))
    return 0 < rank < (1 - NEGLIGIBLE) * len(strengths) and bool(cliffs(np.append(strengths[:rank], cut))[-1] <= CLIFF)


def floor_of(X: Any, strengths: Floats, rounding: float | None, *, affine: bool) -> Floor | None:
    """`strengths` are the singular values of X, or if `affine` of its deviations. `rounding` is the user's word."""
    drops = cliffs(strengths)[: int((1 - NEGLIGIBLE) * len(strengths))]
    doubt = None
    for strong in sorted(it + 1 for it in np.argsort(-drops)[:_MOST_CLIFFS].tolist() if drops[it] > CLIFF):
        entries, rest, spreads = _beyond(X, strong, affine=affine)
        if not entries.size:
            continue
        errors, sizes = _rms(rest), _rms(entries)
        is_low = errors <= _HIGHEST * spreads
        if 2 * is_low.sum() <= len(is_low):
            continue
        floor = Floor(strong, float(np.median(errors / sizes)), True)
        if rounding is not None:
            if np.mean(errors <= _ROUNDINGS * rounding * sizes) >= _NEARLY_ALL:
                return floor
        # An input in small units may be all rounding, but one that is not shows the weak directions to be real.
        elif _on_grid(entries[:, ~is_low], rest[:, ~is_low]) == 1:
            share = max(_on_grid(entries, rest), _on_grid(entries.T, rest.T))
            # Whole numbers may be exact.
            if share >= _NEARLY_ALL and np.any(entries != np.rint(entries)):
                return floor
            is_flat = strengths[strong] < _FLAT * np.median(strengths[strong:])
            is_quiet = is_flat and np.median(errors / spreads) < _QUIETEST
            if share >= _MANY or drops[strong - 1] > (_STEEP if is_quiet else _SHEER):
                doubt = floor._replace(is_rounding=False)
    return doubt


def _beyond(X: Any, strong: int, *, affine: bool) -> tuple[Floats, Floats, Floats]:
    """A sample of the inputs that vary, what their strongest directions leave of them, and their spreads."""
    rng = np.random.default_rng(0)
    rows, columns = (np.sort(rng.choice(it, min(it, 3 * strong + 300), replace=False)) for it in X.shape)
    sample = X[:, columns][rows].toarray() if is_sparse(X) else X[np.ix_(rows, columns)]
    entries = np.asarray(sample, dtype=np.float64)
    units = 1 / reciprocal_powers_of_two(np.abs(entries).max(axis=0))
    scaled = (entries - np.median(entries, axis=0) * affine) / units
    spreads = _rms(scaled - np.median(scaled, axis=0))
    varies = spreads > 0
    scaled /= np.where(varies, spreads, 1)
    # Large patterns must not decide alone, nor small ones whose rounding is large beside them.
    lengths = np.hypot(_rms(scaled.T), affine)
    lengths = np.maximum(lengths, np.quantile(lengths[lengths > 0], 0.1) if lengths.any() else 1)[:, None]
    scaled /= lengths
    if affine:
        constant = 1 / lengths / np.linalg.norm(1 / lengths)
        scaled -= constant @ (constant.T @ scaled)
    left = linalg.svd(scaled, full_matrices=False, check_finite=False)[0][:, :strong]
    # The strong directions take their share of any errors with them.
    kept = (1 - (strong + affine) / len(rows)) * (1 - strong / max(scaled.any(axis=0).sum(), 1))
    varies &= kept > 0
    rest = (scaled - left @ (left.T @ scaled))[:, varies] / np.sqrt(abs(kept))
    return entries[:, varies], rest * lengths * (spreads * units)[varies], (spreads * units)[varies]


def _rms(columns: Floats) -> Floats:
    return np.asarray(np.hypot.reduce(columns, axis=0, initial=0) / np.sqrt(len(columns)))


def _on_grid(entries: Floats, rest: Floats) -> float:
    """The share of the columns whose `rest` is within the widest step of their grid."""
    some = np.unique(np.linspace(0, entries.shape[1] - 1, min(entries.shape[1], _LINES)).astype(int))
    fits = [_rms(rest[:, it]) <= _widest_step(entries[:, it]) for it in some]
    return float(np.mean(fits)) if fits else 1.0


def _widest_step(numbers: Floats) -> float:
    """In floating point the steps widen with the numbers, so they are taken at several places."""
    values = np.unique(numbers)
    with np.errstate(over="ignore"):
        is_single = bool(np.all(values.astype(np.float32) == values))
    starts = np.unique(np.linspace(0, max(len(values) - 5, 0), _PLACES).astype(int))
    return max(_step(values[start : start + 5], is_single) for start in starts)


def _step(values: Floats, is_single: bool) -> float:
    """Of the grid that a few neighbours lie on: their last decimal place, or the common divisor of their gaps.

    Numbers that are held in single precision lie less exactly on it.
    """
    gaps, (decimals, tolerance) = np.diff(values).tolist(), (6, 0.02) if is_single else (13, 0.005)
    divisor = min((_common_divisor(a, b, tolerance) for a, b in pairwise(gaps)), default=0.0)
    written = [f"{it:.{decimals}e}".split("e") for it in values if it]
    places = [10.0 ** (int(power) + 2 - len(digits.strip("-0"))) for digits, power in written]
    return max(divisor, min(places + gaps, default=0.0))


def _common_divisor(a: float, b: float, tolerance: float) -> float:
    """By Euclid's algorithm. Numbers on no grid seldom stop it early, and hardly ever three times in a row."""
    while (remainder := abs(math.remainder(a, b))) > tolerance * b:
        a, b = b, remainder
    return min(a, b)
