"""Trees and full machines whose units are not signs."""

import itertools
import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq, minimize
from scipy.special import erf, log_ndtr
from scipy.stats import norm

import capacitas as cp
from capacitas.theory.channels import laws
from capacitas.theory.distance import cones
from capacitas.theory.field.kernel import kernel_of
from capacitas.theory.results import printed_value

PI = math.pi
# E f(x) f(x′) at correlation q.
KERNELS = {
    "relu": lambda q: (math.sqrt(1 - q**2) + q * (PI - math.acos(q))) / (2 * PI),
    "erf": lambda q: 2 / PI * math.asin(2 * q / 3),
    "quadratic": lambda q: 1 + 2 * q**2,
}


def wide(activation, wiring="tree"):
    return cp.Committee(math.inf, wiring=wiring, activation=activation)


def overlap(name, q):
    return (KERNELS[name](q) - KERNELS[name](0)) / (KERNELS[name](1) - KERNELS[name](0))


@pytest.mark.parametrize("name", KERNELS)
def test_kernels_have_their_closed_forms(name):
    for q in (0, 0.3, 0.9, 1 - 1e-6):
        assert kernel_of(name).noise(1 - q) == pytest.approx(1 - overlap(name, q), rel=1e-8)


def clipped(at):
    variance = erf(at / math.sqrt(2)) - 2 * at * norm.pdf(at) + 2 * at**2 * norm.sf(at)
    return lambda x: np.clip(x, -at, at), 2 * erf(at / math.sqrt(2)) / variance


def shifted_relu(by):
    mean, square = norm.pdf(by) - by * norm.sf(by), (1 + by**2) * norm.sf(by) - by * norm.pdf(by)
    return lambda x: max(x - by, 0), 2 * norm.sf(by) / (square - mean**2)


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("relu", 2 * PI / (PI - 1)),
        ("quadratic", 4),
        ("linear", 2),
        ("erf", 4 / math.sqrt(5) / math.asin(2 / 3)),
        (np.abs, 2 / (1 - 2 / PI)),
        (lambda x: 5 - 3 * x, 2),
        (np.exp, 2 * math.e / (math.e - 1)),
        (math.sin, 2 / math.tanh(1)),
        clipped(0.77),
        shifted_relu(1 / 3),
    ],
)
def test_rs_of_a_wide_tree_has_its_closed_form(activation, expected):
    found = cp.capacity(wide(activation), "rs")
    assert abs(found.per_weight - expected) <= found.error + 1e-14 < 1e-8
    assert found.standing == "prediction"


def test_a_wide_full_machine_has_no_prediction():
    for name in ("relu", "tanh", "quadratic"):
        survey = cp.survey(wide(name, "full"))
        assert not survey.results
        assert all("uncorrelated" in text for text in (survey["rs"].reason, survey["1rsb"].reason, str(survey)))
    assert "falls to 0" in cp.survey(wide("linear", "full"))["rs"].reason
    with pytest.raises(cp.NotApplicableError, match="no ceiling is proved"):
        cp.capacity(wide("relu", "full"))


@pytest.mark.parametrize("activation", ["sign", np.sign, np.floor, lambda x: x + 1e-3 * (x > 0.37)])
def test_a_jump_leaves_the_predictions_no_finite_limit(activation):
    for wiring in ("tree", "full"):
        survey = cp.survey(wide(activation, wiring))
        assert [it.method for it in survey.results] == (
            ["chaining"] if (activation, wiring) == ("sign", "tree") else []
        )
        assert all("no finite limit" in it.reason for it in survey.skipped if it.method != "chaining")


@pytest.mark.parametrize(
    ("activation", "cause"),
    [(lambda x: 0 * x + 1, "constant"), (np.cbrt, "does not converge"), (lambda x: np.exp(x**2 / 3), "too fast")],
)
def test_other_activations_without_a_capacity_say_why(activation, cause):
    with pytest.raises(cp.NotApplicableError, match=cause):
        cp.capacity(wide(activation), "rs")


def test_only_a_named_activation_has_a_proved_wide_bound():
    named, own = (cp.capacity(wide(it), "lifted-rdt") for it in ("tanh", np.tanh))
    assert (named.standing, own.standing) == ("upper-bound", "prediction")
    assert named.per_weight == pytest.approx(own.per_weight, rel=1e-12)
    with pytest.raises(cp.NotApplicableError, match="only a prediction"):
        cp.capacity(wide(np.tanh))


@pytest.mark.parametrize(("name", "published"), [("relu", 2.66428), ("quadratic", 3.37466)])
def test_1rsb_of_a_wide_tree(name, published):
    survey = cp.survey(wide(name))
    assert survey["1rsb"].per_weight == pytest.approx(published, abs=2e-5)
    assert survey["1rsb"].per_weight < survey["lifted-rdt"].per_weight < survey["rs"].per_weight
    assert survey["rs"].above_ceiling


@pytest.mark.parametrize("name", ["relu", "erf"])
def test_the_instability_by_closed_form_kernels_and_differences(name):
    def load_and_excess(q):
        step, Q = 1e-4, overlap(name, q)
        slope = (overlap(name, q + step) - overlap(name, q - step)) / (2 * step)
        curvature = (overlap(name, q + step) + overlap(name, q - step) - 2 * Q) / step**2

        def mean_square(*stencil):
            def derivative(x):
                return log_ndtr((x + 1e-3 * np.arange(-1, 2)) / math.sqrt(1 - Q)) @ stencil

            integral = quad(lambda g: math.exp(-g * g / 2) * derivative(math.sqrt(Q) * g) ** 2, -9, 9, epsabs=1e-6)[0]
            return integral / math.sqrt(2 * math.pi)

        force, second = mean_square(-500, 0, 500), mean_square(1e6, -2e6, 1e6)
        load = q / ((1 - q) ** 2 * slope * force)
        return load, load * (1 - q) ** 2 * (curvature * force + slope**2 * second) - 1

    q = brentq(lambda it: load_and_excess(it)[1], 0.5, 0.9, xtol=1e-7)
    load = load_and_excess(q)[0]
    curve = cp.curve(wide(name), [0, 0.999 * load, load, 1.001 * load, 9])
    assert curve.transitions["rs-unstable"].load == pytest.approx(load, rel=1e-5)
    assert (curve[0].q, curve[2].q) == pytest.approx((0, q), abs=1e-5)
    assert (curve[1].stable, curve[3].stable) == (True, False)
    assert "past the end" in curve.skipped[0].reason


def test_quadratic_units_share_nothing_until_a_quarter_of_pi():
    curve = cp.curve(wide("quadratic"), [0.7, 0.9])
    assert curve.transitions["rs-unstable"].load == pytest.approx(PI / 4, abs=1e-8)
    assert (curve[0].q, curve[0].log_volume) == pytest.approx((0, -0.7 * math.log(2)))
    assert curve[1].q > 0


def test_wide_sign_committees_have_curves_though_no_capacity():
    full = cp.curve(wide("sign", "full"), [10, 11, 12])
    assert [it.load for it in full.transitions.values()] == pytest.approx([10.496, 11.101, 11.101], abs=5e-3)
    assert [point.q > 0 for point in full] == [False, False, True]
    tree, finite = (cp.curve(cp.Committee(it), [2]) for it in (math.inf, 10**6 + 1))
    assert (tree[0].q, tree[0].log_volume) == pytest.approx((finite[0].q, finite[0].log_volume), rel=1e-6)
    assert tree[0].dominant_entropy is full[0].log_volume is None


def nearest_by_search(machine, fields):
    """The best of a search in each orthant, where the output is smooth, for fields whose output is above zero."""
    distances = []
    for signs in map(np.array, itertools.product((1, -1), repeat=len(fields))):
        if machine.activation == "relu" and signs[: len(signs) // 2].max() < 0:
            continue

        def excess(x, signs=signs):
            return (x * (signs > 0) if machine.activation == "relu" else x**2) @ machine.output_weights - 1e-7

        found = minimize(
            lambda x: ((x - fields) ** 2).sum(),
            signs * (2 + machine.output_weights),
            bounds=[(0, None) if it > 0 else (None, 0) for it in signs],
            jac=lambda x: 2 * (x - fields),
            constraints={"type": "ineq", "fun": excess},
            tol=1e-10,
        )
        distances += [found.fun] * int(machine.output([found.x])[0] == 1)
    return min(distances)


def test_the_relu_projection_is_the_global_one():
    generator, machine = np.random.default_rng(0), cp.Committee(4, activation="relu")
    hard = [[-0.3, -0.2, -1, -2], [0.1, -0.1, 2, 1.5], [0.1, -1.5, 2, 0.2], [-0.6, -0.5, 3, 0.1], [-2, -1, 0.2, 0.1]]
    for fields in [*np.array(hard), *(generator.standard_normal((5, 4)) - 0.5 * machine.output_weights)]:
        z = cones.relu_distance(fields[:2, None], fields[2:, None])[0]
        assert z == pytest.approx(nearest_by_search(machine, fields), abs=1e-4)


@pytest.mark.parametrize("hidden", [2, 4, 6])
def test_no_right_fields_are_nearer_than_the_relu_projection(hidden):
    generator, machine = np.random.default_rng(hidden), cp.Committee(hidden, activation="relu")
    cloud = 1.3 * generator.standard_normal((100_000, hidden))
    cloud = cloud[machine.output(cloud) == 1]
    fields = generator.standard_normal((100, hidden))
    nearest = ((fields**2).sum(axis=1)[:, None] - 2 * fields @ cloud.T + (cloud**2).sum(axis=1)).min(axis=1)
    z = cones.relu_distance(*np.split(fields.T, 2))
    assert np.all(z <= nearest + 1e-12)
    assert np.array_equal(z == 0, machine.output(fields) == 1)


def test_the_quadratic_projection_is_the_global_one():
    generator, machine = np.random.default_rng(0), cp.Committee(4, activation="quadratic")
    for fields in generator.standard_normal((3, 4)) * [0.5, 0.5, 2, 2]:
        z = max(np.hypot(*fields[2:]) - np.hypot(*fields[:2]), 0) ** 2 / 2
        assert z == pytest.approx(nearest_by_search(machine, fields), abs=1e-4)


@pytest.mark.parametrize(("name", "hidden"), [("relu", 2), ("relu", 4), ("relu", 20), ("quadratic", 6)])
def test_a_cones_law_is_that_of_plain_samples(name, hidden):
    plus, minus = np.random.default_rng(0).standard_normal((2, hidden // 2, 200_000))
    lengths = np.linalg.norm(minus, axis=0) - np.linalg.norm(plus, axis=0)
    z = cones.relu_distance(plus, minus) if name == "relu" else np.maximum(lengths, 0) ** 2 / 2
    law = laws.law_of(cp.Committee(hidden, activation=name))
    for sampled, computed in ((z, law.mean().value), (np.exp(-z), math.exp(-law.rate(2).value / 2))):
        assert computed == pytest.approx(sampled.mean(), abs=4 * sampled.std() / math.sqrt(len(z)))


def test_trees_of_a_fixed_width_have_their_known_bounds():
    def bound(hidden, name, method="rdt"):
        return cp.capacity(cp.Committee(hidden, activation=name), method).per_weight

    assert bound(2, "relu") == pytest.approx(4 / 3, rel=1e-12)
    assert bound(2, "quadratic") == pytest.approx(5.50388, abs=1e-4)
    assert bound(4, "quadratic") == pytest.approx(4.6598, abs=5e-4)
    assert bound(2, "tanh") == bound(6, "linear") == bound(2, "linear", "lifted-rdt") == 2
    # x² − y² is the product of two rotated fields.
    assert bound(2, "quadratic", "lifted-rdt") == pytest.approx(
        cp.capacity(cp.Parity(2), "lifted-rdt").per_weight, rel=1e-11
    )
    for finite, wide in (("rdt", "rdt"), ("lifted-rdt", "lifted-rdt")):
        assert bound(10**30, "quadratic", finite) == pytest.approx(bound(math.inf, "quadratic", wide), rel=1e-10)
    assert bound(64, "relu") == pytest.approx(bound(math.inf, "relu"), rel=0.01)
    exact = cp.capacity(cp.Committee(4, wiring="full", activation="linear"))
    assert (exact.per_input, exact.standing) == (2, "exact")


def test_a_sampled_bound_includes_its_error():
    machine = cp.Committee(4, activation="relu")
    found, sampled = cp.capacity(machine, "rdt"), cp.capacity(machine, "rs")
    assert 0 < sampled.error < 0.005
    assert found.per_weight == pytest.approx(sampled.per_weight + sampled.error, rel=1e-14)
    assert 0 <= float(printed_value(found)) - found.per_weight < 1e-5
