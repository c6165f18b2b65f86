"""`1rsb` of the full committee: its speed, the specialised phase, and the overlap c of trained networks."""

import math
import sys
import time

import numpy as np
from scipy.special import log_ndtr

import capacitas as cp
from capacitas.numerics.replicates import Resolution
from capacitas.theory.mode import Mode
from capacitas.theory.rsb.full_clusters import Clusters, sampled_load

INSTANCES, INPUTS = 6, 150
LOADS = {3: (3.0, 3.4, 3.7), 4: (1.5, 1.6), 5: (3.6, 4.1)}


def speed() -> None:
    values, start = np.random.default_rng(0).standard_normal(10**7), time.process_time()
    log_ndtr(values)
    baseline = time.process_time() - start
    for K in (3, 5, 9, 21, 101):
        start = time.process_time()
        found = cp.capacity(cp.Committee(K, wiring="full"), "1rsb")
        spent = time.process_time() - start
        print(f"K = {K}: {found.per_weight:.6f} ± {found.error:.0e}, {spent:.1f} s, {spent / baseline:.0f} baselines")


def phases() -> None:
    """The load against a₀/a_s, with the other parameters of the symmetric solution and the best of three w."""
    for K in (3, 4, 9, 21):
        machine = cp.Committee(K, wiring="full")
        found = cp.capacity(machine, "1rsb")
        c, d, w_a, w_b = (found.parameters[it] for it in ("c", "d", "w_a", "w_b"))
        b = Mode(K * d, 1 + (K - 1) * c - K * d)
        for share in (0, 0.3, 0.5, 0.7):
            a = Mode(share * (1 - c), (1 - share) * (1 - c))
            tried = [Clusters(a, b, factor * w_a, factor * w_b) for factor in (0.7, 1, 1.4)]
            best = min(tried, key=lambda it: sampled_load(machine, it, Resolution(1.25, 2, 8)))
            ratios = [sampled_load(machine, best, Resolution(1.25, 4, seed)) / found.per_weight for seed in range(8)]
            print(f"K = {K}, a0/as = {share}: {np.mean(ratios):.4f} ± {np.std(ratios, ddof=1) / math.sqrt(8):.4f}")


def overlaps() -> None:
    for K, loads in LOADS.items():
        machine = cp.Committee(K, wiring="full")
        print(f"K = {K}: 1rsb has c = {cp.capacity(machine, '1rsb').parameters['c']:.4f}")
        for load in loads:
            found = []
            for seed in range(INSTANCES):
                X, y = cp.random_patterns(machine, inputs=INPUTS, load=load, seed=seed)
                if (fit := cp.train(machine, X, y, max_steps=5000, explain=False)).outcome == "stored":
                    units = fit.weights / np.linalg.norm(fit.weights, axis=1, keepdims=True)
                    found.append(((units @ units.T).sum() - K) / (K * (K - 1)))
            error = np.std(found, ddof=1) / math.sqrt(len(found))
            print(f"  load {load}: {len(found)} of {INSTANCES} stored, c = {np.mean(found):.4f} ± {error:.4f}")


if __name__ == "__main__":
    for part in (speed, phases, overlaps):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
