"""The results of `measure`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from capacitas.report.formats import Report, owned_notes
from capacitas.report.records import OPTIONS, RULE, record_of
from capacitas.report.table import Table
from capacitas.report.thresholds import interval_cells, meanings_of
from capacitas.representations.measure.results import Measurement
from capacitas.trials.sweep.results import Reach

_FIELDS = (
    *("machine", "hidden", "bias", "file", "per_weight", "low", "high", "per_input", "standing", "method"),
    *("null", "null_low", "null_high", "null_standing", "null_method"),
    *("rank", "patterns", "inputs", "groups", "trials", "seed", "notes"),
)


def report(measured: Mapping[str, Measurement], *, named: bool = True, remarks: Sequence[str] = ()) -> Report:
    """The report for measurements by their files' names, which the table shows if they are `named`."""
    records = [
        record_of((*_FIELDS, "points", *OPTIONS, *RULE), found, file=file, points=list(map(asdict, found.points)))
        for file, found in measured.items()
    ]
    table = _table(list(measured.values()), list(measured) if named else (), remarks)
    return Report([table], records, (*_FIELDS, *OPTIONS, *RULE), {"results": records}, remarks)


def tables(found: Measurement) -> list[Table]:
    """One row."""
    return [_table([found])]


def side_of(high: float) -> str:
    """Where an `unresolved` capacity lies from its figure."""
    return "over" if math.isinf(high) else "under"


def _table(measurements: Sequence[Measurement], names: Sequence[str] = (), remarks: Sequence[str] = ()) -> Table:
    """A row for each, under its name if they have names."""
    first, rows = measurements[0], list(map(_row, measurements))
    header = ["patterns", "groups", "inputs", "rank", "per weight", "95% interval", "standing", "by"]
    if first.groups is None:
        header.remove("groups")
    if first.null is not None:
        header += ["null", "95% interval", "standing"]
    rows = [(row + [""] * len(header))[: len(header)] for row in rows]
    notes = owned_notes({name: it.notes for name, it in zip(names or [""], measurements, strict=True)})
    if names:
        header, rows = ["data", *header], [[name, *row] for name, row in zip(names, rows, strict=True)]
    standings = {standing for it in measurements for standing in (it.standing, it.null_standing)}
    if any(point.undecided for it in measurements if it.standing == Reach.ESTIMATE for point in it.points):
        # Its usual meaning is that none was undecided, and a note says what became of them.
        standings.remove(Reach.ESTIMATE)
    key = [
        f"per weight: the number of {first.counted} per weight at which half of all labellings can be stored. "
        "The interval is for these very patterns; another sample of them would differ.",
        *meanings_of(standings),
    ]
    title = f"Capacity of the {first.machine.described} on these patterns"
    return Table(title, header, [rows], [*key, *notes, *remarks])


def _row(it: Measurement) -> list[str]:
    sizes = [str(count) for count in (it.patterns, it.groups, it.inputs, it.rank) if count is not None]
    row = [*sizes, *_cells(it.per_weight, it.low, it.high, it.standing), it.method]
    if it.null is not None and it.null_low is not None and it.null_high is not None:
        row += _cells(it.null, it.null_low, it.null_high, it.null_standing or "")
    return row


def _cells(value: float, low: float, high: float, standing: str) -> list[str]:
    if standing == Reach.UNRESOLVED:
        return [f"{side_of(high)} {value:g}", "", standing]
    if math.isinf(high):
        return [f"{value:.3g}", f"{low:.3g} or more", standing]
    return [*interval_cells(value, low, high), standing]
