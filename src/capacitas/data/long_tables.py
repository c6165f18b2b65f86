"""Long (tidy) tables, in which a row is one input of one pattern and not a whole pattern."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.data.cells import folded
from capacitas.data.grid import Grid
from capacitas.data.inputs import are_whole
from capacitas.errors import BadInputError

_NAMES_INPUTS = re.compile(
    r"(unit|neuron|cell|cluster|channel|electrode|sensor|roi|voxel|pixel|gene|feature|variable|input|dimension|key)s?"
    r"[ _.-]?(id|idx|index|name|no|nr|num|number)?"
)
_MOST_VALUES, _MOST_KEYS = 4, 12
_BY_CHANCE = 0.005


def refuse_long(grid: Grid, inputs: Sequence[int], roles: Collection[int]) -> None:
    """Refuse a table whose rows are told apart by a pattern's name and an input's name, with a value beside them.

    A table of subjects by sessions has such names too. So there must be a single value, unless a heading such as
    `neuron` shows what is named.
    """
    if len(inputs) > _MOST_VALUES + 3 or not grid.may_have_index:
        return
    columns, rows = grid.columns, len(grid.rows)
    discrete = [it for it in range(len(columns)) if it not in inputs or are_whole(grid.numbers[:, it])]
    codes = {it: _codes(grid.cells(it)) for it in discrete[: 4 * _MOST_KEYS]}
    keys = [it for it in codes if 2 <= codes[it].max() <= 0.75 * rows][:_MOST_KEYS]
    named = [it for it in keys if _NAMES_INPUTS.fullmatch(folded(columns.heading(it)))]
    for namer in (it for it in dict.fromkeys([*named, *keys[::-1]]) if it not in roles):
        is_named, others = namer in named, [it for it in keys if it != namer]
        for pattern in (*combinations(others, 1), *combinations(others, 2), ()):
            values = [it for it in inputs if it != namer and it not in pattern]
            if not 1 <= len(values) <= (_MOST_VALUES if is_named and pattern else 1):
                continue
            own = [codes[it] for it in pattern]
            # Doses that are repeated for each label, or a truth table, are as regular, and are inputs.
            is_design = namer in inputs and not is_named and (codes[namer].max() < 3 or set(pattern) & set(roles))
            is_long = not is_design and _are_crossed([codes[namer], *own]) if pattern else is_named
            if is_long and not (own and any(_count([*own, codes[it]]) > _count(own) for it in roles if it in codes)):
                raise BadInputError(
                    f"the table looks long: {columns.described(namer)} seems to say which input the number in "
                    f"{columns.described(values[-1])} is; pivot it to one {columns.pattern_word} for each pattern and "
                    f"one {columns.word} for each input (pandas' pivot, R's pivot_wider), or give --orientation "
                    f"{columns.pattern_word}s if each {columns.pattern_word} is a whole pattern"
                )


def _codes(cells: NDArray[Any]) -> NDArray[np.intp]:
    """The distinct cells, numbered from 1."""
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1] + 1
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(str(cell), len(seen) + 1) for cell in cells])


def _are_crossed(codes: Sequence[NDArray[np.intp]]) -> bool:
    """Whether no two rows have the same keys, although some would by chance."""
    rows, room = len(codes[0]), math.prod(int(it.max()) for it in codes)
    if not rows <= room <= rows**2:
        return False
    return np.log1p(-np.arange(rows) / room).sum() < math.log(_BY_CHANCE) and _count(codes) == rows


def _count(codes: Sequence[NDArray[np.intp]]) -> int:
    return len(np.unique(np.ravel_multi_index(codes, [it.max() + 1 for it in codes])))
