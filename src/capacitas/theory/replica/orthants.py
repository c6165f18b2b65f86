"""The chance of a right output for correlated fields: the sum over internal representations of a full machine.

Fields have the means given, one row a unit, and noise of variance 1 across the units and `ratio` along their sum. That
is independent noise plus a common shift ω of variance v = (ratio − 1)/K. Where v < 0, ω runs along a vertical line in
the complex plane. The line is laid through the integrand's saddle, so tiny chances keep their relative accuracy.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx, expit, wofz

from capacitas.errors import ConvergenceError
from capacitas.numerics.gaussian import inverse_mills, log_density
from capacitas.numerics.types import Floats
from capacitas.theory.channels import counts

_STEP, _REACH = 0.9, 5.7
_MOST_NODES = 5000


class Projection(NamedTuple):
    """The nearest fields with the wanted signs are the means, plus v × `push`, plus what each sign then needs."""

    push: Floats
    squared_distance: Floats


def project(means: Floats, signs: Floats, ratio: float) -> Projection:
    """Project in the noise's own metric. `signs` is a column, in which 0 leaves a unit free. `means` must ascend."""
    v = (ratio - 1) / len(means)
    # The shift t solves t = v × (the pushes needed after t), which is monotone and linear between the points −mean.
    pushed_with = np.tri(len(means)) * (signs.T > 0) + np.tri(len(means)).T * (signs.T < 0)
    excess = v * pushed_with - np.diag(1 + v * pushed_with.sum(axis=1))
    bound = signs[:, 0] != 0
    is_pushed, fields = (signs * excess)[bound] @ means > 0, means[bound]
    push = -np.einsum("up,up->p", is_pushed, fields) / (1 + v * np.count_nonzero(is_pushed, axis=0))
    fields += v * push
    fields *= is_pushed
    return Projection(push, np.einsum("up,up->p", fields, fields) + v * push**2)


def easiest_signs(run: range, hidden: int) -> Floats:
    """For ascending fields, the signs that give one of `run` positive units most cheaply, as a column."""
    rank = np.arange(hidden, 0, -1)[:, None]
    return 1.0 * (rank <= run.start) - (rank > run[-1])


class Walls(NamedTuple):
    """How hard each sign's wall at 0 presses on each unit, at each node of the line, given that the output is right.

    `rising` is a positive unit's share of the slope of ln P in its mean, and `falling` a negative one's, negated. They
    have the shape (units, nodes, columns). The units' means there are `fields` + i `heights`, one height a node.
    """

    log_chance: Floats
    fields: Floats
    heights: Floats
    rising: counts.Weights
    falling: counts.Weights


def walls_of_run(means: Floats, run: range, ratio: float, nodes: float) -> Iterator[tuple[slice, Walls]]:
    """The walls given a number of positive fields in `run`, a few columns at a time. Each column must ascend."""
    line = shift_line(len(means), ratio, nodes, len(run) - 1)
    push = project(means, easiest_signs(run, len(means)), ratio).push
    for part, walls in line.walls(means + line.v * push, push, run):
        yield part, walls._replace(log_chance=walls.log_chance - line.v * push[part] ** 2 / 2)


def log_chance_of_counts(means: Floats, runs: Sequence[range], ratio: float, nodes: float) -> tuple[Floats, Floats]:
    """ln P(the number of positive fields is in one of `runs`), and its gradient. Columns of `means` must ascend."""
    logs, gradients = np.empty((len(runs), means.shape[1])), np.empty((len(runs), *means.shape))
    for index, run in enumerate(runs):
        for part, walls in walls_of_run(means, run, ratio, nodes):
            logs[index, part] = walls.log_chance
            gradients[index, :, part] = (walls.rising.sum(axis=1) - walls.falling.sum(axis=1)).real
    total = np.logaddexp.reduce(logs)
    return total, (np.exp(logs - total)[:, None] * gradients).sum(axis=0)


def shift_line(hidden: int, ratio: float, nodes: float, free: int = 0) -> "_RealLine | VerticalLine":
    """The rule for the common shift. It can stop sooner if the signs of some units are `free`."""
    fineness = nodes**0.25
    step = _STEP / fineness / math.sqrt(max(ratio, 1))
    last = math.ceil(_REACH * fineness / math.sqrt(min(ratio, 1)) / step)
    if last > _MOST_NODES:
        raise ConvergenceError(f"the solver strayed to gaps in the ratio {ratio:.1e}, where no integral can be done")
    v = (ratio - 1) / hidden
    if v >= 0:
        u = step * np.arange(-last, last + 1)
        return _RealLine(v, math.sqrt(v) * u, math.log(step) + log_density(u))
    # The integrand is Hermitian, so half of the line is enough.
    u = step * np.arange(last + 1)
    y, weights = math.sqrt(-v) * u, step * np.where(u > 0, 2, 1) * np.exp(log_density(math.sqrt(ratio) * u))
    if free:
        # A free unit's factor falls as e^(−y²/2) unless it is near 0. Nodes fade out, to keep the sum continuous.
        weights *= -np.expm1(np.minimum(ratio * u**2 + 2 * free * np.log1p(y**2) - (_REACH * fineness) ** 2, 0))
    return VerticalLine(v, y[weights > 0], weights[weights > 0])


class _RealLine(NamedTuple):
    """The trapezoid rule for a real shift. `walls` takes the fields `x` at the saddle."""

    v: float
    offsets: Floats
    log_weights: Floats

    def walls(self, x: Floats, push: Floats, run: range) -> Iterator[tuple[slice, Walls]]:
        for part in counts.chunks(len(push), len(x) * len(self.offsets)):
            fields = x[:, None, part] + self.offsets[:, None]
            tails = _Tails.at(fields)
            logs, scores = counts.log_chance_of_run(run, tails.log_odds)
            logs += self.log_weights[:, None] - push[part] * self.offsets[:, None]
            total, plus = np.logaddexp.reduce(logs), expit(tails.log_odds) + scores
            shares = np.exp(logs - total)
            yield part, Walls(total, fields, np.zeros(1), shares * plus * tails.up, shares * (1 - plus) * tails.down)


class VerticalLine(NamedTuple):
    """The same for an imaginary shift iy. Each unit's factor grows as e^(y²/2), which `weights` has absorbed."""

    v: float
    offsets: Floats
    weights: Floats

    def walls(self, x: Floats, push: Floats, run: range) -> Iterator[tuple[slice, Walls]]:
        y, tails = self.offsets, _Tails.at(x)
        tilted, payoffs, log_scale = counts.exponential_tilt(run, tails.log_odds)
        plus, minus = expit(tilted), expit(-tilted)
        # The likelier sign has what the rarer leaves of e^(−y²/2), so each sign's weight mixes those two.
        is_up, bell = x > 0, np.exp(-(y[:, None] ** 2) / 2) + 0j
        of_bell = np.array([plus * is_up, minus * ~is_up]) / (1 - tails.rare)
        of_rare = np.array([plus * ~is_up, minus * is_up]) - tails.rare * of_bell
        of_bell, of_rare, slopes = (
            it[:, :, None] + 0j for it in (of_bell, of_rare, np.array([plus * tails.up, minus * tails.down]))
        )
        rare_tail, payoff = _RareTail(x, y), payoffs[:, None].astype(np.complex128)
        for part in counts.chunks(len(push), len(x) * len(y) // 2):
            density = _waves(x[:, part], y)
            signs = of_rare[..., part] * (density * rare_tail[part])
            signs += of_bell[..., part] * bell
            total, rising, falling = counts.sum_over_signs(signs[0], signs[1], payoff[..., part], run)
            weights = self.weights[:, None] * _waves(push[part], y)
            chance = (weights * total).sum(axis=0).real
            density *= weights * (1 / chance)
            for pressure, slope in zip((rising, falling), slopes[..., part], strict=True):
                pressure *= density
                pressure *= slope
            yield part, Walls(np.log(chance) + log_scale[part], x[:, None, part], y, rising, falling)


class _Tails(NamedTuple):
    """For fields x with unit noise: the log odds of +, the rarer sign's chance, φ(x)/Φ(x) and φ(x)/Φ(−x)."""

    log_odds: Floats
    rare: Floats
    up: Floats
    down: Floats

    @classmethod
    def at(cls, x: Floats) -> "_Tails":
        steep = inverse_mills(-np.abs(x))
        log_rare = log_density(x) - np.log(steep)
        rare = np.exp(log_rare)
        gentle, is_up = steep * rare / (1 - rare), x > 0
        log_odds = np.copysign(np.log1p(-rare) - log_rare, x)
        return cls(log_odds, rare, np.where(is_up, gentle, steep), np.where(is_up, steep, gentle))


class _RareTail:
    """The rarer of Φ(x + iy) and Φ(−x − iy), over φ(x + iy), and over the same at y = 0.

    That is a ratio of Faddeeva functions. At each y it is fitted by a Chebyshev series in (|x| − c)/(|x| + c), so that
    a matrix product stands for the special function.
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        scale, degree = 4 + math.sqrt(y[-1]), 16 + math.ceil(min(y[-1], 100))

        def ratios(t: Floats) -> Any:
            size = scale * (1 + t[:, None]) / (1 - t[:, None]) / math.sqrt(2)
            return wofz(1j * size - y / math.sqrt(2)) / erfcx(size)

        series = chebyshev.chebinterpolate(ratios, degree).T
        self._series = series.real.copy(), series.imag.copy()
        self._basis = chebyshev.chebvander(1 - 2 * scale / (np.abs(x) + scale), degree).swapaxes(1, 2)
        self._signs = np.where(x > 0, 1.0, -1.0)[:, None]

    def __getitem__(self, columns: slice) -> counts.Weights:
        """At these columns of x, with the nodes as a middle axis."""
        real, imaginary = (it @ self._basis[..., columns] for it in self._series)
        values = np.empty(real.shape, complex)
        values.real, values.imag = real, imaginary * self._signs[..., columns]
        return values


def _waves(x: Floats, y: Floats) -> counts.Weights:
    """e^(−ixy) for y in equal steps from 0, on an axis before the last. Doubling needs only one exponential."""
    waves = np.empty((*x.shape[:-1], len(y), x.shape[-1]), complex)
    waves[..., 0, :], factor, done = 1, np.exp(-1j * y[1] * x)[..., None, :], 1
    while done < len(y):
        more = min(done, len(y) - done)
        np.multiply(waves[..., :more, :], factor, out=waves[..., done : done + more, :])
        factor, done = factor * factor, done + more
    return waves
