"""Labels become classes and signs, and what was read is reported."""

import json
import pickle

import numpy as np
import pytest
from scipy import sparse

from capacitas import BadInputError
from capacitas.cli.output import Printer
from capacitas.data.read import read_patterns
from capacitas.report.formats import Report
from capacitas.report.latex import latex_of
from capacitas.report.table import Table


@pytest.fixture
def labelled(tmp_path):
    def read(labels, **options):
        path = tmp_path / "d.tsv"
        path.write_text("a\tb\ty\n" + "".join(f"{n / 4}\t0.5\t{it}\n" for n, it in enumerate(labels)))
        return read_patterns(path, **{"label": "y"} | options)

    return read


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (-1, "+1"), (2, 10), ("no", "Yes"), ("FALSE", "TRUE"), ("-", "+"), ("None", "tone")]
)
def test_which_label_is_positive_does_not_depend_on_the_order(labelled, low, high):
    assert labelled([low, high, high]).signs().tolist() == [-1, 1, 1]
    assert labelled([high, low, low]).signs().tolist() == [1, -1, -1]
    assert labelled([high, low, low]).signs(positive=low).tolist() == [-1, 1, 1]


def test_spellings_of_one_label(labelled):
    assert labelled(["1", "1.0", " 01", "1e0", "2"]).labels.tolist() == [1, 1, 1, 1, 2]
    data = labelled(["Cat ", "cat", "CAT", "cat", "big  dog", "Big dog"])
    assert data.signs(positive="CAT").tolist() == [1, 1, 1, 1, -1, -1]
    assert "'cat' = 'CAT' = 'Cat'" in str(data)
    assert labelled(["a", "A", "NA"], exact_labels=True).signs("A").tolist() == [-1, 1, -1]
    assert len(set(labelled([2**60, 2**60 + 1]).labels)) == 2


@pytest.mark.parametrize(
    ("labels", "positive", "advice"),
    [("abc", None, "3 labels .*--positive"), ("abc", "d", "'a', 'b', 'c'"), ("aa", "a", "every pattern has the label")],
)
def test_labels_that_give_no_signs(labelled, labels, positive, advice):
    with pytest.raises(BadInputError, match=advice):
        labelled(labels).signs(positive)


def test_the_summary_is_short_and_the_record_is_whole(labelled):
    data = pickle.loads(pickle.dumps(labelled([f"c{n % 40}" for n in range(90)], label=None, groups="y")))
    assert "90 patterns (one per row) of 2 inputs" in data.summary()[0]
    assert "40 classes, of 2 to 3 patterns each" in data.summary()[2]
    assert max(map(len, data.summary()[1:])) < 250
    assert len(json.loads(json.dumps(data.record()))["groups"]["classes"]) == 40


def test_users_text_stays_text(labelled, capsys):
    assert "\x1b" not in str(labelled(["\x1b[2J", "b"]))
    cells = ["=1+1", " @SUM(A1)", "-2+3", "-2.5e-3", -3, "a\x1b[2J\rb"]
    Printer("csv").print(Report([], [{"+x": cell} for cell in cells]))
    assert capsys.readouterr().out.splitlines() == [
        "'+x",
        "'=1+1",
        "' @SUM(A1)",
        "'-2+3",
        "-2.5e-3",
        "-3",
        r"a\x1b[2J b",
    ]
    table = Table("a\n\\input{b}", ["[x]"], [[["*y\x1b"], ["5%\n\n"]]], ["c\r\\end"])
    assert [line for line in latex_of(table).splitlines() if not line.startswith("%")][4:8] == [
        r"{}[x] \\",
        r"\midrule",
        r"{}*y\textbackslash{}x1b \\",
        r"5\%   \\",
    ]
    assert not any(command in latex_of(table) for command in ("\\input", "\\end\\par", "\r"))
    assert "\x1b" not in table.text() + table.markdown() + table.html()


@pytest.mark.parametrize("gap", ["", '""'])
def test_a_header_does_not_make_up_for_a_blank_label(labelled, tmp_path, gap):
    path, labels = tmp_path / "y.csv", ["go", "stop"] * 3
    path.write_text("\n".join(["cue", *labels[:3], gap, *labels[3:]]))
    with pytest.raises(BadInputError, match=r"'cue' occurs only in its first row.*NA"):
        labelled([0] * 7, label=path, ignore="y")
    path.write_text("\n".join(["cue", *labels[:3], "NA", *labels[3:]]))
    assert labelled([0] * 7, label=path, ignore="y", drop="rows").labels.tolist() == labels
    path.write_text("\n".join(["cue", "rare", *labels]))
    assert labelled([0] * 7, label=path, ignore="y").labels.tolist() == ["rare", *labels]


def test_a_label_in_float32_is_chosen_as_it_is_written(tmp_path):
    np.savez(tmp_path / "d.npz", rates=np.eye(3, 2), contrast=np.float32([0.1, 0.2, 0.4]))
    assert read_patterns(tmp_path / "d.npz", label="contrast").signs(0.2).tolist() == [-1, 1, -1]


def test_sparse_patterns_give_a_frame(tmp_path):
    sparse.save_npz(tmp_path / "d.npz", sparse.eye_array(1000, format="csr"))
    assert np.array_equal(read_patterns(tmp_path / "d.npz", sparse=True).to_frame(), np.eye(1000))
