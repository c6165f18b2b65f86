"""The perceptron's verdicts against HiGHS, Cover's formula and exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import capacitas as cp
from capacitas.numerics import rational
from capacitas.training.exact.rounding import proves_certificate


def highs_margin(X, y):
    m, n = X.shape
    constraints = np.column_stack([-X * y[:, None], np.ones(m)])
    return -optimize.milp(-np.eye(n + 1)[-1], constraints=(constraints, -np.inf, 0), bounds=(-1, 1)).fun


def verdict(X, y, **options):
    """Whether the patterns are stored, once the evidence has been checked."""
    fit = cp.train(cp.Perceptron(), X, y, explain=False, **options)
    assert (fit.certified, fit.tolerance) == (True, 0)
    if fit.outcome == "stored":
        assert np.array_equal(np.sign(X @ fit.weights[0]), y)
        return True
    assert fit.outcome == "impossible", fit.notes
    weights = fit.certificate
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1, abs=1e-14)
    assert np.all(np.abs((weights * y) @ X) <= 1e-13 * (weights @ np.abs(X)))
    return False


def degenerate(kind, m, n, rng):
    X = rng.normal(size=(m, n))
    match kind:
        case "integers":
            X = rng.integers(-2, 3, (m, n)).astype(float)
        case "binary":
            X = np.sign(X)
        case "sparse":
            X = (rng.random((m, n)) < 0.3) * rng.integers(1, 3, (m, n)).astype(float)
        case "constant and repeated columns":
            X = np.column_stack([X, X[:, :2], np.ones(m), np.full(m, 3.0), np.zeros(m)])
        case "integer rank":
            X = (rng.integers(-3, 4, (m, n)) @ rng.integers(-3, 4, (n, 2 * n))).astype(float)
        case "a zero row":
            X[m // 2] = 0
    return X


KINDS = [
    "gaussian",
    "integers",
    "binary",
    "sparse",
    "constant and repeated columns",
    "integer rank",
    "a zero row",
]


@settings(max_examples=60)
@pytest.mark.parametrize("kind", KINDS)
@given(st.integers(1, 16), st.floats(0.3, 3.5), st.booleans(), st.booleans(), st.integers(0, 10**6))
def test_verdicts_agree_with_highs(kind, n, load, rescale, certify, seed):
    rng = np.random.default_rng(seed)
    X = degenerate(kind, math.ceil(load * n), n, rng)
    y = rng.choice([-1.0, 1.0], len(X))
    # Powers of two, about 1e±8, keep exact dependences exact.
    scales = 2.0 ** rng.choice([-27, 0, 27], X.shape[1]) if rescale else 1
    assert verdict(X * scales, y, certify=certify) == (highs_margin(X, y) > 1e-7)


@pytest.mark.parametrize("certify", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_columns_scaled_by_1e8_either_way(seed, certify):
    X, y = cp.random_patterns(cp.Perceptron(), inputs=60, load=2, seed=seed)
    scales = np.random.default_rng(seed).choice([1e-8, 1, 1e8], 60)
    assert verdict(X * scales, y, certify=certify) == (highs_margin(X, y) > 1e-7)


@pytest.mark.parametrize("certify", [False, True])
@pytest.mark.parametrize("margin", [1e-6, -1e-6, 1e-10, -1e-10])
@pytest.mark.parametrize("n", [5, 60])
def test_tiny_margins(n, margin, certify):
    # 6n points lie `margin` above a plane and surround its origin. Others, well above it, settle the sign.
    rng = np.random.default_rng(n)
    points = rng.normal(size=(8 * n, n))
    points[:, 0] = np.append(np.full(6 * n, margin), np.ones(2 * n))
    y = rng.choice([-1.0, 1.0], 8 * n)
    X = points @ np.linalg.qr(rng.normal(size=(n, n)))[0] * y[:, None]
    assert verdict(X, y, certify=certify) == (margin > 0)


@pytest.mark.parametrize("certify", [False, True])
def test_three_culprits_among_separable_patterns_are_named(certify):
    X = np.random.default_rng(0).integers(-9, 10, (300, 200)).astype(float)
    X[250], y = -X[3] - 2 * X[77], np.ones(300)
    assert not verdict(X, y, certify=certify)
    certificate = cp.train(cp.Perceptron(), X, y, certify=certify).certificate
    np.testing.assert_allclose(certificate[[3, 77, 250]], [0.25, 0.5, 0.25], rtol=1e-12)


@pytest.mark.parametrize(("bias", "m"), [(False, 17), (False, 23), (True, 23)])
def test_the_stored_fraction_is_covers(bias, m):
    machine = cp.Perceptron(bias=bias)
    fits = [cp.train(machine, *cp.random_patterns(machine, inputs=10, patterns=m, seed=s)) for s in range(500)]
    assert {fit.outcome for fit in fits} == {"stored", "impossible"}
    stored = sum(fit.outcome == "stored" for fit in fits)
    assert stats.binomtest(stored, 500, cp.probability(machine, inputs=10, patterns=m).value).pvalue > 0.005


def test_repeated_and_constant_columns_are_certified_past_the_rational_limit():
    X, y = cp.random_patterns(cp.Perceptron(), inputs=320, load=2.6)
    X = np.column_stack([X, X[:, 0], -4 * X[:, 1], np.full((len(X), 3), [0, 0.1, -7])])
    assert not verdict(X, y, certify=True)


def test_very_many_patterns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 30))
    y = np.sign(X @ rng.normal(size=30))
    assert verdict(X, y, certify=True)
    y[12_345] *= -1
    assert not verdict(X, y, certify=True)


def test_certify_never_calls_separable_patterns_impossible():
    # Separable, but only by weights whose fields float64 cannot resolve.
    X, y = np.array([[1, 1], [1, 1 + 2.0**-52]]), np.array([1.0, -1.0])
    assert cp.train(cp.Perceptron(), X, y, certify=True).outcome != "impossible"


def test_a_spent_budget_is_no_verdict():
    X, y = cp.random_patterns(cp.Perceptron(), inputs=100, load=2)
    assert cp.train(cp.Perceptron(), X, y, max_steps=1).outcome == "undecided"


@given(st.integers(1, 5), st.integers(1, 12), st.integers(0, 10**6))
def test_the_rational_simplex_gives_exact_evidence(n, m, seed):
    rows = np.random.default_rng(seed).integers(-2, 3, (m, n)) * 0.1
    separates, vector = rational.gordan_alternative(rows, lambda: True)
    exact = np.vectorize(Fraction)(rows)
    if separates:
        assert min(exact @ vector) > 0
    else:
        assert min(vector) >= 0 < max(vector)
        assert not (vector @ exact).any()


def test_the_ball_proof_refuses_a_near_miss():
    rows, weights = np.array([[1.0, 0], [-1, 1e-17], [0, 1]]), np.array([1, 1, 1e-18])
    assert not proves_certificate(rows, weights, np.array([0, 2]))
    assert proves_certificate(np.array([[1.0, 0], [0, 1], [-1, -1]]), np.ones(3), np.array([0, 1]))
