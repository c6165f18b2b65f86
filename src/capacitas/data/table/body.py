"""The grid of a table of text: which of its rows are patterns, and their numbers."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from typing import Any

import numpy as np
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

_CELLS_AT_ONCE = 2**12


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
    for start in range(0, len(rows), step := _CELLS_AT_ONCE // width + 1):
        part, cells = slice(start, start + step), list[str]()
        for row in table.take(rows[part]):
            cells += row if len(row) == width else (row + [""] * width)[:width]
        numbers[part] = notation.values(cells).reshape(-1, width)
        is_lost = ~(np.abs(numbers[part]) < 2**53)
        is_lost[:, list(roles)] = True
        for place in np.flatnonzero(is_lost).tolist():
            texts[place % width][start + place // width] = cells[place]
    return numbers, texts


def _skipped(kinds: str, word: str, numbers: Collection[int]) -> list[str]:
    plural = "s" if len(numbers) > 1 else ""
    return [f"Skipped as {kinds}: {word}{plural} {abridged(sorted(numbers))}."] if numbers else []
