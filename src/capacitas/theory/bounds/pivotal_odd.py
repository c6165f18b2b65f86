"""The pivotal bound for any odd K, through one parameter, I = −½ ln det Q. See docs/proofs/full-ceiling.md.

I is covered by cells. In each, floats choose x = Kz, the shift b and the caps U on the chances, and only balls decide.
"""

import math

import numpy as np
from scipy.special import rel_entr

from capacitas.numerics import balls
from capacitas.numerics.balls import Ball
from capacitas.numerics.roots import find_root
from capacitas.numerics.types import Floats

_BOTTOMS = np.arange(257) / 64
_TOPS = np.append(_BOTTOMS[1:], np.inf)
_MOST_TERMS = 8
_SLACK = 1e-9
_BISECTIONS = _ITERATIONS = 40


class Cover:
    """The cells for `hidden` units. Rows are cells, and columns the degrees t of the polynomial 2φ − 1 in x."""

    def __init__(self, hidden: int) -> None:
        self._hidden = hidden
        quorum = hidden // 2 + 1
        self._degrees = range(1, min(quorum, _MOST_TERMS) + 1)
        self._has_tail = quorum > _MOST_TERMS
        with balls.precision(20):
            self._caps = _caps(np.array([float(it) for it in self._independent_chances()]))
            self._fixed, self._growing = (self._caps * [float(it) for it in row] for row in self._factors())

    def _independent_chances(self) -> list[Ball]:
        K = self._hidden
        return [min(t, 2) * balls.fair_binomial(K - t, K // 2 + 1 - t) for t in self._degrees]

    def _factors(self) -> tuple[list[Ball], list[Ball]]:
        """The coefficient of xᵗ is the cap times the first, plus the cap times the second times eᵇ − 1."""
        K = self._hidden
        fixed = [Ball(math.comb(K, t)) / (K**t * min(t, 2)) for t in self._degrees]
        return fixed, [it * t / K if t > 1 else Ball(0) for t, it in zip(self._degrees, fixed, strict=True)]

    def _choice(self, load: float) -> tuple[Floats, Floats, Floats]:
        """Nearly the best x and b of each cell, and the exponent per unit there."""
        K, degrees = float(self._hidden), np.array(self._degrees)
        x, b = np.full(len(_BOTTOMS), 1 / load), np.zeros(len(_BOTTOMS))
        for _ in range(_ITERATIONS):
            terms = (self._fixed + self._growing * np.expm1(b)[:, None]) * x[:, None] ** degrees
            x = np.minimum(1, x * ((1 + terms.sum(axis=1)) / (load * terms @ degrees)) ** 0.8)
            fixed, growing = ((it * x[:, None] ** degrees).sum(axis=1) for it in (self._fixed, self._growing))
            with np.errstate(divide="ignore"):
                b = np.clip(np.log((1 + fixed - growing) / (growing * (K * load - 1))), 0, _BOTTOMS)
        return x, b, np.log(K / x) - b / K + load * np.log((1 + fixed + growing * np.expm1(b)) / 2)

    def best_load(self) -> float:
        """The load at which the worst cell's exponent is zero. It proves nothing."""
        return find_root(lambda it: self._choice(it)[2].max(), 2, 8 + 2 * math.log2(self._hidden), tolerance=_SLACK)

    def is_certified(self, load: float) -> bool:
        """Whether the exponent is proved negative at this load, for every correlation matrix."""
        K, (xs, shifts, _) = self._hidden, self._choice(load)
        with balls.precision(20):
            columns = list(zip(self._degrees, self._independent_chances(), *self._factors(), strict=True))
            for bottom, top, caps, chosen, b in zip(_BOTTOMS, _TOPS, self._caps.tolist(), xs, shifts, strict=True):
                if not (0 < chosen <= 1 and 0 <= b <= bottom):
                    return False
                x, growth, doubled = Ball(chosen), Ball(b).expm1(), Ball(1)
                for cap, (t, chance, fixed, growing) in zip(caps, columns, strict=True):
                    if cap != 1 and not (chance < cap and _divergence(Ball(cap), chance) > top):
                        return False
                    doubled += cap * (fixed + growing * growth) * x**t
                if self._has_tail:
                    doubled += (1 + growth) * x ** (_MOST_TERMS + 1) / math.factorial(_MOST_TERMS + 1)
                if not (K / x).log() - Ball(b) / K + load * (doubled / 2).log() < 0:
                    return False
        return True


def _caps(chances: Floats) -> Floats:
    """Just above the largest p whose relative entropy to each chance is at most each cell's top."""
    low, high = np.tile(chances, (len(_TOPS), 1)), np.ones((len(_TOPS), len(chances)))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_past = rel_entr(middle, chances) + rel_entr(1 - middle, 1 - chances) > _TOPS[:, None] + _SLACK
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return high


def _divergence(p: Ball, chance: Ball) -> Ball:
    return p * (p / chance).log() + (1 - p) * ((1 - p) / (1 - chance)).log()
