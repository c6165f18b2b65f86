"""Tables that a reader could take for other data than they hold: each is read rightly, or refused with its remedy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import gaussian
from writers import save_hdf5

from capacitas import BadInputError, read_patterns

X = gaussian(12, 3).round(3)
CUES = ["go", "go", "stop", "go", "stop", "stop", "stop", "go", "stop", "go", "go", "stop"]
ORDER = [7, 2, 9, 0, 4, 11, 1, 10, 5, 3, 8, 6]
FRAME = pd.DataFrame(X, columns=list("abc"))
WORDS, NUMBERS = [f"s{n}" for n in range(12)], [900 - 7 * n for n in range(12)]
COUNTS = np.random.default_rng(0).poisson(4, (20, 12))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, name="d.csv"):
    if name.endswith(".npy"):
        np.save(name, frame.to_records(index=False))
    else:
        {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[name.split(".")[1]](
            name, index=False
        )
    return name


def written(name, *rows):
    Path(name).write_text("\n".join(rows) + "\n")
    return name


def refused(cause, *given, **options):
    with pytest.raises(BadInputError, match=cause):
        read_patterns(*given, **options)


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx", "d.parquet", "d.npy"])
def test_a_column_that_counts_up_is_dropped_only_by_its_name(name):
    refused(r"'dose'\) counts up.*--keep 4.*--ignore 4", saved(FRAME.assign(dose=range(1, 13)), name))
    assert read_patterns(name, keep="dose").patterns[:, 3].tolist() == list(range(1, 13))
    assert np.array_equal(read_patterns(name, ignore="dose").patterns, X)
    assert np.array_equal(read_patterns(saved(FRAME.assign(trial=range(12)), name)).patterns, X)


def test_names_that_only_resemble_an_index():
    np.save("d.npy", np.column_stack([np.arange(12), X]))
    refused("column 1 counts up", "d.npy")
    refused("'pain_index'.*--keep", saved(FRAME.assign(pain_index=ORDER)))
    assert read_patterns(saved(FRAME.set_axis(["level_1", "level_2", "level_3"], axis=1))).patterns.shape == (12, 3)
    assert read_patterns(saved(FRAME.assign(row=[1, 2, 2] * 4))).patterns.shape == (12, 4)


@pytest.mark.parametrize(
    ("ours", "theirs", "names", "suffix"),
    [
        ("sample", "sample", WORDS, "csv"),
        ("animal", "Mouse", WORDS, "xlsx"),
        ("id", "subject", NUMBERS, "parquet"),
        ("trial", "trial", range(12), "csv"),
        ("", "", NUMBERS, "csv"),
    ],
)
def test_labels_are_matched_by_name(ours, theirs, names, suffix):
    saved(pd.DataFrame({ours: names}).join(FRAME), f"d.{suffix}")
    labels = pd.DataFrame({theirs: names, "age": range(12), "cue": CUES})
    for part in ("cue", "last"):
        data = read_patterns(f"d.{suffix}", label=saved(labels.iloc[ORDER], f"y.{suffix}") + ":" + part)
        assert (data.labels.tolist(), data.patterns.tolist()) == (CUES, X.tolist())
        assert "matched by the names" in data.assumptions()[-1]


def test_names_that_are_missing_spare_or_repeated():
    labels, frame = pd.DataFrame({"id": WORDS, "cue": CUES}).iloc[ORDER], FRAME.assign(id=WORDS)
    saved(labels, "y.csv")
    rows = [3, 3, 0, 8, 2]
    assert read_patterns(saved(frame.iloc[rows]), groups="y.csv:cue").groups.tolist() == [CUES[it] for it in rows]
    saved(frame.assign(a=[np.nan, *X[1:, 0]]))
    assert read_patterns("d.csv", label="y.csv:cue", drop="rows").labels.tolist() == CUES[1:]
    saved(frame)
    refused("row 4 has no label.*by name", "d.csv", label=saved(labels.replace("s2", "other"), "y.csv") + ":cue")
    assert read_patterns("d.csv", label="y.csv:cue", drop="rows").labels.tolist() == CUES[:2] + CUES[3:]
    refused("'s7'.*more than one label", "d.csv", label=saved(labels.replace("s2", "s7"), "y.csv") + ":cue")
    refused("no name is in both", "d.csv", label=saved(labels.assign(id=labels.id + ".png"), "y.csv") + ":cue")


@pytest.mark.parametrize("top", ["# sample,cue", "Rat 4\nsample,cue"])
def test_the_header_of_labels_may_be_a_comment_or_under_a_title(top):
    written("y.csv", top, *(f"{WORDS[it]},{CUES[it]}" for it in ORDER))
    assert read_patterns(saved(FRAME.assign(sample=WORDS)), label="y.csv:cue").labels.tolist() == CUES


def test_two_columns_may_name_a_sample_together():
    keys = pd.DataFrame({"rat": list("ABC") * 4, "session_id": np.repeat([1, 2, 3, 4], 3)})
    saved(keys.assign(cue=CUES).iloc[ORDER], "y.csv")
    assert read_patterns(saved(keys.join(FRAME)), label="y.csv:cue").labels.tolist() == CUES


def test_numbers_that_may_be_names_or_not():
    saved(pd.DataFrame({"mouse": NUMBERS, "cue": CUES}).iloc[ORDER], "y.csv")
    refused("'mouse'.*also names the samples.*--ignore 4", saved(FRAME.assign(mouse=NUMBERS)), label="y.csv:cue")
    assert read_patterns("d.csv", label="y.csv:cue", ignore="mouse").labels.tolist() == CUES
    # Either frame may have been shuffled before its index was reset.
    FRAME.to_csv("d.csv")
    pd.Series(CUES).iloc[ORDER].to_csv("y.csv")
    refused("different orders.*one heading", "d.csv", label="y.csv")
    FRAME.iloc[ORDER].to_csv("d.csv")
    assert read_patterns("d.csv", label="y.csv").labels.tolist() == [CUES[it] for it in ORDER]


@pytest.mark.parametrize("form", ["pandas", "R", "comment", "numbers"])
def test_patterns_in_columns_are_matched_by_their_header(form):
    names = NUMBERS if form == "numbers" else WORDS
    saved(pd.DataFrame({"sample": names, "cue": CUES}).iloc[ORDER], "y.csv")
    corner = {"pandas": None, "R": False, "comment": "#OTU ID", "numbers": "gene"}[form]
    FRAME.set_axis(names).T.to_csv("d.tsv", sep="\t", index_label=corner)
    options = {"orientation": "columns", "label": "y.csv:cue"}
    if form == "numbers":
        refused("'gene'.*--ignore 1", "d.tsv", orientation="columns")
        options["ignore"] = 1
    data = read_patterns("d.tsv", **options)
    assert (data.labels.tolist(), data.patterns.tolist()) == (CUES, X.tolist())


def test_files_of_arrays_name_their_samples_too():
    save_hdf5("d.h5ad", {"X": X, "obs/_index": WORDS})
    np.savez("y.npz", cue=np.array(CUES)[ORDER], names=np.array(WORDS)[ORDER])
    pd.Series(CUES, WORDS).iloc[ORDER].to_csv("y.csv")
    for label in ("y.csv", "y.npz:cue"):
        assert read_patterns("d.h5ad", label=label).labels.tolist() == CUES


@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("part", ["", ":x"])
def test_one_column_from_r(quote, part):
    saved(FRAME.assign(name=WORDS))
    for names, order in ((range(1, 13), range(12)), (WORDS, ORDER)):
        rows = ['"x"', *(f'"{names[it]}" "{CUES[it]}"' for it in order)]
        written("y.txt", *(row.replace('"', quote) for row in rows))
        assert read_patterns("d.csv", label="y.txt" + part).labels.tolist() == CUES


def test_one_hot_labels():
    saved(FRAME.assign(id=WORDS))
    flags = pd.get_dummies(CUES)
    for name in (saved(flags, "y.parquet"), saved(flags.astype(int).assign(id=WORDS).iloc[ORDER], "y.csv")):
        assert read_patterns("d.csv", label=name).labels.tolist() == CUES
    np.savetxt("y.txt", flags)
    assert read_patterns("d.csv", label="y.txt").labels.tolist() == [f"column {1 + (it == 'stop')}" for it in CUES]


def test_a_comment_is_a_header_only_on_evidence():
    for remark in ("type: matrix", "three spike counts", "a: b c"):
        np.savetxt("d.txt", COUNTS[:, :3], header=remark)
        data = read_patterns("d.txt")
        assert (data.patterns.tolist(), data.columns[0]) == (COUNTS[:, :3].tolist(), "column 1")
    np.savetxt("d.txt", COUNTS[:, :3], header="sorted by date")
    refused("comment in row 1.*'date'.*--header", "d.txt")
    assert read_patterns("d.txt", header=False).patterns.shape == (20, 3)
    assert read_patterns("d.txt", header=True).patterns.shape == (20, 2)
    assert read_patterns("d.txt", label="date").columns == ("sorted", "by")


def test_octaves_variables_are_not_stacked():
    def variable(name, rows):
        heading = [f"# name: {name}", "# type: matrix", f"# rows: {len(rows)}", "# columns: 3"]
        return [*heading, *(" " + " ".join(map(str, row)) for row in rows), ""]

    assert np.array_equal(read_patterns(written("d.txt", *variable("train", X))).patterns, X)
    written("d.txt", *variable("train", X), *variable("weights", X[:2]))
    refused(r"'train' \(12 x 3\), 'weights' \(2 x 3\).*save -v7", "d.txt")


@pytest.mark.parametrize(
    "units", [870001000 + 37 * np.array(ORDER), np.array(ORDER) + 1, [3, 8, 12, 27, 40], [301, 57, 203]], ids=str
)
@pytest.mark.parametrize("index", [False, True])
def test_unit_numbers_above_counts(units, index):
    counts = COUNTS[:, : len(units)]
    pd.DataFrame(counts, np.arange(20) / 2 + 0.25, units).to_csv("d.csv", index=index)
    refused("--header yes or --header no", "d.csv")
    assert np.array_equal(read_patterns("d.csv", header=True).patterns, counts)
    np.savetxt("d.txt", counts, fmt="%d")
    assert np.array_equal(read_patterns("d.txt").patterns, counts)


@pytest.mark.parametrize(
    "spell",
    [
        lambda it: str(it.tolist()),
        lambda it: str(np.tile(it, 400)),
        lambda it: str(np.tile(it, 9)),
        lambda it: f"tensor({it[0]})",
        lambda it: " ".join(map(str, it)),
        lambda it: "|".join(map(str, it)),
    ],
)
def test_lists_in_cells_are_not_passed_over(spell):
    frame = pd.DataFrame({"vector": list(map(spell, X)), "tokens": NUMBERS, "cue": CUES})
    refused("'vector'.*lists of numbers.*--ignore", saved(frame), label="cue", drop="columns")
    assert read_patterns("d.csv", label="cue", ignore="vector").columns == ("tokens",)


def test_parquet_lists_of_numbers_as_text_are_not_passed_over():
    refused("lists of numbers", saved(FRAME.assign(vector=X.astype(str).tolist()), "d.parquet"))


@pytest.mark.parametrize(
    ("trial", "unit", "names", "name"),
    [
        ("trial_id", "unit_id", range(3), "d.csv"),
        ("t", "u", range(3), "d.parquet"),
        ("presentation", "site", list("abc"), "d.xlsx"),
    ],
)
def test_a_long_table_is_not_one_input(trial, unit, names, name):
    wide = FRAME.set_axis(names, axis=1).assign(**{trial: range(12)}, cue=CUES)
    long = wide.melt([trial, "cue"], var_name=unit, value_name="rate").infer_objects()
    for frame in (long, long.assign(time=long[trial] / 7), long.sample(30, random_state=0)):
        refused("looks long.*pivot.*--orientation rows", saved(frame, name), label="cue")
    assert len(read_patterns(name, label="cue", orientation="rows").patterns) == 30


def test_regular_designs_are_not_long():
    sessions = FRAME.assign(subject_id=np.repeat(range(4), 3), session=list("xyz") * 4)
    assert read_patterns(saved(sessions)).columns == ("a", "b", "c")
    doses = pd.DataFrame({"dose": [*range(6)] * 2, "weight": X[:, 0], "y": [0] * 6 + [1] * 6})
    assert read_patterns(saved(doses), label="y").columns == ("dose", "weight")
    bits = pd.DataFrame(np.indices([2] * 4).reshape(4, -1).T, columns=list("abcd"))
    assert read_patterns(saved(bits.assign(y=bits.a)), label="y").patterns.shape == (16, 4)


def test_labels_are_matched_to_an_index_that_parquet_keeps_as_a_range():
    pd.DataFrame({"a": [0.5, 1.5, -2.0]}, index=pd.RangeIndex(3, name="trial")).to_parquet("d.parquet")
    pd.DataFrame({"trial": [2, 0, 1], "cue": ["c", "a", "b"]}).to_csv("y.csv", index=False)
    assert read_patterns("d.parquet", label="y.csv:cue").labels.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(("ours", "theirs"), [("d/img_{}.png", "img_{}"), ("A.{}.b", "A-{}-b"), ("X1{:02}", "1{:02}")])
def test_names_that_are_spelt_differently_are_not_paired_across_orders(ours, theirs):
    saved(FRAME.assign(photo=list(map(ours.format, range(12)))))
    labels = pd.DataFrame({"shown": list(map(theirs.format, range(12))), "cue": CUES})
    assert read_patterns("d.csv", label=saved(labels, "y.csv") + ":cue").labels.tolist() == CUES
    refused("spell the names alike", "d.csv", label=saved(labels.iloc[ORDER], "y.csv") + ":cue")


def test_row_numbers_that_were_reset_do_not_outweigh_names():
    saved(FRAME.assign(index=range(12), photo=[f"{it}.png" for it in WORDS]))
    labels = pd.DataFrame({"shown": WORDS, "cue": CUES}).iloc[ORDER].assign(index=range(12))
    refused("spell the names alike", "d.csv", label=saved(labels, "y.csv") + ":cue")


def test_names_that_repeat_are_not_paired_across_orders():
    saved(FRAME.assign(animal=WORDS[:6] * 2))
    labels = pd.DataFrame({"mouse": WORDS[:6] * 2, "cue": CUES[:6] * 2}).iloc[ORDER]
    refused("different orders.*one heading", "d.csv", label=saved(labels, "y.csv") + ":cue")
    saved(labels.rename(columns={"mouse": "animal"}), "y.csv")
    assert read_patterns("d.csv", label="y.csv:cue").labels.tolist() == CUES[:6] * 2


def test_a_variable_in_the_plural_names_the_samples():
    np.savez("d.npz", X=X, image_ids=NUMBERS)
    saved(pd.DataFrame({"image_id": NUMBERS, "cue": CUES}).iloc[ORDER], "y.csv")
    assert read_patterns("d.npz", label="y.csv:cue").labels.tolist() == CUES


def test_an_input_that_the_file_of_labels_repeats_is_kept():
    frame = FRAME.assign(session=[1, 2] * 6)
    saved(frame[["session"]].assign(cue=CUES), "y.csv")
    assert np.array_equal(read_patterns(saved(frame), label="y.csv:cue").patterns, frame)


def test_shuffled_row_numbers_are_not_taken_for_an_input():
    refused("'X'.*shuffled row numbers.*--ignore 1", saved(pd.DataFrame({"X": ORDER}).join(FRAME)))
    assert np.array_equal(read_patterns(saved(FRAME.rank())).patterns, FRAME.rank())


def test_a_table_is_long_by_its_column_of_values_and_not_by_its_labels():
    keys = {"animal": np.repeat(list("uvwxyz"), 4), "name": list("pqrs") * 6}
    numbers = pd.DataFrame(gaussian(24, 2), columns=["value", "sd"])
    refused("looks long", saved(numbers.assign(**keys)))
    cells = numbers.add_prefix("peak ").assign(**keys, cue=CUES * 2).rename(columns={"name": "cell"})
    assert read_patterns(saved(cells), label="cue").patterns.shape == (24, 2)


@pytest.mark.parametrize("cell", ["0.5 nan 2", "[True, False]"])
def test_lists_with_gaps_or_truths_are_not_ignored(cell):
    refused("lists of numbers", saved(FRAME.assign(rates=cell)))


def test_fractions_above_counts_may_be_a_header():
    refused("--header", saved(pd.DataFrame(COUNTS[:, :4], columns=[1.1, 1.2, 2.1, 3.1])))


def test_octaves_single_precision_is_a_plain_matrix():
    written("d.txt", "# name: S", "# type: float matrix", "# rows: 2", "# columns: 2", " 0.5 1.5", " 2.5 -1")
    assert read_patterns("d.txt").patterns.tolist() == [[0.5, 1.5], [2.5, -1]]
