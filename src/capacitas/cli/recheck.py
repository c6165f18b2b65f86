"""`capacitas recheck`."""

import typer

import capacitas as cp
from capacitas.cli.options import StoreToRead
from capacitas.cli.output import Printer
from capacitas.progress import working
from capacitas.report import report_of


def recheck(store: StoreToRead, output: Printer) -> None:
    """Check that the weights in a store really store their patterns.

    Each instance that a sweep claims as stored is drawn again, and run through the weights that --keep-weights kept.
    The exit status is 1 unless every claim is confirmed. The trials of a measurement keep no weights, and are passed
    over.

    \b
    For example:
      capacitas recheck runs.db
    """
    with working("rechecking"):
        found = cp.recheck(store)
    output.print(report_of(found))
    if found.refuted or found.unreproducible or found.without_weights:
        raise typer.Exit(1)
