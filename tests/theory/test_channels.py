"""Thresholds, truth tables, deep trees and positive weights: each form against the forward pass and another form."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import capacitas as cp
from capacitas.model.rules import sign_patterns
from capacitas.theory.channels import channel_of, laws
from capacitas.theory.channels.general import SignChannel
from capacitas.theory.distance import hypercube
from capacitas.theory.labelling import answer
from capacitas.theory.registry import METHODS
from capacitas.theory.rsb import clusters
from capacitas.theory.weights import ENTROPIES

FIRST_AND_EITHER = cp.BooleanMachine(3, "00000111")


def with_a_unit_negated(machine):
    """The same machine, in a table that no fast form recognises."""
    table = machine.channel.rule.outputs.reshape(2, -1)[::-1]
    return cp.BooleanMachine(machine.hidden, table.ravel(), margin=machine.margin, weights=machine.weights)


def agree(one, other):
    return abs(one.per_weight - other.per_weight) <= one.error + other.error < 3e-3 * one.per_weight


@pytest.mark.parametrize(
    ("machine", "expected", "tolerance"),
    [
        (cp.Committee(2, threshold=2), 1.83346, 2e-4),
        (cp.Committee(5, threshold=2), 2.7303, 6e-4),
        (cp.DeepCommittee((3, 3)), 8.337, 0.015),
        (FIRST_AND_EITHER, 2.6493, 4e-4),
        (cp.Committee(1000, threshold=1), 4 / 1000, 1e-14),
        (cp.Committee(3, weights="positive"), 4 * math.pi / (5 * math.pi - 6 - 2 * math.sqrt(3)), 1e-12),
    ],
    ids=repr,
)
def test_the_plain_bound_matches_values_found_by_other_routes(machine, expected, tolerance):
    # A survey would also find every ceiling, to hold `rs` against.
    found = {it: answer(machine, METHODS[it]) for it in ("rdt", "rs", "counting")}
    for method in ("rdt",) if machine is FIRST_AND_EITHER else ("rdt", "rs"):
        assert found[method].per_weight == pytest.approx(expected, abs=tolerance)
    assert found["counting"].per_weight == cp.capacity(cp.Committee(machine.hidden), "counting").per_weight


@settings(max_examples=25)
@given(st.integers(1, 254), st.sampled_from([0, 0.7, -0.4]), st.sampled_from([1, -1]), st.integers(0, 99))
def test_z_is_the_least_move_that_the_forward_pass_accepts(number, margin, label, seed):
    channel = cp.BooleanMachine(3, f"{number:08b}", margin=margin).channel
    sizes, weights = np.random.default_rng(seed).exponential(size=(2, 3))
    found = hypercube.distances(SignChannel(channel.rule, margin).right_states(label), margin, sizes[:, None], weights)
    for signs, z in zip(sign_patterns(3), found[:, 0], strict=True):
        ends = np.array(list(itertools.product(*([g, margin + 1e-9, -margin - 1e-9] for g in signs * sizes))))
        right = ends[channel.is_right(ends, np.full(len(ends), label))]
        assert z == pytest.approx(((right - signs * sizes) ** 2 @ weights).min(), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(
    "machine",
    [
        cp.Committee(4, threshold=1, margin=0.5),
        cp.Committee(5, threshold=2),
        cp.Committee(4, margin=-0.5),
        cp.Parity(3, margin=0.3),
        cp.DeepCommittee((3, 2), margin=-0.3),
    ],
    ids=repr,
)
def test_the_fast_forms_match_the_general_one(machine):
    fast, general = channel_of(machine), SignChannel(machine.channel.rule, machine.margin)
    assert fast.log_chances(-1) == pytest.approx(general.log_chances(-1), rel=1e-12)
    law = general.law()
    for one, other in ((laws.law_of(machine).mean(), law.mean()), (laws.law_of(machine).rate(9), law.rate(9))):
        assert abs(one.value - other.value) < one.error + other.error < 3e-3 * one.value


def test_three_layers_match_sampled_fields():
    z = np.minimum(np.random.default_rng(0).normal(size=(100_000, 3, 5, 3)), 0) ** 2
    for _ in range(3):
        z = np.sort(z)[..., : z.shape[-1] // 2 + 1].sum(axis=-1)
    assert abs(1 / cp.capacity(cp.DeepCommittee((3, 5, 3)), "rdt").per_weight - z.mean()) < 4 * stats.sem(z)


@pytest.mark.parametrize("machine", [cp.Committee(3), cp.Parity(2), cp.Parity(2, weights="positive")], ids=repr)
def test_a_truth_table_gives_the_built_in_numbers(machine):
    same = cp.BooleanMachine(machine.hidden, machine.channel.rule.outputs, weights=machine.weights)
    assert cp.capacity(same, "rdt").per_weight == cp.capacity(machine, "rdt").per_weight
    assert all(
        agree(*(cp.capacity(it, name) for it in (machine, with_a_unit_negated(machine)))) for name in ("rdt", "1rsb")
    )


@pytest.mark.parametrize("weights", ["real", "positive"])
def test_both_forms_of_one_step_agree_on_a_threshold(weights):
    machine = cp.Committee(2, threshold=2, weights=weights)
    by_pivot, by_table = (
        clusters.last_load(machine, clusters.pivot_energy, clusters._rule, 1),
        cp.capacity(machine, "1rsb"),
    )
    assert abs(by_pivot.estimate.value - by_table.per_weight) < by_pivot.estimate.error + by_table.error < 2e-3
    assert by_table.per_weight < cp.capacity(machine, "rs").per_weight - 2e-3


def test_a_unit_that_must_store_half_of_the_patterns_sets_the_capacity():
    # It has a third of the inputs, and stores two patterns for each.
    survey = cp.survey(FIRST_AND_EITHER, methods=["weighted-rdt", "rs", "1rsb"])
    assert cp.capacity(FIRST_AND_EITHER).method == "weighted-rdt"
    assert all(abs(survey[it].per_weight - 4 / 3) < survey[it].error < 2e-4 for it in ("weighted-rdt", "1rsb"))
    assert survey.tightest.per_weight >= 4 / 3
    assert survey["weighted-rdt"].parameters["weight1"] > 2.9
    assert "one overlap" in survey["rs"].reason
    assert cp.capacity(cp.BooleanMachine(3, lambda signs: signs[1]), "1rsb").per_weight == 2 / 3


def test_positive_weights_halve_the_exact_capacities():
    for make, options in itertools.product((cp.Perceptron, lambda **it: cp.Committee(2, **it)), ({}, {"margin": 1})):
        real, positive = (cp.capacity(make(weights=it, **options)) for it in ("real", "positive"))
        assert (positive.standing, positive.per_weight) == ("exact", pytest.approx(real.per_weight / 2, rel=1e-13))
    found = cp.probability(cp.Perceptron(weights="positive"), inputs=2, patterns=1)
    assert (found.standing, found.value) == ("exact", pytest.approx(3 / 4))
    assert cp.capacity(cp.Perceptron(weights="positive"), coding_level=0.2).method == "counting"
    assert cp.capacity(cp.Committee(2, wiring="full", activation="linear", weights="positive")).standing != "exact"


def test_the_entropy_of_positive_weights_is_the_maximum_over_its_conjugates():
    q, w = 0.8, 12.0

    def entropy(a):
        b = (w - a * (1 + w)) / (1 + w * (1 - q))
        t = np.linspace(-12, 60, 3001)

        def inner(z):
            exponents = (np.maximum(math.sqrt(b) * z + math.sqrt(a) * t, 0) ** 2 - t**2) / 2
            return stats.norm.pdf(z) * (special.logsumexp(exponents) + math.log(0.024 / math.sqrt(2 * math.pi)))

        return integrate.fixed_quad(np.vectorize(inner), -6, 6, n=40)[0]

    found = ENTROPIES["positive"].of_clusters
    assert found(q, w) == pytest.approx(max(map(entropy, np.linspace(0.6, 0.8, 11))), rel=3e-4)
    assert found(0, w) == pytest.approx(math.log((1 + math.sqrt(1 + w)) / 2), rel=1e-12)
    assert found(q, 1e-4) == pytest.approx(1e-4 / 4, rel=1e-3)


def test_the_annealed_bound_weighs_the_two_labels():
    machine, right = cp.Committee(2, threshold=2, weights="binary", margin=-0.5), stats.norm.cdf(0.5)
    cost = -0.3 * math.log(right**2) - 0.7 * math.log(1 - (1 - right) ** 2)
    assert cp.capacity(machine, label_coding_level=0.3).per_weight == pytest.approx(math.log(2) / cost, rel=1e-12)


@pytest.mark.parametrize("wiring", ["tree", "full"])
@pytest.mark.parametrize(
    "options", [{}, {"weights": "positive"}, {"weights": "binary", "margin": -0.3}, {"bias": True}, {"margin": 0.3}]
)
def test_no_classic_formula_answers_for_a_new_machine(wiring, options):
    for make in (
        lambda **it: cp.Committee(60, threshold=2, **it),
        lambda **it: cp.DeepCommittee((3, 1001, 2000), **it),
    ):
        machine = make(wiring=wiring, **options)
        with np.errstate(all="raise"):
            survey = cp.survey(machine)
        allowed = (
            {"counting", "rdt", "lifted-rdt", "lifted-formula", "weighted-rdt", "monotone", "rs", "1rsb"}
            if wiring == "tree"
            else {"counting", "matrix"}
        )
        assert {it.method for it in survey.results if not it.inherited_from} <= allowed
        for call in (cp.curve, cp.spectrum):
            with pytest.raises(cp.NotApplicableError, match="it is for"):
                call(machine, 1)
