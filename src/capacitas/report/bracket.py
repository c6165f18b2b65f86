"""The results of `bracket`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from capacitas.bracketing.results import SIDES, Bracket
from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.report.words import subject_of
from capacitas.text import abridged, with_interval
from capacitas.theory.results import Capacity, printed_value

_HEADER = ("K", "proved floor", "trained (95% interval)", "on weights", "predicted", "proved ceiling")
_NOUNS = {"floor": "floor", "reached": "trained load", "predicted": "prediction", "ceiling": "ceiling"}
_BOUND = ("error", "inherited_from")
# The row of a width has room for only a few fields of each side.
_CSV = {
    "floor": _BOUND,
    "reached": ("low", "high", "weights"),
    "predicted": ("error", "approximate"),
    "ceiling": _BOUND,
}
_NONE = "none"


def report(found: Bracket | list[Bracket]) -> Report:
    """One row a width. The first note is the sentence, about the first whose capacity is not known exactly."""
    brackets = found if isinstance(found, list) else [found]
    featured = next((it for it in brackets if not it.exact), brackets[0])
    title = f"Capacity of the {subject_of(featured.machine)}, in patterns per weight"
    missing = _missing_notes(brackets)
    used = [side for it in brackets for side in (it.floor, it.predicted, it.ceiling) if side]
    sources = list(dict.fromkeys(it for side in used for it in side.references))
    notes = [featured.sentence, *_method_notes(brackets), *missing]
    table = Table(title, _HEADER, [list(map(_row, brackets))], notes, sources=sources)
    results = [record_of(it, **_sides(it)) for it in brackets]
    rows = [row_of(machine=it.machine, **dict(_cells(record))) for it, record in zip(brackets, results, strict=True)]
    return Report([table], rows, {"results": results}, missing)


def _sides(found: Bracket) -> dict[str, Any]:
    """Each has a `per_weight`, a `method` and a `standing`."""
    sides = {name: record_of(it, without=["machine"]) for name in SIDES if (it := getattr(found, name))}
    if reached := sides.get("reached"):
        reached |= {"per_weight": reached.pop("load"), "method": reached.pop("trainer"), "weights": found._weights}
    return sides


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for side in SIDES:
        for name in ("per_weight", "method", "standing", *_CSV[side]):
            yield side if name == "per_weight" else f"{side}_{name}", record[side] and record[side][name]


def _row(found: Bracket) -> list[str]:
    def cell(result: Capacity | None) -> str:
        if result is None:
            return _NONE
        remark = " (exact)" if found.exact else " (approximate)" if result.approximate else ""
        return printed_value(result) + remark

    reached = found.reached
    trained = ["{} ({})".format(*with_interval(reached._quantity)), str(found._weights)] if reached else [_NONE, ""]
    return [found.machine.width, cell(found.floor), *trained, cell(found.predicted), cell(found.ceiling)]


def _widths(pairs: Iterable[tuple[str, Bracket]], total: int) -> dict[str, str]:
    """For each text, the widths that have it, or nothing if all do."""
    widths: dict[str, list[str]] = {}
    for text, found in pairs:
        widths.setdefault(text, []).append(found.machine.width)
    return {text: "" if len(each) == total else f" at K = {abridged(each, 6)}" for text, each in widths.items()}


def _method_notes(brackets: Sequence[Bracket]) -> list[str]:
    inexact, parts = [it for it in brackets if not it.exact], []
    for side in ("floor", "predicted", "ceiling"):
        methods = _widths(((getattr(it, side).credit, it) for it in inexact if getattr(it, side)), len(inexact))
        if methods:
            parts.append(f"{_NOUNS[side]} {', '.join(name + where for name, where in methods.items())}")
    return [f"Methods: {'; '.join(parts)}. Some proofs are capacitas's own, and unpublished."] if parts else []


def _missing_notes(brackets: Sequence[Bracket]) -> list[str]:
    return [
        f"No {_NOUNS[side]}{where}: {reason}."
        for side in SIDES
        for reason, where in _widths(
            ((it.missing[side], it) for it in brackets if side in it.missing), len(brackets)
        ).items()
    ]
