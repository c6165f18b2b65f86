"""The sums over internal representations, against enumeration and SciPy's orthant probabilities."""

import itertools

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import capacitas as cp
from capacitas.theory.channels import channel_of
from capacitas.theory.replica import orthants
from capacitas.theory.replica.full_average import squared_distance
from capacitas.theory.replica.full_cells import wall_pressures

KINDS = st.sampled_from([cp.Committee, cp.Parity])


def right_signs(machine, label=1):
    every = np.array(list(itertools.product((1, -1), repeat=machine.hidden)))
    return every[machine.output(every) == label]


def covariance(K, ratio):
    return np.eye(K) + (ratio - 1) / K


@given(KINDS, st.integers(1, 7), st.sampled_from([0.01, 1, 30, 3000]), st.integers(0, 99))
def test_independent_units_match_enumeration_even_in_the_far_tail(kind, K, scale, seed):
    log_odds = scale * np.random.default_rng(seed).standard_normal((K, 1))
    signs = right_signs(kind(K))
    terms = special.log_expit(signs * log_odds.T).sum(axis=1)
    log_chance, scores = channel_of(kind(K)).log_chance(log_odds)
    assert log_chance[0] == pytest.approx(special.logsumexp(terms), rel=1e-11, abs=1e-11)
    assert scores[:, 0] == pytest.approx(
        special.softmax(terms) @ (signs > 0) - special.expit(log_odds[:, 0]), abs=1e-10
    )


@pytest.mark.parametrize("ratio", [0.01, 0.3, 1, 4])
@pytest.mark.parametrize("machine", [cp.Committee(3), cp.Parity(2), cp.Parity(3)], ids=repr)
def test_correlated_units_match_scipy(machine, ratio):
    K, runs = machine.hidden, channel_of(machine).right_counts()
    means = np.sort(np.random.default_rng(K).standard_normal((K, 1)), axis=0)
    expected = sum(
        stats.multivariate_normal(cov=covariance(K, ratio) * np.outer(h, h), seed=0).cdf(h * means[:, 0])
        for h in right_signs(machine)
    )
    log_chance, gradient = orthants.log_chance_of_counts(means, runs, ratio, 1)
    assert np.exp(log_chance[0]) == pytest.approx(expected, abs=5e-5)
    moved = orthants.log_chance_of_counts(means + 1e-6 * np.eye(K), runs, ratio, 1)[0]
    assert gradient[:, 0] == pytest.approx((moved - log_chance) / 1e-6, abs=1e-4)


@pytest.mark.parametrize("ratio", [0.05, 3])
def test_a_tiny_chance_keeps_its_digits(ratio):
    means, (variance, shared) = np.array([[-30.0], [4.0]]), covariance(2, ratio)[0]
    spread = mp.sqrt(variance - shared**2 / variance)

    def both_positive(x):
        return mp.npdf(x, -30, mp.sqrt(variance)) * mp.ncdf((4 + shared / variance * (x + 30)) / spread)

    height = both_positive(0)
    expected = mp.log(height * mp.quad(lambda x: both_positive(x) / height, [0, 0.003, 0.03, 0.3, 3]))
    assert expected < -200
    assert orthants.log_chance_of_counts(means, [range(2, 3)], ratio, 1)[0][0] == pytest.approx(
        float(expected), abs=1e-7
    )


@given(KINDS, st.integers(2, 5), st.sampled_from([1, -1]), st.floats(-4, 2), st.integers(0, 99))
def test_the_distance_is_the_least_over_all_right_orthants(kind, K, label, log_ratio, seed):
    fields = np.sort(np.random.default_rng(seed).standard_normal((K, 1)), axis=0)
    whitener = np.linalg.inv(np.linalg.cholesky(covariance(K, np.exp(log_ratio))))
    least = min(optimize.nnls(whitener * h, whitener @ fields[:, 0])[1] for h in right_signs(kind(K), label))
    assert squared_distance(kind(K), fields, np.exp(log_ratio), label)[0] == pytest.approx(least**2, abs=1e-10)


@pytest.mark.parametrize(
    ("machine", "ratio"), [(cp.Committee(3), 0.3), (cp.Parity(3), 0.4), (cp.Parity(2), 1.5)], ids=repr
)
def test_the_averages_over_cells_match_a_plain_grid_of_their_centres(machine, ratio):
    K, share, channel = machine.hidden, 0.25, channel_of(machine)
    means = np.array([[-1.1], [-0.2], [0.9]])[:K]
    values, vectors = np.linalg.eigh(covariance(K, ratio) - share * np.eye(K))
    steps = np.linspace(-6, 6, 41)[np.indices([41] * K).reshape(K, -1)]
    centres, weights = means + vectors * np.sqrt(values) @ steps, special.softmax(-(steps**2).sum(axis=0) / 2)
    expected = []
    for label in channel.shared_input_labels:
        aligned = right_signs(machine, label)[:, :, None] * centres / np.sqrt(share)
        logs = special.log_ndtr(aligned)
        chances = np.exp(logs.sum(axis=1, keepdims=True)) * weights
        terms = logs, np.exp(2 * (stats.norm.logpdf(aligned) - logs))
        expected.append([(chances * it).sum() / chances.sum() for it in terms])
    found = sum(it.means(share, 1) for it in wall_pressures(machine, means, np.ones(1), ratio, 1))
    assert found == pytest.approx(np.mean(expected, axis=0), abs=1e-6)


@pytest.mark.parametrize("top", [0.01, 3, 11, 40])
def test_the_series_for_the_rare_tail_is_the_faddeeva_function(top):
    x, y = np.geomspace(1e-6, 1e5, 60)[None], np.linspace(0, top, 9)
    expected = special.wofz((1j * x - y[:, None]) / 2**0.5) / special.erfcx(x / 2**0.5)
    assert np.abs(orthants._RareTail(np.r_[x, -x], y)[:] - [expected, expected.conj()]).max() < 1e-10
