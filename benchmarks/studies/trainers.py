"""The default trainer against the others, at the same budget and on the same patterns."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from catalogue import Rows, sized

import capacitas as cp
from capacitas.training.registry import TRAINERS, best_trainer, check_trainer

FIRST_STRIDE, STRIDE = 0.4, 0.05  # in ln load
# A rival is not followed below this share of the default's load.
FAR_BEHIND = 0.6

tree, full = cp.Committee, partial(cp.Committee, wiring="full")
CASES = {
    "tree 3": (tree(3), 120),
    "tree 31": (tree(31), 124),
    "full 3": (full(3), 40),
    "full, 2 of 16, bias": (full(16, threshold=2, bias=True), 8),
    "full parity 8": (cp.Parity(8, wiring="full"), 14),
    "tree 3, positive": (tree(3, weights="positive"), 36),
    "ReLU tree 8": (tree(8, activation="relu"), 120),
    "ReLU full 17": (full(17, activation="relu"), 12),
    "tanh full 32": (full(32, activation="tanh"), 6),
}


class Staircase(NamedTuple):
    """Instances whose load goes up after a success and down after a failure, and so settles where half are stored."""

    machine: cp.Machine
    inputs: int
    trials: int
    steps: int

    def stores(self, trainer: str | None, load: float, seed: int) -> bool:
        """All trainers meet the same patterns, as far as their loads go."""
        count = max(1, round(load * self.inputs * self.machine.weights_per_input))
        rows = np.random.default_rng(seed).standard_normal((count, self.inputs + 1))
        X, y = rows[:, 1:], np.sign(rows[:, 0])
        return cp.train(self.machine, X, y, trainer=trainer, max_steps=self.steps, seed=seed, explain=False).errors == 0

    def start(self, trainer: str | None) -> float:
        """A rough load, by bisection."""
        level, stride = 0.0, 2 * FIRST_STRIDE
        while stride > STRIDE:
            level += stride if self.stores(trainer, math.exp(level), seed=999) else -stride
            stride /= 1.5 if stride > FIRST_STRIDE else 2
        return math.exp(level)

    def load(self, trainer: str | None, start: float, least: float = 0.0) -> float:
        """The mean from the first turn on, or 0 if it falls below `least`."""
        level, outcomes, levels = math.log(start), [], []
        while len(levels) < self.trials:
            outcomes.append(self.stores(trainer, math.exp(level), seed=len(outcomes)))
            has_turned = len(set(outcomes)) == 2
            level += STRIDE * (1 if has_turned else 2) * (1 if outcomes[-1] else -1)
            levels += [level] * has_turned
            if math.exp(level) < least:
                return 0.0
        return math.exp(np.mean(levels))


def _applies(trainer: str, machine: cp.Machine, inputs: int) -> bool:
    try:
        check_trainer(trainer, machine, 1, inputs)
    except cp.NotApplicableError:
        return False
    return True


def rivals() -> Rows:
    trials, steps = sized((10, 2000), (1, 30))
    for name, (machine, inputs) in CASES.items():
        stairs, default = Staircase(machine, inputs, trials, steps), best_trainer(machine, 1, inputs)
        ours = stairs.load(None, start := stairs.start(None))
        others = [it for it in TRAINERS if it != default and _applies(it, machine, inputs)]
        load, best = max((stairs.load(it, start, FAR_BEHIND * ours), it) for it in others)
        yield {
            f"{trials} instances, {steps} steps": name,
            "Inputs": inputs,
            "Default": f"{ours:.2f}",
            "Best other": f"{load:.2f} `{best}`" if load else f"under {FAR_BEHIND * ours:.2f}",
        }


def mlp() -> Rows:
    trials, steps = sized((10, 10_000), (1, 30))
    for activation, hidden, inputs in ("relu", 4, 60), ("relu", 10, 30), ("gelu", 10, 30), ("tanh", 4, 60):
        stairs = Staircase(cp.MLP(hidden, activation), inputs, trials, steps)
        tap, adam = (f"{stairs.load(it, stairs.start(it)):.2f}" for it in ("tap", "gradient"))
        name = f"{hidden} `{activation}`"
        yield {f"{trials} instances, {steps:,} steps": name, "Inputs": inputs, "`tap`": tap, "Adam": adam}
