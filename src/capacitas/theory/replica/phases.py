"""Following the branches of one set of equations: where they begin, cross and turn unstable.

The specialised branch folds back in the load, so it is followed in logit q, which is ln(a₀/(a_s − a₀)).
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from capacitas.errors import ConvergenceError
from capacitas.numerics.roots import find_root_from
from capacitas.numerics.saddle import Path
from capacitas.theory.replica.saddle import Equations, Saddle

# A branch still falling in load at this logit q grows continuously out of the symmetric phase.
_FAINT_LOGIT = -7.0
_LOWEST_LOGIT = -30.0
# An eigenvalue this far above 1 is above it at every resolution.
_CLEAR_EXCESS = 0.5


class BranchPoint(NamedTuple):
    """A place on the specialised branch."""

    logit_q: float
    load: float


class Phases:
    """The solutions of `equations`. Of two, the one with the smaller volume prevails, since ψ is a minimum in q.

    A `guide` has the same equations at another resolution. Searches for the transitions start from its own.
    """

    def __init__(self, equations: Equations, guide: "Phases | None" = None) -> None:
        self.equations, self._guide = equations, guide
        self.tolerance = 1e-9 * equations.slack
        self._faint_logit = _FAINT_LOGIT * math.sqrt(equations.resolution.nodes)

    @property
    def has_two(self) -> bool:
        """Whether there is a transition between phases."""
        return self.equations.has_symmetric_phase and self.equations.has_specialised_phase

    @cached_property
    def _path(self) -> Path:
        if guide := self._folded_guide:
            return guide._path.nearby(self.equations.residuals, guide.spinodal.logit_q)
        return Path(self.equations.residuals, self.equations.first_guess(), slack=self.equations.slack)

    @property
    def _folded_guide(self) -> "Phases | None":
        """The guide, if its specialised branch turns back at some load."""
        guide = self._guide
        return guide if guide and guide.has_two and guide.spinodal.logit_q > guide._faint_logit else None

    def at_logit(self, logit_q: float) -> Saddle:
        """The specialised solution at this logit q."""
        return self.equations.specialised(self._path.at(logit_q))

    def _load(self, logit_q: float) -> float:
        return math.exp(self._path.at(logit_q)[1])

    def at_load(self, load: float) -> Saddle | None:
        """The specialised solution at this load, or None outside the loads that the branch covers."""
        if self.has_two and load <= self.spinodal.load:
            return None
        low = high = self.spinodal.logit_q if self.has_two else self.equations.first_guess()[0]
        while self._load(low) > load:
            low, high = low - 2, low
            if low < _LOWEST_LOGIT:
                return None
        while self._load(high) < load or high == low:
            low, high = high, 2 * math.floor(high / 2) + 2
            if high > self.equations.highest_logit:
                return None
        # The load comes back through its logarithm, and may be an ulp out.
        return self.equations.specialised(self._path.where(1, math.log(load), low, high))._replace(load=load)

    @cached_property
    def spinodal(self) -> BranchPoint:
        """The lowest load of the specialised branch."""
        guide = self._folded_guide
        logit_q, step = (guide.spinodal.logit_q, 0.2) if guide else (self.equations.first_guess()[0], 1)
        if self._load(logit_q - step) < self._load(logit_q):
            step = -step
        while self._load(logit_q + step) < self._load(logit_q):
            logit_q += step
            if logit_q <= self._faint_logit:
                # The load is a power series in the odds of q.
                logits = logit_q + np.arange(3)
                series = np.polynomial.polynomial.polyfit(np.exp(logits), [self._load(it) for it in logits], 2)
                return BranchPoint(logit_q, float(series[0]))
            if logit_q > self.equations.highest_logit:
                raise ConvergenceError(f"the specialised branch does not turn (last load {self._load(logit_q):.6g})")
        accuracy = math.sqrt(self.tolerance)
        fold = minimize_scalar(
            self._load, bounds=(logit_q - abs(step), logit_q + abs(step)), options={"xatol": accuracy}
        )
        return BranchPoint(float(fold.x), float(fold.fun))

    @cached_property
    def crossing(self) -> BranchPoint:
        """Where the specialised phase takes over."""

        def advantage(logit_q: float) -> float:
            saddle = self.at_logit(logit_q)
            return self.equations.symmetric(saddle.load).log_volume - saddle.log_volume

        if self.spinodal.logit_q <= self._faint_logit or advantage(self.spinodal.logit_q) >= 0:
            return self.spinodal
        guide = self._folded_guide
        start, stride = (
            (max(guide.crossing.logit_q, self.spinodal.logit_q), 0.05) if guide else (self.spinodal.logit_q, 0.5)
        )
        logit_q = find_root_from(advantage, start, stride=stride, tolerance=self.tolerance, reach=16)
        return BranchPoint(logit_q, self._load(logit_q))

    def first_unstable_load(self) -> float:
        """Where the prevailing phase stops being stable against a breaking of replica symmetry."""
        if self._folded_guide and self._folded_guide._excess_at_crossing > _CLEAR_EXCESS:
            return self.crossing.load
        # A branch that grows continuously out of the symmetric phase starts with no excess at all.
        if self.has_two and self._excess_at_crossing >= -self.tolerance:
            return self.crossing.load
        start = self.crossing.logit_q if self.has_two else 0
        return self._load(find_root_from(self._excess, start, tolerance=self.tolerance))

    def _excess(self, logit_q: float) -> float:
        return (self.equations.instability(self.at_logit(logit_q)) or 0) - 1

    @cached_property
    def _excess_at_crossing(self) -> float:
        return self._excess(self.crossing.logit_q)
