"""A sample of several standard normals, for symmetric functions that depend mostly on their middle ranks."""

from functools import lru_cache

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtr, ndtri

from capacitas.numerics.gaussian import SymmetricRule, normal_rule
from capacitas.numerics.types import Floats

_SCORES = np.linspace(-8, 8, 801)
_NODES = 1024
_WIDENING = 1.5


def ranked_rule(uniforms: Floats) -> SymmetricRule:
    """The order statistics are drawn from the median outwards, so that it gets the best of the Sobol `uniforms`."""
    variables, scores = len(uniforms), ndtri(uniforms)
    # A median far from 0 carries much of an average, so it is drawn more widely.
    scores[0] *= _WIDENING
    weights = np.exp(-(scores[0] ** 2) / 2 * (1 - _WIDENING**-2))
    ranked, spans = np.zeros((variables + 2, scores.shape[1])), [(0, variables + 1)]
    ranked[-1] = 1
    for score in scores:
        low, high = spans.pop(0)
        middle = (low + high) // 2
        share = expit(np.interp(score, _SCORES, _beta_logits(middle - low, high - middle)))
        ranked[middle] = ranked[low] + share * (ranked[high] - ranked[low])
        spans += [span for span in ((low, middle), (middle, high)) if span[1] - span[0] > 1]
    nodes, chances = normal_rule(_NODES, 1.0)
    picks = np.searchsorted(chances.cumsum()[:-1], ranked[1:-1])

    # The weights are changed as little as gives some control variates their exact means.
    soft = np.tanh(0.9 * nodes)
    features = np.array([soft, soft**2, soft**3, np.minimum(nodes, 0) ** 2])
    features -= (features @ chances)[:, None]
    sums, variance = features[:, picks].sum(axis=1), variables * chances @ soft**2
    # Up to the third order, a product of centred sums has the mean of one variable's product, times their number.
    products = [sums * sums[0] ** k - variables * (features * soft**k @ chances)[:, None] for k in range(3)]
    kurtosis = sums[0] ** 4 - variables * chances @ soft**4 - 3 * (1 - 1 / variables) * variance**2
    controls = np.vstack([np.ones_like(weights), *products, kurtosis])
    weights *= np.linalg.solve((controls * weights) @ controls.T, np.eye(len(controls))[0]) @ controls
    return SymmetricRule(nodes, variables * chances, picks, weights)


@lru_cache(maxsize=64)
def _beta_logits(a: int, b: int) -> Floats:
    """The logits of a beta law's quantiles at the normal `_SCORES`."""
    return np.asarray(logit(betaincinv(a, b, ndtr(_SCORES))))
