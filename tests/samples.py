"""Machines, seeded data and second routes that several files of tests share."""

from functools import partial

import numpy as np
from scipy.optimize import milp

from capacitas.model.machines import build

CLASSIC_MACHINES = {
    name: partial(build, name)
    for name in ("perceptron", "tree-committee", "full-committee", "tree-parity", "full-parity")
}


def gaussian(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def clusters(sizes, inputs, radius):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return gaussian(len(sizes), inputs)[groups] + radius * gaussian(len(groups), inputs, seed=1), groups


def agrees(value, low, high):
    """Within about four standard errors."""
    return abs(value - (low + high) / 2) <= high - low


def is_separable(X, y, bias):
    A = (np.column_stack([X, np.ones(len(X))]) if bias else X) * y[:, None]
    A = A / np.maximum(np.abs(A).max(axis=0), 1e-300)
    m, n = A.shape
    most, constraints = np.append(np.ones(n), np.inf), (np.column_stack([-A, np.ones(m)]), -np.inf, 0)
    # With no whole unknowns this is HiGHS's linear program, without the overhead of `linprog`.
    return -milp(-np.eye(n + 1)[n], constraints=constraints, bounds=(-most, most)).fun > 1e-9
