"""Marks made by a person who sees the document as it stands."""

import getpass
import json
from collections.abc import Iterable

from cilner.data import Check, Span
from cilner.documents.database import Database, now
from cilner.documents.sources import EDITOR, delete_entries, touch_source
from cilner.documents.types import Types, type_set_id
from cilner.errors import InputError


class Editor:
    """Each edit is saved at once as an entry of its own, so undoing it is deleting that entry."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)

    def record(
        self,
        document_id: int,
        *,
        marks: Iterable[Span] = (),
        rejected: Iterable[Span] = (),
        checks: Iterable[Check] = (),
        author: str | None = None,
    ) -> int:
        """Saves one edit and returns its entry's id.

        To take a mark away, reject it. That also turns down a guess, and settles a conflict.
        """
        with self._database.writing() as db:
            found = self._database.column("select text from documents where id = ?", [document_id])
            if not found:
                raise InputError(
                    f"The project has no document {document_id}. It may have been removed."
                )
            source_id = touch_source(self._database, EDITOR, EDITOR)
            revision = self._database.next_revision()
            entry_id: int = self._database.column(
                """insert into entries (document_id, source_id, revision, author, time)
                values (?, ?, ?, ?, ?) returning id""",
                [document_id, source_id, revision, author or _user_name(), now()],
            )[0]
            for kind, spans in (("entity", marks), ("rejected", rejected)):
                for span in spans:
                    _require_inside(span, found[0], document_id)
                    db.execute(
                        "insert or ignore into marks values (?, ?, ?, ?, ?)",
                        [entry_id, span.start, span.end, self._types[span.label].id, kind],
                    )
            for check in (check for check in checks if check.labels):
                _require_inside(check, found[0], document_id)
                types = type_set_id(self._database, (self._types[name].id for name in check.labels))
                db.execute(
                    "insert or ignore into checks values (?, ?, ?, ?)",
                    [entry_id, check.start, check.end, types],
                )
        return entry_id

    def undo(self, entry_id: int, *more: int) -> None:
        """Takes back these edits, all at once."""
        # The plus keeps SQLite from reading all of the editor's entries to find a few.
        made_here = """id in (select value from json_each(?))
            and +source_id in (select id from sources where name = ?)"""
        ids = json.dumps([entry_id, *more])
        delete_entries(self._database, EDITOR, made_here, [ids, EDITOR], learnt_revision=0)


def _require_inside(item: Span | Check, text: str, document_id: int) -> None:
    place = f"Document {document_id}, characters {item.start}-{item.end}"
    if not 0 <= item.start <= item.end <= len(text):
        raise InputError(f"{place}: the text has {len(text)} characters. Give offsets inside it.")
    if isinstance(item, Span) and not text[item.start : item.end].strip():
        raise InputError(f"{place}: the span is blank. Select at least one visible character.")


def _user_name() -> str | None:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):
        return None
