"""What `sweep` and `measure` found for a user's model. Every format says that it is a lower estimate."""

import math

from capacitas.numerics.estimate import Quantity
from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.report.words import coding_words, meanings_of, miss_remarks
from capacitas.representations.measure.results import ModelMeasurement
from capacitas.text import as_limit, rounded, with_interval
from capacitas.trials.sweep.model_results import ModelSweep, ModelThreshold
from capacitas.trials.sweep.results import Reach

MEANING = "a lower estimate for this model and its training"
_STANDING = f"lower-estimate: this is {MEANING}. Other training may store more."
_FOR_MACHINES = ("machine", "max_steps", "prediction", "ceiling", "extrapolations", "rank", "cone_draws")
_THRESHOLD = ("patterns", "bits_per_parameter", "load", "low", "high")


def title_of(found: ModelSweep | ModelMeasurement) -> str:
    """The model, with its classes if they are more than two."""
    return found.model if found.classes == 2 else f"{found.model}, {found.classes} classes"


def figure_of(number: Quantity, standing: str | None, places: int | None = None) -> tuple[str, str]:
    """A value and its interval, or else its limit."""
    return (as_limit(number), "") if standing == Reach.UNRESOLVED else with_interval(number, places)


def sweep_report(sweep: ModelSweep) -> Report:
    """Each row of the CSV is a point, with the threshold of its size."""
    rows, thresholds = [], {it.inputs: it for it in sweep.thresholds}
    reasons = {it.inputs: it.reason for it in sweep.missed}
    for point in sweep.points:
        own = row_of(thresholds.get(point.inputs, ModelThreshold))
        figures = {f"threshold_{name}": it for name, it in own.items() if name.startswith(_THRESHOLD)}
        words = {"standing": Reach.LOWER_ESTIMATE, "meaning": MEANING, "no_threshold": reasons.get(point.inputs)}
        rows.append(row_of(sweep, point, without=["notes", "trainer", *_FOR_MACHINES], **figures, **words))
    document = record_of(sweep, without=_FOR_MACHINES, reached=sweep.reached, meaning=MEANING)
    return Report([_points(sweep), _thresholds(sweep)], rows, document, [*miss_remarks(sweep), *sweep.notes])


def _points(sweep: ModelSweep) -> Table:
    groups: dict[int, list[list[str]]] = {}
    for it in sweep.points:
        load = "" if it.load is None else rounded(it.load)
        _, chance = with_interval((it.stored / it.instances, it.low, it.high), places=3)
        groups.setdefault(it.inputs, []).append(
            [*map(str, (it.inputs, it.patterns, load, it.stored, it.undecided)), chance]
        )
    title = ", ".join([f"Sweep of {title_of(sweep)}", *coding_words((sweep.coding_level, None))])
    key = [
        f"Patterns are {sweep.ensemble}, with seed {sweep.seed}.",
        "undecided: the trained model got some label wrong. That does not mean that no training could succeed.",
    ]
    header = ["inputs", "patterns", "per parameter", "stored", "undecided", "chance stored (95%)"]
    return Table(title, header, list(groups.values()), key).without_empty_columns()


def _thresholds(sweep: ModelSweep) -> Table:
    rows = [
        [str(it.inputs), *_cells(it.parameters, it.patterns, it.bits_per_parameter, it.standing)]
        for it in sweep.thresholds
    ]
    key = [_STANDING, *_bits(sweep, "pattern", any(it.parameters for it in sweep.thresholds))] if rows else []
    title = f"Where {title_of(sweep)} stores half of the instances"
    notes = [*key, *miss_remarks(sweep), *sweep.notes]
    return Table(title, ["inputs", *_header("patterns")], [rows], notes).without_empty_columns()


def measurement_report(found: ModelMeasurement) -> Report:
    """A row for the data, and one for their null."""
    rows = [["yours", *_cells(found.parameters, found.items, found.bits_per_parameter, found.standing)]]
    if found.null_items:
        rows.append(
            ["null", *_cells(found.parameters, found.null_items, found.null_bits_per_parameter, found.null_standing)]
        )
    key = [
        f"{found.counted}: the number at which half of all labellings were stored. The interval is for these very "
        "patterns; another sample of them would differ.",
        _STANDING,
        *meanings_of({found.standing, found.null_standing} & {Reach.UNRESOLVED}),
        *_bits(found, found.counted[:-1], bool(found.parameters)),
    ]
    title = f"What {title_of(found)} stores of these {found.patterns:,} patterns of {found.inputs:,} inputs"
    table = Table(title, ["data", *_header(found.counted)], [rows], [*key, *found.notes]).without_empty_columns()
    document = record_of(found, without=_FOR_MACHINES, meaning=MEANING)
    return Report([table], [row_of(found, without=_FOR_MACHINES, meaning=MEANING)], document)


def _header(counted: str) -> list[str]:
    return ["parameters", counted, "95% interval", "bits per parameter", "95% interval", "standing"]


def _cells(parameters: int | None, items: Quantity, bits: Quantity | None, standing: str | None) -> list[str]:
    in_bits = figure_of(bits, standing) if bits else ("", "")
    return [str(parameters or "unknown"), *figure_of(items, standing, places=1), *in_bits, str(standing)]


def _bits(found: ModelSweep | ModelMeasurement, item: str, are_shown: bool) -> list[str]:
    bits = f"{math.log2(found.classes):.4g}"
    return [f"bits per parameter: each {item} counts {bits}, the logarithm to base 2 of the classes."] * are_shown
