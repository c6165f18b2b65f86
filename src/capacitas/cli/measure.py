"""`capacitas measure`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import typer

import capacitas as cp
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import TrialFlags, flag, given
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_names, parse_positive, parse_reals, parse_whole
from capacitas.cli.reading import Files, GroupsColumn, Reading, UnusedColumn, read_file, refuse_overwriting
from capacitas.errors import BadInputError
from capacitas.report import report_of

_FILES = "The files of patterns. FILE:VARIABLE names one array of a file. Several make one table, in their order."
_METHODS = (
    "How the load is varied: subsampling takes subsets of the patterns or classes, projection projects them to fewer "
    "inputs, and cone computes the inputs that a perceptron needs. Default: the first that reaches the transition."
)
_UNUSED_LABELS = "The labels were not used, since each trial draws its own. To keep classes whole, give --groups."
_ROUNDING = (
    "The relative error of the entries, such as 1e-6. Weaker directions do not count towards the rank. Default: read "
    "from the numbers."
)
_CENTER = "Subtract the mean pattern first, or with groups the mean of the classes' means."
_NO_NULL = "Do not measure structureless data for comparison."
_TRIALS = "The number of random labellings to try, from 10. Default: up to 400, or 1600 if the interval is wide."
_TRAINER = "The training algorithm, from those of train. Default: the best for the machine."


@dataclass(frozen=True)
class _Machine(MachineFlags):
    """These are left out of the help, and parsed only in order to say why a measurement cannot have them."""

    activation: Annotated[Sequence[str] | None, flag("NAME", "", parse_names, hidden=True)] = None
    margin: Annotated[Sequence[float] | None, flag("X", "", parse_reals, hidden=True)] = None
    weights: Annotated[str | None, typer.Option(hidden=True)] = None


def measure(
    *,
    flags: _Machine,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    label: UnusedColumn = None,
    groups: GroupsColumn = None,
    method: Annotated[str | None, flag("NAME", _METHODS)] = None,
    center: Annotated[bool, typer.Option("--center", help=_CENTER)] = False,
    rounding: Annotated[float | None, flag("X", _ROUNDING, parse_positive)] = None,
    no_null: Annotated[bool, typer.Option("--no-null", help=_NO_NULL)] = False,
    trials: Annotated[int | None, flag("N", _TRIALS, parse_whole)] = None,
    trainer: Annotated[str | None, flag("ID", _TRAINER)] = None,
    running: TrialFlags,
    output: Output,
    reading: Reading,
) -> None:
    """Measure a machine's capacity on your own patterns.

    The patterns are given random labels, and the machine is trained on them many times. The result is the number of
    patterns per weight at which half of all labellings can be stored, with a 95% interval. With --groups, the patterns
    of a class share a label, and the result counts classes per weight. The null is the same measurement on
    structureless data.

    The plot shows one file's transition, or the capacities and nulls of several side by side.

    \b
    For example:
      capacitas measure perceptron responses.csv --groups stimulus
      capacitas measure perceptron net.h5:conv1 net.h5:conv2 --plot layers.pdf
    """
    machine = flags.one()
    output.refuse_overwriting(running.store)
    refuse_overwriting([*files, label, groups], plot=output.plot, store=running.store)
    with suppress(BadInputError):
        cp.measure(machine, [])  # It refuses a machine before it looks at the patterns, so no file is read in vain.
    options: dict[str, Any] = given(running) | {"center": center, "rounding": rounding, "null": not no_null}
    options |= {"method": method, "trials": trials, "trainer": trainer}
    data, readings = Files(files, reading), {}

    def measured(name: str) -> "cp.Measurement":
        dataset = read_file(*data.sources[name], label=label, groups=groups)
        found = cp.measure(machine, dataset.patterns, groups=dataset.groups, **options)
        readings[name] = dataset.record(), dataset.assumptions()
        return found

    done = dict(output.until_interrupted(data.each(measured)))
    remarks = [_UNUSED_LABELS] if label is not None and groups is None else []
    report = report_of(done, named=len(files) > 1, remarks=remarks).with_files(readings)
    data.write(output, report, unfinished=files[len(done) :])
