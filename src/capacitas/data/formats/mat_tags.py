"""A walk over the tags of a version 5 .mat file, before SciPy reads it.

SciPy crashes the interpreter on a damaged type code, and lists neither objects nor the sizes inside a struct or a cell.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from capacitas.data.limits import check_bytes, check_shape
from capacitas.errors import BadInputError

Declared = tuple[str, tuple[int, ...], str]
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CLASSES = {1: "cell", 2: "struct", 3: "object", 4: "char", 5: "sparse", 16: "object function", 17: "opaque"}
_COMPLEX_FLAG = 0x800
_START = 2**16


def declared(file: BinaryIO) -> Iterator[Declared]:
    """Each variable's name, shape and class. Raises if a tag is damaged, or what must be loaded is past the limits."""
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
