"""`capacity` and `survey`: check the request, run the methods, and label what comes back."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

import numpy as np

from capacitas.checks import whole_number
from capacitas.errors import BadInputError, ConvergenceError, NotApplicableError
from capacitas.model.machines import Machine, require_machine
from capacitas.model.machines.relatives import Relative, contained, containing, normal_form, one_unit
from capacitas.model.patterns import FAIR, Coding
from capacitas.numerics.estimate import Estimate
from capacitas.progress import showing, tracked
from capacitas.theory import literature, scope
from capacitas.theory.bounds import gardner
from capacitas.theory.floors import descent
from capacitas.theory.method import Caveat, Method, Solution, Standing
from capacitas.theory.registry import METHODS, method_named
from capacitas.theory.results import Capacity, Skipped, Survey, printed_value

MAX_DIGITS = 500
# Past this, balls overestimate the committee's K-th powers so badly that the lifted integral stalls.
MAX_ENCLOSED_HIDDEN = 10**7
# A bound with a larger relative error, as from sampling, is moved outwards by it.
_FLOAT_ERROR = 1e-10
# A bound is inherited only if its gain can show in a table.
_LEAST_GAIN = 1e-6

_CEILINGS = tuple(method for method in METHODS.values() if method.standing.is_ceiling)
_FLOORS = tuple(method for method in METHODS.values() if method.standing.is_floor)
_ON_BINARY_PATTERNS = (
    replace(gardner.METHOD, objection=lambda it: None if gardner.holds_for_binary_patterns(it) else "it is Gaussian"),
    METHODS["counting"],
)
# The parameters that are per weight, like the capacity.
_PER_WEIGHT = re.compile(r"bits_per_weight|at_q_zero|policy_load|margin|\d+rsb")
_NO_DIGITS = "only exact values and bounds have proved digits; ask for it without digits"
_SLOW = "it is slow at this K; ask for it with --method {0}, or in Python with methods=['{0}']"


def capacity(
    machine: Machine,
    method: str | None = None,
    *,
    digits: int | None = None,
    coding_level: float = 0.5,
    label_coding_level: float | None = None,
) -> Capacity:
    """Compute the storage capacity of a machine by one method.

    The capacity is the number of patterns per weight above which random patterns with random labels can no longer
    be stored, in the limit of many inputs. It is known exactly for only a few machines. So look at the result's
    `standing`, which says whether the number is exact, a proved bound or a prediction.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    method : str, optional
        The id of a method, such as "lifted-rdt" or "1rsb"; `cp.methods` lists them. By default you get the exact
        value if it is known, and otherwise the lowest proved upper bound, which may be inherited from a machine that
        contains this one. At a coding level other than 0.5, the default is "gardner" wherever that applies, even
        where it is only a prediction.
    digits : int, optional
        Also prove the number to this many decimal places, up to 500. The result's `enclosure` is then less than
        10^−digits wide. Only exact values and bounds have such a proof.
    coding_level : float, default 0.5
        The probability that an entry of a ±1 pattern is +1. Gaussian patterns take the same mean and variance.
    label_coding_level : float, optional
        The probability that a label is +1. By default it equals `coding_level`, as in Gardner's model.

    Returns
    -------
    Capacity
        The number in `per_weight`, with its standing, its numerical error and the works to cite.

    Raises
    ------
    NotApplicableError
        If the method does not apply to the machine, or if none is named and no upper bound is proved. The message
        gives the reason.
    ConvergenceError
        If the calculation missed its tolerance.
    BadInputError
        If the method is unknown, or an argument is past a limit in docs/limits.md.

    See Also
    --------
    survey : Run all the methods that apply.

    Examples
    --------
    >>> import capacitas as cp
    >>> result = cp.capacity(cp.Committee(3))
    >>> print(result.method, result.standing, round(result.per_weight, 3))
    lifted-rdt upper-bound 3.455
    >>> cp.capacity(cp.Committee(3), "rdt", digits=10).enclosure
    ('4.02519188063', '4.02519188064')
    """
    require_machine(machine)
    request = Request.checked([machine], None if method is None else [method], digits, coding_level, label_coding_level)
    found = (replace(request, methods=_CEILINGS) if method is None else request).run(machine)
    if method is not None and not found.results:
        raise NotApplicableError(f"{method} does not apply to the {machine.described}: {found.skipped[0].reason}")
    # Gardner's value at a coding level stands in for the exact one. A bound's formula that has lost its proof does not.
    if best := next((it for it in found.results if method or it.credit == "gardner"), found.tightest):
        return best
    reasons = {it.reason: it.method for it in reversed(found.skipped)}
    listed = [f"{name}: {reason}" for reason, name in reversed(reasons.items())]
    listed += [
        f"{it.method}: it is only a prediction here, so name it" for it in found.results if not it.inherited_from
    ]
    raise NotApplicableError(f"no ceiling is proved for the {machine.described}. {'. '.join(listed)}")


def survey(
    machine: Machine,
    *,
    methods: Iterable[str] | None = None,
    digits: int | None = None,
    coding_level: float = 0.5,
    label_coding_level: float | None = None,
) -> Survey:
    """Compute the storage capacity of a machine by every method that applies.

    Print the result to see the methods side by side. A method that gives no number says why, and raises no error.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    methods : iterable of str, optional
        The ids of the methods to run; `cp.methods` lists them. By default all are run, except those that are slow
        for this machine, and a better bound is inherited from a machine that contains this one, or that it contains.
    digits : int, optional
        Also prove each exact value and bound to this many decimal places, up to 500. Methods that have no such
        proof, which include all predictions, are then skipped.
    coding_level : float, default 0.5
        The probability that an entry of a ±1 pattern is +1. Gaussian patterns take the same mean and variance.
    label_coding_level : float, optional
        The probability that a label is +1. By default it equals `coding_level`, as in Gardner's model.

    Returns
    -------
    Survey
        A mapping from the id of each method to its `Capacity`, or to a `Skipped` with the reason for giving none.

    Raises
    ------
    ConvergenceError
        If a calculation missed its tolerance.
    BadInputError
        If a method is unknown, or an argument is past a limit in docs/limits.md.

    See Also
    --------
    capacity : Run one method.

    Examples
    --------
    >>> import capacitas as cp
    >>> found = cp.survey(cp.Committee(7), methods=["counting", "rdt", "lifted-rdt"])
    >>> {result.method: round(result.per_weight, 3) for result in found.results}
    {'counting': 7.054, 'rdt': 7.312, 'lifted-rdt': 4.395}
    >>> found.tightest.method
    'lifted-rdt'
    """
    require_machine(machine)
    return Request.checked([machine], methods, digits, coding_level, label_coding_level).run(machine)


@dataclass(frozen=True)
class Request:
    """What `survey` is asked. It is answered a method at a time, so that a caller can stop early.

    A method sees only a machine's normal form. Unless the methods `are_named`, the survey also inherits bounds.
    """

    methods: tuple[Method, ...]
    are_named: bool
    digits: int | None
    coding: Coding

    @classmethod
    def checked(
        cls,
        machines: Sequence[Machine],
        methods: Iterable[str] | None,
        digits: int | None,
        coding_level: float,
        label_coding_level: float | None,
    ) -> "Request":
        """The arguments of `survey`, if they suit all these machines."""
        chosen = _chosen(METHODS if methods is None else methods)
        coding = Coding.checked(coding_level, label_coding_level)
        if digits is not None:
            digits = checked_digits(digits, max((it.hidden for it in machines if not it.is_wide), default=1))
        return cls(tuple(chosen), methods is not None, digits, coding)

    def run(self, machine: Machine) -> Survey:
        """The whole survey."""
        with showing(None):
            return self.survey(machine, list(self.answers(machine)))

    def answers(self, machine: Machine) -> Iterator[Capacity | Skipped]:
        """Each method's, in order."""
        for method in tracked(self.methods, "methods"):
            yield self._answer(method, machine)

    def survey(self, machine: Machine, answers: Sequence[Capacity | Skipped]) -> Survey:
        """All the `answers` for a machine, or the first few. Each prediction is held against the floors among them."""
        results = [it for it in answers if isinstance(it, Capacity)]
        if not self.are_named:
            sides = (self._inherited(machine, results, it) for it in (Standing.UPPER_BOUND, Standing.LOWER_BOUND))
            results += [it for it in sides if it]
        form = normal_form(machine, self.coding).machine
        return Survey(
            machine,
            tuple(_held_against(results, it) for it in results),
            tuple(it for it in answers if isinstance(it, Skipped)),
            self.coding,
            any(it.standing.is_ceiling and not self._objection(it, form) for it in self.methods[len(answers) :]),
            self.are_named,
        )

    def _answer(self, method: Method, machine: Machine) -> Capacity | Skipped:
        form = normal_form(machine, self.coding)
        if reason := self._objection(method, form.machine):
            return Skipped(machine, method.id, reason)
        if not self.are_named and method.is_slow(form.machine):
            return Skipped(machine, method.id, _SLOW.format(method.id), slow=True)
        with np.errstate(under="ignore"):
            if method.solve_coded and not self.coding.is_fair:
                found = method.solve_coded(form.machine, self.coding, self._digits_for(form))
            else:
                found = method.solve(form.machine, self._digits_for(form))
            if isinstance(found, str):
                return Skipped(machine, method.id, found)
            return labelled(machine, method, found, self.coding, self.digits)

    def _digits_for(self, relative: Relative) -> int | None:
        """An enclosure that is to be scaled needs a digit to spare."""
        return self.digits and self.digits + (relative.factor != 1)

    def _inherited(self, machine: Machine, own: Sequence[Capacity], side: Standing) -> Capacity | None:
        """The best bound on this `side` among the machine's relatives, if it beats its `own`."""
        if any(it.standing == Standing.EXACT for it in own):
            return None
        methods, bounds = tuple(it for it in self.methods if it.standing in (side, Standing.EXACT)), list(own)
        for relative in (containing if side.is_ceiling else contained)(machine, self.coding):
            request = replace(self, methods=methods, digits=self._digits_for(relative))
            if found := _best_bound(request, relative.machine, side):
                bounds.append(_handed_to(machine, relative, found, side, self.digits))
        best = _best(bounds, side)
        return best if best and best.inherited_from else None

    def _objection(self, method: Method, machine: Machine) -> str | None:
        if reason := scope.objection(method, machine):
            return reason
        if not (self.coding.is_fair or method.solve_coded):
            return "it is for patterns and labels of coding level 0.5"
        if self.digits is None:
            return None
        if not method.standing.is_proved:
            return _NO_DIGITS
        reason = method.digits_objection(machine)
        return reason and f"{reason}; ask for it without digits"


def ceiling(machine: Machine, coding: Coding = FAIR) -> Capacity | None:
    """The tightest proved ceiling, which every prediction is held against, if there is one."""
    return _best_bound(Request(_CEILINGS, False, None, coding), machine, Standing.UPPER_BOUND)


def ceiling_on_binary_patterns(machine: Machine, coding: Coding = FAIR) -> Capacity | None:
    """The tightest that is proved for random ±1 patterns. The duality bounds are for Gaussian ones only."""
    return _best_bound(Request(_ON_BINARY_PATTERNS, False, None, coding), machine, Standing.UPPER_BOUND)


def quick_floors(machine: Machine) -> tuple[Capacity, ...]:
    """The exact value, or else the highest floor that is not slow, if any. Every prediction is held against it."""
    found = _best_bound(Request(_FLOORS, False, None, FAIR), machine, Standing.LOWER_BOUND)
    return (found,) if found else ()


def best_floor(machine: Machine, effort: float = descent.LOW_EFFORT) -> Capacity | str:
    """The highest floor, with `descent` at this `effort` on this machine or one within it, or why there is none."""
    if machine.is_wide and not quick_floors(machine):
        return "none is proved for infinitely many units"
    side, floors, reason = Standing.LOWER_BOUND, list(quick_floors(machine)), ""
    if unit := one_unit(machine):
        floors += [_handed_to(machine, unit, it, side) for it in quick_floors(unit.machine)]
    relatives = [Relative(machine)]
    for relative in relatives:
        relatives += [Relative(it.machine, it.factor * relative.factor) for it in contained(relative.machine, FAIR)]
    for relative in sorted(relatives, key=lambda it: -it.factor):
        if any(it.standing == Standing.EXACT for it in quick_floors(relative.machine)):
            break
        found = attempted(relative.machine, descent.method(effort))
        if isinstance(found, Capacity):
            floors.append(found if relative.machine is machine else _handed_to(machine, relative, found, side))
            break
        reason = reason or found.reason
    return _best(floors, side) or f"descent gives none, as {reason}"


@lru_cache(maxsize=256)
def attempted(machine: Machine, method: Method, coding: Coding = FAIR) -> Capacity | Skipped:
    """One method's result, or why there is none, even if that is a failure to converge."""
    try:
        return Request((method,), True, None, coding)._answer(method, machine)
    except ConvergenceError as failure:
        return Skipped(machine, method.id, str(failure))


@lru_cache(maxsize=1024)
def _best_bound(request: Request, machine: Machine, side: Standing) -> Capacity | None:
    with showing(None):
        own = [it for it in request.answers(machine) if isinstance(it, Capacity)]
        return request._inherited(machine, own, side) or _best(own, side)


def _best(results: Iterable[Capacity], side: Standing) -> Capacity | None:
    """The exact value, or else the tightest on this `side`."""

    def looseness(result: Capacity) -> tuple[bool, float]:
        load = result.per_weight if side.is_ceiling else -result.per_weight
        return result.standing == side, load + _LEAST_GAIN * abs(load) * bool(result.inherited_from)

    return min((it for it in results if it.standing in (side, Standing.EXACT)), key=looseness, default=None)


def _handed_to(
    machine: Machine, relative: Relative, bound: Capacity, side: Standing, digits: int | None = None
) -> Capacity:
    """The `bound` of a `relative`, as one of `machine`. An exact value becomes a bound."""
    source = bound.inherited_from or relative.machine
    name, relation = ("ceiling", "no less") if side.is_ceiling else ("floor", "no more")
    note = Caveat(f"This {name} is inherited from the {source.described}, which stores {relation}.")
    notes = (note, *bound.notes[bool(bound.inherited_from) :])
    scaled = _scaled(replace(bound, machine=machine, inherited_from=source, notes=notes), relative.factor, digits)
    return replace(scaled, standing=side) if bound.standing == side else _outwards(replace(scaled, standing=side))


def _scaled(result: Capacity, factor: Fraction, digits: int | None) -> Capacity:
    """Per weight of a machine that has 1 / `factor` times as many weights."""
    if factor == 1:
        return result
    enclosure = None
    if result.enclosure and digits:
        low, high = (Fraction(it) * factor * 10 ** (digits + 1) for it in result.enclosure)
        ends = [f"{Decimal(f'{it}e-{digits + 1}'):f}" for it in (math.floor(low), math.ceil(high))]
        enclosure = ends[0], ends[1]
    product = Fraction(repr(result.per_weight)) * factor
    rounding = 0.0 if Fraction(repr(float(product))) == product else math.ulp(product)
    return replace(
        result,
        per_weight=float(product),
        error=result.error * factor + rounding,
        enclosure=enclosure,
        parameters={name: it * factor if _PER_WEIGHT.fullmatch(name) else it for name, it in result.parameters.items()},
    )


def _outwards(result: Capacity) -> Capacity:
    """A bound with its error put into the number. The method's own value then lies within twice that error."""
    shift = {Standing.UPPER_BOUND: result.error, Standing.LOWER_BOUND: -result.error}.get(result.standing, 0)
    if result.enclosure or abs(shift) <= _FLOAT_ERROR * result.per_weight:
        return result
    return replace(result, per_weight=result.per_weight + shift, error=2 * result.error, _includes_error=True)


def is_above_ceiling(machine: Machine, load: Estimate) -> bool:
    """Whether a proved ceiling rules out this load."""
    bound = ceiling(machine)
    return bound is not None and bound.rules_out(load)


def checked_digits(digits: int, hidden: int) -> int:
    """`digits` as an int, if an enclosure that sharp is within the limits at this width."""
    whole_number("hidden, when digits are asked for,", hidden, least=1, most=MAX_ENCLOSED_HIDDEN)
    return whole_number("digits", digits, least=1, most=MAX_DIGITS)


def labelled(
    machine: Machine, method: Method, solution: Solution, coding: Coding = FAIR, digits: int | None = None
) -> Capacity:
    """The `solution` for a machine's normal form, with its standing, its sources and the conventions it depends on."""
    form = normal_form(machine, coding)
    remarks = literature.remarks(form.machine, method.id) if coding.is_fair else []
    sources = [*method.sources(form.machine, coding), *(source for it in remarks for source in it.sources)]
    notes = [*solution.notes, *method.notes(form.machine), *(it.note for it in remarks)]
    if machine.can_tie:
        notes.append(Caveat("A tied vote stores nothing, so an even committee needs K/2 + 1 right votes."))
    if form.machine.channel != machine.channel:
        share = f" Its capacity is multiplied by {form.factor}, as the other units are ignored." * (form.factor != 1)
        notes.insert(0, Caveat(f"This machine is equivalent to the {form.machine.described}.{share}"))
    parameters = solution.parameters
    if method.numbers_units and (units := form.units):
        parameters = {re.sub(r"\d+$", lambda at: str(units[int(at[0]) - 1] + 1), k): v for k, v in parameters.items()}
    result = Capacity(
        machine=machine,
        method=method.id,
        standing=method.standing if solution.is_proved else Standing.PREDICTION,
        per_weight=float(solution.estimate.value),
        error=solution.estimate.error,
        enclosure=solution.enclosure,
        parameters=parameters,
        enclosed_at=solution.enclosed_at,
        notes=tuple(notes),
        references=tuple(map(str, dict.fromkeys(sources))),
        approximate=solution.approximate,
        coding_level=coding.patterns,
        label_coding_level=coding.labels,
    )
    result = _outwards(_scaled(result, form.factor, digits))
    if method.standing.is_proved or not coding.is_fair:
        return result
    if (bound := ceiling(machine)) and bound.rules_out(Estimate(result.per_weight, result.error)):
        warning = f"{method.id} lies above {bound.as_ceiling()}, so it is not the capacity."
        return replace(result, above_ceiling=True, notes=(warning, *result.notes))
    return _held_against(quick_floors(machine), result)


def _held_against(others: Iterable[Capacity], result: Capacity) -> Capacity:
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


def _chosen(ids: Iterable[str]) -> list[Method]:
    listed = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    unique = {method.id: method for method in map(method_named, listed)}
    if not unique:
        raise BadInputError(f"no method was named; choose from {', '.join(METHODS)}")
    return list(unique.values())
