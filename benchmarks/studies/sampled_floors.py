"""The floors that `descent` reaches by sampling, and checks of them. See docs/proofs/sampled-floors.md."""

import numpy as np
from catalogue import Rows, sized

import capacitas as cp
from capacitas.text import rounded
from capacitas.theory.floors import grids
from capacitas.theory.floors.sampled import driver
from capacitas.theory.floors.sampled.fitting import Plan, fitted
from capacitas.theory.floors.sampled.scoring import STANDARD_ERRORS, score
from studies.floors import floor_of

MACHINES = [
    *(cp.Committee(it) for it in (10, 11, 21, 101)),
    *(cp.Committee(11, margin=it) for it in (0.5, -0.5)),
    cp.DeepCommittee((3, 3)),
    cp.Parity(6),
    *(cp.Committee(it, wiring="full") for it in (4, 5, 9, 21)),
    *(
        cp.Committee(hidden, activation=activation, wiring=wiring)
        for wiring in ("tree", "full")
        for activation in ("relu", "erf")
        for hidden in (4, 10)
    ),
]
THOROUGH = cp.Committee(11), cp.Committee(101), cp.Committee(5, wiring="full")
EXACT = [
    *(cp.Perceptron(margin=it) for it in (0, 0.5)),
    cp.Committee(4, activation="linear"),
    cp.Committee(2, activation="relu"),
]
ON_GRIDS = [cp.Committee(3), cp.Committee(5), cp.Committee(3, wiring="full")]
PATHS = 4096


def sampled(machine: cp.Machine, work: float) -> str:
    return rounded(driver.floor(machine, work).estimate.value, down=True, places=3)


def reached() -> Rows:
    for machine in sized(MACHINES, MACHINES[:1]):
        thorough = sampled(machine, driver.THOROUGH) if machine in THOROUGH else ""
        yield {"Machine": machine.described, "Default": sampled(machine, driver.BRIEF), "Thorough": thorough}


def known() -> Rows:
    for machine in sized(EXACT + ON_GRIDS, EXACT[:1]):
        if machine in EXACT:
            other = {"Exact capacity": f"{cp.capacity(machine).per_weight:.4f}"}
        else:
            other = {"Floor on grids": floor_of(machine, grids.BRIEF)}
        yield {"Machine": machine.described, "Sampled floor": sampled(machine, driver.BRIEF), **other}


def allowance() -> Rows:
    """Score one policy on many small samples, and hold each against the mean of them all."""
    count = sized(40, 2)
    for machine in cp.Committee(5), cp.Committee(5, wiring="full"), cp.Committee(4, activation="erf", wiring="full"):
        rng = np.random.default_rng(0)
        policy = fitted(Plan.first(driver.guide_for(machine), 0.1), 10, 1024, PATHS, rng)
        samples = [score(policy, 1, PATHS, rng) for _ in range(count)]
        values, limits = np.array([(it.values, it.values + it.allowances) for it in samples]).swapaxes(0, 1)
        truth = values.mean(axis=0)
        lows = (STANDARD_ERRORS * (truth - values) / (limits - values).clip(min=1e-12)).reshape(count, -1)
        yield {
            "Machine": machine.described,
            "Its policy bears": f"{1 / machine.hidden / truth.max():.3f}",
            f"Highest of {count} floors": f"{1 / machine.hidden / limits.max(axis=(1, 2, 3)).min():.3f}",
            "Most standard errors by which the highest test was low": f"{lows[:, truth.argmax()].max():.1f}",
        }
