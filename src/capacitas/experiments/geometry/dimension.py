"""A layer without the directions that are only its rounding, and the dimension of any subspace that holds it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from capacitas.experiments.geometry.layers import RANK_TOLERANCE, Coordinates
from capacitas.experiments.measure.floor import CLIFF, NEGLIGIBLE, cliffs, fades, floor_of, leaves_an_input
from capacitas.experiments.measure.subspace import is_confined
from capacitas.training.problem import Indices


def examined(
    layer: Coordinates,
    X: Any,
    is_kept: NDArray[np.bool_] | None,
    owners: Indices,
    rounding: float | None,
    *,
    affine: bool,
) -> Coordinates:
    """`layer` has the coordinates of the kept features of X. If `affine`, an offset of all patterns does not count."""
    fullest = min(len(owners), layer.inputs)
    heights = cliffs(layer.pivots)[: int((1 - NEGLIGIBLE) * len(layer.pivots))]
    # The pivots blur a cliff, but cost nothing.
    if len(layer.pivots) >= fullest and heights.max(initial=0) <= CLIFF**0.5:
        return layer
    X = X if is_kept is None else X[:, np.flatnonzero(is_kept)[: 3 * len(owners) + 300]]
    squares, axes = linalg.eigh(layer.deviations.T @ layer.deviations, check_finite=False)
    strengths, axes = np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]
    weakest = max(np.sqrt(RANK_TOLERANCE * squares.sum() / len(owners)), 1e-7 * strengths[0])
    rank = int(np.sum(strengths > weakest))
    floor = floor_of(X, strengths[:rank], rounding, affine=True)
    if floor and floor.is_rounding:
        rank = floor.strong
    elif floor and is_confined(layer.deviations @ axes[:, : floor.strong], floor.strong, owners):
        raise floor.refusal()
    elif rank < (1 - NEGLIGIBLE) * min(len(owners) - 1, layer.inputs) and (
        fades(np.append(strengths[:rank], np.zeros(fullest)), weakest) or leaves_an_input(X, rank)
    ):
        return replace(layer, is_whole=False)
    strong, inside = layer.deviations @ axes[:, :rank], layer.mean @ axes[:, :rank]
    outside = np.linalg.norm(layer.mean @ axes[:, rank:])
    # Errors tilt the subspace, which moves a distant mean out of it.
    error = np.hypot(np.linalg.norm(strengths[rank:]) / np.sqrt(len(owners)), weakest)
    has_offset = bool(outside > 3 * error * (1 + np.linalg.norm(inside / strengths[:rank])))
    if floor and floor.is_rounding:
        layer = replace(
            layer, deviations=np.pad(strong, ((0, 0), (0, 1))), mean=np.append(inside, outside * has_offset)
        )
    if (dimension := rank + (has_offset and not affine)) < layer.inputs and is_confined(strong, rank, owners):
        return replace(layer, dimension=dimension)
    return layer
