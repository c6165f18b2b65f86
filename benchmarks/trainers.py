"""The default trainer against every other that applies, at the same budget: `python benchmarks/trainers.py`.

Prints the table of docs/benchmarks.md, and fails if the default is clearly worse anywhere. Arguments choose the rows
whose names contain them.
"""

import os

# BLAS reads these when NumPy is first imported.
os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"))

import math
import sys
from functools import partial
from typing import NamedTuple

import numpy as np

import capacitas as cp
from capacitas.training.registry import TRAINERS, best_trainer, check_trainer

STEPS, TRIALS = 2000, 10
FIRST_STRIDE, STRIDE = 0.4, 0.05  # in ln load
CLEARLY_WORSE = 0.85
# A rival is not followed below this share of the default's load.
FAR_BEHIND = 0.6


class Case(NamedTuple):
    """A machine on Gaussian inputs, whose spreads rise geometrically from the first of `spreads` to the second."""

    name: str
    machine: cp.Machine
    inputs: int
    spreads: tuple[float, float] = (1, 1)


def softplus(fields: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, fields)


tree, full = cp.Committee, partial(cp.Committee, wiring="full")
CASES = [
    Case("perceptron", cp.Perceptron(), 60),
    Case("perceptron, margin 0.5", cp.Perceptron(margin=0.5), 60),
    Case("perceptron, positive", cp.Perceptron(weights="positive"), 60),
    Case("perceptron, binary", cp.Perceptron(weights="binary"), 13),
    Case("tree of 3, binary", tree(3, weights="binary"), 21),
    Case("full parity of 3, binary", cp.Parity(3, wiring="full", weights="binary"), 7),
    Case("tree of 3", tree(3), 18),
    Case("tree of 3", tree(3), 120),
    Case("tree of 3, positive", tree(3, weights="positive"), 36),
    Case("tree of 31", tree(31), 124),
    Case("tree of 16, bias", tree(16, bias=True), 128),
    Case("full of 3", full(3), 40),
    Case("full of 4", full(4), 30),
    Case("full of 31, bias", full(31, bias=True), 6),
    Case("tree parity of 2", cp.Parity(2), 120),
    Case("tree parity of 12, bias", cp.Parity(12, bias=True), 96),
    Case("full parity of 8", cp.Parity(8, wiring="full"), 14),
    Case("tree, 3 of 8", tree(8, threshold=3), 120),
    Case("full, 2 of 16, bias", full(16, threshold=2, bias=True), 8),
    Case("tree multiplexer", cp.BooleanMachine(3, "00110101"), 36),
    Case("tree of 3 × 3", cp.DeepCommittee((3, 3)), 36),
    Case("tree of 4 linear", tree(4, activation="linear"), 60),
    Case("full of 8 linear", full(8, activation="linear"), 30),
    Case("tree of 8 relu", tree(8, activation="relu"), 120),
    Case("tree of 32 relu, bias", tree(32, activation="relu", bias=True), 96),
    Case("tree of 8 tanh", tree(8, activation="tanh"), 120),
    Case("tree of 3 erf, bias", tree(3, activation="erf", bias=True), 120),
    Case("tree of 8 quadratic", tree(8, activation="quadratic"), 120),
    Case("full of 4 relu", full(4, activation="relu"), 30),
    Case("full of 17 relu", full(17, activation="relu"), 12),
    Case("full of 48 relu", full(48, activation="relu"), 6),
    Case("full of 32 relu, bias", full(32, activation="relu", bias=True), 5),
    Case("full of 4 tanh", full(4, activation="tanh"), 30),
    Case("full of 32 tanh", full(32, activation="tanh"), 6),
    Case("full of 8 tanh, spread 0.2", full(8, activation="tanh"), 16, (0.2, 0.2)),
    Case("full of 8 tanh, spreads 0.03 to 3", full(8, activation="tanh"), 16, (0.03, 3)),
    Case("full of 16 erf, bias", full(16, activation="erf", bias=True), 8),
    Case("full of 3 quadratic, bias", full(3, activation="quadratic", bias=True), 30),
    Case("full of 16 quadratic", full(16, activation="quadratic"), 12),
    Case("full of 12 softplus", full(12, activation=softplus), 10),
]


def stores(case: Case, trainer: str | None, load: float, seed: int) -> bool:
    """All trainers meet the same patterns, as far as their loads go. Tuning used seeds from 1000 up."""
    rng = np.random.default_rng(seed)
    count = max(1, round(load * case.inputs * case.machine.weights_per_input))
    rows = rng.standard_normal((count, case.inputs + 1))
    X, y = rows[:, 1:] * np.geomspace(*case.spreads, case.inputs), np.sign(rows[:, 0])
    return cp.train(case.machine, X, y, trainer=trainer, max_steps=STEPS, seed=seed, explain=False).errors == 0


def rough_load(case: Case) -> float:
    """The default's, by bisection."""
    level, stride = 0.0, 2 * FIRST_STRIDE
    while stride > STRIDE:
        level += stride if stores(case, None, math.exp(level), seed=999) else -stride
        stride /= 1.5 if stride > FIRST_STRIDE else 2
    return math.exp(level)


def half_load(case: Case, trainer: str | None, start: float, least: float = 0.0) -> float | None:
    """The mean of a staircase, which goes up after a success and down after a failure. None if it passes `least`."""
    level, outcomes, levels = math.log(start), [], []
    while len(levels) < TRIALS:
        outcomes.append(stores(case, trainer, math.exp(level), seed=len(outcomes)))
        has_turned = len(set(outcomes)) == 2
        level += STRIDE * (1 if has_turned else 2) * (1 if outcomes[-1] else -1)
        levels += [level] * has_turned
        if math.exp(level) < least:
            return None
    return math.exp(np.mean(levels))


def applies(trainer: str, case: Case) -> bool:
    if trainer == "tap-and-exact" and case.machine.is_binary:
        return False  # It is `exact` under another name.
    try:
        check_trainer(trainer, case.machine, 1, case.inputs)
    except cp.NotApplicableError:
        return False
    return True


def compare(case: Case) -> float:
    """Print a row, and return the default's load over that of its best rival."""
    default, start = best_trainer(case.machine, 1, case.inputs), rough_load(case)
    ours = half_load(case, None, start)
    rivals = [it for it in TRAINERS if it != default and applies(it, case)]
    loads = {it: half_load(case, it, start, FAR_BEHIND * ours) for it in rivals}
    ratio = ours / max(it or FAR_BEHIND * ours for it in loads.values())
    others = "; ".join(f"`{it}` {f'{load:.2f}' if load else 'far less'}" for it, load in loads.items())
    print(f"| {case.name} | {case.inputs} | `{default}` {ours:.2f} | {others} | {ratio:.2f} |", flush=True)
    return ratio


if __name__ == "__main__":
    print("| Machine | Inputs | Default | Others | Ratio |\n|---|---|---|---|---|")
    ratios = [compare(it) for it in CASES if any(word in it.name for word in sys.argv[1:] or [""])]
    if min(ratios) < CLEARLY_WORSE:
        sys.exit(f"The default reaches only {min(ratios):.2f} of another trainer's load.")
