"""What a store holds: its trials, and the result of `recheck`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, islice

from capacitas.report.formats import SCHEMA, Report, csv_lines
from capacitas.report.records import CODING, OPTIONS, RULE, fields_of, record_of
from capacitas.report.table import Table
from capacitas.trials.records import Recheck, Trial

_TRIAL_FIELDS = (
    *("machine", "hidden", "bias", "trainer", "max_steps", "ensemble", "seed", "inputs", "patterns", "load"),
    *("instance", "instance_seed", "outcome", "errors", "steps", "seconds", "version", *OPTIONS, *CODING, *RULE),
)
_VERDICTS = {
    "confirmed": "the kept weights store the instance, drawn again from its seed",
    "refuted": "the kept weights do NOT store their instance",
    "unreproducible": "the seed now draws another instance; use the version of NumPy that ran the sweep",
    "without_weights": "claimed as stored, but the weights were not kept",
}


def tables(found: Recheck) -> list[Table]:
    """A row for each verdict."""
    rows = [[name, str(getattr(found, name)), meaning] for name, meaning in _VERDICTS.items()]
    return [Table("Recheck of the trials claimed as stored", ["verdict", "trials", "meaning"], [rows])]


def report(found: Recheck) -> Report:
    """One record of the counts."""
    return Report(tables(found), [asdict(found)], fields_of(found), asdict(found))


def trial_lines(trials: Iterator[Trial], output_format: str) -> Iterator[str]:
    """The trials as CSV or JSON, a line at a time, since a store may hold more than fits in memory."""
    # Nothing is written until the store has been opened and checked.
    records = (record_of(_TRIAL_FIELDS, it) for it in chain(list(islice(trials, 1)), trials))
    if output_format == "csv":
        yield from csv_lines(_TRIAL_FIELDS, records)
        return
    line, separator = f'{{"schema": {SCHEMA}, "trials": [', ""
    for record in records:
        yield line + separator
        line, separator = json.dumps(record), ","
    yield from (line, "]}")
