"""Where a command's results go: stdout in one of the formats, and a plot file."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from capacitas.checks import one_of
from capacitas.cli.interrupts import unwrapping_interrupts
from capacitas.cli.streams import print_result
from capacitas.errors import BadInputError
from capacitas.files import writable_path
from capacitas.report.formats import FORMATS, Report
from capacitas.text import printable

Part = TypeVar("Part")

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


class Output:
    """Checks its destinations when it is made, so that no calculation is spent on a bad one."""

    def __init__(self, output_format: str, plot: str | None) -> None:
        self.format = one_of("format", output_format, FORMATS)
        self.plot = None if plot is None else _plot_path(plot)
        self._is_interrupted = False

    def refuse_overwriting(self, name: str | None, option: str) -> None:
        """Refuse a plot that would replace the file of another option."""
        if name and self.plot and writable_path(option.lstrip("-"), name) == writable_path("plot", self.plot):
            raise BadInputError(f"--plot would overwrite {option}; name two files")

    def until_interrupted(self, parts: Iterable[Part]) -> list[Part]:
        """All the `parts`, or those that are done before an interrupt, which `write` then passes on."""
        done: list[Part] = []
        try:
            with unwrapping_interrupts():
                for part in parts:
                    done.append(part)
        except KeyboardInterrupt:
            if not done:
                raise
            self._is_interrupted = True
        return done

    def write(self, report: Report, *, unfinished: Sequence[str] = ()) -> None:
        """Print the report, then draw its figure. If one of the two fails, that does not cost the other."""
        if self._is_interrupted:
            if report.records:
                self._print(report.marked_incomplete(unfinished) if unfinished else report)
                if self.plot:
                    # It would keep the user waiting, and might replace a whole plot with a part.
                    print("The plot was not drawn.", file=sys.stderr)
            raise KeyboardInterrupt
        try:
            self._print(report)
        finally:
            if self.plot:
                from capacitas.report.plots.figure import save_plot

                save_plot(self.plot, report.plotted)

    def _print(self, report: Report) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
            # A user's labels may have letters that the terminal's encoding lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        print_result(report.written(self.format))
        if self.format == "csv":
            # A row without a number would trip a reader, so these go beside the data.
            for remark in report.remarks:
                print(printable(remark), file=sys.stderr)


def _plot_path(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise BadInputError(f"--plot {text!r} must end in .png, .svg or .pdf; try {printable(path.stem) or 'plot'}.png")
    writable_path("plot", text)
    return path
