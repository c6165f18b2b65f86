"""Balanced patterns that are kept in float32, where that loses nothing, and computed with in float64."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats, Indices
from capacitas.training.problem import UnitInputs

# Rows are widened in pieces that stay in the cache.
_PIECE = 2**16


class NarrowRows:
    """As much of a float64 matrix as the interior-point method uses. Only its rows come in float32."""

    __array_ufunc__ = None  # So that NumPy leaves `vector @ rows` to this class.

    def __init__(self, rows: NDArray[np.float32]) -> None:
        self._rows, self.shape = rows, rows.shape

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, which: slice | Indices) -> NDArray[np.float32]:
        return self._rows[which]

    def __matmul__(self, right: Floats) -> Floats:
        return np.concatenate([self[some].astype(np.float64) @ right for some in _pieces(*self.shape)])

    def __rmatmul__(self, left: Floats) -> Any:
        return sum(left[some] @ self[some].astype(np.float64) for some in _pieces(*self.shape))


def narrow_rows(view: UnitInputs, which: Indices, signs: Floats) -> tuple[NarrowRows, Floats] | None:
    """`view.balanced_rows`, or None if float32 cannot hold them exactly."""
    rows, scales = np.empty((len(which), view.shape[1]), np.float32), np.empty(len(which))
    for some in _pieces(*rows.shape):
        exact, scales[some] = view.balanced_rows(which[some], signs[some])
        rows[some] = exact
        if not np.array_equal(rows[some], exact):
            return None
    return NarrowRows(rows), scales


def _pieces(rows: int, columns: int) -> list[slice]:
    height = max(_PIECE // columns, 1)
    return [slice(start, start + height) for start in range(0, rows, height)]
