"""Files that declare their columns: Parquet, ARFF and LIBSVM."""

import io
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.data.cells import folded, text_of
from capacitas.data.formats.source import Source
from capacitas.data.grid import Grid, SparseNumbers, Vector, grid_of_array, grid_of_fields
from capacitas.data.limits import check_bytes, check_shape, dense, stays_sparse
from capacitas.errors import BadInputError

_ATTRIBUTE = re.compile(r"""(?i)^\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(\{.*\}|\w*).*""")
# liac-arff knows no dates, and would cut the fraction off an "integer", which in ARFF is any number.
_ARFF_TYPES = {"date": "string", "integer": "real", "numeric": "real", "real": "real"}
_QUOTED = r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_ARFF_COMMENT = re.compile(_QUOTED + r"|(?<!\S)%.*")
_ARFF_SEPARATOR = re.compile(_QUOTED + r"| *, *| +")
_ARFF_WEIGHT = re.compile(r"(?<=[^, ])[, ]+\{ *[-+.\deE]+ *\}$")
_ARFF_FAULTS = {
    "BadAttributeType": "declares a type that is not read, such as relational; save a flat table",
    "BadAttributeName": "repeats the name of an attribute",
    "BadDataFormat": "does not have one value for each attribute",
    "BadNominalValue": "has a value that its attribute does not list",
    "BadNumericalValue": "has a word where its attribute is a number",
}
_OWN_LABEL = ("label", "labels", "y", "target", "class", "first")


def parquet(source: Source) -> Grid:
    """The table, in which the index of a data frame is no input, and a column of lists gives one input an entry."""
    from pyarrow.parquet import ParquetFile

    # Otherwise pandas' periods are dates or plain numbers, depending on what the process did before.
    import_module("pandas.core.arrays.arrow.extension_types")

    file = ParquetFile(source.open())
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    check_shape("its table", (sum(it.column(at).num_values for it in groups for at in range(it.num_columns)),))
    check_bytes("its table", sum(it.total_byte_size for it in groups))
    table = file.read(use_threads=False)
    columns = [it for at, field in enumerate(table.schema) for it in _plain(field.name, field, table[at])]
    fields = ((name, _cells(name, column.to_pandas())) for name, column, _ in columns)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    grid = grid_of_fields(fields, index=index)
    # pandas keeps an evenly spaced index only as its ends and step.
    for it in index:
        if isinstance(it, dict) and len(numbers := range(it["start"], it["stop"], it["step"])) == len(table):
            grid.index = Vector(text_of(it["name"]), np.array(numbers))
    coded = {text_of(name): f"of the type {kind}" for name, _, kind in columns if kind}
    grid.set_aside |= {at: coded[name] for at, name in enumerate(grid.columns.names or ()) if name in coded}
    return grid


def arff(source: Source) -> Grid:
    """The table, dense or sparse. SciPy's reader takes no strings, accents or sparse rows, so liac-arff reads it."""
    from arff import ArffException, load

    lines = [_ARFF_COMMENT.sub(lambda it: it[1] or "", line.expandtabs(1)).strip() for line in source.lines]
    rows = [number for number, line in enumerate(lines, 1) if line[:1] not in ("", "@")]
    check_shape("its table", (len(rows), sum(map(bool, map(_ATTRIBUTE.match, lines)))))
    if any(_ARFF_WEIGHT.search(lines[number - 1]) for number in rows):
        source.notes.append("The weights of its rows were left out, so each row counts once.")
    try:
        found = load(map(_plain_arff, lines))
    except ArffException as failure:
        fault = _ARFF_FAULTS.get(type(failure).__name__, "is not laid out as ARFF's rows are")
        raise BadInputError(f"row {failure.line} {fault}") from failure
    columns = zip(found["attributes"], np.array(found["data"], dtype=object).T, strict=False)
    grid = grid_of_fields((name, cells.astype(float) if kind == "REAL" else cells) for (name, kind), cells in columns)
    grid.rows = np.array(rows)
    return grid


def libsvm(source: Source) -> Grid:
    """The patterns. Their columns keep the file's indices, whether those start at 0 or at 1."""
    texts = ((number, line.partition("#")[0].strip()) for number, line in enumerate(source.lines, 1))
    rows = [(number, text) for number, text in texts if text and number > source.request.skip_rows]
    matrix, labels, queries = _pairs(rows)
    first = 0 if 0 in matrix.indices else 1
    is_kept = source.request.sparse and stays_sparse("its matrix", matrix.shape)
    grid = grid_of_array((SparseNumbers if is_kept else dense)(matrix[:, first:]), first=first)
    grid.rows, grid.may_have_index = np.array([number for number, _ in rows]), False
    grid.notes.append(f"LIBSVM text, with indices from {first} to {matrix.shape[1] - 1}.")
    grid.advice = "; a LIBSVM file also has its own label, and may have a qid"
    own = dict.fromkeys(_OWN_LABEL, Vector("the start of each row", labels)) | {"qid": Vector("qid", queries)}
    for option, name in ({"label": "label"} | source.request.roles).items():
        if folded(name) in own:
            grid.vectors[option] = own[folded(name)]
        elif grid.columns.find(name) is not None:
            raise BadInputError(f"--{option} {shown(name)} would be an input; a LIBSVM file has its own label")
    return grid


def _plain_arff(line: str) -> str:
    """A line as liac-arff takes it. Weka also takes spaces between values, and a weight after them."""

    def with_commas(values: str) -> str:
        return _ARFF_SEPARATOR.sub(lambda it: it[1] or ",", values.strip())

    if declared := _ATTRIBUTE.match(line):
        name, kind = declared.groups()
        # With a comma in the list, a space may be part of a value.
        kind = f"{{{with_commas(kind[1:-1])}}}" if kind.startswith("{") and "," not in kind else kind
        return f"@attribute {name} {_ARFF_TYPES.get(kind.lower(), kind)}"
    if line.startswith("@"):
        return "@relation any" if line.lower().startswith("@relation") else line
    line = _ARFF_WEIGHT.sub("", line)
    return line if line.startswith("{") else with_commas(line)


def _plain(name: str, field: Any, column: Any) -> Iterator[tuple[str, Any, str]]:
    """A Parquet column, or each field of a struct, with the name of any extension type of which it holds the codes.

    Arrow gives the stored values of a type that is not registered, so a registered one is unwrapped too.
    """
    import pyarrow as pa

    stored = (field.metadata or {}).get(b"ARROW:extension:name")
    kind = getattr(column.type, "extension_name", text_of(stored))
    if isinstance(column.type, pa.BaseExtensionType) and not kind.startswith("pandas."):
        column = pa.chunked_array([it.storage for it in column.chunks], column.type.storage_type)
    if not pa.types.is_struct(column.type):
        is_code = kind != "arrow.bool8" and not pa.types.is_nested(column.type)
        yield name, column, kind if is_code else ""
    elif {"indices", "values"} <= {it.name for it in column.type}:
        raise BadInputError(f"the column {shown(name)} holds Spark's vectors; save it after vector_to_array")
    else:
        for inner, values in zip(column.type, column.flatten(), strict=True):
            yield from _plain(f"{name}.{inner.name}", inner, values)


def _cells(name: str, column: Any) -> NDArray[Any]:
    if column.dtype.kind in "biuf":
        return column.to_numpy()
    if column.dtype.kind == "m":
        return np.where(column.isna(), np.nan, column.to_numpy().astype(float))
    cells = column.astype(object).where(column.notna(), "").tolist()
    lists = {row: it for row, it in enumerate(cells) if isinstance(it, np.ndarray) and len(it)}
    # Lists of lists come as arrays of arrays.
    lists = {row: np.hstack(list(it)) if isinstance(it[0], np.ndarray) else it for row, it in lists.items()}
    if not lists or any(it.dtype.kind not in "biuf" for it in lists.values()):
        return np.array(list(map(text_of, cells)), dtype=object)
    width = max(map(len, lists.values()))
    for row in (row for row, it in lists.items() if len(it) < width):
        raise BadInputError(f"row {row + 1}, column {shown(name)} has a list of {len(lists[row])} numbers, not {width}")
    check_shape(f"the column {shown(name)}", (len(cells), width))
    return np.stack([lists.get(row, np.full(width, np.nan, np.float32)) for row in range(len(cells))])


def _pairs(rows: list[tuple[int, str]]) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO("\n".join(it for _, it in rows).encode()), zero_based=True, query_id=True)
    except (ValueError, OverflowError) as failure:
        # The reader does not say where it failed, so the rows are halved until one is left.
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]) if rows[1:] else ():
            _pairs(half)
        cause = "an index is past the limit" if isinstance(failure, OverflowError) else str(failure)[:100]
        raise BadInputError(f"row {rows[0][0]} is not a label and index:value pairs ({cause})") from failure
