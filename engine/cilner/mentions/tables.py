"""Mentions as a table to take away: a row for each mention, or a summary by form."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import IO, Any

from cilner.formats.options import OnNote, ignore_note
from cilner.formats.rows import write_rows
from cilner.mentions.collection import EVERYTHING, Mentions
from cilner.mentions.results import Query, surroundings
from cilner.progress import OnProgress, Stage, ignore_progress

MENTION_COLUMNS = {
    "id": object,
    "type": str,
    "text": str,
    "start": int,
    "end": int,
    "source": str,
    "score": float,
    "context": str,
}
FORM_COLUMNS = {
    "type": str,
    "text": str,
    "mentions": int,
    "documents": int,
    "marked": int,
    "score": float,
}
_ROWS_A_REPORT = 500


def write_mentions(
    mentions: Mentions,
    destination: Path | IO[bytes],
    query: Query = EVERYTHING,
    *,
    summary: bool = False,
    by: str | None = None,
    format: str | None = None,
    on_note: OnNote = ignore_note,
    on_progress: OnProgress = ignore_progress,
) -> int:
    """Writes the list as it stands, and returns the number of rows.

    A `summary` has a row for each form, and one `by` a column of `meta` for each of its values too.
    """
    for column in filter(None, (by, query.meta and query.meta[0])):
        mentions.require_column(column)
    if summary or by:
        keys = [by] if by else []
        columns, rows = _with_meta(FORM_COLUMNS, keys), _form_rows(mentions, query, by)
    else:
        keys = mentions.columns()
        columns, rows = _with_meta(MENTION_COLUMNS, keys), _mention_rows(mentions, query, keys)
    stage, written = Stage(on_progress, "Writing"), 0

    def counted() -> Iterator[Sequence[Any]]:
        nonlocal written
        for written, row in enumerate(rows, 1):
            if not written % _ROWS_A_REPORT:
                stage.advance(_ROWS_A_REPORT)
            yield row

    write_rows(columns, counted(), destination, format, on_note)
    return written


def _with_meta(own: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """A key that is the name of another column, such as "score", becomes "meta.score"."""
    columns = dict(own)
    for name in keys:
        while name in columns:
            name = f"meta.{name}"
        columns[name] = object
    return columns


def _mention_rows(mentions: Mentions, query: Query, keys: list[str]) -> Iterator[Sequence[Any]]:
    for entry_id, found in groupby(mentions.find(query), lambda mention: mention.entry_id):
        record = mentions.record(entry_id)
        meta = [record.meta.get(key) for key in keys]
        for m in found:
            # A bare number could be taken for another document's own id.
            id_ = f"cilner-{m.document_id}" if record.id is None else record.id
            source = "person" if m.origin == "person" else "model"
            context = m.text.join(surroundings(record.text, m.start, m.end))
            yield id_, m.label, m.text, m.start, m.end, source, m.score, context, *meta


def _form_rows(mentions: Mentions, query: Query, by: str | None) -> Iterator[Sequence[Any]]:
    spellings = {(form.label, form.key): form.text for form in mentions.forms(query)}
    for label, key, value, *counts in mentions.tally(query, by):
        yield label, spellings.get((label, key), key), *counts, *([value] if by else [])
