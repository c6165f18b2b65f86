"""`capacitas sweep`."""

from typing import Annotated

import typer

import capacitas as cp
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import CodingFlags, Ensemble, Format, PlotFile, TrialFlags, flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import LARGEST_COUNT, parse_counts, parse_list, parse_names, parse_reals
from capacitas.progress import showing
from capacitas.report import report_of

_LOADS = (
    "The numbers of patterns per weight, such as 2.8:3.2:0.05 (first:last:step). Default: chosen around the transition."
)
_INSTANCES = (
    "The number of trials at each load. Without --load, each size gets 6 N in all. Default: from 5 to 100, by the "
    "size of the work."
)
_INPUTS = "The sizes to try, as numbers of inputs, such as 60,120,240. Default: three small ones."
_TRAINER = "The training algorithms to compare, from those of train. Default: the best for the machine."
_KEEP_WEIGHTS = "Keep the weights in the store too, so that recheck can check them."


def sweep(
    *,
    flags: MachineFlags,
    inputs: Annotated[str | None, flag("LIST", _INPUTS)] = None,
    load: Annotated[str | None, flag("LIST", _LOADS)] = None,
    instances: Annotated[str | None, flag("N", _INSTANCES)] = None,
    ensemble: Ensemble = "gaussian",
    coding: CodingFlags,
    trainer: Annotated[str | None, flag("ID,...", _TRAINER)] = None,
    running: TrialFlags,
    keep_weights: Annotated[bool, typer.Option("--keep-weights", help=_KEEP_WEIGHTS)] = False,
    output_format: Format = "table",
    plot: PlotFile = None,
) -> None:
    """Find by training the load at which half of all instances are stored.

    An instance is one draw of random patterns and labels, a trial is one run of training on it, and the load is the
    number of patterns per weight. The sweep runs trials at several loads and sizes, and sets the threshold of each
    size, with its 95% interval, beside the theory. With only a machine it takes about a minute on two cores. The plot
    shows the transition, and the thresholds against 1/inputs.

    \b
    For example:
      capacitas sweep tree-committee --hidden 3
      capacitas sweep perceptron --inputs 50,100,200 --store runs.db
    """
    machine, output = flags.one(), Output(output_format, plot)
    output.refuse_overwriting(running.store, "--store")
    given = running.parsed() | parse_counts(instances=instances)
    given["inputs"] = None if inputs is None else parse_list("--inputs", inputs, most=LARGEST_COUNT)
    given["loads"] = None if load is None else parse_reals("--load", load)
    given["trainer"] = None if trainer is None else parse_names(trainer)
    given["coding_level"], given["label_coding_level"] = coding.parsed()

    with showing(True):
        found = cp.sweep(machine, ensemble=ensemble, keep_weights=keep_weights, **given)
    output.write(report_of(found))
