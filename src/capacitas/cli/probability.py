"""`capacitas probability`."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Annotated

import capacitas as cp
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_names, parse_whole, parse_wholes
from capacitas.errors import NotApplicableError
from capacitas.progress import showing, tracked
from capacitas.report import report_of

FORMULAS = ("cover", "counting", "gordon", "lifted-rdt")

_PATTERNS = "The numbers of patterns: 900, or 800,900, or 600:1200:50 (first:last:step)."
_METHOD = (
    "The formulas: cover, which is exact, or the upper bounds counting, gordon and lifted-rdt. Default: all that apply."
)


def probability(
    *,
    flags: MachineFlags,
    inputs: Annotated[int, flag("N", "The number of inputs of the whole machine.", parse_whole)],
    patterns: Annotated[Sequence[int], flag("LIST", _PATTERNS, parse_wholes)],
    method: Annotated[Sequence[str] | None, flag("ID,...", _METHOD, parse_names)] = None,
    output: Output,
) -> None:
    """Compute the probability that random patterns can be stored.

    This is for a machine of a finite size. The probability that suitable weights exist is known exactly for a few
    machines. For the others you get upper bounds, and a bound of 1 says nothing. The plot shows the probability against
    the number of patterns per weight.

    \b
    For example:
      capacitas probability perceptron --inputs 50 --patterns 80:120:10
    """
    machine, skipped = flags.one(), {}
    found: dict[int, list[cp.Probability]] = {count: [] for count in patterns}
    with showing(True):
        # The largest comes first, so that one past the limit is refused at once.
        for count in tracked(sorted(patterns, reverse=True), "sizes"):
            for name in method or FORMULAS:
                try:
                    found[count].append(cp.probability(machine, name, inputs=inputs, patterns=count))
                except NotApplicableError as refusal:
                    skipped[name] = cp.Skipped(machine, name, str(refusal).partition(f"{machine.described}: ")[2])
            with suppress(NotApplicableError):
                if not method and (best := cp.probability(machine, inputs=inputs, patterns=count)).inherited_from:
                    found[count].append(best)
    output.write(report_of([*chain(*found.values()), *skipped.values()]))
