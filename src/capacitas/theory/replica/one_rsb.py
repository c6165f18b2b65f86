"""One step of replica symmetry breaking. Its energy is E_g ln E_t exp(−w z(√q g + √(1 − q) t)/2)."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.numerics.gaussian import SymmetricRule, sobol_points
from capacitas.numerics.ranked import ranked_rule
from capacitas.numerics.replicates import Resolution
from capacitas.theory.channels import channel_of, count_channel
from capacitas.theory.channels.symmetric import Cluster, CountChannel
from capacitas.theory.field.effective import EffectiveField, has_one_field
from capacitas.theory.method import CLASSIC_RULES, CONTINUOUS, Method, Solution, Standing
from capacitas.theory.replica import clusters, full_one_rsb, replicated, rs, sources, steps, unit_overlaps
from capacitas.theory.replica.tree_average import field_rule, is_sampled

_PRODUCT_SHARE = {2: 0.25, 3: 0.45}
_WORK = 32
_WANTED_ERROR = 2e-3
_MOST_QUICK_HIDDEN = 21
_RANKED_POINTS = 4096


def energy(machine: Machine, rule: SymmetricRule, q: float, w: float, nodes: float) -> float:
    """The mean over the labels and the `rule`'s mean fields."""
    channel, cluster = count_channel(machine), Cluster(q, w, machine.margin, _is_sampled_majority(machine) and q > 0)
    weights = (channel.cluster_weight(cluster, rule, nodes, label) for label in channel.labels)
    # Only means far too rare to matter underflow.
    return fmean(rule.weights @ np.log(np.maximum(it, 1e-300)) for it in weights)


def _is_sampled_majority(machine: Machine) -> bool:
    return is_sampled(machine) and not Needs(rules=(Majority,)).unmet(machine)


def _rule(machine: Machine, resolution: Resolution) -> SymmetricRule:
    """The inner mean smooths the integrand, so a product rule can be coarse. A sample costs about K² a point."""
    if is_sampled(machine) and channel_of(machine).is_vote:
        # Few units need few operations a point, and can afford more points.
        count = _RANKED_POINTS * resolution.samples * (4 if machine.hidden < 8 else 1)
        return ranked_rule(sobol_points(machine.hidden, count, resolution.seed))
    if is_sampled(machine):
        samples = resolution.samples * min(4, _WORK / machine.hidden)
        return field_rule(machine, Resolution(resolution.nodes, samples, resolution.seed))
    return field_rule(machine, Resolution(resolution.nodes * _PRODUCT_SHARE[machine.hidden]))


def _has_one_field(machine: Machine) -> bool:
    """Whether Parisi's recursion for one field is needed. A convex machine of sign units has no step to take."""
    return has_one_field(machine) and machine.is_tree and not machine.is_convex


def _is_tabulated(machine: Machine) -> bool:
    """Whether the general form is used. For a threshold it is the sharper one, where it applies."""
    channel = channel_of(machine)
    return not isinstance(channel, CountChannel) or (len(channel.labels) > 1 and not unit_overlaps.objection(machine))


def _objection(machine: Machine) -> str | None:
    if not (machine.is_tree or machine.has_sign_units):
        return rs.objection(machine)
    if machine.bias or not machine.is_tree:
        return replicated.objection(machine) if machine.bias else full_one_rsb.objection(machine)
    if _has_one_field(machine):
        return CLASSIC_RULES.unmet(machine) or steps.objection(machine)
    if not machine.has_sign_units:
        return "with this activation it is solved in the wide limit only; try hidden inf"
    if machine.is_convex:
        return None
    return (unit_overlaps if _is_tabulated(machine) else clusters).objection(machine)


def _is_slow(machine: Machine) -> bool:
    if not machine.is_tree:
        return machine.hidden > full_one_rsb.MAX_QUICK_HIDDEN
    if _has_one_field(machine):
        return EffectiveField.of(machine).has_slow_kernel
    if _is_sampled_majority(machine):
        return machine.hidden > _MOST_QUICK_HIDDEN
    return not machine.is_convex and (is_sampled(machine) or machine.margin != 0)


def capacity(machine: Machine, effort: int = 1) -> Solution:
    """The capacity, with q and w; for a full machine, with c, d and a w for each mode."""
    if not (machine.is_tree or machine.is_convex):
        if channel_of(machine).has_sign_symmetry:
            return full_one_rsb.of_parity(machine, capacity(replace(machine, wiring="tree"), effort))
        return full_one_rsb.of_committee(machine, effort)
    if _has_one_field(machine):
        return steps.capacity(machine, 1)
    if _is_tabulated(machine):
        return unit_overlaps.capacity(machine)
    found = clusters.last_load(machine, energy, _rule, effort)
    # Now and then one scrambling resonates with the integrand, which a larger sample cures.
    if _is_sampled_majority(machine) and found.estimate.error > _WANTED_ERROR:
        return clusters.last_load(machine, energy, _rule, 2 * effort)
    return found


METHOD = Method(
    id="1rsb",
    title="one-step RSB",
    standing=Standing.PREDICTION,
    summary="one step of replica symmetry breaking, the best quick prediction for sign units",
    references=sources.of_volume,
    objection=_objection,
    solve=lambda machine, digits: capacity(machine),
    is_slow=_is_slow,
    needs=CONTINUOUS,
    numbers_units=True,
)
