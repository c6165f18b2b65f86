"""Parisi's recursion on grids with an axis for each field.

With x = √w h, the weight F = exp(−z/2) of a tree's fields is the largest of several products of the factors
exp(−x²/2). So F is tabulated once, and is interpolated linearly in those factors, which errs only where two
products tie. Each further level is a blur, which acts on one axis at a time.
"""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from scipy.special import ndtr

from capacitas.model.rules import Outputs
from capacitas.numerics.types import Floats

_Value = TypeVar("_Value", float, Floats)


def extrapolated(fine: _Value, coarse: _Value, ratio: float, order: int = 2) -> _Value:
    """Richardson's limit of two values, whose errors go as this `order` of spacings in this `ratio`."""
    return fine + (fine - coarse) / (ratio**order - 1)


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


def cell_edges(cells: int) -> Floats:
    """From x = 0 to infinity."""
    return np.append(1.3 * np.tan(math.pi / 2 * np.arange(cells) / cells), np.inf)


def tabulated(outputs: Outputs, label: int, edges: Floats) -> Floats:
    """F at the `edges` and their negatives, on an axis for each unit."""
    x, table = np.concatenate([-edges[:0:-1], edges]), (outputs == label).astype(float)
    to_minus, to_plus = (np.exp(-(np.maximum(side * x, 0) ** 2) / 2) for side in (1, -1))
    for _ in range(outputs.ndim):
        table = np.maximum(table[0][..., None] * to_minus, table[1][..., None] * to_plus)
    return table


def table_blur(edges: Floats, mean: Floats, variance: float) -> Floats:
    """The weight of each of a table's places, as (places, means of x). The means must be symmetric about 0."""
    factors = np.exp(-(edges[:, None] ** 2) / 2)

    def masses(centre: Floats, variance: float) -> Floats:
        ends = (edges[:, None] - centre) / math.sqrt(variance)
        return np.where(ends[:-1] > 0, -np.diff(ndtr(-ends), axis=0), np.diff(ndtr(ends), axis=0))

    v, plain = 1 + variance, masses(mean, variance)
    damped = np.exp(-(mean**2) / (2 * v)) / math.sqrt(v) * masses(mean / v, variance / v)
    # Far out the factors underflow, and a cell's weight then goes to its outer edge.
    inner = np.clip((damped - factors[1:] * plain) / np.maximum(factors[:-1] - factors[1:], 1e-300), 0, plain)
    positive = np.vstack([inner, np.zeros_like(mean)]) + np.vstack([np.zeros_like(mean), plain - inner])
    negative = positive[::-1, ::-1]
    return np.vstack([negative[:-1], negative[-1] + positive[0], positive[1:]])
