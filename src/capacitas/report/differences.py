"""Differences between results of `geometry`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from capacitas.report.formats import Report
from capacitas.report.records import record_of
from capacitas.report.table import Table
from capacitas.representations.geometry.differences import TEST, Contrast, Difference
from capacitas.text import rounded

HEADINGS = {
    "capacity": "capacity",
    "mean_field_capacity": "mean-field capacity",
    "radius": "radius",
    "dimension": "dimension",
    "center_correlation": "centre correlation",
    "effective_radius": "effective radius",
    "effective_dimension": "effective dimension",
    "utility": "utility",
    "axis_alignment": "axis alignment",
    "center_axis_alignment": "centre-axis alignment",
}
_ENDINGS = {"": "value", "_low": "low", "_high": "high", "_p_value": "p_value"}
# The jackknife's degrees of freedom do not vouch for a thinner tail.
_LEAST_P = 1e-6
_KEY = (
    "Each is the first minus the second. The intervals and two-sided p-values are from a "
    f"{TEST}, which leaves out a third of each class's trials at a time. They are for these neurons and classes, and "
    "are not corrected for the number of comparisons."
)
_PAIRED = (
    "paired: the two have the same classes in the same order, so the same rows were left out of both. That is valid "
    "whether or not those rows are the same trials."
)


def report(found: Any) -> Report:
    """The report of a `Difference`, or of any lists and dictionaries of them."""
    each = list(_each(found))
    notes = list(dict.fromkeys(note for it in each for note in it.notes))
    header = ["first", "second", "time", "paired", "number", "difference", "95% interval", "p"]
    footnotes = [_KEY, *[_PAIRED] * any(it.paired for it in each), *notes]
    table = Table("Differences", header, list(map(_group, each)), footnotes).without_empty_columns()
    return Report([table], list(map(_row, each)), {"differences": list(map(record_of, each))}, notes)


def _each(found: Any) -> Iterator[Difference]:
    if isinstance(found, Difference):
        yield found
    else:
        for it in found.values() if isinstance(found, Mapping) else found:
            yield from _each(it)


def _group(found: Difference) -> list[list[str]]:
    keys = [found.first, found.second, "" if found.time is None else str(found.time), "yes" if found.paired else "no"]
    shown = [name for name in HEADINGS if name == "capacity" or getattr(found, name) is not None]
    return [[*keys, HEADINGS[name], *_cells(getattr(found, name))] for name in shown]


def _cells(found: Contrast | None) -> list[str]:
    if found is None:
        return ["none"] * 3
    size = abs(found.value) if found.p_value is None else (found.high - found.low) / 2
    places = min(max((2 if found.p_value is None else 1) - math.floor(math.log10(size)), 0), 6) if size else 0
    value = rounded(round(found.value, places) + 0.0, places=places)
    if found.p_value is None:
        return [value, "none", "none"]
    interval = f"{rounded(found.low, down=True, places=places)} to {rounded(found.high, up=True, places=places)}"
    return [value, interval, f"{found.p_value:.2g}" if found.p_value >= _LEAST_P else f"< {_LEAST_P:g}"]


def _row(found: Difference) -> dict[str, object]:
    row: dict[str, object] = {name: getattr(found, name) for name in ("first", "second", "time", "paired", "test")}
    for name in HEADINGS:
        row |= {name + end: getattr(getattr(found, name), part, None) for end, part in _ENDINGS.items()}
    return row
