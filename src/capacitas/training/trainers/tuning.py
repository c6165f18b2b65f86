"""The course of one TAP anneal, from the table of fitted settings."""

import math
from dataclasses import dataclass, replace

import numpy as np

from capacitas.model.activations import Activation, activate
from capacitas.model.machines import Machine
from capacitas.model.rules import Majority, Product, Vote
from capacitas.numerics.types import Floats
from capacitas.training.kernels import tap as kernel
from capacitas.training.kernels.tiles import Singles
from capacitas.training.trainers.table import fitted

_TAP = fitted("tap")


@dataclass(frozen=True)
class Tuning:
    """One anneal. A setting moves from its first value to its last."""

    steps: float
    first_noise: float
    last_noise: float
    cooling_power: float
    last_firmness: float
    firmness_power: float
    first_rate: float
    last_rate: float
    first_onsager: float
    last_onsager: float
    last_margin: float = 0.0  # in units of the last noise
    margin_sag: float = 0.0
    momentum: float = 0.0
    finished_share: float = 1.0  # of the anneals, those that look best half way
    scale_gain: float = 0.0
    common_share: float = 1.0  # of the common mode, what is left in the gradient
    noise_cut: float = 0.0  # for a sum of activations, the share that is taken off the noise, and so off the gradient
    adapts: bool = False  # whether the rate is in units of 1 / the largest curvature, and not of 1 / patterns

    def schedule(self, t: Floats) -> Singles:
        """The kernel's parameters at times t from 0 to 1."""
        excess = (self.first_noise - self.last_noise) * (1 - t) ** self.cooling_power
        noise = self.last_noise + excess
        rows = np.empty((len(t), kernel.COLUMNS), dtype=np.float32)
        rows[:, kernel.NOISE_LEVEL] = noise
        rows[:, kernel.FIRMNESS] = 0.999 + (self.last_firmness - 0.999) * t**self.firmness_power
        rows[:, kernel.SHIFT] = (self.last_margin * self.last_noise - self.margin_sag * t * excess) / noise
        rows[:, kernel.RATE] = np.interp(t, (0, 1), (self.first_rate, self.last_rate))
        rows[:, kernel.ONSAGER] = np.interp(t, (0, 1), (self.first_onsager, self.last_onsager))
        rows[:, kernel.MOMENTUM] = self.momentum
        rows[:, kernel.SCALE_GAIN] = self.scale_gain
        rows[:, kernel.COMMON_CUT] = 1 - self.common_share
        rows[:, kernel.ADAPTS] = self.adapts
        # The weight of Σ ln w, which keeps positive weights off zero while the noise is high.
        rows[:, kernel.BARRIER] = _TAP["barrier"] * noise**2
        return rows


def tuning_for(machine: Machine, weights: int, spread: float = 1.0) -> Tuning:
    """Majorities and parities of real weights have rates of their own. Elsewhere the rate follows the curvature.

    `spread` is that of the fields, which decides how linear an activation is.
    """
    K, rule, is_scale_free = machine.hidden, machine.channel.rule, machine.channel.is_scale_free
    if not machine.has_sign_units and not machine.is_tree:
        return _for_shared_inputs(K, weights / K, _linear_share(machine.activation, spread))
    # A full vote has its common mode with a margin too.
    if not is_scale_free and (machine.is_tree or K < 3 or not isinstance(rule, Vote)):
        return _with_lengths()
    is_parity = isinstance(rule, Product)
    fit = fitted("parity" if is_parity else "tree" if machine.is_tree else "full", K, weights)
    fit["steps"] = min(fit.pop("least_steps") + fit["steps"] * math.sqrt(weights), fit.pop("most_steps"))
    own = Tuning(**fit, adapts=False)
    if is_scale_free and isinstance(rule, Majority | Product) and machine.weights == "real":
        # Near capacity about one pattern in K · load holds a given unit, so its steps can be that much longer.
        # Ties lower the load.
        reach = max(1, K * (1 - _TAP["tie_loss"] / math.sqrt(K) * machine.can_tie)) * (1 + is_parity * math.log(K) / 2)
        return replace(own, first_rate=own.first_rate * reach, last_rate=own.last_rate * reach)
    # A margin fixes each unit's scale.
    rates = fitted("tree by curvature" if machine.is_tree else "full by curvature")
    return replace(own, **rates, adapts=True, scale_gain=own.scale_gain * is_scale_free)


def _with_lengths() -> Tuning:
    """For a margin or an activation."""
    return Tuning(**fitted("lengths"), adapts=True)


def _linear_share(activation: Activation, spread: float) -> float:
    """(E f′)² / E f′² over Gaussian fields, with the slopes that the first noise sees."""
    fields = np.linspace(-3, 3, 61)
    chances = np.exp(-fields * fields / 2)
    rises = activate(activation, (fields + 0.5) * spread) - activate(activation, (fields - 0.5) * spread)
    if not 0 < (largest := np.abs(rises).max()) < math.inf:
        return 0.0
    rises /= largest
    return float((chances @ rises) ** 2 / (chances @ rises**2 * chances.sum()))


def _for_shared_inputs(K: int, n: float, linear_share: float) -> Tuning:
    """For K units with an activation, which all see the same n inputs.

    Their linear parts add up to one perceptron, so the move of all units together has about K · share / (1 − share)
    times the curvature of the others. The cut leaves only a few times. Their quadratic parts span only n²/2
    dimensions, and so are stiff too once K passes n. That lowers the rate and the response to a pattern.
    """
    alone, shared, crowding = _with_lengths(), fitted("shared inputs"), 1 + K / (2 * n)
    root = math.sqrt(crowding)
    # Keeping the units at length 1 leaks about 1/n of every move into the common mode, which must be able to undo it.
    kept = shared["common_curvature"] * crowding / K * max(1 / max(linear_share, 1e-9) - 1, 2 / n)
    # Few units gain by the full Onsager term, and many by momentum in its place.
    narrow = min(shared["few_units"] / K, 1.0) ** 2
    momentum = (1 - shared["friction"] / root) * (1 - shared["narrow_friction"] * narrow)
    return replace(
        alone,
        first_noise=alone.first_noise / root,
        last_noise=alone.last_noise / crowding,
        first_rate=alone.first_rate / root,
        last_rate=alone.last_rate / root,
        first_onsager=alone.first_onsager * narrow / crowding,
        last_onsager=(alone.last_onsager * narrow + shared["wide_onsager"] * (1 - narrow)) / crowding,
        momentum=momentum,
        noise_cut=max(1 - kept, 0.0),
    )
