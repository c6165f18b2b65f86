"""Text tables as people save them give the numbers of the clean file, or a message that says what to do."""

import csv
import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capacitas import BadInputError
from capacitas.data import limits
from capacitas.data.read import read_patterns

X = np.array([[0.5, -1.25, 3], [2.5, 0.125, -4], [-7.75, 1e-3, 6], [1.5, 2.25, 0], [9.5, -0.5, 2], [4.25, 8.5, 1]])
LABELS = ["cat", "dog", "cat", "dog", "dog", "cat"]
HEADER = "a,b,c,kind"
BODY = [",".join([*map(str, row), label]) for row, label in zip(X.tolist(), LABELS, strict=True)]
CLEAN = "\n".join([HEADER, *BODY]) + "\n"


def lines(*rows):
    return "\n".join(rows) + "\n"


def with_first(name, cells):
    return lines(f"{name}{HEADER}", *(f"{cell},{row}" for cell, row in zip(cells, BODY, strict=True)))


@pytest.fixture
def read(tmp_path):
    def read_text(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_patterns(tmp_path / name, **options)

    return read_text


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", " \t  ").replace("\n", "\n  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": lines(*('"' + row.replace(",", '","').replace(".", ",") + '"' for row in [HEADER, *BODY])),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": lines("Recorded on 3 May, 2024", "Subject,12", ",,,", "") + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty first column": lines(*("," + row for row in [HEADER, *BODY])),
    "comments": lines("# made, by, me", HEADER, *BODY[:2], "#1,2,3,cat", "% later", *BODY[2:]),
    "header in a comment": "# " + CLEAN,
    "repeated header": lines(HEADER, *BODY[:3], HEADER, *BODY[3:]),
    "spaces": CLEAN.replace(",", " , "),
    "case": lines("A,B,C, KIND ", *BODY[:4], *(row.upper() for row in BODY[4:])),
    "typographic minus": CLEAN.replace("-", "−"),
    "pandas' index": with_first(",", [4, 9, 2, 2, 0, 7]),
    "pandas' index, saved twice": with_first("Unnamed: 0,", [4, 9, 2, 2, 0, 7]),
    "R's row names": with_first("", ['"3"', '"1"', '"7"', '"8"', '"9"', '"12"']).replace(",", " "),
    "id": with_first("Cell ID,", [71, 12, 55, 13, 99, 20]),
    "text ids": with_first("name,", [f"1_{n}x_{n}" for n in range(6)]),
    "ids with a hash": with_first("name,", [f"#{n}" for n in range(6)]),
    "counter": with_first("trial,", range(1, 7)),
    "counter under a hash": with_first("#,", range(1, 7)),
    "dates": with_first("day,", [f"2024-05-0{n}" for n in range(1, 7)]),
    "dotted dates": with_first("day,", [f"0{n}.05.2024" for n in range(1, 7)]),
    "serial dates": with_first("Date,", [45366] * 6),
    "totals": CLEAN + "10.5,9.126,8,Total\nMean,1.5,1.3,\n",
    "many totals": CLEAN + "5.63,3.61,3.33,SD\n-7.75,-1.25,-4,Min\n9.5,8.5,6,Max\n",
    "a float index": with_first(",", [0.25, 0.5, 0.75, 1.0, 1.25, 1.5]),
    "a float index, reset": with_first("index,", [0.25, 0.5, 0.75, 1.0, 1.25, 1.5]),
    "five levels of index": with_first(",,,,,", [f"{n // 3},0.5,{n % 3},x,{n * n}" for n in range(6)]),
    "levels of index, saved twice": with_first("Unnamed: 0,Unnamed: 1,", [f"{n // 3},{n / 8}" for n in range(6)]),
    "units": lines(HEADER, "mV,1,spikes/s,", *BODY),
    "units in brackets, in joined files": lines(HEADER, "[x],(y),[z],", *BODY[:3], HEADER, "[x],(y),[z],", *BODY[3:]),
    "ordinals first": with_first("school,", ["10th", "College", "9th", "Masters", "9th", "College"]),
    "a dose first": with_first("arm,", ["5mg", "control", "5mg", "sham", "control", "control"]),
    "full-width digits": CLEAN.replace("2.5", "２.５"),
    "pandas' numbered header": lines("0,1,2,kind", *BODY),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("label", ["kind", "last"])
def test_the_form_does_not_matter(read, form, label):
    data = read(FORMS[form], label=label)
    assert np.array_equal(data.patterns, X)
    assert data.patterns.flags.c_contiguous
    assert data.labels.tolist() == LABELS


@pytest.mark.parametrize("rows", [2, 300])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accents(read, encoding, rows):
    text = "Größe;µV;Caractère\n" + "1,5;2,5;été\n0,5;7;naïve\n" * rows
    data = read(text.encode(encoding), label="CARACTÈRE")
    assert (data.columns, set(data.labels)) == (("Größe", "µV"), {"été", "naïve"})


def test_an_accent_far_down_the_file(read):
    text = "a,b,kind\n" + f"1.{'5' * 300},2.5,x\n" * 1000 + "1,2,été\n"
    assert read(text.encode("cp1252"), label="kind").labels[-1] == "été"
    assert read("a,b,класс\n1,3,да\n".encode("cp1251"), label="класс", encoding="cp1251").labels[0] == "да"


def test_rows_are_numbered_as_in_the_file(read):
    data = read(lines("junk,1,2,3,4,5", "Title", HEADER, BODY[0], "", "# note", *BODY[1:3]), label=4, skip_rows=1)
    assert data.rows.tolist() == [4, 7, 8]
    assert "rows 2, 6" in str(data)


@pytest.mark.parametrize("label", [4, "4", "last"])
def test_no_header(read, label):
    data = read(lines("My data", *BODY), label=label)
    assert np.array_equal(data.patterns, X)
    assert data.columns == ("column 1", "column 2", "column 3")


def test_a_header_of_numbers_is_never_a_pattern(read):
    assert np.array_equal(read(pd.DataFrame(X).to_csv(index=False)).patterns, X)
    assert np.array_equal(read(pd.DataFrame(X).to_csv()).patterns, X)
    for top in ("0,1,2,3", "400,410,420,430", "7,oops,2,5"):
        text = lines(top, "5,3,8,1", "2,9,4,4", "7,1,1,0")
        with pytest.raises(BadInputError, match=r"row 1.*--header yes or --header no"):
            read(text)
        assert len(read(text, header=True).patterns) == 3
    assert len(read(lines("0,1,2,3", "5,3,8,1"), header=False).patterns) == 2


def test_numbered_headers_below_words_and_out_of_order(read):
    with pytest.raises(BadInputError, match=r"row 1.*--header"):
        read(lines("101,57,203,cell", *BODY))
    text = "Rat 2, day 3, run 4\n" + pd.DataFrame(X).to_csv(index=False)
    with pytest.raises(BadInputError, match=r"row 2 may be a second header.*--skip-rows 1"):
        read(text)
    assert np.array_equal(read(text, skip_rows=1).patterns, X)
    assert np.array_equal(read("# " + text).patterns, X)


def test_a_label_is_no_total(read):
    assert read(CLEAN.replace("cat", "mean"), label="kind").labels[-1] == "mean"


@pytest.mark.parametrize("name", ["SD", "sum", "Total", "mean", "Max"])
def test_a_last_row_is_a_total_only_if_its_numbers_are(read, name):
    data = read(with_first("state,", ["CA", "NY", "OH", "TX", "ND", name]), label="kind")
    assert np.array_equal(data.patterns, X)
    assert "Row 7 is named like a total" in str(data)


def test_small_whole_numbers_are_not_a_total_by_rounding(read):
    text = lines("state,a,b", "CA,0,2", "NY,2,0", "OH,1,3", "TX,0,0", "SD,1,1")
    assert len(read(text).patterns) == 5
    assert len(read(text + "Total,4,6\nSD,0.84,1.3\n").patterns) == 5


@pytest.mark.parametrize("label", ["kind", "last"])
@pytest.mark.parametrize("names", [None, ["rat", "day"]])
def test_several_levels_of_rows_and_columns(read, names, label):
    index = pd.MultiIndex.from_arrays([[1, 1, 1, 2, 2, 2], X[:, 0] + 1], names=names)
    header = pd.MultiIndex.from_arrays([list("AABB"), HEADER.split(",")], names=names and ["area", "cell"])
    frame = pd.DataFrame(X).assign(kind=LABELS).set_axis(index).set_axis(header, axis=1)
    data = read(frame.to_csv(), label=label)
    assert np.array_equal(data.patterns, X)
    assert data.columns == ("a", "b", "c")


def test_units_are_not_names_and_a_damaged_row_is_not_units(read):
    assert read(lines(HEADER, "mV,mV,Hz,", *BODY), label="last").columns == ("a", "b", "c")
    for first in ("low,high,low,cat", ",,,cat", "oops,2.5,bad,bird"):
        with pytest.raises(BadInputError, match="row 2, column 1"):
            read(lines(HEADER, first, *BODY), label="kind")


def test_identifiers_that_repeat_are_pointed_out(read):
    text = lines(*(f"{1000000 + 1371 * n},{n % 3},{n % 4},{n % 2}" for n in [0, 1, 2, 3, 3, 5, 6, 7]))
    assert "Column 1 is among the inputs; if its whole numbers are identifiers" in str(read(text, label="last"))
    assert "--ignore" not in str(read(lines(*BODY), label="last"))


def test_whole_numbers_that_a_float_would_merge_are_refused(read):
    start = 1_700_000_000_000_000_000
    assert len(set(read(lines("t,y", f"{start},a", f"{start + 4000},b"), label="y").patterns[:, 0])) == 2
    with pytest.raises(BadInputError, match=r"column 1 \('t'\).*16 digits.*subtract an offset"):
        read(lines("t,y", f"{start},a", f"{start + 3},b"), label="y")


@pytest.mark.parametrize(
    ("content", "name", "named"),
    [
        ("[[1,2,3],\n[4,5,6],\n[7,8,9]]", "d.txt", "JSON"),
        ("- 1.5\n- 2.5\n", "d.yaml", ".yaml"),
        ("P2\n2 2\n255\n1 2\n3 4\n", "d.pgm", "an image"),
        (b"ARROW1\0\0", "d.feather", "Feather"),
        (b"SQLite format 3\0", "d.db", "SQLite"),
        (X.tobytes(), "d.bin", ".bin"),
    ],
)
def test_other_formats_are_refused_by_name(read, content, name, named):
    with pytest.raises(BadInputError, match=rf"{name}: .*{named}"):
        read(content, name)


@given(start=st.text("#°±€µ−|é\t%", max_size=3), word=st.text("aÜéß°€µ±²", min_size=1, max_size=4), utf=st.booleans())
def test_the_encoding_does_not_depend_on_how_the_text_looks(tmp_path_factory, start, word, utf):
    text = f"{start}\nx;y\n1,5;{word}\n2,5;b\n"
    path = tmp_path_factory.mktemp("encoding") / "d.csv"
    path.write_bytes(text.encode("utf-8") if utf else text.replace("−", "°").encode("cp1252") + b"3,5;\xe9\n")
    assert read_patterns(path, label="y", skip_rows=1, exact_labels=True).labels[0] == word


def test_a_damaged_first_row_is_no_header_or_title(read):
    for first in ("NA,NA,NA,cat", "0.5,,,cat", "0.5,2", ",,,cat"):
        with pytest.raises(BadInputError, match="row 1, column"):
            read(lines(first, *BODY), label="last")


def test_patterns_in_columns(read):
    text = "Title\n" + pd.DataFrame(X, columns=list("abc")).assign(kind=LABELS).T.to_csv()
    data = read(text, label="kind", orientation="columns")
    assert np.array_equal(data.patterns, X)
    assert (data.labels.tolist(), data.rows.tolist(), data.columns) == (LABELS, [2, 3, 4, 5, 6, 7], ("a", "b", "c"))
    with pytest.raises(BadInputError, match="--orientation columns"):
        read(text, label="kind")


@pytest.mark.parametrize("cell", ["", "NA", "nan", "inf", "-Infinity", "1e999", "#N/A", "oops", "1_0", "3 mV", "1.2.3"])
def test_a_bad_cell_is_named_and_can_be_dropped(read, cell):
    text = CLEAN.replace("-7.75", cell)
    with pytest.raises(BadInputError, match=r"row 4, column 1 \('a'\).*--drop rows.*--drop columns"):
        read(text, label="kind")
    data = read(text, label="kind", drop="rows")
    assert np.array_equal(data.patterns, np.delete(X, 2, axis=0))
    assert (data.rows.tolist(), data.dropped, len(data.labels)) == ([2, 3, 5, 6, 7], (4,), 5)
    assert np.array_equal(read(text, label="kind", drop="columns").patterns, X[:, 1:])


def test_a_missing_label(read):
    text = CLEAN.replace("-4.0,dog", "-4.0,n/a")
    with pytest.raises(BadInputError, match=r"row 3 has no label in column 4.*--drop rows"):
        read(text, label="kind")
    assert read(text, label="kind", drop="rows").dropped == (3,)


def test_marks_that_can_be_read_two_ways(read):
    text = "a;b\n1,234;5\n7,500;2\n"
    with pytest.raises(BadInputError, match=r"'1,234'.*--decimal"):
        read(text)
    assert read(text, decimal="comma").patterns[0, 0] == 1.234
    assert read(text, decimal="point").patterns[0, 0] == 1234
    assert read("a;b\n1.234,5;5\n0,5;2\n").patterns[0, 0] == 1234.5
    with pytest.raises(BadInputError, match=r"row 2, column 1.*--decimal"):
        read("a;b\n1.234;5,5\n0,5;2\n")


def test_choosing_the_inputs(read):
    text = with_first("t,", range(6))
    assert read(text, label="kind", keep="T").columns == ("t", "a", "b", "c")
    assert read(text, groups="kind", ignore=["t:b"]).columns == ("c",)
    assert read(text, ignore=[1, "c"]).ignored[-1] == ("kind", "text")
    assert read("refractive index,Id,b\n1.5,0.25,2\n1.25,0.5,7\n").patterns.shape == (2, 3)
    assert read("index,b\n4532.5,2\n4498.25,7\n").columns == ("index", "b")
    assert "include column 2 ('class')" in str(read("a,class,y\n1.5,0,p\n2.5,1,q\n", label="y"))
    with pytest.raises(BadInputError, match=r"'class'\) is named like labels.*--keep 2.*--ignore 2"):
        read("a,class\n1.5,0\n2.5,1\n")
    assert read("a,b\nTRUE,2\nFALSE,7\n").patterns.tolist() == [[1, 2], [0, 7]]


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        (CLEAN, {"label": "knid"}, "did you mean 'kind'.*'a', 'b', 'c', 'kind'"),
        (CLEAN, {"label": 0}, "counted from 1"),
        (CLEAN, {"ignore": "d"}, "--ignore 'd' names no column"),
        (CLEAN, {"ignore": "1:3"}, "no column is left"),
        (CLEAN, {"sheet": "1"}, "--sheet is for xlsx"),
        (CLEAN.replace("cat", "é").encode("cp1252"), {"encoding": "utf-8"}, "give its --encoding"),
        (CLEAN, {"encoding": "rot13"}, "unknown encoding"),
        (CLEAN.replace("b,c", "kind,c"), {"label": "kind"}, "columns 2 and 4 are both called"),
        (CLEAN.replace("-4.0", "-4,0"), {}, "row 3 has 5 cells"),
        (CLEAN.replace("-4.0,dog", '-4.0,"dog'), {}, "quote in row 3"),
        (CLEAN.replace("a,b,", "b,"), {"label": "kind"}, "3 names for 4 columns"),
        (CLEAN[:-12], {"label": "kind"}, "row 7, column 2"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding utf-16-le"),
        ("a,b\n12%,1\n15%,3\n", {}, "row 2, column 1 .* '12%'"),
        (HEADER, {}, "no numbers"),
        ("\n \n", {}, "no rows"),
        ("", {}, "empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], {}, "cut short"),
        (bytes(range(256)) * 3, {}, "text|numbers"),
    ],
)
def test_refusals(read, text, options, advice):
    with pytest.raises(BadInputError, match=advice):
        read(text, **options)


def test_limits_hold_for_text(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**4)
    with pytest.raises(BadInputError, match="limit of 10,000 bytes"):
        read(gzip.compress(b"1,2\n" * 10**4), "data.csv.gz")
    monkeypatch.setattr(limits, "MAX_ENTRIES", 10)
    with pytest.raises(BadInputError, match="limit of 10 entries"):
        read(CLEAN)


def test_memory_stays_near_the_size_of_the_array(tmp_path):
    # Large enough that imports and the interpreter's own tables, up to 0.8 MB, count for little.
    (tmp_path / "big.csv").write_text((",".join(["0.25", "-1.5"] * 50) + ",1\n") * 12000)
    tracemalloc.start()
    try:
        data = read_patterns(tmp_path / "big.csv", label="last")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * data.patterns.nbytes


@given(
    shape=st.tuples(st.integers(2, 9), st.integers(2, 5)),
    seed=st.integers(0, 1000),
    delimiter=st.sampled_from(",;\t |"),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    extras=st.sets(st.sampled_from(["header", "title", "index", "gzip", "label first"])),
)
def test_any_dialect_gives_the_table_back(
    tmp_path_factory, shape, seed, delimiter, decimal, quoting, ending, encoding, extras
):
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal(shape) * 10.0 ** rng.integers(-9, 9, shape)
    labels = rng.choice(["class 1", "é, b", 'say "c"'], shape[0]).tolist()
    rows = [[repr(it).replace(".", decimal) for it in row] for row in numbers.tolist()]
    rows = [[f"x{n}" for n in range(shape[1])], *rows]
    place = 0 if "label first" in extras else shape[1]
    rows = [[*row[:place], label, *row[place:]] for row, label in zip(rows, ["kind", *labels], strict=True)]
    if {"index", "header"} <= extras:
        rows = [[str(n or "id"), *row] for n, row in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([["Results"], []] * ("title" in extras) + rows["header" not in extras :])
    content = text.getvalue().encode(encoding)
    path = tmp_path_factory.mktemp("dialect") / "table.txt"
    path.write_bytes(gzip.compress(content) if "gzip" in extras else content)
    data = read_patterns(path, label="kind" if "header" in extras else place + 1)
    assert np.array_equal(data.patterns, numbers)
    assert data.labels.tolist() == labels


@pytest.mark.parametrize(("delimiter", "decimal"), [(",", "."), (";", ",")])
def test_a_short_and_very_wide_table_reads_as_any_other(read, delimiter, decimal):
    numbers = np.random.default_rng(0).standard_normal((4, 1200)) * np.logspace(-8, 8, 1200)
    frame = pd.DataFrame(numbers, index=list("pqrs")).add_prefix("g").assign(kind=["007", "x, y", "007", "x, y"])
    data = read(frame.to_csv(sep=delimiter, decimal=decimal), label="kind")
    assert np.array_equal(data.patterns, numbers)
    assert data.labels.tolist() == frame.kind.tolist()
    frame.iloc[2, 700] = np.nan
    with pytest.raises(BadInputError, match=r"row 4.*g700.*no value"):
        read(frame.to_csv(sep=delimiter, decimal=decimal), label="kind")


@pytest.mark.parametrize(("delimiter", "half"), [(",", "0.5"), (";", "0,5")])
def test_a_name_with_an_underscore_is_no_number(read, delimiter, half):
    rows = [["session", "v", "w"], ["1_2", half, "3"], ["1_3", "2", half]]
    data = read("\n".join(map(delimiter.join, rows)), ignore="session")
    assert data.patterns.tolist() == [[0.5, 3], [2, 0.5]]
    with pytest.raises(BadInputError, match="'1_2', which is not a finite number"):
        read("\n".join(map(delimiter.join, rows)), keep="session")
