"""Streams that are closed, files that are replaced, and locks that must hold."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import capacitas as cp
from capacitas.cli.main import main
from capacitas.files import writable_path

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and locks")


class Left:
    """A pipe whose reader has gone."""

    def write(self, text):
        raise BrokenPipeError

    def flush(self):
        pass


@pytest.mark.parametrize("stdout", [None, Left()])
def test_a_closed_stdout_costs_neither_the_plot_nor_the_network(run, monkeypatch, stdout):
    monkeypatch.setattr(sys, "stdout", stdout)
    assert main(["theory", "perceptron", "--method", "gardner", "--plot", "plot.svg"]) == 1
    assert "<svg" in Path("plot.svg").read_text()
    assert main(["train", "perceptron", "--inputs", "4", "--load", "1", "--save", "net.npz"]) == 1
    assert cp.load("net.npz").weights.shape == (1, 4)


@posix
@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"])
def test_remarks_neither_enter_the_csv_nor_end_the_run_when_stderr_is_closed(redirection):
    line = f'"$0" -m capacitas theory perceptron --method gardner,pivotal --format csv {redirection}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True, check=True)
    assert [row.split(",")[0] for row in done.stdout.splitlines()] == ["machine", "perceptron"]


@posix
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "private.npz"
    path.touch(0o600)
    os.utime(path, (0, 0))
    cp.Network(cp.Perceptron(), [[1, -1]]).save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.stat().st_mtime > 0


@posix
def test_looking_at_a_store_leaves_this_process_its_lock(tmp_path):
    path = tmp_path / "runs.db"
    cp.sweep(cp.Perceptron(), inputs=4, loads=1, instances=1, workers=1, store=path)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert len(list(cp.read_trials(path))) == 1
        writable_path("store", path)
        code = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
        assert b"locked" in subprocess.run([sys.executable, "-c", code, path], capture_output=True).stderr


def test_an_error_spells_out_an_escape_character(run):
    assert "\x1b" not in run("theory perceptron --plot \x1b[31m.gif").err


def test_wildcards_are_expanded_on_windows(run, monkeypatch, capsys):
    cp.sweep(cp.Perceptron(), inputs=4, loads=1, instances=1, workers=1, store="runs.db")
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["capacitas", "export", "r*.db"])
    assert main() == 0
    assert "stored" in capsys.readouterr().out
