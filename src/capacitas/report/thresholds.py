"""What the tables of sweeps and of measurements share: a measured threshold, and its standing."""

import math
from collections.abc import Container

from capacitas.text import rounded
from capacitas.trials.sweep.results import Reach

_MEANINGS = {
    Reach.ESTIMATE: "estimate: every instance was decided, so this estimates where half can be stored at all.",
    Reach.LOWER_ESTIMATE: "lower-estimate: what this trainer reaches with this budget. The capacity may be higher.",
    Reach.UNRESOLVED: "unresolved: the transition lies beyond all sizes that can be tried; only a limit is known.",
}


def meanings_of(standings: Container[str | None]) -> list[str]:
    """A footnote for each."""
    return [meaning for standing, meaning in _MEANINGS.items() if standing in standings]


def interval_cells(value: float, low: float, high: float) -> tuple[str, str]:
    """A load and its interval, with more decimals if they are small or close."""
    if low == high:
        return rounded(value), ""
    places = max(3 if high - low > 0.005 else 5, 2 - math.floor(math.log10(high)))
    return f"{value:.{places}f}", f"{low:.{places}f} to {high:.{places}f}"
