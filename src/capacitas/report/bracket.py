"""The results of `bracket`."""

from collections.abc import Iterable, Sequence

from capacitas.bracketing.results import SIDES, Bracket
from capacitas.report.formats import Report
from capacitas.report.records import machine_record
from capacitas.report.table import Table
from capacitas.report.thresholds import interval_cells
from capacitas.report.words import subject_of
from capacitas.text import abridged
from capacitas.theory.registry import method_named
from capacitas.theory.results import Capacity, printed_value
from capacitas.trials.sweep.results import Threshold

_HEADER = ("K", "proved floor", "trained (95% interval)", "on weights", "predicted", "proved ceiling")
_NOUNS = {"floor": "floor", "reached": "trained load", "predicted": "prediction", "ceiling": "ceiling"}
_BOUND = ("error", "inherited_from")
_CSV = {
    "floor": _BOUND,
    "reached": ("low", "high", "weights"),
    "predicted": ("error", "approximate"),
    "ceiling": _BOUND,
}
_NONE = "none"


def tables(*brackets: Bracket) -> list[Table]:
    """One row a width. The first note is the sentence, about the first whose capacity is not known exactly."""
    featured = next((it for it in brackets if not it.exact), brackets[0])
    title = f"Capacity of the {subject_of(featured.machine)}, in patterns per weight"
    notes = [_sentence(featured), *_method_notes(brackets), *_missing_notes(brackets)]
    used = [side for it in brackets for side in (it.floor, it.predicted, it.ceiling) if side]
    sources = list(dict.fromkeys(it for side in used for it in side.references))
    return [Table(title, _HEADER, [[_row(it) for it in brackets]], notes, sources=sources)]


def report(*brackets: Bracket) -> Report:
    """JSON has an object for each side, and CSV a few columns."""
    results, rows = [], []
    for found in brackets:
        sides = {side: _record(found, getattr(found, side)) for side in SIDES}
        results.append(
            {**machine_record(found.machine), **sides, "missing": found.missing, "sentence": _sentence(found)}
        )
        cells = {
            side if name == "per_weight" else f"{side}_{name}": record and record[name]
            for side, record in sides.items()
            for name in ("per_weight", "method", "standing", *_CSV[side])
        }
        rows.append(machine_record(found.machine) | cells)
    return Report(tables(*brackets), rows, list(rows[0]), {"results": results}, _missing_notes(brackets))


def _sentence(found: Bracket) -> str:
    """All that is known, with what kind of statement each number is."""
    subject, unit = f"the {found.machine.described}", "random patterns per weight"
    if found.exact:
        clauses = [f"{subject} has a capacity of exactly {printed_value(found.exact)} {unit}"]
    else:
        limits = {"at least": found.floor, "at most": found.ceiling}
        proved = " and ".join(f"{words} {_limit(it)}" for words, it in limits.items() if it)
        clauses = [f"{subject} provably stores {proved} {unit}" if proved else f"no bound is proved for {subject}"]
        if found.predicted:
            about = "about " if found.predicted.approximate else ""
            value = f"{about}{printed_value(found.predicted)}{'' if proved else f' {unit}'}"
            clauses.append(f"{_source(found.predicted)} predicts {value}")
    if found.reached:
        load, interval = _interval(found.reached)
        clauses.append(
            f"with {_weights(found)} weights, training stored half of all instances at a load of {load} "
            f"(95% interval {interval})"
        )
    return f"For Gaussian patterns and many inputs, {'; '.join(clauses)}."


def _source(prediction: Capacity) -> str:
    return f"the replica method ({method_named(prediction.method).title})"


def _limit(bound: Capacity) -> str:
    return (
        f"{printed_value(bound)} (a bound evaluated by sampling)" if bound.method == "descent" else printed_value(bound)
    )


def _interval(reached: Threshold) -> tuple[str, str]:
    return interval_cells(reached.load, reached.low, reached.high)


def _weights(found: Bracket) -> int:
    return found.reached.inputs * found.machine.weights_per_input if found.reached else 0


def _row(found: Bracket) -> list[str]:
    def cell(result: Capacity | None) -> str:
        if result is None:
            return _NONE
        remark = " (exact)" if found.exact else " (approximate)" if result.approximate else ""
        return printed_value(result) + remark

    trained = ["{} ({})".format(*_interval(found.reached)), str(_weights(found))] if found.reached else [_NONE, ""]
    return [found.machine.width, cell(found.floor), *trained, cell(found.predicted), cell(found.ceiling)]


def _record(found: Bracket, side: Capacity | Threshold | None) -> dict[str, object] | None:
    if side is None:
        return None
    record = {"per_weight": side.per_weight, "method": side.method, "standing": side.standing}
    if isinstance(side, Threshold):
        return record | {"low": side.low, "high": side.high, "inputs": side.inputs, "weights": _weights(found)}
    source = side.inherited_from and side.inherited_from.described
    return (
        record
        | {name: getattr(side, name) for name in ("error", "approximate", "notes", "references")}
        | {"inherited_from": source}
    )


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
