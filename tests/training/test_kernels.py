"""The vector kernels against plain NumPy, and their machine code."""

import itertools
import os
import re
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy import special

import capacitas as cp
from capacitas.training.channels import votes
from capacitas.training.kernels import compile as compiling
from capacitas.training.kernels import functions, lanes, tiles
from capacitas.training.trainers.tap import Tap


@numba.njit
def elementary(x, values):
    for start in range(0, len(x), lanes.LANES):
        own = lanes.load(x, start)
        lanes.store(values[0], start, functions.decay(own))
        lanes.store(values[1], start, functions.scaled_tail(own))
        lanes.store(values[2], start, functions.tanh(0.0 - own))
        lanes.store(values[3], start, functions.erf(own))


def test_elementary_functions():
    x = np.linspace(0, 18, 4096, dtype=np.float32)
    values, exact = np.empty((4, len(x)), dtype=np.float32), x.astype(float)
    elementary(x, values)
    expected = np.exp(-exact), special.erfcx(exact / np.sqrt(2)) / 2, np.tanh(-exact), special.erf(exact)
    np.testing.assert_allclose(values, expected, rtol=1e-5)


@pytest.mark.parametrize("function", [tiles.advance, votes._count_votes], ids=["matrix pass", "vote"])
def test_inner_loops_are_vector_code(function):
    trainer = Tap(cp.Problem(cp.Committee(3), np.eye(9), np.ones(9), np.random.default_rng(0), cp.Budget(None, None)))
    signature = (numba.typeof(trainer.tiles), numba.int64)
    if function is not tiles.advance:
        signature = (numba.typeof(trainer.channel), numba.int64, numba.int64, lanes._lanes)
    function.compile(signature)
    products = re.findall(r"= fmul [a-z ]*?(<\d+ x float>|float) ", function.inspect_llvm(signature))
    assert len(products) >= 4
    assert products.count("float") < len(products) / 10


def test_each_cpu_and_feature_set_has_its_own_key(monkeypatch):
    keys = set()
    for cpu, features, avx in itertools.product((None, "generic", "other"), (None, "", "+sse2"), (0, 1)):
        for name, value in {"CPU_NAME": cpu, "CPU_FEATURES": features, "ENABLE_AVX": avx}.items():
            monkeypatch.setattr(numba.config, name, value)
        keys.add(compiling._cache_key())
    assert len(keys) == 18


@pytest.fixture
def twice(tmp_path):
    """Run a tiny kernel in a new process, which prints its result and how often it was found in the cache."""
    (tmp_path / "twice.py").write_text(
        "import sys\n"
        "from capacitas.training.kernels import compile\n"
        "if sys.argv[1:]: compile._TESTED_NUMBA = (0, 0), (0, 0)\n"
        "@compile.kernel\n"
        "def twice(x): return 2 * x\n"
        "print(twice(21), len(twice.stats.cache_hits))\n"
    )

    def run(*arguments, **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | variables
        command = [sys.executable, tmp_path / "twice.py", *arguments]
        return subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT).split()

    return run


def test_two_cpus_share_no_cache_file_and_any_numba_finds_its_own(twice, tmp_path):
    assert twice("untested") == twice(NUMBA_CPU_NAME="generic") == [b"42", b"0"]
    assert twice() == [b"42", b"1"]
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


def test_kernels_work_where_no_cache_can_be_written(twice, tmp_path):
    # A file stands in the way of each folder that numba would make, which stops even root.
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    assert twice(**dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))) == [
        b"42",
        b"0",
    ]
    assert not list(tmp_path.rglob("*.nbi"))
