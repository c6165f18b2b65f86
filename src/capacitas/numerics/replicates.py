"""Error bars from repeating a whole calculation: once on coarser rules, and on several scramblings if it samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from capacitas.numerics.estimate import Estimate
from capacitas.numerics.saddle import stationary_point
from capacitas.numerics.types import Floats
from capacitas.progress import tracked

SCRAMBLINGS = 8
# Student's t with seven degrees of freedom passes 4 once in 200 times.
STANDARD_ERRORS = 4
# What the solvers' tolerances leave, relative to the value.
SOLVER_ERROR = 1e-8
_COARSENING = 0.6


@dataclass(frozen=True)
class Resolution:
    """Factors on the usual numbers of `nodes` and of `samples`, and which scrambling to sample."""

    nodes: float = 1.0
    samples: float = 1.0
    seed: int = 0


def resolutions(*, is_sampled: bool, effort: int = 1) -> list[Resolution]:
    """The coarse resolution, then the fine ones. `combine` takes their results in this order."""
    seeds = range(SCRAMBLINGS if is_sampled else 1)
    return [Resolution(_COARSENING * effort, effort), *(Resolution(effort, effort, seed) for seed in seeds)]


def combine(values: Sequence[float], *, floor: float = SOLVER_ERROR) -> Estimate:
    """The mean of the fine values. Its error adds the change on coarsening, four standard errors and a `floor`."""
    coarse, *fine = values
    mean = math.fsum(fine) / len(fine)
    scatter = float(np.std(fine, ddof=1)) / math.sqrt(len(fine)) if len(fine) > 1 else 0.0
    return Estimate(mean, float(abs(coarse - fine[0])) + STANDARD_ERRORS * scatter + floor * abs(mean))


def stationary_value(
    build: Callable[[Resolution], Callable[[Floats], float]],
    start: Sequence[float],
    signs: Sequence[int],
    *,
    is_sampled: bool,
    effort: int = 1,
) -> tuple[Estimate, Floats]:
    """The value of a function at its `stationary_point`, and that point.

    The value is flat there, so small samples of their own find the point. The coarse value is taken at a rougher point
    than the fine ones, which puts the cost of that shortcut into the error.
    """
    coarse, *fine = resolutions(is_sampled=is_sampled, effort=effort)
    rough = stationary_point(build(Resolution(coarse.nodes, effort / 8, SCRAMBLINGS)), start, signs)
    point = stationary_point(build(Resolution(effort, effort / 4, SCRAMBLINGS + 1)), list(rough), signs)
    return combine([build(coarse)(rough), *(build(each)(point) for each in tracked(fine, "samples"))]), point
