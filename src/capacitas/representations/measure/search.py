"""Running a measurement's trials until they are enough, and summing them up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from capacitas.numerics.estimate import Quantity
from capacitas.progress import metered
from capacitas.representations.measure.crossing import Crossing, crossing
from capacitas.representations.measure.draws import MOST_ENUMERATED, Draws, Kind, dichotomies
from capacitas.representations.measure.results import MeasurePoint
from capacitas.representations.measure.sizes import SUBSAMPLING, Sizes
from capacitas.theory.proved import ceiling
from capacitas.trials.planner import Planner, Size
from capacitas.trials.prior import prior_of
from capacitas.trials.runner import Runner
from capacitas.trials.statistics import Tally
from capacitas.trials.store import Store
from capacitas.trials.sweep.results import Reach
from capacitas.trials.trial import Settings
from capacitas.trials.workers import Workers

FEWEST_TRIALS = 10
# By default, trials go on until one of these is reached: their number, their operations, or the relative half-width.
_USUAL_TRIALS, _USUAL_COST, _FINE_ENOUGH = 400, 1e12, 0.012
# However costly they are, they go on to this half-width or to this number.
_COARSEST, _MOST_COSTLY_TRIALS = 0.04, 60
# Few items or inputs give a gentle transition. Past this half-width, trials go on up to this number.
_TOO_COARSE, _MOST_TRIALS = 0.1, 1600
_NULL_SHARE, _FINE_ENOUGH_FOR_A_NULL = 0.4, 0.02
# Up to this share of undecided trials may be folded into the interval.
_FEW_UNDECIDED = 0.05
# In operations. Cheap trials go in rounds of at least this much, since planning a round is work too.
_SMALLEST_ROUND = 3e8


class Searched(NamedTuple):
    """What a search found."""

    sizes: Sizes
    crossing: Crossing
    per_weight: Quantity
    standing: Reach
    points: tuple[MeasurePoint, ...]


@dataclass(frozen=True)
class Search:
    """What the data and their nulls share in one measurement. With `trials`, each gets exactly that many."""

    draws: Draws
    settings: Settings
    store: Store
    workers: Workers
    trials: int | None
    method: str | None = None

    def transition(self, kind: Kind) -> Searched:
        """Find the transition for the data, or for one of their nulls."""
        items, units = self.draws.items, len(self.draws.items.blocks)
        useful = items.inputs if kind == Kind.GAUSSIAN_POINTS else units * max(block.width for block in items.blocks)
        useful = min(useful, items.inputs)
        fewest = useful if self.method == SUBSAMPLING else units
        sizes = Sizes(self.draws.count(kind), useful, fewest, items.inputs, self.method, items.is_confined)
        tallies = self._tallies(kind, sizes)
        found = crossing(sizes, tallies)
        load, standing = _labelled(sizes, found, tallies)
        is_cut_short = useful < items.inputs and any(block.found.fades for block in items.blocks)
        if is_cut_short and standing == Reach.ESTIMATE and not sizes.is_projected(found.load.low):
            standing = Reach.LOWER_ESTIMATE
        points = (self._point(sizes, size, tally) for size, tally in tallies.items())
        per_weight = Quantity(*(value / self.settings.machine.weights_per_input for value in load))
        return Searched(sizes, found, per_weight, standing, tuple(sorted(points, key=lambda point: point.load)))

    def _tallies(self, kind: Kind, sizes: Sizes) -> dict[Size, Tally]:
        settings = replace(self.settings, ensemble=str(self.draws.ensemble(kind)))
        share, fine_enough = (1, _FINE_ENOUGH) if kind == Kind.DATA else (_NULL_SHARE, _FINE_ENOUGH_FOR_A_NULL)
        most, budget = self.trials or round(share * _USUAL_TRIALS), share * _USUAL_COST
        planner, cost, cost_of_one = Planner(settings, sizes, *self._guess(kind, sizes)), 0.0, math.inf
        with metered("trials" if kind == Kind.DATA else "trials of the null", most, 0) as meter:
            runner = Runner(self.store, self.workers, meter, self.draws.cost)
            while (spent := planner.spent) < most:
                if self.trials is None and spent >= FEWEST_TRIALS:
                    half_width, has_many = planner.half_width, spent >= _MOST_COSTLY_TRIALS
                    has_enough = spent >= share * _MOST_COSTLY_TRIALS
                    is_spent = cost >= budget and (half_width <= _COARSEST or has_enough)
                    is_done = is_spent or (half_width <= fine_enough and has_enough)
                    if is_done and (has_many or _has_both_limits(sizes, planner.tallies)):
                        break
                count = min(max(spent // 4, round(_SMALLEST_ROUND / cost_of_one), 2), most - spent)
                wanted = planner.next_round(count)
                cost_of_one = sum(self.draws.cost(point) * len(it) for point, it in wanted.items()) / count
                affordable = most if self.trials else max(round((budget - cost) / cost_of_one), count)
                to_come = min(most - spent, affordable)
                meter.expect(to_come, to_come * cost_of_one)
                planner.record(runner.fill(wanted))
                cost += count * cost_of_one
                if self.trials is None and kind == Kind.DATA and planner.spent == most < _MOST_TRIALS:
                    value, low, high = crossing(sizes, planner.tallies).load
                    most += _USUAL_TRIALS * (low > 0 and 2 * _TOO_COARSE * value < high - low < math.inf)
        return planner.tallies

    def _guess(self, kind: Kind, sizes: Sizes) -> tuple[float, float]:
        """Where to start, in items per input that matters, and the uncertainty in its logarithm."""
        machine, group_size = self.settings.machine, self.draws.items.patterns / sizes.items
        prior, bound = prior_of(machine), ceiling(machine)
        # A convex machine reaches its ceiling.
        guess, uncertainty = (
            (bound.per_weight, 0.03) if bound and machine.is_convex else (prior.guess, prior.uncertainty)
        )
        load = guess * machine.weights_per_input / group_size
        if kind == Kind.DATA and group_size > 1:
            return load * math.sqrt(group_size), math.log(2 * group_size) / 2
        return load, uncertainty

    def _point(self, sizes: Sizes, size: Size, tally: Tally) -> MeasurePoint:
        machine = self.settings.machine
        enumerated = size.items <= MOST_ENUMERATED and tally.instances >= dichotomies(machine, size.items)
        load = sizes.declared_load(size.load) / machine.weights_per_input
        return MeasurePoint(size.items, sizes.declared_inputs(size), load, *tally, *tally.limits, enumerated)


def _has_both_limits(sizes: Sizes, tallies: Mapping[Size, Tally]) -> bool:
    _, low, high = crossing(sizes, tallies).load
    return low > 0 and math.isfinite(high)


def _labelled(sizes: Sizes, found: Crossing, tallies: Mapping[Size, Tally]) -> tuple[Quantity, Reach]:
    """The load per declared input, and its standing. Past an end of the sizes the figure is that end."""
    if found.load.low >= sizes.highest_load:
        is_open = sizes.method != SUBSAMPLING and not sizes.confined
        limit = sizes.highest_load if is_open else sizes.declared_load(sizes.highest_load)
        return Quantity(limit, limit, math.inf), Reach.UNRESOLVED
    load, undecided = found.load, sum(it.undecided for it in tallies.values())
    # The most that the capacity can be is what it would be if every undecided trial could be stored.
    unrefuted = {size: Tally(it.stored + it.undecided, it.impossible) for size, it in tallies.items()}
    if load.high <= sizes.lowest_load:
        limit = sizes.declared_load(sizes.lowest_load)
        # Only proofs can put a limit on the capacity. A trainer that gives up shows nothing.
        if crossing(sizes, unrefuted).load.high <= sizes.lowest_load:
            return Quantity(limit, 0.0, limit), Reach.UNRESOLVED
        return Quantity(0.0, 0.0, limit), Reach.LOWER_ESTIMATE
    standing = Reach.LOWER_ESTIMATE if undecided else Reach.ESTIMATE
    if 0 < undecided <= _FEW_UNDECIDED * sum(it.instances for it in tallies.values()):
        most = crossing(sizes, unrefuted).load
        if most.value <= load.high and sizes.method_at(most.high) == sizes.method_at(load.high):
            load, standing = replace(load, high=max(load.high, most.high)), Reach.ESTIMATE
    if sizes.method == SUBSAMPLING and load.high > sizes.highest_load:
        load = Quantity(min(load.value, sizes.highest_load), load.low, math.inf)
    return Quantity(*map(sizes.declared_load, load)), standing
