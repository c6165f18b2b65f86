"""The 1RSB load of a fully connected machine at given parameters, by two routes. docs/replica-full.md derives both.

Its energy is E ln E exp(−dist²/2): the outer mean is over a cluster's centre and the inner one over its fields, and the
distance to right fields is taken in a metric with the eigenvalues w_a and w_b.
"""

import math
from functools import cache, lru_cache
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np
from numpy.polynomial import legendre
from scipy.special import ndtri, wofz

from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import sobol_points
from capacitas.numerics.replicates import Resolution
from capacitas.numerics.types import Floats
from capacitas.theory.channels import count_channel, counts
from capacitas.theory.mode import Mode
from capacitas.theory.replica.full_average import squared_distance
from capacitas.theory.replica.orthants import VerticalLine, shift_line
from capacitas.theory.replica.unit_cells import hermite_rule
from capacitas.theory.weights import real_entropy

_CENTRES, _TILTS, _MOVES, _REACH = 7, 8, 26, 7.0
_SAMPLED_CENTRES, _SAMPLED_FIELDS = 128, 64


class Clusters(NamedTuple):
    """The overlaps between clusters, and the metric, in the a and b modes. Only ratios matter, so a_s = 1."""

    a: Mode
    b: Mode
    w_a: float
    w_b: float

    def entropy(self, hidden: int) -> float:
        """Per weight."""
        return ((hidden - 1) * real_entropy(self.a, (self.w_a,)) + real_entropy(self.b, (self.w_b,))) / hidden


def sampled_load(machine: Machine, clusters: Clusters, resolution: Resolution) -> float:
    """In either phase, by nested samples. The inner one biases the load downwards, by less as `nodes` grows."""
    K, (a, b, w_a, w_b) = machine.hidden, clusters
    # Each centre has fields of its own, which are a block of one Sobol sequence.
    count, each = (
        2 ** math.ceil(math.log2(it))
        for it in (_SAMPLED_CENTRES * resolution.samples, _SAMPLED_FIELDS * resolution.nodes**3)
    )
    centres = _scaled(_opposite_pairs(K, count, 1, 2 * resolution.seed), a.overlap, b.overlap).reshape(-1, 1, K)
    across, along = _opposite_pairs(K, 2 * count, each, 2 * resolution.seed + 1)

    def energy(label: int) -> float:
        total = 0.0
        for part in counts.chunks(len(centres), across[0].size):
            fields = np.sort(centres[part] + _scaled((across[part], along[part]), a.gap, b.gap))
            columns = np.ascontiguousarray(fields.reshape(-1, K).T)
            costs = w_a * squared_distance(machine, columns, w_a / w_b, label).reshape(len(fields), -1) / 2
            least = costs.min(axis=1)
            total += float((np.log(np.exp(least[:, None] - costs).mean(axis=1)) - least).sum())
        return total / len(centres)

    return -clusters.entropy(K) / fmean(map(energy, count_channel(machine).shared_input_labels))


@lru_cache(maxsize=2)
def _opposite_pairs(hidden: int, blocks: int, pairs: int, seed: int) -> tuple[Floats, Floats]:
    """Standard normal points as (blocks, 2 × pairs, hidden): their parts across the units, and along their sum."""
    normals = ndtri(sobol_points(hidden, blocks * pairs, seed)).T.reshape(blocks, pairs, hidden)
    normals = np.hstack([normals, -normals])
    along = normals.mean(axis=2, keepdims=True)
    return normals - along, along


def _scaled(points: tuple[Floats, Floats], a_variance: float, b_variance: float) -> Floats:
    return math.sqrt(a_variance) * points[0] + math.sqrt(b_variance) * points[1]


def symmetric_load(hidden: int, quorum: int, clusters: Clusters, nodes: float) -> float:
    """For a committee with a₀ = 0 and a b gap below 1, by quadrature.

    The units are coupled through the sum of their fields, the sum of their moves and the longest move, the pivot's.
    Given an imaginary shift, a tilt and that move, they are independent and alike. Those are the axes of the arrays,
    after the centre. Each unit's factor is divided by e^(y²/2), which the weights of the shift iy have absorbed.
    """
    K, (_, b, w, w_b) = hidden, clusters
    u, line = (w / w_b - 1) / K, cast(VerticalLine, shift_line(K, b.gap, nodes))
    (centres, centre_weights), (tilts, tilt_weights) = (hermite_rule(round(it * nodes)) for it in (_CENTRES, _TILTS))
    x, y = math.sqrt(b.overlap / K) * centres[:, None, None, None], line.offsets[:, None, None]
    reach = _REACH * nodes**0.25 / math.sqrt(1 + w * (1 + min(u, 0) * quorum))
    t, move_weights, running_integral = (reach * it for it in _unit_interval(round(_MOVES * nodes)))

    up, down, below = _chance(x, y), _chance(-x, -y), _chance(-x - t, -y)
    right = sum(float(math.comb(K, count)) * up**count * down ** (K - count) for count in range(quorum, K + 1))
    tilt = 1j * y * u / line.v + np.sqrt(complex(-w * u - u**2 / line.v)) * tilts[:, None]
    pivot = np.exp(-((x + t) ** 2) / 2 - 1j * (x + t) * y - w * t**2 / 2) / math.sqrt(2 * math.pi) * np.exp(tilt * t)
    shorter = (pivot.reshape(-1, len(t)) @ running_integral.T).reshape(pivot.shape)
    # With n units moved, the change of variables has the Jacobian 1 + un.
    others = (up + shorter) ** (quorum - 2) * ((1 + u) * up + (1 + u * quorum) * shorter)
    moved = (pivot * others * below ** (K - quorum)) @ move_weights @ tilt_weights
    weight = (np.squeeze(right) + float(K * math.comb(K - 1, quorum - 1)) * moved).real @ line.weights
    return float(-clusters.entropy(K) / (centre_weights @ np.log(weight)))


def _chance(x: Floats, y: Floats) -> counts.Weights:
    """Φ(x + iy) e^(−y²/2)."""
    return np.asarray(np.exp(-(x**2) / 2 - 1j * x * y) * wofz((y - 1j * x) / math.sqrt(2)) / 2)


@cache
def _unit_interval(count: int) -> tuple[Floats, Floats, Floats]:
    """Gauss–Legendre nodes and weights on (0, 1), and the matrix that integrates from 0 up to each node."""
    nodes, weights = legendre.leggauss(count)
    series = np.linalg.inv(legendre.legvander(nodes, count - 1))
    return (nodes + 1) / 2, weights / 2, legendre.legvander(nodes, count) @ legendre.legint(series, lbnd=-1) / 2
