"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.marktables import is_dump
from cilner.formats.names import TEXT_NAMES, plain_name
from cilner.formats.options import AS_PLAIN_TEXT, OnNote, ReadOptions
from cilner.formats.record import Record
from cilner.formats.rows import RISKY
from cilner.formats.source import Source
from cilner.formats.tables import SAMPLE_ROWS, Row, find_header, read_rows
from cilner.messages import Message

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')


def looks_like_table(source: Source, options: ReadOptions) -> bool:
    """Prose has commas too, so it takes a header, or an even shape and a fitting name."""
    separator = _separator(source.sample, options.text_column)
    rows = _sample_rows(source.sample, separator)
    header = find_header(rows, options.text_column)
    named = source.suffix in (".csv", ".tsv", ".tab")
    width, share = _shape(rows[header or 0 :])
    if header is None:
        quoted = source.sample.startswith('"') or '\n"' in source.sample
        tight = not re.search(f'^[^"\n]*?{re.escape(separator)} ', source.sample, re.M)
        return named and share > 0.8 and (quoted if width == 1 else tight or quoted)
    usual_name = not set(TEXT_NAMES).isdisjoint(map(plain_name, rows[header]))
    if len(rows[header]) == 1:
        return named or (header == 0 and plain_name(rows[0][0]) == "text")
    tight = not any(cell.startswith(" ") for cell in rows[header])
    even = width == len(rows[header]) and share > 0.9
    if usual_name:
        return named or tight or even
    body = len(rows) - header - 1
    if named:
        return (tight or even) and (header == 0 or body > 0)
    return tight and even and body > 1


def has_column(source: Source, asked: str) -> bool:
    """Whether this is a table with the column asked for. A folder may hold other files too."""
    rows = _sample_rows(source.sample, _separator(source.sample, asked))
    if asked.isdecimal():
        width, share = _shape(rows)
        return width > 1 and share > 0.8
    header = find_header(rows, asked)
    return header is not None and plain_name(asked) in map(plain_name, rows[header])


def _separator(sample: str, asked: str | None) -> str:
    """The one that shows a text column in the header, or else gives the evenest rows."""
    if hint := _EXCEL_HINT.match(sample):
        return hint[1] if hint[1] != '"' else ","
    wanted = {plain_name(asked)} if asked else set(TEXT_NAMES)

    def merit(separator: str) -> tuple[bool, float]:
        rows = _sample_rows(sample, separator)
        width, share = _shape(rows)
        names = (set(map(plain_name, row)) for row in rows[:20] if len(row) > 1)
        return any(wanted & row for row in names), share if width > 1 else 0

    merits = {separator: merit(separator) for separator in _SEPARATORS if separator in sample}
    useful = [separator for separator in merits if any(merits[separator])]
    return max(useful, key=merits.__getitem__, default=",")


def _shape(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    return width, count / max(len(rows), 1)


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    rows = _reader(io.StringIO(sample), separator, _is_quoted(sample, separator))
    return list(islice((row for row in rows if "".join(row).strip()), SAMPLE_ROWS))


def _is_quoted(sample: str, separator: str) -> bool:
    """Many TSV files know nothing of quoting, and have texts that start with a quotation."""
    if separator != "\t":
        return True
    try:
        for _ in _reader(io.StringIO(sample), separator, True, strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error) and len(sample) > 2**16
    return True


def _reader(lines: Iterable[str], separator: str, quoted: bool, **dialect: Any) -> "Reader":
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))
    return csv.reader(lines, delimiter=separator, quotechar='"' if quoted else None, **dialect)


def read_csv(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    return read_rows(csv_rows(source, options), source.name, options, on_note)


def csv_rows(source: Source, options: ReadOptions) -> Iterator[Row]:
    separator = _separator(source.sample, options.text_column)
    top = _sample_rows(source.sample, separator)
    header = find_header(top, options.text_column)
    single = header is not None and len(top[header]) == 1
    ours = header is not None and is_dump(top[header])
    lines = (line for _, line in source.lines())
    padded = header is not None and {cell[:1] for cell in top[header][1:]} == {" "}
    quoted = _is_quoted(source.sample, separator)
    reader = _reader(lines, separator, quoted, strict=True, skipinitialspace=padded)
    start = 1
    try:
        for cells in reader:
            if ours:
                cells = [c[1:] if c[:1] == "'" and RISKY.match(c, 1) else c for c in cells]
            if start > 1 or not _EXCEL_HINT.match(source.sample):
                # With one column, a comma outside quotes can only be part of the text.
                yield source.place(start), [separator.join(cells)] if single else cells
            start = reader.line_num + 1
    except csv.Error as error:
        cause = f"{source.place(start)}: the row's quotes do not pair up ({error}). "
        advice = "Put the whole cell in quotes and double those within it, or "
        raise InputError(Message(cause, advice, AS_PLAIN_TEXT, ".")) from None
