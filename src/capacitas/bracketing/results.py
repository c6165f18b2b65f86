"""What `bracket` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from capacitas.model.machines import Machine
from capacitas.result import Plottable
from capacitas.text import with_interval
from capacitas.theory.method import Standing
from capacitas.theory.registry import method_named
from capacitas.theory.results import Capacity, printed_value
from capacitas.trials.sweep.results import Threshold

SIDES = ("floor", "reached", "predicted", "ceiling")


@dataclass(frozen=True)
class Bracket(Plottable):
    """The capacity of one machine from below and from above, which `cp.bracket` returns.

    Each of the four sides is None, or has a `per_weight`, a `method` and a `standing`. An exact capacity is the
    floor, the prediction and the ceiling at once.

    Attributes
    ----------
    floor : Capacity or None
        The highest proved lower bound, in the limit of many inputs.
    reached : Threshold or None
        The load at which training stored half of all random instances, at one finite size, with its 95% interval.
    predicted : Capacity or None
        The best prediction that the other three sides do not rule out.
    ceiling : Capacity or None
        The lowest proved upper bound, in the limit of many inputs.
    exact : Capacity or None
        The capacity, if it is known exactly.
    sentence : str
        The whole result in one sentence, for a paper.
    missing : mapping from str to str
        For each side that is None, the reason.
    machine : Machine
        The machine that was asked about.

    Examples
    --------
    >>> import capacitas as cp
    >>> import math
    >>> wide = cp.bracket(cp.Committee(math.inf, activation="linear"))
    >>> wide.exact.per_weight, wide.missing["reached"]
    (2.0, 'infinitely many units cannot be trained')
    """

    machine: Machine
    floor: Capacity | None
    reached: Threshold | None
    predicted: Capacity | None
    ceiling: Capacity | None
    missing: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    _derived = ("sentence",)

    def __repr__(self) -> str:
        sides = (f"{name}={it.per_weight:.4g}" if (it := getattr(self, name)) else f"{name}=None" for name in SIDES)
        return f"<Bracket of the {self.machine.described}, per weight: {', '.join(sides)}>"

    @property
    def exact(self) -> Capacity | None:
        """The capacity, if it is known exactly."""
        return self.ceiling if self.ceiling and self.ceiling.standing == Standing.EXACT else None

    @property
    def sentence(self) -> str:
        """The whole result, in one sentence for a paper, with what kind of statement each number is."""
        subject, unit = f"the {self.machine.described}", "random patterns per weight"
        if self.exact:
            clauses = [f"{subject} has a capacity of exactly {printed_value(self.exact)} {unit}"]
        else:
            limits = {"at least": self.floor, "at most": self.ceiling}
            proved = " and ".join(f"{words} {_limit(it)}" for words, it in limits.items() if it)
            clauses = [f"{subject} provably stores {proved} {unit}" if proved else f"no bound is proved for {subject}"]
            if self.predicted:
                about = "about " if self.predicted.approximate else ""
                value = f"{about}{printed_value(self.predicted)}{'' if proved else f' {unit}'}"
                clauses.append(f"{_source(self.predicted)} predicts {value}")
        if self.reached:
            load, interval = with_interval(self.reached._quantity)
            clauses.append(
                f"with {self._weights} weights, training stored half of all instances at a load of {load} "
                f"(95% interval {interval})"
            )
        return f"For Gaussian patterns and many inputs, {'; '.join(clauses)}."

    @property
    def _weights(self) -> int:
        """Those of the network that was trained."""
        return self.reached.inputs * self.machine.weights_per_input if self.reached else 0


def _source(prediction: Capacity) -> str:
    return f"the replica method ({method_named(prediction.method).title})"


def _limit(bound: Capacity) -> str:
    return (
        f"{printed_value(bound)} (a bound evaluated by sampling)" if bound.method == "descent" else printed_value(bound)
    )
