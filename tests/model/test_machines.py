import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import capacitas as cp

wirings = st.sampled_from(["tree", "full"])


@given(st.integers(1, 8), st.integers(8, 30), wirings, st.integers(0, 999))
def test_forward_pass_is_the_numpy_one_liner(hidden, inputs, wiring, seed):
    rng = np.random.default_rng(seed)
    committee, parity = cp.Committee(hidden, wiring=wiring), cp.Parity(hidden, wiring=wiring)
    X, W = rng.normal(size=(50, inputs)), rng.normal(size=(hidden, inputs)) * committee.mask(inputs)
    assert np.array_equal(committee.forward(W, X), np.sign(np.sign(X @ W.T).sum(1)))
    assert np.array_equal(parity.forward(W, X), np.sign(X @ W.T).prod(1))
    assert np.array_equal(cp.Perceptron().forward(W[:1], X), np.sign(X @ W[0]))


@given(st.integers(1, 12), st.integers(12, 50))
def test_tree_blocks_are_those_of_array_split(hidden, inputs):
    blocks = [np.flatnonzero(row).tolist() for row in cp.Committee(hidden).mask(inputs)]
    assert blocks == [block.tolist() for block in np.array_split(np.arange(inputs), hidden)]


def test_ties_and_zero_fields_store_nothing():
    assert cp.Perceptron().output([[0.0]]).tolist() == [0]
    assert cp.Parity(2).output([[1, 0], [-1, -1]]).tolist() == [0, 1]
    assert cp.Committee(4).output([[1, 1, -1, -1], [1, 1, -1, 0], [-1, -1, -1, 0]]).tolist() == [0, 0, -1]


@pytest.mark.parametrize("hidden", [2, 3, 4, 5])
def test_an_output_never_rests_on_a_zero_field(hidden):
    # The bounds need this: else a silent unit would turn an even committee into a better odd one.
    signs = np.array(list(itertools.product([-1, 0, 1], repeat=hidden)))
    for machine in (cp.Committee(hidden), cp.Parity(hidden)):
        outputs = machine.output(signs)
        for nudge in (-1, 1):
            nudged = machine.output(np.where(signs == 0, nudge, signs))
            assert np.array_equal(nudged[outputs != 0], outputs[outputs != 0])


def test_votes_are_counted_past_the_range_of_int8():
    assert cp.Committee(1001).output(np.ones((1, 1001))).tolist() == [1]


def test_stores_needs_every_label():
    X, W = [[1, 2], [-1, 1]], [[1, 0]]
    assert cp.Perceptron().stores(W, X, [1, -1])
    assert not cp.Perceptron().stores(W, X, [1, 1])


@pytest.mark.parametrize("machine", [cp.Perceptron(), cp.Committee(3), cp.Parity(np.int64(2), wiring="full")])
def test_machines_are_frozen_values(machine):
    assert pickle.loads(pickle.dumps(machine)) == machine == eval(repr(machine), vars(cp.model.machines))
    assert len({machine, dataclasses.replace(machine)}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        machine.hidden = 5


def test_kinds_of_machine_differ():
    assert len({cp.Committee(3), cp.Parity(3), cp.Committee(3, wiring="full")}) == 3


@pytest.mark.parametrize("hidden", [0, -1, 2.5, 3.0, "three", None, True, float("nan"), -float("inf"), [3]])
def test_bad_widths_are_refused(hidden):
    with pytest.raises(cp.BadInputError, match="hidden must be a whole number"):
        cp.Committee(hidden)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cp.Committee(10**5000), "about 5000 digits"),
        (lambda: cp.Parity(2, wiring="ful"), "did you mean 'full'"),
        (lambda: cp.Committee(3).mask(2), "nearest valid choice is 3"),
        (lambda: cp.Committee(10**6).mask(10**7), "hidden times inputs"),
        (lambda: cp.Committee(2).forward(np.ones((2, 4)), np.ones((1, 4))), "zero outside"),
        (lambda: cp.Committee(2).output([[1, 1, 1]]), "2 columns"),
        (lambda: cp.Perceptron().forward([[1, 1]], [[1, 1, 1]]), r"\(1, 3\)"),
        (lambda: cp.Perceptron().forward([[1, 1]], [1, 1]), r"\(patterns, inputs\)"),
        (lambda: cp.Perceptron().forward([[1, 1]], [[1, np.nan]]), r"patterns\[0, 1\] is nan"),
        (lambda: cp.Perceptron().forward([[1, 1]], [[1j, 1]]), "real numbers"),
        (lambda: cp.Perceptron().forward([[1, 1]], [[1, 1], [1]]), "rectangular"),
        (lambda: cp.Perceptron().forward([[1e200]], [[1e200]]), "overflow"),
        (lambda: cp.Perceptron().stores([[1]], [[1]], [0]), "labels must be"),
        (lambda: cp.Perceptron().stores([[1]], [[1]], [1, 1]), "2 labels for 1"),
    ],
)
def test_errors_name_their_cause(call, cause):
    with pytest.raises(cp.BadInputError, match=cause):
        call()
