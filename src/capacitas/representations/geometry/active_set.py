"""Projection on the cone that some vectors generate, by a block active-set method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from capacitas.errors import ConvergenceError
from capacitas.numerics.types import Floats, Indices
from capacitas.training.kernels.projection import nearest, nearest_to_each

# The vectors have at most unit length. One whose squared distance from the others' span is under this lies in it.
_DEPENDENT = 1e-13
TOLERANCE = 1e-8
_WORTH_A_GUESS, _GUESSING_STEPS, _DAMPING = 300, 30, 0.1
# Past this size of a face, blocks are quicker than single steps.
_LARGEST_COMPILED = 500
_BATCH = 50
# With more inputs, the interior-point method is the quicker to decide.
_LARGEST_VERDICT = 150


class Vectors(NamedTuple):
    """Each of the `rows`, with one more input that is `constant`, times its entry of `signs`.

    `gram` is that of the rows, or None if products with the rows themselves are quicker.
    """

    rows: Floats
    gram: Floats | None
    signs: Floats
    constant: float = 0.0

    def block(self, some: Indices, others: Indices) -> Floats:
        """Of the vectors' Gram matrix."""
        rows, gram, signs, constant = self
        products = rows[some] @ rows[others].T if gram is None else gram[some].take(others, axis=1)
        products += constant**2
        products *= signs[some, None]
        products *= signs[others]
        return products

    def product(self, support: Indices, multipliers: Floats) -> Floats:
        """That matrix, times multipliers on a few of them."""
        rows, gram, signs, constant = self
        signed = signs[support] * multipliers
        products = rows @ (signed @ rows[support]) if gram is None else signed @ gram[support]
        return signs * (products + constant**2 * signed.sum())


class Face(NamedTuple):
    """Independent vectors with positive multipliers, their Gram matrix and its lower Cholesky factor."""

    support: Indices
    multipliers: Floats
    gram: Floats
    factor: Floats

    def solve(self, right: Floats) -> Floats:
        """The inverse of the Gram matrix, times `right`."""
        return lapack.dpotrs(self.factor, right, lower=1)[0] if len(right) else right


class Compiled:
    """Quick projections for any signs of some `rows`, each of which has one more input that is `constant`."""

    def __init__(self, rows: Floats, gram: Floats | None, constant: float = 0.0) -> None:
        self._table, self._lift = np.ascontiguousarray(rows if gram is None else gram), float(constant) ** 2
        size = min(len(rows), rows.shape[1] + 1, _LARGEST_COMPILED) + 1
        combined = np.empty(rows.shape[1] if gram is None else 0)
        self._support, self._work = np.empty(size, np.intp), np.empty((size + 3, size))
        self._space = combined, np.empty(len(rows)), self._support, self._work
        self._failures = 0

    def face(self, signs: Floats, b: Floats) -> Face | None:
        """That of `project`, without its Gram matrix and valid until the next call. None leaves it to `project`."""
        if self._failures > 2:
            return None
        size = nearest(self._table, signs, self._lift, b, TOLERANCE, *self._space)
        self._failures = self._failures + 1 if size < 0 else 0
        work = self._work
        return None if size < 0 else Face(self._support[:size], work[0, :size], work[:0], work[3 : size + 3, :size].T)

    def multipliers(self, b: Floats) -> Floats:
        """Those of the unsigned rows, for each row of b. One that starts with NaN is left to `project`."""
        found, signs = np.zeros(b.shape), np.ones(b.shape[1])
        for start in range(0, len(b), _BATCH):
            some = slice(start, start + _BATCH)
            nearest_to_each(found[some], self._table, signs, b[some], TOLERANCE, *self._space)
        return found


def quick_verdict(rows: Floats, least_margin: float) -> bool | None:
    """Whether rows of at most unit length lie in an open half-space, if one projection shows it clearly.

    If minus their sum is in their cone, a positive combination of them vanishes. If not, the residual separates all
    but the face, which is independent and can be lifted off the plane.
    """
    if rows.shape[1] > _LARGEST_VERDICT:
        return None
    total = rows.sum(axis=0)
    if not (face := Compiled(rows, gram_of(rows)).face(np.ones(len(rows)), -rows @ total)):
        return None
    weights = total + face.multipliers @ rows[face.support]
    if np.abs(weights).max() < _DEPENDENT * (len(rows) + face.multipliers.sum()) / 10:
        return False
    lift = face.solve(np.ones(len(face.support))) @ rows[face.support]
    fields, rises = rows @ weights, rows @ lift
    weights += np.min(fields[rises < 0] / -rises[rises < 0], initial=1) / 2 * lift
    return True if (rows @ weights).min() > least_margin * np.linalg.norm(weights) else None


def gram_of(rows: Floats) -> Floats | None:
    """None if there are so many that products with the rows themselves are quicker."""
    return rows @ rows.T if len(rows) <= 4 * rows.shape[1] else None


def project(
    vectors: Vectors, b: Floats, ceiling: float = np.inf, guess: Callable[[], Indices] | None = None
) -> Face | None:
    """Minimise ½ λᵀGλ − bᵀλ over λ ≥ 0. None if bᵀλ passes the `ceiling`. An entry −∞ of b leaves its vector out.

    Each round adds the most violated vectors and drops all whose multipliers turn negative. If that does not lower the
    objective, a single vector is added by Goldfarb and Idnani's step, which always does. Once the face is large, a
    `guess` at the final support may save most of the rounds; it never changes the answer.
    """

    def gain(face: Face | None) -> float:
        return -np.inf if face is None else float(b[face.support] @ face.multipliers)

    face = empty = Face(np.zeros(0, np.intp), np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0)))
    most = max(len(b) // 6, 4)
    for _ in range(200 + 20 * len(b)):
        violations = b - vectors.product(face.support, face.multipliers)
        violations[face.support] = 0
        # The second term is the rounding of the product.
        violated = np.flatnonzero(violations > TOLERANCE + 1e-14 * face.multipliers.sum())
        if not len(violated):
            return face
        violated = violated[np.argsort(-violations[violated])]
        size = min(most, max(len(face.support), 64))
        better = _block_step(vectors, b, face, violated[:size])
        if guess and better and len(better.support) > max(len(b) // 6, _WORTH_A_GUESS):
            guessed, guess = guess(), None
            better = max(better, _block_step(vectors, b, empty, guessed), key=gain) if len(guessed) else better
        if gain(better) <= gain(face):
            most = max(size // 2, 4)
            better = _single_step(vectors, face, violated[:1], violations[violated[0]])
        if better is None or gain(better) > ceiling:
            return None
        face = better
    raise ConvergenceError("the projection on the cone did not converge; standardising the features may help")


def damped_factor(gram: Floats) -> NDArray[np.float32]:
    """What `likely_support` needs, for any signs of the vectors."""
    damped = gram.astype(np.float32)
    damped[np.diag_indices_from(damped)] += _DAMPING
    return np.asarray(lapack.spotrf(damped.T, lower=1, clean=0, overwrite_a=1)[0])


def likely_support(factor: NDArray[np.float32], signs: Floats, b: Floats) -> Indices:
    """Roughly that of `project` on the signed vectors, by the alternating direction method of multipliers."""
    state, b = np.zeros(len(b)), np.where(signs == 0, 0, b)
    for _ in range(_GUESSING_STEPS):
        right = (signs * (b + _DAMPING * np.abs(state))).astype(np.float32)
        free = signs * blas.strsv(factor, blas.strsv(factor, right, lower=1), lower=1, trans=1)
        state += 1.8 * (free - np.maximum(state, 0))
    return np.flatnonzero(state > 0)


def _block_step(vectors: Vectors, b: Floats, face: Face, new: Indices) -> Face | None:
    cross, corner = vectors.block(new, face.support), vectors.block(new, new)
    below = blas.dtrsm(1.0, face.factor, cross, side=1, lower=1, trans_a=1) if cross.size else cross
    schur = corner - below @ below.T if cross.size else corner
    if schur.diagonal().max() <= 100 * _DEPENDENT:
        return None
    last, order, rank, _ = lapack.dpstrf(schur.T, tol=100 * _DEPENDENT, lower=1)
    kept = order[:rank] - 1
    support = np.concatenate([face.support, new[kept]])
    gram = _bordered(face.gram, cross[kept], corner[kept].take(kept, axis=1))
    # The transposes leave it in Fortran's order, which LAPACK takes without a copy.
    factor = _bordered(face.factor.T, below[kept], last[:rank, :rank].T).T
    while True:
        multipliers = lapack.dpotrs(factor, b[support], lower=1)[0]
        if (is_positive := multipliers > 0).all():
            return Face(support, multipliers, gram, factor)
        if not is_positive.any():
            return None
        support, gram = support[is_positive], gram[is_positive].compress(is_positive, axis=1)
        factor, failed = lapack.dpotrf(gram.T, lower=1, clean=0)
        if failed:
            return None


def _single_step(vectors: Vectors, face: Face, new: Indices, violation: float) -> Face | None:
    """Raise one multiplier while the others keep their constraints tight, dropping each that reaches zero."""
    corner, added = vectors.block(new, new), 0.0
    while True:
        cross = vectors.block(new, face.support)
        shifts = face.solve(cross[0])
        curvature = corner[0, 0] - cross[0] @ shifts
        full = violation / curvature if curvature > _DEPENDENT * (1 + shifts @ shifts) else np.inf
        limits = np.divide(face.multipliers, shifts, out=np.full(len(shifts), np.inf), where=shifts > 1e-9)
        step = min(full, limits.min(initial=np.inf))
        if step == np.inf:
            return None
        multipliers, added = np.maximum(face.multipliers - step * shifts, 0), added + step
        if step == full:
            gram = _bordered(face.gram, cross, corner)
            return _factored(np.append(face.support, new), np.append(multipliers, added), gram)
        violation -= step * curvature
        stays = np.arange(len(limits)) != limits.argmin()
        face = _factored(face.support[stays], multipliers[stays], face.gram[np.ix_(stays, stays)])


def _factored(support: Indices, multipliers: Floats, gram: Floats) -> Face:
    factor, failed = lapack.dpotrf(gram, lower=1) if len(gram) else (gram, 0)
    if failed:
        raise ConvergenceError("the patterns are too nearly dependent for the cone; standardising them may help")
    return Face(support, multipliers, gram, factor)


def _bordered(matrix: Floats, below: Floats, corner: Floats) -> Floats:
    size = len(matrix)
    whole = np.empty((size + len(corner),) * 2)
    whole[:size, :size], whole[size:, size:] = matrix, corner
    whole[size:, :size], whole[:size, size:] = below, below.T
    return whole
