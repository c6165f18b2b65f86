"""Any Boolean function of the units' signs, from a user's function or table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capacitas.checks import shown, whole_number
from capacitas.errors import BadInputError
from capacitas.model.arrays import is_sparse, unwrapped
from capacitas.model.rules import MAX_TABLE_HIDDEN, Claims, Product, SignRule, at_least, sign_patterns
from capacitas.numerics.types import Floats

BooleanRule = Callable[[NDArray[np.int64]], Any] | Mapping[tuple[int, ...], Any] | str | ArrayLike
# A rule that ties in more ways than this still gets an equivalent table, but perhaps not the one that others get.
_MOST_ARRANGEMENTS = 96


class Arranged(NamedTuple):
    """Where a rule gives +1, with an axis for each unit, and which of the original `units` each axis is."""

    table: NDArray[np.bool_]
    units: tuple[int, ...]

    @classmethod
    def of(cls, rule: SignRule) -> "Arranged":
        """The rule as it is written."""
        return cls(rule.outputs.reshape((2,) * rule.hidden) > 0, tuple(range(rule.hidden)))

    @property
    def bits(self) -> str:
        """The table as a text of 0 and 1."""
        return _as_bits(self.table)


@dataclass(frozen=True)
class TruthTable(SignRule):
    """Character i of `bits` is 1 if the output is +1 for row i of `sign_patterns`, and 0 if it is −1."""

    bits: str

    def can_give(self, plus: Claims, minus: Claims, labels: Floats) -> Claims:
        states = np.where(plus == minus, 2 + plus, plus) @ 4 ** np.arange(self.hidden)[::-1]
        return (_labels_by_state(self.bits)[states] & np.where(labels > 0, 2, 1)) > 0


@lru_cache(maxsize=4)
def _labels_by_state(bits: str) -> NDArray[np.uint8]:
    """The labels that follow (1 for −1, 2 for +1), as each unit claims minus, plus, neither or both."""
    table = np.array(list(bits), dtype=np.uint8).reshape((2,) * (len(bits).bit_length() - 1)) + np.uint8(1)
    # A unit that may claim both must choose before those that claim neither are known.
    for join in (np.bitwise_and, np.bitwise_or):
        for unit in range(table.ndim):
            joined = join(table.take([0], axis=unit), table.take([1], axis=unit))
            table = np.concatenate([table, joined], axis=unit)
    return table.ravel()


def boolean_rule(hidden: int, rule: BooleanRule) -> SignRule:
    """The rule for a function or a table. A threshold or a product is recognised, and gets its own faster forms."""
    table = TruthTable(hidden, bits_of(hidden, rule))
    known = [*(at_least(hidden, threshold) for threshold in range(1, hidden + 1)), Product(hidden)]
    return next((it for it in known if _as_bits(it.outputs) == table.bits), table)


def bits_of(hidden: int, rule: BooleanRule) -> str:
    """The truth table of a rule that is not constant, as a text of 0 and 1."""
    whole_number("hidden, for a rule of your own,", hidden, least=1, most=MAX_TABLE_HIDDEN)
    if callable(rule) or isinstance(rule, Mapping):
        bits = _as_bits([_output_of(rule, signs) for signs in sign_patterns(hidden).tolist()])
    else:
        bits = rule if isinstance(rule, str) else _as_bits(_entries(rule))
    if set(bits) - {"0", "1"}:
        raise BadInputError(f"a rule is written in 0 and 1, as 00010111 is the majority of three, not {shown(bits)}")
    if len(bits) != 2**hidden:
        raise BadInputError(f"the truth table of {hidden} units has {2**hidden:,} entries, not {len(bits):,}")
    if len(set(bits)) == 1:
        raise BadInputError(f"the rule is constant: it always gives {'+1' if bits[0] == '1' else '-1'}")
    return bits


def _as_bits(outputs: ArrayLike) -> str:
    return "".join(np.where(np.ravel(outputs) > 0, "1", "0"))


def _entries(table: Any) -> NDArray[Any]:
    table = unwrapped("rule", table)
    entries = np.array(table.toarray() if is_sparse(table) else table, dtype=object).ravel()
    is_numeric = all(isinstance(it, Real | np.bool_) for it in entries)
    if not (is_numeric and len(entries) > 1 and (set(entries) <= {-1, 1} or set(entries) <= {0, 1})):
        raise BadInputError(
            f"a rule is a function of the signs, or a truth table of +1 and -1 (or 1 and 0), not {shown(table)}"
        )
    return entries


def _output_of(rule: Callable[[Any], Any] | Mapping[tuple[int, ...], Any], signs: list[int]) -> float:
    try:
        output = rule(np.array(signs)) if callable(rule) else rule[tuple(signs)]
        output = np.asarray(output).item() if np.size(output) == 1 else output
    except Exception as failure:
        raise BadInputError(
            f"the rule failed on the signs {signs} with {type(failure).__name__} {shown(str(failure))}"
        ) from failure
    if isinstance(output, bool) or not isinstance(output, Real) or output not in (1, -1):
        raise BadInputError(f"the rule must return +1 or -1, but gives {shown(output)} for the signs {signs}")
    return float(output)


def least_form(tables: Iterable[Arranged], *, negates: bool, placed: int = 0) -> Arranged:
    """One table for all that these become when the units after the first `placed` are permuted, or also negated.

    The units are placed one at a time. Only the arrangements go on whose counts of +1, given the signs placed so far,
    are least. Those counts do not depend on how the rule was written, and in the end they are the table itself.
    """
    kept = list(tables)
    hidden = kept[0].table.ndim
    for place in range(placed, hidden):
        ranked: dict[bytes, dict[bytes, Arranged]] = {}
        for (table, units), axis in product(kept, range(place, hidden)):
            moved, order = np.moveaxis(table, axis, place), (*units[:place], units[axis], *units[place:axis])
            for each in (moved, np.flip(moved, place))[: 1 + negates]:
                counts = each.reshape(2 ** (place + 1), -1).sum(axis=1).astype(">u2").tobytes()
                ranked.setdefault(counts, {}).setdefault(each.tobytes(), Arranged(each, order + units[axis + 1 :]))
        kept = list(ranked[min(ranked)].values())[:_MOST_ARRANGEMENTS]
    return kept[0]
