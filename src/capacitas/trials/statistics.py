"""Intervals for a fraction, for the load at which it is one half, and for that load's limit. All are at 95%."""

import math
from collections.abc import Callable, Sequence
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, log_expit, log_ndtr, ndtri, softmax, xlogy

from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats

Z = float(ndtri(0.975))
_LOG_WIDTHS = (math.log(1e-6), math.log(10))
_GOLDEN = (math.sqrt(5) - 1) / 2
_MISFIT = 0.01
_FEW = 10
# A threshold's shift from its limit goes as 1/inputs for one unit, and as 1/√inputs where every unit must succeed.
_POWERS = np.linspace(0.5, 1, 6)


def _log_gumbel(u: Floats) -> Floats:
    return -math.log(2) * np.exp(-np.clip(u, -200, 200))


def _log_mirrored_gumbel(u: Floats) -> Floats:
    return np.log(-np.expm1(_log_gumbel(-u)))


# Curves F with F(0) = ½, as ln F(u) and ln(1 − F(−u)): two symmetric, and two that lean either way.
_LINKS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "probit": (log_ndtr, log_ndtr),
    "logit": (log_expit, log_expit),
    "loglog": (_log_gumbel, _log_mirrored_gumbel),
    "cloglog": (_log_mirrored_gumbel, _log_gumbel),
}


class Tally(NamedTuple):
    """How many trials ended in each outcome."""

    stored: int = 0
    impossible: int = 0
    undecided: int = 0

    @property
    def instances(self) -> int:
        """The number of trials."""
        return sum(self)

    @property
    def limits(self) -> tuple[float, float]:
        """Of the chance of `stored`."""
        chance = wilson(self.stored, self.instances)
        return chance.low, chance.high

    def plus(self, other: "Tally") -> "Tally":
        """The outcomes of both."""
        return Tally(*map(add, self, other))


class Sigmoid(NamedTuple):
    """The fraction stored is link((ln `load`.value − ln α) / `width`)."""

    load: Quantity
    width: float
    link: str

    def fraction(self, loads: Floats) -> Floats:
        """The fitted curve."""
        return np.exp(_LINKS[self.link][0](np.log(self.load.value / loads) / self.width))


class Trend(NamedTuple):
    """Thresholds that follow `limit` + `slope` / inputs ** `power`, and the χ² of that fit."""

    power: float
    limit: Quantity
    slope: float
    misfit: float


def wilson(successes: int, trials: int) -> Quantity:
    """Wilson's score interval for a binomial fraction."""
    centre, half_width = successes + Z**2 / 2, Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    low, high = ((centre + sign * half_width) / (trials + Z**2) for sign in (-1, 1))
    return Quantity(successes / trials, low if successes else 0.0, high if successes < trials else 1.0)


def fit_threshold(loads: Sequence[float], stored: Sequence[int], trials: Sequence[int]) -> Sigmoid | str:
    """The load at which half are stored, with its profile-likelihood interval; or the reason why there is none.

    The width and the link are both profiled out. A likelihood is blind to how the loads were chosen, so this holds for
    adaptive ones, and it still works where every load has stored all or nothing.
    """
    x, wins, total = np.log(loads), np.array(stored, dtype=float), np.array(trials, dtype=float)
    above, below = x[2 * wins > total], x[2 * wins < total]
    if not len(above):
        return "no load had more than half stored; try lower loads"
    if not len(below):
        return "no load had fewer than half stored; try higher loads"
    if above.min() > below.max():
        return "the fraction stored does not fall with the load"

    # The profile is mapped on the points and beyond them, then ever more finely at its minimum and at the two limits.
    span, marks = x.max() - x.min(), np.unique(x)
    centres = np.unique(np.r_[marks[0] - span, marks, (marks[1:] + marks[:-1]) / 2, marks[-1] + span])
    centres = centres[np.unique(np.linspace(0, len(centres) - 1, 40).round().astype(int))]
    saturated = -float(xlogy(wins, wins / total).sum() + xlogy(total - wins, 1 - wins / total).sum())
    # The usual drop of Z²/2 is a limit for many trials. With few near the transition it covers too seldom.
    drop = Z**2 / 2 * (1 + _FEW / max(total[wins * (total - wins) > 0].sum(), _FEW))
    rows = _profile(centres, x, wins, total)
    for refinement in range(6):
        centres, losses = rows[:2]
        deviance, freedom = 2 * (losses.min() - saturated), len(x) - 2
        # Where no link fits, the points scatter more than binomially about it, and the interval widens to match.
        dispersion = deviance / freedom if freedom > 0 and chdtrc(freedom, deviance) < _MISFIT else 1
        inside, best = np.flatnonzero(losses <= losses.min() + dispersion * drop), int(losses.argmin())
        if inside[0] == 0 or inside[-1] == len(centres) - 1:
            return "there are too few instances to place the transition"
        if refinement < 5:
            gaps = {best - 1, best, inside[0] - 1, inside[-1]}
            finer = np.concatenate([np.linspace(centres[gap], centres[gap + 1], 8)[1:-1] for gap in gaps])
            rows = np.hstack([rows, _profile(finer, x, wins, total)])
            rows = rows[:, rows[0].argsort()]

    # On a coarse grid the profile is flat and its minimum means nothing, so the likelihood's median is taken.
    low, high = centres[inside[0] - 1], centres[inside[-1] + 1]
    edges = np.linspace(low, high, 34)
    losses = _profile((edges[1:] + edges[:-1]) / 2, x, wins, total)[1]
    mass = np.r_[0, np.exp((losses.min() - losses) / dispersion).cumsum()]
    centre, _, width, link = _profile(np.interp([mass[-1] / 2], mass, edges), x, wins, total)[:, 0]
    return Sigmoid(Quantity(math.exp(centre), math.exp(low), math.exp(high)), float(width), list(_LINKS)[int(link)])


def _profile(centres: Floats, x: Floats, wins: Floats, total: Floats) -> Floats:
    """Rows of the centres, minus the log likelihood of the best curve through each, and that curve's width and link.

    It is one golden-section search over all centres and links at once; SciPy's takes one at a time.
    """

    def loss(log_widths: Floats) -> Floats:
        scaled = (centres[:, None] - x) * np.exp(-log_widths)[..., None]
        pairs = zip(scaled, _LINKS.values(), strict=True)
        return -np.array([up(u) @ wins + down(-u) @ (total - wins) for u, (up, down) in pairs])

    narrow, wide = (np.full((len(_LINKS), len(centres)), end) for end in _LOG_WIDTHS)
    kept = narrow + _GOLDEN * (wide - narrow)
    least = loss(kept)
    for _ in range(24):
        tried = narrow + wide - kept
        found = loss(tried)
        # The loss is level at the narrow end, so a tie goes to the wider curve.
        is_better = np.where(tried > kept, found <= least, found < least)
        dropped, kept, least = (
            np.where(is_better, kept, tried),
            np.where(is_better, tried, kept),
            np.minimum(found, least),
        )
        narrow, wide = np.where(dropped < kept, dropped, narrow), np.where(dropped < kept, wide, dropped)
    links, each = least.argmin(axis=0), np.arange(len(centres))
    return np.array([centres, least[links, each], np.exp(kept[links, each]), links])


def trends(inputs: Sequence[int], thresholds: Sequence[Quantity]) -> list[Trend]:
    """The weighted fits, one for each power that the thresholds do not rule out. A poor fit widens its interval."""
    y, errors = _values_and_errors(thresholds)
    fits = []
    for power in map(float, _POWERS):
        x = np.array(inputs) ** -power
        (slope, limit), covariance = np.polyfit(x, y, 1, w=1 / errors, cov="unscaled")
        misfit, freedom = float((((limit + slope * x - y) / errors) ** 2).sum()), len(x) - 2
        half_width = Z * math.sqrt(covariance[1, 1] * (misfit / freedom if chdtrc(freedom, misfit) < _MISFIT else 1))
        ends = float(limit - half_width), float(limit + half_width)
        fits.append(Trend(power, Quantity(float(limit), *ends), float(slope), misfit))
    # Where even the best power fits poorly, the differences between them show nothing.
    least = min(it.misfit for it in fits)
    return [it for it in fits if chdtrc(1, it.misfit - least) >= _MISFIT or chdtrc(freedom, least) < _MISFIT]


def extrapolate(inputs: Sequence[int], thresholds: Sequence[Quantity]) -> tuple[Quantity, float]:
    """The limit, whose interval holds those of all the `trends`, and the slope of a line in 1/inputs from there."""
    fits = trends(inputs, thresholds)
    limit = float(softmax([-it.misfit / 2 for it in fits]) @ [it.limit.value for it in fits])
    ends = limit, min(it.limit.low for it in fits), max(it.limit.high for it in fits)
    y, errors = _values_and_errors(thresholds)
    x = 1 / (np.array(inputs) * errors)
    return Quantity(*(max(it, 0.0) for it in ends)), float(x @ ((y - limit) / errors) / (x @ x))


def _values_and_errors(thresholds: Sequence[Quantity]) -> tuple[Floats, Floats]:
    values, low, high = np.array(list(map(tuple, thresholds))).T
    return values, (high - low) / (2 * Z)
