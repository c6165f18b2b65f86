"""The load at which the cells that hold nearly all the volume are no longer exponentially many: N_D = 0.

N_D is Xiong, Kwon and Oh's eq. 10. Its zero is their capacity, which they take from its large-K form, eq. 16.
"""

import math
from dataclasses import replace
from functools import lru_cache, partial

from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.roots import find_root_from
from capacitas.theory import large_k
from capacitas.theory.channels import channel_of
from capacitas.theory.method import Caveat, Method, Solution, Solver, Standing
from capacitas.theory.replica import replicated, rs, sources
from capacitas.theory.replica.phases import Phases
from capacitas.theory.replica.replicated import Replicated

_MOST_QUICK_HIDDEN = 21
_ONE_CELL = "There is one cell, so N_D is 0 at every load. This is the load at which that cell vanishes."
_NO_CAPACITY = Caveat(
    "This is the load at which a few cells take over the volume, and not the capacity: with two or three units, "
    "training stores more."
)
_JUMP = "N_D does not pass through 0, but jumps across it at the transition between the phases."


def zero(solved: Replicated) -> tuple[Estimate, bool]:
    """The first load at which the prevailing phase has N_D ≤ 0, and whether it gets there by a jump."""
    coarse = solved.coarse
    if coarse.equations.has_symmetric_phase:
        load = symmetric_zero(coarse, near=1.5 + math.log2(solved.machine.hidden), stride=0.2)
        if not coarse.has_two or load <= coarse.spinodal.load or load <= coarse.crossing.load:
            return solved.estimate("N_D = 0", partial(symmetric_zero, near=load, stride=0.01)), False
        if _entropy_at(coarse, coarse.crossing.logit_q) <= 0:
            return solved.estimate("transition", lambda phases: phases.crossing.load), True
    near = _logit_of_zero(coarse, max(coarse.crossing.logit_q, 0) if coarse.has_two else 1, 0.5)
    return solved.estimate("N_D = 0", lambda it: it.at_logit(_logit_of_zero(it, near, 0.02)).load), False


def _logit_of_zero(phases: Phases, near: float, stride: float) -> float:
    return find_root_from(lambda it: -_entropy_at(phases, it), near, stride=stride, tolerance=phases.tolerance)


def symmetric_zero(phases: Phases, *, near: float, stride: float) -> float:
    """The zero of N_D in the symmetric phase, whether or not that phase prevails there."""
    equations = phases.equations

    def deficit(log_load: float) -> float:
        return -equations.cells(equations.symmetric(math.exp(log_load))).entropy

    return math.exp(find_root_from(deficit, math.log(near), stride=stride, tolerance=1e-9, reach=8))


def _entropy_at(phases: Phases, logit_q: float) -> float:
    return phases.equations.cells(phases.at_logit(logit_q)).entropy


@lru_cache(maxsize=64)
def capacity(machine: Machine) -> Solution:
    """The zero, in the phase that prevails there."""
    solved = Replicated(machine)
    load, is_jump = zero(solved)
    notes: list[str] = [_NO_CAPACITY]
    if is_jump:
        notes.append(_JUMP)
    if solved.is_approximate:
        notes += [replicated.APPROXIMATION_NOTE, *large_k.refutation(machine)]
    parameters = {}
    if machine.hidden == 2:
        # The parity machine of two is the one narrow machine whose phase q = 0 has given way by then.
        parameters["at_q_zero"] = symmetric_zero(solved.members[1], near=load.value, stride=0.2)
        notes.append(
            f"Holding q at 0 would give {parameters['at_q_zero']:.3f}, but that solution is unstable above load "
            f"{solved.coarse.spinodal.load:.3f}."
        )
    return Solution(load, parameters=parameters, notes=tuple(notes), approximate=solved.is_approximate)


def _is_slow(machine: Machine) -> bool:
    return _MOST_QUICK_HIDDEN < machine.hidden <= replicated.widest_summed(machine) and channel_of(machine).is_vote


METHOD = Method(
    id="dominant-cells",
    title="dominant cells",
    standing=Standing.PREDICTION,
    summary="the load at which the cells that hold nearly all the volume stop being exponentially many",
    references=sources.of_cells,
    conditions=replicated.CONDITIONS,
    solvers=(
        Solver(lambda it: replace(rs.capacity(it), notes=(_ONE_CELL,)), when=lambda it: it.is_convex),
        Solver(capacity, is_slow=_is_slow),
    ),
    is_superseded=True,
)
