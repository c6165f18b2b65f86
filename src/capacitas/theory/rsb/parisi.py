"""Parisi's recursion at the capacity, for any number k of steps. See docs/replica-steps.md.

A pattern whose field ends at x costs min(x, 0)²/2. Step i adds a normal of variance σᵢ² to x, under the weight wᵢ:

    fᵢ₋₁(x) = ln E exp(wᵢ fᵢ(x + σᵢ t)) / wᵢ.

Far to the right every f is 0, and far to the left it is the parabola cᵢ − x²/2vᵢ. Only the departure from these is
summed, so each step needs a short lattice around x = 0, and the sums keep their relative accuracy.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.special import log_ndtr, ndtr

from capacitas.numerics.gaussian import log_density
from capacitas.numerics.types import Floats
from capacitas.theory.weights import real_entropy

_REACH = 8.0
# In standard deviations. The trapezoid rule is then good to about 10^−12.
_SPACING = 0.6
_MOST_NODES = 3000
_MOST_PAIRS = 400_000


def stiffnesses(variances: Floats, weights: Floats) -> Floats:
    """v₀, …, vₖ, for the variances σ₁², …, σₖ² and the weights w₁, …, wₖ."""
    return 1 + np.append((weights * variances)[::-1].cumsum()[::-1], 0)


def entropy(gaps: Floats, weights: Floats) -> float:
    """S, for the falling gaps 1 − q₀, …, 1 − qₖ₋₁ and the weights w₁, …, wₖ."""
    return real_entropy(-np.diff(gaps, prepend=1, append=0), weights) / float(weights[0])


def energy(start: float, variances: Floats, weights: Floats, fineness: float = 1) -> float:
    """E f₀(`start` + σ₀ t), for `start` ≥ 0, the variances σ₀², …, σₖ² and the weights w₁, …, wₖ.

    It is NaN where the steps are so unequal that the lattices would be too long.
    """
    k, spreads = len(weights), np.sqrt(variances)
    rises, v = weights * variances[1:], stiffnesses(variances[1:], weights)
    c = -np.append((np.log1p(rises / v[1:]) / (2 * weights))[::-1].cumsum()[::-1], 0)

    def nodes_of(i: int) -> tuple[Floats, Floats]:
        rest = float(variances[i + 1 :].sum())
        if i == 0:
            return _outer_rule(start, spreads[0], spreads[1], rest, fineness)
        spacing = _SPACING / fineness * min(spreads[i] * math.sqrt(v[i] / v[i - 1]), spreads[i + 1])
        # Left of zero x/v is a martingale, and the parabola holds once that cannot get back to zero.
        left = _REACH * max(spreads[i], v[i] * math.sqrt((variances[i + 1 :] / (v[i + 1 :] * v[i:-1])).sum()))
        right = max(_REACH * spreads[i], _REACH * math.sqrt(rest) + start * rest)
        if not left + right < _MOST_NODES * fineness * spacing:
            raise OverflowError
        return _lattice(spacing, left, right), np.array(spacing)

    try:
        rules = [nodes_of(i) for i in range(k)]
    except OverflowError:
        return math.nan
    if any(len(one[0]) * len(other[0]) > _MOST_PAIRS * fineness**2 for one, other in pairwise(rules)):
        return math.nan
    # f, and its height above the parabola, on the lattice of the step before. The last step has a closed form.
    f = above = np.empty(0)
    for i in range(k, 0, -1):
        x, w, spread = rules[i - 1][0], weights[i - 1], spreads[i]
        parabola = c[i - 1] - x**2 / (2 * v[i - 1])
        split = np.searchsorted(x, 0)
        left, right = x[:split], x[split:]
        if i == k:
            narrow = spread * math.sqrt(v[i - 1])
            excess = np.exp(log_ndtr(left / spread) - w * parabola[:split]) - ndtr(left / narrow)
            deficit = ndtr(-right / spread) - np.exp(w * parabola[split:]) * ndtr(-right / narrow)
        else:
            later, spacing = rules[i]
            shrink = v[i] / v[i - 1]
            narrow = spread * math.sqrt(shrink)
            tilted = np.exp(log_density((later - shrink * left[:, None]) / narrow) + w * above)
            excess = tilted @ -np.expm1(-w * above) * (spacing / narrow)
            deficit = np.exp(log_density((later - right[:, None]) / spread)) @ -np.expm1(w * f) * (spacing / spread)
        on_left, on_right = np.log1p(excess) / w, np.log1p(-deficit) / w
        f = np.concatenate([parabola[:split] + on_left, on_right])
        above = np.concatenate([on_left, on_right - parabola[split:]])
    return float(rules[0][1] @ f)


def _outer_rule(start: float, spread: float, next_spread: float, rest: float, fineness: float) -> tuple[Floats, Floats]:
    """A rule for the normal law of x₀, which resolves the kink of f₀ at zero."""
    if spread <= next_spread:
        spacing = _SPACING / fineness
        t = _lattice(spacing, _REACH + start * spread, _REACH)
        return start + spread * t, spacing * np.exp(log_density(t))
    # Patterns that end wrong start near `start` · `rest`. The nodes spread out from 0, but never past that law's width.
    low, high = start * rest - _REACH * spread, min(start * rest + _REACH * math.sqrt(rest), start + _REACH * spread)
    scale = 7 * next_spread
    spacing = _SPACING / fineness / max(_REACH + 0.5, math.hypot(scale, high) / spread)
    u = _lattice(spacing, -math.asinh(low / scale), math.asinh(high / scale))
    x = scale * np.sinh(u)
    return x, spacing * scale / spread * np.cosh(u) * np.exp(log_density((x - start) / spread))


def _lattice(spacing: float, left: float, right: float) -> Floats:
    """The multiples of `spacing` from −`left` to `right`."""
    return spacing * np.arange(-math.ceil(left / spacing), math.ceil(right / spacing) + 1, dtype=np.float64)
