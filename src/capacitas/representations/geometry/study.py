"""One layer or bin in full: its matched subsets, its control, their intervals, and the parts that are asked for."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.errors import BadInputError
from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats, Indices
from capacitas.progress import tracked
from capacitas.representations.geometry.analysis import Analysis
from capacitas.representations.geometry.cone import MANY_PATTERNS, Cone, threads_for
from capacitas.representations.geometry.dimension import examined
from capacitas.representations.geometry.intervals import FOLDS, ROUNDS, Jackknife, averaged, without_intervals
from capacitas.representations.geometry.layers import Layer, NoShapeError, layer_of
from capacitas.representations.geometry.notes import mean_field_agrees
from capacitas.representations.geometry.pairs import pair_capacities
from capacitas.representations.geometry.results import EFFECTIVE, QUANTITIES, ClassGeometry, Geometry, MeanField
from capacitas.representations.geometry.sampling import over_halves

SUBSETS = 10
# Each purpose has streams of its own, so that asking for one part never changes another.
_DATA, _NULL, _ROWS, _NEURONS, _FOLDS, _DRAWS, _HALVES, _PAIRS = range(8)


@dataclass(frozen=True)
class Study:
    """The patterns X of these `owners`, of whose features so many `neurons` are taken at a time."""

    analysis: Analysis
    X: Any
    owners: Indices
    neurons: int
    rounding: float | None
    _last: dict[int, Layer] = field(default_factory=dict)

    def geometry(self, counts: Indices, shuffles: int, interval: str) -> Geometry:
        """With so many samples of each class, and with the control if there are any `shuffles`."""
        found = self._means(counts, shuffles)
        found = self._over_trials(found, counts) if interval == "trials" else found
        return replace(found[0], null=found[1] if shuffles else None)

    def blank(self, counts: Indices, shuffles: int, cause: str) -> Geometry:
        """A result with no number, for this cause."""
        shape: Any = dict.fromkeys(it.name for it in fields(MeanField))
        plain = {"without_decorrelation": MeanField(**shape), "center_correlation": None}
        named = zip(self.analysis.names, counts.tolist(), strict=True)
        classes = tuple(ClassGeometry(**shape | plain, name=name, samples=count) for name, count in named)
        found = shape | plain | {"classes": classes, "removed_directions": 0, "interval": "none"}
        blank = self.analysis.result(found, int(counts.sum()), self.neurons, self.neurons)
        null = replace(blank, shuffles=shuffles) if shuffles else None
        return replace(blank, null=null, notes=(f"There are no numbers: {cause}.",))

    def has_shared_samples(self) -> bool:
        """Whether two classes have an identical sample, such as a trial without a spike."""
        points = self._layer(next(iter(self._last), 0)).deviations
        order = np.argsort(points @ self._rng(_DATA).standard_normal(points.shape[1]))
        gaps = np.linalg.norm(np.diff(points[order], axis=0), axis=1)[np.diff(self.owners[order]) != 0]
        return bool(gaps.min() < 1e-12 * np.abs(points).max())

    def pairs(self, counts: Indices) -> Floats:
        """The capacity of each pair of classes, to twice the half-width of the others."""
        parts = self._parts(counts)
        precision = min(2 * self.analysis.precision * math.sqrt(parts), 0.5)
        samples = (self._sample(counts, it) for it in range(parts))
        with threads_for(2 * int(counts.max())):
            return pair_capacities(samples, self.analysis.task, precision, self._rng(_PAIRS))

    def resampled(self, whole: Geometry, counts: Indices, halves: int) -> dict[str, dict[str, Quantity | None]]:
        """The intervals over stimuli, which are the trials, and over neurons."""
        found = []
        for half in tracked(range(halves), "halves of the neurons"):
            rng, rows = self._rng(_HALVES, half), self._rows(counts, 0)
            try:
                layer = self._read(rng.permutation(self.X.shape[1]) < self.neurons // 2)
                cone = Cone(layer.about(self.owners[rows], rows), self.analysis.task)
                found.append(self.analysis.of(cone, self.owners[rows], rng))
            except NoShapeError as bad:
                found.append(self.blank(counts, 0, str(bad)))
                break

        def over_neurons(name: str) -> Quantity | None:
            of_whole, *parts = numbers = [getattr(it, name) for it in (whole, *found)]
            # The halves that have a number would be a biased sample.
            return over_halves(of_whole, np.array([it.value for it in parts])) if all(numbers) else None

        stimuli = self._over_trials([whole], counts)[0] if whole.interval == "draws" else whole
        names = (*QUANTITIES, *EFFECTIVE)
        return {
            "stimuli": {it: getattr(stimuli, it) for it in names},
            "neurons": {it: over_neurons(it) for it in names},
        }

    def _rng(self, purpose: int, index: int = 0) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.analysis.seed, spawn_key=(purpose, index)))

    def _parts(self, counts: Indices) -> int:
        return SUBSETS if counts.sum() < len(self.owners) or self.neurons < self.X.shape[1] else 1

    def _read(self, is_kept: NDArray[np.bool_] | None = None) -> Layer:
        task = self.analysis.task
        layer = layer_of(self.X, is_kept)
        return examined(layer, self.X, is_kept, self.owners, self.rounding, affine=task.center or task.bias)

    def _layer(self, part: int) -> Layer:
        """Only the last is kept, since each may be large."""
        part = part if self.neurons < self.X.shape[1] else -1
        if part not in self._last:
            self._last.clear()
            is_kept = None if part < 0 else self._rng(_NEURONS, part).permutation(self.X.shape[1]) < self.neurons
            self._last[part] = self._read(is_kept)
        return self._last[part]

    def _rows(self, counts: Indices, part: int) -> Indices:
        rng = self._rng(_ROWS, part)
        some = [rng.permutation(np.flatnonzero(self.owners == it))[:count] for it, count in enumerate(counts)]
        return np.sort(np.concatenate(some))

    def _sample(self, counts: Indices, part: int, *, is_control: bool = False) -> tuple[Layer, Indices]:
        owners = self.owners[rows := self._rows(counts, part)]
        owners = self._rng(_NULL, 2 * part).permutation(owners) if is_control else owners
        return self._layer(part).about(owners, rows), owners

    def _means(self, counts: Indices, shuffles: int) -> list[Geometry]:
        """The data and any control, with intervals for the draws alone."""
        # Equal classes of all the patterns have one mean, however they are dealt.
        is_fixed = self._parts(counts) == 1 and not np.ptp(counts)
        fixed = Cone(self._sample(counts, 0)[0], self.analysis.task) if is_fixed else None
        found = self._mean(counts, self._parts(counts), fixed, is_control=False)
        try:
            return [found, self._mean(counts, shuffles, fixed, is_control=True)] if shuffles else [found]
        except BadInputError as bad:
            raise type(bad)(f"in the shuffled control (try another seed, or none by --no-null), {bad}") from None

    def _mean(self, counts: Indices, parts: int, fixed: Cone | None, *, is_control: bool) -> Geometry:
        """Over random subsets or shuffles. A `fixed` cone serves them all."""
        found: list[Geometry] = []
        for part in tracked(range(parts), "shuffles" if is_control else "subsets") if parts > 1 else [0]:
            layer, owners = self._sample(counts, part, is_control=is_control)
            cone = fixed or Cone(layer, self.analysis.task)
            rng = self._rng(_NULL, 2 * part + 1) if is_control else self._rng(_DATA, part)
            is_hopeless = not all(it.capacity for it in found)
            found.append(
                self.analysis.of(cone, owners, rng, parts=parts, is_control=is_control, is_hopeless=is_hopeless)
            )
        mean = averaged(found)
        return replace(
            mean,
            mean_field_agrees=mean_field_agrees(mean.mean_field_capacity, mean.capacity, self.analysis.task),
            interval="draws",
            subsets=parts * (self._parts(counts) > 1),
            shuffles=parts * is_control,
        )

    def _over_trials(self, wholes: Sequence[Geometry], counts: Indices) -> list[Geometry]:
        """The data and any control, with the jackknife's intervals."""
        if counts.min() < FOLDS:
            return [without_intervals(it, f"they need {FOLDS} samples of each class") for it in wholes]
        jackknife, task = Jackknife(self.owners, counts), self.analysis.task
        folds: list[list[Geometry]] = [[] for _ in wholes]
        causes: dict[int, str] = {}
        # Many patterns make a round dear, and the scatter small.
        for turn in tracked(range(ROUNDS // 2 if counts.sum() > MANY_PATTERNS else ROUNDS), "resampling trials"):
            for rows, dealt in jackknife.folds(self._rng(_FOLDS, turn)):
                cone = None
                for place, (whole, owners) in enumerate(zip(wholes, (self.owners[rows], dealt), strict=False)):
                    try:
                        if cone is None or np.ptp(counts):
                            cone = Cone(self._layer(turn).about(owners, rows), task)
                        folds[place].append(self.analysis.of_fold(whole, cone, owners, self._rng(_DRAWS, turn)))
                    except BadInputError as bad:
                        causes.setdefault(place, f"on two thirds of the trials, {bad}")
        names = list(map(str, self.analysis.names))
        design = hashlib.sha256(repr((self.analysis.seed, names, self.owners.tolist(), counts.tolist())).encode())
        return [
            without_intervals(whole, causes[place])
            if place in causes
            else replace(jackknife.widened(whole, folds[place]), interval="trials", _design=design.digest())
            for place, whole in enumerate(wholes)
        ]
