"""A unit's patterns times their labels, as a matrix that takes no copy of large data, and their span."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg

from capacitas.model import memory
from capacitas.numerics.types import Floats, Indices
from capacitas.training.problem import UnitInputs

# Rows are widened to float64 in pieces that stay in the cache.
_PIECE = 2**17
_MOST_COPIED = 2**22
# A pattern whose squared sine to the span of the others is below this lies in it, as far as a Gram matrix can tell.
_DEPENDENT = 1e-12


class SignedRows:
    """The patterns `which`, with rows times `signs` and columns times `scales`. Products are in float64."""

    __array_ufunc__ = None  # So that NumPy leaves `vector @ rows` to this class.

    def __init__(self, view: UnitInputs, signs: Floats, scales: Floats, which: Indices | None = None) -> None:
        self.view, self.signs, self.scales, self.shape = view, signs, scales, (len(signs), view.shape[1])
        self._which = None if len(signs) == view.shape[0] else which
        is_held = view.is_sparse or self.shape[0] * self.shape[1] <= _MOST_COPIED
        self._whole: Any = self._rows(slice(None)) if is_held else None

    def __matmul__(self, right: Floats) -> Floats:
        right = right * self.scales
        if self._whole is not None:
            return self.signs * (self._whole @ right)
        return self.signs * np.concatenate([rows @ right for _, rows in self._pieces()])

    def __rmatmul__(self, left: Floats) -> Floats:
        left = left * self.signs
        if self._whole is not None:
            return self.scales * (left @ self._whole)
        return self.scales * sum(left[some] @ rows for some, rows in self._pieces())

    def dense(self, some: Indices) -> Floats:
        """Some of the rows, of a view that is not sparse."""
        return self._rows(some) * self.scales * self.signs[some, None]

    def lengths(self) -> Floats:
        """The length of each row."""
        squares = [(rows * self.scales) ** 2 @ np.ones(self.shape[1]) for _, rows in self._pieces()]
        return np.sqrt(np.concatenate(squares)) * np.abs(self.signs)

    def column_squares(self) -> Floats:
        """The squared length of each column."""
        return np.asarray(sum(self.signs[some] ** 2 @ (rows * self.scales) ** 2 for some, rows in self._pieces()))

    def gram(self) -> Floats:
        """The products of the rows with each other, in the lower triangle."""
        m, view = self.shape[0], self.view
        memory.require(32 * m * m, f"the Gram matrix of {m:,} patterns")
        if view.is_sparse:
            scaled = (self._whole * self.scales).tocsr()
            gram = (scaled @ scaled.T).toarray().T
        else:
            gram = np.full((m, m), self.scales[-1] ** 2 if view.bias else 0.0, order="F")
            n, width = view.block.shape[1], max(_PIECE // m, 256)
            for columns in (slice(start, min(start + width, n)) for start in range(0, n, width)):
                part = UnitInputs(view.block[:, columns], False, None if view.origin is None else view.origin[columns])
                scaled = part.rows(slice(None) if self._which is None else self._which) * self.scales[columns]
                gram = linalg.blas.dsyrk(1.0, scaled.T, 1.0, gram, trans=1, lower=1, overwrite_c=1)
        gram *= self.signs
        gram *= self.signs[:, None]
        return gram

    def _rows(self, some: slice | Indices) -> Floats:
        return self.view.rows(some if self._which is None else self._which[some])

    def _pieces(self) -> Iterator[tuple[slice, Floats]]:
        if self._whole is not None:
            yield slice(None), self._whole
            return
        height = max(_PIECE // self.shape[1], 1)
        for start in range(0, self.shape[0], height):
            yield (some := slice(start, start + height)), self._rows(some)


class Span:
    """Rows in an orthonormal basis of their span, by a Cholesky factorisation of their Gram matrix with pivots.

    That squares the condition number, so whatever is found here is only a guess until the patterns confirm it.
    """

    def __init__(self, rows: SignedRows) -> None:
        gram = rows.gram()
        self._rows, self.lengths = rows, np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        gram /= self.lengths
        gram /= self.lengths[:, None]
        factor, pivots, self.rank, _ = linalg.lapack.dpstrf(gram, tol=_DEPENDENT, lower=1, overwrite_a=1)
        self._factor, self._order = factor[:, : self.rank], pivots - 1

    def directions(self) -> Floats:
        """The rows at length 1, as (patterns, rank)."""
        return np.tril(self._factor)[np.argsort(self._order)]

    def equal_fields(self) -> Floats:
        """The point whose product with each of `directions` is 1, if these are independent."""
        return linalg.solve_triangular(self._factor, np.ones(self.rank), lower=True, check_finite=False)

    def weights(self, point: Floats) -> Floats:
        """A point of the span as weights on the rows' columns."""
        shares = np.zeros(len(self.lengths))
        square = self._factor[: self.rank]
        shares[self._order[: self.rank]] = linalg.solve_triangular(square, point, 1, lower=True, check_finite=False)
        return (shares / self.lengths) @ self._rows
