"""The machines that a measurement is right for."""

from capacitas.errors import NotApplicableError
from capacitas.model.machines import Machine, require_machine
from capacitas.model.needs import Needs
from capacitas.model.rules import SignRule

NEEDS = Needs(rules=(SignRule,))


def require_measurable(machine: Machine) -> None:
    """Refuse a machine for which the figure would be that of other patterns than the user's."""
    require_machine(machine)
    if machine.is_wide:
        raise NotApplicableError("measure trains real networks, and hidden inf is a limit; give a number of units")
    if reason := NEEDS.unmet(machine):
        raise NotApplicableError(
            f"measure does not apply to the {machine.described}: {reason}. It rotates, rescales and projects the "
            "patterns, and what positive or binary weights, a margin or an activation store depends on the axes or "
            "the scale; use train on the patterns as they are"
        )
