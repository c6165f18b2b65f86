"""Can one unit give these patterns these labels? Weights, or a Gordan certificate."""

from dataclasses import replace
from enum import Enum, auto
from typing import cast

import numpy as np

from capacitas.model.arrays import row_chunks
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.products import SignedRows, narrow_rows
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.patterns.span import Span
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import basis, gordan, nearest_point, proofs
from capacitas.training.exact.gordan import Answer
from capacitas.training.exact.rounding import surely_stored
from capacitas.training.problem import Budget

_NEGLIGIBLE = 1e-13
_LEAST_NARROWED = 10**6
_LEAST_SPANNED = 10**6
_FEWEST_ITERATIONS = 40
# Past this rank, cutting a certificate to few patterns takes minutes.
MOST_CUT = 2000


class Rigour(Enum):
    """How far a verdict of "impossible" is taken."""

    # These two are for a measurement, whose patterns were themselves computed, so that their last digits mean nothing.
    # Exact for rows that differ by rounding, and never in rationals.
    ROWWISE = auto()
    # Exact for entries that differ by rounding.
    ENTRYWISE = auto()
    # Exact for the patterns as they are.
    PROVED = auto()
    # The same, with higher limits on exact arithmetic.
    PATIENT = auto()


def decide(
    view: UnitInputs,
    labels: Floats,
    budget: Budget,
    rigour: Rigour,
    among: Indices | None = None,
    *,
    few: bool = False,
) -> Answer:
    """Weights on the unit's own inputs and, if they cannot exist, λ over all the patterns, summing to one.

    With `among`, only those patterns count. With `few`, λ is cut to few patterns. Under `ROWWISE`, weights that
    separate are checked on the centred inputs.
    """
    asked = np.arange(len(labels)) if among is None else among
    if rigour == Rigour.ROWWISE:
        answer = _by_working_sets(view.centred, labels, asked, budget, rigour)
        return replace(answer, weights=view.uncentred(answer.weights))
    if among is None and (weights := _by_gradients(view, labels, budget)) is not None:
        return Answer(weights, separates=True)
    answer = _by_working_sets(view, labels, asked, budget, rigour)
    return _on_few_patterns(view, labels, answer, budget, rigour) if few and answer.certificate is not None else answer


def _by_gradients(view: UnitInputs, labels: Floats, budget: Budget) -> Floats | None:
    """Weights that separate, if they come for the price of a Newton step. On large or sparse patterns that is high."""
    if (iterations := nearest_point.affordable(view)) < _FEWEST_ITERATIONS or not budget.allows():
        return None
    A = SignedRows(view.centred, labels, view.centred.column_scales)
    # Otherwise the few inputs that most sparse patterns have would set the length of every step.
    A.scales = A.scales * reciprocal_powers_of_two(np.sqrt(A.column_squares()))
    A.signs = labels / A.lengths()
    found = nearest_point.approach(A, [slice(None)], 0.0, iterations, budget)
    weights = view.uncentred(found.weights * A.scales)
    return weights if found.low > 0 and _sure(view, labels, np.arange(len(labels)), weights).all() else None


def _by_working_sets(view: UnitInputs, labels: Floats, asked: Indices, budget: Budget, rigour: Rigour) -> Answer:
    """Few of many patterns matter, so some are decided, and then joined by the worst of the rest."""
    m, n = view.shape
    is_few = len(asked) <= 8 * n + 200
    working = asked if is_few else asked[np.linspace(0, len(asked) - 1, 4 * n + 50).astype(np.intp)]
    while True:
        answer = _decide_some(view, labels, working, budget, rigour)
        if answer.barely_separable and len(working) < len(asked):
            working = asked  # Such weights cannot tell which of the rest are wrong.
            continue
        if answer.certificate is not None:
            return replace(answer, certificate=_spread(answer.certificate, working, m))
        if not answer.separates or len(working) == len(asked):
            return answer
        rest = np.setdiff1d(asked, working, assume_unique=True)
        margins = labels[rest] * np.concatenate(
            [view.rows(rest[some]) @ answer.weights for some in row_chunks(len(rest), n)]
        )
        if margins.min() > 0:
            margins *= _sure(view, labels, rest, answer.weights)
        if margins.min() > 0:
            return answer
        worst = np.argsort(margins, kind="stable")[: max(2 * n, len(working) // 4)]
        working = np.union1d(working, rest[worst])


def _sure(view: UnitInputs, labels: Floats, which: Indices, weights: Floats) -> np.ndarray:
    chunks = row_chunks(len(which), len(weights))
    return np.concatenate([surely_stored(view, which[some], labels, weights) for some in chunks])


def _on_few_patterns(view: UnitInputs, labels: Floats, answer: Answer, budget: Budget, rigour: Rigour) -> Answer:
    """The answer with λ on at most one pattern more than there are inputs, if such a one is found and proved.

    The interior point spreads λ over all the patterns that can take part. An active-set method ends on a vertex.
    """
    from scipy.optimize import nnls

    assert answer.certificate is not None
    support = np.flatnonzero(answer.certificate)
    if min(len(support), view.shape[1]) > MOST_CUT:
        return answer
    A = view.dense(support)[0].centred.balanced_rows(slice(None), labels[support])[0]
    try:
        vertex = nnls(np.vstack([A.T, np.ones(len(A))]), np.r_[np.zeros(A.shape[1]), 1.0])[0]
    except RuntimeError:
        return answer
    few = support[vertex > _NEGLIGIBLE]
    found = _decide_some(view, labels, few, budget, rigour) if len(few) else answer
    if found is answer or found.certificate is None:
        return answer
    return replace(answer, certificate=_spread(found.certificate, few, len(labels)))


def _spread(duals: Floats, which: Indices, patterns: int) -> Floats:
    certificate = np.zeros(patterns)
    certificate[which] = duals / duals.sum()
    return certificate


def _decide_some(view: UnitInputs, labels: Floats, which: Indices, budget: Budget, rigour: Rigour) -> Answer:
    if len(which) < view.shape[1] and (answer := _in_their_span(view, labels, which, budget, rigour)):
        return answer
    return _in_full(view, labels, which, budget, rigour)


def _in_their_span(view: UnitInputs, labels: Floats, which: Indices, budget: Budget, rigour: Rigour) -> Answer | None:
    """Patterns that are fewer than the inputs, by their Gram matrix. If they are independent, any fields can be had."""
    if not budget.allows():
        return Answer(np.zeros(view.shape[1]))
    scales = view.centred.column_scales
    with np.errstate(all="ignore"):
        rows = SignedRows(view.centred, labels[which], scales, which)
        span = Span(rows.gram())
        if span.rank == len(which):
            budget.spend()
            rough = Answer(span.equal_fields(), separates=True)
        elif span.rank and len(which) * view.shape[1] >= _LEAST_SPANNED:
            rough = gordan.decide(span.directions(), budget, rowwise=True)
        else:
            return None
        weights = view.uncentred(span.shares(rough.weights) @ rows * scales)
        del span, rows
        if rough.separates and _sure(view, labels, which, weights).all():
            return Answer(weights, separates=True)
    if rough.certificate is None or len(support := np.flatnonzero(rough.certificate)) == len(which):
        return None
    found = _in_full(view, labels, which[support], budget, rigour)
    if found.certificate is None:
        return None
    return replace(found, weights=weights, certificate=_spread(found.certificate, support, len(which)))


def _in_full(view: UnitInputs, labels: Floats, which: Indices, budget: Budget, rigour: Rigour) -> Answer:
    if view.is_sparse:
        (part, used), weights = view.dense(which), np.zeros(view.shape[1])
        answer = _in_full(part, labels[which], np.arange(len(which)), budget, rigour)
        weights[used] = answer.weights
        return replace(answer, weights=weights)
    centred = view.centred
    with proofs.underflows() as underflowed:
        A, row_scales = _balanced(centred, labels, which, rigour)
    rough = gordan.decide(A, budget, rowwise=rigour == Rigour.ROWWISE)
    weights, duals = view.uncentred(rough.weights * centred.column_scales), rough.certificate
    if rough.separates and (centred is view or _sure(view, labels, which, weights).all()):
        return Answer(weights, separates=True)
    certificate = None if duals is None else duals * (row_scales / row_scales.max())
    if rigour == Rigour.ROWWISE:
        return Answer(weights, certificate=certificate)
    is_exact = centred.fits_float64 and not underflowed
    has_basis = is_exact and rigour != Rigour.ENTRYWISE and not rough.separates
    # The proofs allow for what underflow took from an entry, unless its row was then scaled far up.
    duals = None if underflowed and row_scales.max() > 2.0**30 else duals
    if duals is not None and proofs.proves(A, duals, is_exact=is_exact, quickly=has_basis):
        return Answer(weights, certificate=certificate)
    exact = basis.decide(A, duals, row_scales, budget) if has_basis else Answer(weights)
    is_separable = rough.separates or exact.barely_separable
    if has_basis and exact.certificate is None and not is_separable and view.intercept is None:
        # Centred columns can add up to a tiny constant, which a bias lays bare. A certificate with one holds without.
        with_bias = np.column_stack([A, labels[which] * row_scales / row_scales.max()])
        exact = basis.decide(with_bias, None, row_scales, budget)
    if exact.certificate is not None:
        return replace(exact, weights=weights)

    from capacitas.training.exact import singular

    may_round = rigour == Rigour.ENTRYWISE and duals is not None and not underflowed
    if may_round and not singular.is_small(A.shape, singular.EXACT_LIMITS[0]):
        return Answer(weights, certificate=certificate)
    hint, patient = None if is_separable else rough.certificate, rigour == Rigour.PATIENT
    exact = singular.decide_exactly(view, labels, which, A, hint, row_scales, budget, patient=patient)
    if exact.separates:
        return exact
    if exact.certificate is not None:
        return replace(exact, weights=weights)
    if may_round and (not exact.barely_separable or proofs.looks_rounded(view)):
        return Answer(weights, certificate=certificate)
    return Answer(weights, barely_separable=is_separable or exact.barely_separable)


def _balanced(view: UnitInputs, labels: Floats, which: Indices, rigour: Rigour) -> tuple[Floats, Floats]:
    """A float64 copy of large float32 patterns would take twice their memory. Only the proofs need one."""
    is_worth_narrowing = view.block.itemsize <= 4 and len(which) * view.shape[1] >= _LEAST_NARROWED
    if rigour == Rigour.ROWWISE and is_worth_narrowing and (narrow := narrow_rows(view, which, labels[which])):
        return cast(tuple[Floats, Floats], narrow)
    return view.balanced_rows(which if len(which) < len(labels) else slice(None), labels[which])
