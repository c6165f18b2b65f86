"""What `bracket` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from capacitas.bracketing.sentence import sentence_of
from capacitas.model.machines import Machine
from capacitas.result import Plottable
from capacitas.theory.method import Standing
from capacitas.theory.results import Capacity
from capacitas.trials.sweep.results import Threshold

SIDES = ("floor", "reached", "predicted", "ceiling")


@dataclass(frozen=True)
class Bracket(Plottable):
    """The capacity of one machine from below and from above, which `cp.bracket` returns.

    Each of the four sides is None, or has a `per_weight`, a `method` and a `standing`. An exact capacity is the
    floor, the prediction and the ceiling at once. A bound says in `evaluation` how its number was found, and in
    `unpublished` whether it rests on a proof that nobody has reviewed.

    Attributes
    ----------
    floor : Capacity or None
        The highest lower bound, in the limit of many inputs.
    reached : Threshold or None
        The load at which training stored half of all random instances, at one finite size, with its 95% interval.
    predicted : Capacity or None
        The best prediction that the other three sides do not rule out.
    ceiling : Capacity or None
        The lowest upper bound, in the limit of many inputs.
    published_ceiling : Capacity or None
        The lowest of those whose proofs are published, for a reader who must cite one.
    exact : Capacity or None
        The capacity, if it is known exactly.
    sentence : str
        The whole result in one sentence, for a paper.
    missing : mapping from str to str
        For each side that is None, the reason.
    notes : tuple of str
        What else a reader must know, such as that the store held trials of another release.
    machine : Machine
        The machine that was asked about.
    trainer : str or None
        The trainer that was asked for, if any was.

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
    published_ceiling: Capacity | None = None
    trainer: str | None = None
    notes: tuple[str, ...] = field(default=(), repr=False)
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
        return sentence_of(
            self.machine, self.floor, self.reached, self.predicted, self.ceiling, self.published_ceiling, self.trainer
        )

    @property
    def _weights(self) -> int:
        """Those of the network that was trained."""
        return self.reached.inputs * self.machine.weights_per_input if self.reached else 0
