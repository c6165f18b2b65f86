"""Reinforced message passing, for ±1 weights. A step is one pass over the patterns.

Approximate message passing estimates each weight's mean over all solutions. Feeding a growing share of each belief
back into itself then draws the means to one solution.
"""

import numpy as np

from capacitas.model.rules import BalancedSum, Vote
from capacitas.numerics.types import Floats
from capacitas.training.certificates import Findings
from capacitas.training.channels.arrays import Derivatives, derivatives
from capacitas.training.coordinates import Stacked
from capacitas.training.problem import Problem
from capacitas.training.trainers.pacing import STEPS_BETWEEN_COUNTS, anneal_lengths
from capacitas.training.trainers.table import fitted

_FIT = fitted("reinforced")


def reinforce(problem: Problem) -> Findings:
    """Ever slower runs, each from other random beliefs, until the budget ends."""
    stacked = Stacked(problem, centred=True)
    channel = derivatives(problem.machine.channel, problem.labels, stacked.unit)
    for length in anneal_lengths(problem.budget, _FIT["steps"]):
        yield _run(stacked, channel, length)


def _total(terms: Floats) -> Floats:
    return terms.sum(axis=1, keepdims=True)


def _errors(stacked: Stacked, fields: Floats) -> int:
    labels = stacked.problem.labels
    return len(labels) - int(
        np.count_nonzero(stacked.problem.machine.channel.is_right(fields.T * stacked.unit, labels))
    )


def _run(stacked: Stacked, channel: Derivatives, length: int) -> Floats:
    problem, centre = stacked.problem, stacked.means
    K, m, has_bias = problem.machine.hidden, len(problem.labels), problem.machine.bias
    # A squared entry is taken as its column's share of its row's sum.
    rows = np.einsum("vim,vim->vm", stacked.table, stacked.table).astype(np.float64)
    columns = np.einsum("vim,vim->vi", stacked.table, stacked.table) / (_total(rows) + 1e-300)
    lengths = np.sqrt(stacked.widths)[:, None]
    # As if this many weights always had variance 1, so that the noise never vanishes.
    least = _FIT["least_variance"] * (rows.mean(axis=1, keepdims=True) + _total(centre**2)) / lengths**2 + 1e-30

    beliefs = _FIT["first_beliefs"] * problem.rng.standard_normal((K, centre.shape[1])) * stacked.exists
    # With signs to flip in pairs, or units to swap, every mean would stay at zero without a lasting push.
    is_monotone_tree = problem.machine.is_tree and isinstance(problem.machine.channel.rule, Vote | BalancedSum)
    tilts = 0.0 if is_monotone_tree else _FIT["tilt"] * beliefs
    means, g_out = np.tanh(beliefs), np.zeros((K, m))
    offsets, offset_variances, offset_scores = _total(centre * means), np.zeros((K, 1)), np.zeros((K, 1))
    fewest, best = m + 1, (beliefs, offsets)
    for step in range(length):
        if step % STEPS_BETWEEN_COUNTS == 0 or step == length - 1:
            signs = np.copysign(stacked.exists, beliefs)
            shifts = offsets if has_bias else _total(centre * signs)
            if (errors := _errors(stacked, (stacked.fields(signs) + shifts) / lengths)) < fewest:
                fewest, best = errors, (signs, shifts)
        if not problem.budget.take() or fewest == 0:
            break
        posterior_variances = 1 - means * means
        variances = rows * _total(columns * posterior_variances) + offset_variances
        noise = np.sqrt(variances + least)
        cavity = stacked.fields(means) + offsets - variances * g_out
        scores, curvatures = channel(cavity / lengths, noise / lengths)
        g_out += _FIT["damping"] * (scores / noise - g_out)
        curvatures /= noise * noise

        # The mean pattern would be a direction of very high curvature, so its field is a variable of its own.
        prior = _total(centre**2 * posterior_variances)
        expected = offsets if has_bias else _total(centre * means) - prior * offset_scores
        prior = prior + least * (1.0 if has_bias else 1e-6)
        curvature = np.maximum(_total(curvatures), 0)
        offset_scores = (_total(g_out) + curvature * (offsets - expected)) / (1 + curvature * prior)
        offsets, offset_variances = expected + prior * offset_scores, prior / (1 + curvature * prior)

        evidence = stacked.sums(g_out) + means * columns * _total(rows * curvatures)
        if not has_bias:
            evidence += centre * (offset_scores + means * centre * curvature / (1 + curvature * prior))
        beliefs = evidence + tilts + step / length * beliefs
        means += _FIT["damping"] * (np.tanh(beliefs) - means)
        if not (np.isfinite(beliefs).all() and np.isfinite(offsets).all()):
            break
    return stacked.restore(*best)
