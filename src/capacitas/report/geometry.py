"""The results of `geometry`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from capacitas.numerics.estimate import Quantity
from capacitas.report.formats import Report, owned_notes
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.representations.geometry.results import QUANTITIES, Geometry
from capacitas.result import Result
from capacitas.text import rounded, with_interval

HEADINGS = dict(
    zip(QUANTITIES, ("capacity", "mean-field capacity", "radius", "dimension", "centre correlation"), strict=True)
)
_ALIGNMENTS = ("axis_alignment", "center_axis_alignment")
_SETTINGS = ("patterns", "inputs", "center", "decorrelate", "bias", "margin", "labelling", "seed")


def report(found: Geometry | Mapping[str, Geometry], *, named: bool = True, per_class: bool = False) -> Report:
    """The report of `cp.geometry`, or of geometries by their files' names, which the tables show if they are `named`.

    The command has a row for each class on request. A data frame always has them, and calls a name a `layer`.
    """
    layers = found if isinstance(found, Mapping) else {"": found}
    is_frame = isinstance(found, Result)
    rows = [
        {"layer" if is_frame else "file": name, **row} if layers is found else row
        for name, it in layers.items()
        for row in _rows(it, per_class or is_frame)
    ]
    titled = {str(name) if named else "": it for name, it in layers.items()}
    tables = [*_tables(titled), _class_table(titled)] if per_class else _tables(titled)
    document = {"results": [{"file": file, **_record(it)} for file, it in layers.items()]}
    return Report(tables, rows, document, owned_notes({name: it.notes for name, it in layers.items()}))


def _tables(layers: Mapping[str, Geometry]) -> list[Table]:
    """The four panels' numbers, then the further ones."""
    first = next(iter(layers.values()))
    key = [
        f"Conventions: {conventions(first)}.",
        "capacity: classes per input, with all correlations; an estimate. mean-field capacity: a "
        "prediction for uncorrelated classes, random labels and no bias. radius: in units of the centre's length.",
        "± gives a 95% interval for these very patterns; the centre correlation is exact for them.",
    ]
    if first.null:
        key.append("shuffled: the same patterns, dealt at random into classes of the same sizes.")
    key += owned_notes({name: found.notes for name, found in layers.items()})
    main = [[[name, label, *_cells(it)] for label, it in _with_null(found)] for name, found in layers.items()]
    shown = [_table("Capacity and geometry of the classes", ["classes", *HEADINGS.values()], main, key)]
    shown.append(_further_table(layers))
    if first.resampled:
        groups = [
            [[name, kind, *(_range(it[key]) for key in QUANTITIES)] for kind, it in found.resampled.items()]
            for name, found in layers.items()
        ]
        shown.append(_table("95% intervals for the mean over samples", ["of", *HEADINGS.values()], groups))
    if first.curve:
        groups = [
            [
                [name, str(m) if it is part else f"{m}, shuffled", *_cells(it)]
                for m, part in found.curve.items()
                for _, it in _with_null(part)
            ]
            for name, found in layers.items()
        ]
        shown.append(_table("With fewer samples of each class", ["samples", *HEADINGS.values()], groups))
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
    """Each row starts with its layer's name, which is left out if there is none."""
    if any(row[0] for group in groups for row in group):
        return Table(title, ["layer", *header], groups, footnotes)
    return Table(title, header, [[row[1:] for row in group] for group in groups], footnotes)


def _further_table(layers: Mapping[str, Geometry]) -> Table:
    header = ["patterns", "classes", "inputs", "axis alignment", "centre-axis alignment"]
    is_decorrelated = any(found.decorrelate for found in layers.values())
    rows = []
    for name, it in layers.items():
        row = [name, *map(str, (it.patterns, len(it.classes), it.inputs))]
        row += [_cell(getattr(it, alignment)) for alignment in _ALIGNMENTS]
        if is_decorrelated:
            row += [str(it.removed_directions), _cell(it.without_decorrelation.mean_field_capacity)]
        rows.append([row])
    if is_decorrelated:
        header += ["directions removed", "mean-field capacity with none"]
    return _table("Sizes and correlations", header, rows)


def _class_table(layers: Mapping[str, Geometry]) -> Table:
    keys = QUANTITIES[1:]
    groups = [
        [[name, str(it.name), str(it.samples), *(_cell(getattr(it, key)) for key in keys)] for it in found.classes]
        for name, found in layers.items()
    ]
    return _table("Each class", ["class", "samples", *map(HEADINGS.__getitem__, keys)], groups)


def _cells(found: Geometry) -> list[str]:
    capacity, prediction, *others = (_cell(getattr(found, name)) for name in QUANTITIES)
    return [capacity, f"if uncorrelated, {prediction}" if found.mean_field_agrees is False else prediction, *others]


def _places(value: float) -> int:
    return min(max(2 - math.floor(math.log10(value)), 0), 6) if 0 < value < math.inf else 0


def _cell(quantity: Quantity | None) -> str:
    """With a ± that holds the whole interval."""
    if quantity is None or not 0 < quantity.high - quantity.low < math.inf:
        return _range(quantity)
    places = _places(quantity.value)
    value = round(quantity.value, places)
    reach = max(quantity.high - value, value - quantity.low)
    return f"{rounded(value, places=places)} ± {rounded(reach, up=True, places=places)}"


def _range(quantity: Quantity | None) -> str:
    if quantity is None:
        return "none"
    value, interval = with_interval(quantity, _places(quantity.value))
    return interval or value


def _record(found: Geometry) -> dict[str, object]:
    """JSON has no numbers as keys, so the curve is a list."""
    curve = [{"samples": count, **_record(it)} for count, it in found.curve.items()]
    return record_of(found, null=found.null and _record(found.null), curve=curve)


def _rows(found: Geometry, per_class: bool) -> Iterator[dict[str, object]]:
    """One for the data, then one for each other part of the result. `part` says which."""
    settings = {name: getattr(found, name) for name in _SETTINGS}
    blank = {"part": None, "class": None, "samples": None} | row_of(Geometry, without=["notes"])

    def row(part: str, result: object, **given: Any) -> dict[str, object]:
        return blank | settings | {"part": part} | row_of(result, without=["notes"], **given)

    yield from (row(label, it) for label, it in _with_null(found))
    if found.decorrelate:
        yield row("without-decorrelation", found.without_decorrelation, decorrelate=False)
    yield from (row(f"resampled-{kind}", Geometry, **settings, **it) for kind, it in found.resampled.items())
    for count, some in found.curve.items():
        yield from (row("curve" if it is some else "curve-shuffled", it, samples=count) for _, it in _with_null(some))
    if per_class:
        yield from (row("class", it, **{"class": it.name}) for it in found.classes)
