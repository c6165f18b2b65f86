"""The law of z for a tree of quadratic or ReLU units. See docs/derivations.md.

The right fields form a cone, so z = ‖g‖² ρ, where ρ depends only on the direction of g and ‖g‖² is chi-squared.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import sobol_points
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.types import Floats

MAX_RELU_HIDDEN = 256
_NODES = 20
_SAMPLED_FIELDS = 2**18
_MOST_PAIRS = 2**26


def objection(machine: Machine) -> str | None:
    """Why the law is not computed."""
    if machine.activation not in ("relu", "quadratic"):
        return (
            "at a finite K the nearest right fields are known for relu, quadratic and linear units only; try hidden inf"
        )
    if machine.hidden % 2:
        return "it needs an even K, at which the output weights balance"
    if machine.activation == "relu" and machine.hidden > MAX_RELU_HIDDEN:
        return f"ReLU units are sampled for K up to {MAX_RELU_HIDDEN}; try hidden inf"
    return None


def is_sampled(machine: Machine) -> bool:
    """Whether the directions are sampled."""
    return machine.activation == "relu" and 2 < machine.hidden <= MAX_RELU_HIDDEN


@dataclass(frozen=True, eq=False)
class ConeRule:
    """Values of ρ and their weights. The rest of the mass has ρ = 0."""

    hidden: float
    shares: Floats
    weights: Floats

    def mean(self) -> float:
        """E z."""
        return self.hidden * float(self.weights @ self.shares)

    def rate(self, w: float) -> float:
        """−2 ln E e^{−wz/2}."""
        return -2 * math.log1p(float(self.weights @ np.expm1(-self.hidden / 2 * np.log1p(w * self.shares))))


def cone_rule(machine: Machine, resolution: Resolution) -> ConeRule:
    """The rule for a machine without an `objection`."""
    K = machine.hidden
    if is_sampled(machine):
        return _sampled(K, resolution)
    # Angles from the cone's edge, in ever finer panels towards it.
    t, weights = map(np.ravel, panel_rule(np.append(0, 2.0 ** np.arange(-30, 1)), round(_NODES * resolution.nodes)))
    if machine.activation == "relu":
        # The cone spans 3/8 of the circle. Its apex is nearest for 1/8, and each edge for a quarter.
        return ConeRule(2, np.append(np.sin(t * math.pi / 2) ** 2, 1), np.append(weights / 2, 1 / 8))
    shares = np.sin(t * min(math.pi / 4, 7 / math.sqrt(K))) ** 2
    weights = weights * np.exp((K / 2 - 1) * np.log1p(-2 * shares))
    return ConeRule(float(K), shares, weights / (2 * weights.sum()))


def relu_distance(plus: Floats, minus: Floats) -> Floats:
    """z for each column of the fields whose output weights are +1 and −1.

    The right fields are a union of convex sets, one for each choice of the `plus` units that count. The best k of them
    are the k largest. They all rise by one amount, and every positive `minus` field falls by as much, or to 0.
    """
    rising, falling = -np.sort(-plus, axis=0), -np.sort(-np.maximum(minus, 0), axis=0)
    rivals, counts = (
        np.vstack([np.zeros_like(falling[:1]), falling.cumsum(axis=0)]),
        np.arange(len(falling) + 1)[:, None],
    )
    nearest = np.full(plus.shape[1], np.inf)
    for k, own in enumerate(rising.cumsum(axis=0), 1):
        move = np.maximum(((rivals - own) / (k + counts)).max(axis=0), 0)
        np.minimum(nearest, k * move**2 + (np.minimum(falling, move) ** 2).sum(axis=0), out=nearest)
    return nearest


def _sampled(hidden: int, resolution: Resolution) -> ConeRule:
    from scipy.fft import idct  # Slow to import.

    count = resolution.samples * min(_SAMPLED_FIELDS / hidden, _MOST_PAIRS / hidden**2, 2**15)
    normals = ndtri(sobol_points(hidden, count, resolution.seed))
    # A rotation that gives the best Sobol coordinates to the difference and the sum of the two halves' means.
    contrast, common = (idct(normals[first::2], axis=0, norm="ortho") / math.sqrt(2) for first in (0, 1))
    plus, minus, lengths = common + contrast, common - contrast, (normals**2).sum(axis=0)
    # Each point has a twin with the halves swapped. Exactly one of the two has the wrong output, unless it is zero.
    shares = np.concatenate([relu_distance(plus, minus), relu_distance(minus, plus)]) / np.tile(lengths, 2)
    weights = np.tile(_calibrated_weights(plus, minus, lengths), 2) / 2
    return ConeRule(hidden, shares[shares > 0], weights[shares > 0])


def _calibrated_weights(plus: Floats, minus: Floats, lengths: Floats) -> Floats:
    """Weights under which three controls have their exact means. z is close to the squared output over the number of
    active units, so the controls are that square, its own square, and its product with that number."""
    K, squared_mean = 2 * len(plus), 1 / (2 * math.pi)
    variance, fourth_moment = 0.5 - squared_mean, 1.5 - 5 * squared_mean - 3 * squared_mean**2
    output = (np.maximum(plus, 0) - np.maximum(minus, 0)).sum(axis=0) ** 2 / lengths
    excess = (np.sign(plus) + np.sign(minus)).sum(axis=0)
    controls = np.array([np.ones_like(output), output, output**2, output * excess])
    means = [1, variance, (fourth_moment + 3 * (K - 1) * variance**2) / (K + 2), variance - squared_mean]
    return np.linalg.solve(controls @ controls.T, means) @ controls
