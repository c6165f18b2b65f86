"""All the numbers for one set of patterns in classes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from capacitas.checks import shown
from capacitas.errors import BadInputError
from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats, Indices
from capacitas.representations.geometry.cone import Cone, ConeCapacity, Task, TooWeakError, class_means, threads_for
from capacitas.representations.geometry.decorrelation import correlations, shared_directions
from capacitas.representations.geometry.layers import TOO_WEAK
from capacitas.representations.geometry.mean_field import LEAST_EXTENT, mean_field, shape_of
from capacitas.representations.geometry.notes import WEAK_CAUSE, crowded_cause, mean_field_agrees
from capacitas.representations.geometry.results import ClassGeometry, Geometry, MeanField
from capacitas.representations.geometry.subsets import by_subsets, separable_samples


@dataclass(frozen=True)
class Analysis:
    """The user's choices, and the `names` of the classes."""

    task: Task
    decorrelate: bool
    precision: float
    seed: int
    names: Sequence[Any]

    def of(self, cone: Cone, owners: Indices, rng: np.random.Generator, *, is_control: bool = False) -> Geometry:
        """The geometry without its control, for patterns of these classes."""
        with threads_for(len(owners)):
            return self._of(cone, owners, is_control, *rng.spawn(2))

    def _of(self, cone: Cone, owners: Indices, is_control: bool, *streams: np.random.Generator) -> Geometry:
        for_cone, for_classes = streams
        points = cone.points
        centers = class_means(points, owners)
        self._require_centers(centers, points)
        _require_extents(cone, owners)
        members = [np.flatnonzero(owners == owner) for owner in range(len(centers))]

        def theory(removed: Floats) -> tuple[MeanField, list[MeanField]]:
            shapes = [shape_of(points[it] - points[it] @ removed @ removed.T, cone.layer.inputs) for it in members]
            return mean_field(shapes, self.task.margin, for_classes, self.precision)

        nothing = np.zeros((points.shape[1], 0))
        removed = shared_directions(points, owners) if self.decorrelate else nothing
        plain = theory(nothing)
        whole, each = theory(removed) if removed.size else plain
        cosines = correlations(centers)
        classes = [
            ClassGeometry(
                **vars(it), center_correlation=_exact(cosine), name=name, samples=len(rows), without_decorrelation=raw
            )
            for it, cosine, name, rows, raw in zip(each, cosines, self.names, members, plain[1], strict=True)
        ]
        exact, samples, cause = self._capacity(cone, owners, for_cone, is_control)
        return Geometry(
            **vars(whole),
            **exact._asdict(),
            **asdict(self.task),
            standing="unresolved" if exact.capacity is None else "estimate",
            separable_samples=samples,
            mean_field_agrees=mean_field_agrees(whole.mean_field_capacity, exact.capacity, self.task),
            subspace=cone.layer.dimension,
            center_correlation=_exact(cosines.mean()),
            without_decorrelation=plain[0],
            removed_directions=removed.shape[1],
            classes=tuple(classes),
            patterns=len(owners),
            inputs=cone.layer.inputs,
            decorrelate=self.decorrelate,
            seed=self.seed,
            notes=(f"There is no {'shuffled ' * is_control}capacity: {cause}",) if cause else (),
        )

    def _capacity(
        self, cone: Cone, owners: Indices, rng: np.random.Generator, is_control: bool
    ) -> tuple[ConeCapacity, int | None, str | None]:
        """If it is withheld, also any number of samples that would give one, and the cause."""
        if found := cone.capacity(owners, rng, self.precision):
            return found, None, None
        # Subsets fill all the directions, however weak.
        if cone.layer.is_whole:
            with suppress(TooWeakError):
                found = by_subsets(cone, owners, rng, self.precision, shuffle=is_control)
                if found.capacity:
                    return found, None, None
                samples = separable_samples(cone, owners, rng)
                return found, samples, crowded_cause(self.task, samples)
        return ConeCapacity(None, None, None, 0), None, WEAK_CAUSE

    def _require_centers(self, centers: Floats, points: Floats) -> None:
        lengths = np.linalg.norm(centers, axis=1)
        if lengths.min() <= 1e-6 * np.median(np.linalg.norm(points, axis=1)):
            place = "the mean of all the centres" if self.task.center else "the origin"
            raise BadInputError(
                f"the centre of the class {shown(self.names[lengths.argmin()])} lies at {place}, so its radius, which "
                "is in units of the centre's length, is infinite; leave that class out, or change the centring"
            )


def _require_extents(cone: Cone, owners: Indices) -> None:
    """Stop if an offset makes classes that have an extent look like points."""
    deviations = cone.layer.deviations
    extents = np.linalg.norm(deviations - class_means(deviations, owners)[owners], axis=1)
    is_real = extents > 100 * LEAST_EXTENT * np.linalg.norm(deviations, axis=1).max()
    is_lost = extents[is_real] < LEAST_EXTENT * np.linalg.norm(cone.points, axis=1)[is_real]
    if 2 * is_lost.sum() > len(is_lost):
        raise BadInputError(f"the samples of a class differ only along {TOO_WEAK}")


def _exact(value: float) -> Quantity:
    return Quantity(float(value), float(value), float(value))
