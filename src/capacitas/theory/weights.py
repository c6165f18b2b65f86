"""The entropic terms, which know only the set of continuous weights. See docs/replica-steps.md."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr

from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import normal_rule
from capacitas.numerics.types import Floats


class Entropy(NamedTuple):
    """`width` is the squared Gaussian width of the unit vectors, per input. `of_clusters` is 1RSB's S(q, w)."""

    width: Fraction
    of_clusters: Callable[[float, float], float]


def real_entropy(variances: Sequence[float] | Floats, weights: Sequence[float] | Floats) -> float:
    """w₁ S with k steps, from the variances q₀, q₁ − q₀, …, 1 − qₖ₋₁ of a weight, and w₁, …, wₖ."""
    total, stiffness = 0.0, 1.0
    for variance, w in zip(variances[:0:-1], weights[::-1], strict=True):
        total += math.log1p(w * variance / stiffness) * (weights[0] / w)
        stiffness += w * variance
    return float(total + variances[0] * weights[0] / stiffness) / 2


def _of_real_weights(q: float, w: float) -> float:
    return real_entropy((q, 1 - q), (w,))


def _of_positive_weights(q: float, w: float) -> float:
    """The maximum of E_z ln E_t exp((√b z + √a t)₊²/2) over the conjugate variances, with a (1 + w) + b v = w."""
    # At q = 0 the maximum has b = 0.
    at_zero = math.log1p(math.expm1(math.log1p(w) / 2) / 2)
    if q == 0:
        return at_zero
    z, weights = normal_rule(120, 0.02)

    def entropy(share: float) -> float:
        rest = (1 + w) ** -share
        a, b = -math.expm1(-share * math.log1p(w)), math.expm1((1 - share) * math.log1p(w)) / (1 + w * (1 - q))
        lead = math.sqrt(b / a) * z
        above = log_ndtr(lead / math.sqrt(rest)) + b * z**2 / (2 * rest) - math.log(rest) / 2
        return float(weights @ np.logaddexp(log_ndtr(-lead), above))

    return max(-float(minimize_scalar(lambda it: -entropy(it), bounds=(0, 1), options={"xatol": 1e-8}).fun), at_zero)


ENTROPIES = {"real": Entropy(Fraction(1), _of_real_weights), "positive": Entropy(Fraction(1, 2), _of_positive_weights)}


def load_from(mean: Estimate, machine: Machine) -> Estimate:
    """The load at which E z = `mean` uses up the weights."""
    width = float(ENTROPIES[machine.weights].width)
    return Estimate(mean.value / width, mean.error / width).reciprocal()
