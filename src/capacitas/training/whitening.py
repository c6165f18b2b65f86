"""Coordinates in which a unit's patterns are uncorrelated and of equal length.

Neither step changes which labellings the unit can give. Together they make training blind to the scales,
offsets and dependences of the inputs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.training.problem import Problem, UnitInputs

# A weaker direction would magnify float64 rounding to float32's, and so to the margins that trainers reach.
_WEAKEST_DIRECTION = 1e-11
_BEST_CONDITIONED = 1e4


def whitening(chunks: Callable[[], Iterable[Floats]], shape: tuple[int, int], weakest: float) -> Floats:
    """A (columns, rank) matrix that makes the columns of the rows in `chunks()` orthonormal.

    Directions under `weakest` times the strongest are dropped.
    """
    rows, columns = shape
    if rows >= columns and (quick := _by_cholesky(chunks(), columns)) is not None:
        return quick
    # The Gram matrix squares the condition number; QR does not.
    triangle = np.empty((0, columns))
    pending: list[Floats] = []
    for chunk in chunks():
        pending.append(chunk)
        if sum(map(len, pending)) >= columns:
            triangle, pending = np.asarray(np.linalg.qr(np.vstack([triangle, *pending]), mode="r")), []
    _, strengths, directions = np.linalg.svd(np.vstack([triangle, *pending]), full_matrices=False)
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


def with_length(rows: Floats, length: float) -> Floats:
    """Scale the rows, in place, to this length. A row of zeros stays."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows *= np.divide(length, norms, out=np.zeros_like(norms), where=norms > 0)[:, None]
    return rows


class Coordinates(ABC):
    """A problem in coordinates where each unit's inputs have variances near 1. All the weights are one flat array."""

    unit = 1.0
    """The field, for weights of length 1, that these coordinates call 1."""
    metric = np.empty(0)
    """Each weight's factor in the squared length of its unit's original weights, where that length matters."""
    correlation = 1.0
    """The largest eigenvalue of the inputs' covariance, over that of independent inputs."""

    def __init__(self, problem: Problem, view_ranks: list[int]) -> None:
        self.problem, self.view_ranks = problem, view_ranks
        self.ranks = [view_ranks[problem.view_of(unit)] for unit in range(problem.machine.hidden)]

    @abstractmethod
    def chunks(self) -> Iterator[tuple[slice, slice, Floats]]:
        """(patterns, columns, values), covering the table in which the views stand side by side."""

    @abstractmethod
    def restore(self, flat: np.ndarray) -> Floats:
        """These weights as assembled weights on the original inputs."""

    def table(self, precision: type[np.floating]) -> np.ndarray:
        """That table, whole."""
        table = np.empty((len(self.problem.labels), sum(self.view_ranks)), dtype=precision)
        for patterns, columns, values in self.chunks():
            table[patterns, columns] = values
        return table

    def weight_edges(self) -> np.ndarray:
        """Where each unit's weights begin, and where the last ends."""
        return np.cumsum([0, *self.ranks], dtype=np.int64)

    def first_columns(self) -> np.ndarray:
        """Where each unit's inputs begin in the table."""
        return self.weight_edges()[:-1] * self.problem.machine.is_tree

    def random_weights(self) -> Floats:
        """A random unit vector for each unit."""
        return np.concatenate([with_length(self.problem.rng.standard_normal((1, n)), 1)[0] for n in self.ranks])


class Whitened(Coordinates):
    """Each row of a unit has length √rank. The weights must be free in sign and in length."""

    def __init__(self, problem: Problem) -> None:
        self._views = [view.centred for view in problem.views]
        self._transforms = [self._transform(view) for view in self._views]
        super().__init__(problem, [transform.shape[1] for transform in self._transforms])

    @staticmethod
    def _transform(view: UnitInputs) -> Floats:
        def chunks() -> Iterator[Floats]:
            return (with_length(view.balanced_rows(rows)[0], 1) for rows in view.chunks())

        return whitening(chunks, view.shape, _WEAKEST_DIRECTION)

    def chunks(self) -> Iterator[tuple[slice, slice, Floats]]:
        start = 0
        for view, transform, rank in zip(self._views, self._transforms, self.view_ranks, strict=True):
            for rows in view.chunks():
                values = with_length(view.balanced_rows(rows)[0] @ transform, math.sqrt(rank))
                yield rows, slice(start, start + rank), values
            start += rank

    def restore(self, flat: np.ndarray) -> Floats:
        units = []
        for unit, own in enumerate(np.split(flat.astype(np.float64), self.weight_edges()[1:-1])):
            view = self.problem.view_of(unit)
            centred = self._transforms[view] @ own * self._views[view].column_scales
            units.append(self.problem.views[view].uncentred(centred))
        return self.problem.assemble(units)
