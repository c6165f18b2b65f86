"""The options that say how a user's file is to be read, for every command that reads one."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from capacitas.checks import one_of, shown
from capacitas.cli.options import flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_names, parse_whole
from capacitas.errors import BadInputError
from capacitas.progress import showing, tracked
from capacitas.report.formats import Record, Report
from capacitas.text import printable

if TYPE_CHECKING:
    from capacitas.data.dataset import Dataset

Found = TypeVar("Found")

_WHERE = (
    "a column (by name, by number from 1, or as first or last), a variable of the file, or another file, which is "
    "matched by name if both files name the samples."
)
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
_KEEP = "The columns that are inputs, although they look like an index or like labels."
_DROP = "Leave out the rows, or the columns, that have a missing or non-numeric cell."
_EXACT_LABELS = "Keep labels such as a and A, or 1 and 1.0, as different classes."

LabelColumn = Annotated[str | None, typer.Option("--label", metavar="COLUMN", help=f"Where the labels are: {_WHERE}")]
GroupsColumn = Annotated[
    str | None, typer.Option("--groups", metavar="COLUMN", help=f"Where the classes are: {_WHERE}")
]


@dataclass(frozen=True)
class Reading:
    """The options as they were typed. Each is a keyword of `read_patterns`."""

    variable: Annotated[str | None, flag("NAME", _VARIABLE)] = None
    sheet: Annotated[str | None, flag("NAME", "The sheet of a workbook that holds the patterns.")] = None
    orientation: Annotated[str | None, flag("rows|columns", _ORIENTATION)] = None
    flatten: Annotated[bool, typer.Option("--flatten", help=_FLATTEN)] = False
    manifolds: Annotated[bool, typer.Option("--manifolds", help=_MANIFOLDS)] = False
    axes: Annotated[str | None, flag("ORDER", _AXES)] = None
    header: Annotated[str | None, flag("yes|no", "Whether the table starts with the columns' names.")] = None
    skip_rows: Annotated[str | None, flag("N", "The number of rows to skip at the top of the file.")] = None
    delimiter: Annotated[str | None, flag("MARK", _DELIMITER)] = None
    decimal: Annotated[str | None, flag("point|comma", "The decimal mark of a text file.")] = None
    encoding: Annotated[str | None, flag("NAME", "The encoding of a text file, such as cp1252.")] = None
    ignore: Annotated[str | None, flag("COLUMNS", "The columns that are not inputs, as in age,sex or 1:4.")] = None
    keep: Annotated[str | None, flag("COLUMNS", _KEEP)] = None
    drop: Annotated[str | None, flag("rows|columns", _DROP)] = None
    exact_labels: Annotated[bool, typer.Option("--exact-labels", help=_EXACT_LABELS)] = False
    file_type: Annotated[str | None, flag("TYPE", _TYPES)] = None


def refuse_overwriting(sources: Iterable[str | None], **targets: str | None) -> None:
    """Refuse an option that would write over a file that is read. A source may be FILE:NAME, as labels are."""
    names = [name for source in sources if source for name in (source, source.rpartition(":")[0]) if name]
    for option, target in targets.items():
        if target and any(_is_same_file(name, target) for name in names):
            raise BadInputError(f"--{option} {shown(target)} would overwrite the data; choose another name")


def _is_same_file(first: str, second: str) -> bool:
    with suppress(OSError, RuntimeError, ValueError):
        return Path(first).expanduser().samefile(Path(second).expanduser())
    return False


def file_and_reading(name: str, reading: Reading) -> tuple[str, Reading]:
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


def read_file(
    name: str,
    reading: Reading,
    *,
    label: str | None = None,
    groups: str | None = None,
    as_layer: bool = False,
    sparse: bool = False,
) -> "Dataset":
    """Read one file, and say on stderr what was read."""
    from capacitas.data.read import read_patterns

    options = {option: value for option, value in asdict(reading).items() if value is not None}
    if reading.header is not None:
        options["header"] = one_of("answer to --header", reading.header.lower(), ("yes", "no")) == "yes"
    if reading.skip_rows is not None:
        options["skip_rows"] = parse_whole("--skip-rows", reading.skip_rows, least=0, most=10**9)
    options |= {option: parse_names(options[option]) for option in ("ignore", "keep") if option in options}
    dataset = read_patterns(name, label=label, groups=groups, as_layer=as_layer, sparse=sparse, **options)
    print(*dataset.summary(), sep="\n", file=sys.stderr)
    return dataset


class Files:
    """Several files that are read and worked on in turn. A bad one does not cost the results before it."""

    def __init__(
        self, names: Sequence[str], reading: Reading, *, label: str | None, groups: str | None, as_layer: bool = False
    ) -> None:
        if len(set(names)) < len(names):
            raise BadInputError("a file is named twice")
        # A mistyped last name should not wait for all the others to be measured.
        self._sources = {name: file_and_reading(name, reading) for name in names}
        self._label, self._groups, self._as_layer = label, groups, as_layer
        self._unfinished = list(names)
        self._readings: dict[str, tuple[Record, list[str]]] = {}
        self._failure: BadInputError | None = None

    def results(self, output: Output, work: Callable[["Dataset"], Found]) -> dict[str, Found]:
        """Each file's result by its name, up to a bad file or an interrupt."""
        with showing(True):
            return dict(output.until_interrupted(self._each(work)))

    def _each(self, work: Callable[["Dataset"], Found]) -> Iterator[tuple[str, Found]]:
        names = list(self._sources)
        for name in tracked(names, "files") if len(names) > 1 else names:
            try:
                dataset = read_file(
                    *self._sources[name], label=self._label, groups=self._groups, as_layer=self._as_layer
                )
                found, record = work(dataset), dataset.record()
            except BadInputError as bad:
                if name == names[0]:
                    raise
                self._failure = BadInputError(printable(f"{name} and the files after it were not measured: {bad}"))
                return
            self._readings[name] = record, dataset.assumptions()
            del dataset
            if self._as_layer:
                del record["columns"]  # A layer may have millions.
            self._unfinished.remove(name)
            yield name, found

    def write(self, output: Output, report: Report) -> None:
        """Write the results, and then raise the error of any bad file."""
        unfinished = [] if self._failure else self._unfinished
        output.write(report.with_files(self._readings), unfinished=unfinished)
        if self._failure:
            raise self._failure
