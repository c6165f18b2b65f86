"""Partial sums of binomial coefficients, as logarithms that neither overflow nor underflow."""

import math

import numpy as np
from scipy.special import gammaln

from capacitas.numerics import balls
from capacitas.numerics.types import Floats


def log_ways(total: int, chosen: Floats | int) -> Floats:
    """ln C(total, chosen), with an absolute error of about `total` ulps."""
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))


def log_binomial_sum(total: int, most: int, *, halvings: int = 0) -> float:
    """ln(Σ_{k ≤ most} C(total, k) / 2^halvings), for most ≥ 0."""
    log_of_all = (total - halvings) * math.log(2)
    if most >= total:
        return log_of_all
    if 2 * most + 1 == total:
        return log_of_all - math.log(2)
    if 2 * most >= total:
        left_out = math.exp(log_binomial_sum(total, total - most - 1, halvings=total))
        return log_of_all + math.log1p(-left_out)
    # Counted down from the largest, term j is under exp(−2j²/total) of it: 6 √total terms are enough.
    k = most - np.arange(min(most, 6 * math.isqrt(total) + 6), dtype=np.float64)
    with np.errstate(under="ignore"):
        smaller_terms = np.cumprod(k / (total - k + 1)).sum()
    return balls.log_binomial(total, most, halvings=halvings) + math.log1p(smaller_terms)
