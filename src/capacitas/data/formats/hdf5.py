"""HDF5 files, with the conventions of MATLAB 7.3, AnnData, NWB and 10x. No other file is ever opened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from capacitas.data.cells import text_of
from capacitas.data.formats.netcdf import is_netcdf, netcdf_values
from capacitas.data.formats.source import Source
from capacitas.data.limits import check_shape
from capacitas.data.variables import Variable, cell_array, contents_of, matlab_object, refused
from capacitas.errors import BadInputError

_MOST_ENTRIES = 100_000
_ELSEWHERE = "is kept in another file, which is never opened; give that file itself"
_LOCKED = (
    "it is locked, or marked as open for writing; close it in the program that has it open, "
    "or run h5clear -s on it if that program crashed"
)
_TEN_X = "In this 10x Genomics matrix, a row is a cell and a column is a feature."
_MATLAB_NUMBERS = {"double", "single", "logical"} | {f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}


def hdf5(source: Source) -> list[Variable]:
    """Every dataset, by its path. MATLAB's are turned back to the shape that they have in MATLAB."""
    try:
        file = source.enter_context(h5py.File(source.path, "r"))
    except OSError as failure:
        if any(words in str(failure) for words in ("unable to lock", "already open for write")):
            raise BadInputError(_LOCKED) from failure
        if "truncated file" in str(failure):
            raise EOFError("it is shorter than it declares") from failure
        raise
    return list(_group(source, "", file, {file.id}))


def _group(source: Source, name: str, group: Any, seen: set[Any]) -> Iterator[Variable]:
    encoding = _attribute(group, "encoding-type") or _attribute(group, "h5sparse_format")
    parts: tuple[str, ...] = ()
    if "OCTAVE_NEW_FORMAT" in group.attrs:
        # Its matrices would come out transposed.
        raise BadInputError("it is in Octave's own HDF5 layout; save it with save -v7")
    if "pandas_type" in group.attrs:
        # Its columns are spread over blocks by type, so any one block would be only a part of the table.
        yield refused(name, (), "records", "is a data frame in pandas' own layout; save it with to_parquet or to_csv")
        return
    if "MATLAB_sparse" in group.attrs:
        shape = (int(group.attrs["MATLAB_sparse"]), len(_member(group, "jc")) - 1)
        yield _sparse(name, group, "csc", shape, parts := ("data", "ir", "jc"))
    elif encoding[:3] in ("csr", "csc"):
        shape = tuple(group.attrs.get("shape", group.attrs.get("h5sparse_shape")))
        yield _sparse(name, group, encoding[:3], shape, parts := ("data", "indices", "indptr"))
    elif {"barcodes", "data", "indices", "indptr", "shape"} <= set(group):
        # 10x Genomics has a column for each cell, so the same three arrays read by rows give cells x features.
        shape, parts = tuple(_read(_member(group, "shape"))[1::-1].tolist()), ("data", "indices", "indptr", "shape")
        yield replace(_sparse(name, group, "csr", shape, parts), note=_TEN_X)
    elif encoding == "categorical":
        codes, names = (_member(group, key) for key in ("codes", "categories"))
        yield Variable(name, codes.shape, "categories", partial(_categories, codes, names))
        parts = ("codes", "categories")
    elif encoding.startswith("nullable"):
        yield _dataset(source, name, _member(group, "values"))
        parts = ("values", "mask")

    prefix = name + ("." if _attribute(group, "MATLAB_class") else "/") if name else ""
    for key in group:
        link = group.get(key, getlink=True)
        if isinstance(link, h5py.ExternalLink):
            yield refused(prefix + key, (), "a link to another file", _ELSEWHERE)
        # A soft link is a second name for something that the walk reaches anyway, or a way to an external link.
        if not isinstance(link, h5py.HardLink) or key in ("#refs#", "#subsystem#") or (item := group[key]).id in seen:
            continue
        seen.add(item.id)
        if len(seen) > _MOST_ENTRIES:
            raise BadInputError(f"it has more groups and datasets than the limit of {_MOST_ENTRIES:,}")
        if isinstance(item, h5py.Dataset):
            if not _attribute(item, "NAME").startswith("This is a netCDF dimension but not"):
                name_in_netcdf = prefix + key.removeprefix("_nc4_non_coord_")
                yield replace(_dataset(source, name_in_netcdf, item), is_part=key in parts)
        elif isinstance(item, h5py.Group):
            yield from _group(source, prefix + key, item, seen)


def _dataset(source: Source, name: str, dataset: Any) -> Variable:
    shape, matlab_class = dataset.shape, _attribute(dataset, "MATLAB_class")
    if shape is None or dataset.attrs.get("MATLAB_empty"):
        return Variable(name, (0,), "empty", lambda: np.empty(0))
    if h5py.check_ref_dtype(dataset.dtype):
        if matlab_class != "cell" and _attribute(dataset.parent, "MATLAB_class") != "struct":
            return refused(name, shape, "references", "holds references to other parts of the file, and no values")
        shapes = (getattr(dataset.file[it], "shape", None) or () for it in _read(dataset).flat[:100] if it)
        return cell_array(name, shape[::-1], shapes, partial(_cells, source, name, dataset))
    if not matlab_class:
        kind = dataset.dtype
        if kind == "S1" and is_netcdf(dataset):
            shape = shape[:-1] or shape  # netCDF spells each string along the last axis.
        return Variable(name, shape, contents_of(kind), partial(_values, source, dataset), kind.itemsize)
    if matlab_class == "char":
        return Variable(name, shape[-1:], "text", partial(_strings, dataset))
    if matlab_class not in _MATLAB_NUMBERS:
        return matlab_object(name, matlab_class)
    if dataset.dtype.names:
        return refused(name, shape[::-1], "complex numbers", "holds complex numbers, and patterns are real")
    return Variable(name, shape[::-1], "numbers", lambda: _read(dataset).T, dataset.dtype.itemsize)


def _values(source: Source, dataset: Any) -> NDArray[Any]:
    """What the stored numbers stand for, with NaN or None where they stand for nothing."""
    if is_netcdf(dataset) and not dataset.dtype.names:
        _check(dataset)
        values = netcdf_values(source, dataset)
        return _without(np.ma.getdata(values), np.ma.getmask(values))
    values, group, key = _read(dataset), dataset.parent, dataset.name.rpartition("/")[2]
    encoding = _attribute(group, "encoding-type")
    if isinstance(categories := dataset.attrs.get("categories"), h5py.Reference):
        return _categories(dataset, dataset.file[categories])
    if (encoding, key) == ("categorical", "codes"):
        return _without(values, values < 0)
    if encoding.startswith("nullable") and key == "values":
        return _without(values, _read(_member(group, "mask")).astype(bool))
    if key == "data" and "channel_conversion" in group:
        gains = _read(_member(group, "channel_conversion")).astype(float)
        values = values * gains.reshape(-1, *[1] * (values.ndim - 2))
        source.notes.append(f"NWB's channel_conversion was applied to {dataset.name!r}.")
    if key == "data" and "conversion" in dataset.attrs:
        # By way of text, so that 0.001 in float32 is 0.001.
        scale, offset = (
            np.asarray(dataset.attrs.get(it, 0)).astype(str).astype(float) for it in ("conversion", "offset")
        )
        if np.any(scale != 1) or np.any(offset != 0):
            source.notes.append(f"NWB's conversion and offset were applied to {dataset.name!r}.")
            return values.astype(float) * scale + offset
    return values


def _without(values: NDArray[Any], is_missing: Any) -> NDArray[Any]:
    gap: Any = np.nan if values.dtype.kind in "iuf" else None
    return np.where(is_missing, gap, values) if is_missing.any() else values


def _categories(codes: Any, names: Any) -> NDArray[Any]:
    """The code -1 is a missing value. The names may be a group of values and mask themselves."""
    names = _member(names, "values") if isinstance(names, h5py.Group) else names
    return np.array([*_read(names).tolist(), None], dtype=object)[_read(codes)]


def _read(dataset: Any) -> NDArray[Any]:
    _check(dataset)
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if code > h5py.h5z.FILTER_RESERVED and code != h5py.h5z.FILTER_LZF:
            # It is too large to require.
            with suppress(ImportError):
                import_module("hdf5plugin")
        if not h5py.h5z.filter_avail(code):
            raise BadInputError(
                f"{dataset.name!r} is compressed by HDF5's filter {code} ({text_of(name)[:40] or 'unnamed'}), "
                "which is not installed; pip install hdf5plugin, or save it with gzip compression"
            )
    return np.asarray(dataset[()])


def _check(dataset: Any) -> None:
    if dataset.is_virtual or dataset.external:
        raise BadInputError(f"{dataset.name!r} {_ELSEWHERE}")
    for shape in (dataset.shape, dataset.chunks or ()):
        check_shape(repr(dataset.name), shape, dataset.dtype.itemsize)
    if dataset.size and not dataset.id.get_storage_size():
        raise BadInputError(f"{dataset.name!r} was declared, but nothing was ever written to it")


def _member(group: Any, key: str) -> Any:
    if not isinstance(group.get(key, getlink=True), h5py.HardLink):
        raise BadInputError(f"{group.name!r} has no {key!r} of its own")
    return group[key]


def _sparse(name: str, group: Any, layout: str, shape: tuple[int, ...], keys: tuple[str, ...]) -> Variable:
    def fetch() -> Any:
        starts = _read(_member(group, keys[2])).astype(np.int64)
        # MATLAB leaves out the arrays of a matrix that is all zeros.
        data, indices = (_read(_member(group, key)) if starts.any() else np.empty(0) for key in keys[:2])
        return getattr(sparse, f"{layout}_array")((data, indices.astype(np.int64), starts), shape=shape)

    return Variable(name, shape, "numbers", fetch, is_sparse=True)


def _strings(dataset: Any) -> NDArray[Any]:
    """The rows of a char matrix, which are UTF-16."""
    rows = np.atleast_2d(_read(dataset).T).astype("<u2")
    return np.array([row.tobytes().decode("utf-16-le", "replace").rstrip("\0") for row in rows])


def _cells(source: Source, name: str, dataset: Any) -> NDArray[Any]:
    def contents(item: Any) -> Variable:
        if isinstance(item, h5py.Dataset) and not h5py.check_ref_dtype(item.dtype):
            return _dataset(source, name, item)
        if "MATLAB_sparse" not in item.attrs:
            raise BadInputError(f"{name!r} has structs or cell arrays in its cells; save one matrix or value per cell")
        return next(_group(source, name, item, set()))

    cells = [contents(dataset.file[reference]) for reference in _read(dataset).flat]
    check_shape(f"the cell array {name!r}", (sum(np.prod(cell.shape, dtype=float) for cell in cells),))
    return np.fromiter((cell.load() for cell in cells), object).reshape(dataset.shape).T


def _attribute(item: Any, key: str) -> str:
    return text_of(item.attrs.get(key))
