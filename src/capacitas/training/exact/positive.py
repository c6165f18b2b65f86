"""Positive weights as more patterns.

Fields that are positive stay so when a weight of 0 grows a little. So weights of 0 or more exist exactly when some
weights also give a positive field to each input's axis, and every stage for real weights serves.
"""

from dataclasses import replace

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact.question import Answer, Later, Question


class WithAxes:
    """A unit's patterns and then its axes, as one `view`. A bias is a plain input there, which is 0 on the axes."""

    def __init__(self, original: UnitInputs) -> None:
        # Only a bias is free to make up for an offset. The weight on a constant input is not.
        self._original, inputs = original, original.centred if original.bias else original
        (m, n), kind = original.block.shape, inputs.extremes.dtype
        # Powers of two of the inputs' own sizes, which leave the columns' scales as they are.
        sizes = np.where(inputs.extremes.any(axis=0), 0.5 / inputs.column_scales[:n], 1)
        block = np.zeros((m + n, n + original.bias), dtype=kind)
        block[:m, :n], block[:m, n:] = inputs.entries(slice(None)), 1
        np.fill_diagonal(block[m:], sizes if kind.kind == "f" else np.minimum(sizes, 2.0**62))
        self.view = UnitInputs(block, bias=False)

    def restore(self, weights: Floats) -> Floats:
        """Weights on `view` as the unit's own, with 0 for any that are negative."""
        if not self._original.bias:
            return np.maximum(weights, 0)
        return self._original.uncentred(np.append(np.maximum(weights[:-1], 0), weights[-1]))


def with_axes(question: Question, later: Later) -> Answer:
    """The certificate λ has Σ λ y x ≤ 0 in every input, and with a bias Σ λ y = 0."""
    if not question.is_positive:
        return later(question)
    extended, (m, n) = WithAxes(question.view), question.view.block.shape
    labels = np.append(question.labels, np.ones(n))
    answer = later(replace(question, view=extended.view, labels=labels, is_positive=False))
    weights = extended.restore(answer.weights)
    if answer.certificate is not None:
        answer = question.impossible(answer.certificate[:m])
    elif answer.separates and not question.sure(weights).all():
        answer = question.undecided(barely_separable=True)
    return replace(answer, weights=weights)
