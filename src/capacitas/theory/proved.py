"""The best proved bounds of a machine, its own or inherited from a relative. Every prediction is held against them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.patterns import FAIR, Coding
from capacitas.model.relatives import Relative, contained, containing, normal_coding, one_unit
from capacitas.numerics.estimate import Estimate
from capacitas.progress import showing
from capacitas.theory.bounds import gardner
from capacitas.theory.floors import descent
from capacitas.theory.labelling import answer, digits_for, handed_to
from capacitas.theory.method import Method, Standing
from capacitas.theory.registry import METHODS
from capacitas.theory.results import Capacity, Skipped, printed_value
from capacitas.theory.scope import only

# A bound is inherited only if its gain can show in a table.
_LEAST_GAIN = 1e-6

CEILINGS = tuple(method for method in METHODS.values() if method.standing.is_ceiling)
_FLOORS = tuple(method for method in METHODS.values() if method.standing.is_floor)
_ON_BINARY_PATTERNS = (
    replace(gardner.METHOD, conditions=(only(gardner.holds_for_binary_patterns, "it is for Gaussian patterns"),)),
    METHODS["counting"],
)


def ceiling(machine: Machine, coding: Coding = FAIR) -> Capacity | None:
    """The tightest proved ceiling, which every prediction is held against, if there is one."""
    return _best_bound(machine, Standing.UPPER_BOUND, CEILINGS, coding)


def ceiling_on_binary_patterns(machine: Machine, coding: Coding = FAIR) -> Capacity | None:
    """The tightest that is proved for random ±1 patterns. The duality bounds are for Gaussian ones only."""
    return _best_bound(machine, Standing.UPPER_BOUND, _ON_BINARY_PATTERNS, coding)


def quick_floors(machine: Machine) -> tuple[Capacity, ...]:
    """The exact value, or else the highest floor that is not slow, if any. Every prediction is held against it."""
    found = _best_bound(machine, Standing.LOWER_BOUND, _FLOORS, FAIR)
    return (found,) if found else ()


def best_floor(machine: Machine, effort: float = descent.LOW_EFFORT) -> Capacity | str:
    """The highest floor, with `descent` at this `effort` on this machine or one within it, or why there is none."""
    if machine.is_wide and not quick_floors(machine):
        return "none is proved for infinitely many units"
    side, floors, reason = Standing.LOWER_BOUND, list(quick_floors(machine)), ""
    if unit := one_unit(machine):
        floors += [handed_to(machine, unit, it, side) for it in quick_floors(unit.machine)]
    relatives = [Relative(machine)]
    for relative in relatives:
        relatives += [Relative(it.machine, it.factor * relative.factor) for it in contained(relative.machine, FAIR)]
    for relative in sorted(relatives, key=lambda it: -it.factor):
        if any(it.standing == Standing.EXACT for it in quick_floors(relative.machine)):
            break
        found = attempted(relative.machine, descent.method(effort))
        if isinstance(found, Capacity):
            floors.append(found if relative.machine is machine else handed_to(machine, relative, found, side))
            break
        reason = reason or found.reason
    return _best(floors, side) or f"descent gives none, as {reason}"


@lru_cache(maxsize=256)
def attempted(machine: Machine, method: Method, coding: Coding = FAIR) -> Capacity | Skipped:
    """One method's result, or why there is none, even if that is a failure to converge."""
    try:
        return held_against_proofs(answer(machine, method, coding), method, coding)
    except ConvergenceError as failure:
        return Skipped(machine, method.id, str(failure))


@lru_cache(maxsize=1024)
def _best_bound(
    machine: Machine, side: Standing, methods: tuple[Method, ...], coding: Coding, digits: int | None = None
) -> Capacity | None:
    with showing(None):
        answers = (answer(machine, it, coding, digits, if_quick=True) for it in methods)
        own = [it for it in answers if isinstance(it, Capacity)]
        return inherited(machine, own, side, methods, coding, digits) or _best(own, side)


def inherited(
    machine: Machine,
    own: Sequence[Capacity],
    side: Standing,
    methods: tuple[Method, ...],
    coding: Coding,
    digits: int | None,
) -> Capacity | None:
    """The best bound on this `side` that the `methods` give the machine's relatives, if it beats its `own`."""
    if any(it.standing == Standing.EXACT for it in own):
        return None
    methods, bounds = tuple(it for it in methods if it.standing in (side, Standing.EXACT)), list(own)
    for relative in (containing if side.is_ceiling else contained)(machine, coding):
        if found := _best_bound(relative.machine, side, methods, coding, digits_for(relative, digits)):
            bounds.append(handed_to(machine, relative, found, side, digits))
    best = _best(bounds, side)
    return best if best and best.inherited_from else None


def _best(results: Iterable[Capacity], side: Standing) -> Capacity | None:
    """The exact value, or else the tightest on this `side`."""

    def looseness(result: Capacity) -> tuple[bool, float]:
        load = result.per_weight if side.is_ceiling else -result.per_weight
        return result.standing == side, load + _LEAST_GAIN * abs(load) * bool(result.inherited_from)

    return min((it for it in results if it.standing in (side, Standing.EXACT)), key=looseness, default=None)


def is_above_ceiling(machine: Machine, load: Estimate) -> bool:
    """Whether a proved ceiling rules out this load."""
    bound = ceiling(machine)
    return bound is not None and bound.rules_out(load)


def held_against_proofs(found: Capacity | Skipped, method: Method, coding: Coding) -> Capacity | Skipped:
    """The method's answer, with a warning if it is a prediction that the machine's quick bounds rule out."""
    if isinstance(found, Skipped) or method.standing.is_proved or not normal_coding(found.machine, coding).is_fair:
        return found
    if (bound := ceiling(found.machine)) and bound.rules_out(Estimate(found.per_weight, found.error)):
        warning = f"{method.id} lies above {bound.as_ceiling()}, so it is not the capacity."
        return replace(found, above_ceiling=True, notes=(warning, *found.notes))
    return held_against_floors(quick_floors(found.machine), found)


def held_against_floors(others: Iterable[Capacity], result: Capacity) -> Capacity:
    """`result`, with a warning if it is not proved and a floor among the `others` lies above it."""
    floors = [it for it in others if it.exceeds(Estimate(result.per_weight, result.error))]
    if result.standing.is_proved or result.below_floor or not floors:
        return result
    floor = max(floors, key=lambda it: it.per_weight)
    warning = (
        f"{result.method} lies below the proved floor of {printed_value(floor)} per weight ({floor.credit}), "
        "so it is not the capacity."
    )
    return replace(result, below_floor=True, notes=(warning, *result.notes))
