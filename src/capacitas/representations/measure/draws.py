"""One trial of a measurement: some items, a dichotomy of them, and perhaps a projection to fewer inputs."""

import copy
import time
from contextlib import nullcontext
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.model.arrays import row_chunks
from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.equilibration import equilibrate
from capacitas.patterns.view import UnitInputs
from capacitas.representations.measure.blocks import Block
from capacitas.representations.measure.items import Items
from capacitas.training.driver import train_to_rounding
from capacitas.training.exact import cascade, gordan
from capacitas.training.exact.question import Question, Rigour
from capacitas.training.fit import Outcome
from capacitas.training.problem import Budget
from capacitas.trials.trial import Attempt, Job, Point, one_blas_thread
from capacitas.version import __version__

BEST_TRAINER = "best"
MOST_ENUMERATED = 10
# In operations. Below this, BLAS's threads cost more than they give.
_WORTH_THREADS = 2e9
# A trial may pass over this many rows that it does not use.
_FEW_ROWS = 5000
# With more patterns an input than this, a working set of them is quicker than all at once.
_FEW_PATTERNS = 8
# Majorities and parities store a labelling just if they store its opposite, by reversing all their units or one.
_SYMMETRIC = Needs()


class Kind(StrEnum):
    """What is measured. It starts the name of the ensemble in a store."""

    DATA = "data"
    SHUFFLED_GROUPS = "shuffled-groups"
    SINGLE_PATTERNS = "single-patterns"
    GAUSSIAN_POINTS = "gaussian-points"


def dichotomies(machine: Machine, items: int) -> int:
    """The labellings that are not all alike. Opposite ones count once, if the machine cannot tell them apart."""
    return 2**items - 2 if _SYMMETRIC.unmet(machine) else 2 ** (items - 1) - 1


@dataclass(frozen=True, eq=False)
class Draws:
    """The source of a measurement's trials. A point's `patterns` counts items."""

    items: Items
    may_thread: bool

    def ensemble(self, kind: Kind) -> str:
        """The name under which a store keeps these trials."""
        return kind if kind == Kind.GAUSSIAN_POINTS else f"{kind}:{self.items.digest}"

    def count(self, kind: Kind) -> int:
        """The items that there are to choose from."""
        return self.items.patterns if kind == Kind.SINGLE_PATTERNS else self.items.count

    def cost(self, point: Point) -> float:
        """A trial's arithmetic operations, roughly. It sets budgets, so it must not be a measured time."""
        kind, machine = kind_of(point), point.settings.machine
        rows = point.patterns * self.items.patterns / self.count(kind)
        ranks = [self.items.inputs] if kind == Kind.GAUSSIAN_POINTS else [block.width for block in self.items.blocks]
        inputs = min(point.inputs, sum(ranks))
        drawing = 3e7 + 2 * rows * inputs * max(ranks) * (point.inputs < self.items.inputs)
        if machine.is_convex:
            return drawing + 8 * min(rows, 12 * inputs) * inputs * (min(rows, inputs) + 200)
        weights = inputs * machine.weights_per_input
        return drawing + 2 * point.settings.max_steps * rows * (weights + 30 * machine.hidden + machine.hidden**2)

    def run(self, job: Job) -> list[Attempt]:
        """Draw and train each instance."""
        # A linear verdict is a fact about the instance, so the order in which threads add cannot change it.
        is_large = self.may_thread and self.cost(job.point) > _WORTH_THREADS
        with nullcontext() if is_large else one_blas_thread():
            return [self._trial(job.point, number) for number in job.instances]

    def _trial(self, point: Point, number: int) -> Attempt:
        started, (settings, inputs, count) = time.perf_counter(), point
        machine, seed = settings.machine, settings.seed_of(inputs, count, number)
        if machine.hidden == 1 and machine.is_convex and settings.trainer == BEST_TRAINER:
            outcome, errors, steps = self._linear_trial(point, number)
        else:
            # Patterns can be rescaled only if the biases are among the weights.
            is_uneven = self._is_uneven(point)
            X, y, among = self.draw(point, number, ones=machine.bias and is_uneven)
            machine = _without_bias(machine) if is_uneven else machine
            trainer = None if settings.trainer == BEST_TRAINER else settings.trainer
            outcome, errors, steps = train_to_rounding(
                machine, X[among], y[among], seed=seed, trainer=trainer, max_steps=settings.max_steps
            )
        if outcome == Outcome.IMPOSSIBLE and self.items.loses_differences and kind_of(point) != Kind.GAUSSIAN_POINTS:
            outcome = Outcome.UNDECIDED
        return Attempt(number, outcome.value, errors, steps, time.perf_counter() - started, __version__)

    def _linear_trial(self, point: Point, number: int) -> tuple[Outcome, int, int]:
        """The outcome, errors and steps for one unit, as by `train`, but with at most one copy of the patterns."""
        bias, budget = point.settings.machine.bias, Budget(point.settings.max_steps, None)
        X, y, among = self.draw(point, number, ones=bias)
        is_whole, is_uneven = X is self.items.blocks[0].values, self._is_uneven(point)
        # No thread waits for Ctrl-C here: the steps are short, and each thread's allocator would keep its own memory.
        with np.errstate(all="ignore"):
            if is_whole or is_uneven or len(X) > _FEW_PATTERNS * X.shape[1]:
                # Among uneven patterns, an entry that is negligible in its row may still decide the verdict.
                rigour = Rigour.ENTRYWISE if is_uneven else Rigour.ROWWISE
                question = Question(UnitInputs(X, bias and is_whole), y, budget, rigour, among=among)
                answer, fields = cascade.decide(question), question.fields
            else:
                # The view keeps its columns' scales from the first chunk on, before anything has been overwritten.
                view = UnitInputs(X, bias=False).centred
                for rows in view.chunks():
                    X[rows] = view.balanced_rows(rows, y[rows])[0]
                answer, fields = gordan.alternative(X, budget, rowwise=True), lambda weights: X @ weights
            errors = 0 if answer.separates else max(int(np.count_nonzero(~(fields(answer.weights) > 0))), 1)
        failure = Outcome.UNDECIDED if answer.certificate is None else Outcome.IMPOSSIBLE
        return failure if errors else Outcome.STORED, errors, budget.steps

    def _is_uneven(self, point: Point) -> bool:
        return self.items.is_uneven and kind_of(point) != Kind.GAUSSIAN_POINTS

    def draw(self, point: Point, number: int, *, ones: bool = False) -> tuple[NDArray[Any], Floats, Indices]:
        """Patterns, their labels, and the rows among them that make the instance.

        Whole data are not copied, unless the instance is a small part of many. Any other patterns are new, and with
        `ones` each block gets a last column of 1. Uneven patterns are then equilibrated, that column with them.
        """
        (settings, inputs, count), kind = point, kind_of(point)
        rng = np.random.default_rng([settings.seed_of(inputs, count, number), 2])
        signs = _dichotomy(point, number, rng)
        if kind == Kind.GAUSSIAN_POINTS:
            points = np.ones((count, inputs + ones))
            for some in row_chunks(count, inputs):
                points[some, :inputs] = rng.standard_normal((some.stop - some.start, inputs))
            return points, signs, np.arange(count)
        (among, y), blocks = self._labelled_rows(kind, signs, rng), self.items.blocks

        shares = [inputs // len(blocks) + (unit < inputs % len(blocks)) for unit in range(len(blocks))]
        # More inputs than the rank add nothing. Fewer keep rounding errors from passing for directions.
        widths = [min(share, block.width) for share, block in zip(shares, blocks, strict=True)]
        is_whole = len(blocks) == 1 and blocks[0].basis is not None and widths[0] == self.items.inputs
        if is_whole and not self.items.is_uneven and self.items.patterns <= max(16 * len(among), _FEW_ROWS):
            labels = np.zeros(self.items.patterns)
            labels[among] = y
            return blocks[0].values, labels, among
        # A tree's blocks have the sizes of np.array_split, so units of lower rank are padded with zeros.
        slots = shares if widths == shares else [max(*widths, 1)] * len(blocks)
        X, start = np.zeros((len(among), sum(slots) + ones * len(blocks))), 0
        for block, width, slot in zip(blocks, widths, slots, strict=True):
            own, start = X[:, start : start + slot + ones], start + slot + ones
            _reduce(block, among, rng, own[:, :width])
            own[:, slot:] = 1
            if self.items.is_uneven:
                equilibrate(own)
        return X, y, np.arange(len(among))

    def _labelled_rows(self, kind: Kind, signs: Floats, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """The rows of as many random items as there are signs, in order, and the label of each."""
        if kind == Kind.SHUFFLED_GROUPS:
            owners, labels = rng.permutation(self.items.owners), np.zeros(self.items.count)
            labels[np.sort(rng.choice(len(labels), len(signs), replace=False))] = signs
            among = np.flatnonzero(labels[owners])
            return among, labels[owners[among]]
        # Nothing here takes longer for the items that are not chosen.
        chosen = np.sort(rng.choice(self.count(kind), len(signs), replace=False))
        if self.count(kind) == self.items.patterns:
            return chosen, signs
        rows, starts = self.items.members
        among = np.concatenate([rows[starts[item] : starts[item + 1]] for item in chosen])
        order = np.argsort(among)
        return among[order], np.repeat(signs, starts[chosen + 1] - starts[chosen])[order]


def _without_bias(machine: Machine) -> Machine:
    # Not dataclasses.replace, which would lose whatever a subclass keeps outside its fields.
    plain = copy.copy(machine)
    object.__setattr__(plain, "bias", False)
    return plain


def kind_of(point: Point) -> Kind:
    """What the trials at this point measure."""
    return Kind(point.settings.ensemble.partition(":")[0])


def _dichotomy(point: Point, number: int, rng: np.random.Generator) -> Floats:
    """Labels that are not all alike. Few items take every dichotomy in turn, in an order fixed for the point."""
    settings, inputs, count = point
    if count <= MOST_ENUMERATED:
        shuffler = np.random.default_rng([settings.seed_of(inputs, count, 0), 3])
        order = shuffler.permutation(dichotomies(settings.machine, count))
        signs = 2.0 * ((order[number % len(order)] + 1) >> np.arange(count) & 1) - 1
        return signs if _SYMMETRIC.unmet(settings.machine) else signs * rng.choice((-1, 1))
    while True:
        signs = np.copysign(1.0, rng.standard_normal(count))
        if np.ptp(signs):
            return signs


def _reduce(block: Block, rows: Indices, rng: np.random.Generator, out: Floats) -> None:
    """Fill `out` with these patterns on as many inputs as it has columns."""
    inputs, width = block.values.shape[1], out.shape[1]
    # Whole columns keep the exact zeros and ties of the data, which a projection would lose.
    basis = block.basis if width == block.width else None
    projection = rng.standard_normal((inputs, width * (basis is None)))
    if block.factors is not None and block.basis is not None:
        projection *= block.factors[:, None]
    for some in row_chunks(len(rows), inputs):
        values = block.values[rows[some]]
        out[some] = values.astype(np.float64, copy=False) @ projection if basis is None else values[:, basis]
