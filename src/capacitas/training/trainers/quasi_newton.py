"""L-BFGS on a squared hinge whose margin shrinks, for a committee with an activation. A step is one gradient.

Biases, unequal inputs and many units on few inputs all spread the curvatures. TAP's one rate cannot suit them all,
while L-BFGS learns them.
"""

from contextlib import suppress
from functools import partial

import numpy as np
from scipy.optimize import minimize

from capacitas.model.activations import activate
from capacitas.model.rules import BalancedSum
from capacitas.numerics.types import Floats
from capacitas.patterns.scaling import unit_rows
from capacitas.training.certificates import Findings, GaveUp
from capacitas.training.coordinates import PrincipalAxes
from capacitas.training.problem import Problem
from capacitas.training.trainers.pacing import anneal_lengths
from capacitas.training.trainers.table import fitted

_FIT = fitted("l-bfgs")
# In units of the spread of the output under random weights.
_MARGINS = np.geomspace(_FIT["first_margin"], _FIT["last_margin"], int(_FIT["stages"]))
_SLOPE_WIDTH = 1e-5
_SATURATED = GaveUp("These patterns are so large that the activation is flat on most; scale them to about 1.")


class OverError(Exception):
    """Ends a descent. It is the only way to leave SciPy's line search at once."""


def descend(problem: Problem) -> Findings:
    """Descents from random weights until the budget ends."""
    axes = PrincipalAxes(problem)
    for length in anneal_lengths(problem.budget, _FIT["steps"]):
        yield axes.restore(*Descent(axes).run(length))
    if problem.machine.activation in ("erf", "tanh") and axes.spreads(axes.random_weights()).min() > 5 / axes.unit:
        yield _SATURATED


class Descent:
    """A point is each unit's weights over the preconditioner's root, and then its offset over the fields' spread."""

    def __init__(self, axes: PrincipalAxes) -> None:
        self._axes, self._problem = axes, axes.problem
        self._signs = BalancedSum(self._problem.machine.hidden).output_weights
        weights, self._stretch = axes.random_weights(), np.sqrt(axes.preconditioner)
        self._spreads = axes.spreads(weights)
        start = np.divide(weights, self._stretch, out=np.zeros_like(weights), where=self._stretch > 0)
        self.point = np.column_stack([unit_rows(start), np.zeros(len(start))]).ravel()
        self._fewest, self.best = len(self._problem.labels), (weights, np.zeros_like(self._spreads))
        outputs = self._signs @ self._values(axes.fields(weights))
        self._scale = float(np.sqrt(np.mean(outputs * outputs))) or 1.0

    def run(self, length: int) -> tuple[Floats, Floats]:
        """The weights and offsets with the fewest errors."""
        budget = self._problem.budget
        end = budget.steps + length
        for stage, margin in enumerate(_MARGINS):
            steps = -((budget.steps - end) // (len(_MARGINS) - stage))
            loss = partial(self.loss, margin=margin, last_step=budget.steps + steps)
            with suppress(OverError):
                minimize(
                    loss,
                    self.point,
                    method="L-BFGS-B",
                    jac=True,
                    callback=self._accept,
                    options={"maxiter": length, "maxfun": length, "ftol": 1e-7, "gtol": 0},
                )
        return self.best

    def _accept(self, xk: Floats) -> None:
        self.point = xk.flatten()

    def _values(self, fields: Floats) -> Floats:
        return activate(self._problem.machine.activation, fields * self._axes.unit)

    def loss(
        self, point: Floats, margin: float, last_step: float = np.inf, blur: float = _SLOPE_WIDTH
    ) -> tuple[float, Floats]:
        """The loss and its gradient, for a step of the budget.

        The `margin` is in units of the first outputs' spread. Slopes are averaged over `blur` spreads to either side.
        """
        problem, axes, margin = self._problem, self._axes, margin * self._scale
        if not self._fewest or problem.budget.steps >= last_step or not problem.budget.take():
            raise OverError
        units = point.reshape(len(self._signs), -1)
        raw, offsets = units[:, :-1] * self._stretch, units[:, -1:] * self._spreads
        lengths = np.linalg.norm(raw, axis=1, keepdims=True)
        weights = raw / lengths
        fields = axes.fields(weights) + offsets
        if not np.isfinite(fields).all():
            raise OverError
        outputs = problem.labels * (self._signs @ self._values(fields))
        if (errors := len(outputs) - int(np.count_nonzero(outputs > 0))) <= self._fewest:
            self._fewest, self.best = errors, (weights, offsets)

        shortfalls = np.maximum(1 - outputs / margin, 0)
        short, width = np.flatnonzero(shortfalls), blur * self._spreads
        slopes = (self._values(fields[:, short] + width) - self._values(fields[:, short] - width)) / (2 * width)
        coefficients = np.zeros_like(fields)
        coefficients[:, short] = slopes / margin * np.outer(self._signs, (shortfalls * problem.labels)[short])
        sums = axes.sums(coefficients)
        along = (sums - weights * (sums * weights).sum(axis=1, keepdims=True)) / lengths * self._stretch
        shifts = coefficients.sum(axis=1, keepdims=True) * self._spreads * problem.machine.bias
        return shortfalls @ shortfalls / 2, -np.column_stack([along, shifts]).ravel()
