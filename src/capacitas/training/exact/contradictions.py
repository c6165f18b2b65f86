"""Patterns that are impossible at a glance, for a machine of any size: equal ones, opposite ones and zeros."""

from collections.abc import Iterator
from itertools import combinations, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from capacitas.model.arrays import is_sparse
from capacitas.model.rules import Claims
from capacitas.numerics.types import Indices
from capacitas.training.certificates import Impossible, PatternNote, from_conflicts
from capacitas.training.exact.sign_patterns import allows_opposites
from capacitas.training.problem import Problem


class Contradiction(NamedTuple):
    """The verdict, the `least_errors` that it forces, and the patterns that are `left` to get right.

    Patterns that contradict each other are taken out in pairs. `tied` has one pattern of each group that leaves none.
    """

    verdict: Impossible
    least_errors: int
    left: Indices
    tied: Indices


class _Clash(NamedTuple):
    """No pattern in `first` can be stored along with one in `second`. They are equal, or else opposite."""

    first: Indices
    second: Indices
    are_equal: bool


def plain_contradiction(problem: Problem) -> Contradiction | None:
    """Pairs of patterns that the rule cannot tell apart, or patterns that too many units cannot see. Both are exact."""
    if problem.machine.margin < 0:
        return None  # A field near zero then counts as either sign.
    plus, minus = _possible_signs(problem)
    groups, is_lost = list(_clashes(problem)), _lost(problem, plus, minus)
    if groups:
        verdict = _of_a_pair(problem, min((it for group in groups for it in group), key=lambda it: not it.are_equal))
    elif is_lost.any():
        lost = int(is_lost.argmax())
        verdict = _of_one(problem, lost, plus[lost], minus[lost])
    else:
        return None

    is_left, least_errors, tied = ~is_lost, int(is_lost.sum()), []
    for group in groups:
        before = least_errors
        for clash in group:
            first, second = (some[is_left[some]] for some in clash[:2])
            pairs = min(len(first), len(second))
            is_left[first[:pairs]] = is_left[second[:pairs]] = False
            least_errors += pairs
        members = np.concatenate([some for clash in group for some in clash[:2]])
        if least_errors > before and not is_left[members].any():
            tied.append(members.min())
    return Contradiction(verdict, least_errors, np.flatnonzero(is_left), np.array(tied, dtype=np.intp))


def _clashes(problem: Problem) -> Iterator[list[_Clash]]:
    """For each set of patterns that are equal up to sign, in the order of their first patterns, any clashes in it."""
    X, y = problem.patterns, problem.labels
    mixer = np.sin(np.arange(1.0, X.shape[1] + 1))
    with np.errstate(all="ignore"):
        keys = X @ mixer if is_sparse(X) else np.einsum("ij,j->i", X, mixer, casting="same_kind", dtype=float)
    is_negated, keys = keys < 0, np.abs(keys)
    order = np.argsort(keys, kind="stable")
    is_mixed = (keys[order[1:]] == keys[order[:-1]]) & (np.diff((y + 4 * is_negated)[order]) != 0)
    if not is_mixed.any():
        return
    suspects = np.flatnonzero(np.isin(keys, keys[order[1:]][is_mixed]))
    rows, forbidden = X[suspects], _forbidden_for_opposites(problem)
    is_negated &= bool(forbidden)
    if X.dtype.kind == "i":  # The least integer has no negative.
        is_negated[suspects] &= (rows == np.iinfo(X.dtype).min).sum(axis=1) == 0
    kinds = _kinds(rows, is_negated[suspects])
    groups = np.split(suspects[np.argsort(kinds, kind="stable")], np.cumsum(np.bincount(kinds))[:-1])
    for group in sorted(groups, key=lambda group: group[0]):
        parts = {it: group[(is_negated[group] == it[0]) & (y[group] == it[1])] for it in product((0, 1), (1, -1))}
        clashes = [
            _Clash(parts[one], parts[other], are_equal=one[0] == other[0])
            for one, other in combinations((it for it in parts if len(parts[it])), 2)
            if one[0] == other[0] or (one[1], other[1]) in forbidden
        ]
        if clashes:
            yield sorted(clashes, key=lambda it: not it.are_equal)


def _kinds(rows: Any, is_negated: Claims) -> Indices:
    """A number for each row, which equal rows share, once some are negated. `rows` is overwritten."""
    if not is_sparse(rows):
        if is_negated.any():
            rows[is_negated] *= -1
        return np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    if is_negated.any():
        rows.data[np.repeat(is_negated, np.diff(rows.indptr))] *= -1
    seen: dict[object, int] = {}
    keys = ((rows.indices[a:b].tobytes(), *rows.data[a:b].tolist()) for a, b in pairwise(rows.indptr))
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def _forbidden_for_opposites(problem: Problem) -> list[tuple[int, int]]:
    """The labels that x and −x cannot have. Without a bias, each sign unit gives them opposite signs."""
    machine = problem.machine
    if machine.bias or not machine.has_sign_units or problem.patterns.dtype.kind not in "if":
        return []
    rule = machine.channel.sign_rule
    return [
        (first, second) for first, second in product((1, -1), repeat=2) if not allows_opposites(rule, first, second)
    ]


def _of_a_pair(problem: Problem, clash: _Clash) -> Impossible:
    pair = np.sort([clash.first[0], clash.second[0]])
    first = problem.labels[pair[0]]
    if clash.are_equal:
        claim = "are equal but have opposite labels."
    else:
        claim = "are each other's negatives, and without a bias this machine cannot give them their labels."
    # No unit gives equal patterns opposite signs, or opposite patterns one sign.
    signs = np.array([first, -first if clash.are_equal else first])
    ways = (signs, -signs) if problem.machine.weights == "positive" else (signs,)
    conflicts = [(unit, way) for unit in range(problem.machine.hidden) for way in ways]
    return Impossible(from_conflicts(problem, pair, conflicts), PatternNote(tuple(pair.tolist()), claim))


def _possible_signs(problem: Problem) -> tuple[Claims, Claims]:
    """Where some weights make a unit's field positive, and where negative, each as (patterns, views)."""
    machine, m = problem.machine, len(problem.labels)
    plus, minus = np.ones((2, m, len(problem.views)), dtype=np.bool_)
    for place, view in enumerate([] if machine.bias else problem.views):
        if machine.weights == "positive":
            plus[:, place], minus[:, place] = view.block.max(axis=1) > 0, view.block.min(axis=1) < 0
        elif view.is_sparse:
            plus[:, place] = minus[:, place] = (view.block != 0).sum(axis=1) > 0
        elif not view.block[:, 0].all():
            plus[:, place] = minus[:, place] = view.block.any(axis=1)
    return plus, minus


def _lost(problem: Problem, plus: Claims, minus: Claims) -> Claims:
    """The patterns that are wrong whatever the weights."""
    machine = problem.machine
    if plus.all() and minus.all():
        return np.zeros(len(plus), dtype=np.bool_)
    if machine.has_sign_units:
        shape = len(plus), machine.hidden
        return ~machine.can_give(np.broadcast_to(plus, shape), np.broadcast_to(minus, shape), problem.labels)
    at_zero = machine.channel.output(np.zeros((1, machine.hidden)))
    return np.asarray(~(plus | minus).any(axis=1) & (problem.labels != at_zero))


def _of_one(problem: Problem, pattern: int, plus: Claims, minus: Claims) -> Impossible:
    label, (plus, minus) = problem.labels[pattern], np.broadcast_to([plus, minus], (2, problem.machine.hidden))
    conflicts = [(unit, np.array([label])) for unit in np.flatnonzero(~(plus if label > 0 else minus))]
    if not problem.machine.has_sign_units:
        claim = "is zero, so no weights change its output, which is not its label."
    elif problem.machine.weights == "positive":
        claim = "cannot get its label from positive weights: the inputs of too many units lack the sign that they need."
        conflicts += [(unit, np.array([-label])) for unit in np.flatnonzero(~(minus if label > 0 else plus))]
    else:
        claim = "is zero on the inputs of too many units to get its label."
    return Impossible(from_conflicts(problem, np.array([pattern]), conflicts), PatternNote((pattern,), claim))
