"""The results of `measure`."""

from collections.abc import Mapping, Sequence

from capacitas.numerics.estimate import Quantity
from capacitas.report.formats import Report, owned_notes
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.report.words import meanings_of
from capacitas.representations.measure.results import Measurement
from capacitas.text import as_limit, with_interval
from capacitas.trials.sweep.results import Reach


def report(
    found: Measurement | Mapping[str, Measurement], *, named: bool = True, remarks: Sequence[str] = ()
) -> Report:
    """The report of one measurement, or of several by their files' names, which the table shows if `named`."""
    if isinstance(found, Measurement):
        return Report([_table([found])], [row_of(found)])
    table = _table(list(found.values()), list(found) if named else (), remarks)
    results = [record_of(it, file=file) for file, it in found.items()]
    document = {**({} if named else results[0]), "results": results}
    return Report([table], [row_of(it, file=file) for file, it in found.items()], document, remarks)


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
    row = [*sizes, *_cells(it._quantity, it.standing), it.method]
    return [*row, *_cells(it._null, it.null_standing or "")] if it._null else row


def _cells(number: Quantity, standing: str) -> list[str]:
    return [as_limit(number), "", standing] if standing == Reach.UNRESOLVED else [*with_interval(number), standing]
