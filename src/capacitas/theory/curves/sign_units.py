"""The branches of a committee or parity machine of sign units, and their cells (Xiong, Kwon and Oh, eqs. 8 to 10)."""

import math

from capacitas.model.machines import MAX_HIDDEN, Committee, Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import combine
from capacitas.progress import tracked
from capacitas.theory.cells import dominant
from capacitas.theory.cells.moments import numerous_entropy
from capacitas.theory.channels import channel_of
from capacitas.theory.curves.branches import NEAR_THE_END, Branches, State
from capacitas.theory.curves.results import EIGENVALUES, Phase
from capacitas.theory.method import Solver
from capacitas.theory.mode import Mode
from capacitas.theory.replica import replicated, rs, sources
from capacitas.theory.replica.saddle import Cells, Saddle

# The Hessian of ln P has ridges, so two rules can agree on an eigenvalue by chance. This relative error allows for it.
_EIGENVALUE_ERROR = 1e-3
_TOO_CROWDED = "the reduced equations need about K/load undecided units, so they are not used above load K"
_BEYOND_GAUSSIAN = "Above a load of about sqrt(K) the vote is no longer Gaussian, and the approximation fails."
_WITHHELD = (
    "at this K only the reduced equations are solved, and they fail above a load of about sqrt(K); for their value "
    "all the same, ask for the reduced equations by name"
)
_NO_CELLS = "The cells' entropies grow without limit with K, and so do a full machine's volumes per input."


def applies(machine: Machine) -> bool:
    """Whether the machine has these branches. A committee of infinitely many sign units has, though they never end."""
    return not (Needs().unmet(machine) and Needs(rules=(Majority,), wide=True).unmet(machine))


def objection(machine: Machine, equations: str | None) -> str | None:
    """Why they are not solved by these `equations`."""
    is_vote, widest = channel_of(machine).is_vote, replicated.widest_summed(machine)
    if equations == "reduced" and not (is_vote and machine.hidden > 2):
        return "only committees of 3 or more have reduced equations"
    if equations == "exact" and is_vote and machine.hidden > widest:
        return f"the exact sum is done for up to {widest} units"
    return None


def phase_events(solved: replicated.Replicated) -> dict[str, Estimate]:
    """The spinodal and the crossing, if there are two phases."""
    if not solved.coarse.has_two:
        return {}
    return {
        "specialised-appears": solved.estimate("first transition", lambda it: it.spinodal.load),
        "phases-cross": solved.estimate("second transition", lambda it: it.crossing.load),
    }


class SignBranches(Branches):
    """Both phases, wherever they exist."""

    def __init__(self, machine: Machine, equations: str | None) -> None:
        self._machine, self._has_cells = machine, not machine.is_wide
        # At this width the reduced equations have reached their limit to every digit.
        finite = machine if self._has_cells else Committee(MAX_HIDDEN - 1, wiring=machine.wiring)
        self._solved = solved = replicated.Replicated(finite, reduced=True if equations == "reduced" else None)
        self.is_approximate = solved.is_approximate and self._has_cells
        if self.is_approximate and equations is None:
            self.reach = math.sqrt(machine.hidden)
        self.cited = sources.of_volume(machine) + (sources.of_cells(machine) if self._has_cells else ())
        self.events = events = phase_events(solved)
        if self._has_cells and not machine.is_convex:
            events["dominant-cells"] = dominant.zero(solved)[0]
        if solved.coarse.equations.has_specialised_phase and not machine.is_convex:
            events["rs-unstable"] = solved.estimate("instability", lambda it: it.first_unstable_load())
        if self._has_cells and isinstance(rs.METHOD.solver_for(machine), Solver):
            # The reduced equations have no end of their own, so they are stopped at the true one.
            end = rs.capacity(machine).estimate
            self.events = {name: it for name, it in events.items() if it.value < end.value} | {"rs-capacity": end}

    def objection(self, load: float) -> str | None:
        if load > self.reach:
            return _WITHHELD
        if load <= self._machine.hidden:
            return None
        if self._solved.is_reduced and channel_of(self._machine).has_sign_symmetry:
            return f"past {replicated.widest_summed(self._machine)} units only the phase q = 0 is solved, up to load K"
        return None if "rs-capacity" in self.events else _TOO_CROWDED

    def notes(self, highest_load: float) -> list[str]:
        if not self.is_approximate:
            return [] if self._has_cells else [_NO_CELLS]
        if any(it.value > self.reach for name, it in self.events.items() if name != "rs-capacity"):
            return [replicated.APPROXIMATION_NOTE, f"Some transitions are left out: {_WITHHELD}."]
        return [replicated.APPROXIMATION_NOTE] + ([_BEYOND_GAUSSIAN] if highest_load**2 > self._machine.hidden else [])

    def states(self, load: float) -> list[State]:
        coarse, members = self._solved.coarse, self._solved.members
        if load == 0:
            phase = Phase.SYMMETRIC if coarse.equations.has_symmetric_phase else Phase.SINGLE
            return [self._state(phase, True, [Saddle(0.0, Mode(0.0, 1.0), Mode(0.0, 1.0), 0.0)] * len(members))]
        states, is_late = [], "phases-cross" in self.events and load > self.events["phases-cross"].value
        if coarse.equations.has_symmetric_phase:
            states.append(self._state(Phase.SYMMETRIC, not is_late, [it.equations.symmetric(load) for it in members]))
        if coarse.equations.has_specialised_phase:
            saddles = [saddle for it in tracked(members, "saddle points") if (saddle := it.at_load(load))]
            if len(saddles) == len(members):
                phase = Phase.SPECIALISED if coarse.has_two else Phase.SINGLE
                states.append(self._state(phase, is_late or not coarse.has_two, saddles))
        return states

    def _state(self, phase: Phase, prevails: bool, saddles: list[Saddle]) -> State:
        machine, load, samples = self._machine, saddles[0].load, []
        for phases, saddle in tracked(list(zip(self._solved.members, saddles, strict=True)), "cells"):
            if self._has_cells:
                cells = phases.equations.cells(saddle) if load else Cells(1.0, 0.0)
                samples.append(_order_parameters(machine.hidden, saddle, cells))
            else:
                volume = {"log_volume": saddle.log_volume} if machine.is_tree else {}
                samples.append({"q": saddle.a.overlap, "a_gap": saddle.a.gap, **volume})
        numbers = {name: combine([sample[name] for sample in samples]) for name in samples[0]}
        numbers |= self._eigenvalues(saddles)
        is_summed_tree = machine.is_tree and not self._solved.is_reduced
        if is_summed_tree and prevails and load <= NEAR_THE_END * self.events["rs-capacity"].value:
            numbers["numerous_entropy"] = numerous_entropy(machine, load)
        return State(phase, prevails, numbers)

    def _eigenvalues(self, saddles: list[Saddle]) -> dict[str, Estimate]:
        """Those of a full machine's stability. Along the sum of infinitely many units it is 0, and is left out."""
        members = self._solved.members
        found = [each for it, at in zip(members, saddles, strict=True) if (each := it.equations.replicon(at))]
        if len(found) < len(members):
            return {}
        names = EIGENVALUES if self._has_cells else EIGENVALUES[:1]
        return {
            name: combine(values, floor=_EIGENVALUE_ERROR)
            for name, values in zip(names, zip(*found, strict=True), strict=False)
        }


def _order_parameters(K: int, saddle: Saddle, cells: Cells) -> dict[str, float]:
    """From the eigenvalues back to the order parameters of eq. 8."""
    a, b = saddle.a, saddle.b
    c = (sum(b) - sum(a)) / K
    return {
        "q": a.overlap + (b.overlap - a.overlap) / K,
        "c": c,
        "d": (b.overlap - a.overlap) / K,
        "q_star": 1 - cells.gap,
        "d_star": c,
        "log_volume": saddle.log_volume,
        "dominant_entropy": cells.entropy,
        "a_gap": a.gap,
        "b_gap": b.gap,
        "b_overlap": b.overlap,
        "cell_gap": cells.gap,
    }
