"""The results of `geometry`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING

from capacitas.numerics.estimate import Quantity
from capacitas.report.formats import Report, owned_notes
from capacitas.report.table import Table
from capacitas.representations.geometry.notes import mean_field_holds
from capacitas.representations.geometry.results import QUANTITIES, Geometry

if TYPE_CHECKING:
    from pandas import DataFrame

HEADINGS = dict(
    zip(QUANTITIES, ("capacity", "mean-field capacity", "radius", "dimension", "centre correlation"), strict=True)
)
_ALIGNMENTS = ("axis_alignment", "center_axis_alignment")
_SETTINGS = ("patterns", "inputs", "center", "decorrelate", "bias", "margin", "labelling", "seed")
_LEADING = (*QUANTITIES, "standing")


def report(layers: Mapping[str, Geometry], *, named: bool = True, per_class: bool = False) -> Report:
    """The report for geometries by their files' names, which the tables show if they are `named`."""
    document = {"results": [{"file": file, **_record(found)} for file, found in layers.items()]}
    rows = [{"file": file, **row} for file, found in layers.items() for row in _csv_rows(found, per_class)]
    titled = layers if named else {"": next(iter(layers.values()))}
    shown = [*tables(titled), _class_table(titled)] if per_class else tables(titled)
    remarks = owned_notes({file: found.notes for file, found in layers.items()})
    return Report(shown, rows, list(dict.fromkeys(name for row in rows for name in row)), document, remarks)


def tables(result: Geometry | Mapping[str, Geometry]) -> list[Table]:
    """The four panels' numbers, then the further ones. A lone result has no name."""
    layers = {str(name): it for name, it in result.items()} if isinstance(result, Mapping) else {"": result}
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


def frame(result: Geometry | Mapping[str, Geometry]) -> "DataFrame":
    """The rows of the CSV with those of each class, under their `layer` if there are several."""
    from pandas import DataFrame

    if isinstance(result, Geometry):
        return DataFrame(_csv_rows(result, per_class=True))
    return DataFrame({"layer": name, **row} for name, it in result.items() for row in _csv_rows(it, per_class=True))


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
    return [capacity, prediction if mean_field_holds(found) else f"if uncorrelated, {prediction}", *others]


def _places(value: float) -> int:
    return min(max(2 - math.floor(math.log10(value)), 0), 6) if 0 < value < math.inf else 0


def _cell(quantity: Quantity | None) -> str:
    if quantity is None:
        return "none"
    places, reach = _places(quantity.value), max(quantity.high - quantity.value, quantity.value - quantity.low)
    if not 0 < reach < math.inf:
        return _range(quantity)
    # Rounded up, so that the interval that is shown holds the one that was found.
    return f"{quantity.value:.{places}f} ± {math.ceil(reach * 10**places) / 10**places:.{places}f}"


def _range(quantity: Quantity | None) -> str:
    if quantity is None:
        return "none"
    places = _places(quantity.value)
    return " to ".join(dict.fromkeys(f"{end:.{places}f}" for end in (quantity.low, quantity.high)))


def _record(found: Geometry) -> dict[str, object]:
    record = {name: _plain(getattr(found, name)) for name in (*_LEADING, *(it.name for it in fields(found)))}
    return record | {"curve": [{"samples": count, **_record(it)} for count, it in found.curve.items()]}


def _plain(value: object) -> object:
    """As JSON can hold it, which has no infinity."""
    if isinstance(value, Geometry):
        return _record(value)
    if is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, Mapping):
        return {name: _plain(it) for name, it in value.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and math.isinf(value) else value


def _csv_rows(found: Geometry, per_class: bool) -> Iterator[dict[str, object]]:
    """One for the data, then one for each other part of the result. `part` says which."""
    settings = {name: getattr(found, name) for name in _SETTINGS}
    parts: list[tuple[str, dict[str, object], Mapping[str, object]]] = [
        (label, {}, vars(it)) for label, it in _with_null(found)
    ]
    if found.decorrelate:
        parts.append(("without-decorrelation", {"decorrelate": False}, vars(found.without_decorrelation)))
    parts += [(f"resampled-{kind}", {}, it) for kind, it in found.resampled.items()]
    for m, some in found.curve.items():
        sizes: dict[str, object] = {"samples": m, "patterns": some.patterns}
        parts += [("curve" if it is some else "curve-shuffled", sizes, vars(it)) for _, it in _with_null(some)]
    if per_class:
        parts += [("class", {"class": it.name, "samples": it.samples}, vars(it)) for it in found.classes]
    for part, own, values in parts:
        row: dict[str, object] = {"part": part, "class": None, "samples": None}
        for name in (*QUANTITIES, *_ALIGNMENTS):
            it = values.get(name)
            numbers = (it.value, it.low, it.high) if isinstance(it, Quantity) else (None, None, None)
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), numbers, strict=True))
        yield row | {name: values.get(name) for name in ("standing", "removed_directions")} | settings | own
