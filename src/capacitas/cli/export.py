"""`capacitas export`."""

from typing import Annotated

import capacitas as cp
from capacitas.cli.options import StoreToRead, flag
from capacitas.cli.parsing import choice
from capacitas.cli.streams import print_result

_FORMAT = "The form of the output: csv or json."


def export(
    *,
    store: StoreToRead,
    output_format: Annotated[str, flag("FORMAT", _FORMAT, choice("format", ("csv", "json")), "--format")] = "csv",
) -> None:
    """Print every trial in a store, as CSV or JSON.

    A store is the file that --store names in bracket, sweep and measure. It can be exported while a run is writing to
    it.

    \b
    For example:
      capacitas export runs.db --format json
    """
    from capacitas.report.store import trial_lines

    for line in trial_lines(cp.read_trials(store), output_format):
        print_result(line)
