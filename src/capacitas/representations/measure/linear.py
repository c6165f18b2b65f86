"""One unit's verdict on a trial, by the decider behind `train`, but with at most one copy of the patterns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import cascade, gordan
from capacitas.training.exact.question import Answer, Question, Rigour
from capacitas.training.fit import Outcome
from capacitas.training.problem import Budget

# With more patterns an input than this, a working set of them is quicker than all at once.
_FEW_PATTERNS = 8


def verdict(
    X: NDArray[Any], y: Floats, among: Indices, budget: Budget, *, bias: bool, rigour: Rigour = Rigour.ROWWISE
) -> tuple[Outcome, int]:
    """The outcome and the errors on the rows `among` these patterns, which are only read."""
    question = Question(UnitInputs(X, bias), y, budget, rigour, among=among)
    answer = cascade.decide(question)
    return (Outcome.STORED, 0) if answer.separates else _failure(answer, question.fields(answer.weights))


def verdict_in_place(X: Floats, y: Floats, budget: Budget) -> tuple[Outcome, int]:
    """The same for all of these patterns, which may be overwritten. A bias must be among their columns."""
    if len(X) > _FEW_PATTERNS * X.shape[1]:
        return verdict(X, y, np.arange(len(X)), budget, bias=False)
    # The view keeps its columns' scales from the first chunk on, before anything has been overwritten.
    view = UnitInputs(X, bias=False).centred
    for rows in view.chunks():
        X[rows] = view.balanced_rows(rows, y[rows])[0]
    answer = gordan.alternative(X, budget, rowwise=True)
    return (Outcome.STORED, 0) if answer.separates else _failure(answer, X @ answer.weights)


def _failure(answer: Answer, margins: Floats) -> tuple[Outcome, int]:
    outcome = Outcome.UNDECIDED if answer.certificate is None else Outcome.IMPOSSIBLE
    return outcome, max(int(np.count_nonzero(~(margins > 0))), 1)
