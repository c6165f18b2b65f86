"""The capacity with binary weights: the load at which the replica-symmetric entropy S(q) + α G(q) reaches zero.

The entropy is a minimum in q, so that load is the minimum of S / (−G). Both follow from the conjugate overlap q̂.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import log_density
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.replicates import Resolution, combine, resolutions
from capacitas.progress import tracked
from capacitas.theory.channels import channel_of, counts
from capacitas.theory.field.effective import MAX_FIELD_MARGIN, EffectiveField, has_one_field
from capacitas.theory.field.kernel import angle
from capacitas.theory.field.replica_symmetric import averages
from capacitas.theory.field.shape import shape_or_reason
from capacitas.theory.method import CLASSIC_RULES, Method, Solution, Solver, Standing
from capacitas.theory.replica import sources, tree_average
from capacitas.theory.replica.tree_average import average, field_rule
from capacitas.theory.scope import KERNEL, NO_BIAS, ONE_FIELD_IF_ACTIVATED, TREES, margins, only

LogChance = Callable[[float], float]
"""G, the mean log chance of storing a pattern, as a function of 1 − q."""

_SCANNED_LOG_CONJUGATES = range(-12, 12)
_NO_OVERLAP = "Solutions share nothing (q = 0), so the counting bound is reached."


def weights_entropy(conjugate: float, nodes: float) -> tuple[float, float]:
    """1 − q and S, for a ±1 weight in a normal field of variance q̂ = `conjugate`."""
    edges = np.union1d(np.linspace(0, 10, 11), np.minimum(np.geomspace(0.5, 64, 8) / math.sqrt(conjugate), 10))
    z, weights = map(np.ravel, panel_rule(edges, round(20 * nodes)))
    weights, field = 2 * weights * np.exp(log_density(z)), math.sqrt(conjugate) * z
    odds = np.exp(-2 * field)
    gap = float(weights @ (4 * odds / (1 + odds) ** 2))
    return gap, float(weights @ (field + np.log1p(odds))) - conjugate * gap / 2


def _of_one_field(machine: Machine, resolution: Resolution) -> LogChance:
    field, nodes = EffectiveField.of(machine), resolution.nodes
    return lambda gap: field.units * averages(field.margin, float(field.kernel.noise(gap)), nodes).log_chance


def _of_wide_vote(machine: Machine, resolution: Resolution) -> LogChance:
    return lambda gap: averages(0, float(angle(gap)) * 2 / math.pi, resolution.nodes).log_chance


def _of_tree(machine: Machine, resolution: Resolution) -> LogChance:
    rule = field_rule(machine, resolution)

    def log_chance(gap: float) -> float:
        leads = (math.sqrt(max(1 - gap, 0)) * rule.nodes - machine.margin) / math.sqrt(gap)
        return average(machine, rule, counts.log_odds_of(leads)[0]).log_chance

    return log_chance


def _capacity(
    build: Callable[[Machine, Resolution], LogChance], machine: Machine, is_sampled: bool = False
) -> Solution:
    """The capacity, with q."""

    def load(resolution: Resolution) -> Callable[[float], float]:
        log_chance = build(machine, resolution)

        def at(log_conjugate: float) -> float:
            gap, entropy = weights_entropy(math.exp(log_conjugate), resolution.nodes)
            return entropy / -log_chance(gap)

        return at

    rules = resolutions(is_sampled=is_sampled)
    fine = load(rules[1])
    best = min(_SCANNED_LOG_CONJUGATES, key=load(Resolution(0.35)))
    if best == _SCANNED_LOG_CONJUGATES[-1]:
        raise ConvergenceError(f"the entropy's minimum lies too near q = 1 (last load {fine(best):.6g})")
    at_zero = math.log(2) / -build(machine, rules[1])(1)
    found = minimize_scalar(fine, bounds=(best - 1, best + 1), options={"xatol": 1e-6})
    if found.fun >= at_zero * (1 - 1e-10):
        return Solution(combine([at_zero, at_zero]), parameters={"q": 0.0}, notes=(_NO_OVERLAP,))
    # The load is flat at its minimum, so one rule's q̂ serves the others.
    estimate = combine([load(rule)(found.x) for rule in tracked(rules, "samples")], floor=1e-10)
    return Solution(estimate, parameters={"q": 1 - weights_entropy(math.exp(found.x), 1)[0]})


_CONTINUOUS = only(
    lambda it: it.has_sign_units or not isinstance(shape_or_reason(it.activation), str),
    "it is solved for the sign, and for continuous activations with a finite mean squared slope",
)
_PLAIN_IF_PARITY = only(
    lambda it: not (channel_of(it).has_sign_symmetry and (it.margin or it.is_wide)),
    "for a parity machine it is solved at margin 0 and a finite K",
)
METHOD = Method(
    id="zero-entropy",
    title="zero entropy",
    standing=Standing.PREDICTION,
    summary="the load at which the replica-symmetric number of binary solutions falls to one",
    references=sources.of_binary,
    conditions=(NO_BIAS, TREES, ONE_FIELD_IF_ACTIVATED),
    solvers=(
        Solver(
            partial(_capacity, _of_one_field), has_one_field, (_CONTINUOUS, margins(most=MAX_FIELD_MARGIN), *KERNEL)
        ),
        Solver(partial(_capacity, _of_wide_vote), lambda it: it.is_wide, (_PLAIN_IF_PARITY,)),
        Solver(
            lambda it: _capacity(_of_tree, it, tree_average.is_sampled(it)),
            conditions=(_PLAIN_IF_PARITY, *tree_average.CONDITIONS),
        ),
    ),
    needs=replace(CLASSIC_RULES, weights=("binary",)),
)
