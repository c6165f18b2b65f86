"""One unit's verdict, by stages that go from quick to careful.

A stage takes a `Question` and the `later` stages. It answers by itself, or passes the question on, or asks them
simpler ones and translates their answers. What the last passes on is solved in full.
"""

from collections.abc import Callable, Sequence

from capacitas.training.exact import positive, separability, widest_margin
from capacitas.training.exact.question import Answer, Later, Question

Stage = Callable[[Question, Later], Answer]

_WITHOUT_A_MARGIN: list[Stage] = [
    positive.with_axes,
    separability.centred,
    separability.with_few_patterns,
    separability.by_gradients,
    separability.by_working_sets,
    separability.in_their_span,
    separability.densely,
]
_WITH_A_MARGIN = [widest_margin.by_quick_ranges, separability.densely, widest_margin.carefully, *_WITHOUT_A_MARGIN]


def decide(question: Question, stages: Sequence[Stage] | None = None) -> Answer:
    """Weights on the unit's own inputs and, if none can store the patterns, λ over all of them, summing to one.

    With a margin, the weights have length 1, and both verdicts are proved whatever the rigour.
    """
    if stages is None:
        stages = _WITH_A_MARGIN if question.margin else _WITHOUT_A_MARGIN
    return stages[0](question, lambda it: decide(it, stages[1:])) if stages else separability.in_full(question)
