"""Runs that may end before their budget, and the prior that lets old stores resume."""

from itertools import product

import numpy as np
import pytest

import capacitas as cp
from capacitas.training.trainers.patience import Patience
from capacitas.training.trainers.table import fitted
from capacitas.trials.prior import prior_of

TREE = cp.Committee(3)


def test_a_hopeless_run_ends_early_and_undecided_only_if_it_may():
    X, y = cp.random_patterns(TREE, inputs=120, load=3.4)
    hasty, patient = (cp.train(TREE, X, y, max_steps=4000, give_up=it) for it in (True, False))
    assert hasty.outcome == patient.outcome == "undecided"
    assert hasty.steps < patient.steps == 4000
    assert "gave up" in hasty.notes[0]
    assert hasty.errors == np.count_nonzero(np.sign(np.sign(X @ hasty.weights.T).sum(1)) != y)


def test_giving_up_stores_what_the_whole_budget_does():
    instances = [cp.random_patterns(TREE, inputs=120, load=2.85, seed=seed) for seed in range(12)]
    hasty, patient = (
        sum(cp.train(TREE, X, y, max_steps=10_000, give_up=it).errors == 0 for X, y in instances)
        for it in (True, False)
    )
    assert hasty >= patient - 1 >= 5


def test_machines_that_it_was_not_fitted_on_use_their_budget():
    machine = cp.Committee(3, bias=True)
    X, y = cp.random_patterns(machine, inputs=120, load=4.5)
    assert cp.train(machine, X, y, max_steps=4000, give_up=True).steps == 4000


@pytest.mark.parametrize(("hidden", "wiring", "inputs"), [(3, "full", 40), (4, "tree", 120), (11, "tree", 121)])
def test_any_majority_gives_up(hidden, wiring, inputs):
    machine = cp.Committee(hidden, wiring=wiring)
    X, y = cp.random_patterns(machine, inputs=inputs, load=5)
    assert "gave up" in cp.train(machine, X, y, max_steps=10_000, give_up=True, explain=False).notes[0]


@pytest.mark.parametrize(("max_steps", "abandoned"), [(100, [False, True, False, True, False]), (99, [False] * 5)])
def test_only_the_best_anneals_pass_half_way_while_there_are_steps_for_another(max_steps, abandoned):
    X, y = cp.random_patterns(TREE, inputs=6, load=1)
    patience = Patience(cp.Problem(TREE, X, y, np.random.default_rng(0), cp.Budget(max_steps, None)), 6, 0.25)
    for score, expected in zip([2, 3, 1, 2.5, 1.5], abandoned, strict=True):
        assert not patience.abandons(0.3, 9 * score, 100)
        assert patience.abandons(0.5, score, 100) == expected
        assert patience.tries_again()


@pytest.mark.parametrize("family", ["tree", "full", "parity"])
def test_the_fitted_settings_make_sense_far_from_their_fit(family):
    for hidden, weights in product([1 + (family == "full"), 2, 3, 9, 2001], [1, 250, 10**7]):
        fit = fitted(family, hidden, weights)
        assert 0 < fit["last_noise"] < fit["first_noise"]
        assert 0 < fit["last_firmness"] < 1
        assert abs(fit["momentum"]) < 0.7
        assert fit.get("common_share", 1) > 0
        assert min(fit[it] for it in ("steps", "cooling_power", "firmness_power", "first_rate", "last_rate")) > 0


@pytest.mark.parametrize(("max_steps", "gives_up"), [(10_000, True), (10_001, False)])
def test_a_sweep_gives_up_unless_its_budget_is_raised(tmp_path, max_steps, gives_up):
    cp.sweep(TREE, inputs=120, loads=3.4, instances=1, max_steps=max_steps, store=tmp_path / "runs.db", workers=1)
    (trial,) = cp.read_trials(tmp_path / "runs.db")
    alone = cp.train(TREE, *trial.draw(), seed=trial.instance_seed, max_steps=max_steps, give_up=gives_up)
    assert (trial.outcome, trial.steps, trial.errors) == ("undecided", alone.steps, alone.errors)
    assert (trial.steps < max_steps) == gives_up


@pytest.mark.parametrize(
    ("machine", "released"),
    [
        (cp.Committee(3, wiring="full"), (4.336715, 0.15, 5.420894)),
        (cp.Committee(2, wiring="full"), (3.635443, 0.15, 4.544303)),
        (cp.Committee(3, margin=0.3), (1.69627, 0.3, 1.884745)),
        (cp.Committee(4, activation="tanh"), (2.885390, 0.3, 8.656170)),
    ],
)
def test_the_prior_is_that_of_the_first_release(machine, released):
    assert prior_of(machine) == pytest.approx(released, abs=1e-6)
