"""Each type of file with its reader, and what is said when reading fails."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

from capacitas.data.formats.file_types import type_of
from capacitas.data.formats.source import Source
from capacitas.data.grid import Grid
from capacitas.data.request import Request
from capacitas.data.table.dialect import TextRows
from capacitas.data.variables import Variable
from capacitas.errors import BadInputError
from capacitas.text import printable

Contents = TextRows | Grid | list[Variable]
_ARRAY_OPTIONS = "orientation flatten manifolds axes"
# Readers are imported when they are needed. Beside each stand the options that only some types take.
_READERS = {
    "text": ("tables:text", "orientation header skip_rows decimal delimiter encoding"),
    "xlsx": ("tables:xlsx", "orientation header skip_rows decimal sheet"),
    "npy": ("arrays:npy", _ARRAY_OPTIONS),
    "npz": ("arrays:npz", _ARRAY_OPTIONS + " variable"),
    "mat": ("mat:mat", _ARRAY_OPTIONS + " variable"),
    "hdf5": ("hdf5:hdf5", _ARRAY_OPTIONS + " variable"),
    "safetensors": ("arrays:safetensors", _ARRAY_OPTIONS + " variable"),
    "mtx": ("arrays:mtx", "orientation encoding"),
    "parquet": ("records:parquet", ""),
    "arff": ("records:arff", "encoding"),
    "libsvm": ("records:libsvm", "skip_rows encoding"),
}
_EXTRA = ("arff", "h5py", "ml_dtypes", "netCDF4", "openpyxl", "pyarrow", "safetensors", "sklearn")
# An early end, or a failed checksum. Any other refusal may be of a sound file with a feature that its library lacks.
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)


@contextmanager
def opened(name: str, request: Request) -> Iterator[tuple[Contents, list[str]]]:
    """What the file holds, and notes on it, which grow as its variables are loaded.

    Whatever goes wrong meanwhile becomes one line under its name.
    """
    source = Source(Path(name), request)
    try:
        with source:
            kind = type_of(source)
            # An option that would be passed over is refused, since the user expects it to change what is read.
            for option in sorted(request.given):
                kinds = [it for it, (_, options) in _READERS.items() if option in options.split()]
                if kinds and kind not in kinds and (option != "orientation" or request.is_turned):
                    flag = "--" + option.replace("_", "-")
                    raise BadInputError(f"{flag} is for {', '.join(kinds)} files, and this one is {kind}")
            yield resolve_name(f"{__package__}.{_READERS[kind][0]}")(source), source.notes
    except Exception as failure:  # The libraries raise errors of nearly every class.
        raise BadInputError(printable(". ".join([f"{name}: {_cause(failure)}", *source.gaps]))) from failure


def _cause(failure: Exception) -> str:
    if isinstance(failure, BadInputError):
        return str(failure)
    if isinstance(failure, ImportError) and (package := (failure.name or "").partition(".")[0]) in _EXTRA:
        return f"reading it needs {package}; install capacitas with its extra, [data]"
    if isinstance(failure, MemoryError):
        return "it declares more than fits in memory"
    if isinstance(failure, FileNotFoundError | PermissionError | NotADirectoryError):
        return f"it cannot be opened ({failure.strerror})"
    detail = " ".join(str(failure).split())[:120] or type(failure).__name__
    if isinstance(failure, _DAMAGE):
        return f"it is damaged or cut short ({detail})"
    return (
        f"its reader stopped ({detail}); if the program that wrote it still opens it, save the numbers as CSV or .npz, "
        "and if not, it may be cut short"
    )
