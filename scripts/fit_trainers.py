"""Refit the rows of TAP's anneals in table.json, by an evolution strategy that starts from the present rows.

`python scripts/fit_trainers.py full` refits one family in five to ten minutes, and with no name all of them. Each
candidate gets one anneal of a new instance, and a staircase keeps each machine at the load where a third succeed.
Only storing counts: settings that minimise the errors, or the scores on the way, do not store more.
Then the rise of the score at which a run may give up is refitted, which `--generations 0` does alone.
Before you commit new rows, compare them with the old on the benchmarks, whose seeds are not used here.
"""

import argparse
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, cycle

import cma
import numpy as np
from scipy.optimize import nnls

import capacitas as cp
from capacitas.numerics.types import Floats
from capacitas.training.trainers.patience import LOOKS
from capacitas.training.trainers.table import FILE, TABLE, fitted, terms
from capacitas.training.trainers.tap import Tap
from capacitas.training.trainers.tiling import restart

FIRST_SEED, STAIR, CANDIDATES = 10**6, 0.004, 120
# How far the search spreads each setting. The shares are of its value.
SHARES = {
    "first_noise": 0.1, "last_noise": 0.25, "cooling_power": 0.1, "last_firmness": 0.09, "firmness_power": 0.14,
    "last_margin": 0.3, "first_rate": 0.16, "last_rate": 0.14, "scale_gain": 0.3, "common_share": 0.07,
}  # fmt: skip
AMOUNTS = {
    "margin_sag": 0.035, "first_onsager": 0.035, "last_onsager": 0.015, "momentum": 0.08,
}  # fmt: skip


@dataclass
class Case:
    """A machine on so many inputs, and where its staircase stands."""

    machine: cp.Machine
    inputs: int
    load: float

    @property
    def weights(self) -> int:
        return self.inputs * self.machine.weights_per_input

    def anneal(self, seed: int, pace: float, looks: int = 1) -> tuple[bool, list[float]]:
        """Anneal a new instance for `pace` · √weights steps, and move the load. Is it stored, and with what scores?"""
        X, y = cp.random_patterns(self.machine, inputs=self.inputs, load=self.load, seed=seed)
        tap = Tap(cp.Problem(self.machine, X, y.astype(float), np.random.default_rng([seed, 1]), cp.Budget(None, None)))
        restart(tap.coordinates, tap.tiles)
        scores = []
        for times in np.array_split(np.linspace(0, 1, round(pace * math.sqrt(self.weights))), looks):
            tap.run(times)
            scores.append(tap.squared_scores(times[-1]))
            if is_stored := bool(tap.tiles.fewest_errors[0] == 0):
                break
        self.load *= 1 + STAIR * (3 * is_stored - 1)
        return is_stored, scores


def full(hidden: int, **options: object) -> cp.Machine:
    return cp.Committee(hidden, wiring="full", **options)


# The pace of each family's anneals, and its cases.
FAMILIES = {
    "full": (110, [
        Case(full(2), 50, 1.02), Case(full(3), 30, 3.57), Case(full(3), 60, 3.7), Case(full(3), 100, 3.79),
        Case(full(3), 150, 3.83), Case(full(4), 50, 1.55), Case(full(5), 24, 4.0), Case(full(5), 70, 4.33),
        Case(full(9), 24, 4.5), Case(full(21), 10, 4.2), Case(full(4, bias=True, threshold=2), 30, 3.9),
    ]),
    "tree": (42, [
        Case(cp.Committee(2), 100, 0.95), Case(cp.Committee(3), 90, 2.92), Case(cp.Committee(3), 300, 3.03),
        Case(cp.Committee(3), 450, 3.05), Case(cp.Committee(4), 200, 1.67), Case(cp.Committee(5), 120, 3.24),
        Case(cp.Committee(5), 300, 3.41), Case(cp.Committee(9), 360, 3.78), Case(cp.Committee(21), 252, 3.87),
        Case(cp.Committee(5, weights="positive"), 150, 1.78),
    ]),
    "parity": (50, [
        Case(cp.Parity(2), 100, 3.55), Case(cp.Parity(2), 400, 3.8), Case(cp.Parity(3), 300, 4.55),
        Case(cp.Parity(5), 200, 5.2), Case(cp.Parity(9), 180, 5.5), Case(cp.Parity(2, wiring="full"), 50, 3.5),
        Case(cp.Parity(3, wiring="full"), 50, 4.2),
    ]),
}  # fmt: skip


def refit(family: str, generations: int, seed: int) -> None:
    """The table is written after each generation, with the mean of the later half of the search."""
    (pace, cases), rows, rng = FAMILIES[family], TABLE[family], np.random.default_rng(seed)
    typical = {name: value / 4 ** sum(rows[name][5:]) for name, value in fitted(family, 4, 250).items()}
    spreads = {name: AMOUNTS.get(name, 0) + SHARES.get(name, 0) * value for name, value in typical.items()}
    spreads = {name: spread for name, spread in spreads.items() if spread}
    move_to, seeds, turns = mover(rows, spreads, cases), count(FIRST_SEED * (seed + 1)), cycle(cases)

    def loss(point: Floats) -> float:
        move_to(point)
        return rng.random() - next(turns).anneal(next(seeds), pace)[0]  # Chance breaks the ties.

    # Outcomes are mostly chance, so the best third count alike and the spreads adapt slowly.
    third = CANDIDATES // 3
    options = {"CMA_recombination_weights": [1] * third + [0] * 2 * third, "popsize": CANDIDATES, "CMA_on": 0.2}
    options |= {"CMA_diagonal": True, "AdaptSigma": False, "seed": seed + 1, "verbose": -9}
    search, means = cma.CMAEvolutionStrategy(np.zeros(3 * len(spreads)), 1, options), []
    for generation in range(generations):
        points = search.ask()
        search.tell(points, [loss(it) for it in points])
        means.append(search.mean.copy())
        move_to(np.mean(means[len(means) // 2 :], axis=0))
        write()
        print(family, generation, *(f"{it.load:.2f}" for it in cases), flush=True)


def mover(rows: dict[str, list[float]], spreads: dict[str, float], cases: list[Case]) -> Callable[[Floats], None]:
    """A point of the search moves each row along its constant, its term in 1/√K and its term in the size."""
    start = {name: np.pad(np.array(row, float), (0, 6 - len(row))) for name, row in rows.items()}
    at = np.array([terms(it.machine.hidden, it.weights) for it in cases])
    directions = np.zeros((3, 6))
    directions[0, 0] = 0.8
    for direction, term in zip(directions[1:], (1, 3), strict=True):
        direction[[0, term]] = np.array([-at[:, term].mean(), 1]) * 0.45 / at[:, term].std()

    def move_to(point: Floats) -> None:
        for (name, spread), move in zip(spreads.items(), point.reshape(-1, 3), strict=True):
            rows[name] = (start[name] + spread * move @ directions).tolist()

    return move_to


def refit_patience(family: str, seed: int, anneals: int = 45) -> None:
    """An anneal counts as lost once its score has risen a tenth more than those of the successes do."""
    rows, seeds, at, rises = TABLE[f"{family} patience"], count(FIRST_SEED * (seed + 1) + FIRST_SEED // 2), [], []
    for case in FAMILIES[family][1]:
        machine = case.machine
        if machine.hidden > 2 and machine.weights == "real" and not machine.bias:
            fit = fitted(f"{family} patience", machine.hidden, case.weights)
            courses = [case.anneal(next(seeds), fit["steps"], LOOKS) for _ in range(anneals)]
            watched = [scores[: int(fit["last_look"])] for is_stored, scores in courses if is_stored]
            rises.append(max(np.max(it / np.minimum.accumulate(it)) for it in watched))
            at.append(terms(machine.hidden, case.weights))
            print(family, "patience", machine.hidden, case.weights, f"{rises[-1]:.2f}", flush=True)
    # Slopes of either sign would let the rise fall below 1 for wide or large machines.
    _, roots, _, sizes, _ = np.transpose(at)
    least, by_width, by_size = 1.1 * nnls(np.column_stack([roots**0, roots, sizes + 1]), rises)[0]
    rows["rise"] = [least + by_size, by_width, 0, by_size]
    write()


def write() -> None:
    """One row to a line, with four digits."""

    def line(name: str, row: list[float]) -> str:
        return f'    "{name}": ' + json.dumps([float(f"{it:.4g}") for it in np.trim_zeros(row, "b") or [0]])

    families = (f'  "{it}": {{\n' + ",\n".join(map(line, rows, rows.values())) + "\n  }" for it, rows in TABLE.items())
    FILE.write_text("{\n" + ",\n".join(families) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), metavar="family", help=", ".join(FAMILIES))
    parser.add_argument("--generations", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.families:
        refit(name, arguments.generations, arguments.seed)
        if f"{name} patience" in TABLE:
            refit_patience(name, arguments.seed)
