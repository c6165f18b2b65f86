"""The load at which the cells that hold nearly all the volume are no longer exponentially many: N_D = 0."""

import math
from dataclasses import replace
from functools import partial

from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.roots import find_root_from
from capacitas.theory.method import Method, Solution, Standing
from capacitas.theory.replica import ensemble, rs, sources
from capacitas.theory.replica.ensemble import Ensemble
from capacitas.theory.replica.phases import Phases

_ONE_CELL = "There is one cell, so N_D is 0 at every load. This is the load at which that cell vanishes."
_NO_CEILING = "N_D = 0 is no ceiling: with so few units, training stores more."
_JUMP = "N_D does not pass through 0, but jumps across it at the transition between the phases."


def zero(solved: Ensemble) -> tuple[Estimate, bool]:
    """The first load at which the prevailing phase has N_D ≤ 0, and whether it gets there by a jump."""
    scout, rough = solved.members[0]
    if scout.equations.has_symmetric_phase:
        load = symmetric_zero(scout, rough, near=1.5 + math.log2(solved.machine.hidden), stride=0.2)
        if not scout.has_two or load <= scout.birth.load or load <= scout.crossing.load:
            return solved.estimate("N_D = 0", partial(symmetric_zero, near=load, stride=0.01)), False
        if _entropy_at(scout, rough, scout.crossing.order) <= 0:
            return solved.estimate("transition", lambda phases, _: phases.crossing.load), True
    order = _order_of_zero(scout, rough, max(scout.crossing.order, 0) if scout.has_two else 1, 0.5)

    def load_of_zero(phases: Phases, resolution: Resolution) -> float:
        return phases.at_order(_order_of_zero(phases, resolution, order, 0.02)).load

    return solved.estimate("N_D = 0", load_of_zero), False


def _order_of_zero(phases: Phases, resolution: Resolution, near: float, stride: float) -> float:
    def deficit(order: float) -> float:
        return -_entropy_at(phases, resolution, order)

    return find_root_from(deficit, near, stride=stride, tolerance=phases.tolerance)


def symmetric_zero(phases: Phases, resolution: Resolution, *, near: float, stride: float) -> float:
    """The zero of N_D in the symmetric phase, whether or not that phase prevails there."""
    equations = phases.equations

    def deficit(log_load: float) -> float:
        return -equations.cells(equations.symmetric(math.exp(log_load)), resolution).entropy

    return math.exp(find_root_from(deficit, math.log(near), stride=stride, tolerance=phases.tolerance, reach=8))


def _entropy_at(phases: Phases, resolution: Resolution, order: float) -> float:
    return phases.equations.cells(phases.at_order(order), resolution).entropy


def capacity(machine: Machine, effort: int = 1) -> Solution:
    """The zero, in the phase that prevails there."""
    if machine.is_convex:
        return replace(rs.capacity(machine), notes=(_ONE_CELL,))
    solved = Ensemble(machine, effort=effort)
    load, is_jump = zero(solved)
    notes = [
        *[_NO_CEILING] * (machine.hidden <= 3),
        *[_JUMP] * is_jump,
        *[ensemble.APPROXIMATION_NOTE] * solved.is_approximate,
    ]
    parameters = {}
    if machine.hidden == 2:
        # The parity machine of two is the one narrow machine whose phase q = 0 has given way by then.
        parameters["at_q_zero"] = symmetric_zero(*solved.members[1], near=load.value, stride=0.2)
        notes.append(
            f"Holding q at 0 would give {parameters['at_q_zero']:.3f}, but that solution is unstable above load "
            f"{solved.scout.birth.load:.3f}."
        )
    return Solution(load, parameters=parameters, notes=tuple(notes), approximate=solved.is_approximate)


def _is_slow(machine: Machine) -> bool:
    return machine.hidden <= ensemble.widest_summed(machine) and not machine.is_convex


METHOD = Method(
    id="dominant-cells",
    standing=Standing.PREDICTION,
    summary="the load at which the cells that hold nearly all the volume stop being exponentially many",
    references=sources.of_cells,
    objection=ensemble.objection,
    solve=lambda machine, digits: capacity(machine),
    is_slow=_is_slow,
)
