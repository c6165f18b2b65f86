"""Every trainer, and which one a problem gets when none is named.

A trainer is a generator: it yields weights for the driver to judge until its budget is spent. Its module is
imported on first use, since the compiled ones need numba and the exact ones SciPy.
"""

from collections.abc import Callable, Iterator
from importlib import import_module

from capacitas.errors import NotApplicableError
from capacitas.model.machines import Machine
from capacitas.training.certificates import GaveUp, Impossible
from capacitas.training.problem import Doubles, Problem

Findings = Iterator[Doubles | Impossible | GaveUp]

TRAINERS = {
    "tap": "tap.anneal",
    "annealed-least-action": "least_action.annealed",
    "least-action": "least_action.classic",
    "gradient": "gradient.descend",
    "exact": "exact.decide",
    "tap-and-exact": "exact.decide_beside_tap",
}

# Random patterns at the worst load take the search about five times longer for every three weights.
_MOST_WEIGHTS_WORTH_SEARCHING = 30
MAX_SEARCHED_WEIGHTS = 100
MAX_SEARCHED_PATTERNS = 10_000


def best_trainer(machine: Machine, patterns: int, inputs: int) -> str:
    """The id of the trainer most likely to reach a verdict."""
    if machine.is_convex:
        return "exact"
    is_small = _weights(machine, inputs) <= _MOST_WEIGHTS_WORTH_SEARCHING and patterns <= MAX_SEARCHED_PATTERNS
    return "tap-and-exact" if is_small else "tap"


def check_trainer(name: str, machine: Machine, patterns: int, inputs: int) -> None:
    """Refuse a problem that this trainer cannot take."""
    is_too_large = _weights(machine, inputs) > MAX_SEARCHED_WEIGHTS or patterns > MAX_SEARCHED_PATTERNS
    if TRAINERS[name].startswith("exact.") and is_too_large and not machine.is_convex:
        raise NotApplicableError(
            f"the complete search takes at most {MAX_SEARCHED_WEIGHTS} weights and {MAX_SEARCHED_PATTERNS:,} "
            f"patterns, not {_weights(machine, inputs):,} and {patterns:,}; use the trainer 'tap'"
        )


def trainer_named(name: str, problem: Problem) -> Callable[[Problem], Findings]:
    """The trainer with this id, if it can take the problem."""
    check_trainer(name, problem.machine, *problem.patterns.shape)
    module, function = TRAINERS[name].split(".")
    return getattr(import_module(f"capacitas.training.trainers.{module}"), function)


def _weights(machine: Machine, inputs: int) -> int:
    return inputs * machine.weights_per_input + machine.hidden * machine.bias
