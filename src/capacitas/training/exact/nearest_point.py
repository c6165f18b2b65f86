"""The point of the signed patterns' convex hull that is nearest to 0, by projected gradients with spectral steps.

As weights, that point has the widest margin, which is its length. A step takes two passes through the patterns and no
matrix. A few dozen settle a question that is not close, on patterns that are not strongly correlated.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.products import SignedRows
from capacitas.patterns.view import UnitInputs
from capacitas.training.problem import Budget

Classes = list[slice] | list[Indices]

# This many count as one step of the budget, which is otherwise a Newton step.
_PER_STEP = 25
_MOST_ITERATIONS = 2000
# A step must end below the worst of this many before it.
_MEMORY = 10
_MOST_PIVOTS = 12


class MarginRange(NamedTuple):
    """`weights` with these signed `fields` have the margin `low`, and by `duals` none have more than `high`."""

    weights: Floats
    fields: Floats
    duals: Floats
    low: float
    high: float

    def is_open(self, margin: float) -> bool:
        """Whether this margin is still in doubt."""
        return self.low <= margin < self.high


def margin_range(weights: Floats, fields: Floats, duals: Floats, high: float, classes: Classes) -> MarginRange:
    """With two classes, a bias evens out their least fields."""
    least = sum(fields[some].min() for some in classes) / len(classes)
    return MarginRange(weights, fields, duals, least / (math.sqrt(weights @ weights) or 1.0), high)


def affordable(view: UnitInputs) -> int:
    """How many iterations take about as long as one Newton step on these patterns."""
    m, n = view.shape
    return min(min(m, 4 * n) * min(m, n) ** 2 // (40 * (view.block.size + m + n)), _MOST_ITERATIONS)


def approach(
    A: Any, classes: Classes, margin: float, iterations: int, budget: Budget, *, is_positive: bool = False
) -> MarginRange:
    """Go on until `margin` is outside the range. λ has the same sum on each of the `classes` of rows of A."""
    duals, share = np.empty(A.shape[0]), 1 / len(classes)
    for some in classes:
        duals[some] = share / len(duals[some])
    ranks = np.arange(1.0, len(duals) + 1)

    def square(combination: Floats) -> float:
        weights = np.maximum(combination, 0) if is_positive else combination
        return float(weights @ weights)

    combination, step = duals @ A, 0.0
    squares = [square(combination)]
    for iteration in range(iterations + 1):
        weights = np.maximum(combination, 0) if is_positive else combination
        found = margin_range(weights, A @ weights, duals, math.sqrt(squares[-1]), classes)
        if not found.is_open(margin) or iteration == iterations or (iteration % _PER_STEP == 0 and not budget.take()):
            break
        target = duals - (step or float(duals @ duals) / squares[-1]) * found.fields
        for some in classes:
            own = target[some]
            target[some] = own - ((np.sort(own)[::-1].cumsum() - share) / ranks[: len(own)]).max()
        direction = np.maximum(target, 0) - duals
        change = direction @ A
        curvature, slope = float(change @ change), float(direction @ found.fields)
        if not slope < 0 < curvature:
            break
        step, taken = float(direction @ direction) / curvature, 1.0
        if square(combination + change) > max(squares[-_MEMORY:]):
            taken = min(-slope / curvature, 1.0)
        duals, combination = duals + taken * direction, combination + taken * change
        squares.append(square(combination))
    return found


def pivot(A: SignedRows, classes: Classes, margin: float, found: MarginRange, budget: Budget) -> MarginRange:
    """Go on from `found` by guessing the support vectors, which fix the point. A good guess is right in a few rounds.

    A round takes a Cholesky factorisation. Patterns with a negative λ leave, and those with too low a field enter.
    """
    m, n = A.shape
    members = np.zeros((m, len(classes)))
    for place in range(len(classes)):
        members[classes[place], place] = 1
    support = np.flatnonzero(found.duals)
    for _ in range(_MOST_PIVOTS):
        # With as many as there are inputs, the guesses go round in circles.
        if len(support) >= n or not budget.take():
            break
        rows, own = A.dense(support), members[support]
        gram = linalg.blas.dsyrk(1.0, np.hstack([rows, own]).T, trans=1, lower=1)
        _, solved, failed = linalg.lapack.dposv(gram, own, lower=1, overwrite_a=1)
        if failed or not own.any(axis=0).all():
            break
        shares = solved @ np.linalg.solve(own.T @ solved, np.full(len(classes), 1 / len(classes)))
        weights, duals = shares @ rows, np.zeros(m)
        duals[support] = np.maximum(shares, 0)
        duals /= len(classes) * members @ (duals @ members)
        found = margin_range(weights, A @ weights, duals, float(np.linalg.norm(duals[support] @ rows)), classes)
        gaps = found.fields - members @ found.fields[support[own.argmax(axis=0)]]
        gaps[support] = 0
        kept = support[shares > 0]
        entering = np.argsort(gaps)[: min(np.count_nonzero(gaps < 0), max((n - len(kept)) // 2, 1))]
        if not found.is_open(margin) or (len(kept) == len(support) and not len(entering)):
            break
        support = np.append(kept, entering)
    return found
