"""The load at which the last clusters of solutions vanish, for a tree: the minimum over q and w of S / (−E).

`1rsb` and `numerous-cells` share the weights' entropy S. The energy E of `numerous-cells` is its own,
and that of `1rsb` is E_g ln E_t exp(−w z(√q g + √(1 − q) t)/2).
"""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import SymmetricRule, ranked_rule, sobol_points
from capacitas.numerics.replicates import Resolution, combine, resolutions, stationary_value
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of, count_channel
from capacitas.theory.channels.symmetric import Cluster
from capacitas.theory.method import Solution, Solver
from capacitas.theory.replica import rs
from capacitas.theory.replica.tree_average import field_rule, is_sampled
from capacitas.theory.weights import ENTROPIES

Energy = Callable[[Machine, SymmetricRule, float, float, float], float]
"""From the machine, the rule for its mean fields, q, w, and a factor on its own nodes."""
RuleBuilder = Callable[[Machine, Resolution], SymmetricRule]

_SCANNED_OVERLAPS = (0.1, 0.3, 0.5, 0.7, 0.85)
# A margin can bring the minimum near 0. There a sample's noise would pass for one, so only product rules look.
_FAINT_OVERLAPS = (0.01, 0.03)
_HIGH_OVERLAPS = (0.92, 0.96, 0.98)
_SHALLOW = 0.005
_UNRESOLVED_GAIN = 2e-4
_PRODUCT_SHARE = {2: 0.25, 3: 0.45}
_WORK = 32
_RANKED_POINTS = 4096
_WANTED_ERROR = 2e-3
_CONVEX = "The solutions form one convex cell, so the best w is the limit 0, which is the replica-symmetric capacity."

ONE_CELL = Solver(
    lambda it: replace(rs.capacity(it), parameters={"q": 1.0, "w": 0.0}, notes=(_CONVEX,)), when=lambda it: it.is_convex
)


def last_load(machine: Machine, energy: Energy, build_rule: RuleBuilder, effort: int) -> Solution:
    """The minimum, with its q and w."""
    K, channel, entropy = machine.hidden, channel_of(machine), ENTROPIES[machine.weights].of_clusters
    is_flat = channel.has_sign_symmetry and machine.weights == "real"
    origin = SymmetricRule(np.zeros(1), np.array([float(K)]), np.zeros((K, 1), np.intp), np.ones(1))

    def gain(rule: SymmetricRule, q: float, w: float, nodes: float) -> float:
        """1 / load, which unlike the load stays finite where the energy changes sign."""
        return -energy(machine, rule, q, w, nodes) / entropy(q, w)

    def best_at(rule: SymmetricRule, q: float, nodes: float, near: float, accuracy: float) -> tuple[float, float]:
        bounds = math.log(near) - 5, math.log(near) + 5
        found = minimize_scalar(
            lambda log_w: -gain(rule, q, math.exp(log_w), nodes), bounds=bounds, options={"xatol": accuracy}
        )
        return -float(found.fun), math.exp(found.x)

    # At q = 0 every pattern sees the same mean fields, so nothing is sampled.
    flat = [best_at(origin, 0, 2 * it.nodes, 5 * K**2, 1e-7) for it in resolutions(is_sampled=False, effort=effort)]
    flat_gain, flat_w = flat[-1]

    def build(resolution: Resolution) -> Callable[[Floats], float]:
        rule = build_rule(machine, resolution)
        return lambda point: gain(rule, float(expit(point[0])), math.exp(point[1]), resolution.nodes)

    q, w, is_shallow = 0.55, flat_w, False
    if Needs(rules=(Majority,)).unmet(machine):
        # The minimum may lie anywhere from q = 0, which is always stationary for a parity machine, to near q = 1.
        rule = build_rule(machine, Resolution(effort, effort / 16))
        nearby = dict.fromkeys(_SCANNED_OVERLAPS, flat_w)
        if machine.margin and not is_sampled(machine):
            nearby |= dict.fromkeys(_FAINT_OVERLAPS, flat_w)
        if len(channel.labels) > 1:
            nearby = {q: 15 / (1 - q) for q in (*nearby, *_HIGH_OVERLAPS)}
        scanned = {q: best_at(rule, q, effort, near, 0.02) for q, near in nearby.items()}
        q = max(scanned, key=lambda q: scanned[q][0])
        best_gain, w = scanned[q]
        if best_gain <= flat_gain and is_flat:
            return Solution(combine([1 / each for each, _ in flat]), parameters={"q": 0.0, "w": flat_w})
        is_shallow = len(channel.labels) > 1 and best_gain * rs.capacity(machine).estimate.value < 1 + _SHALLOW

    first = [float(logit(q)), math.log(w)]
    if is_shallow:
        gains = [build(it)(np.array(first)) for it in resolutions(is_sampled=is_sampled(machine), effort=effort)]
        return _shallow_minimum(combine(gains).reciprocal(), rs.capacity(machine).estimate.value, q, w)
    most, point = stationary_value(build, first, (-1, -1), is_sampled=is_sampled(machine), effort=effort)
    if most.value + most.error < flat_gain:
        raise ConvergenceError(f"a minimum in q lies above the value at q = 0 (residual {flat_gain - most.value:.1e})")
    parameters = {"q": float(expit(point[0])), "w": math.exp(point[1])}
    if not is_flat:
        return Solution(most.reciprocal(), parameters=parameters)
    note = f"Holding q at 0, as is usual for parity machines, would give {1 / flat_gain:.4f}; the minimum has q > 0."
    return Solution(most.reciprocal(), parameters={**parameters, "at_q_zero": 1 / flat_gain}, notes=(note,))


def _shallow_minimum(scanned: Estimate, highest: float, q: float, w: float) -> Solution:
    """A threshold near unanimity is nearly convex. Its minimum is just under `rs`, and too flat for Newton's method."""
    # The last two terms allow for the gaps between the scanned overlaps, and for those beyond them.
    error = scanned.error + abs(highest - scanned.value) / 4 + _UNRESOLVED_GAIN * highest
    return Solution(Estimate(min(scanned.value, highest), error), parameters={"q": q, "w": w})


def one_step(machine: Machine, effort: int = 1) -> Solution:
    """`1rsb` of a vote in one layer or a product, with q and w."""
    found = last_load(machine, pivot_energy, _rule, effort)
    # Now and then one scrambling resonates with the integrand, which a larger sample cures.
    if is_sampled_majority(machine) and found.estimate.error > _WANTED_ERROR:
        return last_load(machine, pivot_energy, _rule, 2 * effort)
    return found


def pivot_energy(machine: Machine, rule: SymmetricRule, q: float, w: float, nodes: float) -> float:
    """The mean over the labels and the `rule`'s mean fields."""
    channel, cluster = count_channel(machine), Cluster(q, w, machine.margin, is_sampled_majority(machine) and q > 0)
    weights = (channel.cluster_weight(cluster, rule, nodes, label) for label in channel.labels)
    # Only means far too rare to matter underflow.
    return fmean(rule.weights @ np.log(np.maximum(it, 1e-300)) for it in weights)


def is_sampled_majority(machine: Machine) -> bool:
    """Whether it is a majority of more than three units, without a margin and on real weights."""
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
