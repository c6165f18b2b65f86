"""Parisi's recursion for a tree of two or three alike units, on grids of their fields. See docs/replica-steps.md.

A level's grid spans only the fields that can matter there, so it shrinks with the gap 1 − q.
"""

import math
from functools import lru_cache
from statistics import fmean

import numpy as np

from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import SignRule
from capacitas.numerics.gaussian import log_density
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of
from capacitas.theory.rsb import parisi, steps
from capacitas.theory.rsb.grids import blurred, cell_edges, extrapolated, recursion, table_blur, tabulated
from capacitas.theory.scope import only, where

MAX_HIDDEN = 3
MAX_STEPS = 6
# On each side of 0, at fineness 1.
_NODES = 16
_CELLS = 18
# In standard deviations.
_REACH = 5.0
_STRETCH = 1.8
_FAR = 4.0
# The widest spacing at 0, in standard deviations of a blur, and the largest exponent that does not underflow.
_MOST_SPACING = 1.4
_MOST_EXPONENT = 700

CONDITIONS = (
    only(
        lambda it: it.hidden <= MAX_HIDDEN,
        f"its grid has an axis for each sign unit, so it is solved for up to {MAX_HIDDEN} of them; try 1rsb",
    ),
    where(lambda it: it.hidden > 1, Needs(rules=(SignRule,), bias=False).unmet, prefix="with several sign units "),
    only(
        lambda it: channel_of(it).has_alike_units,
        "it is solved for rules that treat all units alike, so that they share their overlaps; try 1rsb",
    ),
    only(
        lambda it: min((channel_of(it).rule.outputs == label).sum() for label in (1, -1)) != 1,
        "a label that needs every unit makes the steps too narrow for its grids; try 1rsb",
    ),
)


class TreeRecursion(steps.Recursion):
    """For a tree whose units share their overlaps and weights."""

    # The errors of the table and of the grids can cancel in their change on refining.
    error = 2e-6
    accuracy = steps.Accuracy(
        tolerance=1e-7, least_gain=1e-6, most_slack=1e-6, fineness=2, most_flaw=1e-4, steps=MAX_STEPS, rough=0.625
    )

    def load_at(self, gaps: Floats, weights: Floats, fineness: float = 1) -> float:
        variances = -np.diff(np.concatenate([[1], gaps, [0]]))
        if variances[1:].min() <= 0 or not _is_resolved(variances, weights, fineness):
            return math.nan
        return parisi.entropy(gaps, weights) / -energy(self.machine, variances, weights, fineness)


def energy(machine: Machine, variances: Floats, weights: Floats, fineness: float = 1) -> float:
    """E f₀, as in `parisi.energy`, where a pattern costs z/2."""
    K, nodes, cells = machine.hidden, round(_NODES * fineness), round(_CELLS * fineness)
    fewer, reaches = round(cells * 2 / 3), _reaches(variances, weights)
    grids = [reach * _lattice(nodes)[0][2 * nodes :] for reach in reaches]
    for grid in grids[1:]:
        # These two stand for all fields beyond. Any nearer, they would offer a cheap way out to one that must move.
        grid[[0, -1]] *= _FAR
    blurs = [
        [_blur(grids[i - 1] / math.sqrt(variances[i]), reaches[i] / math.sqrt(variances[i]))] * K
        for i in range(1, len(weights))
    ]
    places, masses = _lattice(nodes)
    outer = (masses * np.exp(log_density(_REACH * places)))[2 * nodes :, None]
    means, variance = math.sqrt(weights[-1]) * grids[-1], weights[-1] * variances[-1]
    last = {it: [table_blur(cell_edges(it), means, variance)] * K for it in (cells, fewer)}

    def for_label(label: int) -> float:
        fine, coarse = (blurred(_table(machine, label, it), last[it]) for it in (cells, fewer))
        return recursion(extrapolated(fine, coarse, cells / fewer), weights, [[outer / outer.sum()] * K, *blurs])

    return fmean(map(for_label, channel_of(machine).labels))


def _reaches(variances: Floats, weights: Floats) -> Floats:
    """For each level, the field beyond which a unit either never lies or never moves."""
    v = parisi.stiffnesses(variances[1:], weights)
    # The field of a unit that moves, divided by v, is a martingale.
    moving = v**2 * np.cumsum(variances / (v * np.append(v[0], v[:-1])))
    return _REACH * np.sqrt(np.minimum(moving[:-1] + v[:-1] / weights, variances.cumsum()[:-1]))


def _is_resolved(variances: Floats, weights: Floats, fineness: float) -> bool:
    """Whether the grids can hold these steps. A minimiser would be drawn to those that they cannot."""
    v, reaches = parisi.stiffnesses(variances[1:], weights), _reaches(variances, weights)
    spacings = reaches * _lattice(round(_NODES * fineness))[1].min()
    # A grid must resolve the function on it, and the blur that is taken of it, which the weight narrows.
    narrowest = np.minimum(variances[:0:-1].cumsum()[::-1], variances[:-1] * v[:-1] / np.append(v[0], v[:-2]))
    is_fine = (spacings <= _MOST_SPACING * np.sqrt(narrowest)).all()
    return bool(is_fine and weights[-1] * reaches[-1] ** 2 / (2 * v[-2]) < _MOST_EXPONENT)


@lru_cache(maxsize=8)
def _lattice(nodes: int) -> tuple[Floats, Floats]:
    """Places and their widths. The last 2 `nodes` of them span [−1, 1], and as many again lie below."""
    u = _STRETCH / nodes * (np.arange(-3 * nodes, nodes) + 0.5)
    return np.sinh(u) / math.sinh(_STRETCH), _STRETCH / nodes * np.cosh(u) / math.sinh(_STRETCH)


def _blur(means: Floats, reach: float) -> Floats:
    """The trapezoid rule for unit normals about symmetric `means`, as (places within `reach`, means).

    The nearer end takes what the rule leaves, so a function that is flat there needs no fine spacing.
    """
    nodes = len(means) // 2
    places, widths = _lattice(nodes)
    masses = reach * widths[:, None] * np.exp(log_density(reach * places[:, None] - means[nodes:]))
    below, positive = np.split(masses, 2)
    positive[0] += below.sum(axis=0)
    positive[-1] += 1 - positive.sum(axis=0)
    return np.hstack([positive[::-1, ::-1], positive])


@lru_cache(maxsize=8)
def _table(machine: Machine, label: int, cells: int) -> Floats:
    outputs = channel_of(machine).rule.outputs.reshape((2,) * machine.hidden)
    return tabulated(outputs, label, cell_edges(cells))
