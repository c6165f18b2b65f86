"""Any channel on whole (hidden, patterns) arrays, for trainers that step in NumPy and for a user's own activation."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from capacitas.model.activations import activate
from capacitas.model.channel import Channel
from capacitas.model.rules import BalancedSum
from capacitas.numerics.gaussian import inverse_mills
from capacitas.numerics.types import Floats
from capacitas.training.channels import compiled_channel

if TYPE_CHECKING:
    from capacitas.training.kernels.channel import CompiledChannel

Derivatives = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From cavity fields and their noises to scores and curvatures."""

# Beyond this the score grows no more, so that one hopeless pattern cannot undo the rest.
_FARTHEST = 8.5
_LEAK = 0.05


def derivatives(channel: Channel, labels: Floats, unit: float = 1.0, firmness: float = 1.0) -> Derivatives:
    """The channel of patterns with these labels, for fields that are given in multiples of `unit`."""
    if channel.rule.needs_every_unit and firmness == 1:
        # So that the binary perceptron waits for no compiler.
        return partial(_every_unit, channel.margin / unit, labels)
    compiled = compiled_channel(channel, unit)
    return (
        partial(any_sum, channel, labels, unit)
        if compiled is None
        else by_tiles(compiled, labels, channel.rule.hidden, firmness)
    )


def by_tiles(channel: "CompiledChannel", labels: Floats, hidden: int, firmness: float) -> Derivatives:
    """A compiled channel on arrays."""
    from capacitas.training.kernels.channel import CURVATURE, ROWS, SCORE, evaluate_all, specialised
    from capacitas.training.kernels.lanes import LANES

    m, count = len(labels), -(-len(labels) // LANES)
    padded_labels = np.resize(labels, count * LANES).astype(np.float32)
    rows = np.ones((ROWS, hidden, count * LANES), dtype=np.float32)

    def apply(fields: Floats, noise: Floats) -> tuple[Floats, Floats]:
        for row, values in zip(rows, (fields, noise, fields / noise), strict=False):
            row[:, :m] = values
        tiles = rows.reshape(ROWS, hidden, count, LANES).transpose(2, 0, 1, 3).copy()
        specialised(evaluate_all, channel)(channel, tiles, padded_labels, float(firmness))
        scores, curvatures = (tiles[:, row].swapaxes(0, 1).reshape(hidden, -1)[:, :m] for row in (SCORE, CURVATURE))
        return scores.astype(np.float64), curvatures.astype(np.float64)

    return apply


def _one_field(z: Floats) -> tuple[Floats, Floats]:
    """The first derivative of ln Φ(z), and minus the second."""
    z = np.clip(z, -_FARTHEST, _FARTHEST)
    score = inverse_mills(z)
    return score, score * (score + z)


def _every_unit(margin: float, labels: Floats, fields: Floats, noise: Floats) -> tuple[Floats, Floats]:
    scores, curvatures = _one_field((fields * labels - margin) / noise)
    return scores * labels, curvatures


def any_sum(
    channel: Channel, labels: Floats, unit: float, fields: Floats, noise: Floats, common_cut: float = 0.0
) -> tuple[Floats, Floats]:
    """The general form of `sums.py`. It needs no derivative of the activation."""
    signs = cast(BalancedSum, channel.rule).output_weights

    def values(fields: Floats) -> Floats:
        return activate(channel.activation, fields * unit)

    above, below = values(fields + noise), values(fields - noise)
    rise = above - below
    spread = np.sqrt(np.einsum("jm,jm->m", rise, rise))
    # Where every unit is flat, only a wider look shows which way to go.
    flat = np.flatnonzero(spread == 0)
    if len(flat):
        reach = 1 + 2 * np.abs(fields[:, flat])
        rise[:, flat] = _LEAK * (values(fields[:, flat] + reach) - values(fields[:, flat] - reach))
        spread[flat] = np.linalg.norm(rise[:, flat], axis=0) + 1e-300
    rise /= spread
    common = common_cut * rise.mean(axis=0)
    kept = np.sqrt(1 - common * rise.sum(axis=0))
    score, curvature = _one_field(labels * (signs @ (above + below)) / (spread * kept))
    return (rise - common) * signs[:, None] * (score * labels / kept), rise * rise * curvature
