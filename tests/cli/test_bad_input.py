import subprocess
import sys
from pathlib import Path

import pytest
import typer

import capacitas as cp
from capacitas.cli.main import app

TREE = "theory tree-committee --hidden "
SWEEP = "sweep tree-committee --hidden 3 "
CURVE = "curve tree-committee --hidden 3 --load "


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (TREE + "0", "nearest valid choice is 1"),
        (TREE + "-3", "nearest valid choice is 1"),
        (TREE + "2.5", "nearest valid choice is 3"),
        (TREE + "three", "nearest valid choice is 3"),
        (TREE + "''", "1,3,5"),
        (TREE + "1,,3", "empty entry"),
        (TREE + "1-7", "1:21:2"),
        (TREE + "1,000,000", "1e6"),
        (TREE + "1 3 5", "commas"),
        (TREE + "3 --hidden=5", "--hidden is given twice"),
        (TREE + "1:", "first:last"),
        (TREE + "1:2:3:4", "first:last"),
        (TREE + "9:3", "did you mean 3:9?"),
        (TREE + "9:3:-2", "did you mean 3:9:2?"),
        (TREE + "1:9:0", "the step"),
        (TREE + "1:1000000000", "longer step"),
        (TREE + "1e999999999", "nearest valid choice is 1e60"),
        (TREE + "nan", "whole number"),
        (TREE + "1:inf", "must be a whole number"),
        (TREE + "'3\n5'", "not a list"),
        (TREE + "3 --method lifted", "did you mean 'lifted-rdt'?"),
        (TREE + "3 --method rdt,", "unknown method ''"),
        (TREE + "3 --digits 100000", "nearest valid choice is 500"),
        (TREE + "3,1e9 --digits 20", "nearest valid choice is 10000000"),
        (TREE + "3 --digits many", "--digits"),
        (TREE + "3 --format jsno", "did you mean 'json'?"),
        (TREE + "3 --plot missing/a.png", "cannot write the plot"),
        (TREE + "3 --plot folder.png", "cannot write the plot"),
        (TREE + "3 --plot a.txt", "try a.png"),
        ("theory tree-commitee --hidden 3", "did you mean 'tree-committee'?"),
        ("theory tree-parity", "--hidden 3"),
        ("theory perceptron --hidden 3", "one unit"),
        ("theory perceptron --hiden 1", "--hidden"),
        ("theory", "MACHINE"),
        ("theory tree-boolean", "--rule 00010111"),
        ("theory tree-boolean --rule 1111", "constant"),
        ("theory tree-boolean --rule 011", "2^K digits"),
        ("theory tree-boolean --rule 0120", "in 0 and 1"),
        ("theory tree-boolean --rule 0110 --hidden 3", "8 entries, not 4"),
        pytest.param("theory tree-boolean --rule " + "01" * 4096, "13 units, and the limit is 12", id="13 units"),
        ("theory tree-parity --hidden 3 --threshold 2", "takes no threshold"),
        ("theory tree-parity --hidden 3x5", "takes no layers"),
        (TREE + "3 --rule 00010111", "--rule is for tree-boolean"),
        (TREE + "3 --threshold 4", "from 1 to 3"),
        (TREE + "3x0", "each layer"),
        (TREE + "3x3:5x5", "layers apart"),
        ("train perceptron a.csv --coding-level 0.2", "--coding-level is for random patterns"),
        ("theroy", "theory"),
        (TREE + "1:1e50", "more than 10,000"),
        (CURVE + "-1", "load must be 0, or a number from 0.0001"),
        (CURVE + "two", "is not a number"),
        (CURVE + "nan", "is not a number"),
        (CURVE + "3:1", "did you mean 1:3?"),
        (CURVE + "1:3:0", "the step"),
        (CURVE + "1:3:1e-9", "longer step"),
        (CURVE + "1,,2", "empty entry"),
        (CURVE + "1 --equations reduce", "did you mean 'reduced'?"),
        ("curve tree-committee --hidden 3", "--load"),
        ("curve full-committee --hidden 9 --load 1 --equations exact", "up to 7 units"),
        ("curve tree-parity --hidden 3 --load 1 --equations reduced", "only committees"),
        ("curve full-parity --hidden 4 --load 1", "up to 3 units"),
        ("spectrum full-committee --hidden 3 --load 1", "trees only"),
        ("spectrum tree-committee --hidden 3 --load 5", "past the end of the branch"),
        ("spectrum tree-committee --hidden 3 --load 2 --r 11", "from 0.0001 to 10"),
        ("probability tree-parity --hidden 1e20 --inputs 9 --patterns 9", "at a finite size"),
        (SWEEP + "--instances 0", "--instances"),
        (SWEEP + "--load 0", "load must be a number above 0"),
        (SWEEP + "--inputs 2", "nearest valid choice is 3"),
        (SWEEP + "--inputs 1e6", "pass the limit"),
        (SWEEP + "--trainer tapp", "did you mean 'tap'?"),
        (SWEEP + "--trainer exact --inputs 300", "at most 100 weights"),
        (SWEEP + "--keep-weights", "name one"),
        (SWEEP + "--store missing/a.db", "cannot write the store"),
        (SWEEP + "--store a.png --plot a.png", "would overwrite"),
        (SWEEP + "--workers 2 --scheduler tcp://127.0.0.1:1", "either"),
        (SWEEP + "--scheduler nonsense", "such as tcp://host:8786"),
        ("sweep tree-committee --hidden 1e9", "for training"),
        ("export absent.db", "there is no store"),
        ("reproduce stojnik", "did you mean 'stojnic'?"),
        ("probability tree-parity --hidden 2,3 --inputs 9 --patterns 9", "one width"),
        ("probability tree-parity --hidden 5 --inputs 3 --patterns 9", "nearest valid choice is 5"),
        ("probability perceptron --inputs 3 --patterns 9 --method rdt", "cover, counting, gordon"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, line, advice):
    Path("folder.png").mkdir()
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert advice in err


@pytest.mark.parametrize("command", typer.main.get_command(app).commands.values(), ids=lambda it: it.name)
def test_a_bad_number_is_refused_with_its_option_and_its_value(run, command):
    for option in command.params:
        if option.metavar in ("N", "M", "K", "R", "S", "X", "F", "T", "LIST"):
            status, _, err = run(f"{command.name} {option.opts[0]} plenty")
            assert (status, option.opts[0] in err, "plenty" in err) == (2, True, True)


@pytest.mark.parametrize(
    ("line", "function"),
    [(TREE + "3,1e9 --digits 9", "survey"), ("probability perceptron --inputs 3 --patterns 9,1e13", "probability")],
)
def test_the_last_entry_of_a_list_is_refused_before_any_work(run, monkeypatch, line, function):
    done, compute = [], getattr(cp, function)
    monkeypatch.setattr(cp, function, lambda *given, **named: done.append(compute(*given, **named)))
    assert (run(line).status, done) == (2, [])


def test_the_status_reaches_the_shell():
    done = subprocess.run([sys.executable, "-m", "capacitas", *(TREE + "0").split()], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("line", ["", "--help", "theory --help", "curve --help", "--version"])
def test_help_imports_nothing_heavy(line):
    command = [sys.executable, "-X", "importtime", "-m", "capacitas", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.split("|")[-1].strip().split(".")[0] for row in done.stderr.splitlines()}
    assert "capacitas" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "numba", "matplotlib", "flint"}
