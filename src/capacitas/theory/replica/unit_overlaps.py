"""One step of symmetry breaking for any truth table. Its units may differ, so each has its own q and w.

With x = √w h, the weight F = exp(−z/2) of a cluster's fields is the largest of several products of the factors
exp(−x²/2). So F is tabulated once, and is interpolated linearly in those factors, which errs only where two
products tie.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import fmean

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtr

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.rules import Outputs
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.gaussian import normal_rule
from capacitas.numerics.types import Floats
from capacitas.progress import tracked
from capacitas.theory.channels import channel_of
from capacitas.theory.method import Solution
from capacitas.theory.weights import ENTROPIES

MAX_HIDDEN = 5
# By the number of units: the cells on each side of 0 in the finest table, and the nodes for a mean field.
_CELLS = {2: 192, 3: 64, 4: 24, 5: 12}
_MEANS = {2: 64, 3: 48, 4: 28, 5: 20}
_STARTS = ((0.5, 3.0), (-3.0, 4.0), (4.5, 4.5))
_LIMITS = ((-12.0, 12.0), (-12.0, 9.0))
_OWN_OVERLAPS = "Each unit has its own overlap q and weight w."


def objection(machine: Machine) -> str | None:
    """Why it is not solved."""
    if machine.hidden > MAX_HIDDEN:
        return f"for a rule other than a threshold or parity it is solved for up to {MAX_HIDDEN} units"
    return "for a rule other than a threshold or parity it is solved at margin 0" if machine.margin else None


def capacity(machine: Machine) -> Solution:
    """The minimum of S / (−E), with q and w. Where those differ, they are `q1`, `w1` and so on."""
    K, entropy, channel = machine.hidden, ENTROPIES[machine.weights], channel_of(machine)
    outputs = channel.rule.outputs.reshape((2,) * K)
    units = [unit for unit in range(K) if (outputs != np.flip(outputs, unit)).any()]
    outputs = outputs[tuple(slice(None) if unit in units else 0 for unit in range(K))]
    if len(units) == 1:
        return Solution.ratio(2 * entropy.width / K, None)
    cells, means, cached_entropy = _CELLS[len(units)], _MEANS[len(units)], lru_cache(64)(entropy.of_clusters)

    def gain_on(cells: int, means: int) -> Callable[[Floats], float]:
        """1 / load, against each unit's logit q and ln w. Two tables remove the error in their cells' squared width."""
        fewer, (nodes, weights) = round(cells * 2 / 3), normal_rule(means, 1.0)
        nodes /= math.sqrt(weights @ nodes**2)
        grids = [cell_edges(it) for it in (cells, fewer)]
        tables = [[tabulated(outputs, label, edges) for label in channel.labels] for edges in grids]

        def gain(point: Floats) -> float:
            pairs = list(zip(expit(point[::2]).tolist(), np.exp(point[1::2]).tolist(), strict=True))
            blurs = ([table_blur(it, math.sqrt(w * q) * nodes, w * (1 - q)) for q, w in pairs] for it in grids)
            fine, coarse = (
                fmean(_energy(it, blur, weights) for it in each) for each, blur in zip(tables, blurs, strict=True)
            )
            energy = fine + (fine - coarse) / ((cells / fewer) ** 2 - 1)
            return -K * energy / sum(cached_entropy(q, w) for q, w in pairs)

        return gain

    def best(gain: Callable[[Floats], float], start: Floats) -> Floats:
        bounds, options = _LIMITS * len(units), {"ftol": 1e-10, "gtol": 2e-6, "eps": 1e-7, "maxiter": 200}
        found = minimize(lambda it: -gain(it), start, method="L-BFGS-B", bounds=bounds, options=options)  # type: ignore[call-overload]
        if not (found.success or np.abs(found.jac).max() < 1e-4):
            raise ConvergenceError(f"the units' overlaps did not converge (residual {np.abs(found.jac).max():.1e})")
        return np.asarray(found.x)

    roughly = gain_on(max(cells // 4, 5), means // 2)
    rough = max((best(roughly, np.tile(start, len(units))) for start in tracked(_STARTS, "starts")), key=roughly)
    point = best(gain_on(cells // 2, round(0.6 * means)), rough)
    # The coarse value is taken at the rougher point, so that the error covers the search too.
    load, coarse = 1 / gain_on(cells, means)(point), 1 / gain_on(round(cells * 0.75), round(0.75 * means))(rough)
    parameters: dict[str, float] = {}
    for unit, (logit_q, log_w) in zip(units, point.reshape(-1, 2), strict=True):
        suffix = "" if channel.has_alike_units and np.ptp(point[::2]) < 0.1 else unit + 1
        parameters |= {f"q{suffix}": float(expit(logit_q)), f"w{suffix}": math.exp(log_w)}
    notes = () if "q" in parameters else (_OWN_OVERLAPS,)
    return Solution(Estimate(load, abs(load - coarse) + 3e-5 * load), parameters=parameters, notes=notes)


def cell_edges(cells: int) -> Floats:
    """From x = 0 to infinity."""
    return np.append(1.3 * np.tan(math.pi / 2 * np.arange(cells) / cells), np.inf)


def tabulated(outputs: Outputs, label: int, edges: Floats) -> Floats:
    """F at the `edges` and their negatives, on an axis for each unit."""
    x, table = np.concatenate([-edges[:0:-1], edges]), (outputs == label).astype(float)
    to_minus, to_plus = (np.exp(-(np.maximum(side * x, 0) ** 2) / 2) for side in (1, -1))
    for _ in range(outputs.ndim):
        table = np.maximum(table[0][..., None] * to_minus, table[1][..., None] * to_plus)
    return table


def table_blur(edges: Floats, mean: Floats, variance: float) -> Floats:
    """The weight of each of a table's places, as (places, means of x). The means must be symmetric about 0."""
    factors = np.exp(-(edges[:, None] ** 2) / 2)

    def masses(centre: Floats, variance: float) -> Floats:
        ends = (edges[:, None] - centre) / math.sqrt(variance)
        return np.where(ends[:-1] > 0, -np.diff(ndtr(-ends), axis=0), np.diff(ndtr(ends), axis=0))

    v, plain = 1 + variance, masses(mean, variance)
    damped = np.exp(-(mean**2) / (2 * v)) / math.sqrt(v) * masses(mean / v, variance / v)
    # Far out the factors underflow, and a cell's weight then goes to its outer edge.
    inner = np.clip((damped - factors[1:] * plain) / np.maximum(factors[:-1] - factors[1:], 1e-300), 0, plain)
    positive = np.vstack([inner, np.zeros_like(mean)]) + np.vstack([np.zeros_like(mean), plain - inner])
    negative = positive[::-1, ::-1]
    return np.vstack([negative[:-1], negative[-1] + positive[0], positive[1:]])


def _energy(table: Floats, blurs: list[Floats], weights: Floats) -> float:
    """E ln E F. Each step uses up the first axis."""
    for blur in blurs:
        table = table.reshape(len(blur), -1).T @ blur
    logs = np.log(np.maximum(table, 1e-300))
    for _ in blurs:
        logs = logs.reshape(-1, len(weights)) @ weights
    return float(logs[0])
