"""Gradient descent on a smooth surrogate, the usual baseline. A step is one full-batch update."""

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.training.coordinates import Whitened
from capacitas.training.kernels import gradient as kernel
from capacitas.training.kernels.lanes import LANES
from capacitas.training.kernels.tiles import aligned_zeros
from capacitas.training.problem import Problem
from capacitas.training.registry import Findings
from capacitas.training.trainers.least_action import quorums
from capacitas.training.trainers.pacing import anneal_lengths
from capacitas.training.trainers.tiling import anneal_once, tiled


def descend(problem: Problem) -> Findings:
    """Adam on tanh units that sharpen towards signs, restarted until the budget ends."""
    whitened = Whitened(problem)
    tiles = tiled(whitened)
    moments, soft = aligned_zeros(2, len(tiles.weights)), aligned_zeros(problem.machine.hidden, LANES)
    votes = quorums(problem).astype(np.float32)

    def run(times: Floats) -> int:
        widths = 0.03**times
        schedule = np.column_stack([widths, 0.3 * widths]).astype(np.float32)
        return kernel.descend(tiles, votes, schedule, moments[0], moments[1], soft)

    for length in anneal_lengths(problem.budget, 3000):
        moments[:] = 0
        yield anneal_once(whitened, tiles, length, run)
