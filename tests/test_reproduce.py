import json
import re
from pathlib import Path

import pytest

import capacitas as cp
from capacitas.papers import driver, stojnic, xko
from capacitas.papers.checks import Findings


@pytest.fixture
def formulas_only(monkeypatch):
    """Leave out the training and the K = 3 curve, which have their own tests and take most of a minute."""
    steps = {"stojnic": (stojnic.formulas, stojnic.random_dual), "xko": (xko.laws, xko.comparisons)}
    monkeypatch.setattr(driver, "PAPERS", {name: (driver.PAPERS[name][0], steps[name]) for name in steps})


def test_the_report_has_a_row_for_each_number_and_its_figures(run, formulas_only):
    status, out, _ = run("reproduce --out new/folder --format json")
    document, report = json.loads(out), Path("new/folder/report.md").read_text(encoding="utf-8")
    rows = {row["item"]: row for row in document["results"]}
    assert (status, document["agrees"], len(rows)) == (0, True, report.count("| yes |"))
    assert (rows["Gamma"]["printed"], rows["Gamma"]["computed"]) == ("0.62", pytest.approx(0.624658))
    assert [it for it in rows if it.startswith("Eq")][:5] == ["Eq. 11", "Eq. 12", "Eq. 13", "Eqs. 14 and 15", "Eq. 16"]
    assert sum(item.startswith("Table 1") for item in rows) == 9
    (figure,) = re.findall(r"!\[.*\]\((.*)\)", report)
    assert Path("new/folder", figure).read_bytes().startswith(b"\x89PNG")


def test_the_open_question_of_stability_is_answered_from_both_branches():
    found = Findings("a paper")
    xko._stability(found, "1e6", cp.curve(cp.Committee(10**6 + 1, wiring="full"), [5, 11, 12]))
    (check,) = found.checks
    assert (check.printed, check.agrees, "at least 2.73 in the specialised" in check.computed) == (
        "left open",
        True,
        True,
    )


def test_a_disagreement_is_shown_and_exits_1(run, monkeypatch):
    monkeypatch.setitem(driver.PAPERS, "stojnic", (driver.PAPERS["stojnic"][0], [stojnic.formulas]))
    monkeypatch.setitem(stojnic._TABLE_1, "rdt", ("2", "4.026", "5.769"))
    status, out, _ = run("reproduce stojnic --out .")
    assert status == 1
    assert re.search(r"Table 1, rdt, K = 3 +NO +4.026 +4.02519", out)
    report = Path("report.md").read_text(encoding="utf-8")
    assert f"1 of {report.count('| yes |') + 1} checks DISAGREE" in report


@pytest.mark.parametrize(
    ("printed", "computed", "agrees"),
    [("6.425", 6.4258, True), ("6.425", 6.4261, False), ("6.425", 6.4244, False), ("2", 2.01, False), ("2", 2.0, True)],
)
def test_what_agreeing_means(printed, computed, agrees):
    found = Findings("a paper")
    found.number("a number", printed, computed)
    assert found.checks[0].agrees == agrees
