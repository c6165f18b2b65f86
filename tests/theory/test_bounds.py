"""The float64 bounds against published values, and against routes that share no code with them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import capacitas as cp
from capacitas.theory.channels.laws import order_statistic_law

kinds = st.sampled_from([cp.Committee, cp.Parity])
widths = st.one_of(st.integers(1, 60), st.floats(1, 12).map(lambda power: int(10**power)))


def bound(machine, method):
    return cp.capacity(machine, method).per_weight


@pytest.mark.parametrize(
    ("machine", "method", "value", "tolerance"),
    [
        (cp.Perceptron(), "gardner", 2, 0),
        # Stojnic 2023a, Table 1.
        (cp.Committee(1), "rdt", 2, 1e-12),
        (cp.Committee(3), "rdt", 4.025, 5e-4),
        (cp.Committee(5), "rdt", 5.769, 5e-4),
        (cp.Committee(1), "counting", 2, 0),
        (cp.Committee(3), "counting", 5.421, 1e-3),
        (cp.Committee(5), "counting", 6.425, 1e-3),
        # Computed apart from this package.
        (cp.Committee(2), "rdt", 1, 1e-12),
        (cp.Committee(4), "rdt", 2.19194902709309, 1e-12),
        (cp.Committee(1001), "rdt", 142.903615507, 1e-6),
        (cp.Committee(3), "lifted-rdt", 3.4545645577, 1e-8),
        (cp.Committee(7), "lifted-rdt", 4.3949342025, 1e-8),
        (cp.Committee(1001), "lifted-rdt", 8.610627, 1e-5),
        (cp.Parity(2), "rdt", 5.5038767878, 1e-8),
        (cp.Parity(2), "lifted-rdt", 4.0643020020, 1e-7),
        (cp.Parity(3), "rdt", 10.3735261032, 1e-8),
        (cp.Parity(3), "lifted-rdt", 4.9975437556, 1e-7),
    ],
)
def test_known_values(machine, method, value, tolerance):
    assert abs(bound(machine, method) - value) <= tolerance


@pytest.mark.parametrize("K", [3, 4, 9, 10, 500, 10**4 + 1, 10**6])
def test_rdt_equals_the_incomplete_beta_integral(K):
    r = K // 2 + 1

    def integrand(t):
        return K * t**2 * stats.norm.pdf(t) * special.betainc(K - r, r, special.ndtr(-t))

    mean = integrate.quad(integrand, 0, 16 / math.sqrt(K), epsabs=0, epsrel=1e-11)[0]
    assert bound(cp.Committee(K), "rdt") == pytest.approx(1 / mean, rel=1e-10)


@pytest.mark.parametrize("K", [2, 3, 10, 1000, 10**6])
def test_parity_bounds_equal_integrals_of_the_survival_function(K):
    def mean_of(derivative, end):
        # E f(t) − f(0) = ∫ f′(t) P(smallest |g| > t) dt, on the half of the patterns that are wrong.
        def integrand(t):
            return derivative(t) * math.exp(K * math.log1p(-math.erf(t / math.sqrt(2)))) / 2

        return integrate.quad(integrand, 0, min(end, 7, 60 / K), epsabs=0, epsrel=1e-12)[0]

    lifted = cp.capacity(cp.Parity(K), "lifted-rdt")
    w = lifted.parameters["w"]
    transform = 1 + mean_of(lambda t: -w * t * math.exp(-w * t * t / 2), 12 / math.sqrt(w))
    assert bound(cp.Parity(K), "rdt") == pytest.approx(1 / mean_of(lambda t: 2 * t, 7), rel=1e-10)
    assert lifted.per_weight == pytest.approx(math.log1p(w) / (-2 * math.log(transform)), rel=1e-10)


@pytest.mark.parametrize("kind", [cp.Committee, cp.Parity])
@pytest.mark.parametrize("K", range(1, 8))
def test_shortfall_is_the_distance_that_the_forward_pass_defines(kind, K):
    machine, fields = kind(K), np.random.default_rng(K).normal(size=(300, K))
    signs = np.array(list(itertools.product([-1, 1], repeat=K)))
    right = signs[machine.output(signs) == 1]
    nearest = (np.minimum(fields[:, None] * right, 0) ** 2).sum(axis=2).min(axis=1)
    np.testing.assert_allclose((order_statistic_law(machine).shortfall(fields) ** 2).sum(axis=1), nearest, rtol=1e-14)


@pytest.mark.parametrize("kind", [cp.Committee, cp.Parity])
@pytest.mark.parametrize("K", [2, 3, 4, 7, 12, 31])
def test_bounds_agree_with_sampled_distances(kind, K):
    machine = kind(K)
    z = (order_statistic_law(machine).shortfall(np.random.default_rng(K).normal(size=(300_000, K))) ** 2).sum(axis=1)
    assert abs(z.mean() - 1 / bound(machine, "rdt")) < 4 * stats.sem(z)
    lifted = cp.capacity(machine, "lifted-rdt")
    w = lifted.parameters["w"]
    weights = np.exp(-w * z / 2)
    assert abs(weights.mean() - (1 + w) ** (-0.5 / lifted.per_weight)) <= 4 * stats.sem(weights)


@pytest.mark.parametrize("K", [1, 2])
@pytest.mark.parametrize("w", [1e-12, 1e-3, 0.9, 50, 1e9])
def test_integrals_match_the_closed_form_for_independent_units(K, w):
    law = order_statistic_law(cp.Committee(K))
    assert law.mean().value == pytest.approx(K / 2, rel=1e-14)
    expected = -2 * K * math.log1p(math.expm1(-math.log1p(w) / 2) / 2)
    assert law.rate(w).value == pytest.approx(expected, rel=1e-13, abs=0)


@given(kinds, widths, st.floats(-8, 30))
def test_no_w_beats_the_reported_one(kind, K, log10_w):
    w = 10**log10_w
    other = math.log1p(w) / order_statistic_law(kind(K)).rate(w).value
    assert other >= bound(kind(K), "lifted-rdt") * (1 - 1e-13)


@given(kinds, widths)
def test_small_w_gives_the_plain_bound(kind, K):
    w = 1e-12
    assert math.log1p(w) / order_statistic_law(kind(K)).rate(w).value == pytest.approx(bound(kind(K), "rdt"), rel=1e-10)


@given(widths.filter(lambda K: K > 1))
def test_counting_bound_solves_its_equation_for_every_machine(K):
    machines = [kind(K, wiring=wiring) for kind in (cp.Committee, cp.Parity) for wiring in ("tree", "full")]
    (load,) = {bound(machine, "counting") for machine in machines}
    x = 1 / (load * K)
    assert x < 0.5
    assert K * (special.entr(x) - special.xlog1py(1 - x, -x)) == pytest.approx(math.log(2), rel=1e-13)


def test_every_small_width_is_ordered_and_grows():
    for kind, step in ((cp.Committee, 2), (cp.Parity, 1)):
        surveys = [cp.survey(kind(K), methods=["counting", "rdt", "lifted-rdt"]) for K in range(1, 81)]
        for survey in surveys:
            assert survey["lifted-rdt"].per_weight == survey.tightest.per_weight
        for narrow, wide in zip(surveys, surveys[step:], strict=False):
            assert all(wide[result.method].per_weight > narrow[result.method].per_weight for result in wide.results)


def test_rdt_beats_counting_for_odd_widths_only_up_to_five():
    beats = [K for K in range(3, 100, 2) if bound(cp.Committee(K), "rdt") < bound(cp.Committee(K), "counting")]
    assert beats == [3, 5]


@pytest.mark.parametrize("K", [10**12, 10**20, 10**60])
def test_wide_limits(K):
    assert bound(cp.Committee(K - 1), "rdt") == pytest.approx(math.sqrt(72 * K / math.pi), rel=1e-5)
    assert bound(cp.Parity(K), "rdt") == pytest.approx(2 * K**2 / math.pi, rel=1e-10)


def test_lifted_bound_at_three_units_by_nested_quadrature():
    def lifted(w):
        def damped(u):
            return math.exp(-(1 + w) * u * u / 2) / math.sqrt(2 * math.pi)

        def outer(t):
            return 6 * damped(t) * special.ndtr(-t) * (0.5 + integrate.quad(damped, 0, t)[0])

        return math.log1p(w) / (-2 * math.log(0.5 + integrate.quad(outer, 0, 10, epsabs=1e-13)[0]))

    least = optimize.minimize_scalar(lifted, bounds=(1, 20), options={"xatol": 1e-7})
    result = cp.capacity(cp.Committee(3), "lifted-rdt")
    assert result.per_weight == pytest.approx(least.fun, rel=1e-11)
    assert result.parameters["w"] == pytest.approx(least.x, rel=1e-5)
