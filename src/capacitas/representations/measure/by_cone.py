"""A perceptron's capacity from the statistical dimension of a cone, which projections would only sample."""

from dataclasses import replace

import numpy as np

from capacitas.errors import BadInputError
from capacitas.patterns.subspace import strongest
from capacitas.representations.geometry.cone import Cone, ConeCapacity, Task, threads_for
from capacitas.representations.geometry.layers import MAX_PATTERNS, layer_of
from capacitas.representations.geometry.sampling import median_of
from capacitas.representations.measure.items import Items
from capacitas.trials.trial import Settings

# Relative half-widths, like those at which trials end.
_PRECISION, _NULL_PRECISION = 0.012, 0.02
# With fewer patterns trials are quick enough, and with fewer groups they enumerate the dichotomies.
_FEWEST_PATTERNS, _FEWEST_GROUPS = 200, 10


def suits_null(items: Items) -> bool:
    """Whether the cone would give what projections of the shuffled groups do, and sooner."""
    # Shuffled groups need about half as many inputs as they have patterns.
    has_room = items.blocks[0].width > 0.6 * items.patterns
    is_large = items.count >= _FEWEST_GROUPS and _FEWEST_PATTERNS <= items.patterns <= MAX_PATTERNS
    return has_room and is_large and items.blocks[0].is_plain


def by_cone(items: Items, settings: Settings, draws: int | None, *, shuffle: bool = False) -> ConeCapacity | None:
    """For the data, or with `shuffle` for groups that are dealt anew in each draw. None unless all are separable."""
    if items.is_uneven or items.loses_differences:
        raise BadInputError("these patterns' sizes or offsets lie too far apart for the cone; use another method")
    block = items.blocks[0]
    values = block.values if block.factors is None or block.basis is None else block.values * block.factors
    if block.found.dropped and not block.found.fades:
        # The rounding must not pass for directions.
        columns = block.independent.astype(np.float64)
        kept = strongest(columns - columns.mean(axis=0) * block.found.is_affine, block.width)
        values = kept @ (kept.T @ values)
    rng = np.random.default_rng([settings.seed, shuffle])
    with threads_for(items.patterns):
        # Any centring has been done.
        layer = replace(
            layer_of(values), dimension=block.width if items.is_confined else items.inputs, inputs=items.inputs
        )
        cone = Cone(layer, Task(center=False, bias=settings.machine.bias))
        # Half of all labellings are stored on the median number of inputs that they need.
        precision = _NULL_PRECISION if shuffle else _PRECISION
        return cone.capacity(items.owners, rng, precision, draws, shuffle=shuffle, typical=median_of)
