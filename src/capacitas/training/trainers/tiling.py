"""Lay a problem out in tiles, and anneal a tile kernel on it."""

from collections.abc import Callable

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.training.coordinates import Coordinates
from capacitas.training.kernels.lanes import FOLDED, LANES
from capacitas.training.kernels.tiles import Tiles, aligned_zeros
from capacitas.training.trainers.pacing import portions


def tiled(coordinates: Coordinates) -> Tiles:
    """The problem in tiles, with zero weights."""
    problem = coordinates.problem
    m, K, weights = len(problem.labels), problem.machine.hidden, sum(coordinates.ranks)
    count = -(-m // LANES)
    patterns, labels = aligned_zeros(count, sum(coordinates.view_ranks), LANES), aligned_zeros(count, LANES)
    for rows, columns, values in coordinates.chunks():
        tile, lane = np.divmod(np.arange(rows.start, rows.stop), LANES)
        patterns[tile, columns, lane] = values
    labels.reshape(-1)[:m] = problem.labels
    return Tiles(
        patterns=patterns,
        labels=labels,
        size=m,
        edges=coordinates.weight_edges(),
        firsts=coordinates.first_columns(),
        weights=aligned_zeros(weights),
        best_weights=aligned_zeros(weights),
        fewest_errors=np.zeros(1, dtype=np.int64),
        fields=aligned_zeros(K, LANES),
        coefficients=aligned_zeros(K, LANES),
        partial_sums=aligned_zeros(weights, FOLDED),
        gradient=aligned_zeros(weights),
    )


def restart(coordinates: Coordinates, tiles: Tiles) -> None:
    """Draw random weights, and forget the best."""
    tiles.weights[:] = tiles.best_weights[:] = coordinates.random_weights()
    tiles.fewest_errors[0] = tiles.size


def anneal_once(coordinates: Coordinates, tiles: Tiles, length: int, run: Callable[[Floats], int]) -> Floats:
    """From random weights, call `run(times)`, which returns the steps it took. Gives the best weights seen."""
    restart(coordinates, tiles)
    for times in portions(coordinates, length):
        coordinates.problem.budget.spend(run(times))
        if tiles.fewest_errors[0] == 0:
            break
    return coordinates.restore(tiles.best_weights)
