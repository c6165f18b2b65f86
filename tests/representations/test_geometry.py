"""`geometry`, against closed forms, SciPy's solvers and `measure`; and what `measure` takes from it."""

import csv
import io
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, sparse, stats

import capacitas as cp
from capacitas.patterns.scaling import unit_rows
from capacitas.representations.geometry import active_set, decorrelation, layers
from capacitas.representations.geometry.active_set import Compiled, Vectors, project
from capacitas.representations.geometry.cone import Cone, Task, labels_of
from capacitas.representations.measure.crossing import crossing
from capacitas.representations.measure.search import _labelled
from capacitas.representations.measure.sizes import Sizes
from capacitas.trials.planner import Size
from capacitas.trials.statistics import Tally

QUICK = {"precision": 0.5, "null": False, "interval": "draws"}


def clouds(classes, samples, features, spread=0.6):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((classes, 1, features)) + spread * rng.standard_normal((classes, samples, features))
    return X.reshape(-1, features), np.repeat(np.arange(classes), samples)


def holds(quantity, value):
    """Within about three standard errors."""
    return abs(quantity.value - value) <= 0.8 * (quantity.high - quantity.low)


def by_cone(X, groups, draws, **task):
    cone = Cone(layers.layer_of(X), Task(**{"center": False, **task}))
    return cone.capacity(np.asarray(groups), np.random.default_rng(0), 0.1, draws)


def test_balls_against_sampling_and_their_limits():
    rng = np.random.default_rng(0)
    t, h, radius = np.sqrt(rng.chisquare(7, 10**5)), rng.normal(0.3, 1, 10**5), 0.8
    squares = np.where(t < radius * h, t**2 + h**2, np.maximum(radius * t + h, 0) ** 2 / (1 + radius**2))
    assert 1 / cp.ball_capacity(radius, 7, margin=0.3) == pytest.approx(squares.mean(), abs=4 * stats.sem(squares))
    assert cp.ball_capacity(1, 1) == pytest.approx(1, rel=1e-8)
    assert cp.ball_capacity(1e6, 10) == pytest.approx(1 / 10.5, rel=1e-5)
    assert cp.ball_capacity(0, 3, margin=1) == pytest.approx(cp.capacity(cp.Perceptron(margin=1)).per_weight)
    with pytest.raises(cp.BadInputError, match="radius"):
        cp.ball_capacity(-1, 2)


@pytest.mark.parametrize("margin", [0, 0.5])
def test_discs_have_their_radius_dimension_and_capacity(margin):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    disc = 0.5 * np.column_stack([np.ones(24) * 2, np.cos(angles), np.sin(angles)])
    X, groups = np.kron(np.eye(10, 30), disc), np.repeat(np.arange(10), 24)
    found = cp.geometry(X, groups, center=False, margin=margin, precision=0.06, null=False, interval="draws")
    for capacity in (found.capacity, found.mean_field_capacity):
        assert holds(capacity, cp.ball_capacity(0.5, 2, margin=margin))
    assert (found.standing, found.removed_directions) == ("estimate", 0)
    assert found.center_correlation.value + found.axis_alignment.value + found.center_axis_alignment.value < 1e-6
    # An anchor is on the rim unless T is inside the cone, so both are a little under those of the disc.
    t, h = np.sqrt(np.random.default_rng(1).chisquare(2, 10**5)), np.random.default_rng(2).normal(margin, 1, 10**5)
    assert holds(found.radius, np.sqrt(np.mean(np.where(t < 0.5 * h, t / h, 0.5) ** 2)))
    assert holds(found.dimension, 24 * (stats.chi.mean(2) / stats.chi.mean(24)) ** 2)


def test_the_repr_gives_the_capacity_and_its_standing():
    X, groups = clouds(4, 3, 20)
    found = cp.geometry(X, groups=groups, **QUICK)
    assert f" capacity=<{found.capacity.value:.4g} (" in repr(found)
    assert "standing='estimate'" in repr(found)


def test_alignments_of_parallel_segments():
    X = np.column_stack([np.repeat(np.eye(6), 2, axis=0), np.tile([0.5, -0.5], 6)])
    found = cp.geometry(X, np.repeat(np.arange(6), 2), center=False, **QUICK)
    assert (found.axis_alignment.value, found.center_axis_alignment.value) == pytest.approx((1, 0), abs=1e-6)


@pytest.mark.parametrize("shape", [(60, 80), (60, 25), (60, 4)])
def test_the_projection_is_that_of_nnls(shape, monkeypatch):
    monkeypatch.setattr(active_set, "_WORTH_A_GUESS", 0)
    rng = np.random.default_rng(0)
    for draw in range(9):
        A, t = unit_rows(rng.standard_normal(shape) + 0.3), rng.standard_normal(shape[1])
        A[:10] = A[10:20]
        likely = active_set.likely_support(active_set.damped_factor(A @ A.T), np.ones(60), A @ t)
        guess = (None, likely.copy, np.arange(60).copy)[draw % 3]
        vectors = Vectors(A, None, np.ones(60))
        face = project(vectors, A @ t, guess=guess)
        compiled = Compiled(A, A @ A.T if draw % 2 else None).face(np.ones(60), A @ t)
        for it in (face, compiled):
            assert it.multipliers @ A[it.support] == pytest.approx(optimize.nnls(A.T, t)[0] @ A, abs=1e-6)
            assert it.solve(A[it.support] @ t) == pytest.approx(it.multipliers, rel=1e-5)


@pytest.mark.parametrize("bias", [False, True])
def test_the_cone_agrees_with_projections(bias):
    X, groups = clouds(12, 4, 60)
    cone, trials = (
        cp.measure(cp.Perceptron(bias=bias), X + 1, groups=groups, method=method, trials=150, null=False)
        for method in ("cone", "projection")
    )
    assert max(cone.low, trials.low) < min(cone.high, trials.high)
    assert (cone.method, cone.trials, cone.standing) == ("cone", 150, "estimate")


@pytest.mark.parametrize("shape", [(24, 12), (70, 8), (6, 9)])
def test_the_quick_verdict_is_that_of_a_linear_programme(shape):
    for A in np.random.default_rng(0).normal(0.6 * (shape[0] > 50), 1, (8, *shape)):
        is_separable = optimize.linprog(np.zeros(shape[1]), -A, -np.ones(len(A)), bounds=(None, None)).success
        assert active_set.quick_verdict(unit_rows(A), 1e-7) is is_separable
        # The plane would have to pass through a pattern.
        assert not active_set.quick_verdict(unit_rows(np.vstack([A, -A[0]])), 1e-7)


def test_labellings():
    rng = np.random.default_rng(0)
    kinds = {"balanced": [-1, -1, -1, 1, 1], "one-vs-rest": [-1, -1, -1, -1, 1], "pairwise": [-1, 0, 0, 0, 1]}
    for kind, labels in kinds.items():
        assert sorted(labels_of(kind, 5, rng)) == labels
        # Each of some orthogonal points needs half an input, whatever their labels.
        assert holds(by_cone(np.eye(5), range(5), 150, labelling=kind).capacity, 2)


@pytest.mark.parametrize("task", [{}, {"bias": True}, {"margin": 0.1}])
def test_the_cone_keeps_no_draws_if_some_labellings_are_inseparable(task):
    X, groups = clouds(4, 5, 40)
    assert by_cone(np.vstack([X, X]), [*groups, *groups], 10, **task).draws == 10
    assert by_cone(*clouds(8, 10, 5, spread=3), 10, **task) is None
    # One sample is in two classes, which 4 of the 7 dichotomies tell apart.
    X[0] = X[-1]
    assert by_cone(X, groups, 20, **task) is None
    found = cp.geometry(X, groups, center=False, **QUICK | task)
    assert found.inseparable / found.draws == pytest.approx(4 / 7, abs=2 / found.draws**0.5)


def test_a_margin_is_too_wide_only_if_the_inputs_themselves_miss_it():
    # Weights of ±1 give orthogonal points a margin of 1, and none give more.
    assert [by_cone(np.eye(4), range(4), 4, margin=it) is None for it in (0.95, 1.05)] == [False, True]


def test_decorrelation_finds_a_shared_direction_and_swallows_no_centre():
    rng = np.random.default_rng(0)
    centers = np.column_stack([np.eye(8), rng.uniform(1, 2, 8) * rng.choice((-1, 1), 8)])
    removed = decorrelation.shared_directions(centers, np.arange(8))
    # Eight centres in the seven directions that are left can at best form a simplex.
    assert decorrelation.correlations(centers - centers @ removed @ removed.T).mean() == pytest.approx(1 / 7, abs=1e-3)
    assert abs(removed[-1, 0]) > 0.95
    # Removing it would leave the first class, which is no wider than the rest, little of its centre.
    centers[0, 0] = 0.15
    points = np.column_stack([np.repeat(centers, 2, axis=0), np.tile([0.5, -0.5], 8)])
    removed = decorrelation.shared_directions(points, np.repeat(np.arange(8), 2))[:-1]
    radii = 0.5 / np.linalg.norm(centers - centers @ removed @ removed.T, axis=1)
    assert radii.max() <= max(3 * np.median(radii), 1)
    units, start = unit_rows(centers), rng.standard_normal(18)
    numerical = optimize.approx_fprime(start, lambda it: decorrelation.squared_cosines(it, units, units @ units.T)[0])
    assert decorrelation.squared_cosines(start, units, units @ units.T)[1] == pytest.approx(numerical, abs=1e-5)


def test_the_block_solver_takes_over_faces_too_large_for_the_compiled_one(monkeypatch):
    usual = cp.geometry(*clouds(3, 6, 30), **QUICK)
    monkeypatch.setattr(active_set, "_LARGEST_COMPILED", 2)
    found = cp.geometry(*clouds(3, 6, 30), **QUICK)
    for name in ("capacity", "radius", "effective_radius", "utility"):
        assert getattr(found, name).value == pytest.approx(getattr(usual, name).value)


class Tensor:
    """As much of PyTorch's as matters: it gives no array until it is detached."""

    dtype = "torch.float32"

    def __init__(self, array, requires_grad=True):
        self.array, self.requires_grad = array, requires_grad

    def detach(self):
        return Tensor(self.array, False)

    def cpu(self):
        return self

    def numpy(self):
        assert not self.requires_grad
        return self.array


def test_every_form_of_a_layer_gives_the_same():
    X, groups = np.random.default_rng(0).poisson(2, (12, 24)), np.repeat(["cat", "dog", "=x"], 4)
    forms = {
        "counts": X.astype(np.uint8),
        "float16": X.astype(np.float16),
        "axes": np.asfortranarray(X.reshape(12, 2, 3, 4)),
        "sparse": sparse.coo_matrix(X),
        "frame": pd.DataFrame(X),
        "tensor": Tensor(X.astype(np.float32).reshape(12, 4, 3, 2)),
        "silent units": np.column_stack([X, np.zeros((12, 30))]),
        "huge": X * 2.0**600,
        "offset": X + 1e9,
    }
    named = cp.geometry(forms, groups, **QUICK)
    assert named.to_frame().query("part == 'given'").radius.tolist() == [it.radius.value for it in named.values()]
    assert repr(named).startswith("Geometries('counts'")
    assert "radius" in repr(named["frame"])
    assert "capacitas" in named.bibtex()
    found = [*named.values()]
    found.append(cp.geometry(pd.DataFrame(X).assign(kind=groups), "kind", **QUICK))
    found.append(cp.geometry(manifolds={name: Tensor(X[groups == name].T) for name in groups[::4].tolist()}, **QUICK))
    centers = X.reshape(3, 4, 24).mean(axis=1) - X.mean(axis=0)
    cosines = np.abs(unit_rows(centers) @ unit_rows(centers).T)
    for it in found:
        assert it.center_correlation.value == pytest.approx((cosines.sum() - 3) / 6)
        assert holds(it.radius, found[0].radius.value)
        assert [each.name for each in it.classes] == ["cat", "dog", "=x"]


def test_two_unequal_classes_of_one_sample_and_of_copies():
    X = np.random.default_rng(0).standard_normal((2, 9))[[0, 1, 1, 1]]
    found = cp.geometry(X, [0, 1, 1, 1], precision=0.15, null=False, interval="draws")
    # Centred, they are one constraint, which needs half an input.
    assert holds(found.capacity, 4)
    assert holds(found.mean_field_capacity, 2)
    assert (found.radius.high, found.dimension.high, found.axis_alignment) == (0, 0, None)
    assert all(words in str(found) for words in ("one sample", "opposite", "1 to 3 samples"))


@pytest.mark.parametrize(
    ("X", "groups", "options", "cause"),
    [
        (np.eye(3), [0, 0, 0], {}, "two classes"),
        (np.eye(3), None, {}, "groups"),
        (np.eye(3), [0, 1], {}, "each of 3 patterns"),
        (np.diag([1, np.nan, 1]), [0, 1, 1], {}, "feature 1 of pattern 1"),
        (np.full((3, 5), 0.1), [0, 1, 1], {}, "every pattern is the same"),
        (np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]), list("aabb"), {}, "centre of the class 'a'"),
        ({"conv": np.ones(3)}, [0, 1, 1], {}, "layer 'conv'"),
        (np.eye(3), [0, 1, 1], {"samples": [2]}, "smallest class"),
        (np.eye(3), [0, 1, 1], {"resamples": 5}, "at least 4 samples"),
        (np.eye(3), [0, 1, 1], {"labelling": "pairs"}, "pairwise"),
        (np.broadcast_to(1.0, (10_002, 10**6)), np.arange(10_002) % 2, {}, "limit of 10,000"),
        (np.ones((1001, 2)), np.arange(1001), {}, "limit of 1,000"),
        (np.ones((301, 2)), np.arange(301), {"decorrelate": True}, "at most 300 classes"),
    ],
)
def test_errors_name_their_cause(X, groups, options, cause):
    with pytest.raises(cp.BadInputError, match=cause):
        cp.geometry(X, groups, **options)


def test_a_wide_layer_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "_BLOCK_ENTRIES", 2**17)
    X, groups = clouds(3, 4, 100)
    np.save(tmp_path / "wide.npy", np.tile(X, 1800).reshape(12, 18, 100, 100))
    np.save(tmp_path / "groups.npy", groups)
    mapped = cp.read_patterns(tmp_path / "wide.npy", groups=tmp_path / "groups.npy", as_layer=True).patterns
    assert isinstance(mapped, np.memmap)
    tracemalloc.start()
    found = cp.geometry(mapped, groups, **QUICK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes
    assert found.center_correlation.value == pytest.approx(cp.geometry(X, groups, **QUICK).center_correlation.value)


def test_the_command_and_its_figure(run, tmp_path):
    X, groups = clouds(3, 6, 30)
    np.savez("net.npz", wide=X.reshape(18, 5, 3, 2), narrow=X[:, :4], y=np.array(["a", "b", "=c"])[groups])
    line = "geometry net.npz:wide net.npz:narrow --groups y --precision 0.5 --per-class"
    line += " --decorrelate --interval draws --shuffles 2"
    wide, narrow = json.loads(run(f"{line} --format json --samples 1,6 --plot g.pdf").out)["results"]
    assert wide["capacity"] == vars(cp.geometry(X, groups, **QUICK).capacity)
    assert (
        wide["curve"][0]["capacity"]["low"] > wide["curve"][1]["capacity"]["high"] > wide["null"]["capacity"]["value"]
    )
    assert (narrow["null"]["standing"], narrow["null"]["capacity"]) == ("unresolved", None)
    assert (narrow["curve"][0]["null"]["standing"], wide["classes"][2]["name"]) == ("estimate", "=c")
    assert b"/Type3" not in (tmp_path / "g.pdf").read_bytes()
    line = line.replace(" net.npz:narrow", "")
    rows = list(csv.DictReader(io.StringIO(run(f"{line} --format csv").out)))
    assert (float(rows[0]["radius"]), rows[5]["class"]) == (wide["radius"]["value"], "'=c")
    np.save("objects.npy", X.reshape(3, 6, 30).T)
    table = run("geometry objects.npy --manifolds --no-center --bias --no-null --precision 0.5 --resamples 5").out
    assert "not centred, with a bias" in table
    assert all(kind in table for kind in ("stimuli", "neurons"))


def test_measure_keeps_to_a_method_that_can_answer(run):
    X, groups = clouds(12, 3, 60)
    np.savez("net.npz", many=X, few=X * (np.arange(60) < 7), y=groups)
    line = "measure perceptron net.npz:many net.npz:few --groups y --trials 40 --no-null --format"
    default = json.loads(run(f"{line} json").out)["results"]
    projected, subsampled, cone = (
        json.loads(run(f"{line} json --method {method}").out)["results"]
        for method in ("projection", "subsampling", "cone")
    )
    assert [it["per_weight"] for it in projected] == [it["per_weight"] for it in default]
    assert (subsampled[0]["standing"], subsampled[0]["low"], subsampled[0]["high"]) == ("unresolved", 12 / 60, None)
    assert (cone[0]["method"], cone[1]) == ("cone", default[1])
    assert "for a perceptron" in run("measure full-committee --hidden 3 net.npz:few --method cone").err


def test_the_null_by_the_cone_is_that_of_points_in_general_position():
    X, groups = clouds(100, 2, 150, spread=0.01)
    found = cp.measure(cp.Perceptron(), X, groups=groups)
    assert found.null == pytest.approx(2 / 2, abs=found.null_high - found.null_low)
    assert found.null_standing == "estimate"
    ax = cp.plot_measurements({"layer": found}, ax=Figure(layout="constrained").add_subplot())
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())


@pytest.mark.parametrize(("undecided", "standing"), [(1, "estimate"), (40, "lower-estimate")])
def test_few_undecided_trials_widen_the_interval(undecided, standing):
    sizes = Sizes(100, 20, 1, 20)
    tallies = {Size(36, 20): Tally(75, 25), Size(40, 20): Tally(50, 50), Size(44, 20): Tally(25, 75)}
    decided = crossing(sizes, tallies)
    tallies[Size(44, 20)] = Tally(25, 75 - undecided, undecided)
    load, found = _labelled(sizes, crossing(sizes, tallies), tallies)
    assert (found, load.value, load.high > decided.load.high) == (standing, decided.load.value, undecided == 1)
