"""What every trainer owes its user, and what the driver owes every trainer."""

import os
import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import capacitas as cp

MACHINES = [
    cp.Perceptron(),
    *(kind(K, wiring=wiring) for kind in (cp.Committee, cp.Parity) for K in (2, 3, 4) for wiring in ("tree", "full")),
]
HEURISTICS = ["tap", "annealed-least-action", "least-action", "gradient"]
# Those for sign units of real weights. test_training_options.py walks every trainer through every option.
TRAINERS = [*HEURISTICS, "exact", "tap-and-exact"]


def stores(fit, X, y):
    """Checked as a user would, without the package."""
    signs = np.sign(np.asarray(X, dtype=float) @ fit.weights.T + fit.biases)
    outputs = signs.prod(1) if isinstance(fit.machine, cp.Parity) else np.sign(signs.sum(1))
    return fit.outcome == "stored" and fit.errors == 0 and np.array_equal(outputs, y)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("machine", MACHINES, ids=repr)
def test_every_trainer_stores_an_easy_problem_the_same_way_twice(machine, trainer):
    X, y = cp.random_patterns(machine, inputs=23, load=0.45, seed=1)
    fit, again = (cp.train(machine, X, y, trainer=trainer, seed=3, certify=True) for _ in range(2))
    assert stores(fit, X, y)
    assert (fit.certified, fit.certificate, fit.trainer) == (True, None, trainer)
    assert not fit.weights[~machine.mask(23)].any()
    assert np.array_equal(fit.weights, again.weights)
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).weights, fit.weights)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("steps", [1, 37])
def test_a_spent_budget_is_undecided_and_repeats(trainer, steps):
    machine = cp.Committee(3)
    X, y = cp.random_patterns(machine, inputs=60, load=4.5)
    fit, again = (cp.train(machine, X, y, trainer=trainer, max_steps=steps) for _ in range(2))
    assert (fit.outcome, fit.steps, fit.certificate, fit.certified) == ("undecided", steps, None, False)
    assert fit.errors == np.count_nonzero(np.sign(np.sign(X @ fit.weights.T).sum(1)) != y) > 0
    assert np.array_equal(fit.weights, again.weights)


def test_seeds_differ_and_time_alone_is_a_budget():
    X, y = cp.random_patterns(cp.Committee(3), inputs=90, load=5)
    first, second = (cp.train(cp.Committee(3), X, y, seed=seed, max_seconds=0.05) for seed in (0, 1))
    assert first.outcome == second.outcome == "undecided"
    assert cp.train(cp.Committee(3), X, y, max_seconds=1e-9).outcome == "undecided"
    assert not np.array_equal(*(cp.train(cp.Committee(3), X, y, seed=s, max_steps=9).weights for s in (0, 1)))


@pytest.mark.parametrize(
    ("machine", "inputs", "load"),
    [
        (cp.Committee(3), 450, 2.95),
        (cp.Committee(5), 200, 3.25),
        (cp.Committee(9), 200, 3.55),
        (cp.Committee(31), 620, 3.5),
        (cp.Committee(4), 200, 1.5),
        (cp.Committee(3, wiring="full"), 50, 3.55),
        (cp.Parity(2), 200, 3.6),
        (cp.Parity(2, wiring="full"), 50, 3.2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("ensemble", ["gaussian", "binary"])
def test_the_default_trainer_comes_near_capacity(machine, inputs, load, ensemble):
    problems = [cp.random_patterns(machine, inputs=inputs, load=load, ensemble=ensemble, seed=s) for s in range(3)]
    assert sum(stores(cp.train(machine, X, y, max_steps=9000), X, y) for X, y in problems) >= 2


def awkward(name, rng):
    """Patterns that a tree of three units can store, in a form that trips naive code."""
    X, y = rng.normal(size=(200, 100)), rng.choice([-1, 1], 200)
    match name:
        case "scaled columns":
            X *= 10.0 ** rng.uniform(-8, 8, 100)
        case "scaled rows":
            X *= 10.0 ** rng.uniform(-8, 8, (200, 1))
        case "huge":
            X *= 1e300
        case "tiny":
            X *= 1e-300
        case "offset":
            X += 1e6
        case "dependent columns":
            X[:, 1], X[:, 2], X[:, 40], X[:, 41] = X[:, 0], 0, 7, X[:, 42] - 3 * X[:, 43]
        case "low rank":
            X = X[:, :25] @ rng.normal(size=(25, 100))
        case "a zero block":
            X, y = X[:25], y[:25]
            X[:, :34] = 0
        case "some zero blocks":
            X[:10, :34] = X[10:20, 34:67] = 0
        case "duplicates":
            X, y = np.tile(X, (3, 1)), np.tile(y, 3)
        case "few patterns":
            X, y = X[:5], y[:5]
        case "one pattern":
            X, y = X[:1], y[:1]
        case "one label":
            y[:] = -1
        case "int8":
            X = np.where(X > 0, 127, -128).astype(np.int8)
        case "bool":
            X = X > 0
        case "float32, by columns":
            X = np.asfortranarray(X, dtype=np.float32)
        case "lists":
            X, y = X.tolist(), y.tolist()
    return X, y


@pytest.mark.parametrize("trainer", ["tap", "annealed-least-action"])
@pytest.mark.parametrize(
    "name",
    [
        *("scaled columns", "scaled rows", "huge", "tiny", "offset", "dependent columns", "low rank"),
        *("a zero block", "some zero blocks", "duplicates", "few patterns", "one pattern", "one label"),
        *("int8", "bool", "float32, by columns", "lists"),
    ],
)
def test_awkward_patterns(name, trainer):
    X, y = awkward(name, np.random.default_rng(0))
    before = np.array(X)
    assert stores(cp.train(cp.Committee(3), X, y, trainer=trainer, certify=True), X, y)
    assert np.array_equal(X, before)


@given(
    st.sampled_from(MACHINES),
    st.sampled_from(HEURISTICS),
    st.integers(4, 40),
    st.integers(1, 70),
    st.integers(0, 99),
)
def test_errors_are_those_of_the_weights_on_any_shape(machine, trainer, inputs, patterns, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-1, 2, (patterns, inputs)), rng.choice([-1, 1], patterns)
    fit = cp.train(machine, X, y, trainer=trainer, max_steps=60)
    assert fit.errors == np.count_nonzero(machine.forward(fit.weights, X) != y)
    assert (fit.outcome == "stored") == (fit.errors == 0)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_bias_stores_what_no_bias_can(trainer):
    X, y = np.array([[0.0], [1], [2], [3], [4]]), [1, 1, -1, -1, 1]
    assert cp.train(cp.Parity(2, wiring="full"), X, y).outcome == "impossible"
    assert stores(cp.train(cp.Parity(2, wiring="full", bias=True), X, y, trainer=trainer), X, y)


@pytest.mark.parametrize("machine", [cp.Committee(5), cp.Parity(2, wiring="full", bias=True)], ids=repr)
def test_a_contradiction_is_impossible_at_any_size(machine):
    X, y = cp.random_patterns(machine, inputs=300, load=1)
    X[200], y[200] = X[17], -y[17]
    fit = cp.train(machine, X, y)
    assert (fit.outcome, fit.certificate.patterns, len(fit.certificate)) == (
        "impossible",
        (17, 200),
        machine.hidden,
    )
    assert "17 and 200" in str(fit)


def test_users_trainers():
    X, y = cp.random_patterns(cp.Perceptron(), inputs=20, load=1)

    def pseudo_inverse(problem):
        return np.linalg.lstsq(problem.patterns, problem.labels)[0][None]

    def guess(problem):
        while True:
            yield problem.rng.normal(size=(1, 20))

    fit = cp.train(cp.Perceptron(), X, y, trainer=pseudo_inverse)
    assert (stores(fit, X, y), fit.trainer, fit.steps) == (True, "pseudo_inverse", 1)
    fit = cp.train(cp.Perceptron(), X, y, trainer=guess, max_steps=30)
    assert (fit.outcome, fit.steps) == ("undecided", 30)
    with pytest.raises(cp.BadInputError, match=r"shape \(1, 20\)"):
        cp.train(cp.Perceptron(), X, y, trainer=lambda problem: np.ones((2, 20)))
    with pytest.raises(cp.BadInputError, match="zero outside"):
        cp.train(cp.Committee(3), X, y, trainer=lambda problem: np.ones((3, 20)))


def test_a_sign_that_rounding_made_is_not_stored():
    X, weights = [[0.1, 0.2, -0.3]], [[1, 1, 1]]
    assert cp.Perceptron().stores(weights, X, [1])
    fit = cp.train(cp.Perceptron(), X, [1], trainer=lambda _: weights)
    assert (fit.outcome, fit.errors) == ("undecided", 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": [0, 1, 1]}, r"2 \* labels - 1"),
        ({"labels": [1, 1]}, "2 labels for 3"),
        ({"patterns": [[1, 2, np.inf]] * 3}, r"patterns\[0, 2\] is inf"),
        ({"patterns": np.ones((3, 2))}, "inputs must be"),
        ({"patterns": np.ones((0, 3)), "labels": []}, "number of patterns"),
        ({"machine": cp.Parity(10**6, wiring="full")}, "for training"),
        ({"trainer": "TAP"}, "did you mean 'tap'"),
        ({"max_steps": 0}, "max_steps"),
        ({"max_seconds": -1}, "max_seconds"),
        ({"seed": -1}, "seed"),
        ({"certify": "yes"}, "True or False"),
        ({"trainer": "exact", "patterns": np.eye(3, 300)}, "at most 100 weights"),
    ],
)
def test_bad_requests(change, cause):
    request = {"machine": cp.Committee(3), "patterns": np.eye(3) + 1, "labels": [1, -1, 1]}
    with pytest.raises(cp.CapacitasError, match=cause):
        cp.train(**request | change)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("machine", [cp.Committee(3), cp.Parity(2, wiring="full", bias=True)], ids=repr)
def test_working_memory_is_within_twice_the_input(machine, precision):
    X, y = cp.random_patterns(machine, inputs=450, load=3)
    X = X.astype(precision)
    cp.train(machine, X[:50], y[:50], max_steps=2)
    tracemalloc.start()
    cp.train(machine, X, y, max_steps=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_threads_do_not_disturb_each_other():
    X, y = cp.random_patterns(cp.Committee(3), inputs=90, load=3.5)

    def weights(trainer):
        return cp.train(cp.Committee(3), X, y, trainer=trainer, max_steps=500).weights

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(weights, HEURISTICS * 2)), list(map(weights, HEURISTICS * 2)))


@pytest.mark.parametrize("trainer", ["tap", "exact"])
def test_ctrl_c_ends_a_run_that_has_no_end(trainer):
    X, y = cp.random_patterns(cp.Committee(3), inputs=90, load=3.6)
    cp.train(cp.Committee(3), X, y, trainer=trainer, max_steps=1)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        cp.train(cp.Committee(3), X, y, trainer=trainer, max_steps=10**12)
    for thread in threading.enumerate():
        if thread.name.startswith("capacitas"):
            thread.join(30)
            assert not thread.is_alive()
