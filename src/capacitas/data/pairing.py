"""Which row of a file of labels belongs to which pattern: the one of the same name, if both files give names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.data.cells import MISSING, folded, text_of
from capacitas.data.inputs import is_index, names_samples, rises
from capacitas.data.labels import class_key
from capacitas.errors import BadInputError

# Fewer words that repeat are conditions rather than names.
_FEWEST_REPEATED = 5
_REMEDY = "to pair the files by position, save the labels alone as text"


@dataclass
class Names:
    """A column or variable that may name the samples. `heading` is None where there is no header."""

    title: str
    heading: str | None
    cells: NDArray[Any]
    # Its place in its table, if it is a column.
    column: int | None = None
    is_input: bool = False

    @cached_property
    def keys(self) -> list[Decimal | str]:
        """The cells, so that 7, 7.0 and 007 are one name, and a missing one is blank."""
        cells = self.cells.tolist()
        keys = {cell: class_key(text_of(cell), ",") for cell in set(cells)}
        return ["" if keys[cell] in MISSING else keys[cell] for cell in cells]

    @cached_property
    def distinct(self) -> set[Decimal | str]:
        """The names that occur."""
        return set(self.keys) - {""}

    @cached_property
    def cores(self) -> list[tuple[str, ...]]:
        """The words and numbers in each name that not all names have, so that photos/img_07.png is like img-7."""
        parts = [re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", str(key).removesuffix(".0")) for key in self.keys]
        common = set.intersection(*map(set, parts))
        return [tuple(part for part in it if part not in common) for it in parts]

    @property
    def name(self) -> str | None:
        """The heading, which is blank for an index that has no name of its own."""
        return None if self.heading is None else "" if is_index(self.heading) else folded(self.heading)

    @property
    def is_unique(self) -> bool:
        """Whether each row has its own name."""
        return len(self.distinct) == len(self.keys)

    @cached_property
    def are_numbers(self) -> bool:
        """Whether most names are numbers, which may agree with another column's by chance."""
        return 2 * sum(isinstance(it, Decimal) for it in self.distinct) > len(self.distinct)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether these may be no more than row numbers, which start anew whenever a table is saved."""
        return any(self.keys == list(range(start, start + len(self.keys))) for start in (0, 1))

    @property
    def is_identifier(self) -> bool:
        """Whether the heading says that these name the samples."""
        return self.heading is not None and (self.name == "" or names_samples(self.heading))


Link = tuple[Names, Names]


def links_between(ours: Sequence[Names], theirs: Sequence[Names]) -> list[Link]:
    """The columns of the patterns' file and of the labels' file that together name the samples, if any do."""
    pairs = [(our, their) for our in ours for their in theirs]
    links = [it for it in pairs if _are_namesakes(*it)]
    # A date or an age that both files have is needed only if the names alone leave a doubt.
    named = [it for it in links if not it[0].is_input]
    links = next(filter(tell_apart, ([it for it in named if it[1].is_unique], named)), links)

    alike = [it for it in pairs if not _are_namesakes(*it) and _are_alike(*it)]
    sure = [it for it in alike if not (it[0].counts_rows or it[1].counts_rows)]
    # Row numbers that agree may only have been reset, so they settle nothing against other names.
    if tell_apart(links) and (sure or not all(their.counts_rows for _, their in links)):
        return links + [(our, their) for our, their in sure if Counter(our.keys) == Counter(their.keys)][:1]
    if sure:
        return [*links, max(sure, key=lambda it: (not it[0].are_numbers, _shared(*it)))]
    if tell_apart(links):
        others = (it for it in pairs if not any(side.counts_rows for side in it))
        return [*links, *islice((it for it in others if _are_respelt(*it)), 1)]
    for our, their in pairs:
        if not _are_namesakes(our, their) and _are_reordered(our, their):
            raise BadInputError(
                f"{our.title} of the patterns and {their.title} of the labels list the same names in different "
                f"orders; to match by them, give both one heading; {_REMEDY}"
            )
    for our, their in alike:
        numbers = ([key for key in it.keys if isinstance(key, Decimal)] for it in (our, their))
        if len(our.keys) == len(their.keys) and not all(map(rises, numbers)):
            raise BadInputError(
                f"{our.title} of the patterns and {their.title} of the labels number the samples in different orders, "
                f"but one may only count the rows; to match by them, give both one heading, such as id; {_REMEDY}"
            )
    return [*links, *islice((it for it in pairs if _are_strangers(*it) or _are_respelt(*it)), 1)]


def matched(links: Sequence[Link], labels: NDArray[Any]) -> tuple[NDArray[Any], str]:
    """Each pattern's label, or None if its name is not among the labels, and a note on how they were paired."""
    ours, theirs = (list(zip(*(it.keys for it in side), strict=True)) for side in zip(*links, strict=True))
    by = " and ".join(their.title for _, their in links)
    if ours == theirs:
        return labels, f"paired by position, and both files agree in {by}"
    rows: dict[tuple[object, ...], int] = {}
    wanted, texts = set(ours), list(map(text_of, labels.tolist()))
    for row, key in enumerate(theirs):
        if any(it != "" for it in key) and key in wanted and texts[rows.setdefault(key, row)] != texts[row]:
            raise BadInputError(
                f"the files list the samples differently, and {_example(links, 1, row)} in {by} has more than one "
                f"label; give each sample its own name in both files; {_REMEDY}"
            )
    if not rows:
        raise BadInputError(
            f"both files name the samples, but no name is in both: the patterns start with {_example(links, 0, 0)}, "
            f"and {by} with {_example(links, 1, 0)}; spell the names alike; {_REMEDY}"
        )
    places = np.array([rows.get(key, -1) for key in ours])
    values = labels[places] if places.min() >= 0 else np.append(labels.astype(object), [None])[places]
    spare = sum(key not in rows for key in theirs)
    return values, f"matched by the names in {by}" + (f", of which {spare:,} had no pattern" if spare else "")


def _are_namesakes(our: Names, their: Names) -> bool:
    if our.name is None or our.name != their.name:
        return False
    if not our.name:
        # The levels of an index go by their places.
        return our.column == their.column and not (our.counts_rows or their.counts_rows) and bool(our.distinct)
    return _overlap(our, their) or (our.is_unique and not our.is_input and (our.is_identifier or not our.are_numbers))


def _are_alike(our: Names, their: Names) -> bool:
    """Whether two columns under different headings hold the same names."""
    if 2 * len(their.distinct) <= len(their.keys):
        return False
    if not (our.are_numbers and their.are_numbers):
        return _shared(our, their) > 1
    # Numbers count only where names are to be expected.
    are_placed = all(it.is_identifier or it.column == 0 for it in (our, their))
    return our.distinct == their.distinct or (
        are_placed and _overlap(our, their) and (our.is_unique or not our.is_input)
    )


def _are_strangers(our: Names, their: Names) -> bool:
    """Whether both headings say that they name the samples, whatever the names are."""
    return all(it.is_identifier and it.is_unique and not it.counts_rows for it in (our, their))


def _are_reordered(our: Names, their: Names) -> bool:
    """Whether both repeat the same words in different orders, as one list of animals or two of stimuli may."""
    is_many = len(their.distinct) >= _FEWEST_REPEATED and not their.are_numbers
    return is_many and our.keys != their.keys and Counter(our.keys) == Counter(their.keys)


def _are_respelt(our: Names, their: Names) -> bool:
    """Whether both name the samples in different spellings and different orders."""
    sides = (our, their)
    if not (our.is_unique and their.is_unique):
        return False
    if our.is_input or all(it.are_numbers for it in sides) or any(it.counts_rows and not it.name for it in sides):
        return False
    return our.cores != their.cores and 2 * len({*our.cores} & {*their.cores}) > min(len(our.keys), len(their.keys))


def _shared(our: Names, their: Names) -> int:
    return len(our.distinct & their.distinct)


def _overlap(our: Names, their: Names) -> bool:
    return 2 * _shared(our, their) >= max(min(len(our.distinct), len(their.distinct)), 1)


def tell_apart(links: Sequence[Link]) -> bool:
    """Whether these columns together give each label a name of its own."""
    return bool(links) and len(set(zip(*(it.keys for _, it in links), strict=True))) == len(links[0][1].keys)


def _example(links: Sequence[Link], side: int, row: int) -> str:
    return ", ".join(shown(text_of(link[side].cells[row]).removesuffix(".0")) for link in links)
