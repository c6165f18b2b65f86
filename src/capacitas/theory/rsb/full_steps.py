"""Two steps of symmetry breaking for the fully connected committee of three. See docs/replica-full.md.

The fields are (s + 2u, s − u + v, s − u − v): u and v span the mode a, across the units, and s is the mode b, along
their sum. Every blur acts on one of those axes at a time. On a cubic lattice in (s, u, v) the planes where a field is 0
and where two tie are lattice planes, so the trapezoid rule's error is regular, and two spacings remove it.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from capacitas.errors import ConvergenceError
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.saddle import stationary_point
from capacitas.numerics.types import Floats
from capacitas.theory.method import Solution
from capacitas.theory.rsb.grids import blurred, extrapolated, recursion
from capacitas.theory.weights import real_entropy

# The axes s, u and v: the mode of each, and the squared length of a unit step along it.
_AXES = ((1, 3), (0, 6), (0, 2))
# In standard deviations.
_REACH = 5.8
_SPACING = 0.9
# The table's spacing at fineness 1, in units of 1/√w.
_TABLE_SPACING = 0.4
_COARSER = 1.25
_MOST_PLACES = 4e6
_SEARCH_FINENESS, _FINAL_FINENESS = 0.8, 1.3
_MOST_FLAW = 1e-4
# In the coordinates of `order_at`.
_START = (-2.75, -4.9, 0.25, -2.0, 4.1, 0.4, 0.05)

_SYMMETRIC = (
    "The outer step is held in the permutation-symmetric phase, where q1 = d1, as the minimum of 1rsb is. "
    "The inner step is specialised."
)


class Order(NamedTuple):
    """The order parameters of k steps.

    `variances` has a row for each of the modes a and b, of k + 1 levels that add up to 1 − c and 1 + 2c. The `weights`
    are those of mode a. Parisi's parameters are common to the modes, so those of b are all `ratio` times as large.
    """

    variances: Floats
    weights: Floats
    ratio: float


@lru_cache(maxsize=1)
def capacity() -> Solution:
    """The maximum over c, and minimum over the rest."""
    signs = (-1, 1, 1, 1, 1, 1, 1)
    order = order_at(stationary_point(lambda it: load_at(order_at(it), _SEARCH_FINENESS), _START, signs))
    # The change from the lattices of the search also covers the shift of the stationary point.
    load = load_at(order, _FINAL_FINENESS)
    error = abs(load - load_at(order, _SEARCH_FINENESS))
    if not error <= _MOST_FLAW * load:
        raise ConvergenceError(f"the integrals of step 2 did not converge (residual {error / load:.1e})")
    a, b = order.variances.cumsum(axis=1).tolist()
    parameters = {"c": (b[-1] - a[-1]) / 3}
    for i, w in enumerate(order.weights.tolist()):
        step = {"q": (2 * a[i] + b[i]) / 3, "d": (b[i] - a[i]) / 3, "w_a": w, "w_b": w * order.ratio}
        parameters |= {f"{name}{i + 1}": value for name, value in step.items()}
    return Solution(Estimate(load, error), parameters=parameters, notes=(_SYMMETRIC,))


def order_at(point: Floats, a_share: float = 0) -> Order:
    """Two steps, with a₀/a_s = `a_share`. Any real `point` gives ordered overlaps and weights.

    It holds ln(b_s/a_s); the logits of the factors by which the gap of a, and then twice that of b, shrinks from a
    level to the next; ln w₁ and ln(w₂/w₁ − 1); and ln `ratio`.
    """
    norms = np.array([1, math.exp(point[0])])
    gaps = np.array([[1, 1 - a_share, expit(point[1]), 0], [1, *expit(point[2:4]), 0]]).cumprod(axis=1)
    variances = 3 * norms[:, None] / (2 + norms[1]) * (gaps[:, :-1] - gaps[:, 1:])
    return Order(variances, math.exp(point[4]) * np.array([1, 1 + math.exp(point[5])]), math.exp(point[6]))


def load_at(order: Order, fineness: float = 1) -> float:
    """The load at which the free energy changes sign. NaN if the lattices would be too large."""
    a, b = (
        real_entropy(levels, it * order.weights) for levels, it in zip(order.variances, (1, order.ratio), strict=True)
    )
    return (2 * a + b) / (-3 * float(order.weights[0]) * energy(order, fineness))


def energy(order: Order, fineness: float = 1) -> float:
    """E f₀, where a pattern costs half its squared distance from right fields."""
    k = len(order.weights)
    variances = [order.weights[-1] * order.variances[mode] / length for mode, length in _AXES]
    reaches = [_REACH * np.sqrt(it.cumsum()) for it in variances]
    spacings = [_SPACING / fineness * np.sqrt(np.minimum(it[:-1], it[1:])) for it in variances]
    counts = [np.ceil(reach[:-1] / np.maximum(it, 1e-300)) for reach, it in zip(reaches, spacings, strict=True)]
    table_counts = [it[-1] * fineness / _TABLE_SPACING for it in reaches]
    if not 4 * max(np.prod(counts, axis=0).max(), np.prod(table_counts)) < _MOST_PLACES * fineness**3:
        return math.nan
    grids = [[np.zeros(1)] * 3]
    grids += [_grids([it[i] for it in spacings], [it[i] for it in counts]) for i in range(k)]

    def blurs(level: int, places: list[Floats]) -> list[Floats]:
        return [_blur(places[axis], grids[level][axis], variances[axis][level], axis == 2) for axis in range(3)]

    def innermost(spacing: float) -> Floats:
        counts = tuple(math.ceil(it[-1] / spacing) for it in reaches)
        return blurred(_table(order.ratio, spacing, counts), blurs(k, _grids([spacing] * 3, counts)))

    fine, coarse = (innermost(it * _TABLE_SPACING / fineness) for it in (1, _COARSER))
    return recursion(extrapolated(fine, coarse, _COARSER), order.weights, [blurs(i, grids[i + 1]) for i in range(k)])


def _grids(spacings: Sequence[float], counts: Sequence[float]) -> list[Floats]:
    """The places on each axis. Swapping two units negates v, so only v ≥ 0 is kept."""
    return [spacings[axis] * np.arange(0 if axis == 2 else -counts[axis], counts[axis] + 1) for axis in range(3)]


def _blur(places: Floats, means: Floats, variance: float, is_mirrored: bool) -> Floats:
    """The trapezoid rule, as (places, means)."""
    if variance == 0:
        return np.ones((1, 1))
    masses = np.exp(-((places[:, None] - means) ** 2) / (2 * variance))
    if is_mirrored:
        masses[1:] += np.exp(-((places[1:, None] + means) ** 2) / (2 * variance))
    # Products that fall among the denormal numbers would be slow.
    masses[masses < 1e-60] = 0
    return masses / masses.sum(axis=0)


@lru_cache(maxsize=6)
def _table(ratio: float, spacing: float, counts: tuple[int, ...]) -> Floats:
    """exp(−dist²/2). The median field must reach 0. That drags the largest along, which may then have to move too."""
    s, u, v = np.ix_(*_grids([spacing] * 3, counts))
    largest, least = np.maximum(2 * u, v - u), np.minimum(2 * u, -v - u)
    # The inverse of the metric is the identity, plus this in every entry.
    shared = (1 / ratio - 1) / 3
    first = np.minimum(s - largest - least, 0)
    second = np.minimum(s + largest - shared / (1 + shared) * first, 0)
    return np.exp(-np.minimum(first**2 / (1 + shared) + second**2 * (1 + shared) / (1 + 2 * shared), 500) / 2)
