"""Random patterns with random labels: Gaussian, ±1, or from a function of the user's."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capacitas.checks import checked_seed, one_of, positive_number, real_number, shown, whole_number
from capacitas.errors import BadInputError
from capacitas.model import memory
from capacitas.model.arrays import MAX_ENTRIES as MAX_ENTRIES
from capacitas.model.arrays import real_array, row_chunks
from capacitas.model.machines import Machine, require_machine

# Called as draw(rng, patterns, inputs). It returns the patterns, or the patterns and their labels.
Draw = Callable[[np.random.Generator, int, int], ArrayLike | tuple[ArrayLike, ArrayLike]]

ENSEMBLES = ("gaussian", "binary")
LEAST_CODING_LEVEL = 1e-9


class Coding(NamedTuple):
    """The chances that an entry of a ±1 pattern, and that a label, is +1."""

    patterns: float = 0.5
    labels: float = 0.5

    @classmethod
    def checked(cls, coding_level: float, label_coding_level: float | None) -> "Coding":
        """The labels have the patterns' level unless they are given their own, as in Gardner's model."""
        limits = {"least": LEAST_CODING_LEVEL, "most": 1 - LEAST_CODING_LEVEL}
        level = real_number("coding level", coding_level, **limits)
        is_shared = label_coding_level is None
        return cls(level, level if is_shared else real_number("label coding level", label_coding_level, **limits))

    @property
    def spread(self) -> float:
        """The standard deviation of a pattern's entry."""
        return 2 * math.sqrt(self.patterns * (1 - self.patterns))

    @property
    def is_fair(self) -> bool:
        """Whether both levels are ½."""
        return self == FAIR


FAIR = Coding()


def ensemble_name(ensemble: str | Draw) -> str:
    """The name in tables and JSON. That of a function is marked, since it may be called `gaussian` and be another."""
    if callable(ensemble):
        return f"custom ({getattr(ensemble, '__name__', type(ensemble).__name__)})"
    if not isinstance(ensemble, str):
        raise BadInputError(
            f"ensemble must be gaussian, binary or a function draw(rng, patterns, inputs), not {shown(ensemble)}"
        )
    return one_of("ensemble", ensemble, ENSEMBLES)


def pattern_count(machine: Machine, inputs: int, load: float) -> int:
    """The whole number of patterns nearest to a load per weight, and at least one."""
    return max(1, round(positive_number("load", load, most=1e9) * inputs * machine.weights_per_input))


def check_entries(patterns: int, inputs: int) -> None:
    """Refuse an instance too large to draw."""
    if patterns * inputs > MAX_ENTRIES:
        raise BadInputError(
            f"{patterns:,} patterns of {inputs:,} inputs pass the limit of {MAX_ENTRIES:,} entries; use fewer of either"
        )


def random_patterns(
    machine: Machine,
    *,
    inputs: int,
    load: float | None = None,
    patterns: int | None = None,
    ensemble: str | Draw = "gaussian",
    seed: int = 0,
    coding_level: float = 0.5,
    label_coding_level: float | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Draw random patterns with random labels.

    Give either `load` or `patterns`. With the same seed, a higher load only adds patterns to those of a lower one.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    inputs : int
        The number of inputs of the whole machine, which is the length of a pattern.
    load : float, optional
        The number of patterns per weight. The count is rounded to the nearest whole number.
    patterns : int, optional
        The number of patterns.
    ensemble : {"gaussian", "binary"} or callable, default "gaussian"
        The distribution of the entries: standard normal, or ±1. It may also be a function `draw(rng, patterns,
        inputs)`, which takes all its randomness from the NumPy generator `rng` and returns X or the tuple (X, y).
        If it returns no labels, they are drawn at random.
    seed : int, default 0
        The seed of the random numbers.
    coding_level : float, default 0.5
        The probability that an entry of a ±1 pattern is +1. Gaussian patterns take the same mean and variance.
    label_coding_level : float, optional
        The probability that a label is +1. By default it equals `coding_level`, as in Gardner's model.

    Returns
    -------
    X : ndarray of shape (patterns, inputs)
        The patterns, one in each row.
    y : ndarray of shape (patterns,)
        Their labels, each +1 or −1.

    Raises
    ------
    BadInputError
        If both or neither of `load` and `patterns` are given, or X would have more than 5·10⁸ entries.

    Examples
    --------
    >>> import capacitas as cp
    >>> X, y = cp.random_patterns(cp.Committee(3, wiring="full"), inputs=10, load=2)
    >>> X.shape, y.shape
    ((60, 10), (60,))
    """
    require_machine(machine)
    inputs = machine.checked_inputs(inputs)
    name = ensemble_name(ensemble)
    coding = Coding.checked(coding_level, label_coding_level)
    if (load is None) == (patterns is None):
        raise BadInputError("give either the load or the number of patterns, and not both")
    if load is not None:
        patterns = pattern_count(machine, inputs, load)
    count = whole_number("patterns", patterns, least=1, most=10**24)
    check_entries(count, inputs)
    memory.require(8 * count * inputs, f"an array of {count:,} patterns of {inputs:,} inputs")
    for_patterns, for_labels = np.random.default_rng(checked_seed(seed)).spawn(2)
    pattern_shift, label_shift = map(NormalDist().inv_cdf, coding)
    y = np.copysign(1.0, for_labels.standard_normal(count) + label_shift)
    if callable(ensemble):
        if pattern_shift:
            raise BadInputError(
                "coding_level is for gaussian and binary patterns, and your function draws its own; "
                "for the labels, give label_coding_level"
            )
        X, own_labels = _drawn_by(ensemble, f"the ensemble {name}", for_patterns, (count, inputs))
        if own_labels is not None and label_shift:
            raise BadInputError(f"the ensemble {name} returns its own labels, so leave out label_coding_level")
        return X, y if own_labels is None else own_labels
    X = for_patterns.standard_normal((count, inputs))
    if ensemble == "binary":
        for rows in row_chunks(count, inputs):
            X[rows] = np.copysign(1.0, X[rows] + pattern_shift)
    elif pattern_shift:
        X *= coding.spread
        X += 2 * coding.patterns - 1
    return X, y


def _drawn_by(
    draw: Draw, name: str, rng: np.random.Generator, shape: tuple[int, int]
) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    call = f"{name}, called as draw(rng, patterns={shape[0]}, inputs={shape[1]}),"
    try:
        drawn = draw(rng, *shape)
    except Exception as failure:
        raise BadInputError(f"{call} failed with {type(failure).__name__}: {failure}") from failure
    if drawn is None or (isinstance(drawn, tuple) and len(drawn) != 2):
        raise BadInputError(f"{call} must return the patterns, or the tuple (patterns, labels), not {shown(drawn)}")
    patterns, labels = drawn if isinstance(drawn, tuple) else (drawn, None)
    try:
        X = real_array("patterns", patterns, ("patterns", "inputs"))
        y = None if labels is None else real_array("labels", labels, ("patterns",))
    except BadInputError as failure:
        raise BadInputError(f"{call} returned something unusable: {failure}") from None
    if X.shape != shape:
        raise BadInputError(f"{call} must return patterns of shape {shape}, not {X.shape}")
    if y is not None and len(y) != len(X):
        raise BadInputError(f"{call} must return {len(X)} labels, not {len(y)}")
    if y is not None and np.any(np.abs(y) != 1):
        raise BadInputError(f"{call} must return labels of +1 or -1, not {y[np.abs(y) != 1][0]:g}")
    return X, y
