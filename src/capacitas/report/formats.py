"""A report, and the formats that it is written in."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from capacitas.report.bibtex import bibtex_of
from capacitas.report.latex import latex_of
from capacitas.report.table import Table
from capacitas.text import abridged, grouped, printable

Record = Mapping[str, object]

SCHEMA = 1
FORMATS = ("table", "json", "csv", "latex", "bibtex")
_INCOMPLETE = "Incomplete: the run was interrupted."
_NUMBER_OR_SIGN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)?", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    """Results for people (`tables`) and for programs: flat `rows` for CSV, and a `document` for JSON.

    `remarks` are what a reader of the CSV must not miss, and a `blank` row gives it a header where there may be no
    others. A figure draws what is `plotted`. LaTeX sets the table `for_journal`, if there is one.
    """

    tables: Sequence[Table]
    rows: Sequence[Record] = ()
    document: Mapping[str, Any] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    blank: Record = field(default_factory=dict)
    plotted: object = None
    for_journal: Table | None = None

    @property
    def columns(self) -> list[str]:
        """The header of the CSV."""
        return list(self.rows[0] if self.rows else self.blank)

    def written(self, output_format: str) -> str:
        """The text in one of the `FORMATS`."""
        if output_format == "json":
            return json.dumps({"schema": SCHEMA, **self.document}, indent=2, allow_nan=False)
        if output_format == "bibtex":
            return bibtex_of(self.document)
        if output_format == "csv":
            return "\n".join(csv_lines(self.columns, self.rows))
        if output_format == "latex":
            return "\n\n".join(map(latex_of, [self.for_journal] if self.for_journal else self.tables))
        return "\n\n".join(map(Table.text, self.tables))

    def with_files(self, files: Mapping[str, tuple[Record, Sequence[str]]]) -> "Report":
        """With each file's `Dataset.record()` and `Dataset.assumptions()` beside its result."""

        def with_data(result: Mapping[str, Any]) -> Record:
            own = {"data": files[result["file"]][0]} if "file" in result else {}
            parts = {"results": list(map(with_data, result["results"]))} if "results" in result else {}
            return {**result, **own, **parts}

        first, *others = self.tables
        readings = {name: it for name, (_, it) in files.items()}
        return replace(
            self,
            tables=[replace(first, footnotes=[*first.footnotes, *owned_notes(readings)]), *others],
            rows=[{**row, "reading": " ".join(readings[str(row["file"])])} for row in self.rows],
            document=with_data(self.document),
        )

    def marked_incomplete(self, unfinished: Sequence[str]) -> "Report":
        """With a mark for what an interrupt left undone, in the data of every format, since stderr goes elsewhere."""
        remark = f"Not done: {abridged(unfinished)}."

        def marked(table: Table) -> Table:
            return replace(
                table, warning=f"{_INCOMPLETE} {table.warning}".strip(), footnotes=[remark, *table.footnotes]
            )

        first, *others = self.tables
        return Report(
            [marked(first), *others],
            [{**row, "incomplete": True} for row in self.rows],
            {"incomplete": True, "unfinished": unfinished, **self.document},
            [*self.remarks, f"{_INCOMPLETE} {remark}"],
            for_journal=self.for_journal and marked(self.for_journal),
        )


def owned_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """The notes of several named results, each once, and under its owners' names unless all have it."""
    owners = grouped((note, name) for name, own in notes.items() for note in dict.fromkeys(own))
    return [note if len(names) == len(notes) else f"{', '.join(names)}: {note}" for note, names in owners.items()]


def csv_lines(columns: Sequence[str], rows: Iterable[Record]) -> Iterator[str]:
    """The header and the rows. The `csv` module could not quote a truth table alone, to mark its digits as text."""
    yield ",".join(map(_csv_cell, columns))
    for row in rows:
        yield ",".join(_csv_cell(row[name], is_rule=name == "rule") for name in columns)


def _csv_cell(cell: object, *, is_rule: bool = False) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    text = printable(cell)
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER_OR_SIGN.fullmatch(text):
        text = "'" + text  # A spreadsheet would run it as a formula.
    is_quoted = "," in text or '"' in text or (is_rule and text.isdigit())
    return '"' + text.replace('"', '""') + '"' if is_quoted else text
