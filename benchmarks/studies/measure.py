"""How often the 95% intervals of `measure` hold the capacity, on data for which it is known."""

import math

import numpy as np
from catalogue import Rows, sized

import capacitas as cp


def _with_twins(rng: np.random.Generator) -> np.ndarray:
    X = rng.standard_normal((20, 50))
    return np.vstack([X, X[:2]])


def _twins_capacity() -> float:
    """Of 22 points on 50 inputs, m are stored unless they hold a pair of twins with opposite labels."""
    sizes = np.arange(4, 23)
    chances = [1 - math.perm(m, 2) / math.perm(22, 2) + math.perm(m, 4) / math.perm(22, 4) / 4 for m in sizes]
    return float(np.interp(-0.5, -np.array(chances), sizes)) / 50


def coverage() -> Rows:
    runs = sized(100, 1)
    for name, (draw, truth) in {
        "40 points, 80 inputs": (lambda rng: rng.standard_normal((40, 80)), 2),
        "1000 points, 3 inputs": (lambda rng: rng.standard_normal((1000, 3)), 2),
        "rank 10, 100 inputs": (lambda rng: rng.standard_normal((1000, 10)) @ rng.standard_normal((10, 100)), 0.2),
        "4 orthogonal points": (lambda _: np.eye(4), 2),
        "20 points, two repeated": (_with_twins, _twins_capacity()),
    }.items():
        found = [cp.measure(cp.Perceptron(), draw(np.random.default_rng(it)), seed=it, workers=1) for it in range(runs)]
        yield {
            "Data": name,
            f"Covered, of {runs}": sum(it.low <= truth <= it.high for it in found),
            "Bias": f"{np.mean([it.per_weight for it in found]) / truth - 1:+.1%}",
        }
