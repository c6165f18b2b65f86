"""The load at which no cell is left: N_R = ψ(r → 0) = 0, which is Xiong, Kwon and Oh's eq. 5 at r = 0."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr

from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import SymmetricRule
from capacitas.theory.method import Caveat, Method, Solution, Solver, Standing
from capacitas.theory.replica import sources, tree_average
from capacitas.theory.replica.tree_average import average, field_rule
from capacitas.theory.rsb import clusters

_TOO_HIGH = Caveat("This counts cells with replica symmetry, and lies above the prediction of the capacity, 1rsb.")


def energy(machine: Machine, rule: SymmetricRule, q: float, w: float, nodes: float) -> float:
    """E ln Σ over right representations of Π A, where A = E exp(−w min(y, 0)²/2) has a closed form."""
    x, v = math.sqrt(q / (1 - q)) * rule.nodes, 1 + w * (1 - q)
    plus = np.logaddexp(log_ndtr(x), log_ndtr(-x / math.sqrt(v)) - (1 - 1 / v) * x**2 / 2 - math.log(v) / 2)
    return average(machine, rule, plus - plus[::-1]).log_chance + float(rule.occupancy @ np.logaddexp(plus, plus[::-1]))


@lru_cache(maxsize=64)
def capacity(machine: Machine, effort: int = 1) -> Solution:
    """The capacity, with q and w = r/(1 − q*)."""
    return clusters.last_load(machine, energy, field_rule, effort)


METHOD = Method(
    id="numerous-cells",
    title="most numerous cells",
    standing=Standing.PREDICTION,
    summary="the load at which the number of cells, one for each internal representation, stops being exponential",
    references=sources.of_cells,
    conditions=tree_average.CONDITIONS,
    solvers=(clusters.ONE_CELL, Solver(capacity)),
    notes=lambda machine: () if machine.is_convex else (_TOO_HIGH,),
    is_superseded=True,
)
