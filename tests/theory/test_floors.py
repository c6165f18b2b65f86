"""The proved floors, each by a second route, and how they are shown."""

import csv
import dataclasses
import io
import json
import math
from fractions import Fraction

import numpy as np
import pytest
from matplotlib import pyplot
from studies.dense_floors import dense_tests
from studies.floors import at_knots, short_policy, simulated

import capacitas as cp
from capacitas.model.truth_tables import TruthTable
from capacitas.numerics.estimate import Estimate
from capacitas.theory import registry
from capacitas.theory.floors import descent, grids
from capacitas.theory.floors.correction import Policy
from capacitas.theory.floors.lattice import Grid
from capacitas.theory.floors.shared_block import SharedBlock
from capacitas.theory.floors.trees import Tree
from capacitas.theory.method import Solution, Solver
from capacitas.theory.proved import best_floor

LITTLE = grids.Budget(5e7, 5e7)


@pytest.mark.parametrize("K", [2, 3, 4, 9, 101, 10**6])
def test_the_second_moment_is_the_least_over_a_grid_of_overlaps(K):
    angles = np.geomspace(1e-9, math.pi / 2 - 1e-4, 400_000)  # arccos q
    loads = -np.log(np.sin(angles)) / np.log1p(np.exp(np.maximum(K * np.log1p(-2 * angles / math.pi), -200)))
    found = cp.capacity(cp.Parity(K), "second-moment")
    assert found.per_weight == pytest.approx(loads.min(), rel=2e-7)
    assert any(it.kind == "unpublished" for it in found.references)


def test_the_second_moment_has_proved_digits_and_holds_with_a_bias():
    low, high = map(Fraction, cp.capacity(cp.Parity(2, bias=True), "second-moment", digits=25).enclosure)
    assert low < Fraction("1.2337005501361698273543113749845") < high < low + Fraction(1, 10**25)


def test_a_floor_is_rounded_down_and_explained(run):
    for output_format in "table", "latex":
        out = run(f"theory tree-parity --hidden 4 --method second-moment --explain --format {output_format}")[1]
        assert "3.41903" in out  # It is 3.419039.
        assert "a floor, rounded down" in out
    rough = dataclasses.replace(cp.capacity(cp.Parity(4), "second-moment"), error=0.01)
    assert "3.40903 " in str(rough)


def test_a_law_under_a_quick_floor_is_flagged_everywhere(run):
    law = cp.capacity(cp.Parity(2), "large-k")
    assert law.below_floor
    assert "below the floor of 1.23370 per weight (second-moment" in law.notes[0]
    line = "theory tree-parity --hidden 2 --method large-k,counting --format "
    assert [it["below_floor"] for it in json.loads(run(line + "json")[1])["results"]] == [True, False]
    assert [it["below_floor"] for it in csv.DictReader(io.StringIO(run(line + "csv")[1]))] == ["True", "False"]
    ax = cp.plot_capacity(cp.survey(cp.Parity(K), methods=["large-k", "second-moment"]) for K in (2, 3))
    assert {it.get_linestyle() for it in ax.lines if it.get_label().startswith("second moment")} == {"-."}
    assert "below a floor" in ax.get_legend_handles_labels()[1]
    pyplot.close("all")


def test_a_slow_floor_flags_only_its_own_survey(monkeypatch):
    machine, high = cp.Committee(3), Solution(Estimate(6.0, 0.0), evaluation=cp.Evaluation.GRIDS)
    slow = dataclasses.replace(descent.METHOD, solvers=(Solver(lambda it: high, is_slow=lambda it: True),))
    monkeypatch.setitem(registry.METHODS, "descent", slow)
    assert cp.survey(machine, methods=["large-k", "descent"])["large-k"].below_floor
    assert not cp.capacity(machine, "large-k").below_floor
    assert cp.capacity(machine).method != "descent"


def load(solution):
    return solution.estimate.value - solution.estimate.error


def test_the_floor_of_a_default_bracket_is_just_under_the_ceiling():
    found = best_floor(cp.Committee(3, wiring="full"))
    # Dense lattices give this policy 3.9348, in benchmarks/studies/dense_floors.py.
    assert 3.93 < found.per_weight < 3.9348
    assert (found.method, found.standing, found.evaluation) == ("descent", "lower-bound", "grids")
    assert found.per_weight < min(found.parameters["coarse_load"], found.parameters["fine_load"])


@pytest.mark.parametrize(
    ("machine", "grid", "least", "most"),
    [(cp.Perceptron(margin=-1), 5, 12.27, 12.29), (cp.Committee(3), 4, 3.13, 3.1317)],
    ids=repr,
)
def test_a_shipped_policy_is_just_under_many_steps_of_symmetry_breaking(machine, grid, least, most):
    tree, policy, _ = grids.chosen(machine, grids.BRIEF)
    assert least < 1 / machine.hidden / tree.score(policy, grids.GRIDS[grid]).tests.max() < most


@pytest.mark.parametrize(("machine", "parts"), [(cp.Parity(2), 8), (cp.Committee(3, margin=0.5), 4)], ids=repr)
def test_dense_lattices_give_a_shipped_policy_the_same_tests(machine, parts):
    tree, policy, _ = grids.chosen(machine, grids.BRIEF)
    tests = tree.score(policy, grids.GRIDS[4]).tests
    dense = dense_tests(machine, policy.left, policy.pulls, parts, 20)
    assert dense.max() == pytest.approx(tests.max(), rel=2e-4)
    # Between the knots they test different times.
    assert dense[1 + parts :: parts][:5] == pytest.approx(tests[2:131:32], rel=1e-3)


@pytest.mark.parametrize(
    "machine", [cp.Perceptron(), cp.Perceptron(margin=0.5), cp.Perceptron(margin=2.5), cp.Committee(2)], ids=repr
)
def test_a_convex_machine_gets_nearly_its_exact_capacity_and_no_more(machine):
    exact = cp.capacity(machine, "gardner").per_weight
    assert 0.99 * exact < load(grids.floor(machine, LITTLE)) < exact


@pytest.mark.parametrize(
    ("machine", "share"),
    [(cp.Parity(2), 0.97), (cp.Parity(3), 0.93), (cp.Committee(3, margin=0.7), 0.97), (cp.Committee(4), 0.97)],
    ids=repr,
)
def test_the_floor_lies_a_little_under_one_step_of_symmetry_breaking(machine, share):
    ceiling = cp.capacity(machine, "1rsb").per_weight
    assert share * ceiling < load(grids.floor(machine, LITTLE)) < ceiling


@pytest.mark.parametrize(
    "machine",
    [
        cp.Perceptron(margin=-1),
        cp.Parity(2, margin=0.5),
        cp.Committee(2, threshold=1, margin=-0.3),
        cp.BooleanMachine(2, "0010", margin=0.2),
        cp.Committee(3, wiring="full"),
    ],
    ids=repr,
)
def test_a_simulation_of_the_policy_gives_the_same_tests(machine):
    problem = Tree(machine.channel.sign_rule, machine.margin) if machine.is_tree else SharedBlock()
    policy = short_policy(problem)
    parts, nodes = {1: (4, 61), 2: (8, 45), 3: (3, 17)}[machine.hidden]
    found = simulated(machine, policy, 20_000, parts, nodes)
    assert found == pytest.approx(at_knots(problem.score(policy, grids.GRIDS[2]).tests), rel=0.06)


@pytest.mark.parametrize("machine", [cp.Committee(4, threshold=2, margin=0.3), cp.Parity(3, margin=-0.3)], ids=repr)
def test_storing_each_multiset_once_changes_nothing(machine):
    rule = machine.channel.sign_rule
    pooled = Tree(rule, machine.margin)
    apart = Tree(TruthTable(rule.hidden, "".join(np.where(rule.outputs > 0, "1", "0"))), machine.margin)
    policy = short_policy(pooled)
    tests = apart.score(Policy(policy.left.repeat(rule.hidden, axis=1), policy.pulls), grids.GRIDS[0]).tests
    assert tests == pytest.approx(pooled.score(policy, grids.GRIDS[0]).tests.repeat(rule.hidden, axis=1), rel=1e-4)


@pytest.mark.parametrize("machine", [cp.Parity(3), cp.Parity(2, margin=1)], ids=repr)
def test_more_knots_find_no_higher_test_between_the_old_ones(machine):
    # The first has a steep early piece, and the second a sharp choice of signs on the last.
    tree, policy, _ = grids.chosen(machine, grids.BRIEF)
    whole, cut = (tree.score(policy, Grid(1.2, 8, 3.2, parts)).tests[2:-1:parts] for parts in (1, 2))
    assert whole.max() == pytest.approx(cut.max(), rel=2e-3)
    assert (whole > 0.995 * cut).all()


def test_a_rule_without_a_fitted_policy_is_improved_on_the_spot():
    machine = cp.BooleanMachine(2, "0010")
    unfitted, fitted = (load(grids.floor(machine, grids.Budget(it, 0))) for it in (0, 2e8))
    assert 1.03 * unfitted < fitted < cp.capacity(machine, "1rsb").per_weight


def test_below_the_fitted_margins_the_lowest_serves_and_is_named():
    lowest, lower = (grids.floor(cp.Perceptron(margin=it), grids.Budget(0, 1e8)) for it in (-4, -7))
    assert (lower.estimate, lowest.notes) == (lowest.estimate, ())
    assert "margin -4" in lower.notes[0]


@pytest.mark.parametrize(("grid", "cause"), [(Grid(1.5, 2, 2), "disagree"), (Grid(3, 6, 2), "martingale")], ids=repr)
def test_a_bad_grid_gives_no_floor(grid, cause, monkeypatch):
    pair = (grid, grids.GRIDS[2]) if cause == "disagree" else (grid, grid)
    monkeypatch.setattr(grids, "GRIDS", pair)
    with pytest.raises(cp.ConvergenceError, match=cause):
        grids.floor(cp.Committee(3))


def test_a_machine_whose_grids_fail_is_sampled(monkeypatch):
    monkeypatch.setattr(grids, "GRIDS", (Grid(3, 6, 2),) * 2)
    sample = Solution(Estimate(3.0, 0.0), evaluation=cp.Evaluation.SAMPLED)
    monkeypatch.setattr(descent.sampled, "ROW", Solver(lambda it: sample))
    assert descent.METHOD.row(cp.Committee(3)).run(cp.Committee(3)) == sample


def test_the_grids_take_the_small_machines():
    small = [cp.Committee(9), cp.Committee(8, margin=0.2), cp.Committee(7, threshold=3, bias=True), cp.Parity(5)]
    large = [cp.Committee(10), cp.Parity(6), cp.DeepCommittee((3, 3)), cp.Committee(5, wiring="full")]
    assert [it for it in small + large if grids.covers(it)] == small


@pytest.mark.parametrize(
    ("options", "digits", "reason"), [({"weights": "positive"}, None, "real weights"), ({}, 5, "no digits")], ids=str
)
def test_descent_declines_with_a_reason(options, digits, reason):
    with pytest.raises(cp.NotApplicableError, match=reason):
        cp.capacity(cp.Committee(3, **options), "descent", digits=digits)
