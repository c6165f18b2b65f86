"""The trials of a user's model: one attempt, and the search for its transition, of which nothing is known at first."""

import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from capacitas.errors import BadInputError, ModelError
from capacitas.model.patterns import MAX_ENTRIES
from capacitas.numerics.estimate import Quantity
from capacitas.progress import Meter
from capacitas.training.fit import Outcome
from capacitas.trials.models.learner import Learner
from capacitas.trials.planner import PatternCounts, Planner, Size, round_size
from capacitas.trials.runner import Runner
from capacitas.trials.statistics import Tally, fit_threshold
from capacitas.trials.trial import Attempt, Instance, Job, Model, Point, Settings
from capacitas.version import __version__

_FIRST_RUNG, _QUICK_LOOK, _LONG_LOOK = 32, 2, 6
# The ladder ends at this many bits per parameter, or failing a count at this many patterns per input.
_MOST_PER_PARAMETER, _LEAST_TOP = 16, 4096
# Whether a model takes a few patterns can depend on their labels, as in cross-validation.
_STILL_FEW = 4
_MOST_BUDGETS = 4


def attempt(learner: Learner, job: Job, number: int, instance: Instance) -> Attempt:
    """Only predictions show that an instance is stored. They are asked for in another order than it was trained in."""
    (settings, inputs, count), (X, y), started = job.point, instance, time.perf_counter()
    model, seed = settings.model, settings.seed_of(inputs, count, number)
    assert model
    order = np.random.default_rng([seed, 6]).permutation(len(y))
    try:
        labels, parameters = learner.fit(X, y, seed, X.take(order, axis=0))
        errors = int(np.count_nonzero(labels != y[order]))
    except ModelError as failure:
        most = model.refused * (_STILL_FEW if isinstance(failure.__cause__, ValueError) else 1)
        if count > most or isinstance(failure.__cause__, BadInputError):
            raise
        errors, parameters = len(y), None
    if learner.parameters is None and parameters and model.parameters and parameters > model.parameters:
        raise ModelError(
            f"your model {model.name} had {model.parameters:,} parameters at first, and has {parameters:,} on "
            f"{len(y):,} patterns; give their number as parameters, or parameters=False to count only patterns"
        )
    outcome = Outcome.UNDECIDED if errors else Outcome.STORED
    return Attempt(number, outcome.value, errors, 0, time.perf_counter() - started, __version__)


def most_patterns(model: Model) -> int:
    """Where the search gives up on a model that stores everything."""
    top = _MOST_PER_PARAMETER * (model.parameters / math.log2(model.classes) if model.parameters else model.inputs)
    return max(min(max(round(top), _LEAST_TOP), MAX_ENTRIES // model.inputs), 2)


class Searched(NamedTuple):
    """The outcomes at each number of items. If the search ran off an end, `all_stored` says which."""

    tallies: dict[Point, Tally]
    all_stored: bool | None


def searched(runner: Runner, meter: Meter, settings: Settings, most: int, trials: int) -> Searched:
    """Double or halve the items until the outcome changes, and then spend the `trials` as for a machine."""
    model, tallies = settings.model, {}
    assert model
    fewest = min(max(model.refused + 1, 2), most)

    def is_stored(count: int, expected: bool) -> bool:
        point = Point(settings, model.inputs, count)
        for instances in (_QUICK_LOOK, _LONG_LOOK):
            meter.expect(trials + instances, (trials + instances) * count)
            tallies.update(runner.fill({point: range(instances)}))
            if tallies[point].stored == expected * instances and fewest < count < most:
                break
        return 2 * tallies[point].stored > instances

    count = min(max(_FIRST_RUNG, fewest), most)
    is_rising = is_stored(count, True)
    while (rung := min(2 * count, most) if is_rising else max(count // 2, fewest)) != count:
        if is_stored(rung, is_rising) != is_rising:
            break
        count = rung
    else:
        # A mixed outcome at an end is worth more trials, unless they are at their dearest.
        if tallies[Point(settings, model.inputs, count)].stored == is_rising * _LONG_LOOK or count >= _LEAST_TOP:
            return Searched(tallies, is_rising)

    guess = math.sqrt(count * rung)
    axis = PatternCounts(model.inputs, min(round(16 * guess), most), fewest)
    planner = Planner(settings, axis, guess / model.inputs, 0.2)
    planner.take({Size(it.patterns, it.inputs): tally for it, tally in tallies.items()})
    spent = 0
    for budget in range(trials, _MOST_BUDGETS * trials + 1, trials):
        meter.expect(budget - spent, (budget - spent) * guess)
        while more := round_size(spent, budget):
            planner.record(runner.fill(planner.next_round(more)))
            spent += more
        # A small network that sticks in local minima has so gentle a transition that one budget may not place it.
        outcomes = [(size.items, it.stored, it.instances) for size, it in planner.tallies.items()]
        if not isinstance(fit_threshold(*zip(*outcomes, strict=True)), str):
            break
    return Searched({Point(settings, it.inputs, it.items): own for it, own in planner.tallies.items()}, None)


def in_other_units(model: Model, items: Quantity) -> tuple[tuple[Any, ...], Quantity | None]:
    """The load with the ends of its interval, and the bits per parameter."""
    loads, bits = zip(*map(model.loads, items), strict=True)
    return loads, Quantity(*bits) if model.parameters else None


def notes_on(model: Model) -> Iterator[str]:
    """What a reader must know of how it was counted and tried."""
    if model.parameters is None:
        yield "Its parameters are not known, so there is no load and no bits per parameter. Give them as parameters."
    if model.refused:
        yield (
            f"The model raised an exception on {model.refused} patterns, which were taken to be too few. "
            f"Up to {_STILL_FEW * model.refused}, a trial that it refused counts as not stored."
        )
