"""Steps of `tap`, against two BLAS passes over the same float32 data for each."""

from functools import partial

import numpy as np
import pytest
from catalogue import sized

import capacitas as cp
from capacitas.trials.trial import Job, Point, Settings, run_job

# Each above its capacity, so that a run spends its whole budget.
CASES = {
    "tree 3": (cp.Committee(3), 600, 3.4),
    "tree 3, 3000 weights": (cp.Committee(3), 3000, 3.4),
    "parity 2": (cp.Parity(2), 600, 4.3),
    "multiplexer": (cp.BooleanMachine(3, "00110101"), 600, 3.6),
    "`tanh` tree 4": (cp.Committee(4, activation="tanh"), 600, 2.8),
    "the same with `np.tanh`": (cp.Committee(4, activation=np.tanh), 600, 2.8),
}


@pytest.mark.parametrize("name", CASES)
def test_steps(timed, name):
    machine, inputs, load = CASES[name]
    X, y = cp.random_patterns(machine, inputs=sized(inputs, 120), load=load)
    table, weights, scores = X.astype(np.float32), *(np.ones(it, np.float32) for it in X.shape[::-1])
    steps = sized(1000, 250)

    def passes():
        for _ in range(steps):
            table @ weights, scores @ table

    train = partial(cp.train, machine, X, y, trainer="tap", max_steps=steps, explain=False)
    fit = timed(name, train, rounds=3 if inputs < 1000 else 1, against=("BLAS", passes), data_bytes=X.nbytes)
    assert fit.steps == steps
    assert 0 < fit.errors == np.count_nonzero(fit.network.forward(X) != y) < 0.4 * len(y)


def test_sweep(timed, tmp_path):
    machine, trials, steps, stores = cp.Parity(2), sized(200, 4), 2000, (tmp_path / f"{it}.db" for it in range(9))
    job = Job(Point(Settings(machine, "tap", steps, "gaussian", 0), 150, 750), tuple(range(trials)), False)
    found = timed(
        f"`sweep` of {trials} trials",
        lambda: cp.sweep(
            machine, inputs=150, loads=5, instances=trials, max_steps=steps, workers=1, store=next(stores)
        ),
        against=("loops", partial(run_job, job)),
    )
    assert [it.undecided for it in found.points] == [trials]
