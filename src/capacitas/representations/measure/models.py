"""Measuring a user's model. It gets subsets of the patterns as they are, since a change could alter what it stores."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from capacitas.checks import shown
from capacitas.errors import BadInputError, ModelError
from capacitas.model.arrays import checked_array, is_pandas, row_chunks
from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Floats, Indices
from capacitas.progress import metered
from capacitas.representations.groups import mean_of_groups
from capacitas.representations.measure import notes
from capacitas.representations.measure.crossing import crossing
from capacitas.representations.measure.draws import Kind, kind_of
from capacitas.representations.measure.items import owners_of
from capacitas.representations.measure.results import MeasurePoint, ModelMeasurement
from capacitas.representations.measure.sizes import SUBSAMPLING, Sizes
from capacitas.trials.models.attempts import attempt, in_other_units, most_patterns, notes_on, searched
from capacitas.trials.models.learner import Learner
from capacitas.trials.models.probing import probed, small_fit
from capacitas.trials.planner import Size
from capacitas.trials.runner import Runner
from capacitas.trials.statistics import Tally
from capacitas.trials.store import Store
from capacitas.trials.sweep.results import Reach
from capacitas.trials.trial import Instance, Point, Settings, Trials, random_labels
from capacitas.trials.workers import Workers

_TRIALS, _TRIALS_OF_THE_NULL = 120, 60


@dataclass(frozen=True, eq=False)
class Subsets:
    """The patterns, and the item that each belongs to. They are an array, or a data frame for an estimator."""

    X: Any
    owners: Indices
    has_groups: bool

    @classmethod
    def of(cls, X: Any, groups: Any, *, center: bool) -> "Subsets":
        """From a user's data."""
        owners = owners_of(X, groups)
        if not X.shape[1]:
            raise BadInputError("the patterns have no inputs")
        if center:
            X = X - mean_of_groups(checked_array("patterns", X, ("patterns", "inputs")), owners)
        return cls(X, owners, groups is not None)

    @cached_property
    def count(self) -> int:
        """The items."""
        return int(self.owners.max()) + 1

    @cached_property
    def digest(self) -> str:
        """Part of the store's format."""
        fingerprint = hashlib.blake2b(f"{self.X.shape}".encode() + self.owners.astype("<i8").tobytes(), digest_size=16)
        if is_pandas(self.X):
            from pandas.util import hash_pandas_object

            for name, column in self.X.items():
                cells = column.map(repr) if column.dtype == object else column  # A list has no hash.
                fingerprint.update(f"{name} {column.dtype}".encode())
                fingerprint.update(hash_pandas_object(cells, index=False).to_numpy("<u8").tobytes())
        else:
            for rows in row_chunks(*self.X.shape):
                fingerprint.update(np.ascontiguousarray(self.X[rows], dtype="<f8").data)
        return fingerprint.hexdigest()

    def sample(self, count: int) -> Floats:
        """The patterns of so many items, always the same."""
        return self._chosen(self.owners, self._order[:count], np.random.default_rng(0))[0]

    def gaussian(self, count: int, rng: np.random.Generator) -> Floats:
        """Random points, under the names of any columns."""
        points: Any = rng.standard_normal((count, self.X.shape[1]))
        if is_pandas(self.X):
            from pandas import DataFrame

            points = DataFrame(points, columns=self.X.columns)
        return points

    @cached_property
    def _order(self) -> Indices:
        """Each column's first gap leads, so that a model which refuses gaps is not taken to need more patterns."""
        order = np.random.default_rng(0).permutation(self.count)
        if not is_pandas(self.X):
            return order
        gaps = (self.X.isna() | self.X.isin([math.inf, -math.inf])).to_numpy(bool)
        leads = np.isin(order, self.owners[gaps.argmax(axis=0)[gaps.any(axis=0)]])
        return np.r_[order[leads], order[~leads]]

    def __call__(self, point: Point, number: int) -> Instance:
        settings, inputs, count = point
        assert settings.model
        seed, kind = settings.seed_of(inputs, count, number), kind_of(point)
        rng, labels = np.random.default_rng([seed, 2]), random_labels(settings.model.classes, count, seed)
        if kind == Kind.GAUSSIAN_POINTS:
            return self.gaussian(count, rng), labels
        owners = rng.permutation(self.owners) if kind == Kind.SHUFFLED_GROUPS else self.owners
        X, places = self._chosen(owners, rng.choice(self.count, count, replace=False), rng)
        return X, labels[places]

    def _chosen(self, owners: Indices, items: Indices, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """The patterns of these items in a random order, and the place of each one's item among those."""
        places = np.full(self.count, -1)
        places[items] = np.arange(len(items))
        rows = rng.permutation(np.flatnonzero(places[owners] >= 0))
        X = self.X.take(rows) if is_pandas(self.X) else self.X[rows].astype(np.float64, copy=False)
        return X, places[owners[rows]]


def measured(
    learner: Learner,
    data: Subsets,
    store: Store,
    workers: Workers,
    seed: int,
    trials: int | None,
    *,
    null: bool,
    is_kept: bool,
) -> ModelMeasurement:
    """The transition on the data, and on their null."""
    model = probed(learner, data.sample, data.count, data.digest if is_kept else None)
    store.reserve(model)
    workers.share(Trials(data, partial(attempt, learner)))
    most, counted = min(data.count, most_patterns(model)), "groups" if data.has_groups else "patterns"

    def transition(kind: Kind, trials: int) -> tuple[dict[int, Tally], Quantity, Reach]:
        settings = Settings(model, model.name, 0, f"{kind}:{data.digest}", seed)
        with metered("trials" if kind == Kind.DATA else "trials of the null", trials, 0) as meter:
            found = searched(Runner(store, workers, meter, lambda point: point.patterns), meter, settings, most, trials)
        tallies = dict(sorted((point.patterns, tally) for point, tally in found.tallies.items()))
        return tallies, *_crossing(tallies, most)

    tallies, items, standing = transition(Kind.DATA, trials or _TRIALS)
    remarks = [f"subsampling: random subsets of the {counted} were tried as they are.", *notes_on(model)]
    if standing == Reach.UNRESOLVED:
        end = "all of them" if most == data.count else "where the search ends unless more parameters are given"
        remarks.append(
            f"Most labellings of {most:,} {counted} were stored, which is {end}. The model needs more to fail, or "
            "like nearest neighbours it never fails."
        )
    elif not items.value:
        remarks.append(f"Most labellings of even {min(tallies)} {counted} were not stored.")
    null_kind, null_items, null_standing = None, None, None
    if null:
        kind = Kind.SHUFFLED_GROUPS if data.has_groups else Kind.GAUSSIAN_POINTS
        try:
            if kind == Kind.GAUSSIAN_POINTS and is_pandas(data.X):
                _require_same_model(learner, data, max(tallies))
            _, null_items, null_standing = transition(kind, trials or _TRIALS_OF_THE_NULL)
        except ModelError as failure:
            # A model may take only data like the user's, such as counts.
            remarks.append(f"There is no null, since on {kind} {failure}")
        else:
            null_kind = kind
            remarks.append(notes.NULL_NOTES[kind])
    (load, low, high), bits = in_other_units(model, items)
    (null_load, null_low, null_high), null_bits = (
        in_other_units(model, null_items) if null_items else ((None,) * 3, None)
    )
    return ModelMeasurement(
        machine=None,
        model=model.name,
        classes=model.classes,
        parameters=model.parameters,
        items=items,
        bits_per_parameter=bits,
        per_weight=load,
        low=low,
        high=high,
        standing=standing,
        method=SUBSAMPLING,
        null_items=null_items,
        null_bits_per_parameter=null_bits,
        null=null_load,
        null_low=null_low,
        null_high=null_high,
        null_standing=null_standing,
        null_method=null_kind,
        rank=None,
        patterns=len(data.X),
        inputs=model.inputs,
        groups=data.count if data.has_groups else None,
        seed=seed,
        points=tuple(
            MeasurePoint(count, model.inputs, model.loads(count)[0], *tally, *tally.limits, False)
            for count, tally in tallies.items()
        ),
        notes=tuple(remarks),
    )


def _require_same_model(learner: Learner, data: Subsets, count: int) -> None:
    """A pipeline that encodes categories, or selects columns by their type, is another model on Gaussian points."""
    for name in (name for name, it in data.X.dtypes.items() if it.kind not in "biuf"):
        raise ModelError(f"the column {shown(name)} would hold numbers, and in your data it does not")
    own, other = (
        small_fit(learner, X).parameters for X in (data.sample(count), data.gaussian(count, np.random.default_rng(0)))
    )
    if own != other:
        raise ModelError(f"your model {learner.name} has {other} parameters, and on your data it has {own}")


def _crossing(tallies: dict[int, Tally], most: int) -> tuple[Quantity, Reach]:
    """In items. Nothing is interpolated beyond the sizes that were tried."""
    if all(2 * it.stored <= it.instances for it in tallies.values()):
        sure = (count for count, it in tallies.items() if it.limits[1] < 0.5)
        return Quantity(0.0, 0.0, float(min(sure, default=math.inf))), Reach.LOWER_ESTIMATE
    sizes = Sizes(most, 1, 1, 1, SUBSAMPLING)
    found = crossing(sizes, {Size(count, 1): it for count, it in tallies.items()}).load
    if found.low >= most:
        return Quantity(float(most), float(most), math.inf), Reach.UNRESOLVED
    if found.high > most:
        found = Quantity(min(found.value, most), found.low, math.inf)
    return found, Reach.LOWER_ESTIMATE
