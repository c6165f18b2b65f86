"""The overlap Q(q) of a wide tree's output fields, when its units' fields have the overlap q.

Its slope is E f′(x) f′(x′) / Var f. That has a square root at q = 1 if f has a kink, but is smooth in the angle
arccos q. Every function here takes the gap 1 − q, which can be tiny.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from capacitas.errors import ConvergenceError
from capacitas.model.activations import Activation
from capacitas.numerics import piecewise
from capacitas.numerics.gaussian import log_density
from capacitas.numerics.piecewise import Piecewise
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.types import Floats
from capacitas.theory.field.shape import NODES, PANELS, REACH, shape_of

# The work grows as the cube of the number of kinks.
MAX_PIECES = 24
_PANELS_AT_ONCE = 400
_ANGLES = np.array([0, math.pi / 2])


@dataclass(frozen=True, eq=False)
class Kernel:
    """Q′ against the angle, and the relative error of Q."""

    slopes: Piecewise
    error: float = 0.0

    def noise(self, gap: ArrayLike) -> Floats:
        """1 − Q."""
        angles, weights = panel_rule(np.minimum(self.slopes.edges, angle(gap)[..., None]), NODES)
        return np.minimum((weights * self.slopes(angles) * np.sin(angles)).sum(axis=(-2, -1)), 1)

    def slope(self, gap: float) -> float:
        """Q′."""
        return float(self.slopes(angle([gap]))[0])

    def curvature(self, gap: float) -> float:
        """Q″."""
        return -float(self.slopes.derivative()(angle([gap]))[0]) / math.sqrt(gap * (2 - gap))


IDENTITY = Kernel(Piecewise(_ANGLES, np.array([[1.0], [0.0]])))


def angle(gap: ArrayLike) -> Floats:
    """arccos(1 − gap)."""
    return 2 * np.arcsin(np.sqrt(np.asarray(gap, dtype=float) / 2))


@lru_cache(maxsize=64)
def kernel_of(activation: Activation) -> Kernel:
    """The kernel. Its slope must integrate to Q(1) = 1, which checks it against the variance of f."""
    shape = shape_of(activation)
    slopes = piecewise.fit(
        lambda angles: np.array([_mean_product(shape.slope, each) for each in angles]) / shape.variance,
        _ANGLES,
        tolerance=max(1e-11, shape.tolerance),
        scale=1,
        finest=1e-7,
        most=60,
    )
    angles, weights = panel_rule(slopes.edges, NODES)
    total = float((weights * slopes(angles) * np.sin(angles)).sum())
    if abs(total - 1) > max(1e-7, 100 * shape.tolerance):
        raise ConvergenceError(f"the activation's kernel misses its variance (residual {abs(total - 1):.1e})")
    error = abs(total - 1) + shape.kernel_slope.error / shape.kernel_slope.value
    return Kernel(Piecewise(slopes.edges, slopes.series / total), error)


def _mean_product(function: Piecewise, angle: float) -> float:
    """E g(x) g(x′), with x, x′ = cu ± sv. Panels in u end at the edges of g, and those in v where two edges cross."""
    c, s = math.cos(angle / 2), max(math.sin(angle / 2), 1e-300)
    edges, crossings = function.edges[1:-1], _crossings(function) / (2 * s)
    v, v_weights = map(np.ravel, panel_rule(np.union1d(PANELS[PANELS >= 0], crossings[crossings < 9]), 16))
    shifts = s * v[:, None]
    ends = np.hstack([np.tile(PANELS, (len(v), 1)), (edges + shifts) / c, (edges - shifts) / c])
    u, weights = panel_rule(np.sort(np.clip(ends, -REACH, REACH)), 20)
    weights *= np.exp(log_density(u)) * (v_weights * np.exp(log_density(v)))[:, None, None]
    rows, panels = np.nonzero(weights.max(axis=-1) > 1e-30)
    total = 0.0
    for start in range(0, len(rows), _PANELS_AT_ONCE):
        part = rows[start : start + _PANELS_AT_ONCE], panels[start : start + _PANELS_AT_ONCE]
        middle, shift = c * u[part], shifts[part[0]]
        total += 2 * float((weights[part] * function(middle + shift) * function(middle - shift)).sum())
    return total


@lru_cache(maxsize=1)
def _crossings(function: Piecewise) -> Floats:
    """The distances between edges: exactly between corners, and to a factor 2 between edges where g is smooth."""
    is_corner = (function.jumps() > 1e-6) | (function.derivative().jumps() > 1e-3)
    edges = function.edges[1:-1]
    exact, rough = (np.subtract.outer(it, it).round(10).ravel() for it in (edges[is_corner], edges))
    return np.union1d(exact[exact > 0], 2 ** np.log2(rough[rough > 0]).round())
