"""`geometry` on recordings: intervals over trials, matching, differences, effective numbers, pairs and time."""

import csv
import io
import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import capacitas as cp
from capacitas.numerics.estimate import Quantity
from capacitas.report.geometry import _cell
from capacitas.representations.geometry import study
from capacitas.representations.geometry.intervals import FOLDS, Jackknife
from capacitas.representations.geometry.sampling import mean_of, stratified_mean

ROUGH = {"precision": 0.5, "null": False}
DRAWS = ROUGH | {"interval": "draws"}


def trials(count, seed=0, tuning=1.0, neurons=20):
    groups = np.arange(3 * count) % 3
    centers = np.random.default_rng(99).standard_normal((3, neurons))
    return tuning * centers[groups] + np.random.default_rng(seed).standard_normal((3 * count, neurons)), groups


@pytest.mark.parametrize(("sizes", "counts"), [([9, 9], [9, 9]), ([5, 30], [5, 30]), ([8, 40], [8, 8])])
def test_the_jackknife_gives_the_variance_of_a_mean_over_all_subsets(sizes, counts):
    rng, owners = np.random.default_rng(0), np.repeat([0, 1], sizes)
    jackknife, found = Jackknife(owners, np.array(counts)), []
    for _ in range(600):
        x, folds = rng.standard_normal(len(owners)), list(jackknife.folds(rng))
        found.append(np.var([np.sum(x[rows] / jackknife.kept[owners[rows]]) for rows, _ in folds], ddof=1))
    assert jackknife.factor * np.mean(found) / np.sum(1 / np.array(sizes)) == pytest.approx(1.1, abs=0.2)
    assert [np.bincount(dealt).tolist() for _, dealt in folds] == [jackknife.kept.tolist()] * FOLDS


def test_intervals_have_the_width_of_the_scatter_between_samples_of_trials():
    found = [cp.geometry(*trials(12, seed), **ROUGH).center_correlation for seed in range(8)]
    claimed = np.sqrt(np.mean([(it.high - it.low) ** 2 for it in found])) / 4.4
    assert 0.7 < claimed / np.std([it.value for it in found], ddof=1) < 2


def test_too_few_trials_give_no_interval_and_no_p_value():
    found = cp.geometry(*trials(2), precision=0.5, shuffles=2)
    assert (found.interval, found.radius.low, found.radius.high) == ("none", 0, math.inf)
    assert "3 samples of each class" in found.notes[-1]
    assert "±" not in str(found)
    assert found.difference().radius == cp.Contrast(
        found.radius.value - found.null.radius.value, -math.inf, math.inf, None
    )


def test_a_control_without_intervals_leaves_those_of_the_data():
    # Some shuffle of copies gives every class the same centre.
    found = cp.geometry(np.eye(2)[np.arange(18) % 2], np.arange(18) % 2, precision=0.5, shuffles=2)
    assert found.interval == "trials"
    assert (found.null.interval, found.difference().radius.p_value) == ("none", None)


def test_a_bad_file_does_not_cost_the_results_before_it(run):
    np.savez("r.npz", good=trials(3)[0], flat=np.ones((9, 4)), y=trials(3)[1])
    done = run("geometry r.npz:good r.npz:flat --groups y --precision 0.5 --no-null --interval draws")
    assert "r.npz:good  given" in done.out
    assert "'r.npz:flat': every pattern is the same" in done.err


def test_conditions_are_matched_class_by_class_or_refused():
    (A, a), (B, b) = trials(15), trials(5, seed=1, neurons=24)
    patterns, groups = {"many": A, "few": B[1:]}, {"many": a, "few": b[1:]}
    found = cp.geometry(patterns, groups, precision=0.2, null=False)
    assert [{it.name: it.samples for it in each.classes} for each in found.values()] == [{0: 4, 1: 5, 2: 5}] * 2
    assert (found["many"].subsets, found["few"].subsets, str(found).count("Matched")) == (study.SUBSETS, 0, 1)
    change = found.difference("many", "few")
    assert (change.paired, change.dimension.p_value > 0.05, "20 and 24 inputs" in change.notes[0]) == (
        False,
        True,
        True,
    )
    apart = cp.geometry(patterns, groups, match=False, **DRAWS)
    assert apart["many"].dimension.low > found["many"].dimension.high
    assert "Not matched" in str(apart)
    with pytest.raises(cp.BadInputError, match="match=4"):
        apart["many"].difference(found["few"])
    separate = cp.Geometries(many=cp.geometry(A, a, **DRAWS), few=found["few"])
    assert str(separate).count("Not matched") == str(apart).count("Not matched") == 1
    fewer = cp.geometry(B, b, match=3, match_neurons=20, **DRAWS)
    assert (fewer.patterns, fewer.inputs, "20 neurons" in str(fewer)) == (9, 20, True)


def test_pairing_finds_a_change_that_the_scatter_of_trials_would_hide():
    X, groups = trials(9)
    found = cp.geometry({"before": X, "after": X * np.linspace(1, 1.02, 20)}, groups, **ROUGH)
    paired = found.difference("before", "after")
    apart = found["before"].difference(cp.geometry(X * np.linspace(1, 1.02, 20), groups, seed=1, **ROUGH))
    assert (paired.paired, apart.paired) == (True, False)
    widths = [it.center_correlation.high - it.center_correlation.low for it in (paired, apart)]
    assert widths[0] < widths[1] / 10
    assert all(words in str(paired) for words in ("jackknife t-test", "whether or not"))
    assert not found["before"].difference(cp.geometry(X, groups + 3, **ROUGH)).paired
    assert found.difference("after", "before").radius.low == pytest.approx(-paired.radius.high)
    with pytest.raises(cp.BadInputError, match="no shuffled control"):
        found.difference("before")
    with pytest.raises(cp.BadInputError, match="'before', 'after'"):
        found.difference("before", "later")


def test_the_effective_numbers_of_orthogonal_points_have_a_closed_form():
    # The multipliers are the positive parts of normal numbers, so for M points D → π M / (2π − 2) and R² → π − 1.
    found = cp.geometry(np.eye(120), np.arange(120) % 2, center=False, precision=0.03, null=False, interval="draws")
    R, D, utility = found.effective_radius.value, found.effective_dimension.value, found.utility.value
    assert [R**2, D, utility] == pytest.approx([np.pi - 1, 60 * np.pi / (2 * np.pi - 2), 1], rel=0.06)


@pytest.mark.parametrize("options", [{}, {"bias": True}, {"match": 5}, {"labelling": "pairwise"}])
@pytest.mark.parametrize("neurons", [30, 8])
def test_the_effective_numbers_account_for_the_capacity(options, neurons):
    X, groups = np.random.default_rng(0).standard_normal((36, neurons)), np.arange(36) % 6
    found = cp.geometry(X, groups, **DRAWS | options)
    product = found.utility.value * (1 + found.effective_radius.value**-2) / found.effective_dimension.value
    assert product == pytest.approx(found.capacity.value)


def test_a_pair_whose_matched_trials_are_all_silent_has_no_capacity():
    X = np.zeros((9, 4))
    X[0, 0] = X[4, 1] = 1
    assert np.isnan(cp.geometry(X, np.arange(9) // 4, pairs=True, bias=True, **DRAWS).pairs).all()


def test_pairs_show_which_classes_are_confused():
    X, groups = trials(8, tuning=2)
    X[groups == 1] = trials(8, seed=1, tuning=2)[0][groups == 0]
    found = cp.geometry(X, groups, pairs=True, precision=0.05, null=False, interval="draws", labelling="pairwise")
    assert np.array_equal(found.pairs, found.pairs.T, equal_nan=True)
    assert 2 * found.pairs[0, 1] < min(found.pairs[2, :2])
    assert 1 / np.nanmean(1 / found.pairs) == pytest.approx(found.capacity.value, rel=0.1)
    assert np.array_equal(
        cp.plot_pairs(found, figure=Figure()).axes[0].images[0].get_array()[0, 1:], found.pairs[0, 1:]
    )
    X[0] = X[1]
    lost = cp.geometry(X, groups, pairs=True, **DRAWS)
    assert "identical in different classes" in " ".join(lost.notes)
    assert (np.isnan(lost.pairs[0]).tolist(), "cannot be separated" in str(lost)) == ([True, True, False], True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "time_axis=-1.*flatten=True"),
        ({"time_axis": 0}, "counts the trials"),
        ({"time_axis": 3}, "time_axis"),
        ({"time_axis": -1, "times": [1, 2]}, "4 rising numbers"),
        ({"times": [1, 2, 3, 4]}, "time_axis"),
        ({"flatten": True, "match": 3}, "at most 2"),
        ({"flatten": True, "match_neurons": 21}, "at most 20"),
        ({"flatten": True}, "every pattern is the same"),
    ],
)
def test_an_array_of_three_axes_is_never_guessed_at(options, cause):
    with pytest.raises(cp.BadInputError, match=cause):
        cp.geometry(np.ones((6, 5, 4)), np.arange(6) % 3, **options)


def test_a_silent_bin_leaves_a_gap_in_the_time_course():
    X, groups = trials(3)
    found = cp.geometry(np.stack([0 * X, X], axis=-1), groups, time_axis=-1, precision=0.5, shuffles=2, pairs=True)
    assert (found[0].radius, found[0].null.capacity, found[1].standing) == (None, None, "estimate")
    assert "At 0: There are no numbers: every pattern is the same" in str(found)
    assert found.difference(1, 0).capacity is found.difference()[0].radius is None
    assert found.to_frame().query("part == 'given'").radius.isna().tolist() == [True, False]
    figure = cp.plot_geometry(found, figure=Figure())
    assert (figure.axes[0].get_xlim()[0] < 0, "3 samples of each class" in figure.get_suptitle()) == (True, True)


def test_a_silent_subset_or_half_does_not_cost_the_whole():
    X, groups = np.zeros((12, 4)), np.arange(12) // 6
    X[:3, 0] = 1
    found = cp.geometry(X, groups, samples=[1, 6], resamples=5, **DRAWS)
    assert found.radius == cp.geometry(X, groups, **DRAWS).radius == found.curve[6].radius
    assert found.curve[1].radius is found.resampled["neurons"]["radius"] is None
    assert "no intervals over neurons" in " ".join(found.notes)
    assert "With 1 of each class: There are no numbers" in str(found)


def test_the_differences_between_few_labellings_add_no_noise():
    rng = np.random.default_rng(0)
    strata = rng.integers(3, size=300)
    samples, keys = 100 * strata + rng.standard_normal(300), [bytes([it]) for it in strata.tolist()]
    found = stratified_mean(samples, keys)
    assert found.low < 100 < found.high
    assert found.high - found.value == pytest.approx(1.97 / 300**0.5, rel=0.15)
    assert stratified_mean(samples[:30], keys[:30]) == mean_of(samples[:30])


def test_the_command_compares_conditions_bin_by_bin(run):
    def course(seed):
        return np.stack([trials(6, seed + it, tuning)[0] for it, tuning in enumerate((0, 2))], axis=-1)

    np.savez("r.npz", hit=course(0), miss=course(5)[::-1], a=trials(6)[1], b=trials(6)[1][::-1], ms=[-50, 100])
    line = "geometry r.npz:hit r.npz:miss --groups a,b --precision 0.5 --shuffles 3"
    assert "--time-axis" in run(line).err
    line += " --time-axis -1 --times ms"
    assert "not the time of a bin" in run(f"{line} --baseline 0").err
    done = run(f"{line} --difference --baseline -50 --format json")
    assert (done.err.count("Read"), "Ignored" in done.err) == (1, False)
    document = json.loads(done.out)
    alone = cp.geometry(course(0)[:, :, 1], trials(6)[1], **ROUGH)
    assert document["results"][0]["bins"][1]["capacity"] == vars(alone.capacity)
    tests = {(it["first"], it["second"], it["time"]): it["radius"]["p_value"] < 0.05 for it in document["differences"]}
    assert len(tests) == 8
    assert [key[1:] for key, is_found in tests.items() if is_found] == [("shuffled", 100)] * 2 + [("time -50", 100)] * 2
    rows = list(csv.DictReader(io.StringIO(run(f"{line} --no-null --pairs --interval draws --format csv").out)))
    assert [(it["part"], it["time"]) for it in rows[3:5]] == [("pair", "-50"), ("given", "100")]
    found = cp.geometry(course(0).swapaxes(1, 2), trials(6)[1], time_axis=1, times=[-0.05, 0.1], **DRAWS)
    assert cp.plot_geometry(found, figure=Figure()).axes[0].lines[0].get_xdata().tolist() == [-0.05, 0.1]
    assert str(found).count("Conventions") == 1


def test_a_skewed_interval_is_printed_by_its_ends():
    assert _cell(Quantity(0.496, 0.3, 1.0)) == "0.496 (0.300 to 1.000)"
    assert _cell(Quantity(0.5, 0.375, 0.625)) == "0.500 ± 0.125"
