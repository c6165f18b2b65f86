import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from studies import intervals

import capacitas as cp
from capacitas.numerics.estimate import Quantity
from capacitas.trials import statistics
from capacitas.trials.statistics import fit_threshold
from capacitas.trials.sweep import design


@given(st.integers(1, 500), st.floats(0, 1))
def test_wilson_is_scipys(trials, share):
    stored = round(share * trials)
    expected = stats.binomtest(stored, trials).proportion_ci(method="wilson")
    assert tuple(statistics.wilson(stored, trials))[1:] == pytest.approx(expected, abs=1e-12)


def test_with_many_trials_the_fit_is_the_usual_probit_regression():
    loads, trials = np.linspace(2.8, 3.3, 11), 10**5
    stored = np.round(trials * special.ndtr(np.log(3.03 / loads) / 0.03))
    fit = fit_threshold(loads, stored, [trials] * 11)
    assert (fit.load.value, fit.width, fit.link) == (
        pytest.approx(3.03, abs=1e-5),
        pytest.approx(0.03, rel=1e-3),
        "probit",
    )
    chance = stored / trials
    covariance = optimize.curve_fit(
        lambda load, centre, width: special.ndtr(np.log(centre / load) / width),
        *(loads, chance, (3, 0.03), np.sqrt(chance * (1 - chance) / trials), True),
    )[1]
    assert fit.load.high - fit.load.low == pytest.approx(2 * 1.96 * math.sqrt(covariance[0, 0]), rel=0.02)
    assert fit.fraction(loads) == pytest.approx(chance, abs=1e-3)


def test_a_clean_step_gives_the_whole_gap():
    fit = fit_threshold([1, 2, 3, 4], [20, 20, 0, 0], [20] * 4)
    assert tuple(fit.load) == pytest.approx((math.sqrt(6), 2, 3), abs=0.01)


def test_one_mixed_load_is_not_taken_for_the_threshold():
    fit = fit_threshold([1, 2.5, 4], [100, 12, 0], [100] * 3)
    assert fit.load.low < 1.9 < fit.load.value < 2.3 < fit.load.high


@pytest.mark.parametrize(
    ("stored", "reason"),
    [([9, 8, 6], "try higher"), ([4, 1, 0], "try lower"), ([0, 5, 10], "does not fall"), ([6, 5, 4], "too few")],
)
def test_no_threshold_without_a_transition(stored, reason):
    assert reason in fit_threshold([1, 2, 3], stored, [10] * 3)


def test_extrapolation_recovers_a_line_and_widens_for_a_bend():
    def limit(values):
        return statistics.extrapolate([50, 100, 200], [Quantity(it, it - 0.01, it + 0.01) for it in values])

    (straight, slope), (bent, _) = limit([2.8, 2.9, 2.95]), limit([2.8, 2.95, 2.95])
    assert straight.low < 3 < straight.high
    assert straight.value + slope / 50 == pytest.approx(2.8, abs=0.02)
    assert bent.high - bent.low > 3 * (straight.high - straight.low)


@pytest.mark.parametrize("error", [0.01, 0.001])
def test_the_limit_covers_a_shift_that_goes_as_the_root_of_the_inputs(error):
    # The exact thresholds of a tree of two, whose capacity is 1. A straight line in 1/inputs gives 0.97.
    loads = list(map(intervals.SHAPES["tree of two"][1], intervals.SIZES))
    limit, _ = statistics.extrapolate(intervals.SIZES, [Quantity(it, it - error, it + error) for it in loads])
    assert limit.low < 1 < limit.high
    assert limit.value == pytest.approx(1, abs=0.02)


def test_the_intervals_cover_about_95_percent_at_adaptive_loads():
    # 120 thresholds, so the standard error is 2%. The benchmark `sweep-coverage` runs many more.
    shares = intervals.coverage("Cover's curve", intervals.adaptive, 10, 40)
    assert shares["points"] == pytest.approx(0.95, abs=0.025)
    assert 0.9 <= shares["thresholds"] < 1
    assert shares["limit"] >= 0.85


@settings(max_examples=15)
@given(st.floats(0.1, 5), st.integers(0, 99))
def test_the_search_finds_a_transition_anywhere_and_spends_its_instances_there(centre, seed):
    def chance(inputs, patterns):
        return special.expit(math.log(centre * inputs / patterns) / 0.02)

    outcomes = intervals.adaptive(chance, 300, 40, np.random.default_rng(seed))
    near = sum(tried for patterns, (_, tried) in outcomes.items() if abs(math.log(patterns / 300 / centre)) < 0.1)
    assert sum(tried for _, tried in outcomes.values()) == 40 * design.LOADS_WORTH
    assert near > 0.6 * 40 * design.LOADS_WORTH


def test_default_sizes_give_every_unit_the_same_inputs():
    assert design.default_sizes(cp.Committee(5)) == [70, 140, 280]
    assert design.default_sizes(cp.Committee(3, wiring="full")) == [24, 48, 96]
