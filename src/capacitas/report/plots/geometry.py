"""Capacity, radius, dimension and centre correlation against the layer, each with its shuffled control."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capacitas.errors import BadInputError
from capacitas.numerics.estimate import Quantity
from capacitas.report.geometry import conventions
from capacitas.report.plots.lettering import lettered_names
from capacitas.report.plots.style import COLOURS, new_figure, require_some, use_outline_fonts
from capacitas.representations.geometry.results import Geometry

_PANELS = {
    "capacity": "capacity, in classes per input",
    "radius": "radius, in lengths of the centre",
    "dimension": "dimension",
    "center_correlation": "centre correlation",
}


def plot_geometry(layers: Geometry | Mapping[str, Geometry], *, figure: Figure | None = None) -> Figure:
    """Draw the capacity, radius, dimension and centre correlation against the layer, in four panels.

    Each panel has 95% error bars and the shuffled control. Pale bars are the intervals for other stimuli or
    neurons, whichever are wider. Any curves against the number of samples of a class go in a second row.

    Parameters
    ----------
    layers : Geometry or mapping from str to Geometry
        The result of `cp.geometry`, or several by name.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw in. By default, a new one is made.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which you can save with `figure.savefig(path)`.

    Raises
    ------
    BadInputError
        If the layers were analysed with different options, such as `center` or `bias`.

    Examples
    --------
    >>> import capacitas as cp
    >>> import numpy as np
    >>> found = cp.geometry({"early": np.eye(4), "late": np.tri(4)}, [0, 0, 1, 1], precision=0.2)
    >>> len(cp.plot_geometry(found).axes)
    4
    """
    named = layers if isinstance(layers, Mapping) else {"": layers}
    found = list(named.values())
    require_some(found, Geometry)
    if len(set(map(conventions, found))) > 1:
        raise BadInputError("one figure takes one convention, but these differ in centring, bias, labels or the like")
    figure = figure or new_figure()
    use_outline_fonts(figure)
    rows = 2 if any(it.curve for it in found) else 1
    figure.set_size_inches(12, 0.7 + 3 * rows)
    grid = figure.subplots(rows, len(_PANELS), squeeze=False)
    names, lettering = lettered_names(_without_shared_file(list(map(str, named))))
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(names) * max(map(len, names)) > 26 else {}
    for column, (quantity, label) in zip(grid.T, _PANELS.items(), strict=True):
        _against_layers(column[0], found, quantity)
        column[0].set_xticks(range(len(names)), names, **lettering, **slant)
        column[0].set_xlim(-0.5, len(names) - 0.5)
        if rows == 2:
            _against_samples(column[1], found, quantity)
        for ax in column:
            ax.set(ylabel=label, ylim=(0, 1.08 * max(ax.dataLim.y1, 0) or 1))
            ax.grid(alpha=0.25)
            ax.spines[["top", "right"]].set_visible(False)
    if rows == 2:
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": "small", "frameon": False}
        for entry, name in zip(grid[1, -1].legend(grid[1, -1].containers, names, **place).texts, names, strict=True):
            entry.set(text=name, **lettering)
    entries = {label: it for ax in grid[:, 0] for it, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(f"Class manifolds: {conventions(found[0])}", fontsize="medium")
    return figure


def _without_shared_file(names: list[str]) -> list[str]:
    """The layers of one file or folder go by their own names."""
    shared = os.path.commonprefix(names)  # noqa: RUF071
    return [name[max(shared.rfind(":"), shared.rfind("/")) + 1 :] for name in names]


def _against_layers(ax: Axes, layers: Sequence[Geometry], quantity: str) -> None:
    given = dict(enumerate(layers))
    shuffled = {place: it.null for place, it in given.items() if it.null}
    for place, layer in given.items():
        if intervals := [found for it in layer.resampled.values() if (found := it[quantity])]:
            ends = min(it.low for it in intervals), max(it.high for it in intervals)
            ax.vlines(place, *ends, color=COLOURS[2], alpha=0.25, lw=7, label="for other stimuli or neurons")
    _series(ax, given, quantity, "o-", COLOURS[2], "data")
    if quantity == "capacity":
        _series(ax, given, "mean_field_capacity", "D:", COLOURS[1], "mean-field, if uncorrelated")
    if shuffled:
        _series(ax, shuffled, quantity, "s--", "0.45", "shuffled")


def _against_samples(ax: Axes, layers: Sequence[Geometry], quantity: str) -> None:
    from matplotlib import colormaps

    for layer, colour in zip(layers, colormaps["viridis"](np.linspace(0, 0.85, len(layers))), strict=True):
        _series(ax, layer.curve, quantity, "o-", colour, None)
    ax.set_xlabel("samples of each class")
    ax.xaxis.get_major_locator().set_params(integer=True, nbins=6)  # type: ignore[call-arg]


def _series(
    ax: Axes, points: Mapping[int, Geometry], quantity: str, style: str, colour: Any, label: str | None
) -> None:
    # A withheld number leaves a gap.
    numbers = [getattr(it, quantity) or Quantity(np.nan, np.nan, np.nan) for it in points.values()]
    value, low, high = np.array([(it.value, it.low, it.high) for it in numbers]).reshape(-1, 3).T
    places, bars = np.array(list(points)), [value - low, np.minimum(high - value, 10 * value)]
    ax.errorbar(places, value, bars, fmt=style, color=colour, ms=4, lw=1.3, label=label)
