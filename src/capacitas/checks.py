"""Argument checks whose messages name the cause and the nearest valid choice."""

import difflib
import math
import reprlib
from collections.abc import Iterable
from itertools import islice
from numbers import Integral, Real
from typing import Any

from capacitas.errors import BadInputError

MAX_SEED = 2**64 - 1
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def shown(value: object) -> str:
    """A user's value, quoted and short enough for a one-line message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of about {round(value.bit_length() * math.log10(2))} digits"
    return " ".join(reprlib.repr(value).split())


def whole_number(name: str, value: object, *, least: int, most: int | None) -> int:
    """Return `value` as an int, if it is a whole number from `least` to `most`, which is None for no limit."""
    top = math.inf if most is None else most
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= top:
        return int(value)
    meant = _number_meant(value)
    nearest = math.inf if meant is None else min(max(meant, least), top)
    advice = "" if nearest == math.inf else f"; the nearest valid choice is {brief(int(nearest))}"
    span = "up" if most is None else f"to {brief(most, ',')}"
    raise BadInputError(f"{name} must be a whole number from {least} {span}, not {shown(value)}{advice}")


def brief(number: int, separator: str = "") -> str:
    """A whole number as it would be typed: 1e60, not sixty zeros."""
    digits = str(number)
    return f"1e{len(digits) - 1}" if len(digits) > 15 and digits.rstrip("0") == "1" else f"{number:{separator}}"


def _number_meant(value: object) -> float | None:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, str) and value.strip().lower() in _NUMBER_WORDS:
        return _NUMBER_WORDS.index(value.strip().lower())
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    if math.isnan(number):
        return None
    return number if math.isinf(number) else math.floor(number + 0.5)


def positive_number(name: str, value: object, *, most: float) -> float:
    """Return `value` as a float, if it is a real number above 0 and at most `most`."""
    if isinstance(value, Real) and not isinstance(value, bool) and not value <= 0 and value <= most:
        return float(value)
    raise BadInputError(f"{name} must be a number above 0 and at most {most:g}, not {shown(value)}")


def real_number(name: str, value: object, *, least: float, most: float) -> float:
    """Return `value` as a float, if it is a real number from `least` to `most`."""
    if isinstance(value, Real) and not isinstance(value, bool) and not value < least and value <= most:
        return float(value) + 0.0
    raise BadInputError(f"{name} must be a number from {least:.12g} to {most:.12g}, not {shown(value)}")


def listed(name: str, values: object, *, most: int) -> list[Any]:
    """Return one value or several as a list, if there are from 1 to `most`."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes) and getattr(values, "ndim", 1) > 0
    items = list(islice(values, most + 1)) if is_many else [values]  # type: ignore[call-overload]
    if not 0 < len(items) <= most:
        raise BadInputError(f"give from 1 to {most:,} values of {name}, not {'more' if items else 'none'}")
    return items


def zero_or_positive(name: str, values: object, *, least: float, most: float, count: int) -> list[float]:
    """Return one number or several as a list of distinct floats, each of them 0 or from `least` to `most`."""
    items = listed(name, values, most=count)
    for value in items:
        if not isinstance(value, Real) or isinstance(value, bool) or not (value == 0 or least <= value <= most):  # type: ignore[operator]
            raise BadInputError(f"{name} must be 0, or a number from {least:g} to {most:g}, not {shown(value)}")
    return list(dict.fromkeys(float(value) + 0.0 for value in items))


def yes_or_no(name: str, value: object) -> bool:
    """Return `value` as a bool, if it is one."""
    if isinstance(value, bool) or type(value).__name__ == "bool":  # NumPy's, without importing NumPy.
        return bool(value)
    raise BadInputError(f"{name} must be True or False, not {shown(value)}")


def checked_seed(seed: object) -> int:
    """Return `seed` as an int, if it can seed a generator."""
    return whole_number("seed", seed, least=0, most=MAX_SEED)


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Return `value`, if it is one of `choices`."""
    options = list(choices)
    if isinstance(value, str) and value in options:
        return value
    typed = value.strip().lower()[:100] if isinstance(value, str) else ""
    # A typed fragment ("lifted") names its choice better than edit distance does.
    containing = [option for option in options if typed and typed in option]
    nearest = containing or difflib.get_close_matches(typed, options, n=1, cutoff=0.4)
    advice = f"did you mean '{nearest[0]}'? Choose" if nearest else "choose"
    raise BadInputError(f"unknown {name} {shown(value)}; {advice} from {', '.join(options)}")
