"""The equations of a wide machine, whose vote is taken to be Gaussian and whose units cut cells independently.

Every small quantity is carried as itself, never as a difference, so any width that fits a float will do.
For a full committee at a large load, their solution tends to Xiong, Kwon and Oh's eqs. 11 to 16.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from capacitas.numerics.gaussian import inverse_mills, log_density, normal_rule
from capacitas.numerics.saddle import solve
from capacitas.numerics.types import Floats
from capacitas.theory.mode import Mode
from capacitas.theory.replica.saddle import CellMeans, Equations, Replicon, Saddle

_NODES_PER_E_FOLD = 18


class _Vote(NamedTuple):
    """The variance of the vote, times π/2: the part that solutions share, and the rest. Q/(1 − Q) is their ratio."""

    shared: float
    noise: float


class _Wide(Equations):
    highest_logit = 80.0

    def _fields(self, signal: float) -> tuple[Floats, Floats]:
        """A rule for a normal field of variance `signal`."""
        finest = 1 / math.sqrt(1 + signal)
        nodes, weights = normal_rule(_NODES_PER_E_FOLD * self.resolution.nodes * math.asinh(8 / finest), finest)
        return math.sqrt(signal) * nodes, weights

    def _margins(self, vote: _Vote) -> tuple[Floats, Floats]:
        """A rule for the mean vote's lead over what it needs, in units of its noise."""
        fields, weights = self._fields(vote.shared / vote.noise)
        # An even committee's sum moves in twos and must pass 0, so its Gaussian stand-in must pass 1.
        return fields - self.machine.can_tie * math.sqrt(math.pi / 2 / self.machine.hidden / vote.noise), weights

    def _energy(self, vote: _Vote) -> tuple[float, float, float]:
        """E ln Φ(margin), and −2 times its slope in the shared variance: at fixed noise, and at a fixed total."""
        margins, weights = self._margins(vote)
        slope = inverse_mills(margins)
        at_fixed_total = float(weights @ slope**2) / vote.noise
        # Integrated by parts, E[slope (slope + margin)] loses the cancellation that it has at large margins.
        at_fixed_noise = (at_fixed_total + float(weights @ margins) * float(weights @ slope) / vote.noise) * (
            vote.noise / (vote.shared + vote.noise)
        )
        return float(weights @ log_ndtr(margins)), at_fixed_noise, at_fixed_total

    def _curvatures(self, vote: _Vote) -> tuple[float, float]:
        """The mean squares of the first and second derivatives of ln Φ(margin) in the margin."""
        margins, weights = self._margins(vote)
        slope = inverse_mills(margins)
        return float(weights @ slope**2), float(weights @ (slope * (slope + margins)) ** 2)

    def cell_means(self, saddle: Saddle) -> tuple[float, CellMeans]:
        """1 − q* tends to eqs. 14 and 15, which are one since d* = c, and N_D of eq. 10 tends to eq. 16."""

        def means(gap: float) -> Floats:
            fields, weights = self._fields((1 - gap) / gap)
            terms = [ndtr(fields) * log_ndtr(fields), np.exp(log_density(fields)) * inverse_mills(fields)]
            return 2.0 * self.machine.hidden * (np.array(terms) @ weights)

        return 1.0, means


class WideParityEquations(_Wide):
    """The phase q = 0 of a parity machine, where nothing is approximated. It is stable, and prevails past load K."""

    has_symmetric_phase = True
    has_specialised_phase = False


class WideTreeEquations(_Wide):
    """Q = (2/π) arcsin q."""

    def residuals(self, point: Floats) -> Floats:
        (q, gap), vote = Mode.of(point[0]), _tree_vote(Mode.of(point[0]))
        drive = self._energy(vote)[2] / math.sqrt(gap * (1 + q))
        return np.array([point[1] + math.log(drive * gap**2 / q)])

    def specialised(self, point: Floats) -> Saddle:
        mode, load = Mode.of(point[0]), math.exp(point[1])
        return Saddle(load, mode, mode, mode.entropy + load * self._energy(_tree_vote(mode))[0])

    def instability(self, saddle: Saddle) -> float:
        (q, gap), vote = saddle.a, _tree_vote(saddle.a)
        (first, second), sway = self._curvatures(vote), gap / (vote.noise * math.sqrt(gap * (1 + q)))
        return saddle.load * (first * sway * q / (1 + q) + second * sway**2)


def _tree_vote(mode: Mode) -> _Vote:
    q, gap = mode
    sine = math.sqrt(gap * (1 + q))
    return _Vote(math.atan2(q, sine), math.atan2(sine, q))


class WideFullEquations(_Wide):
    """The unknowns are ln(ρ/(1 − ρ)) with ρ = a₀/a_s, ln load, ln(b_s − b₀) and ln b₀: see eqs. 11, 12 and 13."""

    has_symmetric_phase = True

    def first_guess(self) -> list[float]:
        return [1.5, math.log(18), -math.log(12 * self.machine.hidden), -math.log(11 * self.machine.hidden)]

    def residuals(self, point: Floats) -> Floats:
        return self._solution(Mode.of(point[0]), *np.exp(point[1:]).tolist())[1]

    def specialised(self, point: Floats) -> Saddle:
        return self._solution(Mode.of(point[0]), *np.exp(point[1:]).tolist())[0]

    def symmetric(self, load: float) -> Saddle:
        def solution(logs: Floats) -> tuple[Saddle, Floats]:
            return self._solution(Mode(0, 1), load, *np.exp(logs).tolist())

        drive = 0.4 * self.machine.hidden * load
        start = np.log([1 / (1 + drive), drive / (1 + drive) ** 2])
        return solution(solve(lambda logs: solution(logs)[1], start).point)[0]

    def replicon(self, saddle: Saddle) -> Replicon:
        """The vote's shared variance is b₀ + arcsin ρ − ρ. Terms of order 1/K are left out, as everywhere here."""
        K, b, (rho, gap) = self.machine.hidden, saddle.b, (it / sum(saddle.a) for it in saddle.a)
        vote, sine = _full_vote(Mode(rho, gap), b), math.sqrt(gap * (1 + rho))
        first, second = (saddle.load * it for it in self._curvatures(vote))
        # The change in that variance for a change in each mode by its gap, over the noise.
        a_sway, b_sway = gap * (1 / sine - 1) / vote.noise / math.sqrt(1 - 1 / K), math.sqrt(K) * b.gap / vote.noise
        bending = first * gap * rho / (sine * (1 + rho) * vote.noise) / (1 - 1 / K)
        return Replicon.of(bending + second * a_sway**2, second * b_sway**2, second * a_sway * b_sway)

    def _solution(self, unit: Mode, load: float, b_gap: float, b_overlap: float) -> tuple[Saddle, Floats]:
        """The saddle with a₀/a_s and its complement in `unit`, and the residuals of b_s, b₀ and, unless it is 0, ρ."""
        K, (rho, gap), b = self.machine.hidden, unit, Mode(b_overlap, b_gap)
        norm = (K - b.overlap - b.gap) / (K - 1)
        energy, *slopes = self._energy(_full_vote(unit, b))
        a = Mode(norm * rho, norm * gap)
        drive, shared_drive = (K * load * slope for slope in slopes)
        ratios = [b.gap * (1 / norm + drive), shared_drive * b.gap * (b.gap / b.overlap)]
        if rho > 0:
            ratios.append(shared_drive * (1 / math.sqrt(gap * (1 + rho)) - 1) * gap**2 / ((K - 1) * rho))
        return Saddle(load, a, b, (K - 1) * a.entropy + b.entropy + K * load * energy), np.log(ratios)


def _full_vote(unit: Mode, b: Mode) -> _Vote:
    """The b mode takes the place of the linear part of a tree's vote."""
    tree = _tree_vote(unit)
    return _Vote(b.overlap + tree.shared - unit.overlap, b.gap + tree.noise - unit.gap)
