"""Progress of long calculations, on stderr. Loops report through `tracked`, and `showing` decides who sees it."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

# Seconds. A quick calculation shows nothing, and a log gets few lines.
_BAR_DELAY, _LINE_INTERVAL = 0.5, 10.0


class Loop(NamedTuple):
    """How far one loop has come. Work that cannot be counted has no `total`."""

    name: str
    done: int = 0
    total: int | None = None
    remark: str = ""

    def __str__(self) -> str:
        count = self.name if self.total is None else f"{self.name} {self.done}/{self.total}"
        return f"{count}, {self.remark}" if self.remark else count


class _Display:
    """The loops under way, as bars in a terminal, one changing line in a notebook, and occasional lines in a log."""

    def __init__(self) -> None:
        self.loops: list[Loop] = []
        self._last = time.monotonic()
        self._bars: Progress | None = None
        self._width = 0

    def show(self, depth: int, loop: Loop) -> None:
        """Put `loop` in the place of those at this depth and below."""
        self.loops[depth:] = [loop]
        delay = _BAR_DELAY if _is_watched() else _LINE_INTERVAL
        # Uncounted work will not report again, so it is shown at once.
        if loop.total is not None and time.monotonic() - self._last < delay:
            return
        self._last, line = time.monotonic(), "working: " + "; ".join(map(str, self.loops))
        if sys.stderr.isatty():
            self._draw_bars()
        elif _is_watched():
            # In a notebook rich needs ipywidgets, which may not be there.
            self._width = max(self._width, len(line))
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)

    def _draw_bars(self) -> None:
        if self._bars is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

            columns = SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False)
            self._bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bars.start()
        for task in self._bars.task_ids:
            self._bars.remove_task(task)
        for loop in self.loops:
            self._bars.add_task(str(loop), completed=loop.done, total=loop.total)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()
        elif self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"))


_DISPLAY: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(wanted: bool | None) -> Iterator[None]:
    """Show progress within this block. With None: if a caller already does, or in a terminal or a notebook."""
    if wanted is None and (_DISPLAY.get() is not None or not _is_watched()):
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
    with metered(name, len(items), 0) as meter:
        for place, item in enumerate(items):
            meter.advance(min(place, 1), 0)
            yield item


@contextmanager
def working(name: str) -> Iterator[None]:
    """Show that something which cannot be counted is under way, if a person is watching."""
    with showing(None), metered(name, 0, 0) as meter:
        if meter.display and _is_watched():
            meter.display.show(meter.depth, Loop(name))
        yield


class Meter:
    """A count of things that differ in their `work`, with the time left at the pace so far."""

    def __init__(self, name: str, total: int, work: float) -> None:
        self._loop, self._work_left, self._work_done = Loop(name, 0, total), work, 0.0
        self._started: float | None = None
        self.display = _DISPLAY.get()
        self.depth = len(self.display.loops) if self.display else 0

    def expect(self, count: int, work: float) -> None:
        """Revise what is still to come, for a plan that is made as it goes."""
        self._loop, self._work_left = self._loop._replace(total=self._loop.done + count), work

    def advance(self, count: int, work: float, *, is_free: bool = False, remark: str | None = None) -> None:
        """Count things as done. Those that came free say nothing about the pace."""
        self._work_left -= work
        if work and not is_free:
            # The first result has paid for starting workers and compiling, so the clock starts with it.
            self._work_done += 0 if self._started is None else work
            self._started = self._started or time.monotonic()
        if remark is None and self._started and self._work_done:
            seconds = max(round((time.monotonic() - self._started) * self._work_left / self._work_done), 0)
            remark = f"about {timedelta(seconds=min(seconds, 10**10))} left"
        self._loop = self._loop._replace(done=self._loop.done + count, remark=remark or "")
        if self.display:
            self.display.show(self.depth, self._loop)


@contextmanager
def metered(name: str, total: int, work: float) -> Iterator[Meter]:
    """A `Meter` that is shown within this block."""
    meter = Meter(name, total, work)
    try:
        yield meter
    finally:
        if meter.display:
            del meter.display.loops[meter.depth :]
