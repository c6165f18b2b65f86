"""The solved equations of wide machines approach the printed laws (Xiong, Kwon and Oh, eqs. 11 to 16)."""

import functools
import math
from decimal import Decimal

import mpmath as mp
import numpy as np
import pytest

import capacitas as cp
from capacitas.theory.cells import dominant
from capacitas.theory.replica.replicated import Replicated

PI = math.pi
xko_gamma = functools.cache(cp.xko_gamma)


def value(machine, method):
    return cp.capacity(machine, method).per_weight


def ratios_to_the_paper(K, load):
    (point,) = cp.curve(cp.Committee(K, wiring="full"), load, equations="reduced")
    alpha, gamma = K * load, float(xko_gamma())
    return np.array(
        [
            point.a_gap / (128 / (PI - 2) ** 2 * K**2 / alpha**2),
            point.b_gap / (32 / (PI - 2) * K / alpha**2),
            point.b_overlap / ((PI - 2) / alpha),
            # Eqs. 14 and 15 have the same left side, since d* = c.
            point.cell_gap / (PI**2 * gamma**2 / (2 * alpha**2)),
            point.dominant_entropy / (K * math.log(K) - (PI - 2) ** 2 * alpha**2 / (256 * K)),
        ]
    )


def test_gamma():
    assert abs(xko_gamma() - Decimal("0.624658192138564501")) < Decimal("1e-18")
    with mp.workdps(45):
        integral = mp.quad(lambda u: mp.ncdf(u) * mp.log(mp.ncdf(u)), [-16, -8, -3, 0, 3, 8, 16])
        assert abs(mp.mpf(str(cp.xko_gamma(digits=40))) + 1 / (mp.sqrt(mp.pi) * integral)) < 1e-40


def test_the_solved_overlaps_approach_equations_11_to_16():
    assert ratios_to_the_paper(100_001, 1e4)[:3] == pytest.approx([0.9955, 0.9948, 0.9978], abs=1e-4)
    misses = np.abs([ratios_to_the_paper(K, load) - 1 for K, load in ((10**6 + 1, 1e3), (10**12, 1e5), (10**30, 1e8))])
    assert (misses[0] > misses[1]).all()
    assert (misses[1] > misses[2]).all()
    assert (misses[2] < 1e-5).all()


def test_the_gaps_are_those_of_the_order_parameters():
    K = 103
    (point,) = cp.curve(cp.Committee(K, wiring="full"), 20, equations="reduced")
    q, c, d = point.q, point.c, point.d
    expected = (1 - q + d - c, 1 - q + (K - 1) * (c - d), q + (K - 1) * d, 1 - point.q_star + point.d_star - c)
    assert (point.a_gap, point.b_gap, point.b_overlap, point.cell_gap) == pytest.approx(expected, rel=1e-6)
    assert max(c, d, point.d_star) < 0


def test_the_transitions_of_the_wide_limit():
    found = cp.curve(cp.Committee(10**12, wiring="full"), [10, 10.8, 12])
    assert found.transitions["specialised-appears"].load == pytest.approx(10.496, abs=5e-4)
    assert found.transitions["phases-cross"].load == pytest.approx(11.101, abs=5e-4)
    assert [point.phase for point in found] == ["symmetric", "symmetric", "specialised"]
    assert (len(found.branches), found.approximate, "approximate" in str(found)) == (5, True, True)


@pytest.mark.parametrize("machine", [lambda K: cp.Committee(K, wiring="full"), cp.Committee, cp.Parity])
def test_the_zero_of_n_d_creeps_towards_its_law(machine):
    misses = [
        abs(value(machine(K), "dominant-cells") / value(machine(K), "large-k") - 1) for K in (10**6, 10**20, 10**60)
    ]
    assert misses[0] > misses[1] > misses[2]


@pytest.mark.parametrize(("wiring", "factor"), [("full", 16 / (PI - 2)), ("tree", 16 / PI)])
def test_the_prefactor_of_each_law_is_that_of_the_solved_entropy(wiring, factor):
    # N_D per weight is ln K − (load / factor)², and terms of lower order in each.
    def entropy(K, load):
        machine = cp.Committee(K, wiring=wiring)
        return cp.curve(machine, load)[0].dominant_entropy / machine.weights_per_input

    assert entropy(10**60, 1e7) == pytest.approx(-((1e7 / factor) ** 2), rel=1e-4)
    assert entropy(10**60, 50) - entropy(10**30, 50) == pytest.approx(math.log(10**30))
    assert value(cp.Committee(10**9, wiring=wiring), "large-k") == pytest.approx(factor * math.sqrt(math.log(10**9)))


def test_the_other_laws():
    full = cp.Committee(1001, wiring="full")
    assert value(full, "large-k-1rsb") == pytest.approx(value(full, "large-k") / math.sqrt(2))
    assert value(cp.Committee(10**12 + 1), "large-k-rs") == pytest.approx(
        value(cp.Committee(10**12 + 1), "rs"), rel=1e-5
    )
    assert value(cp.Parity(1024), "large-k") == 10


def test_the_full_law_is_above_the_proved_ceiling_until_k_is_about_3e56():
    laws = [cp.capacity(cp.Committee(K, wiring="full"), "large-k") for K in (3, 10**56, 10**57)]
    assert laws[0].per_weight == pytest.approx(14.7, abs=0.02)
    assert [law.above_ceiling for law in laws] == [True, True, False]
    assert f"ceiling of {cp.capacity(laws[0].machine).per_weight}" in laws[0].notes[0]


def test_the_full_machine_stores_more_than_the_tree():
    for K in (101, 10**6, 10**12):
        full, tree = (cp.capacity(cp.Committee(K, wiring=it), "dominant-cells") for it in ("full", "tree"))
        assert full.per_weight > tree.per_weight
        assert (full.approximate, tree.approximate) == (True, True)
    assert not cp.capacity(cp.Parity(101), "dominant-cells").approximate


@pytest.mark.parametrize(("wiring", "widths"), [("tree", (3, 9, 27)), ("full", (3, 5, 7))])
def test_the_exact_sum_approaches_the_reduced_equations(wiring, widths):
    def numbers(K, reduced):
        phases = Replicated(cp.Committee(K, wiring=wiring), reduced=reduced).members[1]
        saddle = phases.at_load(2) if wiring == "tree" else phases.equations.symmetric(2)
        gap = phases.equations.cells(saddle).gap
        return np.array([saddle.b.gap, saddle.log_volume, gap, phases.equations.instability(saddle) or 1])

    misses = np.array([abs(numbers(K, False) / numbers(K, True) - 1).max() for K in widths])
    assert misses[0] > misses[1] > misses[2]
    assert misses[2] * widths[2] == pytest.approx(misses[1] * widths[1], rel=0.25)


def test_the_reduced_equations_count_ties():
    summed, reduced = (dominant.zero(Replicated(cp.Committee(12), reduced=it))[0].value for it in (False, True))
    assert reduced == pytest.approx(summed, rel=1 / 12)
    assert value(cp.Committee(42), "dominant-cells") < 0.85 * value(cp.Committee(43), "dominant-cells")


def test_loads_outside_the_reduced_equations_are_reported():
    found = cp.curve(cp.Committee(1001, wiring="full"), [100, 2000], equations="reduced")
    assert ([it.load for it in found], [it.load for it in found.skipped]) == ([100], [2000])
    assert any("no longer Gaussian" in note for note in found.notes)
    usual = cp.curve(cp.Committee(101, wiring="full"), [5, 30])
    assert ([it.load for it in usual], "sqrt(K)" in usual.skipped[0].reason) == ([5], True)
    assert all(it.load**2 < 101 for name, it in usual.transitions.items() if name != "rs-capacity")
    assert "past the end" in cp.curve(cp.Committee(101), 100).skipped[0].reason
    assert "only the phase q = 0" in cp.curve(cp.Parity(101), 200).skipped[0].reason
