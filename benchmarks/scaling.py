"""What a sweep adds to its trials: overhead, the gain from a second core, and memory. Run it on an idle machine."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import seconds

import capacitas as cp
from capacitas.trials.trial import Job, Point, Settings, run_job

# Far above capacity, so that every trial spends its whole budget.
MACHINE, INPUTS, PATTERNS, TRIALS = cp.Committee(3), 150, 600, 600
MEMORY = """
import resource, capacitas as cp
cp.sweep(cp.Perceptron(), inputs=1, loads=[1, 2], instances={half}, workers=2, store={store!r})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def plain_loop(steps: int, trials: int) -> float:
    job = Job(Point(Settings(MACHINE, "tap", steps, "gaussian", 0), INPUTS, PATTERNS), tuple(range(trials)), False)
    return seconds(partial(run_job, job), 1)


def speed(folder: Path) -> None:
    plain_loop(10, 1)
    steps = round(2500 * 0.05 / (plain_loop(2500, 20) / 20))
    sweep = partial(cp.sweep, MACHINE, inputs=INPUTS, loads=PATTERNS / INPUTS, max_steps=steps)
    sweep(instances=1, workers=1)
    plain = plain_loop(steps, TRIALS)
    one, two = (seconds(partial(sweep, instances=TRIALS, workers=n, store=folder / f"{n}.db"), 1) for n in (1, 2))
    print(f"{TRIALS} trials of {1e3 * plain / TRIALS:.0f} ms in a plain loop: {plain:.1f} s")
    print(f"one worker:  {one:.1f} s, {one / plain - 1:+.1%} on the loop")
    print(f"two workers: {two:.1f} s with their start, {one / two:.2f} times faster")


def memory(folder: Path) -> None:
    for trials in (10**4, 10**6):
        store = folder / f"{trials}.db"
        script = MEMORY.format(half=trials // 2, store=str(store))
        peak = int(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)
        print(f"{trials:>9,} trials: peak {peak / 1024:.1f} MiB, and a store of {store.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "memory"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"speed": speed, "memory": memory}[part](Path(scratch))
