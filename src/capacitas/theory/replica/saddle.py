"""A solution of the replica-symmetric equations, and what a set of equations must supply.

The overlap matrices of the units share their eigenvectors: K − 1 *a modes* across the units, and one *b mode* along
their sum. A tree has the same overlaps in both. Equation numbers are those of Xiong, Kwon and Oh, whose eq. 8 defines
the overlaps and whose α is the load per input.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

from scipy.special import expit

from capacitas.model.machines import Machine
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.roots import find_root_from
from capacitas.numerics.types import Floats
from capacitas.theory.mode import Mode

CellMeans = Callable[[float], Floats]
"""The means of Σ ln Φ and Σ (φ/Φ)² over a pattern's units, against the gap 1 − q* within a cell."""


class Saddle(NamedTuple):
    """The overlaps q, c and d of eq. 8 at a load, and ψ(1) = −g(1) per input: the logarithm of the volume of eq. 3."""

    load: float
    a: Mode
    b: Mode
    log_volume: float


class Cells(NamedTuple):
    """The dominant cells: 1 − q*, and their number N_D = ψ(1) − ψ′(1) per input (eq. 10). In every machine d* = c."""

    gap: float
    entropy: float


class Replicon(NamedTuple):
    """A full machine's two stability eigenvalues: across the units, and along their sum. It is stable below 1."""

    a: float
    b: float

    @classmethod
    def of(cls, across: float, along: float, coupling: float) -> "Replicon":
        """From the symmetric 2×2 matrix. The specialised phase couples the modes, and then `a` is the larger."""
        if not coupling:
            return cls(across, along)
        larger = (across + along) / 2 + math.hypot((across - along) / 2, coupling)
        return cls(larger, (across * along - coupling**2) / larger)


@dataclass(eq=False)
class Equations(ABC):
    """The saddle-point equations of one machine at one resolution.

    A point of the specialised branch is a vector (ln(a₀ / (a_s − a₀)), ln load, any other unknowns).
    The `original` has the same equations on another sample, and may solve what is not sampled for both.
    """

    machine: Machine
    resolution: Resolution
    original: Self | None = None

    has_symmetric_phase = False
    has_specialised_phase = True
    # Past this logit q the rules cannot tell the branch from its end.
    highest_logit = 16.0
    # A factor on the solvers' tolerances, for equations that are dear and less accurate anyway.
    slack = 1.0

    def symmetric(self, load: float) -> Saddle:
        """The solution with q = d. Unless a machine has another, no overlap survives and each pattern costs a bit."""
        return Saddle(load, Mode(0, 1), Mode(0, 1), -load * self.machine.weights_per_input * math.log(2))

    def first_guess(self) -> list[float]:
        """A point near the specialised branch, at a higher load than any transition."""
        return [2.0, 0.0]

    def residuals(self, point: Floats) -> Floats:
        """Zero on the specialised branch, where there is one."""
        raise NotImplementedError

    def specialised(self, point: Floats) -> Saddle:
        """The solution at a point of the specialised branch."""
        raise NotImplementedError

    @abstractmethod
    def cell_means(self, saddle: Saddle) -> tuple[float, CellMeans]:
        """The widest gap that a cell can have, and the energetic terms of ψ′(1)."""

    def cells(self, saddle: Saddle) -> Cells:
        """Maximise ψ′(1), the term in r − 1 of eq. 9."""
        K, (load, a, b, log_volume) = float(self.machine.hidden), saddle
        if self.machine.is_convex:
            return Cells(a.gap, 0.0)
        widest, means = self.cell_means(saddle)

        @cache
        def at(split: float) -> tuple[Cells, float]:
            """The cells at ln(`widest` / (1 − q*) − 1) = `split`, and a residual that rises through 0 at the top."""
            gap = widest * float(expit(-split))
            energy, force = map(float, load * means(gap))
            slope = ((K - 1) * a.cell_entropy(gap) + b.cell_entropy(gap)) / K + energy
            entropic_force = 1 - gap * ((K - 1) * a.inverse_cell_gap + b.inverse_cell_gap) / K
            return Cells(gap, log_volume - slope * self.machine.weights_per_input), math.log(entropic_force / force)

        # The maximum is a local one, so start on the side of small cells: eq. 14, or less where the volume is ending.
        start = math.log(widest * (K * load * (1 + K * load) + a.overlap / a.gap**2 + b.overlap / b.gap**2))
        return at(find_root_from(lambda split: at(split)[1], start, tolerance=1e-10))[0]

    def replicon(self, saddle: Saddle) -> Replicon | None:
        """The stability eigenvalues of a full machine, where they are resolved."""
        return None

    def instability(self, saddle: Saddle) -> float | None:
        """De Almeida and Thouless's number, which exceeds 1 where the solution is unstable; None if not known."""
        return max(found) if (found := self.replicon(saddle)) else None
