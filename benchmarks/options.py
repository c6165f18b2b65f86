"""Training with binary weights, a margin or an activation, on one core: `python benchmarks/options.py [PART ...]`."""

import os
import sys

# BLAS reads these when NumPy is first imported.
os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"))

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import capacitas as cp
from capacitas.numerics.types import Floats

# Tuning used seeds from 10^6 up.
LOAD_CASES = [
    (cp.Committee(3, weights="binary"), 453, (0.65, 0.72)),
    (cp.Perceptron(margin=-1), 100, (11.0, 12.0)),
    (cp.Committee(3, margin=0.3), 150, (1.5, 1.6)),
    (cp.Committee(2, activation="relu"), 300, (1.1, 1.25)),
    (cp.Committee(2, activation="quadratic"), 200, (3.2, 3.5)),
    (cp.Committee(10, activation="relu"), 200, (2.25, 2.4)),
    (cp.Committee(10, activation="erf"), 200, (2.0, 2.15)),
    (cp.Committee(4, activation="tanh", wiring="full"), 40, (2.7, 3.1)),
]


def straight_through(problem: cp.Problem) -> Iterator[Floats]:
    """The usual way to train binary networks: a hinge's gradient at the signs moves clipped real weights."""
    signed = (problem.patterns * problem.labels[:, None]).astype(np.float32)
    root = np.sqrt(signed.shape[1])
    while problem.budget.allows():
        latent = problem.rng.uniform(-0.1, 0.1, signed.shape[1]).astype(np.float32)
        for rate in np.geomspace(0.5, 0.05, 5000):
            signs = np.copysign(np.float32(1), latent)
            fields = signed @ signs
            if fields.min() > 0 or not problem.budget.take():
                break
            in_batch = problem.rng.random(len(fields)) < 0.3
            latent += rate / root * signed[in_batch & (fields < 0.05 * root)].sum(axis=0)
            np.clip(latent, -1, 1, out=latent)
        yield signs[None]


def fits(machine: cp.Machine, inputs: int, load: float, instances: int, **options: Any) -> list[cp.Fit]:
    ensemble = "binary" if machine.is_binary else "gaussian"
    draw = partial(cp.random_patterns, machine, inputs=inputs, load=load, ensemble=ensemble)
    return [cp.train(machine, *draw(seed=seed), seed=seed, **options) for seed in range(instances)]


def stored(found: list[cp.Fit]) -> str:
    return f"{sum(it.outcome == 'stored' for it in found):2}/{len(found)}"


def binary() -> None:
    print("The binary perceptron of 1001 weights, on binary patterns: stored within 5 s, and the median time.")
    machine = cp.Perceptron(weights="binary")
    fits(machine, 101, 0.5, 1)
    for load, instances, baseline_instances in ((0.4, 20, 3), (0.55, 20, 3), (0.7, 40, 3), (0.73, 6, 0)):
        ours = fits(machine, 1001, load, instances, max_seconds=5)
        time = np.median([it.seconds for it in ours])
        line = f"{load:.2f}  reinforced {stored(ours)}, {time:.2f} s"
        if theirs := fits(machine, 1001, load, baseline_instances, max_seconds=5, trainer=straight_through):
            other = np.median([it.seconds for it in theirs])
            line += f";  straight-through {stored(theirs)}, {other:.2f} s;  ratio {'over ' * int(other >= 5)}"
            line += f"{other / time:.1f}"
        print(line, flush=True)


def loads() -> None:
    print("Instances stored by the default trainer within 3250 steps.")
    for machine, inputs, own_loads in LOAD_CASES:
        counts = (f"{load:5.2f}: {stored(fits(machine, inputs, load, 8, max_steps=3250))}" for load in own_loads)
        print(f"{machine.described:62} {inputs:3} inputs", *counts, sep="  ", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["binary", "loads"]:
        {"binary": binary, "loads": loads}[part]()
        print()
