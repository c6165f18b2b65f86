"""Verdicts on patterns that stay in float32."""

import numpy as np
import pytest

from capacitas.patterns.products import narrow_rows
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import cascade, separability
from capacitas.training.exact.question import Question, Rigour
from capacitas.training.problem import Budget


@pytest.mark.parametrize("kind", [np.float32, np.int8])
@pytest.mark.parametrize("bias", [False, True])
def test_the_verdict_is_that_of_float64(monkeypatch, kind, bias):
    monkeypatch.setattr(separability, "_LEAST_NARROWED", 0)
    verdicts = set()
    for seed, patterns in enumerate([10, 15, 30, 38, 42, 60, 400]):
        rng = np.random.default_rng(seed)
        X, y = (9 * rng.standard_normal((patterns, 20))).astype(kind), rng.choice((-1.0, 1.0), patterns)
        if seed == 1:
            X[1], y[1] = X[0], -y[0]
        narrow, wide = (
            cascade.decide(Question(UnitInputs(it, bias), y, Budget(500, None), Rigour.ROWWISE))
            for it in (X, X.astype(np.float64))
        )
        assert narrow.separates == wide.separates == (narrow.certificate is None)
        signed = UnitInputs(X, bias).rows(slice(None)) * y[:, None]
        if narrow.separates:
            assert (signed @ narrow.weights).min() > 0
        else:
            assert np.abs(narrow.certificate @ signed).max() < 1e-11
        verdicts.add(narrow.separates)
    assert verdicts == {True, False}


def test_rows_that_float32_would_round_are_not_narrowed():
    exact, rounded = np.array([[3, 1], [2, 5]], np.int32), np.array([[2**30 + 1, 1], [2, 5]], np.int32)
    rows, _ = narrow_rows(UnitInputs(exact, False), np.arange(2), np.ones(2))
    assert np.array_equal(rows @ np.eye(2), UnitInputs(exact, False).balanced_rows(slice(None))[0])
    assert narrow_rows(UnitInputs(rounded, False), np.arange(2), np.ones(2)) is None
