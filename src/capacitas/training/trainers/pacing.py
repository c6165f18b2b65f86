"""How a budget is cut into anneals, and an anneal into kernel calls. Neither depends on the clock."""

from collections.abc import Iterator

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.training.coordinates import Coordinates
from capacitas.training.problem import Budget

# Multiplications in a call: some milliseconds, so that deadlines are kept and Python's share is negligible.
_WORK_PER_CALL = 10**8
_WORK_PER_FIELD = 50
# For the trainers that step in NumPy, where a count of the errors costs a good part of a step.
STEPS_BETWEEN_COUNTS = 5


def anneal_lengths(budget: Budget, usual: float, length: float = 250) -> Iterator[int]:
    """Short anneals, for easy problems and tight deadlines, growing to the `usual`. The last fits the steps left."""
    while allowed := budget.allows(round(min(length, usual))):
        yield allowed
        length = 3 * allowed


def portions(coordinates: Coordinates, length: int, channel_cost: int = 0, calls: int = 1) -> Iterator[Floats]:
    """The times, from 0 to 1, of an anneal's steps, in this many `calls` or more, while the budget lasts."""
    problem = coordinates.problem
    work = len(problem.labels) * (sum(coordinates.ranks) + max(channel_cost, _WORK_PER_FIELD * problem.machine.hidden))
    per_call = max(1, min(_WORK_PER_CALL // work, -(-length // calls)))
    for start in range(0, length, per_call):
        if not problem.budget.allows():
            return
        yield np.arange(start, min(start + per_call, length)) / max(length - 1, 1)
