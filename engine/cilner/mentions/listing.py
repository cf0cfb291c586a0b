"""The stored list of mentions, kept in step with marks, rules and the accepted version."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from cilner.about import __version__
from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.stored import Entry, StoredDocument
from cilner.documents.types import Types
from cilner.mentions.predictions import Prediction, Predictions, in_pages
from cilner.progress import OnProgress, Stage
from cilner.rules.matching import RuleMatch, fold
from cilner.rules.store import Rules

Origin = Literal["person", "model", "rule"]

LONGEST_META_VALUE = 200
_MADE_WITH = "listed_with"


class Listing:
    """A change to a document's entries, or to a rule that it holds, takes it out of `listed`."""

    def __init__(self, database: Database, predictions: Predictions, rules: Rules) -> None:
        self._database = database
        self._rules = rules
        self._predictions = predictions
        self._documents = Documents(database)

    def unread(self) -> list[int]:
        """The documents that the accepted version has yet to read. They cannot be listed."""
        return self._predictions.missing() if self._database.get("accepted") else []

    def outdated(self) -> list[int]:
        """The documents that `refresh` would list anew."""
        with self._database.reading():
            is_current = self._database.get(_MADE_WITH) == self._state()
            where = "id not in (select document_id from listed)" if is_current else "true"
            ids = self._database.column(f"select id from documents where {where}")
            return sorted(set(ids).difference(self.unread())) if ids else []

    def count_listed(self) -> int:
        """How many documents are neither unread nor outdated."""
        with self._database.reading():
            if self._database.get(_MADE_WITH) != self._state():
                return 0
            return int(self._database.column("select count(*) from listed")[0])

    def refresh(self, on_progress: OnProgress, limit: int | None = None) -> None:
        """Lists the outdated documents, or the first `limit`. Work is saved as it goes."""
        self._clear_if_state_changed()
        while outdated := self.outdated()[:limit]:
            stage = Stage(on_progress, "Listing mentions", len(outdated))
            for page in in_pages(outdated):
                with self._database.writing():
                    if self._clear_if_state_changed():
                        break
                    self._list(page)
                stage.advance(len(page))
            else:
                return

    def _state(self) -> list[Any]:
        """What every document's mentions depend on."""
        changed_types = self._database.rows(
            """select id, parent_id, retired, redefined, merged_into from types
            where parent_id or retired or redefined order by id"""
        )
        return [__version__, self._database.get("accepted"), [*map(list, changed_types)]]

    def _clear_if_state_changed(self) -> bool:
        if self._database.get(_MADE_WITH) == self._state():
            return False
        with self._database.writing() as db:
            for table in ("listed", "mentions", "meta_values"):
                db.execute(f"delete from {table}")
            self._database.set(_MADE_WITH, self._state())
        return True

    def _list(self, document_ids: list[int]) -> None:
        type_ids = {t.name: t.id for t in Types(self._database).active()}
        predictions = {found.document_id: found for found in self._predict(document_ids)}
        document_ids = list(predictions)
        listed, mentions, meta_values = [], [], []
        for stored in self._documents.read(document_ids):
            listed.append([stored.id])
            found = list(find_mentions(stored.merged(), predictions[stored.id]))
            for entry in copies(stored):
                meta = meta_columns(entry.said.meta).items()
                meta_values += [(entry.id, key, _as_text(v)) for key, v in meta]
                for span, origin in found:
                    if span.label in type_ids:
                        text = stored.text[span.start : span.end]
                        place = entry.id, span.start, span.end, stored.id
                        form = type_ids[span.label], fold(text), text
                        mentions.append((*form, *place, origin, span.score))
        with self._database.writing() as db:
            for table in ("mentions", "meta_values"):
                db.execute(
                    f"""delete from {table} where entry_id in (select id from entries
                    where document_id in (select value from json_each(?)))""",
                    [json.dumps(document_ids)],
                )
            db.conn.executemany("insert into mentions values (?, ?, ?, ?, ?, ?, ?, ?, ?)", mentions)
            db.conn.executemany("insert into meta_values values (?, ?, ?)", meta_values)
            db.conn.executemany("insert or ignore into listed values (?)", listed)

    def _predict(self, document_ids: list[int]) -> Iterator[Prediction]:
        if self._database.get("accepted"):
            yield from self._predictions.read(document_ids=document_ids)
            return
        rules = self._rules.compile()
        decoder = self._predictions.decoder(rules)
        for stored in self._documents.read(document_ids):
            matches = rules.apply(stored.text, ())
            yield Prediction(stored.id, stored.text, decoder.decode(matches), matches)


def find_mentions(document: Document, prediction: Prediction) -> Iterator[tuple[Span, Origin]]:
    """People's marks, and the guesses that no person has spoken on.

    A guess goes if it was rejected, or touches a mark of its type or text checked for its type.
    """
    yield from ((span, "person") for span in document.spans)
    rejected = {span.key for span in document.rejected}
    ruled = {span.key for span in prediction.candidates if isinstance(span, RuleMatch)}
    settled: dict[str, bytearray] = {}
    for span in prediction.spans:
        if span.label not in settled:
            settled[span.label] = _settled_characters(document, span.label)
        if span.key not in rejected and not any(settled[span.label][span.start : span.end]):
            yield span, "rule" if span.key in ruled else "model"


def _settled_characters(document: Document, label: str) -> bytearray:
    flags = bytearray(len(document.text))
    marked = ((span.start, span.end) for span in document.spans if span.label == label)
    for start, end in (*document.checked_ranges(label), *marked):
        flags[start:end] = b"\1" * (end - start)
    return flags


def copies(stored: StoredDocument) -> Iterable[Entry]:
    """An entry for each record that had this text: one for each id, or without one each meta."""
    if len(stored.entries) == 1:
        return stored.entries
    records: dict[tuple[bool, str], Entry] = {}
    for entry in stored.entries:
        id_, meta = entry.said.id, entry.said.meta
        if id_ is not None or meta is not None:
            key = id_ is None, _as_text(meta if id_ is None else id_, None)
            if key not in records or records[key].said.meta is None:
                records[key] = entry
    return records.values() or stored.entries[:1]


def meta_columns(meta: Any) -> dict[str, Any]:
    """A document's meta by column. One that is no JSON object is a single column."""
    return meta if isinstance(meta, dict) else {} if meta is None else {"meta": meta}


def _as_text(value: Any, most: int | None = LONGEST_META_VALUE) -> str:
    value = "" if value is None else value
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:most]
