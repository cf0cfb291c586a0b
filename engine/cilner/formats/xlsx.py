"""Excel workbooks."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from typing import Any

from cilner.errors import InputError
from cilner.formats.columns import find_layout
from cilner.formats.conll import read_conll
from cilner.formats.office import zip_members
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Record, excerpt
from cilner.formats.rows import SHEET_ROWS
from cilner.formats.source import Source, parsing
from cilner.formats.tables import SAMPLE_ROWS, Row, find_table, read_rows

_COVER_ROWS = 5
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")


def read_xlsx(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    """The sheets that most plainly hold documents. Each other one gets a note."""
    named = _sheets(source)
    tops = {
        name: [cells for _, cells in islice(_rows(sheet, name), SAMPLE_ROWS)]
        for name, sheet in named.items()
    }
    ranks = {
        name: _rank(top, options) if named[name].sheet_state == "visible" else -2
        for name, top in tops.items()
        if any(map(any, top))
    }
    for name, rank in ranks.items():
        rows = _rows(named[name], name)
        if rank < max(ranks.values()):
            reason = "it is hidden" if rank == -2 else "another sheet has a clearer text column"
            on_note(Note(name, "skipped", reason))
        elif _holds_tags(tops[name], options):
            lines = _as_lines(cells for _, cells in rows).encode(errors="replace")
            yield from read_conll(Source(io.BytesIO(lines), name, "utf-8"), options, on_note)
        else:
            yield from read_rows(rows, name, options, on_note)


def first_sheet(source: Source) -> Iterator[Row]:
    """The rows of the first sheet that is neither hidden nor empty."""
    for name, sheet in _sheets(source).items():
        if sheet.sheet_state == "visible" and any(any(cells) for _, cells in _rows(sheet, name)):
            return _rows(sheet, name)
    return iter(())


def _sheets(source: Source) -> dict[str, Any]:
    from openpyxl import load_workbook

    zip_members(source)
    # A copy, so that a second reading does not move this one's place in the file.
    content = io.BytesIO(source.rewound().read())
    with parsing(source.name, "Excel"), warnings.catch_warnings(action="ignore"):
        sheets = load_workbook(content, read_only=True, data_only=True).worksheets
    return {f"{source.name}, sheet {excerpt(sheet.title)}": sheet for sheet in sheets}


def _rank(top: list[Sequence[str]], options: ReadOptions) -> int:
    """How plainly a sheet holds documents, rather than totals or a cover page."""
    if _holds_tags(top, options):
        return 2
    try:
        table = find_table([cells for cells in top if any(cells)], "", options.text_column)
    except InputError:
        return 0
    if table.named:
        return 2
    return 1 if len(table.names) > 1 or len(top) > _COVER_ROWS else -1


def _holds_tags(top: list[Sequence[str]], options: ReadOptions) -> bool:
    layout = None if options.text_column else find_layout(_as_lines(top))
    return layout is not None and layout.separator == "\t"


def _as_lines(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("\t".join(" ".join(cell.split()) for cell in cells) for cells in rows)


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    with parsing(name, "Excel"):
        sheet.reset_dimensions()  # some programs state a sheet's size wrongly
        for number, values in enumerate(islice(sheet.values, SHEET_ROWS), 1):
            yield f"{name}, row {number}", [_text(value) for value in values]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    return "" if value is None else str(value)
