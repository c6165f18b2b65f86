"""A layer without the directions that are only its rounding, and the dimension of any subspace that holds it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.errors import BadInputError
from capacitas.model.arrays import is_sparse
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.rank import ranked
from capacitas.patterns.rounding import CLIFF, FINEST_ERROR, NEGLIGIBLE, cliffs, fades, floor_of, relative_errors
from capacitas.patterns.subspace import is_confined
from capacitas.representations.geometry.layers import RANK_TOLERANCE, TOO_WEAK, Layer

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
    features = _some_features(X, _SAMPLED_FEATURES)
    # Silent features are common, and need no spectrum if most others respond to several classes.
    is_shared = np.count_nonzero(features - np.median(features, axis=0), axis=0) > np.bincount(owners).max()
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
        # One large pattern makes a cliff too, but not in the features' own rank.
        _own_rank(_some_features(X, rank + _SAMPLED_FEATURES), owners, rounding)
    spectrum = np.pad(strengths[:rank], (0, max(min(len(owners) - 1, layer.live) - rank, 0)))
    if not is_rounded and (fades(spectrum, weakest) or _has_more(X, layer, strong, owners, rounding)):
        _require_extents(features, strong, owners, weakest)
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


def _some_features(X: Any, count: int) -> Floats:
    """Those of a sample that vary."""
    part = X[:, np.unique(np.linspace(0, X.shape[1] - 1, count).astype(int))]
    features = np.asarray(part.toarray() if is_sparse(part) else part, dtype=np.float64)
    return features[:, (features != features[0]).any(axis=0)]


def _has_more(X: Any, layer: Layer, strong: Floats, owners: Indices, rounding: float | None) -> bool:
    """Whether the features have directions besides the `strong` ones that stand out from their own rounding."""
    if (rank := strong.shape[1]) >= min(len(owners) - 1, layer.live):
        return False
    features = _some_features(X, rank + _SAMPLED_FEATURES)
    if features.shape[1] <= 1:
        return False
    errors = relative_errors(features, rounding)
    # Most data of low rank leave nothing over, which is quicker to see than their rank.
    scaled = features / np.abs(features).max(axis=0)
    rest = scaled - scaled.mean(axis=0)
    directions = strong / np.linalg.norm(strong, axis=0)
    rest -= directions @ (directions.T @ rest)
    if np.all(np.abs(rest) <= np.maximum(errors, FINEST_ERROR) * np.abs(scaled).mean(axis=1, keepdims=True)):
        return False
    own = _own_rank(features, owners, rounding)
    is_known = own < features.shape[1] or own == layer.live < layer.inputs
    if own > rank and is_known and is_confined(scaled, own, owners):
        raise BadInputError(f"the subspace that holds the patterns has {TOO_WEAK}")
    return own > rank


def _own_rank(features: Floats, owners: Indices, rounding: float | None) -> int:
    """The affine rank in any units, as `measure` finds it. Stops if the capacity depends on an unknown rounding."""
    rank, found, moved = ranked(features, relative_errors(features, rounding), rounding, bias=False, center=True)
    floor, units = found.floor, np.abs(moved).max(axis=0)
    if floor and not floor.is_rounding and is_confined(moved / units, floor.strong, owners):
        raise floor.refusal()
    return rank


def _require_extents(features: Floats, strong: Floats, owners: Indices, weakest: float) -> None:
    """Stop if most classes extend only along directions that are lost, since not even their shapes are known then."""
    first = np.unique(owners, return_index=True)[1][owners]
    differs = (features != features[first]).any(axis=1)
    is_lost = np.linalg.norm(strong - strong[first], axis=1)[differs] < weakest
    if 2 * is_lost.sum() > len(is_lost):
        raise BadInputError(
            f"the samples of a class differ only along {TOO_WEAK}; if that is rounding, give --rounding"
        )
