"""How a file was read reaches the result of every command that reads one."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from samples import clusters, gaussian

import capacitas as cp


@pytest.mark.parametrize(
    "line",
    [
        "train perceptron d.csv --label kind --positive 0",
        "measure perceptron d.csv --groups kind --trials 10 --no-null",
        "geometry d.csv --groups kind --precision 0.5 --no-null",
    ],
)
def test_what_was_left_out_stands_beside_the_result(run, line):
    X, groups = clusters([3] * 4, 20, 0.3)
    X[4, 2] = np.nan
    pd.DataFrame(X).add_prefix("x").assign(sex="f", kind=groups).to_csv("d.csv", index=False, sep=";", decimal=",")
    line += " --drop rows --format "
    rows = list(csv.DictReader(io.StringIO(run(line + "csv").out)))
    for shown in (run(line + "table").out, run(line + "latex").out, rows[0]["reading"], rows[-1]["reading"]):
        assert all(part in shown for part in ("sex", "Dropped 1 row", "decimal mark"))
    document = json.loads(run(line + "json").out)
    data = document.get("results", [document])[0]["data"]
    assert (data["ignored"][0]["name"], data["dropped"], "decimal mark" in data["notes"][0]) == ("sex", [6], True)


def test_each_file_has_its_own_reading(run):
    frame = pd.DataFrame(gaussian(12, 3), columns=list("abc"))
    frame.to_csv("clean.csv", index=False)
    frame.assign(sex="f").to_csv("other.csv", index=False)
    line = "measure perceptron clean.csv other.csv --trials 10 --no-null"
    assert "other.csv: Ignored: 'sex'" in run(line).out
    rows = csv.DictReader(io.StringIO(run(line + " --format csv").out))
    assert ["sex" in row["reading"] for row in rows] == [False, True]


def test_objects_may_come_first(run):
    np.save("d.npy", array := gaussian(4, 9, 2))
    data = cp.read_patterns("d.npy", axes=("objects", "neurons", "samples"))
    assert np.array_equal(data.patterns, array.swapaxes(1, 2).reshape(8, 9))
    line = "train perceptron d.npy --manifolds --positive 1"
    assert "(neurons, samples, objects)" in run(line).out
    assert "(objects, neurons, samples)" in run(line + " --axes objects,neurons,samples").out
    assert "must list objects, neurons and samples" in run(line + " --axes objects,neurons").err
    assert "only --axes" in run(line + " --axes objects,neurons,samples --orientation rows").err
