"""`geometry` where the classes cannot all be separated or are unequal, against Cover's count and `measure`."""

import re
from collections import Counter

import numpy as np
import pytest
from matplotlib.figure import Figure
from samples import agrees, clusters, gaussian

import capacitas as cp
from capacitas.representations.geometry.subsets import _Chain

QUICK = {"precision": 0.06, "interval": "draws"}


def holds(quantity, value):
    return agrees(value, quantity.low, quantity.high) and 0 < quantity.high - quantity.low < 0.15 * value


@pytest.mark.parametrize("classes", [30, 12, 11])
def test_gaussian_points_give_two_over_their_number_on_both_sides_of_the_edge(classes):
    found = cp.geometry(gaussian(4 * classes, 24), np.arange(4 * classes) % classes, center=False, **QUICK)
    assert holds(found.null.capacity, 2 / 4)
    # These very classes have a capacity of their own, which scatters about Cover's.
    assert found.capacity.value == pytest.approx(2 / 4, rel=0.12)
    assert (found.standing, found.axis_alignment, found.inseparable > 0) == ("estimate", None, True)


@pytest.mark.parametrize("bias", [False, True])
def test_subsets_agree_with_measure_and_count_silent_inputs(bias):
    X, groups = clusters([4, 8] * 10, 12, 0.6)
    X = np.column_stack([X, np.zeros((len(X), 12))])
    found = cp.geometry(X, groups, bias=bias, null=False, **QUICK)
    measured = cp.measure(
        cp.Perceptron(bias=bias), X, groups=groups, center=True, null=False, method="cone", trials=200
    )
    assert (measured.method, found.subspace) == ("subsampling", 12)
    assert holds(found.capacity, measured.per_weight)


@pytest.mark.parametrize("shape", [(60, 24), (48, 80)])
def test_points_at_a_margin_have_gardners_capacity(shape):
    X = np.sign(gaussian(*shape))
    found = cp.geometry(X, range(len(X)), center=False, margin=0.5, null=False, **QUICK)
    assert holds(found.capacity, cp.capacity(cp.Perceptron(margin=0.5)).per_weight)


def test_chains_are_nested_and_their_labels_are_random_but_never_all_alike():
    chains = [_Chain(np.arange(6), np.arange(6), (it + 0.5) / 140, 7) for it in range(140)]
    assert Counter(int(np.sum(it.signs("random", 4) > 0)) for it in chains) == {1: 40, 2: 60, 3: 40}
    for chain in chains[::7]:
        for kind in ("random", "balanced", "one-vs-rest"):
            signs = np.array([chain.signs(kind, size) for size in range(2, 7)])
            assert np.abs(np.diff(signs, axis=0)).sum(axis=1).tolist() == [1] * 4


def test_without_separable_pairs_there_is_no_number_but_a_remedy_that_works():
    X, groups = gaussian(90, 10), np.arange(90) % 3
    found = cp.geometry(X, groups, resamples=5, precision=0.3, shuffles=2, interval="draws")
    assert (found.capacity, found.standing, found.null.capacity) == (None, "unresolved", None)
    assert found.resampled["neurons"]["capacity"] is None
    assert found.to_frame().capacity.isna().all()
    cp.plot_geometry(found, figure=Figure())
    samples = min(map(int, re.findall(r"--samples (\d+)", " ".join(found.notes))))
    assert samples == min(found.separable_samples, found.null.separable_samples) > 4
    fewer = cp.geometry(X, groups, samples=samples, **QUICK).curve[samples]
    assert [fewer.capacity.value, fewer.null.capacity.value] == pytest.approx([2 / samples] * 2, rel=0.25)


def test_directions_too_weak_for_the_cone_withhold_the_capacity():
    found = cp.geometry(gaussian(60, 20) * np.repeat([1e8, 1], 10), np.arange(60) % 20, null=False, **QUICK)
    assert found.capacity is None
    assert "Standardise" in found.notes[0]


@pytest.mark.parametrize("size", [1e3, 1e5, 1e6, 1e7, 1e13])
@pytest.mark.parametrize("where", ["half", "pattern", "all", "feature"])
def test_a_huge_offset_or_pattern_gives_the_right_numbers_or_none(where, size):
    X, center = gaussian(80, 100), where in ("half", "pattern")
    X[{"half": np.s_[:40], "pattern": 0, "all": np.s_[:], "feature": np.s_[:, 0]}[where]] += size
    try:
        found = cp.geometry(X, np.arange(80) // 4, center=center, rounding=1e-15, null=False, **QUICK)
    except cp.BadInputError as stopped:
        assert size > 1e5 and "too weak" in str(stopped)  # noqa: PT017, PT018
        return
    assert (found.subspace, found.inseparable, found.dimension.value > 1) == (100, 0, True)
    if found.capacity or size == 1e3:
        assert found.capacity.value == pytest.approx(0.5, rel=0.1)
    else:
        assert "too weak" in found.notes[0]


def test_a_bias_beside_a_huge_feature_leaves_no_face_unfinished():
    X = gaussian(80, 100) * np.r_[1.5e4, np.ones(99)]
    assert cp.geometry(X, np.arange(80) // 4, bias=True, null=False, **QUICK).capacity is None


def test_one_against_the_rest_is_never_measured_on_fewer_classes():
    X, groups, options = gaussian(80, 40), np.arange(80) // 4, {"labelling": "one-vs-rest", "null": False} | QUICK
    found = cp.geometry(X, groups, **options)
    assert (found.capacity, found.mean_field_agrees) == (None, None)
    few = found.separable_samples
    assert f"--samples {few}" in found.notes[0]
    roomy = cp.geometry(gaussian(20 * few, 100), np.arange(20 * few) // few, **options)
    again = cp.geometry(X, groups, samples=few, **options)
    assert "--samples" not in again.notes[0]
    fewer = again.curve[few]
    assert fewer.capacity.value == pytest.approx(roomy.capacity.value, rel=0.15)


@pytest.mark.parametrize(("rank", "expected"), [(20, False), (100, True)])
def test_every_format_says_whether_the_mean_field_capacity_is_the_datas(rank, expected):
    X = gaussian(80, rank) @ np.linalg.qr(gaussian(100, rank))[0].T
    found = cp.geometry(X, np.arange(80) // 4, null=False, **QUICK)
    assert found.mean_field_agrees is expected
    assert found.to_frame().mean_field_agrees[0] == expected
    assert ("if uncorrelated," in str(found)) is not expected


def test_a_large_class_does_not_swallow_the_centre():
    X, groups = gaussian(100, 12), np.arange(100) >= 90
    X[groups, 0] += 8
    found = cp.geometry(X, groups, null=False, **QUICK)
    midway = X - (X[groups].mean(axis=0) + X[~groups].mean(axis=0)) / 2
    assert holds(found.capacity, cp.geometry(midway, groups, center=False, null=False, **QUICK).capacity.value)
    centred, moved = (
        cp.measure(cp.Perceptron(), it, groups=groups, center=it is X, null=False, trials=40) for it in (X, midway)
    )
    assert centred.per_weight == moved.per_weight > 0.3
