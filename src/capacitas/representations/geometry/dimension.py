"""A layer without the directions that are only its rounding, and the dimension of any subspace that holds it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.model.arrays import is_sparse
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.rounding import CLIFF, NEGLIGIBLE, cliffs, fades, floor_of
from capacitas.patterns.subspace import is_confined
from capacitas.representations.geometry.layers import RANK_TOLERANCE, Layer

_SAMPLED_FEATURES = 500


def examined(
    layer: Layer,
    X: Any,
    is_kept: NDArray[np.bool_] | None,
    owners: Indices,
    rounding: float | None,
    *,
    affine: bool,
) -> Layer:
    """`layer` has the coordinates of the kept features of X. If `affine`, an offset of all patterns does not count."""
    columns = len(layer.pivots)
    # The pivots blur a cliff, but cost nothing.
    is_smooth = cliffs(layer.pivots)[: int((1 - NEGLIGIBLE) * columns)].max(initial=0) <= CLIFF**0.5
    if is_smooth and columns >= min(len(owners) - 1, layer.inputs):
        return layer
    X = X if is_kept is None else X[:, np.flatnonzero(is_kept)[: 3 * len(owners) + _SAMPLED_FEATURES]]
    features = _some_features(X)
    # Silent features are common, and need no spectrum if most others respond to several classes.
    is_shared = np.count_nonzero(features, axis=0) > np.bincount(owners).max()
    if is_smooth and columns == layer.live < len(owners) - 1 and 2 * is_shared.sum() > len(is_shared):
        return replace(layer, dimension=layer.live)

    squares, axes = linalg.eigh(layer.deviations.T @ layer.deviations, check_finite=False)
    strengths, axes = np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]
    weakest = max(np.sqrt(RANK_TOLERANCE * squares.sum() / len(owners)), 1e-7 * strengths[0])
    rank = int(np.sum(strengths > weakest))
    floor = floor_of(X, strengths[:rank], rounding, affine=True)
    is_rounded = floor is not None and floor.is_rounding
    rank = floor.strong if floor and is_rounded else rank
    strong, inside = layer.deviations @ axes[:, :rank], layer.mean @ axes[:, :rank]
    if floor and not is_rounded and is_confined(strong[:, : floor.strong], floor.strong, owners):
        raise floor.refusal()
    spectrum = np.pad(strengths[:rank], (0, max(min(len(owners) - 1, layer.live) - rank, 0)))
    if not is_rounded and (fades(spectrum, weakest) or _misses_some(features, strong / strengths[:rank])):
        return replace(layer, is_whole=False)

    # Errors tilt the subspace, which moves a distant mean out of it.
    error = np.hypot(np.linalg.norm(strengths[rank:]) / np.sqrt(len(owners)), weakest)
    outside = np.linalg.norm(layer.mean @ axes[:, rank:])
    has_offset = bool(outside > 3 * error * (1 + np.linalg.norm(inside / strengths[:rank])))
    if is_rounded:
        deviations = np.pad(strong, ((0, 0), (0, 1)))
        layer = replace(layer, deviations=deviations, mean=np.append(inside, outside * has_offset))
    if (dimension := rank + (has_offset and not affine)) < layer.inputs and is_confined(strong, rank, owners):
        return replace(layer, dimension=dimension)
    return layer


def _some_features(X: Any) -> Floats:
    """Those of a sample that vary, less their medians and in units of their largest deviations."""
    part = X[:, np.unique(np.linspace(0, X.shape[1] - 1, _SAMPLED_FEATURES).astype(int))]
    features = np.asarray(part.toarray() if is_sparse(part) else part, dtype=np.float64)
    features = features - np.median(features, axis=0)
    features = features[:, features.any(axis=0)]
    return np.asarray(features / np.abs(features).max(axis=0))


def _misses_some(features: Floats, directions: Floats) -> bool:
    """Whether these orthonormal directions miss much of a feature, as they may if its units are small."""
    features = features - features.mean(axis=0)
    return bool(np.any(np.sum((directions.T @ features) ** 2, axis=0) < 0.99 * np.sum(features**2, axis=0)))
