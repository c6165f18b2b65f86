"""`capacitas export`."""

from typing import Annotated

import typer

import capacitas as cp
from capacitas.checks import one_of
from capacitas.cli.options import StoreToRead
from capacitas.cli.streams import print_result

_OUTPUT_FORMAT = "The form of the output: csv or json."


def export(
    store: StoreToRead,
    output_format: Annotated[str, typer.Option("--format", metavar="FORMAT", help=_OUTPUT_FORMAT)] = "csv",
) -> None:
    """Print every trial in a store, as CSV or JSON.

    A store is the file that --store names in bracket, sweep and measure. It can be exported while a run is writing to
    it.

    \b
    For example:
      capacitas export runs.db --format json
    """
    one_of("format", output_format, ("csv", "json"))

    from capacitas.report.store import trial_lines

    for line in trial_lines(cp.read_trials(store), output_format):
        print_result(line)
