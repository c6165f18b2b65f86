"""From the outcomes at each point to a `Sweep`: intervals, thresholds, their limit, and the theory beside them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from capacitas.model.machines import Machine
from capacitas.model.patterns import ENSEMBLES, Coding
from capacitas.theory.method import Standing
from capacitas.theory.prediction import best_prediction
from capacitas.theory.proved import ceiling, ceiling_on_binary_patterns
from capacitas.theory.results import Capacity
from capacitas.trials import statistics
from capacitas.trials.models.attempts import in_other_units, notes_on
from capacitas.trials.sweep.model_results import ModelPoint, ModelSweep, ModelThreshold
from capacitas.trials.sweep.results import Extrapolation, Miss, Reach, Sweep, SweepPoint, Threshold
from capacitas.trials.trial import Point, Settings

# The settings of each size, under the trainer's name as it was asked for: None for the best at each size.
Series = Mapping[tuple[str | None, int], Settings]
Tallies = dict[Point, statistics.Tally]

_NO_THEORY = "No theory is shown: it is for independent patterns and labels, and these come from your own function."
_ALL = (
    "it stored {0.stored} of {0.instances} instances of {0.patterns:,} patterns, where the search ends. Like nearest "
    "neighbours, it may never fail; to try more, give patterns"
)
_NONE = "it stored no instance of even {0.patterns} patterns"
_WIDE = "The interval is wide. More instances would narrow it."
_FEW = "it stored no more than half of the instances at any number of patterns, down to {0.patterns}"
_FOR_GAUSSIAN = "The prediction is that for Gaussian patterns."


def proved_ceiling(machine: Machine, ensemble: str, coding: Coding) -> Capacity | None:
    """The lowest for these patterns, if any is proved. The duality bounds are for Gaussian patterns only."""
    if ensemble not in ENSEMBLES:
        return None
    return ceiling(machine, coding) if ensemble == "gaussian" else ceiling_on_binary_patterns(machine, coding)


def summarise(series: Series, tallies: Tallies, bound: Capacity | None, remarks: list[str]) -> Sweep:
    """`remarks` are the notes of the store."""
    points, thresholds, limits, missed = [], [], [], []
    for asked in dict.fromkeys(name for name, _ in series):
        found = []
        for size, settings in ((size, it) for (name, size), it in series.items() if name == asked):
            own = [_point(point, tallies[point]) for point in _tried(tallies, settings, size)]
            points += own
            fit = statistics.fit_threshold(*zip(*((it.load, it.stored, it.instances) for it in own), strict=True))
            if isinstance(fit, str):
                missed.append(Miss(settings.trainer, size, fit))
            else:
                standing = Reach.LOWER_ESTIMATE if any(it.undecided for it in own) else Reach.ESTIMATE
                load, low, high = fit.load
                found.append(Threshold(settings.trainer, size, load, low, high, standing, fit.width, fit.link))
        thresholds += found
        if len(found) >= 3:
            limits.append(_extrapolation(found))

    prediction, notes = _theory(settings, bound)
    return Sweep(
        settings.machine,
        points=tuple(points),
        thresholds=tuple(thresholds),
        extrapolations=tuple(limits),
        missed=tuple(missed),
        prediction=prediction,
        ceiling=bound,
        max_steps=settings.max_steps,
        **_of_the_run(settings, [*notes, *remarks]),
    )


def summarise_model(
    series: Series, tallies: Tallies, ends: Mapping[int, bool | None], remarks: list[str]
) -> ModelSweep:
    """At a size where the search ran off an end, `ends` says whether it was the upper one."""
    points, thresholds, missed, notes = [], [], [], list[str]()
    for (_, size), settings in series.items():
        model, own = settings.model, []
        assert model
        for point in _tried(tallies, settings, size):
            count, tally = point.patterns, tallies[point]
            load, bits = model.loads(count)
            own.append(ModelPoint(model.name, size, count, load, *tally, *tally.limits, model.parameters, bits))
        points += own
        notes += notes_on(model)
        fit = statistics.fit_threshold(*zip(*((it.patterns, it.stored, it.instances) for it in own), strict=True))
        if ends.get(size) is not None:
            missed.append(Miss(model.name, size, _ALL.format(own[-1]) if ends[size] else _NONE.format(own[0])))
        elif isinstance(fit, str):
            is_at_fewest = size in ends and all(2 * it.stored <= it.instances for it in own)
            missed.append(Miss(model.name, size, _FEW.format(own[0]) if is_at_fewest else fit))
        else:
            (load, low, high), bits = in_other_units(model, fit.load)
            notes += [_WIDE] * (fit.load.high > 1.5 * fit.load.low)
            shape = Reach.LOWER_ESTIMATE, fit.width, fit.link
            thresholds.append(
                ModelThreshold(model.name, size, load, low, high, *shape, model.parameters, fit.load, bits)
            )
    assert model
    return ModelSweep(
        machine=None,
        points=tuple(points),
        thresholds=tuple(thresholds),
        extrapolations=(),
        missed=tuple(missed),
        prediction=None,
        ceiling=None,
        max_steps=None,
        model=model.name,
        classes=model.classes,
        **_of_the_run(settings, [*notes, *remarks]),
    )


def _tried(tallies: Tallies, settings: Settings, size: int) -> list[Point]:
    return sorted((it for it in tallies if it[:2] == (settings, size)), key=lambda it: it.patterns)


def _of_the_run(settings: Settings, notes: list[str]) -> dict[str, Any]:
    coding, is_custom = settings.coding, settings.ensemble not in ENSEMBLES
    return {
        "ensemble": settings.ensemble,
        "seed": settings.seed,
        "notes": tuple(dict.fromkeys(notes)),
        "coding_level": None if is_custom else coding.patterns,
        "label_coding_level": None if is_custom and coding.is_fair else coding.labels,
    }


def _theory(settings: Settings, bound: Capacity | None) -> tuple[Capacity | None, list[str]]:
    """The prediction with its notes, and what the theory lacks."""
    if settings.ensemble not in ENSEMBLES:
        return None, [_NO_THEORY]
    lacks = [] if bound else [f"No method proves a ceiling for this machine on these {settings.ensemble} patterns."]
    is_exact = bound and bound.standing == Standing.EXACT
    found = bound if bound and is_exact else best_prediction(settings.machine, settings.coding, "quick")
    if isinstance(found, str):
        return None, [f"No prediction: {found}.", *lacks]
    if settings.ensemble != "gaussian" and not is_exact:
        found = replace(found, standing=Standing.PREDICTION, notes=(*found.notes, _FOR_GAUSSIAN))
    return found, [*found.notes, *lacks]


def _point(point: Point, tally: statistics.Tally) -> SweepPoint:
    settings, inputs, patterns = point
    load = patterns / (inputs * settings.machine.weights_per_input)
    return SweepPoint(settings.trainer, inputs, patterns, load, *tally, *tally.limits)


def _extrapolation(thresholds: list[Threshold]) -> Extrapolation:
    limit, slope = statistics.extrapolate([it.inputs for it in thresholds], [it._quantity for it in thresholds])
    standing = Reach.ESTIMATE if all(it.standing == Reach.ESTIMATE for it in thresholds) else Reach.LOWER_ESTIMATE
    trainers = ", ".join(dict.fromkeys(it.trainer for it in thresholds))
    return Extrapolation(trainers, limit.value, limit.low, limit.high, standing, slope)
