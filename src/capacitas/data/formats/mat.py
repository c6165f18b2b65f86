"""MATLAB's .mat files. Those of version 7.3 are HDF5."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from scipy.io import matlab

from capacitas.data.formats.source import Source
from capacitas.data.limits import check_bytes, check_shape
from capacitas.data.variables import Variable, cell_array, contents_of, matlab_object
from capacitas.errors import BadInputError

Declared = tuple[str, tuple[int, ...], str]
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CLASSES = {1: "cell", 2: "struct", 3: "object", 4: "char", 5: "sparse", 16: "object function", 17: "opaque"}
_COMPLEX_FLAG = 0x800
_START = 2**16
_DEEPEST = 8


def mat(source: Source) -> list[Variable]:
    """The variables, and the fields of structs under names such as session.rates."""
    file: Any = source.open()
    version = matlab.matfile_version(file)[0]
    if version == 2:
        from capacitas.data.formats.hdf5 import hdf5

        return hdf5(source)
    listing = list(_declared(file)) if version else matlab.whosmat(file)
    return [found for name, shape, kind in listing if name for found in _variables(file, name, shape, kind)]


def _variables(file: Any, name: str, shape: tuple[int, ...], kind: str) -> Iterator[Variable]:
    def load() -> Any:
        file.seek(0)
        return matlab.loadmat(file, variable_names=[name])[name]

    if kind in ("struct", "cell", "char"):
        yield from _fields(name, load(), depth=0)
    elif kind.startswith("object"):
        yield matlab_object(name, kind.split()[-1])
    else:
        yield Variable(name, shape, "numbers", load, is_sparse=kind == "sparse")


def _fields(name: str, value: Any, depth: int) -> Iterator[Variable]:
    if isinstance(value, matlab.MatlabOpaque | matlab.MatlabObject | matlab.MatlabFunction):
        yield matlab_object(name, "object")
    elif value.dtype.names and depth < _DEEPEST:
        # In an array of structs, each field is as a cell array.
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item() if value.size == 1 else value[field], depth + 1)
    elif value.dtype.kind == "O":
        yield cell_array(name, value.shape, map(np.shape, value.flat), lambda: value)
    else:
        yield Variable(name, value.shape, contents_of(value.dtype), lambda: value)


def _declared(file: BinaryIO) -> Iterator[Declared]:
    """The variables in a version 5 file's tags. Raises if one is damaged, or what must be loaded is past the limits.

    SciPy crashes the interpreter on a damaged type code, and lists neither objects nor the sizes in a struct or a cell.
    """
    file.seek(0)
    order = "<" if file.read(128).endswith(b"IM") else ">"
    while tag := file.read(8):
        (kind, size), start = _words(tag, order), file.tell()
        if kind == _COMPRESSED:
            content = zlib.decompressobj().decompress(file.read(min(size, _START)), _START)
            _, length, _, _, flags = _words(content[:20], order)
            # The tags of a real, full matrix are all at its start.
            if flags & 0xFF in _CLASSES or flags & _COMPLEX_FLAG:
                check_bytes("a variable", length)
                file.seek(start)
                content = zlib.decompressobj().decompress(file.read(size), length + 8)
            yield _matrix(io.BytesIO(content), order)
        else:
            file.seek(start - 8)
            yield _matrix(file, order)
        file.seek(start + size)


def _matrix(file: BinaryIO, order: str, *, is_nested: bool = False) -> Declared:
    def element() -> bytes:
        """The next element's contents; of a long one, only the start."""
        kind, size = _words(tag := file.read(8), order)
        if kind & 0xFFFF not in _DATA_TYPES:
            raise BadInputError(f"it is damaged: .mat files have no type of data {kind & 0xFFFF}")
        if kind >> 16:  # A short element lies within its tag.
            return tag[4 : 4 + (kind >> 16)]
        content = file.read(min(size, 16 * _START))
        file.seek(size + -size % 8 - len(content), 1)
        return content

    tag, size = _words(file.read(8), order)
    if tag != _MATRIX:
        raise ValueError("a variable does not start with its tag")
    if not size:
        return "", (), "numbers"
    flags = _words(file.read(16), order)[2]
    kind = _CLASSES.get(flags & 0xFF, "numbers")
    shape = () if kind == "opaque" else _words(element(), order)
    name, members = element().decode("latin-1"), 1
    if is_nested or kind not in ("numbers", "sparse"):
        check_shape("an array in a struct or a cell", shape)
    if kind in ("numbers", "char", "sparse"):
        for _ in range((3 if kind == "sparse" else 1) + (kind != "char" and bool(flags & _COMPLEX_FLAG))):
            element()
        return name, shape, kind
    classes = [element().decode("latin-1") for _ in range({"object": 1, "opaque": 2}.get(kind, 0))]
    if kind in ("struct", "object"):
        (name_length,) = _words(element(), order)
        members = len(element()) // max(name_length, 1)
    for _ in range(members * math.prod(shape)):
        _matrix(file, order, is_nested=True)
    return name, shape, f"object {classes[-1]}" if classes else kind


def _words(data: bytes, order: str) -> tuple[int, ...]:
    if not data:
        raise EOFError("it ends within a variable")
    return struct.unpack(f"{order}{len(data) // 4}I", data)
