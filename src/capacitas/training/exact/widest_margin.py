"""Can one unit give these patterns a margin κ > 0? Weights, or a convex combination no longer than κ.

For λ ≥ 0 with Σ λ = 1 (and Σ λ y = 0 with a bias), the λ-average of the signed fields is at most |w| |Σ λ y x|. So
no margin passes that length, and by duality the shortest such length is the widest margin. For positive weights only
the combination's positive part counts. The interior-point method runs on min ½|w|² − t subject to y (x·w + b) ≥ t,
whose multipliers are λ, and leaves once κ is outside the range that it gives. Quicker, rougher ways come first.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from capacitas.model.fields import lengths
from capacitas.numerics.types import Floats
from capacitas.patterns.products import SignedRows
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.patterns.span import Span
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import nearest_point
from capacitas.training.exact.interior_point import CentralPath, Solve, cholesky
from capacitas.training.exact.nearest_point import Classes, MarginRange, margin_range
from capacitas.training.exact.question import MOST_CUT, Answer, Later, Question, Rigour
from capacitas.training.exact.rounding import proves_short
from capacitas.training.problem import Budget

_MOST_STEPS = 100
_FEWEST_ITERATIONS = 25
_LEAST_SPANNED = 10**6
# With this many inputs a pattern, the Gram matrix costs less than a few dozen passes through the patterns.
_WIDE = 4
_MOST_RATIONAL_ENTRIES = 10**5
_LARGEST_DENOMINATOR = 1000


def by_quick_ranges(question: Question, later: Later) -> Answer:
    """Find ranges for the widest margin, and check the first that leaves κ outside."""
    view, labels, (m, n) = question.view, question.labels, question.view.block.shape
    if view.bias and not np.ptp(labels):
        return Answer(np.append(np.zeros(n), labels[0]), separates=True)
    question = replace(question, few=question.few and min(m, n) <= MOST_CUT)
    answer, scaled = question.undecided(), _Scaled(question)
    for found, is_newtons in scaled.quick_ranges():
        # The bias evens out the two labels' least fields.
        bias = (found.fields[labels < 0].min() - found.fields[labels > 0].min()) / 2 if view.bias else 0.0
        weights = scaled.unit_weights(found.weights, bias)
        if found.low > scaled.margin and question.sure(weights).all():
            return Answer(weights, separates=True)
        proved = scaled.proved(found.duals) if found.high <= scaled.margin else None
        answer = Answer(weights, certificate=answer.certificate if proved is None else proved)
        # Only the end of Newton's path tells which few patterns matter.
        if proved is not None and (is_newtons or not question.few):
            return replace(answer, certificate=scaled.cut(found.duals, proved))
    if not question.budget.allows():
        return answer
    careful = later(question)
    is_lost = careful.certificate is None and answer.certificate is not None
    return replace(answer, weights=careful.weights) if is_lost else careful


def carefully(question: Question, later: Later) -> Answer:
    """Newton steps on all the patterns, each of which is checked against rounding."""
    scaled, labels, n = _Scaled(question), question.labels, question.view.block.shape[1]
    best, most, duals, certificate = question.undecided().weights, -1, None, None
    for w, bias, duals in scaled.follow(scaled.signed(scaled.inputs, labels), labels):
        weights = scaled.unit_weights(w, bias)
        if (right := int(question.sure(weights).sum())) > most:
            best, most = weights, right
        if right == len(labels):
            return Answer(weights, separates=True)
        certificate = scaled.proved(duals) if certificate is None else certificate
        if certificate is not None and not question.few:
            break
    if duals is None:
        return Answer(best)
    certificate = _exactly_on_the_border(question, duals) if certificate is None else certificate
    if certificate is not None:
        return Answer(best, certificate=scaled.cut(duals, certificate))
    # A margin so small that it is lost in the squares above: Gordan's alternative may still settle it.
    plain = replace(question, margin=0.0, few=False, rigour=Rigour.PROVED)
    if (certificate := scaled.proved(later(replace(plain, rigour=Rigour.ROWWISE)).certificate)) is not None:
        return Answer(best, certificate=certificate)
    exact = later(plain)
    if exact.separates and question.sure(exact.weights).all():
        return Answer(exact.weights / (lengths(exact.weights[None, :n])[0] or 1.0), separates=True)
    return Answer(best, certificate=exact.certificate)


class _Scaled:
    """A question's `inputs` and `margin`, times a power of two that brings the largest entry near 1."""

    def __init__(self, question: Question) -> None:
        view, self._given_margin = question.view, question.margin
        self._view, self._labels, self._budget = view, question.labels, question.budget
        self._is_positive, self._few = question.is_positive, question.few
        # Centred only for a bias: the weight on a constant column counts in the length.
        self.inputs = replace(view, bias=False, origin=view.centred.origin) if view.bias else view
        self._scale = float(reciprocal_powers_of_two(np.abs(self.inputs.extremes.astype(np.float64)).max()))
        self.margin = question.margin * self._scale

    def signed(self, inputs: UnitInputs, labels: Floats) -> Floats:
        """The patterns of some of the `inputs`, scaled and times their labels."""
        return inputs.rows(slice(None)) * (self._scale * labels[:, None])

    def quick_ranges(self) -> Iterator[tuple[MarginRange, bool]]:
        """By gradients, then by Newton steps in the patterns' span or on working sets; and whether it is the latter."""
        view, budget, (m, n) = self._view, self._budget, self._view.block.shape
        if not budget.take():
            return
        rows = SignedRows(self.inputs, self._labels, np.full(n, self._scale))
        has_span = m < n and not self._is_positive
        if view.is_sparse or not (has_span and n >= _WIDE * m and m * n >= _LEAST_SPANNED):
            found = self._by_gradients(rows, _FEWEST_ITERATIONS + 6 * nearest_point.affordable(view))
            yield found, False
            if found.is_open(self.margin) and not (self._is_positive or view.is_sparse):
                yield nearest_point.pivot(rows, self._classes(self._labels), self.margin, found, budget), False
        if not budget.allows():
            return
        if has_span and (span := Span(rows.gram())).rank:
            A = span.directions() * span.lengths[:, None]
            found = self._by_gradients(A, _FEWEST_ITERATIONS)
            if found.is_open(self.margin) or (self._few and found.low <= self.margin):
                found = self._by_newton(A, self._labels, 0.0) or found
            yield found._replace(weights=span.shares(found.weights) @ rows), True
        elif not has_span:
            yield self._by_working_sets(rows, found), True

    def _by_gradients(self, A: SignedRows | Floats, iterations: int) -> MarginRange:
        classes = self._classes(self._labels)
        return nearest_point.approach(A, classes, self.margin, iterations, self._budget, is_positive=self._is_positive)

    def _by_working_sets(self, rows: SignedRows, found: MarginRange) -> MarginRange:
        """Decide the patterns with the least fields, and add the worst of the rest until none lacks the margin."""
        (m, n), classes = rows.shape, self._classes(self._labels)
        is_working = np.zeros(m, dtype=np.bool_)
        while not is_working.all():
            more = max(3 * n + 20, int(is_working.sum()) // 2) // len(classes)
            for some in classes:
                rest = np.arange(m)[some][~is_working[some]]
                is_working[rest[np.argsort(found.fields[rest], kind="stable")[:more]]] = True
            working, weights, duals = np.flatnonzero(is_working), np.zeros(n), np.zeros(m)
            (part, used), labels = self.inputs.dense(working), self._labels[working]
            # Weights near the widest margin also suit most of the patterns that are left out.
            share = 0.0 if is_working.all() else 0.8
            own = self._by_newton(self.signed(part, labels), labels, share)
            if own is None:
                break
            weights[used], duals[working] = own.weights, own.duals
            found = margin_range(weights, rows @ weights, duals, own.high, classes)
            if not found.low <= self.margin < own.low:
                break
        return found

    def _by_newton(self, A: Floats, labels: Floats, share: float) -> MarginRange | None:
        """A range for these signed rows. Weights must also have this `share` of the widest margin."""
        found, classes = None, self._classes(labels)
        for w, _, duals in self.follow(A.copy(), labels):
            duals = self._normalised(duals, labels)
            high = np.linalg.norm(np.maximum(duals @ A, 0) if self._is_positive else duals @ A)
            found = margin_range(w, A @ w, duals, float(high), classes)
            if found.low > max(self.margin, share * found.high) or (high <= self.margin and not self._few):
                break
        return found

    def _classes(self, labels: Floats) -> Classes:
        """The sets of patterns on each of which λ has the same sum."""
        return [np.flatnonzero(labels > 0), np.flatnonzero(labels < 0)] if self._view.bias else [slice(None)]

    def unit_weights(self, w: Floats, bias: float) -> Floats:
        """At length 1, on the unit's own inputs."""
        length = np.linalg.norm(w) or 1.0
        return self._view.uncentred(np.append(w, bias / self._scale) / length) if self._view.bias else w / length

    def cut(self, duals: Floats, certificate: Floats) -> Floats:
        """On few patterns, if that was asked. At the end of the path, only support vectors have large multipliers."""
        cuts = (self.proved(duals * (duals > duals.max() / 4**power)) for power in range(1, 13) if self._few)
        return next((it for it in cuts if it is not None), certificate)

    def follow(self, A: Floats, labels: Floats) -> Iterator[tuple[Floats, float, Floats]]:
        """The weights, the bias and λ after each step, for these signed rows, which are overwritten."""
        (m, n), has_bias = A.shape, self._view.bias
        centre = labels @ A / m if has_bias else np.zeros(n)
        if has_bias:
            A -= np.outer(labels, centre)
        # Real weights lie in the span of the patterns.
        basis = np.linalg.qr(A.T)[0] if m < n and not self._is_positive else None
        A, size = (A, n) if basis is None else (A @ basis, m)
        A = np.column_stack([A, labels, -np.ones(m)] if has_bias else [A, -np.ones(m)])
        for point, duals in _path(A, size, self._normalised(np.ones(m), labels), self._is_positive, self._budget):
            w = point[:size] if basis is None else basis @ point[:size]
            w = np.maximum(w, 0) if self._is_positive else w
            yield w, float(point[size] - centre @ w) if has_bias else 0.0, duals

    def _normalised(self, duals: Floats, labels: Floats) -> Floats:
        """Scaled to a sum of 1, and with a bias to ½ for each label."""
        if not self._view.bias:
            return duals / duals.sum()
        return duals / (2 * np.where(labels > 0, duals[labels > 0].sum(), duals[labels < 0].sum()))

    def proved(self, duals: Floats | None) -> Floats | None:
        """`duals` as λ, if they prove that the margin is out of reach."""
        if duals is None:
            return None
        duals = self._normalised(duals, self._labels)
        is_short = proves_short(self.inputs, duals * self._labels, self._given_margin, positive_part=self._is_positive)
        return duals if is_short else None


def _exactly_on_the_border(question: Question, duals: Floats) -> Floats | None:
    """Whole-number patterns often have a widest margin of exactly κ, which only fractions can show."""
    support, n = np.flatnonzero(duals > 0.5 / _LARGEST_DENOMINATOR), question.view.block.shape[1]
    if not (np.isfinite(duals).all() and 0 < len(support) * n <= _MOST_RATIONAL_ENTRIES):
        return None
    shares = np.array([Fraction(share).limit_denominator(_LARGEST_DENOMINATOR) for share in duals[support].tolist()])
    signed = question.view.exact_rows(support, question.labels[support])
    combination, total = shares @ np.frompyfunc(lambda x: Fraction(*x.as_integer_ratio()), 1, 1)(signed), sum(shares)
    square = sum(it**2 for it in combination[:n] if it > 0 or not question.is_positive)
    if total == 0 or combination[n:].any() or square > (Fraction(question.margin) * total) ** 2:
        return None
    exact = np.zeros(len(duals))
    exact[support] = shares / total
    return exact


def _path(A: Floats, n: int, duals: Floats, is_positive: bool, budget: Budget) -> Iterator[tuple[Floats, Floats]]:
    """The iterates (w, b, t) and λ, for n weights and the constraints A · (w, b, t) ≥ 0."""
    m, size = A.shape
    hessian = (np.arange(size) < n).astype(np.float64)
    point, slack = hessian * (duals @ A), np.einsum("ij,ij->", A[:, :n], A[:, :n]) / m**2 + 1e-100
    if is_positive:
        # Each bound has a multiplier too. The weights are the combination plus these, and both start above 0.
        combination, least = point[:n].copy(), np.sqrt(slack / n)
        point[:n] = np.maximum(combination, 0) + least
        A, duals = np.vstack([A, np.eye(n, size)]), np.append(duals, point[:n] - combination)
    point[-1] = (A[:m] @ point).min() - slack

    def factorise(scaling: Floats) -> Solve:
        solve, gradient = cholesky(A, scaling, np.float64, hessian), np.append(hessian[:-1] * point[:-1], -1)
        return lambda b: solve(b @ A - gradient)

    path = CentralPath(A, duals, A @ point, is_feasible=True)
    with suppress(np.linalg.LinAlgError):
        for newton in path.follow(factorise, _MOST_STEPS, budget):
            if newton.taken:
                point = point + newton.taken * newton.step
                yield point, path.duals[:m]
