"""The usual baselines: gradient descent on a smooth surrogate, and least action. A step is one pass."""

from collections.abc import Callable

import numpy as np

from capacitas.model.rules import Quorum
from capacitas.numerics.types import Floats
from capacitas.training.certificates import Findings
from capacitas.training.coordinates import Whitened
from capacitas.training.kernels import gradient as kernel
from capacitas.training.kernels.lanes import LANES
from capacitas.training.kernels.least_action import Epochs, run_epochs
from capacitas.training.kernels.tiles import Integers, aligned_zeros
from capacitas.training.problem import Problem
from capacitas.training.trainers.pacing import anneal_lengths, portions
from capacitas.training.trainers.table import fitted
from capacitas.training.trainers.tiling import anneal_once, tiled

_GRADIENT, _ACTION = fitted("gradient"), fitted("least action")


def descend(problem: Problem) -> Findings:
    """Adam on tanh units that sharpen towards signs, restarted until the budget ends."""
    whitened = Whitened(problem)
    tiles = tiled(whitened)
    moments, soft = aligned_zeros(2, len(tiles.weights)), aligned_zeros(problem.machine.hidden, LANES)
    votes = _quorums(problem).astype(np.float32)

    def run(times: Floats) -> int:
        widths = _GRADIENT["last_width"] ** times
        schedule = np.column_stack([widths, _GRADIENT["rate"] * widths]).astype(np.float32)
        return kernel.descend(tiles, votes, schedule, moments[0], moments[1], soft)

    for length in anneal_lengths(problem.budget, _GRADIENT["steps"]):
        moments[:] = 0
        yield anneal_once(whitened, tiles, length, run)


def annealed_least_action(problem: Problem) -> Findings:
    """Corrections overshoot the boundary by a margin that shrinks; each anneal starts afresh."""
    first, last = _ACTION["first_margin"], _ACTION["last_margin"]
    return _by_least_action(problem, lambda t: first * (last / first) ** t, _ACTION["reflection"])


def least_action(problem: Problem) -> Findings:
    """The perceptron rule on the chosen units, at a constant rate and with no restart."""
    return _by_least_action(problem, np.ones_like, reflection=0.0)


def _quorums(problem: Problem) -> Integers:
    """The right votes that the labels −1 and +1 need; zeros for a product, the baselines' only other rule."""
    rule = problem.machine.channel.rule
    return np.array([rule.quorum(label) if isinstance(rule, Quorum) else 0 for label in (-1, 1)], dtype=np.int64)


def _by_least_action(problem: Problem, rates: Callable[[np.ndarray], np.ndarray], reflection: float) -> Findings:
    whitened = Whitened(problem)
    epochs = Epochs(
        patterns=whitened.table(np.float32),
        labels=problem.labels.astype(np.float32),
        quorums=_quorums(problem),
        edges=whitened.weight_edges(),
        firsts=whitened.first_columns(),
        weights=whitened.random_weights().astype(np.float32),
        fields=np.zeros(problem.machine.hidden, dtype=np.float32),
        order=np.arange(len(problem.labels), dtype=np.int64),
        random_state=problem.rng.integers(2**63, size=1, dtype=np.uint64),
    )
    for length in anneal_lengths(problem.budget, _ACTION["steps"]):
        errors = -1
        for times in portions(whitened, length):
            taken, errors = run_epochs(epochs, rates(times).astype(np.float32), reflection)
            problem.budget.spend(taken)
            if errors == 0:
                break
        yield whitened.restore(epochs.weights)
        if reflection or errors == 0:
            epochs.weights[:] = whitened.random_weights()
