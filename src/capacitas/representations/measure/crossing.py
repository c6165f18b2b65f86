"""Where the fraction stored crosses one half among a measurement's sizes, with a 95% interval."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from capacitas.numerics.estimate import Quantity
from capacitas.representations.measure.sizes import Sizes
from capacitas.trials.planner import Size
from capacitas.trials.statistics import Tally, Z, fit_threshold

# With no more items or inputs than this, one more is too long a step for a smooth curve.
COARSE_SIZE = 8
_POINTS_A_GAP = 200


class Crossing(NamedTuple):
    """A load in items per input. It is `interpolated` between whole sizes, or else a sigmoid's centre."""

    load: Quantity
    interpolated: bool


def crossing(sizes: Sizes, tallies: Mapping[Size, Tally]) -> Crossing:
    """By the sweep's fit where the sizes are fine enough and it succeeds, and otherwise by straight lines."""
    lines = _interpolated(sizes, tallies)
    if sizes.varying(lines.value) > COARSE_SIZE:
        ordered, is_projected = sorted(tallies, key=lambda size: size.load), sizes.is_projected(lines.value)
        # The curve has a kink where projection begins, so one side is fitted alone if the interval stays within it.
        whole = (sizes.items, sizes.inputs)
        side = [size for size in ordered if sizes.is_projected(size.load) == is_projected or size == whole]
        for chosen in (side, ordered) if 0 < len(side) < len(ordered) else (ordered,):
            stored, tried = zip(*((tallies[it].stored, tallies[it].instances) for it in chosen), strict=True)
            fit = fit_threshold([size.load for size in chosen], stored, tried)
            if not isinstance(fit, str) and (
                chosen is ordered or all(sizes.is_projected(load) == is_projected for load in fit.load)
            ):
                return Crossing(fit.load, False)
    return Crossing(lines, True)


def _interpolated(sizes: Sizes, tallies: Mapping[Size, Tally]) -> Quantity:
    """Straight lines between the sizes, which end at all stored with no items, and at none with no inputs.

    The interval inverts a score test on those lines. The fraction is taken to fall with the load, so it starts after
    the last position that is surely above one half, and ends at the first that is surely below.
    """
    ordered = sorted(tallies, key=lambda size: size.load)
    stored, tried = np.array([(tallies[it].stored, tallies[it].instances) for it in ordered], dtype=float).T
    nodes = np.array([0, *(round(sizes.position(size.load)) for size in ordered), sizes.items + sizes.inputs])
    fractions = np.r_[1, isotonic_regression(stored / tried, weights=tried, increasing=False).x, 0]
    # Agresti and Coull's variance, which does not vanish where all trials ended alike.
    shrunk = (stored + Z**2 / 2) / (tried + Z**2)
    variances = np.r_[0, np.minimum(shrunk * (1 - shrunk) * (1 + Z**2 / tried), 0.25) / tried, 0]

    share = np.linspace(0, 1, _POINTS_A_GAP + 1)[1:]
    positions, excess = (
        (np.outer(it[:-1], 1 - share) + np.outer(it[1:], share)).ravel() for it in (nodes, fractions - 0.5)
    )
    half_width = Z * np.sqrt(np.outer(variances[:-1], (1 - share) ** 2) + np.outer(variances[1:], share**2)).ravel()
    # Nothing is known between sizes that are not neighbours, so a limit that falls there moves out to a tried one.
    is_known = np.repeat((np.diff(nodes) == 1) | _is_beyond_the_ends(sizes, nodes), _POINTS_A_GAP)
    is_known[_POINTS_A_GAP - 1 :: _POINTS_A_GAP] = True
    low = positions[(excess > half_width) & is_known].max(initial=0)
    below = positions[(excess < -half_width) & is_known].min()
    level = np.r_[np.interp(-0.5, -fractions, nodes), np.interp(0.5, fractions[::-1], nodes[::-1])].mean()
    # With no inputs the load is infinite, so if no trials are surely below one half there is no upper limit.
    ends = (float(it) for it in (level, min(low, level), max(below, level)))
    return Quantity(*(sizes.load_at(it) if it < nodes[-1] else math.inf for it in ends))


def _is_beyond_the_ends(sizes: Sizes, nodes: np.ndarray) -> np.ndarray:
    return (nodes[1:] <= 2) | (nodes[:-1] >= nodes[-1] - sizes.fewest_inputs)
