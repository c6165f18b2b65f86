"""The dominant cells of a full machine: the energetic terms of ψ′(1), which is a maximum over q* and d*.

ψ′(1) comes from the term in r − 1 of Xiong, Kwon and Oh's eq. 9, and gives N_D by their eq. 10.

A cell is a product of one cone for each unit, so within it the units move independently, and the maximum has d* = c.
So their eqs. 14 and 15 have one left side, 1 − q*. The energetic term is the mean of Σ ln Φ(h y / √(1 − q*)), where h
are a cell's signs and y its centre. Given the common shift, that puts Φ ln Φ in place of one unit's Φ in the sum for P.
That factor is φ times a smooth function, and all else in the sum is the pressure of the unit's wall, which does not
depend on q*.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.special import softmax

from capacitas.model.machines import Machine
from capacitas.numerics.types import Floats
from capacitas.theory.channels import count_channel, counts
from capacitas.theory.replica.orthants import Walls, walls_of_run
from capacitas.theory.replica.unit_cells import blur_rule, dominant_terms

_TABLE_STEP = 0.04


class Pressure(NamedTuple):
    """The mean pressure of the walls on units whose mean, times their sign, is `fields` + i `heights`."""

    fields: Floats
    heights: Floats
    table: counts.Weights

    def means(self, share: float, nodes: float) -> Floats:
        """The means of Σ ln Φ and Σ (φ/Φ)², where `share` is the gap within a cell over the a gap."""
        t, weights = blur_rule(nodes)
        # The imaginary part of the mean moves into the normal's weights, so that the functions stay on the real axis.
        lift = math.sqrt(share / (1 - share)) * self.heights[:, None]
        mass = (self.table @ (weights * np.exp(1j * lift * t + lift**2 / 2))).real
        return dominant_terms(self.fields, share, t).reshape(2, -1) @ mass.ravel()


def wall_pressures(machine: Machine, means: Floats, weights: Floats, ratio: float, nodes: float) -> Iterator[Pressure]:
    """For a rule of mean fields: one for each run of right counts of each label, since each has a line of its own."""
    channel = count_channel(machine)
    for label in channel.shared_input_labels:
        parts = [[walls for _, walls in walls_of_run(means, run, ratio, nodes)] for run in channel.right_counts(label)]
        shares = softmax([np.concatenate([it.log_chance for it in walls]) for walls in parts], axis=0)
        for walls, share in zip(parts, shares * weights / len(channel.shared_input_labels), strict=True):
            yield _tabulated(walls, share, _TABLE_STEP / nodes)


def _tabulated(walls: list[Walls], weights: Floats, step: float) -> Pressure:
    """Spread onto rows that are evenly spaced in asinh of the field, as cubic interpolation would read them."""
    fields, rising, falling = (
        np.concatenate([getattr(it, name).transpose(2, 0, 1) for it in walls])
        for name in ("fields", "rising", "falling")
    )
    place = np.arcsinh(fields.ravel()) / step
    last = math.floor(np.abs(place).max()) + 2
    t, rows = place % 1, np.floor(place).astype(np.intp)[:, None] + np.arange(-1, 3) + last
    cubic = np.transpose(
        [-t * (t - 1) * (t - 2), 3 * (t * t - 1) * (t - 2), -3 * t * (t + 1) * (t - 2), t * (t * t - 1)]
    )
    entries = cubic.reshape(len(weights), -1) * weights[:, None] / 6
    spread = csc_array((entries.ravel(), rows.ravel(), 4 * np.arange(len(t) + 1)), shape=(2 * last + 1, len(t)))
    up, down = (spread @ it.reshape(len(t), -1) for it in (rising, falling))
    return Pressure(np.sinh(step * np.arange(-last, last + 1)), walls[0].heights, up + down[::-1].conj())
