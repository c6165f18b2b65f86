"""Random rules, which the timings of `bracket` and of the theory share."""

import numpy as np

import capacitas as cp

RULE_UNITS = 7, 9, 12


def random_rule(hidden: int) -> cp.Machine:
    return cp.BooleanMachine(hidden, "".join(map(str, np.random.default_rng(hidden).integers(2, size=2**hidden))))
