"""The best bounds of a machine, its own or inherited from a relative. Every prediction is held against them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.patterns import FAIR, Coding
from capacitas.model.relatives import Relative, contained, containing, normal_coding, normal_form, one_unit
from capacitas.numerics.estimate import Estimate
from capacitas.progress import showing
from capacitas.theory.bounds import gardner
from capacitas.theory.labelling import answer, digits_for, handed_to
from capacitas.theory.method import Effort, Method, Solver, Standing
from capacitas.theory.registry import METHODS, method_named
from capacitas.theory.results import Capacity, Skipped, basis_of, printed_value
from capacitas.theory.scope import only, without_advice

# A bound is inherited only if its gain can show in a table.
_LEAST_GAIN = 1e-6
# A relative whose quick ceiling is this many times too high is not worth a slow one.
_MOST_SLOW_GAIN = 1.25
# Their reasons for giving no bound are the ones that say what to change.
_MOST_GENERAL = ("descent", "1rsb", "rdt")

CEILINGS = tuple(method for method in METHODS.values() if method.may_give(Standing.UPPER_BOUND))
_FLOORS = tuple(method for method in METHODS.values() if method.may_give(Standing.LOWER_BOUND))
_ON_BINARY_PATTERNS = (
    replace(gardner.METHOD, conditions=(only(gardner.holds_for_binary_patterns, "it is for Gaussian patterns"),)),
    METHODS["counting"],
)


def ceiling(machine: Machine, coding: Coding = FAIR) -> Capacity | None:
    """The tightest ceiling, which every prediction is held against, if there is one."""
    return _best_bound(machine, Standing.UPPER_BOUND, CEILINGS, coding)


def ceiling_on_binary_patterns(machine: Machine, coding: Coding = FAIR) -> Capacity | None:
    """The tightest that is proved for random ±1 patterns. The duality bounds are for Gaussian ones only."""
    return _best_bound(machine, Standing.UPPER_BOUND, _ON_BINARY_PATTERNS, coding)


def quick_floors(machine: Machine) -> tuple[Capacity, ...]:
    """The exact value, or else the highest floor that is not slow, if any. Every prediction is held against it."""
    found = _best_bound(machine, Standing.LOWER_BOUND, _FLOORS, FAIR)
    return (found,) if found else ()


def published_ceiling(machine: Machine) -> Capacity | None:
    """The tightest whose proof is in the literature."""
    return _best_bound(machine, Standing.UPPER_BOUND, CEILINGS, FAIR, if_published=True)


def best_ceiling(machine: Machine, effort: Effort = "usual") -> Capacity | str:
    """The lowest at this `effort`, or why there is none."""
    found = [it for it in [ceiling(machine)] if it]
    return _with_slow(machine, Standing.UPPER_BOUND, (*CEILINGS, method_named("3rsb")), found, effort)


def best_floor(machine: Machine, effort: Effort = "usual") -> Capacity | str:
    """The highest at this `effort`, or why there is none."""
    side, found = Standing.LOWER_BOUND, list(quick_floors(machine))
    if unit := one_unit(machine):
        found += [handed_to(machine, unit, it, side) for it in quick_floors(unit.machine)]
    if machine.is_wide and not found:
        return "none is proved for infinitely many units"
    return _with_slow(machine, side, _FLOORS, found, effort)


def _with_slow(
    machine: Machine, side: Standing, methods: Sequence[Method], quick: Sequence[Capacity], effort: Effort
) -> Capacity | str:
    """The best of the `quick` bounds and those of the slow `methods`, each on the nearest relative that it takes."""
    found, reasons = list(quick), dict[str, str]()
    relatives = [it for it in _nested(machine, side) if _may_gain(it, side, _best(quick, side))]
    for method in methods:
        for relative in relatives:
            bound = attempted(relative.machine, method, FAIR, effort, if_proved=True)
            if isinstance(bound, Capacity):
                found.append(bound if relative.machine is machine else handed_to(machine, relative, bound, side))
                break
            reasons.setdefault(
                method.id, "it is slow here, and needs a thorough bracket" if bound.slow else bound.reason
            )
    general = next((it for it in _MOST_GENERAL if it in reasons), None)
    lack = f"{general} gives none, as {without_advice(reasons[general])}" if general else "none is proved"
    return _best(found, side) or lack


def _nested(machine: Machine, side: Standing) -> list[Relative]:
    """The machine, and all whose bounds on this `side` it inherits, with the nearest first."""
    relatives, related = [Relative(machine)], containing if side.is_ceiling else contained
    for relative in relatives:
        relatives += [Relative(it.machine, it.factor * relative.factor) for it in related(relative.machine, FAIR)]
    return sorted(dict.fromkeys(relatives), key=lambda it: -it.factor)


def _may_gain(relative: Relative, side: Standing, best: Capacity | None) -> bool:
    """Whether a slow bound of this relative is worth its time, to judge by its quick ceiling."""
    bound = ceiling(relative.machine)
    if not (bound and best):
        return True
    if Standing.EXACT in (bound.standing, best.standing):
        return False
    load = bound.per_weight * relative.factor
    return bool(load < _MOST_SLOW_GAIN * best.per_weight if side.is_ceiling else load > best.per_weight)


def attempted(
    machine: Machine,
    method: Method,
    coding: Coding = FAIR,
    effort: Effort = "thorough",
    digits: int | None = None,
    *,
    if_proved: bool = False,
) -> Capacity | Skipped:
    """One method's result, or why there is none, even if that is a failure to converge. It is remembered."""
    form = normal_form(machine, coding).machine
    if isinstance(row := method.solver_for(form, coding), Solver):
        # Requests that run the same function share one result.
        affordable = row.at(effort, form)
        effort = "thorough" if affordable and affordable.solve is row.solve else effort
        if_proved = if_proved and not method.standing_of(row).is_proved
    return _attempted(machine, method, coding, effort, digits, if_proved)


@lru_cache(maxsize=2048)
def _attempted(
    machine: Machine, method: Method, coding: Coding, effort: Effort, digits: int | None, if_proved: bool
) -> Capacity | Skipped:
    try:
        return held_against_proofs(answer(machine, method, coding, digits, effort, if_proved=if_proved), coding)
    except ConvergenceError as failure:
        return Skipped(machine, method.id, str(failure))


@lru_cache(maxsize=1024)
def _best_bound(
    machine: Machine,
    side: Standing,
    methods: tuple[Method, ...],
    coding: Coding,
    digits: int | None = None,
    if_published: bool = False,
) -> Capacity | None:
    own = []
    with showing(None):
        for method in methods:
            found = attempted(machine, method, coding, "quick", digits, if_proved=True)
            if isinstance(found, Capacity) and not (if_published and found.unpublished):
                if found.standing == Standing.EXACT:
                    return found
                own.append(found)
        return inherited(machine, own, side, methods, coding, digits, if_published) or _best(own, side)


def inherited(
    machine: Machine,
    own: Sequence[Capacity],
    side: Standing,
    methods: tuple[Method, ...],
    coding: Coding,
    digits: int | None,
    if_published: bool = False,
) -> Capacity | None:
    """The best bound on this `side` that the `methods` give the machine's relatives, if it beats its `own`."""
    if any(it.standing == Standing.EXACT for it in own):
        return None
    methods, bounds = tuple(it for it in methods if it.may_give(side)), list(own)
    for relative in (containing if side.is_ceiling else contained)(machine, coding):
        if found := _best_bound(relative.machine, side, methods, coding, digits_for(relative, digits), if_published):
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
    """Whether a ceiling rules out this load."""
    bound = ceiling(machine)
    return bound is not None and bound.rules_out(load)


def held_against_proofs(found: Capacity | Skipped, coding: Coding) -> Capacity | Skipped:
    """The method's answer, with a warning if it is a prediction that the machine's quick bounds rule out."""
    if isinstance(found, Skipped) or found.standing.is_proved or not normal_coding(found.machine, coding).is_fair:
        return found
    if (bound := ceiling(found.machine)) and bound.rules_out(Estimate(found.per_weight, found.error)):
        warning = f"{found.method} lies above {bound.as_ceiling()}, so it is not the capacity."
        return replace(found, above_ceiling=True, notes=(warning, *found.notes))
    return held_against_floors(quick_floors(found.machine), found)


def held_against_floors(others: Iterable[Capacity], result: Capacity) -> Capacity:
    """`result`, with a warning if it is not proved and a floor among the `others` lies above it."""
    floors = [it for it in others if it.exceeds(Estimate(result.per_weight, result.error))]
    if result.standing.is_proved or result.below_floor or not floors:
        return result
    floor = max(floors, key=lambda it: it.per_weight)
    warning = (
        f"{result.method} lies below the floor of {printed_value(floor)} per weight "
        f"({floor.credit}; {basis_of(floor)}), so it is not the capacity."
    )
    return replace(result, below_floor=True, notes=(warning, *result.notes))
