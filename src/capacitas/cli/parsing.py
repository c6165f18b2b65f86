"""The parsers of numbers, lists and ranges. Typer names the option, and the library checks the upper limits."""

import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from functools import partial

from capacitas.checks import checked_seed, one_of, positive_number, shown, whole_number
from capacitas.errors import BadInputError

MAX_LIST_LENGTH = 10_000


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
    items = items_of(text)
    if any(re.search(r"\d(\s+|-|\.\.|;|\^)\d|^00", item) for item in items):
        raise BadInputError(f"{shown(text)} is not a list; write 1,3,5 or 1:21:2, and a million as 1e6")
    ranges = [_parse_range(item, most) for item in items]
    length = sum(map(_length, ranges))
    if length > MAX_LIST_LENGTH:
        longest = max(ranges, key=_length)
        step = longest.step * -(-length // MAX_LIST_LENGTH)
        advice = f"{longest.start}:{longest.stop - 1}:{step}" if len(ranges) == 1 else "a shorter list"
        raise BadInputError(f"it lists {length:,} values and the limit is {MAX_LIST_LENGTH:,}; try {advice}")
    return list(dict.fromkeys(value for values in ranges for value in values))


def parse_reals(text: str) -> list[float]:
    """The distinct numbers in a list such as 1,2.5 or 0.5:6:0.25. Ranges are stepped in decimals, so none drifts."""
    values: list[Decimal] = []
    for item in items_of(text):
        first, *others = map(_parse_decimal, _range_parts(item))
        last, step = (*others, Decimal(1))[:2] if others else (first, Decimal(1))
        if last < first:
            raise BadInputError(f"the range {first}:{last} runs backwards; did you mean {last}:{first}?")
        if step <= 0:
            raise BadInputError(f"the step must be above 0, not {step}")
        if len(values) + (last - first) / step >= MAX_LIST_LENGTH:
            raise BadInputError(f"it lists more than {MAX_LIST_LENGTH:,} values; try a longer step")
        values += (first + count * step for count in range(int((last - first) / step) + 1))
    return list(dict.fromkeys(map(float, values)))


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


def _length(values: range) -> int:
    """`len`, which itself overflows past 2^63."""
    return -((values.start - values.stop) // values.step)


def _range_parts(item: str) -> list[str]:
    parts = item.split(":")
    if len(parts) > 3 or not all(part.strip() for part in parts):
        raise BadInputError(f"{shown(item)} is not a range; write first:last or first:last:step, as in 1:21:2")
    return parts


def _parse_range(item: str, most: int | None) -> range:
    parts = _range_parts(item)
    first, last = (parse_whole(part, most=most) for part in (parts * 2)[:2])
    if last < first:
        step_text = f":{parts[2].strip().lstrip('-')}" if len(parts) == 3 else ""
        raise BadInputError(f"the range {first}:{last} runs backwards; did you mean {last}:{first}{step_text}?")
    return range(first, last + 1, parse_whole(parts[2], "the step", most=most) if len(parts) == 3 else 1)
