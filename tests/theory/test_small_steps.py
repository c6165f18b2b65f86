"""Several steps of symmetry breaking for two or three sign units."""

import numpy as np
import pytest

import capacitas as cp
from capacitas.theory.mode import Mode
from capacitas.theory.prediction import as_prediction
from capacitas.theory.replica.full_average import squared_distance
from capacitas.theory.rsb import full_steps, parisi, tree_steps
from capacitas.theory.rsb.full_clusters import Clusters, symmetric_load

FULL = cp.Committee(3, wiring="full")


def load_on_a_plain_grid(machine, parameters, points):
    """Two steps as they are written, with z taken straight from the fields."""
    q1, w1, q2, w2 = parameters.values()
    x = np.linspace(-4.5, 4.5, points)
    fields = np.stack(np.meshgrid(*[x] * machine.hidden, indexing="ij"))
    if machine.hidden == 2:
        z = (fields.prod(axis=0) < 0) * (fields**2).min(axis=0)
    else:
        costs = np.minimum(fields, 0) ** 2
        z = costs.sum(axis=0) - costs.max(axis=0)

    def mean(values, centres, variance):
        density = np.exp(-((x[:, None] - centres) ** 2) / (2 * variance))
        for _ in range(machine.hidden):
            values = np.tensordot(values, density / density.sum(axis=0), (0, 0))
        return values

    inner = mean(np.exp(-w2 * z / 2), x, 1 - q2)
    energy = mean(np.log(mean(inner ** (w1 / w2), x, q2 - q1)), np.zeros(1), q1).item() / w1
    v2 = 1 + w2 * (1 - q2)
    v1 = v2 + w1 * (q2 - q1)
    return (q1 / v1 + np.log(v1 / v2) / w1 + np.log(v2) / w2) / (-2 * energy)


@pytest.mark.parametrize(("machine", "points"), [(cp.Parity(2), (201, 301)), (cp.Committee(3), (101, 151))], ids=repr)
def test_two_steps_against_a_plain_grid(machine, points):
    found = cp.capacity(machine, "2rsb")
    coarse, fine = (load_on_a_plain_grid(machine, found.parameters, it) for it in points)
    assert found.per_weight == pytest.approx(fine + (fine - coarse) / 1.25, abs=1e-4)
    assert found.error < 1e-4
    assert found.per_weight < cp.capacity(machine, "1rsb").per_weight - 0.01


def test_the_committee_of_three_meets_its_reference():
    assert cp.capacity(cp.Committee(3), "2rsb").per_weight == pytest.approx(3.13397, abs=3e-4)


@pytest.mark.parametrize("machine", [cp.Committee(3), cp.Parity(2)], ids=repr)
def test_one_step_and_two_of_equal_weight_are_1rsb(machine):
    one, recursion = cp.capacity(machine, "1rsb"), tree_steps.TreeRecursion(machine)
    gap, w = 1 - one.parameters["q"], one.parameters["w"]
    assert recursion.load_at(np.array([gap]), np.array([w]), 3) == pytest.approx(one.per_weight, abs=1e-5)
    two = recursion.load_at(np.array([gap, 0.1]), np.array([w, w]), 3)
    assert two == pytest.approx(one.per_weight, abs=1e-5)


def test_a_committee_of_two_is_two_fields():
    variances, weights = np.array([0.5, 0.35, 0.12, 0.03]), np.array([8.0, 15.0, 40.0])
    found = tree_steps.energy(cp.Committee(2), variances, weights, 2)
    assert found == pytest.approx(2 * parisi.energy(0, variances, weights), rel=1e-5)


def test_the_limit_lies_below_every_step(monkeypatch):
    monkeypatch.setattr(tree_steps.TreeRecursion, "accuracy", tree_steps.TreeRecursion.accuracy._replace(steps=3))
    full = cp.capacity(cp.Parity(2), "full-rsb")
    loads = [as_prediction(cp.capacity(cp.Parity(2), f"{steps}rsb")).per_weight for steps in range(1, 4)]
    assert list(full.parameters.values()) == pytest.approx(loads, abs=2e-5)
    assert [*loads, full.per_weight] == sorted({*loads, full.per_weight}, reverse=True)


def test_steps_that_the_grids_cannot_hold_have_no_load():
    recursion = tree_steps.TreeRecursion(cp.Parity(2))
    assert np.isnan(recursion.load_at(np.array([0.5, 1e-6]), np.array([20.0, 60.0])))


@pytest.mark.parametrize("ratio", [0.4, 2.5])
def test_the_full_committees_table_is_its_distance(ratio):
    s, u, v = np.meshgrid(np.arange(-4, 5), np.arange(-4, 5), np.arange(5), indexing="ij")
    fields = np.sort(0.3 * np.reshape([s + 2 * u, s - u + v, s - u - v], (3, -1)), axis=0)
    found = -2 * np.log(full_steps._table(ratio, 0.3, (4, 4, 4)).ravel())
    assert found == pytest.approx(squared_distance(FULL, fields, 1 / ratio, 1), abs=1e-10)


def test_two_steps_of_equal_weight_are_the_full_committees_one():
    order = full_steps.Order(np.array([[0, 0.9, 0.1], [0.03, 0.02, 0.04]]), np.array([40.0, 40.0]), 1.3)
    expected = symmetric_load(3, 2, Clusters(Mode(0, 1), Mode(0.03, 0.06), 40, 52), 1)
    assert full_steps.load_at(order, 1.6) == pytest.approx(expected, rel=3e-5)


def test_equal_modes_make_the_full_committee_a_tree():
    order = full_steps.Order(np.array([[0.3, 0.5, 0.2]] * 2), np.array([4.0, 10.0]), 1)
    expected = tree_steps.TreeRecursion(cp.Committee(3)).load_at(np.array([0.7, 0.2]), order.weights, 3)
    assert full_steps.load_at(order, 3) == pytest.approx(expected, rel=1e-5)


def test_a_second_step_lowers_the_full_committee():
    one, two = (cp.capacity(FULL, it) for it in ("1rsb", "2rsb"))
    assert one.per_weight - 0.02 < two.per_weight < one.per_weight - 0.01
    assert type(two.per_weight) is type(two.error) is float
    assert two.error < 1e-4
    assert two.parameters["c"] == pytest.approx(one.parameters["c"], abs=2e-3)
    assert two.parameters["q1"] == two.parameters["d1"] < two.parameters["q2"] < 1


@pytest.mark.parametrize(
    ("machine", "method", "reason"),
    [
        (cp.Committee(5), "2rsb", "up to 3"),
        (cp.Committee(3, margin=0.5), "2rsb", "margin 0"),
        (cp.Committee(3, weights="positive"), "2rsb", "real weights"),
        (cp.Committee(3, threshold=1), "2rsb", "needs every unit"),
        (cp.BooleanMachine(3, "00110101"), "full-rsb", "alike"),
        (cp.Committee(4, activation="relu"), "2rsb", "wide limit"),
        (cp.Parity(3, wiring="full"), "2rsb", "committee of three"),
        (cp.Committee(3, wiring="full", threshold=1), "2rsb", "committee of three"),
        (FULL, "3rsb", "only two steps"),
        (FULL, "full-rsb", "only two steps"),
    ],
)
def test_the_rest_is_declined(machine, method, reason):
    with pytest.raises(cp.NotApplicableError, match=reason):
        cp.capacity(machine, method)
