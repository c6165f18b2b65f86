"""Every choice of ±1 weights for a tiny machine of sign units, a pattern at a time."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats
from capacitas.training.certificates import Enumeration, Findings, GaveUp, Impossible
from capacitas.training.exact.rounding import field_radii
from capacitas.training.problem import Problem

CHOICES_PER_STEP = 2**14


def enumerate_weights(problem: Problem) -> Findings:
    """Weights that store the patterns, or the verdict that every choice fails on one of them."""
    mask = problem.machine.mask(problem.patterns.shape[1])
    bits, sieve = int(mask.sum()), _Sieve(problem, mask)
    used, is_in_doubt = 0, False
    for start in range(0, 2**bits, CHOICES_PER_STEP):
        if not problem.budget.take():
            return
        codes = np.arange(start, min(start + CHOICES_PER_STEP, 2**bits))
        choices = np.zeros((len(codes), *mask.shape))
        choices[:, mask] = 1 - 2 * (codes[:, None] >> np.arange(bits) & 1)
        # A choice is ruled out only if it fails even with the rounding in its favour.
        last, failed_at = sieve.last_left(choices, sieve.lowest)
        if failed_at is None:
            is_in_doubt = True
            yield sieve.last_left(last, sieve.highest)[0][0]
        elif failed_at >= used:
            used = failed_at + 1
            yield last[0]
    if is_in_doubt:
        yield GaveUp(
            "No choice of weights is sure to store the patterns, but rounding leaves some in doubt. "
            "Scale decimals to whole numbers, which add exactly, or ask for a slightly different margin."
        )
    else:
        note = f"Each of the {2**bits:,} choices of weights fails on one of the first {used:,} patterns."
        yield Impossible(Enumeration(2**bits, tuple(range(used))), note)


class _Sieve:
    """`lowest` and `highest` enclose what a computed field must pass, for each pattern and unit."""

    def __init__(self, problem: Problem, mask: NDArray[np.bool_]) -> None:
        self._problem, X = problem, problem.patterns.astype(np.float64)
        if not problem.machine.margin and all(view.fits_float64 for view in problem.views):
            # Such as ±1/√n, whose ties would otherwise be in doubt.
            is_level = ((X == 0) | (np.abs(X) == np.abs(X).max(axis=1, keepdims=True))).all(axis=1)
            X[is_level] = np.sign(X[is_level])
        self._patterns = X
        # The sum of |x| bounds the terms of a field whatever the signs, so one radius serves every choice.
        radii = field_radii(X, mask.astype(np.float64)) * ~_adds_exactly(X)[:, None]
        least = np.array([_rounded_down(problem.machine.margin, int(size)) for size in mask.sum(axis=1)])
        self.lowest = np.where(radii > 0, np.nextafter(least - radii, -np.inf), least)
        self.lowest[np.isinf(radii)] = np.nan
        self.highest = least + 2 * radii + 1e-12 * np.abs(least)

    def last_left(self, choices: Floats, bars: Floats) -> tuple[Floats, int | None]:
        """The choices that get through the most patterns, and the pattern that stops them, if one does."""
        machine = self._problem.machine
        for pattern, (x, label, bar) in enumerate(zip(self._patterns, self._problem.labels, bars, strict=True)):
            fields = (choices.reshape(-1, len(x)) @ x).reshape(len(choices), -1)
            # Written so that a NaN, from overflow, passes.
            passed = machine.can_give(~(fields <= bar), ~(-fields <= bar), np.full(len(choices), label))
            if not passed.any():
                return choices, pattern
            choices = choices[passed]
        return choices, None


def _adds_exactly(X: Floats) -> NDArray[np.bool_]:
    """For each pattern, whether its entries are whole and small enough that no sum of them is rounded."""
    return np.asarray(((np.rint(X) == X) & (np.abs(X) < 2**40)).all(axis=1))


def _rounded_down(margin: float, inputs: int) -> float:
    """A float no higher than margin · √inputs, and equal to it where that is a float."""
    bar, root = margin * math.sqrt(inputs), math.isqrt(inputs)
    is_exact = not margin or (root * root == inputs and Fraction(margin) * root == Fraction(bar))
    return bar if is_exact else bar - 4 * math.ulp(bar)
