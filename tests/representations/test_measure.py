"""`measure` against Cover's count, on data whose capacity is known, and against an independent linear program."""

import json
import math
import pickle
import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import agrees, clusters, gaussian, is_separable
from scipy import sparse
from sklearn import datasets

import capacitas as cp
from capacitas.representations.measure import search
from capacitas.representations.measure.blocks import block_of
from capacitas.representations.measure.crossing import crossing
from capacitas.representations.measure.draws import Draws, Kind
from capacitas.representations.measure.items import prepared
from capacitas.representations.measure.sizes import Sizes
from capacitas.trials.planner import Size
from capacitas.trials.statistics import Tally
from capacitas.trials.trial import Job, Point, Settings

PERCEPTRON = cp.Perceptron()


@pytest.mark.parametrize(("shape", "method"), [((100, 200), "projection"), ((1000, 50), "subsampling")])
def test_gaussian_points_give_two(shape, method):
    found = cp.measure(PERCEPTRON, gaussian(*shape))
    assert (found.method, found.standing, found.rank, found.null) == (method, "estimate", min(shape), 2)
    assert found.low < found.per_weight < found.high < found.low + 0.1
    assert found.per_weight == pytest.approx(2, abs=0.05)
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("patterns", [70, 400])
def test_a_subspace_holds_twice_its_dimension(patterns, kind):
    found = cp.measure(PERCEPTRON, (gaussian(patterns, 15) @ gaussian(15, 100)).astype(kind), trials=150)
    assert (found.rank, found.method, found.standing) == (15, "subsampling", "estimate")
    assert agrees(0.3, found.low, found.high)
    assert found.high - found.low < 0.05


@pytest.mark.parametrize("sizes", [[3, 5], [2, 7, 4], [1, 2, 3, 4] * 4])
def test_clusters_that_shrink_to_points_give_two(sizes):
    X, groups = clusters(sizes, 300, 1e-4)
    found = cp.measure(PERCEPTRON, X, groups=groups, null=False, trials=200)
    assert (found.groups, found.standing, found.null) == (len(sizes), "estimate", None)
    assert agrees(2, found.low, found.high)
    assert found.high - found.low < 0.9
    assert any(point.enumerated for point in found.points) == (len(sizes) < 10)


def test_large_flat_manifolds_follow_their_dimension():
    """Chung, Lee and Sompolinsky's limit: D directions must be given up for each manifold, so 1 / (D + ½)."""
    count, dimension = 16, 2
    axes, centres = gaussian(count, dimension, 400), gaussian(count, 1, 400)
    samples = centres + 1e4 * np.concatenate([axes, -axes], axis=1)
    found = cp.measure(PERCEPTRON, manifolds=[each.T for each in samples], null=False, trials=100)
    assert agrees(1 / (dimension + 0.5), found.low, found.high)
    assert found.high - found.low < 0.04


def test_the_null_is_two_over_the_size_of_a_group():
    X, groups = clusters([4] * 15, 80, 0.5)
    found = cp.measure(PERCEPTRON, X, groups=groups, trials=100)
    assert found.null_method == "shuffled-groups"
    assert agrees(0.5, found.null_low, found.null_high)
    assert found.null_high < found.low < found.high < 2


def test_groups_that_overlap_are_unresolved_and_the_null_counts_single_patterns():
    found = cp.measure(PERCEPTRON, gaussian(200, 10), groups=np.arange(200) % 4, trials=80)
    assert (found.standing, found.low, found.high, found.null_method) == ("unresolved", 0, 0.2, "single-patterns")
    assert agrees(2 / 50, found.null_low, found.null_high)
    assert found.per_weight == found.high
    assert "  under 0.2  " in str(found)


def test_a_trainer_that_gives_up_sets_no_limit():
    options = {"groups": np.arange(200) % 4, "null": False, "trials": 20, "workers": 1}
    found = cp.measure(PERCEPTRON, gaussian(200, 10), trainer="gradient", max_steps=5, **options)
    assert (found.standing, found.per_weight) == ("lower-estimate", 0)
    assert "under" not in str(found)
    assert any("gave up" in note for note in found.notes)


def test_opposite_classes_are_unresolved_at_the_other_end(run):
    found = cp.measure(PERCEPTRON, gaussian(2, 30), center=True, null=False, trials=40)
    assert (found.standing, found.per_weight, found.low, found.high, found.rank) == ("unresolved", 2, 2, math.inf, 1)
    assert "  over 2  " in str(found)
    np.save("pair.npy", gaussian(2, 30))
    document = json.loads(run("measure perceptron pair.npy --center --trials 40 --format json").out)["results"][0]
    assert (document["standing"], document["per_weight"], document["high"]) == ("unresolved", 2, None)


def test_twins_limit_the_capacity_as_counting_says():
    X = gaussian(20, 50)
    found = cp.measure(PERCEPTRON, np.vstack([X, X[:2]]), trials=200)
    assert found.standing == "estimate"
    assert agrees(0.337, found.low, found.high)


def test_a_bias_is_worth_one_input():
    found = cp.measure(cp.Perceptron(bias=True), gaussian(400, 8) + 5, trials=300)
    assert agrees(2 * 9 / 8, found.low, found.high)
    assert agrees(2 * 9 / 8, found.null_low, found.null_high)


@pytest.mark.parametrize("machine", [cp.Committee(3), cp.Committee(3, wiring="full")], ids=repr)
def test_committees_store_more_than_a_perceptron_and_less_than_their_ceiling(machine):
    found = cp.measure(machine, gaussian(120, 150), trials=40, max_steps=1000, workers=1)
    assert (found.standing, found.null_standing, found.method) == ("lower-estimate", "lower-estimate", "projection")
    assert 2.2 < found.per_weight < cp.survey(machine, methods=["counting", "lifted-rdt"]).tightest.per_weight
    assert found.per_weight == pytest.approx(found.null, rel=0.15)
    assert found.per_input == found.per_weight * machine.weights_per_input


@pytest.mark.parametrize(("table", "machine"), [("00010111", cp.Committee(3)), ("0111", cp.Committee(2, threshold=1))])
def test_a_truth_table_measures_as_its_machine(table, machine, monkeypatch):
    monkeypatch.setattr(search, "ceiling", lambda _: None)  # It is slow, and guides only convex machines.
    options = {"trials": 10, "max_steps": 100, "trainer": "tap", "null": False, "workers": 1}
    found = cp.measure(cp.BooleanMachine(machine.hidden, table), gaussian(20, 12), **options)
    assert replace(found, machine=machine) == cp.measure(machine, gaussian(20, 12), **options)


def test_a_rule_that_is_not_odd_is_measured_on_both_signs_of_each_dichotomy():
    """On one input, an AND of two thresholds stores the labellings whose +1 form one run."""
    x = np.arange(1.0, 6)
    machine = cp.Committee(2, threshold=2, wiring="full", bias=True)
    draws = Draws(prepared(machine, x[:, None], None, center=False, rounding=None), may_thread=False)
    point = Point(Settings(machine, "exact", 10_000, draws.ensemble(Kind.DATA), 0), 1, 5)
    outcomes = {tuple(draws.draw(point, it.instance)[1]): it.outcome for it in draws.run(Job(point, range(30), False))}
    assert len(outcomes) == 30
    assert outcomes == {y: "stored" if (np.diff([-1, *y]) > 0).sum() == 1 else "impossible" for y in outcomes}
    # That is 9 of the 14 labellings of four points, and 14 of the 30 of five.
    found = cp.measure(machine, x[:, None], trainer="exact", trials=60, null=False, workers=1)
    assert agrees((4 + (9 / 14 - 0.5) / (9 / 14 - 14 / 30)) / 2, found.low, found.high)
    assert all(it.enumerated == (it.instances >= 2**it.items - 2) for it in found.points)


def test_a_tree_keeps_its_blocks():
    X = gaussian(300, 30)
    X[:, 15:] = X[:, 15:20] @ gaussian(5, 15)
    # Both units must be right, so the block of rank 5 decides, with a little lost to the other.
    found = cp.measure(cp.Committee(2), X, trials=100, null=False)
    assert (found.rank, found.standing) == (20, "estimate")
    assert agrees(10 / 30, found.low, found.high)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
@pytest.mark.parametrize("kind", [Kind.DATA, Kind.SINGLE_PATTERNS])
@pytest.mark.parametrize("bias", [False, True])
def test_trials_on_real_data_agree_with_highs(load, kind, bias):
    X, classes = (array[:400] for array in load(return_X_y=True))
    machine = cp.Perceptron(bias=bias)
    draws = Draws(prepared(machine, X, classes, center=False, rounding=None), may_thread=False)
    settings, rank = Settings(machine, "best", 10_000, draws.ensemble(kind), 0), draws.items.rank
    count = draws.items.count if kind == Kind.DATA else round(1.7 * rank)
    for inputs in (X.shape[1], round(0.7 * rank)):
        point = Point(settings, inputs, count)
        for result in draws.run(Job(point, tuple(range(5)), False)):
            patterns, labels, among = draws.draw(point, result.instance)
            assert result.outcome == ("stored" if is_separable(patterns[among], labels[among], bias) else "impossible")


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
@pytest.mark.parametrize("bias", [False, True])
def test_verdicts_on_real_labels_agree_with_highs(name, bias):
    X, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    for positive in np.unique(classes)[-3:][: 2 if name == "digits" else 3]:
        y = np.where(classes == positive, 1.0, -1.0)
        fit = cp.train(cp.Perceptron(bias=bias), X, classes, positive=positive, explain=True)
        assert fit.outcome == ("stored" if is_separable(X, y, bias) else "impossible")
        if rows := list(fit.conflicting):
            assert len(rows) <= X.shape[1] + bias + 1
            assert not is_separable(X[rows], y[rows], bias)
            assert name == "digits" or fit.errors <= cp.train(cp.Perceptron(bias=bias), X, y).errors


def test_a_manifold_capacity_on_real_data_agrees_with_a_plain_simulation():
    """Nothing is shared: the projections, the labels, the solver and the interpolation are all written out here."""
    X, classes = datasets.load_wine(return_X_y=True)
    X, rng = (X - X.mean(axis=0)) / X.std(axis=0), np.random.default_rng(0)
    found = cp.measure(cp.Perceptron(bias=True), X, groups=classes, null=False)
    assert (found.method, found.standing) == ("projection", "estimate")

    def stored(inputs):
        labellings = [np.where(classes == turn % 3, 1, -1) for turn in range(150)]
        return np.mean([is_separable(X @ rng.standard_normal((13, inputs)), y, True) for y in labellings])

    fewer = math.floor(3 / found.per_weight)
    below, above = stored(fewer - 1), stored(fewer + 2)
    assert below < 0.5 < above
    assert agrees(3 / (fewer - 1 + 3 * (0.5 - below) / (above - below)), found.low, found.high)


@pytest.mark.parametrize("bias", [False, True])
def test_a_projected_trial_holds_one_copy_of_its_patterns(bias):
    machine, X = cp.Perceptron(bias=bias), gaussian(3000, 401)
    draws = Draws(prepared(machine, X, None, center=False, rounding=None), may_thread=False)
    job = Job(Point(Settings(machine, "best", 10_000, draws.ensemble(Kind.DATA), 0), 400, 3000), (0,), False)
    draws.run(job)
    tracemalloc.start()
    try:
        (result,) = draws.run(job)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.outcome == "impossible"
    assert peak < 1.6 * X.nbytes


def test_few_items_take_each_dichotomy_in_turn():
    draws = Draws(prepared(PERCEPTRON, gaussian(4, 9), None, center=False, rounding=None), may_thread=False)
    point = Point(Settings(PERCEPTRON, "best", 100, draws.ensemble(Kind.DATA), 0), 2, 4)
    labellings = [draws.draw(point, number)[1] for number in range(14)]
    counts = Counter(tuple(y * y[0]) for y in labellings)
    assert list(counts.values()) == [2] * 7
    assert (1, 1, 1, 1) not in counts


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 30), st.sampled_from([np.float32, np.float64]))
def test_a_span_has_the_rank_and_the_inner_products_of_its_block(patterns, inputs, rank, kind):
    X = (gaussian(patterns, rank) @ gaussian(rank, inputs, seed=1)).astype(kind)
    span = block_of(X, max(np.finfo(kind).eps, 1e-12))
    assert span.rank == min(patterns, inputs, rank)
    np.testing.assert_allclose(span.values.astype(float) @ span.values.T, X.astype(float) @ X.T, atol=1e-9)
    assert span.basis is None or np.linalg.matrix_rank(X[:, span.basis].astype(float)) == span.rank


@given(st.integers(2, 12), st.integers(1, 12), st.data())
def test_any_outcomes_give_an_ordered_interval(items, inputs, data):
    sizes = Sizes(items, inputs, 1, inputs)
    positions = data.draw(st.sets(st.integers(2, items + inputs - 1), min_size=1, max_size=5))
    counts = st.integers(1, 50).flatmap(lambda tried: st.integers(0, tried).map(lambda it: Tally(it, tried - it)))
    value, low, high = crossing(sizes, {sizes.size_at(it): data.draw(counts) for it in positions}).load
    assert 0 <= low <= value <= high
    assert value < np.inf


def test_an_interval_has_an_upper_limit_only_if_the_trials_give_one():
    sizes = Sizes(100, 4, 1, 4)
    assert crossing(sizes, {Size(7, 4): Tally(2, 1), Size(8, 4): Tally(1, 2)}).load.high == math.inf
    assert crossing(sizes, {Size(7, 4): Tally(200, 100), Size(8, 4): Tally(100, 200)}).load.high < 2
    found = cp.measure(PERCEPTRON, datasets.load_iris().data, trials=20)
    assert (found.standing, found.high) == ("estimate", math.inf)
    assert " or more  " in str(found)


def test_costly_trials_go_on_until_the_interval_has_both_limits(monkeypatch):
    monkeypatch.setattr(search, "_USUAL_COST", 1)
    monkeypatch.setattr(search, "_SMALLEST_ROUND", 1)
    X = np.random.default_rng(70).standard_normal((400, 400))
    found = cp.measure(PERCEPTRON, X, seed=70)
    assert 1.5 < found.low < found.high < 2.5
    assert found.trials < 60


def test_whole_sizes_are_interpolated():
    found = crossing(Sizes(9, 4, 1, 4), {Size(5, 4): Tally(80_000, 20_000), Size(6, 4): Tally(40_000, 60_000)})
    assert found.interpolated
    assert list(found.load) == pytest.approx([5.75 / 4] * 3, abs=0.005)


def test_every_form_of_the_same_data_gives_one_result(tmp_path):
    X, groups = clusters([2, 3, 4, 2, 1], 12, 0.2)
    frame = pd.DataFrame(X).astype({0: "Float64"}).assign(kind=[f"class {it}" for it in groups])
    frame.to_csv(tmp_path / "data.csv", index=False, header=[*(f"x{it}" for it in range(12)), "kind"])
    forms = [
        {"patterns": X.tolist(), "groups": list(5 - groups)},
        {"patterns": sparse.csr_array(X), "groups": frame["kind"]},
        {"patterns": frame, "groups": "kind"},
        {"patterns": cp.read_patterns(tmp_path / "data.csv", groups="kind")},
        {"manifolds": [X[groups == it].T for it in range(5)]},
        {"manifolds": {f"class {it}": X[groups == it].T for it in range(5)}},
    ]
    expected = cp.measure(PERCEPTRON, X, groups=groups, trials=20)
    assert [cp.measure(PERCEPTRON, **form, trials=20) for form in forms] == [expected] * len(forms)
    assert cp.measure(PERCEPTRON, X, groups=groups, trials=20, seed=1) != expected


def test_the_store_is_shared_with_sweeps_and_keeps_data_apart(tmp_path, monkeypatch):
    path, X = tmp_path / "runs.db", gaussian(30, 40)
    cp.sweep(PERCEPTRON, inputs=5, loads=1, instances=3, store=path, keep_weights=True, workers=1)
    first = cp.measure(PERCEPTRON, X, trials=30, store=path, workers=2)
    assert first == cp.measure(PERCEPTRON, X, trials=30)
    cp.measure(PERCEPTRON, X + 1, trials=30, store=path)
    trials = list(cp.read_trials(path))
    assert len(trials) == 63
    assert cp.recheck(path) == cp.Recheck(confirmed=3)
    with pytest.raises(cp.BadInputError, match="does not hold"):
        trials[0].draw()
    monkeypatch.delattr(Draws, "run")
    assert cp.measure(PERCEPTRON, X, trials=30, store=path) == first


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patterns": None}, "give the patterns"),
        ({"patterns": "data.csv"}, "read_patterns"),
        ({"patterns": [np.ones((5, 3)), np.ones((5, 2))]}, "manifolds="),
        ({"manifolds": [np.ones((5, 3))] * 2}, "neither"),
        ({"patterns": None, "manifolds": [np.ones((3, 5)), np.ones((4, 5))]}, r"manifolds\[1\] has \(4, 5\)"),
        ({"patterns": np.ones((1, 3))}, "at least two patterns"),
        ({"patterns": np.zeros((4, 3))}, "every pattern is zero"),
        ({"patterns": np.ones((4, 3)), "center": True}, "the same"),
        ({"patterns": pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})}, "row 0 .* column 'b'"),
        ({"patterns": pd.DataFrame({"a": [1, None]})}, "row 1 .* column 'a'"),
        ({"patterns": sparse.coo_array((10**6, 10**6))}, "limit"),
        ({"groups": "kind"}, "column"),
        ({"groups": [1, 1, 1, 1]}, "at least two groups"),
        ({"groups": [1, 2, 1]}, "each of 4"),
        ({"groups": [1, 2, np.nan, 1]}, r"groups\[2\]"),
        ({"trials": 3}, "trials"),
        ({"rounding": 2}, "rounding"),
        ({"machine": cp.Committee(5)}, "5 units inputs of its own"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(cp.BadInputError, match=message):
        cp.measure(**{"machine": PERCEPTRON, "patterns": gaussian(4, 3)} | change)


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (cp.Perceptron(margin=0.5), "it is for margin 0"),
        (cp.Committee(2, margin=-0.5), "it is for margin 0"),
        (cp.Parity(2, weights="binary"), "binary weights.: it is for real weights"),
        (cp.Committee(3, weights="positive"), "positive weights.: it is for real weights"),
        (cp.Committee(4, activation="relu"), "it is for sign units"),
        (cp.Committee(4, activation=np.sin), "it is for sign units"),
        (cp.Committee(math.inf), "limit"),
    ],
)
def test_machines_that_depend_on_the_scale_or_the_axes_are_refused(machine, reason, tmp_path):
    with pytest.raises(cp.NotApplicableError, match=reason):
        cp.measure(machine, gaussian(20, 8), store=tmp_path / "runs.db")
    assert list(tmp_path.iterdir()) == []
