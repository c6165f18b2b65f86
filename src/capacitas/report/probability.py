"""The results of `probability`."""

import math
from itertools import groupby

from capacitas.report.capacity import skipped_footnotes, skipped_record
from capacitas.report.formats import Report
from capacitas.report.records import OPTIONS, RULE, record_of
from capacitas.report.spelling import Cited
from capacitas.report.table import Table
from capacitas.text import rounded
from capacitas.theory.finite.probability import Probability
from capacitas.theory.method import Standing
from capacitas.theory.results import Skipped

_COLUMNS = (
    *("machine", "hidden", "inputs", "patterns", "load", "method", "standing", "value", "log_value", "log_error"),
    *("references", "bias", *OPTIONS, *RULE, "inherited_from"),
)
_KEY = (
    "load: patterns per weight. log10: the probability's logarithm. upper-bound: a proved ceiling, rounded up. "
    "A ceiling of 1 says nothing about whether the patterns can be stored. All but counting are for Gaussian patterns."
)


def report(*found: Probability | Skipped) -> Report:
    """The report for one machine, with a group of rows for each size."""
    results = [it for it in found if isinstance(it, Probability)]
    skipped = [it for it in found if isinstance(it, Skipped)]
    reasons = skipped_footnotes(skipped)
    table = Table(
        f"Probability that the {(results or skipped)[0].machine.described} can store random patterns",
        ("inputs", "patterns", "load", "method", "probability", "log10", "standing", "method from"),
        [list(map(_row, group)) for _, group in groupby(results, lambda it: it.patterns)],
        [_KEY, *reasons] if results else reasons,
    )
    records = [
        record_of(_COLUMNS, it, inherited_from=it.inherited_from and it.inherited_from.described) for it in results
    ]
    document = {"results": records, "skipped": list(map(skipped_record, skipped))}
    return Report([table], records, _COLUMNS, document, reasons, results)


def tables(found: Probability) -> list[Table]:
    """One row."""
    return list(report(found).tables)


def _row(result: Probability) -> list[str]:
    up = result.standing == Standing.UPPER_BOUND
    log_value = min(0.0, result.log_value + result.log_error if up else result.log_value)
    return [
        str(result.inputs),
        str(result.patterns),
        rounded(result.load),
        f"{result.method} of the {result.inherited_from.described}" if result.inherited_from else result.method,
        rounded(result.value, up=up) if result.value > 1e-300 else "< 1e-299",
        rounded(log_value / math.log(10), up=up),
        result.standing,
        Cited.of(result.references),
    ]
