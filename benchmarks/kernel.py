"""A TAP step against the same step in NumPy, and against two BLAS passes over the same float32 data."""

import subprocess
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr
from timing import seconds

import capacitas as cp
from capacitas.training.kernels import tap as kernel
from capacitas.training.trainers.tap import Tap

MACHINE = cp.Committee(3)
# Each near its capacity.
OTHERS = [
    (MACHINE, 3.1),
    (cp.Parity(2), 3.9),
    (cp.Committee(3, margin=0.3), 1.7),
    (cp.Committee(4, activation="relu"), 2.0),
    (cp.Committee(4, activation="quadratic"), 3.6),
    (cp.Committee(4, activation="tanh"), 2.2),
    (cp.Committee(10, activation="erf"), 2.3),
    (cp.Committee(5, threshold=2), 2.2),
    (cp.DeepCommittee((3, 3)), 3.9),
    (cp.BooleanMachine(3, "00110101"), 3.2),
    (cp.BooleanMachine(5, lambda signs: np.sign(signs @ [3, 2, 2, 1, 1])), 2.5),
    (cp.Committee(3, weights="positive"), 1.6),
    (cp.Committee(4, activation=np.tanh), 2.2),
]


def numpy_steps(blocks: np.ndarray, start: np.ndarray, schedule: np.ndarray) -> np.ndarray:
    """The kernel's iteration for three units, in float32, with the majority written out by hand."""
    w, m = start.copy(), blocks.shape[1]
    u, log_scales = np.zeros((3, m), np.float32), np.zeros((3, 1), np.float32)
    columns = [kernel.NOISE_LEVEL, kernel.FIRMNESS, kernel.SHIFT, kernel.RATE, kernel.ONSAGER, kernel.SCALE_GAIN]
    for s, r, shift, rate, onsager, gain in schedule[:, columns].tolist():
        h = np.matmul(blocks, w[:, :, None])[:, :, 0]
        if np.all((h > 0).sum(axis=0) >= 2):
            break
        a = np.clip((np.exp(log_scales) * h - onsager * u) / s - shift, -8.5, 8.5)
        soft = (1 - r) ** 0.5 * np.exp(-a * a / 2) * ndtr(-a * ((1 - r) / r) ** 0.5)
        p, q = ndtr(a / r**0.5) + soft, ndtr(-a / r**0.5) - soft
        slope = (r / (2 * np.pi)) ** 0.5 * np.exp(-a * a / (2 * r)) - a * soft
        tie = p[[1, 2, 0]] * q[[2, 0, 1]] + q[[1, 2, 0]] * p[[2, 0, 1]]
        change = s * slope * tie / (p[0] * tie[0] + p[1] * p[2]) - u
        u += kernel.DAMPING * change
        log_scales = kernel.MEMORY * log_scales + gain * np.log((u * u).sum(axis=1, keepdims=True))
        log_scales -= log_scales.mean()
        w += rate / (m * np.exp(log_scales)) * np.matmul((u + kernel.LOOKAHEAD * change)[:, None], blocks)[:, 0]
        w /= np.linalg.norm(w, axis=1, keepdims=True)
    return w.ravel()


def prepared(machine: cp.Machine, X: np.ndarray, y: np.ndarray) -> Tap:
    return Tap(cp.Problem(machine, X, y, np.random.default_rng(0), cp.Budget(None, None)))


def in_turns(calls: list[Callable[[], object]], rounds: int) -> np.ndarray:
    """Each call's least CPU time. They take turns, so that a change in the machine's speed falls on all."""
    return np.min(
        [[timeit.timeit(it, number=1, timer=time.process_time) for it in calls] for _ in range(rounds)], axis=0
    )


def two_passes(X: np.ndarray, steps: int) -> Callable[[], object]:
    table, weights, coefficients = X.astype(np.float32), *(np.ones(n, np.float32) for n in X.shape[::-1])
    return lambda: [(table @ weights, coefficients @ table) for _ in range(steps)]


def channels(steps: int = 20) -> None:
    print("one TAP step at 600 weights, over two BLAS passes")
    for machine, load in OTHERS:
        X, y = cp.random_patterns(machine, inputs=600, load=load)
        tap = prepared(machine, X, y)
        tap.tiles.weights[:], tap.tiles.fewest_errors[0] = tap.coordinates.random_weights(), len(y)
        ours, blas = in_turns([partial(tap.run, np.linspace(0, 0.3, steps)), two_passes(X, steps)], 40)
        assert tap.tiles.fewest_errors[0] > 0
        print(f"{machine.described:75}{ours / steps * 1e6:6.0f} us{ours / blas:6.2f}", flush=True)


def measure(weights: int) -> None:
    X, y = cp.random_patterns(MACHINE, inputs=weights, load=3.1)
    tracemalloc.start()
    cp.train(MACHINE, X, y, max_steps=2)
    memory = tracemalloc.get_traced_memory()[1] / X.nbytes
    tracemalloc.stop()

    tap = prepared(MACHINE, X, y)
    blocks = np.stack(np.split(tap.coordinates.table(np.float32) * y[:, None].astype(np.float32), 3, axis=1))
    start = tap.coordinates.random_weights().astype(np.float32)
    steps = max(8, 10**8 // X.size)
    schedule = tap.tuning.schedule(np.linspace(0, 0.5, steps))

    def fused(schedule: np.ndarray = schedule) -> np.ndarray:
        tap.reset()
        tap.tiles.weights[:] = start
        assert tap.iterate(schedule) == len(schedule)
        return tap.tiles.weights

    plain = partial(numpy_steps, blocks, start.reshape(3, -1), schedule)
    # The iteration is chaotic, so only a few steps can be compared.
    few = schedule[:: steps // 4]
    assert np.allclose(fused(few), numpy_steps(blocks, start.reshape(3, -1), few), atol=1e-3)
    ours, numpy_time, blas_time = in_turns([fused, plain, two_passes(X, steps)], 9) / steps
    print(
        f"{weights:8}{ours * 1e6:10.0f}{ours / X.size * 1e12:12.0f}{numpy_time / ours:14.1f}"
        f"{ours / blas_time:13.2f}{memory:14.2f}"
    )


def main() -> None:
    cp.train(MACHINE, *cp.random_patterns(MACHINE, inputs=30, load=1), trainer="tap")
    print("one TAP step, K = 3 tree at load 3.1")
    print(f"{'weights':>8}{'step, us':>10}{'ps / entry':>12}{'NumPy / step':>14}{'step / BLAS':>13}{'memory / X':>14}")
    for weights in (450, 1500, 4500):
        measure(weights)
    channels()
    line = "-m capacitas train tree-committee --hidden 3 --inputs 450 --load 3.0"
    command, baseline = (
        seconds(partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True), 5)
        for words in (line.split(), ["-c", "import numba"])
    )
    print(f"python {line}: {command:.2f} s, {command / baseline:.1f} times the import of numba")


if __name__ == "__main__":
    main()
