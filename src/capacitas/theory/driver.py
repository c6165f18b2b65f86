"""`capacity` and `survey`: check the request, run the methods, and label what comes back."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from capacitas.checks import one_of, whole_number
from capacitas.errors import BadInputError, NotApplicableError
from capacitas.model.machines import Machine, require_machine
from capacitas.progress import showing, tracked
from capacitas.theory.method import Method, Solution
from capacitas.theory.registry import METHODS
from capacitas.theory.results import Capacity, Skipped, Survey

MAX_DIGITS = 500
# Past this, balls overestimate the committee's K-th powers so badly that the lifted integral stalls.
MAX_ENCLOSED_HIDDEN = 10**7

_CEILINGS = [method.id for method in METHODS.values() if method.standing.is_ceiling]
_NO_DIGITS = "only exact values and bounds have proved digits; ask for it without digits"
_SLOW = "it is slow at this K; ask for it with --method {0}, or in Python with methods=['{0}']"


def capacity(machine: Machine, method: str | None = None, *, digits: int | None = None) -> Capacity:
    """The capacity of `machine` by one method, or the tightest proved ceiling if none is named.

    With `digits`, the result carries a proved enclosure less than 10^−digits wide.
    Raises `NotApplicableError`, with the reason, if the method does not apply.
    """
    found = survey(machine, methods=_CEILINGS if method is None else [method], digits=digits)
    if not found.results:
        refusal = found.skipped[0]
        raise NotApplicableError(f"{refusal.method} does not apply to {machine!r}: {refusal.reason}")
    return found.tightest or found.results[0]


def survey(machine: Machine, *, methods: Iterable[str] | None = None, digits: int | None = None) -> Survey:
    """Every method, or those in `methods`: a `Capacity`, or a `Skipped` that says why not.

    A method that is slow for this machine runs only if it is named.
    """
    require_machine(machine)
    chosen = _chosen(METHODS if methods is None else methods)
    if digits is not None:
        digits = checked_digits(digits, machine.hidden)
    results, skipped = [], []
    with showing(None), np.errstate(under="ignore"):
        for method in tracked(chosen, "methods"):
            if reason := method.objection(machine):
                skipped.append(Skipped(machine, method.id, reason))
            elif digits is not None and not method.standing.is_ceiling:
                skipped.append(Skipped(machine, method.id, _NO_DIGITS))
            elif methods is None and method.is_slow(machine):
                skipped.append(Skipped(machine, method.id, _SLOW.format(method.id), slow=True))
            else:
                results.append(labelled(machine, method, method.solve(machine, digits)))
    return Survey(machine, tuple(results), tuple(skipped))


@lru_cache(maxsize=256)
def ceiling(machine: Machine) -> Capacity:
    """The tightest proved ceiling, which every prediction is held against."""
    return capacity(machine)


def checked_digits(digits: int, hidden: int) -> int:
    """`digits` as an int, if an enclosure that sharp is within the limits at this width."""
    whole_number("hidden, when digits are asked for,", hidden, least=1, most=MAX_ENCLOSED_HIDDEN)
    return whole_number("digits", digits, least=1, most=MAX_DIGITS)


def labelled(machine: Machine, method: Method, solution: Solution) -> Capacity:
    """A method's number with its standing, its sources and the conventions that it depends on."""
    tie_note = "A tied vote stores nothing, so an even committee needs K/2 + 1 right votes."
    is_above = not method.standing.is_ceiling and ceiling(machine).rules_out(solution.estimate)
    warnings = (
        [f"{method.id} lies above {ceiling(machine).as_ceiling()}, so it is not the capacity."] if is_above else []
    )
    return Capacity(
        machine=machine,
        method=method.id,
        standing=method.standing,
        per_weight=solution.estimate.value,
        error=solution.estimate.error,
        enclosure=solution.enclosure,
        parameters=solution.parameters,
        enclosed_at=solution.enclosed_at,
        notes=(*warnings, *solution.notes, *method.notes(machine), *[tie_note] * machine.can_tie),
        references=tuple(map(str, method.sources(machine))),
        above_ceiling=is_above,
        approximate=solution.approximate,
    )


def _chosen(ids: Iterable[str]) -> list[Method]:
    listed = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    unique = dict.fromkeys(one_of("method", name, METHODS) for name in listed)
    if not unique:
        raise BadInputError(f"no method was named; choose from {', '.join(METHODS)}")
    return [METHODS[name] for name in unique]
