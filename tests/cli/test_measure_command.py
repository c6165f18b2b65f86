"""`capacitas measure`."""

import json

import numpy as np
import pandas as pd
import pytest
from samples import clusters, gaussian

import capacitas as cp

PERCEPTRON = cp.Perceptron()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("inf", "give a number of units"),
        ("3 --margin 1", "margin"),
        ("3 --weights binary", "axes"),
        ("4 --activation relu", "scale"),
    ],
)
def test_the_command_refuses_such_a_machine_before_the_file_is_read(run, words, reason):
    status, _, err = run(f"measure tree-committee absent.csv --hidden {words}")
    assert (status, reason in err) == (2, True)


@pytest.mark.parametrize(
    "words",
    [
        "x.png --plot x.png",
        "x.npy x.png --plot ./x.png",
        "x.png --plot link.png",
        "x.npy --groups y.png --plot y.png",
        "x.npy --label y.png:1 --plot y.png",
        "x.npy --store x.npy",
        "x.png:layer --plot x.png",
        "x.npy --groups y.png --store y.png",
    ],
)
def test_no_output_replaces_an_input(run, tmp_path, words):
    np.save("x.npy", gaussian(6, 3))
    np.savetxt("x.png", gaussian(6, 3))
    np.savetxt("y.png", np.arange(6) % 3)
    (tmp_path / "link.png").symlink_to("x.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, err = run(f"measure perceptron {words}")
    assert (status, "would overwrite the data" in err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_command_gives_what_python_does(run):
    X, groups = clusters([3] * 6, 20, 0.3)
    pd.DataFrame(X).add_prefix("x").assign(Kind=groups).to_csv("data.csv")
    status, out, err = run("measure perceptron data.csv --groups kind --trials 30 --seed 4 --format json --plot a.svg")
    expected, document = cp.measure(PERCEPTRON, X, groups=groups, trials=30, seed=4), json.loads(out)
    assert document["results"][0].items() < document.items()
    assert status == 0
    assert "18 patterns" in err
    for name in ("per_weight", "low", "high", "standing", "null", "rank", "method"):
        assert document[name] == getattr(expected, name)
    assert "labels were not used" in run("measure perceptron data.csv --label kind --trials 10").out


def test_several_files_make_one_table_and_their_names_stay_text(run, tmp_path):
    names = ["=layer_1.npy", "$\\oops$ [red].npy"]
    for name, radius in zip(names, (5, 0.01), strict=True):
        np.save(name, clusters([3] * 6, 20, radius)[0])
    np.save("classes.npy", np.repeat(np.arange(6), 3))
    line = f"measure perceptron '{names[0]}' '{names[1]}' --groups classes.npy --trials 80 --no-null"
    first, second = json.loads(run(f"{line} --format json --plot layers.png").out)["results"]
    assert first["high"] < second["low"]
    assert (tmp_path / "layers.png").exists()
    assert ",=layer" not in run(f"{line} --format csv").out
    assert r"\$\textbackslash{}oops\$" in run(f"{line} --format latex").out

    (tmp_path / names[1]).write_bytes(b"")
    status, out, err = run(line)
    assert (status, names[0] in out, "not measured" in err) == (2, True, True)


def test_the_variables_of_one_file_are_measured_layer_by_layer(run):
    (early, groups), (late, _) = clusters([3] * 6, 20, 5), clusters([3] * 6, 30, 0.01)
    np.savez("net.npz", early=early, late=late, kind=groups)
    options = "--groups kind --trials 20 --no-null --format json"
    results = json.loads(run(f"measure perceptron net.npz:late net.npz:early {options}").out)["results"]
    expected = [cp.measure(PERCEPTRON, X, groups=groups, trials=20, null=False).per_weight for X in (late, early)]
    assert [(it["file"], it["per_weight"]) for it in results] == list(
        zip(["net.npz:late", "net.npz:early"], expected, strict=True)
    )
    assert "leave out --variable" in run("measure perceptron net.npz:late --variable early").err
    assert "no file 'nett.npz:early'" in run("measure perceptron net.npz:late nett.npz:early").err
