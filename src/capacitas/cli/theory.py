"""`capacitas theory`."""

from itertools import groupby
from typing import Annotated

import typer

from capacitas.cli.machines import WidthsFlags
from capacitas.cli.options import CodingFlags, Format, PlotFile, flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_names, parse_whole
from capacitas.progress import showing, tracked
from capacitas.report import report_of

_METHODS = (
    "The methods to run, from gardner, counting, rdt, lifted-rdt, weighted-rdt, pivotal, chaining, descent, "
    "second-moment, rs, lifted-formula, 1rsb, 2rsb, 3rsb and so on, full-rsb, zero-entropy, dominant-cells, "
    "numerous-cells, large-k, large-k-rs and large-k-1rsb. Default: all that are quick for this machine."
)
_DIGITS = "Prove each exact value and bound to N decimal places, and leave out what has no such proof."
_EXPLAIN = "Show every row, the meaning of each method, all notes, and why any method gives no number."


def theory(
    *,
    flags: WidthsFlags,
    method: Annotated[str | None, flag("ID,...", _METHODS)] = None,
    digits: Annotated[str | None, flag("N", _DIGITS)] = None,
    coding: CodingFlags,
    explain: Annotated[bool, typer.Option("--explain", help=_EXPLAIN)] = False,
    output_format: Format = "table",
    plot: PlotFile = None,
) -> None:
    """Compute a machine's capacity by each method of the theory.

    The capacity is the number of random patterns per weight that can be stored, in the limit of many inputs. Each row
    says whether its number is exact, a proved bound or a prediction.

    Unless you give --explain, the table leaves out the formulas that are known not to be the capacity, such as rs and
    the laws for many units, and an exact value stands alone. A bound may be inherited from a machine that contains
    this one, or that it contains. A method that you name is always shown, or its reason for giving no number. The plot
    shows the capacity against the number of hidden units.

    \b
    For example:
      capacitas theory tree-committee --hidden 1,3,5,7
      capacitas theory tree-committee --hidden 3 --method rdt --digits 50
    """
    machines, output = flags.several(), Output(output_format, plot)

    from capacitas.theory.driver import MAX_DIGITS, Request

    methods = None if method is None else parse_names(method)
    places = None if digits is None else parse_whole("--digits", digits, most=MAX_DIGITS)
    request = Request.checked(machines, methods, places, *coding.parsed())
    with showing(True):
        answers = output.until_interrupted(it for each in tracked(machines, "widths") for it in request.answers(each))
    surveys = [request.survey(each, list(own)) for each, own in groupby(answers, lambda it: it.machine)]
    asked = [f"{it.id} at K = {each.width}" for each in machines for it in request.methods]
    output.write(report_of(surveys, explain=explain), unfinished=asked[len(answers) :])
