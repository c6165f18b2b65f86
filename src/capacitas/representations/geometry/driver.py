"""`geometry`: check the request, and analyse each layer, its shuffled control and any parts of it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import checked_seed, listed, one_of, positive_number, real_number, shown, whole_number, yes_or_no
from capacitas.errors import BadInputError
from capacitas.model.arrays import categories
from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Indices
from capacitas.progress import showing, tracked
from capacitas.representations.geometry.analysis import Analysis
from capacitas.representations.geometry.cone import LABELLINGS, Cone, Task
from capacitas.representations.geometry.dimension import examined
from capacitas.representations.geometry.layers import MAX_PATTERNS, Layer, layer_of, matrix_of
from capacitas.representations.geometry.mean_field import MAX_MARGIN
from capacitas.representations.geometry.notes import notes_on
from capacitas.representations.geometry.results import QUANTITIES, Geometries, Geometry
from capacitas.representations.geometry.sampling import over_halves
from capacitas.representations.groups import assumptions_of, gathered

MAX_CLASSES, MAX_DECORRELATED = 1000, 300


def geometry(
    patterns: Any = None,
    groups: Any = None,
    *,
    manifolds: Iterable[Any] | None = None,
    center: bool = True,
    decorrelate: bool = True,
    bias: bool = False,
    margin: float = 0.0,
    labelling: str = "random",
    rounding: float | None = None,
    null: bool = True,
    precision: float = 0.02,
    resamples: int | None = None,
    samples: int | Iterable[int] | None = None,
    seed: int = 0,
) -> Any:
    """Compute the capacity, radius, dimension and centre correlation of the classes in your data.

    The patterns of one class, such as a layer's responses to all views of one object, form its *manifold*. The
    capacity is the number of such classes per input that a plane can separate under random labels. It is higher
    where the manifolds are small, have few dimensions and have uncorrelated centres. Every number has a 95%
    interval. docs/geometry.md defines them.

    Parameters
    ----------
    patterns : array, tensor, sparse matrix, data frame, Dataset, or a dict of them
        Up to 10,000 patterns along the first axis; all other axes are their features. They are read in blocks, so
        an array may be memory-mapped. A dictionary holds several layers' responses to the same stimuli.
    groups : sequence or str
        The class of each pattern, as a number or a name, or the name of the data frame's column that holds it.
        There may be from 2 to 1000 classes, or to 300 with `decorrelate`.
    manifolds : list or dict of arrays, optional
        In place of `patterns` and `groups`, one array of shape (features, samples) for each class. Samples that are
        all NaN are padding.
    center : bool, default True
        Whether to subtract the mean of the classes' means first.
    decorrelate : bool, default True
        Whether to remove the directions that the classes' centres share. This affects only the mean-field numbers,
        whose theory assumes uncorrelated centres.
    bias : bool, default False
        Whether the separating plane has a bias. This affects only `capacity`.
    margin : float, default 0
        The distance by which each class must clear the plane, in units of the length of its centre.
    labelling : {"random", "balanced", "one-vs-rest", "pairwise"}, default "random"
        Which labellings of the classes `capacity` is averaged over.
    rounding : float, optional
        The relative error of the entries. Weak directions below a cliff in the spectrum do not count if it could have
        made them. By default it is read from the numbers.
    null : bool, default True
        Whether also to analyse the patterns shuffled among the classes, as a control.
    precision : float, default 0.02
        The relative half-width to which the capacities' intervals are narrowed, from 0.002 to 0.5.
    resamples : int, optional
        Also find intervals that allow for the sampling of stimuli or of neurons, from this many random halves of
        each. It may be from 5 to 1000, and 20 is usual.
    samples : int or list of int, optional
        Also analyse this many random samples of each class, to show how the results depend on that number.
    seed : int, default 0
        The seed of the random numbers.

    Returns
    -------
    Geometry or Geometries
        The numbers for the data, or for a dictionary of layers those of each layer.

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
    decorrelate, null, seed = yes_or_no("decorrelate", decorrelate), yes_or_no("null", null), checked_seed(seed)
    precision = real_number("precision", precision, least=0.002, most=0.5)
    rounding = None if rounding is None else positive_number("rounding", rounding, most=0.01)
    halves = 0 if resamples is None else whole_number("resamples", resamples, least=5, most=1000)
    counts = [] if samples is None else listed("samples", samples, most=100)
    counts = sorted({whole_number("samples", it, least=1, most=MAX_PATTERNS) for it in counts})

    def analysed(one_layer: Any) -> Geometry:
        X, names, owners = _classes(one_layer, groups, manifolds)
        if decorrelate and len(names) > MAX_DECORRELATED:
            raise BadInputError(
                f"decorrelation takes at most {MAX_DECORRELATED} classes, not {len(names):,}; take a sample of them, "
                "or give decorrelate=False (--no-decorrelate)"
            )
        _check_parts(np.bincount(owners), X.shape[1], halves, counts)
        analysis = Analysis(task, decorrelate, precision, seed, names)

        def read(is_kept: NDArray[np.bool_] | None = None) -> Layer:
            layer = layer_of(X, is_kept)
            layer = examined(layer, X, is_kept, owners, rounding, affine=task.center or task.bias)
            return layer.about(owners) if np.ptp(np.bincount(owners)) else layer

        # Each part has a stream of its own, so that asking for one never changes another.
        for_data, for_null, for_halves, for_curve = np.random.default_rng(seed).spawn(4)
        found = analysis.of(cone := Cone(read(), task), owners, for_data)
        control = _shuffled(analysis, cone, owners, for_null) if null else None
        # Fewer samples are the remedy for a control with no capacity, too.
        needs_control = control is not None and control.capacity is None
        found = replace(
            found,
            null=control,
            resampled=_resampled(found, analysis, cone.layer, read, owners, halves, for_halves) if halves else {},
            curve={it: _of_some(analysis, cone.layer, owners, it, for_curve, null=needs_control) for it in counts},
        )
        return replace(found, notes=(*notes_on(found), *assumptions_of(one_layer)))

    with showing(None):
        if not isinstance(patterns, Mapping):
            return analysed(patterns)
        if not patterns:
            raise BadInputError("the dictionary of layers is empty")
        layers = Geometries()
        for name in tracked(list(patterns), "layers"):
            try:
                layers[name] = analysed(patterns[name])
            except BadInputError as bad:
                raise BadInputError(f"the layer {shown(name)}: {bad}") from None
        return layers


def _classes(patterns: Any, groups: Any, manifolds: Iterable[Any] | None) -> tuple[Any, list[Any], Indices]:
    """The (patterns, features) matrix, the classes' names, and each pattern's class."""
    keys = list(manifolds) if isinstance(manifolds, Mapping) else None
    patterns, groups = gathered(patterns, groups, manifolds)
    if groups is None:
        raise BadInputError("give each pattern's class as groups (--groups), or the classes as manifolds (--manifolds)")
    X = matrix_of(patterns)
    names, owners = categories("groups", groups, X.shape[0])
    if len(names) < 2:
        raise BadInputError(f"there must be at least two classes, but every pattern is of the class {shown(names[0])}")
    if len(names) > MAX_CLASSES:
        raise BadInputError(f"{len(names):,} classes pass the limit of {MAX_CLASSES:,}; take a sample of them")
    return X, keys or [it.item() if isinstance(it, np.generic) else it for it in names], owners


def _check_parts(sizes: Indices, inputs: int, halves: int, counts: list[int]) -> None:
    if counts and counts[-1] > sizes.min():
        raise BadInputError(f"samples may be at most {sizes.min():,}, the size of the smallest class, not {counts[-1]}")
    if halves and min(sizes.min(), inputs) < 4:
        raise BadInputError("resamples takes halves, so it needs at least 4 samples of each class, and 4 features")


def _shuffled(analysis: Analysis, cone: Cone, owners: Indices, rng: np.random.Generator) -> Geometry:
    dealt = rng.permutation(owners)
    if np.ptp(np.bincount(owners)):
        cone = Cone(cone.layer.about(dealt), analysis.task)
    try:
        return analysis.of(cone, dealt, rng, is_control=True)
    except BadInputError as bad:
        raise BadInputError(f"in the shuffled control (try another seed, or none by --no-null), {bad}") from None


def _of_some(
    analysis: Analysis,
    layer: Layer,
    owners: Indices,
    counts: Any,
    rng: np.random.Generator,
    *,
    null: bool = False,
) -> Geometry:
    """The geometry of so many random samples of each class."""
    counts = np.broadcast_to(counts, len(analysis.names))
    rows = np.concatenate([rng.permutation(np.flatnonzero(owners == it))[:count] for it, count in enumerate(counts)])
    found = analysis.of(cone := Cone(layer.about(owners[rows], rows), analysis.task), owners[rows], rng)
    return replace(found, null=_shuffled(analysis, cone, owners[rows], rng)) if null else found


def _resampled(
    whole: Geometry,
    analysis: Analysis,
    layer: Layer,
    read: Callable[[NDArray[np.bool_]], Layer],
    owners: Indices,
    halves: int,
    rng: np.random.Generator,
) -> dict[str, dict[str, Quantity | None]]:
    """The intervals of each kind."""

    def of_stimuli() -> Geometry:
        return _of_some(analysis, layer, owners, np.bincount(owners) // 2, rng)

    def of_neurons() -> Geometry:
        half = read(rng.permutation(layer.inputs) < layer.inputs // 2)
        return analysis.of(Cone(half, analysis.task), owners, rng)

    def interval(name: str, found: list[Geometry]) -> Quantity | None:
        of_whole, *parts = numbers = [getattr(it, name) for it in (whole, *found)]
        # The halves that have a number would be a biased sample.
        return over_halves(of_whole, np.array([it.value for it in parts])) if all(numbers) else None

    intervals = {}
    for kind, of_half in (("stimuli", of_stimuli), ("neurons", of_neurons)):
        found = [of_half() for _ in tracked(range(halves), f"halves of the {kind}")]
        intervals[kind] = {name: interval(name, found) for name in QUANTITIES}
    return intervals
