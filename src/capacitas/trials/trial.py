"""One trial: its identity, the instance that the identity draws, and the code that a worker runs."""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from capacitas.errors import BadInputError
from capacitas.model.activations import name_of
from capacitas.model.machines import Machine, build, description
from capacitas.model.network import Network
from capacitas.model.patterns import ENSEMBLES, FAIR, Coding, Draw, random_patterns
from capacitas.training.driver import train
from capacitas.version import __version__

Instance = tuple[NDArray[np.float64], NDArray[np.float64]]

DEFAULT_STEPS = 10_000

_OF_THE_RUN = ("trainer", "max_steps", "ensemble", "seed")
_LEVELS = ("coding_level", "label_coding_level")


@dataclass(frozen=True)
class Settings:
    """Everything but its size and number that decides how a trial ends."""

    machine: Machine
    trainer: str
    max_steps: int
    ensemble: str
    seed: int
    coding: Coding = FAIR

    def text(self) -> str:
        """The key in a store. It is part of the format: a new option must be left out of it at its default."""
        fields = description(self.machine) | {name: getattr(self, name) for name in _OF_THE_RUN}
        if not self.coding.is_fair:
            fields |= zip(_LEVELS, self.coding, strict=True)
        return json.dumps(fields, sort_keys=True, default=name_of)

    @classmethod
    def parse(cls, text: str) -> "Settings":
        """The inverse of `text`."""
        fields = json.loads(text)
        rest = {name: fields.pop(name) for name in _OF_THE_RUN}
        coding = Coding.checked(*(fields.pop(name, 0.5) for name in _LEVELS))
        return cls(build(**fields), **rest, coding=coding)

    def seed_of(self, inputs: int, patterns: int, instance: int) -> int:
        """Part of the format too. The trainer and its budget are left out, so that all trainers meet one instance."""
        identity = f"{self.seed} {inputs} {patterns} {instance}".encode()
        return int.from_bytes(hashlib.blake2b(identity, digest_size=8).digest()) >> 1

    @property
    def is_measured(self) -> bool:
        """Whether the trials are those of a measurement, whose patterns are not in the store."""
        return self.ensemble not in ENSEMBLES

    @property
    def gives_up(self) -> bool:
        """Whether a trial may end early: on plain random patterns, unless a larger budget was asked for."""
        return self.ensemble in ENSEMBLES and self.coding.is_fair and self.max_steps <= DEFAULT_STEPS

    def instance(self, inputs: int, patterns: int, instance: int, draw: Draw | None = None) -> Instance:
        """The patterns and labels of a trial. Settings hold only the name of a user's function, so it is given."""
        if self.is_measured and draw is None:
            raise BadInputError("this trial was part of a measurement, and a store does not hold the user's patterns")
        return random_patterns(
            self.machine,
            inputs=inputs,
            patterns=patterns,
            ensemble=self.ensemble if draw is None else draw,
            seed=self.seed_of(inputs, patterns, instance),
            coding_level=self.coding.patterns,
            label_coding_level=self.coding.labels,
        )


class Point(NamedTuple):
    """The trials that make one point of a sweep or a measurement."""

    settings: Settings
    inputs: int
    patterns: int


class Job(NamedTuple):
    """Some trials at one point. Beside a `Source`, it is all that a worker is sent."""

    point: Point
    instances: tuple[int, ...]
    keep_weights: bool


class Attempt(NamedTuple):
    """How one trial ended. Kept `weights` come with the `digest` of their instance."""

    instance: int
    outcome: str
    errors: int
    steps: int
    seconds: float
    version: str
    digest: str | None = None
    weights: bytes | None = None


class Source(Protocol):
    """Trials that need more than their identity. A worker is sent one once, not with every job."""

    def run(self, job: Job) -> list[Attempt]:
        """Draw and train each instance."""


@dataclass(frozen=True)
class RandomInstances:
    """The source of a sweep's trials: the ensemble that their settings name, or the user's function."""

    draw: Draw | None = None

    def run(self, job: Job) -> list[Attempt]:
        """Draw and train each instance."""
        with one_blas_thread():
            return [self._trial(job, number) for number in job.instances]

    def _trial(self, job: Job, number: int) -> Attempt:
        settings, inputs, patterns = job.point
        X, y = settings.instance(inputs, patterns, number, self.draw)
        seed = settings.seed_of(inputs, patterns, number)
        trainer, steps, give_up = settings.trainer, settings.max_steps, settings.gives_up
        fit = train(settings.machine, X, y, seed=seed, trainer=trainer, max_steps=steps, explain=False, give_up=give_up)
        kept = (digest((X, y)), packed(fit.network)) if job.keep_weights and fit.errors == 0 else (None, None)
        return Attempt(number, fit.outcome.value, fit.errors, fit.steps, fit.seconds, __version__, *kept)


def run_job(job: Job, source: Source | None = None) -> list[Attempt]:
    """Draw and train each instance, from `source` or else at random."""
    return (source or RandomInstances()).run(job)


def digest(instance: Instance) -> str:
    """A fingerprint, which tells a wrong record from a NumPy that has changed its random numbers."""
    fingerprint = hashlib.blake2b(digest_size=8)
    for array in instance:
        fingerprint.update(np.ascontiguousarray(array, dtype="<f8").data)
    return fingerprint.hexdigest()


def packed(network: Network) -> bytes:
    """The weights that exist, unit by unit, and then the biases, as little-endian float64."""
    mask = network.machine.mask(network.weights.shape[1])
    return np.concatenate([network.weights[mask], network.biases]).astype("<f8").tobytes()


def unpacked(machine: Machine, inputs: int, data: bytes) -> Network:
    """The inverse of `packed`."""
    if len(data) != 8 * (inputs * machine.weights_per_input + machine.hidden):
        raise ValueError("a record of weights has the wrong length")
    numbers, weights = np.frombuffer(data, "<f8"), np.zeros((machine.hidden, inputs))
    weights[machine.mask(inputs)] = numbers[: -machine.hidden]
    return Network(machine, weights, biases=numbers[-machine.hidden :])


_LIMIT_LOCK = threading.Lock()
_limits: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """More would fight the other workers, and would change the last bits of a result.

    The limit is the process's, and a Dask worker may run jobs in threads, so the last job to end restores the first.
    """
    with _LIMIT_LOCK:
        _limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _LIMIT_LOCK:
            _limits.pop().restore_original_limits()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which is found only once it is loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
