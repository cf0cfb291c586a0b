"""Rows of a table as documents, and documents as rows. CSV and XLSX share this."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import IO, Any

from cilner.errors import InputError
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.rows import write_rows
from cilner.formats.shapes.fields import TEXT_NAMES, Context, Marks, span_items, span_keys
from cilner.formats.shapes.labelstudio import read_row
from cilner.formats.shapes.native import read_native

Row = tuple[str, Sequence[str]]
"""A row's place and its cells."""

MARK_COLUMNS = {
    "document": int,
    "id": object,
    "start": int,
    "end": int,
    "label": str,
    "words": str,
    "score": float,
    "text": str,
    "meta": str,
    "checked_for": object,
}
_HUGE = 10_000_000
"""Characters of repeated text that earn a warning."""
SAMPLE_ROWS = 200
_TITLE_ROWS = 20
_SPAN_COLUMNS = ("start", "end", "label")


@dataclass(frozen=True, slots=True)
class Table:
    names: Sequence[str]
    first_row: int
    text: int
    named: bool = False
    """Whether the text column was known by its name."""


def plain_name(name: str) -> str:
    return name.strip().casefold()


def find_header(rows: Sequence[Sequence[str]], asked: str | None) -> int | None:
    """Which of these rows names the columns. A title or notes may stand above it."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) * 3 // 4] if filled else 0
    wanted = {plain_name(asked)} if asked and not asked.isdecimal() else set(TEXT_NAMES)
    top = range(min(len(rows), _TITLE_ROWS))
    for index in top:
        if (
            filled[index] > usual / 2 or list(map(plain_name, rows[index])) == ["text"]
        ) and wanted & set(map(plain_name, rows[index])):
            return index
    first = next((index for index in top if filled[index] >= max(usual - 1, min(usual, 2))), None)
    return first if first is not None and _are_names(rows[first]) else None


def _are_names(cells: Sequence[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    spaces = 2 if len(names) > 1 else 0
    return bool(names) and all(
        len(name) < 40 and name.count(" ") <= spaces and not re.search(r"^[\d\W]+$|[.!。]$", name)
        for name in names
    )


def find_table(rows: Sequence[Sequence[str]], name: str, asked: str | None) -> Table:
    header = find_header(rows, asked)
    first_row = 0 if header is None else header + 1
    width = max(map(len, rows))
    given = [] if header is None else [cell.strip() for cell in rows[header]]
    names = [*given] if given else [""] * width
    for index, column in enumerate(names):
        if not column or column in names[:index]:
            names[index] = f"column {index + 1}"
    plain = [plain_name(column) for column in given]
    for wanted in [plain_name(asked)] if asked else TEXT_NAMES:
        if plain.count(wanted) == 1:
            return Table(names, first_row, plain.index(wanted), named=True)
    if asked and asked.isdecimal() and len(asked) < 9 and 0 < int(asked) <= len(names):
        return Table(names, first_row, int(asked) - 1)
    wordy = [n for n in range(len(names)) if _holds_prose(rows[first_row:], n)]
    if not asked and (len(wordy) == 1 or len(names) == 1):
        return Table(names, first_row, wordy[0] if wordy else 0)
    cause = f"no one column is called {excerpt(asked)}" if asked else "the text column is unclear"
    raise InputError(
        f"{name}: {cause}. Choose among {excerpt(names, 300)} with --text-column, by name or by "
        "number, or give --format text if this is not a table."
    )


def _holds_prose(rows: Sequence[Sequence[str]], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column].strip()]
    # Some scripts have no spaces, so letters beyond Latin and Cyrillic count as words.
    words = sum(len(re.findall(r"[^\W\d]+(?= )|[\u0e00-\ud7ff]", cell)) for cell in cells)
    return words >= 2 * len(cells) > 0


def read_rows(
    rows: Iterable[Row], name: str, options: ReadOptions, on_note: OnNote
) -> Iterator[Record]:
    rows = (row for row in rows if "".join(row[1]).strip())
    top = list(islice(rows, SAMPLE_ROWS))
    if not top:
        return iter(())
    table = find_table([cells for _, cells in top], name, options.text_column)
    header = top[table.first_row - 1][1] if table.first_row else None
    for place, cells in top[: max(table.first_row - table.named, 0)]:
        role = "the header" if cells is header else "a title"
        on_note(Note(place, "skipped", f"{excerpt(' '.join(cells).strip())} is taken for {role}"))
    body = (
        (Context(place, options, on_note), cells)
        for place, cells in chain(top[table.first_row :], rows)
        if cells != header or len(cells) == 1  # files joined end to end repeat their header
    )
    named = ((context, _named(cells, table, context)) for context, cells in body)
    if is_dump(table.names):
        return _read_dump(named)
    if set(_SPAN_COLUMNS) <= set(map(plain_name, table.names)):
        return _read_marks(named, table.names[table.text])
    return _read_texts(named, table.names[table.text])


def _named(cells: Sequence[str], table: Table, context: Context) -> dict[str, str]:
    width = len(table.names)
    if "".join(cells[width:]).strip():
        raise context.error(
            f"the row has {len(cells)} cells, and the header {width}. "
            "Name every column, and put quotes around a text that holds the separator."
        )
    return dict(zip(table.names, chain(cells, [""] * width), strict=False))


def _read_texts(rows: Iterable[tuple[Context, dict[str, str]]], column: str) -> Iterator[Record]:
    for context, cells in rows:
        text = cells.pop(column)
        if not text.strip() and not context.options.texts_only:
            context.skip(f"the row has nothing under {excerpt(column)}")
            continue
        fields = {name: _spans_or_text(cell) for name, cell in cells.items() if cell.strip()}
        if "annotation_id" in cells:  # Label Studio's CSV export
            yield from read_row({"annotation_id": "", **fields, column: text}, context)
            continue
        lists = {
            name: fields.pop(name) for name in span_keys(fields) if fields[name] != cells[name]
        }
        marks = Marks(text, context)
        if not context.options.texts_only:
            marks.add(span_items(lists, context))
        key = next((name for name in fields if plain_name(name) == "id"), None)
        yield marks.record(id=fields.pop(key) if key else None, meta=fields or None)


def _spans_or_text(cell: str) -> Any:
    """Data frames save a list of spans in a cell, as JSON or as Python prints it."""
    if cell.startswith("["):
        for spelling in (cell, cell.translate(str.maketrans("'()", '"[]'))):
            with suppress(ValueError, RecursionError):
                if (value := json.loads(spelling)) == [] or span_keys({"": value}):
                    return value
    return cell


def _read_marks(rows: Iterable[tuple[Context, dict[str, str]]], column: str) -> Iterator[Record]:
    """One row a mark. Neighbouring rows with the same text and number are one document."""
    plain = (
        (
            context,
            {plain_name(name): cell for name, cell in cells.items()} | {"text": cells[column]},
        )
        for context, cells in rows
    )
    for (text, _, key), group in groupby(
        plain, lambda row: (row[1]["text"], row[1].get("document"), row[1].get("id"))
    ):
        members = list(group)
        marks = Marks(text, members[0][0])
        for context, cells in members:
            if (
                any(cells[name].strip() for name in _SPAN_COLUMNS)
                and not context.options.texts_only
            ):
                extras = {
                    "text": cells.get("words"),
                    "score": cells.get("score", "").strip() or None,
                }
                item = {name: cells[name] for name in _SPAN_COLUMNS} | extras
                marks.spans += Marks(text, context, [], marks.quotes, marks.unknown).parse(item)
        guessed = marks.spans and all(span.score is not None for span in marks.spans)
        yield marks.record(id=key or None, checks=() if guessed else None)


def _read_dump(rows: Iterable[tuple[Context, dict[str, str]]]) -> Iterator[Record]:
    for _, group in groupby(rows, lambda row: row[1]["document"]):
        members = list(group)
        context, first = members[0]
        fields = {"text": first["text"], "id": first["id"] or None}
        fields |= {key: json.loads(first[key]) for key in ("meta", "checked_for") if first.get(key)}
        spans = [c | {"text": c["words"], "score": c["score"] or None} for _, c in members]
        yield from read_native(fields | {"spans": [s for s in spans if s["label"]]}, context)


def is_dump(names: Sequence[str]) -> bool:
    """Whether `write_table` wrote these columns. Its first release had only eight."""
    return list(names[:8]) == list(MARK_COLUMNS)[:8]


def write_table(
    documents: Placed, file: IO[bytes], on_note: OnNote, format: str, compact: bool = False
) -> None:
    write_rows(MARK_COLUMNS, _mark_rows(documents, on_note, compact), file, format, on_note)


def _mark_rows(documents: Placed, on_note: OnNote, compact: bool) -> Iterator[list[Any]]:
    """One row a mark. A document without marks has one row."""
    repeated = 0
    for number, (place, document) in enumerate(documents, 1):
        text = document.text
        meta = None if document.meta is None else json.dumps(document.meta, ensure_ascii=False)
        whole = [text, meta, None if document.checks is None else sorted(document.checked_for)]
        marks = [[*s.key, text[s.start : s.end], s.score] for s in document.spans] or [[None] * 5]
        more = 0 if compact else (len(marks) - 1) * (len(text) + len(meta or ""))
        if repeated <= _HUGE < (repeated := repeated + more):
            message = (
                f"the table repeats a text for each of its marks, which adds {repeated // 10**6} "
                "MB or more. With --compact it holds each text once"
            )
            on_note(Note(place, "warning", message))
        for mark in marks:
            yield [number, document.id, *mark, *whole]
            if compact:
                whole = [None] * 3
