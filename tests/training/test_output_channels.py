"""The output channels of training, against sums over every state of the units."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import capacitas as cp
from capacitas.model.rules import sign_patterns
from capacitas.training.channels import compiled_channel, diagrams
from capacitas.training.channels.arrays import by_tiles, derivatives
from capacitas.training.kernels import tap
from capacitas.training.trainers.tap import Tap
from capacitas.training.trainers.tuning import tuning_for


def log_chance(rule, a, labels, margins, r):
    """ln P(right) for (patterns, hidden) fields in units of the noise. Only the model's `can_give` knows the rule."""

    def can_count_as_positive(a):
        tail = np.sqrt(1 - r) * np.exp(-(a**2) / 2) * special.ndtr(-a * np.sqrt((1 - r) / r))
        return special.ndtr(a / np.sqrt(r)) + tail

    plus, minus = can_count_as_positive(a - margins), can_count_as_positive(-a - margins)
    both = np.maximum(plus + minus - 1, 0)
    chances = np.array([1 - plus - minus + both, plus - both, minus - both, both])
    states = np.array(list(itertools.product(range(4), repeat=rule.hidden)))
    weights = chances[states, :, np.arange(rule.hidden)].prod(axis=1)
    right = [rule.can_give(states % 2 == 1, states >= 2, np.full(len(states), label)) for label in (-1, 1)]
    return np.log(np.where(labels > 0, right[1] @ weights, right[0] @ weights))


def exact_derivatives(rule, a, labels, margins, r, h=1e-3):
    values = [
        [log_chance(rule, a + side * step, labels, margins, r) for step in np.eye(rule.hidden)] for side in (-h, 0, h)
    ]
    below, at, above = np.array(values)
    return (above - below) / (2 * h), (2 * at - above - below) / h**2


def sample(hidden, seed=0):
    rng = np.random.default_rng(seed)
    return 0.6 * rng.normal(size=(hidden, 37)), rng.uniform(0.6, 1, (hidden, 37)), rng.choice([-1.0, 1.0], 37)


def check(machine, r, seed=0):
    fields, noise, labels = sample(machine.hidden, seed)
    expected = exact_derivatives(machine.channel.rule, (fields / noise).T, labels, machine.margin / noise.T, r)
    found = derivatives(machine.channel, labels, 4.0, r)(fields / 4, noise / 4)
    np.testing.assert_allclose(found, expected, atol=5e-4)


@pytest.mark.parametrize("margin", [-0.4, 0, 0.3])
@pytest.mark.parametrize(
    "make",
    [
        cp.Perceptron,
        lambda **it: cp.Committee(2, **it),
        lambda **it: cp.Committee(4, **it),
        lambda **it: cp.Committee(5, threshold=2, **it),
        lambda **it: cp.Committee(3, threshold=3, **it),
        lambda **it: cp.DeepCommittee((3, 2), **it),
        lambda **it: cp.Parity(3, **it),
    ],
)
def test_scores_and_curvatures_are_derivatives_of_the_log_chance(make, margin):
    machine = make(margin=margin)
    check(machine, 1.0)
    # Pliable units and a positive margin together are only a heuristic, but for a vote.
    if margin <= 0 or machine.kind != "parity":
        check(machine, 0.5)


@given(st.integers(1, 2**16 - 2), st.sampled_from([(-0.4, 1.0), (-0.4, 0.5), (0, 1.0), (0, 0.5), (0.3, 1.0)]))
def test_so_they_are_for_any_truth_table(number, case):
    check(cp.BooleanMachine(4, f"{number:016b}", margin=case[0]), case[1], seed=number)


@pytest.mark.parametrize("r", [1.0, 0.5])
@pytest.mark.parametrize(
    "machine",
    [cp.DeepCommittee((2, 3, 2), margin=0.1), cp.Committee(12, threshold=4, margin=-0.2), cp.Parity(12)],
    ids=repr,
)
def test_the_fast_forms_agree_with_the_general_one(machine, r):
    fields, noise, labels = sample(12)
    forms = compiled_channel(machine.channel), diagrams.build(machine.channel, 1.0, True)
    fast, general = (by_tiles(form, labels, 12, r)(fields, noise) for form in forms)
    assert type(forms[0]) is not type(forms[1])
    np.testing.assert_allclose(fast, general, atol=2e-5)


def test_a_table_of_twelve_units_against_its_sum_over_signs():
    outputs, signs = np.random.default_rng(0).choice([-1, 1], 2**12), sign_patterns(12)
    fields, noise, labels = sample(12)
    z = signs[:, :, None] * (fields / noise)
    weights = special.ndtr(z).prod(axis=1) * (outputs[:, None] == labels)
    slopes = signs[:, :, None] * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / special.ndtr(z)
    scores = derivatives(cp.BooleanMachine(12, outputs).channel, labels)(fields, noise)[0]
    np.testing.assert_allclose(scores, np.einsum("sm,sjm->jm", weights, slopes) / weights.sum(axis=0), atol=1e-4)


def test_a_label_that_needs_hundreds_of_units_does_not_underflow():
    fields, noise, _ = sample(300)
    scores = derivatives(cp.Committee(300, threshold=300).channel, np.ones(37))(fields, noise)[0]
    z = fields / noise
    np.testing.assert_allclose(scores, np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / special.ndtr(z), rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("tanh", np.tanh),
        ("erf", special.erf),
        ("quadratic", np.square),
        ("linear", np.positive),
        ("relu", lambda x: x * (x > 0)),
    ],
)
def test_a_named_activation_agrees_with_the_same_function(name, function):
    fields, noise, labels = sample(5)
    if name == "relu":  # The compiled one takes a unit as linear, which is the same if one on each side is well on.
        fields[[0, 4]] = 2 + np.abs(fields[[0, 4]])
    named, own = (
        derivatives(cp.Committee(5, activation=it).channel, labels, 0.5)(fields, noise) for it in (name, function)
    )
    np.testing.assert_allclose(named, own, atol=2e-4)


@pytest.mark.parametrize(
    "machine",
    [
        cp.Committee(4),
        cp.Committee(5, wiring="full"),
        cp.Parity(3),
        cp.BooleanMachine(3, "00000111", bias=True),
        cp.Committee(3, threshold=1, margin=0.2, bias=True),
        cp.DeepCommittee((2, 2), weights="positive", margin=-0.3),
    ],
    ids=repr,
)
def test_one_tap_step_against_numpy(machine):
    X, y = cp.random_patterns(machine, inputs=22, patterns=77)
    trainer = Tap(cp.Problem(machine, X, y, np.random.default_rng(0), cp.Budget(None, None)))
    coordinates, laid_out = trainer.coordinates, trainer.tiles
    laid_out.weights[:], laid_out.fewest_errors[0] = coordinates.random_weights(), 77
    table, edges = coordinates.table(np.float64), coordinates.weight_edges()[1:-1]
    units = np.split(laid_out.weights.astype(float), edges)
    views = [table[:, first : first + len(w)] for first, w in zip(coordinates.first_columns(), units, strict=True)]
    restored = coordinates.restore(laid_out.weights)
    W, b = restored[:, :22], restored[:, 22] if machine.bias else np.zeros(machine.hidden)

    noise, r, shift = 0.7, 0.6, 0 if machine.kind == "parity" else -0.2
    schedule = trainer.tuning.schedule(np.zeros(1))
    schedule[0, [tap.NOISE_LEVEL, tap.FIRMNESS, tap.SHIFT, tap.COMMON_CUT]] = noise, r, shift, 0
    trainer.iterate(schedule)

    a = np.column_stack([view @ w for view, w in zip(views, units, strict=True)]) / noise
    # Under a margin, the fields of the restored weights give the scale of these coordinates.
    margins = machine.margin * np.abs(a[0] / (W @ X[0] + b))
    scores = exact_derivatives(machine.channel.rule, a, y, margins + shift, r)[0]
    expected = np.concatenate([noise * score @ view for score, view in zip(scores, views, strict=True)])
    np.testing.assert_allclose(laid_out.gradient, expected, atol=1e-4 * np.abs(expected).max())
    assert laid_out.fewest_errors[0] == np.count_nonzero(~machine.is_stored(W, X, y, biases=b))


def test_the_schedule_gives_its_margin_in_noises():
    settings = tuning_for(cp.Committee(3), 450)
    assert settings.schedule(np.ones(1))[0, tap.SHIFT] == pytest.approx(settings.last_margin)
