"""The parsers of numbers, lists and ranges. Typer names the option, and the library checks the upper limits."""

import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import TypeVar

from capacitas.checks import checked_seed, one_of, positive_number, shown, whole_number
from capacitas.errors import BadInputError

MAX_LIST_LENGTH = 10_000
Number = TypeVar("Number", int, Decimal)


def parse_real(text: str) -> float:
    """Any real number."""
    try:
        return float(text)
    except ValueError:
        raise BadInputError(f"it must be one number, such as 0.5, not {shown(text)}") from None


def parse_positive(text: str) -> float:
    """A real number above zero."""
    try:
        number: object = float(text)
    except ValueError:
        number = text
    return positive_number("it", number, most=1e9)


def parse_whole(text: str, name: str = "it", *, least: int = 1, most: int | None = None) -> int:
    """A whole number, which may be written as 1e6."""
    number = _decimal_or_nan(text)
    # The exponent is looked at first, so that 1e999999999 is never expanded.
    is_whole = number.is_finite() and abs(number.adjusted()) < 100 and number == int(number)
    return whole_number(name, int(number) if is_whole else text.strip(), least=least, most=most)


def parse_seed(text: str) -> int:
    """A seed of the random numbers."""
    return checked_seed(parse_whole(text, least=0))


def parse_yes_or_no(text: str) -> bool:
    """Whether the answer is yes."""
    return one_of("answer", text.lower(), ("yes", "no")) == "yes"


def choice(name: str, choices: tuple[str, ...]) -> Callable[[str], str]:
    """The parser for one of these words."""
    return partial(one_of, name, choices=choices)


def parse_names(text: str) -> list[str]:
    """The distinct names in a comma-separated list."""
    return list(dict.fromkeys(name.strip() for name in text.split(",")))


def parse_wholes(text: str, *, most: int | None = None) -> list[int]:
    """The distinct numbers in a list such as 1,3,5 or 1:21:2, whose ranges include both ends."""
    if any(re.search(r"\d(\s+|-|\.\.|;|\^)\d|^00", item) for item in items_of(text)):
        raise BadInputError(f"{shown(text)} is not a list; write 1,3,5 or 1:21:2, and a million as 1e6")
    return list(dict.fromkeys(_expanded(text, partial(parse_whole, most=most))))


def parse_reals(text: str) -> list[float]:
    """The distinct numbers in a list such as 1,2.5 or 0.5:6:0.25. Ranges are stepped in decimals, so none drifts."""
    return list(dict.fromkeys(map(float, _expanded(text, _parse_decimal))))


def _expanded(text: str, parse: Callable[[str], Number]) -> list[Number]:
    values: list[Number] = []
    for item in items_of(text):
        parts: list[str] = [part.strip() for part in item.split(":")]
        if len(parts) > 3 or not all(parts):
            raise BadInputError(f"{shown(item)} is not a range; write first:last or first:last:step, as in 1:21:2")
        first, last = map(parse, (parts * 2)[:2])
        if last < first:
            meant = ":".join([parts[1], parts[0], *(part.lstrip("-") for part in parts[2:])])
            raise BadInputError(f"the range {first}:{last} runs backwards; did you mean {meant}?")
        if parts[2:] and _parse_decimal(parts[2]) <= 0:
            raise BadInputError(f"the step must be above 0, not {parts[2]}")
        step = parse(parts[2] if parts[2:] else "1")
        if last - first >= step * (MAX_LIST_LENGTH - len(values)):
            raise BadInputError(f"it lists more than {MAX_LIST_LENGTH:,} values; try a longer step")
        values += (first + count * step for count in range(int((last - first) // step) + 1))
    return values


def items_of(text: str) -> list[str]:
    """The entries of a comma-separated list."""
    items = [item.strip() for item in text.split(",")]
    if not all(items):
        raise BadInputError(f"{shown(text)} has an empty entry; write a list as 1,3,5 or 1:21:2")
    return items


def _decimal_or_nan(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        return Decimal("nan")


def _parse_decimal(text: str) -> Decimal:
    number = _decimal_or_nan(text)
    if not number.is_finite() or abs(number.adjusted()) > 100:
        raise BadInputError(f"{shown(text.strip())} is not a number; write a list as 1,2.5 or 0.5:6:0.25")
    return number
