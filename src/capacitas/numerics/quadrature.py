"""Float64 quadrature for smooth integrands whose scales lie many decades apart."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from capacitas.errors import ConvergenceError
from capacitas.numerics.estimate import ROUNDING, Estimate
from capacitas.numerics.types import Floats

_TOLERANCE = 1e-13
_NODE_COUNTS = (641, 2561)
_legendre = cache(np.polynomial.legendre.leggauss)


def integrate_over_decades(integrand: Callable[[Floats], Floats], start: float, end: float) -> Estimate:
    """Integrate over (0, ∞) a function that is negligible below `start` and above `end`.

    The trapezoid rule in ln t converges geometrically, and resolves every scale between the two ends with
    one fixed number of nodes. The error counts the change from halving the nodes, and both ends.
    """
    for count in _NODE_COUNTS:
        step = math.log(end / start) / (count - 1)
        t = end * np.exp(-step * np.arange(count))
        with np.errstate(under="ignore"):
            heights = t * integrand(t)
        value = step * float(heights.sum())
        residual = abs(value - 2 * step * float(heights[::2].sum())) + float(abs(heights[[0, -1]]).sum())
        if residual <= _TOLERANCE * abs(value):
            return Estimate(value, residual + ROUNDING * abs(value))
    raise ConvergenceError(f"an integral near {value:.6g} did not converge (residual {residual:.1e})")


def panel_rule(edges: Floats, count: int) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights between successive `edges`, with a new last axis of `count` for each panel."""
    nodes, weights = _legendre(count)
    halves = np.diff(edges)[..., None] / 2
    return edges[..., :-1, None] + halves * (nodes + 1), halves * weights
