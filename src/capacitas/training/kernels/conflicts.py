"""Proving a search's conflicts by Gaussian elimination, each number carrying a bound on its error."""

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats
from capacitas.training.kernels.compile import helper, kernel

# Over a hundred roundings, so that a bound holds however the compiler orders and fuses the terms of a sum.
_ROUNDING = 2.0**-45
_GROWTH = 1 + _ROUNDING
_UNDERFLOW, _LARGEST = 2.0**-800, 2.0**200


@kernel
def prove(rows: Floats, are_whole: bool, literals: NDArray[np.int16], work: Floats, proved: NDArray[np.bool_]) -> None:
    """Mark the conflicts that surely have a Gordan certificate. `work` is (2, d + 1, d + 1), for `rows` of d inputs."""
    d = rows.shape[1]
    values, errors = work[0], work[1]
    for conflict in range(len(literals)):
        own, count = literals[conflict], 0
        while count < len(own) and own[count] != 0:
            count += 1
        proved[conflict] = False
        if 0 < count <= d + 1:
            for k in range(count):
                for i in range(d):
                    values[i, k] = rows[abs(own[k]) - 1, i] if own[k] > 0 else -rows[abs(own[k]) - 1, i]
                    errors[i, k] = _ROUNDING * abs(values[i, k]) + _UNDERFLOW
            determinant = _eliminate(values, errors, count - 1)
            if determinant > 0 and _solve(values, errors, count - 1):
                # With fewer patterns than d + 1, some equations are left over, and only exact sums can show them.
                proved[conflict] = count == d + 1 or (are_whole and _cancels(rows, own, count, values[d], determinant))


@helper
def _eliminate(values: Floats, errors: Floats, rank: int) -> float:
    """Make the first `rank` columns triangular. Returns the size of their minor, or 0 if a pivot may be zero."""
    d, determinant = len(values) - 1, 1.0
    for k in range(rank):
        best = k
        for i in range(k + 1, d):
            if abs(values[i, k]) > abs(values[best, k]):
                best = i
        for j in range(k, rank + 1):
            values[k, j], values[best, j] = values[best, j], values[k, j]
            errors[k, j], errors[best, j] = errors[best, j], errors[k, j]
        if not _LARGEST > abs(values[k, k]) > 2 * errors[k, k] + _UNDERFLOW:
            return 0.0
        determinant *= abs(values[k, k])
        for i in range(k + 1, d):
            factor, doubt = _quotient(values[i, k], errors[i, k], values[k, k], errors[k, k])
            for j in range(k + 1, rank + 1):
                values[i, j], errors[i, j] = _less(
                    values[i, j], errors[i, j], factor, doubt, values[k, j], errors[k, j]
                )
    return determinant


@helper
def _solve(values: Floats, errors: Floats, rank: int) -> bool:
    """Put into the last row the weights, of which the last is 1. Returns whether all are surely positive."""
    d = len(values) - 1
    values[d, rank], errors[d, rank] = 1.0, 0.0
    for k in range(rank - 1, -1, -1):
        total, doubt = 0.0, 0.0
        for j in range(k + 1, rank + 1):
            total, doubt = _less(total, doubt, values[k, j], errors[k, j], values[d, j], errors[d, j])
        values[d, k], errors[d, k] = _quotient(total, doubt, values[k, k], errors[k, k])
        if not _LARGEST > values[d, k] > errors[d, k]:
            return False
    return True


@helper
def _less(a: float, a_error: float, b: float, b_error: float, c: float, c_error: float) -> tuple[float, float]:
    """a − b c."""
    carried = a_error + abs(b) * c_error + b_error * (abs(c) + c_error)
    return a - b * c, _GROWTH * carried + _ROUNDING * (abs(a) + abs(b * c)) + _UNDERFLOW


@helper
def _quotient(a: float, a_error: float, b: float, b_error: float) -> tuple[float, float]:
    """a / b, for a b of more than twice its error."""
    size = abs(a / b)
    return a / b, _GROWTH * (a_error + size * b_error + _UNDERFLOW) / (abs(b) - b_error) + _ROUNDING * size + _UNDERFLOW


@helper
def _cancels(rows: Floats, literals: NDArray[np.int16], count: int, weights: Floats, determinant: float) -> bool:
    """By Cramer's rule the weights times the minor are whole, and small whole numbers add exactly."""
    for k in range(count):
        weights[k] = np.rint(weights[k] * determinant)
    for i in range(rows.shape[1]):
        total, size = 0.0, 0.0
        for k in range(count):
            term = weights[k] * rows[abs(literals[k]) - 1, i]
            total += term if literals[k] > 0 else -term
            size += abs(term)
        if not (total == 0 and size < 2.0**52):
            return False
    return weights[count - 1] > 0
