import csv
import io
import json
import re
from fractions import Fraction
from pathlib import Path

import pytest

import capacitas as cp
from capacitas.theory.bounds import counting


def test_json_has_the_documented_fields(run):
    status, out, err = run(
        "theory full-committee --hidden 3:5:2 --method gardner,counting,rdt,lifted-rdt --format json"
    )
    document = json.loads(out)
    assert (status, err, document["schema"]) == (0, "", 1)
    first, second = document["results"]
    assert first.keys() == {
        *("machine", "hidden", "method", "standing", "per_weight", "per_input", "error", "enclosure"),
        *("notes", "references", "parameters", "enclosed_at", "tightest", "above_ceiling", "approximate"),
        *("bias", "activation", "margin", "weight_type", "coding_level", "label_coding_level"),
        *("threshold", "rule", "layers", "below_floor", "inherited_from", "evaluation", "unpublished"),
        "one_sided",
    }
    assert (first["machine"], first["hidden"], first["method"]) == ("full-committee", 3, "counting")
    assert second["per_input"] == 5 * second["per_weight"] == 5 * cp.capacity(cp.Parity(5), "counting").per_weight
    skipped = {(entry["method"], entry["hidden"]): entry["reason"] for entry in document["skipped"]}
    assert len(skipped) == 6
    assert "only for trees" in skipped["rdt", 5]


def test_csv_carries_the_same_numbers_as_json(run):
    line = "theory tree-parity --hidden 2,3 --digits 20 --format "
    records = json.loads(run(line + "json").out)["results"]
    _, out, err = run(line + "csv")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert len(rows) == len(records) == 8
    for row, record in zip(rows, records, strict=True):
        assert (float(row["per_weight"]), row["standing"]) == (record["per_weight"], record["standing"])
        assert [row["enclosure_low"], row["enclosure_high"]] == record["enclosure"]
    assert rows[2]["enclosed_at"] == "w=" + records[2]["enclosed_at"]["w"]
    assert "gardner does not apply" in err


@pytest.mark.parametrize("output_format", ["table", "latex"])
@pytest.mark.parametrize("machine", ["tree-committee", "tree-parity", "full-parity"])
def test_printed_bounds_are_rounded_up(run, machine, output_format):
    line = f"theory {machine} --hidden 2:9,1e6 --method counting,rdt,lifted-rdt --format "
    records = json.loads(run(line + "json").out)["results"]
    rows = [row.replace("&", " ").split() for row in run(line + output_format).out.splitlines() if row[:1].isdigit()]
    for row, record in zip(rows, records, strict=True):
        assert row[:2] == [str(record["hidden"]), record["method"]]
        assert record["per_weight"] <= Fraction(row[2]) <= record["per_weight"] * (1 + 1e-5)
        assert ("yes" in row) == record["tightest"]
        if machine == "full-parity":
            assert record["per_input"] <= Fraction(row[3]) <= record["per_input"] * (1 + 1e-5)


def test_latex_is_booktabs_with_even_rows(run):
    out = run("theory tree-committee --hidden 1,3 --method gardner,counting,rdt --format latex").out
    assert re.search(r"\\begin\{tabular\}\{@\{\}\S+@\{\}\}\n\\toprule.*\\midrule.*\\bottomrule\n\\end", out, re.DOTALL)
    assert {len(re.findall(r"(?<!\\)&", row)) for row in out.splitlines() if row.endswith(r"\\")} == {6}


def test_enclosures_are_printed_whole(run):
    out = run("theory tree-committee --hidden 3 --method lifted-rdt --digits 120").out
    result = cp.capacity(cp.Committee(3), "lifted-rdt", digits=120)
    assert all(text in out for text in (*result.enclosure, result.enclosed_at["w"]))


def test_a_method_that_does_not_apply_is_an_answer(run):
    status, out, _ = run("theory full-parity --hidden 2 --method rdt")
    assert (status, "rdt" in out, "only for trees" in out) == (0, True, True)


@pytest.mark.parametrize(
    ("text", "widths"),
    [("5,3,5", [5, 3]), ("1:7:3", [1, 4, 7]), ("' 2:3 , 1e3'", [2, 3, 1000]), ("4:4", [4])],
)
def test_lists(run, text, widths):
    results = json.loads(run(f"theory tree-parity --hidden {text} --method counting --format json").out)["results"]
    assert [result["hidden"] for result in results] == widths


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a b.PDF", b"%PDF")])
def test_plot_files(run, name, start):
    status, out, _ = run(f"theory tree-committee --hidden 1:3 --format json --plot '{name}'")
    assert (status, json.loads(out)["schema"]) == (0, 1)
    assert Path(name).read_bytes().startswith(start)


def test_a_refused_run_leaves_plot_files_as_they_were(run):
    Path("old.png").write_text("kept")
    assert run("theory perceptron --method nonsense --plot old.png").status == 2
    assert run("theory full-parity --hidden 2 --method rdt --plot new.png").status == 2
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.png", "kept")]


def test_no_convergence_is_status_1_and_no_number(run, monkeypatch):
    def fail(*_, **__):
        raise cp.ConvergenceError("residual 0.1")

    monkeypatch.setattr(counting, "find_root", fail)
    assert run("theory tree-committee --hidden 3") == (1, "", "error: residual 0.1\n")


def test_probability_command(run):
    line = "probability tree-committee --hidden 3 --inputs 1e6 --patterns 4e6,6e6"
    document = json.loads(run(line + " --format json --plot p.png").out)
    expected = cp.probability(cp.Committee(3), "gordon", inputs=10**6, patterns=6 * 10**6)
    assert [result["method"] for result in document["results"]] == ["counting", "gordon", "lifted-rdt"] * 2
    assert (document["results"][4]["log_value"], document["results"][4]["load"]) == (expected.log_value, 6)
    (skipped,) = document["skipped"]
    assert (skipped["method"], "single unit" in skipped["reason"], "cover" in skipped["reason"]) == (
        "cover",
        True,
        False,
    )
    assert Path("p.png").stat().st_size > 0
    assert len(list(csv.DictReader(io.StringIO(run(line + " --format csv").out)))) == 6
    assert "$<$ 1e-299" in run(line + " --format latex").out


@pytest.mark.parametrize("output_format", ["table", "latex", "json", "csv"])
def test_a_number_above_a_proved_ceiling_is_flagged_in_its_own_row(run, output_format):
    out = run(f"theory full-committee --hidden 3,1e58 --method large-k --format {output_format}").out
    if output_format == "json":
        flags = [result["above_ceiling"] for result in json.loads(out)["results"]]
    elif output_format == "csv":
        flags = [row["above_ceiling"] == "True" for row in csv.DictReader(io.StringIO(out))]
    else:
        flags = ["asymptotic, above ceiling" in row for row in out.splitlines() if row[:1].isdigit()]
    assert flags == [True, False]


def test_slow_methods_are_left_out_with_the_way_to_ask(run):
    document = json.loads(run("theory tree-committee --hidden 23 --format json").out)
    slow = {entry["method"]: entry["reason"] for entry in document["skipped"] if entry["slow"]}
    assert slow.keys() == {"descent", "dominant-cells"}
    assert "--method descent" in slow["descent"]
    assert "--method descent,dominant-cells" in run("theory tree-committee --hidden 23").out
    assert re.search(
        r"numerous-cells +4\.2\d+±0\.0", run("theory tree-committee --hidden 5 --method numerous-cells").out
    )
