"""An activation under a standard normal field: its moments, by quadrature between its kinks."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from capacitas.errors import ConvergenceError
from capacitas.model.activations import Activation, activate
from capacitas.numerics import piecewise
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import log_density
from capacitas.numerics.piecewise import Piecewise
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.types import Floats

REACH = 13.0
PANELS = np.array([-REACH, -9, -6.5, -4, -2, 0, 2, 4, 6.5, 9, REACH])
NODES = 24
NO_LIMIT = "the replica-symmetric prediction has no finite limit as K grows"

# The looser ones are for a function that is itself less accurate, such as one in float32.
_TOLERANCES = (1e-13, 1e-10, 1e-6)
_MOST_PIECES = 20_000
_LEAST_ERROR, _MOST_ERROR = 1e-12, 1e-4


class _Moments(NamedTuple):
    """Var f, E f′², and the variance of f less its linear part."""

    variance: float
    squared_slope: float
    nonlinear_variance: float


@dataclass(frozen=True, eq=False)
class Shape:
    """`kernel_slope` is Q′(1) = E f′² / Var f."""

    slope: Piecewise
    variance: float
    kernel_slope: Estimate
    is_linear: bool
    tolerance: float


@lru_cache(maxsize=64)
def shape_or_reason(activation: Activation) -> Shape | str:
    """The shape, or why a wide machine with this activation has none."""
    x, weights = _rule(PANELS)
    values = activate(activation, x)
    with np.errstate(over="ignore", invalid="ignore"):
        squares = weights * values**2
    scale = math.sqrt(squares.sum())
    if not squares[[0, -1]].sum() <= 1e-6 * scale**2 < math.inf:
        return "the activation grows too fast for its variance under a normal field to be computed"
    for tolerance in _TOLERANCES:
        try:
            # Two fits that share no edge, so that their difference is an error. Neither has a node on a round number.
            fine, coarse = (
                piecewise.fit(
                    partial(activate, activation),
                    np.linspace(-REACH - shift, REACH + 2 * shift, 27),
                    tolerance=tolerance * factor,
                    scale=scale,
                    finest=1e-14 * factor**2,
                    most=_MOST_PIECES,
                )
                for shift, factor in ((1 / math.pi, 1), (1 / math.e, 10))
            )
        except ConvergenceError:
            continue
        return _jump(activation, fine, tolerance * scale) or _measured(fine, coarse, tolerance, scale)
    return "the activation is too rough for its mean squared slope to be computed"


def shape_of(activation: Activation) -> Shape:
    """The shape of an activation that is known to have one."""
    found = shape_or_reason(activation)
    if isinstance(found, str):
        raise ConvergenceError(found)
    return found


def _jump(activation: Activation, fitted: Piecewise, noise: float) -> str | None:
    """Across a jump the change does not shrink with the width."""
    for place in sorted(fitted.unresolved, key=abs):
        near, far = np.ptp(activate(activation, place + np.outer((1e-13, 1e-10), (-1, 0, 1))), axis=1)
        if near > max(far / 2, 100 * noise):
            return f"{NO_LIMIT}, since the activation jumps at {round(place, 9) + 0:g}"
    return None


def _measured(fine: Piecewise, coarse: Piecewise, tolerance: float, scale: float) -> Shape | str:
    (moments, beyond), (other, _) = _moments(fine), _moments(coarse)
    if moments.variance <= (1e3 * tolerance * scale) ** 2:
        return "the activation is constant, as far as can be told, so balanced output weights cancel it"

    value, coarse_value = (it.squared_slope / it.variance for it in (moments, other))
    kernel_slope = Estimate(value, abs(value - coarse_value) + (10 * tolerance + _LEAST_ERROR + beyond) * value)
    if kernel_slope.error > _MOST_ERROR * kernel_slope.value:
        return f"the activation's mean squared slope does not converge; if that is infinite, {NO_LIMIT}"
    is_linear = moments.nonlinear_variance <= (1e4 * tolerance * scale) ** 2
    return Shape(fine.derivative(), moments.variance, kernel_slope, is_linear, tolerance)


def _moments(fitted: Piecewise) -> tuple[_Moments, float]:
    """The moments, and the share of E f′² in the outermost unit of field, which is more than lies beyond it."""
    x, weights = _rule(np.union1d(PANELS, fitted.edges))
    values, slopes = fitted(x), fitted.derivative()(x)
    values -= (weights * values).sum()
    linear = (weights * slopes).sum()
    parts = values, slopes, values - linear * x
    moments = _Moments(*(float((weights * part**2).sum()) for part in parts))
    return moments, float((weights * slopes**2)[np.abs(x) > REACH - 1].sum()) / (moments.squared_slope or 1)


def _rule(edges: Floats) -> tuple[Floats, Floats]:
    x, weights = panel_rule(edges, NODES)
    return x, weights * np.exp(log_density(x))
