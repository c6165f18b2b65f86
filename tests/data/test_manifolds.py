"""Manifolds as MATLAB users keep them: an array padded with NaN, or a cell array of matrices."""

import json
from itertools import permutations

import numpy as np
import pytest
from samples import gaussian
from scipy.io import savemat
from writers import save_matlab_73

import capacitas as cp

SIZES = [4, 2, 5, 3]
MATRICES = [gaussian(7, size, seed=place) for place, size in enumerate(SIZES)]
PADDED = np.dstack([np.pad(it, ((0, 0), (0, 5 - it.shape[1])), constant_values=np.nan) for it in MATRICES])
CELLS = np.fromiter(MATRICES, object)
X, GROUPS = np.hstack(MATRICES).T, np.repeat([1, 2, 3, 4], SIZES)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("save", [savemat, save_matlab_73])
@pytest.mark.parametrize("tuning", [PADDED, CELLS], ids=["padded", "cells"])
def test_objects_become_groups(save, tuning):
    save("d.mat", {"tuning": tuning, "positions": gaussian(7, 2), "kind": np.array([0, 1, 1, 0])})
    data = cp.read_patterns("d.mat", manifolds=True, label="kind")
    assert np.array_equal(data.patterns, X)
    assert np.array_equal(data.groups, GROUPS)
    assert np.array_equal(data.labels, np.repeat([0, 1, 1, 0], SIZES))
    with pytest.raises(cp.BadInputError, match=r"may be .*'tuning'.*--variable"):
        cp.read_patterns("d.mat")
    with pytest.raises(cp.BadInputError, match="give --manifolds"):
        cp.read_patterns("d.mat", variable="tuning")


@pytest.mark.parametrize("tuning", [PADDED.swapaxes(0, 1), np.fromiter((it.T for it in MATRICES), object)])
def test_transposed_matrices_are_pointed_out(tuning):
    savemat("d.mat", {"tuning": tuning})
    with pytest.raises(cp.BadInputError, match="--axes"):
        cp.read_patterns("d.mat", manifolds=True)
    assert np.array_equal(cp.read_patterns("d.mat", manifolds=True, orientation="rows").patterns, X)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_axes_may_come_in_any_order(order):
    np.save("d.npy", PADDED.transpose(order))
    data = cp.read_patterns("d.npy", axes=[("neurons", "samples", "objects")[it] for it in order])
    assert np.array_equal(data.patterns, X)
    assert np.array_equal(data.groups, GROUPS)


def test_a_stray_nan_is_not_padding():
    np.save("d.npy", np.where(PADDED[3, 1, 0] == PADDED, np.nan, PADDED))
    with pytest.raises(cp.BadInputError, match="--drop rows"):
        cp.read_patterns("d.npy", manifolds=True)
    assert np.array_equal(cp.read_patterns("d.npy", manifolds=True, drop="rows").patterns, np.delete(X, 1, axis=0))


def test_every_form_gives_the_same_capacity(run):
    options = {"null": False, "trials": 40}
    expected = cp.measure(cp.Perceptron(), X, groups=GROUPS, **options).per_weight
    for manifolds in (np.moveaxis(PADDED, -1, 0), [PADDED[:, :, place] for place in range(4)], CELLS[None]):
        assert cp.measure(cp.Perceptron(), manifolds=manifolds, **options).per_weight == expected
    savemat("d.mat", {"tuning": PADDED})
    found = json.loads(run("measure perceptron d.mat --manifolds --no-null --trials 40 --format json").out)["results"][
        0
    ]
    assert (found["per_weight"], found["groups"], found["patterns"]) == (expected, 4, 14)


@pytest.mark.parametrize("manifolds", [[it.T for it in MATRICES], PADDED, list(PADDED.T)])
def test_python_hints_at_a_transposed_input(manifolds):
    with pytest.raises(cp.BadInputError, match="transpose"):
        cp.measure(cp.Perceptron(), manifolds=manifolds)


def test_one_array_without_padding_gets_a_note_on_its_axes():
    found = cp.measure(cp.Perceptron(), manifolds=gaussian(4, 7, 2), null=False, trials=10)
    assert "4 manifolds of 2 samples on 7 features" in " ".join(found.notes)
