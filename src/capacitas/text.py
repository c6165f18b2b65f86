"""Numbers, lists and users' text, as they stand in a sentence or a cell."""

import math
from collections.abc import Hashable, Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")

_SIGNIFICANT_DIGITS = 6


def printable(text: str) -> str:
    """A user's text on one line, with whatever could steer a terminal spelt out, as in \\x1b."""
    if text.isprintable():
        return text
    return "".join(it if it.isprintable() else " " if it.isspace() else ascii(it)[1:-1] for it in text)


def abridged(items: Sequence[object], most: int = 10) -> str:
    """The first `most` items, joined by commas, and how many more there are."""
    rest = len(items) - most
    return ", ".join(map(str, items[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """The items of each key, with both in the order in which they come."""
    groups: dict[Key, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def rounded(value: float | Fraction, *, up: bool = False, down: bool = False, places: int | None = None) -> str:
    """`value` to six significant digits, or to so many decimal `places`. `up` never lowers it, nor `down` raises it.

    With `places`, a float counts as the shortest decimal that gives it, so that 0.1 stays 0.1.
    """
    if not math.isfinite(value):
        return str(value)
    rounding = ROUND_CEILING if up else ROUND_FLOOR if down else ROUND_HALF_EVEN
    with localcontext(Context(prec=_SIGNIFICANT_DIGITS, rounding=rounding)) as context:
        if places is None:
            return f"{context.divide(*value.as_integer_ratio()):g}"
        return f"{Decimal(repr(float(value))):.{places}f}"


def with_error(value: float, error: float) -> str:
    """`value` to six significant digits if they are all sure, and else to the place of its error, as 3.619±0.001."""
    if error <= 0 or (value and error < 10 ** (Decimal(value).adjusted() + 1 - _SIGNIFICANT_DIGITS)):
        return rounded(value)
    bar = Context(prec=1, rounding=ROUND_CEILING).create_decimal(f"{error:.6g}")
    number = Decimal(value).quantize(bar, context=Context(prec=2 * _SIGNIFICANT_DIGITS))
    style = "f" if abs(bar.adjusted()) < 9 else "e"
    return f"{number:z{style}}±{bar:{style}}"


def with_shortfall(value: float, error: float) -> str:
    """The range from `value` − `error` to `value`, rounded down to the second digit of the error, as 3.546 to 3.619."""
    if "±" not in with_error(value, error):
        return rounded(value)
    places = max(1 - Decimal(error).adjusted(), 0)
    return " to ".join(rounded(it, down=True, places=places) for it in (value - error, value))


def with_interval(number: Iterable[float], places: int | None = None) -> tuple[str, str]:
    """A value, and its interval rounded outwards. By default they have more decimals if they are small or close."""
    value, low, high = number
    if low == high:
        return rounded(value, places=places), ""
    if high == math.inf:
        places = max(2 - math.floor(math.log10(value)), 0) if 0 < value < math.inf else 0
        return rounded(value, places=places), f"{rounded(low, down=True, places=places) if low else 0} or more"
    if places is None:
        places = max(3 if high - low > 0.005 else 5, 2 - math.floor(math.log10(high)))
    ends = rounded(low, down=True, places=places), rounded(high, up=True, places=places)
    return rounded(value, places=places), " to ".join(ends)


def as_limit(number: Iterable[float]) -> str:
    """A value that is only known to be one end of its interval, as in "over 3", rounded outwards."""
    value, _, high = number
    is_floor = high == math.inf
    return f"{'over' if is_floor else 'under'} {rounded(Fraction(str(value)), down=is_floor, up=not is_floor)}"
