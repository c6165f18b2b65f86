"""The replica-symmetric equations of a tree, by the exact sum over its internal representations."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit

from capacitas.numerics.gaussian import inverse_mills
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of, count_channel, counts
from capacitas.theory.mode import Mode
from capacitas.theory.replica.saddle import CellMeans, Equations, Saddle
from capacitas.theory.replica.tree_average import Average, average, field_rule, is_sampled
from capacitas.theory.replica.unit_cells import blur_rule, dominant_terms

_CERTAIN = 1e12
# A tree's other rules are finer than a full machine's, so that for its cells is too.
_BLUR_FACTOR = 1.5


@dataclass(eq=False)
class TreeEquations(Equations):
    """Mean fields are √(q/(1 − q)) times a standard normal, in units of their noise."""

    def __post_init__(self) -> None:
        self.has_symmetric_phase = channel_of(self.machine).has_sign_symmetry
        self.slack = 1e3 if is_sampled(self.machine) else 1
        self.rule = field_rule(self.machine, self.resolution)
        self._average = lru_cache(maxsize=256)(self._average_at)

    def _average_at(self, signal: float) -> tuple[Average, float]:
        """The average at q/(1 − q) = `signal`, and its slope in ln `signal`."""
        fields = math.sqrt(signal) * self.rule.nodes
        log_odds, slopes = counts.log_odds_of(fields)
        found = average(self.machine, self.rule, log_odds)
        return found, float(found.score @ (slopes * fields)) / 2

    def first_guess(self) -> list[float]:
        return [2 + 2 * math.log(self.machine.hidden) * self.has_symmetric_phase, 0]

    def residuals(self, point: Floats) -> Floats:
        signal = math.exp(point[0])
        slope = self._average(signal)[1]
        return np.array([math.log(-2 * slope * (1 + signal) / signal**2) + point[1] if slope < 0 else math.nan])

    def specialised(self, point: Floats) -> Saddle:
        mode, load = Mode.of(point[0]), math.exp(point[1])
        return Saddle(load, mode, mode, mode.entropy + load * self._average(math.exp(point[0]))[0].log_chance)

    def cell_means(self, saddle: Saddle) -> tuple[float, CellMeans]:
        q, gap = saddle.a
        found, fields = self._average(q / gap)[0], math.sqrt(q / gap) * self.rule.nodes
        t, weights = blur_rule(_BLUR_FACTOR * self.resolution.nodes)
        pressure = (found.plus + found.minus[::-1]) * inverse_mills(fields)
        return gap, lambda cell_gap: dominant_terms(fields, cell_gap / gap, t) @ weights @ pressure

    def instability(self, saddle: Saddle) -> float:
        fields = math.sqrt(max(saddle.a.overlap / saddle.a.gap, 1e-30)) * self.rule.nodes
        log_odds, slopes = counts.log_odds_of(fields)
        up, down = inverse_mills(fields), inverse_mills(-fields)
        curvatures = down * (down - fields) - up * (up + fields)
        log_odds, slopes, curvatures = (each[self.rule.picks] for each in (log_odds, slopes, curvatures))
        prior, scores = expit(log_odds), count_channel(self.machine).log_chance(log_odds)[1]
        # A sample treats all units alike, so two rows of the Hessian stand for the rest.
        rows = range(2 if is_sampled(self.machine) else self.machine.hidden)
        total = 0.0
        for row in rows:
            # The covariance of two signs is the change in one's chance when the other is made certain.
            known, sign = log_odds.copy(), np.where(prior[row] + scores[row] > 0.5, 1.0, -1.0)
            known[row] = sign * _CERTAIN
            likelier = np.where(sign > 0, prior[row] + scores[row], 1 - prior[row] - scores[row])
            hessian = (
                sign * likelier * (count_channel(self.machine).log_chance(known)[1] - scores) * slopes * slopes[row]
            )
            hessian[row] = scores[row] * ((1 - 2 * prior[row] - scores[row]) * slopes[row] ** 2 + curvatures[row])
            total += float(self.rule.weights @ (hessian**2).sum(axis=0))
        return saddle.load * total * self.machine.hidden / len(rows)
