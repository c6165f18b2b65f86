"""Speed of the replica theory, against a fixed amount of SciPy's work in the same run. Run it on an idle machine."""

import subprocess
import sys
from functools import partial

import numpy as np
from scipy.special import log_ndtr
from timing import seconds

LINES = (
    "theory tree-committee --hidden 3",
    "theory full-committee --hidden 3",
    "theory tree-parity --hidden 2",
    "theory full-committee --hidden 1e12",
    *(f"theory tree-committee --hidden {K} --method 1rsb" for K in (3, 5, 9, 15, 21, 41)),
    "theory full-committee --hidden 3 --method dominant-cells",
    "spectrum tree-committee --hidden 3 --load 2",
    "curve tree-committee --hidden 3 --load 0.13:3.9:0.13",
    "curve full-committee --hidden 3 --load 0.27:8.1:0.27",
    "curve full-committee --hidden 7 --load 4,12",
    "curve full-committee --hidden 1e12 --load 1:30",
)


def main() -> None:
    baseline = seconds(partial(log_ndtr, np.random.default_rng(0).standard_normal(10**7)), 5)
    print(f"baseline, ten million values of scipy.special.log_ndtr: {baseline:.2f} s")
    for line in LINES:
        command = [sys.executable, "-m", "capacitas", *line.split()]
        time = seconds(partial(subprocess.run, command, check=True, capture_output=True), 1)
        print(f"{line:58}{time:7.1f} s{time / baseline:7.0f} times", flush=True)


if __name__ == "__main__":
    main()
