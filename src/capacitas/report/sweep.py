"""The result of `sweep`."""

from capacitas.report.capacity import printed_standing, source_of
from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.scan import Scan
from capacitas.report.table import Table
from capacitas.report.words import listing, meanings_of, miss_remarks
from capacitas.text import rounded, with_interval
from capacitas.theory.results import printed_value
from capacitas.trials.sweep.results import Sweep, Threshold

_LIMIT = "limit: for many inputs. Its interval covers any shift from 1/√inputs to 1/inputs."
_OF_THE_THEORY = {"": "per_weight"} | {f"_{it}": it for it in ("method", "standing", "evaluation", "unpublished")}


def report(sweep: Sweep | list[Sweep]) -> Report:
    """CSV has the points, and JSON everything."""
    if isinstance(sweep, list):
        return _scan_report(sweep)
    theory = {"predicted": sweep.prediction, "ceiling": sweep.ceiling}
    sides = {name: it and record_of(it, tightest=it == sweep.ceiling) for name, it in theory.items()}
    document = record_of(sweep, without=["prediction", "ceiling"], bracket={"reached": sweep.reached, **sides})
    document["theory"] = list({id(theory[name]): it for name, it in sides.items() if it}.values())
    rows = [row_of(sweep, point, without=["notes"]) for point in sweep.points]
    tables = [_points(sweep), _thresholds(sweep), _bracket(sweep)]
    return Report(tables, rows, document, [*miss_remarks(sweep), *sweep.notes])


def _scan_report(sweeps: list[Sweep]) -> Report:
    """For several machines. The table and the CSV have a row for each trainer and size, with the theory beside it."""
    scan, first, groups, rows = Scan(sweeps), sweeps[0], [], []
    for sweep in sweeps:
        theory = {"predicted": sweep.prediction, "ceiling": sweep.ceiling}
        sides = {
            side + ending: it and getattr(it, name)
            for side, it in theory.items()
            for ending, name in _OF_THE_THEORY.items()
        }
        cells = [f"{printed_value(it)} ({printed_standing(it)})" if it else "none" for it in theory.values()]
        thresholds, group = {(it.trainer, it.inputs): it for it in sweep.thresholds}, []
        for trainer, inputs in dict.fromkeys((it.trainer, it.inputs) for it in sweep.points):
            found = thresholds.get((trainer, inputs))
            figures = [*with_interval(found._quantity), found.standing] if found else ["none", "", ""]
            group.append([*scan.cells(sweep), trainer, str(inputs), *figures, *cells])
            rows.append(row_of(sweep, found or Threshold, without=["notes"], trainer=trainer, inputs=inputs, **sides))
        for it in sweep.extrapolations:
            group.append([*scan.cells(sweep), it.trainer, "limit", *with_interval(it._quantity), it.standing, *cells])
        groups.append(group)
    noted = [(note, it) for it in sweeps for note in dict.fromkeys([*miss_remarks(it), *it.notes])]
    remarks = [f"Note{where}: {note}" for note, where in scan.where(noted, len(sweeps)).items()]
    sources = []
    for side in ("prediction", "ceiling"):
        named = [(source_of(getattr(it, side)), it) for it in sweeps if getattr(it, side)]
        sources += [f"The {side}{where} is from {name}." for name, where in scan.where(named, len(sweeps)).items()]
    key = [
        f"load: patterns per weight. Patterns are {first.ensemble}, with seed {first.seed}, and a trial has "
        f"{first.max_steps} steps. The theory is for many inputs.",
        *[_LIMIT] * any(it.extrapolations for it in sweeps),
        *meanings_of({it.standing for sweep in sweeps for it in sweep.thresholds}),
    ]
    subject = scan.subject(first.machine, (first.coding_level, first.label_coding_level))
    header = [*scan.columns, "trainer", "inputs", "load", "95% interval", "standing", "predicted", "ceiling"]
    table = Table(f"Load at which half are stored, for the {subject}", header, groups, [*key, *sources, *remarks])
    return Report([table], rows, {"results": [report(it).document for it in sweeps]}, remarks)


def _points(sweep: Sweep) -> Table:
    groups: dict[tuple[str, int], list[list[str]]] = {}
    for it in sweep.points:
        cells = it.trainer, it.inputs, it.patterns, rounded(it.load), it.stored, it.impossible, it.undecided
        _, chance = with_interval((it.stored / it.instances, it.low, it.high), places=3)
        groups.setdefault((it.trainer, it.inputs), []).append([*map(str, cells), chance])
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
    rows = [[it.trainer, str(it.inputs), *with_interval(it._quantity), it.standing] for it in sweep.thresholds]
    rows += [[it.trainer, "limit", *with_interval(it._quantity), it.standing] for it in sweep.extrapolations]
    key = [*[_LIMIT] * bool(sweep.extrapolations), *miss_remarks(sweep)]
    header = ["trainer", "inputs", "load", "95% interval", "standing"]
    return Table("Load at which half are stored", header, [rows], key)


def _bracket(sweep: Sweep) -> Table:
    reached, rows = sweep.reached, []
    if reached:
        value, interval = with_interval(reached._quantity)
        source = f"{reached.trainer}, {reached.inputs} inputs"
        rows.append(["reached by training", f"{value} (95%: {interval})", reached.standing, source])
    for name, result in (("predicted", sweep.prediction), ("ceiling", sweep.ceiling)):
        if result:
            rows.append([name, printed_value(result), printed_standing(result), source_of(result)])
    caveats = ["The theory is for many inputs."] if sweep.prediction or sweep.ceiling else []
    key = [*meanings_of({it.standing for it in sweep.thresholds}), *caveats, *sweep.notes]
    return Table("The bracket", ["what", "per weight", "standing", "source"], [rows], key)
