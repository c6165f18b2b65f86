"""Can one small unit meet its constraints? Goldfarb and Idnani's dual method, one constraint at a time.

It keeps the shortest w with a · w ≥ 1 for every constraint a so far. A constraint is a *literal*, ±(pattern + 1):
the unit's field on that pattern must have that sign. Where no w exists, the method ends holding a Gordan
certificate of at most d + 1 literals.
"""

import math

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats
from capacitas.training.kernels.compile import helper

Integers = NDArray[np.int64]

MET, CONFLICT, STALLED = 0, 1, 2
TOLERANCE = 1e-11

# Rows of a unit's (2d + 2, d) state. Q and R factor its active constraints; each takes d rows.
WEIGHTS, _MULTIPLIERS, _Q = 0, 1, 2
# Its counts: constraints in all, active ones, and then the active literals.
ASSIGNED, ACTIVE, FIRST_LITERAL = 0, 1, 2


@helper
def meet_constraints(rows: Floats, literals: Integers, state: Floats, counts: Integers, work: Floats) -> int:
    """Move the weights until every literal holds. After a CONFLICT, the active literals are its certificate."""
    d = rows.shape[1]
    for _ in range(100 * d):
        worst, lowest = 0, 1 - 1e-6
        for place in range(counts[ASSIGNED]):
            literal, field = literals[place], 0.0
            for k in range(d):
                field += rows[abs(literal) - 1, k] * state[WEIGHTS, k]
            field = field if literal > 0 else -field
            if field < lowest:
                worst, lowest = literal, field
        if worst == 0:
            return MET
        if not _activate(rows, worst, 1 - lowest, state, counts, work):
            return CONFLICT
    return STALLED


@helper
def _activate(rows: Floats, literal: int, gap: float, state: Floats, counts: Integers, work: Floats) -> bool:
    d = rows.shape[1]
    R = _Q + d
    normal, along, shares = work[0], work[1], work[2]
    multiplier = 0.0
    while True:
        active = counts[ACTIVE]
        for k in range(d):
            normal[k] = rows[abs(literal) - 1, k] if literal > 0 else -rows[abs(literal) - 1, k]
            along[k] = 0.0
        squared = _project_out(state, active, normal, along)
        if squared < 1e-4 and active < d:  # Cancellation has left it less than orthogonal.
            squared = _project_out(state, active, normal, along)

        size = 1.0
        for i in range(active - 1, -1, -1):
            share = along[i]
            for k in range(i + 1, active):
                share -= state[R + k, i] * shares[k]
            shares[i] = share / state[R + i, i]
            size += abs(shares[i])
        noise = TOLERANCE * size
        is_independent = active < d and squared > noise * noise
        step, leaving = gap / squared if is_independent else math.inf, -1
        for i in range(active):
            if shares[i] > noise and state[_MULTIPLIERS, i] < step * shares[i]:
                step, leaving = state[_MULTIPLIERS, i] / shares[i], i

        if not is_independent and leaving < 0:
            # The new row is a combination of active ones with no positive share.
            kept = 0
            for i in range(active):
                if shares[i] < -noise:
                    counts[FIRST_LITERAL + kept] = counts[FIRST_LITERAL + i]
                    kept += 1
            counts[FIRST_LITERAL + kept], counts[ACTIVE] = literal, kept + 1
            return False

        multiplier += step
        for i in range(active):
            state[_MULTIPLIERS, i] = max(state[_MULTIPLIERS, i] - step * shares[i], 0.0)
        if is_independent:
            gap -= step * squared
            for k in range(d):
                state[WEIGHTS, k] += step * normal[k]
        if leaving >= 0:
            _deactivate(state, counts, leaving)
            continue
        length = math.sqrt(squared)
        for k in range(d):
            state[_Q + active, k], state[R + active, k] = normal[k] / length, along[k]
        state[R + active, active], state[_MULTIPLIERS, active] = length, multiplier
        counts[FIRST_LITERAL + active], counts[ACTIVE] = literal, active + 1
        return True


@helper
def _project_out(state: Floats, active: int, normal: Floats, along: Floats) -> float:
    """Take from `normal` its part along the active rows, and return the squared length of the rest."""
    d = state.shape[1]
    for i in range(active):
        part = 0.0
        for k in range(d):
            part += state[_Q + i, k] * normal[k]
        along[i] += part
        for k in range(d):
            normal[k] -= part * state[_Q + i, k]
    squared = 0.0
    for k in range(d):
        squared += normal[k] * normal[k]
    return squared


@helper
def _deactivate(state: Floats, counts: Integers, leaving: int) -> None:
    """Drop an active constraint, and make R triangular again by Givens rotations. R is held by columns."""
    d = state.shape[1]
    R, active = _Q + d, counts[ACTIVE] - 1
    counts[ACTIVE] = active
    for i in range(leaving, active):
        counts[FIRST_LITERAL + i] = counts[FIRST_LITERAL + i + 1]
        state[_MULTIPLIERS, i] = state[_MULTIPLIERS, i + 1]
        for k in range(d):
            state[R + i, k] = state[R + i + 1, k]
    for i in range(leaving, active):
        upper, lower = state[R + i, i], state[R + i, i + 1]
        scale = 1 / math.sqrt(upper * upper + lower * lower)
        cos, sin = upper * scale, lower * scale
        for column in range(R + i, R + active):
            upper, lower = state[column, i], state[column, i + 1]
            state[column, i], state[column, i + 1] = cos * upper + sin * lower, cos * lower - sin * upper
        for k in range(d):
            upper, lower = state[_Q + i, k], state[_Q + i + 1, k]
            state[_Q + i, k], state[_Q + i + 1, k] = cos * upper + sin * lower, cos * lower - sin * upper
