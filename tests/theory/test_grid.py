"""Every machine, with every option, under every method: a labelled number, or the reason for none."""

import itertools
import json
import math
import pickle
from fractions import Fraction
from pathlib import Path

import applicability
import numpy as np
import pytest
from samples import CLASSIC_MACHINES as MACHINES

import capacitas as cp
from capacitas.model.activations import NAMED

DOCS = Path(__file__).parents[2] / "docs"
OPTIONS = {
    "activation": [*NAMED, np.abs],
    "margin": [0, 0.5, -0.5],
    "weights": ["real", "binary"],
    "bias": [False, True],
}
FALLING = ("rs", "rdt", "lifted-rdt", "1rsb", "2rsb", "full-rsb")


def machines(name, hidden):
    for values in itertools.product(*OPTIONS.values()):
        options = dict(zip(OPTIONS, values, strict=True))
        is_defined = options["activation"] == "sign" or ("committee" in name and hidden > 1 and not options["margin"])
        if is_defined:
            yield MACHINES[name](hidden, **options)
        else:
            with pytest.raises(cp.BadInputError, match="activation"):
                MACHINES[name](hidden, **options)


# Four units take the same paths as two or a million, and are slow. A tree committee's do not, with an activation.
SIZES = [
    it
    for it in itertools.product(list(MACHINES)[1:], (2, 3, 4, 10**6, math.inf))
    if it[0] == "tree-committee" or it[1] != 4
]


@pytest.mark.parametrize(("name", "hidden"), [("perceptron", 1), *SIZES])
def test_every_combination_answers_or_says_why_not(name, hidden):
    for machine in (it for it in machines(name, hidden) if hidden != 4 or not it.has_sign_units):
        with np.errstate(all="raise"):
            survey = cp.survey(machine)
        assert pickle.loads(pickle.dumps(survey)) == survey
        assert all(len(entry.reason) > 15 for entry in survey.skipped)
        assert all(qualifier in str(survey) for qualifier in machine.qualifiers)
        for result in survey.results:
            assert type(result.per_weight) is type(result.error) is float
            assert 0 <= result.error < 0.01 * result.per_weight < math.inf
            assert result.references
            assert result.above_ceiling == bool(survey.tightest and survey.tightest.rules_out(estimate(result)))
            assert not (result.above_ceiling and result.method in ("1rsb", "zero-entropy"))
        loads = [survey[it] for it in FALLING if isinstance(survey[it], cp.Capacity)]
        assert all(low.per_weight - low.error <= up.per_weight + up.error for up, low in itertools.pairwise(loads))
        if machine.options or machine.is_wide:
            check_the_other_calls(machine)


def estimate(result):
    return cp.Estimate(result.per_weight if result.standing != "upper-bound" else 0, result.error)


def check_the_other_calls(machine):
    for call in (
        lambda: cp.probability(machine, "counting", inputs=10**7, patterns=50),
        lambda: cp.spectrum(machine, 1),
        lambda: cp.sample_random_dual(machine, inputs=20, load=1),
    ):
        with pytest.raises((cp.NotApplicableError, cp.BadInputError), match=r"it is for|for theory only"):
            call()
    if machine.margin < 0 or (machine.is_tree and not machine.has_sign_units):
        with pytest.raises((cp.NotApplicableError, cp.BadInputError), match=r"it is for|for theory only"):
            cp.probability(machine, inputs=10**7, patterns=50)
    # Digits are slow for binary weights, so one width stands for all.
    asks_for_digits = machine.hidden == 3 if machine.is_binary else machine.hidden <= 10**6
    if asks_for_digits and (machine.margin > 0 or machine.activation == "linear"):
        # With digits, symmetry breaking gives a finite sum in place of its formula.
        for result in (it for it in cp.survey(machine, digits=8).results if it.method not in ("1rsb", "zero-entropy")):
            source = result.inherited_from or machine
            weights = [
                it.hidden if it.is_tree and machine.is_tree else it.weights_per_input for it in (source, machine)
            ]
            load = float(Fraction(repr(cp.capacity(source, result.method).per_weight)) * Fraction(*weights))
            assert float(result.enclosure[0]) <= load <= float(result.enclosure[1])
    try:
        curve = cp.curve(machine, [0.1])
    except cp.NotApplicableError as refusal:
        assert "there is no curve" in str(refusal)  # noqa: PT017
    else:
        assert 0 <= curve[0].q < 1
        assert "prediction" in str(curve)


def test_the_docs_table_is_the_registrys():
    table = applicability.table()
    assert table in (DOCS / "methods.md").read_text(encoding="utf-8"), "run python scripts/applicability.py"


@pytest.mark.parametrize("output_format", ["table", "csv", "latex", "json"])
@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("theory tree-committee --hidden 2,inf --activation quadratic --method rs,lifted-rdt", "quadratic"),
        ("theory perceptron --margin -1 --method 2rsb", "12.28"),
        ("theory perceptron --weights binary", "0.83307"),
        ("theory perceptron --bias --label-coding-level 0.1", "3.91"),
        ("curve tree-committee --hidden inf --activation quadratic --load 0.5,2", "quadratic"),
        ("curve full-committee --hidden inf --load 5,12", "specialised"),
    ],
)
def test_the_commands_take_the_options(run, tmp_path, line, shown, output_format):
    plot = tmp_path / "plot.svg"
    status, out, _ = run(f"{line} --format {output_format}" + f" --plot {plot}" * (output_format == "table"))
    assert (status, shown in out) == (0, True)
    assert plot.exists() == (output_format == "table")


def test_json_names_the_options_and_has_no_infinity(run):
    document = json.loads(run("theory full-committee --hidden inf --weights binary --format json")[1])
    (result,) = document["results"]
    assert (result["hidden"], result["per_input"], result["activation"]) == ("inf", None, "sign")
    assert (result["margin"], result["weight_type"], result["coding_level"]) == (0, "binary", 0.5)
    assert {entry["hidden"] for entry in document["skipped"]} == {"inf"}
    status, out, _ = run("theory tree-committee --hidden inf --explain")
    assert (status, "no finite limit" in out) == (0, True)
