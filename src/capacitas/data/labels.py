"""Labels as people type them: which spellings are one class, and which mean that there is none."""

from collections import defaultdict
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.data.cells import MISSING, PLAIN_NUMBER, folded, text_of
from capacitas.errors import BadInputError
from capacitas.text import abridged


class Classes(NamedTuple):
    """One value a pattern, with one spelling for each class. Where it is `missing`, the value means nothing."""

    values: NDArray[Any]
    missing: NDArray[np.bool_]
    merged: tuple[str, ...] = ()


def class_key(text: str, decimal: str = ".") -> Decimal | str:
    """What all spellings of one label share."""
    name = folded(text)
    number = name.replace(decimal, ".").replace("−", "-")
    return Decimal(number) if len(number) < 100 and PLAIN_NUMBER.fullmatch(number) else name


def classes_of(values: NDArray[Any], *, decimal: str = ".", exact: bool = False) -> Classes:
    """The classes in a column of numbers or of text."""
    if values.dtype.kind in "biu":
        return Classes(values.copy(), np.zeros(len(values), bool))
    if values.dtype.kind == "f":
        missing = ~np.isfinite(values)
        numbers = _whole_if_possible(np.where(missing, 0, values))
        # By way of text, so that 0.1 in float32 is the label 0.1.
        return Classes(numbers.astype(str).astype(float) if numbers.itemsize < 8 else numbers, missing)
    if values.dtype.kind not in "OSTU":
        raise BadInputError(f"labels must be numbers or text, not {values.dtype}")

    seen: dict[object, int] = {}
    firsts = [seen.setdefault(value, len(seen)) for value in values.tolist()]
    spellings, places = np.unique(np.array(list(map(text_of, seen)), dtype=object), return_inverse=True)
    counts = np.bincount(places := places[firsts])
    is_missing = np.array([not it or (not exact and it.casefold() in MISSING) for it in spellings], dtype=bool)
    keys = [it if exact else class_key(it, decimal) for it in spellings]
    by_key: defaultdict[Decimal | str, list[str]] = defaultdict(list)
    # The commonest spelling stands for its class, so that the order of the rows does not matter.
    for place in np.argsort(-counts, kind="stable"):
        if not is_missing[place]:
            by_key[keys[place]].append(spellings[place])
    if all(isinstance(key, Decimal) and _fits_a_float(key) for key in by_key):
        chosen = _whole_if_possible(np.array([float(key) if key in by_key else 0.0 for key in keys]))
    else:
        chosen = np.array([by_key[key][0] if key in by_key else "" for key in keys], dtype=object)
    merged = tuple(abridged([*map(shown, names)], 4).replace("', '", "' = '") for names in by_key.values() if names[1:])
    return Classes(chosen[places], is_missing[places], merged)


def _fits_a_float(number: Decimal) -> bool:
    """Long identifiers that differ in their last digit would become one float."""
    return Decimal(repr(float(number))) == number or Decimal(f"{float(number):.18e}") == number


def _whole_if_possible(numbers: NDArray[Any]) -> NDArray[Any]:
    wide = numbers.astype(np.float64)
    return wide.astype(np.int64) if np.all((wide == np.rint(wide)) & (np.abs(wide) <= 2**53)) else numbers
