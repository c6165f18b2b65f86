"""Output channels: the chance P that a pattern is stored when each field has Gaussian noise, and its derivatives.

With s a field's noise, its score is s ∂ ln P / ∂ field, and its curvature is −s² ∂² ln P / ∂ field². The theory has
channels of its own, so that its agreement with training is evidence.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from capacitas.model.channel import Channel
from capacitas.model.rules import BalancedSum, Product, SignRule, Vote

if TYPE_CHECKING:
    from capacitas.training.kernels.channel import CompiledChannel

# A label that needs most of more voters than this could underflow, even at the start of an anneal.
MOST_UNSCALED = 12
# The first that fits is used. Any rule of signs has the last; the others are faster. Each is imported on first use.
_FORMS = {
    BalancedSum: "sums.build",
    Vote: "votes.build",
    Product: "products.build",
    SignRule: "diagrams.build",
}


def compiled_channel(channel: Channel, unit: float = 1.0, *, has_zeros: bool = True) -> "CompiledChannel | None":
    """The channel for fields that are given in multiples of `unit`. None if the activation is the user's own.

    `has_zeros` says whether some unit sees only zeros of a pattern. If none does, the general form is smaller.
    """
    if callable(channel.activation):
        return None
    form = next(form for kind, form in _FORMS.items() if isinstance(channel.rule, kind))
    return resolve_name(f"{__name__}.{form}")(channel, unit, has_zeros)
