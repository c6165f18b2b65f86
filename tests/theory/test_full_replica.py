"""The five-parameter theory of the full machine at finite K, against reference values, the tree and real networks."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import special
from studies.solutions import sample_overlaps

import capacitas as cp
from capacitas.numerics.gaussian import inverse_mills, sobol_points
from capacitas.numerics.replicates import Resolution, combine
from capacitas.numerics.saddle import solve
from capacitas.theory.mode import Mode
from capacitas.theory.replica import rs
from capacitas.theory.replica.full import FullEquations
from capacitas.theory.replica.full_average import mode_rule
from capacitas.theory.replica.orthants import log_chance_of_counts
from capacitas.theory.replica.replicated import Replicated
from capacitas.theory.replica.saddle import Saddle

THREE = cp.Committee(3, wiring="full")


@pytest.fixture(scope="module")
def three():
    return cp.curve(THREE, [1, 2, 4.4, 5, 9])


def test_reference_values_of_the_symmetric_phase(three):
    point = three[1]
    assert (point.phase, point.q) == ("symmetric", point.d)
    assert (point.c, point.q, point.log_volume) == pytest.approx((-0.357, 0.0504, -4.806), abs=5e-4)
    assert point.dominant_entropy == pytest.approx(1.284, abs=5e-3)


def test_reference_values_of_the_specialised_phase(three):
    point = three[3]
    assert point.phase == "specialised"
    assert (point.c, point.q, point.d, point.log_volume) == pytest.approx((-0.459, 0.757, -0.354, -11.660), abs=1e-3)


def test_reference_values_of_the_transitions(three):
    loads = {name: event.load for name, event in three.transitions.items()}
    assert list(loads) == ["dominant-cells", "specialised-appears", "phases-cross", "rs-unstable", "rs-capacity"]
    assert loads["rs-unstable"] == loads["phases-cross"]
    assert loads["dominant-cells"] == pytest.approx(3.108, abs=3e-3)
    assert loads["phases-cross"] == pytest.approx(4.5, abs=0.02)
    assert loads["rs-capacity"] == pytest.approx(8.36, abs=5e-3)
    assert [event.above_ceiling for event in three.transitions.values()] == [False, True, True, True, True]
    assert [entry.load for entry in three.skipped] == [9]


def test_both_branches_are_kept_and_the_smaller_volume_prevails(three):
    assert [(it.load, it.phase) for it in three.branches if not it.prevails] == [(4.4, "specialised"), (5, "symmetric")]
    for load in (4.4, 5):
        assert min((it for it in three.branches if it.load == load), key=lambda it: it.log_volume).prevails


def test_a_point_does_not_depend_on_the_other_loads(three):
    for alone, among in zip(cp.curve(THREE, 5).branches, three.branches[-2:], strict=True):
        for name in alone.errors:
            assert getattr(alone, name) == pytest.approx(getattr(among, name), rel=1e-5), name


def test_the_symmetric_phase_is_stable_and_the_specialised_one_is_not(three):
    assert (three[1].a_eigenvalue, three[1].b_eigenvalue) == pytest.approx((0.2187, 0.1273), abs=1e-4)
    assert all(it.stable is (it.phase == "symmetric") for it in three.branches)
    assert all(it.stable is (max(it.a_eigenvalue, it.b_eigenvalue) < 1) for it in three.branches)


def test_the_eigenvalue_across_the_units_is_the_growth_of_a_small_specialisation(three):
    point = three[1]
    found = FullEquations(THREE, Resolution())._averages(1e-5, point.b_gap / point.a_gap, point.b_overlap / point.b_gap)
    assert abs(3 * 2 * found.a_force / 1e-5 - point.a_eigenvalue) < point.errors["a_eigenvalue"]


def test_no_perturbation_outside_the_two_modes_leads(three):
    """The whole operator on 3×3 matrices, from second differences of ln P."""
    point, step = three[3], 1e-3
    equations = FullEquations(THREE, Resolution(0.6))
    ratio, rule = point.b_gap / point.a_gap, mode_rule(THREE, equations.resolution)
    fields = rule.fields((point.q - point.d) / point.a_gap, point.b_overlap / point.a_gap)
    root = np.eye(3) + (math.sqrt(ratio) - 1) / 3

    def second_difference(direction):
        logs = [
            log_chance_of_counts(fields + it * direction[:, None], [range(2, 4)], ratio, 0.6)[0]
            for it in (-step, 0, step)
        ]
        return np.diff(logs, 2, axis=0)[0] / step**2

    M = np.empty((3, 3, len(rule.weights)))
    for j, k in itertools.combinations_with_replacement(range(3), 2):
        M[j, k] = M[k, j] = second_difference(root[j] + root[k])
    diagonal = M[range(3), range(3)] / 4
    M = (M - diagonal[:, None] - diagonal) / 2
    orders = [M[np.ix_(it, it)] for it in itertools.permutations(range(3))]
    operator = 3 * 5 * np.einsum("sijp,sklp,p->ikjl", orders, orders, rule.weights).reshape(9, 9) / 6
    spectrum = np.linalg.eigvalsh(operator)
    found = equations.replicon(Saddle(5, Mode(point.q - point.d, point.a_gap), Mode(point.b_overlap, point.b_gap), 0))
    assert np.abs(spectrum).max() == pytest.approx(found.a, rel=1e-4)
    assert np.abs(spectrum - found.b).min() < 1e-5


def test_the_eigenvalues_are_in_json_and_csv(run):
    line = "curve full-committee --hidden 1000001 --load 12 --format "
    (record,) = json.loads(run(line + "json").out)["results"]
    assert {"a_eigenvalue", "b_eigenvalue"} <= set(run(line + "csv").out.splitlines()[0].split(","))
    assert (record["stable"], record["a_eigenvalue"] > 1 > record["b_eigenvalue"] > 0) == (False, True)


def test_the_plot_shows_both_branches_and_the_transitions(three):
    from matplotlib.figure import Figure

    top, *_ = cp.plot_curve(three, figure=Figure())
    lines = {line.get_label(): line.get_xdata() for line in top.lines}
    assert (list(lines["q"]), list(lines["_q, specialised"])) == ([1, 2, 4.4], [4.4, 5])
    assert three.transitions["phases-cross"].load in [xs[0] for xs in (line.get_xdata() for line in top.lines)]


def test_real_networks_have_the_predicted_overlaps(three):
    measured = sample_overlaps(THREE, inputs=30, load=1, instances=16, sweeps=5000)
    assert measured["c"].value < -10 * measured["c"].error
    for name, (mean, error) in measured.items():
        # The second term allows for corrections of order 1/inputs.
        assert abs(mean - getattr(three[0], name)) < 3 * error + 0.3 / 30, name


@pytest.mark.parametrize("kind", [cp.Committee, cp.Parity])
def test_with_no_overlap_between_units_the_full_machine_is_the_tree(kind):
    phases = Replicated(kind(3)).members[1]
    tree = phases.at_logit(1)
    equations = FullEquations(kind(3, wiring="full"), Resolution())
    full = equations.specialised(np.array([1, math.log(tree.load), 0, 1]))
    assert (*full.a, *full.b, full.log_volume / 3) == pytest.approx((*tree.a, *tree.b, tree.log_volume), abs=1e-4)
    # A tree can be perturbed in q alone, which takes the sum of all the squares of the Hessian.
    squares = equations._squared_hessian(math.e, 1, math.e, 1) @ [1, 1, 2]
    assert tree.load * squares == pytest.approx(phases.equations.instability(tree), rel=1e-3)
    cells, expected = equations.cells(full), phases.equations.cells(tree)
    assert cells.gap == pytest.approx(expected.gap, rel=1e-4)
    assert cells.entropy / 3 == pytest.approx(expected.entropy, abs=1e-4)


@pytest.mark.parametrize("load", [1e-4, 0.8])
def test_a_committee_of_two_is_one_perceptron_problem_solved_twice(load):
    (pair,), (single,) = cp.curve(cp.Committee(2, wiring="full"), load), cp.curve(cp.Perceptron(), 2 * load)
    assert (pair.q, pair.c, pair.d, pair.log_volume / 2) == pytest.approx(
        (*[single.q] * 3, single.log_volume), abs=1e-6
    )


def test_d_star_equal_to_c_solves_the_equation_of_each_mode():
    equations = FullEquations(THREE, Resolution())
    saddle = equations.symmetric(1)
    a, b, gap = saddle.a, saddle.b, equations.cells(saddle).gap
    normals = special.ndtri(sobol_points(4, 2**17, 0))

    def noise(vectors, a_variance, b_variance):
        return a_variance**0.5 * vectors + (b_variance**0.5 - a_variance**0.5) * vectors.mean(axis=0)

    mean = math.sqrt(b.overlap / 3) * normals[0]
    centres = mean + noise(normals[1:], a.gap - gap, b.gap - gap)
    grid = np.linspace(mean.min(), mean.max(), 400)
    log_chances = log_chance_of_counts(np.tile(grid, (3, 1)) / math.sqrt(a.gap), [range(2, 4)], b.gap / a.gap, 1)[0]
    signs = (1 - 2 * np.eye(4, 3))[..., None]
    aligned = signs * centres / math.sqrt(gap)
    weights = special.ndtr(aligned).prod(axis=1) / np.exp(np.interp(mean, grid, log_chances))
    slopes = signs * inverse_mills(aligned)
    forces = np.array([np.average(it, weights=weights) for it in (slopes.var(1, ddof=1), 3 * slopes.mean(1) ** 2)])
    wanted = [1 - gap * mode.inverse_cell_gap for mode in (a, b)]
    assert abs(wanted[0] - wanted[1]) > 0.1
    assert 3 * forces == pytest.approx(wanted, abs=0.005)


def test_the_solution_is_a_maximum_in_c_and_a_minimum_in_q_and_d():
    phases = Replicated(THREE).coarse
    saddle, equations = phases.at_load(5), phases.equations

    def psi(*, q=0, c=0, d=0):
        a_0, b_0 = saddle.a.overlap + q - d, saddle.b.overlap + q + 2 * d
        a_gap, b_gap = sum(saddle.a) - c - a_0, sum(saddle.b) + 2 * c - b_0
        return (
            equations.specialised(np.log([a_0 / a_gap, 5, b_gap / a_gap, b_0 / b_gap])).log_volume - saddle.log_volume
        )

    for step in (-0.002, 0.002):
        assert psi(c=step, q=step * 2 / 3, d=step * 2 / 3) < 0
        assert psi(q=10 * step, d=-5 * step) > 0
        assert psi(q=step, d=step) > 0


@pytest.mark.parametrize("K", [5, 7])
def test_wider_machines_have_error_bars_that_meet_the_rs_capacity(K):
    machine = cp.Committee(K, wiring="full")
    end, members = cp.capacity(machine, "rs"), Replicated(machine).members
    assert cp.capacity(cp.Committee(K), "rs").per_weight < end.per_weight
    assert 0 < end.error < 0.003 * end.per_weight
    # The branch is followed on different points, by different equations, to the same end.
    assert members[1].at_logit(11).load == pytest.approx(end.per_weight, rel=0.015)
    # The reduced equations leave out terms of order 1/K.
    exact, reduced = members[1], Replicated(machine, reduced=True).coarse
    for found, wanted in (
        [it.equations.instability(it.at_logit(0.5)) for it in (exact, reduced)],
        [it.equations.replicon(it.equations.symmetric(3)).b for it in (exact, reduced)],
    ):
        assert found == pytest.approx(wanted, rel=1 / K)
    entropy = combine([it.equations.cells(it.equations.symmetric(3)).entropy for it in members])
    assert 0 < entropy.error < 1e-6 * entropy.value


def test_doubling_the_quadrature_stays_within_the_errors(three):
    doubled = Replicated(THREE, effort=2)
    phases = doubled.members[1]
    guess = [math.log(three[3].q - three[3].d) - math.log(three[3].a_gap), math.log(5), math.log(0.1), math.log(1.374)]
    special_saddle = phases.equations.specialised(
        solve(phases.equations.residuals, np.array(guess), fixed=1, slack=1e4).point
    )
    for point, saddle in ((three[1], phases.equations.symmetric(2)), (three[3], special_saddle)):
        found = {"a_gap": saddle.a.gap, "b_gap": saddle.b.gap, "log_volume": saddle.log_volume}
        found["cell_gap"], found["dominant_entropy"] = phases.equations.cells(saddle)
        if point.phase == "symmetric":
            found["a_eigenvalue"], found["b_eigenvalue"] = phases.equations.replicon(saddle)
        for name, number in found.items():
            assert abs(getattr(point, name) - number) <= point.errors[name], name
    usual = rs.capacity(THREE).estimate
    assert abs(usual.value - rs.of_full_machine(THREE, 2).estimate.value) <= usual.error


class TestParityOfTwo:
    MACHINE = cp.Parity(2, wiring="full")

    @pytest.fixture(scope="class")
    @classmethod
    def trees(cls):
        return cp.curve(cp.Parity(2), [1, 3])

    def test_the_solver_lands_on_the_tree_from_off_its_axis(self, trees):
        phases = Replicated(self.MACHINE).members[1]
        full, tree = phases.equations.specialised(phases._path.where(1, math.log(3), 0, 2)), trees[1]
        assert phases.equations.first_guess()[2] != 0
        assert (full.a.overlap, full.b.overlap, full.log_volume / 2) == pytest.approx(
            (tree.q, tree.q, tree.log_volume), abs=1e-5
        )
        assert phases.equations.cells(full).entropy / 2 == pytest.approx(tree.dominant_entropy, abs=1e-4)

    def test_the_solution_with_q_equal_to_d_does_not_prevail(self, trees):
        equations = FullEquations(self.MACHINE, Resolution(0.6))

        def point(unknowns):
            return np.r_[-25, math.log(3), unknowns]

        rival = equations.specialised(
            point(solve(lambda it: equations.residuals(point(it))[1:], np.zeros(2), slack=1e4).point)
        )
        assert rival.b.overlap > 0.1
        assert rival.log_volume / 2 > trees[1].log_volume + 0.05

    def test_the_error_of_the_cells_covers_their_distance_from_the_tree(self, trees):
        members, tree = Replicated(self.MACHINE).members, trees[0]
        found = combine([it.equations.cells(it.equations.symmetric(1)).entropy for it in members])
        assert abs(found.value - 2 * tree.dominant_entropy) <= found.error

    def test_it_turns_unstable_where_the_tree_does(self):
        equations = FullEquations(self.MACHINE, Resolution(0.6))
        assert equations.replicon(equations.symmetric(math.pi**2 / 8)) == pytest.approx((1, 1), abs=1e-5)

    def test_it_stores_no_more_per_weight(self):
        full = cp.capacity(self.MACHINE, "rs")
        assert abs(full.per_weight - cp.capacity(cp.Parity(2), "rs").per_weight) <= full.error < 1e-3
        assert abs(full.parameters["c"]) < 0.01
