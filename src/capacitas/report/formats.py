"""A report, and the formats that it is written in."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from capacitas.report.bibtex import bibtex_of
from capacitas.report.table import Table
from capacitas.text import abridged, printable

Record = Mapping[str, object]

SCHEMA = 1
FORMATS = ("table", "json", "csv", "latex", "bibtex")
_INCOMPLETE = "Incomplete: the run was interrupted."
_NUMBER_OR_SIGN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)?", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    """Results for people (`tables`) and for programs: `records` with their `columns` for CSV, a `document` for JSON.

    `remarks` are what a reader of the CSV must not miss.
    """

    tables: Sequence[Table]
    records: Sequence[Record]
    columns: Sequence[str]
    document: Record
    remarks: Sequence[str] = ()
    plotted: object = None

    def written(self, output_format: str) -> str:
        """The text in one of the `FORMATS`."""
        if output_format == "json":
            return json.dumps({"schema": SCHEMA, **self.document}, indent=2, allow_nan=False)
        if output_format == "bibtex":
            return bibtex_of(self.document)
        if output_format == "csv":
            return "\n".join(csv_lines(self.columns, self.records))
        return "\n\n".join(it.latex() if output_format == "latex" else it.text() for it in self.tables)

    def with_files(self, files: Mapping[str, tuple[Record, Sequence[str]]]) -> "Report":
        """With each file's `Dataset.record()` and `Dataset.assumptions()` beside its result."""
        results = cast(list[Record], self.document["results"])
        document = {"results": [{**it, "data": files[str(it["file"])][0]} for it in results]}
        return replace(self.with_readings({name: it for name, (_, it) in files.items()}), document=document)

    def with_readings(self, readings: Mapping[str, Sequence[str]]) -> "Report":
        """With what was left out of each file or assumed of it, beside its result. JSON has that under `data`."""
        first, *others = self.tables
        return replace(
            self,
            tables=[replace(first, footnotes=[*first.footnotes, *owned_notes(readings)]), *others],
            records=[{**record, "reading": " ".join(readings[str(record["file"])])} for record in self.records],
            columns=[*self.columns, "reading"],
        )

    def marked_incomplete(self, unfinished: Sequence[str]) -> "Report":
        """With a mark for what an interrupt left undone, in the data of every format, since stderr goes elsewhere."""
        remark = f"Not done: {abridged(unfinished)}."
        first, *others = self.tables
        return Report(
            [replace(first, warning=_INCOMPLETE, footnotes=[remark, *first.footnotes]), *others],
            [{**record, "incomplete": True} for record in self.records],
            [*self.columns, "incomplete"],
            {"incomplete": True, "unfinished": unfinished, **self.document},
            [*self.remarks, f"{_INCOMPLETE} {remark}"],
        )


def owned_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """The notes of several named results, each once, and under its owners' names unless all have it."""
    lines = []
    for note in dict.fromkeys(note for own in notes.values() for note in own):
        owners = [name for name, own in notes.items() if note in own]
        lines.append(note if len(owners) == len(notes) else f"{', '.join(owners)}: {note}")
    return lines


def csv_lines(columns: Sequence[str], records: Iterable[Record]) -> Iterator[str]:
    """The header and the rows. The `csv` module could not quote a truth table alone, to mark its digits as text."""
    yield ",".join(map(_csv_cell, columns))
    for cells in map(_flattened, records):
        yield ",".join(_csv_cell(cells.get(name), is_rule=name == "rule") for name in columns)


def flat_rows(columns: Sequence[str], records: Iterable[Record]) -> list[dict[str, object]]:
    """The same rows for a data frame: numbers stay numbers, and a standing becomes plain text."""
    rows = ({name: cells.get(name) for name in columns} for cells in map(_flattened, records))
    return [{name: str(it) if isinstance(it, str) else it for name, it in row.items()} for row in rows]


def _csv_cell(cell: object, *, is_rule: bool = False) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    text = printable(cell)
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER_OR_SIGN.fullmatch(text):
        text = "'" + text  # A spreadsheet would run it as a formula.
    is_quoted = "," in text or '"' in text or (is_rule and text.isdigit())
    return '"' + text.replace('"', '""') + '"' if is_quoted else text


def _flattened(record: Record) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in record.items():
        if name == "enclosure" and isinstance(value, tuple):
            cells["enclosure_low"], cells["enclosure_high"] = value
        elif isinstance(value, Mapping):
            cells[name] = " ".join(f"{key}={entry}" for key, entry in value.items())
        elif isinstance(value, tuple):
            cells[name] = ("x" if name == "layers" else " ").join(map(str, value))
        else:
            cells[name] = value
    return cells
