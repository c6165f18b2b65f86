"""The default trainer where one of the others used to be clearly better. Storage is checked without the package."""

import numpy as np
import pytest
from scipy import special

import capacitas as cp
from capacitas.training.channels import compiled_channel
from capacitas.training.channels.arrays import any_sum, by_tiles


def gelu(fields):
    return fields * special.ndtr(fields)


FUNCTIONS = {"relu": lambda h: np.maximum(h, 0), "tanh": np.tanh, "erf": special.erf, gelu: gelu}


def stores(fit, X, y):
    K, fields = fit.machine.hidden, (X @ fit.weights.T + fit.biases) / np.linalg.norm(fit.weights, axis=1)
    return (y * (FUNCTIONS[fit.machine.activation](fields) @ np.where(np.arange(K) < K / 2, 1, -1)) > 0).all()


@pytest.mark.parametrize(
    ("hidden", "inputs", "load", "options"),
    [
        (64, 40, 1.5, {"activation": "relu"}),
        (128, 10, 1.5, {"activation": "relu", "bias": True}),
        (256, 10, 1.0, {"activation": "relu"}),
        (32, 20, 2.3, {"activation": "tanh"}),
        (32, 20, 2.3, {"activation": "erf", "bias": True}),
        (48, 10, 1.2, {"activation": gelu}),
    ],
)
def test_the_first_anneal_stores_a_wide_machine(hidden, inputs, load, options):
    machine = cp.Committee(hidden, wiring="full", **options)
    X, y = cp.random_patterns(machine, inputs=inputs, load=load)
    assert stores(cp.train(machine, X, y, max_steps=250), X, y)


def test_a_wide_vote_keeps_its_pace_with_a_margin():
    machine = cp.Committee(127, wiring="full", margin=0.01)
    X, y = cp.random_patterns(machine, inputs=10, load=2, seed=1000)
    fit = cp.train(machine, X, y, max_steps=250, seed=1000)
    fields = X @ fit.weights.T / np.linalg.norm(fit.weights, axis=1)
    assert ((y[:, None] * fields > 0.01).sum(axis=1) >= 64).all()


@pytest.mark.parametrize(
    ("machine", "inputs", "load", "weaker"),
    [
        (cp.Committee(3, activation="erf", bias=True), 120, 2.0, "tap"),
        (cp.Committee(4, wiring="full", activation="relu"), 30, 1.8, "l-bfgs"),
    ],
)
def test_the_default_stores_what_only_one_of_its_trainers_can(machine, inputs, load, weaker):
    X, y = cp.random_patterns(machine, inputs=inputs, load=load)
    assert stores(cp.train(machine, X, y, max_steps=1000), X, y)
    assert cp.train(machine, X, y, max_steps=1000, trainer=weaker).errors > 0


@pytest.mark.parametrize("cut", [0.0, 0.9])
def test_a_cut_is_a_covariance_of_the_noise(cut):
    """Linear units have an exact answer: P = Φ(y a·h / √(aᵀCa)), and the scores are C ∂ ln P / ∂h."""
    channel, a = cp.Committee(5, activation="linear").channel, np.array([1, 1, 1, -1, -1])
    fields, y = np.random.default_rng(0).normal(size=(5, 8)) / 3, np.resize([1.0, -1.0], 8)
    covariance, noise = np.eye(5) - cut * np.outer(a, a) / 5, np.ones((5, 8))
    spread = np.sqrt(a @ covariance @ a)
    z = y * (a @ fields) / spread
    expected = np.outer(covariance @ a, y * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / special.ndtr(z)) / spread
    compiled = by_tiles(compiled_channel(channel)._replace(common_cut=cut), y, 5, firmness=1.0)
    np.testing.assert_allclose(any_sum(channel, y, 1.0, fields, noise, cut)[0], expected, atol=1e-9)
    np.testing.assert_allclose(compiled(fields, noise)[0], expected, atol=1e-3)


def test_binary_weights_are_enumerated_where_message_passing_misses_them():
    machine = cp.Parity(3, weights="binary")
    X, y = cp.random_patterns(machine, inputs=21, patterns=17, seed=0)
    fit = cp.train(machine, X, y)
    assert np.array_equal(np.sign(X @ fit.weights.T).prod(axis=1), y)
    assert cp.train(machine, X, y, trainer="reinforced", max_steps=fit.steps).errors > 0
