"""One unit's verdict on patterns that are singular to rounding, where float64 alone proves nothing.

A change of basis changes no verdict. Carried out exactly, it can magnify what the last digits of the patterns hold
until float64 sees it. Integers reach further in that than `basis.py`. The rational simplex is the last resort.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.model import memory
from capacitas.numerics import rational
from capacitas.numerics.types import Floats
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import gordan, proofs
from capacitas.training.exact.question import Answer, Question, Rigour

# The largest rank and number of entries, by default and for a patient caller. Exact entries grow with the rank.
EXACT_LIMITS = (200, 250_000), (500, 10**6)
SOLVING_LIMITS = (1000, 10**7), (2000, 3 * 10**7)
SIMPLEX_LIMITS = (30, 20_000), (150, 10**6)
_BYTES_PER_ENTRY = 150
_MOST_ROUNDS = 4
_MOST_WHITENINGS = 12
_WELL_CONDITIONED = 1e3
_WEAKEST = 1e-12
_LARGEST_WHOLE_WEIGHT = 8


def settle(question: Question, A: Floats, duals: Floats | None, row_scales: Floats) -> Answer:
    """A proved verdict, or none if the patterns are too large or the budget ends.

    `A` holds them signed and balanced by `row_scales`, and `duals` nearly cancel its rows.
    """
    is_patient = question.rigour == Rigour.PATIENT
    if duals is not None:
        (most_rank, most_entries), entries = SOLVING_LIMITS[is_patient], int(np.count_nonzero(duals)) * A.shape[1]
        fits = entries <= most_entries and memory.fits(_BYTES_PER_ENTRY * entries)
        if fits and (answer := _solved(question, A, duals, duals * (row_scales / row_scales.max()), most_rank)):
            return answer
    if not (is_small(A.shape, EXACT_LIMITS[is_patient]) and question.budget.allows()):
        return question.undecided()
    signed = question.view.exact_rows(question.which, question.labels[question.which])
    answer = _preconditioned(question, signed, A) if signed.any() else None
    if (answer is None or answer.barely_separable) and is_small(A.shape, SIMPLEX_LIMITS[is_patient and not answer]):
        verdict = rational.gordan_alternative(signed, question.budget.take)
        if verdict is not None:
            separates, vector = verdict[0], _floats(verdict[1])
            return _stored_by(question, iter([vector])) if separates else question.impossible(vector)
    return answer or question.undecided()


def is_small(shape: tuple[int, ...], limits: tuple[int, int]) -> bool:
    return min(shape) <= limits[0] and math.prod(shape) <= limits[1]


def _solved(question: Question, A: Floats, duals: Floats, guess: Floats, most_rank: float) -> Answer | None:
    """An exact λ near the `guess`, which is `duals` for the rows as they were before scaling."""
    support = np.flatnonzero(duals)
    order = support[proofs.leading_rows(A[support], duals[support])]
    which = question.which[order]
    exact = rational.gordan_certificate(
        question.view.exact_rows(which, question.labels[which]), guess[order], most_rank
    )
    if exact is None:
        return None
    certificate = np.zeros(len(A))
    certificate[order] = _floats(exact)
    return question.impossible(certificate)


def _preconditioned(question: Question, signed: NDArray[Any], A: Floats) -> Answer | None:
    """Decide in bases that make the patterns orthonormal, and then those that nearly cancelled."""
    view, budget, y = question.view, question.budget, question.labels[question.which]
    product = rational.ExactProduct(signed, proofs.leading_rows(A.T, np.ones(A.shape[1])).tolist())
    B, exponents = product.rounded()
    first_exponents, row_weights = exponents, np.ones(len(B))
    for _ in range(_MOST_ROUNDS):
        for _ in range(_MOST_WHITENINGS):
            _, singular_values, directions = np.linalg.svd(B * row_weights[:, None], full_matrices=False)
            if singular_values[0] <= _WELL_CONDITIONED * singular_values[-1] or not budget.take():
                break
            product.multiply(directions.T / np.maximum(singular_values / singular_values[0], _WEAKEST))
            (B, exponents), row_weights = product.rounded(), np.ones(len(B))
        rough = gordan.alternative(B, budget, rowwise=True)
        if rough.separates:
            least_fields = np.ldexp(1.0, first_exponents - exponents - (first_exponents - exponents).max())
            found = [*_shortest(B, least_fields, product.rounded_transform()), rough.weights]
            return _stored_by(question, (it for own in found for it in _roundings(view, y, product, own)))
        if (duals := rough.certificate) is None:
            if not (budget.allows() and (sizes := np.abs(B @ rough.weights)).any()):
                return None
            row_weights = 1 / (sizes / sizes.max() + _WEAKEST)
            continue
        guess = np.ldexp(duals, exponents[duals > 0].min() - np.where(duals > 0, exponents, exponents.max()))
        if product.has_every_column and proofs.proves(B, duals, is_exact=False):
            return question.impossible(guess)
        if answer := _solved(question, B, duals, guess, math.inf):
            return answer
        row_weights = duals / duals.max() + _WEAKEST
    return None


def _shortest(B: Floats, least_fields: Floats, transform: Floats) -> list[Floats]:
    """The v that reaches these fields with the least ‖transform · v‖₁, to which a field's rounding error is tied."""
    from scipy.optimize import linprog

    (m, n), identity = B.shape, np.eye(B.shape[1])
    constraints = np.block([[-B, np.zeros((m, n))], [transform, -identity], [-transform, -identity]])
    # The floor keeps each field above the solver's tolerance.
    limits = np.append(-np.maximum(least_fields, 1e-5), np.zeros(2 * n))
    found = linprog(np.repeat([0.0, 1.0], n), constraints, limits, bounds=(None, None))
    return [found.x[:n]] if found.success and found.x is not None else []


def _roundings(view: UnitInputs, y: Floats, product: rational.ExactProduct, found: Floats) -> Iterator[Floats]:
    """These weights in float64. The largest is a power of two, or all are small and whole, so that little rounds."""
    weights, intercept = product.restored(found), view.intercept
    if intercept is not None and np.ptp(y):
        weights[intercept] = Fraction(0)
    else:
        intercept = None
    sizes = [abs(weight) / Fraction(scale) for weight, scale in zip(weights, view.column_scales.tolist(), strict=True)]
    if not any(sizes):
        return
    options = [[weight / max(sizes) for weight in weights]]
    if not proofs.looks_rounded(view):
        whole = [weight / scale for weight, scale in zip(weights, product.scales, strict=True)]
        largest = max(map(abs, whole))
        for steps in range(1, _LARGEST_WHOLE_WEIGHT + 1):
            options.append(
                [round(steps * it / largest) * scale for it, scale in zip(whole, product.scales, strict=True)]
            )
    for option in options:
        if max(map(abs, option)) > 2**1020:
            continue
        rounded = np.array(list(map(float, option)))
        if intercept is not None:
            # Set last, so that it makes up for the rounding of the others.
            constant = Fraction(*view.exact_rows(slice(1))[0, intercept].as_integer_ratio())
            fields = np.array(product.fields(rounded), dtype=object)
            middle = (fields[y < 0].min() - fields[y > 0].min()) / (2 * constant)
            rounded[intercept] = float(middle) if abs(middle) < 2**1020 else np.nan
        yield rounded


def _stored_by(question: Question, candidates: Iterator[Floats]) -> Answer:
    """The answer for patterns that are separable in exact arithmetic."""
    signed = question.view.rows(question.which) * question.labels[question.which, None]
    for weights in candidates:
        if (signed @ weights).min() > 0 and question.sure(weights).all():
            return Answer(weights, separates=True)
    return question.undecided(barely_separable=True)


def _floats(values: list[Fraction]) -> Floats:
    largest = max(map(abs, values))
    return np.array([float(value / largest) for value in values])
