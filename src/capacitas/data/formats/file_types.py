"""The type of a file, from its name and from its first bytes, which must agree, and the call of its reader."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from capacitas.checks import one_of
from capacitas.data.formats.source import Source
from capacitas.data.grid import Grid
from capacitas.data.request import Request
from capacitas.data.table.dialect import TextRows, opening
from capacitas.data.variables import Variable
from capacitas.errors import BadInputError
from capacitas.text import printable


class _Type(NamedTuple):
    # It has a reader with the type's name, and is imported only when that is needed.
    module: str
    suffixes: str
    # How its files start. Text has no such mark.
    mark: bytes | None
    # Of those that only some types take.
    options: str


_ARRAY, _TABLE = "orientation flatten manifolds axes", "orientation header skip_rows decimal"
_TYPES = {
    "text": _Type("tables", ".csv .tsv .tab .txt", None, f"{_TABLE} delimiter encoding"),
    "xlsx": _Type("tables", ".xlsx .xlsm", rb"PK(\x03\x04|\x05\x06)", f"{_TABLE} sheet"),
    "npy": _Type("arrays", ".npy", rb"\x93NUMPY", _ARRAY),
    "npz": _Type("arrays", ".npz", rb"PK(\x03\x04|\x05\x06)", f"{_ARRAY} variable"),
    "mat": _Type("mat", ".mat", rb"MATLAB .{119}(IM|MI)", f"{_ARRAY} variable"),
    "hdf5": _Type("hdf5", ".h5 .hdf5 .hdf .he5 .h5ad .nwb .nc .nc4", rb"\x89HDF\r\n", f"{_ARRAY} variable"),
    "parquet": _Type("records", ".parquet .pq", rb"PAR1\x15", ""),
    "safetensors": _Type("arrays", ".safetensors", rb'.{4}\0{4}\{["}]', f"{_ARRAY} variable"),
    "libsvm": _Type("records", ".libsvm .svm .svmlight", None, "skip_rows encoding"),
    "arff": _Type("records", "", None, "encoding"),
    "mtx": _Type("arrays", ".mtx", None, "orientation encoding"),
}
_EXTRA = ("arff", "h5py", "ml_dtypes", "netCDF4", "openpyxl", "pyarrow", "safetensors", "sklearn")
# An early end, or a failed checksum. Any other refusal may be of a sound file with a feature that its library lacks.
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_OTHER_ZIP_METHODS = {9: "deflate64", 20: "zstd", 93: "zstd", 95: "xz", 98: "PPMd"}
_PAIR = r"\d+:[-+.\w]+"
_LIBSVM_LINE = re.compile(rf"\s*[-+.,\de]+(\s+qid:\d+)?\s+{_PAIR}(\s+{_PAIR}|\s*(#.*)?$)")
_PICKLE = "a pickle, which is never loaded since it can run code; save the arrays with numpy.savez"
_OTHER = ", which is not read; save the numbers as CSV, .npy or Parquet"
_R = "in R's own format; save it with write.csv"
_OCTAVE = "save it with save -v7"
_UNREAD_SUFFIXES = {
    r"\.(rda|rdata|rds)": _R,
    r"\.(pkl|pickle|pt|pth|ckpt|joblib)": _PICKLE,
    r"\.(jsonl?|ndjson|ya?ml|toml|ply|obj|pdb|[rc][us]a|rb|hb)": "no plain table" + _OTHER,
}
_UNREAD = {
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Excel workbook; save it as a plain .xlsx",
    rb"PK.{28}mimetypeapplication/vnd.oasis": "an OpenDocument file; save it as .xlsx or CSV",
    rb"BZh[1-9]1AY": "compressed by bzip2; unpack it first, with bunzip2",
    rb"\xfd7zXZ": "compressed by xz; unpack it first, with unxz",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "compressed by zstd; unpack it first, with unzstd",
    rb"\x04\x22\x4d\x18": "compressed by lz4; unpack it first, with unlz4",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7-Zip or RAR archive; unpack it first",
    rb"PARE\x15|PARE.\0": "an encrypted Parquet file; save it without encryption",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the data with git lfs pull",
    rb"RD[XAB][23]\r?\n|X\n\0\0\0|B\n[\2\3]\0\0\0|A\n[23]\n\d{6}\n\d{6}\n": _R,
    rb"Octave-1-[LB]": "in Octave's binary format; " + _OCTAVE,
    rb"# Created by Octave.*# type: sparse": "a sparse matrix in Octave's text format; " + _OCTAVE,
    rb"<stata_dta>": "a Stata file" + _OTHER,
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML, and not a table",
    rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*([\[{"]|[-\d.]+\s*,))': "JSON" + _OTHER,
    rb"ARROW1|FEA1": "a Feather (Arrow) file" + _OTHER,
    rb"SQLite format": "an SQLite database" + _OTHER,
    rb"\$FL[23]": "an SPSS file" + _OTHER,
    rb"CDF[\x01\x02\x05]": "a classic netCDF file; convert it with nccopy -k nc4, or save it with format='NETCDF4'",
    rb"SIMPLE  =": "a FITS file" + _OTHER,
    rb"%PDF": "a PDF" + _OTHER,
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|P[1-6]\n(#|\d+ \d+\n)": "an image" + _OTHER,
}


@contextmanager
def opened(name: str, request: Request) -> Iterator[tuple[TextRows | Grid | list[Variable], list[str]]]:
    """What the file holds, and notes on it, which grow as its variables are loaded.

    Whatever goes wrong meanwhile becomes one line under its name.
    """
    source = Source(Path(name), request)
    try:
        with source:
            kind = _type_of(source)
            # An option that would be passed over is refused, since the user expects it to change what is read.
            for option in sorted(request.given):
                kinds = [other for other, it in _TYPES.items() if option in it.options.split()]
                if kinds and kind not in kinds and (option != "orientation" or request.is_turned):
                    flag = "--" + option.replace("_", "-")
                    raise BadInputError(f"{flag} is for {', '.join(kinds)} files, and this one is {kind}")
            yield resolve_name(f"{__package__}.{_TYPES[kind].module}:{kind}")(source), source.notes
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


def _type_of(source: Source) -> str:
    path, stated = source.path, source.request.file_type
    if stated is not None:
        stated = one_of("file type", "text" if stated in ("csv", "tsv", "txt") else stated, _TYPES)
    if not path.is_file():
        path.stat()
        raise BadInputError("it is a folder; name a file in it" if path.is_dir() else "it is not a regular file")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    for suffixes, what in _UNREAD_SUFFIXES.items():
        if stated is None and re.fullmatch(suffixes, suffix):
            raise BadInputError(f"a {suffix} file is {what}")
    marked = _marked_type(source)
    named = stated or next((kind for kind, it in _TYPES.items() if suffix in it.suffixes.split()), None)
    if (stated, named, marked) == (None, "mat", "hdf5"):
        return "hdf5"  # As Octave's save -hdf5 writes.
    if marked and named and marked != named and (stated, marked) != ("hdf5", "mat"):
        claim = "--file-type" if stated else "its name"
        raise BadInputError(f"{claim} says {named} but its contents are {marked}; give --file-type {marked}")
    # The oldest .mat files have no mark, and that of HDF5 may come later.
    if not marked and named in ("xlsx", "npy", "npz", "parquet", "safetensors"):
        raise BadInputError(f"it does not start as {named} files do; if it is a text table, give --file-type text")
    if not marked and named == "mat" and b"\0" not in (start := source.open().read(256)):
        if re.search(rb"(?m)^[#%] (Created by Octave|name: )", start):
            raise BadInputError(f"it is in Octave's text format; {_OCTAVE}")
        raise BadInputError("it is text, as save -ascii writes; give --file-type text")
    kind = named or marked or "text"
    return kind if _TYPES[kind].mark else _text_type(source) or kind


def _text_type(source: Source) -> str | None:
    lines, request = source.lines, source.request
    starts = [line for line in opening(lines[request.skip_rows :]) if line.lstrip()[0] != "#" and line.split()[1:]]
    if request.delimiter is None and 2 * sum(bool(_LIBSVM_LINE.match(line)) for line in starts) > len(starts):
        return "libsvm"
    if request.file_type is None and re.match(r"(?i)\s*%+\s*MatrixMarket", lines[0]):
        return "mtx"
    first = next((line for line in lines if line.strip()[:1] not in ("", "%")), "")
    # Whoever describes an ARFF file as a table means it to be read as one.
    is_table = request.given & {"file_type", "header", "skip_rows", "delimiter", "decimal"}
    return "arff" if re.match(r"(?i)\s*@relation\s", first) and not is_table else None


def _marked_type(source: Source) -> str | None:
    start = (file := source.open()).read(256)
    if not start:
        raise BadInputError("it is empty")
    marked = next((kind for kind, it in _TYPES.items() if it.mark and re.match(it.mark, start, re.DOTALL)), None)
    for mark, what in _UNREAD.items():
        # A safetensors file starts with a length, which may look like any mark.
        if marked != "safetensors" and re.match(mark, start, re.DOTALL):
            raise BadInputError(f"it is {what}")
    if marked and isinstance(file, gzip.GzipFile):
        raise BadInputError("only text is read through gzip; unpack it first")
    if marked not in ("xlsx", "npz"):
        return marked
    archive = zipfile.ZipFile(file)
    names = archive.namelist()
    if any(name.endswith(".pkl") for name in names):
        raise BadInputError(f"it holds {_PICKLE}")
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise BadInputError("it is a zip archive with a password; save it without one")
        if member.compress_type not in _ZIP_METHODS:
            method = _OTHER_ZIP_METHODS.get(member.compress_type, f"method {member.compress_type}")
            raise BadInputError(f"it is a zip archive compressed by {method}; pack it again with deflate, as zip does")
    if "xl/workbook.bin" in names:
        raise BadInputError("it is a binary Excel workbook (.xlsb); save it as .xlsx")
    if "xl/workbook.xml" in names:
        return "xlsx"
    if any(name.endswith(".npy") for name in names):
        return "npz"
    raise BadInputError("it is a zip archive with no arrays or workbook in it; unpack it, or save it as .xlsx or CSV")
