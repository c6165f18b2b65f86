import functools
import gc
import shlex
import signal
from typing import NamedTuple

import matplotlib
import pytest
import typer.main
from hypothesis import settings

from capacitas.cli.main import main

# A shell's background job ignores Ctrl-C, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
matplotlib.use("agg")
# Compiling and importing make millions of objects, which the collector would otherwise keep walking.
gc.set_threshold(50_000, 20, 20)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# typer would build the parsers of all commands again for each command line.
typer.main.get_command = functools.cache(typer.main.get_command)

# Each of these folders goes whole to one worker, so that its tests share the results that solvers remember. With two
# workers, `training` has compiled the kernels before other tests need them.
WHOLE = ("theory", "training", "tests")
# The longest start first, so that the workers end together.
FIRST = (*WHOLE, "test_failures", "test_measure", "test_sweep_options", "test_models")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def group(item):
        return item.path.parent.name if item.path.parent.name in WHOLE else item.path.stem

    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: (*FIRST, group(item)).index(group(item)))
        for item in items:
            item.add_marker(pytest.mark.xdist_group(group(item)))


def pytest_collection_finish():
    # The libraries and the tests live to the end, so the collector need not walk them again and again.
    gc.freeze()


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a capacitas command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run_line(line):
        status = main(shlex.split(line))
        return Run(status, *capsys.readouterr())

    return run_line
