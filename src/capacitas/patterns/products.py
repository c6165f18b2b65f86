"""A unit's patterns as a matrix to multiply by, in float64 but with no float64 copy of large data."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.model import memory
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.view import UnitInputs

# Rows are widened to float64 in pieces that stay in the cache.
_PIECE = 2**16
_MOST_COPIED = 2**22


class Pieces:
    """A matrix of which `read` gives some rows, in any type. It is widened to float64 a piece at a time."""

    __array_ufunc__ = None  # So that NumPy leaves `vector @ rows` to this class.

    def __init__(self, read: Callable[[slice | Indices], NDArray[Any]], shape: tuple[int, int]) -> None:
        self._read, self.shape = read, shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, which: slice | Indices) -> NDArray[Any]:
        return self._read(which)

    def __matmul__(self, right: Floats) -> Floats:
        return np.concatenate([self[some].astype(np.float64, copy=False) @ right for some in _pieces(*self.shape)])

    def __rmatmul__(self, left: Floats) -> Any:
        return sum(left[some] @ self[some].astype(np.float64, copy=False) for some in _pieces(*self.shape))


def narrow_rows(view: UnitInputs, which: Indices, signs: Floats) -> tuple[Pieces, Floats] | None:
    """`view.balanced_rows`, kept in float32; or None if that cannot hold them exactly."""
    rows, scales = np.empty((len(which), view.shape[1]), np.float32), np.empty(len(which))
    for some in _pieces(*rows.shape):
        exact, scales[some] = view.balanced_rows(which[some], signs[some])
        rows[some] = exact
        if not np.array_equal(rows[some], exact):
            return None
    return Pieces(rows.__getitem__, (len(which), view.shape[1])), scales


class SignedRows:
    """The patterns `which`, with rows times `signs` and columns times `scales`."""

    __array_ufunc__ = None

    def __init__(self, view: UnitInputs, signs: Floats, scales: Floats, which: Indices | None = None) -> None:
        self.view, self.signs, self.scales, self.shape = view, signs, scales, (len(signs), view.shape[1])
        self._which = which = None if len(signs) == view.shape[0] else which
        pieces = Pieces(lambda some: view.rows(some if which is None else which[some]), self.shape)
        is_held = view.is_sparse or self.shape[0] * self.shape[1] <= _MOST_COPIED
        self._rows: Any = pieces[:] if is_held else pieces

    def __matmul__(self, right: Floats) -> Floats:
        return self.signs * (self._rows @ (right * self.scales))

    def __rmatmul__(self, left: Floats) -> Floats:
        return self.scales * ((left * self.signs) @ self._rows)

    def dense(self, some: Indices) -> Floats:
        """Some of the rows, of a view that is not sparse."""
        return self._rows[some] * self.scales * self.signs[some, None]

    def lengths(self) -> Floats:
        """The length of each row."""
        squares = [part @ np.ones(self.shape[1]) for _, part in self._squares()]
        return np.sqrt(np.concatenate(squares)) * np.abs(self.signs)

    def column_squares(self) -> Floats:
        """The squared length of each column."""
        return np.asarray(sum(self.signs[some] ** 2 @ part for some, part in self._squares()))

    def _squares(self) -> Iterable[tuple[slice, Floats]]:
        if isinstance(self._rows, Pieces):
            return ((some, (self._rows[some] * self.scales) ** 2) for some in _pieces(*self.shape))
        return [(slice(None), (self._rows * self.scales) ** 2)]

    def gram(self) -> Floats:
        """The products of the rows with each other, in the lower triangle."""
        m, view = self.shape[0], self.view
        memory.require(32 * m * m, f"the Gram matrix of {m:,} patterns")
        if view.is_sparse:
            scaled = (self._rows * self.scales).tocsr()
            gram = (scaled @ scaled.T).toarray().T
        else:
            gram = np.zeros((m, m), order="F")
            for some, part in view.columns(max(2 * _PIECE // m, 256), self._which):
                scaled = part * self.scales[some]
                gram = linalg.blas.dsyrk(1.0, scaled.T, 1.0, gram, trans=1, lower=1, overwrite_c=1)
        gram *= self.signs
        gram *= self.signs[:, None]
        return gram


def _pieces(rows: int, columns: int) -> list[slice]:
    height = max(_PIECE // columns, 1)
    return [slice(start, start + height) for start in range(0, rows, height)]
