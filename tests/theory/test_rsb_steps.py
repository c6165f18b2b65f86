"""Several steps of replica symmetry breaking."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp

import capacitas as cp
from capacitas.theory.rsb import parisi
from capacitas.theory.rsb import steps as rsb

RELU = cp.Committee(math.inf, activation="relu")


def energy_on_a_grid(start, variances, weights):
    """The recursion as it is written, on one fine grid."""
    x = np.linspace(-16, 12, 1401)
    f = -(np.minimum(x, 0) ** 2) / 2
    for variance, w in zip(variances[:0:-1], weights[::-1], strict=True):
        exponents = -((x[:, None] - x) ** 2) / (2 * variance)
        f = (logsumexp(exponents + w * f, axis=1) - logsumexp(exponents, axis=1)) / w
    density = np.exp(-((x - start) ** 2) / (2 * variances[0]))
    return density @ f / density.sum()


@pytest.mark.parametrize(
    ("start", "variances", "weights"),
    [(1, [0.6, 0.35, 0.05], [5, 20]), (0, [0.05, 0.5, 0.3, 0.15], [1, 3, 8]), (3.3, [0.007, 0.004, 0.989], [2, 9])],
)
def test_the_recursion_against_a_plain_grid(start, variances, weights):
    found = parisi.energy(start, np.array(variances), np.array(weights, dtype=float))
    assert found == pytest.approx(energy_on_a_grid(start, variances, weights), rel=2e-5)


def test_the_entropy_is_that_of_a_parisi_matrix():
    # Any whole block sizes will do. The overlap inside the last block is 1 − 1/β.
    q, sizes, beta, replicas = np.array([0.3, 0.8]), np.array([6, 2]), 50.0, 12
    blocks = [np.kron(np.eye(replicas // size), np.ones((size, size))) for size in (replicas, *sizes, 1)]
    rises = np.diff([0, *q, 1 - 1 / beta, 1])
    eigenvalues = np.linalg.eigvalsh(sum(rise * block for rise, block in zip(rises, blocks, strict=True)))
    # ln det / n as n → 0: the largest eigenvalue merges with the next, whose multiplicity is n/m₁ − 1.
    top, rest = eigenvalues[-1], eigenvalues[:-1]
    log_det = (np.log(rest).sum() + math.log(rest[-1]) + (top - rest[-1]) / rest[-1]) / replicas
    gaps = 1 - 1 / beta - q
    found = (
        parisi.entropy(gaps, sizes * beta) + (q[0] - 1 + gaps[0]) / (1 + sizes * beta @ -np.diff(gaps, append=0)) / 2
    )
    assert beta * found - math.log(beta) / 2 == pytest.approx(log_det / 2, rel=1e-10)


def test_equal_weights_make_two_steps_one():
    field = rsb.OneField(RELU)
    one = field.load_at(np.array([0.3]), np.array([15.0]))
    assert field.load_at(np.array([0.3, 0.1]), np.array([15.0, 15.0])) == pytest.approx(one, rel=1e-11)


@pytest.mark.parametrize("machine", [RELU, cp.Perceptron(margin=-0.01), cp.Perceptron(margin=-4)], ids=repr)
def test_a_further_step_never_raises_the_load(machine):
    found = [cp.capacity(machine, it) for it in ("rs", "lifted-rdt", "1rsb", "2rsb")]
    assert found[0].per_weight >= found[1].per_weight >= found[2].per_weight * (1 - 1e-12) > found[3].per_weight
    assert not found[2].above_ceiling
    assert found[3].parameters["q1"] < found[3].parameters["q2"]
    assert found[3].parameters["w1"] < found[3].parameters["w2"]


def test_the_limit_lies_below_every_step_and_within_the_error_of_fewer_steps(monkeypatch):
    # The benchmark `many-steps` runs all the steps.
    monkeypatch.setattr(rsb.OneField, "accuracy", rsb.OneField.accuracy._replace(steps=4))
    machine = cp.Perceptron(margin=-0.2)
    full = cp.capacity(machine, "full-rsb")
    loads = [cp.capacity(machine, f"{steps}rsb").per_weight for steps in range(1, 5)]
    assert [*loads, full.per_weight] == sorted({*loads, full.per_weight}, reverse=True)
    assert list(full.parameters.values()) == pytest.approx(loads, rel=1e-7)
    early = rsb.limit(rsb.OneField(machine), 3)
    assert full.error < early.error
    assert full.per_weight == pytest.approx(early.value, abs=early.error)


def test_a_convex_machine_breaks_no_symmetry():
    survey = cp.survey(cp.Perceptron(margin=0.5), methods=["gardner", "1rsb", "9rsb", "full-rsb"])
    assert [it.per_weight for it in survey.results] == [survey["gardner"].per_weight] * 4


def test_the_number_of_steps_is_checked():
    with pytest.raises(cp.BadInputError, match="nearest valid choice is 12"):
        cp.capacity(RELU, "13rsb")
    with pytest.raises(cp.BadInputError, match="unknown method"):
        cp.capacity(RELU, "0rsb")
    with pytest.raises(cp.NotApplicableError, match="up to 6 steps"):
        cp.capacity(cp.Committee(3), "7rsb")
