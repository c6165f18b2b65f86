"""The law of z for any truth table. The fields' sizes are sampled, and all their signs are summed over exactly.

z for all 2^K signs is a distance transform of the table, which takes one pass for each unit.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from capacitas.numerics.gaussian import sobol_points
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.types import Floats
from capacitas.theory.distance.averages import Sample

_ENTRIES, _MOST_POINTS, _ENTRIES_AT_ONCE = 2**23, 2**16, 2**17
# Dropping this many bits of a float32 puts it in a bin 0.1% wide.
_DROPPED_BITS = 13
_MOST_UNORDERED = 5


def distances(is_right: NDArray[np.bool_], margin: float, sizes: Floats, weights: Floats) -> NDArray[np.float32]:
    """z for every sign of each column of `sizes`, as (2^K, columns), with `weights` on the units' squared moves.

    `is_right` has an axis for each unit, which is negative, positive or, if the axis has a third entry, left as it is.
    """
    z: NDArray[np.float32] = np.where(is_right, np.float32(0), np.float32(np.inf)).reshape(1, -1, 1)
    for size, weight in zip(sizes, weights, strict=True):
        same, opposite = ((weight * np.maximum(margin - side * size, 0) ** 2).astype(np.float32) for side in (1, -1))
        z = z.reshape(len(z), len(is_right), -1, z.shape[-1])
        moved = z[:, 1::-1] + opposite
        np.minimum(moved, z[:, :2] + same if margin > 0 else z[:, :2], out=moved)
        if len(is_right) == 3:
            np.minimum(moved, z[:, 2:], out=moved)
        z = moved.reshape(2 * len(z), -1, len(size))
    return z[:, 0]


def sampled_law(is_right: NDArray[np.bool_], margin: float, resolution: Resolution, weights: Floats) -> Sample:
    """The values of z are gathered in narrow bins."""
    sizes, step = sampled_sizes(is_right, resolution), max(_ENTRIES_AT_ONCE // is_right.size, 64)
    tally = np.zeros(2 ** (31 - _DROPPED_BITS))
    for start in range(0, sizes.shape[1], step):
        bins = distances(is_right, margin, sizes[:, start : start + step], weights).view(np.int32) >> _DROPPED_BITS
        np.add.at(tally, bins.ravel(), 1.0)
    used = np.flatnonzero(tally[1:]) + 1
    middles = ((2 * used + 1) << _DROPPED_BITS - 1).astype(np.int32).view(np.float32)
    return Sample(middles.astype(float), tally[used] / tally.sum(), tally[0] / tally.sum())


def sampled_sizes(is_right: NDArray[np.bool_], resolution: Resolution) -> Floats:
    """|g| for each unit. Among many the smallest matter most, so they are drawn in order and dealt to the units."""
    hidden, seed = is_right.ndim, resolution.seed
    count = resolution.samples * min(_ENTRIES / is_right.size, _MOST_POINTS)
    if hidden <= _MOST_UNORDERED:
        return -ndtri(sobol_points(hidden, count, seed) / 2)
    uniforms = sobol_points(2 * hidden, count, seed)
    tails = np.cumprod(uniforms[::2] ** (1 / np.arange(hidden, 0, -1))[:, None], axis=0)
    units, columns = np.tile(np.arange(hidden)[:, None], uniforms.shape[1]), np.arange(uniforms.shape[1])
    for rank, uniform in enumerate(uniforms[1::2]):
        other = rank + (uniform * (hidden - rank)).astype(int)
        units[rank], units[other, columns] = units[other, columns], units[rank].copy()
    return np.take_along_axis(-ndtri(tails / 2), units.argsort(axis=0), axis=0)
