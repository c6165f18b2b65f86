"""The result of `reproduce`."""

from capacitas.papers.driver import Reproduction
from capacitas.report.formats import Report
from capacitas.report.records import record_of, row_of
from capacitas.report.table import Table
from capacitas.version import __version__


def _tables(found: Reproduction) -> list[Table]:
    """A table for each paper. The last has the verdict."""
    rows: dict[str, list[list[str]]] = {}
    for it in found.checks:
        computed = it.computed if isinstance(it.computed, str) else f"{it.computed:.6g}"
        rows.setdefault(it.paper, []).append([it.item, "yes" if it.agrees else "NO", it.printed, computed, it.rule])
    header, last = ["item", "agrees", "printed", "computed", "agreeing means"], list(rows)[-1]
    return [
        Table(paper, header, [group], [*found.unchecked, found.verdict] if paper == last else [])
        for paper, group in rows.items()
    ]


def report(found: Reproduction) -> Report:
    """A record for each check."""
    document = record_of(found, without=["checks", "figures"], results=found.checks, agrees=found.agrees)
    return Report(_tables(found), list(map(row_of, found.checks)), document)


def markdown(found: Reproduction) -> str:
    """A page that shows the figures, which are to lie beside it as PNG files."""
    blocks = ["# The papers, recomputed", f"**{found.verdict}** Made by capacitas {__version__}."]
    blocks += [f"## {table.title}\n\n{table.markdown()}" for table in _tables(found)]
    if found.unchecked:
        blocks += ["## Not checked, and cautions", "\n".join(f"- {text}" for text in found.unchecked)]
    blocks += ["## Figures", *(f"{caption}\n\n![{name}]({name}.png)" for name, (caption, _) in found.figures.items())]
    blocks += ["## Sources", "\n".join(f"- {source}" for source in found.references)]
    return "\n\n".join(blocks) + "\n"
