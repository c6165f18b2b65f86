"""The capacity with all correlations: the classes over the statistical dimension of the cone of labelled patterns."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.scaling import unit_rows
from capacitas.progress import tracked
from capacitas.representations.geometry.active_set import (
    TOLERANCE,
    Compiled,
    Face,
    Vectors,
    damped_factor,
    gram_of,
    likely_support,
    project,
    quick_verdict,
)
from capacitas.representations.geometry.layers import Layer
from capacitas.representations.geometry.sampling import mean_of, reciprocal, stratified_mean
from capacitas.training.exact import gordan
from capacitas.training.problem import Budget
from capacitas.trials.trial import one_blas_thread

LABELLINGS = ("random", "balanced", "one-vs-rest", "pairwise")
MAX_DRAWS = 100_000
_MOST_SCALES = 8
# The interior-point method takes more only on dependent patterns, where the active set is the quicker.
_MOST_STEPS = 12
# A bias is the weight of a constant input. One this many times longer than any pattern costs a part in 10⁴ of theirs.
_BIAS_INPUT = 100.0
# Relative to the patterns' lengths. A labelling with less counts as inseparable.
_NARROWEST_MARGIN = 1e-5
# Relative to the strongest direction. Anything weaker is what arithmetic leaves of a direction that is not there.
_WEAKEST = 1e-7
# What float64 leaves of one, however far the patterns lie from the origin.
_NOTHING = 1e-13
# Of the mean slack. Patterns that fall short by less are too few to move the capacity.
_ROUGHEST = 0.01
# With more, a cone that holds a random point is the whole span, or at the edge of being so.
_MANY_DIMENSIONS = 50
# With fewer patterns, BLAS's threads cost more than they give.
_WORTH_THREADS = 2000
# With more patterns, draws are dear. With fewer, further ones are worth their cost to the effective numbers.
MANY_PATTERNS = 1000


class TooWeakError(Exception):
    """The capacity rests on directions that the cone's arithmetic loses."""


class ConeCapacity(NamedTuple):
    """Of the `draws`, so many had a labelling that is `inseparable` on all the inputs. None is a withheld number.

    `coarseness` is the relative error that comes of counting whole classes.
    """

    capacity: Quantity | None
    draws: int
    inseparable: int = 0
    coarseness: float = 0.0

    @property
    def fields(self) -> dict[str, Any]:
        """Those of a `Geometry`."""
        return dict(zip(("capacity", "draws", "inseparable", "_coarseness"), self, strict=True))


# Takes a draw's normal vector, its patterns' labels, the face that it lands on, and its projection's squared length.
Keep = Callable[[Floats, Floats, Face, float], None]


def class_means(points: Floats, owners: Indices) -> Floats:
    """One row a class."""
    shares = 1 / np.bincount(owners)[owners]
    return np.asarray(sparse.csr_array((shares, (owners, np.arange(len(owners))))) @ points)


@dataclass(frozen=True)
class Task:
    """What the classes must be separated by. The `margin` is in units of the length of each class's centre."""

    center: bool
    bias: bool = False
    margin: float = 0.0
    labelling: str = "random"


class Cone:
    """The patterns of one layer, ready for any labelling. Its `points` have these `norms`."""

    def __init__(self, layer: Layer, task: Task) -> None:
        self.task, self.layer, self.points = task, layer, layer.points(center=task.center)
        self.norms = np.linalg.norm(self.points, axis=1)
        # A bias undoes any shift, and the centred patterns are the better conditioned.
        rows = layer.deviations if task.bias else self.points
        lengths = np.full(len(rows), np.linalg.norm(rows, axis=1).max()) if task.bias else self.norms
        self._lengths = np.where(lengths > 1e-10 * lengths.max(), lengths, np.inf)
        self._rows = rows / self._lengths[:, None]
        self._gram, self._constant = gram_of(self._rows), _BIAS_INPUT * task.bias
        self._compiled = Compiled(self._rows, self._gram, self._constant)

    @cached_property
    def _damped(self) -> NDArray[np.float32] | None:
        return None if self._gram is None else damped_factor(self._gram)

    @cached_property
    def _whitened(self) -> Floats:
        """The patterns with any bias, evenly spread. A plane separates them just if it separates the patterns."""
        rows = np.column_stack([self._rows, np.ones((len(self._rows), int(self.task.bias)))])
        left, sizes, _ = linalg.svd(rows, full_matrices=False, check_finite=False)
        # An offset is the strongest direction, but makes the others no less real.
        spread = np.linalg.norm(self.layer.deviations / self._lengths[:, None]) / (np.linalg.norm(self._rows) or 1)
        if (weakest := _WEAKEST * min(float(spread), 1)) < _NOTHING:
            raise TooWeakError
        return unit_rows(left[:, sizes > weakest * sizes[0]], _WEAKEST)

    def margins(self, owners: Indices) -> Floats:
        """The field that each pattern must reach."""
        if not self.task.margin:
            return np.zeros(len(owners))
        return self.task.margin * np.linalg.norm(class_means(self.points, owners), axis=1)[owners] / self._lengths

    def capacity(
        self,
        owners: Indices,
        rng: np.random.Generator,
        precision: float,
        draws: int | None = None,
        *,
        shuffle: bool = False,
        typical: Callable[[Floats], Quantity] = mean_of,
        fewest: int | None = None,
        keep: Keep | None = None,
    ) -> ConeCapacity | None:
        """Make so many `draws`, or else enough for an interval of this relative half-width.

        With `shuffle`, which takes no margin, each deals the patterns into classes anew. `typical` sums up the
        inputs that the draws need. None if a labelling is inseparable, since the others alone would be a biased sample.
        """
        classes, margins = int(owners.max()) + 1, self.margins(owners)
        found: list[float] = []
        # Few classes have few labellings, whose differences are most of the draws' scatter.
        labellings: list[bytes] = []
        is_stratified = draws is None and len(owners) > MANY_PATTERNS
        wanted = draws or fewest or first_draws(len(owners))
        while len(found) < wanted:
            for _ in tracked(range(wanted - len(found)), "cones"):
                dealt = rng.permutation(owners) if shuffle else owners
                y = (signs := labels_of(self.task.labelling, classes, rng))[dealt]
                labellings.append(up_to_sign(signs))
                if self.task.margin and not self.separates(y, margins):
                    return None
                needed, face = self.needs(y, margins, rng, keep)
                if face is None:
                    return None
                found.append(needed)
            dimension = stratified_mean(np.array(found), labellings) if is_stratified else typical(np.array(found))
            excess = (dimension.high / dimension.value - 1) / precision if dimension.value else 2.0
            if draws is None and excess > 1 - precision:
                growth = min(excess / (1 - precision), 1.2 if is_stratified else 3) ** 2
                wanted = min(math.ceil(1.1 * wanted * growth), MAX_DRAWS)
        load = 2 if self.task.labelling == "pairwise" else classes
        return ConeCapacity(reciprocal(dimension, load * self.layer.dimension / self.layer.inputs), len(found))

    def fields(self, y: Floats, t: Floats) -> Floats:
        """The products of t with the labelled patterns, and −∞ for those whose label is 0."""
        return np.where(y == 0, -np.inf, y * (self._rows @ t)) / math.hypot(1, self._constant)

    def face(self, y: Floats, b: Floats) -> Face | None:
        """That of the projection of a vector with the `fields` b. It is valid until the next call."""

        def guess() -> Indices:
            return np.zeros(0, np.intp) if self._damped is None else likely_support(self._damped, y, b)

        vectors = _vectors(self._rows, self._gram, y, self._constant)
        return self._compiled.face(vectors.signs, b) or project(vectors, b, guess=guess)

    def weights(self, face: Face) -> Floats:
        """The multipliers of all the patterns, at their own lengths."""
        weights = np.zeros(len(self._rows))
        weights[face.support] = face.multipliers / self._lengths[face.support]
        return weights

    def needs(
        self, y: Floats, margins: Floats, rng: np.random.Generator, keep: Keep | None = None
    ) -> tuple[float, Face | None]:
        """One draw of the projected inputs that a labelling needs, and its face. That is None if it is inseparable."""
        t = rng.standard_normal((self._rows.shape[1],))
        fields, needed = self.fields(y, t), math.nan
        if self.task.margin:
            spare = self.layer.dimension - len(t)
            square = float(t @ t) + (rng.chisquare(spare) if spare > 0 else spare)
            scaled = margins / math.hypot(1, self._constant)
            needed, face = _at_margin(partial(self.face, y), fields, scaled, square, self.layer.dimension)
        else:
            face = self.face(y, fields)
        if face and keep:
            keep(t, y, face, float(fields[face.support] @ face.multipliers))
        if face is None or self.task.margin:
            return needed, face
        vectors = _vectors(self._rows, self._gram, y, self._constant)
        violations = fields - vectors.product(face.support, face.multipliers)
        # Huge multipliers widen the allowance for rounding, and the face then lacks patterns that belong to it.
        if (worst := violations.max()) > TOLERANCE and worst > _ROUGHEST * np.abs(violations[y != 0]).mean():
            return math.nan, None
        is_tied = violations > -TOLERANCE
        is_tied[face.support] = True
        # The dimension of the face has the same mean as the squared length of the projection, and varies less.
        return max(len(face.support) - self.task.bias, 0), face if self._unties(y, face, is_tied) else None

    def needs_if_separable(self, y: Floats, margins: Floats, rng: np.random.Generator) -> float:
        """The same for a labelling that `separates` has passed. NaN if the projection lost the directions for it."""
        needed, face = self.needs(y, margins, rng)
        is_sound = face is not None or self.task.margin or needed + self.task.bias >= self._whitened.shape[1]
        return needed if is_sound else math.nan

    def separates(self, y: Floats, margins: Floats) -> bool:
        """Whether a plane on all the inputs gives these labels to the patterns whose label is not 0."""
        among = np.flatnonzero(y)
        if self.task.margin:
            rows, constant = self._rows[among], self._constant
            # With the margins for b, bᵀλ is the squared length of the least weights that reach them.
            b, ceiling = margins[among] / math.hypot(1, constant), float(self.layer.dimension)
        else:
            rows, constant, b, ceiling = self._whitened[among], 0.0, np.ones(len(among)), _NARROWEST_MARGIN**-2
            # On dependent patterns, weights with next to no margin may separate only their rounding.
            if (verdict := quick_verdict(signed := rows * y[among, None], _WEAKEST)) is not None:
                return verdict
            with np.errstate(all="ignore"):
                answer = gordan.alternative(signed, Budget(_MOST_STEPS, None), rowwise=True)
            is_clear = answer.separates and (signed @ answer.weights).min() > _WEAKEST * np.linalg.norm(answer.weights)
            if is_clear or answer.certificate is not None:
                return bool(is_clear)
        return project(_vectors(rows, gram_of(rows), y[among], constant), b, ceiling) is not None

    def _unties(self, y: Floats, face: Face, is_tied: NDArray[np.bool_]) -> bool:
        """Whether a labelling is separable. The residual of its projection separates all but the tied patterns."""
        # Independent ones take any labels.
        if is_tied.sum() <= len(face.support):
            return True
        if len(face.support) > _MANY_DIMENSIONS and is_tied[y != 0].all():
            return False
        vectors = _vectors(self._rows, self._gram, y, float(self.task.bias))
        # With b = 1, bᵀλ is the inverse square of the widest margin.
        return project(vectors, np.where(is_tied, 1.0, -np.inf), _NARROWEST_MARGIN**-2) is not None


def threads_for(patterns: int) -> AbstractContextManager[object]:
    """The context in which to solve cones of so many patterns."""
    return one_blas_thread() if patterns < _WORTH_THREADS else nullcontext()


def first_draws(patterns: int) -> int:
    """The larger a cone, the less its dimension varies."""
    return 40 if patterns <= 500 else 20 if patterns <= 2000 else 10 if patterns <= 4000 else 6


def _at_margin(
    face_of: Callable[[Floats], Face | None], fields: Floats, margins: Floats, square: float, inputs: int
) -> tuple[float, Face | None]:
    """The squared distance from a vector t to the cone of weights w whose fields reach margins × |w| / √inputs.

    t has these `fields` and the squared length `square`. The nearest w is in the direction of the point nearest to t
    that reaches the margins times some scale. A face gives both that scale and the distance in closed form, and the
    distance is stationary in the scale, so a rough one is enough.
    """
    scale, distance, face = 1.0, square, None
    for _ in range(_MOST_SCALES):
        if (face := face_of(fields + scale * margins)) is None:
            break
        f, m = fields[face.support], margins[face.support]
        free, room = max(square - float(f @ face.solve(f)), 0), inputs - float(m @ face.solve(m))
        distance = square - max(math.sqrt(free * max(room, 0)) - float(f @ face.solve(m)), 0) ** 2 / inputs
        change = min(max(math.sqrt(free / room) / scale, 1 / 3), 3) if room > 0 else 3
        if abs(change - 1) < 0.1:
            break
        scale *= change
    return max(distance, 0), face


def _vectors(rows: Floats, gram: Floats | None, y: Floats, constant: float) -> Vectors:
    """The labelled patterns, each with one more input that is `constant`, shrunk to at most unit length."""
    return Vectors(rows, gram, y / math.hypot(1, constant), constant)


def up_to_sign(y: Floats) -> bytes:
    """The same for opposite labellings, which are one task."""
    return bytes((y * y[np.flatnonzero(y)[0]]).astype(np.int8).tobytes())


def labels_of(kind: str, classes: int, rng: np.random.Generator) -> Floats:
    """One of the `LABELLINGS`: ±1 for each class, never all alike, and 0 for a class that takes no part."""
    while kind == "random":
        if abs((signs := 2.0 * rng.integers(2, size=classes) - 1).sum()) < classes:
            return signs
    signs = np.full(classes, 0.0 if kind == "pairwise" else -1.0)
    signs[: classes // 2 if kind == "balanced" else 1] = 1
    signs[-1] = -1
    return rng.permutation(signs)
