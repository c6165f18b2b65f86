"""The conflicts of a search were found in float64, and each needs a proof."""

import numpy as np
from numpy.typing import NDArray

from capacitas.numerics.types import Floats
from capacitas.patterns.view import UnitInputs
from capacitas.training.exact import proofs
from capacitas.training.exact.basis import well_conditioned
from capacitas.training.kernels import conflicts as kernel
from capacitas.training.problem import Problem

Literals = NDArray[np.int16]

_CONFLICTS_PER_CALL = 10_000
_LAST_DIGITS = 5e-10


def culprits(problem: Problem, views: list[UnitInputs], table: Literals) -> list[int] | None:
    """Patterns without which no conflict is false: none if all are proved, and None if the budget ends first.

    `table` has a row for each conflict, as in `Refutation`, but on the rows of the `views`, with any axes.
    """
    m, found = len(problem.labels), set[int]()
    for place, view in enumerate(views):
        left = _unproved(view.centred, table[(table[:, 0] == place) | (len(views) == 1), 1:])
        if problem._to_rounding and len(left) and proofs.looks_rounded(view):
            left = left[~_nearly_hold(view.centred.balanced_rows(slice(None))[0], left)]
        counts = np.bincount(np.abs(left).ravel())[1:]
        for own in left:
            if not problem.budget.allows():
                return None
            rows = np.abs(own[own != 0]).astype(np.intp) - 1
            if found.isdisjoint(rows.tolist()) and not _holds(view.exact_rows(rows, np.sign(own[own != 0]))):
                found.add(int(max(rows[rows < m], key=counts.__getitem__)))
    return sorted(found)


def _unproved(view: UnitInputs, literals: Literals) -> Literals:
    """The distinct conflicts that float64 cannot prove."""
    rows = view.rows(slice(None))
    are_whole = view.fits_float64 and bool(np.all((np.abs(rows) < 2**26) & (np.rint(rows) == rows)))
    left = _not_proved_on(rows, are_whole, literals)
    if not len(left):
        return left
    # Scales far from 1, or dependent inputs, may have stood in the way.
    with proofs.underflows() as underflowed:
        rows = view.balanced_rows(slice(None))[0]
    if view.fits_float64 and not underflowed:
        left = _not_proved_on(rows if (better := well_conditioned(rows)) is None else better, False, left)
    return np.unique(np.sort(left, axis=1), axis=0)


def _not_proved_on(rows: Floats, are_whole: bool, literals: Literals) -> Literals:
    rows, size = np.array(rows, order="C"), rows.shape[1] + 1
    work, proved = np.empty((2, size, size)), np.zeros(len(literals), dtype=np.bool_)
    for start in range(0, len(literals), _CONFLICTS_PER_CALL):
        some = slice(start, start + _CONFLICTS_PER_CALL)
        kernel.prove(rows, are_whole, np.ascontiguousarray(literals[some]), work, proved[some])
    return literals[~proved]


def _nearly_hold(rows: Floats, literals: Literals) -> NDArray[np.bool_]:
    """Which conflicts hold for entries that differ from these in their last digits."""
    counts, hold = np.count_nonzero(literals, axis=1), np.zeros(len(literals), dtype=np.bool_)
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        for some in np.split(alike, range(_CONFLICTS_PER_CALL, len(alike), _CONFLICTS_PER_CALL)):
            own = literals[some][literals[some] != 0].reshape(-1, count)
            signed = rows[np.abs(own) - 1] * np.sign(own)[:, :, None]
            sizes = np.abs(signed).max(axis=1, keepdims=True)
            duals = np.abs(np.linalg.svd(signed / np.where(sizes > 0, sizes, 1))[0][:, None, :, -1])
            hold[some] = (np.abs(duals @ signed) <= _LAST_DIGITS * (duals @ np.abs(signed))).all(axis=(1, 2))
    return hold


def _holds(signed: NDArray[np.object_]) -> bool:
    """Whether these rows have a Gordan certificate, in rational arithmetic."""
    from capacitas.numerics.rational import gordan_alternative, gordan_certificate

    if gordan_certificate(signed, np.ones(len(signed))) is not None:
        return True
    found = gordan_alternative(signed, lambda: True)
    return found is not None and not found[0]
