"""The sizes, loads and number of instances that a sweep takes when it is given none."""

import math

from capacitas.model.machines import Committee, Machine
from capacitas.model.patterns import pattern_count
from capacitas.model.rules import BalancedSum, Product, Quorum, SignRule, Vote
from capacitas.training.channels import MOST_UNSCALED
from capacitas.training.channels.remainders import NODE_COST, levels_of
from capacitas.trials.planner import PatternCounts, Planner
from capacitas.trials.prior import Prior
from capacitas.trials.trial import Settings

# An adaptive sweep spends as many instances on a size as a grid of this many loads would.
LOADS_WORTH = 6
INSTANCES_OF_A_MODEL = 20

_HIGHEST_OVER_LIMIT = 2.0
_FIRST_WEIGHTS, _FIRST_WEIGHTS_OF_ONE_UNIT, _LEAST_PER_UNIT = 72, 50, 4
_WORK = 1.5e11
_CALLS_OF_A_STEP = 6e5


def default_sizes(machine: Machine) -> list[int]:
    """Three numbers of inputs, each twice the last."""
    weights = _FIRST_WEIGHTS_OF_ONE_UNIT if machine.is_convex else _FIRST_WEIGHTS
    per_unit = max(round(weights / machine.hidden), _LEAST_PER_UNIT)
    # An odd number of ±1 terms cannot tie.
    blocks = [factor * per_unit | machine.is_binary for factor in (1, 2, 4)]
    return [block * machine.hidden // machine.weights_per_input for block in blocks]


def step_cost(machine: Machine, inputs: int, load: float) -> float:
    """The work of a training step, in entries read. It sets budgets, so it must not be a measured time."""
    weights, K = inputs * machine.weights_per_input, machine.hidden
    if machine.trains_output and machine.activation == "tanh":  # It is trained as a vote.
        machine = Committee(K, wiring="full", threshold=(K + 1) // 2)
    for_weight, for_unit, for_calls = _prices(machine)
    return for_calls + load * weights * (for_weight * weights + for_unit * K + _rule_cost(machine))


def _rule_cost(machine: Machine) -> float:
    """For each pattern. A rule with no faster form is evaluated on a diagram of its truth table."""
    rule, K = machine.channel.rule, machine.hidden
    if isinstance(rule, Vote):
        # The kernel of a wide vote with a threshold rescales its chances after every unit.
        is_rescaled = isinstance(rule, Quorum) and rule.quorum(1) != rule.quorum(-1) and K > MOST_UNSCALED
        return K**2 * (8 if is_rescaled else 0.5)
    if isinstance(rule, Product) or not isinstance(rule, SignRule):
        return 0
    return 50 * K + NODE_COST * sum(map(len, levels_of(machine.channel, has_zeros=False)))


def _prices(machine: Machine) -> tuple[float, float, float]:
    """For each pattern, the work of a weight and of a unit; and that of the calls, where a step is taken in NumPy."""
    if machine.is_binary:
        return 10, 50, _CALLS_OF_A_STEP
    if machine.trains_output:
        return 1, 15, 0
    if machine.has_sign_units or machine.acts_as_perceptron:
        return 1, 50, 0
    if callable(machine.activation):
        return 3, 1500, _CALLS_OF_A_STEP
    return 3, 80 if machine.is_tree or machine.activation == "relu" else 300, _CALLS_OF_A_STEP


def trial_cost(machine: Machine, inputs: int, steps: int, prior: Prior) -> float:
    """The work of a trial near the transition."""
    # Except for committees with an activation, the transition lies above the first guess.
    load = prior.guess if isinstance(machine.channel.rule, BalancedSum) else math.sqrt(prior.guess * prior.limit)
    return step_cost(machine, inputs, load) * (inputs if machine.is_convex else steps)


def default_instances(machine: Machine, sizes: list[int], steps: int, prior: Prior) -> int:
    """As many instances a load as take about a minute on two cores, but from 5 to 100."""
    return min(max(round(_WORK / sum(trial_cost(machine, it, steps, prior) for it in sizes)), 5), 100)


def most_patterns(machine: Machine, inputs: int, prior: Prior) -> int:
    """The furthest that a search for the transition goes."""
    return pattern_count(machine, inputs, _HIGHEST_OVER_LIMIT * prior.limit)


def planner(settings: Settings, inputs: int, prior: Prior) -> Planner:
    """The search for the transition at one size."""
    most = most_patterns(settings.machine, inputs, prior)
    guess = prior.guess / (_HIGHEST_OVER_LIMIT * prior.limit) * most / inputs
    return Planner(settings, PatternCounts(inputs, most), guess, prior.uncertainty)
