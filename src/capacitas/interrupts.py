"""What is left of a long calculation after Ctrl-C.

The caller gets a plain `KeyboardInterrupt`, so no program can take a part of a result for the whole. One that wants the
part asks `partial_result` for it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

Part = TypeVar("Part")
Whole = TypeVar("Whole")


def assembled(parts: Iterable[Part], whole: Callable[[list[Part]], Whole]) -> Whole:
    """`whole` of all the `parts`. An interrupt carries off those that are done, in place of any from within a part."""
    done: list[Part] = []
    try:
        with unwrapping_interrupts():
            for part in parts:
                done.append(part)
            return whole(done)
    except KeyboardInterrupt as interrupt:
        # Not called here, since that may take time, and most callers only want to stop.
        vars(interrupt)["_partial_result"] = partial(whole, done) if done else None
        raise


def partial_result(interrupt: KeyboardInterrupt) -> Any:
    """The result of the parts that `assembled` had done. If there were none, the interrupt goes on."""
    if finish := vars(interrupt).get("_partial_result"):
        return finish()
    raise interrupt


@contextmanager
def unwrapping_interrupts() -> Iterator[None]:
    """Compiled code that calls back into Python, such as flint's integrator, wraps an interrupt in other errors."""
    try:
        yield
    except Exception as failure:
        cause: BaseException | None = failure
        while isinstance(cause, Exception):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
