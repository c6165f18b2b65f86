"""Proofs in float64 that an exact Gordan certificate lies near a computed one."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy import linalg

from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact.rounding import UNDERFLOW, proves_certificate, radius

_SPARE_BITS = 6


@contextmanager
def underflows() -> Iterator[list[str]]:
    """A list that stays empty unless NumPy loses digits to underflow, the one way that scaling by 2ᵏ can round."""
    seen: list[str] = []
    with np.errstate(under="call", call=lambda kind, _: seen.append(kind)):
        yield seen


def proves(A: Floats, duals: Floats, *, is_exact: bool, quickly: bool = False) -> bool:
    """Whether the rows that `duals` weigh surely have a Gordan certificate.

    No entry is above 1 in size. Unless `is_exact`, each may be off by 6 roundings and 2⁻¹⁰⁴⁰.
    With `quickly`, only the proof by Cholesky is tried.
    """
    support = np.flatnonzero(duals)
    rows, weights = A if len(support) == len(A) else A[support], duals[support] / duals.max()
    if np.abs(weights @ rows).max() > 1e-8 * weights.sum():
        return False
    if (is_proved := _by_cholesky(rows, weights)) or quickly:
        return is_proved
    rows = distinct_columns(rows) if is_exact else rows
    m, n = rows.shape
    if not 0 < n < m:
        return False
    return proves_certificate(rows, weights, leading_rows(rows, weights)[:n])


def leading_rows(rows: Floats, weights: Floats) -> Indices:
    """An order in which the first rows are heavy and far from dependent."""
    return linalg.qr(rows.T * weights, mode="r", pivoting=True)[1].astype(np.intp)


def _by_cholesky(rows: Floats, weights: Floats) -> bool:
    """The quick proof, at the cost of one Newton step, for rows that are far from dependent.

    With M the heaviest rows times their weights, and σ its least singular value, changing those weights relatively by
    at most ‖residual‖ / σ cancels all the rows. If the Cholesky factorisation of MᵀM − cI runs through, σ² is above c
    less the rounding errors, which are at most about 2⁻⁵³ (rows + columns) times the trace.
    """
    m, n = rows.shape
    if m <= n:
        return False
    heaviest = np.argsort(weights)[-(n + n // 8 + 8) :]
    weighted = rows[heaviest]
    weighted *= weights[heaviest, None]
    gram = linalg.blas.dsyrk(1.0, weighted.T, lower=1)
    squares = gram.diagonal().copy()
    residual = np.abs(weights @ rows) + radius(weights.sum(), m)
    shift = 2 * residual @ residual + radius(squares.sum(), len(heaviest) + n) + m * n * UNDERFLOW
    np.fill_diagonal(gram, squares - shift)
    return bool(np.isfinite(shift) and linalg.lapack.dpotrf(gram, lower=1, clean=0, overwrite_a=1)[1] == 0)


def distinct_columns(rows: Floats) -> Floats:
    """Without the zero, repeated and second constant columns, which ask nothing new but make every basis singular."""
    kept = {}
    for place, column in enumerate(rows.T):
        mantissas = np.frexp(column[column != 0])[0]
        if len(mantissas):
            # Either division is exact, so equal keys prove the columns proportional.
            is_constant = np.all(np.abs(mantissas) == abs(mantissas[0]))
            key = column / (mantissas[0] if is_constant else np.sign(mantissas[0])) + 0.0
            kept[key.tobytes()] = place
    return rows[:, list(kept.values())]


def looks_rounded(view: UnitInputs) -> bool:
    """Whether some entry is a fraction that fills float64's digits, as decimals and computed numbers do.

    The last digits of such data are noise. Those of whole numbers are meant.
    """
    for some in view.chunks():
        rows = view.rows(some)
        if np.any((rows % 1 != 0) & (np.ldexp(np.frexp(rows)[0], 53 - _SPARE_BITS) % 1 != 0)):
            return True
    return False
