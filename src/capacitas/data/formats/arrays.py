"""Files of bare arrays: NumPy's, safetensors and Matrix Market. Nothing is ever unpickled."""

import io
import math
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray
from scipy import sparse
from scipy.io import mminfo, mmread

from capacitas.data.cells import PLAIN_NUMBER
from capacitas.data.formats.source import Source
from capacitas.data.limits import check_bytes, check_shape
from capacitas.data.variables import UNTYPED, Variable, contents_of, refused
from capacitas.errors import BadInputError

_LARGEST_LOADED = 2**24
_FLOAT8 = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_PICKLED = (
    "holds pickled Python objects, which are never loaded since they can run code; "
    "save np.array(numbers, dtype=float) and np.array(labels, dtype=str)"
)


def npy(source: Source) -> list[Variable]:
    """The one array, without a name."""
    found, request = _npy("", source.open, size := source.path.stat().st_size), source.request
    if request.as_layer and not request.manifolds and found.holds == "numbers" and size > _LARGEST_LOADED:
        # NumPy refuses to map a file that is cut short.
        mapped = np.load(source.path, mmap_mode="r", allow_pickle=False)
        # Flattening any other array would copy it.
        if mapped.ndim == 2 or (mapped.flags.c_contiguous and not request.is_turned):
            return [replace(found, fetch=lambda: mapped, is_mapped=True)]
    return [found]


def npz(source: Source) -> list[Variable]:
    """The arrays, or the one matrix that `scipy.sparse.save_npz` wrote."""
    archive = zipfile.ZipFile(source.open())
    members = {it.filename[:-4]: it for it in archive.infolist() if it.filename.endswith(".npy")}
    found = {name: _npy(name, partial(archive.open, it), it.file_size) for name, it in members.items()}
    if not ({"format", "shape", "data"} <= found.keys() and found.keys() & {"indptr", "row", "coords", "offsets"}):
        return list(found.values())
    for part in found.values():
        check_shape(part.title, part.shape, part.entry_bytes)
    shape = tuple(found["shape"].load()[:32])
    return [Variable("", shape, "numbers", partial(sparse.load_npz, source.path), is_sparse=True)]


def safetensors(source: Source) -> list[Variable]:
    """Every tensor, by its name."""
    import ml_dtypes
    from safetensors import deserialize, safe_open

    def fetch(name: str) -> NDArray[Any]:
        kind = file.get_slice(name).get_dtype()
        if kind in _FLOAT8:
            # The library gives these to NumPy only as bytes, and only from the whole file.
            check_bytes("a file with float8 tensors", source.path.stat().st_size)
            raw = dict(deserialize(source.path.read_bytes()))[name]
            return (
                np.frombuffer(raw["data"], getattr(ml_dtypes, _FLOAT8[kind])).reshape(raw["shape"]).astype(np.float32)
            )
        if re.match(r"F[468](_|$)", kind):
            raise BadInputError(f"{name!r} has the type {kind}, which is not read; save it as float32")
        tensor = file.get_tensor(name)
        return tensor.astype(np.float32) if kind == "BF16" else tensor

    file = source.enter_context(safe_open(source.path, "numpy"))
    shapes = {name: tuple(file.get_slice(name).get_shape()) for name in list(file.keys())}
    return [Variable(name, shape, "numbers", partial(fetch, name)) for name, shape in shapes.items()]


def mtx(source: Source) -> list[Variable]:
    """The one matrix, without a name."""
    banner, found = re.subn(r"(?i)^\s*%+\s*MatrixMarket", "%%MatrixMarket", source.lines[0])
    if not found:
        raise BadInputError("it has no %%MatrixMarket line; if it is a plain table, give --file-type text")
    if source.request.orientation is None and any(it.startswith("%metadata_json") for it in source.lines[:3]):
        raise BadInputError(
            "10x Genomics has a column for each cell; give --orientation columns, or rows for the genes"
        )
    body = [(number, line) for number, line in enumerate(source.lines, 1) if line.strip()[:1] not in ("", "%")]
    # SciPy takes no plus sign before a number.
    content = re.sub(rb"(?<=\s)\+(?=[\d.])", b"", "\n".join([banner, *(line for _, line in body), ""]).encode())
    rows, columns, entries, layout, field, symmetry = mminfo(io.BytesIO(content))
    check_shape("its list of entries", (entries,))
    # SciPy crashes on these sizes, and reads a number as far as it can, so that 1,5 and 1D+02 would both be 1.
    if not rows * columns or (symmetry != "general" and rows != columns):
        raise BadInputError(f"a {symmetry} matrix cannot be {rows} x {columns}")
    value = {"pattern": "", "integer": r"[-+]?\d+", "complex": ".*"}.get(field, rf"({PLAIN_NUMBER.pattern}|nan|-?inf)")
    entry = re.compile((r"\d+\s+\d+(\s+|$)" if layout == "coordinate" else "") + value, re.IGNORECASE)
    if row := next((number for number, line in body[1:] if not entry.fullmatch(line.strip())), None):
        raise BadInputError(f"row {row} is not an entry of a matrix in {layout} form with {field} values")
    # SciPy would fill up a triangle that is cut short with zeros.
    if layout == "array" and symmetry != "general":
        entries = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    if len(body) - 1 != entries:
        raise BadInputError(f"it is cut short or was edited: it declares {entries:,} entries and has {len(body) - 1:,}")
    fetch = partial(mmread, io.BytesIO(content), spmatrix=False)
    return [Variable("", (rows, columns), "numbers", fetch, is_sparse=layout == "coordinate")]


def _npy(name: str, opened: Callable[[], Any], size: int) -> Variable:
    with opened() as file:
        is_first = npy_format.read_magic(file) == (1, 0)
        try:
            shape, _, kind = (npy_format.read_array_header_1_0 if is_first else npy_format.read_array_header_2_0)(file)
        except ValueError as failure:
            # NumPy saves some of ml_dtypes' types under a name that it cannot read back.
            if "not a valid dtype" not in str(failure):
                raise
            return refused(name, (), "raw bytes", UNTYPED)
    if kind.hasobject:
        return refused(name, shape, "Python objects", _PICKLED)

    def fetch() -> NDArray[Any]:
        if math.prod(shape) * kind.itemsize > size:
            raise BadInputError("it is cut short: it holds fewer numbers than it declares")
        return npy_format.read_array(opened(), allow_pickle=False)

    return Variable(name, shape, contents_of(kind), fetch, kind.itemsize)
