import dataclasses
import itertools
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import capacitas as cp
from capacitas.model import machines
from capacitas.model.rules import Majority, Product
from capacitas.model.truth_tables import TruthTable, bits_of

NEW = [
    cp.Committee(5, threshold=2),
    cp.BooleanMachine(3, "00000111", wiring="full", bias=True),
    cp.BooleanMachine(12, lambda s: np.sign(s @ np.arange(1, 13) + 0.5), margin=0.1),
    cp.DeepCommittee((3, 5)),
    cp.Committee(3, weights="positive"),
    cp.Perceptron(weights="positive"),
]


def test_outputs_are_the_numpy_one_liners():
    fields = np.random.default_rng(0).normal(size=(500, 15))
    signs = np.sign(fields)
    assert np.array_equal(cp.Committee(5, threshold=2).output(fields[:, :5]), 2 * ((signs[:, :5] > 0).sum(1) >= 2) - 1)
    inner = np.sign(signs.reshape(-1, 5, 3).sum(axis=2))
    assert np.array_equal(cp.DeepCommittee((3, 5)).output(fields), np.sign(inner.sum(axis=1)))
    weighted = cp.BooleanMachine(4, lambda s: np.sign(s @ [2, 1, 1, 1]))
    assert np.array_equal(weighted.output(fields[:, :4]), np.sign(signs[:, :4] @ [2, 1, 1, 1]))


def test_the_first_unit_is_the_highest_bit():
    machine = cp.BooleanMachine(3, lambda s: 1 if s[0] > 0 and max(s[1:]) > 0 else -1)
    assert machine.rule == "00000111"
    mapping = dict(zip(itertools.product((-1, 1), repeat=3), [-1] * 5 + [1] * 3, strict=True))
    for table in ([-1] * 5 + [1] * 3, [0] * 5 + [1] * 3, np.arange(8).reshape(2, 2, 2) > 4, mapping):
        assert cp.BooleanMachine(3, table) == machine


@given(st.integers(1, 254), st.lists(st.integers(0, 3), min_size=3, max_size=3), st.sampled_from([1, -1]))
def test_a_label_follows_from_some_choice_whatever_the_silent_units_do(number, states, label):
    bits = f"{number:08b}"
    plus, minus = np.isin([states], (1, 3)), np.isin([states], (0, 3))
    chosen = itertools.product(*([(0,), (1,), (None,), (0, 1)][it] for it in states))
    completed = (itertools.product(*((0, 1) if it is None else (it,) for it in choice)) for choice in chosen)
    wanted = any(all(bits[4 * a + 2 * b + c] == str(int(label > 0)) for a, b, c in ways) for ways in completed)
    assert TruthTable(3, bits).can_give(plus, minus, np.array([label])).tolist() == [wanted]


@pytest.mark.parametrize(
    "machine", [cp.Committee(5), cp.Committee(4, threshold=1), cp.Parity(4), cp.DeepCommittee((3, 3))]
)
def test_the_special_forms_agree_with_the_truth_table(machine):
    rule, rng = machine.channel.rule, np.random.default_rng(1)
    table = TruthTable(rule.hidden, bits_of(rule.hidden, rule.outputs))
    (plus, minus), labels = rng.random((2, 2000, rule.hidden)) < 0.6, rng.choice([-1.0, 1.0], 2000)
    assert np.array_equal(rule.can_give(plus, minus, labels), table.can_give(plus, minus, labels))


def test_known_rules_are_recognised():
    assert cp.BooleanMachine(3, "00010111").channel == cp.Committee(3, threshold=2).channel == cp.Committee(3).channel
    assert cp.BooleanMachine(4, np.prod).channel.rule == Product(4)
    assert cp.DeepCommittee((1, 5)).channel.rule == Majority(5)


@pytest.mark.parametrize("machine", NEW, ids=lambda it: it.described)
def test_new_machines_are_values_that_files_hold(machine, tmp_path):
    assert pickle.loads(pickle.dumps(machine)) == machine == eval(repr(machine), vars(machines))
    assert dataclasses.replace(machine) == machine
    assert machines.build(**json.loads(json.dumps(machines.description(machine)))) == machine
    weights = machine.mask(30) * np.random.default_rng(0).random((machine.hidden, 30))
    cp.Network(machine, weights, biases=np.zeros(machine.hidden)).save(tmp_path / "network.npz")
    loaded = cp.load(tmp_path / "network.npz")
    assert (loaded.machine, np.load(tmp_path / "network.npz")["version"]) == (machine, 3)
    assert np.array_equal(loaded.weights, weights)


def test_a_network_of_format_3_opens():
    network = cp.load(Path(__file__).parents[1] / "fixtures" / "network-v3.npz")
    assert network.machine == cp.BooleanMachine(3, "00000111", weights="positive")
    assert network.forward([[1, 1, -1], [-1, 1, 1]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cp.BooleanMachine(3, lambda s: 1), "constant"),
        (lambda: cp.BooleanMachine(2, "0000"), "constant"),
        (lambda: cp.BooleanMachine(2, lambda s: np.sign(s.sum())), r"gives 0 for the signs \[-1, 1\]"),
        (lambda: cp.BooleanMachine(2, lambda s: s.sum() > 0), "must return"),
        (lambda: cp.BooleanMachine(2, lambda s: s), "must return"),
        (lambda: cp.BooleanMachine(2, lambda s: None), "must return"),
        (lambda: cp.BooleanMachine(2, lambda s: s[2]), "IndexError"),
        (lambda: cp.BooleanMachine(13, np.prod), "from 1 to 12"),
        (lambda: cp.BooleanMachine(3, "0110"), "8 entries, not 4"),
        (lambda: cp.BooleanMachine(2, "01x0"), "0 and 1"),
        (lambda: cp.BooleanMachine(2, [-1, 0, 0, 1]), "truth table of"),
        (lambda: cp.BooleanMachine(2, 6), "truth table of"),
        (lambda: cp.BooleanMachine(2, "0110", activation="relu"), "made of signs"),
        (lambda: cp.Committee(5, threshold=6), "from 1 to 5"),
        (lambda: cp.Committee(5, threshold=2, activation="relu"), "made of signs"),
        (lambda: cp.Committee(np.inf, threshold=2), "finite"),
        (lambda: cp.DeepCommittee(()), "layers"),
        (lambda: cp.DeepCommittee((3, 0)), "size of a layer"),
        (lambda: cp.Perceptron(weights="positive").forward([[1, -1]], [[1, 1]]), "0 or more"),
        (lambda: machines.build("tree-parity", 3, threshold=2), "takes no threshold"),
    ],
)
def test_errors_name_their_cause(call, cause):
    with pytest.raises(cp.BadInputError, match=cause):
        call()


@pytest.mark.parametrize("member", ["output", "forward", "stores", "can_give", "majority", "output_rule"])
def test_a_subclass_that_changes_the_output_is_refused(member):
    mixin = type("Mixin", (), {member: lambda *given: None})
    with pytest.raises(cp.BadInputError, match=member):
        type("Mine", (mixin, cp.Committee), {})(3)
    with pytest.raises(cp.BadInputError, match="BooleanMachine"):
        type("Mine", (cp.Machine,), {member: lambda *given: None})(3)


def test_a_subclass_that_only_adds_is_its_parent(tmp_path):
    class Mine(cp.Committee):
        def greeting(self):
            return "hello"

    assert cp.capacity(Mine(3), "rdt").per_weight == cp.capacity(cp.Committee(3), "rdt").per_weight
    cp.Network(Mine(3), np.eye(3)).save(tmp_path / "network.npz")
    assert cp.load(tmp_path / "network.npz").machine == cp.Committee(3)


def test_a_subclass_with_its_own_rule_is_never_taken_for_another(tmp_path):
    class Mine(cp.Machine):
        kind = "committee"

        def __init__(self, bits):
            self.bits = bits
            super().__init__(2)

        def output_rule(self):
            return cp.BooleanMachine(2, self.bits).output_rule()

    assert Mine("0001") != Mine("0110")
    with pytest.raises(cp.BadInputError, match=re.escape("the class Mine cannot be kept")):
        cp.Network(Mine("0001"), np.eye(2)).save(tmp_path / "network.npz")
