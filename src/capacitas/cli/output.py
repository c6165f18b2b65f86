"""Where a command's results go: stdout in one of the formats, and a plot file."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar, cast

from capacitas.cli.options import flag
from capacitas.cli.parsing import choice
from capacitas.cli.streams import print_result
from capacitas.errors import BadInputError
from capacitas.files import writable_path
from capacitas.interrupts import assembled, partial_result
from capacitas.progress import showing
from capacitas.report.formats import FORMATS, Report
from capacitas.text import printable

Found = TypeVar("Found")

_FORMAT = "The form of the output: table, json, csv, latex or bibtex."
_PLOT = "Also draw the result in this .png, .svg or .pdf file."


def _parse_plot(text: str) -> Path:
    """The file is checked now, so that no calculation is spent on a bad one."""
    path = Path(text)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInputError(f"{text!r} must end in .png, .svg or .pdf; try {printable(path.stem) or 'plot'}.png")
    writable_path("plot", text)
    return path


@dataclass
class Printer:
    """The option of a command that prints a report."""

    format: Annotated[str, flag("FORMAT", _FORMAT, choice("format", FORMATS), "--format")] = "table"

    def print(self, report: Report) -> None:
        """Print the report in this format."""
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
            # A user's labels may have letters that the terminal's encoding lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        print_result(report.written(self.format))
        if self.format == "csv":
            # A row without a number would trip a reader, so these go beside the data.
            for remark in report.remarks:
                print(printable(remark), file=sys.stderr)


@dataclass
class Output(Printer):
    """The options of a command that can also draw its result, or be stopped with a part of it done."""

    plot: Annotated[Path | None, flag("FILE", _PLOT, _parse_plot)] = None
    _is_interrupted = False

    def refuse_overwriting(self, store: str | None) -> None:
        """Refuse a plot that would replace the store."""
        if store and self.plot and writable_path("store", store) == writable_path("plot", self.plot):
            raise BadInputError("--plot would overwrite --store; name two files")

    def whole_or_part(self, work: Callable[[], Found]) -> Found:
        """What `work` returns, or as much of that as it has `assembled` by an interrupt, which `write` passes on."""
        try:
            return work()
        except KeyboardInterrupt as interrupt:
            self._is_interrupted = True
            return cast(Found, partial_result(interrupt))

    def until_interrupted(self, results: Iterable[Found]) -> list[Found]:
        """All the `results`, or those that come before an interrupt. The last may be from `whole_or_part`."""

        def each() -> Iterator[Found]:
            for found in results:
                yield found
                if self._is_interrupted:
                    return

        with showing(True):
            return self.whole_or_part(lambda: assembled(each(), list))

    def write(self, report: Report, *, unfinished: Sequence[str] = ()) -> None:
        """Print the report, then draw its figure. If one of the two fails, that does not cost the other."""
        if self._is_interrupted:
            if report.rows:
                self.print(report.marked_incomplete(unfinished) if unfinished else report)
                if self.plot:
                    # It would keep the user waiting, and might replace a whole plot with a part.
                    print("The plot was not drawn.", file=sys.stderr)
            raise KeyboardInterrupt
        try:
            self.print(report)
        finally:
            if self.plot:
                from capacitas.report.plots.figure import save_plot

                save_plot(self.plot, report.plotted)
