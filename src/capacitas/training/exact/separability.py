"""The stages for a question with no margin. They find weights, or a Gordan certificate."""

from dataclasses import replace
from typing import cast

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.patterns.products import SignedRows, narrow_rows
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.patterns.span import Span
from capacitas.training.exact import basis, gordan, nearest_point, proofs
from capacitas.training.exact.question import MOST_CUT, Answer, Later, Question, Rigour

_NEGLIGIBLE = 1e-13
_LEAST_NARROWED = 10**6
_LEAST_SPANNED = 10**6
_FEWEST_ITERATIONS = 40


def centred(question: Question, later: Later) -> Answer:
    """For `ROWWISE`, weights need only be sure on the inputs less their offsets."""
    if question.rigour != Rigour.ROWWISE:
        return later(question)
    answer = later(replace(question, view=question.view.centred))
    return replace(answer, weights=question.view.uncentred(answer.weights))


def with_few_patterns(question: Question, later: Later) -> Answer:
    """The answer with λ on at most one pattern more than there are inputs, if such a one is found and proved.

    The interior point spreads λ over all the patterns that can take part. An active-set method ends on a vertex.
    """
    answer, view = later(question), question.view
    if not question.few or answer.certificate is None:
        return answer
    from scipy.optimize import nnls

    support = np.flatnonzero(answer.certificate)
    if min(len(support), view.shape[1]) > MOST_CUT:
        return answer
    A = view.dense(support)[0].centred.balanced_rows(slice(None), question.labels[support])[0]
    try:
        vertex = nnls(np.vstack([A.T, np.ones(len(A))]), np.r_[np.zeros(A.shape[1]), 1.0])[0]
    except RuntimeError:
        return answer
    few = support[vertex > _NEGLIGIBLE]
    cut = later(question.on(few)).certificate if len(few) else None
    return answer if cut is None else replace(answer, certificate=cut)


def by_gradients(question: Question, later: Later) -> Answer:
    """Weights that separate, if they come for the price of a Newton step. On large or sparse patterns that is high."""
    view, labels, budget = question.view, question.labels, question.budget
    applies = question.among is None and question.rigour != Rigour.ROWWISE
    if applies and (iterations := nearest_point.affordable(view)) >= _FEWEST_ITERATIONS and budget.allows():
        A = SignedRows(view.centred, labels, view.centred.column_scales)
        # Otherwise the few inputs that most sparse patterns have would set the length of every step.
        A.scales = A.scales * reciprocal_powers_of_two(np.sqrt(A.column_squares()))
        A.signs = labels / A.lengths()
        found = nearest_point.approach(A, [slice(None)], 0.0, iterations, budget)
        weights = view.uncentred(found.weights * A.scales)
        if found.low > 0 and question.sure(weights).all():
            return Answer(weights, separates=True)
        del A
    return later(question)


def by_working_sets(question: Question, later: Later) -> Answer:
    """Few of many patterns matter, so some are decided, and then joined by the worst of the rest."""
    asked, n = question.which, question.view.shape[1]
    if len(asked) <= 8 * n + 200:
        return later(question)
    working = asked[np.linspace(0, len(asked) - 1, 4 * n + 50).astype(np.intp)]
    while len(working) < len(asked):
        answer = later(question.on(working))
        if answer.barely_separable:
            break  # Such weights cannot tell which of the rest are wrong.
        if not answer.separates:
            return answer
        rest = question.on(np.setdiff1d(asked, working, assume_unique=True))
        fields = rest.fields(answer.weights)
        if fields.min() > 0:
            fields *= rest.sure(answer.weights)
        if fields.min() > 0:
            return answer
        worst = np.argsort(fields, kind="stable")[: max(2 * n, len(working) // 4)]
        working = np.union1d(working, rest.which[worst])
    return later(question)


def in_their_span(question: Question, later: Later) -> Answer:
    """Patterns that are fewer than the inputs, by their Gram matrix. If they are independent, any fields can be had."""
    which = question.which
    if len(which) >= question.view.shape[1]:
        return later(question)
    if not question.budget.allows():
        return question.undecided()
    with np.errstate(all="ignore"):
        rough = _by_gram_matrix(question)
        if rough.separates and question.sure(rough.weights).all():
            return rough
    if rough.certificate is not None and not rough.certificate.all():
        found = later(question.on(which[rough.certificate > 0]))
        if found.certificate is not None:
            return replace(found, weights=rough.weights)
    return later(question)


def _by_gram_matrix(question: Question) -> Answer:
    view, which, scales = question.view, question.which, question.view.centred.column_scales
    rows = SignedRows(view.centred, question.labels[which], scales, which)
    span = Span(rows.gram())
    if span.rank == len(which):
        question.budget.spend()
        rough = Answer(span.equal_fields(), separates=True)
    elif span.rank and len(which) * view.shape[1] >= _LEAST_SPANNED:
        rough = gordan.alternative(span.directions(), question.budget, rowwise=True)
    else:
        return question.undecided()
    return replace(rough, weights=view.uncentred(span.shares(rough.weights) @ rows * scales))


def densely(question: Question, later: Later) -> Answer:
    """Sparse patterns as an array, without the inputs that are zero on all of them."""
    if not question.view.is_sparse:
        return later(question)
    (part, used), weights = question.view.dense(question.which), np.zeros(question.view.shape[1])
    answer = later(replace(question, view=part, labels=question.labels[question.which], among=None))
    weights[used] = answer.weights
    if answer.certificate is not None and question.among is not None:
        answer = question.impossible(answer.certificate)
    return replace(answer, weights=weights)


def in_full(question: Question) -> Answer:
    """Gordan's alternative on the balanced patterns, and as much proof as the rigour asks for."""
    view = question.view
    with proofs.underflows() as underflowed:
        A, row_scales = _balanced(question)
    rough = gordan.alternative(A, question.budget, rowwise=question.rigour == Rigour.ROWWISE)
    weights = view.uncentred(rough.weights * view.centred.column_scales)
    if rough.separates and (view.centred is view or question.sure(weights).all()):
        return Answer(weights, separates=True)
    answer = _proved(question, rough, A, row_scales, bool(underflowed))
    return answer if answer.separates else replace(answer, weights=weights)


def _proved(question: Question, rough: Answer, A: Floats, row_scales: Floats, underflowed: bool) -> Answer:
    """By bounds on the rounding errors, then by those in a better basis, and then in exact arithmetic."""
    view, rigour, budget, duals = question.view, question.rigour, question.budget, rough.certificate
    as_found = question.undecided() if duals is None else question.impossible(duals * (row_scales / row_scales.max()))
    if rigour == Rigour.ROWWISE:
        return as_found
    is_exact, is_separable = view.centred.fits_float64 and not underflowed, rough.separates
    has_basis = is_exact and rigour != Rigour.ENTRYWISE and not is_separable
    # The proofs allow for what underflow took from an entry, unless its row was then scaled far up.
    duals = None if underflowed and row_scales.max() > 2.0**30 else duals
    if duals is not None and proofs.proves(A, duals, is_exact=is_exact, quickly=has_basis):
        return as_found
    if has_basis:
        exact = basis.prove(A, duals, row_scales, budget)
        is_separable = exact.barely_separable
        if exact.certificate is None and not is_separable and view.intercept is None:
            # Centred columns can sum to a tiny constant, which a bias lays bare. A certificate with one holds without.
            with_bias = np.column_stack([A, question.labels[question.which] * row_scales / row_scales.max()])
            exact = basis.prove(with_bias, None, row_scales, budget)
        if exact.certificate is not None:
            return question.impossible(exact.certificate)

    from capacitas.training.exact import singular

    may_round = rigour == Rigour.ENTRYWISE and duals is not None and not underflowed
    if may_round and not singular.is_small(A.shape, singular.EXACT_LIMITS[0]):
        return as_found
    exact = singular.settle(question, A, None if is_separable else rough.certificate, row_scales)
    if exact.separates or exact.certificate is not None:
        return exact
    if may_round and (not exact.barely_separable or proofs.looks_rounded(view)):
        return as_found
    return question.undecided(barely_separable=is_separable or exact.barely_separable)


def _balanced(question: Question) -> tuple[Floats, Floats]:
    """A float64 copy of large float32 patterns would take twice their memory. Only the proofs need one."""
    view, which, labels = question.view.centred, question.which, question.labels
    is_worth_narrowing = view.block.itemsize <= 4 and len(which) * view.shape[1] >= _LEAST_NARROWED
    if question.rigour == Rigour.ROWWISE and is_worth_narrowing and (narrow := narrow_rows(view, which, labels[which])):
        return cast(tuple[Floats, Floats], narrow)
    return view.balanced_rows(which if len(which) < len(labels) else slice(None), labels[which])
