"""`1rsb` of a fully connected machine: the maximum over c, and minimum over the rest, of the load of `full_clusters`.

One phase is solved to many digits. The minimum is then sought again on samples, over both phases, from the other one.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from scipy.optimize import minimize
from scipy.special import expit

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.rules import Majority
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.replicates import SCRAMBLINGS, Resolution, combine, resolutions, stationary_value
from capacitas.numerics.types import Floats
from capacitas.progress import tracked
from capacitas.text import with_error
from capacitas.theory.method import Solution
from capacitas.theory.mode import Mode
from capacitas.theory.rsb.full_clusters import Clusters, sampled_load, symmetric_load

# The shares a₀/a_s and b₀/b_s at which a search starts, and past which its inner sample would miss the right fields.
_START, _MOST_SHARED = 0.7, 0.8
_SEARCH = Resolution(nodes=0.79, samples=0.5, seed=SCRAMBLINGS)

_SYMMETRIC = "The minimum is in the permutation-symmetric phase, where q = d."
_AS_THE_TREE = "This is the tree's solution, with c = d = 0, in the {} phase."
_SEARCHED = "A rougher search over both phases, on samples, ended at {}, which is no lower within its error."


def of_committee(machine: Machine, effort: int = 1) -> Solution:
    """The symmetric phase. The unknowns are ln(b_s/a_s), the logit of b₀/b_s, ln w_a and ln(w_a/w_b)."""
    K = machine.hidden

    def clusters_at(point: Floats) -> Clusters:
        return _clusters(math.exp(point[0]), [0, expit(point[1]), *point[2:]])

    def build(resolution: Resolution) -> Callable[[Floats], float]:
        return lambda point: symmetric_load(K, Majority(K).quorum(), clusters_at(point), resolution.nodes)

    norm, logit = (0.5 / (K - 1), 0.4) if machine.can_tie else (0.22 / K, -0.2)
    start = [math.log(norm), logit, math.log(10 * K**1.45), -0.2]
    load, point = stationary_value(build, start, (-1, 1, 1, 1), is_sampled=False, effort=effort)
    return _prevailing(machine, load, clusters_at(point), [_START], _SYMMETRIC)


def of_parity(machine: Machine, tree: Solution) -> Solution:
    """Negating a unit only swaps the labels, so the `tree`'s solution is stationary, and it is the maximum in c."""
    q, w = tree.parameters["q"], tree.parameters["w"]
    note = _AS_THE_TREE.format("specialised" if q else "permutation-symmetric")
    return _prevailing(machine, tree.estimate, Clusters(Mode(q, 1 - q), Mode(q, 1 - q), w, w), [0, _START], note)


def _prevailing(machine: Machine, load: Estimate, clusters: Clusters, a_shares: Sequence[float], note: str) -> Solution:
    """The solution, unless a search from one of these a₀/a_s ends lower. At any other c the minimum is no higher."""
    other = min(search(machine, clusters, it)[0] for it in a_shares)
    if other.value + other.error < load.value - load.error:
        raise ConvergenceError(f"another phase lies below the one solved (residual {load.value - other.value:.1e})")
    K, (a, b, w_a, w_b) = machine.hidden, clusters
    # From the eigenvalues back to the order parameters of Xiong, Kwon and Oh's eq. 8, with weights of unit norm.
    total = (K - 1) * sum(a) + sum(b)
    parameters = {
        "c": (sum(b) - sum(a)) / total,
        "q": ((K - 1) * a.overlap + b.overlap) / total,
        "d": (b.overlap - a.overlap) / total,
        "w_a": w_a * total / K,
        "w_b": w_b * total / K,
        "specialised": float(a.overlap > 0),
    }
    return Solution(load, parameters=parameters, notes=(note, _SEARCHED.format(with_error(*other))))


@lru_cache(maxsize=64)
def search(machine: Machine, near: Clusters, a_share: float) -> tuple[Estimate, Clusters]:
    """The minimum at the c of `near`, from this a₀/a_s. One sample finds the place, and fresh ones give the load."""
    norm, log_w = sum(near.b), math.log(near.w_a)
    found = minimize(  # type: ignore[call-overload]
        lambda point: 10 * math.log(sampled_load(machine, _clusters(norm, list(point)), _SEARCH)),
        [a_share, _START, log_w, math.log(near.w_a / near.w_b)],
        bounds=[(0, _MOST_SHARED), (0, _MOST_SHARED), (log_w - 2, log_w + 2), (-1, 1)],
        options={"eps": 0.01, "ftol": 1e-4, "maxfun": 60},
    )
    end = _clusters(norm, list(found.x))
    return combine([sampled_load(machine, end, it) for it in tracked(resolutions(is_sampled=True), "samples")]), end


def _clusters(norm: float, point: Sequence[float]) -> Clusters:
    """From b_s/a_s, and then a₀/a_s, b₀/b_s, ln w_a and ln(w_a/w_b)."""
    a_share, b_share, log_w, log_ratio = map(float, point)
    a, b = Mode(a_share, 1 - a_share), Mode(norm * b_share, norm * (1 - b_share))
    return Clusters(a, b, math.exp(log_w), math.exp(log_w - log_ratio))
