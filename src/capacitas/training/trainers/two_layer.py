"""Annealed TAP for an MLP. It trains ReLU or sign units, which GELU and tanh become on large fields."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, cycle, islice

import numpy as np

from capacitas.model.arrays import row_chunks
from capacitas.model.machines import Committee
from capacitas.numerics.types import Floats
from capacitas.training.certificates import Findings
from capacitas.training.coordinates import Whitened
from capacitas.training.kernels import two_layer as kernel
from capacitas.training.kernels.lanes import LANES
from capacitas.training.kernels.tiles import Singles, aligned_zeros
from capacitas.training.problem import Problem
from capacitas.training.trainers import exact, tap
from capacitas.training.trainers.pacing import anneal_lengths
from capacitas.training.trainers.table import fitted
from capacitas.training.trainers.tiling import anneal_once, tiled

# GELU and ReLU differ by less than this.
_GELU_GAP = 0.17
_FIT = fitted("two layers")


def anneal(problem: Problem) -> Findings:
    """Independent anneals until the budget ends."""
    machine = problem.machine
    return _as_signs(problem) if machine.activation == "tanh" or machine.hidden == 1 else _as_relus(problem)


def _as_relus(problem: Problem) -> Findings:
    whitened, K = Whitened(problem), problem.machine.hidden
    tiles, (rank,) = tiled(whitened), whitened.view_ranks
    count, factors = len(tiles.patterns), whitened.row_factors()
    # ReLU lets a pattern be rescaled, if the input of the output's bias is rescaled with it.
    unit, constants = float(np.sqrt(np.mean(factors * factors))), aligned_zeros(count, LANES)
    constants.reshape(-1)[: tiles.size] = factors / unit
    # With more units than inputs the overlaps are singular, and the units crowd each other.
    learning, crowding = (K, 1.0) if rank > K else (0, 1 + K / (2 * rank))
    shapes = (2,), (learning,) * 2, (count, K, LANES), (count, K, LANES), (count, 2, LANES), (K, LANES), (K * rank,)
    arrays = [aligned_zeros(*shape) for shape in shapes]
    state = kernel.State(aligned_zeros(K), fitted("two layers", K)["common_cut"], constants, *arrays)
    usual = min(_FIT["least_steps"] + _FIT["steps"] * math.sqrt(K * rank), _FIT["most_steps"])
    lengths = anneal_lengths(problem.budget, usual)
    for length, signs in zip(lengths, _output_signs(problem), strict=False):
        state.signs[:] = signs
        for array in arrays:
            array[:] = 0
        units = anneal_once(whitened, tiles, length, lambda t: kernel.iterate(tiles, state, _schedule(t, crowding)))
        units, bias = unit * units, float(state.output_bias[kernel.BEST_BIAS])
        scale = 1.0
        if problem.machine.activation == "gelu":
            outputs = [y * (np.maximum(fields, 0) @ signs + bias) for fields, y in _fields(problem, units)]
            scale = 2 * _GELU_GAP * K / _least_positive(outputs)
        yield from problem.proposed(scale * units, signs / scale, bias)


def _output_signs(problem: Problem) -> Iterator[Floats]:
    """Random labels are best stored by a few more units of the commoner label's sign. Others may need any number."""
    K, commoner = problem.machine.hidden, 1.0 if problem.labels.sum() > 0 else -1.0
    usual, fewer = (K - 1) // 2, max((K - 3) // 2, 0)
    counts = [usual, K - usual] * 3 + [fewer, K - fewer, K // 2]
    return (np.where(np.arange(K) < count, -commoner, commoner) for count in cycle(counts))


def _schedule(t: Floats, crowding: float) -> Singles:
    rows = np.empty((len(t), kernel.COLUMNS), dtype=np.float32)
    rows[:, kernel.NOISE_LEVEL] = _FIT["last_noise"] + _FIT["excess_noise"] * (1 - t) ** _FIT["cooling_power"]
    rows[:, kernel.FIRMNESS] = 0.999 - _FIT["softening"] * t ** _FIT["firmness_power"]
    rows[:, kernel.SHIFT] = _FIT["last_margin"] * t
    rows[:, kernel.RATE] = (_FIT["first_rate"] + _FIT["rate_rise"] * t) / crowding
    rows[:, kernel.ONSAGER] = _FIT["first_onsager"] + _FIT["onsager_rise"] * t
    return rows


def _as_signs(problem: Problem) -> Findings:
    """A majority with biases, in which the commoner label wins a tie. Other quorums get one short anneal each."""
    K = problem.machine.hidden
    majority = (K + 1) // 2 if problem.labels.sum() > 0 else K // 2 + 1
    # A vote costs K² for each pattern, so a wide network first tries as few units as have a weight for each pattern.
    if 2 * (few := (len(problem.labels) // problem.patterns.shape[1] + int(_FIT["spare_units"])) | 1) < K:
        yield from islice(_as_committee(problem, few, few // 2 + 1), 1)
    usual = _as_committee(problem, K, majority)
    yield from islice(usual, 3)
    for quorum in sorted({1, K + 1 - majority, K} - {majority}):
        yield from islice(_as_committee(problem, K, quorum), 1)
    yield from usual


def _as_committee(problem: Problem, K: int, quorum: int) -> Findings:
    """For the first K tanh units, or for one unit of any activation, which can act as a perceptron."""
    idle = (0, problem.machine.hidden - K)
    signs = replace(problem, machine=Committee(K, wiring="full", bias=True, threshold=quorum))
    for units in chain(exact.decide(signs) if K == 1 else (), tap.anneal(signs)):
        if isinstance(units, np.ndarray):
            # The field of the last unit whose vote a pattern needs.
            deciding = [y * np.sort(fields, axis=1)[:, -quorum] for fields, y in _fields(problem, units)]
            # Those units' tanh then falls short of 1 by under 0.3 in all.
            scale = (1 + math.log(K)) / _least_positive(deciding)
            weights, output_weights = np.pad(scale * units, [idle, (0, 0)]), np.pad(np.ones(K), idle)
            yield from problem.proposed(weights, output_weights, K + 1 - 2 * quorum if K > 1 else -0.5)


def _fields(problem: Problem, units: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Some patterns' fields at a time, with their labels."""
    (view,) = problem.views
    for rows in row_chunks(len(problem.labels), max(units.shape)):
        yield view.rows(rows) @ units.T, problem.labels[rows]


def _least_positive(parts: list[Floats]) -> float:
    values = np.concatenate(parts)
    return float(values[values > 0].min(initial=1.0))
