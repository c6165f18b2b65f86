"""Long (tidy) tables, in which a row is one input of one pattern and not a whole pattern."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.data.cells import folded
from capacitas.data.grid import Grid
from capacitas.data.inputs import are_whole
from capacitas.errors import BadInputError

_NAMES_INPUTS = re.compile(
    r"(unit|neuron|cell|cluster|channel|electrode|sensor|roi|voxel|pixel|gene|probe|feat|feature|variable|input|dimension"
    r"|key)s?[ _.-]?(id|idx|index|name|no|nr|num|number)?"
)
_MOST_VALUES, _MOST_KEYS = 4, 12
_BY_CHANCE = 0.005


def refuse_long(grid: Grid, inputs: Sequence[int], roles: Collection[int]) -> None:
    """Refuse a table whose rows are told apart by a pattern's name and an input's name, with a value beside them.

    A table of subjects by sessions has such names too. So there must be a single value, unless a heading such as
    `neuron` shows what is named.
    """
    if len(inputs) > _MOST_KEYS or not grid.may_have_index:
        return
    columns, rows = grid.columns, len(grid.rows)
    seen = sorted({*inputs, *roles, *range(min(len(columns), 4 * _MOST_KEYS))})
    codes = {it: _codes(grid.cells(it)) for it in seen}
    levels = {it: int(codes[it].max()) for it in codes if it not in inputs or are_whole(grid.numbers[:, it])}
    keys = [it for it in levels if 2 <= levels[it] <= 0.75 * rows][:_MOST_KEYS]
    # Programs that lengthen a table call the numbers "value", whatever they call the words that name them.
    words = set(keys) - set(inputs) if "value" in (folded(columns.heading(it)) for it in inputs) else set()
    named = [it for it in keys if it in words or _NAMES_INPUTS.fullmatch(folded(columns.heading(it)))]

    def values_beside(namer: int, pattern: tuple[int, ...]) -> list[int]:
        """The columns of values, if `namer` may name the inputs and the columns `pattern` the patterns."""
        values = [it for it in inputs if it != namer and it not in pattern]
        if not pattern:
            return values if namer in named and len(values) == 1 else []
        # Doses that are repeated for each label, or a truth table, are as regular, and are inputs.
        if namer in inputs and namer not in named and (levels[namer] < 3 or values[2:] or set(pattern) & set(roles)):
            return []
        own, room = [codes[it] for it in pattern], math.prod(levels[it] for it in (namer, *pattern))
        # Most tables have equal keys within their first rows, which are quicker to sort.
        ends = (min(4 * math.isqrt(room), rows), rows)
        if not _would_collide(rows, room) or any(_count([it[:n] for it in (*own, codes[namer])]) < n for n in ends):
            return []
        # A label is part of a pattern's name only if the rows cannot be told apart without it.
        if {*pattern} & {*roles} and _count([codes[it] for it in (namer, *pattern) if it not in roles]) == rows:
            return []
        # A pattern has one label, and may have other numbers of its own, such as a reaction time.
        varying = {it for it in (*values, *roles) if _count([*own, codes[it]]) > _count(own)}
        is_long = not varying & set(roles) and len(varying) <= (_MOST_VALUES if namer in named else 1)
        return sorted(varying) if is_long else []

    namers = [it for it in dict.fromkeys([*named, *keys[::-1]]) if it not in roles]
    for size, namer in product((1, 2, 3, 0), namers):
        for pattern in combinations([it for it in keys if it != namer], size):
            if values := values_beside(namer, pattern):
                word = columns.pattern_word
                raise BadInputError(
                    f"the table looks long: {columns.described(namer)} seems to say which input the number in "
                    f"{columns.described(values[-1])} is; pivot it to one {word} for each pattern and one "
                    f"{columns.word} for each input (pandas' pivot, R's pivot_wider), or give --orientation {word}s "
                    f"if each {word} is a whole pattern"
                )


def _codes(cells: NDArray[Any]) -> NDArray[np.intp]:
    """The distinct cells, numbered from 1."""
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1] + 1
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(str(cell), len(seen) + 1) for cell in cells])


def _would_collide(rows: int, room: int) -> bool:
    """Whether the rows could all have different keys, with `room` for so many, but would hardly do so by chance."""
    if not rows <= room <= rows**2:
        return False
    return bool(np.log1p(-np.arange(min(rows, 10**5)) / room).sum() < math.log(_BY_CHANCE))


def _count(codes: Sequence[NDArray[np.intp]]) -> int:
    """The number of distinct rows in these columns."""
    joint = codes[0]
    for column in codes[1:]:
        joint = _codes(joint * (column.max() + 1) + column)
    return int(joint.max())
