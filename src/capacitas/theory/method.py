"""What a method supplies. A new one is a file that builds a `Method`, and a line in `registry.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from capacitas.model.machines import Machine
from capacitas.numerics.balls import Enclosure
from capacitas.numerics.estimate import Estimate
from capacitas.references import Reference


class Standing(StrEnum):
    """What kind of statement a number is."""

    EXACT = "exact"
    UPPER_BOUND = "upper-bound"
    LOWER_BOUND = "lower-bound"
    PREDICTION = "prediction"
    ASYMPTOTIC = "asymptotic"

    @property
    def is_ceiling(self) -> bool:
        """Whether it is proved that the truth lies no higher."""
        return self in (Standing.EXACT, Standing.UPPER_BOUND)


@dataclass(frozen=True)
class Solution:
    """A method's number, in patterns per weight. The fields are those of `Capacity`."""

    estimate: Estimate
    enclosure: tuple[str, str] | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)
    enclosed_at: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    approximate: bool = False

    @classmethod
    def within(cls, enclosure: Enclosure, **at: str) -> "Solution":
        """The solution that a proved enclosure gives, at exact decimal values of the method's parameters."""
        return cls(enclosure.estimate, enclosure.limits, {name: float(text) for name, text in at.items()}, at)

    @classmethod
    def whole(cls, value: int, digits: int | None) -> "Solution":
        """A value that a closed form makes a whole number."""
        return cls(Estimate(float(value), 0.0), None if digits is None else (str(value), str(value)))


@dataclass(frozen=True)
class Method:
    """A way to a capacity. `solve(machine, digits)` is called only where `objection(machine)` is None.

    Only a proved result is given `digits`. Where `is_slow`, the method runs only if it is named.
    """

    id: str
    standing: Standing
    summary: str
    references: tuple[Reference, ...] | Callable[[Machine], tuple[Reference, ...]]
    objection: Callable[[Machine], str | None]
    solve: Callable[[Machine, int | None], Solution]
    notes: Callable[[Machine], tuple[str, ...]] = lambda machine: ()
    is_slow: Callable[[Machine], bool] = lambda machine: False

    def sources(self, machine: Machine) -> tuple[Reference, ...]:
        """What to cite for this machine."""
        return self.references(machine) if callable(self.references) else self.references
