"""Tables whose layout is not declared: delimited text, and the sheets of Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from itertools import accumulate, islice, zip_longest
from typing import Any

from capacitas.checks import shown
from capacitas.data.cells import folded, looks_numeric
from capacitas.data.formats.source import Source
from capacitas.data.limits import check_bytes, check_shape, shape_text
from capacitas.data.table.dialect import TextRows, table_of
from capacitas.errors import BadInputError
from capacitas.text import abridged

_LAST_ROW = 2**20
_UNCOMPUTED = "Formulas that were never computed have no saved values; recalculate the workbook and save it."


def text(source: Source) -> TextRows:
    """The rows after those that the user skips."""
    table = table_of(source.lines, source.request)
    source.lines.clear()  # So that each line is freed once it is parsed.
    return table


def xlsx(source: Source) -> TextRows:
    """The only sheet with numbers, or the one that the user names."""
    from openpyxl import load_workbook

    archive, request = zipfile.ZipFile(source.open()), source.request
    check_bytes("the workbook", sum(member.file_size for member in archive.infolist()))
    if b"purl.oclc.org/ooxml/spreadsheetml" in archive.read("xl/workbook.xml"):
        raise BadInputError("it is a Strict Open XML workbook; save it as a plain Excel Workbook (.xlsx) or as CSV")
    sheet = _chosen(load_workbook(source.open(), read_only=True, data_only=True, keep_links=False), request.sheet)
    source.notes.append(f"The patterns are in the sheet {shown(sheet.title)}.")
    rows = list(_rows(sheet))
    # A program that cannot compute formulas saves 0 or nothing as their values, and asks for this.
    awaits_computing = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    if awaits_computing and any(re.search(rb"<(\w+:)?f[ >]", archive.read(name)) for name in archive.namelist()):
        typed = _rows(load_workbook(source.open(), read_only=True, keep_links=False)[sheet.title])
        pairs = [list(zip_longest(saved or (), row or ())) for saved, row in zip_longest(rows, typed)]
        # Only a formula reads differently the second time.
        computed = {at for row in pairs for at, (saved, cell) in enumerate(row) if saved != cell and saved}
        rows = [[it if it == cell or at in computed else "#N/A" for at, (it, cell) in enumerate(row)] for row in pairs]
        if any(saved != cell and at not in computed for row in pairs for at, (saved, cell) in enumerate(row)):
            source.note_gaps(_UNCOMPUTED)
    # A row ends at its last cell, but the patterns under a header should be as long as it is.
    widths = list(accumulate(map(len, rows), max, initial=0))[1:]
    padded = (row + [None] * (width - len(row)) for row, width in zip(rows, widths, strict=True))
    cells = ([_text(value, request.decimal or ".") for value in row] for row in padded)
    return TextRows.of_cells(islice(enumerate(cells, 1), request.skip_rows, None))


def _chosen(book: Any, wanted: str | None) -> Any:
    sizes = {it: (it.max_row or 0, it.max_column or 0) for it in book.worksheets}
    names = {it: shown(it.title) + (f" ({shape_text(size)})" if all(size) else "") for it, size in sizes.items()}
    if wanted is None:
        # A sheet of notes is no rival to a sheet of numbers, but a file of labels may have only words.
        found = [it for it in sizes if any(looks_numeric(_text(cell)) for row in _rows(it) for cell in row)]
        found = found or [it for it in sizes if any(cell for row in _rows(it) for cell in row)] or [*sizes][:1]
        if found[1:]:
            raise BadInputError(f"the patterns may be in {abridged([*map(names.get, found)], 20)}; choose with --sheet")
    else:
        found = [it for it in sizes if folded(it.title) == folded(wanted)]
        found += [it for number, it in enumerate(sizes, 1) if str(number) == wanted.strip()]
        if not found:
            raise BadInputError(f"--sheet {shown(wanted)} is not among its sheets: {abridged([*names.values()], 20)}")
    return found[0]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """The values, up to the last of each row and the last row that has any."""
    # The declared size is often too small, or takes in every cell that has a style.
    sheet.reset_dimensions()
    last = width = 0
    for number, cells in enumerate(sheet.values, 1):
        if number > _LAST_ROW:
            raise BadInputError(f"the sheet has more rows than Excel's {_LAST_ROW:,}")
        row = list(cells)
        while row and row[-1] is None:
            row.pop()
        if row:
            check_shape(f"the sheet {shown(sheet.title)}", (number, width := max(width, len(row))))
            yield from ([] for _ in range(last + 1, number))
            yield row
            last = number


def _text(value: object, decimal: str = ".") -> str:
    return repr(value).replace(".", decimal) if isinstance(value, float) else "" if value is None else str(value)
