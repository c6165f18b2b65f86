"""Verdicts on awkward data, against the truth in rational arithmetic."""

import itertools
import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import capacitas as cp
from capacitas.numerics.rational import gordan_alternative
from capacitas.patterns.view import UnitInputs
from capacitas.training.driver import train_to_rounding
from capacitas.training.exact import basis, cascade, conflicts, proofs
from capacitas.training.exact.question import Question, Rigour
from capacitas.training.exact.rounding import surely_stored
from capacitas.training.problem import Budget

WITH_BIAS = cp.Perceptron(bias=True)
TIMES, EARLY = np.array([[0], [3], [5], [10], [14], [20]]), np.array([-1, -1, -1, 1, 1, 1])


def signed(X, y, bias):
    rows = [[*row, *[1] * bias] for row in X.tolist()]
    return np.array([[Fraction(x) * int(label) for x in row] for row, label in zip(rows, y, strict=True)])


def is_separable(rows):
    """The simplex method's answer, once its evidence has been checked."""
    separates, vector = gordan_alternative(rows, lambda: True)
    assert min(rows @ vector) > 0 if separates else min(vector) >= 0 < max(vector) and not (vector @ rows).any()
    return separates


def checked(X, y, bias=True, **options):
    """A perceptron's fit, once all that it claims has been checked exactly."""
    fit = cp.train(cp.Perceptron(bias=bias), X, y, explain=False, **options)
    rows = signed(X, y, bias)
    if fit.outcome == "stored":
        assert min(rows @ [*map(Fraction, fit.weights[0]), *[Fraction(fit.biases[0])] * bias]) > 0
        assert np.array_equal(np.sign(X @ fit.weights[0] + fit.biases), y)
    elif fit.outcome == "undecided":
        assert "singular to rounding" in fit.notes[0]
        assert is_separable(rows)
    else:
        assert fit.certified
        assert not is_separable(rows[list(fit.conflicting)])
    return fit


def awkward(kind, rng):
    n = rng.integers(1, 5)
    m = rng.integers(3, 3 * n + 4)
    whole, real = rng.integers(-9, 10, (m, n)), rng.normal(size=(m, n))
    match kind:
        case "offsets":
            return whole + rng.choice([0, 1e9, 1.7e15], n)
        case "nanoseconds":
            return whole * rng.choice([1, 10**4], n) + rng.choice([0, 17 * 10**17], n)
        case "float32":
            return (real + 1e5).astype(np.float32)
        case "scales":
            return real * 10.0 ** rng.integers(-150, 150, n)
        case "near-duplicates":
            real[: m // 2] = real[m - m // 2 :] * (1 + rng.integers(-3, 4, (m // 2, n)) * 10.0 ** -rng.integers(12, 17))
            return real
        case "low rank":
            return whole @ rng.integers(-3, 4, (n, n + 3))
    return real @ rng.normal(size=(n, n + 3))


@pytest.mark.parametrize(
    "kind", ["offsets", "nanoseconds", "float32", "scales", "near-duplicates", "low rank", "low rank but for rounding"]
)
def test_every_claim_holds_in_rational_arithmetic(kind):
    outcomes = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X, certify = awkward(kind, rng), seed % 3 == 0
        fit = checked(X, rng.choice([-1, 1], len(X)), bias=seed % 4 > 0, certify=certify)
        outcomes.append(fit.outcome)
    # Last digits make most patterns of the last kind separable, as `checked` has confirmed.
    bar = 0 if kind == "low rank but for rounding" else outcomes.count("undecided")
    assert min(outcomes.count("stored"), outcomes.count("impossible")) > bar


@pytest.mark.parametrize("machine", [WITH_BIAS, cp.Committee(2, bias=True), cp.Parity(2, bias=True)], ids=repr)
def test_shifts_and_scales_change_no_verdict(machine):
    outcomes = set()
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(-9, 10, (4 + 2 * seed, 4)), rng.choice([-1, 1], 4 + 2 * seed)
        changed = X + 10**12, X * 10**6 - 17 * 10**17, X * [1e-9, 0.1, 3.7, 1e200], (X + 10**6).astype(np.float32)
        (outcome,) = {cp.train(machine, it, y, trainer="exact", explain=False).outcome for it in (X, *changed)}
        outcomes.add(outcome)
    assert outcomes == {"stored", "impossible"}


@pytest.mark.parametrize("X", [TIMES + 17 * 10**14, TIMES - 1.7e15, TIMES * 1e-6 + 1.7e9, TIMES * 1000 + 17 * 10**17])
def test_one_threshold_separates_timestamps(X):
    assert checked(X, EARLY).outcome == "stored"
    assert checked(np.column_stack([np.full(6, -3), X]), EARLY, bias=False).outcome == "stored"
    assert checked(np.vstack([X, 0 * X[:1]]), np.append(EARLY, -np.sign(X[0, 0]))).outcome == "stored"
    assert checked(X, EARLY[[0, 3, 1, 4, 2, 5]]).outcome == "impossible"
    assert cp.train(cp.Committee(3, wiring="full", bias=True), X, EARLY).outcome == "stored"


def test_timestamps_have_the_margin_of_their_gap():
    fits = [cp.train(cp.Perceptron(bias=True, margin=it), TIMES + 17 * 10**14, EARLY) for it in (2, 2.5, 3)]
    assert [fit.outcome for fit in fits] == ["stored", "impossible", "impossible"]


def test_integers_that_float64_merges_are_not_called_impossible():
    X = TIMES + 17 * 10**17
    assert "Subtract large offsets" in checked(X, EARLY).notes[0]
    assert cascade.decide(Question(UnitInputs(X, True), EARLY * 1.0, Budget(99, None), Rigour.ROWWISE)).separates
    assert cp.train(cp.Parity(2, wiring="full", bias=True), X, EARLY, max_steps=300).outcome == "undecided"
    assert cp.train(cp.Perceptron(weights="binary"), [[2**60 + 1, -(2**60)], [1, 1]], [1, 1]).outcome == "undecided"
    assert "last digits of float64" in str(cp.train(WITH_BIAS, X + 256.0 * (TIMES > 12), EARLY))


@pytest.mark.parametrize(("degree", "outcome"), [(3, "stored"), (4, "stored"), (5, "undecided")])
def test_a_polynomial_in_the_year_changes_sign_as_often_as_its_degree(degree, outcome):
    X = np.arange(2000, 2002 + degree)[:, None] ** np.arange(1, degree + 1)
    y = (-1) ** np.arange(len(X))
    assert (checked(X[:-1], y[:-1]).outcome, checked(X, y).outcome) == (outcome, "impossible")


@pytest.mark.parametrize("stimuli", [60, 80, 120])
def test_tuning_curves_are_decided_or_said_to_be_singular(stimuli):
    X = np.exp(-((np.linspace(0, 1, stimuli)[:, None] - np.linspace(0, 1, 60)) ** 2) / (2 * 0.05**2))
    y = np.random.default_rng(1).choice([-1, 1], stimuli)
    fit = cp.train(cp.Perceptron(), X, y, explain=False)
    if stimuli < 120:
        assert fit.outcome == "stored"
        assert min(signed(X, y, False) @ list(map(Fraction, fit.weights[0]))) > 0
    else:
        assert fit.certified or "singular to rounding" in fit.notes[0]


@pytest.mark.parametrize(
    ("stimuli", "width", "outcome"), [(20, 0.2, "stored"), (24, 1, "undecided"), (60, 1, "impossible")]
)
def test_twenty_tuning_curves_are_impossible_only_if_no_exact_weights_store_them(stimuli, width, outcome):
    X = np.exp(-((np.linspace(0, 1, stimuli)[:, None] - np.linspace(0, 1, 20)) ** 2) / (2 * width**2))
    y = np.random.default_rng(1).choice([-1, 1], stimuli)
    assert checked(X, y, bias=False).outcome == outcome
    if outcome == "undecided":
        fits = [cp.train(cp.Perceptron(margin=it), X, y, explain=False) for it in (1e-30, 1e-9)]
        assert [fit.outcome for fit in fits] == ["undecided", "impossible"]


def test_narrow_tuning_curves_are_proved_impossible_though_their_tails_underflow():
    X = np.exp(-((np.linspace(0, 1, 1000)[:, None] - np.linspace(0, 1, 250)) ** 2) / (2 * 0.002**2))
    fit = cp.train(cp.Perceptron(), X, (-1) ** np.arange(1000), explain=False)
    assert (fit.outcome, fit.certified) == ("impossible", True)


def dependent(kind, rng, m, n):
    real, counts = rng.normal(size=(m, n)), rng.poisson(2, (m, n))
    one_hot = np.hstack([np.eye(5)[rng.integers(5, size=m)] for _ in range(n // 5)])
    return {
        "sums": np.column_stack([real, real[:, 0] + real[:, 1], real.mean(axis=1), 3 * real[:, 2]]),
        "whole sums": np.column_stack([counts, counts @ rng.integers(-3, 4, (n, 4))]),
        "one-hot": np.hstack([one_hot, real[:, :3]]),
        "standardised one-hot": (one_hot - one_hot.mean(axis=0)) / one_hot.std(axis=0),
        "low rank": real[:, :3] @ rng.normal(size=(3, n)),
    }[kind]


@pytest.mark.parametrize("kind", ["sums", "whole sums", "one-hot", "standardised one-hot", "low rank"])
def test_dependent_inputs_are_proved_impossible_in_float64(kind, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = dependent(kind, rng, 600, 150), rng.choice([-1, 1], 600)
    with monkeypatch.context() as patched:
        patched.delattr("capacitas.training.exact.singular.settle")
        fits = [cp.train(cp.Perceptron(bias=bias), X, y, explain=False) for bias in (False, True)]
    assert [(fit.outcome, fit.certified) for fit in fits] == [("impossible", True)] * 2
    assert np.abs(fits[1].certificate * y @ X).max() < 1e-12
    for m in (12, 18, 24, 36):
        checked(dependent(kind, rng, 99, 10)[:m], y[:m])


def test_a_last_digit_in_one_entry_keeps_a_column_from_being_dropped():
    rng = np.random.default_rng(0)
    X, y = rng.integers(1, 9, (60, 4)) * 1.0, rng.choice([-1, 1], 60)
    X[:, 3] = X[:, 0] + X[:, 1]
    assert basis.well_conditioned(X / 16).shape == (60, 3)
    X[:, 3] += y * 2.0**-49
    assert basis.well_conditioned(X / 32).shape == (60, 4)
    assert checked(X, y).outcome != "impossible"


def test_a_product_that_cancels_is_right_to_six_roundings():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1, 1, (40, 6)) * 2.0 ** -rng.integers(0, 200, (40, 6)) / 8
    factors = np.rint(rng.uniform(-1, 1, (6, 3)) * 2.0**56)
    factors[5, 0], rows[0] = 2.0**56, 0
    rows[:, 5] = -(rows[:, :5] @ factors[:5, 0]) / 2.0**56
    as_fractions = np.frompyfunc(Fraction, 1, 1)
    exact = as_fractions(rows) @ as_fractions(factors)
    assert np.all(abs(as_fractions(basis.product(rows, factors)) - exact) <= abs(exact) * Fraction(6, 2**53))


@pytest.mark.parametrize("table", [list, pd.DataFrame])
def test_integers_that_are_rounded_beside_fractions_are_not_called_impossible(table):
    fits = [cp.train(WITH_BIAS, table([[17 * 10**17 + it, 0.5] for it in own]), [1, -1]) for own in ((0, 3), (0, 0))]
    assert [fit.outcome for fit in fits] == ["undecided", "impossible"]
    assert "Subtract its offset" in fits[0].notes[0]


@pytest.mark.parametrize("kind", ["real", "whole", "decimal"])
def test_a_conflict_is_proved_only_if_it_is_one(kind):
    rng = np.random.default_rng(0)
    X = {"real": rng.normal(size=(9, 3)), "whole": rng.integers(-2, 3, (9, 3))}.get(
        kind, rng.integers(1, 5, (9, 3)) / 10
    )
    view, proved = UnitInputs(X, False), 0
    for _ in range(400):
        size = rng.integers(2, 5)
        patterns, signs = rng.choice(9, size, replace=False), rng.choice([-1, 1], size)
        if not len(conflicts._unproved(view, np.array([(patterns + 1) * signs], dtype=np.int16))):
            assert not is_separable(signed(X[patterns], signs, False))
            proved += 1
    assert proved > 3


@pytest.mark.parametrize("kind", ["tenths", "sums"])
def test_a_search_on_rounded_data_gives_only_true_conflicts(kind):
    machine, rng = cp.Parity(2, bias=True), np.random.default_rng(0)
    X, y = rng.integers(-9, 10, (30, 4)) / 10, rng.choice([-1, 1], 30)
    if kind == "sums":
        X = rng.normal(size=(30, 3))
        X[:, 1] = X[:, 0] + 0.7
    fit = cp.train(machine, X, y, trainer="exact", explain=False)
    assert (fit.outcome, fit.certified) == ("impossible", True)
    for unit, patterns, signs in set(fit.certificate):
        assert not is_separable(signed(X[list(patterns), machine.blocks(X.shape[1])[unit]], signs, True))
    # No first unit's signs avoid every conflict, given that they fix the second's.
    chosen, conflicts = [{}], list(fit.certificate)
    for pattern in fit.conflicting:
        chosen = [own | {pattern: sign} for own in chosen for sign in (1, -1)]
        for unit, patterns, signs in (it for it in conflicts if max(it.patterns) == pattern):
            wanted = np.array(signs) * y[list(patterns)] ** unit
            chosen = [own for own in chosen if abs(wanted @ [own[it] for it in patterns]) < len(patterns)]
    assert not chosen


@pytest.mark.parametrize("machine", [WITH_BIAS, cp.Committee(3, wiring="full", bias=True)], ids=repr)
def test_only_a_measurement_ignores_the_last_digits(machine):
    along = np.random.default_rng(0).random(2 * machine.hidden + 1)
    X, y = np.outer(np.sort(along), [1, 0.3]), (-1.0) ** np.arange(len(along))
    fit = cp.train(machine, X, y, trainer="exact", explain=False)
    assert (fit.outcome, "singular to rounding" in fit.notes[0]) == ("undecided", True)
    assert train_to_rounding(machine, X, y, seed=0, trainer="exact", max_steps=999)[0] == "impossible"


@pytest.mark.parametrize("height", [1e-3, 1e-9, 1e-15, 1e-20])
def test_the_proofs_in_float64_refuse_a_near_miss(height):
    rows = np.array([[1, height], [-1, height], [0.5, height], [-0.5, height]])
    assert not proofs.proves(rows, np.ones(4), is_exact=True)
    assert proofs.proves(rows * [[1], [1], [-1], [-1]], np.ones(4), is_exact=True)


def test_a_sure_field_has_its_sign_in_every_order_of_summation():
    rng, sure = np.random.default_rng(0), 0
    for _ in range(300):
        x, w = 1e15 + rng.integers(0, 99, 4), rng.choice([rng.normal(size=4), rng.integers(1, 4, 4)])
        w[3] = (rng.uniform(-1, 3) - math.fsum(x[:3] * w[:3])) / x[3]
        if surely_stored(UnitInputs(x[None], False), slice(1), np.ones(1), w)[0]:
            assert sum(Fraction(a) * Fraction(b) for a, b in zip(x, w, strict=True)) > 0
            assert all(min(a + b + c + d, (a + b) + (c + d)) > 0 for a, b, c, d in itertools.permutations(x * w))
            sure += 1
    assert sure > 100


def test_labels_in_another_order_than_the_rows_are_refused():
    frame, labels = pd.DataFrame(TIMES), pd.Series(EARLY)
    assert cp.train(WITH_BIAS, frame, labels).outcome == "stored"
    with pytest.raises(cp.BadInputError, match="different orders"):
        cp.train(WITH_BIAS, frame, labels[::-1])


def test_a_contradiction_is_named_by_its_rows_in_the_file(run, tmp_path):
    (tmp_path / "twins.csv").write_text("a,b,y\n1,2,1\n3,1,0\n1,2,0\n")
    assert "Rows 2 and 4 are equal but have opposite labels." in run("train perceptron twins.csv --label y").out
    fit = pickle.loads(pickle.dumps(cp.train(WITH_BIAS, [[1, 2], [3, 1], [1, 2]], [1, -1, -1], explain=False)))
    assert fit.notes == ("Patterns 0 and 2 (counted from 0) are equal but have opposite labels.",)
