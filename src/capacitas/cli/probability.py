"""`capacitas probability`."""

from contextlib import suppress
from typing import Annotated

import capacitas as cp
from capacitas.checks import one_of
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import Format, PlotFile, flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_list, parse_names, parse_whole
from capacitas.progress import showing, tracked
from capacitas.report import report_of

_PATTERNS = "The numbers of patterns: 900, or 800,900, or 600:1200:50 (first:last:step)."
_METHOD = (
    "The formulas: cover, which is exact, or the upper bounds counting, gordon and lifted-rdt. Default: all that apply."
)


def probability(
    flags: MachineFlags,
    inputs: Annotated[str, flag("N", "The number of inputs of the whole machine.")],
    patterns: Annotated[str, flag("LIST", _PATTERNS)],
    method: Annotated[str | None, flag("ID,...", _METHOD)] = None,
    output_format: Format = "table",
    plot: PlotFile = None,
) -> None:
    """Compute the probability that random patterns can be stored.

    This is for a machine of a finite size. The probability that suitable weights exist is known exactly for a few
    machines. For the others you get upper bounds, and a bound of 1 says nothing. The plot shows the probability against
    the number of patterns per weight.

    \b
    For example:
      capacitas probability perceptron --inputs 50 --patterns 80:120:10
    """
    machine, output = flags.one(), Output(output_format, plot)

    from capacitas.model.machines import MAX_INPUTS
    from capacitas.theory.finite.probability import FORMULAS, MAX_PATTERNS, objection

    n = machine.checked_inputs(parse_whole("--inputs", inputs, most=MAX_INPUTS))
    counts = parse_list("--patterns", patterns, most=MAX_PATTERNS)
    names = FORMULAS if method is None else [one_of("method", name, FORMULAS) for name in parse_names(method)]
    reasons = {name: objection(name, machine) for name in names}
    skipped = [cp.Skipped(machine, name, reason) for name, reason in reasons.items() if reason]
    results = []
    with showing(True):
        for m in tracked(counts, "sizes"):
            results += [cp.probability(machine, name, inputs=n, patterns=m) for name in names if not reasons[name]]
            with suppress(cp.NotApplicableError):
                if method is None and (best := cp.probability(machine, inputs=n, patterns=m)).inherited_from:
                    results.append(best)
    output.write(report_of([*results, *skipped]))
