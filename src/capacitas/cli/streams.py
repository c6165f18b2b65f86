"""Stdout and stderr, when one is closed or cannot be written."""

import os
import sys
from contextlib import suppress
from typing import Any, TextIO

from capacitas.errors import RunError


class _Forgiving:
    """A stream whose failure costs only what was written to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def guard_stderr() -> None:
    """Keep remarks from ending a run, and from reaching stdout, where `print` sends them if stderr is closed."""
    sys.stderr = _Forgiving(sys.stderr or open(os.devnull, "w", errors="replace"))  # noqa: PTH123, SIM115


def print_result(text: str) -> None:
    """Print to stdout, or say why that failed. A reader that has left, such as `head`, needs no message."""
    if sys.stdout is None:
        raise RunError("cannot print the result, since stdout is closed")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as failure:
        sys.stdout = None  # Python would try again as it exits.
        raise RunError(f"cannot print the result ({failure.strerror})") from failure
