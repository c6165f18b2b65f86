"""The two ways to bring numbers near 1: exactly, by powers of two, or to rows of length 1."""

import numpy as np

from capacitas.numerics.types import Floats


def reciprocal_powers_of_two(magnitudes: Floats) -> Floats:
    """About 1 / magnitudes, as powers of two so that scaling by them is exact. 1 for a zero."""
    return np.ldexp(1.0, np.clip(-np.frexp(magnitudes)[1], -1000, 1000))


def unit_rows(rows: Floats, least: float = 0.0) -> Floats:
    """Each row over its length, or zero if that is no more than `least`."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > least, lengths, np.inf)
