"""The minimum of a smooth function whose curvatures lie many decades apart, from its values alone."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from capacitas.numerics.types import Floats

# These suit a function of size 1 that is right to about 10^−15, in coordinates of size 1.
_DIFFERENCE = 2e-3
_LEAST_CURVATURE = 1e-8
_STEPS_A_ROUND = 40


class Minimum(NamedTuple):
    """The lowest value found, its point, and how much lower the function may still go."""

    value: float
    point: Floats
    slack: float


def descend(function: Callable[[Floats], float], start: Floats, *, tolerance: float, rounds: int) -> Minimum:
    """Rounds of BFGS, each in coordinates that make the Hessian at its start the identity.

    `function` is NaN where it cannot be computed. The slack is what the last round gained.
    """
    found = Minimum(function(start), start, math.inf)
    for _ in range(rounds):
        hessian = _hessian(function, found.point, found.value)
        if not np.isfinite(hessian).all():
            break
        curvatures, axes = np.linalg.eigh(hessian)
        found = _round(function, found, axes / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_CURVATURE)), tolerance)
        if found.slack <= tolerance:
            break
    return found


def _round(function: Callable[[Floats], float], start: Minimum, basis: Floats, tolerance: float) -> Minimum:
    def rise(place: Floats) -> float:
        value = function(start.point + basis @ place)
        return value - start.value if math.isfinite(value) else 1 + float(place @ place)

    options = {"gtol": math.sqrt(tolerance) / 10, "eps": 5e-8, "maxiter": _STEPS_A_ROUND}
    found = minimize(rise, np.zeros(len(basis)), method="BFGS", options=options)  # type: ignore[call-overload]
    return Minimum(start.value + found.fun, start.point + basis @ found.x, -found.fun)


def _hessian(function: Callable[[Floats], float], point: Floats, value: float) -> Floats:
    def curvature(step: Floats) -> float:
        return (function(point + step) + function(point - step) - 2 * value) / _DIFFERENCE**2

    axes = _DIFFERENCE * np.eye(len(point))
    hessian = np.diag([curvature(axis) for axis in axes])
    for i, j in combinations(range(len(point)), 2):
        hessian[i, j] = hessian[j, i] = (curvature(axes[i] + axes[j]) - hessian[i, i] - hessian[j, j]) / 2
    return hessian
