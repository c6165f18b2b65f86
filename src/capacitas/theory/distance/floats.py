"""Averages over z in float64, at a cost that does not depend on K. See docs/derivations.md."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import erf, erfc, gammainc

from capacitas.numerics import balls
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.quadrature import integrate_from_zero, integrate_over_decades
from capacitas.numerics.types import Floats

if TYPE_CHECKING:
    from capacitas.theory.distance.order_statistics import OrderStatisticLaw

_ROOT_TWO = math.sqrt(2)


def weighted_mean(law: "OrderStatisticLaw", w: float = 0.0) -> Estimate:
    """E[z e^{−wz/2}], which is E z at w = 0."""

    def given(t: Floats) -> Floats:
        e_w = _damped_erf(t, w)
        each_other_field = gammainc(1.5, (1 + w) * t**2 / 2) / (1 + w) ** 1.5 / (1 + e_w)
        return np.exp(_log_weight(law, t, w)) * (t**2 + law.a * each_other_field)

    return _average(law, w, given)


def rate(law: "OrderStatisticLaw", w: float) -> Estimate:
    """−2 ln E e^{−wz/2}, to full relative accuracy however small w is."""
    deficit = _average(law, w, lambda t: -np.expm1(_log_weight(law, t, w)))
    return Estimate(-2 * math.log1p(-deficit.value), 2 * deficit.error / (1 - deficit.value))


def _average(law: "OrderStatisticLaw", w: float, given: Callable[[Floats], Floats]) -> Estimate:
    with balls.precision(30):
        factor = float(law.factor()) / math.sqrt(2 * math.pi)
    # Below the finest scale every integrand falls as t², so six decades leave out 10^−18 of it.
    start = 1e-6 * min(law.reach / 70, 1 / math.sqrt(1 + w))
    return integrate_over_decades(lambda t: factor * np.exp(_log_shape(law, t)) * given(t), start, law.reach)


def _log_shape(law: "OrderStatisticLaw", t: Floats) -> Floats:
    """ln[e^{−t²/2} (1 + e)^a (1 − e)^b], with (1 − e²) paired off because its two logarithms cancel."""
    e = erf(t / _ROOT_TWO)
    is_small, small_e = e < 0.5, np.minimum(e, 0.5)
    log_plus = np.log1p(e)
    log_minus = np.where(is_small, np.log1p(-small_e), np.log(erfc(t / _ROOT_TWO)))
    log_pair = np.where(is_small, np.log1p(-(small_e**2)), log_plus + log_minus)
    pairs = min(law.a, law.b)
    return -(t**2) / 2 + pairs * log_pair + (law.a - pairs) * log_plus + (law.b - pairs) * log_minus


def _log_weight(law: "OrderStatisticLaw", t: Floats, w: float) -> Floats:
    """ln E[e^{−wz/2} | t]."""
    if law.a == 0 or w == 0:
        return -w * t**2 / 2
    e = erf(t / _ROOT_TWO)
    loss = e - _damped_erf(t, w)
    # Where the damping is slight that difference cancels, so it is integrated directly.
    slight = w * t**2 < 1
    loss[slight] = integrate_from_zero(
        lambda u: -math.sqrt(2 / math.pi) * np.exp(-(u**2) / 2) * np.expm1(-w * u**2 / 2), t[slight]
    )
    return -w * t**2 / 2 + law.a * np.log1p(-loss / (1 + e))


def _damped_erf(t: Floats, w: float) -> Floats:
    """e_w = 2 ∫₀ᵗ φ(u) e^{−wu²/2} du."""
    return erf(t * math.sqrt((1 + w) / 2)) / math.sqrt(1 + w)
