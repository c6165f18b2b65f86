"""The side of a bracket that training reaches: one sweep, at the largest size that a fixed amount of work allows."""

from typing import Any, NamedTuple

from capacitas.experiments.running.prior import prior_of
from capacitas.experiments.sweep import design
from capacitas.experiments.sweep.driver import sweep
from capacitas.experiments.sweep.results import Sweep, Threshold
from capacitas.model.machines import Machine

_LEAST_PER_UNIT, _LEAST_INSTANCES = 6, 7


class Plan(NamedTuple):
    """The most weights, steps, instances and `work`, which is counted in entries read and never in seconds."""

    weights: int
    steps: int
    instances: int
    work: float


QUICK, THOROUGH = Plan(300, 2000, 16, 8e10), Plan(600, 10_000, 24, 2e12)


def reached(machine: Machine, plan: Plan, **running: Any) -> Threshold | str:
    """The threshold, or why there is none. `running` has keywords of `sweep`."""
    if machine.is_wide:
        return "infinitely many units cannot be trained"
    load = prior_of(machine).guess
    per_unit = max(plan.weights // machine.hidden, _LEAST_PER_UNIT)
    while per_unit >= _LEAST_PER_UNIT:
        # An odd number of ±1 terms cannot tie.
        inputs = (per_unit | machine.is_binary) * machine.hidden // machine.weights_per_input
        instances = min(int(plan.work / design.work_of(machine, inputs, plan.steps, load)), plan.instances)
        if instances >= _LEAST_INSTANCES:
            found = sweep(machine, inputs=inputs, instances=instances, max_steps=plan.steps, **running)
            return found.reached or _missed(found)
        per_unit = per_unit * 4 // 5
    remedy = "run a sweep" if plan == THOROUGH else "ask for a thorough bracket, or run a sweep"
    return f"the work that a bracket allows does not train it with {_LEAST_PER_UNIT} inputs a unit; {remedy}"


def _missed(found: Sweep) -> str:
    """A sweep's own advice is about options that a bracket lacks."""
    (miss,) = found.missed
    return f"on {miss.inputs} inputs {miss.reason.partition(';')[0]}; run a sweep with other sizes or loads"
