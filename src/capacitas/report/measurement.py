"""The results of `measure`."""

from collections.abc import Mapping, Sequence

from capacitas.report.formats import Report, owned_notes
from capacitas.report.models import figure_of
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.report.words import meanings_of
from capacitas.representations.measure.results import Measurement
from capacitas.trials.sweep.results import Reach

_SIZES, _FIGURES = ("patterns", "groups", "inputs", "rank"), ("95% interval", "standing")
_HEADER = ("data", *_SIZES, "per weight", *_FIGURES, "by", "null", *_FIGURES)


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
    first, names = measurements[0], names or [""] * len(measurements)
    rows = [[name, *_row(it)] for name, it in zip(names, measurements, strict=True)]
    notes = owned_notes({name: it.notes for name, it in zip(names, measurements, strict=True)})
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
    return Table(title, _HEADER, [rows], [*key, *notes, *remarks]).without_empty_columns()


def _row(it: Measurement) -> list[str]:
    sizes = ["" if (count := getattr(it, name)) is None else str(count) for name in _SIZES]
    null = [*figure_of(it._null, it.null_standing), it.null_standing or ""] if it._null else [""] * 3
    return [*sizes, *figure_of(it._quantity, it.standing), it.standing, it.method, *null]
