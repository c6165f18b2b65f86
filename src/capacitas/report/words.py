"""The phrases that several tables and plots share."""

from collections.abc import Container
from typing import TYPE_CHECKING

from capacitas.model.machines import Machine
from capacitas.model.patterns import FAIR

if TYPE_CHECKING:
    from capacitas.trials.sweep.results import Sweep

# Of patterns and of labels. None where a function of the user's draws them.
Levels = tuple[float | None, float | None]

ABOVE_CEILING = "above ceiling"
BELOW_FLOOR = "below floor"
_MEANINGS = {
    "estimate": "estimate: every instance was decided, so this estimates where half can be stored at all.",
    "lower-estimate": "lower-estimate: what this trainer reaches with this budget. The capacity may be higher.",
    "unresolved": "unresolved: the transition lies beyond all sizes that can be tried; only a limit is known.",
}


def coding_words(coding: Levels) -> list[str]:
    """The coding levels, unless they are ½."""
    if set(coding) <= {0.5, None}:
        return []
    names = "coding level", "label coding level"
    return [f"{name} {level:.12g}" for name, level in zip(names, coding, strict=True) if level is not None]


def subject_of(machine: Machine) -> str:
    """A machine's title with its options, for where the width is given apart."""
    return f"{machine.title} ({', '.join(machine.qualifiers)})" if machine.qualifiers else machine.title


def listing(machine: Machine, coding: Levels = FAIR) -> str:
    """The same with the width and any coding level, and without parentheses, for a title that goes on."""
    return ", ".join([machine.title, f"K = {machine.width}", *machine.qualifiers, *coding_words(coding)])


def miss_remarks(sweep: "Sweep") -> list[str]:
    """A sentence for each size without a threshold."""
    return [f"No threshold for {it.trainer} at {it.inputs} inputs: {it.reason}." for it in sweep.missed]


def flagged(
    *words: str,
    approximate: bool = False,
    unstable: bool = False,
    above_ceiling: bool = False,
    below_floor: bool = False,
) -> str:
    """The `words` and the warnings that hold. They share a cell, so that they go wherever the number is pasted."""
    warnings = {
        "approximate": approximate,
        "unstable": unstable,
        ABOVE_CEILING: above_ceiling,
        BELOW_FLOOR: below_floor,
    }
    return ", ".join([*words, *(warning for warning, holds in warnings.items() if holds)])


def meanings_of(standings: Container[str | None]) -> list[str]:
    """A footnote for each standing of a measured number."""
    return [meaning for standing, meaning in _MEANINGS.items() if standing in standings]
