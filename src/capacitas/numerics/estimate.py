"""An uncertain number: with the size of its error, or between the ends of a confidence interval."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

# Relative error allowed for rounding in a few hundred float64 operations; tests hold it against balls.
ROUNDING = 64 * sys.float_info.epsilon


class Estimate(NamedTuple):
    """A number with its error. It is a named tuple.

    Attributes
    ----------
    value : float
        The number, which `float(estimate)` also gives.
    error : float
        Its estimated absolute error. For the mean of a sample, this is one standard error.

    Examples
    --------
    >>> import capacitas as cp
    >>> value, error = cp.sample_random_dual(cp.Committee(3), inputs=300, load=2).lower
    >>> print(f"{value:.1f}", error < 0.01)
    -0.3 True
    """

    value: float
    error: float

    def __float__(self) -> float:
        return float(self.value)

    def reciprocal(self) -> "Estimate":
        """1 / value, with the error carried to first order."""
        return Estimate(1 / self.value, self.error / self.value / self.value)


@dataclass(frozen=True)
class Quantity:
    """A number with its 95% confidence interval, as in a `Geometry`.

    Attributes
    ----------
    value : float
        The number, which `float(quantity)` also gives.
    low, high : float
        The ends of the interval. Both equal `value` if nothing was drawn at random.

    Examples
    --------
    >>> import capacitas as cp
    >>> float(cp.Quantity(0.2, 0.19, 0.21))
    0.2
    """

    value: float
    low: float
    high: float

    def __float__(self) -> float:
        return self.value

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.low, self.high))
