"""Whether the weak directions below a cliff in the spectrum are only the rounding of the entries.

Rounded numbers lie on a grid, which rescaling and shifting keep. The weak directions are rounding if they move the
entries by no more than about a step of that grid.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from capacitas.errors import BadInputError
from capacitas.model.arrays import is_sparse
from capacitas.numerics.types import Floats
from capacitas.representations.measure.rounding import ROUNDINGS

# Heights of cliffs. Below a sheer one, what no grid explains may still be rounding.
CLIFF, _SHEER = 4.0, 1e3
# So small a share of the directions changes no capacity by more than its interval.
NEGLIGIBLE = 0.01
# A floor is at most this share of the spread of an input.
_HIGHEST = 0.1
# Shares of the inputs, or of the patterns. Without rounding, hardly any fit a grid.
_NEARLY_ALL, _MANY = 0.85, 0.4
_MOST_CLIFFS, _LINES, _PLACES = 4, 40, 16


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
            if np.mean(errors <= ROUNDINGS * rounding * sizes) >= _NEARLY_ALL:
                return floor
        # An input in small units may be all rounding, but one that is not shows the weak directions to be real.
        elif _on_grid(entries[:, ~is_low], rest[:, ~is_low]) == 1:
            share = max(_on_grid(entries, rest), _on_grid(entries.T, rest.T))
            # Whole numbers may be exact.
            if share >= _NEARLY_ALL and np.any(entries != np.rint(entries)):
                return floor
            if share >= _MANY or drops[strong - 1] > _SHEER:
                doubt = floor._replace(is_rounding=False)
    return doubt


def _beyond(X: Any, strong: int, *, affine: bool) -> tuple[Floats, Floats, Floats]:
    """A sample of the inputs that vary, what their strongest directions leave of them, and their spreads."""
    rng = np.random.default_rng(0)
    rows, columns = (np.sort(rng.choice(it, min(it, 3 * strong + 300), replace=False)) for it in X.shape)
    sample = X[:, columns][rows].toarray() if is_sparse(X) else X[np.ix_(rows, columns)]
    entries = np.asarray(sample, dtype=np.float64)
    units = 2.0 ** np.frexp(np.abs(entries).max(axis=0))[1].clip(-1000, 1000)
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
