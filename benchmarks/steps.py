"""Steps of symmetry breaking: their cost, against a fixed amount of SciPy's work, and the error of their limit."""

import math
import time
from functools import partial

import numpy as np
from scipy.special import log_ndtr
from timing import seconds

import capacitas as cp
from capacitas.text import with_error
from capacitas.theory.rsb import steps as rsb

MACHINES = [
    *(cp.Perceptron(margin=it) for it in (-0.5, -1, -4)),
    *(cp.Committee(math.inf, activation=it) for it in ("relu", "erf", "tanh", "quadratic")),
]
LONGER = 10


def main() -> None:
    baseline = seconds(partial(log_ndtr, np.random.default_rng(0).standard_normal(10**7)), 5)
    print(f"baseline, ten million values of scipy.special.log_ndtr: {baseline:.2f} s")
    for machine in MACHINES:
        print(machine.described)
        start = time.perf_counter()
        for method in ("rs", "lifted-rdt", "1rsb", "2rsb", "full-rsb"):
            # Each builds on those before, so its time is counted from the start.
            found, spent = cp.capacity(machine, method), time.perf_counter() - start
            value = with_error(found.per_weight, found.error)
            print(f"  {method:12}{value:20}{spent:6.1f} s{spent / baseline:6.0f} times")
        longer = rsb.limit(rsb.OneField(machine), LONGER)
        print(
            f"  the limit from {LONGER} steps differs by {(longer.value - found.per_weight) / found.error:+.2f} errors"
        )
        print(f"  unstable from {cp.curve(machine, 0).transitions['rs-unstable'].load:.6f}", flush=True)


if __name__ == "__main__":
    main()
