import pytest
from matplotlib import pyplot

import capacitas as cp


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def lines(ax):
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


def test_capacity_lines_hold_the_results_and_name_their_standing():
    surveys = {K: cp.survey(cp.Committee(K)) for K in (5, 1, 4, 3)}
    drawn = lines(cp.plot_capacity(surveys.values()))
    assert drawn["gardner (exact)"] == [[1, 2]]
    assert drawn["rdt (upper-bound)"] == [[K, surveys[K]["rdt"].per_weight] for K in (1, 3, 5)]
    assert drawn["rdt (upper-bound), even K"] == [[4, surveys[4]["rdt"].per_weight]]


def test_different_machines_are_never_joined():
    ax = cp.plot_capacity([cp.capacity(cp.Committee(3), "rdt"), cp.capacity(cp.Parity(1001), "rdt")])
    assert len(ax.lines) == 2
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


def test_probability_is_drawn_against_load():
    ax = cp.plot_probability(cp.probability(cp.Perceptron(), inputs=10, patterns=m) for m in (20, 10))
    assert lines(ax) == {"cover (exact), 10 inputs": [[1, 1], [2, 0.5]]}


@pytest.mark.parametrize("results", [[], [cp.Committee(3)]])
def test_other_things_are_refused(results):
    with pytest.raises(cp.BadInputError):
        cp.plot_capacity(results)


def test_a_number_above_a_ceiling_is_crossed_out():
    ax = cp.plot_capacity(cp.capacity(cp.Committee(K, wiring="full"), "large-k") for K in (3, 10**40))
    (crosses,) = ax.collections
    assert (crosses.get_label(), crosses.get_offsets()[:, 0].tolist()) == ("above a proved ceiling", [3])
