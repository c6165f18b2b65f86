"""`measure` on data with awkward units, offsets and number types, against Cover's count and plain linear programs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import agrees, clusters, gaussian, is_separable

import capacitas as cp
from capacitas.representations.measure.draws import Draws, Kind
from capacitas.representations.measure.items import prepared
from capacitas.trials.trial import Job, Point, Settings


def items_of(X, *, bias=False, center=False, rounding=None, groups=None, machine=None):
    return prepared(machine or cp.Perceptron(bias=bias), X, groups, center=center, rounding=rounding)


def outcomes(machine, X, inputs, count, trials):
    """With the labels of each trial, which are 0 for the patterns that it leaves out. Gaussian data give them away."""
    draws = Draws(items_of(X, machine=machine), may_thread=False)
    point = Point(Settings(machine, "best", 10_000, draws.ensemble(Kind.DATA), 0), inputs, count)
    plain = Draws(items_of(gaussian(len(X), 1)), may_thread=False)
    labels = [plain.draw(point, number)[1] for number in range(trials)]
    return zip([it.outcome for it in draws.run(Job(point, tuple(range(trials)), False))], labels, strict=True)


def units(count, decades):
    return 10 ** np.random.default_rng(count).uniform(-decades, decades, count)


def test_a_column_of_timestamps_leaves_covers_count():
    X = gaussian(60, 201)
    X[:, 0] = 1.7e9 + 1e6 * X[:, 0]
    narrow = X.astype(np.float32)
    found = cp.measure(cp.Perceptron(bias=True), narrow, null=False, trials=100)
    assert (found.rank, found.method, found.standing) == (60, "projection", "estimate")
    # Half of the dichotomies of 60 points are stored on 29 inputs and a bias.
    assert agrees(60 / 29, found.low, found.high)
    assert found.high - found.low < 0.25
    assert any("gaps between them were narrowed" in note for note in found.notes)
    single, double = (cp.measure(found.machine, it, null=False, trials=10) for it in (narrow, narrow.astype(float)))
    assert single == double


@given(
    st.sampled_from([(40, 12), (12, 40), (15, 15)]),
    st.integers(1, 15),
    st.sampled_from([(0, 0), (0, 30), (30, 0), (15, 15)]),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
)
def test_the_rank_ignores_the_scales_of_rows_and_columns(shape, rank, decades, kind, bias):
    X = gaussian(shape[0], rank) @ gaussian(rank, shape[1], seed=1)
    X = (X * units(shape[0], decades[0])[:, None] * units(shape[1], decades[1])).astype(kind)
    assert items_of(X, bias=bias).rank == items_of(X.astype(float), bias=bias).rank == min(*shape, rank)


@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (120, 120)])
def test_the_rank_ignores_the_number_type(shape):
    bits, counts = gaussian(*shape) > 0, 2000 + np.rint(3 * gaussian(*shape))
    low = (gaussian(shape[0], 7) @ gaussian(7, shape[1])).astype(np.float16)
    floats = (np.float16, np.float32, np.float64)
    for X, kinds, rank in [
        (bits, (bool, np.uint8, *floats), min(shape)),
        (counts, (np.int16, np.uint64, *floats), min(shape)),
        (low, floats, 7),
        (low * np.float16(1e-5), floats, 7),
    ]:
        assert [items_of(X.astype(kind)).rank for kind in kinds] == [rank] * len(kinds)


def test_each_column_has_its_own_rounding_and_a_note_says_what_it_hides():
    low = (gaussian(80, 3) @ gaussian(3, 10)).astype(np.float32)
    close = gaussian(80, 1) + 1e-9 * gaussian(80, 2)
    assert items_of(np.hstack([low, close])).rank == 5
    assert any("leaves out 7 directions" in note for note in cp.measure(cp.Perceptron(), low, trials=10).notes)
    assert items_of(low, rounding=1e-12).rank == 10


@pytest.mark.parametrize("shape", [(100, 8), (12, 30)])
@pytest.mark.parametrize(("offset", "kind"), [(10**6, np.float32), (10**14, np.float64), (17 * 10**17, np.int64)])
def test_a_bias_or_centring_sees_past_any_offset(shape, offset, kind):
    X = (offset + np.rint(9 * gaussian(*shape)).astype(int)) if kind == np.int64 else offset + gaussian(*shape)
    between = min(shape[0] - 1, shape[1])
    assert items_of(X.astype(kind), center=True).rank == between
    assert items_of(X.astype(kind), bias=True).blocks[0].width == between


def test_a_bias_gains_nothing_from_the_rounding_of_shares():
    X = np.exp(gaussian(200, 5))
    X = (X / X.sum(axis=1, keepdims=True)).astype(np.float32)
    found = cp.measure(cp.Perceptron(bias=True), X, null=False, trials=150)
    assert found.rank == 5
    assert agrees(2, found.low, found.high)
    assert found.high < 2 * 6 / 5


@pytest.mark.parametrize("shape", [(60, 6), (14, 30)])
@pytest.mark.parametrize("change", ["columns", "rows", "offsets"])
def test_trials_agree_with_highs_on_the_standard_data(shape, change):
    plain, bias = gaussian(shape[0], 5) @ gaussian(5, shape[1]), change == "offsets"
    X = plain * units(shape[1], 30) if change != "rows" else plain * units(shape[0], 30)[:, None]
    X = X + 1e7 * np.abs(X).max(axis=0) * bias
    seen = set()
    for outcome, y in outcomes(cp.Perceptron(bias=bias), X, shape[1], 11, 10):
        assert outcome == ("stored" if is_separable(plain[y != 0], y[y != 0], bias) else "impossible")
        seen.add(outcome)
    assert len(seen) == 2


@pytest.mark.parametrize("huge", [np.s_[0], np.s_[0, 0]], ids=["row", "entry"])
def test_an_outlier_changes_no_trial_that_leaves_it_out(huge):
    plain = gaussian(100, 5)
    X = plain.copy()
    X[huge] *= 1e30
    trials = [(outcome, y) for outcome, y in outcomes(cp.Perceptron(bias=True), X, 5, 12, 12) if not y[0]]
    expected = ["stored" if is_separable(plain[y != 0], y[y != 0], True) else "impossible" for _, y in trials]
    assert [outcome for outcome, _ in trials] == expected
    assert len(set(expected)) == 2


def test_a_trees_units_see_past_a_huge_row():
    plain = gaussian(100, 10)
    X = plain * np.r_[1e30, np.ones(99)][:, None]
    trials = [(outcome, y) for outcome, y in outcomes(cp.Committee(2, bias=True), X, 10, 9, 10) if not y[0]]
    assert "stored" in dict(trials)
    for outcome, y in trials:
        is_stored = all(is_separable(block[y != 0], y[y != 0], True) for block in np.hsplit(plain, 2))
        assert outcome == ("stored" if is_stored else "impossible")


def test_groups_in_any_units_that_shrink_to_points_give_two():
    X, groups = clusters([3] * 14, 60, 1e-4)
    found = cp.measure(cp.Perceptron(), X * units(60, 30), groups=groups, null=False, trials=60)
    assert (found.rank, found.standing) == (42, "estimate")
    assert agrees(2, found.low, found.high)


def test_what_float64_cannot_hold_is_never_an_estimate():
    X = gaussian(40, 4)
    offset = cp.measure(cp.Perceptron(), X + 1e14, trials=10)
    centred = cp.measure(cp.Perceptron(), X * np.repeat([1, 1e-30], 20)[:, None], center=True, trials=10)
    for found in (offset, centred):
        assert (found.rank, found.standing) == (4, "lower-estimate")
        assert any("too little for float64" in note for note in found.notes)
    X[0] *= 1e30
    with pytest.raises(cp.BadInputError, match="do not center"):
        cp.measure(cp.Perceptron(), X, center=True)


def test_only_plain_data_keep_their_released_name_in_a_store():
    """The hashes are those of the release."""
    X = (np.arange(1, 61).reshape(5, 12) ** 3 % 67 / 7).astype(np.float32)
    assert items_of(X).digest == "12c9ee1ec882c4279b22fa21ff24ec58"
    X[:, 0] *= 1e9
    assert items_of(X).digest != "c198614d4186340842c99707c8b144f3"
    stamps = 2**62 + np.arange(12).reshape(6, 2) ** 2
    assert items_of(stamps, bias=True).digest != items_of(stamps[::-1], bias=True).digest
