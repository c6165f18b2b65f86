"""Users' names in any script, in LaTeX and in figures."""

import io
import math
import shutil
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.figure import Figure
from samples import gaussian

import capacitas as cp
from capacitas.report.latex import latex_of
from capacitas.report.table import Table

IN_LATEX = {
    "数据": "ShuJu",
    "妈": "Ma (1)",
    "马": "Ma (2)",
    "Ma": "Ma",
    "данные": "dannye",
    "α=1": r"{\ensuremath{\alpha}}=1",
    "بيانات": "bynt",
    "🧠": ":brain:",
    "cafe\u0301 műszer": r"caf{\'e} m{\H{u}}szer",
    "bad\udcff": r"bad\textbackslash{}udcff",
    "$x_1$--": r"\$x\_1\$-{}-",
}


@pytest.fixture
def measured():
    return cp.measure(cp.Perceptron(), gaussian(12, 3), trials=10)


@pytest.fixture
def only_matplotlibs_fonts(monkeypatch):
    own = [it for it in font_manager.fontManager.ttflist if it.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)


def drawn(plot, results):
    """A missing glyph is a warning, and the tests make every warning an error."""
    ax = plot(results, ax=Figure().add_subplot())
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def test_names_in_latex_are_legible_and_distinct():
    lines = latex_of(Table("", ["data"], [[[name] for name in IN_LATEX]])).splitlines()
    first = lines.index(r"\midrule") + 1
    assert lines[first : first + len(IN_LATEX)] == [cell + r" \\" for cell in IN_LATEX.values()]
    assert "% Ma (2) stands for 马" in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_pdflatex_sets_every_character(tmp_path):
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True, check=False).returncode:
        pytest.skip("needs booktabs")
    starts = [*range(0, 0x700, 32), *range(0x1E00, 0x2C00, 32), 0x4E00, 0xFF00, 0x1D400, 0x1F600]
    rows = [["".join(map(chr, range(it, it + 32)))] for it in starts] + [[name] for name in IN_LATEX]
    table = latex_of(Table("数据", ["名"], [rows], ["класс\n\\x"], warning="Incomplete"))
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}" + "\n\\end{document}"
    (tmp_path / "t.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "t.tex"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert ended.returncode == 0, ended.stdout.decode(errors="replace")
    assert b"Missing character" not in (tmp_path / "t.log").read_bytes()


def test_wide_characters_keep_the_columns_of_a_table_in_line():
    assert Table("", ["data", "n"], [[["数据", "1"], ["ab", "2"]]]).text().endswith("数据  1\nab    2")


@pytest.mark.usefixtures("only_matplotlibs_fonts")
def test_a_figure_spells_out_only_what_no_font_has(measured, capsys):
    names = ["妈", "马", "данные α", "$\\x_1$", "a" + "x" * 40, "b" + "x" * 40, "bad\udcff"]
    ax = drawn(cp.plot_measurements, dict.fromkeys(names, measured))
    cut = "…" + "x" * 29
    expected = ["Ma (1)", "Ma (2)", *names[2:4], f"{cut} (1)", f"{cut} (2)", r"bad\udcff"]
    assert [it.get_text() for it in ax.get_xticklabels()] == expected
    assert capsys.readouterr().err.endswith("characters, so the plot shows 妈 as Ma (1), 马 as Ma (2)\n")


@pytest.mark.usefixtures("only_matplotlibs_fonts")
def test_a_figure_uses_an_installed_font_that_has_the_glyphs(measured, tmp_path, capsys, caplog):
    with TTFont(Path(matplotlib.get_data_path(), "fonts/ttf/cmss10.ttf")) as font:
        for table in font["cmap"].tables:
            if table.isUnicode():
                table.cmap[ord("数")] = table.cmap[ord("A")]
        for record in font["name"].names:
            record.string = "Test Han"
        font.save(tmp_path / "han.ttf")
    font_manager.fontManager.addfont(tmp_path / "han.ttf")
    caplog.clear()
    (label,) = drawn(cp.plot_measurements, {"数": measured}).get_xticklabels()
    assert (label.get_text(), label.get_fontfamily()[-1]) == ("数", "Test Han")
    assert (capsys.readouterr().err, caplog.text) == ("", "")


@pytest.mark.usefixtures("only_matplotlibs_fonts")
def test_the_name_of_a_users_function_stays_text():
    def activation(h):
        return np.abs(h)

    activation.__name__ = "激活$\\x$"
    result = cp.capacity(cp.Committee(math.inf, activation=activation), "rs")
    assert "JiHuo$\\x$" in drawn(cp.plot_capacity, result).get_title()
