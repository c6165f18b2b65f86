"""How every case is timed: in CPU time, with empty caches, without compilation, and beside its baseline."""

import functools
import gc
import importlib
import pkgutil
import resource
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest
from catalogue import sized
from numba.core import event
from scipy.special import log_ndtr
from threadpoolctl import threadpool_limits

import capacitas


class Clock(event.Listener):
    """The CPU time of this process and its children. It stands still while numba compiles or loads a kernel."""

    depth, skipped = 0, 0.0

    def on_start(self, _: event.Event) -> None:
        self.skipped -= time.process_time() * (self.depth == 0)
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        self.skipped += time.process_time() * (self.depth == 0)

    def now(self) -> float:
        return time.process_time() - self.skipped + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


CLOCK = Clock()


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        item.add_marker(pytest.mark.benchmark(timer=CLOCK.now))


@pytest.fixture(scope="session")
def caches() -> list[Any]:
    """Import what would be imported on first use, and find the caches of everything but compiled code."""
    event.register("numba:compiler_lock", CLOCK)
    for module in pkgutil.walk_packages(capacitas.__path__, "capacitas."):
        if not module.name.endswith(("__main__", "pytorch", "sklearn", "cluster")):
            importlib.import_module(module.name)
    importlib.import_module("scipy.stats")
    cached = (it for it in gc.get_objects() if type(it) is functools._lru_cache_wrapper)
    return [it for it in cached if not str(it.__module__).startswith(("capacitas.training.kernels", "numba"))]


@pytest.fixture
def timed(benchmark: Any, caches: list[Any]) -> Callable[..., Any]:
    """Time a call, start its row of the table in `benchmark.extra_info`, and return its result."""

    def clear() -> None:
        for it in caches:
            it.cache_clear()

    def run(
        name: str,
        call: Callable[[], Any],
        *,
        rounds: int = 1,
        against: tuple[str, Callable[[], object]] | None = None,
        data_bytes: int = 0,
    ) -> Any:
        """`against` is a baseline with its name. With `data_bytes`, one more call gives the memory that it adds."""
        baseline = against[1] if against else partial(log_ndtr, np.random.default_rng(0).standard_normal(10**7))
        repeats = sized(-(-rounds // 2) if against else 3, 1)
        measure = partial(timeit.repeat, baseline, timer=CLOCK.now, number=1, repeat=repeats)
        with threadpool_limits(1):
            before = measure()
            found = benchmark.pedantic(call, setup=clear, rounds=sized(rounds, 1))
            unit = min(before + measure())
        row, seconds = benchmark.extra_info, benchmark.stats.stats.min
        row |= {"Case": name, "Seconds": _figure(seconds)}
        row |= {"Ratio": f"{_figure(seconds / unit)} {against[0]}"} if against else {"Ratio": _figure(seconds / unit)}
        if data_bytes:
            clear()
            tracemalloc.start()
            call()
            row["Memory"] = _figure(tracemalloc.get_traced_memory()[1] / data_bytes)
            tracemalloc.stop()
        return found

    return run


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else np.format_float_positional(value, 2, fractional=False, trim="-")
