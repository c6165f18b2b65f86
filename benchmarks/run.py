"""Run the benchmarks, and write each table into the docs as soon as it is done."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from pkgutil import resolve_name

import page
from catalogue import GROUPS, SMOKE, STUDIES, TIMINGS, Rows
from tabulate import tabulate


def timed(name: str) -> Rows:
    """The rows of one file of cases, from a new process. A wrong result withholds them all."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        line = [sys.executable, "-m", "pytest", TIMINGS[name], f"--benchmark-json={report}", "--benchmark-quiet"]
        subprocess.run(line, check=True)
        return (case["extra_info"] for case in json.loads(report.read_text())["benchmarks"])


def table(name: str, recordings: list[str]) -> str:
    arguments = recordings if name == "size-and-power" else []
    rows = timed(name) if name in TIMINGS else resolve_name(STUDIES[name])(*arguments)
    return tabulate(list(rows), headers="keys", tablefmt="github", disable_numparse=True)


def main() -> None:
    listing = "; ".join(f"{group}: {', '.join(GROUPS[group])}" for group in ("training", "checks", "timings"))
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The groups and their tables are {listing}.")
    parser.add_argument("names", nargs="*", help="tables, groups, or `studies` for training and checks; by default all")
    parser.add_argument("--smoke", action="store_true", help="run at a tiny scale, and write nothing")
    parser.add_argument(
        "--recording",
        action="append",
        default=[],
        metavar="FILE.npz:COUNTS:CLASSES[:BIN]",
        help="add random halves of your own recording to size-and-power",
    )
    options = parser.parse_args()
    names = dict.fromkeys(name for it in options.names or ["studies", "timings"] for name in GROUPS.get(it, [it]))
    if unknown := [it for it in names if it not in STUDIES | TIMINGS]:
        parser.error(f"no table is called {', '.join(unknown)}; --help lists them")
    # BLAS reads these when NumPy is first imported.
    os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
    os.environ[SMOKE] = "1" if options.smoke else ""
    failed = []
    for name in names:
        started = sum(os.times()[:4])
        try:
            text = table(name, options.recording)
            print(f"{name}, in {sum(os.times()[:4]) - started:.0f} CPU seconds:\n\n{text}\n", flush=True)
            if not options.smoke:
                page.write(name, text)
        except Exception:  # The other tables are still worth having.
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"These tables failed, and were left as they were: {' '.join(failed)}")


if __name__ == "__main__":
    main()
