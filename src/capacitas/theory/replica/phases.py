"""Following the branches of one set of equations: where they begin, cross and turn unstable.

The specialised branch folds back in the load, so it is followed in its *order*, ln(a₀/(a_s − a₀)).
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from capacitas.errors import ConvergenceError
from capacitas.numerics.roots import find_root_from
from capacitas.numerics.saddle import Path
from capacitas.theory.replica.saddle import Equations, Saddle

# A branch still falling in load at this order grows continuously out of the symmetric phase.
_FAINT_ORDER = -7.0
_LOWEST_ORDER = -30.0


class Landmark(NamedTuple):
    """A place on the specialised branch."""

    order: float
    load: float


class Phases:
    """The solutions of `equations`. Of two, the one with the smaller volume prevails, since ψ is a minimum in q."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.tolerance = 1e-9 * equations.slack
        self._faint_order = _FAINT_ORDER * math.sqrt(equations.resolution.nodes)

    @property
    def has_two(self) -> bool:
        """Whether there is a transition between phases."""
        return self.equations.has_symmetric_phase and self.equations.has_specialised_phase

    @cached_property
    def _path(self) -> Path:
        return Path(self.equations.residuals, self.equations.first_guess(), slack=self.equations.slack)

    def at_order(self, order: float) -> Saddle:
        """The specialised solution of this order."""
        return self.equations.specialised(self._path.at(order))

    def _load(self, order: float) -> float:
        return math.exp(self._path.at(order)[1])

    def at_load(self, load: float) -> Saddle | None:
        """The specialised solution at this load, or None outside the loads that the branch covers."""
        if self.has_two and load <= self.birth.load:
            return None
        low = high = self.birth.order if self.has_two else self.equations.first_guess()[0]
        while self._load(low) > load:
            low, high = low - 2, low
            if low < _LOWEST_ORDER:
                return None
        while self._load(high) < load or high == low:
            low, high = high, 2 * math.floor(high / 2) + 2
            if high > self.equations.highest_order:
                return None
        # The load comes back through its logarithm, and may be an ulp out.
        return replace(self.equations.specialised(self._path.where(1, math.log(load), low, high)), load=load)

    @cached_property
    def birth(self) -> Landmark:
        """The lowest load of the specialised branch."""
        order = self.equations.first_guess()[0]
        step = -1 if self._load(order - 1) < self._load(order) else 1
        while self._load(order + step) < self._load(order):
            order += step
            if order <= self._faint_order:
                # The load is a power series in e^order.
                orders = order + np.arange(3)
                series = np.polynomial.polynomial.polyfit(np.exp(orders), [self._load(it) for it in orders], 2)
                return Landmark(order, float(series[0]))
            if order > self.equations.highest_order:
                raise ConvergenceError(f"the specialised branch does not turn (last load {self._load(order):.6g})")
        accuracy = math.sqrt(self.tolerance)
        fold = minimize_scalar(self._load, bounds=(order - 1, order + 1), options={"xatol": accuracy})
        return Landmark(float(fold.x), float(fold.fun))

    @cached_property
    def crossing(self) -> Landmark:
        """Where the specialised phase takes over."""

        def advantage(order: float) -> float:
            saddle = self.at_order(order)
            return self.equations.symmetric(saddle.load).log_volume - saddle.log_volume

        if self.birth.order <= self._faint_order or advantage(self.birth.order) >= 0:
            return self.birth
        order = find_root_from(advantage, self.birth.order, stride=0.5, tolerance=self.tolerance, reach=16)
        return Landmark(order, self._load(order))

    def first_unstable_load(self) -> float:
        """Where the prevailing phase stops being stable against a breaking of replica symmetry."""

        def excess(order: float) -> float:
            return (self.equations.instability(self.at_order(order)) or 0) - 1

        if self.has_two and excess(self.crossing.order) >= 0:
            return self.crossing.load
        return self._load(find_root_from(excess, self.crossing.order if self.has_two else 0, tolerance=self.tolerance))
