"""Can one unit give these patterns a margin κ > 0? Weights, or a convex combination no longer than κ.

For λ ≥ 0 with Σ λ = 1 (and Σ λ y = 0 with a bias), the λ-average of the signed fields is at most |w| |Σ λ y x|. So
no margin passes that length, and by duality the shortest such length is the widest margin. For positive weights only
the combination's positive part counts. The interior-point method runs on min ½|w|² − t subject to y (x·w + b) ≥ t,
whose multipliers are λ, and leaves once κ is outside its bracket. Quicker and rougher ways to a bracket come first.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from capacitas.model.fields import lengths
from capacitas.numerics.types import Floats
from capacitas.patterns.products import SignedRows
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.patterns.span import Span
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import nearest_point, positive, separability
from capacitas.training.exact.gordan import Answer
from capacitas.training.exact.interior_point import CentralPath, Solve, cholesky
from capacitas.training.exact.nearest_point import Bracket, Classes, bracket
from capacitas.training.exact.rounding import count_sure, proves_short
from capacitas.training.problem import Budget

_MOST_STEPS = 100
_FEWEST_ITERATIONS = 25
_LEAST_SPANNED = 10**6
# With this many inputs a pattern, the Gram matrix costs less than a few dozen passes through the patterns.
_WIDE = 4
_MOST_RATIONAL_ENTRIES = 10**5
_LARGEST_DENOMINATOR = 1000


@dataclass(frozen=True, eq=False)
class MarginProblem:
    """Whether a unit, whose weights may have to be positive, gives these labels with this margin."""

    view: UnitInputs
    labels: Floats
    margin: float
    is_positive: bool

    def decide(self, budget: Budget, *, few: bool = False) -> Answer:
        """Weights of length 1 and, if none have the margin, λ, with `few` on few patterns. Both verdicts are proved."""
        view, labels, (m, n) = self.view, self.labels, self.view.block.shape
        if view.bias and not np.ptp(labels):
            return Answer(np.append(np.zeros(n), labels[0]), separates=True)
        answer, few = Answer(np.zeros(n + view.bias)), few and min(m, n) <= separability.MOST_CUT
        for found, is_newtons in self._quick_brackets(budget, few):
            weights = self._unit_weights(found.weights, found.fields)
            if found.low > self._scaled_margin and count_sure(view, labels, weights, self.margin) == m:
                return Answer(weights, separates=True)
            proved = self._proved(found.duals) if found.high <= self._scaled_margin else None
            answer = Answer(weights, certificate=answer.certificate if proved is None else proved)
            # Only the end of Newton's path tells which few patterns matter.
            if proved is not None and (is_newtons or not few):
                return replace(answer, certificate=self._cut(found.duals, proved)) if few else answer
        if not budget.allows():
            return answer
        (part, used), weights = view.dense(slice(None)), np.zeros(n + view.bias)
        careful = replace(self, view=part)._decide_carefully(budget, few)
        weights[used] = careful.weights
        return replace(
            careful if careful.certificate is not None or answer.certificate is None else answer, weights=weights
        )

    def _quick_brackets(self, budget: Budget, few: bool) -> Iterator[tuple[Bracket, bool]]:
        """By gradients, then by Newton steps in the patterns' span or on working sets; and whether it is the latter."""
        view, (m, n) = self.view, self.view.block.shape
        if not budget.take():
            return
        rows = SignedRows(self._inputs, self.labels, np.full(n, self._scale))
        has_span = m < n and not self.is_positive
        if view.is_sparse or not (has_span and n >= _WIDE * m and m * n >= _LEAST_SPANNED):
            found = self._by_gradients(rows, _FEWEST_ITERATIONS + 6 * nearest_point.affordable(view), budget)
            yield found, False
            if found.is_open(self._scaled_margin) and not (self.is_positive or view.is_sparse):
                yield nearest_point.pivot(rows, self._classes(self.labels), self._scaled_margin, found, budget), False
        if not budget.allows():
            return
        if has_span and (span := Span(rows.gram())).rank:
            A = span.directions() * span.lengths[:, None]
            found = self._by_gradients(A, _FEWEST_ITERATIONS, budget)
            if found.is_open(self._scaled_margin) or (few and found.low <= self._scaled_margin):
                found = self._by_newton(A, self.labels, budget, few, 0.0) or found
            yield found._replace(weights=span.shares(found.weights) @ rows), True
        elif not has_span:
            yield self._by_working_sets(rows, found, budget, few), True

    def _by_gradients(self, A: SignedRows | Floats, iterations: int, budget: Budget) -> Bracket:
        classes = self._classes(self.labels)
        return nearest_point.approach(A, classes, self._scaled_margin, iterations, budget, is_positive=self.is_positive)

    def _by_working_sets(self, rows: SignedRows, found: Bracket, budget: Budget, few: bool) -> Bracket:
        """Decide the patterns with the least fields, and add the worst of the rest until none lacks the margin."""
        (m, n), classes = rows.shape, self._classes(self.labels)
        is_working = np.zeros(m, dtype=np.bool_)
        while not is_working.all():
            more = max(3 * n + 20, int(is_working.sum()) // 2) // len(classes)
            for some in classes:
                rest = np.arange(m)[some][~is_working[some]]
                is_working[rest[np.argsort(found.fields[rest], kind="stable")[:more]]] = True
            working, weights, duals = np.flatnonzero(is_working), np.zeros(n), np.zeros(m)
            (part, used), labels = self._inputs.dense(working), self.labels[working]
            # Weights near the widest margin also suit most of the patterns that are left out.
            share = 0.0 if is_working.all() else 0.8
            own = self._by_newton(part.rows(slice(None)) * (self._scale * labels[:, None]), labels, budget, few, share)
            if own is None:
                break
            weights[used], duals[working] = own.weights, own.duals
            found = bracket(weights, rows @ weights, duals, own.high, classes)
            if not found.low <= self._scaled_margin < own.low:
                break
        return found

    def _by_newton(self, A: Floats, labels: Floats, budget: Budget, few: bool, share: float) -> Bracket | None:
        """A bracket for these signed rows. Weights must also have this `share` of the widest margin."""
        found, classes = None, self._classes(labels)
        for w, _, duals in self._follow(A.copy(), labels, budget):
            duals = self._normalised(duals, labels)
            high = np.linalg.norm(np.maximum(duals @ A, 0) if self.is_positive else duals @ A)
            found = bracket(w, A @ w, duals, float(high), classes)
            if found.low > max(self._scaled_margin, share * found.high) or (high <= self._scaled_margin and not few):
                break
        return found

    def _classes(self, labels: Floats) -> Classes:
        """The sets of patterns on each of which λ has the same sum."""
        return [np.flatnonzero(labels > 0), np.flatnonzero(labels < 0)] if self.view.bias else [slice(None)]

    def _unit_weights(self, w: Floats, fields: Floats) -> Floats:
        """At length 1, with the bias that evens out the two labels' least `fields`."""
        length = np.linalg.norm(w) or 1.0
        if not self.view.bias:
            return w / length
        bias = (fields[self.labels < 0].min() - fields[self.labels > 0].min()) / 2
        return self.view.uncentred(np.append(w, bias / self._scale) / length)

    def _cut(self, duals: Floats, certificate: Floats) -> Floats:
        """At the end of the path, only the support vectors have large multipliers."""
        cuts = (self._proved(duals * (duals > duals.max() / 4**power)) for power in range(1, 13))
        return next((it for it in cuts if it is not None), certificate)

    def _decide_carefully(self, budget: Budget, few: bool) -> Answer:
        view, labels, (m, n) = self.view, self.labels, self.view.block.shape
        best, most, duals, certificate = np.zeros(n + view.bias), -1, None, None
        for weights, duals in self._iterates(budget):
            if (right := count_sure(view, labels, weights, self.margin)) > most:
                best, most = weights, right
            if right == m:
                return Answer(weights, separates=True)
            certificate = self._proved(duals) if certificate is None else certificate
            if certificate is not None and not few:
                break
        if duals is None:
            return Answer(best)
        if certificate is None:
            certificate = self._exactly_on_the_border(duals)
        if certificate is None:
            # A margin so small that it is lost in the squares above: Gordan's alternative may still settle it.
            decider = positive if self.is_positive else separability
            certificate = self._proved(decider.decide(view, labels, budget, separability.Rigour.ROWWISE).certificate)
            if certificate is None:
                plain = decider.decide(view, labels, budget, separability.Rigour.PROVED)
                if plain.separates and count_sure(view, labels, plain.weights, self.margin) == m:
                    return Answer(plain.weights / (lengths(plain.weights[None, :n])[0] or 1.0), separates=True)
                certificate = plain.certificate
        elif few:
            certificate = self._cut(duals, certificate)
        return Answer(best, certificate=certificate)

    @cached_property
    def _inputs(self) -> UnitInputs:
        """Centred only for a bias: the weight on a constant column counts in the length."""
        return replace(self.view, bias=False, origin=self.view.centred.origin) if self.view.bias else self.view

    @cached_property
    def _scale(self) -> float:
        """A power of two that brings the largest entry near 1."""
        return float(reciprocal_powers_of_two(np.abs(self._inputs.extremes.astype(np.float64)).max()))

    @cached_property
    def _scaled_margin(self) -> float:
        return self.margin * self._scale

    def _iterates(self, budget: Budget) -> Iterator[tuple[Floats, Floats]]:
        """The unit's weights at length 1, and λ, after each step."""
        A = self._inputs.rows(slice(None)) * (self._scale * self.labels[:, None])
        for w, bias, duals in self._follow(A, self.labels, budget):
            length = np.linalg.norm(w) or 1.0
            yield (
                self.view.uncentred(np.append(w, bias / self._scale) / length) if self.view.bias else w / length,
                duals,
            )

    def _follow(self, A: Floats, labels: Floats, budget: Budget) -> Iterator[tuple[Floats, float, Floats]]:
        """The weights, the bias and λ after each step, for these signed rows, which are overwritten."""
        (m, n), has_bias = A.shape, self.view.bias
        centre = labels @ A / m if has_bias else np.zeros(n)
        if has_bias:
            A -= np.outer(labels, centre)
        # Real weights lie in the span of the patterns.
        basis = np.linalg.qr(A.T)[0] if m < n and not self.is_positive else None
        A, size = (A, n) if basis is None else (A @ basis, m)
        A = np.column_stack([A, labels, -np.ones(m)] if has_bias else [A, -np.ones(m)])
        for point, duals in _path(A, size, self._normalised(np.ones(m), labels), self.is_positive, budget):
            w = point[:size] if basis is None else basis @ point[:size]
            w = np.maximum(w, 0) if self.is_positive else w
            yield w, float(point[size] - centre @ w) if has_bias else 0.0, duals

    def _normalised(self, duals: Floats, labels: Floats) -> Floats:
        """Scaled to a sum of 1, and with a bias to ½ for each label."""
        if not self.view.bias:
            return duals / duals.sum()
        return duals / (2 * np.where(labels > 0, duals[labels > 0].sum(), duals[labels < 0].sum()))

    def _proved(self, duals: Floats | None) -> Floats | None:
        """`duals` as λ, if they prove that the margin is out of reach."""
        if duals is None:
            return None
        duals = self._normalised(duals, self.labels)
        is_short = proves_short(self._inputs, duals * self.labels, self.margin, positive_part=self.is_positive)
        return duals if is_short else None

    def _exactly_on_the_border(self, duals: Floats) -> Floats | None:
        """Whole-number patterns often have a widest margin of exactly κ, which only fractions can show."""
        support, n = np.flatnonzero(duals > 0.5 / _LARGEST_DENOMINATOR), self.view.block.shape[1]
        if not (np.isfinite(duals).all() and 0 < len(support) * n <= _MOST_RATIONAL_ENTRIES):
            return None
        shares = np.array(
            [Fraction(share).limit_denominator(_LARGEST_DENOMINATOR) for share in duals[support].tolist()]
        )
        signed = self.view.exact_rows(support, self.labels[support])
        combination, total = (
            shares @ np.frompyfunc(lambda x: Fraction(*x.as_integer_ratio()), 1, 1)(signed),
            sum(shares),
        )
        square = sum(it**2 for it in combination[:n] if it > 0 or not self.is_positive)
        if total == 0 or combination[n:].any() or square > (Fraction(self.margin) * total) ** 2:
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
