"""Adam with a cosine decay, as a baseline for units with an activation. A step is one gradient on all patterns."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from capacitas.training.certificates import Findings
from capacitas.training.coordinates import PrincipalAxes, Whitened
from capacitas.training.problem import Problem
from capacitas.training.trainers.pacing import anneal_lengths
from capacitas.training.trainers.quasi_newton import Descent, OverError
from capacitas.training.trainers.table import fitted

Array = NDArray[Any]

_FIT = fitted("adam")
_MEAN_MEMORY, _SQUARE_MEMORY = _FIT["mean_memory"], _FIT["square_memory"]
# A pattern counts as stored by this much, which is far more than float32's rounding.
_LEAST_OUTPUT = 1e-3


def _minimise(gradient: Callable[[Array, float], Array], point: Array, rate: float, length: int) -> None:
    """Move the `point` in place. Its `gradient` is also given the time, from 0 to 1, and may end the run."""
    means, squares = np.zeros_like(point), np.zeros_like(point)
    with suppress(OverError):
        for step in range(1, length + 1):
            time = (step - 1) / length
            slope = gradient(point, time)
            means += (1 - _MEAN_MEMORY) * (slope - means)
            squares += (1 - _SQUARE_MEMORY) * (slope * slope - squares)
            unbiased = math.sqrt(1 - _SQUARE_MEMORY**step) / (1 - _MEAN_MEMORY**step)
            point -= rate * unbiased * (1 + math.cos(math.pi * time)) / 2 * means / np.sqrt(squares + 1e-20)


def descend_fixed(problem: Problem) -> Findings:
    """For a committee, on the loss of `l-bfgs`. Its margin shrinks, and so does the blur of its slopes."""
    axes = PrincipalAxes(problem)
    # Only a wide look shows a ReLU unit that is off which way to go.
    blur = _FIT["relu_blur"] if problem.machine.activation == "relu" else 1.0

    def gradient(descent: Descent, point: Array, time: float) -> Array:
        margin = _FIT["margin"] * _FIT["margin_decay"] ** time
        return descent.loss(point, margin, blur=blur * _FIT["blur_decay"] ** time)[1]

    for length in anneal_lengths(problem.budget, _FIT["steps"]):
        descent = Descent(axes)
        _minimise(partial(gradient, descent), descent.point, _FIT["rate"] / math.sqrt(axes.table.shape[1]), length)
        yield axes.restore(*descent.best)


def descend(problem: Problem) -> Findings:
    """For an MLP, on whitened inputs."""
    whitened = Whitened(problem)
    factors = whitened.row_factors()
    unit = 1 / math.sqrt(np.mean(factors**-2.0))
    # Only ReLU would let each pattern keep a scale of its own.
    table = np.multiply(whitened.table(np.float32).T, unit / factors, dtype=np.float32, order="C")
    rate = _FIT["mlp_rate"] * math.sqrt(min(problem.machine.hidden, _FIT["most_units"]) / len(table))
    for length in anneal_lengths(problem.budget, _FIT["steps"]):
        loss = _Loss(problem, table)
        _minimise(loss.gradient, loss.best.copy(), rate, length)
        weights, output_weights, bias = loss.parts(loss.best.astype(np.float64))
        yield from problem.proposed(unit * whitened.restore(weights.ravel()), output_weights, float(bias))


class _Loss:
    """The logistic loss. A point is the weights on the (inputs, patterns) `table`, and then the output layer."""

    def __init__(self, problem: Problem, table: Array) -> None:
        K, rng = problem.machine.hidden, problem.rng
        self._problem, self._table, self._labels = problem, table, problem.labels.astype(np.float32)
        # Tanh needs a sharp loss, and a few ReLU units store little unless they start on.
        is_tanh = problem.machine.activation == "tanh"
        output, bias = (_FIT["tanh_output"], 0.0) if is_tanh else (1.0, _FIT["relu_bias"] / max(K, 4))
        weights = rng.standard_normal((K, len(table))) / math.sqrt(len(table))
        # On white inputs, the mean is the weights of a constant field.
        weights += bias * table.mean(axis=1)
        # ReLU units store less if as many have each sign.
        signs = rng.choice([-1, 1]) * np.where(np.arange(K) < (K - 1) // 2, 1, -1)
        self.best = np.r_[weights.ravel(), output / math.sqrt(K) * signs, 0].astype(np.float32)
        self._fewest = len(problem.labels)

    def parts(self, point: Array) -> tuple[Array, Array, Array]:
        K = self._problem.machine.hidden
        return point[: -K - 1].reshape(K, -1), point[-K - 1 : -1], point[-1]

    def gradient(self, point: Array, time: float) -> Array:
        if not self._fewest or not self._problem.budget.take():
            raise OverError
        weights, output_weights, bias = self.parts(point)
        values, slopes = _with_slopes(str(self._problem.machine.activation), weights @ self._table)
        outputs = self._labels * (output_weights @ values + bias)
        if (errors := len(outputs) - int(np.count_nonzero(outputs > _LEAST_OUTPUT))) <= self._fewest:
            self._fewest, self.best = errors, point.copy()
        forces = self._labels / (-1 - np.exp(np.clip(outputs, -20, 20)))
        sums = (slopes * forces) @ self._table.T * output_weights[:, None]
        return np.concatenate([sums.ravel(), values @ forces, forces.sum(keepdims=True)])


def _with_slopes(activation: str, fields: Array) -> tuple[Array, Array]:
    if activation == "relu":
        return np.maximum(fields, 0), fields > 0
    # Further out the slopes would be denormal, which is slow.
    near = np.clip(fields, -7, 7)
    if activation == "tanh":
        values = np.tanh(near)
        return values, 1 - values * values
    chances = ndtr(near)
    return fields * chances, chances + near * np.exp(near * near / -2) / math.sqrt(2 * math.pi)
