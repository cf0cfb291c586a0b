"""Writes rows as CSV, TSV, XLSX, JSON Lines or Parquet, one at a time."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from cilner.errors import InputError
from cilner.formats.options import Note, OnNote, ignore_note
from cilner.formats.record import excerpt
from cilner.outputs import check_output, output_file

Columns = Mapping[str, Any]
"""Each column's name and type: `str`, `int`, `float`, or `object` for any JSON data."""
Rows = Iterable[Sequence[Any]]

CELL_CHARACTERS = 32_767
SHEET_ROWS = 1_048_576
ROWS_A_GROUP = 10_000
CHARACTERS_A_GROUP = 2**25
# An apostrophe before these keeps a spreadsheet from running the cell. It is itself among them,
# so that reading can take it off again.
RISKY = re.compile(r"\s*[=+\-@＝＋－＠]|['\t\r\n]")
# What XML cannot hold, Excel writes as _x000D_. Text that looks like that has its _ escaped.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_EXTENSIONS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".spacy": "docbin",
    ".conll": "conll",
    ".iob": "conll",
    ".iob2": "conll",
    ".bio": "conll",
    ".txt": "text",
}
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


def output_format(path: Path, among: Sequence[str]) -> str:
    """The format that an output's extension asks for. Without one, it is JSON Lines.

    Ask before any long work: this also refuses a path that must not be written to.
    """
    suffix = check_output(path).suffix.lower()
    name = _EXTENSIONS.get(suffix) if suffix else "jsonl"
    if name is None or name not in among:
        usable = ", ".join(end for end, kind in _EXTENSIONS.items() if kind in among)
        cause = "cannot hold this output" if name else "is not a format that cilner writes"
        raise InputError(f"{path}: {suffix} {cause}. End the name in one of {usable}.")
    if name == "parquet":
        require_pyarrow(str(path))
    return name


def write_rows(
    columns: Columns,
    rows: Rows,
    destination: Path | IO[bytes],
    format: str | None = None,
    on_note: OnNote = ignore_note,
) -> None:
    """Writes to a stream, or to a path that appears whole or not at all. None is an empty cell.

    Without a `format`, a path's extension chooses one. No text becomes a spreadsheet's formula.
    """
    if format and format not in _WRITERS:
        raise InputError(f"--format {excerpt(format)} is not one of {', '.join(ROW_FORMATS)}.")
    if isinstance(destination, Path):
        writer = _WRITERS[format or output_format(destination, ROW_FORMATS)]
        with output_file(destination) as file:
            writer(columns, rows, file, on_note)
    else:
        _WRITERS[format or "jsonl"](columns, rows, destination, on_note)


def write_json_records(records: Iterable[Any], file: IO[bytes], array: bool = False) -> None:
    """One record a line, in an array for the tools that want one."""
    file.write(b"[" if array else b"")
    for number, record in enumerate(records):
        line = _encode(record)
        # These three are legal in JSON, yet many readers of lines break at them.
        for character in () if line.isascii() else "\x85\u2028\u2029":
            line = line.replace(character, f"\\u{ord(character):04x}")
        file.write((f"{',' if number else ''}\n{line}" if array else f"{line}\n").encode())
    file.write(b"\n]\n" if array else b"")


def _write_json(
    columns: Columns, rows: Rows, file: IO[bytes], on_note: OnNote, array: bool = False
) -> None:
    write_json_records((dict(zip(columns, row, strict=True)) for row in rows), file, array)


def _as_cell(value: Any) -> Any:
    """Spreadsheets keep 15 digits of a number, and have no lists or objects."""
    is_number = type(value) is float or (type(value) is int and abs(value) < 10**15)
    return value if is_number or value is None or isinstance(value, str) else _encode(value)


def _write_delimited(
    columns: Columns, rows: Rows, file: IO[bytes], on_note: OnNote, separator: str
) -> None:
    buffer = io.StringIO()

    def write(row: Iterable[Any], writer: Any) -> None:
        cells = map(_as_cell, row)
        writer.writerow(f"'{c}" if isinstance(c, str) and RISKY.match(c) else c for c in cells)
        file.write(buffer.getvalue().encode())
        buffer.seek(0)
        buffer.truncate()

    # Quoting all text keeps it in one cell even where a spreadsheet splits at semicolons.
    quoting = csv.writer(buffer, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    is_plain = all(name.isidentifier() for name in columns)
    buffer.write("\ufeff")  # or Excel reads UTF-8 as a legacy code page
    write(columns, csv.writer(buffer, delimiter=separator) if is_plain else quoting)
    for row in rows:
        write(row, quoting)


def _write_xlsx(columns: Columns, rows: Rows, file: IO[bytes], on_note: OnNote) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    cut: list[int] = []

    def cell(value: Any, number: int) -> Any:
        if not isinstance(value := _as_cell(value), str):
            return value
        text = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(text) > CELL_CHARACTERS:
            cut.append(number)
        made = WriteOnlyCell(sheet, text[:CELL_CHARACTERS])
        made.data_type = "s"  # or openpyxl would make a formula of "=..."
        if text.startswith(("=", "+", "-", "@")):
            made.quotePrefix = True  # or Excel would, when the cell is edited
        return made

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet 1")
    sheet.append([cell(name, 0) for name in columns])
    for number, row in enumerate(rows, 1):
        if number > 1 and (number - 1) % (SHEET_ROWS - 1) == 0:
            sheet = workbook.create_sheet(f"Sheet {len(workbook.worksheets) + 1}")
            sheet.append([cell(name, 0) for name in columns])
        sheet.append([cell(value, number) for value in row])
    workbook.save(file)
    if cut:
        message = (
            f"a cell holds only the first {CELL_CHARACTERS:,} characters of its text "
            f"({len(cut):,} in all); CSV has no such limit"
        )
        on_note(Note(f"row {cut[0] + 1}", "skipped", message))


def write_parquet_rows(
    columns: Columns, rows: Rows, file: IO[bytes], on_note: OnNote, drop_empty: bool = False
) -> None:
    """A column's type must be known before the first row, so rows wait in a temporary file."""
    require_pyarrow("Parquet output")
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    known = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}
    types = {name: known.get(kind, kind) for name, kind in columns.items()}
    found: dict[str, set[Any]] = {name: set() for name in types if columns[name] is object}
    with tempfile.TemporaryFile() as spool:
        for members in _groups(rows):
            group = dict(zip(columns, map(list, zip(*members, strict=True)), strict=True))
            spool.write(json.dumps(group, default=str).encode() + b"\n")
            for name, seen in found.items():
                seen.add(_exact_type(group[name]))
        for name, seen in found.items():
            seen.discard(pyarrow.null())
            types[name] = pyarrow.json_() if len(seen) > 1 else next(iter(seen), known[str])
            if drop_empty and not seen:
                del types[name]
        schema = pyarrow.schema(types)
        spool.seek(0)
        with ParquetWriter(file, schema) as writer:
            for group in map(json.loads, spool):
                for name in (name for name in types if types[name] == pyarrow.json_()):
                    group[name] = [None if v is None else json.dumps(v) for v in group[name]]
                writer.write_table(pyarrow.table(group, schema))


def _groups(rows: Rows) -> Iterator[list[Sequence[Any]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += sum(len(cell) for cell in row if isinstance(cell, str))
        if len(group) >= ROWS_A_GROUP or size > CHARACTERS_A_GROUP:
            yield group
            group, size = [], 0
    if group:
        yield group


def _exact_type(values: list[Any]) -> Any:
    """The Arrow type that gives these values back as they are, which may be only JSON."""
    import pyarrow

    try:
        column = pyarrow.array(values)
        is_exact = json.dumps(column.to_pylist()) == json.dumps(values)
    except (pyarrow.ArrowException, OverflowError, TypeError):
        return pyarrow.json_()
    # Parquet has no way to store an empty object.
    return column.type if is_exact and "struct<>" not in str(column.type) else pyarrow.json_()


def require_pyarrow(place: str) -> None:
    if not find_spec("pyarrow"):
        raise InputError(f"{place}: Parquet needs one more package. Run: pip install pyarrow")


_WRITERS: dict[str, Callable[[Columns, Rows, IO[bytes], OnNote], None]] = {
    "csv": partial(_write_delimited, separator=","),
    "tsv": partial(_write_delimited, separator="\t"),
    "xlsx": _write_xlsx,
    "jsonl": _write_json,
    "json": partial(_write_json, array=True),
    "parquet": write_parquet_rows,
}
ROW_FORMATS = tuple(_WRITERS)
