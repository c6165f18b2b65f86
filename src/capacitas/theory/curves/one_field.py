"""The branches of a machine with one effective field."""

from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import SOLVER_ERROR, combine, resolutions
from capacitas.theory.curves.branches import Branches, State
from capacitas.theory.curves.results import Phase
from capacitas.theory.field.effective import MAX_FIELD_MARGIN, EffectiveField, has_one_field
from capacitas.theory.field.replica_symmetric import ReplicaSymmetric
from capacitas.theory.method import CLASSIC_RULES
from capacitas.theory.replica import rs, sources
from capacitas.theory.scope import KERNEL, NO_BIAS, margins, no_limit, only

# The kernel's curvature and the overlap at a load are less sure than the kernel itself.
_KERNEL_FACTOR = 1e3

CONDITIONS = (
    no_limit,
    CLASSIC_RULES.unmet,
    only(
        lambda it: has_one_field(it) and it.is_tree,
        "with a margin it is solved for the perceptron, and with an activation for trees at hidden inf",
    ),
    margins(most=MAX_FIELD_MARGIN),
    NO_BIAS,
    *KERNEL,
)


class OneFieldBranches(Branches):
    """The prevailing solution only, without cells."""

    def __init__(self, machine: Machine) -> None:
        field, end = EffectiveField.of(machine), rs.capacity(machine).estimate
        self._solved = [ReplicaSymmetric(field, it.nodes) for it in resolutions(is_sampled=False)]
        self._floor = SOLVER_ERROR + _KERNEL_FACTOR * field.kernel.error
        self.events, self.cited = {"rs-capacity": end}, sources.of_volume(machine)
        if not field.is_convex:
            # A solution that is stable as far as it can be followed turns unstable within the error of its end.
            onsets = [it.first_unstable_load() or end.value for it in self._solved]
            self.events["rs-unstable"] = combine(onsets, floor=self._floor)

    def states(self, load: float) -> list[State]:
        modes = [mode for it in self._solved if (mode := it.at_load(load))]
        if len(modes) < len(self._solved):
            return []
        q, gap = (combine(values, floor=self._floor) for values in zip(*modes, strict=True))
        # The gap is the load's distance from the end of the branch, and shares that distance's absolute error.
        gap = Estimate(gap.value, max(gap.error, q.error))
        volumes = [it.log_volume(mode, load) for it, mode in zip(self._solved, modes, strict=True)]
        numbers = {"q": q, "a_gap": gap, "log_volume": combine(volumes, floor=gap.error / gap.value)}
        phase = Phase.SPECIALISED if q.value else Phase.SYMMETRIC
        return [State(phase if self._solved[-1].has_symmetric_phase else Phase.SINGLE, True, numbers)]
