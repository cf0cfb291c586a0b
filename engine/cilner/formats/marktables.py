"""Tables with a row, or a group of columns, for each mark."""

import hashlib
import json
import marshal
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import IO, Any

from cilner.formats.names import label_rank, suggests
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.rows import write_rows
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.shapes.native import read_native
from cilner.formats.spans.fields import Fields
from cilner.formats.spans.items import Item, is_empty
from cilner.formats.spans.marks import Marks
from cilner.formats.spans.offsets import Offsets, Text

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
_OWN_FIELDS = Fields(Offsets("start", "end"), "label", "words", "score")
_HUGE = 10_000_000
"""Characters of repeated text that earn a warning."""


def is_dump(names: Sequence[str]) -> bool:
    """Whether `write_table` wrote these columns. Its first release had only eight."""
    return list(names[:8]) == list(MARK_COLUMNS)[:8]


def numbered_groups(names: Sequence[str]) -> list[dict[str, str]]:
    """Columns such as entity1, type1, entity2 and type2. A group has each by its bare name."""
    groups: dict[str, dict[str, str]] = {}
    for name in names:
        if match := re.fullmatch(r"(\D{1,40}?)[ _.]?(\d{1,3})(\D{0,40})", name):
            groups.setdefault(match[2], {})[match[1] + match[3]] = name
    stems = next(iter(groups.values()), {}).keys()
    places = [stem for stem in stems if suggests(stem, "start") or suggests(stem, "mention")]
    is_marks = places and len(stems) > 1 and any(label_rank(stem) is not None for stem in stems)
    is_even = len(groups) > 1 and all(group.keys() == stems for group in groups.values())
    return list(groups.values()) if is_marks and is_even else []


def with_groups(row: Json, groups: Sequence[dict[str, str]]) -> Json:
    """The row with its groups as one list, under a name such as "entity1 … type2"."""
    marks = [{stem: row.pop(name) for stem, name in group.items()} for group in groups]
    first, *_, last = (name for group in groups for name in group.values())
    return row | {f"{first} … {last}": [m for m in marks if not all(map(is_empty, m.values()))]}


def read_dump(
    rows: Iterable[tuple[str, Json]], options: ReadOptions, on_note: OnNote
) -> Iterator[Record]:
    runs = ((key, list(run)) for key, run in groupby(rows, lambda row: row[1]["document"]))
    for members in _gathered(runs):
        place, first = max(members, key=lambda member: len(member[1]["text"]))
        context = Context(place, options, on_note)
        fields = {key: _json(first, key, context) for key in ("meta", "checked_for")}
        marks = _marks(Text(first["text"]), members, _OWN_FIELDS, context)
        yield read_native(fields | {"id": first["id"] or None}, marks, True)


def read_mark_rows(
    rows: Iterable[tuple[str, Text, Any, Item]],
    fields: Fields,
    options: ReadOptions,
    on_note: OnNote,
) -> Iterator[Record]:
    """Each row is its place, text, id and mark. Those with one text are one document."""

    def runs() -> Iterator[tuple[str, list[Any]]]:
        run: list[Any] = []
        for place, text, identity, item in rows:
            # A merged cell has its text only in the first of its rows.
            if run and text.text.strip() and text.text != run[0][0]:
                yield run[0][0], run
                run = []
            run.append((None if run else text.text, text.tokens, place, identity, item))
        if run:
            yield run[0][0], run

    for members in _gathered(runs()):
        text, tokens, place = members[0][:3]
        context = Context(place, options, on_note)
        by_id: dict[str, list[Any]] = {}
        for member in members:
            by_id.setdefault(repr(member[3]), []).append(member)
        # Rows under several ids are several documents only if they say the same of the text.
        said = {repr([_mark(m[4], fields) for m in group]) for group in by_id.values()}
        for group in by_id.values() if len(said) == 1 else [members]:
            marks = _marks(Text(text, tokens), [(m[2], m[4]) for m in group], fields, context)
            if text.strip() or marks.spans:
                yield read_native({"id": group[0][3]}, marks, False)
            else:
                context.skip("the row has no text")


def _mark(item: Item, fields: Fields) -> list[Any]:
    offsets = fields.offsets
    names = (offsets.start, offsets.end) if offsets else (fields.quote,)
    return [item.get(name or "") for name in (*names, fields.label)]


def _marks(text: Text, rows: Sequence[tuple[str, Item]], fields: Fields, first: Context) -> Marks:
    marks = Marks(text, first)
    rows = [row for row in rows if not all(map(is_empty, _mark(row[1], fields)[:-1]))]
    if first.options.texts_only:
        return marks
    if not fields.offsets:
        return marks.add((item for _, item in rows), fields)
    for place, item in rows:
        marks.context = Context(place, first.options, first.on_note)
        marks.spans += marks.parse(item, fields)
    marks.context = first
    return marks


def _gathered(runs: Iterable[tuple[str, list[Any]]]) -> Iterator[list[Any]]:
    """Joins the runs of rows that have one key, however far apart a sort has put them."""
    rows = (
        (hashlib.blake2b(key.encode(errors="replace"), digest_size=16).digest(), marshal.dumps(run))
        for key, run in runs
    )
    # With no name, SQLite keeps a database in a temporary file.
    with closing(sqlite3.connect("", check_same_thread=False)) as db:
        db.execute("create table runs (key, run)")
        db.executemany("insert into runs values (?, ?)", rows)
        ordered = db.execute(
            """select first, run from (select min(rowid) over (partition by key) as first,
            rowid as own from runs order by first, own) join runs on runs.rowid = own
            order by first, own"""
        )
        for _, group in groupby(ordered, lambda row: row[0]):
            yield [member for _, run in group for member in marshal.loads(run)]


def _json(row: Json, key: str, context: Context) -> Any:
    try:
        return json.loads(row[key]) if row.get(key, "").strip() else None
    except (ValueError, RecursionError):
        raise context.error(f"{key} is {excerpt(row[key])}. Make it JSON, or empty.") from None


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
