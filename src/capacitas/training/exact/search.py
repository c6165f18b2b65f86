"""The complete search of a small machine of sign units: its arrays, its budget and its verdict."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from capacitas.model.rules import Product, Quorum
from capacitas.numerics.types import Floats
from capacitas.patterns.scaling import unit_rows
from capacitas.patterns.span import whitening
from capacitas.patterns.view import UnitInputs
from capacitas.training.certificates import SINGULAR_ADVICE, GaveUp, Impossible, Refutation
from capacitas.training.exact.basis import well_conditioned
from capacitas.training.exact.cascade import decide
from capacitas.training.exact.conflicts import Literals, culprits
from capacitas.training.exact.positive import WithAxes
from capacitas.training.exact.question import Question
from capacitas.training.exact.sign_patterns import prime_implicants
from capacitas.training.kernels import search as kernel
from capacitas.training.kernels.feasibility import ASSIGNED, TOLERANCE, WEIGHTS
from capacitas.training.problem import Problem

NODES_PER_STEP = 100
MAX_CERTIFICATE_BYTES = 2**29
_STEPS_PER_CALL = 100
_MOST_LEVELS = 1000
# Reading this many implicants for each pattern takes about as long as the rest of a node.
_IMPLICANTS_PER_NODE = 100
_BARELY_STORED = GaveUp(
    "The data are singular to rounding: the search found weights, but their fields do not stand out from the "
    f"rounding errors of float64. {SINGULAR_ADVICE}"
)
_ONLY_TO_ROUNDING = GaveUp(
    "The data are singular to rounding: the search found no weights, but some of its conflicts are false in the "
    f"last digits of the patterns. {SINGULAR_ADVICE}"
)


def search(problem: Problem) -> Iterator[Floats | Impossible | GaveUp | None]:
    """Yield None at each pause, and at the end weights or a verdict.

    A conflict can be false by the last digits of the patterns, as when decimals lie on a line. The search is then
    repeated: with dependent inputs magnified, or else without some patterns. What refutes the rest refutes them all.
    """
    part, kept, units = problem, np.arange(len(problem.labels)), _Units(problem)
    while (table := (yield from _explore(part, units, is_whole=part is problem))) is not None:
        if (false := culprits(part, units.views, table)) is None:
            return
        if not false:
            # Axes are left out.
            numbers = np.zeros(units.rows.shape[1] + 1, dtype=np.int16)
            numbers[1 : len(kept) + 1] = kept + 1
            table[:, 1:] = np.sign(table[:, 1:]) * numbers[np.abs(table[:, 1:])]
            note = f"A complete search ran into {len(table):,} conflicts and found no way out."
            yield Impossible(Refutation(table), note)
            return
        before, units = units, _Units(part, magnified=True)
        if units.rank <= before.rank:
            if not len(kept := np.delete(kept, false)):
                yield _ONLY_TO_ROUNDING
                return
            part = replace(problem, patterns=problem.patterns[kept], labels=problem.labels[kept])
            units = _Units(part, magnified=True)


def _explore(
    problem: Problem, units: "_Units", *, is_whole: bool
) -> Generator[Floats | GaveUp | None, None, Literals | None]:
    """One search. Returns its conflicts, if they leave no way out."""
    budget = problem.budget
    state = _start(problem, units)
    nodes = max(NODES_PER_STEP // (1 + len(state.implicants) // _IMPLICANTS_PER_NODE), 1)
    scratch = np.empty((_STEPS_PER_CALL * nodes, state.rows.shape[2] + 2), dtype=np.int16)
    conflicts, size, status = [], 0, kernel.PAUSED
    while status == kernel.PAUSED and size < MAX_CERTIFICATE_BYTES and (steps := budget.allows(_STEPS_PER_CALL)):
        before = state.progress[kernel.NODES]
        status, written = kernel.explore(state, steps * nodes, scratch)
        budget.spend(-int((before - state.progress[kernel.NODES]) // nodes))
        conflicts.append(scratch[:written].copy())
        conflicts[-1][:, 1:] *= units.folded[np.abs(scratch[:written, 1:]) - 1]
        size += conflicts[-1].nbytes
        yield None

    if status == kernel.REFUTED:
        return np.concatenate(conflicts)
    found = state.states[state.progress[kernel.LEVEL], :, WEIGHTS]
    if not units.magnified:
        yield units.restore(found)
    if status == kernel.FOUND:
        yield units.with_signs(np.einsum("kid,kd->ki", state.rows, found))
        yield _BARELY_STORED if is_whole else _ONLY_TO_ROUNDING
    elif status != kernel.PAUSED:
        yield GaveUp(
            f"The search stopped: these patterns need too deep a search, or are nearly degenerate. {SINGULAR_ADVICE}"
        )
    elif size >= MAX_CERTIFICATE_BYTES:
        yield GaveUp(f"The search stopped: its certificate passed {MAX_CERTIFICATE_BYTES // 2**20} MiB.")
    return None


class _Units:
    """The `views` that are searched, with the axes for positive weights, and their whitened `rows` of length 1.

    Each row is multiplied by its `folded` sign. For a vote in one layer that is the label, and otherwise 1.
    If `magnified`, the rows also have the directions that only the last digits hold, and cannot be restored.
    """

    def __init__(self, problem: Problem, *, magnified: bool = False) -> None:
        self.magnified = magnified
        self._problem, self.is_vote = problem, isinstance(problem.machine.channel.rule, Quorum)
        self._extended = list(map(WithAxes, problem.views)) if problem.machine.weights == "positive" else []
        self.views = [it.view for it in self._extended] or problem.views
        self._places = [problem.view_of(unit) for unit in range(problem.machine.hidden)]
        self._transforms, whitened = zip(*(_whitened(it, magnified) for it in self.views), strict=True)
        self.rank = sum(own.shape[1] for own in whitened)
        height, width = np.max([own.shape for own in whitened], axis=0)
        self.folded = np.ones(height, dtype=np.int16)
        if self.is_vote:
            self.folded[: len(problem.labels)] = problem.labels
        self.rows = np.zeros((len(self._places), height, width))
        for rows, own in zip(self.rows, (whitened[place] for place in self._places), strict=True):
            rows[: len(own), : own.shape[1]] = own * self.folded[: len(own), None]

    def restore(self, whitened: Floats) -> Floats:
        """Each unit's weights on `rows`, as the machine's."""
        units = []
        for own, place in zip(whitened, self._places, strict=True):
            view, transform = self.views[place], self._transforms[place]
            units.append(view.uncentred(transform @ own[: transform.shape[1]] * view.centred.column_scales))
        return self._assemble(units)

    def with_signs(self, fields: Floats) -> Floats:
        """Weights that give each unit the signs of its fields on `rows`, chosen with rounding in mind."""
        units = []
        for own, view in zip(fields, (self.views[place] for place in self._places), strict=True):
            # Of a vote, only the right signs matter.
            needed = np.flatnonzero((own if self.is_vote else np.abs(own)) > kernel.SURE_FIELD)
            signs, weights = np.copysign(1.0, own * self.folded)[: view.shape[0]], np.zeros(view.shape[1])
            if len(needed):
                weights = decide(Question(view, signs, self._problem.budget, among=needed)).weights
            units.append(weights)
        return self._assemble(units)

    def _assemble(self, units: list[Floats]) -> Floats:
        if self._extended:
            units = [self._extended[place].restore(own) for own, place in zip(units, self._places, strict=True)]
        return self._problem.assemble(units)


def _whitened(view: UnitInputs, magnified: bool) -> tuple[Floats, Floats]:
    """The transform that makes the balanced rows uncorrelated, and the rows after it, at length 1."""
    rows = view.centred.balanced_rows(slice(None))[0]
    better = well_conditioned(rows) if magnified else None
    rows = unit_rows(rows if better is None else better)
    transform = whitening(lambda: [rows], (len(rows), rows.shape[1]), TOLERANCE)
    return transform, unit_rows(rows @ transform)


def _start(problem: Problem, units: _Units) -> kernel.Search:
    (K, height, d), m, rule = units.rows.shape, len(problem.labels), problem.machine.channel.sign_rule
    targets, implicants = problem.labels.astype(np.int64), [np.empty((0, 2), dtype=np.int64)] * 2
    if isinstance(rule, Quorum):
        form, targets = kernel.VOTE, np.where(targets > 0, rule.quorum(1), rule.quorum(-1))
    elif isinstance(rule, Product):
        form = kernel.PRODUCT
    else:
        form, implicants = kernel.IMPLICANTS, [prime_implicants(rule, label) for label in (-1, 1)]
    sees = [problem.patterns[:, block].any(axis=1) | problem.machine.bias for block in problem.blocks]
    levels = min(K * m + 2, _MOST_LEVELS)
    state = kernel.Search(
        rows=units.rows,
        columns=units.rows[:, :m].transpose(0, 2, 1).copy(),
        form=form,
        targets=targets,
        implicants=np.concatenate(implicants),
        first_plus=len(implicants[0]),
        signs=np.where(sees, 0, kernel.SILENT).astype(np.int64),
        reasons=np.zeros((K, height), dtype=np.int64),
        literals=np.zeros((K, height), dtype=np.int64),
        states=np.zeros((levels, K, 2 * d + 2, d)),
        counts=np.zeros((levels, K, d + 3), dtype=np.int64),
        choices=np.zeros((levels, 5), dtype=np.int64),
        fields=np.zeros((K, m)),
        scales=np.zeros(K),
        work=np.zeros((3, d)),
        progress=np.zeros(2, dtype=np.int64),
    )
    for unit in range(K):
        # The fields on a unit's axes are positive from the start.
        given = np.arange(m, units.views[problem.view_of(unit)].shape[0])
        if form == kernel.PRODUCT and height == m and unit < K - 1:
            # Negating two units' real weights changes no product, so all signs but one on a pattern are a free choice.
            given, state.signs[unit, 0] = np.arange(1), 1
        state.literals[unit, : len(given)], state.counts[0, unit, ASSIGNED] = given + 1, len(given)
    return state
