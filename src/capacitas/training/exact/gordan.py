"""Gordan's alternative in floating point: w with A w > 0, or a certificate λ ≥ 0 with Aᵀλ = 0. Exactly one exists.

The interior-point method runs on A w = s, Aᵀλ = 0, λ s = 0, and leaves at the first full Newton step that ends on
either side: usually within ten. The normal equations are first solved roughly, in float32, and with more care only if
that decides nothing. Every answer is checked in float64 against A itself.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import linalg

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats
from capacitas.patterns.span import whitening
from capacitas.training.exact.interior_point import CentralPath, Factorise, Solve, cholesky
from capacitas.training.exact.question import Answer
from capacitas.training.exact.rounding import sure_fields
from capacitas.training.problem import Budget

# A certificate is accepted if it is exact for data whose entries differ by this much, relatively.
BACKWARD_ERROR = 2e-14


def alternative(A: Floats, budget: Budget, *, rowwise: bool = False) -> Answer:
    """Decide whether the rows of A, whose entries are at most about 1, lie in an open half-space.

    With `rowwise`, the backward error of an entry is relative to its row and not to itself. A may be `Pieces`.
    """
    answer = Answer(np.zeros(A.shape[1]))
    for factorise, most_steps in _solvers(A):
        if not budget.allows():
            break
        answer = _attempt(A, factorise, most_steps, budget, rowwise)
        if answer.separates or answer.certificate is not None:
            break
    return answer


def _solvers(A: Floats) -> Iterator[tuple[Factorise, int]]:
    """Ways to factorise Aᵀ D A, from quick to careful, and the steps that each may take."""
    if len(A) >= A.shape[1]:
        yield partial(_by_cholesky, A, np.float32), 20
        yield partial(_by_cholesky, A, np.float64), 40
    transform = whitening(lambda: [A[:].astype(np.float64, copy=False)], A.shape, weakest=BACKWARD_ERROR / 4)
    yield partial(_by_qr, A @ transform, transform), 80


def _by_cholesky(A: Floats, precision: type[np.floating], scaling: Floats) -> Solve:
    solve = cholesky(A, scaling, precision)
    return lambda b: solve(b @ A)


def _by_qr(whitened: Floats, transform: Floats, scaling: Floats) -> Solve:
    roots = np.sqrt(scaling)
    Q, R = np.linalg.qr(whitened * roots[:, None])
    return lambda b: transform @ linalg.solve_triangular(R, (b / roots) @ Q, check_finite=False)


def _attempt(A: Floats, factorise: Factorise, most_steps: int, budget: Budget, rowwise: bool) -> Answer:
    m = len(A)
    path = CentralPath(A, np.ones(m), np.ones(m), is_feasible=False)
    best, fewest_errors, support = np.zeros(A.shape[1]), m, np.ones(m, dtype=bool)
    with suppress(np.linalg.LinAlgError):
        for weights, fields, duals, taken in path.follow(factorise, most_steps, budget):
            if taken:
                # If a certificate must leave out some rows, no step ends on λ ≥ 0. It has those where λ outlasts s.
                previous, support = support, path.duals > path.slacks
                is_settled = path.gap < 1e-6 and np.array_equal(previous, support) and support.any()
                certificate = _projected(A, path.duals * support) if is_settled else None
            else:
                if (errors := m - int(np.count_nonzero(fields > 0))) < fewest_errors:
                    best, fewest_errors = weights, errors
                if errors == 0 and sure_fields(A, weights).min() > 0:
                    return Answer(weights, separates=True)
                certificate = _refined(path, duals)
            if certificate is not None and _is_certificate(A, certificate, rowwise):
                return Answer(best, certificate=certificate)
    return Answer(best)


def _refined(path: CentralPath, duals: Floats) -> Floats | None:
    """λ taken from the precision of the factors to that of float64, if it stays positive."""
    last_change = np.inf
    while duals.min() > 0:
        correction = path.scaling * (path.A @ path.solve(duals))
        duals, change = duals - correction, np.abs(correction).max()
        if change < 1e-13 * duals.max() or not change < last_change / 2:
            return duals
        last_change = change
    return None


def _projected(A: Floats, duals: Floats) -> Floats | None:
    """The nearest λ with the same support and Aᵀλ = 0, if it is still positive."""
    support = np.flatnonzero(duals)
    for _ in range(2):
        weighted = A[support] * duals[support, None]
        ones = np.ones(len(support))
        duals[support] *= ones - weighted @ np.linalg.lstsq(weighted, ones, rcond=BACKWARD_ERROR / 4)[0]
        if not duals[support].min() > 0:
            return None
    return duals


def _is_certificate(A: Floats, duals: Floats, rowwise: bool) -> bool:
    magnitudes = duals.sum() if rowwise else sum(duals[rows] @ np.abs(A[rows]) for rows in row_chunks(*A.shape))
    return bool(duals.min() >= 0 < duals.max() and np.all(np.abs(duals @ A) <= BACKWARD_ERROR * magnitudes))
