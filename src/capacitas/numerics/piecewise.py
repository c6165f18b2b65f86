"""A function as Chebyshev series on pieces, whose edges find its kinks and jumps."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from capacitas.errors import ConvergenceError
from capacitas.numerics.types import Floats

_DEGREE = 32
# These include both ends, so no kink can hide between the last node and an edge.
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))


@dataclass(frozen=True, eq=False)
class Piecewise:
    """`series` has a column for each piece. `unresolved` are the places at which no series would fit."""

    edges: Floats
    series: Floats
    unresolved: tuple[float, ...] = ()

    def __call__(self, x: Floats) -> Floats:
        """The values, where the points along the last axis of `x` share a piece. Beyond the ends it is constant."""
        piece = np.searchsorted(self.edges[1:-1], x.mean(axis=-1, keepdims=True))
        low, high = self.edges[piece], self.edges[piece + 1]
        inside = np.clip((2 * x - low - high) / (high - low), -1, 1)
        return chebyshev.chebval(inside, self.series[:, piece], tensor=False)

    def jumps(self) -> Floats:
        """The change across each inner edge, relative to the values there."""
        before, after = self.series.sum(axis=0)[:-1], ((-1.0) ** np.arange(len(self.series)) @ self.series)[1:]
        return np.abs(after - before) / (np.abs(after) + np.abs(before) + 1e-300)

    def derivative(self) -> "Piecewise":
        """The slope within each piece. A jump between pieces leaves no trace in it."""
        return Piecewise(self.edges, chebyshev.chebder(self.series) * 2 / np.diff(self.edges))


def fit(
    function: Callable[[Floats], Floats], edges: Floats, *, tolerance: float, scale: float, finest: float, most: int
) -> Piecewise:
    """Halve the pieces until each fits to `tolerance` times the larger of `scale` and its own least value; then join
    neighbours that fit as one. No piece is halved below the width `finest`, and at most `most` are tried."""
    tried: dict[tuple[float, float], tuple[Floats, bool]] = {}

    def series_on(low: float, high: float) -> tuple[Floats, bool]:
        if (low, high) not in tried:
            values = function((low + high) / 2 + (high - low) / 2 * _NODES)
            series = _TO_SERIES @ values
            tried[low, high] = series, np.abs(series[-6:]).max() <= tolerance * max(scale, np.abs(values).min())
        return tried[low, high]

    pending, ends, unresolved = edges[:0:-1].tolist(), [float(edges[0])], []
    while pending:
        if len(tried) > most:
            raise ConvergenceError(f"a function is too rough near {ends[-1]:.6g} to be fitted to {tolerance:.0e}")
        low, high = ends[-1], pending[-1]
        if not series_on(low, high)[1]:
            if high - low > finest:
                pending.append((low + high) / 2)
                continue
            unresolved.append((low + high) / 2)
        ends.append(pending.pop())
    joined = ends[:2]
    for end in ends[2:]:
        if series_on(joined[-2], end)[1]:
            joined.pop()
        joined.append(end)
    series = np.transpose([series_on(*piece)[0] for piece in pairwise(joined)])
    # Past the degree that matters there is only rounding, which a derivative would magnify.
    needed = np.flatnonzero(np.abs(series).max(axis=1) > 1e-3 * tolerance * scale)
    return Piecewise(np.array(joined), series[: max(needed.max(initial=0) + 1, 2)], tuple(unresolved))
