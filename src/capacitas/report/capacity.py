"""The results of `capacity`, `survey` and `methods`."""

from collections.abc import Iterable, Sequence

from capacitas.model.machines import Machine
from capacitas.model.relatives import normal_form
from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.scan import Case, Scan
from capacitas.report.selection import agreeing, drawn, shown
from capacitas.report.spelling import Cited
from capacitas.report.table import Table
from capacitas.report.words import ABOVE_CEILING, BELOW_FLOOR, flagged
from capacitas.text import grouped
from capacitas.theory.catalogue import Methods
from capacitas.theory.method import Caveat, Evaluation, Standing
from capacitas.theory.registry import method_named
from capacitas.theory.results import Capacity, Skipped, Survey, basis_of, printed_value

_MEANINGS = {
    Standing.EXACT: "exact: the capacity itself.",
    Standing.UPPER_BOUND: "upper-bound: a ceiling, rounded up. The capacity may be lower.",
    Standing.LOWER_BOUND: "lower-bound: a floor, rounded down. The capacity may be higher.",
    Standing.PREDICTION: "prediction: a result of the replica method, without proof. ± is its numerical error.",
    Standing.ASYMPTOTIC: "asymptotic: a law for K tending to infinity. It is not a value for this K.",
}
_EVALUATIONS = {
    Evaluation.ENCLOSED: "enclosed: the number is rational, or was enclosed in ball arithmetic.",
    Evaluation.GRIDS: "grids: it was checked on two grids in floating point, and its estimated error is allowed for.",
    Evaluation.SAMPLED: "sampled: it is a mean over a sample, and four standard errors are allowed for.",
}
_TIGHTEST_MARKS = {True: "yes", False: "", None: "unknown"}
_HEADER = ("method", "per weight", "per input", "standing", "tightest", "proof", "method from")
_MOST_REPEATS = 3


def report(found: Capacity | Survey | list[Survey], *, explain: bool = False) -> Report:
    """The report for one kind of machine or a scan of it. A single result comes with all its notes."""
    if isinstance(found, Capacity):
        return report(Survey(found.machine, (found,)), explain=True)
    surveys, how = (found, "--explain") if isinstance(found, list) else ([found], "print(survey.explain())")
    marked = [(it, survey.is_tightest(it)) for survey in surveys for it in survey.results]
    skipped = [entry for survey in surveys for entry in survey.skipped]
    return Report(
        _tables(surveys, explain, how),
        [row_of(it, tightest=mark) for it, mark in marked],
        record_of(results=[record_of(it, tightest=mark) for it, mark in marked], skipped=skipped),
        skipped_footnotes(skipped, Scan(surveys)),
        row_of(Capacity, machine=surveys[0].machine, tightest=None),
        drawn(surveys, explain=explain),
    )


def methods_report(found: Methods) -> Report:
    """A row for each method, and below them what each needs."""
    needing = grouped((it.needs, it.id) for it in found.values())
    notes = [f"{', '.join(ids)}: for {needs}." for needs, ids in needing.items()]
    notes.append("A method may decline some of those machines too; cp.survey(machine).explain() says why.")
    rows = [[it.id, it.standing, it.summary] for it in found.values()]
    table = Table("Methods", ("id", "standing", "summary"), [rows], notes)
    return Report([table], list(map(row_of, found.values())))


def _tables(surveys: Sequence[Survey], explain: bool, how_to_explain: str) -> list[Table]:
    """The table for a scan of one kind of machine, and a second one for any enclosures."""
    machine, groups = surveys[0].machine, [shown(it, explain=explain) for it in surveys]
    results = [result for group in groups for result in group]
    coding, scan = (results or surveys)[0]._coding, Scan(surveys)
    is_comparison = any(len(survey) > 1 and survey.tightest for survey in surveys)
    if not (explain or surveys[0]._are_named):
        is_comparison = any(sum(it.standing.is_ceiling for it in group) > 1 for group in groups)
    notes, hints = [], []
    if results:
        patterns = "Gaussian patterns" if coding.is_fair else "random patterns"
        notes.append(f"Computed by capacitas, not quoted, for {patterns} as the inputs grow.")
    if explain:
        skipped = [entry for survey in surveys for entry in survey.skipped]
        notes += [
            *_key(results, is_comparison),
            *_note_footnotes(results, str, scan),
            *skipped_footnotes(skipped, scan),
        ]
    else:
        owed = [it for each in surveys for it in _owed(each)]
        notes += [*_note_footnotes(results, Caveat, scan), *skipped_footnotes(owed, scan)]
        hints = _hints(surveys, how_to_explain)
    rows = [
        [[*scan.cells(it), *_row(it, survey, group, is_comparison)] for it in group]
        for survey, group in zip(surveys, groups, strict=True)
    ]
    title = f"Storage capacity of the {scan.subject(machine, coding)}"
    table = Table(title, [*scan.columns, *_HEADER], rows, notes, hints=hints)
    return [table.without_empty_columns(), *_enclosure_tables(results, scan)]


def _owed(survey: Survey) -> Sequence[Skipped]:
    """The refusals that a short table gives: those of named methods, or else enough to say why it has no row."""
    if survey._are_named or shown(survey):
        return survey.skipped if survey._are_named else ()
    # The reasons of the most general methods are the ones that say what to change.
    return [it for it in survey.skipped if it.method in ("counting", "rdt", "1rsb")]


def _hints(surveys: Sequence[Survey], how_to_explain: str) -> list[str]:
    """What a short table leaves out, and how to get it."""
    open_questions = [it for it in surveys if all(result.standing != Standing.EXACT for result in it.results)]
    slow = [entry for survey in open_questions for entry in survey.skipped if entry.slow]
    hints = []
    if slow:
        methods = ",".join(dict.fromkeys(it.method for it in slow))
        hints = _located(
            ((it.machine, "Left out as slow", f"ask with --method {methods}") for it in slow), Scan(surveys)
        )
    hidden = sum(len(it.results) - len(shown(it)) for it in surveys)
    rows = f"{hidden} more row{'' if hidden == 1 else 's'}, " if hidden else ""
    return [*hints, f"{how_to_explain} adds {rows}the key and all notes."]


def _row(result: Capacity, survey: Survey, group: Sequence[Capacity], is_comparison: bool) -> list[str]:
    solved = normal_form(result.inherited_from or result.machine, result._coding).machine
    sources, name = method_named(result.method).sources(solved, result._coding), _name(result)
    others = len(agreeing(survey, group, result))
    return [
        f"{name} and {others} more" if others else name,
        printed_value(result),
        printed_value(result, result.machine.weights_per_input) if result.machine.wiring == "full" else "",
        printed_standing(result),
        _TIGHTEST_MARKS[survey.is_tightest(result)] if is_comparison else "",
        flagged(*filter(None, ["unpublished" * result.unpublished, result.evaluation])),
        Cited.of(sources),
    ]


def _name(result: Capacity) -> str:
    return f"{result.method}, inherited" if result.inherited_from else result.method


def _key(results: Sequence[Capacity], is_comparison: bool) -> list[str]:
    if not results:
        return []
    key = ["K: hidden units. per weight: random patterns stored for each weight, as inputs grow."]
    if any("layers" in it.machine.options for it in results):
        key.append("K = AxB: B committees of A units each, and then their majority.")
    key += [_MEANINGS[standing] for standing in _MEANINGS if any(it.standing == standing for it in results)]
    key += [_EVALUATIONS[way] for way in _EVALUATIONS if any(it.evaluation == way for it in results)]
    if any(it.unpublished for it in results):
        key.append("unpublished: the proof is capacitas's own, and nobody has reviewed it.")
    if any(it.above_ceiling for it in results):
        key.append(f"{ABOVE_CEILING}: higher than a ceiling, so not the capacity.")
    if any(it.below_floor for it in results):
        key.append(f"{BELOW_FLOOR}: lower than a floor, so not the capacity.")
    if is_comparison:
        key.append("tightest: the lowest ceiling listed for that machine.")
    return key + [f"{name}: {method_named(name).summary}." for name in dict.fromkeys(it.method for it in results)]


def printed_standing(result: Capacity, words: str = "") -> str:
    """The standing, or these `words` for it, with its warnings."""
    return flagged(
        words or result.standing,
        approximate=result.approximate,
        above_ceiling=result.above_ceiling,
        below_floor=result.below_floor,
    )


def source_of(result: Capacity) -> str:
    """The method with its sources, and how a bound was evaluated."""
    return f"{result.credit} ({basis_of(result)})" if result.standing.is_proved else result.credit


def skipped_footnotes(skipped: Sequence[Skipped], scan: Scan | None = None) -> list[str]:
    """One sentence for each method, unless many share a reason, and one for the methods that are slow."""
    slow = grouped((it.machine, it.method) for it in skipped if it.slow)
    refused = grouped(((it.machine, it.reason), it.method) for it in skipped if not it.slow)
    remarks = []
    for (machine, reason), methods in refused.items():
        if len(methods) > _MOST_REPEATS:
            remarks.append((machine, f"{', '.join(methods)} do not apply", f"in each case, {reason}."))
        else:
            remarks += [(machine, f"{method} does not apply", f"{reason}.") for method in methods]
    remarks += [(it, "Left out as slow", f"ask with --method {','.join(methods)}") for it, methods in slow.items()]
    return _located(remarks, scan or Scan(skipped))


def _note_footnotes(results: Sequence[Capacity], kind: type[str], scan: Scan) -> list[str]:
    """Each note of this `kind` once, with its method unless several share it.

    The standing has already given the warnings."""
    noted = [(result, note) for result in results for note in result.other_notes if isinstance(note, kind)]
    methods = grouped({(note, _name(result)) for result, note in noted})
    remarks = ((it.machine, f"Note on {_name(it)}" if len(methods[note]) == 1 else "Note", note) for it, note in noted)
    return _located(remarks, scan)


def _located(remarks: Iterable[tuple[Machine, str, str]], scan: Scan) -> list[str]:
    owners = grouped(((lead, text), Case(machine)) for machine, lead, text in remarks)
    return [f"{lead} at {scan.at(cases)}: {text}" for (lead, text), cases in owners.items()]


def _enclosure_tables(results: Sequence[Capacity], scan: Scan) -> list[Table]:
    groups = [
        [
            (*scan.cells(result), _name(result), label, value)
            for label, value in (
                ("at least", result.enclosure[0]),
                ("at most", result.enclosure[1]),
                *((f"with {name} =", value) for name, value in result.enclosed_at.items()),
            )
        ]
        for result in results
        if result.enclosure
    ]
    footnote = "Ball arithmetic proves these limits on each method's number. A bound stays a bound."
    header = (*scan.columns, "method", "is", "value")
    return [Table("Enclosures, per weight", header, groups, [footnote])] if groups else []
