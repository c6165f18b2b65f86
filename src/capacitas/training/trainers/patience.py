"""When to abandon a TAP anneal, and when to give up. The mean squared score tells, and the clock has no say."""

import math

from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.training.problem import Problem
from capacitas.training.trainers.table import fitted

LOOKS = 20
# Where the signs of a lost solution are known to hold.
_FITTED = Needs(rules=(Majority,), bias=False)
_LEAST_WEIGHTS = 100


class Patience:
    """Watches a run's anneals.

    Half way, the anneals that will succeed have lower scores than most others on the same patterns. So only the best
    `share` so far go on. This assumes nothing of the patterns, and the first anneal is always finished.

    On random patterns, the score also soars once an anneal has lost its solution. The sooner that happens, the less
    likely it is that any anneal succeeds. A run that `may_give_up` counts this against anneals of `length` steps.
    """

    def __init__(self, problem: Problem, weights: int, share: float) -> None:
        machine, self._budget, self._share = problem.machine, problem.budget, share
        self.may_give_up = problem.give_up and weights >= _LEAST_WEIGHTS and not _FITTED.unmet(machine)
        self._fit = fit = fitted("tree patience" if machine.is_tree else "full patience", machine.hidden, weights)
        self.length = max(fit["steps"] * math.sqrt(weights), fit["steps_per_weight"] * weights)
        # Small problems get more anneals, since theirs differ more.
        self._left = max(fit["small_weights"] / max(weights, 1), 1.0)
        self._rivals: list[float] = []
        self._looks, self._lowest, self._is_lost = 0, math.inf, False

    def abandons(self, time: float, squared_scores: float, length: int) -> bool:
        """Whether to end an anneal of this `length` at this time, from 0 to 1."""
        if self._looks == (looks := int(time * LOOKS + 0.1)):
            return False
        is_half_way = self._looks < LOOKS // 2 <= looks
        self._looks, self._lowest = looks, min(self._lowest, squared_scores)
        # After the last look, the scores of anneals that succeed may rise too.
        if self.may_give_up and looks <= self._fit["last_look"]:
            self._is_lost = squared_scores > self._fit["rise"] * self._lowest
        is_beaten = is_half_way and self._is_beaten(squared_scores)
        return self._is_lost or (is_beaten and self._budget.allows(length) == length)

    def _is_beaten(self, squared_scores: float) -> bool:
        better, count = sum(it < squared_scores for it in self._rivals), len(self._rivals)
        self._rivals = [*self._rivals[-99:], squared_scores]
        return better > self._share * count

    def tries_again(self) -> bool:
        """Count an anneal that failed, and the more for each look by which that showed early."""
        self._left -= self._fit["doubt"] * (self._fit["last_look"] + 2 - self._looks if self._is_lost else 1)
        self._looks, self._lowest, self._is_lost = 0, math.inf, False
        return self._left > 0 or not self.may_give_up
