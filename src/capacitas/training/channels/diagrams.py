"""Any rule of signs, as a decision diagram: the units are read in turn, and equal remainders of the rule are merged.

A unit counts as minus, as plus, as neither (inside a positive margin) or as both (inside a negative one, or if it is
pliable). P sums over the paths that end right, and one pass each way gives all its derivatives.
"""

from typing import NamedTuple

import numpy as np

from capacitas.model.channel import Channel
from capacitas.training.channels.remainders import NODE_COST, RIGHT, levels_of
from capacitas.training.kernels.channel import CAVITY, CURVATURE, FIELD, SCORE
from capacitas.training.kernels.compile import helper
from capacitas.training.kernels.functions import at_least, at_most
from capacitas.training.kernels.lanes import LANES, Lanes, filled, get, if_above, put
from capacitas.training.kernels.soft_sign import COST, TINY, margin_in_noises, positive_side, soft_sign
from capacitas.training.kernels.tiles import Integers, Singles, aligned_zeros

# A unit's chance of each state; then the derivatives of its chances to count as plus, and as minus.
_MINUS, _PLUS, _NEITHER, _BOTH, _PLUS_SLOPE, _PLUS_CONCAVITY, _MINUS_SLOPE, _MINUS_CONCAVITY = range(8)
# A node's chance to end right; 1 if it does so without noise; and the chance to arrive at it.
_VALUE, _IS_RIGHT, _ARRIVAL = range(3)


class Diagram(NamedTuple):
    """Nodes 0 and 1 are the starts for the labels −1 and +1. The last two are the ends, `WRONG` and `RIGHT`."""

    margin: float
    children: Integers  # (nodes but the ends, 4), for each state of the node's unit
    edges: Integers  # (K + 1,), where each unit's nodes begin
    nodes: Singles  # (3, nodes, LANES)
    units: Singles  # (8, K, LANES)
    cost: int

    def evaluate(self, tile: Singles, number: int, labels: Lanes, firmness: float, shift: float) -> Lanes:
        nodes = self.nodes
        for unit in range(tile.shape[1] - 1, -1, -1):
            _state_chances(self, tile, unit, firmness, shift)
            _values(self, unit, get(tile, FIELD, unit))
        inverse = 1.0 / if_above(labels, 0.0, get(nodes, _VALUE, 1), get(nodes, _VALUE, 0))
        put(nodes, _ARRIVAL, 0, if_above(labels, 0.0, 0.0, inverse))
        put(nodes, _ARRIVAL, 1, if_above(labels, 0.0, inverse, 0.0))
        for unit in range(tile.shape[1]):
            _derivatives(self, tile, unit)
        return if_above(labels, 0.0, get(nodes, _IS_RIGHT, 1), get(nodes, _IS_RIGHT, 0))


@helper
def _state_chances(diagram: Diagram, tile: Singles, unit: int, firmness: float, shift: float) -> None:
    units, cavity = diagram.units, get(tile, CAVITY, unit)
    margin = margin_in_noises(diagram.margin, shift, tile, unit)
    up, down = cavity - margin, 0.0 - cavity - margin
    plus, not_plus, plus_slope, plus_concavity = positive_side(up, soft_sign(up, firmness))
    minus, not_minus, minus_slope, minus_concavity = positive_side(down, soft_sign(down, firmness))
    overlap = if_above(cavity, 0.0, minus - not_plus, plus - not_minus)
    put(units, _MINUS, unit, if_above(overlap, 0.0, not_plus, minus))
    put(units, _PLUS, unit, if_above(overlap, 0.0, not_minus, plus))
    put(units, _NEITHER, unit, 0.0 - at_most(overlap, 0.0))
    put(units, _BOTH, unit, at_least(overlap, 0.0))
    put(units, _PLUS_SLOPE, unit, plus_slope)
    put(units, _PLUS_CONCAVITY, unit, plus_concavity)
    put(units, _MINUS_SLOPE, unit, minus_slope)
    put(units, _MINUS_CONCAVITY, unit, minus_concavity)


@helper
def _values(diagram: Diagram, unit: int, field: Lanes) -> None:
    nodes, margin = diagram.nodes, diagram.margin
    chances, size = _chances(diagram, unit), abs(margin)
    for node in range(diagram.edges[unit], diagram.edges[unit + 1]):
        value, to = filled(TINY), _children(diagram, node)
        for state in range(4):
            value = value + chances[state] * get(nodes, _VALUE, to[state])
        is_right = get(nodes, _IS_RIGHT, to[_BOTH] if margin < 0 else to[_NEITHER])
        is_right = if_above(-size, field, get(nodes, _IS_RIGHT, to[_MINUS]), is_right)
        put(nodes, _IS_RIGHT, node, if_above(field, size, get(nodes, _IS_RIGHT, to[_PLUS]), is_right))
        put(nodes, _VALUE, node, value)
        put(nodes, _ARRIVAL, node, TINY)


@helper
def _chances(diagram: Diagram, unit: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Read before a loop, which would otherwise read them again after each of its writes."""
    units = diagram.units
    return get(units, _MINUS, unit), get(units, _PLUS, unit), get(units, _NEITHER, unit), get(units, _BOTH, unit)


@helper
def _children(diagram: Diagram, node: int) -> tuple[int, int, int, int]:
    children = diagram.children
    return children[node, _MINUS], children[node, _PLUS], children[node, _NEITHER], children[node, _BOTH]


@helper
def _derivatives(diagram: Diagram, tile: Singles, unit: int) -> None:
    nodes, units, chances = diagram.nodes, diagram.units, _chances(diagram, unit)
    # P if the unit were in each state, over P. The paths that ended earlier would add the same to all four.
    minus, plus, neither, both = filled(TINY), filled(TINY), filled(TINY), filled(TINY)
    for node in range(diagram.edges[unit], diagram.edges[unit + 1]):
        arrival, to = get(nodes, _ARRIVAL, node), _children(diagram, node)
        minus = minus + arrival * get(nodes, _VALUE, to[_MINUS])
        plus = plus + arrival * get(nodes, _VALUE, to[_PLUS])
        neither = neither + arrival * get(nodes, _VALUE, to[_NEITHER])
        both = both + arrival * get(nodes, _VALUE, to[_BOTH])
        for state in range(4):
            if to[state] < len(diagram.children):
                put(nodes, _ARRIVAL, to[state], get(nodes, _ARRIVAL, to[state]) + arrival * chances[state])
    plus_gain = if_above(get(units, _NEITHER, unit), 0.0, plus - neither, both - minus)
    minus_gain = if_above(get(units, _NEITHER, unit), 0.0, minus - neither, both - plus)
    score = plus_gain * get(units, _PLUS_SLOPE, unit) - minus_gain * get(units, _MINUS_SLOPE, unit) + 1e-12
    concavity = plus_gain * get(units, _PLUS_CONCAVITY, unit) + minus_gain * get(units, _MINUS_CONCAVITY, unit)
    put(tile, SCORE, unit, score)
    put(tile, CURVATURE, unit, score * score + concavity)


def from_levels(margin: float, levels: list[Integers]) -> Diagram:
    """The diagram in which each unit's nodes have these children, ends or places among the next unit's nodes."""
    edges = np.cumsum([0, *map(len, levels)], dtype=np.int64)
    children = np.vstack(
        [level + np.where(level < 0, edges[-1] + 2, edge) for level, edge in zip(levels, edges[1:], strict=True)]
    )
    nodes = aligned_zeros(3, len(children) + 2, LANES)
    nodes[:, RIGHT] = 1
    cost = 2 * COST * len(levels) + NODE_COST * len(children)
    return Diagram(margin, children, edges, nodes, aligned_zeros(8, len(levels), LANES), cost)


def build(channel: Channel, unit: float, has_zeros: bool) -> Diagram:
    """The channel of any rule that has a truth table."""
    return from_levels(channel.margin / unit, levels_of(channel, has_zeros=has_zeros))
