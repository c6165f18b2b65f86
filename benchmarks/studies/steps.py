"""More steps of symmetry breaking: their stated errors, and searches for lower minima."""

import math
from functools import partial
from itertools import product

import numpy as np
from catalogue import Rows, sized
from scipy.optimize import minimize

import capacitas as cp
from capacitas.numerics.valley import descend
from capacitas.theory.rsb import full_steps, tree_steps
from capacitas.theory.rsb import steps as rsb


def _of_tree(machine: cp.Machine) -> tuple[cp.Estimate, float, list[float]]:
    """The load, that on finer grids, and those from overlaps all over their range. What no grid holds is NaN."""
    recursion, ends = tree_steps.TreeRecursion(machine), []
    for gap, shrink in sized(product((1, 0.8, 0.4, 0.1), (0.6, 0.1, 0.01)), [(0.4, 0.1)]):
        gaps = np.array([gap, gap * shrink])
        start = rsb._packed(gaps, 10 / np.sqrt(gaps))
        ends.append(math.exp(descend(partial(rsb._log_load, recursion, 1, 1), start, tolerance=1e-7, rounds=4).value))
    load, gaps, weights = rsb.solve(recursion, 2)
    return load, recursion.load_at(gaps, weights, 4), ends


def _of_full(machine: cp.Machine) -> tuple[cp.Estimate, float, list[float]]:
    """The other starts have the same c, with a₀ > 0 or with a wide inner step."""
    found, ends = cp.capacity(machine, "2rsb"), []
    c, q1, _, w1, w_b, q2, d2, w2, _ = found.parameters.values()
    variances = np.diff([[0, 0, q2 - d2, 1 - c], [0, 3 * q1, q2 + 2 * d2, 1 + 2 * c]])
    finer = full_steps.load_at(full_steps.Order(variances, np.array([w1, w2]), w_b / w1), 2)

    def load(a_share: float, rest: np.ndarray) -> float:
        point = np.r_[math.log((1 + 2 * c) / (1 - c)), rest]
        return np.nan_to_num(full_steps.load_at(full_steps.order_at(point, a_share), 0.8), nan=10)

    for a_share, gap in sized([(0.1, -4.8), (0.3, -4.5), (0.6, -3.5), (0, 0), (0, 3)], [(0.1, -4.8)]):
        start = np.array([gap, 0.25, -2 if gap < 0 else 0, 4 if gap < 0 else 3.5, 0.4 if gap < 0 else -1, 0.1])
        bounds = [(it - 1.2, it + 1.2) for it in start]
        options = {"ftol": 2e-6, "eps": 1e-4, "maxfun": sized(120, 1)}
        ends.append(minimize(partial(load, a_share), start, bounds=bounds, options=options).fun)
    return cp.Estimate(found.per_weight, found.error), finer, ends


def two_steps() -> Rows:
    for name, machine in {
        "tree 3": cp.Committee(3),
        "parity 2": cp.Parity(2),
        "parity 3": cp.Parity(3),
        "full 3": cp.Committee(3, wiring="full"),
    }.items():
        load, finer, ends = (_of_tree if machine.is_tree else _of_full)(machine)
        yield {
            "Machine": name,
            "Finer grids": f"{(finer - load.value) / load.error:+.2f}",
            "Other starts": np.isfinite(ends).sum(),
            "Their lowest": f"{(np.nanmin(ends) - load.value) / load.error:+.2f}",
        }


def many_steps() -> Rows:
    """The limit from ten steps, less `full-rsb`, in stated errors."""
    row: dict[str, object] = {}
    machines = {"perceptron, margin −1": cp.Perceptron(margin=-1)}
    machines |= {f"wide {it} tree": cp.Committee(math.inf, activation=it) for it in sized(("relu", "erf"), ())}
    for name, machine in machines.items():
        found, longer = cp.capacity(machine, "full-rsb"), rsb.limit(rsb.OneField(machine), sized(10, 6))
        row[name] = f"{(longer.value - found.per_weight) / found.error:+.2f}"
    yield row
