"""Progress of long calculations, on stderr. Loops report through `tracked`, and `showing` decides who sees it."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

# Seconds. A quick calculation shows nothing, and a log gets few lines.
_BAR_DELAY, _LINE_INTERVAL = 0.5, 10.0


class _Display:
    """The loops under way, as bars in a terminal and as occasional lines anywhere else."""

    def __init__(self) -> None:
        self.loops: list[tuple[str, int, int]] = []
        self._last = time.monotonic()
        self._bars: Progress | None = None

    def refresh(self) -> None:
        waited = time.monotonic() - self._last
        if sys.stderr.isatty():
            if waited >= _BAR_DELAY:
                self._draw_bars()
        elif waited >= _LINE_INTERVAL:
            self._last = time.monotonic()
            done = "; ".join(f"{name} {count}/{total}" for name, count, total in self.loops)
            print(f"working: {done}", file=sys.stderr, flush=True)

    def _draw_bars(self) -> None:
        if self._bars is None:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn

            columns = SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn()
            self._bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bars.start()
        for task in self._bars.task_ids:
            self._bars.remove_task(task)
        for name, count, total in self.loops:
            self._bars.add_task(name, completed=count, total=total)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()


_DISPLAY: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(wanted: bool | None) -> Iterator[None]:
    """Show progress within this block. With None: if a caller already does, or if stderr is a terminal."""
    is_watched = _DISPLAY.get() is None and sys.stderr is not None and sys.stderr.isatty()
    if wanted is None and not is_watched:
        yield
        return
    display = None if wanted is False else _Display()
    token = _DISPLAY.set(display)
    try:
        yield
    finally:
        _DISPLAY.reset(token)
        if display is not None:
            display.close()


def tracked(items: Sequence[Item], name: str) -> Iterator[Item]:
    """`items`, counted under `name` if progress is being shown."""
    display = _DISPLAY.get()
    if display is None:
        yield from items
        return
    depth = len(display.loops)
    try:
        for done, item in enumerate(items):
            display.loops[depth:] = [(name, done, len(items))]
            display.refresh()
            yield item
    finally:
        del display.loops[depth:]
