"""Where entries came from, and taking them back."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cilner.documents.database import Database, now
from cilner.documents.holdout import IS_HELD_OUT, reopen_texts
from cilner.errors import InputError
from cilner.messages import Message, Remedy
from cilner.text.plural import plural

EDITOR = "editor"

_DOOMED = "id, document_id, source_id, revision, coalesce(first_revision, revision) as said"


@dataclass(frozen=True, slots=True)
class SourceSummary:
    name: str
    kind: str
    documents: int
    marks: int
    changed_at: str


@dataclass(frozen=True, slots=True)
class Removal:
    """What left the project."""

    source: str
    documents: int
    """Those that no other source holds."""
    marks: int
    learnt: tuple[str, ...]
    """Types that the accepted version has already learnt from what was removed."""
    warnings: tuple[str, ...] = ()
    """What to do about `learnt`, and after erasing, where some of the text may still be."""


def list_sources(database: Database) -> list[SourceSummary]:
    rows = database.rows(
        """select name, kind,
            (select count(distinct document_id) from entries where source_id = sources.id),
            (select count(*) from entries join marks on entry_id = entries.id
                where source_id = sources.id and marks.kind = 'entity'),
            changed_at
        from sources order by id"""
    )
    return [SourceSummary(*row) for row in rows]


def touch_source(database: Database, name: str, kind: str) -> int:
    """The id of a source that is about to change. It is added if it is new."""
    with database.writing():
        return int(
            database.column(
                """insert into sources (name, kind, changed_at) values (?, ?, ?) on conflict (name)
                do update set changed_at = excluded.changed_at, digest = null returning id""",
                [name, kind, now()],
            )[0]
        )


def find_source(database: Database, wanted: str) -> tuple[int, str]:
    """The source with this name, or the file at this path, or the only file whose path ends so."""
    ids = dict(database.rows("select name, id from sources order by id"))
    exact = [name for name in (wanted, str(Path(wanted).resolve())) if name in ids]
    ending = Path(wanted).parts
    matches = exact[:1] or [name for name in ids if Path(name).parts[-len(ending) :] == ending]
    if len(matches) == 1:
        return ids[matches[0]], matches[0]
    problem = "Several sources are" if matches else "No source is"
    choices = "".join(f"\n  {name}" for name in matches or ids)
    remedy = f"Name one of these:{choices}" if choices else "Nothing has been imported yet."
    raise InputError(f"{problem} called '{wanted}'. {remedy}")


def remove_source(
    database: Database,
    wanted: str,
    learnt_revision: int,
    refs: Collection[str] | None = None,
    *,
    edits: bool = False,
) -> Removal:
    """Withdraws all that a source brought, or only its entries with these refs.

    With `edits`, the editor's marks do not keep a document that no other import holds.
    """
    with database.writing() as db:
        source_id, name = find_source(database, wanted)
        chosen = "source_id = ?1"
        values: list[object] = [source_id]
        if refs is not None:
            chosen += " and coalesce(ref in (select value from json_each(?2)), false)"
            values.append(json.dumps([*refs]))
        warnings = []
        if edits:
            brought = f"document_id in (select document_id from entries where {chosen})"
            by_editor = f"source_id in (select id from sources where name = '{EDITOR}')"
            shared = f"from entries where {brought} and not ({chosen} or {by_editor})"
            warnings = [
                f"{other} also holds the text of {plural(count, 'document')}, which stays."
                for other, count in database.rows(
                    f"""select (select name from sources where id = source_id),
                    count(distinct document_id) {shared} group by source_id""",
                    values,
                )
            ]
            chosen += f" or {brought} and document_id not in (select document_id {shared})"
        removal = delete_entries(database, name, chosen, values, learnt_revision)
        if refs is None:
            drop_imported_types(database, source_id)
            db.execute("delete from sources where id = ?", [source_id])
        return replace(removal, warnings=(*removal.warnings, *warnings))


def delete_entries(
    database: Database, source: str, where: str, parameters: list[object], learnt_revision: int
) -> Removal:
    """Deletes the entries that a condition picks, and the documents that only they held."""
    with database.writing() as db:
        db.execute(
            f"create temp table doomed as select {_DOOMED} from entries where {where}",
            parameters,
        )
        _follow_type_changes(database)
        (marks,) = database.column(
            "select count(*) from doomed cross join marks on entry_id = id where kind = 'entity'"
        )
        learnt = []
        if database.rows("select 1 from doomed limit 1"):
            revision = database.next_revision()
            _note_withdrawals(database, revision)
            learnt = database.column(
                """select name from types where not retired and id in
                (select type_id from withdrawals where withdrawn = ? and said <= ?) order by id""",
                [revision, learnt_revision],
            )
            _doubt_what_was_shown(database)
            _reopen_overruled(database, revision)
            keys = database.column("select key from doomed cross join held_out on entry_id = id")
            db.execute("delete from entries where id in (select id from doomed)")
            reopen_texts(database, keys, revision)
            db.execute("update sources set digest = null where name = ?", [source])
        audited = database.column(
            "select key from doomed join held_out on audited_id = document_id"
        )
        documents = db.execute(
            """delete from documents where id in (select document_id from doomed)
            and not exists (select 1 from entries where document_id = documents.id)"""
        ).rowcount
        if audited and documents:
            reopen_texts(database, audited, database.next_revision())
        db.execute("drop table doomed")
    return Removal(source, documents, marks, tuple(learnt), (_advise(learnt),) if learnt else ())


def _advise(learnt: Sequence[str]) -> Message:
    return Message(
        f"The accepted version has already learnt {', '.join(learnt)} from what was withdrawn. "
        "The next update starts such a type afresh if enough of its marks remain. Otherwise ",
        Remedy("roll back", "rollback"),
        ", or ",
        Remedy("learn it afresh", "update", {"relearn": [*learnt]}),
        ".",
    )


def _follow_type_changes(database: Database) -> None:
    """Notes the merges and redefinitions that acted on doomed entries.

    The check that a merge made from two separate ones is doomed with either.
    """
    logged = """select change_id, document_id from doomed
        cross join {} on entry_id = doomed.id""".format
    while database.rows(
        f"""insert into doomed select {_DOOMED} from entries where id in (
            select value from type_changes, json_each(entry_ids)
            cross join entries made on made.id = value
            where type_changes.id in (select change_id from ({logged("changed_checks")}))
            and (type_changes.id, made.document_id) in ({logged("changed_checks")})
        ) and id not in (select id from doomed) returning id"""
    ):
        pass  # a later merge may have made a check from that one
    database.rows(
        f"""update type_changes set lost_entries = true where id in (select change_id from
        ({logged("changed_checks")} union {logged("changed_marks")}))"""
    )


def _note_withdrawals(database: Database, revision: int) -> None:
    """Counts the doomed marks and checks in training text that no other entry repeats."""
    repeated = """exists (select 1 from entries other
        cross join {0} twin on twin.entry_id = other.id
        where other.document_id = doomed.document_id and other.id not in (select id from doomed)"""
    overruled = """exists (select 1 from entries later
        cross join marks rejection on rejection.entry_id = later.id
        where later.document_id = other.document_id and later.id > other.id
        and later.id not in (select id from doomed)
        and (rejection.start, rejection.end, rejection.type_id, rejection.kind)
            = (twin.start, twin.end, twin.type_id, 'rejected'))"""
    database.rows(
        f"""with trained as (select doomed.* from doomed
            cross join documents on documents.id = document_id where not {IS_HELD_OUT})
        insert into withdrawals select type_id, said, ?, count(*) from (
            select type_id, said from trained doomed cross join marks on entry_id = id
            where kind != 'unsure' and not {repeated.format("marks")}
                and (twin.start, twin.end, twin.type_id, twin.kind)
                    = (marks.start, marks.end, marks.type_id, marks.kind)
                and not (twin.kind = 'entity' and {overruled}))
            union all select checked.value, said from trained doomed
            cross join checks on entry_id = doomed.id
            cross join type_sets on type_sets.id = type_set_id, json_each(type_ids) checked
            where not {repeated.format("checks")}
                and twin.start <= checks.start and checks.end <= twin.end and checked.value in
                (select value from type_sets own, json_each(own.type_ids)
                    where own.id = twin.type_set_id))
        ) group by type_id, said""",
        [revision],
    )
    database.rows(
        """update entries set first_revision = min(coalesce(first_revision, revision), said)
        from (select document_id, min(said) as said from doomed group by 1) gone
        where entries.document_id = gone.document_id and id not in (select id from doomed)"""
    )


def _doubt_what_was_shown(database: Database) -> None:
    """A check in the editor agreed with the marks under it, and must not come to deny them."""
    database.rows(
        """insert or ignore into marks
        select later.id, shown.start, shown.end, shown.type_id, 'unsure' from doomed
        cross join entries later on later.document_id = doomed.document_id and later.id > doomed.id
        cross join checks on checks.entry_id = later.id
        cross join marks shown on shown.entry_id = doomed.id
        where later.source_id = (select id from sources where name = ?) and shown.kind = 'entity'
        and checks.start < shown.end and shown.start < checks.end and shown.type_id in
            (select value from type_sets, json_each(type_ids) where type_sets.id = type_set_id)""",
        [EDITOR],
    )


def _reopen_overruled(database: Database, revision: int) -> None:
    """A mark that an update passed over, as a doomed entry denied it, is pending again."""
    database.rows(
        """update entries set revision = ? where id in (
            select other.id from doomed
            cross join entries other on other.document_id = doomed.document_id
                and other.id not in (select id from doomed)
            cross join marks on marks.entry_id = other.id and marks.kind = 'entity'
            where max(doomed.revision, other.revision) <= (select max(revision) from versions)
            and coalesce(
                (select max(kind != 'entity') from marks said where said.entry_id = doomed.id
                    and said.start = marks.start and said.end = marks.end
                    and said.type_id = marks.type_id),
                exists (select 1 from checks join type_sets on type_sets.id = type_set_id,
                    json_each(type_ids) where checks.entry_id = doomed.id and value = marks.type_id
                    and checks.start <= marks.start and marks.end <= checks.end
                    and not (doomed.id > other.id and doomed.source_id in
                        (select id from sources where name = ?)))
            ))""",
        [revision, EDITOR],
    )


def drop_imported_types(database: Database, source_id: int) -> None:
    """Forgets the types that a source introduced, unless something else has come to use them."""
    drop_unused_types(database, "source_id = ? and description = '' and terms = '[]'", [source_id])


def drop_unused_types(database: Database, where: str, parameters: Sequence[object]) -> None:
    with database.writing() as db:
        db.execute(
            f"""delete from types where {where}
            and not exists (select 1 from marks where type_id = types.id)
            and id not in (select type_id from guesses)
            and id not in (select type_id from rules)
            and id not in (select value from type_changes, json_each(type_ids) where undone is null)
            and id not in (select value from versions, json_each(type_ids))
            and id not in (select value from type_sets, json_each(type_ids)
                where type_sets.id in (select type_set_id from checks))""",
            list(parameters),
        )
