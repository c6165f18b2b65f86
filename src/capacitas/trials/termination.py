"""Ending a run in good order on SIGTERM, which a batch system sends before it kills a job."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Let the block close its store and its workers before SIGTERM ends the process, as it would have at once.

    A program that handles or ignores the signal itself is left alone.
    """
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    is_received = False

    def unwind(number: int, _: object) -> None:
        nonlocal is_received
        # It often comes twice, to the process and to its group, and the second must not cut the closing short.
        if not is_received:
            is_received = True
            raise SystemExit(128 + number)

    try:
        signal.signal(signal.SIGTERM, unwind)
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if is_received:
            signal.raise_signal(signal.SIGTERM)
