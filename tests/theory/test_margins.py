"""Margins, coding levels and binary weights."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq, linprog, minimize_scalar
from scipy.special import log_ndtr
from scipy.stats import norm

import capacitas as cp
from capacitas.numerics.gaussian import SymmetricRule
from capacitas.theory.channels import laws
from capacitas.theory.rsb import clusters

TREES = [cp.Committee(3, margin=0.4), cp.Committee(4, margin=-0.5), cp.Parity(2, margin=-0.3), cp.Parity(3, margin=0.6)]


def shortfall(margin):
    integral = quad(lambda g: (margin - g) ** 2 * math.exp(-g * g / 2), -np.inf, margin, epsabs=0, epsrel=1e-12)[0]
    return integral / math.sqrt(2 * math.pi)


def distances(machine, fields):
    """z, by trying every set of signs that gives the output +1."""
    signs = np.array(list(itertools.product((1, -1), repeat=machine.hidden)))
    costs = np.maximum(machine.margin - signs[machine.output(signs) == 1][:, None] * fields, 0) ** 2
    if isinstance(machine, cp.Committee):  # A unit outside the majority is free.
        costs *= signs[machine.output(signs) == 1][:, None] > 0
    return costs.sum(axis=2).min(axis=0)


@pytest.mark.parametrize(
    ("margin", "method", "standing", "published", "tolerance"),
    [
        (1, "gardner", "exact", 0.519572229605, 1e-10),
        (-1, "rdt", "upper-bound", 13.2731998370, 1e-8),
        (-1, "lifted-rdt", "upper-bound", 12.784, 1e-3),
        (-1, "1rsb", "upper-bound", 12.32, 5e-3),
        (-1, "2rsb", "upper-bound", 12.29, 5e-3),
    ],
)
def test_the_perceptron_has_its_published_values(margin, method, standing, published, tolerance):
    found = cp.capacity(cp.Perceptron(margin=margin), method)
    assert (found.per_weight, found.standing) == (pytest.approx(published, abs=tolerance), standing)


@pytest.mark.parametrize("margin", [-6, -0.3, 0.2, 5])
def test_one_unit_is_exact_only_from_margin_zero_up(margin):
    survey = cp.survey(cp.Perceptron(margin=margin), methods=["gardner", "counting", "rdt", "rs"])
    assert survey["rdt"].per_weight == survey["rs"].per_weight == pytest.approx(1 / shortfall(margin), rel=1e-11)
    assert isinstance(survey["gardner"], cp.Capacity) == isinstance(survey["counting"], cp.Capacity) == (margin > 0)
    both = cp.capacity(cp.Committee(2, margin=margin), "rdt")
    assert both.per_weight == pytest.approx(survey["rdt"].per_weight / 2, rel=1e-13)


def test_digits_at_a_margin_hold_mpmaths_value():
    with mpmath.workdps(50):
        margin = mpmath.mpf("-1.3")

        def mean(cost):
            return mpmath.quad(lambda t: cost(t) * mpmath.npdf(margin - t), [0, 1, 4, mpmath.inf])

        plain, lifted = (cp.capacity(cp.Perceptron(margin=-1.3), it, digits=30) for it in ("rdt", "lifted-rdt"))
        w = mpmath.mpf(lifted.enclosed_at["w"])
        transform = 1 + mean(lambda t: mpmath.expm1(-w * t**2 / 2))
        for found, value in ((plain, 1 / mean(lambda t: t**2)), (lifted, -mpmath.log1p(w) / 2 / mpmath.log(transform))):
            assert Fraction(found.enclosure[0]) <= Fraction(str(value)) <= Fraction(found.enclosure[1])


@pytest.mark.parametrize("machine", TREES, ids=repr)
def test_a_trees_law_is_that_of_sampled_distances(machine):
    fields = np.random.default_rng(0).standard_normal((200_000, machine.hidden))
    z, law = distances(machine, fields), laws.law_of(machine)
    assert np.array_equal(z == 0, machine.is_stored(np.eye(machine.hidden), fields, np.ones(len(z))))
    pairs = [(z, law.mean().value), *((np.exp(-w * z / 2), math.exp(-law.rate(w).value / 2)) for w in (0.5, 30))]
    for sampled, computed in pairs:
        assert computed == pytest.approx(sampled.mean(), abs=4 * sampled.std() / math.sqrt(len(z)))


@pytest.mark.parametrize(("build", "hidden"), [(cp.Committee, 3), (cp.Committee, 100), (cp.Parity, 4)])
def test_the_bounds_pass_smoothly_through_margin_zero(build, hidden):
    for methods in (["rdt"], ["lifted-rdt"]):
        below, at, above = (
            cp.survey(build(hidden, margin=it), methods=methods).results[0].per_weight for it in (-1e-8, 0, 1e-8)
        )
        assert below > at > above
        assert (below + above) / 2 == pytest.approx(at, rel=1e-10)


@pytest.mark.parametrize("machine", TREES, ids=repr)
def test_the_inner_mean_of_1rsb_is_that_of_sampled_distances(machine):
    generator, q, w = np.random.default_rng(1), 0.5, 6.0
    means = generator.standard_normal(machine.hidden)
    rule = SymmetricRule(means, np.ones(len(means)), np.arange(len(means))[:, None], np.ones(1))
    fields = math.sqrt(q) * means + math.sqrt(1 - q) * generator.standard_normal((200_000, len(means)))
    sampled = np.exp(-w * distances(machine, fields) / 2)
    computed = math.exp(clusters.pivot_energy(machine, rule, q, w, 1))
    assert computed == pytest.approx(sampled.mean(), abs=4 * sampled.std() / math.sqrt(len(sampled)))


@pytest.mark.parametrize("machine", [cp.Committee(3, margin=0.5), cp.Parity(2, margin=-0.5)], ids=repr)
def test_1rsb_lies_below_the_bounds_at_a_margin(machine):
    found = [cp.capacity(machine, it).per_weight for it in ("1rsb", "lifted-rdt", "rdt")]
    assert found == sorted(set(found))


@pytest.mark.parametrize(("level", "label_level", "margin"), [(0.1, None, 0), (0.3, 0.9, 0.7), (0.2, 0.5, 1)])
def test_gardners_capacity_at_a_coding_level(level, label_level, margin):
    f, scaled = label_level or level, margin / math.sqrt(1 - (2 * level - 1) ** 2)
    least = minimize_scalar(lambda it: f * shortfall(scaled - it) + (1 - f) * shortfall(scaled + it), bounds=(-4, 4))
    found = cp.capacity(cp.Perceptron(margin=margin), coding_level=level, label_coding_level=label_level)
    assert found.per_weight == pytest.approx(1 / least.fun, rel=1e-9)
    assert (found.coding_level, found.label_coding_level) == (level, f)
    assert f"coding level {level}" in str(found)


def test_biased_labels_help_only_a_unit_with_an_offset():
    sparse = {"label_coding_level": 0.1}
    assert cp.capacity(cp.Perceptron(), **sparse).per_weight == pytest.approx(2)
    with_bias = cp.capacity(cp.Perceptron(bias=True), **sparse)
    assert with_bias.per_weight == cp.capacity(cp.Perceptron(), coding_level=0.1).per_weight > 3.9
    assert not with_bias.above_ceiling
    # Gardner: the information stored falls from 2 bits a weight to 1/(2 ln 2).
    bits = [cp.capacity(cp.Perceptron(), coding_level=it).parameters["bits_per_weight"] for it in (0.49, 1e-3, 1e-9)]
    assert 2 > bits[0] > bits[1] > bits[2] > 1 / (2 * math.log(2))
    assert "coding level" in cp.survey(cp.Committee(3), coding_level=0.1)["rdt"].reason
    with pytest.raises(cp.BadInputError, match="coding level must be"):
        cp.capacity(cp.Perceptron(), coding_level=1)


@pytest.mark.parametrize("ensemble", ["gaussian", "binary"])
def test_biased_patterns_are_separable_up_to_gardners_load(ensemble):
    limit = cp.capacity(cp.Perceptron(), coding_level=0.15).per_weight
    for share, expected in ((0.7, True), (1.4, False)):
        for seed in range(2):
            X, y = cp.random_patterns(
                cp.Perceptron(), inputs=100, load=share * limit, ensemble=ensemble, coding_level=0.15, seed=seed
            )
            assert (X.mean(), X.var()) == pytest.approx((-0.7, 0.51), abs=0.03)
            solved = linprog(np.zeros(100), -y[:, None] * X, -np.ones(len(y)), bounds=(None, None))
            assert (solved.status == 0) == expected


def test_binary_weights_have_their_published_capacities():
    def binary(hidden):
        return cp.survey(cp.Committee(hidden, weights="binary"))

    assert binary(1)["zero-entropy"].per_weight == pytest.approx(0.8330785995, abs=1e-9)
    assert binary(2)["zero-entropy"].per_weight == pytest.approx(0.8330785995 / 2, abs=1e-9)
    found = [binary(it) for it in (3, 5, math.inf)]
    assert found[0]["zero-entropy"].per_weight == pytest.approx(0.9206, abs=2e-4)
    loads = [it["zero-entropy"].per_weight for it in found]
    assert loads == sorted(loads)
    assert loads[-1] == pytest.approx(0.95, abs=0.005)
    assert [it["zero-entropy"].standing for it in found] == ["upper-bound", "upper-bound", "prediction"]
    assert [it.tightest.method for it in found] == ["zero-entropy", "zero-entropy", "counting"]
    assert cp.capacity(cp.Parity(2, weights="binary"), "zero-entropy").per_weight == pytest.approx(1)


@pytest.mark.parametrize("margin", [-1, 0.5])
def test_zero_entropy_is_the_zero_of_the_iterated_saddle_point(margin):
    g, weights = np.polynomial.hermite_e.hermegauss(150)
    weights /= weights.sum()

    def entropy(load):
        q = 0.5
        for _ in range(300):
            lead = (math.sqrt(q) * g - margin) / math.sqrt(1 - q)
            conjugate = load * weights @ np.exp(2 * (norm.logpdf(lead) - log_ndtr(lead))) / (1 - q)
            q = weights @ np.tanh(math.sqrt(conjugate) * g) ** 2
        own = weights @ np.log(2 * np.cosh(math.sqrt(conjugate) * g)) - conjugate * (1 - q) / 2
        return own + load * weights @ log_ndtr(lead)

    survey = cp.survey(cp.Perceptron(margin=margin, weights="binary"))
    found = survey["zero-entropy"].per_weight
    assert found == pytest.approx(brentq(entropy, 0.95 * found, 1.05 * found), rel=1e-7)
    assert found < survey["counting"].per_weight == pytest.approx(-math.log(2) / math.log(norm.sf(margin)))
