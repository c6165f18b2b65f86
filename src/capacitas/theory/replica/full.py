"""The replica-symmetric equations of a fully connected machine, by the exact sum over internal representations.

They make g(1, q, c, d) of Xiong, Kwon and Oh's eq. 9 stationary, which is their eq. 4 at r = 1 with the overlaps of
their eq. 8. The paper does not print them.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from capacitas.numerics.saddle import Path
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of, count_channel
from capacitas.theory.mode import Mode
from capacitas.theory.replica.full_average import mode_rule, sum_rule, typical_ratio
from capacitas.theory.replica.full_cells import wall_pressures
from capacitas.theory.replica.orthants import log_chance_of_counts
from capacitas.theory.replica.saddle import CellMeans, Cells, Equations, Replicon, Saddle

MAX_FULL_VOTE_HIDDEN = 7
MAX_FULL_PARITY_HIDDEN = 3
_DIFFERENCE = 1e-6
# Factors on the line of the common shift, which need be no more accurate than each phase's rule for the mean fields.
_SYMMETRIC_LINE, _SPECIALISED_LINE = 1.7, 0.4
# Past this a₀/A the Hessian of ln P has ridges too narrow for the rules. The larger eigenvalue is above 3 by then.
_MOST_RESOLVED_SIGNAL = 5


class _Averages(NamedTuple):
    """E ln P; then, for one a mode and the b mode, E (∇ ln P)² and E (mean field · ∇ ln P), in units of its noise."""

    log_chance: float
    a_force: float
    b_force: float
    a_work: float
    b_work: float


@dataclass(eq=False)
class FullEquations(Equations):
    """The unknowns are ln(a₀/A), ln load, ln(B/A) and ln(b₀/B). The norm fixes A.

    The gaps A and B, and b₀, are the left sides of eqs. 11, 12 and 13.
    """

    has_symmetric_phase = True
    slack = 1e4

    def __post_init__(self) -> None:
        self.has_specialised_phase = not self.machine.is_convex
        self._averages = lru_cache(maxsize=256)(self._averages_at)
        self._squared_hessian = lru_cache(maxsize=4)(self._squared_hessian_at)
        self._cells = lru_cache(maxsize=16)(super().cells)

    def _owner(self, a_overlap: float) -> "FullEquations":
        """The symmetric phase is not sampled, so one set of equations solves it for all its scramblings."""
        return self.original if self.original and not a_overlap else self

    def _rules(self, a_signal: float, ratio: float, b_signal: float) -> tuple[Floats, Floats, float]:
        """The mean fields in units of the a noise, their weights, and the factor on the nodes of the common shift."""
        nodes = self.resolution.nodes
        rule = mode_rule(self.machine, self.resolution) if a_signal > 0 else sum_rule(self.machine.hidden, nodes)
        line = _SPECIALISED_LINE if a_signal > 0 else _SYMMETRIC_LINE
        return rule.fields(a_signal, b_signal * ratio), rule.weights, nodes * line

    def _averages_at(self, a_signal: float, ratio: float, b_signal: float) -> _Averages:
        K, channel = self.machine.hidden, count_channel(self.machine)
        fields, weights, nodes = self._rules(a_signal, ratio, b_signal)
        totals = np.zeros(len(_Averages._fields))
        for label in channel.shared_input_labels:
            log_chance, gradient = log_chance_of_counts(fields, channel.right_counts(label), ratio, nodes)
            common = gradient.mean(axis=0)
            across = gradient - common
            terms = [
                log_chance,
                (across**2).sum(axis=0) / (K - 1),
                K * ratio * common**2,
                (across * fields).sum(axis=0) / (K - 1),
                common * fields.sum(axis=0),
            ]
            totals += np.array(terms) @ weights
        return _Averages(*map(float, totals / len(channel.shared_input_labels)))

    def first_guess(self) -> list[float]:
        K = self.machine.hidden
        if channel_of(self.machine).has_sign_symmetry:
            # Off c = d = 0, so that landing there is a finding.
            return [2, math.log(K**2 - K / 4), -0.3, 1.6]
        load, b_signal = (0.6 * K, 4) if self.machine.can_tie else (1.8 * K, 1.8)
        return [2, math.log(load), math.log(typical_ratio(self.machine)), math.log(b_signal)]

    def residuals(self, point: Floats) -> Floats:
        a_signal, load, ratio, b_signal = map(float, np.exp(point))
        saddle, found = self.specialised(point), self._averages(a_signal, ratio, b_signal)
        alpha = load * self.machine.hidden
        # Scale invariance gives the a equation a second form, which has the smaller error once a₀ > A.
        direct = alpha * found.a_force / a_signal - 1
        by_work = (1 + 1 / a_signal) * (saddle.a.gap - 1 - alpha * found.a_work / a_signal)
        trust = a_signal**2 / (4 + a_signal**2)
        return np.array([(1 - trust) * direct + trust * by_work, *self._b_residuals(saddle, found, b_signal)])

    def _b_residuals(self, saddle: Saddle, found: _Averages, b_signal: float) -> list[float]:
        alpha = saddle.load * self.machine.hidden
        return [alpha * found.b_force / b_signal - 1, saddle.b.gap - 1 - alpha * found.b_work / b_signal]

    def specialised(self, point: Floats) -> Saddle:
        return self._saddle(*map(float, np.exp(point)))

    def _saddle(self, a_signal: float, load: float, ratio: float, b_signal: float) -> Saddle:
        K = self.machine.hidden
        gap = K / ((K - 1) * (1 + a_signal) + ratio * (1 + b_signal))
        a, b = Mode(a_signal * gap, gap), Mode(b_signal * ratio * gap, ratio * gap)
        energy = K * load * self._averages(a_signal, ratio, b_signal).log_chance
        return Saddle(load, a, b, (K - 1) * a.entropy + b.entropy + energy)

    @cached_property
    def _symmetric_path(self) -> Path:
        def residuals(point: Floats) -> Floats:
            load, ratio, b_signal = map(float, np.exp(point))
            saddle = self._saddle(0, load, ratio, b_signal)
            return np.array(self._b_residuals(saddle, self._averages(0, ratio, b_signal), b_signal))

        return Path(residuals, [math.log(0.5 / self.machine.hidden), -0.2, -1.2])

    def symmetric(self, load: float) -> Saddle:
        if channel_of(self.machine).has_sign_symmetry:
            return super().symmetric(load)
        owner = self._owner(0)
        ratio, b_signal = map(float, np.exp(owner._symmetric_path.at(math.log(load))[1:]))
        return owner._saddle(0, load, ratio, b_signal)

    def replicon(self, saddle: Saddle) -> Replicon | None:
        """Of A → α E[M A M], where M is the Hessian of ln P in units of the noise. See docs/replica-full.md."""
        K, signals = self.machine.hidden, _signals(saddle)
        if signals[0] > _MOST_RESOLVED_SIGNAL:
            return None
        labels, squares = count_channel(self.machine).shared_input_labels, self._owner(signals[0])._squared_hessian
        across, along, mixed = np.mean([squares(*signals, it) for it in labels], axis=0) * K * saddle.load
        return Replicon.of(across / (K - 1), along, mixed / math.sqrt(K - 1) if signals[0] else 0)

    def _squared_hessian_at(self, a_signal: float, ratio: float, b_signal: float, label: int) -> Floats:
        """The mean sums of squares of M's blocks aa, bb and ab, from differences of the gradient."""
        K, (fields, weights, nodes) = self.machine.hidden, self._rules(a_signal, ratio, b_signal)
        runs, step = count_channel(self.machine).right_counts(label), _DIFFERENCE / self.resolution.nodes**2
        # The first axis is along the sum, and each is as long as the noise.
        axes = helmert(K, full=True) * np.sqrt([ratio] + [1] * (K - 1))[:, None]
        moved = np.hstack([fields, *(fields + step * axis[:, None] for axis in axes)])
        gradient, *others = np.hsplit(log_chance_of_counts(moved, runs, ratio, nodes)[1], K + 1)
        squares = (axes @ (others - gradient) / step) ** 2 @ weights
        return np.array([squares[1:, 1:].sum(), squares[0, 0], squares[0, 1:].sum()])

    def cells(self, saddle: Saddle) -> Cells:
        return self._owner(saddle.a.overlap)._cells(saddle)

    def cell_means(self, saddle: Saddle) -> tuple[float, CellMeans]:
        a, b, (fields, weights, nodes) = saddle.a, saddle.b, self._rules(*_signals(saddle))
        pressures = list(wall_pressures(self.machine, fields, weights, b.gap / a.gap, nodes))
        return min(a.gap, b.gap), lambda gap: np.sum([it.means(gap / a.gap, nodes) for it in pressures], axis=0)


def _signals(saddle: Saddle) -> tuple[float, float, float]:
    """a₀/A, B/A and b₀/B."""
    a, b = saddle.a, saddle.b
    return a.overlap / a.gap, b.gap / a.gap, b.overlap / b.gap
