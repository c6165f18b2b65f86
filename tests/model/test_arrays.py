"""Every entry point takes the same arrays in the same way."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from ml_dtypes import bfloat16
from scipy import sparse

import capacitas as cp
from capacitas.model.arrays import as_array, categories
from capacitas.sklearn import CommitteeClassifier

# Small whole numbers, which every type here holds exactly.
X = np.random.default_rng(0).integers(-4, 5, (24, 22)).astype(float)
CLASSES = np.arange(24) % 6
LABELS = np.where(CLASSES % 2, 1.0, -1.0)


def torch():
    return pytest.importorskip("torch")


FORMS = {
    "ml_dtypes": lambda it: it.astype(bfloat16),
    "objects": lambda it: it.astype(object),
    "scipy": sparse.coo_array,
    "scipy rows": lambda it: list(sparse.csr_matrix(it)) if it.ndim == 2 else it,
    "gradient": lambda it: torch().tensor(it, requires_grad=True),
    "bfloat16": lambda it: torch().tensor(it).bfloat16(),
    "float8": lambda it: torch().tensor(it).to(torch().float8_e4m3fn),
    "sparse": lambda it: torch().tensor(it).half().to_sparse(),
    "list": lambda it: list(torch().tensor(it, requires_grad=True).bfloat16()),
    "list of sparse": lambda it: list(torch().tensor(it).to_sparse()),
    "scalars": lambda it: [list(row) if row.ndim else row for row in torch().tensor(it)],
    "series": lambda it: pd.Series(dict(enumerate(torch().tensor(it))), dtype=object),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_array_gives_the_same_result(form):
    patterns, labels, classes = form(X), form(LABELS), form(CLASSES.astype(float))
    assert categories("groups", classes, 24)[1].tolist() == CLASSES.tolist()
    fit = cp.train(cp.Perceptron(), patterns, labels)
    assert fit.outcome == "stored"
    assert np.array_equal(fit.weights, cp.train(cp.Perceptron(), X, LABELS).weights)
    network = cp.Network(cp.Perceptron(), form(X[:1]))
    assert np.array_equal(network.forward(patterns), np.sign(X @ X[0]))
    assert np.array_equal(network.is_stored(patterns, labels), LABELS * (X @ X[0]) > 0)


def test_the_positive_label_may_be_a_tensor_among_tensors():
    labels = list(torch().tensor(CLASSES % 2))
    fit = cp.train(cp.Perceptron(), X, labels, positive=labels[1])
    assert fit.network.is_stored(X, LABELS).all()
    classifier = CommitteeClassifier(hidden=1).fit(FORMS["list"](X), labels)
    assert classifier.score(X, FORMS["gradient"](CLASSES % 2.0)) == 1
    assert cp.BooleanMachine(2, FORMS["gradient"](np.array([0.0, 1, 1, 0]))).rule == "0110"
    assert classifier.predict(FORMS["gradient"](X)).tolist() == (CLASSES % 2).tolist()


def test_a_large_sparse_tensor_stays_sparse():
    tensor = torch().sparse_coo_tensor([[0, 9], [5, 7]], [1.0, 2.0], (10**5, 10**5), check_invariants=True)
    assert as_array("patterns", tensor)[9, 7] == 2


def test_a_mask_in_a_list_of_rows_is_not_dropped():
    with pytest.raises(cp.BadInputError, match="masked"):
        cp.train(cp.Perceptron(), list(np.ma.masked_equal(X, 4)), LABELS)


def test_a_series_in_another_order_than_its_frame_is_refused():
    frame, series = pd.DataFrame(X), pd.Series(LABELS)[::-1]
    network = cp.Network(cp.Perceptron(), X[:1])
    for call in (partial(cp.train, cp.Perceptron()), network.is_stored, cp.geometry):
        with pytest.raises(cp.BadInputError, match="different orders"):
            call(frame, series)


def test_a_result_from_a_dataset_says_what_was_left_out(tmp_path):
    pd.DataFrame(X).add_prefix("unit").assign(id=range(24), kind=CLASSES).to_csv(tmp_path / "d.csv", index=False)
    data = cp.read_patterns(tmp_path / "d.csv", groups="kind")
    for found in (cp.measure(cp.Perceptron(), data, trials=10), cp.geometry(data, precision=0.2, decorrelate=False)):
        assert "Ignored: 'id'" in str(found)
