"""Storing what a source says. An import is all or nothing, and repeating it changes nothing."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import sqlite_utils

from cilner.data import Document
from cilner.documents.database import Database
from cilner.documents.holdout import IS_HELD_OUT, draw_held_out, text_key
from cilner.documents.sources import Removal, delete_entries, drop_unused_types, touch_source
from cilner.documents.spool import Record, Spool
from cilner.documents.types import Types, type_set_id
from cilner.progress import OnProgress, Stage


@dataclass(frozen=True, slots=True)
class ImportSettings:
    kind: str
    checked_for: Sequence[str] | None
    test: bool
    replace: bool
    learnt_revision: int


@dataclass(slots=True)
class ImportReport:
    """What one source brought."""

    source: str
    documents: int
    """How many were read, repeats included."""
    marks: Mapping[str, int]
    checked_for: tuple[str, ...] = ()
    new_types: tuple[str, ...] = ()
    new_documents: int = 0
    """Those whose text the project did not have."""
    held_out: int = 0
    """How many of the new documents are kept from training."""
    stored: int = 0
    """How many said something that this source had not said before."""
    seen_before: int = 0
    """How many of those are about a text that the project already had."""
    replaced: Removal | None = None
    same_as: str | None = None
    """An earlier source with just this content, in which case nothing was stored."""
    warnings: list[str] = field(default_factory=list)


class _NothingNew(Exception):
    """Undoes the writes for a source that turned out to repeat an earlier one."""


def import_sources(
    database: Database,
    sources: Mapping[str, Iterable[Document]],
    settings: ImportSettings,
    on_progress: OnProgress,
) -> list[ImportReport]:
    with tempfile.TemporaryFile(dir=database.path.parent) as file:
        stage = Stage(on_progress, "Reading")
        spools = {name: Spool(file, documents, stage) for name, documents in sources.items()}
        stage = Stage(on_progress, "Storing", sum(spool.count for spool in spools.values()))
        with database.writing() as db:
            first_new_id = _next_id(db, "documents")
            reports, ranges = [], []
            for name, spool in spools.items():
                report = ImportReport(name, spool.count, dict(spool.marked))
                start = _next_id(db, "documents")
                try:
                    with database.writing():
                        _SourceWriter(database, db, spool, settings, report).write(stage)
                except _NothingNew:
                    report.stored = report.seen_before = 0
                reports.append(report)
                ranges.append([start, _next_id(db, "documents")])
            draw_held_out(db, first_new_id)
            for report, ids in zip(reports, ranges, strict=True):
                report.new_documents, report.held_out = database.rows(
                    f"""select count(*), count(*) filter (where {IS_HELD_OUT})
                    from documents where id >= ? and id < ?""",
                    ids,
                )[0]
    return reports


class _SourceWriter:
    """Writes one spool, inside the import's transaction."""

    def __init__(
        self,
        database: Database,
        db: sqlite_utils.Database,
        spool: Spool,
        settings: ImportSettings,
        report: ImportReport,
    ) -> None:
        self._database, self._db = database, db
        self._spool, self._settings, self._report = spool, settings, report
        self._source_id = touch_source(database, report.source, settings.kind)
        self._revision = database.next_revision()
        self._first_document_id = self._document_id = _next_id(db, "documents")
        self._first_entry_id = self._entry_id = _next_id(db, "entries")
        given = settings.checked_for
        self._assumed = tuple(spool.marked if given is None else given)
        self._type_ids = self._register_types()
        self._type_set = cache(self._find_type_set)
        self._digest = hashlib.blake2b(digest_size=16)

    def write(self, stage: Stage) -> None:
        db, report = self._db, self._report
        db.execute("create temp table repeated (id integer primary key)")
        db.execute("create temp table refs (ref text primary key)")
        for chunk in self._spool.chunks():
            self._write_chunk(chunk)
            stage.advance(len(chunk))
        outdated = self._delete_outdated()
        db.execute("drop table repeated")
        db.execute("drop table refs")

        digest = self._digest.digest()
        twins = self._database.column("select name from sources where digest = ?", [digest])
        if not outdated and (twins or not report.stored):
            report.same_as = twins[0] if twins and report.stored else None
            raise _NothingNew
        db.execute("update sources set digest = ? where id = ?", [digest, self._source_id])

    def _register_types(self) -> dict[str, int]:
        types, spool, report = Types(self._database), self._spool, self._report
        by_label = {}
        for label in dict.fromkeys([*(self._settings.checked_for or ()), *spool.labels]):
            if not (entity_type := types.find(label)):
                entity_type = types.add(label)
                self._db.table("types").update(entity_type.id, {"source_id": self._source_id})
                report.new_types += (entity_type.name,)
            by_label[label] = entity_type
        is_assumed = spool.silent or self._settings.checked_for is not None
        checked = {*spool.checked, *(self._assumed if is_assumed else ())}
        report.checked_for = tuple(sorted({by_label[label].name for label in checked}))
        marked = {by_label[label] for label in spool.marked}
        if unchecked := sorted(t.name for t in marked if t.name not in report.checked_for):
            report.warnings.append(
                f"It has marks of {', '.join(unchecked)}, which it was not checked for. They are "
                "kept, but its unmarked text says nothing about those types."
            )
        if retired := sorted(t.name for t in marked if t.retired):
            report.warnings.append(
                f"It has marks of retired types: {', '.join(retired)}. They are kept, but not "
                "learnt until `cilner types PROJECT restore NAME`."
            )
        return {label: entity_type.id for label, entity_type in by_label.items()}

    def _write_chunk(self, records: Sequence[Record]) -> None:
        digests = [digest_of(record.text) for record in records]
        slots = ",".join("?" * len(digests))
        known = self._database.rows(
            f"""select d.digest, d.id, e.digest, e.id from documents d
            left join entries e on e.document_id = d.id and e.source_id = ?
            where d.digest in ({slots})""",
            [self._source_id, *digests],
        )
        document_ids = {row[0]: row[1] for row in known}
        entry_ids = {row[2]: row[3] for row in known}
        rows: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        for record, digest in zip(records, digests, strict=True):
            if digest not in document_ids:
                document_ids[digest] = self._document_id
                rows["documents"].append(
                    (self._document_id, digest, text_key(record.text), record.text)
                )
                self._document_id += 1
            self._add_entry(record, document_ids[digest], entry_ids, rows)
        for table in (
            "documents",
            "entries",
            "marks",
            "checks",
            "guesses",
            "held_out",
            "repeated",
            "refs",
        ):
            if rows[table]:
                slots = ",".join("?" * len(rows[table][0]))
                self._db.conn.executemany(
                    f"insert or ignore into {table} values ({slots})", rows[table]
                )

    def _add_entry(
        self,
        record: Record,
        document_id: int,
        entry_ids: dict[bytes, int],
        rows: dict[str, list[tuple[Any, ...]]],
    ) -> None:
        ids = self._type_ids
        marks = [(start, end, ids[label], kind) for start, end, label, kind in record.marks]
        guesses = [(start, end, ids[label], score) for start, end, label, score in record.guesses]
        checks = [(s, e, self._type_set(labels)) for s, e, labels in self._checks(record) if labels]
        about = record.ref, record.author, record.time, record.passthrough
        digest = digest_of(repr((document_id, marks, guesses, checks, about, self._settings.test)))
        self._digest.update(digest)
        if record.ref is not None:
            rows["refs"].append((record.ref,))
        if digest in entry_ids:
            rows["repeated"].append((entry_ids[digest],))
            return
        entry_id = entry_ids[digest] = self._entry_id
        self._entry_id += 1
        self._report.stored += 1
        self._report.seen_before += document_id < self._first_document_id
        rows["entries"].append(
            (entry_id, document_id, self._source_id, self._revision, digest, *about)
        )
        rows["marks"] += [(entry_id, *mark) for mark in marks]
        rows["checks"] += [(entry_id, *check) for check in checks]
        rows["guesses"] += [(document_id, entry_id, None, *guess) for guess in guesses]
        if self._settings.test:
            rows["held_out"].append((text_key(record.text), entry_id))

    def _checks(self, record: Record) -> Sequence[tuple[int, int, tuple[str, ...]]]:
        """--checked-for overrules what a record says, unless it says that nobody checked it."""
        if record.checks is None or (record.checks and self._settings.checked_for is not None):
            ranges = [check[:2] for check in record.checks or ()] or [(0, len(record.text))]
            return [(start, end, self._assumed) for start, end in ranges]
        return record.checks

    def _find_type_set(self, labels: tuple[str, ...]) -> int:
        return type_set_id(self._database, (self._type_ids[label] for label in labels))

    def _delete_outdated(self) -> bool:
        """Deletes what the source no longer says: all of it with --replace, else by its refs."""
        earlier = "source_id = ? and id < ? and id not in (select id from repeated)"
        outdated = (
            earlier if self._settings.replace else f"{earlier} and ref in (select ref from refs)"
        )
        ids: list[object] = [self._source_id, self._first_entry_id]

        def exist(where: str) -> bool:
            return bool(self._database.rows(f"select 1 from entries where {where} limit 1", ids))

        report = self._report
        if exist(outdated):
            learnt = self._settings.learnt_revision
            report.replaced = delete_entries(self._database, report.source, outdated, ids, learnt)
            drop_unused_types(self._database, self._source_id)
        elif self._settings.kind == "file" and exist(earlier):
            report.warnings.append(
                "It has changed since it was imported, and what it said then is kept too. "
                "To withdraw that, import it with --replace."
            )
        return report.replaced is not None


def _next_id(db: sqlite_utils.Database, table: str) -> int:
    row = db.execute("select seq from sqlite_sequence where name = ?", [table]).fetchone()
    return int(row[0]) + 1 if row else 1


def digest_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
