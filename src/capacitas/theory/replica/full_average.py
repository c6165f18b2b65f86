"""Averages over the correlated mean fields of a full machine, split into their a modes and their b mode."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from capacitas.model.machines import Machine
from capacitas.numerics.gaussian import normal_rule, sobol_points
from capacitas.numerics.quadrature import panel_rule
from capacitas.numerics.replicates import SCRAMBLINGS, Resolution
from capacitas.numerics.types import Floats
from capacitas.theory.channels import channel_of, count_channel, counts
from capacitas.theory.replica.orthants import easiest_signs, project
from capacitas.theory.replica.tree_average import is_sampled

_RADII, _ANGLES, _SUMS = 18, 10, 16
_REACH = 6.8
_SAMPLES, _POOL = 512, 128
_SUM_WIDENING = 1.3


@dataclass(frozen=True, eq=False)
class ModeRule:
    """Points of a standard normal in K dimensions, each the sum of an ascending `across` and a constant `along`."""

    across: Floats
    along: Floats
    weights: Floats

    def fields(self, a_variance: float, b_variance: float) -> Floats:
        """The points, scaled to these variances in each mode."""
        return math.sqrt(a_variance) * self.across + math.sqrt(b_variance) * self.along


def sum_rule(hidden: int, nodes: float) -> ModeRule:
    """The b mode alone, which is all that varies in the symmetric phase."""
    sums, weights = normal_rule(80 * nodes, 0.2)
    return ModeRule(np.zeros((hidden, len(sums))), sums / math.sqrt(hidden), weights)


@lru_cache(maxsize=8)
def product_mode_rule(hidden: int, nodes: float) -> ModeRule:
    """Radius × angle × sum, for two or three units. The kinks where fields tie lie on the edges of its sector."""
    more = nodes * (2 if hidden == 2 else 1)
    radii, radial_weights = map(np.ravel, panel_rule(np.array([0, _REACH]), math.ceil(_RADII * more)))
    radial_weights *= radii ** (hidden - 2) * np.exp(-(radii**2) / 2)
    sums, sum_weights = normal_rule(_SUMS * more, 2.0)
    if hidden == 2:
        directions, angular_weights = np.array([[-1], [1]]) / math.sqrt(2), np.ones(1)
        # Two units' modes are alike, and a parity machine has a kink where either is zero.
        sums, sum_weights = np.r_[-radii, radii], np.tile(radial_weights, 2)
    else:
        angles, angular_weights = map(np.ravel, panel_rule(np.array([0, math.pi / 3]), math.ceil(_ANGLES * more)))
        directions = np.sort(math.sqrt(2 / 3) * np.cos(angles + 2 * math.pi / 3 * np.arange(3)[:, None]), axis=0)
    radius, angle, total = np.indices((len(radii), len(angular_weights), len(sums))).reshape(3, -1)
    weights = radial_weights[radius] * angular_weights[angle] * sum_weights[total]
    kept = weights > 1e-9 * weights.mean()
    across, along = radii[radius] * directions[:, angle], sums[total] / math.sqrt(hidden)
    return ModeRule(across[:, kept], along[kept], weights[kept] / weights[kept].sum())


@lru_cache(maxsize=2 * SCRAMBLINGS)
def sampled_mode_rule(machine: Machine, samples: float, seed: int) -> ModeRule:
    """A few points of a large Sobol pool, weighted so that they match the pool in many cheap statistics.

    The sum over internal representations is dear and those statistics predict it well, so this has the accuracy of
    several times as many plain points. A few of the weights may be negative.
    """
    K = machine.hidden
    pool = np.sort(ndtri(sobol_points(K, _POOL * samples, seed)), axis=0)
    pool -= pool.mean(axis=0)
    wrong, right = (squared_distance(machine, pool, typical_ratio(machine), label) for label in (1, -1))
    size = (pool**2).sum(axis=0)
    main, finer = _predictors(machine, pool)
    main += [np.ones_like(size), size, size**2, wrong, right]
    finer += [np.sqrt(wrong), np.sqrt(right)]

    # Points far from the right output dominate every average, so they are taken more often.
    order = np.argsort(wrong - right)
    share = (0.5 + wrong / wrong.mean() + size**2 / (size**2).mean())[order]
    quantiles, sum_quantiles = sobol_points(2, samples / 2, seed)
    places = np.searchsorted(share.cumsum()[:-1], quantiles * share.sum())
    picks, sums = order[places], _SUM_WIDENING * ndtri(sum_quantiles)
    weights = np.exp(-(sums**2) / 2 * (1 - _SUM_WIDENING**-2)) / share[places]
    weights /= weights.sum()

    statistics = np.array(main + finer)
    sampled = np.vstack([statistics[:, picks], statistics[: len(main), picks] * (sums**2 - 1), sums**4 - 3])
    wanted = np.r_[statistics.mean(axis=1), np.zeros(len(main) + 1)]
    weights += np.sqrt(weights) * np.linalg.lstsq(sampled * np.sqrt(weights), wanted - sampled @ weights)[0]
    return ModeRule(np.tile(pool[:, picks], 2), np.r_[sums, -sums] / math.sqrt(K), np.tile(weights, 2) / 2)


def _predictors(machine: Machine, pool: Floats) -> tuple[list[Floats], list[Floats]]:
    """Cheap likenesses of ln P and its gradient. The first list is matched jointly with the b mode too."""
    main, finer, pool = [], [], pool.astype(np.float32)
    (run,) = count_channel(machine).right_counts()
    for sharpness in (0.7, 1, 1.4, 2, 3, 6):
        signs, sways = np.tanh(_log_odds(sharpness * pool) / 2), np.exp(-np.minimum((sharpness * pool) ** 2, 40) / 2)
        vote, sway = signs.sum(axis=0), sways.var(axis=0)
        # Holding the sum of the fields still takes this much from the variance of the vote.
        held = 2 / math.pi * (1 - typical_ratio(machine)) * machine.hidden * sways.mean(axis=0) ** 2
        lead = np.clip(vote / np.sqrt((1 - signs**2).sum(axis=0) - held + 1e-3), -4, 9)
        finer += [-np.log1p(np.exp(-_log_odds(lead)))]
        if sharpness not in (1, 2):
            main += [vote, sway]
            finer += [vote**2, vote**2 * vote, sway * vote, sway * vote**2]
    for sharpness in (1, 1.7):
        odds = np.exp(_log_odds(sharpness * pool))
        chance = counts.partial_sums(odds / (1 + odds), 1 / (1 + odds), np.ones((len(run), 1), odds.dtype), run)[0][0]
        finer += [np.log(chance.real + 1e-30)]
    return main, finer


def _log_odds(x: Floats) -> Floats:
    """Within 2% of ln(Φ(x)/Φ(−x)), and far quicker."""
    return x * np.sqrt(8 / math.pi + x * x / 4)


def mode_rule(machine: Machine, resolution: Resolution) -> ModeRule:
    """A product rule for up to three units, and a sample above."""
    if not is_sampled(machine):
        return product_mode_rule(machine.hidden, resolution.nodes)
    return sampled_mode_rule(machine, _SAMPLES * resolution.samples, resolution.seed)


def typical_ratio(machine: Machine) -> float:
    """Roughly the b gap over the a gap on the specialised branch: for a committee, eq. 12 over eq. 11."""
    return (math.pi - 2) / (4 * machine.hidden) if channel_of(machine).is_vote else 1.0


def squared_distance(machine: Machine, fields: Floats, ratio: float, label: int = 1) -> Floats:
    """From ascending `fields` to those that give `label`, in the metric of noise with this `ratio`."""
    runs = count_channel(machine).right_counts(label)
    return np.min([project(fields, easiest_signs(run, machine.hidden), ratio).squared_distance for run in runs], axis=0)
