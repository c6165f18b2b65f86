"""The averages over z that the bounds need, and how replicates at several resolutions give them an error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp

from capacitas.numerics.balls import Ball
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import combine
from capacitas.numerics.types import Floats


class Law(Protocol):
    """The averages in float64. Where the labels differ, each is the mean of its values for the two."""

    def mean(self) -> Estimate:
        """E z."""

    def rate(self, w: float) -> Estimate:
        """−2 ln E e^{−wz/2}."""


class EnclosedLaw(Law, Protocol):
    """A law whose averages can also be had in balls, inside `balls.precision`."""

    def weighted_mean(self, w: Ball) -> Ball:
        """E[z e^{−wz/2}]."""

    def transform(self, w: Ball) -> Ball:
        """E e^{−wz/2}."""


class Replicate(Protocol):
    """The averages of `Law` for one label, by one quadrature or sample."""

    def mean(self) -> float:
        """E z."""

    def rate(self, w: float) -> float:
        """−2 ln E e^{−wz/2}."""


@dataclass(frozen=True)
class Replicates:
    """A law with a replicate for each of the `resolutions` and each label. `floor` is their relative rounding."""

    members: Sequence[Sequence[Replicate]]
    floor: float = 1e-12

    def mean(self) -> Estimate:
        return combine([fmean(it.mean() for it in labels) for labels in self.members], floor=self.floor)

    def rate(self, w: float) -> Estimate:
        return combine([fmean(it.rate(w) for it in labels) for labels in self.members], floor=self.floor)


class Sample(NamedTuple):
    """Positive values of z with their chances, and the chance of z = 0."""

    values: Floats
    chances: Floats
    zero: float

    def mean(self) -> float:
        """E z."""
        return float(self.chances @ self.values)

    def rate(self, w: float) -> float:
        """−2 ln E e^{−wz/2}."""
        return rate_from(np.log(self.chances), -w * self.values / 2, math.log(self.zero) if self.zero else -math.inf)


def rate_from(log_chances: Floats, exponents: Floats, log_zero: float) -> float:
    """−2 ln E e^x, where x is 0 or one of the `exponents`, to full relative accuracy whether that is near 1 or tiny."""
    deficit = -float((np.exp(log_chances) * np.expm1(exponents)).sum())
    if deficit < 0.75:
        return -2 * math.log1p(-deficit)
    return -2 * float(np.logaddexp(log_zero, logsumexp(log_chances + exponents)))
