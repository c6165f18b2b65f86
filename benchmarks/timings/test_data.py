"""`measure` and `geometry`, with their defaults."""

from functools import partial

import numpy as np
import pytest
from catalogue import sized
from studies.geometry import layer

import capacitas as cp

measure = partial(cp.measure, cp.Perceptron(), workers=1)


@pytest.mark.parametrize("shape", sized([(100, 200), (10**6, 10)], [(30, 60)]), ids=str)
def test_points(timed, shape):
    X = np.random.default_rng(0).standard_normal(shape)
    found = timed(f"`measure`, {shape[0]:,}×{shape[1]}", partial(measure, X), rounds=2)
    assert found.per_weight == pytest.approx(2, rel=0.1)


def test_classes(timed):
    X, groups = layer(*(size := sized((50, 50, 2000), (10, 4, 100))))
    found = timed(f"`measure`, {_named(size)}", partial(measure, X, groups=groups), data_bytes=X.nbytes)
    # Shuffled classes are stored about as well as their points, and no class better than one point.
    assert found.null == pytest.approx(2 / size[1], rel=0.25)
    assert found.null < found.per_weight < 2


@pytest.mark.parametrize("size", sized([(30, 30, 16_384), (10, 20, 500_000), (4, 1000, 50)], [(3, 10, 60)]), ids=str)
def test_geometry(timed, size):
    X, groups = layer(*size)
    found = timed(f"`geometry`, {_named(size)}", partial(cp.geometry, X, groups), data_bytes=X.nbytes)
    assert 2 / size[1] < found.capacity.value < 2
    # With too few features, shuffled classes cannot be separated at all.
    if size[2] > size[1]:
        assert found.null.capacity.value == pytest.approx(2 / size[1], rel=0.25)


def _named(size):
    return "×".join(f"{it:,}" for it in size)
