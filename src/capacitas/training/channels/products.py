"""Parity: a pattern is right if its firm signs multiply to the label, or if any unit is pliable."""

from typing import NamedTuple

import numpy as np

from capacitas.model.channel import Channel
from capacitas.training.channels.diagrams import Diagram, from_levels
from capacitas.training.channels.remainders import RIGHT, WRONG
from capacitas.training.kernels.channel import CAVITY, CURVATURE, FIELD, SCORE
from capacitas.training.kernels.lanes import LANES, Lanes, filled, get, if_above, put
from capacitas.training.kernels.soft_sign import COST, TINY, positive_side, soft_sign
from capacitas.training.kernels.tiles import Singles, aligned_zeros

# A unit's chances of being firmly + and −, and those of the label times the signs before it; then derivatives.
_UP, _DOWN, _PLUS, _MINUS, _UP_SLOPE, _UP_CONCAVITY, _DOWN_SLOPE, _DOWN_CONCAVITY = range(8)
# In a diagram, the remaining signs must multiply to −1 or to +1.
_CHILDREN = np.array([[1, 0, WRONG, RIGHT], [0, 1, WRONG, RIGHT]])
_LAST_CHILDREN = np.array([[RIGHT, WRONG, WRONG, RIGHT], [WRONG, RIGHT, WRONG, RIGHT]])


class Products(NamedTuple):
    """Without a margin, one soft sign serves both sides of a unit. A small `shift` then moves the fields instead."""

    units: Singles  # (8, K, LANES)
    cost: int

    def evaluate(self, tile: Singles, number: int, labels: Lanes, firmness: float, shift: float) -> Lanes:
        K, units, agreement, output = tile.shape[1], self.units, labels, labels
        for unit in range(K):
            agreement = if_above(get(tile, CAVITY, unit), 0.0, agreement, 0.0 - agreement)
            field = get(tile, FIELD, unit)
            output = if_above(field, 0.0, output, if_above(0.0, field, 0.0 - output, 0.0))
        plus, minus, any_pliable = if_above(labels, 0.0, 1.0, 0.0), if_above(labels, 0.0, 0.0, 1.0), filled(TINY)
        for unit in range(K):
            field = get(tile, CAVITY, unit)
            field = field - shift * if_above(field, 0.0, agreement, 0.0 - agreement)
            parts = soft_sign(field, firmness)
            _, down, up_slope, up_concavity = positive_side(field, parts)
            _, up, down_slope, down_concavity = positive_side(0.0 - field, parts)
            rows = up, down, plus, minus, up_slope, up_concavity, down_slope, down_concavity
            for row in range(8):
                put(units, row, unit, rows[row])
            plus, minus = plus * up + (minus * down + TINY), plus * down + (minus * up + TINY)
            any_pliable = any_pliable + parts[3] * (1.0 - any_pliable)

        inverse, even, odd = 1.0 / (plus + any_pliable), filled(1.0), filled(0.0)
        for unit in range(K - 1, -1, -1):
            plus, minus = get(units, _PLUS, unit), get(units, _MINUS, unit)
            needs_up, needs_down = inverse * (plus * even + minus * odd), inverse * (plus * odd + minus * even)
            score = needs_up * get(units, _UP_SLOPE, unit) - needs_down * get(units, _DOWN_SLOPE, unit) + 1e-12
            concavity = needs_up * get(units, _UP_CONCAVITY, unit) + needs_down * get(units, _DOWN_CONCAVITY, unit)
            put(tile, SCORE, unit, score)
            put(tile, CURVATURE, unit, score * score + concavity)
            up, down = get(units, _UP, unit), get(units, _DOWN, unit)
            even, odd = even * up + (odd * down + TINY), even * down + (odd * up + TINY)
        return if_above(output, 0.0, 1.0, 0.0)


def build(channel: Channel, unit: float, has_zeros: bool) -> Products | Diagram:
    """The channel of a `Product`. Its diagram is known, so needs no truth table, and any number of units will do."""
    K = channel.rule.hidden
    if channel.margin:
        return from_levels(channel.margin / unit, [*[_CHILDREN] * (K - 1), _LAST_CHILDREN])
    return Products(aligned_zeros(8, K, LANES), COST * K)
