"""The exact capacity of machines that store by a convex problem, and Gardner's value for biased labels.

The proofs are in docs/proofs/exact.md.
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial

from scipy.special import ndtr

from capacitas import references
from capacitas.model.machines import Machine
from capacitas.model.patterns import Coding
from capacitas.model.rules import TrainedSum
from capacitas.numerics.estimate import ROUNDING, Estimate
from capacitas.numerics.roots import find_root
from capacitas.references import Reference
from capacitas.theory.bounds import counting, rdt
from capacitas.theory.method import CONTINUOUS, Caveat, Method, Solution, Solver, Standing
from capacitas.theory.scope import Predicate, only
from capacitas.theory.weights import ENTROPIES

_BOTH_RIGHT = "Both units must be right, so the machine stores what one unit does, with twice the weights."
_ONE_PERCEPTRON = "On shared inputs these units store just what one perceptron does, 2 patterns per input."
_LINEAR_TREE = (
    "These units store what one perceptron on all the inputs does. That is proved for Gaussian patterns in the "
    "capacitas documentation, not in the sources."
)
_RELU_PAIR = (
    "The right fields are convex, so the duality bound is attained. That is proved for Gaussian patterns in the "
    "capacitas documentation, not in the sources."
)
_GAUSSIAN = "With a margin, the exact value is proved for Gaussian patterns."
_HALVED = (
    "A constraint on the weights' signs halves the capacity. That is proved for Gaussian patterns in the capacitas "
    "documentation."
)
_CODED = Caveat(
    "The solutions are convex, so replica symmetry is expected to hold; no proof is cited for biased patterns."
)
_NO_OFFSET = "Without a bias, patterns of mean 0 give the unit no offset, so it gains nothing from biased labels."


def _is_relu_pair(machine: Machine) -> bool:
    return machine.hidden == 2 and machine.activation == "relu" and not machine.trains_output


def is_made_of_perceptrons(machine: Machine) -> bool:
    """Whether any patterns are stored just if one perceptron can store them on each unit's inputs."""
    if machine.is_binary or machine.is_wide:
        return False
    if machine.trains_output:
        return machine.hidden == 1 and machine.activation != "gelu"
    is_one_perceptron = machine.weights == "real" and (machine.acts_as_perceptron or _is_relu_pair(machine))
    return machine.needs_every_unit or (is_one_perceptron and not machine.is_tree)


def holds_for_binary_patterns(machine: Machine) -> bool:
    """Whether the exact value is proved for random ±1 patterns too, at any coding level, under fair labels."""
    return is_made_of_perceptrons(machine) and machine.margin == 0 and machine.weights == "real"


def _is_convex_tree(machine: Machine) -> bool:
    return machine.is_tree and (machine.acts_as_perceptron or _is_relu_pair(machine))


def _of_perceptrons(machine: Machine, digits: int | None = None) -> Solution:
    if machine.margin:
        # Gardner's formula, 1 / E (κ − g)₊², is the duality bound of one unit, and half of it that of two.
        return replace(rdt.solve(machine, digits), notes=_notes(machine))
    return replace(Solution.ratio(2 * ENTROPIES[machine.weights].width / machine.hidden, digits), notes=_notes(machine))


def _of_tree(load: Fraction, note: str, when: Predicate) -> Solver:
    def solve(machine: Machine, digits: int | None = None) -> Solution:
        return replace(Solution.ratio(load, digits), notes=(note,))

    return Solver(solve, when, enclose=solve, references=(references.GORDON, references.GARDNER, references.OWN_EXACT))


def _notes(machine: Machine) -> tuple[str, ...]:
    gaussian = (_HALVED,) if machine.weights == "positive" else (_GAUSSIAN,) if machine.margin else ()
    if machine.hidden == 1:
        return gaussian
    return _BOTH_RIGHT if machine.has_sign_units else _ONE_PERCEPTRON, *gaussian


def _sources(machine: Machine) -> tuple[Reference, ...]:
    """The papers treat one unit with real weights. The step to any other machine is ours."""
    own = () if machine.hidden == 1 and machine.weights == "real" else (references.OWN_EXACT,)
    if machine.margin:
        return references.GARDNER, references.SHCHERBINA_TIROZZI, *own
    return references.COVER, references.GARDNER, *own


def _has_offset(machine: Machine, coding: Coding) -> bool:
    """The patterns' mean acts as a bias: the sum of the weights can be anything at no cost to their length."""
    return machine.bias or coding.patterns != 0.5


def _is_as_if_fair(coding: Coding, machine: Machine) -> bool:
    """Whether it is proved that the coding levels leave the capacity as it is."""
    return not _has_offset(machine, coding) or (coding.labels == 0.5 and holds_for_binary_patterns(machine))


def _bits(coding: Coding) -> float:
    return counting.entropy(coding.labels) / math.log(2)


def _as_if_fair(coding: Coding, machine: Machine, digits: int | None = None) -> Solution:
    fair, notes = _of_perceptrons(machine, digits), () if _has_offset(machine, coding) else (_NO_OFFSET,)
    parameters = {"offset": 0.0, "bits_per_weight": fair.estimate.value * _bits(coding)}
    return replace(fair, parameters=parameters, notes=(*notes, *fair.notes))


def _with_offset(coding: Coding, machine: Machine) -> Solution:
    """1/α = min over θ of f A(κ′ − θ) + (1 − f) A(κ′ + θ), with A(x) = E (x − g)₊² and f the labels' level."""
    f, margin = coding.labels, machine.margin / coding.spread

    def slope(offset: float) -> float:
        return (1 - f) * _shortfall(margin + offset)[0] - f * _shortfall(margin - offset)[0]

    offset = find_root(slope, -margin - 10, margin + 10, tolerance=1e-12)
    mean = f * _shortfall(margin - offset)[1] + (1 - f) * _shortfall(margin + offset)[1]
    load = ENTROPIES[machine.weights].width / mean / machine.hidden
    return Solution(
        # A's two terms cancel in up to four digits, and the level itself is rounded beside 1.
        Estimate(load, load * ROUNDING * (1e4 + 1 / (1 - max(coding)))),
        parameters={"offset": offset * coding.spread, "bits_per_weight": load * _bits(coding)},
        notes=(_CODED, *_notes(machine)),
    )


def _shortfall(x: float) -> tuple[float, float]:
    """E (x − g)₊ and E (x − g)₊²."""
    chance, density = float(ndtr(x)), math.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)
    return x * chance + density, (1 + x**2) * chance + x * density


def _coded(coding: Coding) -> tuple[Solver, ...]:
    conditions = (
        only(is_made_of_perceptrons, "for a tree with an activation it is proved at coding level 0.5 only"),
        only(
            lambda it: it.weights == "real" or coding.patterns == 0.5,
            "with positive weights it is for patterns of coding level 0.5",
        ),
    )
    proved = partial(_as_if_fair, coding)
    return (
        Solver(proved, partial(_is_as_if_fair, coding), conditions, enclose=proved),
        Solver(
            partial(_with_offset, coding),
            conditions=conditions,
            enclose="at these coding levels it is a prediction, which has no proved digits",
            standing=Standing.PREDICTION,
            references=(references.GARDNER,),
        ),
    )


METHOD = Method(
    id="gardner",
    title="Gardner capacity",
    standing=Standing.EXACT,
    summary="the capacity of a single unit, or of a machine that stores by a convex problem too",
    references=_sources,
    needs=replace(CONTINUOUS, rules=(*CONTINUOUS.rules, TrainedSum)),
    conditions=(
        only(
            lambda it: not it.trains_output or is_made_of_perceptrons(it),
            "for a two-layer network it is the exact result for one relu or tanh unit",
        ),
        only(
            lambda it: it.weights == "real" or it.has_sign_units,
            "with positive weights it is the exact result for sign units",
        ),
        only(
            lambda it: is_made_of_perceptrons(it) or _is_convex_tree(it),
            "it is the exact result for a single unit, a committee of two or linear units",
        ),
        only(
            lambda it: it.margin >= 0,
            "below margin 0 the solutions are not convex, and Gardner's formula is only the bound rdt",
        ),
    ),
    solvers=(
        Solver(_of_perceptrons, when=is_made_of_perceptrons, enclose=_of_perceptrons),
        # Without biases E z = ¾. Large ones keep both ReLU units on their linear part.
        _of_tree(Fraction(4, 3), _RELU_PAIR, when=lambda it: _is_relu_pair(it) and not it.bias),
        _of_tree(Fraction(2), _LINEAR_TREE, when=_is_convex_tree),
    ),
    coded=_coded,
)
