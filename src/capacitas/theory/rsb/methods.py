"""`1rsb`, `2rsb`, `3rsb`, … and `full-rsb`: which solver each machine gets, and where its number is a ceiling.

docs/proofs/tree-ceiling.md proves the formula at any overlaps and weights, so a search need not find the best ones.
"""

from dataclasses import replace
from functools import cache

from capacitas import references
from capacitas.model.machines import Machine
from capacitas.model.needs import Needs
from capacitas.model.rules import BalancedSum, Majority, SignRule
from capacitas.references import Reference
from capacitas.theory.channels import channel_of
from capacitas.theory.channels.symmetric import CountChannel
from capacitas.theory.field.effective import EffectiveField, has_one_field
from capacitas.theory.method import CLASSIC_RULES, CONTINUOUS, Method, Solver, Standing
from capacitas.theory.replica import replicated, rs, sources, tree_average
from capacitas.theory.rsb import (
    clusters,
    finite_sum,
    full_one_step,
    full_steps,
    majority,
    sampled_step,
    steps,
    tree_steps,
    unit_overlaps,
)
from capacitas.theory.scope import CLASSIC_IF_FULL, KERNEL, NO_BIAS, ONE_FIELD_IF_ACTIVATED, only, units, unmet

# A further step changes the capacity by about a millionth.
MAX_STEPS = 12
_MOST_FULL_HIDDEN, _MOST_QUICK_HIDDEN, _MOST_QUICK_PIECES = 101, 21, 12
_LEAST_MARGIN = -6
_NO_DIGITS = "its digits are proved only for one step and a majority vote at margin 0"


def _is_small_threshold(machine: Machine) -> bool:
    """For these the truth table is sharper than the pivot."""
    return len(channel_of(machine).labels) > 1 and not unmet(machine, *unit_overlaps.CONDITIONS)


def _is_slow_pivot(machine: Machine) -> bool:
    return tree_average.is_sampled(machine) or (machine.margin != 0 and machine.hidden > 2)


def _is_covered(machine: Machine) -> bool:
    """Whether the theorem bounds it by its own formula. Positive weights only inherit that of real ones."""
    return machine.is_tree and not machine.is_wide and machine.weights == "real"


def _proof(machine: Machine) -> tuple[Reference, ...]:
    """Where no symmetry breaks, the formula is Gardner's, and needs no new theorem."""
    if not steps.never_breaks(machine):
        return sources.of_volume(machine) + sources.of_tree_proof(machine)
    return (
        *sources.of_volume(machine),
        references.SHCHERBINA_TIROZZI,
        *[references.OWN_EXACT] * (machine.hidden > 1),
    )


def _bounding(row: Solver) -> tuple[Solver, Solver]:
    """A tree's row as a ceiling where it `_is_covered`, and as a prediction elsewhere."""
    enclose = _NO_DIGITS if isinstance(row.enclose, str) else row.enclose
    ceiling = replace(row, when=lambda it: _is_covered(it) and row.when(it), enclose=enclose, references=_proof)
    prediction = replace(row, standing=Standing.PREDICTION, enclose=Solver.enclose, for_digits=())
    return replace(ceiling, brief=row.solve), prediction


ONE_STEP = Method(
    id="1rsb",
    title="one-step RSB",
    standing=Standing.UPPER_BOUND,
    summary="one step of replica symmetry breaking: a ceiling for a finite tree, and the best quick prediction",
    references=sources.of_volume,
    needs=CONTINUOUS,
    conditions=(NO_BIAS, rs.signs_if_full, CLASSIC_IF_FULL),
    solvers=(
        *_bounding(clusters.ONE_CELL),
        Solver(
            lambda it: full_one_step.of_parity(it, clusters.one_step(replace(it, wiring="tree"))),
            when=lambda it: not it.is_tree and channel_of(it).has_sign_symmetry,
            conditions=replicated.CONDITIONS,
            standing=Standing.PREDICTION,
        ),
        Solver(
            full_one_step.of_committee,
            when=lambda it: not it.is_tree,
            conditions=(units(_MOST_FULL_HIDDEN, "a full machine's is solved"),),
            is_slow=lambda it: it.hidden > _MOST_QUICK_HIDDEN,
            standing=Standing.PREDICTION,
        ),
        sampled_step.SOLVER,
        *_bounding(
            Solver(
                lambda it: steps.capacity(steps.OneField(it), 1),
                when=has_one_field,
                conditions=(CLASSIC_RULES.unmet, *KERNEL),
                is_slow=lambda it: EffectiveField.of(it).pieces > _MOST_QUICK_PIECES,
            )
        ),
        *_bounding(
            Solver(
                majority.one_step,
                when=majority.applies,
                conditions=(units(majority.MAX_HIDDEN),),
                enclose=finite_sum.one_step,
                for_digits=finite_sum.CONDITIONS,
            )
        ),
        *_bounding(
            Solver(
                unit_overlaps.capacity,
                when=lambda it: not isinstance(channel_of(it), CountChannel) or _is_small_threshold(it),
                conditions=unit_overlaps.CONDITIONS,
                is_slow=lambda it: it.hidden > 2,
            )
        ),
        *_bounding(Solver(clusters.one_step, conditions=tree_average.CONDITIONS, is_slow=_is_slow_pivot)),
    ),
    numbers_units=True,
    predicts=True,
)


def _several_steps(name: str, title: str, summary: str, count: int | None) -> Method:
    """`count` is None for infinitely many."""
    solve = steps.full_capacity if count is None else lambda recursion: steps.capacity(recursion, count)
    of_full = Solver(
        lambda it: full_steps.capacity(),
        when=lambda it: not it.is_tree,
        conditions=(
            only(
                lambda it: it.hidden == 3 and not Needs(rules=(Majority,), bias=False).unmet(it),
                "among full machines it is solved for the committee of three sign units, without a bias or a margin",
            ),
            only(lambda it: count == 2, "for the full committee of three only two steps are solved; try 2rsb"),
        ),
        is_slow=lambda it: True,
        standing=Standing.PREDICTION,
    )
    of_one_field = Solver(
        lambda it: solve(steps.OneField(it)),
        when=has_one_field,
        conditions=(
            only(
                lambda it: it.margin >= _LEAST_MARGIN,
                f"several steps are solved for margins down to {_LEAST_MARGIN}, "
                "where they lower 1rsb by less than 0.1%",
            ),
            NO_BIAS,
            *KERNEL,
        ),
        is_slow=lambda it: not EffectiveField.of(it).is_convex,
        references=(references.ANNESI,),
    )
    of_few_units = Solver(
        lambda it: solve(tree_steps.TreeRecursion(it)),
        conditions=(
            ONE_FIELD_IF_ACTIVATED,
            *tree_steps.CONDITIONS,
            only(
                lambda it: count is None or count <= tree_steps.MAX_STEPS,
                f"with several sign units its grids resolve up to {tree_steps.MAX_STEPS} steps; try full-rsb",
            ),
        ),
        is_slow=lambda it: True,
    )
    # The limit is extrapolated, so it is the formula at no parameters.
    standing = Standing.UPPER_BOUND if count else Standing.PREDICTION
    of_trees = (*_bounding(of_one_field), *_bounding(of_few_units)) if count else (of_one_field, of_few_units)
    needs = Needs(rules=(SignRule, BalancedSum), margin=True, wide=True)
    return Method(name, title, standing, summary, (of_full, *of_trees), sources.of_volume, needs, predicts=True)


@cache
def with_steps(count: int) -> Method:
    """The method with this many steps, from 2 to `MAX_STEPS`."""
    return _several_steps(
        f"{count}rsb",
        f"{count}-step RSB",
        f"{count} steps of replica symmetry breaking, a ceiling for a finite tree",
        count,
    )


FULL = _several_steps(
    "full-rsb",
    "full RSB",
    "the limit of infinitely many steps of symmetry breaking, which is believed to be the capacity",
    None,
)
