"""The result of `sweep`."""

from dataclasses import asdict

from capacitas.report.capacity import capacity_record, printed_standing
from capacitas.report.formats import Report
from capacitas.report.records import CODING, OPTIONS, RULE, fields_of, record_of
from capacitas.report.table import Table
from capacitas.report.thresholds import interval_cells, meanings_of
from capacitas.report.words import listing
from capacitas.text import rounded
from capacitas.theory.results import printed_value
from capacitas.trials.sweep.results import Extrapolation, Sweep, SweepPoint, Threshold


def report(sweep: Sweep) -> Report:
    """CSV has the points, and JSON everything."""
    first = ("machine", "hidden", "bias", "ensemble", "max_steps", "seed")
    columns = (*first, *fields_of(SweepPoint), *OPTIONS, *CODING, *RULE)
    ceiling = sweep.ceiling and capacity_record(sweep.ceiling, True)
    predicted = sweep.prediction and capacity_record(sweep.prediction, sweep.prediction == sweep.ceiling)
    document = {
        **record_of((*first, *OPTIONS), sweep),
        **{it: list(map(asdict, getattr(sweep, it))) for it in ("points", "thresholds", "extrapolations", "missed")},
        "theory": [it for it in ([ceiling] if predicted == ceiling else [predicted, ceiling]) if it],
        "bracket": {"reached": sweep.reached and asdict(sweep.reached), "predicted": predicted, "ceiling": ceiling},
        **record_of(("notes", *CODING, *RULE), sweep),
    }
    records = [record_of(columns, sweep, point) for point in sweep.points]
    return Report(tables(sweep), records, columns, document, [*_miss_remarks(sweep), *sweep.notes])


def tables(sweep: Sweep) -> list[Table]:
    """The points, the thresholds, and last the bracket."""
    return [_points(sweep), _thresholds(sweep), _bracket(sweep)]


def _points(sweep: Sweep) -> Table:
    groups: dict[tuple[str, int], list[list[str]]] = {}
    for it in sweep.points:
        cells = it.trainer, it.inputs, it.patterns, rounded(it.load), it.stored, it.impossible, it.undecided
        groups.setdefault((it.trainer, it.inputs), []).append([*map(str, cells), f"{it.low:.3f} to {it.high:.3f}"])
    return Table(
        f"Sweep of the {listing(sweep.machine, (sweep.coding_level, sweep.label_coding_level))}",
        ["trainer", "inputs", "patterns", "load", "stored", "impossible", "undecided", "chance stored (95%)"],
        list(groups.values()),
        [
            f"load: patterns per weight. Patterns are {sweep.ensemble}, with seed {sweep.seed}.",
            f"undecided: no weights were found in {sweep.max_steps} steps. That does not mean that there are none.",
        ],
    )


def _thresholds(sweep: Sweep) -> Table:
    rows = [[it.trainer, str(it.inputs), *_interval(it), it.standing] for it in sweep.thresholds]
    rows += [[it.trainer, "limit", *_interval(it), it.standing] for it in sweep.extrapolations]
    key = _miss_remarks(sweep)
    if sweep.extrapolations:
        key.insert(0, "limit: for many inputs. Its interval covers any shift from 1/√inputs to 1/inputs.")
    header = ["trainer", "inputs", "load", "95% interval", "standing"]
    return Table("Load at which half are stored", header, [rows], key)


def _miss_remarks(sweep: Sweep) -> list[str]:
    """A sentence for each size without a threshold."""
    return [f"No threshold for {it.trainer} at {it.inputs} inputs: {it.reason}." for it in sweep.missed]


def _bracket(sweep: Sweep) -> Table:
    reached, rows = sweep.reached, []
    if reached:
        value, interval = _interval(reached)
        source = f"{reached.trainer}, {reached.inputs} inputs"
        rows.append(["reached by training", f"{value} (95%: {interval})", reached.standing, source])
    for name, result in (("predicted", sweep.prediction), ("proved ceiling", sweep.ceiling)):
        if result:
            rows.append([name, printed_value(result), printed_standing(result), result.credit])
    caveats = ["The theory is for many inputs."] if sweep.prediction or sweep.ceiling else []
    key = [*meanings_of({it.standing for it in sweep.thresholds}), *caveats, *sweep.notes]
    return Table("The bracket", ["what", "per weight", "standing", "source"], [rows], key)


def _interval(result: Threshold | Extrapolation) -> tuple[str, str]:
    return interval_cells(result.load, result.low, result.high)
