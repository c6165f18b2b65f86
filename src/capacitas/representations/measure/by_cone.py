"""A perceptron's capacity from the statistical dimension of a cone, which projections would only sample."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from capacitas.errors import BadInputError
from capacitas.representations.geometry.cone import Cone, ConeCapacity, Task
from capacitas.representations.geometry.layers import MAX_PATTERNS, coordinates_of
from capacitas.representations.geometry.sampling import median_of
from capacitas.representations.measure.items import Items
from capacitas.representations.measure.subspace import strongest
from capacitas.trials.trial import Settings, one_blas_thread

# Relative half-widths, like those at which trials end.
_PRECISION, _NULL_PRECISION = 0.012, 0.02
_WORTH_THREADS = 2000
# With fewer patterns trials are quick enough, and with fewer groups they enumerate the dichotomies.
_FEWEST_PATTERNS, _FEWEST_GROUPS = 200, 10


def suits_null(items: Items) -> bool:
    """Whether the cone would give what projections of the shuffled groups do, and sooner."""
    # Shuffled groups need about half as many inputs as they have patterns.
    has_room = items.spans[0].width > 0.6 * items.patterns
    is_large = items.count >= _FEWEST_GROUPS and _FEWEST_PATTERNS <= items.patterns <= MAX_PATTERNS
    return has_room and is_large and items.spans[0].is_plain


def by_cone(items: Items, settings: Settings, draws: int | None, *, shuffle: bool = False) -> ConeCapacity | None:
    """For the data, or with `shuffle` for groups that are dealt anew in each draw. None unless all are separable."""
    if items.is_uneven or items.loses_differences:
        raise BadInputError("these patterns' sizes or offsets lie too far apart for the cone; use another method")
    span = items.spans[0]
    values = span.values if span.factors is None or span.basis is None else span.values * span.factors
    if span.found.dropped and not span.found.fades:
        # The rounding must not pass for directions.
        columns = span.independent.astype(np.float64)
        kept = strongest(columns - columns.mean(axis=0) * span.is_affine, span.width)
        values = kept @ (kept.T @ values)
    rng = np.random.default_rng([settings.seed, shuffle])
    with one_blas_thread() if items.patterns < _WORTH_THREADS else nullcontext():
        # Any centring has been done.
        layer = replace(
            coordinates_of(values), dimension=span.width if items.is_confined else items.inputs, inputs=items.inputs
        )
        cone = Cone(layer, Task(center=False, bias=settings.machine.bias))
        # Half of all labellings are stored on the median number of inputs that they need.
        precision = _NULL_PRECISION if shuffle else _PRECISION
        return cone.capacity(items.owners, rng, precision, draws, shuffle=shuffle, typical=median_of)
