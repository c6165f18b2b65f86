"""The values that a weight may take. Biases are always real."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats


class WeightSet(NamedTuple):
    """The `values` in words, and a test for each weight."""

    values: str
    contains: Callable[[Floats], NDArray[np.bool_]]


WEIGHT_SETS = {
    "real": WeightSet("a real number", np.isfinite),
    "positive": WeightSet("0 or more", lambda weights: weights >= 0),
    "binary": WeightSet("+1 or -1", lambda weights: np.abs(weights) == 1),
}
