"""The side of a bracket that training reaches: one sweep, at the largest size that a fixed amount of work allows."""

from typing import Any, NamedTuple

from capacitas.errors import NotApplicableError
from capacitas.model.machines import Machine
from capacitas.trials.prior import prior_of
from capacitas.trials.store import OTHER_RELEASES
from capacitas.trials.sweep import design
from capacitas.trials.sweep.driver import sweep
from capacitas.trials.sweep.results import Sweep, Threshold

_LEAST_PER_UNIT = 6
# The network shrinks until it allows the first number of instances. The smallest one may make do with the second.
_ENOUGH_INSTANCES, _LEAST_INSTANCES = 7, 5


class Plan(NamedTuple):
    """The most weights, steps, instances and `work`, which is counted in entries read and never in seconds."""

    weights: int
    steps: int
    instances: int
    work: float


QUICK, THOROUGH = Plan(300, 2000, 7, 1.3e11), Plan(600, 10_000, 24, 3e12)


def reached(machine: Machine, plan: Plan, **running: Any) -> tuple[Threshold | str, tuple[str, ...]]:
    """The threshold or why there is none, and the store's notes. `running` has keywords of `sweep`."""
    if machine.is_wide:
        return "infinitely many units cannot be trained", ()
    if size := _largest(machine, plan):
        try:
            found = sweep(machine, inputs=size[0], instances=size[1], max_steps=plan.steps, **running)
        except NotApplicableError as refusal:
            return str(refusal), ()
        return found.reached or _missed(found), tuple(it for it in found.notes if it.startswith(OTHER_RELEASES))
    remedy = "; a thorough bracket allows more" if _largest(machine, THOROUGH) else "; a sweep has no such limit"
    return f"even {_LEAST_PER_UNIT} inputs a unit take more work than this bracket allows{remedy}", ()


def _largest(machine: Machine, plan: Plan) -> tuple[int, int] | None:
    """The most inputs that the plan allows, with their number of instances."""
    prior = prior_of(machine)
    per_unit = max(plan.weights // machine.hidden, _LEAST_PER_UNIT)
    while True:
        # An odd number of ±1 terms cannot tie.
        inputs = (per_unit | machine.is_binary) * machine.hidden // machine.weights_per_input
        trials = plan.work / design.trial_cost(machine, inputs, plan.steps, prior)
        instances = min(int(trials / design.LOADS_WORTH), plan.instances)
        if instances >= _ENOUGH_INSTANCES or per_unit == _LEAST_PER_UNIT:
            return (inputs, instances) if instances >= _LEAST_INSTANCES else None
        per_unit = max(per_unit * 4 // 5, _LEAST_PER_UNIT)


def _missed(found: Sweep) -> str:
    """A sweep's own advice is about options that a bracket lacks."""
    (miss,) = found.missed
    return f"on {miss.inputs} inputs {miss.reason.partition(';')[0]}; run a sweep with other sizes or loads"
