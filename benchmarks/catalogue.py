"""The name of every table, and what its study or its timings share."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

Rows = Iterator[dict[str, object]]
Size = TypeVar("Size")

# The studies whose figures change with the trainers' settings.
TRAINING = {
    "restarts": "studies.loads:restarts",
    "loads": "studies.loads:loads",
    "limit": "studies.loads:limit",
    "other-machines": "studies.loads:other_machines",
    "trainers": "studies.trainers:rivals",
    "mlp": "studies.trainers:mlp",
    "trained-overlaps": "studies.solutions:trained",
    "solutions": "studies.solutions:sampled",
}
CHECKS = {
    "one-step": "studies.one_step:majorities",
    "specialised": "studies.one_step:specialised",
    "two-steps": "studies.steps:two_steps",
    "many-steps": "studies.steps:many_steps",
    "floors": "studies.floors:reached",
    "floor-grids": "studies.floors:errors",
    "floor-simulation": "studies.floors:simulation",
    "second-scorer": "studies.dense_floors:rescored",
    "sampled-floors": "studies.sampled_floors:reached",
    "known-floors": "studies.sampled_floors:known",
    "allowance": "studies.sampled_floors:allowance",
    "search": "studies.verdicts:search",
    "few-errors": "studies.verdicts:few_errors",
    "models": "studies.verdicts:models",
    "sweep-coverage": "studies.intervals:sweeps",
    "measure-coverage": "studies.measure:coverage",
    "definitions": "studies.geometry:definitions",
    "size-and-power": "studies.geometry_tests:size_and_power",
}
STUDIES = TRAINING | CHECKS
TIMINGS = {it.stem.removeprefix("test_"): it for it in sorted(Path(__file__).parent.glob("timings/test_*.py"))}
GROUPS = {"studies": STUDIES, "training": TRAINING, "checks": CHECKS, "timings": TIMINGS}
SMOKE = "CAPACITAS_BENCH_SMOKE"


def sized(full: Size, tiny: Size) -> Size:
    """The first, except in a smoke test."""
    return tiny if os.environ.get(SMOKE) else full
