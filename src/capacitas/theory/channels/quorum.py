"""Votes in one layer. The label −1 is the label +1 for negated fields, with its own quorum."""

import math

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr

from capacitas.model.rules import Quorum
from capacitas.numerics.binomial import log_ways
from capacitas.numerics.gaussian import SymmetricRule, log_density
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.types import Floats
from capacitas.theory.channels import counts
from capacitas.theory.channels.general import from_the_rarer
from capacitas.theory.channels.symmetric import Cluster, CountChannel
from capacitas.theory.channels.vote import VoteChannel
from capacitas.theory.distance.averages import Replicate
from capacitas.theory.distance.pivots import QuorumPivot


class QuorumChannel(CountChannel, VoteChannel):
    """The pivot is the last unit of the quorum."""

    rule: Quorum

    def right_counts(self, label: int = 1) -> list[range]:
        K, quorum = self.rule.hidden, self.rule.quorum(label)
        return [range(quorum, K + 1) if label > 0 else range(K - quorum + 1)]

    def log_chances(self, label: int) -> tuple[float, float]:
        K, quorum, right = self.rule.hidden, self.rule.quorum(label), np.arange(self.rule.hidden + 1.0)
        terms = log_ways(K, right) + right * log_ndtr(-self.margin) + (K - right) * log_ndtr(self.margin)
        return from_the_rarer(float(logsumexp(terms[quorum:])), float(logsumexp(terms[:quorum])))

    def cluster_weight(self, cluster: Cluster, rule: SymmetricRule, nodes: float, label: int) -> Floats:
        quorum, means = self.rule.quorum(label), math.sqrt(cluster.q) * rule.nodes[:, None]
        t, weights = cluster.moves(max(self.margin, 0), nodes)
        # The pivot lies at κ − t.
        places = (self.margin - t - means) / cluster.spread
        pivot = weights * np.exp(log_density(places) - cluster.w * t**2 / 2)
        leads = (means - self.margin) / cluster.spread
        # A last column is for the case that no field moves.
        above, below = np.hstack([cluster.beyond(means, t), ndtr(leads)]), np.hstack([ndtr(places), ndtr(-leads)])
        factors, total = np.array([above, below, np.hstack([pivot, 0 * leads])]), np.empty(rule.picks.shape[1])
        for part in counts.chunks(len(total), quorum * len(t)):
            total[part] = _sum_with_pivot(factors[:, rule.picks[:, part]], quorum)
        return total

    def _log_chance(self, log_odds: Floats) -> tuple[Floats, Floats]:
        return counts.log_chance_of_run(self.right_counts()[0], log_odds)

    def _law_at(self, resolution: Resolution, label: int) -> Replicate:
        return QuorumPivot(
            self.rule.hidden, self.rule.quorum(label), self.margin, self.log_chances(label)[0], resolution
        )


def _sum_with_pivot(factors: Floats, quorum: int) -> Floats:
    """The weight of `quorum` − 1 units above a pivot, plus that of a quorum in the last column.

    `factors` has the weights above, below and at the pivot, as (3, units, points, columns).
    """
    units = factors.shape[1]
    # By the count above so far: without the pivot, and with it.
    sums, complete = np.zeros((quorum + 1, 2, *factors.shape[2:])), np.zeros(factors.shape[2])
    sums[0, 0] = 1
    for unit, (above, below, pivot) in enumerate(factors.swapaxes(0, 1)):
        complete += sums[quorum - 1, 0, :, -1] * above[:, -1]
        # Only these counts can still end at the quorum.
        low, high = max(quorum - 1 - units + unit, 0), min(unit + 1, quorum)
        live = sums[low:high]
        raised, placed = live * above, live[:, 0] * pivot
        live *= below
        live[:, 1] += placed
        sums[low + 1 : high + 1] += raised
    return np.asarray(complete + sums[quorum - 1, 1].sum(axis=-1))
