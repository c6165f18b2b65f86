"""What a trainer is given: the patterns, a random generator and a budget."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from capacitas.model import memory
from capacitas.model.arrays import is_sparse, row_chunks
from capacitas.model.fields import lengths
from capacitas.model.machines import Machine
from capacitas.model.rules import BalancedSum
from capacitas.numerics.types import Floats, Indices

# An input whose range is a smaller share of its size than this has an offset worth taking away.
_NARROW_RANGE = 2.0**-10


class Budget:
    """The steps and the time that a run of training may use.

    A trainer of your own finds it as `Problem.budget`. Each proposal of weights costs one step, unless the trainer
    counts its own steps with `spend`.

    Parameters
    ----------
    max_steps : int or None
        The most steps, or None for no limit.
    max_seconds : float or None
        The most seconds from now, or None for no limit.

    Attributes
    ----------
    steps : int
        The steps that have been used so far.

    Examples
    --------
    >>> import capacitas as cp
    >>> budget = cp.Budget(max_steps=10, max_seconds=None)
    >>> budget.spend(8)
    >>> budget.allows(5)
    2
    """

    def __init__(self, max_steps: int | None, max_seconds: float | None) -> None:
        self.steps = 0
        self._max_steps = math.inf if max_steps is None else max_steps
        self._deadline = math.inf if max_seconds is None else time.perf_counter() + max_seconds

    def allows(self, steps: int = 1) -> int:
        """Say how many more steps may be taken.

        Parameters
        ----------
        steps : int, default 1
            The number of steps that you would like to take.

        Returns
        -------
        int
            How many of them are allowed. It is 0 once the steps or the time are spent.
        """
        return 0 if time.perf_counter() > self._deadline else int(max(0, min(steps, self._max_steps - self.steps)))

    def spend(self, steps: int = 1) -> None:
        """Count steps that were taken.

        Parameters
        ----------
        steps : int, default 1
            The number of steps.
        """
        self.steps += steps

    def take(self) -> bool:
        """Count one step, if it may be taken."""
        allowed = self.allows()
        self.spend(allowed)
        return bool(allowed)

    def cancel(self) -> None:
        """Allow nothing more. Another thread may call this."""
        self._deadline = -math.inf


@dataclass(frozen=True, eq=False)
class UnitInputs:
    """The patterns as one unit sees them, less any `origin`. A bias is the weight on a last input that is always 1."""

    block: NDArray[Any]
    bias: bool
    origin: NDArray[Any] | None = None
    is_sparse: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, int]:
        """(patterns, inputs with the bias)."""
        return self.block.shape[0], self.block.shape[1] + self.bias

    def chunks(self) -> Iterator[slice]:
        """Slices that cover the patterns."""
        return row_chunks(*self.shape)

    def entries(self, which: slice | Indices) -> NDArray[Any]:
        """Some patterns without the bias's input, in a type that holds them exactly."""
        return self.block[which] if self.origin is None else self.block[which] - self.origin

    def rows(self, which: slice | Indices) -> Floats:
        """Some patterns in float64, perhaps as a read-only view."""
        rows = self.entries(which).astype(np.float64, copy=False)
        return np.column_stack([rows, np.ones(len(rows))]) if self.bias else rows

    def exact_rows(self, which: slice | Indices, signs: Floats | float = 1.0) -> NDArray[np.object_]:
        """Some patterns times `signs`, as Python's numbers, which hold the integers that float64 would round."""
        rows = self.entries(which).astype(object)
        rows = np.column_stack([rows, np.ones((len(rows), int(self.bias)), dtype=object)])
        return rows * np.reshape(signs, (-1, 1)).astype(int).astype(object)

    @cached_property
    def extremes(self) -> NDArray[Any]:
        """Each input's least and greatest value, as two rows, in a type that holds them exactly."""
        extremes = np.array([self.block.min(axis=0), self.block.max(axis=0)])
        extremes = extremes.astype(np.float64) if extremes.itemsize < 8 else extremes
        return extremes if self.origin is None else extremes - self.origin

    @property
    def fits_float64(self) -> bool:
        """Whether `rows` rounds nothing."""
        return self.extremes.dtype == np.float64 or (
            self.extremes.dtype.kind in "iu" and max(-int(self.extremes.min()), int(self.extremes.max())) <= 2**53
        )

    @cached_property
    def intercept(self) -> int | None:
        """The input that is constant and not zero, if there is one: the bias, or a column that acts as one."""
        if self.bias:
            return self.block.shape[1]
        first = self.block[0]
        suspects = np.flatnonzero((first == self.block[-1]) & (first != 0))
        return next((int(it) for it in suspects if self.extremes[0, it] == self.extremes[1, it]), None)

    @property
    def centred(self) -> "UnitInputs":
        """Without the large offsets, if an intercept can make up for them. The same labellings are separable."""
        return self._shifted or self

    @cached_property
    def _shifted(self) -> "UnitInputs | None":
        if self.origin is not None or self.intercept is None:
            return None
        least, greatest = self.extremes
        # Floats within a factor of two of each other subtract exactly.
        low, high = self.extremes.astype(np.float64) / 2
        is_offset = (least != greatest) & (high - low < np.abs(low) * _NARROW_RANGE)
        if not is_offset.any():
            return None
        nearest_zero = np.where(least > 0, least, greatest)
        return UnitInputs(self.block, self.bias, nearest_zero * is_offset)

    def uncentred(self, weights: Floats) -> Floats:
        """Weights on `centred` as weights on these inputs."""
        origin, weights = self.centred.origin, weights.copy()
        if origin is not None:
            constant = 1.0 if self.bias else float(self.extremes[0, self.intercept])
            weights[self.intercept] -= weights[: len(origin)] @ origin.astype(np.float64) / constant
        return weights

    @cached_property
    def column_scales(self) -> Floats:
        """Powers of two that bring each input's largest magnitude near 1."""
        largest = np.abs(self.extremes.astype(np.float64)).max(axis=0)
        return reciprocal_powers_of_two(np.append(largest, 1.0) if self.bias else largest)

    def balanced_rows(self, which: slice | Indices, signs: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Some patterns times `signs`, with columns and then rows scaled to near 1; and the rows' scales."""
        rows = self.rows(which)
        rows = np.multiply(rows, self.column_scales, out=rows if rows.flags.owndata else None, order="C")
        row_scales = reciprocal_powers_of_two(np.maximum(rows.max(axis=1), -rows.min(axis=1)))
        rows *= (signs * row_scales)[:, None]
        return rows, row_scales

    def dense(self, which: slice | Indices) -> tuple["UnitInputs", Indices]:
        """Some patterns as an array, and which of the weights it has."""
        return UnitInputs(self.block[which], self.bias, self.origin), np.arange(self.shape[1])


class SparseInputs(UnitInputs):
    """The same for a CSR matrix, whose `rows` are sparse too. Taking an offset away would fill them."""

    block: Any
    is_sparse = True
    _shifted = None

    def entries(self, which: slice | Indices) -> NDArray[Any]:
        return self.block[which].toarray()

    def rows(self, which: slice | Indices) -> Any:
        from scipy import sparse

        rows = self.block[which].astype(np.float64, copy=False)
        return sparse.hstack([rows, sparse.csr_array(np.ones((rows.shape[0], 1)))], "csr") if self.bias else rows

    @cached_property
    def extremes(self) -> NDArray[Any]:
        """Limits on each input, with 0 between them."""
        extremes, values = np.zeros((2, self.block.shape[1])), self.block.data.astype(np.float64, copy=False)
        np.minimum.at(extremes[0], self.block.indices, values)
        np.maximum.at(extremes[1], self.block.indices, values)
        return extremes

    def balanced_rows(self, which: slice | Indices, signs: Floats | float = 1.0) -> tuple[Any, Floats]:
        rows = self.rows(which) * self.column_scales
        row_scales = reciprocal_powers_of_two(abs(rows).max(axis=1).toarray().ravel())
        return (rows * (signs * row_scales)[:, None]).tocsr(), row_scales

    def dense(self, which: slice | Indices) -> tuple[UnitInputs, Indices]:
        """Without the inputs that are zero on all of them."""
        rows = self.block[which]
        used = np.union1d(rows.indices, [0])
        what = f"a dense block of {rows.shape[0]:,} patterns and {len(used):,} inputs"
        memory.require(memory.to_factorise(rows.shape[0], len(used)), what)
        weights = np.append(used, self.block.shape[1]) if self.bias else used
        return UnitInputs(rows[:, used].toarray(), self.bias), weights


def unit_inputs(block: Any, bias: bool) -> UnitInputs:
    """The view of an array, or of a sparse matrix."""
    return SparseInputs(block, bias) if is_sparse(block) else UnitInputs(block, bias)


def reciprocal_powers_of_two(magnitudes: Floats) -> Floats:
    """About 1 / magnitudes, as powers of two so that scaling by them is exact. 1 for a zero."""
    return np.ldexp(1.0, np.clip(-np.frexp(magnitudes)[1], -1000, 1000))


@dataclass(frozen=True, eq=False)
class Problem:
    """The task that `cp.train` hands to a trainer of your own.

    Your trainer is a function of one `Problem`. It returns weights of shape (hidden, inputs), or yields one
    proposal after another. For a machine with a bias, the biases are a further last column. `cp.train` checks every
    proposal, and stops at the first that stores the patterns or when the budget is spent.

    Attributes
    ----------
    machine : Machine
        The machine to train.
    patterns : ndarray of shape (patterns, inputs)
        The patterns, which are read-only.
    labels : ndarray of shape (patterns,)
        Their labels, each +1 or −1, which are also read-only.
    rng : numpy.random.Generator
        A seeded generator, from which to take all random numbers.
    budget : Budget
        The steps and the time that the run may use.
    certify, explain : bool
        Whether the caller of `cp.train` set these options to True.
    give_up : bool
        Whether the trainer may stop before its budget is spent, once more steps seem hopeless.

    Examples
    --------
    >>> import capacitas as cp
    >>> def perceptron_rule(problem):
    ...     signed = problem.patterns * problem.labels[:, None]
    ...     w = signed[0].copy()
    ...     while True:
    ...         yield [w]
    ...         w += signed[(signed @ w).argmin()]
    >>> X, y = cp.random_patterns(cp.Perceptron(), inputs=20, load=1)
    >>> print(cp.train(cp.Perceptron(), X, y, trainer=perceptron_rule).outcome)
    stored
    """

    machine: Machine
    patterns: NDArray[Any]
    labels: Floats
    rng: np.random.Generator
    budget: Budget
    certify: bool = False
    explain: bool = False
    give_up: bool = False
    # Only for `driver.train_to_rounding`.
    to_rounding: bool = field(default=False, repr=False)

    @cached_property
    def blocks(self) -> list[slice]:
        """The inputs that each unit sees."""
        return self.machine.blocks(self.patterns.shape[1])

    @cached_property
    def views(self) -> list[UnitInputs]:
        """The distinct views of the patterns: one for each unit of a tree, one in all for a full machine."""
        if self.machine.hidden == 1:
            return [unit_inputs(self.patterns, self.machine.bias)]
        distinct = self.blocks if self.machine.is_tree else self.blocks[:1]
        return [UnitInputs(self.patterns[:, block], self.machine.bias) for block in distinct]

    def view_of(self, unit: int) -> int:
        """Which of `views` a unit has."""
        return unit if self.machine.is_tree else 0

    def assemble(self, units: list[Floats]) -> Floats:
        """Each unit's own weights, laid out as (hidden, inputs), with a last column of biases if there are any.

        Weights that must be positive and are not become 0.
        """
        bias = self.machine.bias
        weights = np.zeros((self.machine.hidden, self.patterns.shape[1] + bias))
        for row, block, own in zip(weights, self.blocks, units, strict=True):
            row[block] = own[: len(own) - bias]
            if self.machine.weights == "positive":
                np.maximum(row, 0, out=row)
            if bias:
                row[-1] = own[-1]
        return weights

    def shared(self, perceptron: Floats) -> Floats:
        """A perceptron's weights on all the inputs, shared among the units of a committee."""
        machine, n = self.machine, self.patterns.shape[1]
        units = np.outer(BalancedSum(machine.hidden).output_weights, perceptron)
        units[:, :n] *= machine.mask(n)
        units[:, n:] /= machine.hidden if machine.is_tree else 1
        return self.normalised(units)

    def normalised(self, weights: Floats) -> Floats:
        """Assembled weights at length 1, where a margin or an activation refers to that. A row of zeros stays."""
        if self.machine.is_binary or self.machine.channel.is_scale_free:
            return weights
        scales = lengths(weights[:, : self.patterns.shape[1]])
        return weights / np.where(scales > 0, scales, 1.0)[:, None]
