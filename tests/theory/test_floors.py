"""The proved floors, each by a second route, and how they are shown."""

import csv
import dataclasses
import io
import itertools
import json
import math
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import capacitas as cp
from capacitas.model.rules import sign_patterns
from capacitas.theory import registry
from capacitas.theory.channels import channel_of
from capacitas.theory.floors import convex_stage, descent
from capacitas.theory.floors.policy import wanted_signs

EFFORT = descent.LEAST_EFFORT
MULTIPLEXER = cp.BooleanMachine(3, "00110101")
RULES = [cp.Committee(4), cp.Committee(5, threshold=2), cp.DeepCommittee((3, 3)), cp.Parity(4), MULTIPLEXER]


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setitem(registry.METHODS, "descent", descent.method(EFFORT))


@pytest.mark.parametrize("K", [2, 3, 4, 9, 101, 10**6])
def test_the_second_moment_is_the_least_over_a_grid_of_overlaps(K):
    angles = np.geomspace(1e-9, math.pi / 2 - 1e-4, 400_000)  # arccos q
    loads = -np.log(np.sin(angles)) / np.log1p(np.exp(np.maximum(K * np.log1p(-2 * angles / math.pi), -200)))
    found = cp.capacity(cp.Parity(K), "second-moment")
    assert found.per_weight == pytest.approx(loads.min(), rel=2e-7)
    assert "unpublished" in found.notes[0]


def test_the_second_moment_has_proved_digits_and_holds_with_a_bias():
    low, high = map(Fraction, cp.capacity(cp.Parity(2, bias=True), "second-moment", digits=25).enclosure)
    assert low < Fraction("1.2337005501361698273543113749845") < high < low + Fraction(1, 10**25)


def test_a_floor_is_rounded_down_and_explained(run):
    for output_format in "table", "latex":
        out = run(f"theory tree-parity --hidden 4 --method second-moment --explain --format {output_format}")[1]
        assert "3.41903" in out  # It is 3.419039.
        assert "a proved floor, rounded down" in out
    rough = dataclasses.replace(cp.capacity(cp.Parity(4), "second-moment"), error=0.01)
    assert "3.40903 " in str(rough)


def test_a_law_under_a_quick_floor_is_flagged_everywhere(run):
    law = cp.capacity(cp.Parity(2), "large-k")
    assert law.below_floor
    assert "below the proved floor of 1.23370 per weight (second-moment)" in law.notes[0]
    line = "theory tree-parity --hidden 2 --method large-k,counting --format "
    assert [it["below_floor"] for it in json.loads(run(line + "json")[1])["results"]] == [True, False]
    assert [it["below_floor"] for it in csv.DictReader(io.StringIO(run(line + "csv")[1]))] == ["True", "False"]
    ax = cp.plot_capacity(cp.survey(cp.Parity(K), methods=["large-k", "second-moment"]) for K in (2, 3))
    assert {it.get_label(): it.get_linestyle() for it in ax.lines}["second moment (proved floor)"] == "-."
    assert "below a proved floor" in ax.get_legend_handles_labels()[1]
    pyplot.close("all")


def test_a_slow_floor_flags_only_its_own_survey(quick):
    machine = cp.Parity(2, wiring="full")
    assert cp.survey(machine, methods=["large-k", "descent"])["large-k"].below_floor
    assert not cp.capacity(machine, "large-k").below_floor
    assert cp.capacity(machine).method != "descent"


@pytest.mark.parametrize(
    "machine",
    [cp.Committee(3), cp.Committee(3, wiring="full"), cp.Parity(2, wiring="full"), MULTIPLEXER],
    ids=repr,
)
def test_descent_lies_under_the_best_ceiling_and_is_not_trivial(machine, quick):
    found, ceiling = cp.capacity(machine, "descent"), cp.capacity(machine, "counting")
    assert 0.15 * ceiling.per_weight < found.per_weight < cp.capacity(machine).per_weight
    assert (found.standing, found.parameters["cost"] < 1) == ("lower-bound", True)
    assert found.per_weight <= found.parameters["policy_load"] / found.parameters["gamma"]
    assert "evaluated by sampling" in " ".join(found.notes)


def test_descent_repeats_and_holds_with_a_bias(quick):
    again = descent.floor(cp.Committee(3, bias=True), EFFORT)
    assert again.parameters == cp.capacity(cp.Committee(3), "descent").parameters


@pytest.mark.parametrize("load", [1.9, 3])
def test_no_policy_proves_more_than_covers_capacity(load):
    policy, rng = descent.policy_for(cp.Perceptron(), load, EFFORT), np.random.default_rng(0)
    policy.sample(20_000, rng)
    found = descent.score(descent._fitted(policy, *policy.sample(20_000, rng)), 40_000, rng)
    assert 1 < load / found.gamma < 2


def test_the_convex_stage_costs_the_squared_distance_that_it_claims():
    rng = np.random.default_rng(0)
    F, N = rng.standard_normal((3, 100_000), np.float32), rng.standard_normal(100_000)
    offsets, signs = 1 - F[0] + F[1] ** 2, rng.integers(-1, 2, 100_000, dtype=np.int8) | (F[2] > 0)
    found = convex_stage.stationary([convex_stage.Batch(F, offsets, signs)], -np.ones(3), np.zeros(3), 1e-9)
    moves = found.point @ F + signs * np.maximum(-signs * (offsets + found.point @ F + N), 0)
    assert np.abs(found.point).max() > 0.1
    assert F @ moves / len(moves) == pytest.approx([0, 0, 0], abs=0.02)
    assert np.mean(moves**2) == pytest.approx(found.values[0], rel=0.03)


@pytest.mark.parametrize("machine", [cp.Committee(3), cp.Committee(3, wiring="full"), MULTIPLEXER], ids=repr)
def test_the_same_algorithm_stores_real_patterns_at_the_floor(machine, quick):
    stores = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/floors.py"))["stores_on_a_network"]
    assert stores(machine, cp.capacity(machine, "descent").per_weight, 100, EFFORT, 0)
    assert not stores(machine, 6, 50, EFFORT, 0)


@pytest.mark.parametrize(("machine", "label"), list(itertools.product(RULES, (1, -1))), ids=repr)
def test_influences_and_forcing_signs_agree_with_the_truth_table(machine, label):
    K, rng = machine.hidden, np.random.default_rng(0)
    states, plus = sign_patterns(K), rng.random((K, 5))
    is_right = machine.output(states) == label
    factors = np.where(states[:, :, None] > 0, plus, 1 - plus)
    chance, influences = channel_of(machine).influences(plus, 1 - plus, label)
    assert chance == pytest.approx(is_right @ factors.prod(axis=1))
    slopes = states[:, :, None] * factors.prod(axis=1, keepdims=True) / factors
    assert influences == pytest.approx(slopes[is_right].sum(axis=0))

    fields = rng.standard_normal((200, K), np.float32)
    signs = wanted_signs(machine.channel.sign_rule, fields, np.full(200, float(label)))
    assert is_right[((signs[:, None] * states) >= 0).all(axis=2).any(axis=0)].all()
    assert (signs * fields >= 0)[machine.output(fields) == label].all()


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (cp.Committee(33), "up to 31 units"),
        (cp.Committee(11, wiring="full"), "full machines of up to 9"),
        (cp.Committee(3, margin=1), "margin 0"),
        (cp.Committee(3, weights="positive"), "real weights"),
        (cp.Committee(4, activation="relu"), "sign units"),
    ],
)
def test_descent_declines_with_a_reason(machine, reason):
    with pytest.raises(cp.NotApplicableError, match=reason):
        descent.floor(machine)


def test_descent_refuses_digits_and_a_bad_effort():
    with pytest.raises(cp.NotApplicableError, match="proves no digits"):
        cp.capacity(cp.Committee(3), "descent", digits=5)
    with pytest.raises(cp.BadInputError, match="effort"):
        descent.floor(cp.Committee(3), 2)


def test_a_rule_that_ignores_a_unit_gets_a_floor_under_its_capacity():
    # One perceptron, with twice the weights.
    assert 0.3 < descent.floor(cp.BooleanMachine(2, "0011", wiring="full"), 0.004).estimate.value <= 1
