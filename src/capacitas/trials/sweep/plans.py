"""Which trials a sweep runs, and what it makes of them: for a machine, and for a user's model."""

from collections import ChainMap
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from capacitas.checks import listed, one_of, positive_number, whole_number
from capacitas.errors import BadInputError
from capacitas.model.machines import Machine, Perceptron
from capacitas.model.patterns import MAX_ENTRIES, Coding, Draw, check_entries, ensemble_name, pattern_count
from capacitas.numerics.types import Floats
from capacitas.progress import Meter
from capacitas.training.driver import check_size
from capacitas.training.registry import TRAINERS, best_trainer, check_trainer
from capacitas.trials.models.attempts import most_patterns, searched
from capacitas.trials.models.learner import Learner
from capacitas.trials.models.probing import probed
from capacitas.trials.planner import round_size
from capacitas.trials.prior import prior_of
from capacitas.trials.runner import Runner
from capacitas.trials.sweep import design
from capacitas.trials.sweep.results import Sweep
from capacitas.trials.sweep.summary import Tallies, proved_ceiling, summarise, summarise_model
from capacitas.trials.trial import Point, Settings, digest

MAX_SIZES, MAX_POINTS = 100, 10_000
# So many equal instances in a row are taken to show that all are equal.
_MOST_REPEATS = 20


class Request(NamedTuple):
    """The arguments of `sweep` that decide its trials. The `settings` have no trainer yet."""

    settings: Settings
    inputs: Any
    loads: Any
    patterns: Any
    instances: int | None
    draw: Draw | None

    def counts(self, parameters: int | None, sizes: int, least: int = 1) -> list[int]:
        """The numbers of patterns that were asked for, at one of so many sizes. There are none for a search."""
        most = MAX_POINTS // sizes
        if self.loads is not None and self.patterns is not None:
            raise BadInputError("give either the loads or the numbers of patterns, and not both")
        if self.patterns is not None:
            given = listed("patterns", self.patterns, most=most)
            return sorted({whole_number("patterns", it, least=least, most=MAX_ENTRIES) for it in given})
        if self.loads is None:
            return []
        loads = [positive_number("load", it, most=1e9) for it in listed("loads", self.loads, most=most)]
        if parameters is None:
            raise BadInputError(
                "a load is per parameter, and this model's cannot be counted; give parameters, or patterns in place "
                "of loads"
            )
        return sorted({max(round(load * parameters), least) for load in loads})


class Plan:
    """The `series` has the settings of each trainer and size. Without a `grid` of points, the transition is sought."""

    instances: int

    def __init__(self) -> None:
        self.series: dict[tuple[str | None, int], Settings] = {}
        self.grid: list[Point] = []

    def work(self, point: Point) -> float:
        """The weight of a trial, for the time that is left."""
        return point.patterns

    def totals(self) -> tuple[int, float]:
        """The trials to come, and their work."""
        points = self.grid or design.LOADS_WORTH * [Point(it, size, 1) for (_, size), it in self.series.items()]
        return self.instances * len(points), self.instances * sum(map(self.work, points))


class MachinePlan(Plan):
    """The theory says where to look."""

    def __init__(self, request: Request, trainer: Any) -> None:
        super().__init__()
        settings, machine = request.settings, request.settings.machine
        check_size(machine, 1, machine.hidden if machine.is_tree else 1)
        inputs = design.default_sizes(machine) if request.inputs is None else request.inputs
        sizes = sorted({machine.checked_inputs(size) for size in listed("inputs", inputs, most=MAX_SIZES)})
        names: list[str | None] = [None]
        if trainer is not None:
            names = list(dict.fromkeys(one_of("trainer", it, TRAINERS) for it in listed("trainer", trainer, most=99)))
        self._bound = proved_ceiling(machine, settings.ensemble, settings.coding)
        self._prior = prior = prior_of(machine, settings.ensemble, settings.coding)
        for size in sizes:
            counts = request.counts(settings.parameters(size), len(sizes))
            most = counts[-1] if counts else design.most_patterns(machine, size, prior)
            _check_largest(machine, most, size, is_searched=not counts)
            for name in names:
                chosen = name or best_trainer(machine, most, size)
                check_trainer(chosen, machine, most, size)
                self.series[name, size] = own = replace(settings, trainer=chosen)
                self.grid += [Point(own, size, count) for count in counts]
            if request.draw is not None:
                patterns = most if counts else pattern_count(machine, size, prior.guess)
                _check_randomness(request.draw, Point(settings, size, patterns))
        self.instances = request.instances or design.default_instances(machine, sizes, settings.max_steps, prior)

    def work(self, point: Point) -> float:
        return design.step_cost(point.settings.machine, point.inputs, self._prior.guess)

    def search(self, runner: Runner, meter: Meter) -> Tallies:
        """All sizes and trainers take their rounds together, which keeps the workers busy."""
        planners = {(it, size): design.planner(it, size, self._prior) for (_, size), it in self.series.items()}
        spent = 0
        while count := round_size(spent, design.LOADS_WORTH * self.instances):
            tallies = runner.fill(dict(ChainMap(*(planner.next_round(count) for planner in planners.values()))))
            for planner in planners.values():
                planner.record(tallies)
            spent += count
        return {Point(*key, size.items): tally for key, it in planners.items() for size, tally in it.tallies.items()}

    def result(self, tallies: Tallies, remarks: list[str]) -> Sweep:
        """The thresholds, beside the theory."""
        return summarise(self.series, tallies, self._bound, remarks)


class ModelPlan(Plan):
    """Only trying says where to look. A model that `is_kept` in a store must be told from others."""

    def __init__(self, request: Request, learner: Learner, *, is_kept: bool) -> None:
        super().__init__()
        plain, draw = replace(request.settings, subject=Perceptron(), max_steps=0), request.draw
        if request.inputs is None:
            raise BadInputError("a model of your own needs its number of inputs, such as inputs=40")
        if plain.coding.labels != 0.5:
            raise BadInputError("a model's bits are counted for fair labels; give label_coding_level=0.5")
        sizes = sorted({plain.machine.checked_inputs(it) for it in listed("inputs", request.inputs, most=MAX_SIZES)})
        request.counts(1, len(sizes), least=2)
        for size in sizes:
            check_entries(2, size)
            if draw is not None:
                _check_randomness(draw, Point(plain, size, 32))
                if isinstance(draw(np.random.default_rng(0), 32, size), tuple):
                    raise BadInputError("a model's bits are counted for fair labels, so the ensemble must return none")

            def sample(count: int, size: int = size) -> Floats:
                return replace(plain, seed=0).instance(size, count, 0, draw)[0]

            data = f"{plain.ensemble} {plain.coding.patterns}" if is_kept else None
            model = probed(learner, sample, MAX_ENTRIES // size, data)
            self.series[None, size] = own = replace(plain, subject=model, trainer=model.name)
            for count in request.counts(model.parameters, len(sizes), least=2):
                check_entries(count, size)
                self.grid.append(Point(own, size, count))
        self.instances = request.instances or design.INSTANCES_OF_A_MODEL
        self._ends: dict[int, bool | None] = {}

    def search(self, runner: Runner, meter: Meter) -> Tallies:
        """One size at a time."""
        tallies: Tallies = {}
        for (_, size), settings in self.series.items():
            assert settings.model
            most, trials = most_patterns(settings.model), design.LOADS_WORTH * self.instances
            found, self._ends[size] = searched(runner, meter, settings, most, trials)
            tallies |= found
        return tallies

    def result(self, tallies: Tallies, remarks: list[str]) -> Sweep:
        """The thresholds in patterns and in bits."""
        return summarise_model(self.series, tallies, self._ends, remarks)


def check_sweep(
    machine: Machine,
    inputs: Any,
    loads: Any,
    ensemble: str,
    trainer: Any,
    coding_level: float = 0.5,
    label_coding_level: float | None = None,
) -> None:
    """Refuse what `sweep` would refuse of this machine, without running a trial."""
    coding = Coding.checked(coding_level, label_coding_level)
    MachinePlan(
        Request(Settings(machine, "", 1, ensemble_name(ensemble), 0, coding), inputs, loads, None, 1, None), trainer
    )


def _check_largest(machine: Machine, patterns: int, inputs: int, *, is_searched: bool) -> None:
    try:
        check_entries(patterns, inputs)
        check_size(machine, patterns, inputs)
    except BadInputError as failure:
        if not is_searched:
            raise
        raise BadInputError(
            f"{failure}. The search for the transition may go that far, unless you give loads"
        ) from None


def _check_randomness(draw: Draw, point: Point) -> None:
    """Refuse a function whose instances would not be independent draws, for which no interval would hold.

    One with a generator of its own would be copied to every worker, and give each the same patterns.
    """
    settings, inputs, patterns = point

    def fingerprint(instance: int) -> str:
        return digest(settings.instance(inputs, patterns, instance, draw))

    first = fingerprint(0)
    if fingerprint(0) != first:
        raise BadInputError(
            f"the ensemble {settings.ensemble} gave two different instances for one seed; it must take all its "
            "randomness from its first argument, rng, and not from np.random or a generator of its own"
        )
    if all(fingerprint(instance) == first for instance in range(1, _MOST_REPEATS)):
        raise BadInputError(
            f"the ensemble {settings.ensemble} gives the same patterns and labels for every seed; draw them with "
            "its first argument, rng, or use train for a single instance"
        )
