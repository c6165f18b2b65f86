"""Data of low rank: however they were rounded, and whichever method they need, the capacity is Cover's 2r/n."""

import re

import numpy as np
import pytest
from samples import agrees, clusters, gaussian

import capacitas as cp
from capacitas.representations.geometry.dimension import examined
from capacitas.representations.geometry.layers import layer_of
from capacitas.representations.measure.items import prepared

PERCEPTRON = cp.Perceptron()


def low_rank(patterns, inputs, rank):
    return gaussian(patterns, rank) @ gaussian(rank, inputs)


def digits(X, count):
    return np.vectorize(lambda it: float(f"{it:.{count}g}"))(X)


def bfloat16(X):
    return ((X.astype(np.float32).view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def decaying(X, decades):
    left, sizes, right = np.linalg.svd(gaussian(*X.shape), full_matrices=False)
    return left * np.logspace(0, -decades, len(sizes)) @ right


def dimensions(X, groups=None):
    """Of the subspace that holds the centred patterns, for `measure` and for `geometry`."""
    items = prepared(PERCEPTRON, X, groups, center=True, rounding=None)
    items.require_known_rank()
    layer = examined(layer_of(X), X, None, items.owners, None, affine=True)
    return items.rank if items.is_confined else items.inputs, layer.dimension


ROUNDED = {
    "three digits": lambda X: digits(X, 3),
    "nine digits": lambda X: digits(X, 9),
    "six digits in float32": lambda X: digits(X, 6).astype(np.float32),
    "two decimals": lambda X: X.round(2),
    "an offset": lambda X: digits(X + 1e3, 6),
    "float32, rescaled": lambda X: X.astype(np.float32).astype(float) / 255,
    "float16, standardised": lambda X: standardised(X.astype(np.float16).astype(np.float32)),
    "bfloat16, rescaled": lambda X: bfloat16(X).astype(float) * 1.37,
    "rows of length 1": lambda X: (it := bfloat16(X).astype(float)) / np.linalg.norm(it, axis=1, keepdims=True),
}
FULL = {
    "noise": lambda X: digits(X + 0.02 * gaussian(*X.shape), 6),
    "counts": lambda X: np.random.default_rng(0).poisson(20 * np.abs(X)),
    "rates": lambda X: np.random.default_rng(0).poisson(20 * np.abs(X)) / 0.15,
    "decay": lambda X: decaying(X, 9),
    "decay in six digits": lambda X: digits(decaying(X, 9), 6),
    "decay in float32": lambda X: decaying(X, 9).astype(np.float32),
    "small units": lambda X: gaussian(*X.shape) * np.r_[[1e-4] * 3, np.ones(X.shape[1] - 3)],
    "standardised": lambda X: standardised(gaussian(*X.shape)),
}


@pytest.mark.parametrize("shape", [(90, 30), (24, 60)])
@pytest.mark.parametrize("name", [*ROUNDED, *FULL])
def test_rounding_is_told_from_real_directions(name, shape):
    assert dimensions((ROUNDED | FULL)[name](low_rank(*shape, 4))) == (4 if name in ROUNDED else shape[1],) * 2


@pytest.mark.parametrize(("patterns", "method"), [(60, None), (17, None), (17, "cone"), (60, "projection")])
def test_every_method_counts_all_the_inputs(patterns, method):
    found = cp.measure(PERCEPTRON, digits(low_rank(patterns, 100, 10), 4), method=method, trials=120)
    assert (found.rank, found.standing) == (10, "estimate")
    assert agrees(0.2, found.low, found.high)
    assert found.high - found.low < 0.06
    assert all(0.1 < it.load < 0.4 for it in found.points)


@pytest.mark.parametrize("classes", [30, 8])
def test_geometry_counts_all_the_inputs_too(classes):
    X, groups = digits(low_rank(3 * classes, 200, 20), 4), np.arange(3 * classes) % classes
    found = cp.geometry(X, groups, center=False, precision=0.05, null=False, decorrelate=False)
    assert found.subspace == 20
    assert found.capacity.value == pytest.approx(2 / 3 * 20 / 200, rel=0.2)


def test_only_a_subspace_that_further_classes_would_share_confines_them():
    X, groups = clusters([6] * 5, 80, 0)
    assert dimensions(X + low_rank(30, 80, 8), groups) == (80, 80)
    assert dimensions(X + 1e-5 * gaussian(30, 80), groups) == (80, 80)
    assert dimensions(low_rank(30, 80, 20), np.arange(30) % 2) == (20, 20)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: digits(X, 5) @ gaussian(20, 20),
        lambda X: X.round(2) @ np.linalg.qr(gaussian(20, 20))[0],
        lambda X: np.rint(300 * X),
    ],
)
def test_a_floor_that_may_be_real_stops_both_and_either_remedy_works(change):
    X, options = change(low_rank(60, 20, 4)), {"precision": 0.5, "null": False, "decorrelate": False}
    with pytest.raises(cp.BadInputError, match="--rounding"):
        cp.geometry(X, np.arange(60) % 30, **options)
    with pytest.raises(cp.BadInputError, match="--rounding") as stopped:
        cp.measure(PERCEPTRON, X)
    for rounding, rank in zip(
        map(float, re.findall(r"rounding (?:of )?(\de-\d+)", str(stopped.value))), (4, 20), strict=True
    ):
        assert cp.measure(PERCEPTRON, X, rounding=rounding, trials=10).rank == rank
        assert cp.geometry(X, np.arange(60) % 30, rounding=rounding, **options).subspace == rank


def test_a_spectrum_that_fades_into_the_rounding_gives_no_estimate_by_subsampling():
    X = decaying(np.empty((60, 20)), 12).astype(np.float32)
    assert cp.measure(PERCEPTRON, X, trials=20).standing == "lower-estimate"


def test_corrected_trials_have_a_name_of_their_own_in_a_store():
    """The hashes are those of the release."""
    X = (np.outer(np.arange(1, 31) ** 2 % 37, np.arange(1, 9)) / 7 + np.arange(30)[:, None] / 11).round(4)
    assert prepared(PERCEPTRON, X, None, center=False, rounding=None).digest != "6f739f576cc18d73583cf63c4bf04308"
    X = np.arange(1, 61).reshape(6, 10) ** 3 % 67 / 7
    assert (
        prepared(PERCEPTRON, X, [0, 0, 0, 1, 1, 1], center=True, rounding=None).digest
        == "d701111b69dce0b0cee0dea34c2f4a43"
    )
    assert (
        prepared(PERCEPTRON, X, [0, 0, 0, 0, 1, 1], center=True, rounding=None).digest
        != "b627b3d935fb59e62652e66c433fa815"
    )
