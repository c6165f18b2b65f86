"""One unit on wide, sparse and large patterns, and the quick ways to a margin."""

import json

import numpy as np
import pytest
from scipy import io, optimize, sparse
from sklearn.datasets import dump_svmlight_file

import capacitas as cp
from capacitas.data import limits
from capacitas.model import arrays, memory
from capacitas.patterns import products
from capacitas.training.exact import cascade, gordan, nearest_point, separability, widest_margin


@pytest.fixture(autouse=True)
def everything_counts_as_large(monkeypatch):
    for module, name in (
        (arrays, "LEAST_SPARSE"),
        (limits, "LEAST_SPARSE"),
        (products, "_MOST_COPIED"),
        (separability, "_LEAST_SPANNED"),
        (widest_margin, "_LEAST_SPANNED"),
    ):
        monkeypatch.setattr(module, name, 0)


def widest(X, y, bias):
    """By nonnegative least squares. With a bias it is half the distance between the two labels' hulls."""
    A = X * y[:, None] if not bias else (X[y > 0][:, None] - X[y < 0]).reshape(-1, X.shape[1]) / 2
    shares = optimize.nnls(np.vstack([A.T, np.ones(len(A))]), np.eye(A.shape[1] + 1)[-1])[0]
    return np.linalg.norm(shares @ A) / shares.sum()


def check(fit, X, y, is_possible):
    assert (fit.outcome, fit.certified) == ("stored" if is_possible else "impossible", True)
    margin, fields = fit.machine.margin, y * (X @ fit.weights[0] + fit.biases[0])
    assert np.count_nonzero(fields <= margin * np.linalg.norm(fit.weights)) == fit.errors
    if not is_possible:
        assert fit.certificate.min() >= 0
        assert fit.certificate.sum() == pytest.approx(1)
        assert np.linalg.norm(fit.certificate * y @ X) <= margin + 1e-10
        assert not fit.machine.bias or abs(fit.certificate @ y) < 1e-10


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("shape", [(12, 80), (24, 30), (36, 30), (70, 6)])
def test_the_quick_ways_settle_a_margin_near_the_widest(monkeypatch, form, bias, shape):
    monkeypatch.setattr(cascade, "_WITH_A_MARGIN", [widest_margin.by_quick_ranges])
    monkeypatch.delattr(separability, "in_full")
    rng = np.random.default_rng(1)
    X = (rng.standard_normal(shape) * (rng.random(shape) < 0.8) + 3 * (np.arange(shape[1]) == 0)).astype(np.float32)
    y = np.sign(X[:, 1:] @ rng.standard_normal(shape[1] - 1))
    most = widest(X.astype(float), y, bias)
    for share, explain in ((0.5, False), (0.9999, False), (1.0001, False), (1.5, True)):
        check(cp.train(cp.Perceptron(bias=bias, margin=share * most), form(X), y, explain=explain), X, y, share < 1)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("kind", ["wide", "dependent", "contradictory", "tall", "equal", "opposite", "zero"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
def test_the_verdict_is_that_of_least_squares(form, kind, bias):
    rng = np.random.default_rng(2)
    shape = (130, 6) if kind == "tall" else (14, 60)
    X, y = rng.integers(-9, 9, shape) * (rng.random(shape) < (0.9 if kind == "tall" else 0.3)), np.ones(shape[0])
    y[3::2] = -1
    if kind in ("dependent", "contradictory"):
        X[0] *= 2
        X[1] *= 2
        X[2 if kind == "dependent" else 3] = (X[0] + X[1]) // 2
    X[1] = {"opposite": -X[0], "zero": 0}.get(kind, X[1])
    X[3] = X[0] if kind == "equal" else X[3]
    for explain in (False, True):
        check(cp.train(cp.Perceptron(bias=bias), form(X), y, explain=explain), X, y, widest(X, y, bias) > 1e-7)


def test_wide_patterns_need_only_their_gram_matrix(monkeypatch):
    monkeypatch.delattr(gordan, "alternative")
    rng = np.random.default_rng(3)
    X = (rng.standard_normal((20, 700)) * np.logspace(-8, 8, 700)).astype(np.float32)
    X[:, 5] = 1e6 + rng.integers(9, size=20)
    y = rng.choice((-1.0, 1.0), 20)
    check(cp.train(cp.Perceptron(bias=True), X, y), X, y, True)


def test_a_sparse_matrix_that_could_never_be_dense():
    rng = np.random.default_rng(4)
    m, n = 6000, 200_000
    X = sparse.coo_array((rng.random(9 * m), (np.repeat(np.arange(m), 9), rng.integers(n, size=9 * m))), (m, n))
    y = rng.choice((-1.0, 1.0), m)
    check(cp.train(cp.Perceptron(bias=True), X, y), X, y, True)


def test_a_sparse_matrix_is_checked_and_left_alone():
    X = sparse.csr_array(([1.0, 2.0, 0.0, -1.0], [1, 1, 0, 1], [0, 3, 4]), (2, 3))
    check(cp.train(cp.Perceptron(), X, [1, -1]), X, np.array([1, -1]), True)
    assert X.data.tolist() == [1, 2, 0, -1]
    X.data[3] = np.nan
    with pytest.raises(cp.BadInputError, match=r"patterns\[1, 1\] is nan"):
        cp.train(cp.Perceptron(), X, [1, -1])


def test_the_limit_is_the_memory(monkeypatch):
    monkeypatch.setattr(memory, "total", lambda: 2 * 10**9)
    X = np.broadcast_to(np.int8(1), (6000, 6000))
    with pytest.raises(cp.BadInputError, match=r"needs about 2\.3 GB of memory, and there are 2\.0 GB"):
        cp.train(cp.Perceptron(), X, np.ones(6000))


def test_too_little_memory_for_a_sparse_matrix_is_no_verdict(monkeypatch):
    monkeypatch.setattr(memory, "total", lambda: 2 * 10**9)
    monkeypatch.setattr(nearest_point, "affordable", lambda view: 0)
    fit = cp.train(cp.Perceptron(), sparse.eye_array(9000, 9001), np.ones(9000), explain=False, trainer="exact")
    assert fit.outcome == "stored"  # By the sum of the patterns, which is the last resort.
    X = sparse.eye_array(9000, 9001) - sparse.eye_array(9000, 9001, k=1)
    fit = cp.train(cp.Perceptron(), X, np.ones(9000), explain=False)
    assert fit.outcome == "undecided"
    assert "Gram matrix of 9,000 patterns needs about 2.6 GB" in fit.notes[0]


@pytest.mark.parametrize("name", ["d.npz", "d.mtx", "d.mat", "d.svm"])
def test_a_sparse_file_stays_sparse(run, name):
    rng = np.random.default_rng(5)
    X, y = rng.integers(1, 9, (12, 40)) * (rng.random((12, 40)) < 0.3) / 2, np.tile([1, -1], 6)
    X[:, -1], X[4, 7] = np.r_[y], np.nan if name == "d.npz" else 1
    sparse.save_npz("d.npz", sparse.coo_array(X))
    io.mmwrite("d.mtx", sparse.coo_array(X))
    io.savemat("d.mat", {"X": sparse.csc_array(X)})
    dump_svmlight_file(np.nan_to_num(X), y, "d.svm")
    label = "label" if name == "d.svm" else "last"
    full, kept = (cp.read_patterns(name, label=label, drop="rows", ignore=3, sparse=it) for it in (False, True))
    assert isinstance(full.patterns, np.ndarray)
    assert np.array_equal(kept.patterns.toarray(), full.patterns)
    assert kept.record() == full.record()
    document = json.loads(run(f"train perceptron {name} --label {label} --drop rows --ignore 3 --format json").out)
    assert document["outcome"] == "stored"
    assert np.array_equal(np.sign(full.patterns @ document["weights"][0]), full.signs())
