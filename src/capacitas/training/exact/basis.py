"""Patterns with dependent inputs, in a basis where float64 can prove things about them.

A change of basis changes no verdict. An input that is exactly a combination of others is dropped. One that is nearly
so is replaced by the difference, magnified. That difference is all cancellation, so it is summed without rounding.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.training.exact import gordan, proofs
from capacitas.training.exact.question import Answer
from capacitas.training.problem import Budget

# A column is weak if its sine to the span of the strong ones is below this.
_WEAK = 1e-3
_MOST_ROUNDS = 4
_NOISE = 1e-10
_LARGEST_DENOMINATOR = 10**4
_MOST_RELATED = 100
_FACTOR_BITS = 56
# No sum of products that is scaled by more than this can underflow.
_DEEPEST_BIT = 900


def prove(A: Floats, duals: Floats | None, row_scales: Floats, budget: Budget) -> Answer:
    """A proved certificate for these exact rows, or a proof that they are `barely_separable`, or neither.

    The rows that a certificate uses can have dependences that the others lack, so each set gets its own basis.
    """
    nothing, everything = np.zeros(A.shape[1]), np.arange(len(A))
    rows = everything if duals is None else np.flatnonzero(duals)
    has_tried_all = False
    for _ in range(_MOST_ROUNDS):
        has_tried_all |= len(rows) == len(A)
        found, scales, rough = None if duals is None else duals[rows], np.ones(len(rows)), Answer(nothing)
        if (B := well_conditioned(A[rows])) is None:
            found = None
        elif found is None or not proofs.proves(B, found, is_exact=False):
            scales = reciprocal_powers_of_two(np.abs(B).max(axis=1)).clip(min=1)
            B *= scales[:, None]
            rough = gordan.alternative(B, budget, rowwise=True)
            found = rough.certificate
            if found is not None and not proofs.proves(B, found, is_exact=False):
                if found.all():
                    break
                rows, duals = rows[found > 0], None
                continue
        if found is not None:
            certificate = np.zeros(len(A))
            certificate[rows] = found * scales * (row_scales[rows] / row_scales[rows].max())
            return Answer(nothing, certificate=certificate)
        if has_tried_all:
            return Answer(nothing, barely_separable=rough.separates and len(rows) == len(A))
        rows, duals = everything, None
    return Answer(nothing)


def well_conditioned(rows: Floats) -> Floats | None:
    """Columns that span exactly what these do, but for a few roundings of each entry; None if they cannot be had.

    The entries are exact, and at most 1 in size. So are the sizes of those that are returned.
    """
    rows = proofs.distinct_columns(rows)
    if not 0 < rows.shape[1] <= 2 * len(rows):
        return None
    rows = rows * reciprocal_powers_of_two(np.abs(rows).max(axis=0)).clip(min=1)
    # An intercept goes first. Its share in a rounded column can be too small to see, so it is always kept at hand.
    intercept = np.flatnonzero(np.ptp(np.abs(np.frexp(rows)[0]), axis=0) == 0)[-1:]
    rows[:, [0, *intercept]] = rows[:, [*intercept, 0]]
    order, factor = _strong_columns(rows)
    if (rank := len(factor)) == len(order):
        return rows
    strong, weak = rows[:, order[:rank]], rows[:, order[rank:]]
    shares, rest = np.zeros((rank, weak.shape[1])), weak
    for _ in range(2):
        shares += linalg.cho_solve((factor, True), strong.T @ rest, check_finite=False)
        rest = weak - strong @ shares
    kept = ~_are_combinations(strong, weak, shares, np.abs(rest).max(axis=0) < _NOISE)
    if not kept.any():
        return strong
    if rank + kept.sum() >= len(rows):
        return None
    triangle = np.linalg.qr(np.vstack([rest[:, kept], 2.0**-53 * np.eye(kept.sum())]), mode="r")
    inverse = linalg.solve_triangular(triangle, np.eye(len(triangle)), check_finite=False)
    factors = np.vstack([-shares[:, kept] @ inverse, np.triu(inverse)])
    factors = np.rint(factors * reciprocal_powers_of_two(np.abs(factors).max(axis=0)) * 2.0**_FACTOR_BITS)
    # A triangle with no zero on its diagonal is invertible, however badly it was computed.
    np.fill_diagonal(factors[rank:], np.where(factors[rank:].diagonal(), factors[rank:].diagonal(), 1))
    magnified = product(np.hstack([strong, weak[:, kept]]), factors)
    if not np.isfinite(magnified).all():
        return None
    return np.hstack([strong, magnified * reciprocal_powers_of_two(np.abs(magnified).max(axis=0))])


def _strong_columns(rows: Floats) -> tuple[Indices, Floats]:
    """An order with the first column and the other strong ones in front, and the Cholesky factor of their products."""
    gram = linalg.blas.dsyrk(1.0, rows.T, lower=1)
    lengths = np.sqrt(gram.diagonal())
    # A derived column usually follows its sources, and has simple shares in them. So it is taken late.
    sines = linalg.lapack.dpotrf(gram / np.outer(lengths, lengths) + _NOISE * np.eye(len(gram)), lower=1)[0].diagonal()
    lengths *= np.where(sines < _WEAK, 30, 1)
    lengths[0] *= 0.99
    factor, order, rank, _ = linalg.lapack.dpstrf(gram / np.outer(lengths, lengths), tol=_WEAK**2, lower=1)
    return order - 1, factor[:rank, :rank] * lengths[order[:rank] - 1, None]


def _are_combinations(strong: Floats, weak: Floats, shares: Floats, may_be: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which weak columns are proved to lie in the span of the strong ones, where they have about these `shares`."""
    from capacitas.numerics.rational import spans_last_column

    proved, is_used = np.zeros_like(may_be), np.abs(shares) > _NOISE
    # Simple fractions, as among counts and one-hot columns.
    denominators = np.array([may and _denominator(own) for may, own in zip(may_be, shares.T, strict=True)], dtype=float)
    if len(simple := np.flatnonzero(denominators)):
        used = is_used[:, simple].any(axis=1)
        factors = np.vstack([np.rint(shares[used][:, simple] * denominators[simple]), -np.diag(denominators[simple])])
        proved[simple] = ~product(np.hstack([strong[:, used], weak[:, simple]]), factors).any(axis=0)
    # Any fractions among few columns, as when one-hot columns were standardised.
    is_used[0] = True
    sizes, left = is_used.sum(axis=0), np.flatnonzero(may_be & ~proved)
    left = left[np.argsort(sizes[left], kind="stable")]
    for column in left[(sizes[left] <= _MOST_RELATED) & (sizes[left].cumsum() <= 3 * len(shares))]:
        related = np.column_stack([strong[:, is_used[:, column]], weak[:, column]])
        proved[column] = spans_last_column(np.array(list({row.tobytes(): row for row in related}.values())))
    return proved


def _denominator(shares: Floats) -> int:
    """A small whole number whose products with these are all nearly whole, or 0."""
    denominator = 1
    while (gaps := np.abs(shares * denominator - np.rint(shares * denominator))).max() > _NOISE * denominator:
        more = Fraction(gaps.max()).limit_denominator(_LARGEST_DENOMINATOR // denominator).denominator
        if more == 1:
            return 0
        denominator *= more
    return denominator


def product(rows: Floats, factors: Floats) -> Floats:
    """rows @ factors, each entry within 6 roundings of itself, and so 0 only if it is exactly 0. NaN where unknown.

    No entry of `rows` is above 1 in size, and `factors` are whole and under 2⁶⁰. Both are cut into whole digits, so
    short that BLAS sums their products exactly (Ozaki's scheme). These sums are added from the highest down. The
    total is exact until it has 53 bits, and from then on the rest cannot cancel it.
    """
    bits = (49 - rows.shape[1].bit_length()) // 2
    top = int(np.frexp(np.abs(factors).max())[1])
    right = list(_digits(np.ldexp(factors, -top), bits))
    totals = np.zeros((len(rows), factors.shape[1]))
    for some in row_chunks(*rows.shape):
        total, digits = totals[some], _digits(rows[some], bits)
        left: list[Floats | None] = []
        for level in count():
            left = [next(digits, None), *left][: len(right)]
            if all(it is None for it in left):
                break
            unit = 2.0 ** (-bits * (level + 2))
            total += unit * sum(a @ b for a, b in zip(left, right, strict=False) if a is not None)
            # The later levels add up to less than 2⁵³⁻ᵇⁱᵗˢ units.
            is_open = np.abs(total) < unit * 2.0 ** (106 - bits)
            if not is_open.any() or bits * (level + 3) > _DEEPEST_BIT:
                total[is_open] = np.nan
                break
    return np.ldexp(totals, top)


def _digits(values: Floats, bits: int) -> Iterator[Floats]:
    """Whole dₖ, none above 2ᵇⁱᵗˢ in size, with values = Σ dₖ 2⁻ᵇⁱᵗˢ⁽ᵏ⁺¹⁾."""
    while values.any():
        values = values * 2.0**bits
        yield (digit := np.rint(values))
        values -= digit
