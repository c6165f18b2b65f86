"""`capacitas theory`."""

from typing import TYPE_CHECKING, Annotated

import typer

from capacitas.cli.options import Format, MachineName, PlotFile, parse_machines, parse_names, parse_whole
from capacitas.cli.output import Output, Report
from capacitas.progress import showing, tracked

if TYPE_CHECKING:
    from capacitas.theory.results import Capacity

_CSV_COLUMNS = (
    *("machine", "hidden", "method", "standing", "per_weight", "per_input", "error", "tightest"),
    *("enclosure_low", "enclosure_high", "enclosed_at", "parameters", "notes", "references"),
    *("above_ceiling", "approximate"),
)


def theory(
    machine: MachineName,
    hidden: Annotated[
        str | None, typer.Option(metavar="LIST", help="Hidden units K: 3, or 1,3,5, or 1:21:2 (inclusive).")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="ID,...",
            help="gardner, counting, rdt, lifted-rdt, rs, 1rsb, dominant-cells, numerous-cells, large-k, large-k-rs, "
            "large-k-1rsb. Default: all that are quick at that K.",
        ),
    ] = None,
    digits: Annotated[
        str | None,
        typer.Option(metavar="N", help="Prove each exact value and bound to N decimal places, by ball arithmetic."),
    ] = None,
    output_format: Format = "table",
    plot: PlotFile = None,
) -> None:
    """The capacity of a machine: exact values, proved ceilings and predictions."""
    machines = parse_machines(machine, hidden)
    output = Output(output_format, plot)

    import capacitas as cp
    from capacitas.theory.driver import MAX_DIGITS, checked_digits
    from capacitas.theory.results import capacity_tables

    methods = None if method is None else parse_names(method)
    places = None
    if digits is not None:
        widest = max(each.hidden for each in machines)
        places = checked_digits(parse_whole("--digits", digits, most=MAX_DIGITS), widest)
    with showing(True):
        surveys = [cp.survey(each, methods=methods, digits=places) for each in tracked(machines, "widths")]
    output.write(
        Report(
            tables=capacity_tables(surveys),
            records=[
                capacity_record(result, is_tightest=result is survey.tightest)
                for survey in surveys
                for result in survey.results
            ],
            columns=_CSV_COLUMNS,
            skipped=[entry for survey in surveys for entry in survey.skipped],
            draw=lambda figure: cp.plot_capacity(surveys, ax=figure.add_subplot()),
        )
    )


def capacity_record(result: "Capacity", *, is_tightest: bool) -> dict[str, object]:
    """A result for JSON and CSV."""
    return {
        "machine": result.machine.name,
        "hidden": result.machine.hidden,
        "method": result.method,
        "standing": result.standing,
        "per_weight": result.per_weight,
        "per_input": result.per_input,
        "error": result.error,
        "tightest": is_tightest,
        "enclosure": result.enclosure,
        "enclosed_at": result.enclosed_at,
        "parameters": result.parameters,
        "notes": result.notes,
        "references": result.references,
        "above_ceiling": result.above_ceiling,
        "approximate": result.approximate,
    }
