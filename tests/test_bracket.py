"""`bracket`: which number each side gets, and how it is told."""

import csv
import io
import json
import math
import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import capacitas as cp
from capacitas.bracketing import driver, training
from capacitas.theory import prediction
from capacitas.trials import runner


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    monkeypatch.setattr(training, "QUICK", training.Plan(60, 300, 8, 1e11))
    monkeypatch.setitem(prediction._FURTHER_STEPS, "usual", ())


def test_the_command_gives_four_sides_in_order(run, tmp_path):
    line = "bracket tree-committee --hidden 1,3 --workers 1 --store trials.db"
    one, three = json.loads(run(f"{line} --format json --plot band.pdf").out)["results"]
    assert [one[side]["standing"] for side in ("floor", "predicted", "ceiling")] == ["exact"] * 3
    assert one["reached"]["low"] < 2 == one["ceiling"]["per_weight"] < one["reached"]["high"]
    sides = [three[side] for side in ("floor", "reached", "predicted", "ceiling")]
    assert [it["standing"] for it in sides] == ["lower-bound", "lower-estimate", "prediction", "upper-bound"]
    assert [it["method"] for it in sides] == ["descent", "tap", "1rsb", "3rsb"]
    floor, reached, predicted, ceiling = (it["per_weight"] for it in sides)
    assert 2 < reached < 3.12 < floor < predicted <= ceiling < 3.135
    assert predicted - three["predicted"]["error"] == pytest.approx(floor)
    assert b"/Type3" not in (tmp_path / "band.pdf").read_bytes()

    trials, text = len(list(cp.read_trials("trials.db"))), run(line).out
    assert three["sentence"] in " ".join(text.split())
    assert "published proofs give at most 4.02520 (checked on grids)" in three["sentence"]
    assert "(one-step RSB) predicts" in three["sentence"]
    assert abs(three["predicted"]["per_weight"] - 3.1317) < three["predicted"]["error"]
    assert len(text.splitlines()) < 22
    rows = list(csv.DictReader(io.StringIO(run(f"{line} --format csv").out)))
    assert [float(it["reached"]) for it in rows] == [it["reached"]["per_weight"] for it in (one, three)]
    assert all("Mourrat2021" in run(f"{line} --format {it}").out for it in ("bibtex", "latex"))
    assert len(list(cp.read_trials("trials.db"))) == trials == 96

    with closing(sqlite3.connect(tmp_path / "trials.db")) as store, store:
        store.execute("UPDATE trials SET version = '0.3.0' WHERE instance = 0")
    assert "0.3.0" not in text
    assert all("0.3.0" in run(f"{line} --format {it}").out for it in ("table", "json", "latex"))


def test_a_prediction_that_another_side_rules_out_is_not_offered():
    machine, reached = cp.Committee(3), cp.Threshold("tap", 300, 3.4, 3.3, 3.5, "lower-estimate", 0.1, "logit")
    assert driver._prediction(machine, "usual", "none", replace(reached, low=3.1)).method == "1rsb"
    assert driver._prediction(machine, "usual", "none", reached) == "1rsb lies under the load that training reached"
    floor = replace(cp.capacity(machine), per_weight=3.3)
    assert driver._prediction(machine, "usual", floor, "none") == "1rsb lies under the floor"


@pytest.mark.parametrize(
    ("machine", "absent"),
    [
        (cp.Committee(10**12 + 1), {"reached", "predicted"}),
        (cp.Committee(math.inf, activation="relu"), {"floor", "reached"}),
        (cp.Perceptron(weights="binary"), {"floor"}),
    ],
)
def test_a_side_without_a_number_says_why(machine, absent):
    found = cp.bracket(machine, workers=1)
    assert set(found.missing) == {side for side in driver.SIDES if getattr(found, side) is None} == absent
    assert all(reason in " ".join(str(found).split()) for reason in found.missing.values())
    assert not any(it in reason for it in ("; try", "--", "rule out") for reason in found.missing.values())
    assert pickle.loads(pickle.dumps(found)) == found
    assert len(repr(found)) < 200
    assert len(found.to_frame()) == 1
    assert cp.plot_bracket(found, ax=Figure().add_subplot()).get_lines()


def test_latex_is_a_table_for_a_journal(run):
    out = run("bracket tree-committee --hidden inf --activation relu --format latex").out
    header, row = (it for it in out.splitlines() if it.endswith(r"\\"))
    assert header == r"$K$ & Prediction & Ceiling \\"
    assert row.startswith(r"$\infty$ & 2.6")
    assert r"*$^\dagger$" in row
    assert all(it in out for it in ("unpublished proof", "two grids", "length 1"))
    assert not any(it in out for it in ("none", "cannot", "lifted-rdt", "sampling"))


def test_the_wide_full_relu_machine_has_no_prediction():
    found = cp.bracket(cp.Committee(math.inf, activation="relu", wiring="full"))
    assert "uncorrelated" in found.missing["predicted"]
    with pytest.raises(cp.BadInputError, match="nothing to plot"):
        cp.plot_bracket(found)


def test_a_truth_table_is_trained_at_a_size_that_its_diagram_allows():
    def size(bits):
        return training._largest(cp.BooleanMachine(9, "".join(map(str, bits))), training.Plan(300, 2000, 10, 1.3e11))[0]

    simple = [int(it.bit_count() in (2, 3, 7)) for it in range(512)]
    assert size(np.random.default_rng(0).integers(2, size=512)) < size(simple) / 2


def test_a_figure_draws_the_range_of_the_prediction():
    found = cp.bracket(cp.Committee(math.inf, activation="relu"))
    ax = cp.plot_bracket(found, ax=Figure().add_subplot())
    (_, low), (_, high) = ax.containers[0].lines[2][0].get_segments()[0]
    assert (low, high) == pytest.approx(
        (found.predicted.per_weight - found.predicted.error, found.predicted.per_weight)
    )
    assert [it.get_text().split()[0] for it in ax.get_legend().texts] == ["ceiling", "replica"]
    assert "No published ceiling" in str(found)
    assert r"\toprule" in found.latex()


def test_bad_requests_are_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(runner.Runner, "fill", None)
    (tmp_path / "notes.txt").write_text("not a store")
    for options, cause in (({"store": tmp_path / "notes.txt"}, "notes.txt"), ({"thorough": "no"}, "thorough")):
        with pytest.raises(cp.BadInputError, match=cause):
            cp.bracket(cp.Committee(3), **options)
    with pytest.raises(cp.BadInputError, match="expected a machine"):
        cp.bracket("perceptron")
