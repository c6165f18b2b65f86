"""All the numbers for one set of patterns in classes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from capacitas.checks import shown
from capacitas.errors import BadInputError
from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats, Indices
from capacitas.representations.geometry.anchors import Anchors
from capacitas.representations.geometry.cone import Cone, Task, TooWeakError, class_means, first_draws, threads_for
from capacitas.representations.geometry.decorrelation import correlations, shared_directions
from capacitas.representations.geometry.layers import TOO_WEAK, NoShapeError
from capacitas.representations.geometry.mean_field import LEAST_EXTENT, mean_field, shape_of
from capacitas.representations.geometry.results import ALIGNMENTS, EFFECTIVE, ClassGeometry, Geometry, MeanField
from capacitas.representations.geometry.subsets import by_subsets, separable_samples

# Classes with more samples than are large vary less, and take half of these draws.
_MEAN_FIELD_DRAWS, _LARGE = 200, 200
# Anchors lose their meaning as the classes fill the inputs, so crowded ones are drawn at this share of their capacity.
_LOAD = 0.8
# Over the square of the precision, the cones of a fold and those that give the anchors of crowded classes.
_FOLD_DRAWS, _CROWDED_DRAWS = 0.02, 0.08
# The same for crowded classes of up to so many directions, whose cones are cheap. It gives about that precision.
_CHEAP_DRAWS, _CHEAP_DIRECTIONS = 0.8, 60
# A fold with more patterns takes fewer draws for each class.
_FOLD_PATTERNS = 250


@dataclass(frozen=True)
class Analysis:
    """The user's choices, and the `names` of the classes."""

    task: Task
    decorrelate: bool
    precision: float
    seed: int
    names: Sequence[Any]

    def of(
        self,
        cone: Cone,
        owners: Indices,
        rng: np.random.Generator,
        *,
        parts: int = 1,
        is_control: bool = False,
        is_hopeless: bool = False,
    ) -> Geometry:
        """One of so many `parts` of a mean. If another has no capacity, this one `is_hopeless` and seeks none."""
        for_cone, for_classes = rng.spawn(2)
        precision = min(self.precision * math.sqrt(parts), 0.5)
        _require_extents(cone, owners)
        with threads_for(len(owners)):
            draws = max(_MEAN_FIELD_DRAWS // parts, 40) // (1 + (len(owners) > _LARGE * len(self.names)))
            shapes = self._shapes(cone, owners, for_classes, precision, draws, is_common=False)
            found = {} if is_hopeless else self._cones(cone, owners, for_cone, precision, parts, is_control)
        return self.result(shapes | found, len(owners), cone.layer.inputs, cone.layer.dimension)

    def of_fold(self, whole: Geometry, cone: Cone, owners: Indices, rng: np.random.Generator) -> Geometry:
        """Rough numbers that vary with the trials as those of the `whole` do, and with little else for one seed.

        The capacity is that of cones alone, on subsets of the classes if all of them would crowd the inputs.
        """
        for_cone, for_classes = rng.spawn(2)
        most = _FOLD_DRAWS / self.precision**2
        # A control's scatter is mostly that between shuffles. Many patterns average the draws' noise.
        effort = 0.5 if whole.shuffles else 1
        shapes = effort * max(2 * most * min(_FOLD_PATTERNS / len(owners), 1), 16)
        cones = effort * max(min(whole.draws / 5, most), first_draws(len(owners)) / 2, 6)
        with threads_for(len(owners)):
            found = self._shapes(cone, owners, for_classes, 1, math.ceil(shapes), is_common=True)
            if whole.capacity:
                anchors, classes = Anchors(cone, owners), self._crowd(whole.capacity, cone)
                capacity = _exact(anchors.draw(classes, math.ceil(cones), for_cone))
                found["capacity"] = capacity
                found |= anchors.numbers(capacity, is_mean=False, aligned=not whole.inseparable)
        return self.result(found, len(owners), cone.layer.inputs, cone.layer.dimension)

    def result(self, found: dict[str, Any], patterns: int, inputs: int, subspace: int) -> Geometry:
        """With the fields that were `found`, and these choices."""
        lacking = ("capacity", "separable_samples", "mean_field_agrees", *EFFECTIVE, *ALIGNMENTS)
        blank: dict[str, Any] = dict.fromkeys(lacking) | {"draws": 0, "inseparable": 0}
        return Geometry(
            **blank | found,
            **asdict(self.task),
            standing="estimate" if found.get("capacity") else "unresolved",
            subspace=subspace,
            patterns=patterns,
            inputs=inputs,
            decorrelate=self.decorrelate,
            seed=self.seed,
        )

    def _shapes(
        self, cone: Cone, owners: Indices, rng: np.random.Generator, precision: float, draws: int, *, is_common: bool
    ) -> dict[str, Any]:
        """The fields that need no cone of several classes."""
        points = cone.points
        centers = class_means(points, owners)
        self._require_centers(centers, cone)
        members = [np.flatnonzero(owners == owner) for owner in range(len(centers))]

        def theory(kept: Floats) -> tuple[MeanField, list[MeanField]]:
            shapes = [shape_of(kept[it], cone.layer.inputs) for it in members]
            return mean_field(shapes, self.task.margin, rng, precision, draws, is_common=is_common)

        removed = shared_directions(points, owners) if self.decorrelate else np.zeros((0, 0))
        plain = theory(points)
        whole, each = theory(points - points @ removed @ removed.T) if removed.size else plain
        cosines = correlations(centers)
        classes = [
            ClassGeometry(
                **vars(it), center_correlation=_exact(cosine), name=name, samples=len(rows), without_decorrelation=raw
            )
            for it, cosine, name, rows, raw in zip(each, cosines, self.names, members, plain[1], strict=True)
        ]
        return vars(whole) | {
            "center_correlation": _exact(cosines.mean()),
            "without_decorrelation": plain[0],
            "removed_directions": removed.shape[1],
            "classes": tuple(classes),
        }

    def _cones(
        self, cone: Cone, owners: Indices, rng: np.random.Generator, precision: float, parts: int, is_control: bool
    ) -> dict[str, Any]:
        """The capacity and what goes with it. If it is withheld, any number of samples that would give one."""
        anchors, fewest = Anchors(cone, owners), first_draws(len(owners)) // min(parts, 2)
        if (found := cone.capacity(owners, rng, precision, fewest=fewest, keep=anchors.keep)) and found.capacity:
            return found.fields | anchors.numbers(found.capacity, is_mean=True, aligned=True)
        # Subsets fill all the directions, however weak.
        if cone.layer.is_whole:
            with suppress(TooWeakError):
                found = by_subsets(cone, owners, rng, precision, shuffle=is_control, parts=parts)
                if not found.capacity:
                    return found.fields | {"separable_samples": separable_samples(cone, owners, rng)}
                if self.task.margin:
                    return found.fields
                anchors, fewest = Anchors(cone, owners), first_draws(min(len(owners), 2 * cone.points.shape[1]))
                draws = max(min(math.ceil(_CROWDED_DRAWS / precision**2), found.draws), fewest)
                cost = max(cone.points.shape[1] / _CHEAP_DIRECTIONS, len(owners) / (5 * _CHEAP_DIRECTIONS), 1) ** 3
                cheap = 0 if is_control else math.ceil(_CHEAP_DRAWS / precision**2 / cost)
                anchors.draw(self._crowd(found.capacity, cone), max(draws, cheap), rng)
                return found.fields | anchors.numbers(found.capacity, is_mean=False, aligned=False)
        return {}

    def _crowd(self, capacity: Quantity, cone: Cone) -> float:
        """The number of classes to draw. One against fewer would be another task."""
        most = math.inf if self.task.labelling == "one-vs-rest" else _LOAD * capacity.value * cone.layer.inputs
        return min(most, len(self.names))

    def _require_centers(self, centers: Floats, cone: Cone) -> None:
        lengths = np.linalg.norm(centers, axis=1)
        if lengths.min() <= 1e-6 * np.median(cone.norms):
            place = "the mean of all the centres" if self.task.center else "the origin"
            raise NoShapeError(
                f"the centre of the class {shown(self.names[lengths.argmin()])} lies at {place}, so its radius, which "
                "is in units of the centre's length, is infinite; leave that class out, or change the centring"
            )


def _require_extents(cone: Cone, owners: Indices) -> None:
    """Stop if an offset makes classes that have an extent look like points."""
    deviations = cone.layer.deviations
    extents = np.linalg.norm(deviations - class_means(deviations, owners)[owners], axis=1)
    is_real = extents > 100 * LEAST_EXTENT * np.linalg.norm(deviations, axis=1).max()
    is_lost = extents[is_real] < LEAST_EXTENT * cone.norms[is_real]
    if 2 * is_lost.sum() > len(is_lost):
        raise BadInputError(f"the samples of a class differ only along {TOO_WEAK}")


def _exact(value: float) -> Quantity:
    return Quantity(float(value), float(value), float(value))
