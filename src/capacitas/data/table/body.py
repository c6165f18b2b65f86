"""The grid of a table of text: its rows of patterns are chosen here, and pandas parses their cells."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.data.cells import Notation, folded, looks_numeric, notation_of
from capacitas.data.columns import Columns
from capacitas.data.grid import Grid
from capacitas.data.limits import check_columns, check_shape
from capacitas.data.request import Request
from capacitas.data.table.dialect import TextRows, filled_width
from capacitas.data.table.header import COMMENT, Layout
from capacitas.data.table.totals import MOST_TOTALS, count_totals, statistic_named
from capacitas.errors import BadInputError
from capacitas.text import abridged

# pandas takes as long to set up a column as Python takes to read this many cells.
_SHORT, _BROAD = 60, 1000
_OPTIONS: dict[str, Any] = {"skipinitialspace": True, "index_col": False, "na_filter": False, "low_memory": False}
if np.lib.NumpyVersion(pd.__version__) < "3.1.0":
    _OPTIONS["float_precision"] = "round_trip"  # Or the last digit may be wrong.


def grid_of_table(table: TextRows, request: Request) -> Grid:
    """Find the patterns in the table, and read them."""
    # Semicolons come from countries where 1.234 may be over a thousand.
    point_is_usual, notes, places = table.delimiter != ";", [], None
    if request.is_turned:
        numbered, (table, places) = table.lines.keys(), table.turned()
        notes += _skipped("titles or comments", "row", numbered - set(places))
    layout = Layout(table.head(), request, table.delimiter)
    check_columns(layout.width)
    columns = Columns((places or range(1, layout.width + 1))[: layout.width], layout.names, request.is_turned)
    word, rows = columns.pattern_word, list(_pattern_rows(table, layout, columns))
    if not rows:
        raise BadInputError("it has a header and no patterns")
    check_shape("its table", (len(rows), layout.width))
    spellings = (cell for row in rows[:200] for cell in layout.among_numbers(table.cells(row)))
    notation = notation_of(islice(spellings, 10**5), stated=request.decimal, point_is_usual=point_is_usual)
    named = list(takewhile(bool, (statistic_named(table.cells(row)) for row in rows[: -MOST_TOTALS - 1 : -1])))
    roles = {column for name in request.roles.values() if (column := columns.find(name)) is not None}
    numbers, texts = _parsed(table, rows, layout.width, notation, roles)
    count = len(rows) - (totals := count_totals(numbers, named[::-1]))

    if layout.header is None:
        notes.append(f"No header: {word} {layout.start} is the first pattern.")
    elif any(map(looks_numeric, layout.header.cells)):
        notes.append(f"{word.title()} {layout.header.number} is the header; if it is a pattern, give --header no.")
    skipped = {*table.lines, *rows[count:]} - {layout.header.number if layout.header else 0}
    notes += _skipped("titles, comments, headers or totals", word, skipped)
    if len(named) > totals:
        notes.append(f"{word.title()} {rows[count - 1]} is named like a total, but by its numbers it is a pattern.")
    if notation.decimal == ",":
        notes.append("The comma is the decimal mark.")
    grid = Grid(numbers[:count], columns, np.array(rows[:count]), lambda at: texts.get(at, numbers[:, at])[:count])
    grid.notes, grid.decimal = notes, notation.decimal
    grid.set_aside = dict.fromkeys(range(layout.index), "an index")
    starts = {folded(str(cell)) for cell in grid.written(0)[:200]}
    if not request.is_turned and starts & set(map(folded, request.roles.values())):
        grid.advice = "; a row starts with that name, so if the patterns are in columns give --orientation columns"
    return grid


def _pattern_rows(table: TextRows, layout: Layout, columns: Columns) -> Iterator[int]:
    first = layout.header.number if layout.header else layout.start
    # Files that were joined repeat their header.
    headings = [table.lines[number] for number in range(first, layout.start) if number in table.lines]
    for number, line in table.lines.items():
        is_comment = COMMENT.match(line) and layout.is_comment(table.cells(number))
        if number < layout.start or line in headings or is_comment:
            continue
        if line.count(table.delimiter) >= layout.width and (width := filled_width(table.cells(number))) > layout.width:
            raise BadInputError(
                f"{columns.pattern_word} {number} has {width} cells where the table has {layout.width}, the last "
                f"being {shown(table.cells(number)[width - 1])}; mend it, or give the --delimiter or --skip-rows"
            )
        yield number


def _parsed(
    table: TextRows, rows: list[int], width: int, notation: Notation, roles: set[int]
) -> tuple[NDArray[np.float64], dict[int, NDArray[Any]]]:
    """Take the rows out of the table: their numbers and, by column, the labels and the cells that a float loses."""
    numbers, texts = np.empty((len(rows), width)), defaultdict[int, NDArray[Any]](lambda: np.zeros(len(rows), object))
    if width > _BROAD and len(rows) < _SHORT:
        for at, row in enumerate(rows):
            cells = (table.cells(row) + [""] * width)[:width]
            del table.lines[row]
            numbers[at] = notation.row(cells)
            for column in {*np.flatnonzero(~(np.abs(numbers[at]) < 2**53)).tolist(), *roles}:
                texts[column][at] = cells[column]
        return numbers, texts
    # pandas needs several times the memory of what it parses, and some time for each column of each part.
    for start in range(0, len(rows), step := max(len(rows) // 40, min(width, 1000), 100)):
        part = slice(start, start + step)
        text = "\n".join([table.delimiter.join(map(str, range(width))), *map(table.lines.pop, rows[part])])
        # Before 3.1, pandas takes a point for a decimal comma too.
        as_text = dict.fromkeys(range(width) if notation.decimal == "," and "." in text else roles, str)
        dialect: Any = _OPTIONS | {"sep": table.delimiter, "decimal": notation.decimal, "converters": as_text}
        frame = pd.read_csv(io.BytesIO(text.encode()), usecols=range(width), **dialect)
        for column, (_, series) in enumerate(frame.items()):
            numbers[part, column] = notation.numbers(cells := series.to_numpy())
            if (is_lost := ~(np.abs(numbers[part, column]) < 2**53) | (column in roles)).any():
                texts[column][part][is_lost] = cells[is_lost]
    return numbers, texts


def _skipped(kinds: str, word: str, numbers: Collection[int]) -> list[str]:
    plural = "s" if len(numbers) > 1 else ""
    return [f"Skipped as {kinds}: {word}{plural} {abridged(sorted(numbers))}."] if numbers else []
