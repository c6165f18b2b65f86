"""`capacitas spectrum`."""

from collections.abc import Sequence
from typing import Annotated

import capacitas as cp
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import parse_positive, parse_reals
from capacitas.progress import showing
from capacitas.report import report_of

_POWERS = "The powers of the cells' volumes, each from 0 to 10. Default: eleven values from 0 to 3."


def spectrum(
    *,
    flags: MachineFlags,
    load: Annotated[float, flag("X", "The number of patterns per weight.", parse_positive)],
    r: Annotated[Sequence[float] | None, flag("LIST", _POWERS, parse_reals, "--r")] = None,
    output: Output,
) -> None:
    """Predict how many cells of each size a tree's solutions have.

    A cell is the set of all weights that store the patterns with the same signs of the hidden units on every pattern.
    Each power r picks out the cells that dominate the sum of their volumes to that power. The plot shows the number of
    cells against their size.

    \b
    For example:
      capacitas spectrum tree-committee --hidden 3 --load 2
    """
    with showing(True):
        found = cp.spectrum(flags.one(), load, r=r)
    output.write(report_of(found))
