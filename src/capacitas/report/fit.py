"""The result of `train`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from capacitas.checks import shown
from capacitas.model.patterns import Coding
from capacitas.report.formats import Report
from capacitas.report.records import CODING, OPTIONS, RULE, record_of
from capacitas.report.table import Table
from capacitas.report.words import coding_words
from capacitas.text import abridged, rounded
from capacitas.training.certificates import Enumeration, PatternNote, Refutation
from capacitas.training.fit import Fit, Outcome

if TYPE_CHECKING:
    from capacitas.data.dataset import Dataset

_FIRST = (
    *("machine", "hidden", "bias", "ensemble", "seed", "outcome", "errors", "patterns", "inputs", "load"),
    *("trainer", "steps", "seconds", "certified", "notes"),
)
_LAST = (*OPTIONS, "tolerance", *CODING, *RULE)
_MEANINGS = {
    Outcome.STORED: "the weights found give every pattern its label, rechecked in float64.",
    Outcome.IMPOSSIBLE: "no weights store these patterns, and a certificate shows it.",
    Outcome.UNDECIDED: "no weights were found. That does not mean that there are none.",
}


def tables(fit: Fit) -> list[Table]:
    """One row."""
    header = ["outcome", "errors", "patterns", "inputs", "load", "trainer", "steps"]
    row = [fit.outcome, fit.errors, fit.patterns, fit.inputs, rounded(fit.load), fit.trainer, fit.steps]
    footnotes = [f"{fit.outcome}: {_MEANINGS[fit.outcome]}"]
    if fit.machine.margin:
        footnotes.append("Each pattern counts as right only with the margin.")
    if fit.certified:
        footnotes.append("The verdict is proved, with all rounding errors accounted for.")
    footnotes += [*fit.notes, "load: patterns per weight. errors: patterns that the best weights seen get wrong."]
    return [Table(f"Training the {fit.machine.described}", header, [[list(map(str, row))]], footnotes)]


def report(fit: Fit, *, dataset: "Dataset | None" = None, **origin: Any) -> Report:
    """The report for random patterns, or for a file's."""
    if dataset is None:
        return _random_report(fit, **origin)
    return _file_report(fit, dataset=dataset, **origin).with_readings({dataset.source: dataset.assumptions()})


def _random_report(
    fit: Fit, seed: int, ensemble: str, coding_level: float = 0.5, label_coding_level: float | None = None
) -> Report:
    """The report for patterns from `random_patterns`."""
    coding = Coding.checked(coding_level, label_coding_level)
    levels = dict(zip(CODING, coding, strict=True))
    record = record_of(
        (*_FIRST, "certificate", *_LAST), fit, ensemble=ensemble, seed=seed, certificate=_certificate(fit), **levels
    )
    drawn = ", ".join([f"The patterns are random and {ensemble}", *coding_words(coding), f"from seed {seed}."])
    return Report(tables(replace(fit, notes=(*fit.notes, drawn))), [record], (*_FIRST, *_LAST), record)


def _file_report(fit: Fit, seed: int, dataset: "Dataset", positive: str | None) -> Report:
    """The report for a file's patterns, which are called by their numbers in the file."""
    chosen = dataset.positive_label(positive)
    rows = tuple(dataset.rows[list(fit.conflicting)].tolist())
    unit = "row" if dataset.orientation == "rows" else "column"
    notes = [f"The label {shown(chosen)} is +1, and any other is -1."]
    notes += (it.renumbered(unit, dataset.rows) if isinstance(it, PatternNote) else it for it in fit.notes)
    if rows:
        units = dataset.orientation if len(rows) > 1 else unit
        notes.append(f"Already impossible to store by themselves: {units} {abridged(rows, 30)} of {dataset.source}.")
        if fit.machine.hidden == 1 and not fit.machine.bias:
            notes.append("Without a bias the boundary passes through the origin; --bias frees it.")
    fit = replace(fit, notes=tuple(notes))
    in_csv = {"file": dataset.source, "positive": chosen, "conflicting_rows": rows}
    added = in_csv | {"weights": fit.weights.tolist(), "biases": fit.biases.tolist(), "data": dataset.record()}
    given = {"seed": seed, "certificate": _certificate(fit), **dict.fromkeys(("ensemble", *CODING)), **added}
    record = record_of((*_FIRST, "certificate", *added, *_LAST), fit, **given)
    return Report(tables(fit), [record], (*_FIRST, *in_csv, *_LAST), record)


def _certificate(fit: Fit) -> object:
    """Gordan's weights in full. A refutation can run to millions of conflicts, so it is only summarised."""
    if isinstance(fit.certificate, Enumeration):
        return {"choices": fit.certificate.choices, "patterns": fit.certificate.patterns}
    if isinstance(fit.certificate, Refutation):
        return {"conflicts": len(fit.certificate), "patterns": fit.certificate.patterns}
    return None if fit.certificate is None else fit.certificate.tolist()
