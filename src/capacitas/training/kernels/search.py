"""Depth-first search over internal representations, which can be paused and resumed.

Each level fixes the sign of one unit on one pattern that the present weights get wrong. A unit that cannot
meet its signs yields a certificate. Its *reason* is the set of levels that its signs rest on, and the search
jumps back over the rest: conflict-directed backjumping.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats
from capacitas.training.kernels.compile import helper, kernel
from capacitas.training.kernels.feasibility import (
    ACTIVE,
    ASSIGNED,
    CONFLICT,
    FIRST_LITERAL,
    MET,
    WEIGHTS,
    Integers,
    meet_constraints,
)

PAUSED, FOUND, REFUTED, GAVE_UP = 0, 1, 2, 3
# The forms of a rule. Any rule has implicants; for the other two it is quicker to count signs.
VOTE, PRODUCT, IMPLICANTS = 0, 1, 2
SILENT = -2  # The sign of a unit whose inputs are all zero on a pattern.

# Entries of `Search.progress`, and of a row of `Search.choices`.
LEVEL, NODES = 0, 1
_UNIT, _PATTERN, _SIGN, _IS_SECOND, _REASON = range(5)
# A reason has a bit for each level. Deeper levels share the last bit, which is therefore never cleared.
_LAST_BIT = 62
# Assigned signs hold with fields of 1 or more.
SURE_FIELD = 1e-3


class Search(NamedTuple):
    """Everything that a search reads and changes. K units, m patterns, d inputs to a unit, M rows with any axes."""

    rows: Floats  # (K, M, d), of unit length; for a VOTE, times the labels
    columns: Floats  # (K, d, m), the patterns among them, transposed
    form: int
    targets: Integers  # (m,), the labels; for a VOTE, their quorums
    implicants: Integers  # rows of (minus units, plus units), a bit for each unit
    first_plus: int  # where the implicants of the label −1 end, and those of +1 begin
    signs: Integers  # (K, m), 0 where still free
    reasons: Integers  # (K, M), the levels that a sign rests on
    literals: Integers  # (K, M), in the order assigned
    states: Floats  # (levels, K, 2d + 2, d)
    counts: Integers  # (levels, K, d + 3)
    choices: Integers  # (levels, 5)
    fields: Floats  # (K, m)
    scales: Floats  # (K,)
    work: Floats  # (3, d)
    progress: Integers


@kernel
def explore(search: Search, nodes: int, conflicts: NDArray[np.int16]) -> tuple[int, int]:
    """Visit up to `nodes` nodes. Returns the status, and how many rows (unit, literals…) of `conflicts` it wrote."""
    progress, choices, counts = search.progress, search.choices, search.counts
    K, m = search.signs.shape
    level, written, status = progress[LEVEL], 0, PAUSED
    if progress[NODES] == 0:
        for pattern in range(m):
            _force(search, 0, pattern)
    for _ in range(nodes):
        progress[NODES] += 1
        outcome, unit = MET, 0
        for unit in range(K):
            if level == 0 or counts[level, unit, ASSIGNED] > counts[level - 1, unit, ASSIGNED]:
                state, tally = search.states[level, unit], counts[level, unit]
                outcome = meet_constraints(search.rows[unit], search.literals[unit], state, tally, search.work)
                if outcome != MET:
                    break
        if outcome == CONFLICT:
            level = _jump_back(search, level, _record(search, level, unit, conflicts[written]))
            written += 1
            if level == 0:
                status = REFUTED
                break
        elif outcome != MET or level + 1 == len(choices):
            status = GAVE_UP
            break
        elif _choose(search, level, choices[level + 1]):
            level += 1
        else:
            status = FOUND
            break
        _branch(search, level)
    progress[LEVEL] = level
    return status, written


@helper
def _assign(search: Search, level: int, unit: int, pattern: int, sign: int, reason: int) -> None:
    search.signs[unit, pattern], search.reasons[unit, pattern] = sign, reason
    search.literals[unit, search.counts[level, unit, ASSIGNED]] = sign * (pattern + 1)
    search.counts[level, unit, ASSIGNED] += 1


@helper
def _force(search: Search, level: int, pattern: int) -> None:
    """Assign the signs that the output rule leaves no choice about."""
    if search.form == IMPLICANTS:
        _force_by_implicants(search, level, pattern)
        return
    K, is_vote = len(search.signs), search.form == VOTE
    free, against, reason = 0, 0, 0
    for unit in range(K):
        sign = search.signs[unit, pattern]
        free += sign == 0
        against += sign < 0
        if sign < 0 or (sign > 0 and not is_vote):
            reason |= search.reasons[unit, pattern]
    if against == K - search.targets[pattern] if is_vote else free == 1:
        sign = 1 if is_vote else search.targets[pattern] * (1 - 2 * (against & 1))
        for unit in range(K):
            if search.signs[unit, pattern] == 0:
                _assign(search, level, unit, pattern, sign, reason)


@helper
def _force_by_implicants(search: Search, level: int, pattern: int) -> None:
    """A sign is forced if every implicant that is left has it. It rests on the signs that ruled out the others."""
    not_minus, not_plus = _excluded(search, pattern)
    minus, plus, culprits = -1, -1, 0
    first, end = _implicants_of(search, pattern)
    for row in range(first, end):
        clash = search.implicants[row, 0] & not_minus | search.implicants[row, 1] & not_plus
        culprits |= clash
        if not clash:
            minus, plus = minus & search.implicants[row, 0], plus & search.implicants[row, 1]
    reason = 0
    for unit in range(len(search.signs)):
        if culprits >> unit & 1:
            reason |= search.reasons[unit, pattern]
    for unit in range(len(search.signs)):
        if (minus ^ plus) >> unit & 1 and search.signs[unit, pattern] == 0:
            _assign(search, level, unit, pattern, 1 if plus >> unit & 1 else -1, reason)


@helper
def _implicants_of(search: Search, pattern: int) -> tuple[int, int]:
    return (search.first_plus, len(search.implicants)) if search.targets[pattern] > 0 else (0, search.first_plus)


@helper
def _excluded(search: Search, pattern: int) -> tuple[int, int]:
    """The units that can no longer be minus, and those that can no longer be plus. A silent one is among both."""
    not_minus, not_plus = 0, 0
    for unit in range(len(search.signs)):
        sign = search.signs[unit, pattern]
        not_minus |= int(sign != 0 and sign != -1) << unit
        not_plus |= int(sign < 0) << unit
    return not_minus, not_plus


@helper
def _branch(search: Search, level: int) -> None:
    """Start `level` from its parent's state, with the sign that it has chosen."""
    states, counts, choice = search.states, search.counts, search.choices[level]
    for unit in range(states.shape[1]):
        for row in range(states.shape[2]):
            for k in range(states.shape[3]):
                states[level, unit, row, k] = states[level - 1, unit, row, k]
        for k in range(counts.shape[2]):
            counts[level, unit, k] = counts[level - 1, unit, k]
    _assign(search, level, choice[_UNIT], choice[_PATTERN], choice[_SIGN], 1 << min(level, _LAST_BIT))
    _force(search, level, choice[_PATTERN])


@helper
def _record(search: Search, level: int, unit: int, row: NDArray[np.int16]) -> int:
    """Write a unit's certificate into `row`, and return its reason."""
    counts, reason = search.counts[level, unit], 0
    row[0] = unit
    for k in range(len(row) - 1):
        literal = counts[FIRST_LITERAL + k] if k < counts[ACTIVE] else 0
        row[k + 1] = literal
        if literal:
            reason |= search.reasons[unit, abs(literal) - 1]
    return reason


@helper
def _jump_back(search: Search, level: int, reason: int) -> int:
    """Undo levels up to the deepest in the reason that has a sign left to try, and turn it. 0 means none is left."""
    while level > 0:
        for unit in range(len(search.signs)):
            for place in range(search.counts[level - 1, unit, ASSIGNED], search.counts[level, unit, ASSIGNED]):
                search.signs[unit, abs(search.literals[unit, place]) - 1] = 0
        choice, bit = search.choices[level], 1 << min(level, _LAST_BIT)
        if reason & bit:
            if not choice[_IS_SECOND]:
                choice[_SIGN], choice[_IS_SECOND], choice[_REASON] = -choice[_SIGN], 1, reason
                return level
            reason |= choice[_REASON]
            if level < _LAST_BIT:
                reason &= ~bit
        level -= 1
    return 0


@helper
def _choose(search: Search, level: int, choice: Integers) -> bool:
    """Pick the sign to branch on next. False means that the present weights store every pattern.

    The pattern is the one that looks dearest to mend, and the unit is its dearest: conflicts come soonest there.
    """
    K, d, m = search.columns.shape
    fields, scales = search.fields, search.scales
    for unit in range(K):
        for i in range(m):
            fields[unit, i] = 0.0
        squared = 1e-9
        for k in range(d):
            weight = search.states[level, unit, WEIGHTS, k]
            squared += weight * weight
            for i in range(m):
                fields[unit, i] += weight * search.columns[unit, k, i]
        # Long weights mean a narrow cone. Of the powers tried, this one gave the smallest trees.
        scales[unit] = 1 / math.sqrt(math.sqrt(squared))

    dearest, pattern, its_movers = 0.0, -1, 0
    for i in range(m):
        lacking, movers = _nearest_implicants(search, i) if search.form == IMPLICANTS else (_lacking(search, i), 0)
        if lacking > 0:
            ease = 0.0
            for unit in range(K):
                ease += _ease(search, unit, i, movers)
            if ease > 0 and lacking * lacking > dearest * ease:
                dearest, pattern, its_movers = lacking * lacking / ease, i, movers
    if pattern < 0:
        return False
    hardest = math.inf
    for unit in range(K):
        ease = _ease(search, unit, pattern, its_movers)
        if 0 < ease < hardest:
            hardest, choice[_UNIT] = ease, unit
    field = fields[choice[_UNIT], pattern]
    choice[_PATTERN], choice[_SIGN], choice[_IS_SECOND] = pattern, -1 if field > 0 else 1, 0
    return True


@helper
def _lacking(search: Search, pattern: int) -> int:
    """How many fields must change for the pattern to be stored. One too near zero to trust is among them."""
    positive, negative, K = 0, 0, len(search.signs)
    for unit in range(K):
        positive += search.fields[unit, pattern] > SURE_FIELD
        negative += search.fields[unit, pattern] < -SURE_FIELD
    if search.form == VOTE:
        return search.targets[pattern] - positive
    return int(positive + negative < K or search.targets[pattern] != 1 - 2 * (negative & 1))


@helper
def _nearest_implicants(search: Search, pattern: int) -> tuple[int, int]:
    """As `_lacking`, among the implicants that are left; and the units that must move for any of the nearest."""
    minus, plus, K = 0, 0, len(search.signs)
    for unit in range(K):
        minus |= int(search.fields[unit, pattern] < -SURE_FIELD) << unit
        plus |= int(search.fields[unit, pattern] > SURE_FIELD) << unit
    not_minus, not_plus = _excluded(search, pattern)
    fewest, movers = K, 0
    first, end = _implicants_of(search, pattern)
    for row in range(first, end):
        missing = search.implicants[row, 0] & ~minus | search.implicants[row, 1] & ~plus
        if not missing:
            return 0, 0
        if not (search.implicants[row, 0] & not_minus or search.implicants[row, 1] & not_plus):
            count, rest = 0, missing
            while rest:
                count, rest = count + 1, rest & (rest - 1)
            if count <= fewest:
                fewest, movers = count, missing if count < fewest else movers | missing
    return fewest, movers


@helper
def _ease(search: Search, unit: int, pattern: int, movers: int) -> float:
    """How readily a unit could help to mend a pattern; 0 if its sign is fixed or is right already."""
    field = search.fields[unit, pattern]
    is_wanted = field <= SURE_FIELD if search.form == VOTE else search.form == PRODUCT or movers >> unit & 1 == 1
    return 1 / ((1 + abs(field)) * search.scales[unit]) if is_wanted and search.signs[unit, pattern] == 0 else 0.0
