"""The floor of a small machine of sign units: a policy is chosen, improved, and scored on two grids."""

import json
import math
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from capacitas.errors import ConvergenceError
from capacitas.model.machines import Machine
from capacitas.model.rules import Majority, Product, Quorum, SignRule
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.types import Floats
from capacitas.progress import tracked
from capacitas.theory.floors.correction import Policy
from capacitas.theory.floors.fitting import SOUND_DRIFT, improved, tests_of
from capacitas.theory.floors.lattice import Grid
from capacitas.theory.floors.shared_block import SharedBlock
from capacitas.theory.floors.trees import Tree
from capacitas.theory.method import Caveat, Evaluation, Solution

# From the coarsest. The benchmark `floor-grids` holds the allowances against the errors.
GRIDS = (
    Grid(1.58, 5.3, 2.1),
    Grid(1.45, 5.9, 2.0, allowance=5e-3),
    Grid(1.3, 7.0, 2.6, allowance=2e-3),
    Grid(1.2, 10.0, 3.2, allowance=5e-4),
    Grid(1.1, 15.0, 3.6, parts=2, allowance=2e-4),
    Grid(1.0, 22.0, 4.0, parts=3, allowance=1e-4),
)
_MOST_EXCHANGEABLE, _MOST_OTHERS = 9, 4
_MOST_GAP, _MOST_DRIFT, _MOST_BYTES, _MOST_EVALUATIONS = 0.015, 0.05, 6e8, 100


class Budget(NamedTuple):
    """The work that may go to the fit and to the two scores, as `Tree.cost` counts it. 7e8 is about a second."""

    fitting: float
    scoring: float


BRIEF, THOROUGH = Budget(1.2e9, 1.2e9), Budget(2e10, 1.5e10)
# The two coarsest grids are used even if they pass the budget, up to this work.
_MOST_WORK = 3.8e9


@cache
def shapes() -> dict[str, dict[str, list[float]]]:
    """The shapes from scripts/fit_floors.py, by the family of machines and the margin."""
    return dict(json.loads(files(__package__).joinpath("shapes.json").read_text()))


def covers(machine: Machine) -> bool:
    """Whether the machine's grids are small enough."""
    rule = machine.channel.rule
    if not isinstance(rule, SignRule):
        return False
    if not machine.is_tree:
        return rule == Majority(3) and machine.margin == 0
    most = _MOST_EXCHANGEABLE if isinstance(rule, Quorum | Product) else _MOST_OTHERS
    return rule.hidden <= most and _families(rule)[0] in shapes() and _is_affordable(_tree(rule, machine.margin))


@lru_cache(maxsize=256)
def _is_affordable(tree: Tree) -> bool:
    works = np.array([[tree.cost(tree.policy(shape), it)[0] for it in GRIDS[:2]] for shape in _starts(tree)])
    # Several starts must each be scored, to choose between them.
    return len(works) > 0 and works.sum(axis=1).max() + (len(works) > 1) * works[:, 0].sum() <= _MOST_WORK


def _families(rule: SignRule) -> list[str]:
    """Those whose shapes may suit this rule, its own first."""
    if isinstance(rule, Quorum):
        return [f"majority {2 * min(rule.quorum(1), rule.hidden + 1 - rule.quorum(1)) - 1}"]
    return [f"parity {rule.hidden}"] if isinstance(rule, Product) else ["majority 3", "majority 1", "parity 2"]


def _tree(rule: SignRule, margin: float) -> Tree:
    """Below the margins that were fitted, the lowest of them serves: what meets it meets any lower one."""
    return Tree(rule, max(margin, min(map(float, shapes()[_families(rule)[0]]))))


def _starts(tree: Tree) -> Iterator[Floats]:
    """Each family's shape at this margin, interpolated between those that were fitted."""
    for family in _families(tree.rule):
        margins, rows = np.array([*shapes()[family]], dtype=float), np.array([*shapes()[family].values()])
        if margins[0] <= tree.margin <= margins[-1]:
            yield np.array([*(np.interp(tree.margin, margins, it) for it in rows.T), *[0] * (tree.axes - 1)])


def _shape(tree: Tree, budget: Budget) -> Floats:
    """The best start, improved on the finest grid that leaves room for a search."""
    shape, *others = _starts(tree)
    if others:
        shape = min([shape, *others], key=lambda it: tests_of(tree, it, GRIDS[0]).max())
    rule, is_listed = tree.rule, tree.margin in map(float, shapes()[_families(tree.rule)[0]])
    is_fitted = is_listed and (isinstance(rule, Product) or (isinstance(rule, Majority) and not rule.can_tie))
    # The script spent most on margin 0. Elsewhere only a long search can add to it.
    if is_fitted and (tree.margin == 0 or budget < THOROUGH):
        return shape
    counts = {it: int(budget.fitting / tree.cost(tree.policy(shape), it)[0]) for it in GRIDS[:-1]}
    grid = next((it for it in reversed(counts) if counts[it] >= _MOST_EVALUATIONS / 2), GRIDS[0])
    return improved(tree, shape, grid, min(counts[grid], _MOST_EVALUATIONS))


def chosen(machine: Machine, budget: Budget) -> tuple[Tree | SharedBlock, Policy, tuple[Grid, ...]]:
    """For a machine that is covered: its policy, and the finest two grids that the budget allows."""
    if not machine.is_tree:
        block, shape = SharedBlock(), np.array(shapes()["full majority 3"]["0"])
        return block, block.policy(shape), GRIDS[2:4] if budget < THOROUGH else GRIDS[3:5]
    tree = _tree(machine.channel.sign_rule, machine.margin)
    policy, pair = tree.policy(_shape(tree, budget)), GRIDS[:2]
    # The cubic in ln(1 − t) does not suit a piece on which t more than doubles.
    times = policy.left[0].min() - policy.left[1:, 0]
    policy = policy.cut(np.where(times[1:] > 2 * times[:-1], 3, 1).tolist())
    for coarse, fine in pairwise(GRIDS):
        work, kept = tree.cost(policy, fine)
        if work + tree.cost(policy, coarse)[0] <= budget.scoring and kept <= _MOST_BYTES:
            pair = coarse, fine
    return tree, policy, pair


def floor(machine: Machine, budget: Budget = THOROUGH) -> Solution:
    """The lower of the two grids' loads. Its error is their difference, and the allowance of the finer."""
    # The products are small, and more threads would only wait for each other.
    with threadpool_limits(1, "blas"), np.errstate(all="ignore"):
        problem, policy, pair = chosen(machine, budget)
        scores = [problem.score(policy, it) for it in tracked(pair, "scoring")]
        coarse, fine = (float(1 / (machine.hidden * it.tests.max())) for it in scores)
    drift, lower, gap = scores[1].drift, min(coarse, fine), abs(coarse - fine)
    if not drift <= _MOST_DRIFT:
        raise ConvergenceError(f"the martingale of descent drifts by {drift:.2g} on its finer grid")
    if not gap <= _MOST_GAP * lower < math.inf:
        raise ConvergenceError(f"the two grids of descent disagree: they give {coarse:.5g} and {fine:.5g}")
    notes: tuple[str, ...] = ()
    if isinstance(problem, Tree) and problem.margin > machine.margin:
        notes = (
            Caveat(f"This is the floor at the margin {problem.margin:g}, the lowest that descent has a policy for."),
        )
    allowance = pair[1].allowance + (drift if drift > SOUND_DRIFT else 0)
    parameters = {"coarse_load": coarse, "fine_load": fine, "drift": drift, "knots": float(len(policy.left) - 1)}
    return Solution(
        Estimate(lower, gap + allowance * lower),
        parameters=parameters,
        notes=notes,
        evaluation=Evaluation.GRIDS,
    )
