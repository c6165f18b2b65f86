"""Which equations a machine gets, and their solutions at every resolution that an error bar needs."""

from collections.abc import Callable

from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import combine, resolutions
from capacitas.progress import tracked
from capacitas.theory.channels import channel_of
from capacitas.theory.method import Caveat
from capacitas.theory.replica.full import MAX_FULL_PARITY_HIDDEN, MAX_FULL_VOTE_HIDDEN, FullEquations
from capacitas.theory.replica.phases import Phases
from capacitas.theory.replica.reduced import WideFullEquations, WideParityEquations, WideTreeEquations
from capacitas.theory.replica.saddle import Equations
from capacitas.theory.replica.tree import TreeEquations
from capacitas.theory.replica.tree_average import MAX_SUMMED_HIDDEN, is_sampled
from capacitas.theory.scope import NO_BIAS, only

APPROXIMATION_NOTE = Caveat(
    "An approximation for large K: the reduced equations take the vote to be Gaussian. "
    "The error given is that of solving them, and leaves out that of the approximation."
)
CONDITIONS = (
    NO_BIAS,
    only(
        lambda it: it.is_tree or it.hidden <= MAX_FULL_PARITY_HIDDEN or not channel_of(it).has_sign_symmetry,
        f"a full parity machine is solved for up to {MAX_FULL_PARITY_HIDDEN} units; "
        "the tree's solution solves its equations at any K, but no other has been ruled out",
    ),
)


def widest_summed(machine: Machine) -> int:
    """The most units of this kind of machine whose internal representations are summed exactly."""
    return MAX_SUMMED_HIDDEN if machine.wiring == "tree" else MAX_FULL_VOTE_HIDDEN


class Replicated:
    """`members` has the phases at each resolution. The coarse one comes first, and shows the others where to look."""

    def __init__(self, machine: Machine, *, reduced: bool | None = None, effort: int = 1) -> None:
        self.machine = machine
        self.is_reduced = machine.hidden > widest_summed(machine) if reduced is None else reduced
        self.is_approximate = self.is_reduced and channel_of(machine).is_vote
        kind: type[Equations] = TreeEquations if machine.is_tree else FullEquations
        if self.is_approximate:
            kind = WideTreeEquations if machine.is_tree else WideFullEquations
        elif self.is_reduced:
            kind = WideParityEquations
        coarse, first, *others = resolutions(is_sampled=is_sampled(machine) and not self.is_reduced, effort=effort)
        self.coarse, fine = Phases(kind(machine, coarse)), kind(machine, first)
        scramblings = [fine, *(kind(machine, it, fine) for it in others)]
        self.members = [self.coarse, *(Phases(it, guide=self.coarse) for it in scramblings)]

    def estimate(self, name: str, compute: Callable[[Phases], float]) -> Estimate:
        """One number, with its error. `name` labels the progress."""
        return combine([compute(member) for member in tracked(self.members, name)])
