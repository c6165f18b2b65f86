"""The replica-symmetric theory of one effective field, and where it turns unstable. See docs/replica-steps.md.

F = ln Φ((x − κ)/√(1 − Q)) is the log chance that a field of mean x is right, and x has variance Q.
"""

import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from capacitas.numerics.gaussian import inverse_mills, log_density
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.roots import find_root
from capacitas.numerics.types import Floats
from capacitas.theory.field.effective import EffectiveField
from capacitas.theory.mode import Mode

_NODES = 20
_HIGHEST_LOGIT, _LOGIT_STEP = 24, 0.25
# The kernel's slope is known to 10^−11. Where it starts from 0, it is too unsure below the second logit.
_LOWEST_LOGIT, _LOWEST_FLAT_LOGIT = -70, -10
_FLAT = 1e-9


class Averages(NamedTuple):
    """E F, E F′² and E F″²."""

    log_chance: float
    force: float
    curvature: float


def averages(margin: float, noise: float, nodes: float) -> Averages:
    """For 1 − Q = `noise`. The panels shrink towards the mean field that is just right."""
    signal, spread = math.sqrt(max(1 - noise, 1e-30)), math.sqrt(noise)
    near = spread * 2.0 ** np.arange(50)
    low = min(margin, 0) - 10
    edges = np.concatenate([np.arange(low, 11), (margin + np.concatenate([-near, [0], near])) / signal])
    g, weights = map(np.ravel, panel_rule(np.unique(np.clip(edges, low, 10)), round(_NODES * nodes)))
    weights, lead = weights * np.exp(log_density(g)), (signal * g - margin) / spread
    slope = inverse_mills(np.minimum(lead, 30))
    # Far on the wrong side slope + lead cancels, and its series takes over.
    curvature = np.where(lead < -300, 1 - 1 / np.minimum(lead, -1) ** 2, slope * (slope + lead))
    return Averages(
        float(weights @ log_ndtr(lead)), float(weights @ slope**2) / noise, float(weights @ curvature**2) / noise**2
    )


class ReplicaSymmetric:
    """The minimum over q of the log volume. The branch is followed in logit q."""

    def __init__(self, field: EffectiveField, nodes: float = 1) -> None:
        self.field, self._nodes = field, nodes
        # An even activation hides a small overlap from the field, so q = 0 is a solution at every load.
        self.has_symmetric_phase = field.kernel.slope(1) < _FLAT
        self._logits = np.arange(
            _LOWEST_FLAT_LOGIT if self.has_symmetric_phase else _LOWEST_LOGIT, _HIGHEST_LOGIT, _LOGIT_STEP
        )

    def log_volume(self, mode: Mode, load: float) -> float:
        """Per weight."""
        return mode.entropy + load * self.field.units * self._averages(mode).log_chance

    def load_of(self, mode: Mode) -> float:
        """The load at which this overlap is stationary."""
        return mode.overlap / (
            mode.gap**2 * self.field.units * self.field.kernel.slope(mode.gap) * self._averages(mode).force
        )

    def at_load(self, load: float) -> Mode | None:
        """The prevailing overlap, or None if it is too near 1, or without a symmetric phase 0, to be resolved."""
        if load == 0:
            return Mode(0.0, 1.0)
        loads = self._loads
        rises = np.flatnonzero((loads[:-1] <= load) & (load < loads[1:]))
        minima = [Mode.of(self._logit_at(load, *self._logits[i : i + 2])) for i in rises]
        if self.has_symmetric_phase and load < loads[0]:
            minima.append(Mode(0.0, 1.0))
        return min(minima, key=lambda mode: self.log_volume(mode, load), default=None)

    def instability(self, mode: Mode, load: float) -> float:
        """De Almeida and Thouless's number, which exceeds 1 where the solution is unstable."""
        kernel, found = self.field.kernel, self._averages(mode)
        replicon = kernel.curvature(mode.gap) * found.force + kernel.slope(mode.gap) ** 2 * found.curvature
        return load * self.field.units * mode.gap**2 * replicon

    def first_unstable_load(self) -> float | None:
        """Where the prevailing solution stops being stable, if it does before the branch ends."""

        def excess(load: float) -> float:
            mode = self.at_load(load)
            # Beside a symmetric phase q Q″ ≥ Q′, so the first term alone makes every q > 0 unstable.
            if mode is None or (self.has_symmetric_phase and mode.overlap > 0):
                return 1.0
            return self.instability(mode, load) - 1

        rising = np.unique(self._loads[(self._logits > -8) & (self._loads < self._loads[-1])][::4])
        loads = [rising[0] / 2, *rising]
        for low, high in pairwise(loads):
            if excess(high) >= 0:
                return find_root(excess, low, high, tolerance=1e-12 * high)
        return None

    def _averages(self, mode: Mode) -> Averages:
        return averages(self.field.margin, float(self.field.kernel.noise(mode.gap)), self._nodes)

    @cached_property
    def _loads(self) -> Floats:
        return np.array([self.load_of(Mode.of(logit_q)) for logit_q in self._logits])

    def _logit_at(self, load: float, low: float, high: float) -> float:
        return find_root(lambda logit_q: self.load_of(Mode.of(logit_q)) - load, low, high, tolerance=1e-13)
