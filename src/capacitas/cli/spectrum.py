"""`capacitas spectrum`."""

from typing import Annotated

import typer

import capacitas as cp
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import Format, PlotFile, flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_positive, parse_reals
from capacitas.progress import showing
from capacitas.report import report_of

_POWERS = "The powers of the cells' volumes, each from 0 to 10. Default: eleven values from 0 to 3."


def spectrum(
    flags: MachineFlags,
    load: Annotated[str, flag("X", "The number of patterns per weight.")],
    r: Annotated[str | None, typer.Option("--r", metavar="LIST", help=_POWERS)] = None,
    output_format: Format = "table",
    plot: PlotFile = None,
) -> None:
    """Predict how many cells of each size a tree's solutions have.

    A cell is the set of all weights that store the patterns with the same signs of the hidden units on every pattern.
    Each power r picks out the cells that dominate the sum of their volumes to that power. The plot shows the number of
    cells against their size.

    \b
    For example:
      capacitas spectrum tree-committee --hidden 3 --load 2
    """
    machine = flags.one()
    at_load, powers = parse_positive("--load", load), None if r is None else parse_reals("--r", r)
    output = Output(output_format, plot)

    with showing(True):
        found = cp.spectrum(machine, at_load, r=powers)
    output.write(report_of(found))
