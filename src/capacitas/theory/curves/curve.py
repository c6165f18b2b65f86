"""`curve`: the order parameters, the volume and the entropies against the load."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from capacitas.checks import one_of, zero_or_positive
from capacitas.errors import NotApplicableError
from capacitas.interrupts import assembled
from capacitas.model.machines import Machine, require_machine
from capacitas.model.needs import Needs
from capacitas.model.relatives import normal_form
from capacitas.model.rules import Majority
from capacitas.progress import showing, tracked
from capacitas.theory.channels import channel_of
from capacitas.theory.curves.branches import OneFieldBranches, SignBranches
from capacitas.theory.curves.results import Curve
from capacitas.theory.field.effective import MAX_FIELD_MARGIN, has_one_field
from capacitas.theory.method import CLASSIC_RULES
from capacitas.theory.replica import replicated
from capacitas.theory.scope import KERNEL, NO_BIAS, Condition, margins, no_limit, only, units, unmet, where

MIN_LOAD, MAX_LOAD, MAX_LOADS = 1e-4, 1e12, 10_000

_ONE_FIELD: tuple[Condition, ...] = (
    no_limit,
    CLASSIC_RULES.unmet,
    only(
        lambda it: has_one_field(it) and it.is_tree,
        "with a margin it is solved for the perceptron, and with an activation for trees at hidden inf",
    ),
    margins(most=MAX_FIELD_MARGIN),
    NO_BIAS,
    *KERNEL,
)
_ONE_SET = "it has one set of equations; leave that option out"
_EQUATIONS = {
    "exact": where(
        lambda it: channel_of(it).is_vote, lambda it: units(replicated.widest_summed(it), "the exact sum is done")(it)
    ),
    "reduced": only(
        lambda it: channel_of(it).is_vote and it.hidden > 2, "only committees of 3 or more have reduced equations"
    ),
}


def curve(
    machine: Machine, loads: float | Iterable[float], *, equations: Literal["exact", "reduced"] | None = None
) -> Curve:
    """Follow the replica-symmetric theory of a machine as the load grows.

    The *load* is the number of patterns per weight. At each load, the theory predicts the volume of the weights
    that store the patterns, and how alike two such sets of weights are, which is their *overlap*. Where the
    equations have two solutions, called phases, both are followed. These are predictions, without proof;
    docs/replica.md defines the quantities. A long calculation shows its progress in a terminal or a notebook.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    loads : float or iterable of float
        Up to 10,000 loads, each of them 0 or from 10⁻⁴ to 10¹².
    equations : {"exact", "reduced"}, optional
        Whether to sum exactly over the signs of the hidden units, or to use the reduced equations, which treat the
        vote of a wide committee as Gaussian. By default the sum is exact wherever that is implemented, and
        otherwise the curve stops at the load √K, above which the reduced equations fail.

    Returns
    -------
    Curve
        A sequence with a `CurvePoint` of the prevailing phase at each load, and the transitions. A load that has no
        solution is listed in its `skipped`.

    Raises
    ------
    NotApplicableError
        If this theory is not solved for the machine. The message gives the reason.
    ConvergenceError
        If a calculation missed its tolerance.

    See Also
    --------
    plot_curve : Draw the result.

    Examples
    --------
    >>> import capacitas as cp
    >>> found = cp.curve(cp.Perceptron(), [0.5, 1, 1.5])
    >>> [round(point.q, 2) for point in found]
    [0.31, 0.59, 0.82]
    """
    require_machine(machine)
    checked = zero_or_positive("load", loads, least=MIN_LOAD, most=MAX_LOAD, count=MAX_LOADS)
    if equations is not None:
        one_of("equations", equations, _EQUATIONS)
    if (form := normal_form(machine)).factor == 1 and form.machine.channel != machine.channel:
        return replace(curve(form.machine, checked, equations=equations), machine=machine)
    # A committee of infinitely many sign units has their branches too, though they never end.
    has_signs = not (Needs().unmet(machine) and Needs(rules=(Majority,), wide=True).unmet(machine))
    conditions = replicated.CONDITIONS if has_signs else _ONE_FIELD
    if equations:
        conditions += (only(lambda it: has_signs and not it.is_wide, _ONE_SET), _EQUATIONS[equations])
    if reason := unmet(machine, *conditions):
        raise NotApplicableError(f"there is no curve for the {machine.described}: {reason}")
    with showing(None), np.errstate(under="ignore"):
        branches = SignBranches(machine, equations) if has_signs else OneFieldBranches(machine)
        return assembled(map(branches.points, tracked(checked, "loads")), partial(branches.curve, checked))
