"""What the text of a cell means: a name, a missing value, or a number in a spelling that pandas does not know."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.errors import BadInputError

MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "<missing>", "<undefined>"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?")
LIST_REMEDY = "give each number a column of its own, or save the table as Parquet with plain lists of one length"

_TRUTHS = {"true": 1.0, "false": 0.0}
_ANY_NUMBER = re.compile(
    r"true|false|[-+−]?((\d+([.,'’ \xa0\u202f]\d{3})*([.,]\d*)?|[.,]\d+)([ed][-+]?\d+)?|inf(inity)?)"
)
# As Python, NumPy, PyTorch, R and JSON print them.
_BRACKETED = re.compile(r"(c|list|(\w+\.)?(array|tensor|matrix)|np\.\w+)?[\[({](.*[^\w.])?(\.?\d|(true|false),)")
# 1,234 is a little over one in Paris and over a thousand in London.
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}'’ \xa0\u202f])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def text_of(value: object) -> str:
    """A cell of any type as text, without stray spaces."""
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else "" if value is None else str(value)
    return " ".join(text.split())


def folded(text: str) -> str:
    """`text` without what does not tell names apart: letter case, stray spaces and the way accents are coded."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def is_missing(cell: str) -> bool:
    """Whether the cell is blank, or says that it has no value."""
    return cell.strip().lower() in MISSING


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a number in some country's spelling."""
    return _ANY_NUMBER.fullmatch(cell.strip().lower()) is not None


def is_word(cell: str) -> bool:
    """Whether the cell is neither a number nor missing."""
    return not looks_numeric(cell) and not is_missing(cell)


def holds_list(cell: str) -> bool:
    """Whether the cell is text that packs numbers, as [0.5, 2], tensor(0.5) and 0.5;2 do."""
    text = text_of(cell).lower()
    if _BRACKETED.match(text[:200]) and text.endswith((")", "]", "}", "...")):
        return text[0] + text[-1] not in ("(]", "[)")  # A bin, such as (0, 10], is a category.
    entries = re.split(r" ?[,;|] ?| ", text.rstrip(",;|"), maxsplit=20)[:20]
    return len(entries) > 1 and all(entries) and not any(map(is_word, entries)) and not looks_numeric(text)


class Notation(NamedTuple):
    """How a file spells numbers. Only the user's word (`is_stated`) makes the other mark in 1,234 a thousands mark."""

    decimal: str = "."
    is_stated: bool = False

    def number(self, cell: str) -> float:
        """The cell's value, or NaN if it has none."""
        text = cell.strip().lower().replace("−", "-")
        if (grouped := _GROUPED[self.decimal].fullmatch(text)) and (self.is_stated or not _EITHER_WAY.fullmatch(text)):
            text = text.replace(grouped[1], "")
        if self.decimal == "," and "." in text:
            return math.nan
        # Fortran writes its exponents with a D, and a name such as 2d3 has no sign.
        text = text.replace(self.decimal, ".").replace("d+", "e+").replace("d-", "e-")
        return float(text) if PLAIN_NUMBER.fullmatch(text) else _TRUTHS.get(text, math.nan)

    def row(self, cells: list[str]) -> NDArray[np.float64]:
        """The values of many cells, of which most are plain numbers."""
        is_plain = np.fromiter(map(PLAIN_NUMBER.fullmatch, cells), bool, len(cells)) & (self.decimal == ".")
        values = np.empty(len(cells))
        values[is_plain] = list(map(float, compress(cells, is_plain.tolist())))
        values[~is_plain] = [self.number(cells[at]) for at in np.flatnonzero(~is_plain)]
        return values

    def numbers(self, column: NDArray[Any]) -> NDArray[Any]:
        """The values of a column, which may hold numbers already."""
        if column.dtype.kind in "biuf":
            return column
        cells = column.tolist()
        values = {cell: self.number(text_of(cell)) for cell in set(cells)}
        return np.array([values[cell] for cell in cells])


def notation_of(cells: Iterable[str], *, stated: str | None, point_is_usual: bool) -> Notation:
    """The notation that most of `cells` can only be read in."""
    if stated:
        return Notation(stated, is_stated=True)
    votes: Counter[str] = Counter()
    doubtful: dict[str, str] = {}
    for cell in map(str.strip, cells):
        mark = "," if cell.rfind(",") > cell.rfind(".") else "."
        if _EITHER_WAY.fullmatch(cell):
            doubtful.setdefault(mark, cell)
        elif cell.count(mark) == 1 and looks_numeric(cell):
            votes[mark] += 1
    if not votes and (example := doubtful.get(",") or (None if point_is_usual else doubtful.get("."))):
        raise BadInputError(
            f"the mark in {shown(example)} may set off decimals or thousands; give --decimal point or --decimal comma"
        )
    return Notation("," if votes[","] > votes["."] else ".")
