"""Run one method, and turn its bare `Solution` into a `Capacity` of the machine that was asked about."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np

from capacitas.model.machines import Machine
from capacitas.model.patterns import FAIR, Coding
from capacitas.model.relatives import Relative, normal_coding, normal_form
from capacitas.theory import literature
from capacitas.theory.method import Caveat, Effort, Method, Solution, Standing
from capacitas.theory.results import Capacity, Skipped

# A bound with a larger relative error, as from sampling, is moved outwards by it.
_FLOAT_ERROR = 1e-10
# The parameters that are per weight, like the capacity.
_PER_WEIGHT = re.compile(r"bits_per_weight|at_q_zero|(coarse|fine)_load|allowance|\d+rsb")
_SLOW = "it is slow at this K; ask for it with --method {0}, or in Python with methods=['{0}']"


def answer(
    machine: Machine,
    method: Method,
    coding: Coding = FAIR,
    digits: int | None = None,
    effort: Effort = "thorough",
    *,
    if_proved: bool = False,
) -> Capacity | Skipped:
    """The method's number for the machine's normal form, or why there is none."""
    if normal_coding(machine, coding) != coding:
        fair = answer(machine, method, FAIR, digits, effort, if_proved=if_proved)
        return replace(fair, label_coding_level=coding.labels) if isinstance(fair, Capacity) else fair
    form = normal_form(machine, coding)
    solver = method.solver_for(form.machine, coding, digits)
    if isinstance(solver, str):
        return Skipped(machine, method.id, solver)
    if if_proved and not method.standing_of(solver).is_proved:
        return Skipped(machine, method.id, "it is only a prediction here, so name it")
    if not (affordable := solver.at(effort, form.machine)):
        return Skipped(machine, method.id, _SLOW.format(method.id), slow=True)
    with np.errstate(under="ignore"):
        found = affordable.run(form.machine, digits_for(form, digits))
        if isinstance(found, str):
            return Skipped(machine, method.id, found)
        return labelled(machine, method, found, coding, digits)


def digits_for(relative: Relative, digits: int | None) -> int | None:
    """An enclosure that is to be scaled needs a digit to spare."""
    return digits and digits + (relative.factor != 1)


def labelled(
    machine: Machine, method: Method, solution: Solution, coding: Coding = FAIR, digits: int | None = None
) -> Capacity:
    """The `solution` for a machine's normal form, with its standing, its sources and the conventions it depends on."""
    form = normal_form(machine, coding)
    remarks = dict(literature.remarks(form.machine, method.id)) if coding.is_fair else {}
    sources = [*method.sources(form.machine, coding), *(source for cited in remarks.values() for source in cited)]
    notes = [*solution.notes, *method.notes(form.machine), *map(Caveat, remarks)]
    if machine.can_tie:
        notes.append(Caveat("A tied vote stores nothing, so an even committee needs K/2 + 1 right votes."))
    if form.machine.channel != machine.channel:
        share = f" Its capacity is multiplied by {form.factor}, as the other units are ignored." * (form.factor != 1)
        notes.insert(0, Caveat(f"This machine is equivalent to the {form.machine.described}.{share}"))
    parameters = solution.parameters
    if method.numbers_units and (units := form.units):
        parameters = {re.sub(r"\d+$", lambda at: str(units[int(at[0]) - 1] + 1), k): v for k, v in parameters.items()}
    standing = method.standing_of(method.row(form.machine, coding))
    assert solution.evaluation or not standing.is_proved, f"{method.id} must say how its bound was evaluated"
    result = Capacity(
        machine=machine,
        method=method.id,
        standing=standing,
        per_weight=float(solution.estimate.value),
        error=solution.estimate.error,
        enclosure=solution.enclosure,
        parameters=parameters,
        enclosed_at=solution.enclosed_at,
        notes=tuple(notes),
        references=tuple(dict.fromkeys(sources)),
        approximate=solution.approximate,
        evaluation=solution.evaluation if standing.is_proved else None,
        unpublished=method.rests_on_own_proof(form.machine, coding),
        coding_level=coding.patterns,
        label_coding_level=coding.labels,
    )
    return _outwards(_scaled(result, form.factor, digits))


def handed_to(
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
