"""`geometry`: check the request, match its layers or conditions, and analyse each of them and their bins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from capacitas.checks import checked_seed, listed, one_of, positive_number, real_number, shown, whole_number, yes_or_no
from capacitas.errors import BadInputError
from capacitas.interrupts import assembled
from capacitas.numerics.types import Indices
from capacitas.progress import showing, tracked
from capacitas.representations.geometry.analysis import Analysis
from capacitas.representations.geometry.conditions import Condition, condition_of, matched_counts, matched_neurons
from capacitas.representations.geometry.cone import LABELLINGS, Task
from capacitas.representations.geometry.differences import unmatched
from capacitas.representations.geometry.layers import MAX_PATTERNS, NoShapeError
from capacitas.representations.geometry.mean_field import MAX_MARGIN
from capacitas.representations.geometry.notes import matching_notes, notes_on
from capacitas.representations.geometry.pairs import MAX_PAIRED
from capacitas.representations.geometry.results import Geometries, Geometry
from capacitas.representations.geometry.study import SUBSETS, Study
from capacitas.text import abridged

MAX_DECORRELATED = 300
# The name of patterns that come in no dictionary.
_ALONE = object()


def geometry(
    patterns: Any = None,
    groups: Any = None,
    *,
    manifolds: Iterable[Any] | None = None,
    time_axis: int | None = None,
    times: Iterable[float] | None = None,
    flatten: bool = False,
    match: bool | int = True,
    match_neurons: bool | int = False,
    pairs: bool = False,
    center: bool = True,
    decorrelate: bool = False,
    bias: bool = False,
    margin: float = 0.0,
    labelling: str = "random",
    rounding: float | None = None,
    null: bool = True,
    shuffles: int = 5,
    interval: str = "trials",
    precision: float = 0.02,
    resamples: int | None = None,
    samples: int | Iterable[int] | None = None,
    seed: int = 0,
) -> Any:
    """Compute the capacity, radius, dimension and centre correlation of the classes in your data.

    The patterns of one class, such as a layer's responses to all views of one object, form its *manifold*. The
    capacity is the number of such classes per input that a plane can separate under random labels. It is higher
    where the manifolds are small, have few dimensions and have uncorrelated centres. Every number has a 95%
    interval, which covers the sampling of trials, but not of neurons or classes. docs/geometry.md defines them.

    Parameters
    ----------
    patterns : array, tensor, sparse matrix, data frame, Dataset, or a dict of them
        Up to 10,000 patterns along the first axis; all other axes are their features. They are read in blocks, so
        an array may be memory-mapped. A dictionary holds several layers, areas or conditions.
    groups : sequence or str, or a dict of them
        The class of each pattern, as a number or a name, or the name of the data frame's column that holds it. A
        dictionary gives each condition its own. There may be from 2 to 1000 classes, or to 300 with `decorrelate`.
    manifolds : list or dict of arrays, optional
        In place of `patterns` and `groups`, one array of shape (features, samples) for each class. Samples that are
        all NaN are padding.
    time_axis : int, optional
        The axis that counts the bins, such as -1 for trials × neurons × bins. Each bin gets a result,
        whose numbers are all None if the bin is silent.
    times : sequence of float, or a dict of them, optional
        The time of each bin, which names its result. By default the bins are numbered from 0.
    flatten : bool, default False
        Whether an array of three axes is features alone. One that may be a time course needs this or `time_axis`.
    match : bool or int, default True
        Whether all the results take the same number of samples of each class, averaged over random subsets. A number
        takes that many of every class.
    match_neurons : bool or int, default False
        The same for the number of features.
    pairs : bool, default False
        Whether also to find the capacity of each pair of classes, for up to 100 classes.
    center : bool, default True
        Whether to subtract the mean of the classes' means first.
    decorrelate : bool, default False
        Whether to remove the directions that the classes' centres share. This affects only the mean-field numbers,
        whose theory assumes uncorrelated centres.
    bias : bool, default False
        Whether the separating plane has a bias. The mean-field numbers ignore it.
    margin : float, default 0
        The distance by which each class must clear the plane, in units of the length of its centre.
    labelling : {"random", "balanced", "one-vs-rest", "pairwise"}, default "random"
        Which labellings of the classes `capacity` is averaged over.
    rounding : float, optional
        The relative error of the entries. Weak directions below a cliff in the spectrum do not count if it could have
        made them. By default it is read from the numbers.
    null : bool, default True
        Whether also to analyse the patterns shuffled among the classes, as a control.
    shuffles : int, default 5
        The number of shuffles over which the control is averaged, from 2 to 1000.
    interval : {"trials", "draws"}, default "trials"
        What the intervals cover. "draws" is quicker, but holds only for these very patterns, and gives no p-values.
    precision : float, default 0.02
        The relative half-width to which random draws narrow the capacities, from 0.002 to 0.5.
    resamples : int, optional
        Also find intervals that allow for the sampling of neurons, from this many random halves of them. It may be
        from 5 to 1000, and 20 is usual.
    samples : int or list of int, optional
        Also analyse this many random samples of each class, to show how the results depend on that number.
    seed : int, default 0
        The seed of the random numbers.

    Returns
    -------
    Geometry or Geometries
        The numbers for the data, or those of each layer, condition or bin. Its `difference` compares two.

    Raises
    ------
    BadInputError
        If the data are malformed, have no classes or are too large, if their rank depends on a `rounding` that the
        numbers do not show, or if an offset or an outlier dwarfs the classes' extents.

    See Also
    --------
    plot_geometry : Draw the result.
    measure : Find the capacity by training, for any machine.

    Examples
    --------
    >>> import capacitas as cp
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((10, 1, 200)) + 0.5 * rng.standard_normal((10, 5, 200))
    >>> found = cp.geometry(X.reshape(50, 200), np.repeat(np.arange(10), 5), precision=0.1)
    >>> found.capacity.low > found.null.capacity.high, round(found.radius.value, 1)
    (True, 0.4)
    """
    task = Task(
        yes_or_no("center", center),
        yes_or_no("bias", bias),
        real_number("margin", margin, least=0, most=MAX_MARGIN),
        one_of("labelling", labelling, LABELLINGS),
    )
    curve = [] if samples is None else listed("samples", samples, most=100)
    plan = _Plan(
        Analysis(
            task,
            yes_or_no("decorrelate", decorrelate),
            real_number("precision", precision, least=0.002, most=0.5),
            checked_seed(seed),
            (),
        ),
        rounding=None if rounding is None else positive_number("rounding", rounding, most=0.01),
        shuffles=whole_number("shuffles", shuffles, least=2, most=1000) * yes_or_no("null", null),
        interval=one_of("interval", interval, ("trials", "draws")),
        halves=0 if resamples is None else whole_number("resamples", resamples, least=5, most=1000),
        curve=sorted({whole_number("samples", it, least=1, most=MAX_PATTERNS) for it in curve}),
        pairs=yes_or_no("pairs", pairs),
        match=_switch_or_number("match", match),
    )
    named = patterns if isinstance(patterns, Mapping) else {_ALONE: patterns}
    if not named:
        raise BadInputError("the dictionary of layers is empty")
    flatten, conditions = yes_or_no("flatten", flatten), {}
    for name, it in named.items():
        own_groups, own_times = _own("groups", groups, named, name), _own("times", times, named, name)
        with _blaming("layer", name):
            conditions[name] = condition_of(it, own_groups, manifolds, time_axis, own_times, flatten=flatten)
            plan.check(conditions[name])
    with showing(None):
        return plan.results(conditions, _switch_or_number("match_neurons", match_neurons))


@dataclass(frozen=True)
class _Plan:
    """What is to be found for every layer and bin."""

    analysis: Analysis
    rounding: float | None
    shuffles: int
    interval: str
    halves: int
    curve: list[int]
    pairs: bool
    match: bool | int

    def check(self, condition: Condition) -> None:
        """Refuse what the data cannot give, before any work."""
        classes, least = len(condition.names), condition.sizes.min()
        if self.analysis.decorrelate and classes > MAX_DECORRELATED:
            raise BadInputError(f"decorrelation takes at most {MAX_DECORRELATED} classes, not {classes:,}")
        if self.pairs and classes > MAX_PAIRED:
            raise BadInputError(f"pairs takes at most {MAX_PAIRED} classes, not {classes:,}")
        if self.curve and self.curve[-1] > least:
            raise BadInputError(
                f"samples may be at most {least:,}, the size of the smallest class, not {self.curve[-1]}"
            )
        if self.halves and min(least, condition.inputs) < 4:
            raise BadInputError("resamples needs at least 4 samples of each class, and 4 features")

    def results(self, conditions: Mapping[Any, Condition], match_neurons: bool | int) -> Any:
        """An interrupt carries off those that are done, and so does a later layer's error, as its `done`."""
        given = list(conditions.values())
        counts, neurons = matched_counts(given, self.match), matched_neurons(given, match_neurons)
        notes = list(matching_notes(given, counts, neurons, SUBSETS))
        done: list[tuple[Any, Geometry]] = []

        def each() -> Iterator[tuple[Any, Geometry]]:
            jobs = list(zip(conditions.items(), counts, neurons, strict=True))
            for (name, it), own_counts, own_neurons in tracked(jobs, "layers") if len(jobs) > 1 else jobs:
                analysis = replace(self.analysis, names=it.names)
                times: Iterable[Any] = tracked(it.times, "bins") if it.times else [None]
                for time, X in zip(times, it.bins(), strict=True):
                    with _blaming("layer", name), _blaming("bin at", _ALONE if time is None else time):
                        found = self._whole(Study(analysis, X, it.owners, own_neurons, self.rounding), own_counts, time)
                    found = replace(found, time=time, null=found.null and replace(found.null, time=time))
                    done.append((name, replace(found, notes=(*notes, *found.notes, *it.assumptions))))
                    yield done[-1]

        try:
            return assembled(each(), self._gathered)
        except BadInputError as bad:
            vars(bad)["done"] = self._gathered(done) if done else None
            raise

    def _whole(self, study: Study, counts: Indices, time: float | None) -> Geometry:
        try:
            found = study.geometry(counts, self.shuffles, self.interval)
        except NoShapeError as bad:
            if time is None:
                raise
            # A silent bin leaves a gap in the time course.
            return study.blank(counts, self.shuffles, str(bad))
        # Fewer samples are the remedy for a control with no capacity, too.
        shuffles = self.shuffles if found.null and found.null.capacity is None else 0
        curve = {it: self._with_fewer(study, np.full(len(counts), it), shuffles) for it in self.curve}
        notes = [*found.notes, *(f"With {m} of each class: {note}" for m, it in curve.items() for note in it.notes)]
        if found.inseparable and study.has_shared_samples():
            notes.append(
                "Some samples are identical in different classes, as trials without a spike are. No plane separates "
                "those, so they lower the capacity, even below the control's. Take wider bins, or leave them out."
            )
        if self.pairs and self.match and np.ptp(counts):
            notes.append(f"The pairs are matched: {counts.min():,} samples of each class, over {SUBSETS} subsets.")
        return replace(
            found,
            curve=curve,
            resampled=study.resampled(found, counts, self.halves) if self.halves else {},
            pairs=study.pairs(np.full_like(counts, counts.min()) if self.match else counts) if self.pairs else None,
            notes=tuple(notes),
        )

    def _with_fewer(self, study: Study, counts: Indices, shuffles: int) -> Geometry:
        """A few trials of a sparse recording may all be silent, which must not cost the result for the whole."""
        try:
            return study.geometry(counts, shuffles, self.interval)
        except NoShapeError as bad:
            return study.blank(counts, shuffles, str(bad))

    def _gathered(self, done: Sequence[tuple[Any, Geometry]]) -> Any:
        needs = [part.separable_samples for _, it in done for part in (it, it.null) if part and part.separable_samples]
        layers, warnings = Geometries(), unmatched([it for _, it in done])
        for name, it in done:
            found = replace(
                it, notes=(*notes_on(it, self.analysis.task, min(needs, default=None)), *warnings, *it.notes)
            )
            if it.time is None:
                layers[name] = found
            else:
                layers.setdefault(name, Geometries())[it.time] = found
        return layers.get(_ALONE, layers)


def _own(option: str, given: Any, named: Mapping[Any, Any], name: Any) -> Any:
    """An option that is for all the layers, or a dictionary with an entry for each."""
    if not isinstance(given, Mapping):
        return given
    if name is _ALONE or given.keys() != named.keys():
        keys = abridged([*map(shown, given)])
        raise BadInputError(f"a dictionary of {option} needs a dictionary of patterns with the same keys: {keys}")
    return given[name]


def _switch_or_number(option: str, value: Any) -> bool | int:
    return bool(value) if isinstance(value, bool | np.bool_) else whole_number(option, value, least=1, most=10**9)


@contextmanager
def _blaming(kind: str, name: Any) -> Iterator[None]:
    try:
        yield
    except BadInputError as bad:
        raise BadInputError(str(bad) if name is _ALONE else f"the {kind} {shown(name)}: {bad}") from None
