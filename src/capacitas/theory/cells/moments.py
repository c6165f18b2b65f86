"""ψ(r) = ln Σ V^r per input for a tree, at its saddle point in q and q*, with its Legendre transform.

These are −r g(r) of Xiong, Kwon and Oh's eq. 4 and N of their eq. 5, with c = d = d* = 0 in their eq. 8.
The unknowns are the logit of q, and the *split* ln(w (q* − q)) with w = r/(1 − q*). Both stay finite as r → 0.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import Resolution, combine, resolutions
from capacitas.numerics.roots import find_root, find_root_from
from capacitas.numerics.saddle import solve
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of, count_channel
from capacitas.theory.replica.tree_average import average, field_rule, is_sampled
from capacitas.theory.replica.unit_cells import unit_cells

_ROUGH = Resolution(nodes=0.45, samples=0.25)
_LOWEST_LOGIT, _HIGHEST_LOGIT = -9, 14


class Moment(NamedTuple):
    """ψ; N = ψ − r ψ′; and the overlaps."""

    psi: float
    entropy: float
    q: float
    q_star: float


class MomentEquations:
    """The two saddle-point equations at one load, power and resolution."""

    def __init__(self, machine: Machine, load: float, r: float, resolution: Resolution) -> None:
        self.machine, self.load, self.r, self.nodes = machine, load, r, resolution.nodes
        self.rule = field_rule(machine, resolution)

    def evaluate(self, logit_q: float, split: float) -> tuple[Moment, Floats]:
        """The moment, and the residuals of q and of the split. Each rises through its root. q = 0 needs none."""
        q, gap, r = float(expit(logit_q)), float(expit(-logit_q)), self.r
        w, v = (math.exp(split) + r) / gap, 1 + math.exp(split)
        variance = math.exp(split) / w
        unit = unit_cells(math.sqrt(q) * self.rule.nodes, variance, w, r, self.nodes)
        plus, minus = unit.log_weight, unit.log_weight[::-1]
        found = average(self.machine, self.rule, plus - minus)
        weights = self.load * (found.plus + found.minus[::-1])
        energy = self.load * (found.log_chance + float(self.rule.occupancy @ np.logaddexp(plus, minus)))

        shared = (math.log(v) + w * q / v) / 2 + energy
        entropy = shared - (1 - 1 / v + w * q / v**2) / 2 - float(weights @ unit.log_share)
        psi = shared + (r * math.log(r / w) / 2 if r > 0 else 0)
        of_split = math.log((w / v) ** 2 * (variance * v + q) / (weights @ unit.squared_force))
        drive = weights @ (unit.curvature - self.rule.nodes * unit.force / math.sqrt(q)) if q > 0 else 0
        of_q = 1 - drive * (v / w) ** 2 / q if q > 0 else 0
        return Moment(psi, entropy, q, 1 - r / w), np.array([of_q, of_split])

    def solved(self, start: Floats, jacobian: Floats | None) -> tuple[Floats, Floats | None]:
        """The unknowns near `start`, and a Jacobian for the next solve. At q = 0 only the split is left to find."""
        slack = 1e3 if is_sampled(self.machine) else 10
        if start[0] > -math.inf:
            return solve(lambda it: self.evaluate(*it)[1], start, jacobian=jacobian, slack=slack)
        split = solve(lambda it: self.evaluate(-math.inf, *it)[1][1:], start[1:], slack=slack).point
        return np.append(-math.inf, split), None

    def split_at(self, logit_q: float, tolerance: float) -> float:
        """The split that solves its equation at this q. If q is too high for any, the limit q* = q."""
        # Start on the side of small cells, as the extremum is a local one.
        load_per_input = self.load * self.machine.hidden
        start = math.log(
            max(self.r, 0.3) * load_per_input * (1 + load_per_input) * expit(-logit_q) + 2 * math.exp(logit_q)
        )
        lowest = math.log((self.r or 1) * min(self.load, 1)) - 8
        try:
            return find_root_from(
                lambda split: self.evaluate(logit_q, split)[1][1], start, tolerance=tolerance, reach=start - lowest
            )
        except ConvergenceError:
            # Only the search meets this. Its end point is checked by solving both equations.
            return lowest

    def search(self) -> Floats:
        """The unknowns of the solution with the lowest ψ, roughly."""

        def residual(logit_q: float) -> float:
            return float(self.evaluate(logit_q, self.split_at(logit_q, 1e-4))[1][0])

        if channel_of(self.machine).is_vote:
            logit_q = find_root_from(residual, min(math.log(self.load), 1), tolerance=1e-3, reach=_HIGHEST_LOGIT)
            return np.array([logit_q, self.split_at(logit_q, 1e-4)])
        # A parity machine always has the solution q = 0. Any rival is the last root before q = 1.
        logits = [-math.inf]
        high = 2 * math.ceil(1 + math.log(self.machine.hidden))
        while residual(high) < 0:
            if (high := high + 2) > _HIGHEST_LOGIT:
                raise ConvergenceError(f"the overlap runs to 1 (residual {-residual(high):.1e})")
        # Only two units can leave q = 0 continuously.
        for low in range(high - 1, _LOWEST_LOGIT if self.machine.hidden == 2 else -2, -1):
            if residual(low) < 0:
                logits.append(find_root(residual, low, low + 1, tolerance=1e-3))
                break
        points = [(logit_q, self.split_at(logit_q, 1e-7)) for logit_q in logits]
        return np.array(min(points, key=lambda point: self.evaluate(*point)[0].psi))


def moments(machine: Machine, load: float, r: float) -> list[Moment]:
    """The solution at each of `resolutions`, for a machine with many cells. At r = 0, load × K must exceed 2."""
    point, jacobian, found = MomentEquations(machine, load, r, _ROUGH).search(), None, []
    for resolution in resolutions(is_sampled=is_sampled(machine)):
        equations = MomentEquations(machine, load, r, resolution)
        point, jacobian = equations.solved(point, jacobian)
        found.append(equations.evaluate(*point)[0])
    return found


def all_cells_exist(machine: Machine, load: float) -> bool:
    """Whether each unit is below its own capacity, so that every right internal representation has a cell."""
    return load * machine.hidden <= 2


def numerous_entropy(machine: Machine, load: float) -> Estimate:
    """N_R, the logarithm of the number of cells, per input: eq. 5 at r = 0."""
    if machine.is_convex or all_cells_exist(machine, load):
        ways = sum(math.comb(machine.hidden, count) for run in count_channel(machine).right_counts() for count in run)
        return combine([load * math.log(ways)] * 2)
    return combine([each.entropy for each in moments(machine, load, 0)])
