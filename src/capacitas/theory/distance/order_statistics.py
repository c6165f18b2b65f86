"""The law of z for a majority or a parity without a margin, which is one integral at any K."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc, erf, erfc

from capacitas.numerics import balls
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.types import Floats
from capacitas.theory.distance import enclosed, floats


@dataclass(frozen=True)
class OrderStatisticLaw(ABC):
    """The law of z, told through t, the longest move that any field makes.

    With e = erf(t/√2), the density of t > 0 is `factor` · φ(t) (1 + e)^a (1 − e)^b. Given t, z is t² plus
    min(g, 0)² for each of a other fields, which are standard normal above −t. The remaining mass is z = 0.
    """

    hidden: int

    @property
    @abstractmethod
    def a(self) -> int:
        """The fields that may move with the one at t."""

    @property
    def b(self) -> int:
        """The fields that never move."""
        return self.hidden - 1 - self.a

    @property
    @abstractmethod
    def reach(self) -> float:
        """The t at which the density has fallen by at least e^−50."""

    @property
    @abstractmethod
    def inverse_scale(self) -> float:
        """Roughly 1 / (typical z)."""

    @abstractmethod
    def factor(self) -> balls.Ball:
        """The constant in the density."""

    @abstractmethod
    def probability_of_zero(self) -> balls.Ball:
        """P(z = 0)."""

    @abstractmethod
    def shortfall(self, fields: Floats) -> Floats:
        """How far each field must move for the output +1, by the shortest way. A row's squares sum to z."""

    @abstractmethod
    def chance_of_moving(self, t: Floats) -> Floats:
        """The chance that a field at −t must move. It shares no formula with the density."""

    def mean(self) -> Estimate:
        """E z."""
        return floats.weighted_mean(self)

    def rate(self, w: float) -> Estimate:
        """−2 ln E e^{−wz/2}."""
        return floats.rate(self, w)

    def weighted_mean(self, w: balls.Ball) -> balls.Ball:
        """E[z e^{−wz/2}]."""
        return enclosed.weighted_mean(self, w)

    def transform(self, w: balls.Ball) -> balls.Ball:
        """E e^{−wz/2}."""
        return enclosed.transform(self, w)


class MajorityLaw(OrderStatisticLaw):
    """The largest fields, a majority of them, rise to 0."""

    @property
    def a(self) -> int:
        return self.hidden // 2

    @property
    def reach(self) -> float:
        return 10 / math.sqrt(self.b + 1)

    @property
    def inverse_scale(self) -> float:
        return math.sqrt(self.hidden)

    def factor(self) -> balls.Ball:
        return self.hidden * balls.fair_binomial(self.hidden - 1, self.a)

    def probability_of_zero(self) -> balls.Ball:
        return (1 - (balls.Ball(0) if self.hidden % 2 else balls.fair_binomial(self.hidden, self.a))) / 2

    def shortfall(self, fields: Floats) -> Floats:
        moves = np.maximum(-fields, 0)
        np.put_along_axis(moves, np.argpartition(-fields, self.a, axis=1)[:, self.a + 1 :], 0, axis=1)
        return moves

    def chance_of_moving(self, t: Floats) -> Floats:
        # At least b of the others must lie lower: the incomplete beta function I_x(b, a + 1), with x = H(t).
        if self.b == 0:
            return np.ones_like(t)
        # Through I_x(b, b), since x itself is too close to ½ for a float to hold.
        e, b = erf(t / math.sqrt(2)), float(self.b)
        log_pair = np.where(e < 0.5, np.log1p(-(np.minimum(e, 0.5) ** 2)), np.log1p(e) + _log_outside(t))
        with balls.precision(30):
            tie = float(balls.fair_binomial(2 * self.b, self.b))
        steps = 1 + (1 + e) * b / (b + 1) * (self.a - self.b)
        return betaincc(0.5, b, e**2) / 2 + tie * np.exp(b * log_pair) / 2 * steps


class ParityLaw(OrderStatisticLaw):
    """Half the time the product is wrong, and the smallest field crosses 0."""

    @property
    def a(self) -> int:
        return 0

    @property
    def reach(self) -> float:
        return min(10, 70 / self.hidden)

    @property
    def inverse_scale(self) -> float:
        return self.hidden**2

    def factor(self) -> balls.Ball:
        return balls.Ball(self.hidden)

    def probability_of_zero(self) -> balls.Ball:
        return balls.Ball(1) / 2

    def shortfall(self, fields: Floats) -> Floats:
        sizes, is_wrong = np.abs(fields), (fields < 0).sum(axis=1, keepdims=True) % 2
        return is_wrong * sizes * (np.arange(self.hidden) == sizes.argmin(axis=1, keepdims=True))

    def chance_of_moving(self, t: Floats) -> Floats:
        # It must be the smallest. The output is then wrong half the time, and the field may have either sign.
        return np.exp(float(self.b) * _log_outside(t))


def _log_outside(t: Floats) -> Floats:
    """ln P(|g| > t)."""
    e = erf(t / math.sqrt(2))
    return np.where(e < 0.5, np.log1p(-np.minimum(e, 0.5)), np.log(erfc(t / math.sqrt(2))))
