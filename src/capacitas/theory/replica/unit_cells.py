"""One unit's share of Σ V^r: A = E Φ(y/√δ)^r, for y normal about the unit's mean field, and δ = r/w.

With w in place of δ, the limit r → 0 is an ordinary point: there Φ^r is exp(−w min(y, 0)²/2).
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr

from capacitas.numerics.gaussian import inverse_mills, positive_quantile
from capacitas.numerics.types import Floats
from capacitas.theory.channels.counts import softplus

_STEP, _REACH = 0.4, 24
_BLUR_NODES = 32
# Past this ln Φ is Φ − 1 to every digit.
_SURE = 8.0


class UnitCells(NamedTuple):
    """ln A for a positive unit at each mean, and means under A's integrand. A negative unit is its mirror image."""

    log_weight: Floats
    log_share: Floats
    """Of r ln Φ."""
    force: Floats
    """Of the slope of r ln Φ in y."""
    squared_force: Floats
    curvature: Floats
    """A″/A."""


def unit_cells(means: Floats, variance: float, w: float, r: float, nodes: float) -> UnitCells:
    """Each side of y = 0 is a truncated normal, sampled in the logit of its quantile to resolve any scale at 0."""
    step = _STEP / nodes
    # A high power of Φ moves the weight far up the positive side's tail.
    logits = np.arange(-_REACH - 10 * r * nodes, _REACH, step, dtype=np.float64)
    log_quantiles = -softplus(-logits)
    log_rule = log_quantiles - softplus(logits)
    log_rule -= np.log(np.exp(log_rule).sum())

    v, mean = 1 + w * variance, means[:, None]
    spreads = math.sqrt(variance), math.sqrt(variance / v)
    centres = mean / spreads[0], -mean / v / spreads[1]
    masses = [log_ndtr(centre) for centre in centres]
    above, below = (
        spread * positive_quantile(centre, mass, log_quantiles)
        for spread, centre, mass in zip(spreads, centres, masses, strict=True)
    )
    y = np.hstack([above, -below])
    log_terms = np.hstack([masses[0] + log_rule, masses[1] - w * mean**2 / (2 * v) - math.log(v) / 2 + log_rule])
    log_share = -w * np.minimum(y, 0) ** 2 / 2
    force = -w * np.minimum(y, 0)
    if r > 0:
        scale = math.sqrt(w / r)
        rest = r * np.hstack([log_ndtr(scale * above), np.log(erfcx(scale * below / math.sqrt(2)) / 2)])
        log_terms, log_share, force = log_terms + rest, log_share + rest, r * scale * inverse_mills(scale * y)

    peak = log_terms.max(axis=1, keepdims=True)
    terms = np.exp(log_terms - peak)
    total = terms.sum(axis=1)
    moments = (
        (terms * each).sum(axis=1) / total for each in (log_share, force, force**2, force * (y - mean) / variance)
    )
    return UnitCells(peak[:, 0] + np.log(total), *moments)


@cache
def hermite_rule(count: int) -> tuple[Floats, Floats]:
    """Gauss–Hermite nodes and weights for a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, weights / weights.sum()


def blur_rule(nodes: float) -> tuple[Floats, Floats]:
    """Nodes and weights for the normal t of `dominant_terms`."""
    return hermite_rule(round(_BLUR_NODES * nodes))


def dominant_terms(x: Floats, share: float, t: Floats) -> Floats:
    """At r = 1, terms whose means over a normal t are E Φ ln Φ and E φ²/Φ, over φ(x). Their shape is (2, x, t).

    Φ and φ are taken at (x + √(1 − s) t)/√s, where s is the `share` of the noise that lies within a cell. That is a
    sharp step if s is small, but E φg = √s φ(x) E g(√s x + √(1 − s) t) for any g, and both of these g are smooth.
    """
    u = math.sqrt(share) * x[:, None] + math.sqrt(1 - share) * t
    mills, is_sure = inverse_mills(u), u > _SURE
    logs = log_ndtr(u) / np.where(is_sure, 1, mills)
    logs[is_sure] = -1 / inverse_mills(-u[is_sure])
    return math.sqrt(share) * np.array([logs, mills])
