"""Steps of symmetry breaking for two or three sign units: their cost, their errors, and searches for lower minima.

Run it with `ladders`, `starts` or `full`.
"""

import math
import sys
import time
from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

import capacitas as cp
from capacitas.numerics.valley import descend
from capacitas.text import with_error
from capacitas.theory.rsb import full_steps, tree_steps
from capacitas.theory.rsb import steps as rsb

TREES = [cp.Committee(3), cp.Parity(2), cp.Parity(3), *(cp.BooleanMachine(3, it) for it in ("10000001", "01101000"))]


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def ladders() -> None:
    """Each value against grids twice as fine again. Times count from the first step."""
    baseline = timed(partial(log_ndtr, np.random.default_rng(0).standard_normal(10**7)))[1]
    print(f"baseline, ten million values of scipy.special.log_ndtr: {baseline:.2f} s")
    for machine in TREES:
        print(machine.described)
        recursion, spent = tree_steps.TreeRecursion(machine), 0.0
        for steps in range(1, tree_steps.MAX_STEPS + 1):
            (load, gaps, weights), seconds = timed(partial(rsb.solve, recursion, steps))
            spent += seconds
            miss = (recursion.load_at(gaps, weights, 4) - load.value) / load.error
            limit = with_error(*rsb.limit(recursion, steps)) if steps > 3 else ""
            print(f"  {steps}  {load.value:.7f} ± {load.error:.1e}  finer: {miss:+.2f} errors  {spent:5.1f} s  {limit}")
            sys.stdout.flush()


def starts() -> None:
    """Two steps, from overlaps all over their range, q₁ = 0 among them. A start that the grids cannot hold is NaN."""
    for machine in TREES[:3]:
        recursion, ends = tree_steps.TreeRecursion(machine), []
        for gap, shrink in product((1, 0.8, 0.4, 0.1), (0.6, 0.1, 0.01)):
            gaps = np.array([gap, gap * shrink])
            start = rsb._packed(gaps, 10 / np.sqrt(gaps))
            ends.append(math.exp(descend(partial(rsb._log_load, recursion, 1), start, tolerance=1e-7, rounds=4).value))
        print(machine.described, with_error(*rsb.solve(recursion, 2).load), np.sort(ends).round(4), flush=True)


def full() -> None:
    """Finer lattices; then the minimum at the same c with a₀ > 0, and with a wide inner step."""
    found, seconds = timed(partial(cp.capacity, cp.Committee(3, wiring="full"), "2rsb"))
    print(f"{found.per_weight:.6f} ± {found.error:.1e}  {seconds:.1f} s", dict(found.parameters))
    c, q1, _, w1, w_b, q2, d2, w2, _ = found.parameters.values()
    variances = np.diff([[0, 0, q2 - d2, 1 - c], [0, 3 * q1, q2 + 2 * d2, 1 + 2 * c]])
    order = full_steps.Order(variances, np.array([w1, w2]), w_b / w1)
    print(f"finer: {(full_steps.load_at(order, 2) - found.per_weight) / found.error:+.2f} errors", flush=True)

    def load(a_share, rest):
        point = np.r_[math.log((1 + 2 * c) / (1 - c)), rest]
        return np.nan_to_num(full_steps.load_at(full_steps.order_at(point, a_share), 0.8), nan=10)

    for a_share, gap in (0.1, -4.8), (0.3, -4.5), (0.6, -3.5), (0, 0), (0, 3):
        start = np.array([gap, 0.25, -2 if gap < 0 else 0, 4 if gap < 0 else 3.5, 0.4 if gap < 0 else -1, 0.1])
        bounds, options = [(it - 1.2, it + 1.2) for it in start], {"ftol": 2e-6, "eps": 1e-4, "maxfun": 120}
        end = minimize(partial(load, a_share), start, bounds=bounds, options=options)
        print(f"a₀/a_s = {a_share}: {end.fun:.4f} at {end.x.round(2)}", flush=True)


if __name__ == "__main__":
    {"ladders": ladders, "starts": starts, "full": full}[sys.argv[1]]()
