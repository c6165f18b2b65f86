"""What the theory knows of each output rule on sign units. `channel_of` is the one place that asks which rule it is.

Every rule has the general form, `SignChannel`, which works from its truth table. Votes and products have faster forms,
which reach more units and are tested against the general one.
"""

from functools import lru_cache
from typing import cast

from capacitas.model.machines import Machine
from capacitas.model.rules import Product, Quorum, Vote
from capacitas.theory.channels.general import SignChannel
from capacitas.theory.channels.product import ProductChannel
from capacitas.theory.channels.quorum import QuorumChannel
from capacitas.theory.channels.symmetric import CountChannel
from capacitas.theory.channels.vote import VoteChannel

_FAST_FORMS: dict[type, type[SignChannel]] = {Quorum: QuorumChannel, Vote: VoteChannel, Product: ProductChannel}


@lru_cache(maxsize=64)
def channel_of(machine: Machine) -> SignChannel:
    """The fastest form for this machine's rule."""
    rule = machine.channel.sign_rule
    form = next((form for kind, form in _FAST_FORMS.items() if isinstance(rule, kind)), SignChannel)
    return form(rule, machine.margin)


def count_channel(machine: Machine) -> CountChannel:
    """The same, for a method whose `Needs` admit only votes in one layer and products."""
    return cast(CountChannel, channel_of(machine))
