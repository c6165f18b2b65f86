"""Mehrotra's predictor-corrector method, for a convex quadratic program under the constraints A x = s ≥ 0.

It is written once for both of its uses: Gordan's alternative, and the widest margin.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats
from capacitas.training.problem import Budget

# A predictor and its correctors. Each is a chance to finish, at a fraction of a factorisation's cost.
_SOLVES_PER_STEP = 4

Solve = Callable[[Floats], Floats]
Factorise = Callable[[Floats], Solve]


class Newton(NamedTuple):
    """A full Newton `step` in x, its `fields` A · step, and the `duals` at its end, which need not be positive.

    The last corrector comes a second time, once the path has `taken` this share of it. Until then that is 0.
    """

    step: Floats
    fields: Floats
    duals: Floats
    taken: float


class CentralPath:
    """The positive `slacks` s and `duals` λ, whose mean product is the `gap`, and the `scaling` D = λ / s.

    The caller keeps x. If the start `is_feasible`, s is A x throughout. Otherwise every step starts from x = 0.
    """

    solve: Solve

    def __init__(self, A: Floats, duals: Floats, slacks: Floats, *, is_feasible: bool) -> None:
        self.A, self.duals, self.slacks, self._is_feasible = A, duals, slacks, is_feasible
        # How much of the way to the boundary a step goes. An infeasible path needs more room.
        self._damping = 0.98 if is_feasible else 0.9

    def follow(self, factorise: Factorise, most_steps: int, budget: Budget) -> Iterator[Newton]:
        """`factorise(D)` gives the map b ↦ (H + Aᵀ D A)⁻¹ (Aᵀ b − g), for the objective's Hessian H and gradient g."""
        for _ in range(most_steps):
            duals, slacks, m = self.duals, self.slacks, len(self.A)
            self.scaling, self.gap = scaling, gap = duals / slacks, float(duals @ slacks) / m
            if not (np.isfinite(scaling).all() and gap > 1e-40 and budget.take()):
                return
            self.solve, shift = factorise(scaling), np.zeros(m)
            for solves in range(1, _SOLVES_PER_STEP + 1):
                right = shift if self._is_feasible else duals + shift
                step = self.solve(right)
                fields = self.A @ step
                reached = right - scaling * fields
                yield Newton(step, fields, reached, 0.0)
                dual_step, slack_step = reached - duals, fields if self._is_feasible else fields - slacks
                length = 1 / max(1, -(dual_step / duals).min(), -(slack_step / slacks).min())
                if solves < _SOLVES_PER_STEP:
                    next_gap = float((duals + length * dual_step) @ (slacks + length * slack_step)) / m
                    # After a short step the full second-order term is far too large, and on clustered data it stalls.
                    second_order = min(2 * length, 1) * dual_step * slack_step
                    shift = (gap * min(next_gap / gap, 1) ** 3 - second_order) / slacks
            taken = self._damping * length
            self.duals, self.slacks = duals + taken * dual_step, slacks + taken * slack_step
            yield Newton(step, fields, reached, taken)
            del self.solve  # Frees the factors before the next are made.


def cholesky(A: Floats, scaling: Floats, precision: type[np.floating], hessian: Floats | None = None) -> Solve:
    """The map r ↦ (H + Aᵀ D A)⁻¹ r, for the diagonal matrices `hessian` and `scaling`."""
    n, largest = A.shape[1], scaling.max()
    add_square, substitute = (linalg.get_blas_funcs(name, dtype=precision) for name in ("syrk", "trsv"))
    factorise: Any = linalg.get_lapack_funcs("potrf", dtype=precision)
    epsilon = np.finfo(precision).eps
    roots = np.sqrt(np.maximum(scaling / largest, epsilon**2)).astype(precision)
    # The ridge is for dependent columns. At the level of rounding, it leaves the other directions alone.
    for ridge in (0, 64 * epsilon):
        gram = np.zeros((n, n), dtype=precision, order="F")
        for rows in row_chunks(*A.shape):
            scaled = A[rows].astype(precision)
            scaled *= roots[rows, None]
            gram = add_square(1.0, scaled.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
        if ridge or hessian is not None:
            gram[np.diag_indices(n)] += ridge * gram.diagonal().max() + (0 if hessian is None else hessian / largest)
        factor, failed = factorise(gram, lower=True, clean=False, overwrite_a=True)
        if not failed:
            break
    else:
        raise np.linalg.LinAlgError

    def solve(right: Floats) -> Floats:
        size = np.abs(right).max() or 1.0
        half = substitute(factor, (right / size).astype(precision), lower=True)
        return substitute(factor, half, lower=True, trans=True).astype(float) * (size / largest)

    return solve
