"""The lengths of the units' weights, and their fields, in float64 and without overflow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.errors import BadInputError
from capacitas.numerics.types import Floats


def lengths(weights: Floats) -> Floats:
    """The Euclidean length of each unit's weights, without overflow."""
    scales = np.ldexp(1.0, np.frexp(np.abs(weights).max(axis=1))[1] - 1)
    with np.errstate(all="ignore"):
        return scales * np.linalg.norm(weights / scales[:, None], axis=1)


def scaled_fields(weights: Floats, biases: Floats, patterns: NDArray[Any], scales: Floats) -> Floats:
    """The (patterns, hidden) fields, each divided by its unit's scale."""
    with np.errstate(all="ignore"):
        found = (patterns.astype(np.float64, copy=False) @ weights.T + biases) / scales
    if not (np.isfinite(found).all() and np.isfinite(scales).all()):
        raise BadInputError("the hidden fields overflow float64; scale the weights or the patterns down")
    return found
