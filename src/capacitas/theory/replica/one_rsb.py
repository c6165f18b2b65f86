"""One step of replica symmetry breaking. Its energy is E_g ln E_t exp(−w z(√q g + √(1 − q) t)/2)."""

import math

import numpy as np
from scipy.special import ndtr

from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import SymmetricRule, log_density
from capacitas.numerics.replicates import Resolution
from capacitas.theory.method import Method, Solution, Standing
from capacitas.theory.replica import clusters, sources, votes
from capacitas.theory.replica.tree_average import field_rule, is_sampled

_MOVES = 24
_PRODUCT_SHARE = {2: 0.25, 3: 0.45}
_WORK = 32


def energy(machine: Machine, rule: SymmetricRule, q: float, w: float, nodes: float) -> float:
    """The inner mean is P(right) plus an integral over t, the longest move. Given t, the units are independent."""
    K, means, spread = machine.hidden, math.sqrt(q) * rule.nodes[:, None], math.sqrt(1 - q)
    v = 1 + w * (1 - q)
    # A mean beyond five standard deviations is too rare to matter.
    reach = 5 * math.sqrt(q) / v + 6.5 * spread / math.sqrt(v)
    roots, weights = np.polynomial.legendre.leggauss(math.ceil(_MOVES * nodes))
    t = reach * (roots + 1) / 2
    weights = weights * reach / 2 * np.exp(-w * t**2 / 2) / spread
    below, rising = ndtr((-t - means) / spread), weights * np.exp(log_density((t + means) / spread))
    payoff = np.zeros((K + 1, 1, 1))
    if votes.is_vote(machine):
        # The unit at −t is the last of the majority, and those between it and 0 pay for their own moves.
        damping = np.exp(-w * means**2 / (2 * v)) / math.sqrt(v)
        inside = ndtr(-means / (spread * math.sqrt(v))) - ndtr(-(t * v + means) / (spread * math.sqrt(v)))
        above, falling = ndtr(means / spread) + damping * inside, None
        payoff[K // 2 + 1] = 1
    else:
        # The smallest field is at ±t, and the output is right once it has crossed zero.
        above, falling = ndtr((means - t) / spread), weights * np.exp(log_density((t - means) / spread))
        payoff[K % 2 :: 2] = 1

    inner = np.exp(votes.log_chance(machine, votes.log_odds_of(means[:, 0] / spread)[0][rule.picks])[0])
    for part in votes.chunks(len(inner), K * len(t)):
        picks = rule.picks[:, part]
        _, if_plus, if_minus = votes.sum_over_signs(above[picks], below[picks], payoff)
        moved = if_plus * rising[picks] + (0 if falling is None else if_minus * falling[picks])
        inner[part] += moved.sum(axis=(0, 2)).real
    return float(rule.weights @ np.log(inner))


def _rule(machine: Machine, resolution: Resolution) -> SymmetricRule:
    """The inner mean smooths the integrand, so a product rule can be coarse. A sample costs about K² a point."""
    if is_sampled(machine):
        samples = resolution.samples * min(4, _WORK / machine.hidden)
        return field_rule(machine, Resolution(resolution.nodes, samples, resolution.seed))
    return field_rule(machine, Resolution(resolution.nodes * _PRODUCT_SHARE[machine.hidden]))


def capacity(machine: Machine, effort: int = 1) -> Solution:
    """The capacity, with q and w."""
    return clusters.last_load(machine, energy, _rule, effort)


METHOD = Method(
    id="1rsb",
    standing=Standing.PREDICTION,
    summary="one step of replica symmetry breaking, the best prediction here for a tree",
    references=sources.of_volume,
    objection=clusters.objection,
    solve=lambda machine, digits: capacity(machine),
    is_slow=is_sampled,
)
