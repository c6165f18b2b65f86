"""The cost Δ of the last, convex stage of `descent`: the saddle value of E[A(−s(c·B + λ·F)); s ≠ 0] − γ|λ|²."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from capacitas.numerics.types import Floats
from capacitas.theory.floors.policy import Singles

# Below this A(y) is under 10⁻¹⁰, and its slope under 10⁻⁹.
_NEGLIGIBLE = -6.0
_MOST_STEPS = 25
_FIRST_LENGTH = 12.0
# Keeps c finite where the sample alone could be stored.
_RIDGE = 1e-5


class Batch(NamedTuple):
    """One unit's samples. Their fields are `offsets` plus a combination of the rows of `variables`."""

    variables: Singles
    offsets: Singles
    signs: NDArray[np.int8]


class Stationary(NamedTuple):
    """Where Newton's method ended, with each batch's value and the gradient of their mean."""

    point: Floats
    values: Floats
    gradient: Floats


def fitted(F: Singles, B: Singles, signs: NDArray[np.int8], weights: Singles) -> tuple[Singles, Floats, float]:
    """c and λ at the saddle point for γ = 1, found from the last `weights`, and Δ on this same sample."""
    size = len(weights)
    batch = Batch(np.concatenate([B, F]), np.zeros(len(signs), np.float32), signs)
    start = np.concatenate([_FIRST_LENGTH * weights, np.zeros(size)], dtype=np.float64)
    found = stationary([batch], np.repeat([_RIDGE, -1.0], size), start, 1e-3)
    c, multipliers = np.split(found.point, 2)
    return c.astype(np.float32), multipliers, float(found.values[0] - _RIDGE * c @ c)


def stationary(batches: Sequence[Batch], penalties: Floats, start: Floats, tolerance: float) -> Stationary:
    """Newton's method for the mean of A plus Σ penalty · coefficient². A step must shrink the gradient."""
    (best, hessian), length = _expansion(batches, penalties, start), 1.0
    for _ in range(_MOST_STEPS):
        step = np.linalg.solve(hessian, best.gradient)
        if np.abs(step * best.gradient).sum() < tolerance * abs(best.values.mean()):
            break
        trial, curvature = _expansion(batches, penalties, best.point - length * step)
        if np.linalg.norm(trial.gradient) < np.linalg.norm(best.gradient):
            best, hessian, length = trial, curvature, min(2 * length, 1)
        else:
            length /= 3
    return best


def _expansion(batches: Sequence[Batch], penalties: Floats, point: Floats) -> tuple[Stationary, Floats]:
    """The value, the gradient and the Hessian. A(y) = E (y + N)₊² = (1 + y²) Φ(y) + y φ(y)."""
    values, gradient, hessian = [], 2 * penalties * point, np.diag(2 * penalties)
    for variables, offsets, signs in batches:
        y = -signs * (offsets + point.astype(np.float32) @ variables)
        near = np.flatnonzero((signs != 0) & ~(y < _NEGLIGIBLE))
        y, variables, share = y[near].astype(float), variables.take(near, axis=1), 2 / len(signs) / len(batches)
        chance = ndtr(y)
        excess = y * chance + np.exp(-(y**2) / 2) / math.sqrt(2 * math.pi)
        values.append((chance + y * excess).sum() / len(signs) + penalties @ point**2)
        gradient -= share * (variables @ (signs[near] * excess).astype(np.float32))
        variables *= np.sqrt(chance).astype(np.float32)
        hessian += share * (variables @ variables.T)
    return Stationary(point, np.array(values), gradient), hessian
