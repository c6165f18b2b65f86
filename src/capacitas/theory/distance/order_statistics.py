"""The law of z for a majority or a parity without a margin, which is one integral at any K. See docs/derivations.md.

Its averages are taken in float64, at a cost that does not depend on K, and in balls inside `balls.precision`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import betaincc, erf, erfc, gammainc

from capacitas.numerics import balls
from capacitas.numerics.balls import Ball, ComplexBall, integrate_half_line
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.quadrature import integrate_over_decades, panel_rule
from capacitas.numerics.types import Floats

_ROOT_TWO = math.sqrt(2)
# A rule on (0, 1). Stretched over a Gaussian out to 10 σ, it is exact in float64.
(_NODES,), (_WEIGHTS,) = panel_rule(np.array([0.0, 1.0]), 32)


class OrderStatisticLaw(ABC):
    """The law of z, told through t, the longest move that any field makes.

    With e = erf(t/√2), the density of t > 0 is `factor` · φ(t) (1 + e)^a (1 − e)^b. Given t, z is t² plus
    min(g, 0)² for each of a other fields, which are standard normal above −t. The remaining mass is z = 0.

    The b others never move. By t = `reach` the density has fallen by at least e^−50, and `inverse_scale` is roughly
    1 / (typical z).
    """

    def __init__(self, hidden: int, a: int, reach: float, inverse_scale: float) -> None:
        self.hidden, self.a, self.b = hidden, a, hidden - 1 - a
        self.reach, self.inverse_scale = reach, inverse_scale

    @abstractmethod
    def factor(self) -> Ball:
        """The constant in the density."""

    @abstractmethod
    def probability_of_zero(self) -> Ball:
        """P(z = 0)."""

    @abstractmethod
    def shortfall(self, fields: Floats) -> Floats:
        """How far each field must move for the output +1, by the shortest way. A row's squares sum to z."""

    @abstractmethod
    def chance_of_moving(self, t: Floats) -> Floats:
        """The chance that a field at −t must move. It shares no formula with the density."""

    def mean(self, w: float = 0.0) -> Estimate:
        """E[z e^{−wz/2}], which is E z at w = 0."""

        def given(t: Floats) -> Floats:
            e_w = _damped_erf(t, w)
            each_other_field = gammainc(1.5, (1 + w) * t**2 / 2) / (1 + w) ** 1.5 / (1 + e_w)
            return np.exp(self._log_weight(t, w)) * (t**2 + self.a * each_other_field)

        return self._average(w, given)

    def rate(self, w: float) -> Estimate:
        """−2 ln E e^{−wz/2}, to full relative accuracy however small w is."""
        deficit = self._average(w, lambda t: -np.expm1(self._log_weight(t, w)))
        return Estimate(-2 * math.log1p(-deficit.value), 2 * deficit.error / (1 - deficit.value))

    def weighted_mean(self, w: Ball) -> Ball:
        """E[z e^{−wz/2}], which is E z at w = 0."""
        density = _WeightedDensity(self, w)

        def envelope(t: ComplexBall) -> ComplexBall:
            # No field moves further than t, and at most a + 1 move.
            return (self.a + 1) * t**2 * density(t)

        return integrate_half_line(density.times_z, envelope, density.scale)

    def transform(self, w: Ball) -> Ball:
        """E e^{−wz/2}."""
        density = _WeightedDensity(self, w)
        return self.probability_of_zero() + integrate_half_line(density, density, density.scale)

    def _average(self, w: float, given: Callable[[Floats], Floats]) -> Estimate:
        with balls.precision(30):
            factor = float(self.factor()) / math.sqrt(2 * math.pi)
        # Below the finest scale every integrand falls as t², so six decades leave out 10^−18 of it.
        start = 1e-6 * min(self.reach / 70, 1 / math.sqrt(1 + w))
        return integrate_over_decades(lambda t: factor * np.exp(self._log_shape(t)) * given(t), start, self.reach)

    def _log_shape(self, t: Floats) -> Floats:
        """ln[e^{−t²/2} (1 + e)^a (1 − e)^b], with (1 − e²) paired off because its two logarithms cancel."""
        e = erf(t / _ROOT_TWO)
        log_plus, log_minus = np.log1p(e), _log_outside(t)
        log_pair = np.where(e < 0.5, np.log1p(-(np.minimum(e, 0.5) ** 2)), log_plus + log_minus)
        pairs = min(self.a, self.b)
        return -(t**2) / 2 + pairs * log_pair + (self.a - pairs) * log_plus + (self.b - pairs) * log_minus

    def _log_weight(self, t: Floats, w: float) -> Floats:
        """ln E[e^{−wz/2} | t]."""
        if self.a == 0 or w == 0:
            return -w * t**2 / 2
        e = erf(t / _ROOT_TWO)
        loss = e - _damped_erf(t, w)
        # Where the damping is slight that difference cancels, so it is integrated directly.
        slight = w * t**2 < 1
        u = np.outer(t[slight], _NODES)
        lost = -math.sqrt(2 / math.pi) * np.exp(-(u**2) / 2) * np.expm1(-w * u**2 / 2)
        loss[slight] = t[slight] * (lost * _WEIGHTS).sum(axis=1)
        return -w * t**2 / 2 + self.a * np.log1p(-loss / (1 + e))


class MajorityLaw(OrderStatisticLaw):
    """The largest fields, a majority of them, rise to 0."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden, hidden // 2, 10 / math.sqrt(hidden - hidden // 2), math.sqrt(hidden))

    def factor(self) -> Ball:
        return self.hidden * balls.fair_binomial(self.hidden - 1, self.a)

    def probability_of_zero(self) -> Ball:
        return (1 - (Ball(0) if self.hidden % 2 else balls.fair_binomial(self.hidden, self.a))) / 2

    def shortfall(self, fields: Floats) -> Floats:
        moves = np.maximum(-fields, 0)
        np.put_along_axis(moves, np.argpartition(-fields, self.a, axis=1)[:, self.a + 1 :], 0, axis=1)
        return moves

    def chance_of_moving(self, t: Floats) -> Floats:
        # At least b of the others must lie lower: the incomplete beta function I_x(b, a + 1), with x = H(t).
        if self.b == 0:
            return np.ones_like(t)
        # Through I_x(b, b), since x itself is too close to ½ for a float to hold.
        e, b = erf(t / _ROOT_TWO), float(self.b)
        log_pair = np.where(e < 0.5, np.log1p(-(np.minimum(e, 0.5) ** 2)), np.log1p(e) + _log_outside(t))
        with balls.precision(30):
            tie = float(balls.fair_binomial(2 * self.b, self.b))
        steps = 1 + (1 + e) * b / (b + 1) * (self.a - self.b)
        return betaincc(0.5, b, e**2) / 2 + tie * np.exp(b * log_pair) / 2 * steps


class ParityLaw(OrderStatisticLaw):
    """Half the time the product is wrong, and the smallest field crosses 0."""

    def __init__(self, hidden: int) -> None:
        super().__init__(hidden, 0, min(10, 70 / hidden), hidden**2)

    def factor(self) -> Ball:
        return Ball(self.hidden)

    def probability_of_zero(self) -> Ball:
        return Ball(1) / 2

    def shortfall(self, fields: Floats) -> Floats:
        sizes, is_wrong = np.abs(fields), (fields < 0).sum(axis=1, keepdims=True) % 2
        return is_wrong * sizes * (np.arange(self.hidden) == sizes.argmin(axis=1, keepdims=True))

    def chance_of_moving(self, t: Floats) -> Floats:
        # It must be the smallest. The output is then wrong half the time, and the field may have either sign.
        return np.exp(float(self.b) * _log_outside(t))


def _log_outside(t: Floats) -> Floats:
    """ln P(|g| > t)."""
    e = erf(t / _ROOT_TWO)
    return np.where(e < 0.5, np.log1p(-np.minimum(e, 0.5)), np.log(erfc(t / _ROOT_TWO)))


def _damped_erf(t: Floats, w: float) -> Floats:
    """e_w = 2 ∫₀ᵗ φ(u) e^{−wu²/2} du."""
    return erf(t * math.sqrt((1 + w) / 2)) / math.sqrt(1 + w)


class _WeightedDensity:
    """The density of t times E[e^{−wz/2} | t]: a product of log-concave factors on t > 0.

    It uses only exp, erf and whole powers, so it is entire, as `integrate_half_line` demands.
    """

    def __init__(self, law: OrderStatisticLaw, w: Ball) -> None:
        self.law, self.w = law, w
        self.root_two, self.root_spread = Ball(2).sqrt(), (1 + w).sqrt()
        self.peak = 1 / (2 * Ball.pi()).sqrt()
        self.factor = law.factor() * self.peak
        self.scale = min(law.reach / 10, 1 / float(self.root_spread))

    def __call__(self, t: ComplexBall) -> ComplexBall:
        gaussian, e, e_w = self._terms(t)
        return self.factor * gaussian * self._powers(t, e, e_w, self.law.a)

    def times_z(self, t: ComplexBall) -> ComplexBall:
        """The density of t times E[z e^{−wz/2} | t]."""
        a = self.law.a
        if a == 0:
            return t**2 * self(t)
        gaussian, e, e_w = self._terms(t)
        second_moment = (e_w - 2 * self.peak * t * gaussian) / (1 + self.w)
        return self.factor * gaussian * self._powers(t, e, e_w, a - 1) * (t**2 * (1 + e_w) + a * second_moment)

    def _terms(self, t: ComplexBall) -> tuple[ComplexBall, ComplexBall, ComplexBall]:
        x = t / self.root_two
        e = x.erf()
        needs_e_w = self.law.a > 0 and not self.w.is_zero()
        e_w = (x * self.root_spread).erf() / self.root_spread if needs_e_w else e
        return (-(1 + self.w) * x**2).exp(), e, e_w

    def _powers(self, t: ComplexBall, e: ComplexBall, e_w: ComplexBall, a: int) -> ComplexBall:
        """(1 + e_w)^a (1 − e)^b."""
        # Balls do not see that 1 + e and 1 − e cancel, so at w = 0 they are multiplied out first.
        pairs = min(a, self.law.b) if self.w.is_zero() else 0
        return (1 - e**2) ** pairs * (1 + e_w) ** (a - pairs) * (1 - e) ** (self.law.b - pairs)
