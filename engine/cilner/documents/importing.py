"""Storing what a source says. An import is all or nothing, and repeating it changes nothing."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any

import sqlite_utils

from cilner.data import Document
from cilner.documents.changelog import CHECKED_RANGES, set_checked
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.holdout import IS_HELD_OUT, draw_held_out, text_key
from cilner.documents.replacing import prepare_replacement
from cilner.documents.sources import Removal, delete_entries, drop_imported_types, touch_source
from cilner.documents.spool import Record, Spool, digest_of
from cilner.documents.types import EntityType, Types, fold, type_set_id
from cilner.documents.undoing import TypeChanges
from cilner.formats import TO_BE_NAMED
from cilner.messages import Message, Remedy
from cilner.progress import OnProgress, Stage
from cilner.text.plural import plural
from cilner.text.words import LONGEST_MARK

_DISPUTE_SAMPLE = 200
_ROWS_A_STATEMENT = 100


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
    mapped: dict[str, str] = field(default_factory=dict)
    """Its labels that name a renamed or merged type, each with the type's name today."""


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
                if spool.visits and (note := spool.visits.judge(settings.checked_for is not None)):
                    report.warnings.append(note)
                if settings.replace and settings.kind == "file":
                    report.warnings += prepare_replacement(database, name, spool)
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
        self._types = Types(database)
        self._is_told = settings.checked_for is not None
        told = self._types.rejoin(settings.checked_for or (), spool.labels)
        self._assumed = tuple(told if self._is_told else spool.marked)
        named = self._register_types(told)
        self._type_ids = {label: entity_type.id for label, entity_type in named.items()}
        self._reshaped = {
            label: t for label, t in named.items() if t.redefined and not t.merged_into
        }
        self._type_set = cache(self._find_type_set)
        self._digest = hashlib.blake2b(digest_size=16)

    def write(self, stage: Stage) -> None:
        db, report = self._db, self._report
        db.execute("create temp table repeated (id integer primary key)")
        db.execute("create temp table refs (ref text primary key)")
        db.execute("create temp table checked_again (entry_id, start, end, type_id)")
        for chunk in self._spool.chunks():
            self._write_chunk(chunk)
            stage.advance(len(chunk))
        self._restore_checks()
        self._apply_merges()
        outdated = self._delete_outdated()
        for table in ("repeated", "refs", "checked_again"):
            db.execute(f"drop table {table}")

        digest = self._digest.digest()
        twins = self._database.column("select name from sources where digest = ?", [digest])
        if self._is_told and not self._reshaped.keys().isdisjoint(self._assumed):
            twins = []  # the twin may have lost the checks that this one brings
        if not outdated and (twins or not report.stored):
            report.same_as = twins[0] if twins and report.stored else None
            raise _NothingNew
        db.execute("update sources set digest = ? where id = ?", [digest, self._source_id])
        if self._settings.kind == "file":
            self._warn_of_disputes()

    def _warn_of_disputes(self) -> None:
        """Disputed marks are not learnt, so an import that disputes most cannot be meant."""
        shared = self._database.column(
            """select distinct document_id from entries e where id >= ? and exists
            (select 1 from entries where document_id = e.document_id and id < e.id)""",
            [self._first_entry_id],
        )
        sample = shared[:: len(shared) // _DISPUTE_SAMPLE + 1]
        disputed = sum(
            any(entry.id >= self._first_entry_id for entry in (*c.marked_by, *c.denied_by))
            for stored in Documents(self._database).read(sample)
            for c in stored.conflicts()
        )
        if disputed > 1 and 2 * disputed * len(shared) > self._spool.marked.total() * len(sample):
            self._report.warnings.append(
                Message(
                    "Its marks and those of other records of the same texts mostly dispute each "
                    "other, and disputed marks are not learnt. Give each text one record with all "
                    "its marks. If the file was checked for fewer types, ",
                    Remedy("name them", "import", {"replace": True, "checked_for": TO_BE_NAMED}),
                    ".",
                )
            )

    def _register_types(self, told: Sequence[str]) -> dict[str, EntityType]:
        """The type that each label names. It is stored as that, and merges are applied after."""
        types, spool, report = self._types, self._spool, self._report
        by_label = {}
        for label in dict.fromkeys([*told, *spool.labels]):
            if not (entity_type := types.find_ever_called(label)):
                entity_type = types.add(label)
                self._db.table("types").update(entity_type.id, {"source_id": self._source_id})
                report.new_types += (entity_type.name,)
            by_label[label] = entity_type
        self._describe_labels({label: types.resolve(label) or t for label, t in by_label.items()})
        return by_label

    def _describe_labels(self, by_label: Mapping[str, EntityType]) -> None:
        spool, report = self._spool, self._report
        checked = {*spool.checked, *(self._assumed if spool.silent or self._is_told else ())}
        report.checked_for = tuple(sorted({by_label[label].name for label in checked}))
        report.mapped = {old: t.name for old, t in by_label.items() if fold(old) != fold(t.name)}
        if report.mapped:
            pairs = ", ".join(f"{old} as {new}" for old, new in report.mapped.items())
            report.warnings.append(f"It uses the former names of types, and was read with {pairs}.")
        marked = {by_label[label] for label in spool.marked}
        if unchecked := sorted(t.name for t in marked if t.name not in report.checked_for):
            report.warnings.append(
                f"It has marks of {', '.join(unchecked)}, which it was not checked for. They are "
                "kept, but its unmarked text says nothing about those types."
            )
        for name in sorted(t.name for t in marked if t.retired):
            report.warnings.append(
                Message(
                    f"It has marks of {name}, which is retired. They are kept, but not learnt "
                    "until you ",
                    Remedy("restore it", "types restore", arguments=[name]),
                    ".",
                )
            )
        if spool.too_long:
            number, start, end, label = spool.too_long[0]
            report.warnings.append(
                f"It has {plural(len(spool.too_long), 'mark')} of over {LONGEST_MARK} words, "
                f"which no update can learn. The first is a {label} in document {number}, at "
                f"characters {start}-{end}. Shorten such marks, or take them out."
            )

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
            "blank_entries",
            "guesses",
            "held_out",
            "repeated",
            "refs",
            "checked_again",
        ):
            _insert(self._db, table, rows[table])

    def _add_entry(
        self,
        record: Record,
        document_id: int,
        entry_ids: dict[bytes, int],
        rows: dict[str, list[tuple[Any, ...]]],
    ) -> None:
        ids = self._type_ids
        # A former name and the present one may both be on a span.
        marks = [*dict.fromkeys((s, e, ids[label], kind) for s, e, label, kind in record.marks)]
        guesses = [(start, end, ids[label], score) for start, end, label, score in record.guesses]
        checks = [(s, e, self._type_set(labels)) for s, e, labels in self._checks(record) if labels]
        about = record.ref, record.author, record.time, record.passthrough
        rest = guesses, checks, about, self._settings.test
        digest = digest_of(repr((document_id, marks, *rest)))
        self._digest.update(digest)
        # The first release hashed a span's marks in the order of their names, which can change.
        if digest not in entry_ids and (by_id := sorted(marks)) != marks:
            digest = digest_of(repr((document_id, by_id, *rest)))
        if record.ref is not None:
            rows["refs"].append((record.ref,))
        if digest in entry_ids:
            rows["repeated"].append((entry_ids[digest],))
            rows["checked_again"] += [
                (entry_ids[digest], start, end, ids[label])
                for start, end, labels in self._checks(record)
                for label in labels
                if label in self._reshaped
            ]
            return
        entry_id = entry_ids[digest] = self._entry_id
        self._entry_id += 1
        self._report.stored += 1
        self._report.seen_before += document_id < self._first_document_id
        rows["entries"].append(
            (entry_id, document_id, self._source_id, self._revision, digest, *about, None)
        )
        rows["marks"] += [(entry_id, *mark) for mark in marks]
        rows["checks"] += [(entry_id, *check) for check in checks]
        rows["guesses"] += [(document_id, entry_id, None, *guess) for guess in guesses]
        if record.is_blank and checks:
            rows["blank_entries"].append((entry_id,))
        if self._settings.test:
            rows["held_out"].append((text_key(record.text), entry_id, None))

    def _checks(self, record: Record) -> Sequence[tuple[int, int, tuple[str, ...]]]:
        """--checked-for overrules what a record says, unless it says that nobody checked it."""
        if record.checks is None or (record.checks and self._is_told):
            ranges = [check[:2] for check in record.checks or ()] or [(0, len(record.text))]
            return [(start, end, self._assumed) for start, end in ranges]
        return record.checks

    def _find_type_set(self, labels: tuple[str, ...]) -> int:
        return type_set_id(self._database, (self._type_ids[label] for label in labels))

    def _restore_checks(self) -> None:
        """Gives repeated entries the checks that a change of meaning took, if the user vouches.

        A file that replaces itself has been revised for a redefinition, but may not be for a merge.
        """
        merged = {entity_type.merged_into for entity_type in self._types}
        ranges = "select entry_id, start, end from checked_again where type_id = ?"
        for reshaped in dict.fromkeys(self._reshaped.values()):
            type_id, name = reshaped.id, reshaped.name
            if not self._database.rows(f"{ranges} except {CHECKED_RANGES} limit 1", [type_id] * 2):
                continue
            if self._is_told or (self._settings.replace and name not in merged):
                restored = set_checked(self._database, type_id, ranges, [type_id], checked=True)
                self._report.stored = min(self._report.stored + restored, self._spool.count)
                self._types.learn_afresh(name)
            else:
                self._warn_unchecked(name)

    def _apply_merges(self) -> None:
        for merge in TypeChanges(self._database).merges():
            is_older = self._settings.kind == "file" and merge.sent_back_any_of(self._source_id)
            if merge.apply_to_import(
                self._first_entry_id, ambiguous=is_older and not self._is_told
            ):
                self._warn_unchecked((self._types.resolve(merge.target.name) or merge.target).name)

    def _warn_unchecked(self, name: str) -> None:
        report = self._report
        if name not in report.checked_for:
            return
        wanted = {"replace": True, "checked_for": [*report.checked_for]}
        report.checked_for = tuple(other for other in report.checked_for if other != name)
        report.warnings.append(
            Message(
                f"It does not count as checked for {name}, whose meaning has changed. If it marks "
                f"every {name} in today's meaning, ",
                Remedy("import it", "import", wanted),
                ".",
            )
        )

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
            report.warnings += report.replaced.warnings
            drop_imported_types(self._database, self._source_id)
        elif self._settings.kind == "file" and exist(earlier):
            report.warnings.append(
                Message(
                    "It has changed since it was imported, and what it said then is kept too. "
                    "To withdraw that, ",
                    Remedy("import it", "import", {"replace": True}),
                    ".",
                )
            )
        return report.replaced is not None


def _insert(db: sqlite_utils.Database, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Twice as fast as `executemany`, which sets up triggers and counters anew for each row."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        batch = rows[start : start + _ROWS_A_STATEMENT]
        slots = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
        db.execute(f"insert or ignore into {table} values {slots}", [*chain.from_iterable(batch)])


def _next_id(db: sqlite_utils.Database, table: str) -> int:
    row = db.execute("select seq from sqlite_sequence where name = ?", [table]).fetchone()
    return int(row[0]) + 1 if row else 1
