"""`curve`: the order parameters, the volume and the entropies against the load."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from capacitas import references
from capacitas.checks import one_of, zero_or_positive
from capacitas.errors import NotApplicableError
from capacitas.interrupts import assembled
from capacitas.model.machines import Machine, require_machine
from capacitas.numerics.estimate import Estimate
from capacitas.progress import showing, tracked
from capacitas.theory.curves import one_field, sign_units
from capacitas.theory.curves.branches import Branches, State
from capacitas.theory.curves.results import EIGENVALUES, Curve, CurvePoint, SkippedLoad, Transition
from capacitas.theory.proved import ceiling, is_above_ceiling
from capacitas.theory.replica import replicated
from capacitas.theory.scope import unmet

MIN_LOAD, MAX_LOAD, MAX_LOADS = 1e-4, 1e12, 10_000
_UNRESOLVED = "it is within the numerical error of an end of the branch"


def curve(
    machine: Machine, loads: float | Iterable[float], *, equations: Literal["exact", "reduced"] | None = None
) -> Curve:
    """Follow the replica-symmetric theory of a machine as the load grows.

    The *load* is the number of patterns per weight. At each load, the theory predicts the volume of the weights
    that store the patterns, and how alike two such sets of weights are, which is their *overlap*. Where the
    equations have two solutions, called phases, both are followed. These are predictions, without proof;
    docs/replica.md defines the quantities. A long calculation shows its progress in a terminal or a notebook.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    loads : float or iterable of float
        Up to 10,000 loads, each of them 0 or from 10⁻⁴ to 10¹².
    equations : {"exact", "reduced"}, optional
        Whether to sum exactly over the signs of the hidden units, or to use the reduced equations, which treat the
        vote of a wide committee as Gaussian. By default the sum is exact wherever that is implemented, and
        otherwise the curve stops at the load √K, above which the reduced equations fail.

    Returns
    -------
    Curve
        A sequence with a `CurvePoint` of the prevailing phase at each load, and the transitions. A load that has no
        solution is listed in its `skipped`.

    Raises
    ------
    NotApplicableError
        If this theory is not solved for the machine. The message gives the reason.
    ConvergenceError
        If a calculation missed its tolerance.

    See Also
    --------
    plot_curve : Draw the result.

    Examples
    --------
    >>> import capacitas as cp
    >>> found = cp.curve(cp.Perceptron(), [0.5, 1, 1.5])
    >>> [round(point.q, 2) for point in found]
    [0.31, 0.59, 0.82]
    """
    require_machine(machine)
    checked = zero_or_positive("load", loads, least=MIN_LOAD, most=MAX_LOAD, count=MAX_LOADS)
    if equations is not None:
        one_of("equations", equations, ("exact", "reduced"))
    has_signs = sign_units.applies(machine)
    reason = unmet(machine, *(replicated if has_signs else one_field).CONDITIONS)
    if has_signs and not machine.is_wide:
        reason = reason or sign_units.objection(machine, equations)
    elif equations:
        reason = reason or "it has one set of equations; leave that option out"
    if reason:
        raise NotApplicableError(f"there is no curve for the {machine.described}: {reason}")
    with showing(None), np.errstate(under="ignore"):
        branches = sign_units.SignBranches(machine, equations) if has_signs else one_field.OneFieldBranches(machine)
        tracer = _Tracer(machine, checked, branches)
        return assembled(map(tracer.points, tracked(checked, "loads")), tracer.curve)


@dataclass(frozen=True)
class _Tracer:
    """Follows any `branches` a load at a time, and holds them against the ceiling."""

    machine: Machine
    loads: list[float]
    branches: Branches

    def points(self, load: float) -> list[CurvePoint]:
        """One for each phase that has a solution at this load."""
        return [] if self._objection(load) else [self._point(load, it) for it in self.branches.states(load)]

    def curve(self, solutions: Sequence[list[CurvePoint]]) -> Curve:
        """The curve through all the `solutions`, or the first few."""
        machine, bound, points = self.machine, ceiling(self.machine), [it for each in solutions for it in each]
        reached = {it.load for it in points if it.prevails}
        skipped = [it for it in self.loads[: len(solutions)] if it not in reached]
        events = sorted(self.branches.events.items(), key=lambda it: it[1])
        events = [(name, load) for name, load in events if load.value <= self.branches.reach or name == "rs-capacity"]
        transitions = {name: Transition(name, *load, is_above_ceiling(machine, load)) for name, load in events}
        notes = self.branches.notes(max((it.load for it in points), default=0))
        if bound and any([it.above_ceiling for it in points] + [it.above_ceiling for it in transitions.values()]):
            notes.append(f"Above {bound.as_ceiling()} no solutions exist, whatever this theory says.")
        return Curve(
            machine,
            tuple(points),
            transitions,
            tuple(SkippedLoad(it, self._objection(it) or _UNRESOLVED) for it in skipped),
            ceiling=bound.per_weight if bound else None,
            approximate=self.branches.is_approximate,
            notes=tuple(notes),
            references=(*self.branches.cited, references.ALMEIDA_THOULESS),
        )

    def _objection(self, load: float) -> str | None:
        end = self.branches.events.get("rs-capacity")
        if end is None or load < end.value - end.error:
            return self.branches.objection(load)
        if load >= end.value + end.error or math.isclose(load, end.value):
            return f"it is past the end of the branch, the replica-symmetric capacity {end.value:.4g}"
        return _UNRESOLVED

    def _point(self, load: float, state: State) -> CurvePoint:
        numbers = {"c": Estimate(0.0, 0.0), "d": Estimate(0.0, 0.0)} | state.numbers
        values: dict[str, Any] = dict.fromkeys(it.name for it in fields(CurvePoint))
        values |= {name: number.value for name, number in numbers.items()} | {
            "load": load,
            "phase": state.phase,
            "prevails": state.prevails,
            "stable": self._is_stable(load, state),
            "above_ceiling": is_above_ceiling(self.machine, Estimate(load, 0)),
            "errors": {name: number.error for name, number in numbers.items()},
        }
        return CurvePoint(**values)

    def _is_stable(self, load: float, state: State) -> bool | None:
        if state.prevails:
            onset = self.branches.events.get("rs-unstable")
            return onset is None or load < onset.value
        eigenvalues = [state.numbers[name].value for name in EIGENVALUES if name in state.numbers]
        return max(eigenvalues) < 1 if eigenvalues else None
