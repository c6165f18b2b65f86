"""The theory's methods, each from nothing."""

import math
import subprocess
import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from catalogue import sized
from machines import RULE_UNITS, random_rule

import capacitas as cp

tree, full = cp.Committee, partial(cp.Committee, wiring="full")
# Each with its load, as the manual gives it. That of `rdt` is Theorem 2's sum under `scipy.integrate.quad`.
CASES = {
    "`rdt`, tree 1001": (lambda: cp.capacity(tree(1001), "rdt"), 142.9036),
    "`1rsb`, tree 101": (lambda: cp.capacity(tree(101), "1rsb"), 5.689),
    "`1rsb`, full 3": (lambda: cp.capacity(full(3), "1rsb"), 4.0619),
    "`2rsb`, tree 3": (lambda: cp.capacity(tree(3), "2rsb"), 3.134),
    "`full-rsb`, wide ReLU tree": (lambda: cp.capacity(tree(math.inf, activation="relu"), "full-rsb"), 2.65065),
    "`dominant-cells`, full 7": (lambda: cp.capacity(full(7), "dominant-cells"), 5.123478),
}


@pytest.mark.parametrize("name", CASES)
def test_method(timed, name):
    call, load = CASES[name]
    assert timed(name, call, rounds=1 if "full-rsb" in name else 3).per_weight == pytest.approx(load, rel=3e-4)


def test_digits(timed):
    lifted = partial(cp.capacity, tree(101), "lifted-rdt")
    low, high = map(Fraction, timed("`lifted-rdt`, tree 101, 100 digits", partial(lifted, digits=100)).enclosure)
    assert 0 <= high - low < 1e-98
    assert float(low) == pytest.approx(lifted().per_weight, rel=1e-8)


def test_curve(timed):
    points = list(timed("`curve`, full 3, 30 loads", lambda: cp.curve(full(3), 0.27 * np.arange(1, 31))))
    assert len({it.load for it in points}) == 30
    assert all(-0.5 < it.c < 0 < it.q < 1 for it in points)


@pytest.mark.parametrize("hidden", sized(RULE_UNITS, [3]))
def test_random_rule(timed, hidden):
    survey = timed(f"`theory`, random rule {hidden}", lambda: cp.survey(random_rule(hidden)))
    found = [it for it in survey.values() if isinstance(it, cp.Capacity)]
    floors, ceilings = (
        [it.per_weight for it in found if it.standing == side] for side in ("lower-bound", "upper-bound")
    )
    assert max(floors, default=0) < min(ceilings)


def test_help(timed):
    line = [sys.executable, "-m", "capacitas", "--help"]
    assert b"bracket" in timed("`capacitas --help`", partial(subprocess.check_output, line), rounds=5)
