"""The results of `geometry`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from capacitas.numerics.estimate import Quantity
from capacitas.report import differences as contrasts
from capacitas.report.differences import HEADINGS
from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.representations.geometry.differences import unmatched
from capacitas.representations.geometry.results import ALIGNMENTS, EFFECTIVE, QUANTITIES, Geometry, leaves
from capacitas.result import Result
from capacitas.text import abridged, grouped, rounded, with_interval

_SETTINGS = ("patterns", "inputs", "center", "decorrelate", "bias", "margin", "labelling", "seed", "time", "interval")
_UNLISTED = ("notes", "pairs")
_COVERED = {
    "trials": "± or a range is a 95% interval over samples of trials and random draws, for these neurons and classes.",
    "draws": "± or a range is a 95% interval over the random draws alone, for these very patterns. It is no test.",
}
# Each result, after the cells that name its layer and its time.
Keyed = Sequence[tuple[list[str], Geometry]]


def report(found: Any, *, named: bool = True, per_class: bool = False, differences: Sequence[Any] = ()) -> Report:
    """The report of `cp.geometry`, or of its results by their files' names, which the tables show if they are `named`.

    The command has a row for each class on request. A data frame always has them, and calls a name a `layer`.
    """
    each, is_frame = list(leaves(found)), isinstance(found, Result)
    has_names, column = any(name != "" for name, _ in each), "layer" if is_frame else "file"
    rows = [
        {column: name, **row} if has_names else row for name, it in each for row in _rows(it, per_class or is_frame)
    ]
    keyed = [([str(name) * named, "" if it.time is None else str(it.time)], it) for name, it in each]
    notes = list(dict.fromkeys([*_notes(each), *unmatched([it for _, it in each])]))
    tables = [*_tables(keyed, notes), *_pair_tables(keyed), *([_class_table(keyed)] if per_class else [])]
    layers = found if has_names else {"": found}
    document = {"results": [{"file": file, **_record(it)} for file, it in layers.items()]}
    if differences:
        compared = contrasts.report(differences)
        tables += compared.tables
        document |= compared.document
        notes += compared.remarks
        more = [{column: it["first"], "part": "difference", **it} for it in compared.rows]
        blank = dict.fromkeys([*rows[0], *more[0]])
        rows = [blank | it for it in (*rows, *more)]
    return Report(tables, rows, document, notes)


def _notes(each: Sequence[tuple[Any, Geometry]]) -> list[str]:
    """Each once, under the times of the bins that have it, unless all of a layer's do."""
    layers, found = grouped((str(name), it) for name, it in each), []
    for note in dict.fromkeys(note for _, it in each for note in it.notes):
        times = grouped((str(name), it.time) for name, it in each if note in it.notes)
        if all(len(own) == len(layers[name]) for name, own in times.items()):
            found.append(note if len(times) == len(layers) else f"{', '.join(times)}: {note}")
        else:
            places = (f"{f'{name} at' if len(layers) > 1 else 'At'} {abridged(own)}" for name, own in times.items())
            found.append(f"{'; '.join(places)}: {note}")
    return found


def _tables(layers: Keyed, notes: Sequence[str]) -> list[Table]:
    """The main numbers, then the further ones."""
    first = layers[0][1]
    key = [
        f"Conventions: {conventions(first)}.",
        "capacity: classes per input, with all correlations; an estimate. mean-field capacity: a "
        "prediction for uncorrelated classes, random labels and no bias. radius: in units of the centre's length.",
        *(text for kind, text in _COVERED.items() if any(it.interval == kind for _, it in layers)),
    ]
    if first.null:
        key.append(f"shuffled: the mean of {first.null.shuffles} deals of the patterns into classes of the same sizes.")

    def table(title: str, names: Sequence[str], footnotes: Sequence[str]) -> Table:
        groups = [[[*keys, label, *_cells(it, names)] for label, it in _with_null(found)] for keys, found in layers]
        return _table(title, ["classes", *map(HEADINGS.__getitem__, names)], groups, footnotes)

    shown = [
        table("Capacity and geometry of the classes", QUANTITIES, [*key, *notes]),
        table("Effective geometry", EFFECTIVE, ["capacity = utility × (1 + 1 / radius²) / dimension."]),
        _further_table(layers),
    ]
    names = (*QUANTITIES, *EFFECTIVE)
    headings = [HEADINGS[it] for it in names]
    if any(it.resampled for _, it in layers):
        groups = [
            [[*keys, kind, *(_range(it[name]) for name in names)] for kind, it in found.resampled.items()]
            for keys, found in layers
            if found.resampled
        ]
        shown.append(_table("95% intervals for the mean over samples", ["of", *headings], groups))
    if any(it.curve for _, it in layers):
        groups = [
            [
                [*keys, str(m) if it is part else f"{m}, shuffled", *_cells(it, names)]
                for m, part in found.curve.items()
                for _, it in _with_null(part)
            ]
            for keys, found in layers
            if found.curve
        ]
        shown.append(_table("With fewer samples of each class", ["samples", *headings], groups))
    return shown


def conventions(found: Geometry) -> str:
    """The choices on which other codes differ."""
    words = [
        "centred" if found.center else "not centred",
        "with a bias" if found.bias else "no bias",
        f"{found.labelling} labels",
        f"margin {found.margin:g}" if found.margin else "no margin",
        "centres decorrelated" if found.decorrelate else "centres not decorrelated",
    ]
    return ", ".join(words)


def _with_null(found: Geometry) -> list[tuple[str, Geometry]]:
    return [("given", found), ("shuffled", found.null)] if found.null else [("given", found)]


def _table(title: str, header: list[str], groups: list[list[list[str]]], footnotes: Sequence[str] = ()) -> Table:
    return Table(title, ["layer", "time", *header], groups, footnotes).without_empty_columns()


def _further_table(layers: Keyed) -> Table:
    header = ["patterns", "classes", "inputs", "subspace", "inseparable", *map(HEADINGS.__getitem__, ALIGNMENTS)]
    header += ["directions removed", "mean-field capacity with none"]
    rows = []
    for keys, it in layers:
        row = [*keys, *map(str, (it.patterns, len(it.classes), it.inputs))]
        row += [str(it.subspace) * (it.subspace < it.inputs), f"{it.inseparable} of {it.draws}" * bool(it.inseparable)]
        plain = [str(it.removed_directions), _cell(it.without_decorrelation.mean_field_capacity)]
        rows.append([[*row, *_cells(it, ALIGNMENTS), *(plain if it.decorrelate else ["", ""])]])
    return _table("Sizes and correlations", header, rows)


def _pair_tables(layers: Keyed) -> Iterator[Table]:
    for keys, found in layers:
        if found.pairs is not None:
            names = [str(it.name) for it in found.classes]
            cells = [[rounded(it, places=_places(it)) if it > 0 else "none" for it in row] for row in found.pairs]
            rows = [
                [name, *row[:own], "", *row[own + 1 :]]
                for own, (name, row) in enumerate(zip(names, cells, strict=True))
            ]
            yield Table(", ".join(filter(None, ["Capacity of each pair of classes", *keys])), ["", *names], [rows])


def _class_table(layers: Keyed) -> Table:
    names = QUANTITIES[1:]
    groups = [
        [[*keys, str(it.name), str(it.samples), *(_cell(getattr(it, name)) for name in names)] for it in found.classes]
        for keys, found in layers
    ]
    return _table("Each class", ["class", "samples", *map(HEADINGS.__getitem__, names)], groups)


def _cells(found: Geometry, names: Sequence[str]) -> list[str]:
    doubted = "mean_field_capacity" if found.mean_field_agrees is False else None
    return ["if uncorrelated, " * (name == doubted) + _cell(getattr(found, name)) for name in names]


def _places(value: float) -> int:
    return min(max(2 - math.floor(math.log10(value)), 0), 6) if 0 < value < math.inf else 0


def _cell(quantity: Quantity | None) -> str:
    """With a ± that holds the whole interval, unless that would make one side more than twice as long."""
    if quantity is None or not 0 < quantity.high - quantity.low < math.inf:
        return _range(quantity)
    places = _places(quantity.value)
    value = round(quantity.value, places)
    short, reach = sorted([quantity.high - value, value - quantity.low])
    if reach > 2 * (short + 10**-places):
        return "{} ({})".format(*with_interval(quantity, places))
    return f"{rounded(value, places=places)} ± {rounded(reach, up=True, places=places)}"


def _range(quantity: Quantity | None) -> str:
    if quantity is None:
        return "none"
    value, interval = with_interval(quantity, _places(quantity.value))
    return interval if interval and (quantity.low, quantity.high) != (0, math.inf) else value


def _record(found: Any) -> dict[str, object]:
    """JSON has no numbers as keys, so the bins and the curve are lists."""
    if isinstance(found, Mapping):
        return {"bins": list(map(_record, found.values()))}
    curve = [{"samples": count, **_record(it)} for count, it in found.curve.items()]
    pairs = None if found.pairs is None else [[it if it > 0 else None for it in row] for row in found.pairs.tolist()]
    return record_of(found, null=found.null and _record(found.null), curve=curve, pairs=pairs)


def _rows(found: Geometry, per_class: bool) -> Iterator[dict[str, object]]:
    """One for the data, then one for each other part of the result. `part` says which."""
    settings = {name: getattr(found, name) for name in _SETTINGS}
    blank = {"part": None, "class": None, "other_class": None, "samples": None} | row_of(Geometry, without=_UNLISTED)

    def row(part: str, result: object, **given: Any) -> dict[str, object]:
        return blank | settings | {"part": part} | row_of(result, without=_UNLISTED, **given | {"time": found.time})

    yield from (row(label, it) for label, it in _with_null(found))
    if found.decorrelate:
        yield row("without-decorrelation", found.without_decorrelation, decorrelate=False)
    yield from (
        row(f"resampled-{kind}", Geometry, **settings | {"interval": kind}, **it)
        for kind, it in found.resampled.items()
    )
    for count, some in found.curve.items():
        yield from (row("curve" if it is some else "curve-shuffled", it, samples=count) for _, it in _with_null(some))
    if found.pairs is not None:
        for (first, one), (second, other) in combinations(enumerate(found.classes), 2):
            capacity = float(found.pairs[first, second])
            cells = {"class": one.name, "other_class": other.name, "capacity": capacity if capacity > 0 else None}
            yield blank | settings | {"part": "pair", "interval": "none"} | cells
    if per_class:
        yield from (row("class", it, **{"class": it.name}) for it in found.classes)
