"""The results of `bracket`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from capacitas.bracketing.results import SIDES, Bracket
from capacitas.report.capacity import source_of
from capacitas.report.formats import Report
from capacitas.report.journal import journal_table
from capacitas.report.records import record_of, row_of
from capacitas.report.scan import Scan
from capacitas.report.table import Table
from capacitas.text import with_interval
from capacitas.theory.method import Standing
from capacitas.theory.results import Capacity, printed_value

_HEADER = ("floor", "trained (95% interval)", "on weights", "predicted", "ceiling", "published ceiling")
_NOUNS = {"floor": "floor", "reached": "trained load", "predicted": "prediction", "ceiling": "ceiling"}
_BOUND = ("error", "evaluation", "unpublished", "inherited_from")
# The row of a width has room for only a few fields of each side.
_CSV = {
    "floor": _BOUND,
    "reached": ("low", "high", "weights"),
    "predicted": ("error", "approximate"),
    "ceiling": _BOUND,
    "published_ceiling": ("evaluation", "inherited_from"),
}
_NONE = "none"
_NO_PUBLISHED = "No published ceiling{}: none of the published proofs that capacitas implements covers it."
_UNPUBLISHED = "* Rests on a proof that is unpublished, and that nobody has reviewed."


def report(found: Bracket | list[Bracket]) -> Report:
    """One row each. The first note is the sentence, about the first whose capacity is not known exactly."""
    brackets = found if isinstance(found, list) else [found]
    featured = next((it for it in brackets if not it.exact), brackets[0])
    scan = Scan(brackets)
    title = f"Capacity of the {scan.subject(featured.machine)}, in patterns per weight"
    remarks = [*_missing_notes(brackets, scan), *dict.fromkeys(note for it in brackets for note in it.notes)]
    used = [side for it in brackets for side in (it.floor, it.predicted, it.ceiling, it.published_ceiling) if side]
    sources = list(dict.fromkeys(it for side in used for it in side.references))
    unpublished = ((_NO_PUBLISHED, it) for it in brackets if not it.published_ceiling)
    lacks = [text.format(where) for text, where in scan.where(unpublished, len(brackets)).items()]
    notes = [featured.sentence, *_method_notes(brackets, scan), *remarks, *lacks]
    warning = _UNPUBLISHED * any(it.unpublished for it in used)
    table = Table(
        title,
        [*scan.columns, *_HEADER],
        [[[*scan.cells(it), *_row(it)] for it in brackets]],
        notes,
        warning,
        sources=sources,
    )
    results = [record_of(it, **_sides(it)) for it in brackets]
    rows = [
        row_of(machine=it.machine, **dict(_cells(record)), trainer=it.trainer)
        for it, record in zip(brackets, results, strict=True)
    ]
    return Report([table], rows, {"results": results}, remarks, for_journal=journal_table(brackets, scan))


def _sides(found: Bracket) -> dict[str, Any]:
    """Each has a `per_weight`, a `method` and a `standing`."""
    sides = {name: record_of(it, without=["machine"]) for name in _CSV if (it := getattr(found, name))}
    if reached := sides.get("reached"):
        reached |= {"per_weight": reached.pop("load"), "method": reached.pop("trainer"), "weights": found._weights}
    return sides


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for side in _CSV:
        for name in ("per_weight", "method", "standing", *_CSV[side]):
            yield side if name == "per_weight" else f"{side}_{name}", record[side] and record[side][name]


def _row(found: Bracket) -> list[str]:
    def cell(result: Capacity | None) -> str:
        if result is None:
            return _NONE
        remark = " (exact)" if result.standing == Standing.EXACT else " (approximate)" if result.approximate else ""
        return printed_value(result) + "*" * result.unpublished + remark

    reached = found.reached
    trained = ["{} ({})".format(*with_interval(reached._quantity)), str(found._weights)] if reached else [_NONE, ""]
    return [cell(found.floor), *trained, *map(cell, (found.predicted, found.ceiling, found.published_ceiling))]


def _method_notes(brackets: Sequence[Bracket], scan: Scan) -> list[str]:
    """The method of each side, and how a bound was evaluated."""
    exact, inexact = [it for it in brackets if it.exact], [it for it in brackets if not it.exact]
    nouns = {side: _NOUNS.get(side, "published ceiling") for side in _CSV if side != "reached"}
    parts = []
    for side, noun, among in (("exact", "exact", exact), *((*it, inexact) for it in nouns.items())):
        own = ((source_of(getattr(it, side)), it) for it in among if getattr(it, side))
        methods = scan.where(own, len(brackets if side == "exact" else among))
        if methods:
            parts.append(f"{noun} {', '.join(name + where for name, where in methods.items())}")
    return [f"Methods: {'; '.join(parts)}."] if parts else []


def _missing_notes(brackets: Sequence[Bracket], scan: Scan) -> list[str]:
    return [
        f"No {_NOUNS[side]}{where}: {reason}."
        for side in SIDES
        for reason, where in scan.where(
            ((it.missing[side], it) for it in brackets if side in it.missing), len(brackets)
        ).items()
    ]
