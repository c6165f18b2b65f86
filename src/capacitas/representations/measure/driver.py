"""`measure`: check the request, find the transition for the data and for their null, and label the result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from capacitas.checks import checked_seed, one_of, whole_number, yes_or_no
from capacitas.errors import BadInputError, NotApplicableError
from capacitas.files import PathLike
from capacitas.model.arrays import checked_array, is_pandas
from capacitas.model.machines import Machine, Perceptron
from capacitas.model.needs import Needs
from capacitas.model.rules import SignRule, TrainedSum
from capacitas.numerics.estimate import Quantity
from capacitas.patterns.subspace import strongest
from capacitas.representations.geometry.cone import Cone, Task, threads_for
from capacitas.representations.geometry.layers import MAX_PATTERNS, layer_of
from capacitas.representations.geometry.sampling import median_of
from capacitas.representations.groups import assumptions_of, gathered
from capacitas.representations.measure import notes
from capacitas.representations.measure.draws import BEST_TRAINER, Draws, Kind
from capacitas.representations.measure.items import Items, prepared
from capacitas.representations.measure.models import Subsets, measured
from capacitas.representations.measure.results import Measurement, MeasurePoint
from capacitas.representations.measure.search import FEWEST_TRIALS, Search
from capacitas.representations.measure.sizes import CONE, METHODS, PROJECTION, SUBSAMPLING
from capacitas.theory.method import Standing
from capacitas.training.driver import MAX_STEPS
from capacitas.training.registry import TRAINERS
from capacitas.trials.models.learner import ESTIMATOR, Parameters, learner_of
from capacitas.trials.session import checked_workers, session
from capacitas.trials.sweep.results import Reach
from capacitas.trials.trial import DEFAULT_STEPS, Settings

MAX_TRIALS = 10**7
# The cone's relative half-widths, like those at which trials end.
_PRECISION, _NULL_PRECISION = 0.012, 0.02
# With fewer patterns trials are quick enough, and with fewer groups they enumerate the dichotomies.
_FEWEST_PATTERNS, _FEWEST_GROUPS = 200, 10
NEEDS = Needs(rules=(SignRule, TrainedSum))


class _Found(NamedTuple):
    per_weight: Quantity
    standing: Reach
    method: str
    notes: list[str]
    points: tuple[MeasurePoint, ...] = ()
    cone_draws: int = 0


def measure(
    machine: Any,
    patterns: Any = None,
    *,
    groups: Any = None,
    manifolds: Iterable[Any] | None = None,
    method: str | None = None,
    center: bool = False,
    rounding: float | None = None,
    null: bool = True,
    trials: int | None = None,
    trainer: str | None = None,
    max_steps: int = DEFAULT_STEPS,
    seed: int = 0,
    store: PathLike | None = None,
    workers: int | None = None,
    scheduler: object = None,
    classes: int = 2,
    parameters: Parameters = None,
    name: str | None = None,
) -> Measurement:
    """Measure the capacity of a machine on your own patterns.

    The patterns are given random labels of +1 and −1, and the machine is trained on them many times. The result is
    the number of patterns per weight at which half of all labellings can be stored. With `groups`, the patterns of
    a class share a label, and the result counts classes per weight. docs/measure.md explains the methods.

    Parameters
    ----------
    machine : Machine, scikit-learn classifier, TorchModel or callable
        An `MLP`, or any machine of sign units with real weights and no margin, such as `Perceptron()`. Or a model of
        your own, as in `cp.sweep`, which gets subsets of the patterns as they are.
    patterns : array_like, data frame, sparse matrix or Dataset
        The patterns, of shape (patterns, inputs). A `Dataset` brings its own groups. A scikit-learn
        classifier gets the rows of a pandas data frame as a data frame, which may hold text and missing values.
    groups : array_like of shape (patterns,), or str, optional
        The class of each pattern, or the name of the data frame's column that holds it.
    manifolds : list or dict of arrays, optional
        In place of `patterns` and `groups`, one array of shape (features, samples) for each class. Note that the
        samples are columns here. Samples that are all NaN are padding.
    method : {"subsampling", "projection", "cone"}, optional
        How the load is varied. "subsampling" takes subsets of the patterns or classes. "projection" takes them all,
        and projects them at random to fewer inputs. "cone", for a perceptron only, finds the inputs that such a
        projection needs without training, if all labellings can be stored. By default, subsampling is used if it
        reaches the transition, and projection otherwise. Every method counts the load on all your inputs.
    center : bool, default False
        Whether to subtract the mean pattern first, or with `groups` the mean of the classes' means.
    rounding : float, optional
        The relative error of the entries, below which a direction does not count towards their rank. By default it
        is read from the numbers.
    null : bool, default True
        Whether also to measure structureless data of the same shape, for comparison.
    trials : int, optional
        The number of random labellings to try, from 10 to 10⁷. By default there are up to 400, or up to 1600 if
        the interval is then wider than ±10%. A model gets 120, after those that find its order of magnitude.
    trainer : str, optional
        The training algorithm, as in `cp.train`. By default, the best one for the machine is used.
    max_steps : int, default 10000
        The most steps that the trainer may take in one trial.
    seed : int, default 0
        The seed of the labellings, subsets and projections.
    store : str or path, optional
        An SQLite file in which every trial is kept, though not the data. The same call then resumes from it.
    workers : int, optional
        The number of processes on this computer. By default the run uses every core; 1 runs it in this process.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on in place of `workers`, as an address or a client. It needs the extra `[dask]`.
    classes, parameters, name : optional
        For a model, its number of classes, its number of parameters and its name, as in `cp.sweep`.

    Returns
    -------
    Measurement
        The capacity with its 95% interval, its standing and its method, and the same for structureless data.
        For a model it is a `ModelMeasurement`.

    Raises
    ------
    BadInputError
        If the data are malformed or past a limit in docs/limits.md, or if their rank depends on a `rounding` that the
        numbers do not show.
    NotApplicableError
        If the machine cannot be measured, or not by this method.
    ModelError
        If a model raises an exception, or its predictions cannot be read.
    RunError
        If the run loses its store or its workers. What it had saved is kept.

    See Also
    --------
    geometry : The capacity, radius and dimension of classes, for a perceptron.

    Examples
    --------
    Random points have the perceptron's capacity of 2:

    >>> import capacitas as cp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((60, 20))
    >>> found = cp.measure(cp.Perceptron(), X, trials=40)
    >>> found.low < 2 < found.high, found.method
    (True, 'subsampling')
    """
    given = {"trainer": trainer is not None, "max_steps": max_steps != DEFAULT_STEPS, "rounding": rounding is not None}
    given[f"the method {method}"] = method is not None and one_of("method", method, METHODS) != SUBSAMPLING
    learner = learner_of(machine, name, classes, parameters, store, **given)
    if not learner:
        _require_measurable(machine)
    settings = Settings(
        machine,
        BEST_TRAINER if trainer is None else one_of("trainer", trainer, TRAINERS),
        whole_number("max_steps", max_steps, least=1, most=MAX_STEPS),
        Kind.DATA,
        checked_seed(seed),
    )
    if trials is not None:
        trials = whole_number("trials", trials, least=FEWEST_TRIALS, most=MAX_TRIALS)
    center, null = yes_or_no("center", center), yes_or_no("null", null)
    workers = checked_workers(workers, scheduler, store, learner or machine)
    is_linear = not learner and machine.hidden == 1 and machine.is_convex and trainer is None
    if method == CONE:
        if not is_linear:
            raise NotApplicableError("the method cone is for a perceptron, and uses no trainer; use projection")
        if store is not None or scheduler is not None:
            raise BadInputError("the method cone runs no trials, so it takes no store and no scheduler")
    # A pipeline may select columns by name, encode text and fill gaps.
    X, groups = gathered(patterns, groups, manifolds, keep_frame=learner is not None and learner.kind == ESTIMATOR)
    X = X if is_pandas(X) else checked_array("patterns", X, ("patterns", "inputs"))
    if learner:
        data = Subsets.of(X, groups, center=center)
        with session(workers, scheduler, store) as (opened, pool):
            own = measured(learner, data, opened, pool, settings.seed, trials, null=null, is_kept=store is not None)
        return replace(own, notes=(*own.notes, *opened.notes, *assumptions_of(patterns)))
    # Linear programs run one at a time on all the cores, since every further process would hold one of its own.
    is_local = machine.is_convex and workers is None and scheduler is None

    with session(1 if is_local else workers, scheduler, store) as (opened, pool):
        draws = Draws(prepared(machine, X, groups, center=center, rounding=rounding), may_thread=is_local)
        draws.items.require_known_rank()
        pool.share(draws)
        items, search = draws.items, Search(draws, settings, opened, pool, trials, None if method == CONE else method)
        found = _by_cone(search) if method == CONE else None
        found = found or _by_trials(search, "patterns" if groups is None else "groups")
        nulls = _null(search, groups is not None, found.method, is_linear=is_linear) if null else None

    remarks = [*found.notes, *opened.notes, *notes.rank_notes(items, found.method != SUBSAMPLING)]
    if manifolds is not None:
        remarks += notes.manifold_notes(items, getattr(manifolds, "ndim", 1) == 3)
    null_kind, (null_load, null_low, null_high), null_standing = nulls or (None, (None, None, None), None)
    if null_kind:
        remarks.append(notes.NULL_NOTES[null_kind])
    return Measurement(
        machine,
        per_weight=found.per_weight.value,
        low=found.per_weight.low,
        high=found.per_weight.high,
        standing=found.standing,
        method=found.method,
        null=null_load,
        null_low=null_low,
        null_high=null_high,
        null_standing=null_standing,
        null_method=null_kind,
        rank=items.rank,
        patterns=items.patterns,
        inputs=items.inputs,
        groups=None if groups is None else items.count,
        seed=settings.seed,
        points=found.points,
        notes=(*remarks, *assumptions_of(patterns)),
        cone_draws=found.cone_draws,
    )


def _require_measurable(machine: Machine) -> None:
    """Refuse a machine for which the figure would be that of other patterns than the user's."""
    if machine.is_wide:
        raise NotApplicableError("measure trains real networks, and hidden inf is a limit; give a number of units")
    if reason := NEEDS.unmet(machine):
        raise NotApplicableError(
            f"measure does not apply to the {machine.described}: {reason}. It rotates, rescales and projects the "
            "patterns, and what positive or binary weights, a margin or an activation store depends on the axes or "
            "the scale; use train on the patterns as they are"
        )


def _by_trials(search: Search, counted: str) -> _Found:
    found = search.transition(Kind.DATA)
    method = found.sizes.method_at(found.crossing.load.value)
    return _Found(found.per_weight, found.standing, method, list(notes.method_notes(found, counted)), found.points)


def _by_cone(search: Search, *, shuffle: bool = False) -> _Found | None:
    """From the statistical dimension of a cone, which projections would only sample. `shuffle` deals the groups anew.

    None unless every labelling can be stored. Trials then find the capacity, on subsets if need be.
    """
    items = search.draws.items
    if items.is_uneven or items.loses_differences:
        raise BadInputError("these patterns' sizes or offsets lie too far apart for the cone; use another method")
    block = items.blocks[0]
    values = block.values if block.factors is None or block.basis is None else block.values * block.factors
    if block.found.dropped and not block.found.fades:
        # The rounding must not pass for directions.
        columns = block.independent.astype(np.float64)
        kept = strongest(columns - columns.mean(axis=0) * block.found.is_affine, block.width)
        values = kept @ (kept.T @ values)
    rng = np.random.default_rng([search.settings.seed, shuffle])
    with threads_for(items.patterns):
        # Any centring has been done.
        layer = replace(
            layer_of(values), dimension=block.width if items.is_confined else items.inputs, inputs=items.inputs
        )
        cone = Cone(layer, Task(center=False, bias=search.settings.machine.bias))
        # Half of all labellings are stored on the median number of inputs that they need.
        precision = _NULL_PRECISION if shuffle else _PRECISION
        found = cone.capacity(items.owners, rng, precision, search.trials, shuffle=shuffle, typical=median_of)
    if found and found.capacity:
        return _Found(found.capacity, Reach.ESTIMATE, CONE, [notes.CONE_NOTE], cone_draws=found.draws)
    return None


def _suits_cone(items: Items) -> bool:
    """Whether the cone would give what projections of the shuffled groups do, and sooner."""
    # Shuffled groups need about half as many inputs as they have patterns.
    has_room = items.blocks[0].width > 0.6 * items.patterns
    is_large = items.count >= _FEWEST_GROUPS and _FEWEST_PATTERNS <= items.patterns <= MAX_PATTERNS
    return has_room and is_large and items.blocks[0].is_plain


def _null(search: Search, has_groups: bool, method: str, *, is_linear: bool) -> tuple[Kind, Quantity, str]:
    if not has_groups:
        if search.settings.machine == Perceptron():
            # By Cover's count, exactly half of the dichotomies of 2n points in general position are stored.
            return Kind.GAUSSIAN_POINTS, Quantity(2.0, 2.0, 2.0), Standing.EXACT
        found = search.transition(Kind.GAUSSIAN_POINTS)
        return Kind.GAUSSIAN_POINTS, found.per_weight, found.standing
    items = search.draws.items
    is_quicker = is_linear and method == PROJECTION and search.trials is None and _suits_cone(items)
    if (method == CONE or is_quicker) and (cone := _by_cone(search, shuffle=True)):
        return Kind.SHUFFLED_GROUPS, cone.per_weight, cone.standing
    found = search.transition(Kind.SHUFFLED_GROUPS)
    if found.crossing.load.value >= found.sizes.lowest_load or items.count == items.patterns:
        return Kind.SHUFFLED_GROUPS, found.per_weight, found.standing
    found = search.transition(Kind.SINGLE_PATTERNS)
    scaled = Quantity(*(load * items.count / items.patterns for load in found.per_weight))
    return Kind.SINGLE_PATTERNS, scaled, found.standing
