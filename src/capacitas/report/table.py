"""One table of text, written for a terminal, a notebook or Markdown. latex.py sets it for a paper."""

import html
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from capacitas.references import Reference
from capacitas.text import printable

_PROSE_WIDTH = 88


@dataclass(frozen=True)
class Table:
    """Rows in groups, under a title and above footnotes. No cell is ever cut or wrapped.

    A `warning` is set right under the rows, so that it goes wherever they are pasted. `hints` say how to get more
    from capacitas, so a paper has no use for them. A cell that is `Cited` becomes a citation in LaTeX, and
    the `sources` of a table without such cells are cited under it.
    """

    title: str
    header: Sequence[str]
    groups: Sequence[Sequence[Sequence[str]]]
    footnotes: Sequence[str] = ()
    warning: str = ""
    hints: Sequence[str] = ()
    sources: Sequence[Reference] = ()

    @property
    def rows(self) -> list[Sequence[str]]:
        """The rows of all groups."""
        return [row for group in self.groups for row in group]

    def without_empty_columns(self) -> "Table":
        """The same table, with only the columns in which some row has a cell."""
        kept = [at for at in range(len(self.header)) if any(row[at] for row in self.rows)]
        groups = [[[row[at] for at in kept] for row in group] for group in self.groups]
        return replace(self, header=[self.header[at] for at in kept], groups=groups)

    def text(self) -> str:
        """Aligned plain text."""
        widths = [max(map(_width, column)) for column in zip(self.header, *self.rows, strict=True)]

        def line(cells: Iterable[str]) -> str:
            padded = (printable(cell) + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True))
            return "  ".join(padded).rstrip()

        blocks = [printable(self.title)]
        if self.rows:
            gap = "\n\n" if any(len(group) > 1 for group in self.groups) else "\n"
            body = gap.join("\n".join(map(line, group)) for group in self.groups if group)
            blocks.append("\n".join([line(self.header), line("-" * width for width in widths), body]))
        blocks.append(self.warning)
        wrapper = textwrap.TextWrapper(
            _PROSE_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        blocks.append("\n".join(map(wrapper.fill, map(printable, (*self.footnotes, *self.hints)))))
        return "\n\n".join(filter(None, blocks))

    def html(self) -> str:
        """An HTML table, for notebooks."""

        def line(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in self.rows)
        footnotes = "".join(
            f"<li>{_escaped(footnote)}</li>" for footnote in (self.warning, *self.footnotes, *self.hints) if footnote
        )
        return (
            f"<table><caption>{_escaped(self.title)}</caption><thead>{line('th', self.header)}</thead>"
            f"<tbody>{body}</tbody></table><ul>{footnotes}</ul>"
        )

    def markdown(self) -> str:
        """The rows alone, as a Markdown table."""

        def line(cells: Iterable[str]) -> str:
            return "| " + " | ".join(re.sub(r"([\\|*_<`])", r"\\\1", printable(cell)) for cell in cells) + " |"

        return "\n".join([line(self.header), "|---" * len(self.header) + "|", *map(line, self.rows)])


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _width(cell: str) -> int:
    """The columns that a cell fills in a terminal, where a Chinese character takes two."""
    if cell.isascii():
        return len(printable(cell))
    from rich.cells import cell_len

    return cell_len(printable(cell))
