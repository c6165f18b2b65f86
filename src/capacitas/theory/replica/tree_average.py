"""Averages over the K independent fields of a tree: a product rule up to three units, and Sobol points above."""

from typing import NamedTuple

from scipy.special import expit

from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import SymmetricRule, product_rule, sampled_rule, sobol_points
from capacitas.numerics.quadrature import Floats
from capacitas.numerics.replicates import Resolution
from capacitas.theory.replica import votes

MAX_SUMMED_HIDDEN = 41
_PRODUCT_NODES = {1: 800, 2: 240, 3: 88}
_FINEST = {1: 0.002, 2: 0.1, 3: 0.7}
_SAMPLED_NODES = 256
# Fields in a sample, so that a wider tree takes fewer points.
_SAMPLED_FIELDS = 2**15


def is_sampled(machine: Machine) -> bool:
    """Whether a tree's average is sampled."""
    return machine.hidden not in _PRODUCT_NODES


def field_rule(machine: Machine, resolution: Resolution) -> SymmetricRule:
    """The rule for the mean fields."""
    K = machine.hidden
    if not is_sampled(machine):
        return product_rule(K, round(_PRODUCT_NODES[K] * resolution.nodes), _FINEST[K])
    uniforms = sobol_points(K, _SAMPLED_FIELDS / K * resolution.samples, resolution.seed)
    # Twins with opposite outputs cancel the terms that are odd in the fields.
    return sampled_rule(uniforms, _SAMPLED_NODES * resolution.nodes, 1.0, mirrored=K if votes.is_vote(machine) else 1)


class Average(NamedTuple):
    """E ln P(right). At each node, `pull` is its slope in that node's log odds, and `plus` the weight of a unit
    that sits there and is positive once the output is right. Both are summed over the units."""

    log_chance: float
    pull: Floats
    plus: Floats
    minus: Floats


def average(machine: Machine, rule: SymmetricRule, log_odds: Floats) -> Average:
    """The average for units whose `log_odds` are given at the rule's nodes."""
    log_chance, pulls = votes.log_chance(machine, log_odds[rule.picks])
    pull, weights = rule.gather(pulls), rule.occupancy
    plus, minus = weights * expit(log_odds) + pull, weights * expit(-log_odds) - pull
    return Average(float(rule.weights @ log_chance), pull, plus, minus)
