"""Exact linear algebra on arrays of floats or integers, each entry read as the fraction that it is."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat, nmod_mat
from numpy.typing import NDArray

from capacitas.numerics.types import Floats

_PRIME = 2**61 - 229


def _whole_columns(rows: NDArray[Any]) -> tuple[list[list[int]], list[Fraction]]:
    """The columns of `rows` as integers with no common factor, and what each was multiplied by."""
    columns, scales = [], []
    for column in rows.T.tolist():
        if (whole := list(map(int, column))) == column and math.gcd(*whole) == 1:
            columns.append(whole)
            scales.append(Fraction(1))
            continue
        ratios = [value.as_integer_ratio() for value in column]
        scale = math.lcm(*(denominator for _, denominator in ratios))
        whole = [numerator * (scale // denominator) for numerator, denominator in ratios]
        factor = math.gcd(*whole) or 1
        columns.append([entry // factor for entry in whole])
        scales.append(Fraction(scale, factor))
    return columns, scales


def _independent_columns(matrix: fmpz_mat) -> list[int]:
    """The first columns that are independent modulo a prime. They are independent, and all but surely span the rest."""
    echelon, rank = nmod_mat(matrix, _PRIME).rref()
    pivots: list[int] = []
    for column in range(matrix.ncols()):
        if len(pivots) < rank and int(echelon[len(pivots), column]):
            pivots.append(column)
    return pivots


def spans_last_column(rows: NDArray[Any]) -> bool:
    """Whether the last column is exactly a combination of the others, and these are independent."""
    n = rows.shape[1]
    if len(_independent_columns(fmpz_mat(_whole_columns(rows[: n + 8])[0]))) == n:
        return False  # A few rows usually show it.
    *others, last = _whole_columns(rows)[0]
    matrix = fmpz_mat(others)
    needed = _independent_columns(matrix)
    if len(needed) < len(others):
        return False
    square = fmpz_mat([[column[row] for column in others] for row in needed])
    solution: Any = square.solve(_column([last[row] for row in needed]))
    shares, denominator = solution.numer_denom()
    return bool(matrix.transpose() * shares == _column(last) * denominator)


def gordan_certificate(rows: NDArray[Any], guess: Floats, most_rank: float = math.inf) -> list[Fraction] | None:
    """Nonnegative weights, not all zero, whose combination of `rows` is exactly zero; None if none is found.

    The first rows that span the rest are solved for. The others keep their weights from `guess`. The time grows with
    the digits and the cube of the rank, so `most_rank` holds for entries of a byte, and is lower for longer ones.
    """
    columns, _ = _whole_columns(rows)
    equations = fmpz_mat(columns)
    pivots = _independent_columns(equations)
    length = sum(max(map(int.bit_length, column)) for column in columns) / (8 * len(columns))
    if len(pivots) * max(length, 1) ** (1 / 3) > most_rank or len(pivots) == len(rows):
        return None
    (weights,), _ = _whole_columns(guess[:, None])
    for pivot in pivots:
        weights[pivot] = 0
    if pivots:
        needed = _independent_columns(fmpz_mat([[column[pivot] for column in columns] for pivot in pivots]))
        square = fmpz_mat([[columns[place][pivot] for pivot in pivots] for place in needed])
        rest = equations * _column(weights)
        solution: Any = square.solve(_column([-rest[place, 0] for place in needed]))
        solved, denominator = solution.numer_denom()
        weights = [weight * int(denominator) for weight in weights]
        for pivot, weight in zip(pivots, solved.entries(), strict=True):
            weights[pivot] = int(weight)
    cancels = min(weights) >= 0 < max(weights) and not any((equations * _column(weights)).entries())
    return list(map(Fraction, weights)) if cancels else None


def _column(entries: list[Any]) -> fmpz_mat:
    return fmpz_mat(len(entries), 1, entries)


def _rounded_rows(matrix: fmpz_mat) -> tuple[Floats, NDArray[np.int64]]:
    """Each row divided by the power of two that brings it near 1, and correctly rounded; and the exponents."""
    rows = [list(map(int, row)) for row in matrix.tolist()]
    exponents = [max(map(int.bit_length, row)) for row in rows]
    scaled = [[entry / size for entry in row] for row, size in zip(rows, (1 << it for it in exponents), strict=True)]
    return np.array(scaled), np.array(exponents)


class ExactProduct:
    """A matrix that is not zero, times a transform that starts as a choice of independent columns. Nothing is rounded.

    Columns that come first in `order` are preferred. `scales` make each column of the matrix whole.
    """

    def __init__(self, rows: NDArray[Any], order: list[int]) -> None:
        columns, self.scales = _whole_columns(rows)
        self._whole = fmpz_mat(columns).transpose()
        self._kept = [order[it] for it in _independent_columns(fmpz_mat([columns[it] for it in order]).transpose())]
        self.has_every_column = len(self._kept) == len(columns)
        bits = [max(map(int.bit_length, columns[place])) for place in self._kept]
        self._shifts = [max(bits) - own for own in bits]
        balanced = [
            [it << shift for it in columns[place]] for place, shift in zip(self._kept, self._shifts, strict=True)
        ]
        self._product = fmpz_mat(balanced).transpose()
        self._transform = fmpz_mat(np.eye(len(bits), dtype=int).tolist())

    def multiply(self, factor: Floats) -> None:
        """Multiply from the right by about this square matrix, times a power of two."""
        exponent = np.frexp(np.abs(factor).max(axis=0).min())[1]
        whole = fmpz_mat([list(map(int, row)) for row in np.ldexp(factor, 56 - exponent).tolist()])
        self._product, self._transform = self._product * whole, self._transform * whole

    def rounded(self) -> tuple[Floats, NDArray[np.int64]]:
        """The product's rows, scaled to near 1; and the powers of two that they were divided by."""
        return _rounded_rows(self._product)

    def rounded_transform(self) -> Floats:
        """The transform, scaled to near 1, for columns of equal size."""
        rows, exponents = _rounded_rows(self._transform)
        return np.ldexp(rows, (exponents - exponents.max())[:, None])

    def restored(self, weights: Floats) -> list[Fraction]:
        """Weights on the product's columns as weights on the matrix's, up to a positive factor."""
        (whole,), _ = _whole_columns(weights[:, None])
        restored = [Fraction(0)] * len(self.scales)
        turned = (self._transform * _column(whole)).entries()
        for place, shift, weight in zip(self._kept, self._shifts, turned, strict=True):
            restored[place] = (int(weight) << shift) * self.scales[place]
        return restored

    def fields(self, weights: Floats) -> list[Fraction]:
        """The matrix, without the transform, times these weights."""
        shares = [Fraction(weight) / scale for weight, scale in zip(weights.tolist(), self.scales, strict=True)]
        (whole,), (scale,) = _whole_columns(np.array(shares, dtype=object)[:, None])
        return [int(field) / scale for field in (self._whole * _column(whole)).entries()]


def gordan_alternative(rows: NDArray[Any], may_pivot: Callable[[], bool]) -> tuple[bool, list[Fraction]] | None:
    """(True, w) with rows · w > 0, or (False, weights) as in `gordan_certificate`; None if told to stop.

    Phase one of the simplex method on Σ λᵢ rowᵢ = 0, Σ λᵢ = 1, λ ≥ 0, with integer pivoting. The
    lexicographic ratio test keeps it from cycling, though nearly every vertex is degenerate.
    """
    m, n = rows.shape
    columns, scales = _whole_columns(rows)
    # A row holds: the right-hand side, the n + 1 artificial variables, then λ.
    equations = [[0, *column] for column in columns] + [[1] * (m + 1)]
    table = [
        list(map(fmpz, [row[0], *(int(k == i) for k in range(n + 1)), *row[1:]])) for i, row in enumerate(equations)
    ]
    table.append([sum(column, fmpz(0)) for column in zip(*table, strict=True)])
    first, basis, scale = n + 2, list(range(1, n + 2)), fmpz(1)
    while table[-1][0]:
        entering = max(range(first, first + m), key=table[-1].__getitem__)
        if table[-1][entering] <= 0:
            return True, [Fraction(-int(dual) * scales[k]) for k, dual in enumerate(table[-1][1 : n + 1])]
        if not may_pivot():
            return None
        leaving = _leaving_row(table[:-1], entering)
        pivot_row, pivot = table[leaving], table[leaving][entering]
        table = [
            row
            if row is pivot_row
            else [(a * pivot - row[entering] * b) // scale for a, b in zip(row, pivot_row, strict=True)]
            for row in table
        ]
        basis[leaving], scale = entering, pivot
    values = {variable - first: Fraction(int(row[0])) for variable, row in zip(basis, table, strict=False)}
    return False, [values.get(row, Fraction(0)) for row in range(m)]


def _leaving_row(table: list[list[fmpz]], entering: int) -> int:
    best, *others = (place for place, row in enumerate(table) if row[entering] > 0)
    for place in others:
        row, rival = table[place], table[best]
        differences = (a * rival[entering] - b * row[entering] for a, b in zip(row, rival, strict=True))
        if next(filter(None, differences)) < 0:
            best = place
    return best
