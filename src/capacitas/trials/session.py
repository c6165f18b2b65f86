"""Choosing a run's workers, and holding them and its store open."""

import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import cloudpickle

from capacitas.checks import whole_number
from capacitas.errors import BadInputError, ModelError
from capacitas.files import PathLike
from capacitas.model.machines import Machine, own_code, require_saveable
from capacitas.model.patterns import Draw
from capacitas.progress import showing
from capacitas.trials.cluster import DaskWorkers
from capacitas.trials.models.learner import Learner
from capacitas.trials.records import trial_of
from capacitas.trials.store import Store, for_writing
from capacitas.trials.workers import LocalWorkers, Workers

MAX_WORKERS = 1024


def checked_workers(
    workers: int | None, scheduler: object, store: PathLike | None, subject: Machine | Learner, draw: Draw | None = None
) -> int | None:
    """The `workers` for a `session`, if they and the store can take this machine or model and these patterns.

    A user's own code may hold a GPU or an open file, so it is sent to other processes only when they are asked for.
    """
    if store is not None and isinstance(subject, Machine):
        require_saveable(subject)
    if workers is not None:
        workers = whole_number("workers", workers, least=1, most=MAX_WORKERS)
        if scheduler is not None:
            raise BadInputError("give either local workers or a scheduler, which has its own")
        if workers > 1 and multiprocessing.current_process().daemon:
            raise BadInputError(
                f"a daemonic process, such as a worker of multiprocessing.Pool, cannot start {workers} workers; "
                "leave out workers, or use concurrent.futures.ProcessPoolExecutor"
            )
    if draw is None and not (own_code(subject) if isinstance(subject, Machine) else subject.is_own_code):
        return workers
    if scheduler is None and workers in (None, 1):
        return 1
    try:
        # The callback leaves large arrays uncopied.
        cloudpickle.dumps((subject, draw), protocol=5, buffer_callback=lambda _: None)
    except Exception as failure:
        raise BadInputError(f"your own code cannot be sent to workers ({failure}); use workers=1") from failure
    return workers


@contextmanager
def session(workers: int | None, scheduler: object, store: PathLike | None) -> Iterator[tuple[Store, Workers]]:
    """The store, and a scheduler's workers or that many local ones: by default one for each core that may be used."""
    with (
        _unwinding_on_sigterm(),
        showing(None),
        closing(_local(workers) if scheduler is None else DaskWorkers(scheduler)) as pool,
        for_writing(store) as opened,
    ):
        try:
            yield opened, pool
        except ModelError as failure:
            if store is None:  # A temporary store goes with the run, so the error takes its trials along.
                opened.commit()
                failure.trials = tuple(trial_of(*it) for it in opened.everything())
            raise


def _local(workers: int | None) -> Workers:
    if workers is None:
        from loky import cpu_count

        # Python lets a daemonic process start no others.
        workers = 1 if multiprocessing.current_process().daemon else cpu_count()
    return Workers() if workers == 1 else LocalWorkers(workers)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Let the block close its store and its workers before a batch system's SIGTERM ends the process.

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
