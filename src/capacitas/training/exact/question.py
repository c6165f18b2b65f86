"""What is asked of one unit, and what a stage of the cascade answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact.rounding import surely_stored
from capacitas.training.problem import Budget

# Past this rank, cutting a certificate to few patterns takes minutes.
MOST_CUT = 2000


class Rigour(Enum):
    """How far a verdict of "impossible" is taken."""

    # These two are for a measurement, whose patterns were themselves computed, so that their last digits mean nothing.
    # Exact for rows that differ by rounding, and never in rationals.
    ROWWISE = auto()
    # Exact for entries that differ by rounding.
    ENTRYWISE = auto()
    # Exact for the patterns as they are.
    PROVED = auto()
    # The same, with higher limits on exact arithmetic.
    PATIENT = auto()


@dataclass(frozen=True)
class Answer:
    """The best `weights` seen. Either they separate, or the `certificate` is λ, or nothing was decided.

    `barely_separable` patterns are separable in exact arithmetic, but no weights were found that show it in float64.
    """

    weights: Floats
    separates: bool = False
    certificate: Floats | None = None
    barely_separable: bool = False


@dataclass(frozen=True, eq=False)
class Question:
    """Can one unit give these patterns these labels? With `few`, a certificate is cut to few patterns.

    With `among`, only those patterns count. That is for real weights and no margin.
    """

    view: UnitInputs
    labels: Floats
    budget: Budget
    rigour: Rigour = Rigour.PROVED
    margin: float = 0.0
    is_positive: bool = False
    few: bool = False
    among: Indices | None = None

    @property
    def which(self) -> Indices:
        """The patterns that count."""
        return np.arange(len(self.labels)) if self.among is None else self.among

    def on(self, which: Indices) -> "Question":
        """The same question about these patterns."""
        return replace(self, among=which)

    def fields(self, weights: Floats) -> Floats:
        """The field of each pattern that counts, times its label."""
        return np.concatenate([self.labels[some] * (self.view.rows(some) @ weights) for some in self._chunks()])

    def sure(self, weights: Floats) -> NDArray[np.bool_]:
        """Which of them these weights store, whatever the rounding."""
        view, labels = self.view, self.labels
        return np.concatenate([surely_stored(view, some, labels, weights, self.margin) for some in self._chunks()])

    def undecided(self, *, barely_separable: bool = False) -> Answer:
        """An answer with neither weights nor a certificate."""
        return Answer(np.zeros(self.view.shape[1]), barely_separable=barely_separable)

    def impossible(self, duals: Floats) -> Answer:
        """The answer for a λ on the patterns that count."""
        certificate = np.zeros(len(self.labels))
        certificate[self.which] = duals / duals.sum()
        return Answer(np.zeros(self.view.shape[1]), certificate=certificate)

    def _chunks(self) -> list[slice] | list[Indices]:
        if self.among is None:
            return list(self.view.chunks())
        return [self.among[some] for some in row_chunks(len(self.among), self.view.shape[1])]


# The stages after the present one.
Later = Callable[[Question], Answer]
