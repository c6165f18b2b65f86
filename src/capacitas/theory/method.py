"""What a method supplies. A new one is a file that builds a `Method`, and a line in `registry.py`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.patterns import Coding
from capacitas.model.rules import BalancedSum, Majority, Product, SignRule
from capacitas.numerics.balls import Ball, Enclosure, enclose
from capacitas.numerics.estimate import Estimate
from capacitas.references import Reference


class Standing(StrEnum):
    """What kind of statement a theoretical number is. Each member is also a string.

    Attributes
    ----------
    EXACT : "exact"
        The number is proved to be the quantity itself.
    UPPER_BOUND : "upper-bound"
        It is a proved ceiling. The truth may be lower.
    LOWER_BOUND : "lower-bound"
        It is a proved floor. The truth may be higher.
    PREDICTION : "prediction"
        It comes from a calculation without a proof, usually the replica method of statistical physics.
    ASYMPTOTIC : "asymptotic"
        It is a law for infinitely many hidden units, evaluated at this number of them. It may be far from the
        truth.

    Examples
    --------
    >>> import capacitas as cp
    >>> standing = cp.capacity(cp.Committee(3), "rdt").standing
    >>> standing == cp.Standing.UPPER_BOUND == "upper-bound"
    True
    """

    EXACT = "exact"
    UPPER_BOUND = "upper-bound"
    LOWER_BOUND = "lower-bound"
    PREDICTION = "prediction"
    ASYMPTOTIC = "asymptotic"

    @property
    def is_ceiling(self) -> bool:
        """Whether it is proved that the truth lies no higher."""
        return self in (Standing.EXACT, Standing.UPPER_BOUND)

    @property
    def is_floor(self) -> bool:
        """Whether it is proved that the truth lies no lower."""
        return self in (Standing.EXACT, Standing.LOWER_BOUND)

    @property
    def is_proved(self) -> bool:
        """Whether it is an exact value or a bound."""
        return self.is_ceiling or self.is_floor


class Caveat(str):
    """A note that changes what its number means. It is shown wherever the number is, and other notes on request."""


# Whatever has a distance to right fields, on weights that vary continuously.
CONTINUOUS = Needs(rules=(SignRule, BalancedSum), weights=("real", "positive"), margin=True, wide=True)
# Every option of a committee or a parity machine with real weights.
CLASSIC_RULES = Needs(rules=(Majority, Product, BalancedSum), margin=True, wide=True)


@dataclass(frozen=True)
class Solution:
    """A method's number, in patterns per weight. The fields are those of `Capacity`.

    `is_proved` is false where a method that is usually proved goes past its proof, and so only predicts.
    """

    estimate: Estimate
    enclosure: tuple[str, str] | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)
    enclosed_at: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    approximate: bool = False
    is_proved: bool = True

    @classmethod
    def within(cls, enclosure: Enclosure, **at: str) -> "Solution":
        """The solution that a proved enclosure gives, at exact decimal values of the method's parameters."""
        return cls(enclosure.estimate, enclosure.limits, {name: float(text) for name, text in at.items()}, at)

    @classmethod
    def ratio(cls, value: Fraction | int, digits: int | None) -> "Solution":
        """A value that a closed form makes rational. A whole number is its own enclosure."""
        if value.denominator == 1:
            return cls(Estimate(float(value), 0.0), None if digits is None else (str(value), str(value)))
        if digits is None:
            return cls(Estimate(float(value), math.ulp(value)))
        return cls.within(enclose(lambda: Ball(value.numerator) / value.denominator, digits))

    @classmethod
    def decimal(cls, load: Fraction, digits: int | None) -> "Solution":
        """A short decimal at which a bound was certified. It is the method's number exactly, and its own enclosure."""
        text = repr(float(load)).removesuffix(".0")
        return cls(Estimate(float(load), 0.0), None if digits is None else (text, text))


@dataclass(frozen=True)
class Method:
    """A way to a capacity. `solve(machine, digits)` is called only where `objection(machine)` is None.

    `objection` sees only machines that meet the method's `needs`. Only a proved result is given `digits`, and
    only where `digits_objection` is None. Where `is_slow`, the method runs only if it is named. A method that knows
    coding levels other than ½ has a `solve_coded`, and may cite other sources there. Either may return an objection.
    One that `is_bounded_in_width` is asked even about wide machines for which the others have no limit.
    One that `numbers_units` ends the name of a parameter with the number of its unit. One that `is_superseded` gives
    a formula that is known not to be the capacity, so it is for comparison with the literature.
    The `title` names it in words, as a figure's legend does.
    """

    id: str
    standing: Standing
    summary: str
    references: tuple[Reference, ...] | Callable[[Machine], tuple[Reference, ...]]
    objection: Callable[[Machine], str | None]
    solve: Callable[[Machine, int | None], Solution | str]
    notes: Callable[[Machine], tuple[str, ...]] = lambda machine: ()
    is_slow: Callable[[Machine], bool] = lambda machine: False
    needs: Needs = field(default_factory=Needs)
    digits_objection: Callable[[Machine], str | None] = lambda machine: None
    solve_coded: Callable[[Machine, Coding, int | None], Solution | str] | None = None
    coded_references: Callable[[Machine, Coding], tuple[Reference, ...]] | None = None
    is_bounded_in_width: bool = False
    numbers_units: bool = False
    is_superseded: bool = False
    title: str = ""

    def sources(self, machine: Machine, coding: Coding) -> tuple[Reference, ...]:
        """What to cite for this machine and these patterns."""
        if self.coded_references and not coding.is_fair:
            return self.coded_references(machine, coding)
        return self.references(machine) if callable(self.references) else self.references
