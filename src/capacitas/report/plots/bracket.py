"""Capacity against whatever varies, as a band from the floor to the ceiling."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from capacitas.bracketing.results import SIDES, Bracket
from capacitas.errors import BadInputError
from capacitas.report.plots.style import COLOURS, finish, legend_below, new_axes, require_some
from capacitas.report.scan import Scan
from capacitas.theory.results import basis_of

_BAND, _PREDICTED, _TRAINED = COLOURS[2], COLOURS[0], [COLOURS[it] for it in (4, 3, 5, 1, 6)]
_WITH_RANGE = "replica prediction, with its range"


def plot_bracket(brackets: Bracket | Iterable[Bracket], *, ax: Axes | None = None) -> Axes:
    """Draw the band between the bounds, the prediction and the trained loads against whichever option varies.

    Parameters
    ----------
    brackets : Bracket or iterable of Bracket
        Results of `cp.bracket`, for one kind of machine with several numbers of hidden units, margins or
        activations. Their trainers may differ too.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, which you can restyle, or save with `ax.figure.savefig(path)`.

    Raises
    ------
    BadInputError
        If there is nothing to draw, if two of those three vary, or if the results are of another kind.

    Examples
    --------
    >>> import capacitas as cp
    >>> import math
    >>> ax = cp.plot_bracket(cp.bracket(cp.Committee(math.inf, activation="linear")))
    >>> ax.get_ylabel()
    'capacity (patterns per weight)'
    """
    given = list(brackets) if isinstance(brackets, Iterable) else [brackets]
    require_some(given, Bracket)
    scan = Scan(given)
    subject, found = scan.require_one_axis(), sorted(given, key=lambda it: (scan.place(it), it.machine.width))
    if all(len(it.missing) == len(SIDES) for it in found):
        raise BadInputError("there is nothing to plot: no side has a number")
    ax = ax or new_axes()
    x = scan.spread(ax, found)

    def loads(side: str) -> Any:
        return np.array([getattr(it, side).per_weight if getattr(it, side) else np.nan for it in found])

    def line(side: str, **style: Any) -> None:
        """A side that only repeats exact values is not drawn."""
        if own := [getattr(it, side) for it in found if getattr(it, side) and (side == "exact" or not it.exact)]:
            label = _WITH_RANGE if side == "predicted" else f"{side.replace('_', ' ')} ({basis_of(*own)})"
            if not scan.is_ordered:
                style["ls"] = "none"
            ax.plot(x, loads(side), label=label, **style)

    # A bar at each place shows the band where there is no neighbour to join.
    if scan.is_ordered:
        ax.fill_between(x, loads("floor"), loads("ceiling"), color=_BAND, alpha=0.12, lw=0)
    ax.vlines(x, loads("floor"), loads("ceiling"), color=_BAND, alpha=0.25, lw=3)
    if any(it.ceiling and it.ceiling.unpublished for it in found):
        line("published_ceiling", color="0.5", ls=":", marker="v", ms=4)
    line("ceiling", color=_BAND, marker="v", ms=5)
    line("predicted", color=_PREDICTED, ls="--", marker="o", ms=4, mfc="white")
    for place, it in zip(x, found, strict=True):
        if (predicted := it.predicted) and not it.exact:
            reach = [[predicted.error], [0 if predicted.one_sided else predicted.error]]
            ax.errorbar(place, predicted.per_weight, reach, fmt="none", color=_PREDICTED, capsize=2)
    line("floor", color=_BAND, ls="-.", marker="^", ms=5)
    line("exact", color=_PREDICTED, ls="none", marker="*", ms=11, zorder=4)
    for index, trainer in enumerate(dict.fromkeys(it.trainer for it in found)):
        own = [(place, it) for place, it in zip(x, found, strict=True) if it.trainer == trainer]
        if trained := [(place, *it.reached._quantity, it._weights) for place, it in own if it.reached]:
            places, y, low, high, sizes = np.transpose(trained)
            size = " to ".join(dict.fromkeys(f"{it:.0f}" for it in (min(sizes), max(sizes))))
            label = f"trained{f' by {trainer}' if trainer else ''}, {size} weights (95% interval)"
            look: dict[str, Any] = {"fmt": "sDoP"[index % 4], "color": _TRAINED[index % len(_TRAINED)], "ms": 4}
            ax.errorbar(places, y, [y - low, high - y], capsize=2, label=label, zorder=5, **look)
    return finish(ax, f"Capacity of the {subject}", scan.label, "capacity (patterns per weight)", **legend_below(ax, 1))
