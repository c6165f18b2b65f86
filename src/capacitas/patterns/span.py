"""An orthonormal basis of the span of some rows: quickly from their Gram matrix, or accurately from their QR factors.

The Gram matrix squares the condition number, so it sees directions down to about 10⁻⁶ of the strongest. QR sees them
down to float64's rounding. Neither asks how exact the entries are; `rank.py` does.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy import linalg

from capacitas.numerics.types import Floats

# A row whose squared sine to the span of the others is below this lies in it, as far as a Gram matrix can tell.
_DEPENDENT = 1e-12
_BEST_CONDITIONED = 1e4
_PANEL = 64


class Span:
    """By a Cholesky factorisation with pivots of the lower triangle of `gram`, which is overwritten.

    The rows are first divided by `lengths`, by default their own. One counts if the square of what the others leave
    of it is then over the `tolerance`. Whatever is found here is only a guess until the patterns confirm it.
    """

    def __init__(self, gram: Floats, lengths: Floats | None = None, tolerance: float = _DEPENDENT) -> None:
        self.lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1)) if lengths is None else lengths
        gram /= self.lengths
        gram /= self.lengths[:, None]
        factor, order, self.rank, _ = linalg.lapack.dpstrf(gram, tol=tolerance, lower=1, overwrite_a=1)
        self._factor, self.order = factor[:, : self.rank], order - 1
        # They fall roughly as the singular values do.
        self.pivots = self._factor.diagonal().copy()

    def directions(self) -> Floats:
        """The rows over their lengths, as (rows, rank). In the `order` of the pivots they are a lower triangle."""
        directions = np.zeros(self._factor.shape)
        for place, row in enumerate(self.order):
            directions[row, : place + 1] = self._factor[place, : place + 1]
        return directions

    def equal_fields(self) -> Floats:
        """The point whose product with each of `directions` is 1, if these are independent."""
        return linalg.solve_triangular(self._factor, np.ones(self.rank), lower=True, check_finite=False)

    def shares(self, point: Floats) -> Floats:
        """A point of the span as a combination of the rows."""
        shares = np.zeros(len(self.lengths))
        square = self._factor[: self.rank]
        shares[self.order[: self.rank]] = linalg.solve_triangular(square, point, 1, lower=True, check_finite=False)
        return shares / self.lengths


def triangle(chunks: Iterable[Floats], columns: int) -> Floats:
    """R of the QR factors of the rows in `chunks`. It is updated in place, so that they are never copied whole."""
    factor = np.zeros((columns, columns), order="F")
    for chunk in chunks:
        factor = linalg.lapack.dtpqrt(0, min(_PANEL, columns), factor, chunk, overwrite_a=True)[0]
    return factor


def whitening(chunks: Callable[[], Iterable[Floats]], shape: tuple[int, int], weakest: float) -> Floats:
    """A (columns, rank) matrix that makes the columns of the rows in `chunks()` orthonormal.

    Directions under `weakest` times the strongest are dropped.
    """
    rows, columns = shape
    if rows >= columns and (quick := _by_cholesky(chunks(), columns)) is not None:
        return quick
    factor = triangle(chunks(), columns) if rows >= columns else np.vstack(list(chunks()))
    _, strengths, directions = np.linalg.svd(factor, full_matrices=False)
    kept = strengths > weakest * strengths[0]
    return directions[kept].T / strengths[kept]


def _by_cholesky(chunks: Iterable[Floats], columns: int) -> Floats | None:
    gram = np.zeros((columns, columns))
    for chunk in chunks:
        gram += chunk.T @ chunk
    try:
        inverse = np.linalg.inv(np.linalg.cholesky(gram))
    except np.linalg.LinAlgError:
        return None
    return inverse.T if np.abs(inverse).max() * math.sqrt(gram.max()) < _BEST_CONDITIONED else None
