"""Labels in a file of their own: FILE, or FILE:NAME for one of its columns or variables."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.data.cells import Notation, folded, is_word, looks_numeric, text_of
from capacitas.data.columns import Columns
from capacitas.data.formats.file_types import opened
from capacitas.data.grid import Grid, Vector
from capacitas.data.inputs import could_be_names, is_index, names_samples
from capacitas.data.limits import check_shape
from capacitas.data.pairing import Names, links_between, matched, tell_apart
from capacitas.data.request import WHITESPACE, Request
from capacitas.data.table.dialect import TextRows, filled_width
from capacitas.data.variables import Variable, find_variable, listing
from capacitas.errors import BadInputError

_HEADINGS = ("label", "labels", "class", "classes", "target", "group", "groups", "category", "condition")
_MOST_NAMES = 30


def labels_in_file(wanted: str, grid: Grid, others: Sequence[int], variables: Sequence[Variable]) -> Vector | None:
    """The label of each pattern from the file that `wanted` names, or None if there is no such file.

    The patterns may have names in the `others` columns of `grid`, which are no inputs, or in their file's `variables`.
    """
    name, _, part = (wanted, "", "") if _is_file(wanted) else wanted.rpartition(":")
    if not _is_file(name):
        return None
    origin, patterns = f"the file {wanted}", len(grid.samples or grid.rows)
    may_have_header = False
    with opened(name, Request()) as (found, _):
        if isinstance(found, TextRows):
            columns, cells = _columns(found, part, patterns)
            values, theirs = _in_columns(columns, cells, part)
            may_have_header = not columns.names and len(found.lines) > 1 and _starts_with_lone_word(values)
        elif isinstance(found, Grid):
            values, theirs = _in_columns(found.columns, found.written, part)
            theirs += _in_index(found)
        elif chosen := find_variable(found, part) if part else found[0] if len(found) == 1 else None:
            values = chosen.vector().values
            theirs = list(_in_variables([it for it in found if it is not chosen], len(values), None))
        else:
            raise BadInputError(f"it holds {listing(found)}; name the labels as FILE:NAME")

        headings = {it.name for it in theirs}
        ours = [*_in_grid(grid, others, headings), *_in_variables(variables, patterns, headings)] if theirs else []
        if links := links_between(ours, theirs):
            values, how = matched(links, values)
            is_in_order = how.startswith("paired by position")
            origin += "" if is_in_order else " (matched by name)"
            # A session or an age that both files merely repeat names no sample.
            if all(our.is_input for our, _ in links) and (not is_in_order or tell_apart(links)):
                doubt = f"also names the samples in the file {name}"
                grid.doubtful |= {our.column: doubt for our, _ in links if our.column is not None}
        elif len(values) == patterns + 1 and isinstance(found, TextRows):
            raise BadInputError(
                f"it has one row more than there are patterns; if {shown(values[0])} is a header, remove it"
            )
        elif len(values) == patterns and may_have_header:
            raise BadInputError(
                f"{shown(values[0])} occurs only in its first row; if that is a header, a label is missing, so write "
                "NA in its place; if it is a label, put a header above it"
            )
        else:
            how = "paired by position"
    grid.notes.append(f"The rows of {name} were {how}.")
    return Vector(origin, values)


def _starts_with_lone_word(values: NDArray[Any]) -> bool:
    """Whether the first label occurs once and every other often, as when a header makes up for a blank row."""
    others = Counter(map(folded, filter(is_word, values[1:])))
    return is_word(values[0]) and folded(values[0]) not in others and min(others.values(), default=0) > 2


def _is_file(name: str) -> bool:
    # Unlike pathlib's, these raise nothing for a name that is too long, or an unknown ~user.
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113


def _in_grid(grid: Grid, others: Sequence[int], headings: set[str | None]) -> Iterator[Names]:
    columns = grid.columns
    shared = [column for column, name in enumerate(columns.names or ()) if name and folded(name) in headings]
    ends = (*range(len(columns))[:_MOST_NAMES], len(columns) - 1)
    whole = [it for it in ends if could_be_names(grid.numbers[:, it])]
    yield from _in_index(grid)
    for column in sorted({0, *whole, *others[:_MOST_NAMES], *shared[:_MOST_NAMES]}) if grid.may_have_index else ():
        heading = columns.heading(column) if columns.names else None
        yield Names(columns.described(column), heading, grid.cells(column), column, column not in others)


def _in_index(grid: Grid) -> list[Names]:
    return [Names("the index", *grid.index)] if grid.index else []


def _in_variables(variables: Sequence[Variable], count: int, headings: set[str | None] | None) -> Iterator[Names]:
    for it in variables:
        heading = re.split(r"[/.]", it.name)[-1]
        is_name = names_samples(heading.removesuffix("s")) or is_index(heading)
        is_likely = headings is None or folded(heading) in headings or is_name
        is_list = math.prod(it.shape) == count and count in it.shape and it.name and not it.is_part
        if is_list and (it.holds in ("text", "cells") or (is_likely and it.holds in ("numbers", "categories"))):
            with suppress(BadInputError):
                yield Names(it.title, heading, it.vector().values, 0 if is_index(heading) else None)


def _in_columns(columns: Columns, cells: Callable[[int], NDArray[Any]], part: str) -> tuple[NDArray[Any], list[Names]]:
    """The labels, and the other columns."""
    every = range(len(columns))
    proper = [column for column in every if not (columns.names and is_index(columns.heading(column)))]
    column = columns.find(part) if part else 0 if len(columns) == 1 else proper[0] if len(proper) == 1 else None
    if column is not None:
        values, taken = cells(column), [column]
    elif not part and (flags := _one_hot({column: cells(column) for column in proper})):
        classes = np.array(list(map(columns.name, flags)), dtype=object)
        values, taken = classes[np.argmax(list(flags.values()), axis=0)], list(flags)
    else:
        raise BadInputError(f"name the labels as FILE:COLUMN; {columns.listing()}")
    others = [column for column in every if column not in taken][: 10 * _MOST_NAMES]
    return values, [
        Names(columns.described(at), columns.heading(at) if columns.names else None, cells(at), at) for at in others
    ]


def _one_hot(columns: dict[int, NDArray[Any]]) -> dict[int, NDArray[Any]]:
    """The columns of zeros and ones, if they have a single 1 in each row and at most a column of names beside them."""
    numbers = {column: Notation().numbers(cells) for column, cells in columns.items()}
    flags = {column: it for column, it in numbers.items() if np.isin(it, (0, 1)).all()}
    is_one_hot = len(flags) >= max(2, len(columns) - 1) and np.all(np.sum(list(flags.values()), axis=0) == 1)
    return flags if is_one_hot else {}


def _columns(table: TextRows, part: str, patterns: int) -> tuple[Columns, Callable[[int], NDArray[Any]]]:
    """The columns of a table that, unlike one of patterns, may have no numbers to show where its header ends."""
    rows = _rows(table, part)
    if len(rows) <= bool(part):
        raise BadInputError("it has no rows of labels")
    # With no numbers to show it, only their repeats tell "s1 go" and "s2 go" from labels of two words.
    if max(map(len, rows)) == 1 and " " in rows[-1][0]:
        split = _rows(TextRows(table.lines.items(), WHITESPACE), part)
        names, labels = ({cells[at] for cells in split[1:]} for at in (0, -1))
        if len(names) == len(split) - 1 >= 2 * len(labels) and len(set(map(len, split[1:]))) == 1:
            rows = split
    width = max(map(filled_width, rows))
    check_shape("its table", (len(rows), width))
    if len(rows) == 1 and not part:
        return Columns([1]), lambda _: np.array(rows[0][:width], dtype=object)
    has_row_names = len({cells[0] for cells in rows[1:]}) == len(rows) - 1
    if has_row_names and {len(cells) for cells in rows[1:]} == {len(rows[0]) + 1}:
        rows[0] = ["", *rows[0]]  # R writes no heading above them.
    elif (
        table.delimiter == WHITESPACE
        and not part
        and not has_row_names
        and not any(looks_numeric(it[0]) for it in rows)
    ):
        rows, width = [[" ".join(cells)] for cells in rows], 1  # Labels such as "class 1".
    cells = np.array([cells[:width] + [""] * (width - len(cells)) for cells in rows], dtype=object).T
    numbered = Columns(range(1, width + 1))
    column = numbered.find(part or "last")
    if column is None or not cells[0, 0].strip() or _is_headed(cells, column, patterns):
        return Columns(numbered.numbers, list(map(text_of, cells[:, 0]))), lambda column: cells[column, 1:]
    return numbered, cells.__getitem__


def _rows(table: TextRows, part: str) -> list[list[str]]:
    """The rows but for comments, from the header that has the name `part`, which may be a comment or under a title."""
    rows = [cells for _, cells in table.rows()]
    is_name = not part.strip().isdecimal() and folded(part) not in ("", "first", "last")
    for start, (first, *rest) in enumerate(rows[:20] if is_name else ()):
        header = rest if first == "#" and table.delimiter == WHITESPACE else [first.removeprefix("# "), *rest]
        if folded(part) in map(folded, header) and len(header) == len(rows[-1]):
            rows = [header, *rows[start + 1 :]]
            break
    return [cells for cells in rows if not f"{cells[0]} ".startswith("# ")]


def _is_headed(cells: NDArray[Any], column: int, patterns: int) -> bool:
    top, *rest = cells[column]
    if not is_word(top) or folded(top) in map(folded, rest):
        return False
    is_above_numbers = any(is_word(it[0]) and not any(map(is_word, it[1:])) for it in cells)
    return folded(top) in _HEADINGS or len(rest) == patterns or is_above_numbers or any(map(names_samples, cells[:, 0]))
