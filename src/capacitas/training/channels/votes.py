"""Votes with any quorums, in any number of layers. A voter matters when the others leave it the casting vote."""

from typing import NamedTuple, cast

import numpy as np

from capacitas.model.channel import Channel
from capacitas.model.rules import Vote
from capacitas.training.channels import MOST_UNSCALED
from capacitas.training.kernels.channel import CAVITY, CURVATURE, FIELD, SCORE
from capacitas.training.kernels.compile import helper
from capacitas.training.kernels.lanes import LANES, Lanes, filled, get, if_above, magnitude, put
from capacitas.training.kernels.soft_sign import COST, TINY, margin_in_noises, positive_side, soft_sign
from capacitas.training.kernels.tiles import Integers, Singles, aligned_zeros

# A node's chances of being right and wrong; 1 if it is wrong without noise; and ∂ ln P / ∂ its chance of being right.
_RIGHT, _WRONG, _IS_WRONG, _INFLUENCE = range(4)


class Votes(NamedTuple):
    """The nodes are the K units, and then the gates. A gate survives so many wrong voters, by the label."""

    margin: float
    gates: Integers  # (gates, 4): the first voter, the voters, and the wrong ones survived under −1 and under +1
    nodes: Singles  # (4, nodes, LANES)
    counts: Singles  # (voters + 1, wrong ones survived + 1, LANES), the Poisson-binomial law after each voter
    cost: int

    def evaluate(self, tile: Singles, number: int, labels: Lanes, firmness: float, shift: float) -> Lanes:
        K, nodes, root = tile.shape[1], self.nodes, self.nodes.shape[1] - 1
        for unit in range(K):
            field = labels * get(tile, CAVITY, unit) - margin_in_noises(self.margin, shift, tile, unit)
            right, wrong, slope, concavity = positive_side(field, soft_sign(field, firmness))
            put(nodes, _RIGHT, unit, right)
            put(nodes, _WRONG, unit, wrong)
            put(nodes, _IS_WRONG, unit, if_above(labels * get(tile, FIELD, unit), self.margin, 0.0, 1.0))
            put(tile, SCORE, unit, slope)
            put(tile, CURVATURE, unit, concavity)
        for gate in range(len(self.gates)):
            _count_votes(self, gate, K + gate, labels)
        for gate in range(len(self.gates) - 2, -1, -1):
            for voter in range(self.gates[gate, 0], self.gates[gate, 0] + self.gates[gate, 1]):
                put(nodes, _INFLUENCE, voter, get(nodes, _INFLUENCE, voter) * get(nodes, _INFLUENCE, K + gate))
        for unit in range(K):
            score = get(tile, SCORE, unit) * get(nodes, _INFLUENCE, unit) + 1e-12
            put(tile, SCORE, unit, labels * score)
            put(tile, CURVATURE, unit, score * score + get(tile, CURVATURE, unit) * get(nodes, _INFLUENCE, unit))
        return 1.0 - get(nodes, _IS_WRONG, root)


@helper
def _count_votes(votes: Votes, gate: int, node: int, labels: Lanes) -> None:
    """Fill in the gate's node, and its voters' influence on its chance; at the root, on the logarithm of that."""
    nodes, counts, is_root = votes.nodes, votes.counts, gate == len(votes.gates) - 1
    first, size, down, up = votes.gates[gate, 0], votes.gates[gate, 1], votes.gates[gate, 2], votes.gates[gate, 3]
    most, rescales = max(down, up), is_root and down != up and size > MOST_UNSCALED
    # The label that survives fewer starts as if some voters were already wrong.
    wrong_votes = start = if_above(labels, 0.0, most - up, most - down)
    # Otherwise no more can be wrong than have voted, which spares a third of the work.
    lead = 0 if down == up else most
    for k in range(lead + 1):
        put(counts, 0, k, if_above(magnitude(wrong_votes - k), 0.5, 0.0, 1.0))
    failure = filled(TINY)
    for voter in range(first, first + size):
        right, wrong = get(nodes, _RIGHT, voter), get(nodes, _WRONG, voter)
        if rescales:  # A common factor of a voter's chances cancels in the derivatives of the logarithm.
            scale = 1.0 / _keep_between(counts, voter - first, start, filled(most))
            right, wrong = scale * right, scale * wrong
            put(nodes, _RIGHT, voter, right)
            put(nodes, _WRONG, voter, wrong)
            put(nodes, _INFLUENCE, voter, scale)
        row = voter - first
        if row + lead >= most:
            failure = failure + wrong * get(counts, row, most)
        _add_voter(counts, row, row + 1, row, 0, row + lead, most, right, wrong)
        wrong_votes = wrong_votes + get(nodes, _IS_WRONG, voter)
    chance = _keep_between(counts, size, start, filled(most)) if rescales else _total(counts, size, most)
    put(nodes, _RIGHT, node, chance)
    put(nodes, _WRONG, node, failure)
    put(nodes, _IS_WRONG, node, if_above(wrong_votes, most + 0.5, 1.0, 0.0))

    # The last row now takes the law of the voters after each one.
    inverse = 1.0 / chance if is_root else filled(1.0)
    for k in range(lead + 1):
        put(counts, size, k, 0.0 if k else 1.0)
    for voter in range(first + size - 1, first - 1, -1):
        row, right, wrong = voter - first, get(nodes, _RIGHT, voter), get(nodes, _WRONG, voter)
        low, high = max(most - row - lead, 0), size - 1 - row + lead
        casting = _add_voter(counts, size, size, row, low, high, most, right, wrong)
        put(nodes, _INFLUENCE, voter, inverse * (casting * get(nodes, _INFLUENCE, voter) if rescales else casting))
        if rescales:
            _keep_between(counts, size, filled(0.0), most - start)


@helper
def _add_voter(
    counts: Singles, source: int, target: int, rest: int, low: int, high: int, most: int, right: Lanes, wrong: Lanes
) -> Lanes:
    """Extend a law, from `low` to `high`, by one voter. Returns the chance that it and the `rest` add up to `most`."""
    one_fewer, casting = filled(0.0), filled(TINY)
    for k in range(low, min(high, most) + 1):
        same = get(counts, source, k)
        casting = casting + same * get(counts, rest, most - k)
        put(counts, target, k, right * same + (wrong * one_fewer + TINY))
        one_fewer = same
    if high < most:
        put(counts, target, high + 1, wrong * one_fewer + TINY)
    return casting


@helper
def _total(counts: Singles, row: int, most: int) -> Lanes:
    survival = filled(0.0)
    for k in range(most + 1):
        survival = survival + get(counts, row, k)
    return survival


@helper
def _keep_between(counts: Singles, row: int, least: Lanes, most: Lanes) -> Lanes:
    """Clear the counts that a label cannot have, whose `TINY` would grow with the scale. Returns what is left."""
    survival = filled(0.0)
    for k in range(counts.shape[1]):
        put(counts, row, k, if_above(least, k, 0.0, if_above(k, most, 0.0, get(counts, row, k))))
        survival = survival + get(counts, row, k)
    return survival


def build(channel: Channel, unit: float, has_zeros: bool) -> Votes:
    """The channel of a `Vote`."""
    rule = cast(Vote, channel.rule)
    rows, start, width = [], 0, rule.hidden
    for down, up in zip(rule.layers(-1), rule.layers(1), strict=True):
        survived = up.size - down.quorum, up.size - up.quorum
        rows += [(first, up.size, *survived) for first in range(start, start + width, up.size)]
        start, width = start + width, width // up.size
    gates = np.array(rows, dtype=np.int64)
    counts = aligned_zeros(gates[:, 1].max() + 1, gates[:, 2:].max() + 1, LANES)
    cost = COST * rule.hidden + 2 * int(gates[:, 1] @ gates[:, 2:].max(axis=1))
    return Votes(channel.margin / unit, gates, aligned_zeros(4, start + 1, LANES), counts, cost)
