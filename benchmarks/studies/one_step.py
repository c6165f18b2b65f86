"""`1rsb` by a second solver: for a tree's majority, and for a full committee whose units are made to specialise."""

import numpy as np
from catalogue import Rows, sized
from scipy.stats import sem

import capacitas as cp
from capacitas.numerics.replicates import Resolution, combine, resolutions
from capacitas.text import with_error
from capacitas.theory.mode import Mode
from capacitas.theory.prediction import as_prediction
from capacitas.theory.rsb import clusters
from capacitas.theory.rsb.full_clusters import Clusters, sampled_load
from capacitas.theory.weights import ENTROPIES


def _sampled(machine: cp.Machine, q: float, w: float) -> str:
    """The formula at the same parameters, by the solver of thresholds and margins."""
    rules = resolutions(is_sampled=True)
    energies = (clusters.pivot_energy(machine, clusters._rule(machine, it), q, w, it.nodes) for it in rules)
    return with_error(*combine([ENTROPIES["real"].of_clusters(q, w) / -it for it in energies]))


def majorities() -> Rows:
    own, sampled = {"K": "`1rsb`"}, {"K": "sampled"}
    for K in sized((5, 9, 12, 21, 41), (5,)):
        found = cp.capacity(cp.Committee(K), "1rsb")
        value = as_prediction(found)
        own[str(K)] = with_error(value.per_weight, value.error)
        sampled[str(K)] = _sampled(cp.Committee(K), **found.parameters)
    yield from (own, sampled)


def specialised() -> Rows:
    """The load against a₀/a_s, with the other parameters of the symmetric solution and the best of three w."""
    samples = sized(8, 2)
    for K in sized((3, 4, 9, 21), (3,)):
        machine, row = cp.Committee(K, wiring="full"), {f"K, {samples} samples": K}
        found = cp.capacity(machine, "1rsb")
        c, d, w_a, w_b = (found.parameters[it] for it in ("c", "d", "w_a", "w_b"))
        b = Mode(K * d, 1 + (K - 1) * c - K * d)
        for share in 0, 0.3, 0.7:
            a = Mode(share * (1 - c), (1 - share) * (1 - c))
            tried = [Clusters(a, b, factor * w_a, factor * w_b) for factor in (0.7, 1, 1.4)]
            best = min(tried, key=lambda it: sampled_load(machine, it, Resolution(1.25, 2, samples)))
            ratios = [sampled_load(machine, best, Resolution(1.25, 4, it)) / found.per_weight for it in range(samples)]
            row[f"$a_0/a_s={share}$"] = with_error(np.mean(ratios), sem(ratios))
        yield row
