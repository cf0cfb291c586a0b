"""Excel workbooks."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any

from cilner.errors import InputError
from cilner.formats.columns import find_layout
from cilner.formats.conll import read_conll
from cilner.formats.office import zip_members
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.source import Source, parsing
from cilner.formats.tables import MARK_COLUMNS, SAMPLE_ROWS, Row, mark_rows, read_rows

_CELL_CHARACTERS = 32_767
_SHEET_ROWS = 1_048_576
# What XML cannot hold, Excel writes as _x000D_. Text that looks like that has its _ escaped.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")


def read_xlsx(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    """Every visible sheet that has a text column."""
    from openpyxl import load_workbook

    zip_members(source)
    # A copy, so that a second reading does not move this one's place in the file.
    content = io.BytesIO(source.rewound().read())
    with parsing(source.name, "Excel"), warnings.catch_warnings(action="ignore"):
        sheets = load_workbook(content, read_only=True, data_only=True).worksheets
    unread: dict[str, InputError] = {}
    found = False
    for sheet in sheets:
        name = f"{source.name}, sheet {excerpt(sheet.title)}"
        if sheet.sheet_state != "visible":
            on_note(Note(name, "skipped", "the sheet is hidden"))
            continue
        try:
            records = _read_sheet(_rows(sheet, name), name, options, on_note)
        except InputError as error:
            if error.__cause__:  # damage, rather than a sheet of something else
                raise
            unread[name] = error
            continue
        for record in records:
            found = True
            yield record
    for name, reason in unread.items():
        if not found:
            raise reason
        on_note(Note(name, "skipped", "it has no clear text column; --text-column names one"))


def _read_sheet(
    rows: Iterator[Row], name: str, options: ReadOptions, on_note: OnNote
) -> Iterator[Record]:
    top = list(islice(rows, SAMPLE_ROWS))
    if options.text_column or not find_layout("\n".join("\t".join(cells) for _, cells in top)):
        return read_rows(chain(top, rows), name, options, on_note)
    lines = "\n".join("\t".join(cells) for _, cells in chain(top, rows))
    return read_conll(
        Source(io.BytesIO(lines.encode(errors="replace")), name, None), options, on_note
    )


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    with parsing(name, "Excel"):
        sheet.reset_dimensions()  # some programs state a sheet's size wrongly
        for number, values in enumerate(islice(sheet.values, _SHEET_ROWS), 1):
            yield f"{name}, row {number}", [_text(value) for value in values]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    return "" if value is None else str(value)


def write_xlsx(documents: Placed, file: IO[bytes], on_note: OnNote) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def text_cell(text: str, place: str) -> Any:
        text = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        if len(text) > _CELL_CHARACTERS and place not in cut:
            cut.add(place)
            message = f"a cell holds only the first {_CELL_CHARACTERS:,} characters of its text"
            on_note(Note(place, "skipped", message))
        cell = WriteOnlyCell(sheet, text[:_CELL_CHARACTERS])
        cell.data_type = "s"  # or openpyxl would make a formula of "=..."
        cell.quotePrefix = text.startswith(("=", "+", "-", "@"))  # and Excel, when it is edited
        return cell

    def new_sheet() -> Any:
        added = workbook.create_sheet(f"Marks {len(workbook.worksheets) + 1}")
        added.append(MARK_COLUMNS)
        return added

    workbook = Workbook(write_only=True)
    sheet = new_sheet()
    cut: set[str] = set()
    for number, (place, row) in enumerate(mark_rows(documents), 1):
        if number % (_SHEET_ROWS - 1) == 0:
            sheet = new_sheet()
        sheet.append([text_cell(cell, place) if isinstance(cell, str) else cell for cell in row])
    workbook.save(file)
