"""One step of symmetry breaking for a tree's majority vote, without sampling. See docs/replica-steps.md.

The energy is E ln M, where M is the mean of exp(−wz/2) over a cluster, given the units' mean fields.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy.special import expit, logit, ndtr

from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.numerics.binomial import log_ways
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import log_density, saturating_rule, symmetric_product
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.saddle import stationary_point
from capacitas.numerics.types import Floats
from capacitas.theory.channels import count_channel
from capacitas.theory.channels.symmetric import Cluster
from capacitas.theory.method import Evaluation, Solution
from capacitas.theory.weights import ENTROPIES

MAX_HIDDEN = 10_001
_LEAST_POSITIVE_BY_SUMS = 42
# By the number of units, the nodes for each mean field in the finest product rule.
_NODES = {3: 28, 4: 18, 5: 15, 6: 13, 7: 11, 8: 10, 9: 9, 10: 8, 11: 8}
# Half the period of the Fourier series, in standard deviations.
_HALF_PERIOD = 7.5
# What two sums still hide of M, as a share of what the second one gains. The benchmark `one-step` measures it.
_HIDDEN_SHARE = 0.1
# Of the search's differences, which must span the noise of a Fourier series.
_SPACING = 0.05
_TWO_SUMS = (
    "The mean fields enter through two sums over the units, which can only raise the value; the error allows for it."
)


def applies(machine: Machine) -> bool:
    """Positive weights have a higher q, for which the Fourier series of a few dozen units is too noisy."""
    is_resolved = machine.weights == "real" or not max(_NODES) < machine.hidden < _LEAST_POSITIVE_BY_SUMS
    return is_resolved and not Needs(rules=(Majority,), weights=("real", "positive")).unmet(machine)


@lru_cache(maxsize=64)
def one_step(machine: Machine) -> Solution:
    """S / (−E) at the q and w that minimise it on a cheap rule."""
    K, entropy = machine.hidden, ENTROPIES[machine.weights].of_clusters
    nodes = _NODES.get(K)

    def cluster_at(point: Floats) -> Cluster:
        return Cluster(float(expit(point[0])), math.exp(point[1]), 0)

    def gain(energy: Callable[[Cluster], float], point: Floats) -> float:
        at = cluster_at(point)
        return -energy(at) / entropy(at.q, at.w)

    rough = partial(by_product_rule, machine, max(nodes // 2, 6)) if nodes else partial(by_sums, K, (64, 32))
    point = np.array([logit(0.6 + 0.03 * math.log(K)), math.log(4.2 * K**1.4)])
    for energy_of in (partial(by_sums, K, (64, 1)), rough)[K < 7 :]:
        point = stationary_point(partial(gain, energy_of), list(point), (-1, -1), _SPACING)
    at = cluster_at(point)
    if nodes:
        # Two coarser rules, since the error of one can pass through 0.
        energy, *others = (by_product_rule(machine, round(nodes * it), at) for it in (1, 0.85, 0.74))
        error = max(abs(energy - it) for it in others)
    else:
        energy, coarse, one_sum = (by_sums(K, it, at) for it in ((128, 64), (96, 48), (128, 1)))
        error = abs(energy - coarse) + _HIDDEN_SHARE * abs(energy - one_sum)
    return Solution(
        Estimate(-energy / entropy(at.q, at.w), error / entropy(at.q, at.w)).reciprocal(),
        parameters={"q": at.q, "w": at.w},
        notes=() if nodes else (_TWO_SUMS,),
        evaluation=Evaluation.GRIDS,
    )


def by_product_rule(machine: Machine, nodes: int, cluster: Cluster) -> float:
    """E ln M, with this many `nodes` for each mean field. The rule for the pivot grows with them."""
    rule = _product_rule(machine.hidden, nodes)
    return float(rule.weights @ np.log(count_channel(machine).cluster_weight(cluster, rule, 0.3 + nodes / 36, 1)))


_product_rule = lru_cache(maxsize=4)(lambda K, nodes: symmetric_product(K, *saturating_rule(nodes), 1e-11))


def by_sums(K: int, frequencies: tuple[int, int], cluster: Cluster) -> float:
    """E ln E[M | T], which is at least E ln M. T sums the units' chances to be right, and their densities at 0.

    Given the pivot the units are independent, so the transform of T's law is a K-th power, at a cost that is free of K.
    """
    quorum, g = K // 2 + 1, np.linspace(-7, 7, frequencies[0] + 1)
    chances, means = np.exp(log_density(g)), math.sqrt(cluster.q) * g
    chances /= chances.sum()
    terms = np.array([ndtr(means / cluster.spread), np.exp(log_density(means / cluster.spread))])
    terms -= (terms @ chances)[:, None]
    phases = -1j * math.pi / _HALF_PERIOD * terms / np.sqrt(K * terms**2 @ chances)[:, None]
    first, second = np.fft.fftfreq(frequencies[0], 1 / frequencies[0]), np.arange(frequencies[1] // 2 + 1)
    waves = chances * np.exp(first[:, None, None] * phases[0]) * np.exp(second[:, None] * phases[1])
    # The pivot lies at −t. If it is positive, no field moves.
    ends = np.array([-9 / math.sqrt(K), 0, 8 / math.sqrt(cluster.w)])
    t, weights = map(np.ravel, panel_rule(ends, frequencies[0] // 4))
    places = -(t + means[:, None]) / cluster.spread
    pivot = waves @ (weights / cluster.spread * np.exp(log_density(places) - cluster.w * np.maximum(t, 0) ** 2 / 2))
    above, below = 2 * waves @ cluster.beyond(means[:, None], t), 2 * waves @ ndtr(places)
    ways = K * math.exp(float(log_ways(K - 1, quorum - 1)) - (K - 1) * math.log(2))
    weighted = ways * (pivot * (above * below) ** (K - quorum) * above ** (2 * quorum - 1 - K)).sum(axis=-1)
    law, weighted = (np.fft.irfft2(it, frequencies) for it in (waves.sum(axis=-1) ** K, weighted))
    # Where the series' noise exceeds M, it stands in for M, which errs upwards.
    weighted = np.maximum(weighted, 0) + abs(weighted.min()) + 1e-17
    return float(law[law > weighted] @ np.log(weighted[law > weighted] / law[law > weighted]))
