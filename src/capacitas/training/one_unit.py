"""Few errors for one unit: logistic regressions, then losses that give up on outliers, then a walk on the count."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg
from scipy.optimize import Bounds, minimize
from scipy.special import expit, log_expit

from capacitas.model import memory
from capacitas.numerics.types import Floats
from capacitas.patterns.products import SignedRows
from capacitas.patterns.view import UnitInputs
from capacitas.training.problem import Budget, Problem

# The weights of ½‖w‖² beside the summed loss: the reciprocals of scikit-learn's C.
_PENALTIES = (100, 1, 0.01)
# ln(e^−c + σ(field)) gives up on a pattern that is wrong by more than c: a convex loss turns into a count.
_CUTOFFS = (np.inf, 8, 5, 3, 2, 1, 0)
_STAGES = [*((it, np.inf) for it in _PENALTIES), *((_PENALTIES[-1], it) for it in _CUTOFFS[1:])]
_ITERATIONS = 100
_WEAKEST_DIRECTION = 1e-13
_WALKS = 3
_LINES_PER_STEP = 8
_MOST_IDLE_STEPS = 30
# In multiplications: about a second.
_WORK_PER_WALK = 10**9
_TEMPERATURE = 0.4
# Crossings that are closer than this may be one and the same.
_NARROWEST = 1e-9


def few_errors(problem: Problem, view: UnitInputs) -> Iterator[Floats]:
    """Weights on the view's inputs, while the budget lasts. The last have the fewest errors."""
    y, budget = problem.labels, problem.budget
    if not budget.allows():
        return
    if problem.machine.weights == "positive":
        yield from _with_positive_weights(view, y, budget)
        return
    if view.is_sparse or not memory.fits(2 * memory.to_factorise(*view.shape)):
        yield from _without_a_copy(view, y, budget)
        return
    axes, starts = _Axes(view, y, standardised=True), []
    if not axes.signed.size:
        return
    for own, penalties in ((axes, (0, *_PENALTIES)), (_Axes(view, y, standardised=False), _PENALTIES)):
        for weights in own.regressions(penalties, budget):
            starts.append(own.signed @ weights @ axes.signed)
            yield own.restore(weights)

    lengths = np.linalg.norm(axes.signed, axis=1, keepdims=True)
    Z = axes.signed / np.where(lengths > 0, lengths, 1)
    weights = np.zeros(Z.shape[1])
    for cutoff in _CUTOFFS:
        weights = _fit(Z, np.full(len(weights), 2e-4 / len(weights)), weights, cutoff, budget)
        starts.append(weights)

    def errors(weights: Floats) -> int:
        return int(np.count_nonzero(Z @ weights <= 0))

    ends: list[Floats] = []
    for start in sorted(starts, key=errors)[:_WALKS]:
        ends.append(_walk(Z, start, problem.rng, budget))
        yield axes.restore(min(ends, key=errors))


def _without_a_copy(view: UnitInputs, labels: Floats, budget: Budget) -> Iterator[Floats]:
    """The same losses on inputs that are only scaled, by their largest sizes."""
    centred, n = view.centred, view.shape[1]
    Z, weights, found = SignedRows(centred, labels, centred.column_scales), np.zeros(n), []
    squares = Z.column_squares()
    for penalty, cutoff in _STAGES:
        weights = _fit(Z, np.full(n, penalty), weights, cutoff, budget, squares=squares)
        found.append((np.count_nonzero(Z @ weights <= 0), weights))
    yield view.uncentred(min(found, key=lambda it: it[0])[1] * Z.scales)


def _with_positive_weights(view: UnitInputs, labels: Floats, budget: Budget) -> Iterator[Floats]:
    """The same losses on standardised inputs, within bounds. A rotation or a walk would lose the weights' signs."""
    n, X = view.block.shape[1], view.rows(slice(None)) * view.column_scales
    means = np.append(X[:, :n].mean(axis=0), 0.0) if view.bias else np.zeros(n)
    X -= means
    spreads = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
    scales = 1 / np.where(spreads > 0, spreads, np.inf)
    X *= scales * labels[:, None]
    lower, weights, found = np.where(np.arange(len(means)) < n, 0, -np.inf), np.zeros(len(means)), []
    for penalty, cutoff in _STAGES:
        weights = _fit(X, np.full(len(means), penalty), weights, cutoff, budget, lower)
        own = weights * scales
        shift, own = own @ means, own * view.column_scales
        own[n:] -= shift
        found.append((np.count_nonzero(X @ weights <= 0), own))
    yield min(found, key=lambda it: it[0])[1]


class _Axes:
    """The principal axes of raw or standardised inputs, and any intercept. `signed` has orthonormal columns."""

    def __init__(self, view: UnitInputs, labels: Floats, *, standardised: bool) -> None:
        self._view, centred, intercept = view, view.centred, view.intercept
        X = centred.rows(slice(None)) * centred.column_scales
        self._means = np.zeros(X.shape[1])
        if intercept is not None:
            self._constant, self._means = X[0, intercept], X.mean(axis=0)
            X -= self._means
            X[:, np.ptp(X, axis=0) == 0] = 0
        spreads = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
        # Raw inputs are kept in units of the largest, against overflow.
        unit = 1.0 if standardised else centred.column_scales.min()
        scales = 1 / np.where(spreads > 0, spreads, np.inf) if standardised else unit / centred.column_scales
        X *= scales
        U, strengths, directions = linalg.svd(X, full_matrices=False, overwrite_a=True)
        rank = np.count_nonzero(strengths > _WEAKEST_DIRECTION * strengths[0])
        self._to_inputs = scales[:, None] * directions[:rank].T / strengths[:rank]
        self._costs, self.signed = (unit / strengths[:rank]) ** 2, U[:, :rank].copy()
        if intercept is not None:
            self._costs = np.append(self._costs, 0.0)
            self.signed = np.column_stack([self.signed, np.full(len(X), len(X) ** -0.5)])
        self.signed *= labels[:, None]

    def regressions(self, penalties: tuple[float, ...], budget: Budget) -> Iterator[Floats]:
        """Logistic regression with each of these penalties on the inputs' weights."""
        for penalty in penalties:
            ridge = penalty * np.minimum(self._costs, 1e100)
            yield _fit(self.signed, ridge, np.zeros(len(ridge)), np.inf, budget)

    def restore(self, weights: Floats) -> Floats:
        """Weights on the axes as weights on the unit's inputs."""
        view, own = self._view, self._to_inputs @ weights[: self._to_inputs.shape[1]]
        if view.intercept is not None:
            own[view.intercept] = 0
            own[view.intercept] = (weights[-1] * len(self.signed) ** -0.5 - own @ self._means) / self._constant
        return view.uncentred(own * view.centred.column_scales)


def _fit(
    Z: Any,
    ridge: Floats,
    start: Floats,
    cutoff: float,
    budget: Budget,
    lower: Floats | None = None,
    squares: Any = None,
) -> Floats:
    if not len(start) or not (steps := budget.allows(_ITERATIONS)):
        return start
    scales = 1 / np.sqrt((np.einsum("ij,ij->j", Z, Z) if squares is None else squares) / 4 + ridge)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scales
        fields = Z @ weights
        log_right = log_expit(fields)
        log_kept = np.logaddexp(-cutoff, log_right)
        score = np.exp(log_right - log_kept) * expit(-fields)
        return ridge @ weights**2 / 2 - log_kept.sum(), (ridge * weights - score @ Z) * scales

    bounds = None if lower is None else Bounds(lower / scales, np.inf)
    found = minimize(loss, start / scales, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps})
    budget.spend(found.nit)
    return found.x * scales


def _walk(Z: Floats, start: Floats, rng: np.random.Generator, budget: Budget) -> Floats:
    """The best point of a random walk that moves, along one line after another, to where few rows of Z are wrong."""
    m, n = Z.shape
    # The nudge leaves no field at exactly zero.
    best = weights = start + _NARROWEST * (np.linalg.norm(start) or 1) * rng.standard_normal(n)
    fewest, idle = int(np.count_nonzero(Z @ weights <= 0)), 0
    for _ in range(max(_WORK_PER_WALK // (_LINES_PER_STEP * m * (n + 50) + n**3), 3)):
        if fewest <= 1 or idle >= min(3 * n, _MOST_IDLE_STEPS) or not budget.take():
            break
        weights, idle = weights / np.linalg.norm(weights), idle + 1
        for direction in _directions(Z, Z @ weights, rng):
            errors, weights = _along(Z, weights, direction, rng)
            if errors < fewest:
                best, fewest, idle = weights, errors, 0
    return best


def _directions(Z: Floats, fields: Floats, rng: np.random.Generator) -> Floats:
    """Directions that mend a wrong pattern near the boundary, and spare the right ones that are nearest to it."""
    n, order = Z.shape[1], np.argsort(np.abs(fields))
    right, wrong = order[fields[order] > 0][: 4 * n], order[fields[order] <= 0][: 4 * n]
    near = Z[right] / (fields[right, None] + 1e-6)
    noise = rng.standard_normal((_LINES_PER_STEP, n)) / np.sqrt(n)
    targets = noise * rng.random((_LINES_PER_STEP, 1)) + (Z[rng.choice(wrong, _LINES_PER_STEP)] if len(wrong) else 0)
    return np.linalg.solve(near.T @ near + np.eye(n), targets.T).T


def _along(Z: Floats, weights: Floats, direction: Floats, rng: np.random.Generator) -> tuple[int, Floats]:
    """A point with few errors on the great circle through these weights, and its errors."""
    weights = weights / np.linalg.norm(weights)
    direction = direction - direction @ weights * weights
    direction /= np.linalg.norm(direction) or 1
    fields, slopes = Z @ weights, Z @ direction
    # A pattern changes sides once in a half turn, and the other half turn is the opposite of this one.
    crossings = np.arctan(-fields / np.where(slopes != 0, slopes, 1e-300))
    order = np.argsort(crossings)
    changes = np.where(slopes >= 0, -1, 1) * ((fields != 0) | (slopes != 0))
    errors = np.count_nonzero(changes <= 0) + np.append(0, np.cumsum(changes[order]))
    edges = np.concatenate([[-np.pi / 2], crossings[order], [np.pi / 2]])
    errors = np.concatenate([errors, len(Z) + np.count_nonzero(changes == 0) - errors])
    arcs = np.flatnonzero(np.tile(np.diff(edges) > _NARROWEST, 2))
    arcs = arcs[errors[arcs] <= errors[arcs].min() + 3]
    chosen = arcs[np.argmin(errors[arcs] - _TEMPERATURE * rng.gumbel(size=len(arcs)))]
    half_turns, arc = divmod(chosen, len(Z) + 1)
    angle = (edges[arc] + edges[arc + 1]) / 2 + np.pi * half_turns
    return int(errors[chosen]), np.cos(angle) * weights + np.sin(angle) * direction
