"""Workbooks, Parquet, ARFF and LIBSVM files."""

import gzip
import re
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import io as scipy_io
from sklearn.datasets import dump_svmlight_file

from capacitas import BadInputError
from capacitas.data import limits
from capacitas.data.read import read_patterns

X = np.random.default_rng(1).standard_normal((6, 3)).round(3)
WORDS = ["cat", "dog", "dog", "cat", "dog", "cat"]
FRAME = pd.DataFrame(X, columns=list("abc")).assign(kind=WORDS)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sheet_with_a_title_an_index_and_a_margin():
    with pd.ExcelWriter("d.xlsx") as writer:
        writer.book.create_sheet("Blank")
        writer.book.create_sheet("Notes")["A1"] = "Rates are in Hz"
        FRAME.to_excel(writer, sheet_name="Rates", startrow=2, startcol=1)
        writer.sheets["Rates"]["A1"] = "Session 4"
    for options in ({}, {"decimal": "comma"}):
        data = read_patterns("d.xlsx", label="Kind", **options)
        assert np.array_equal(data.patterns, X)
        assert (data.labels.tolist(), data.rows[0], "'Rates'" in str(data)) == (WORDS, 4, True)


def test_several_sheets_are_listed():
    with pd.ExcelWriter("d.xlsx") as writer:
        FRAME[:2].to_excel(writer, sheet_name="Pilot", index=False)
        FRAME.to_excel(writer, sheet_name="Main", index=False)
    with pytest.raises(BadInputError, match=r"'Pilot' \(3 x 4\), 'Main' \(7 x 4\).*--sheet"):
        read_patterns("d.xlsx")
    for sheet in ("main", 2):
        assert np.array_equal(read_patterns("d.xlsx", sheet=sheet).patterns, X)


def test_errors_and_uncomputed_formulas_are_bad_cells():
    FRAME.to_excel("d.xlsx", index=False)
    book = openpyxl.load_workbook("d.xlsx")
    book.active["A3"] = "#DIV/0!"
    book.save("e.xlsx")
    with pytest.raises(BadInputError, match=r"row 3, column 1 \('a'\)"):
        read_patterns("e.xlsx")
    for row in range(2, 8):
        book.active[f"A{row}"] = "=1+1"
    book.save("e.xlsx")
    with pytest.raises(BadInputError, match=r"row 2, column 1 \('a'\) has no value"):
        read_patterns("e.xlsx")


@pytest.mark.parametrize(("saved", "flag"), [(0, b"1"), (2, b"1"), (0, b"0")])
def test_a_formula_with_0_for_a_value_may_never_have_been_computed(saved, flag):
    FRAME.assign(product="=A2*B2").to_excel("d.xlsx", index=False)
    with zipfile.ZipFile("d.xlsx") as source, zipfile.ZipFile("e.xlsx", "w") as copy:
        for member in source.namelist():
            content = re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>%d</v>" % saved, source.read(member))
            copy.writestr(member, content.replace(b'fullCalcOnLoad="1"', b'fullCalcOnLoad="%s"' % flag))
    if saved or flag == b"0":
        assert read_patterns("e.xlsx").patterns[:, 3].tolist() == [saved] * 6
        return
    with pytest.raises(BadInputError, match=r"column 5 \('product'\).*no saved values"):
        read_patterns("e.xlsx")
    assert np.array_equal(read_patterns("e.xlsx", ignore="product").patterns, X)


def test_a_sheets_declared_size_is_not_trusted(monkeypatch):
    FRAME.to_excel("d.xlsx", index=False)
    for name, size in (("small.xlsx", b"A1:B2"), ("huge.xlsx", b"A1:XFD1048576")):
        with zipfile.ZipFile("d.xlsx") as source, zipfile.ZipFile(name, "w") as copy:
            for member in source.namelist():
                copy.writestr(member, source.read(member).replace(b"A1:D7", size))
        assert np.array_equal(read_patterns(name).patterns, X)
    book = openpyxl.load_workbook("d.xlsx")
    book.active["AMJ5000"].number_format = "0.0"
    book.save("styled.xlsx")
    monkeypatch.setattr(limits, "MAX_ENTRIES", 28)
    assert np.array_equal(read_patterns("styled.xlsx").patterns, X)
    monkeypatch.setattr(limits, "MAX_ENTRIES", 27)
    with pytest.raises(BadInputError, match="limit"):
        read_patterns("small.xlsx")


def test_a_strict_workbook_is_named():
    FRAME.to_excel("d.xlsx")
    plain, strict = b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"
    with zipfile.ZipFile("d.xlsx") as source, zipfile.ZipFile("e.xlsx", "w") as copy:
        for member in source.namelist():
            copy.writestr(member, source.read(member).replace(plain, strict))
    with pytest.raises(BadInputError, match=r"Strict.*save it as"):
        read_patterns("e.xlsx")


def test_uncomputed_formulas_without_a_heading_are_not_an_empty_column():
    FRAME[["a", "b"]].assign(c="=A1*B1").to_excel("d.xlsx", index=False, header=False)
    with pytest.raises(BadInputError, match=r"column 3.*no saved values"):
        read_patterns("d.xlsx")


INDEXES = [range(6), [7, 3, 9, 1, 0, 4], pd.Index(X[:, 0], name="my  key"), pd.MultiIndex.from_arrays(X.T)]


@pytest.mark.parametrize("index", INDEXES)
def test_parquet_leaves_out_the_index(index):
    FRAME.astype({"kind": "category"}).set_axis(index).assign(day=pd.Timestamp(2024, 5, 1)).to_parquet("d.parquet")
    data = read_patterns("d.parquet", label="kind")
    assert np.array_equal(data.patterns, X)
    assert data.labels.tolist() == WORDS


def test_parquet_embeddings(monkeypatch):
    vectors = list(X.astype(np.float32))
    pd.DataFrame({"text": WORDS, "vector": vectors, "y": [0, 1] * 3}).to_parquet("d.parquet")
    data = read_patterns("d.parquet", label="y")
    assert np.array_equal(data.patterns, vectors)
    assert (data.patterns.dtype, data.columns[0], data.ignored) == (np.float32, "vector[0]", (("text", "text"),))
    pd.DataFrame({"vector": [*vectors[:5], None]}).to_parquet("e.parquet")
    assert read_patterns("e.parquet", drop="rows").dropped == (6,)
    pd.DataFrame({"vector": [*vectors[:5], vectors[5][:2]]}).to_parquet("e.parquet")
    with pytest.raises(BadInputError, match="row 6, column 'vector' has a list of 2"):
        read_patterns("e.parquet")
    monkeypatch.setattr(limits, "MAX_ENTRIES", 20)
    with pytest.raises(BadInputError, match="limit"):
        read_patterns("d.parquet")


def test_parquet_bytes_and_durations():
    pd.DataFrame({"wait": np.array([3, 8], "m8[s]"), "y": [b"a", b"b"]}).to_parquet("d.parquet")
    data = read_patterns("d.parquet", label="y")
    assert (data.patterns.tolist(), data.labels.tolist()) == ([[3], [8]], ["a", "b"])


def test_parquet_periods_are_no_inputs_in_a_process_that_never_wrote_one():
    months = pd.period_range("2024-01", periods=6, freq="2M")
    FRAME.assign(month=months, bin=pd.interval_range(0, 6)).to_parquet("d.parquet", compression="zstd")
    script = (
        "from capacitas.data.read import read_patterns\n"
        "print(read_patterns('d.parquet').columns, read_patterns('d.parquet', label='month').labels[1])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == "('a', 'b', 'c') 2024-03\n"


def test_parquet_extension_types_are_read_alike_whether_or_not_they_are_registered():
    class Code(pa.ExtensionType):
        def __init__(self):
            super().__init__(pa.int64(), "lab.code")

        def __arrow_ext_serialize__(self):
            return b""

        @classmethod
        def __arrow_ext_deserialize__(cls, storage_type, serialized):
            return cls()

    codes = pa.ExtensionArray.from_storage(Code(), pa.array([7, 3, 9, 1, 0, 4]))
    nested = pa.StructArray.from_arrays([pa.array(X[:, 2]), codes], ["rate", "site"])
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(X[:, :2].copy())
    parquet.write_table(pa.table({"t": tensors, "code": codes, "s": nested}), "d.parquet")
    unregistered = read_patterns("d.parquet")
    pa.register_extension_type(Code())
    try:
        registered = read_patterns("d.parquet")
    finally:
        pa.unregister_extension_type("lab.code")
    for data in (unregistered, registered):
        assert np.array_equal(data.patterns, X)
        assert data.ignored == (("code", "of the type lab.code"), ("s.site", "of the type lab.code"))


@pytest.mark.parametrize(
    "rows",
    [
        "1.5\t2\t'x %'\n2.5 0  y",
        "1.5, 2, 'x %' % it's first\n2.5,0,y,{0.5}",
        "{0 1.5, 1 2, 2 'x %'}, {3}\n{0\t2.5,2 y} % last",
    ],
)
def test_arff_as_weka_allows_it(tmp_path, rows):
    header = "@relation my data\n@attribute a real\n@attribute b real\n@attribute c {'x %' y} % {z}\n@data % rows\n"
    (tmp_path / "d.arff").write_text(header + rows)
    data = read_patterns("d.arff", label="c")
    assert (data.patterns.tolist(), data.labels.tolist()) == ([[1.5, 2], [2.5, 0]], ["x %", "y"])
    assert ("weights" in str(data)) == ("{" in rows)
    (tmp_path / "d.arff").write_text(header + rows + "\n1,2,z")
    with pytest.raises(BadInputError, match="row 8 has a value that its attribute does not list"):
        read_patterns("d.arff", label="c")


def test_arff(tmp_path):
    header = "% Made up\n@RELATION r\n@attribute\t'a b'\tINTEGER % whole\n@attribute day date yyyy\n"
    header += "@attribute name string\n@attribute z real\n@attribute side {été,'x y',b}\n@data\n"
    (tmp_path / "d.arff").write_bytes((header + "1.5,2020,'a, b',2,été\n% c\n2,x,c,?,b\n3,x,d,4,'x y'\n").encode())
    with pytest.raises(BadInputError, match=r"row 11, column 4 \('z'\) has no value"):
        read_patterns("d.arff", label="side", ignore="day")
    data = read_patterns("d.arff", label="side", ignore="day", drop="rows")
    assert (data.patterns.tolist(), data.labels.tolist()) == ([[1.5, 2], [3, 4]], ["été", "x y"])
    assert (data.columns, data.rows.tolist()) == (("a b", "z"), [9, 12])
    header = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute y {n,p}\n@data\n"
    (tmp_path / "sparse").write_text(header + "{0 1.5, 2 p}\n{1 2.5}\n")
    data = read_patterns("sparse", label="y")
    assert (data.patterns.tolist(), data.labels.tolist()) == ([[1.5, 0], [0, 2.5]], ["p", "n"])
    (tmp_path / "d.arff").write_text(header + "1.5,7,p\n4,2.5,n\n")
    assert read_patterns("d.arff", label="last", skip_rows=5).patterns.tolist() == [[1.5, 7], [4, 2.5]]


def test_parquet_nulls():
    FRAME.assign(n=pd.array([1, None, 7, 3, 3, 9]), ok=pd.array([True, False, None] * 2)).to_parquet("d.parquet")
    with pytest.raises(BadInputError, match=r"row 2, column 5 \('n'\)"):
        read_patterns("d.parquet")
    assert read_patterns("d.parquet", drop="rows").patterns[:, 3:].tolist() == [[1, 1], [3, 1], [3, 0]]


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("name", ["d.libsvm", "d.txt", "a1a"])
def test_libsvm(tmp_path, name, zero_based):
    patterns, labels = np.tile(X * (X > -0.5), (50, 1)), np.tile([1, -1], 150)
    dump_svmlight_file(patterns, labels, name, zero_based=zero_based, comment="mine", query_id=np.arange(300) // 100)
    (tmp_path / "d.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    for data in (read_patterns(name, groups="qid"), read_patterns("d.gz", label="y", groups="qid")):
        assert np.array_equal(data.patterns, patterns)
        assert (data.labels.tolist(), set(data.groups), data.rows[0]) == (labels.tolist(), {0, 1, 2}, 5)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("1 2000000000:1", "limit"),
        ("1 99999999999999:1", "limit"),
        ("1 2:x", "row 3 is not"),
        ("1 3:1 2:1", "row 3 is not"),
        ("1 2:nan", "row 3, column 2"),
    ],
)
def test_bad_libsvm(tmp_path, line, advice):
    (tmp_path / "d.svm").write_text(f"1 1:0.5\n\n{line}\n")
    with pytest.raises(BadInputError, match=advice):
        read_patterns("d.svm")


@pytest.mark.parametrize("name", ["d.xlsx", "d.parquet"])
def test_damaged_files(tmp_path, name):
    (FRAME.to_excel if name == "d.xlsx" else FRAME.to_parquet)(name)
    for content in ((tmp_path / name).read_bytes()[:-30], FRAME.to_csv().encode()):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(BadInputError, match=r"cut short|--file-type text"):
            read_patterns(name)


def test_the_core_install_reads_text_and_arrays_and_names_the_extra():
    FRAME.to_csv("d.csv")
    FRAME.to_parquet("d.parquet")
    np.savez("d.npz", X=X)
    scipy_io.savemat("d.mat", {"X": X})
    script = (
        "import sys; sys.modules.update(dict.fromkeys('arff h5py safetensors openpyxl pyarrow sklearn'.split()))\n"
        "from capacitas.data.read import read_patterns\n"
        "for name in ('d.csv', 'd.npz', 'd.mat', 'd.parquet'): print(read_patterns(name).patterns.shape)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "(6, 3)\n" * 3
    assert "needs pyarrow; install capacitas with its extra, [data]" in result.stderr
