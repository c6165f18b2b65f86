"""Parisi's recursion for a tree of two or three alike units, on grids of their fields. See docs/replica-steps.md.

The innermost level is the table of `unit_overlaps`. Each further one is a blur, which acts on one axis at a time.
A level's grid spans only the fields that can matter there, so it shrinks with the gap 1 − q.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import ClassVar

import numpy as np

from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import SignRule
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import log_density
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of
from capacitas.theory.field import parisi, rsb
from capacitas.theory.replica import rs, unit_overlaps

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


def objection(machine: Machine, steps: int) -> str | None:
    """Why the recursion is not solved for this tree of sign units."""
    if machine.hidden > MAX_HIDDEN:
        return f"its grid has an axis for each sign unit, so it is solved for up to {MAX_HIDDEN} of them; try 1rsb"
    if reason := Needs(rules=(SignRule,), bias=False).unmet(machine):
        return f"with several sign units {reason}"
    channel = channel_of(machine)
    if not channel.has_alike_units:
        return "it is solved for rules that treat all units alike, so that they share their overlaps; try 1rsb"
    if min((channel.rule.outputs == label).sum() for label in (1, -1)) == 1:
        return "a label that needs every unit makes the steps too narrow for its grids; try 1rsb"
    if steps > MAX_STEPS:
        return f"with several sign units its grids resolve up to {MAX_STEPS} steps; try full-rsb"
    return None


@dataclass(frozen=True)
class TreeRecursion:
    """The `rsb.Recursion` of a tree whose units share their overlaps and weights."""

    machine: Machine

    is_convex: ClassVar[bool] = False
    # The errors of the table and of the grids can cancel in their change on refining.
    error: ClassVar[float] = 2e-6
    accuracy: ClassVar[rsb.Accuracy] = rsb.Accuracy(
        tolerance=1e-7, least_gain=1e-6, most_slack=1e-6, fineness=2, most_flaw=1e-4
    )

    def unbroken(self) -> Estimate:
        return rs.capacity(self.machine).estimate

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
    last = {it: [unit_overlaps.table_blur(unit_overlaps.cell_edges(it), means, variance)] * K for it in (cells, fewer)}

    def for_label(label: int) -> float:
        fine, coarse = (blurred(_table(machine, label, it), last[it]) for it in (cells, fewer))
        innermost = fine + (fine - coarse) / ((cells / fewer) ** 2 - 1)
        return recursion(innermost, weights, [[outer / outer.sum()] * K, *blurs])

    return fmean(map(for_label, channel_of(machine).labels))


def recursion(innermost: Floats, weights: Floats, blurs: Sequence[Sequence[Floats]]) -> float:
    """E f₀, from exp(wₖ fₖ₋₁) on its grid. `blurs` has a matrix for each axis of each level, from the outermost."""
    table = innermost
    with np.errstate(divide="ignore", under="ignore"):
        for i in range(len(weights) - 1, 0, -1):
            table = blurred(np.exp(weights[i - 1] / weights[i] * np.log(np.maximum(table, 0))), blurs[i])
    # Only fields far too rare to matter underflow.
    return float(blurred(np.log(np.maximum(table, 1e-300)), blurs[0]).item() / weights[0])


def blurred(table: Floats, blurs: Sequence[Floats]) -> Floats:
    """Each (old places, new places) matrix uses up the first axis, and appends a new one."""
    for blur in blurs:
        table = table.reshape(len(blur), -1).T @ blur
    return table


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
    return unit_overlaps.tabulated(outputs, label, unit_overlaps.cell_edges(cells))
