"""A first-moment ceiling for the fully connected committee. The proof is in docs/proofs/full-ceiling.md.

It counts only the extreme solutions, in which a unit has a zero field only on patterns where its vote is pivotal.
"""

import math
from fractions import Fraction
from functools import lru_cache

from capacitas import references
from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import Majority
from capacitas.theory.bounds import counting, pivotal_odd, pivotal_three
from capacitas.theory.method import Method, Solution, Solver, Standing
from capacitas.theory.scope import NO_NEGATIVE_MARGIN, only

_STEP = Fraction(1, 10_000)
# The exponent is 0 at the float optimum itself, so the certificate needs some room above it.
_ROOM = 1e-5

_OWN_PROOF = (
    "The proof is capacitas's own, unpublished and not reviewed (docs/proofs/full-ceiling.md). It is for Gaussian "
    "patterns as inputs grow, and says nothing at a given size. This load was certified in ball arithmetic."
)
_EVEN = "An even committee still stores its patterns without one of its units, so this is the ceiling of K - 1 units."


@lru_cache(maxsize=1024)
def certified_load(hidden: int) -> Fraction:
    """For an odd number of units, a multiple of 0.0001 just above the float optimum, at which the bound is proved."""
    cover = pivotal_three if hidden == 3 else pivotal_odd.Cover(hidden)
    load = _rounded_up(Fraction(cover.best_load() + _ROOM))
    # The nearest float may lie above the decimal.
    if not cover.is_certified(math.nextafter(float(load), 0)):
        raise ConvergenceError(f"the pivotal bound for {hidden} units could not be certified at load {float(load)}")
    return load


def _rounded_up(load: Fraction) -> Fraction:
    return math.ceil(load / _STEP) * _STEP


def _solve(machine: Machine, digits: int | None = None) -> Solution:
    odd = machine.hidden - 1 if machine.can_tie else machine.hidden
    load = certified_load(odd) * odd / machine.hidden
    return Solution.decimal(load, digits) if load == _rounded_up(load) else Solution.ratio(load, digits)


def _notes(machine: Machine) -> tuple[str, ...]:
    notes = [_OWN_PROOF, *counting.ignored_constraints(machine)]
    if machine.can_tie:
        notes.append(_EVEN)
    return tuple(notes)


METHOD = Method(
    id="pivotal",
    title="pivotal patterns",
    standing=Standing.UPPER_BOUND,
    summary="for Gaussian patterns: counts only the solutions that rest on patterns where a unit's vote decides",
    references=(references.OWN_FULL_CEILING,),
    conditions=(
        only(lambda it: not it.is_tree, "it is for fully connected committees, whose units share their inputs"),
        NO_NEGATIVE_MARGIN,
        only(lambda it: not it.needs_every_unit, "it is for three units or more; two have an exact capacity"),
    ),
    solvers=(Solver(_solve, enclose=_solve),),
    notes=_notes,
    needs=Needs(rules=(Majority,), weights=("real", "positive"), margin=True, bias=False),
)
