"""The options that say how a user's file is to be read, for every command that reads one."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

import capacitas as cp
from capacitas.checks import shown
from capacitas.cli.options import flag, given
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_names, parse_whole, parse_yes_or_no
from capacitas.errors import BadInputError
from capacitas.progress import tracked
from capacitas.report.formats import Report
from capacitas.text import printable

Found = TypeVar("Found")

_WHERE = (
    "a column (by name, by number from 1, or as first or last), a variable of the file, or another file, which is "
    "matched by name if both files name the samples."
)
_UNUSED = "A column of labels to leave out of the inputs. The labels are not used."
_MANIFOLDS = (
    "Read one matrix for each class: an array of shape (neurons, samples, objects) padded with NaN, or a MATLAB cell "
    "array. The objects become the groups."
)
_AXES = "The order of the axes for --manifolds, as in objects,neurons,samples. Default: neurons,samples,objects."
_TYPES = (
    "The format, if the file's name misleads: text, xlsx, npy, npz, mat, hdf5, parquet, safetensors, libsvm, arff or "
    "mtx."
)
_VARIABLE = "The array that holds the patterns, in a file that has several."
_ORIENTATION = "Whether each pattern is a row or a column. Default: rows."
_FLATTEN = "Accept an array of more than two axes. The first counts the patterns, and the others become inputs."
_DELIMITER = "What separates the cells of a text file: comma, semicolon, tab, space, or a character."
_HEADER = "Whether the table starts with the columns' names."
_SKIP_ROWS = "The number of rows to skip at the top of the file."
_IGNORE = "The columns that are not inputs, as in age,sex or 1:4."
_KEEP = "The columns that are inputs, although they look like an index or like labels."
_DROP = "Leave out the rows, or the columns, that have a missing or non-numeric cell."
_EXACT_LABELS = "Keep labels such as a and A, or 1 and 1.0, as different classes."

LabelColumn = Annotated[str | None, flag("COLUMN", f"Where the labels are: {_WHERE}")]
UnusedColumn = Annotated[str | None, flag("COLUMN", _UNUSED)]
GroupsColumn = Annotated[str | None, flag("COLUMN", f"Where the classes are: {_WHERE}")]


@dataclass(frozen=True)
class Reading:
    """Each option is a keyword of `read_patterns`."""

    variable: Annotated[str | None, flag("NAME", _VARIABLE)] = None
    sheet: Annotated[str | None, flag("NAME", "The sheet of a workbook that holds the patterns.")] = None
    orientation: Annotated[str | None, flag("rows|columns", _ORIENTATION)] = None
    flatten: Annotated[bool, typer.Option("--flatten", help=_FLATTEN)] = False
    manifolds: Annotated[bool, typer.Option("--manifolds", help=_MANIFOLDS)] = False
    axes: Annotated[str | None, flag("ORDER", _AXES)] = None
    header: Annotated[Any, flag("yes|no", _HEADER, parse_yes_or_no)] = None  # Typer makes a switch of a bool.
    skip_rows: Annotated[int | None, flag("N", _SKIP_ROWS, partial(parse_whole, least=0))] = None
    delimiter: Annotated[str | None, flag("MARK", _DELIMITER)] = None
    decimal: Annotated[str | None, flag("point|comma", "The decimal mark of a text file.")] = None
    encoding: Annotated[str | None, flag("NAME", "The encoding of a text file, such as cp1252.")] = None
    ignore: Annotated[Sequence[str] | None, flag("COLUMNS", _IGNORE, parse_names)] = None
    keep: Annotated[Sequence[str] | None, flag("COLUMNS", _KEEP, parse_names)] = None
    drop: Annotated[str | None, flag("rows|columns", _DROP)] = None
    exact_labels: Annotated[bool, typer.Option("--exact-labels", help=_EXACT_LABELS)] = False
    file_type: Annotated[str | None, flag("TYPE", _TYPES)] = None


def refuse_overwriting(sources: Iterable[str | None], **targets: str | Path | None) -> None:
    """Refuse an option that would write over a file that is read. A source may be FILE:NAME, as labels are."""
    names = [name for source in sources if source for name in (source, source.rpartition(":")[0]) if name]
    for option, target in targets.items():
        if target and any(_is_same_file(name, target) for name in names):
            raise BadInputError(f"--{option} {shown(str(target))} would overwrite the data; choose another name")


def _is_same_file(first: str, second: str | Path) -> bool:
    with suppress(OSError, RuntimeError, ValueError):
        return Path(first).expanduser().samefile(Path(second).expanduser())
    return False


def _file_and_reading(name: str, reading: Reading) -> tuple[str, Reading]:
    """FILE:VARIABLE stands for FILE with that --variable. A file that has the whole name comes first."""
    file, _, variable = name.rpartition(":")
    if _exists(name):
        return name, reading
    if not (file and variable and _exists(file)):
        raise BadInputError(f"there is no file {shown(name)}")
    if reading.variable is not None:
        raise BadInputError(f"{shown(name)} names its variable, so leave out --variable")
    return file, replace(reading, variable=variable)


def _exists(name: str) -> bool:
    with suppress(OSError, RuntimeError, ValueError):
        return Path(name).expanduser().exists()
    return False


def read_file(name: str, reading: Reading, **options: Any) -> "cp.Dataset":
    """Read one file, with these further keywords of `read_patterns`, and say on stderr what was read."""
    dataset = cp.read_patterns(name, **given(reading), **options)
    print(*dataset.summary(), sep="\n", file=sys.stderr)
    return dataset


class Files:
    """Several files that are taken in turn. The `failure` of one does not cost the results before it."""

    def __init__(self, names: Sequence[str], reading: Reading) -> None:
        if len(set(names)) < len(names):
            raise BadInputError("a file is named twice")
        # A mistyped last name should not wait for all the others to be measured.
        self.sources = {name: _file_and_reading(name, reading) for name in names}
        self.failure: BadInputError | None = None

    def each(self, work: Callable[[str], Found]) -> Iterator[tuple[str, Found]]:
        """Each name with what `work` makes of it, up to a bad file."""
        names = list(self.sources)
        for name in tracked(names, "files") if len(names) > 1 else names:
            try:
                yield name, work(name)
            except BadInputError as bad:
                if name == names[0]:
                    raise
                self.failure = BadInputError(printable(f"{name} and the files after it were not measured: {bad}"))
                return

    def write(self, output: Output, report: Report, unfinished: Sequence[str]) -> None:
        """Write the results, and then raise the error of any bad file."""
        output.write(report, unfinished=[] if self.failure else unfinished)
        if self.failure:
            raise self.failure
