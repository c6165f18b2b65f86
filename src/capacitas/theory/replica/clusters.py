"""The load at which the last clusters of solutions vanish, for a tree: the minimum over q and w of S / (−E).

`1rsb` and `numerous-cells` share the weights' entropy S. Each brings its own energy E.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import SymmetricRule
from capacitas.numerics.replicates import Resolution, combine, resolutions, stationary_value
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of
from capacitas.theory.method import Solution
from capacitas.theory.replica import replicated, rs
from capacitas.theory.replica.tree_average import MAX_SUMMED_HIDDEN, is_sampled
from capacitas.theory.weights import ENTROPIES

Energy = Callable[[Machine, SymmetricRule, float, float, float], float]
"""From the machine, the rule for its mean fields, q, w, and a factor on its own nodes."""
RuleBuilder = Callable[[Machine, Resolution], SymmetricRule]

_WIDEST_MARGIN = 2
_SCANNED_OVERLAPS = (0.1, 0.3, 0.5, 0.7, 0.85)
# A margin can bring the minimum near 0. There a sample's noise would pass for one, so only product rules look.
_FAINT_OVERLAPS = (0.01, 0.03)
_HIGH_OVERLAPS = (0.92, 0.96, 0.98)
_SHALLOW = 0.005
_UNRESOLVED_GAIN = 2e-4
_RAREST = 0.01
_CONVEX = "The solutions form one convex cell, so the best w is the limit 0, which is the replica-symmetric capacity."


def objection(machine: Machine) -> str | None:
    """Why the minimum is not given."""
    if not machine.is_tree:
        return replicated.objection(machine) if machine.bias else "it is implemented for trees only"
    if machine.hidden > MAX_SUMMED_HIDDEN:
        return f"it is computed only up to {MAX_SUMMED_HIDDEN} units"
    if abs(machine.margin) > _WIDEST_MARGIN:
        return f"for a tree it is solved at margins from -{_WIDEST_MARGIN} to {_WIDEST_MARGIN}"
    channel = channel_of(machine)
    if is_sampled(machine) and max(channel.log_chances(label)[1] for label in channel.labels) < math.log(_RAREST):
        return "at this margin random weights are so rarely wrong that the samples would miss it"
    return replicated.objection(machine)


def last_load(machine: Machine, energy: Energy, build_rule: RuleBuilder, effort: int) -> Solution:
    """The minimum, with its q and w."""
    if machine.is_convex:
        return replace(rs.capacity(machine), parameters={"q": 1.0, "w": 0.0}, notes=(_CONVEX,))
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
