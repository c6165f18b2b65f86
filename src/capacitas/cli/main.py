"""The `capacitas` command, and the one place where errors become a line and an exit status."""

import math
import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from capacitas import __version__
from capacitas.cli.bracket import bracket
from capacitas.cli.curve import curve
from capacitas.cli.export import export
from capacitas.cli.geometry import geometry
from capacitas.cli.measure import measure
from capacitas.cli.options import with_groups
from capacitas.cli.probability import probability
from capacitas.cli.recheck import recheck
from capacitas.cli.reproduce import reproduce
from capacitas.cli.spectrum import spectrum
from capacitas.cli.streams import guard_stderr
from capacitas.cli.sweep import sweep
from capacitas.cli.theory import theory
from capacitas.cli.train import train
from capacitas.errors import BadInputError, CapacitasError, NotApplicableError
from capacitas.interrupts import unwrapping_interrupts
from capacitas.text import printable

_INTERRUPTED = 130
# Seconds. `timeout` signals a process and then its group, and the echo must not cut the results short.
_ECHO = 1.0

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    bracket,
    theory,
    curve,
    spectrum,
    probability,
    train,
    sweep,
    measure,
    geometry,
    export,
    recheck,
    reproduce,
):
    # Without a short_help, the list of commands cuts each summary off.
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(with_groups(command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"capacitas {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """How many patterns can this neural network store?

    Each command explains itself with --help. For a first answer, try:

    \b
      capacitas bracket tree-committee --hidden 3
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The status is 0 for an answer, 2 for bad input and 1 for any other failure."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    # The parser expands wildcards on Windows only if it fetches the arguments itself.
    given = None if words and arguments is None else words or ["--help"]
    try:
        _refuse_repeats(words)
        with unwrapping_interrupts():
            return int(app(given, prog_name="capacitas", standalone_mode=False) or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except typer.TyperException as failure:
        message = failure.format_message()
        advice = "; join a list with commas, as in 1,3,5" if "extra argument" in message else ""
        return _fail(message + advice, failure.exit_code)
    except (BadInputError, NotApplicableError) as failure:
        return _fail(str(failure), 2)
    except (CapacitasError, OSError, MemoryError) as failure:
        return _fail(str(failure) or "out of memory", 1)


class _Signals:
    """Takes over Ctrl-C, and the SIGTERM with which a scheduler ends a job. `status` says which one came."""

    def __init__(self) -> None:
        self.status, self._last = _INTERRUPTED, -math.inf
        for number in (signal.SIGINT, signal.SIGTERM):
            # A signal that the caller has set to be ignored, as a shell does for a background job, stays so.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle)

    def _handle(self, number: int, frame: object) -> None:
        if time.monotonic() - self._last > _ECHO:
            self.status, self._last = 128 + number, time.monotonic()
            raise KeyboardInterrupt


def run() -> NoReturn:
    """The installed command."""
    guard_stderr()
    signals = _Signals()
    status = main()
    if status == _INTERRUPTED:
        # An ordinary exit would wait for a trainer's thread to come out of LAPACK or the compiler.
        print("interrupted", file=sys.stderr, flush=True)
        os._exit(signals.status)
    sys.exit(status)


def _refuse_repeats(words: Sequence[str]) -> None:
    """The parser would keep the last value of a repeated option and silently drop the rest."""
    options = [word.partition("=")[0] for word in words if word.startswith("--")]
    for option in options:
        if options.count(option) > 1:
            raise BadInputError(f"{option} is given twice; give it once, with any list joined by commas")


def _fail(message: str, status: int) -> int:
    print("error:", *map(printable, message.split()), file=sys.stderr)
    return status
