"""The results of `curve`, `spectrum` and `phase_diagram`."""

from collections.abc import Iterator
from typing import Any

from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.report.words import ABOVE_CEILING, flagged, listing, subject_of
from capacitas.text import grouped, with_error
from capacitas.theory.curves.phase_diagram import PhaseBoundaries, PhaseDiagram
from capacitas.theory.curves.results import Curve, CurvePoint, Transition
from capacitas.theory.curves.spectrum import Spectrum, SpectrumPoint
from capacitas.theory.method import Standing
from capacitas.theory.replica.replicated import APPROXIMATION_NOTE
from capacitas.theory.results import basis_of, printed_value

_EVENTS = {
    "rs-unstable": "the prevailing solution turns unstable, and is only an approximation from here on",
    "specialised-appears": "the specialised solution first exists",
    "phases-cross": "its log volume falls below the symmetric one's, and it takes over",
    "dominant-cells": "N_D reaches 0",
    "rs-capacity": "the branch of the exact equations ends, with q = 1",
}
_HEADINGS = {
    "q_star": "q*",
    "d_star": "d*",
    "log_volume": "log volume",
    "dominant_entropy": "N_D",
    "numerous_entropy": "N_R",
}
_SPECTRUM_HEADINGS = {"g": "g(r)", "size": "size w(r)", "entropy": "N", "q": "q", "q_star": "q*"}
_BOUNDARIES = {"specialised-appears": "spinodal", "phases-cross": "crossing", "dominant-cells": "N_D = 0"}
_BOUNDARIES_KEY = (
    "Loads are per weight. All but the ceiling are predictions. ± is numerical error.",
    "spinodal: the specialised phase first exists. crossing: it takes over from the permutation-symmetric one. "
    "N_D = 0: the dominant cells stop being exponentially many. These three are replica-symmetric.",
)
# These would only repeat in every row of the points.
_PROSE = ("notes", "references")


def curve_report(curve: Curve) -> Report:
    """CSV has the prevailing points, and JSON everything."""
    document = record_of(
        curve,
        without=["branches"],
        results=curve.points,
        other_branch=[point for point in curve.branches if not point.prevails],
        transitions=list(curve.transitions.values()),
    )
    tables = _curve_tables(curve)
    remarks = [*_remarks(curve), *(line for table in tables[1:] for line in table.text().splitlines())]
    blank, *rows = (row_of(curve, point, without=_PROSE) for point in (CurvePoint, *curve))
    return Report(tables, rows, document, remarks, blank)


def _cell(point: CurvePoint | SpectrumPoint, name: str) -> str:
    return "" if getattr(point, name) is None else with_error(getattr(point, name), point.errors[name])


def _curve_tables(curve: Curve) -> list[Table]:
    """The prevailing points, and then the transitions."""
    names = ["q", "q_star"] if curve.machine.is_tree else ["q", "c", "d", "q_star", "d_star"]
    names += ["log_volume", "dominant_entropy", "numerous_entropy"]
    names = [name for name in names if any(getattr(point, name) is not None for point in curve)]

    def row(point: CurvePoint) -> list[str]:
        numbers = (_cell(point, name) for name in names)
        warnings = flagged(
            approximate=curve.approximate, unstable=point.stable is False, above_ceiling=point.above_ceiling
        )
        return [f"{point.load:.12g}", point.phase, *numbers, warnings]

    standing = flagged(curve.standing, approximate=curve.approximate)
    points = Table(
        f"Replica-symmetric theory of the {listing(curve.machine)} ({standing})",
        ["load", "phase", *(_HEADINGS.get(name, name) for name in names), "warning"],
        [[row(point) for point in curve]],
        [*(_key(names) if curve else []), *_remarks(curve)],
    )
    events = [
        [it.name, with_error(it.load, it.error), flagged(approximate=curve.approximate, above_ceiling=it.above_ceiling)]
        for it in curve.transitions.values()
    ]
    if not events:
        return [points]
    meanings = [f"{name}: {_EVENTS[name]}." for name in curve.transitions]
    return [points, Table(f"Transitions ({standing})", ["event", "load per weight", "warning"], [events], meanings)]


def _key(names: list[str]) -> list[str]:
    meanings = {
        "q": "q: a unit's overlap with itself in two solutions.",
        "c": "c: the overlap of two units in one solution. d: their overlap in two solutions.",
        "q_star": "*: the same overlap, between two solutions in one cell.",
        "dominant_entropy": "N_D: ln of the number of cells that hold nearly all the volume. Below 0 there are none.",
        "numerous_entropy": "N_R: ln of the number of all cells.",
    }
    first = "load: patterns per weight. Log volume and entropies are per input. ± is numerical error."
    return [first, *(meaning for name, meaning in meanings.items() if name in names)]


def _remarks(curve: Curve) -> list[str]:
    """The notes, and the loads that have no point."""
    loads = grouped((it.reason, f"{it.load:.12g}") for it in curve.skipped)
    return [*curve.notes, *(f"No point at load {', '.join(each)}: {reason}." for reason, each in loads.items())]


def spectrum_report(found: Spectrum) -> Report:
    """A row for each power."""
    header, warning = ["r", *_SPECTRUM_HEADINGS.values(), "warning"], flagged(above_ceiling=found.above_ceiling)
    rows = [[f"{it.r:.12g}", *(_cell(it, name) for name in _SPECTRUM_HEADINGS), warning] for it in found.points]
    key = [
        "With n inputs, exp(n N) cells have the volume exp(-n w) and dominate the sum of V^r, which is exp(-n r g).",
        "r = 1 picks the cells that hold nearly all the volume, and r = 0 the most numerous. ± is numerical error.",
    ]
    if any(it.entropy < 0 for it in found.points):
        key.append("Where N is negative there are no such cells.")
    standing = flagged(found.standing, above_ceiling=found.above_ceiling)
    title = f"Cells of the {listing(found.machine)}, at load {found.load:.12g} ({standing})"
    records = [row_of(found, point, without=_PROSE) for point in found.points]
    table = Table(title, header, [rows], key).without_empty_columns()
    return Report([table], records, record_of(found, without=["points"], results=found.points))


def phase_diagram_report(found: PhaseDiagram) -> Report:
    """The table has a row for each width, and the CSV one for each transition, prediction and ceiling."""
    notes = list(_BOUNDARIES_KEY)
    if ceilings := [it.ceiling for it in found.widths if it.ceiling]:
        notes.append(f"ceiling: {basis_of(*ceilings)}.")
    if any(event.above_ceiling for it in found.widths for event in it.transitions.values()):
        notes.append(f"*: {ABOVE_CEILING}, where no solutions exist, whatever this theory says.")
    if any(it.approximate for it in found.widths):
        notes.append(f"reduced: {APPROXIMATION_NOTE}")
    title = f"Phases of the {subject_of(found.widths[0].machine)}"
    header = ["K", *_BOUNDARIES.values(), "equations", "1rsb", "ceiling"]
    table = Table(title, header, [list(map(_boundaries_row, found.widths))], notes)
    loads = [it for width in found.widths for it in _loads(width)]
    results = [record_of(load, **about) for load, about in loads]
    return Report([table], [row_of(load, **about) for load, about in loads], {"results": results})


def _loads(width: PhaseBoundaries) -> Iterator[tuple[Transition, dict[str, Any]]]:
    """Each number as a transition, with the fields that say what it is."""
    shared = ("machine", "approximate", "references")
    unproved = {"standing": Standing.PREDICTION, "evaluation": None, "unpublished": False}
    for event in width.transitions.values():
        yield event, unproved | {name: getattr(width, name) for name in shared}
    for it in filter(None, (width.prediction, width.ceiling)):
        load = Transition(it.method, it.per_weight, it.error, it.above_ceiling)
        yield load, {name: getattr(it, name) for name in (*unproved, *shared)}


def _boundaries_row(width: PhaseBoundaries) -> list[str]:
    events = [_boundary(width.transitions.get(name)) for name in _BOUNDARIES]
    limits = [
        flagged(printed_value(it), approximate=it.approximate, above_ceiling=it.above_ceiling) if it else ""
        for it in (width.prediction, width.ceiling)
    ]
    return [width.machine.width, *events, "reduced" if width.approximate else "exact", *limits]


def _boundary(event: Transition | None) -> str:
    return "" if event is None else with_error(event.load, event.error) + ("*" if event.above_ceiling else "")
