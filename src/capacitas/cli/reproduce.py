"""`capacitas reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

import capacitas as cp
from capacitas.checks import one_of
from capacitas.cli.options import flag
from capacitas.cli.output import Printer
from capacitas.errors import BadInputError
from capacitas.files import writable_path, write_whole
from capacitas.progress import showing
from capacitas.report import report_of

PAPERS = ("stojnic", "xko")

_NAME = "The paper: stojnic, xko for Xiong, Kwon and Oh, or all."
_THOROUGH = "Train on larger sizes and more instances, and draw finer curves."


def reproduce(
    *,
    name: Annotated[str, typer.Argument(metavar="[NAME]", help=_NAME)] = "all",
    out: Annotated[str | None, flag("DIR", "Write report.md and its figures in this folder.")] = None,
    thorough: Annotated[bool, typer.Option("--thorough", help=_THOROUGH)] = False,
    output: Printer,
) -> None:
    """Recompute the papers of Stojnic and of Xiong, Kwon and Oh.

    Each printed number or claim is set beside what capacitas computes. A number agrees if the computed one, rounded or
    cut short, gives its digits, and each claim's row states its own rule. Rows marked 'left open' answer the questions
    that Xiong, Kwon and Oh leave open. It takes about a minute, and the exit status is 1 if anything disagrees.

    \b
    For example:
      capacitas reproduce stojnic --out report
    """
    from capacitas.report.reproduction import markdown

    one_of("paper", name, [*PAPERS, "all"])  # Before the folder is made.
    path = None if out is None else _report_path(out)
    with showing(True):
        found = cp.reproduce(name, thorough=thorough)
    output.print(report_of(found))
    if path:
        from capacitas.report.plots.figure import save_plot

        for figure, (_, content) in found.figures.items():
            save_plot(path.with_name(f"{figure}.png"), content)
        write_whole("report", path, lambda file: file.write(markdown(found).encode()))
    if not found.agrees:
        raise typer.Exit(1)


def _report_path(folder: str) -> Path:
    try:
        Path(folder).expanduser().mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as failure:
        raise BadInputError(f"cannot make the folder {folder!r} ({getattr(failure, 'strerror', failure)})") from failure
    return writable_path("report", Path(folder) / "report.md")
