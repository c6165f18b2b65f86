"""Manifolds: one (features, samples) matrix an object, in which samples that are all NaN are padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.data.grid import Grid, Vector, grid_of_array
from capacitas.data.limits import check_shape, dense
from capacitas.data.request import Request
from capacitas.errors import BadInputError

AXES = ("neurons", "samples", "objects")


def stacked(matrices: Sequence[NDArray[Any]], if_turned: str) -> tuple[NDArray[Any], list[int]]:
    """The (patterns, inputs) array of all samples, and how many each matrix has. `if_turned` is advice."""
    filled = [it for it in matrices if it.size]
    unlike = [place for place, it in enumerate(matrices) if it.size and len(it) != len(filled[0])]
    if unlike:
        advice = f"; {if_turned}" if len({it.shape[1] for it in filled}) == 1 else ""
        shapes = f"the first has shape {filled[0].shape} and manifolds[{unlike[0]}] has {matrices[unlike[0]].shape}"
        raise BadInputError(f"the manifolds must have the same features, but {shapes}{advice}")
    is_sample = [~np.isnan(it).all(axis=0) for it in matrices]
    sizes = [int(it.sum()) for it in is_sample]
    if not any(sizes):
        raise BadInputError("the manifolds have no samples")
    check_shape("the array of all samples", shape := (sum(sizes), len(filled[0])))
    patterns = np.empty(shape, np.result_type(*{it.dtype for it in filled}))
    for matrix, kept, size, end in zip(matrices, is_sample, sizes, np.cumsum(sizes), strict=True):
        if size:
            patterns[end - size : end] = matrix.T[kept]
    return patterns, sizes


def grid_of_manifolds(title: str, array: NDArray[Any], request: Request) -> Grid:
    """The samples in an array of three axes or a cell array, each with its object's number for a label and group.

    Of a cell array, the cells are the objects wherever the order of the axes puts them.
    """
    axes = request.axes or (("samples", "neurons", "objects") if request.orientation == "rows" else AXES)
    is_cells = array.dtype.kind == "O"
    is_neither = f"--manifolds takes an array of three axes or cells of matrices; {title} is neither"
    if not is_cells and array.ndim != 3:
        raise BadInputError(is_neither)
    matrices = list(array.ravel(order="F") if is_cells else np.moveaxis(array, axes.index("objects"), 0))
    if any(it.dtype.kind not in "biuf" or (it.size and it.ndim != 2) for it in matrices):
        raise BadInputError(is_neither)
    within = [it for it in axes if it != "objects"]
    is_turned = within[0] == "samples"
    other = ",".join([*within[::-1], "objects"])
    advice = f"each object was taken as ({', '.join(within)}), so if they are transposed give --axes {other}"
    patterns, sizes = stacked([dense(it.T if is_turned else it) for it in matrices], advice)
    if request.drop is None and np.isnan(patterns.min()):
        raise BadInputError(
            f"some NaN do not fill a whole sample, as padding would; if the axes are not ({', '.join(axes)}), give "
            "their order with --axes; or leave out those samples or neurons with --drop rows or --drop columns"
        )
    grid = grid_of_array(patterns)
    grid.may_have_index, grid.samples = False, sizes
    numbers = Vector("the objects' numbers", np.arange(1, len(sizes) + 1))
    grid.vectors = {option: numbers for option in ("label", "groups") if option not in request.roles}
    taken = "Each cell is an object, of" if is_cells else "The axes were taken as"
    grid.notes.append(f"{taken} ({', '.join(within if is_cells else axes)}). Each sample that is not all NaN is a row.")
    return grid
