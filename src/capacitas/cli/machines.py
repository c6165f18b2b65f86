"""The name and the flags that describe a machine, for every command that takes one."""

import math
import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import typer

import capacitas as cp
from capacitas.checks import one_of
from capacitas.cli.options import flag, given
from capacitas.cli.parsing import MAX_LIST_LENGTH, items_of, parse_names, parse_reals, parse_whole, parse_wholes
from capacitas.errors import BadInputError

# The \b keeps the names from being wrapped at their hyphens.
_NAMES = (
    "\b\nperceptron, tree-committee, full-committee, tree-parity,\nfull-parity, tree-boolean, full-boolean or mlp.\n\n"
    "In a tree each hidden unit sees its own block of the inputs, and in a full machine it sees them all. "
    "The output is the majority of the units' signs (committee), their product (parity), or your --rule (boolean). "
    "An mlp is the ordinary two-layer network, whose output weights and biases are trained too."
)
_ACTIVATIONS = (
    "The function that a committee's units apply to their weighted sums: sign, relu, erf, tanh, quadratic or linear. "
    "Default: sign. For an mlp: relu, tanh or gelu. Default: relu."
)
_WIDTHS = (
    "The numbers of hidden units: 3, or 1,3,5, or 1:21:2 (first:last:step), or inf for the limit of many. 3x5 is the "
    "majority of five committees of three units. A perceptron or a --rule needs none."
)
_RULE = (
    "The truth table of a Boolean machine of up to 12 units. Bit i, counted from 0 at the left, is the output (1 for "
    "+1) when the units' signs spell i in binary, with the first unit highest. So the majority of three is 00010111."
)
_HIDDEN = (
    "The number of hidden units. 3x5 is the majority of five committees of three units. A perceptron or a --rule "
    "needs none."
)
_THRESHOLD = "Make a committee output +1 when at least R units do. Default: a majority."
_MARGIN = (
    "How far a sign unit's weighted sum must lie from zero to count, for weights of length 1. It may be negative. "
    "Default: 0."
)
_WEIGHTS = "The values that a weight may take: real, positive (0 or more) or binary (+1/-1). Default: real."


def parse_widths(text: str) -> list[dict[str, Any]]:
    """The arguments for each entry of the list: first the plain widths, then those in layers, and last inf."""
    from capacitas.model.machines import MAX_HIDDEN, WIDE

    items = items_of(text.lower())
    if any(":" in item and re.search("inf|[x×]", item) for item in items):
        raise BadInputError("each end of a range must be a whole number; list inf and layers apart")
    wide = [item for item in items if item in ("inf", "infinity")]
    deep = [item for item in items if re.match(r"\d+\s*[x×]", item)]
    flat = [item for item in items if item not in (*wide, *deep)]
    widths = parse_wholes(",".join(flat), most=MAX_HIDDEN) if flat else []
    layered = dict.fromkeys(
        tuple(parse_whole(size, "each layer", most=MAX_HIDDEN) for size in re.split("[x×]", item)) for item in deep
    )
    shapes: list[dict[str, Any]] = [{"hidden": width} for width in widths]
    shapes += [{"hidden": math.prod(layers), "layers": layers} for layers in layered]
    return [*shapes, {"hidden": WIDE}] if wide else shapes


Widths = Sequence[dict[str, Any]] | None


@dataclass(frozen=True)
class MachineFlags:
    """Whatever a command cannot treat is refused by the library, with the reason."""

    machine: Annotated[str, typer.Argument(metavar="MACHINE", help=_NAMES)]
    hidden: Annotated[Widths, flag("K", _HIDDEN, parse_widths)] = None
    threshold: Annotated[int | None, flag("R", _THRESHOLD, parse_whole)] = None
    rule: Annotated[str | None, flag("BITS", _RULE)] = None
    bias: Annotated[bool, typer.Option("--bias", help="Add a trainable constant to each unit's weighted sum.")] = False
    activation: Annotated[Sequence[str] | None, flag("NAME", _ACTIVATIONS, parse_names)] = None
    margin: Annotated[Sequence[float] | None, flag("X", _MARGIN, parse_reals)] = None
    weights: Annotated[str | None, flag("KIND", _WEIGHTS)] = None

    def one(self) -> "cp.Machine":
        """The machine, if no option lists several."""
        machine, *others = self.several()
        if others:
            if len(self.hidden or ()) > 1:
                raise BadInputError(f"this command takes one width at a time, such as --hidden {machine.width}")
            name = "margin" if len(self.margin or ()) > 1 else "activation"
            raise BadInputError(f"this command takes one {name} at a time; theory, bracket and sweep take several")
        return machine

    def several(self) -> list["cp.Machine"]:
        """The machine at each of the widths, activations and margins."""
        from capacitas.model.machines import build, names

        one_of("machine", self.machine, names())
        if self.machine.endswith("-boolean") != (self.rule is not None):
            raise BadInputError(
                f"{self.machine} needs its truth table, such as --rule 00010111"
                if self.rule is None
                else f"--rule is for tree-boolean and full-boolean, and not for {self.machine}"
            )
        if self.hidden is None and self.rule is None and self.machine != "perceptron":
            raise BadInputError(f"{self.machine} needs its number of hidden units, such as --hidden 3")
        widths = self.hidden or [{"hidden": 1 if self.rule is None else _units_of(self.rule)}]
        options = given(self)
        lists = [[{name: it} for it in options.pop(name)] for name in ("activation", "margin") if name in options]
        if (count := math.prod(map(len, [widths, *lists]))) > MAX_LIST_LENGTH:
            raise BadInputError(f"these lists make {count:,} machines, and the limit is {MAX_LIST_LENGTH:,}")
        return [build(**ChainMap(*chosen, options)) for chosen in product(widths, *lists)]


@dataclass(frozen=True)
class WidthsFlags(MachineFlags):
    """The same, for a command that takes several widths, activations or margins."""

    hidden: Annotated[Widths, flag("LIST", _WIDTHS, parse_widths)] = None
    activation: Annotated[Sequence[str] | None, flag("NAME,...", _ACTIVATIONS, parse_names)] = None
    margin: Annotated[Sequence[float] | None, flag("LIST", f"{_MARGIN} A scan is such as 0:1:0.25.", parse_reals)] = (
        None
    )


def _units_of(rule: str) -> int:
    from capacitas.model.machines import MAX_TABLE_HIDDEN

    if "," in rule:
        raise BadInputError("--rule takes one truth table, without commas; run the command once for each rule")
    units = len(rule).bit_length() - 1
    if units < 1 or len(rule) != 2**units:
        raise BadInputError(
            f"--rule takes 2^K digits of 0 and 1 for K units, as in 00010111 for three, not {len(rule):,} characters"
        )
    if units > MAX_TABLE_HIDDEN:
        raise BadInputError(f"--rule is the truth table of {units} units, and the limit is {MAX_TABLE_HIDDEN}")
    return units
