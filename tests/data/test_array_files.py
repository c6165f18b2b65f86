"""NumPy, MATLAB, HDF5, safetensors and Matrix Market files."""

import gzip
import io
import pickle
import struct
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy.lib import format as npy
from safetensors.numpy import save_file
from scipy import io as scipy_io
from scipy import sparse
from writers import save_hdf5, save_matlab_73

from capacitas import BadInputError
from capacitas.data.read import read_patterns

X = np.random.default_rng(0).standard_normal((6, 4))
Y = np.array([1, 2, 2, 1, 2, 1])
WORDS = ["cat", "horse", "horse", "cat", "horse", "cat"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


SAVERS = {
    "d.npz": lambda name, arrays: np.savez_compressed(name, **arrays),
    "d.mat": scipy_io.savemat,
    "v7.mat": lambda name, arrays: scipy_io.savemat(name, arrays, do_compression=True),
    "v4.mat": lambda name, arrays: scipy_io.savemat(name, arrays, format="4"),
    "v73.mat": save_matlab_73,
    "d.h5": save_hdf5,
    "d.safetensors": lambda name, arrays: save_file({key: it.copy() for key, it in arrays.items()}, name),
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_only_matrix_is_used_and_several_are_listed(name):
    SAVERS[name](name, {"rates": X, "y": Y, "dt": np.array(0.1)})
    data = read_patterns(name, label="Y")
    assert np.array_equal(data.patterns, X)
    assert data.patterns.flags.c_contiguous
    assert (data.labels.tolist(), data.rows.tolist()) == (Y.tolist(), [1, 2, 3, 4, 5, 6])
    assert "'rates' (6 x 4)" in str(data)
    with pytest.raises(BadInputError, match=r"--label 'z' names no column.*'y' \("):
        read_patterns(name, label="z")
    SAVERS[name](name, {"first": X, "second": X[:, :3]})
    with pytest.raises(BadInputError, match=r"'first' \(6 x 4\), 'second' \(6 x 3\).*--variable"):
        read_patterns(name)
    assert np.array_equal(read_patterns(name, variable="second").patterns, X[:, :3])


@pytest.mark.parametrize("name", SAVERS)
def test_orientation_is_never_guessed(name):
    SAVERS[name](name, {"rates": X.T, "y": Y[:, None]})
    with pytest.raises(BadInputError, match=r"6 values for 4 rows.*--orientation columns"):
        read_patterns(name, groups="y")
    assert np.array_equal(read_patterns(name, groups="y", orientation="columns").patterns, X)
    SAVERS[name](name, {"rates": X[:4], "y": Y[:4]})
    with pytest.raises(BadInputError, match=r"square.*--orientation"):
        read_patterns(name, label="y")
    assert np.array_equal(read_patterns(name, label="y", orientation="rows").patterns, X[:4])


@pytest.mark.parametrize("name", ["d.mat", "v7.mat", "v73.mat"])
@pytest.mark.parametrize("labels", [np.array(WORDS), np.array(WORDS, dtype=object)], ids=["char", "cell"])
def test_matlab_text_structs_and_sparse_matrices(name, labels):
    for arrays in ({"X": sparse.csc_array(X), "y": labels}, {"session": {"X": X, "meta": {"y": labels}}}):
        SAVERS[name](name, arrays)
        data = read_patterns(name, label="y")
        assert np.array_equal(data.patterns, X)
        assert data.labels.tolist() == WORDS


def test_a_matlab_string_array_does_not_hide_the_rest(tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + b"\0" * (-len(content) % 8)

    scipy_io.savemat("d.mat", {"X": X, "y": Y})
    inner = io.BytesIO()
    scipy_io.savemat(inner, {"a": np.ones((6, 1), np.uint32)})
    names = b"".join(element(1, it) for it in (b"names", b"MCOS", b"string"))
    with (tmp_path / "d.mat").open("ab") as file:
        file.write(element(14, element(6, struct.pack("<II", 17, 0)) + names + inner.getvalue()[128:]))
    data = read_patterns("d.mat", label="y")
    assert np.array_equal(data.patterns, X)
    assert data.ignored == (("names", "a variable, 1, a MATLAB string"),)
    with pytest.raises(BadInputError, match=r"'names' is a MATLAB string.*cellstr"):
        read_patterns("d.mat", label="names")


@pytest.mark.parametrize("kind", ["float32", ">f4", "int16", "bool"])
def test_arrays_keep_their_type(kind):
    np.save("d.npy", np.asfortranarray(np.c_[X * 9, Y - 1].astype(kind)))
    data = read_patterns("d.npy", label="last")
    assert data.patterns.dtype == np.dtype(kind).newbyteorder("=")
    assert np.array_equal(data.patterns, (X * 9).astype(kind))
    assert np.array_equal(data.signs(), 2 * Y - 3)


def test_more_axes_are_flattened_on_request():
    np.save("d.npy", X.reshape(6, 2, 2))
    with pytest.raises(BadInputError, match=r"6 x 2 x 2.*--flatten"):
        read_patterns("d.npy")
    assert np.array_equal(read_patterns("d.npy", flatten=True).patterns, X)
    save_matlab_73("d.mat", {"X": X.T.reshape(2, 2, 6)})
    assert np.array_equal(read_patterns("d.mat", flatten=True, orientation="columns").patterns, X)


def test_bad_cells_are_named_as_the_file_has_them():
    np.save("d.npy", np.where(X[4, 1] == X, np.inf, X).T)
    with pytest.raises(BadInputError, match="column 5, row 2 holds inf"):
        read_patterns("d.npy", orientation="columns")
    assert np.array_equal(read_patterns("d.npy", orientation="columns", drop="columns").patterns, np.delete(X, 4, 0))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_scipys_sparse_files(layout):
    sparse.save_npz("d.npz", sparse.csr_matrix(X * (X > 0)).asformat(layout))
    assert np.array_equal(read_patterns("d.npz").patterns, X * (X > 0))


def test_a_sparse_matrix_of_zeros_and_an_array_of_structs_in_matlab_73():
    save_matlab_73("d.mat", {"A": sparse.csc_array((2, 3))})
    assert read_patterns("d.mat").patterns.tolist() == [[0, 0, 0]] * 2
    save_matlab_73("d.mat", {"X": X, "trials": {"stim": np.array(WORDS, dtype=object)}})
    with h5py.File("d.mat", "r+") as file:
        del file["trials/stim"].attrs["MATLAB_class"]  # As in the fields of an array of structs.
        file["pointers"] = file["trials/stim"][()]
    assert read_patterns("d.mat", label="trials.stim").labels.tolist() == WORDS
    with pytest.raises(BadInputError, match="references"):
        read_patterns("d.mat", label="pointers")


@pytest.mark.parametrize("kind", [bfloat16, float8_e4m3fn, float8_e5m2])
def test_short_floats(kind):
    save_file({"acts": X.astype(kind), "y": Y}, "d.safetensors")
    assert np.array_equal(read_patterns("d.safetensors", label="y").patterns, X.astype(kind).astype(np.float32))
    np.save("d.npy", X.astype(kind))
    np.savez("d.npz", X=X.astype(kind), y=Y)
    for name in ("d.npy", "d.npz"):
        with pytest.raises(BadInputError, match=r"bfloat16 and float8.*float32"):
            read_patterns(name, label="y")


@pytest.mark.parametrize("form", [np.asarray, np.transpose, lambda it: 2 * it - 1, sparse.csc_array])
def test_one_hot_labels(form):
    scipy_io.savemat("d.mat", {"X": X, "Y": form(np.eye(2)[Y - 1]), "tags": form(np.ones((6, 2)))})
    assert np.array_equal(read_patterns("d.mat", variable="X", label="Y").signs(), 2 * Y - 3)
    with pytest.raises(BadInputError, match="one-hot with a single 1"):
        read_patterns("d.mat", variable="X", label="tags")


@pytest.mark.parametrize(
    "arrays",
    [
        {f"image{n}": it for n, it in enumerate(X)},
        {f"image{n}": it for n, it in enumerate(X)} | {"settings": np.eye(2)},
        {f"image{n}": it.reshape(2, 2) for n, it in enumerate(X)},
        {"images": np.fromiter(X, object)},
    ],
)
def test_a_variable_for_each_pattern_must_be_stacked(arrays):
    scipy_io.savemat("d.mat", arrays)
    with pytest.raises(BadInputError, match="stack them"):
        read_patterns("d.mat")


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("d.mat", b"# name: X\n# type: matrix\n# rows: 1\n# columns: 2\n 1 2\n", "Octave's text.*-v7"),
        ("d.mat", gzip.compress(b"Octave-1-L\0\1\0\0\0X", mtime=0), "Octave's binary.*-v7"),
        ("d.mat", b" 1.0e+00 2.0e+00\n" * 9, "--file-type text"),
        ("d.RData", b"BZh91AY&SY", "R's own.*write.csv"),
        ("d.rds", b"\xfd7zXZ\0", "R's own.*write.csv"),
        ("d.dat", b"A\n3\n262658\n197888\n5\nUTF-8\n", "R's own"),
        ("d.csv", b"1,2,cat\n3,5,cat\x1a", "Ctrl-Z"),
        ("d.csv.zst", b"\x28\xb5\x2f\xfd\0", "zstd.*unzstd"),
        ("d.mtx", b"%%MatrixMarket vector coordinate real general\n2 1\n1 1.5\n", "row 3|reader stopped"),
        ("d.mtx", b"%%MatrixMarket matrix array real general\n%metadata_json: {}\n1 1\n1\n", "--orientation columns"),
        ("d.npy", b"\x93NUMPY\x09\0\2\0\0\0{}", "reader stopped.*save the numbers"),
    ],
)
def test_what_is_not_read_is_named_and_not_called_damaged(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInputError, match=advice) as caught:
        read_patterns(name)
    assert "damaged" not in str(caught.value)


def test_compression_that_the_library_lacks_is_named(tmp_path):
    with zipfile.ZipFile("d.npz", "w") as archive:
        archive.writestr("X.npy", b"\x28\xb5\x2f\xfd")
        archive.filelist[0].compress_type = 93
    with pytest.raises(BadInputError, match="zstd"):
        read_patterns("d.npz")
    with h5py.File("d.h5", "w") as file:
        dataset = file.create_dataset("X", (6, 4), float, chunks=(6, 4), compression=399, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), b"packed")
    with pytest.raises(BadInputError, match=r"filter 399.*hdf5plugin"):
        read_patterns("d.h5")


def test_octaves_hdf5_is_not_read_transposed(tmp_path):
    save_hdf5("d.h5", {"X/value": X.T, "X/type": b"matrix"})
    with h5py.File("d.h5", "r+") as file:
        file["X"].attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    with pytest.raises(BadInputError, match=r"Octave.*-v7"):
        read_patterns((tmp_path / "d.h5").rename("d.mat"))


def test_a_file_that_another_process_is_writing(monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    save_hdf5("d.h5", {"X": X})
    script = "import h5py, sys; file = h5py.File('d.h5', 'r+'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(BadInputError, match=r"locked.*close it"):
            read_patterns("d.h5")
    assert np.array_equal(read_patterns("d.h5").patterns, X)


def test_matrix_market_with_plus_signs(tmp_path):
    (tmp_path / "d.mtx").write_text("%%MatrixMarket matrix array real general\n2 2\n+1.5\n+.5\n-2\n +2.5E+01\n")
    assert read_patterns("d.mtx").patterns.tolist() == [[1.5, -2], [0.5, 25]]


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("matrix", [X * (X > 0), X.T @ X, np.int64(4 * X)], ids=["real", "symmetric", "integer"])
def test_matrix_market(tmp_path, matrix, form):
    scipy_io.mmwrite("d.mtx", form(matrix), comment="mine", precision=17)
    (tmp_path / "d.txt.gz").write_bytes(gzip.compress((tmp_path / "d.mtx").read_bytes().replace(b"\n", b"\r\n")))
    assert np.array_equal(read_patterns("d.mtx").patterns, matrix)
    assert np.array_equal(read_patterns("d.txt.gz", orientation="columns").patterns, matrix.T)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("coordinate real general\n2 2 1\n1 1 1,5", "row 3 is not an entry"),
        ("coordinate integer general\n2 2 1\n1 1 1.5", "row 3 is not an entry"),
        ("coordinate real general\n2 2 2\n1 1 1", "cut short"),
        ("coordinate real general\n999999 999999 1\n1 1 1", "limit"),
        ("array real symmetric\n2 2\n1\n2", "cut short"),
        ("array real general\n0 0", "cannot be 0 x 0"),
        ("array real symmetric\n1 2\n1\n2", "cannot be 1 x 2"),
    ],
)
def test_bad_matrix_market(tmp_path, text, advice):
    (tmp_path / "d.mtx").write_text("%%MatrixMarket matrix " + text)
    with pytest.raises(BadInputError, match=advice):
        read_patterns("d.mtx")


def test_anndatas_categories_and_masks():
    codes, mask = np.int8([0, 1, 1, 0, -1, 0]), np.arange(6) == 2
    arrays = {"kind/codes": codes, "kind/categories": ["cat", "horse"], "n/values": Y, "n/mask": mask, "old": codes}
    save_hdf5("d.h5ad", {"X": X} | {f"obs/{key}": value for key, value in arrays.items()})
    with h5py.File("d.h5ad", "r+") as file:
        file["obs/kind"].attrs["encoding-type"] = "categorical"
        file["obs/n"].attrs["encoding-type"] = "nullable-integer"
        file["obs/old"].attrs["categories"] = file["obs/kind/categories"].ref
    for label, row in (("kind", 5), ("obs/kind/codes", 5), ("old", 5), ("n", 3), ("obs/n/values", 3)):
        with pytest.raises(BadInputError, match=rf"row {row} has no label.*--drop rows"):
            read_patterns("d.h5ad", label=label)
    assert read_patterns("d.h5ad", label="kind", drop="rows").labels.tolist() == WORDS[:4] + WORDS[5:]
    assert read_patterns("d.h5ad", label="n", drop="rows").labels.tolist() == np.delete(Y, 2).tolist()


def test_stored_scales_and_offsets_are_applied():
    counts, gains = np.uint16(1000 + 100 * X), np.array([1, 2, 4, 8])
    save_hdf5("d.nwb", {"series/data": counts, "series/channel_conversion": gains, "packed": counts})
    with h5py.File("d.nwb", "r+") as file:
        file["series/data"].attrs.update(conversion=np.float32(0.001), offset=-1.0)
        file["packed"].attrs.update(scale_factor=[0.5], add_offset=[3], _FillValue=[counts[0, 0]])
    assert np.array_equal(read_patterns("d.nwb", variable="data").patterns, counts * gains * 0.001 - 1)
    assert np.array_equal(read_patterns("d.nwb", variable="packed", drop="rows").patterns, counts[1:] / 2 + 3)


@pytest.mark.parametrize("group", ["matrix", "GRCh38"])
def test_a_10x_matrix_has_a_pattern_for_each_cell(group):
    counts = np.int32(np.abs(3 * X))
    genes = sparse.csc_array(counts.T)
    parts = {"data": genes.data, "indices": genes.indices, "indptr": genes.indptr, "shape": genes.shape}
    parts |= {"barcodes": WORDS, "features/name": list("abcd")}
    save_hdf5("d.h5", {f"{group}/{key}": value for key, value in parts.items()})
    data = read_patterns("d.h5", label="barcodes")
    assert np.array_equal(data.patterns, counts)
    assert data.labels.tolist() == WORDS


def test_records_and_nested_paths():
    records = np.rec.fromarrays([*X.T, np.array(WORDS, "S")], names="a,b,c,d,kind")
    np.save("d.npy", records)
    save_hdf5("d.h5", {"run/table": records})
    save_hdf5("e.h5", {"run/layer1/X": X, "run/layer2/X": -X, "run/kind": WORDS})
    for name, options in (("d.npy", {}), ("d.h5", {}), ("e.h5", {"variable": "/run/layer1/X"})):
        data = read_patterns(name, label="kind", **options)
        assert np.array_equal(data.patterns, X)
        assert data.labels.tolist() == WORDS
    with pytest.raises(BadInputError, match="may mean 'run/layer1/X'"):
        read_patterns("e.h5", variable="X")


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("\n".join(WORDS), ""),
        ("\n".join(["animal", *WORDS]), ""),
        (",".join(WORDS), ""),
        ("\n".join([",0", *(f"{n},{it}" for n, it in enumerate(WORDS))]), ""),
        ("\n".join(["trial;animal", *(f"{n};{it}" for n, it in enumerate(WORDS))]), ":Animal"),
    ],
)
def test_labels_in_a_text_file(tmp_path, text, suffix):
    np.save("d.npy", X)
    (tmp_path / "y.csv").write_text(text)
    assert read_patterns("d.npy", groups="y.csv" + suffix).groups.tolist() == WORDS


def test_labels_in_other_files(tmp_path):
    np.save("d.npy", X)
    np.save("y.npy", Y)
    np.savez("y.npz", y=Y, other=Y + 1)
    np.savetxt("y.txt", Y)
    for name in (tmp_path / "y.npy", "y.npz:y", "y.txt"):
        assert read_patterns("d.npy", label=name).labels.tolist() == Y.tolist()
    (tmp_path / "y.txt").write_text("class 1\nclass 2\n" * 3)
    assert read_patterns("d.npy", label="y.txt").labels.tolist() == ["class 1", "class 2"] * 3
    for text, advice in (("y\n1\n2\n1\n2\n1", "5 values for 6 rows"), ("0\n1\n0\n1\n0\n1\n1", "one row more")):
        (tmp_path / "y.txt").write_text(text)
        with pytest.raises(BadInputError, match=advice):
            read_patterns("d.npy", label="y.txt")


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_nothing_is_unpickled(tmp_path):
    np.save("d.npy", np.array([[Trap()] * 2] * 2))
    np.savez("d.npz", X=X, y=np.array([Trap()] * 6))
    for name in ("d.pkl", "d.csv"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    for name in ("d.pt", "torch.bin"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("archive/data.pkl", pickle.dumps(Trap()))
    for name in ("d.npy", "d.npz", "d.pkl", "d.csv", "d.pt", "torch.bin"):
        with pytest.raises(BadInputError, match="pickle"):
            read_patterns(name, label="y")
    assert not (tmp_path / "sprung").exists()


def test_hdf5_never_reaches_into_other_files(tmp_path):
    save_hdf5("other.h5", {"X": X})
    (tmp_path / "raw").write_bytes(X.tobytes())
    layout = h5py.VirtualLayout(X.shape, float)
    layout[:] = h5py.VirtualSource("other.h5", "X", X.shape)
    with h5py.File("d.h5", "w") as file:
        file["link"], file["soft"], file["loop"] = h5py.ExternalLink("other.h5", "X"), h5py.SoftLink("/link"), file
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("outside", X.shape, float, external="raw")
    for variable in ("link", "soft", "virtual", "outside"):
        with pytest.raises(BadInputError, match="another file"):
            read_patterns("d.h5", variable=variable)


def test_declared_sizes_are_refused_before_allocating(tmp_path):
    def header(shape):
        file = io.BytesIO()
        npy.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
        return file.getvalue()

    huge = (10**6, 10**6)
    (tmp_path / "d.npy").write_bytes(header(huge))
    with zipfile.ZipFile("d.npz", "w") as archive:
        archive.writestr("X.npy", header(huge))
    with h5py.File("d.h5", "w") as file:
        file.create_dataset("X", huge, float, chunks=(10, 10))
    tall = sparse.csc_array((10**9, 10))
    scipy_io.savemat("d.mat", {"X": tall})
    scipy_io.savemat("struct.mat", {"s": {"X": tall}})
    sparse.save_npz("sparse.npz", tall)
    for name in ("d.npy", "d.npz", "d.h5", "d.mat", "struct.mat", "sparse.npz"):
        with pytest.raises(BadInputError, match="limit of 500,000,000 entries"):
            read_patterns(name)
    (tmp_path / "d.npy").write_bytes(header((10**4, 10**4)))
    with pytest.raises(BadInputError, match="cut short"):
        read_patterns("d.npy")


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_cut_short_gives_one_line(tmp_path, name):
    SAVERS[name](name, {"y": Y, "X": X})
    whole = (tmp_path / name).read_bytes()
    for length in (0, 3, 100, len(whole) // 2, len(whole) - 9):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(BadInputError, match=rf"\A{name}: .*\Z"):
            read_patterns(name, label="y")


def test_a_damaged_type_code_does_not_reach_scipy(tmp_path):
    scipy_io.savemat("d.mat", {"s": {"X": X}})
    whole = (tmp_path / "d.mat").read_bytes()
    (tmp_path / "d.mat").write_bytes(whole.replace(struct.pack("<II", 9, X.nbytes), struct.pack("<II", 99, X.nbytes)))
    with pytest.raises(BadInputError, match="damaged"):
        read_patterns("d.mat")


def test_names_that_mislead(tmp_path):
    np.save("d.npy", X)
    (tmp_path / "d.npy").rename("d.csv")
    with pytest.raises(BadInputError, match="--file-type npy"):
        read_patterns("d.csv")
    assert np.array_equal(read_patterns("d.csv", file_type="npy").patterns, X)
    assert np.array_equal(read_patterns((tmp_path / "d.csv").rename("d.out")).patterns, X)
    for name, advice in (("absent.csv", "No such file"), (".", "folder")):
        with pytest.raises(BadInputError, match=advice):
            read_patterns(name)


@pytest.mark.parametrize(
    ("array", "advice"), [(X * 1j, "complex"), (X[0], "two axes"), (X[:0], "no numbers"), (X.astype(str), "text")]
)
def test_arrays_that_are_no_patterns(array, advice):
    np.save("d.npy", array)
    with pytest.raises(BadInputError, match=advice):
        read_patterns("d.npy")
