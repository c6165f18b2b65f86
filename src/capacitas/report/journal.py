"""Brackets as a table for a journal: the numbers, marks for what they rest on, and one note."""

from collections.abc import Sequence

from capacitas.bracketing.results import Bracket
from capacitas.bracketing.sentence import conventions_of
from capacitas.report.scan import Scan
from capacitas.report.table import Table
from capacitas.text import with_interval
from capacitas.theory.method import Evaluation, Standing
from capacitas.theory.registry import method_named
from capacitas.theory.results import Capacity, printed_value

_DASH = "—"
_MARKS = {Evaluation.GRIDS: "†", Evaluation.SAMPLED: "‡"}
_MEANINGS = {
    "*": "Rests on an unpublished proof, which has not been reviewed.",
    "†": "Evaluated in floating point, and checked on two grids.",
    "‡": "Evaluated by sampling, with an allowance of four standard errors.",
}
_SIDES = {"Floor": "floor", "Prediction": "predicted", "Ceiling": "ceiling", "Published ceiling": "published_ceiling"}
_SYMBOLS = {"K": "𝐾", "inf": "∞"}


def journal_table(brackets: Sequence[Bracket], scan: Scan) -> Table:
    """Without the columns that have no number, and without the reasons for that."""
    cells = [_cells(it) for it in brackets]
    names = [name for name in cells[0] if any(it[name] != _DASH for it in cells)]
    if len(sizes := {it._weights for it in brackets if it.reached}) == 1:
        names.remove("Weights")
    header = [*(_SYMBOLS.get(it, it.capitalize()) for it in scan.columns), *names]
    rows = [
        [
            *(_SYMBOLS["inf"] if it == "inf" else it for it in scan.cells(found)),
            *(own[name].replace(" to ", "–") for name in names),
        ]
        for found, own in zip(brackets, cells, strict=True)
    ]
    shown = [side for it in brackets for name in _SIDES.values() if (side := getattr(it, name))]
    text = "".join(cell for own in cells for cell in own.values())
    marks = [f"{mark} {meaning}" for mark, meaning in _MEANINGS.items() if mark in text]
    return Table(
        f"Storage capacity of the {scan.subject(brackets[0].machine)}, in patterns per weight.",
        header,
        [rows],
        [" ".join(_note(brackets, sizes, shown)), *marks],
        sources=list(dict.fromkeys(it for side in shown for it in side.references)),
    )


def _cells(found: Bracket) -> dict[str, str]:
    floor, *others = ((name, _cell(getattr(found, side))) for name, side in _SIDES.items())
    trained = "{} ({})".format(*with_interval(found.reached._quantity)) if found.reached else _DASH
    return dict([floor, ("Trained", trained), ("Weights", str(found._weights or _DASH)), *others])


def _cell(result: Capacity | None) -> str:
    if result is None:
        return _DASH
    marks = "*" * result.unpublished + (_MARKS.get(result.evaluation, "") if result.evaluation else "")
    return "about " * result.approximate + printed_value(result) + marks + " (exact)" * (result.standing == "exact")


def _note(brackets: Sequence[Bracket], sizes: set[int], shown: Sequence[Capacity]) -> list[str]:
    conventions = conventions_of(*(it.machine for it in brackets))
    note = [f"The theory is for Gaussian patterns, fair labels and many inputs, with {conventions}."]
    if any(it.standing in (Standing.LOWER_BOUND, Standing.UPPER_BOUND) for it in shown):
        note.append("Floors and ceilings are bounds, rounded outwards, and enclosed in ball arithmetic unless marked.")
    if methods := dict.fromkeys(method_named(it.method).title for it in shown if it.standing == Standing.PREDICTION):
        note.append(f"Predictions are by the replica method ({', '.join(methods)}), and have no proof.")
    if sizes:
        size = "that many" if len(sizes) > 1 else min(sizes)
        note.append(
            f"Trained is the load at which a network with {size} weights stored half of all instances, "
            "with its 95% interval."
        )
    return [*note, *dict.fromkeys(remark for it in brackets for remark in it.notes)]
