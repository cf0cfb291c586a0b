"""Finding and reading the project's documents."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from cilner.data import Check, Document, Span
from cilner.documents.database import Database
from cilner.documents.holdout import IN_HELD_PASSAGE, IS_HELD_OUT
from cilner.documents.stored import Entry, StoredDocument
from cilner.documents.types import Types
from cilner.errors import InputError

PAGE = 200

_WANTED = "(select value from json_each(?))"
_SETS_WITH_TYPE = "(select type_sets.id from type_sets, json_each(type_ids) where value = ?)"
_WHOLLY_CHECKED = f"""exists (select 1 from entries join checks on entry_id = entries.id
    where document_id = documents.id and +type_set_id in {_SETS_WITH_TYPE}
    and start = 0 and end >= length(text))"""
_TEACHES = """(exists (select 1 from marks where entry_id = entries.id and kind != 'unsure')
    or exists (select 1 from checks where entry_id = entries.id))"""


class Documents:
    """Iterating gives every document in import order, a page at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._types = Types(database)

    def __len__(self) -> int:
        return int(self._database.column("select count(*) from documents")[0])

    def __iter__(self) -> Iterator[StoredDocument]:
        return self.read(self.find())

    def __getitem__(self, document_id: int) -> StoredDocument:
        for document in self.read([document_id]):
            return document
        raise InputError(f"The project has no document {document_id}. It may have been removed.")

    def find(
        self,
        *,
        containing: str | None = None,
        held_out: bool | None = None,
        audited: bool = True,
        marked: str | None = None,
        checked_for: str | None = None,
        unfinished_for: Sequence[str] = (),
        taught_after: int | None = None,
        taught_until: int | None = None,
        several_entries: bool = False,
        by_hash: bool = False,
        limit: int | None = None,
    ) -> list[int]:
        """The ids of the documents that meet every condition given, in import order.

        `marked` and `checked_for` name a type that some entry marks or checks for, anywhere in the
        text. `taught_after` and `taught_until` bound that entry's revision. `by_hash` gives an
        order that is as good as random, and the same every time. `unfinished_for` leaves out
        documents that one check covers from end to end, for each of these types. Without
        `audited`, a document does not count as held out if only an audit holds it out.
        """
        entry: dict[str, Any] = {"revision > ?": taught_after, "revision <= ?": taught_until}
        if marked is not None:
            with_type = "id in (select entry_id from marks where type_id = ? and kind = 'entity')"
            entry[with_type] = self._types[marked].id
        if checked_for is not None:
            with_check = (
                f"id in (select entry_id from checks where type_set_id in {_SETS_WITH_TYPE})"
            )
            entry[with_check] = self._types[checked_for].id
        entry = {clause: value for clause, value in entry.items() if value is not None}

        clauses, values = ["true"], list(entry.values())
        if entry:
            where = " and ".join([*entry, _TEACHES])
            clauses.append(f"id in (select document_id from entries where {where})")
        if unfinished_for:
            clauses.append(f"not ({' and '.join([_WHOLLY_CHECKED] * len(unfinished_for))})")
            values += [self._types[name].id for name in unfinished_for]
        if several_entries:
            clauses.append("id in (select document_id from entries group by 1 having count(*) > 1)")
        if held_out is not None:
            clauses.append(_held(held_out, audited))
        if rare := next((c for c in containing or "" if not c.isascii()), None):
            # Looking for one letter is several times quicker than GLOB, and rules most text out.
            clauses.append("(instr(text, ?) or instr(text, ?) or instr(text, ?))")
            values += [rare, rare.lower(), rare.upper()]
        if containing:
            # GLOB with a set for each letter ignores case in any script; LIKE does only in ASCII.
            pattern = containing.isascii() and "like ? escape '\\'"
            clauses.append(f"text {pattern or 'glob ?'}")
            values.append(_like(containing) if pattern else _glob(containing))
        order = "key % 1000003, id" if by_hash else "id"
        return self._database.column(
            f"select id from documents where {' and '.join(clauses)} order by {order} limit ?",
            [*values, -1 if limit is None else limit],
        )

    def read(self, document_ids: Iterable[int]) -> Iterator[StoredDocument]:
        """These documents, in this order. One that is gone is passed over."""
        remaining = iter(document_ids)
        while page := list(islice(remaining, PAGE)):
            yield from self._read_page(page)

    def read_range(self, document_id: int, start: int, end: int) -> StoredDocument | None:
        """A document with only the marks and checks that touch a range: quick in a long one."""
        return next(iter(self._read_page([document_id], (start, end))), None)

    def in_conflict(self) -> Iterator[StoredDocument]:
        return (d for d in self.read(self.find(several_entries=True)) if d.conflicts())

    def count_marks(
        self, *, after: int = 0, held_out: bool | None = None, of: Collection[str] | None = None
    ) -> dict[str, int]:
        """How many distinct spans were marked after a revision, for each type or each `of` some."""
        where = "true"
        if held_out is not None:
            is_held = f"""(document_id in (select id from documents where {_held(True)})
                or {IN_HELD_PASSAGE.format("marks")})"""
            where = is_held if held_out else f"not {is_held}"
        if of is not None:
            where += f" and type_id in ({', '.join(str(self._types[name].id) for name in of)})"
        if after:
            # A withdrawal can make an entry pending again, and not the later one that rejects it.
            where += """ and not exists (select 1 from entries later
                cross join marks twin on twin.entry_id = later.id
                where later.document_id = entries.document_id and later.id > entries.id
                and (twin.start, twin.end, twin.type_id) = (marks.start, marks.end, marks.type_id)
                and twin.kind = 'rejected')"""
        rows = self._database.rows(
            f"""select name, count(*) from types join (
                -- SQLite takes `kind` from the row that has the group's highest entry_id.
                select type_id, kind, max(entry_id) from marks join entries on id = entry_id
                where revision > ? and kind != 'unsure' and {where}
                group by document_id, start, end, type_id
            ) on type_id = types.id where kind = 'entity' group by types.id""",
            [after],
        )
        return dict(rows)

    def count_checked(self, labels: Collection[str]) -> int:
        """How many passages or whole documents have one check for all of these types."""
        has_type = [f"+type_set_id in {_SETS_WITH_TYPE}"] * len(labels)
        (count,) = self._database.column(
            f"""select count(*) from (select distinct document_id, start from checks
            join entries on id = entry_id where {" and ".join(["true", *has_type])})""",
            [self._types[name].id for name in labels],
        )
        return int(count)

    def dump(self) -> Iterator[Document]:
        """Each document with people's marks, once for each id and meta that it came with."""
        with self._database.reading() as db:
            cursor = db.execute(
                """select document_id, passthrough from entries e where not exists (
                    select 1 from entries other where other.document_id = e.document_id
                    and (other.id < e.id and other.passthrough is e.passthrough
                        or e.passthrough is null and other.passthrough is not null)
                ) order by id"""
            )
            while page := cursor.fetchmany(PAGE):
                documents = self._read_page([document_id for document_id, _ in page])
                for stored, (_, passthrough) in zip(documents, page, strict=True):
                    id_, meta = json.loads(passthrough) if passthrough else (None, None)
                    yield replace(stored.merged(), id=id_, meta=meta)

    def _read_page(
        self, document_ids: Sequence[int], within: tuple[int, int] | None = None
    ) -> list[StoredDocument]:
        wanted = [json.dumps(document_ids)]
        of_entries = of_page = (
            f"entry_id in (select id from entries where document_id in {_WANTED})"
        )
        if within:
            of_entries += f" and end > {within[0]:d} and start < {within[1]:d}"
        rows = self._database.rows
        with self._database.reading():
            names = dict(rows("select id, name from types"))
            texts = rows(
                f"select id, text, {IS_HELD_OUT} from documents where id in {_WANTED}", wanted
            )
            held_rows = rows(
                f"select * from held_out_passages where document_id in {_WANTED}", wanted
            )
            mark_rows = rows(f"select * from marks where {of_entries}", wanted)
            blanks = {
                row[0] for row in rows(f"select * from blank_entries where {of_page}", wanted)
            }
            check_rows = rows(
                f"""select entry_id, start, end, type_ids from checks
                join type_sets on id = type_set_id where {of_entries}""",
                wanted,
            )
            entry_rows = rows(
                f"""select document_id, e.id, name, revision, ref, author, time, passthrough
                from entries e join sources s on s.id = source_id
                where document_id in {_WANTED} order by e.id""",
                wanted,
            )

        if within:
            speaking = {row[0] for row in (*mark_rows, *check_rows)}
            entry_rows = [row for row in entry_rows if row[1] in speaking or row[7]]
        spans = defaultdict(list)
        for entry_id, start, end, type_id, kind in mark_rows:
            spans[entry_id, kind].append(Span(start, end, names[type_id]))
        sets = {
            ids: frozenset(names[i] for i in json.loads(ids)) for ids in {r[3] for r in check_rows}
        }
        checks = defaultdict(list)
        for entry_id, start, end, type_ids in check_rows:
            checks[entry_id].append(Check(start, end, sets[type_ids]))
        text_of = {document_id: text for document_id, text, _ in texts}
        entries = defaultdict(list)
        for document_id, entry_id, source, revision, ref, author, time, passthrough in entry_rows:
            id_, meta = json.loads(passthrough) if passthrough else (None, None)
            marked, rejected, unsure = (
                tuple(sorted(spans[entry_id, kind])) for kind in ("entity", "rejected", "unsure")
            )
            said = Document(
                text_of[document_id],
                marked,
                tuple(checks[entry_id]),
                rejected,
                unsure,
                id_,
                meta,
                author,
                time,
                ref,
            )
            entries[document_id].append(Entry(entry_id, source, revision, said, entry_id in blanks))
        passages = defaultdict(list)
        for document_id, start, end in held_rows:
            passages[document_id].append((start, end))
        found = {
            i: StoredDocument(i, text, bool(held), tuple(entries[i]), tuple(passages[i]))
            for i, text, held in texts
        }
        return [found[document_id] for document_id in document_ids if document_id in found]


def _held(held_out: bool, audited: bool = True) -> str:
    keys = "select key from held_out" + ("" if audited else " where audited_id is null")
    return f"key {'in' if held_out else 'not in'} ({keys})"


def _like(text: str) -> str:
    return "%" + "".join("\\" + c if c in "\\%_" else c for c in text) + "%"


def _glob(text: str) -> str:
    def either_case(c: str) -> str:
        cases = sorted(case for case in {c, c.lower(), c.upper()} if len(case) == 1)
        return f"[{''.join(cases)}]" if len(cases) > 1 or c in "*?[" else c

    return "*" + "".join(map(either_case, text)) + "*"
