"""Sweeps and stores of machines with options, or with other rules."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import capacitas as cp
from capacitas.theory.method import Solver
from capacitas.theory.registry import METHODS
from capacitas.trials import workers
from capacitas.trials.sweep import summary

FIXTURES = Path(__file__).parents[1] / "fixtures"
TINY = {"inputs": 8, "loads": [0.5, 1.5], "instances": 2, "max_steps": 200, "workers": 1}
IN_FIXTURE = [cp.Perceptron(margin=0.5), cp.Perceptron(weights="binary"), cp.Committee(2, activation="relu")]
IN_FORMAT_3 = [
    (cp.Committee(3, threshold=1), {}),
    (cp.BooleanMachine(3, "00110101", wiring="full"), {}),
    (cp.DeepCommittee((3, 2), wiring="full"), {}),
    (cp.Perceptron(weights="positive"), {}),
    (cp.Perceptron(), {"ensemble": "binary", "coding_level": 0.2, "label_coding_level": 0.5}),
]


def query(path, text):
    with closing(sqlite3.connect(path)) as connection, connection:
        return [row[0] for row in connection.execute(text)]


@pytest.mark.parametrize(("margin", "inputs"), [(0.5, 100), (1, 100), (3, 400)])
def test_exact_verdicts_find_gardners_capacity(margin, inputs):
    found = cp.sweep(cp.Perceptron(margin=margin), inputs=inputs, instances=12, workers=1)
    reached = found.reached
    assert (reached.standing, found.prediction.method) == ("estimate", "gardner")
    assert abs(reached.load - found.ceiling.per_weight) < reached.high - reached.low < 0.15 * reached.load


@pytest.mark.parametrize(
    ("machine", "inputs"),
    [
        (cp.Perceptron(margin=-1), 40),
        (cp.Committee(3, threshold=1), 90),
        (cp.Perceptron(weights="positive"), 60),
        (cp.Perceptron(weights="binary"), 101),
        (cp.Committee(3, margin=0.5), 90),
        (cp.Committee(2, activation="relu"), 120),
        (cp.Committee(2, activation="quadratic"), 60),
        (cp.Committee(4, activation="linear"), 60),
    ],
    ids=lambda it: getattr(it, "described", it),
)
def test_the_search_finds_a_threshold_that_no_ceiling_rules_out(machine, inputs, monkeypatch):
    monkeypatch.setattr(summary, "best_prediction", lambda *_: "none")
    found = cp.sweep(machine, inputs=inputs, instances=5, max_steps=250, workers=1)
    # Some of these ceilings are tight, so at a finite size only the interval can be held against them.
    assert found.ceiling.per_weight / 2 < found.reached.low < found.ceiling.per_weight


def test_a_machine_without_theory_is_swept_and_drawn(run):
    line = "sweep full-parity --hidden 2 --margin -0.1 --inputs 16,24 --instances 4 --max-steps 99 --workers 1"
    document = json.loads(run(line + " --store s.db --format json --plot p.svg").out)
    bracket = document["bracket"]
    assert (bracket["predicted"], bracket["ceiling"]) == (None, None)
    assert (bracket["reached"]["standing"], document["margin"]) == ("lower-estimate", -0.1)
    assert Path("p.svg").stat().st_size > 0
    table = run(line + " --store s.db").out
    assert ("margin -0.1" in table, "No method proves a ceiling" in table) == (True, True)


def test_a_prediction_that_fails_does_not_lose_the_trials(monkeypatch):
    def failing(*_, **__):
        raise cp.ConvergenceError("no saddle point")

    monkeypatch.setitem(METHODS, "1rsb", replace(METHODS["1rsb"], solvers=(Solver(failing),)))
    found = cp.sweep(cp.Perceptron(margin=-0.123), **TINY)
    assert (len(found.points), found.prediction) == (2, None)
    assert "no saddle point" in found.notes[0]


def test_the_options_reach_every_row(run):
    line = "sweep perceptron --weights binary --margin -0.25 --inputs 7 --load 1,2 --instances 2 --workers 1"
    for out in (run(line + " --store s.db --format csv").out, run("export s.db").out):
        rows = csv.DictReader(io.StringIO(out))
        assert {(it["activation"], it["margin"], it["weight_type"]) for it in rows} == {("sign", "-0.25", "binary")}


def test_a_store_of_format_2_opens_whole_and_resumes(tmp_path, monkeypatch):
    path = tmp_path / "s.db"
    path.write_bytes((FIXTURES / "store-v2.db").read_bytes())
    trials = list(cp.read_trials(path))
    assert (len(trials), {it.machine for it in trials}) == (12, set(IN_FIXTURE))
    assert cp.recheck(path) == cp.Recheck(confirmed=sum(it.outcome == "stored" for it in trials)) != cp.Recheck()
    monkeypatch.delattr(workers, "run_job")
    resumed = (cp.sweep(it.machine, trainer=it.trainer, store=path, **TINY) for it in trials[::4])
    assert [sum(it.instances for it in found.points) for found in resumed] == [4] * 3


def test_a_store_of_format_3_opens_whole_and_resumes(run, monkeypatch):
    Path("s.db").write_bytes((FIXTURES / "store-v3.db").read_bytes())
    trials = list(cp.read_trials("s.db"))
    assert (len(trials), {it.machine for it in trials}) == (20, {machine for machine, _ in IN_FORMAT_3})
    assert cp.recheck("s.db") == cp.Recheck(confirmed=sum(it.outcome == "stored" for it in trials)) != cp.Recheck()
    rows = list(csv.DictReader(io.StringIO(run("export s.db").out)))
    assert (
        len({tuple(row[it] for it in ("threshold", "rule", "layers", "weight_type", "coding_level")) for row in rows})
        == 5
    )
    monkeypatch.delattr(workers, "run_job")
    monkeypatch.setattr(summary, "best_prediction", lambda *_: "none")
    for machine, patterns in IN_FORMAT_3:
        assert (
            sum(it.instances for it in cp.sweep(machine, store="s.db", trainer="tap", **patterns, **TINY).points) == 4
        )


@pytest.mark.parametrize(("machine", "patterns"), IN_FORMAT_3[-2:], ids=["machine", "patterns"])
def test_a_store_becomes_format_3_and_stays_so(tmp_path, machine, patterns):
    cp.sweep(machine, store=tmp_path / "s.db", **patterns, **TINY)
    cp.sweep(cp.Perceptron(margin=0.1), store=tmp_path / "s.db", **TINY)
    assert query(tmp_path / "s.db", "PRAGMA user_version") == [3]


def test_a_class_of_ones_own_is_swept_on_workers_and_refused_a_store(tmp_path):
    class Multiplexer(cp.Machine):
        kind = "multiplexer"

        def output_rule(self):
            return cp.BooleanMachine(3, lambda signs: signs[1] if signs[0] < 0 else signs[2]).output_rule()

    found = cp.sweep(Multiplexer(3, wiring="full"), trainer="tap", **TINY | {"workers": 2})
    assert found.points == cp.sweep(cp.BooleanMachine(3, "00110101", wiring="full"), trainer="tap", **TINY).points
    for start in (cp.sweep, partial(cp.measure, patterns=np.eye(3))):
        with pytest.raises(cp.BadInputError, match="the class Multiplexer cannot be kept in a file"):
            start(Multiplexer(3), store=tmp_path / "s")
    assert list(tmp_path.iterdir()) == []


def test_an_old_store_takes_the_newest_format_with_its_first_new_settings(tmp_path):
    path = tmp_path / "s.db"
    path.write_bytes((FIXTURES / "store-v1.db").read_bytes())
    old = list(cp.read_trials(path))
    cp.sweep(cp.Perceptron(margin=0), store=path, **TINY)
    assert query(path, "PRAGMA user_version") == [1]
    assert not any("margin" in it for it in query(path, "SELECT description FROM settings"))
    cp.sweep(cp.Perceptron(margin=0.1), store=path, **TINY)
    assert query(path, "PRAGMA user_version") == [3]
    now = list(cp.read_trials(path))
    # The plain perceptron found two of its four trials there, under the key that they have always had.
    assert (all(it in now for it in old), len(now)) == (True, len(old) + 2 + 4)


def test_recheck_asks_for_the_margin(tmp_path):
    path = tmp_path / "s.db"
    cp.sweep(cp.Perceptron(margin=0.1), store=path, keep_weights=True, **TINY)
    confirmed = cp.recheck(path).confirmed
    query(path, "UPDATE settings SET description = replace(description, '0.1', '9.0')")
    assert cp.recheck(path) == cp.Recheck(refuted=confirmed) != cp.Recheck()


def test_a_function_runs_here_and_is_refused_a_store(tmp_path):
    machine = cp.Committee(2, activation=lambda h: np.abs(h))
    assert cp.sweep(machine, **TINY | {"workers": None}).points[0].stored == 2
    with pytest.raises(cp.BadInputError, match="files hold no code"):
        cp.sweep(machine, store=tmp_path / "s", **TINY)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("tree-committee --hidden inf --activation relu", "theory only"),
        ("perceptron --weights binary --trainer tap", "use the trainer 'reinforced'"),
        ("perceptron --margin -6", "unless you give loads"),
    ],
)
def test_refusals_come_before_any_work(run, options, advice):
    status, _, err = run(f"sweep {options} --store s.db")
    assert (status, advice in err, list(Path().iterdir())) == (2, True, [])


@pytest.mark.parametrize(("margin", "standing"), [(0, "exact"), (0.5, "prediction")])
def test_gardners_value_is_exact_on_binary_patterns_only_without_a_margin(margin, standing):
    machine = cp.Perceptron(margin=margin)
    found = cp.sweep(machine, inputs=5, loads=1, instances=1, ensemble="binary", workers=1).prediction
    assert (found.standing, found.per_weight) == (standing, cp.capacity(machine).per_weight)


def test_a_sweep_offers_no_count_of_cells_as_its_prediction():
    found = cp.sweep(cp.Committee(43, margin=0.1), inputs=43, loads=0.1, instances=1, max_steps=1, workers=1)
    assert found.prediction is None
    assert "1rsb" in found.notes[0]


def test_the_failures_of_a_trainer_that_was_mended_are_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr(summary, "best_prediction", lambda *_: "none")

    def stored(machine):
        found = cp.sweep(machine, inputs=8, loads=0.3, instances=2, trainer="tap", workers=1, store=tmp_path / "s.db")
        return found.points[0].stored

    machines = [cp.Committee(4, activation="relu", wiring=it) for it in ("full", "tree")]
    assert list(map(stored, machines)) == [2, 2]
    with closing(sqlite3.connect(tmp_path / "s.db")) as store, store:
        store.execute("UPDATE trials SET outcome = 'undecided', errors = 1, version = '0.3.0'")
    assert list(map(stored, machines)) == [2, 0]


@pytest.mark.parametrize("kind", ["sweep", "measure"])
def test_a_result_names_the_releases_of_mixed_trials(tmp_path, kind):
    def notes():
        running = {"workers": 1, "store": tmp_path / "s.db"}
        if kind == "sweep":
            return cp.sweep(cp.Perceptron(), inputs=5, loads=2, instances=2, **running).notes
        X, _ = cp.random_patterns(cp.Perceptron(), inputs=4, patterns=30)
        return cp.measure(cp.Perceptron(), X, trials=20, null=False, **running).notes

    fresh = notes()
    with closing(sqlite3.connect(tmp_path / "s.db")) as store, store:
        store.execute("UPDATE trials SET version = '0.3.0' WHERE instance = 0")
    (added,) = set(notes()) - set(fresh)
    assert f"0.3.0, {cp.__version__}" in added
