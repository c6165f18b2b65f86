"""The size and the power of `geometry`'s tests, for every number that has one."""

from functools import partial
from pathlib import Path

import numpy as np
from catalogue import Rows, sized
from numpy.random import Generator

import capacitas as cp
from capacitas.representations.geometry.results import COMPARED

Recording = tuple[np.ndarray, np.ndarray]
HEADINGS = {"capacity": "Capacity", "mean_field_capacity": "Mean-field", "radius": "Radius", "dimension": "Dimension"}


def spikes(rng: Generator, trials: int, tuning: float, classes: int = 5, neurons: int = 50) -> Recording:
    """New trials of one population of Poisson neurons, which share a gain in each trial."""
    fixed, groups = np.random.default_rng(1), np.arange(classes * trials) % classes
    rates = np.exp(fixed.normal(1, 0.5, neurons) + tuning * fixed.standard_normal((classes, neurons)))
    return rng.poisson(rates[groups] * np.exp(rng.normal(0, 0.15, (len(groups), 1)))), groups


def compared(rng: Generator, first: Recording, second: Recording) -> cp.Difference:
    patterns, groups = {"a": first[0], "b": second[0]}, {"a": first[1], "b": second[1]}
    return cp.geometry(patterns, groups, null=False, seed=int(rng.integers(10**6))).difference("a", "b")


def of_halves(rng: Generator, X: np.ndarray, groups: np.ndarray) -> cp.Difference:
    members = [rng.permutation(np.flatnonzero(groups == it)) for it in np.unique(groups)]
    first, second = (np.sort(np.concatenate([it[half::2] for it in members])) for half in (0, 1))
    return compared(rng, (X[first], groups[first]), (X[second], groups[second]))


def of_areas(rng: Generator, *tunings: float) -> cp.Difference:
    """Two areas in the same trials, which share two thirds of their noise."""
    groups, centers = np.arange(60) % 5, np.random.default_rng(1).standard_normal((5, 50))
    shared = rng.standard_normal((60, 50))
    areas = ((it * centers[groups] + shared + 0.7 * rng.standard_normal((60, 50)), groups) for it in tunings)
    return compared(rng, *areas)


CASES = {
    "random halves": lambda rng: of_halves(rng, *spikes(rng, 24, 0.3)),
    "halves, 2 classes": lambda rng: of_halves(rng, *spikes(rng, 40, 0.3, 2, 40)),
    "halves, crowded": lambda rng: of_halves(rng, *spikes(rng, 50, 0.1, 6, 35)),
    "30 trials against 10": lambda rng: compared(rng, spikes(rng, 30, 0.3), spikes(rng, 10, 0.3)),
    "paired": lambda rng: of_areas(rng, 0.8, 0.8),
    "untuned, against control": lambda rng: cp.geometry(
        *spikes(rng, 12, 0, neurons=60), seed=int(rng.integers(10**6))
    ).difference(),
    "**tuning +20%**": lambda rng: compared(rng, spikes(rng, 12, 0.36), spikes(rng, 12, 0.3)),
    "**paired, tuning +12.5%**": lambda rng: of_areas(rng, 0.9, 0.8),
}


def size_and_power(*recordings: str) -> Rows:
    """A recording is FILE.npz:COUNTS:CLASSES, with :BIN after it if the counts have bins."""
    cases, runs = dict(CASES), sized(40, 1)
    for path, counts, classes, *bins in (it.split(":") for it in recordings):
        with np.load(path) as file:
            X = file[counts][(..., *map(int, bins))]
            cases[f"halves, {Path(path).stem}"] = partial(of_halves, X=X, groups=file[classes])
    for seed, (name, draw) in enumerate(cases.items()):
        found = [draw(np.random.default_rng([seed, run])) for run in range(runs)]
        counts = {key: sum(_is_significant(getattr(it, key)) for it in found) for key in COMPARED}
        row = {f"Significant, of {runs}": name} | {heading: counts.pop(key) for key, heading in HEADINGS.items()}
        yield row | {"Others, at most": max(counts.values())}


def _is_significant(contrast: cp.Contrast | None) -> bool:
    return contrast is not None and contrast.p_value is not None and contrast.p_value < 0.05
