"""The capacity with 1, 2, 3, … steps of replica symmetry breaking, and its limit. See docs/replica-steps.md.

With k steps it is the minimum of s S / (−E) over k overlaps and k weights. Each solution starts from the one
with a step fewer.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, logit

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import SOLVER_ERROR
from capacitas.numerics.types import Floats
from capacitas.numerics.valley import descend
from capacitas.progress import tracked
from capacitas.theory.channels.laws import law_of
from capacitas.theory.field.effective import EffectiveField, has_one_field
from capacitas.theory.method import Caveat, Evaluation, Solution
from capacitas.theory.rsb import parisi
from capacitas.theory.rsb.grids import extrapolated

_ROUNDS = 12
_UNBROKEN = "No symmetry is broken, since the problem is that of a perceptron with a margin of 0 or more."
_NO_GAIN = "Within the error, nothing is gained by more than {} steps."
_EXTRAPOLATED = "Extrapolated from 1 to {} steps; the error is mostly that of doing so."


class Accuracy(NamedTuple):
    """What a recursion's grids can resolve, relative to the capacity.

    Starts are compared at the fineness `rough`, the search ends at 1, and the value is taken at this `fineness`.
    The limit is extrapolated from this many `steps`.
    """

    tolerance: float
    least_gain: float
    most_slack: float
    fineness: float
    most_flaw: float
    steps: int
    rough: float = 1


@dataclass(frozen=True)
class Recursion(ABC):
    """Parisi's recursion for one machine."""

    machine: Machine
    accuracy: ClassVar[Accuracy]

    @property
    @abstractmethod
    def error(self) -> float:
        """The relative error that finer grids would not show."""

    @abstractmethod
    def load_at(self, gaps: Floats, weights: Floats, fineness: float = 1) -> float:
        """The load at which the free energy with these gaps and weights changes sign. NaN if it cannot be computed."""


class OneField(Recursion):
    """For a machine with one effective field."""

    accuracy = Accuracy(tolerance=1e-10, least_gain=1e-11, most_slack=1e-7, fineness=1.5, most_flaw=1e-7, steps=7)

    @property
    def error(self) -> float:
        return 2 * EffectiveField.of(self.machine).kernel.error

    def load_at(self, gaps: Floats, weights: Floats, fineness: float = 1) -> float:
        field = EffectiveField.of(self.machine)
        kernel_slope = field.kernel_slope.value
        variances = -np.diff(np.concatenate([[1], field.kernel.noise(gaps), [0]]))
        if variances[1:].min() <= 0:
            return math.nan
        energy = parisi.energy(-field.margin, variances, weights / kernel_slope, fineness)
        return kernel_slope * parisi.entropy(gaps, weights) / (-energy * field.units)


class Steps(NamedTuple):
    """A k-RSB capacity, and where it is reached: the gaps 1 − q, falling, and the weights w, rising.

    It has fewer of them than its number of steps if the further steps gain nothing.
    """

    load: Estimate
    gaps: Floats
    weights: Floats


def never_breaks(machine: Machine) -> bool:
    """Whether replica symmetry holds up to the capacity."""
    return has_one_field(machine) and EffectiveField.of(machine).is_convex


def capacity(recursion: Recursion, steps: int) -> Solution:
    """The capacity, with each step's overlap q and weight w."""
    load, gaps, weights = solve(recursion, steps)
    pairs = list(zip((1 - gaps).tolist(), weights.tolist(), strict=True)) or [(1.0, 0.0)]
    suffixes = [""] if steps == 1 else range(1, steps + 1)
    parameters = {
        f"{name}{suffix}": value
        for suffix, pair in zip(suffixes, pairs, strict=False)
        for name, value in zip("qw", pair, strict=True)
    }
    note = _UNBROKEN if never_breaks(recursion.machine) else _NO_GAIN.format(len(gaps))
    return Solution(load, parameters=parameters, notes=(note,) * (len(gaps) < steps), evaluation=Evaluation.GRIDS)


def full_capacity(recursion: Recursion) -> Solution:
    """The `limit`, with the capacity at each number of steps."""
    steps = recursion.accuracy.steps
    if never_breaks(recursion.machine):
        return Solution(solve(recursion, 0).load, notes=(_UNBROKEN,))
    load = limit(recursion, steps)
    loads = {f"{k}rsb": solve(recursion, k).load.value for k in range(1, steps + 1)}
    return Solution(load, parameters=loads, notes=(Caveat(_EXTRAPOLATED.format(steps)),))


@lru_cache(maxsize=256)
def solve(recursion: Recursion, steps: int) -> Steps:
    """The capacity with this many steps. It is never above that with one fewer."""
    if steps == 0:
        return Steps(law_of(recursion.machine).mean().reciprocal(), np.empty(0), np.empty(0))
    below = solve(recursion, steps - 1)
    if never_breaks(recursion.machine) or len(below.gaps) < steps - 1:
        return below
    tolerance, least_gain, most_slack, fineness, most_flaw, _, rough = recursion.accuracy
    # A gain is measured on the grids of the search.
    unit = below.load.value if steps == 1 else recursion.load_at(below.gaps, below.weights)
    log_load = partial(_log_load, recursion, unit, 1)
    rough_load = partial(_log_load, recursion, unit, rough)
    tried = [it for group in _starts(below) if (it := _tried(group, (rough_load, log_load), tolerance)) is not None]
    if not tried:
        raise ConvergenceError(f"step {steps} of symmetry breaking has overlaps too unequal to be computed")
    best = descend(log_load, min(tried, key=log_load), tolerance=tolerance, rounds=_ROUNDS)
    if best.slack > most_slack:
        raise ConvergenceError(f"step {steps} of symmetry breaking did not converge (residual {best.slack:.1e})")
    if best.value > -least_gain:
        # Gains dwindle step by step. If they stop at once, the next step lies beyond what the lattices can hold.
        if steps > 1 and (gain := solve(recursion, steps - 2).load.value / below.load.value - 1) > most_flaw:
            raise ConvergenceError(f"step {steps} of symmetry breaking was not found (the last one gained {gain:.1e})")
        return below._replace(load=Estimate(below.load.value, max(below.load.error, SOLVER_ERROR * below.load.value)))
    gaps, weights = _unpacked(best.point)
    # A minimiser is drawn to any flaw of the lattices, so the value is taken again on finer ones.
    load = recursion.load_at(gaps, weights, fineness)
    flaw = abs(unit * math.exp(best.value) / load - 1)
    if not flaw <= most_flaw:
        raise ConvergenceError(f"the integrals of step {steps} did not converge (residual {flaw:.1e})")
    error = load * (SOLVER_ERROR + flaw + best.slack + recursion.error)
    # A bound is the formula at its own parameters, so a step that gains nothing on these grids is dropped whole.
    return Steps(Estimate(load, error), gaps, weights) if load < below.load.value else below


def limit(recursion: Recursion, steps: int) -> Estimate:
    """The capacity with infinitely many steps. A staircase of k + 1 levels misses it by a multiple of (k + 1)^−4."""
    loads = [solve(recursion, k).load for k in tracked(range(steps + 1), "steps")]

    def from_step(k: int) -> float:
        # Over two steps, since they may go in turn to two ranges of the overlap.
        return extrapolated(loads[k].value, loads[k - 2].value, (k + 1) / (k - 1), order=4)

    value = from_step(steps)
    return Estimate(value, (loads[-1].value - value) / 2 + abs(value - from_step(steps - 1)) + 2 * loads[-1].error)


def _tried(starts: list[Floats], log_loads: Iterable[Callable[[Floats], float]], tolerance: float) -> Floats | None:
    """A round of descent from the best start, on the first grids that can compute one."""
    for log_load in log_loads:
        values = np.array([log_load(it) for it in starts])
        if np.isfinite(values).any():
            return descend(log_load, starts[np.nanargmin(values)], tolerance=tolerance, rounds=1).point
    return None


def _log_load(recursion: Recursion, unit: float, fineness: float, point: Floats) -> float:
    with np.errstate(all="ignore"):
        load = recursion.load_at(*_unpacked(point), fineness) if np.abs(point).max() < 40 else math.nan
    return math.log(load / unit) if 0 < load < math.inf else math.nan


def _starts(below: Steps) -> Iterator[list[Floats]]:
    """Groups of points with one step more than `below`. The minimum is sought from the best of each group."""
    _, gaps, weights = below
    k = len(gaps)
    if k == 0:
        for trial_gaps in ((0.99, 0.8), np.geomspace(0.5, 1e-9, 20)):
            tried = product(trial_gaps, np.geomspace(0.3, 3000, 13))
            yield [_packed(np.array([gap]), np.array([rise / gap])) for gap, rise in tried]
        return
    tried = product(np.geomspace(0.3, 1e-3, 6), (1.2, 2, 4, 10))
    yield [
        _packed(np.append(gaps, gaps[-1] * shrink), np.append(weights, weights[-1] * rise)) for shrink, rise in tried
    ]
    # A step is split in two, at a new gap above its own. Steps gather at the two ends of the range.
    edges = np.append(1, gaps)
    for i in sorted({0, max(k - 2, 0), k - 1}):
        shares = product((0.15, 0.4, 0.7), (1.05, 1.2, 1.5))
        yield [
            _packed(
                np.insert(gaps, i, edges[i + 1] ** share * edges[i] ** (1 - share)),
                np.insert(weights, i, max(weights[i] / rise, np.sqrt(weights[i] * weights[i - 1]) * (i > 0))),
            )
            for share, rise in shares
        ]


def _unpacked(point: Floats) -> tuple[Floats, Floats]:
    """Any real `point` gives ordered gaps and weights, and its first entry reaches the boundary q₀ = 0 smoothly."""
    for_gaps, for_weights = np.split(point, 2)
    gaps = np.append(math.exp(-(for_gaps[0] ** 2)), expit(for_gaps[1:])).cumprod()
    return gaps, np.append(math.exp(for_weights[0]), 1 + np.exp(for_weights[1:])).cumprod()


def _packed(gaps: Floats, weights: Floats) -> Floats:
    first_gap, first_weight = math.sqrt(-math.log(gaps[0])), math.log(weights[0])
    return np.r_[first_gap, logit(gaps[1:] / gaps[:-1]), first_weight, np.log(weights[1:] / weights[:-1] - 1)]
