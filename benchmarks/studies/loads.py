"""The loads that the default trainers reach. Their settings were fitted on other seeds."""

import numpy as np
from catalogue import Rows, sized

import capacitas as cp
from capacitas.text import with_interval
from capacitas.theory.results import printed_value
from capacitas.trials.sweep.design import LOADS_WORTH

FULL = cp.Committee(3, wiring="full")


def restarts() -> Rows:
    instances, budgets = sized(60, 2), sized((10_000, 25_000, 50_000, 100_000, 150_000), (50, 100))
    fits = [
        cp.train(
            FULL,
            *cp.random_patterns(FULL, inputs=150, load=3.9, seed=it),
            seed=it,
            max_steps=budgets[-1],
            explain=False,
        )
        for it in range(instances)
    ]
    steps = np.array([it.steps for it in fits if it.outcome == "stored"])
    yield {"Steps": f"stored, of {instances}"} | {f"{it:,}": np.count_nonzero(steps <= it) for it in budgets}


def _interval(found: cp.Threshold | cp.Extrapolation | None) -> str:
    return with_interval((found.load, found.low, found.high), places=3)[1] if found else "none"


def _thresholds(cases: dict[str, tuple[cp.Machine, int]], instances: int, steps: int) -> Rows:
    instances, steps = sized((instances, steps), (2, 100))
    for name, (machine, inputs) in cases.items():
        found = cp.sweep(machine, inputs=inputs, instances=instances, max_steps=steps, workers=1)
        predicted = found.prediction
        yield {
            f"{LOADS_WORTH * instances} instances, {steps:,} steps": name,
            "Weights": inputs * machine.weights_per_input,
            "Load": _interval(found.reached),
            "Predicted": printed_value(predicted) if predicted else "",
        }


def loads() -> Rows:
    cases = {
        **{f"tree {it}": (cp.Committee(it), 450) for it in (3, 5, 9)},
        "full 3": (FULL, 50),
        "parity 2": (cp.Parity(2), 300),
        "full parity 2": (cp.Parity(2, wiring="full"), 150),
        "parity 3": (cp.Parity(3), 300),
    }
    return _thresholds(cases, 15, 10_000)


def other_machines() -> Rows:
    cases = {
        "2 of 5": (cp.Committee(5, threshold=2), 300),
        "multiplexer": (cp.BooleanMachine(3, "00110101"), 300),
        "deep 3×3": (cp.DeepCommittee((3, 3)), 297),
        "tree 3, positive": (cp.Committee(3, weights="positive"), 300),
        "tree 3, margin 0.3": (cp.Committee(3, margin=0.3), 300),
        "ReLU tree 10": (cp.Committee(10, activation="relu"), 200),
        "binary perceptron": (cp.Perceptron(weights="binary"), 501),
    }
    return _thresholds(cases, 10, 5000)


def limit() -> Rows:
    instances, steps = sized((15, 10_000), (4, 100))
    for name, machine, sizes in ("tree 3", cp.Committee(3), (120, 240, 480)), ("full 3", FULL, (40, 80, 160)):
        found = cp.sweep(machine, inputs=sizes, instances=instances, max_steps=steps, workers=1)
        yield {
            f"{LOADS_WORTH * instances} instances a size, {steps:,} steps": name,
            "Inputs: load": "; ".join(f"{it.inputs}: {it.load:.2f}" for it in found.thresholds),
            "Limit": _interval(next(iter(found.extrapolations), None)),
        }
