"""What the classes' anchors in the cone give: the effective radius, dimension and utility, and the alignments."""

import math

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.scaling import unit_rows
from capacitas.progress import tracked
from capacitas.representations.geometry.active_set import Face
from capacitas.representations.geometry.cone import Cone, class_means, labels_of
from capacitas.representations.geometry.mean_field import LEAST_EXTENT
from capacitas.representations.geometry.sampling import around, mean_of, relative_error

Mask = NDArray[np.bool_]

_MOST_ENTRIES, _ALWAYS_KEPT = 5 * 10**6, 6
# Relative to the anchors' scatter. It stands in for a pseudoinverse, since the right sides lie in the range.
_RIDGE = 1e-10


class Anchors:
    """Draws of the cone. A class's anchor is the mean of its patterns, weighted by their multipliers."""

    def __init__(self, cone: Cone, owners: Indices) -> None:
        self._cone, self._owners, self._centers = cone, owners, class_means(cone.points, owners)
        self._sizes = np.bincount(owners)
        self._most = max(_MOST_ENTRIES // (self._centers.size + len(self._sizes) ** 2 + len(owners)), _ALWAYS_KEPT)
        self._kept: list[tuple[Floats, Floats, Floats, float]] = []
        self._least = LEAST_EXTENT * cone.norms.max()

    def keep(self, t: Floats, y: Floats, face: Face, square: float) -> None:
        """One draw, if there is room. Its projection has this squared length."""
        if len(self._kept) < self._most:
            self._kept.append((t, np.bincount(self._owners, np.abs(y)) / self._sizes, self._cone.weights(face), square))

    def draw(self, classes: float, draws: int, rng: np.random.Generator) -> float:
        """Keep cones of random subsets of so many classes, separable or not, and return their classes per input.

        A fraction of a class is that share of its patterns, since the anchors change steeply with the load.
        """
        cone, count, margins = self._cone, len(self._sizes), self._cone.margins(self._owners)
        whole, share = divmod(min(max(classes, 2), 2 if cone.task.labelling == "pairwise" else count), 1)
        labelled = needed = 0.0
        for _ in tracked(range(draws), "cones"):
            order, signs = rng.permutation(count), np.zeros(count)
            signs[order[: int(whole)]] = labels_of(cone.task.labelling, int(whole), rng)
            y, labelled = signs[self._owners], labelled + whole + share
            if share:
                rows = np.flatnonzero(self._owners == order[-1])
                y[rows[rng.random(len(rows)) < share]] = rng.choice((-1, 1))
            if cone.task.margin:
                needed += cone.needs(y, margins, rng, self.keep)[0]
            elif face := cone.face(y, b := cone.fields(y, t := rng.standard_normal((cone.points.shape[1],)))):
                self.keep(t, y, face, square := float(b[face.support] @ face.multipliers))
                needed += square
            else:
                needed += float(t @ t)
        return labelled / needed if needed else math.inf

    def numbers(self, capacity: Quantity, *, is_mean: bool, aligned: bool) -> dict[str, Quantity]:
        """Those that exist, by their names. `is_mean` says that the capacity is that of these very cones."""
        if len(self._kept) < 2 or capacity.value == math.inf:
            return {}
        T, shares, weights, squares = map(np.array, zip(*self._kept, strict=True))
        anchors, is_active = np.empty((len(T), *self._centers.shape)), np.empty(shares.shape, bool)
        for owner in range(len(self._centers)):
            own = weights[:, rows := np.flatnonzero(self._owners == owner)]
            is_active[:, owner] = (totals := own.sum(axis=1)) > 0
            anchors[:, owner] = own / np.where(totals > 0, totals, 1)[:, None] @ self._cone.points[rows]
        found = self._alignments(anchors, is_active) if aligned else {}
        if not self._cone.task.margin and (parts := self._projections(T, anchors, is_active, shares > 0)):
            found |= self._effective(squares, *parts, shares.sum(axis=1), capacity, is_mean)
        return found

    def _projections(
        self, T: Floats, anchors: Floats, is_active: Mask, is_present: Mask
    ) -> tuple[Floats, Floats] | None:
        """Each draw's b and c of docs/geometry.md. None if the anchors do not move."""
        counts = is_active.sum(axis=0)
        means = anchors.sum(axis=0) / np.maximum(counts, 1)[:, None]
        offsets = (anchors - means) * is_active[:, :, None]
        scatter = offsets @ offsets.transpose(0, 2, 1)
        if (largest := scatter.max()) <= self._least**2:
            return None
        # An anchor is part of its own mean, which shrinks its offset, and the rest of that mean is noise.
        gain = counts / np.maximum(counts - 1, 1)
        fields, ridge = gain * np.einsum("dci,di->dc", offsets, T), _RIDGE * largest * np.eye(len(means))
        shared = means @ means.T * is_present[:, :, None] * is_present[:, None]
        shared += _RIDGE**1.5 * shared.max() * np.eye(len(means))
        b, c = (
            np.sum(fields * np.linalg.solve(it + ridge, fields[:, :, None])[:, :, 0], axis=1)
            for it in (scatter * np.sqrt(np.outer(gain, gain)), scatter + shared)
        )
        noise = np.sum(counts * (gain - 1) * (counts > 1) * (scatter.max(axis=0).diagonal() > self._least**2))
        if not (b.sum() > max(c.sum(), noise) and c.sum() > 0):
            return None
        return b * (1 - noise / b.sum()), c * (1 - noise / b.sum())

    def _effective(
        self, a: Floats, b: Floats, c: Floats, sizes: Floats, capacity: Quantity, is_mean: bool
    ) -> dict[str, Quantity]:
        """The three numbers, whose product Ψ (1 + R⁻²) / D is the capacity."""

        def ratio(above: Floats, below: Floats, factor: float = 1.0, further: float = 0.0) -> Quantity:
            error = np.std(above / above.mean() - below / below.mean(), ddof=1) / math.sqrt(len(above))
            return around(value := factor * above.sum() / below.sum(), value * math.hypot(error, further), len(above))

        radius, error = Quantity(*map(math.sqrt, ratio(c, b - c))), relative_error(capacity)
        if is_mean:
            # The ratios to a vary less than b and c do, and the capacity holds a closer estimate of E a.
            share = self._cone.layer.dimension / self._cone.layer.inputs
            dimension, utility = ratio(b, a, share / capacity.value, error), ratio(c, a, share)
        else:
            dimension, utility = ratio(b, sizes), ratio(c, sizes, capacity.value, error)
        return {"effective_radius": radius, "effective_dimension": dimension, "utility": utility}

    def _alignments(self, anchors: Floats, is_active: Mask) -> dict[str, Quantity]:
        """Mean absolute cosines between different classes: of two axes, and of a centre and an axis."""
        axes = (anchors - self._centers) * is_active[:, :, None]
        axes = unit_rows(axes.reshape(-1, axes.shape[2]), self._least).reshape(axes.shape)
        counts, others = axes.any(axis=2).sum(axis=1), 1 - np.eye(len(self._centers))
        found = {}
        for name, partners, pairs in (
            ("axis_alignment", axes.transpose(0, 2, 1), counts * (counts - 1)),
            ("center_axis_alignment", unit_rows(self._centers).T, counts * (len(others) - 1)),
        ):
            if np.count_nonzero(pairs) > 1:
                found[name] = mean_of(
                    np.sum(np.abs(axes @ partners) * others, axis=(1, 2))[pairs > 0] / pairs[pairs > 0]
                )
        return found
