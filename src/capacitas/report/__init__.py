"""Results as tables, records and plots.

Each kind of result has a module here, and a line in `_MODULES`. The module's `tables` show the result, and its `report`
adds the records that a command writes as JSON and CSV. Those are its data frame too, unless the module has a `frame`.
Without either, the frame is one row of the result's fields.
"""

from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from capacitas.report.bibtex import bibtex_of as bibtex_of
from capacitas.report.formats import Report, flat_rows
from capacitas.report.notebook import record_from_fields
from capacitas.report.notebook import repr_of as repr_of
from capacitas.report.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame

# By name, so that showing one result does not import the code behind all the others.
_MODULES = {
    "Bracket": "bracket",
    "Capacity": "capacity",
    "Curve": "curve",
    "Dataset": "dataset",
    "Fit": "fit",
    "Geometries": "geometry",
    "Geometry": "geometry",
    "Measurement": "measurement",
    "Methods": "methods",
    "PhaseDiagram": "phase_diagram",
    "Probability": "probability",
    "RandomDual": "random_dual",
    "Recheck": "store",
    "Reproduction": "reproduction",
    "Skipped": "probability",
    "Spectrum": "spectrum",
    "Survey": "capacity",
    "Sweep": "sweep",
}


def report_of(found: Any, **options: Any) -> Report:
    """The report of a result, of a list of results of one kind, or of a dictionary of them by name."""
    each = found if isinstance(found, list) else [found]
    first = next(iter(found.values())) if isinstance(found, dict) else each[0]
    report = _module_of(first).report(*each, **options)
    return report if report.plotted is not None else replace(report, plotted=found)


def tables_of(result: object, **options: bool) -> list[Table]:
    """The tables that show a result."""
    return _module_of(result).tables(result, **options)


def frame_of(result: object) -> "DataFrame":
    """The data frame of a result."""
    from pandas import DataFrame

    module = _module_of(result)
    if hasattr(module, "frame"):
        return module.frame(result)
    if hasattr(module, "report") and type(result).__name__ not in ("Fit", "Measurement"):
        report = module.report(result)
        return DataFrame(flat_rows(report.columns, report.records), columns=list(report.columns))
    record = record_from_fields(result)
    return DataFrame(flat_rows(list(record), [record]))


def _module_of(result: object) -> ModuleType:
    # From the base upwards, since a user's subclass may have any name.
    name = next(it.__name__ for it in reversed(type(result).__mro__) if it.__name__ in _MODULES)
    return import_module(f"{__name__}.{_MODULES[name]}")
