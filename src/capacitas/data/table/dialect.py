"""A table as numbered lines, and the delimiter that splits them into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from capacitas.checks import shown
from capacitas.data.cells import is_missing, is_word, looks_numeric
from capacitas.data.limits import check_shape
from capacitas.data.request import WHITESPACE, Request
from capacitas.errors import BadInputError
from capacitas.text import abridged

_OCTAVE = re.compile(
    r"[#%] name: (.*)\n[#%] type: (?:global )?(?:float )?(.*)(?:\n[#%] rows: (\d+)\n[#%] columns: (\d+))?"
)


class Row(NamedTuple):
    """The cells of one row, and its number in the file."""

    number: int
    cells: list[str]


class TextRows:
    """The `lines` that are not blank, by their numbers in the file. One that a quoted cell carries on is whole."""

    def __init__(self, lines: Iterable[tuple[int, str]], delimiter: str = ",") -> None:
        blank = delimiter + '" \t\x0c\xa0\u3000'
        self.lines, self.delimiter = {number: line for number, line in lines if line.strip(blank)}, delimiter

    @classmethod
    def of_cells(cls, rows: Iterable[tuple[int, Iterable[str]]]) -> "TextRows":
        """The table of cells that are split already."""
        return cls((number, _joined(cells, ",")) for number, cells in rows)

    def cells(self, number: int) -> list[str]:
        """The cells of one row."""
        return _next_row(_reader([self.lines[number]], self.delimiter), number)

    def rows(self) -> Iterator[Row]:
        """Each row in turn."""
        return (Row(number, self.cells(number)) for number in self.lines)

    def head(self) -> list[Row]:
        """The first rows, which show the layout. Of a wide table there are fewer."""
        if not self.lines:
            raise BadInputError("it has no rows")
        widest = max(line.count(self.delimiter) for line in islice(self.lines.values(), 200))
        return list(islice(self.rows(), min(max(50_000 // (widest + 1), 12), 200)))

    def turned(self) -> tuple["TextRows", list[int]]:
        """The table with its columns as rows, and which rows those run through: all but titles and comments."""
        packed: dict[int, Any] = {}
        width, comment = 0, Row(0, [])
        for number, cells in self.rows():
            if cells[0].lstrip().startswith("#") and not is_missing(cells[0]):
                comment = Row(number, cells[1:] if cells[0] == "#" and self.delimiter == WHITESPACE else cells)
            elif packed or filled_width(cells) > 1:
                # The patterns' names are needed to match labels, even if they stand in a comment, as in #OTU ID.
                if (
                    not packed
                    and len(comment.cells) == len(cells)
                    and all(map(is_word, comment.cells))
                    and not all(map(is_word, cells[1:]))
                ):
                    packed[comment.number] = [comment.cells[0].lstrip("# "), *comment.cells[1:]]
                # R writes no heading above its row names.
                elif len(packed) == 1 and width == len(cells) - 1 and is_word(cells[0]):
                    packed = {at: ["", *names] for at, names in packed.items() if len(names) == width} or packed
                width = max(width, filled_width(cells))
                check_shape("its table", (len(packed) + 1, width))
                packed[number] = np.array(cells, dtype=np.dtypes.StringDType())
        columns = ([cells[at] if at < len(cells) else "" for cells in packed.values()] for at in range(width))
        return TextRows.of_cells(enumerate(columns, 1)), list(packed)


def table_of(lines: list[str], request: Request) -> TextRows:
    """The table in the lines of a text file."""
    _refuse_octave_variables(lines[request.skip_rows :])
    delimiter = request.delimiter or _likeliest_delimiter(opening(lines[request.skip_rows :]))
    if delimiter == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    table = TextRows(_whole_lines(lines, request.skip_rows, delimiter), delimiter)
    # pandas splits only at a character of one byte.
    return table if delimiter.isascii() else TextRows.of_cells(table.rows())


def opening(lines: list[str]) -> list[str]:
    """The starts of the first lines that are neither blank nor comments."""
    return list(islice((line[:2000] for line in lines if line.strip() and not line.startswith("# ")), 100))


def filled_width(cells: list[str]) -> int:
    """The number of cells, without the blank ones at the end."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)


def _refuse_octave_variables(lines: list[str]) -> None:
    """Octave's text is a table only if it holds one plain matrix. Several would be stacked."""
    found = _OCTAVE.findall("\n".join(line.rstrip() for line in lines if line.startswith(("# ", "% "))))
    if found[1:] or any(kind != "matrix" or not rows for _, kind, rows, _ in found):
        names = [
            f"{shown(name)} ({f'{rows} x {columns}' if kind == 'matrix' and rows else kind})"
            for name, kind, rows, columns in found
        ]
        raise BadInputError(
            f"it is Octave's text with {abridged(names)}, which is not one table; save it with save -v7 as a .mat "
            "file, and choose with --variable"
        )


def _whole_lines(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, str]]:
    while start < len(lines):
        line, length = lines[start], 1
        if '"' in line:
            reader = _reader((lines[at] + "\n" for at in range(start, len(lines))), delimiter)
            cells, length = _next_row(reader, start + 1), reader.line_num
            # A quote that is never closed would swallow the rows below it.
            below = (piece.split(delimiter) for cell in cells if "\n" in cell for piece in cell.split("\n")[1:])
            if length > 1 and any(len(pieces) >= len(cells) and any(map(looks_numeric, pieces)) for pieces in below):
                raise BadInputError(f"a quote in row {start + 1} is not closed in that row")
            line = _joined(cells, delimiter) if length > 1 or line.count('"') % 2 else line
        yield start + 1, line
        start += length


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _next_row(reader: Iterator[list[str]], number: int) -> list[str]:
    try:
        return next(reader)
    except csv.Error as failure:
        advice = "look for an open quote, or give the --delimiter"
        raise BadInputError(f"row {number} has a cell without end; {advice}") from failure


def _joined(cells: Iterable[str], delimiter: str) -> str:
    return delimiter.join('"' + cell.replace('"', '""') + '"' for cell in cells)


def _likeliest_delimiter(lines: list[str]) -> str:
    """The one that leaves the largest share of cells as numbers, since 1,5;2,5 has commas too."""
    # What separates the entries of a list in a cell does not separate the cells.
    lines = re.sub(r"[\[({][^\[\](){}\"]*[\])}]|\[[-+.,;\de ]*$", "_", "\n".join(lines), flags=re.MULTILINE).split("\n")

    def score(delimiter: str, lines: list[str]) -> tuple[float, int, int]:
        rows: list[list[str]] = [next(_reader([line], delimiter)) for line in lines]
        split = [cells for cells in rows if len(cells) > 1]
        numbers = sum(looks_numeric(cell) for cells in split for cell in cells)
        filled = sum(1 + (";" in cell) for cells in rows for cell in cells if not is_missing(cell))
        return (numbers / max(filled, 1) if split else -1.0), numbers, len(split)

    def is_regular(delimiter: str) -> bool:
        """Whether it gives a header of words, and as many cells in every row, whatever else the cells contain."""
        rows = [next(_reader([line], delimiter)) for line in lines]
        is_even = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
        return is_even and not any(map(looks_numeric, re.split(r'[\s;,|"]', lines[0])))

    regular = list(filter(is_regular, "\t;,|"))
    scores = {delimiter: score(delimiter, lines) for delimiter in regular or "\t;,|"}
    best = max(scores, key=lambda delimiter: scores[delimiter][0])
    share, numbers, split = score(WHITESPACE, [line.replace("\t", " ").strip() for line in lines])
    # Tabs are whitespace too, and splitting at every space would find one more number in "class 1".
    is_spaced = share > scores[best][0] and (best != "\t" or numbers > 2 * scores[best][1])
    # Spaces in a title alone show nothing.
    return WHITESPACE if is_spaced and not regular and 2 * split > scores[best][2] else best
