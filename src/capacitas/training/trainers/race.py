"""TAP and L-BFGS in turns, for a committee with an activation.

Which of the two stores more depends on the activation, the biases and the scales of the inputs, so the run finds out.
"""

import numpy as np

from capacitas.training.best import Best
from capacitas.training.certificates import Findings, GaveUp
from capacitas.training.problem import Problem
from capacitas.training.trainers.quasi_newton import descend
from capacitas.training.trainers.tap import anneal


def race(problem: Problem) -> Findings:
    """Each gets steps in inverse proportion to the square of its fewest errors, so neither is dropped for good."""
    runs, bests = (anneal(problem), descend(problem)), (Best(problem), Best(problem))
    steps, budget = np.zeros(2), problem.budget
    while budget.allows():
        errors = np.minimum([best.errors for best in bests], len(problem.labels))
        turn, before = int(np.argmin(steps * errors**2)), budget.steps
        if isinstance(weights := next(runs[turn], None), np.ndarray):
            bests[turn].offer(weights)
            yield weights
        steps[turn] += budget.steps - before
    yield from (finding for finding in runs[1] if isinstance(finding, GaveUp))
