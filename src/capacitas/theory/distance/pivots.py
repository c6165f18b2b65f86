"""The law of z for a vote or a product, with any quorum and any margin κ. See docs/derivations.md.

One field, the *pivot*, is an order statistic. Given it, the others are independent, and each pays for its own move.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from capacitas.numerics.binomial import log_ways
from capacitas.numerics.gaussian import log_density
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.types import Floats
from capacitas.theory.distance.averages import rate_from

Cost = Callable[[Floats], Floats]

_NODES = 20
_REACH = 9.0
# Panels grow ever finer towards each place where a move vanishes.
_NEAR = 1e-12 * 2.0 ** np.arange(40)


class _Pivot(ABC):
    """A rule in panels over the pivot's place t.

    `_own` is the pivot's squared move, `_log_mass` the chance that one of the `_others` lies on its far side, and
    `_log_free` that it need not move.
    """

    _others: int
    _own: Floats
    _log_weights: Floats
    _log_mass: Floats
    _log_free: Floats | float
    _log_zero = -math.inf

    def __init__(self, margin: float, edges: list[Floats], start: float, end: float, resolution: Resolution) -> None:
        self._margin, self._count = margin, round(_NODES * resolution.nodes)
        self._edges = np.unique(np.clip(np.concatenate([*edges, start + _NEAR, [end]]), start, end))
        self._t, self._weights = panel_rule(self._edges, self._count)

    def mean(self) -> float:
        """E z."""
        return float((np.exp(self._log_weights) * (self._own + self._others * self._paid(np.square))).sum())

    def rate(self, w: float) -> float:
        """−2 ln E e^{−wz/2}."""
        loss = self._paid(lambda move: -np.expm1(-w * move**2 / 2))
        kept = np.exp(self._log_free - self._log_mass) + self._paid(lambda move: np.exp(-w * move**2 / 2))
        log_kept = np.where(loss < 0.5, np.log1p(-np.minimum(loss, 0.5)), np.log(kept))
        return rate_from(self._log_weights, -w * self._own / 2 + self._others * log_kept, self._log_zero)

    @abstractmethod
    def _paid(self, cost: Cost) -> Floats:
        """The mean `cost` of another field's move, given the pivot. One that need not move pays nothing."""

    def _integral(self, integrand: Cost, *, is_to_pivot: bool) -> Floats:
        """From the first edge to the pivot, or from the pivot to the last, over the `_log_mass`."""
        panels = (self._weights * integrand(self._t)).sum(axis=1)
        if is_to_pivot:
            whole, ends = np.append(0, panels.cumsum()[:-1]), (self._edges[:-1, None], self._t)
        else:
            whole, ends = np.append(panels[::-1].cumsum()[::-1][1:], 0), (self._t, self._edges[1:, None])
        u, weights = panel_rule(np.stack(np.broadcast_arrays(*ends), axis=-1), self._count)
        return (whole[:, None] + (weights * integrand(u)).sum(axis=(-2, -1))) * np.exp(-self._log_mass)


class QuorumPivot(_Pivot):
    """The pivot is the last field of the quorum, at κ − t."""

    def __init__(self, K: int, quorum: int, margin: float, log_right: float, resolution: Resolution) -> None:
        end = _REACH + max(margin, 0)
        super().__init__(margin, [np.arange(0, end, min(0.5, 2 / math.sqrt(K)))], 0, end, resolution)
        t, self._others, self._log_zero = self._t, quorum - 1, log_right
        self._own, self._log_mass, self._log_free = t**2, log_ndtr(t - margin), float(log_ndtr(-margin))
        sides = self._others * self._log_mass + (K - quorum) * log_ndtr(margin - t)
        self._log_weights = np.log(K * self._weights) + log_ways(K - 1, self._others) + log_density(margin - t) + sides

    def _paid(self, cost: Cost) -> Floats:
        return self._integral(lambda u: np.exp(log_density(self._margin - u)) * cost(u), is_to_pivot=True)


class ProductPivot(_Pivot):
    """The pivot is the field nearest to 0, at ±t."""

    def __init__(self, K: int, margin: float, resolution: Resolution) -> None:
        start = max(-margin, 0)
        edges = [np.arange(start, start + _REACH, 0.5), margin - _NEAR, np.array([margin])]
        super().__init__(margin, edges, start, start + _REACH, resolution)
        t, self._others = self._t, K - 1
        # Half the time the product of the signs is wrong, and the pivot must cross 0.
        self._own = np.maximum([margin - t, margin + t], 0) ** 2
        self._log_mass, self._log_free = log_ndtr(-t), log_ndtr(-np.maximum(t, margin))
        self._log_weights = np.log(K * self._weights) + log_density(t) + (K - 1) * (math.log(2) + self._log_mass)

    def _paid(self, cost: Cost) -> Floats:
        margin = self._margin
        return self._integral(lambda u: np.exp(log_density(u)) * cost(margin - u) * (u < margin), is_to_pivot=False)
