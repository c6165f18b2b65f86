"""`capacitas curve`."""

from dataclasses import dataclass
from typing import Annotated

from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import Format, PlotFile, flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_reals
from capacitas.errors import BadInputError, NotApplicableError
from capacitas.progress import showing, tracked
from capacitas.report import report_of

_WIDTHS = "The number of hidden units, or inf for the limit of many. Without --load it may be a list, such as 3,5,7,21."
_LOADS = (
    "The numbers of patterns per weight: 2, or 1,2.5, or 0.5:6:0.25 (first:last:step). Leave it out for the phase "
    "diagram of full-committee."
)
_EQUATIONS = (
    "Either exact, to sum over all signs of the hidden units, or reduced, to treat a wide committee's vote as "
    "Gaussian. Default: exact wherever that is implemented."
)


@dataclass(frozen=True)
class _Machines(MachineFlags):
    hidden: Annotated[str | None, flag("K", _WIDTHS)] = None


def curve(
    flags: _Machines,
    load: Annotated[str | None, flag("LIST", _LOADS)] = None,
    equations: Annotated[str | None, flag("KIND", _EQUATIONS)] = None,
    output_format: Format = "table",
    plot: PlotFile = None,
) -> None:
    """Follow the replica-symmetric theory as the load grows.

    The load is the number of patterns per weight. At each load, the theory predicts the volume of the weights that
    store the patterns, the overlaps between such weights, and the entropies of their cells. It also finds the loads at
    which the solution changes phase or turns unstable. The plot shows all of these.

    Without --load, it gives the phase diagram of full-committee: the transitions for each number of units from 3 on,
    with the predicted capacity and the proved ceiling. For up to 7 units the equations are exact, and each takes up to
    a minute.

    \b
    For example:
      capacitas curve tree-committee --hidden 3 --load 0.5:3:0.5
      capacitas curve full-committee --hidden 21,101,1001 --plot phases.pdf
    """
    if load is None:
        if equations is not None:
            raise BadInputError("--equations is for a curve, which needs --load")
        _phase_diagram(flags, Output(output_format, plot))
        return
    machine, loads = flags.one(), parse_reals("--load", load)
    output = Output(output_format, plot)

    from capacitas.theory.curves.curve import tracer_of

    with showing(True):
        tracer = tracer_of(machine, loads, equations)
        solutions = output.until_interrupted(tracer.solutions())
    found = tracer.curve(solutions)
    output.write(report_of(found), unfinished=[f"load {it:.12g}" for it in tracer.loads[len(solutions) :]])


def _phase_diagram(flags: MachineFlags, output: Output) -> None:
    from capacitas.theory.curves.phase_diagram import PhaseDiagram, boundaries_of, checked_machines

    try:
        machines = checked_machines(flags.several())
    except NotApplicableError as refusal:
        raise BadInputError(f"give --load for a curve; {refusal}") from refusal
    with showing(True):
        widths = output.until_interrupted(map(boundaries_of, tracked(machines, "widths")))
    found = PhaseDiagram(tuple(widths))
    output.write(report_of(found), unfinished=[f"K = {it.width}" for it in machines[len(widths) :]])
