"""Types that a version learnt from marks or checks which have since been withdrawn."""

from collections import Counter
from collections.abc import Iterable, Mapping

from cilner.documents.changelog import CHECKED_RANGES
from cilner.documents.database import Database
from cilner.documents.holdout import IS_HELD_OUT
from cilner.documents.sources import EDITOR
from cilner.documents.types import Types
from cilner.messages import Message, Remedy
from cilner.model.bundle import LabelSpec
from cilner.update.readiness import THIN_MARKS
from cilner.versions.history import Version, Versions

# What else was said of the span and type in `marks`, whose entry is `own`.
_SAID_OF_SPAN = """from entries other cross join marks twin on twin.entry_id = other.id
    where other.document_id = own.document_id
    and (twin.start, twin.end, twin.type_id) = (marks.start, marks.end, marks.type_id)"""


def count_withdrawn(database: Database, version: Version | None) -> Counter[str]:
    """By type, how many it has read since the type was last learnt afresh."""
    if version is None:
        return Counter()
    read, inherited = Versions(database).read_until(version), version.details.get("withdrawn", {})
    counts = Counter({int(type_id): count for type_id, count in inherited.items()})
    deleted = database.rows(
        "select type_id, said, count from withdrawals where withdrawn > ?", [version.revision]
    )
    for type_id, said, count in (*deleted, *_find_taken_away(database, version.revision)):
        if said <= read.get(type_id, 0):
            counts[type_id] += count
    return Counter({t.name: counts[t.id] for t in Types(database) if t.id in counts})


def find_relearnable(
    database: Database, withdrawn: Mapping[str, int], rows: Iterable[LabelSpec]
) -> list[str]:
    """Those with enough checked marks left to be learnt afresh unasked.

    A type that came with an adopted model is never one: the project lacks the marks that taught it.
    """
    adopted = {name for v in Versions(database) if v.method == "adopted" for name in v.types}
    return [
        row.name
        for row in rows
        if row.name in withdrawn
        and row.name not in adopted
        and _count_checked_marks(database, row.type_id) >= min(withdrawn[row.name], THIN_MARKS)
    ]


def warn_withdrawn(name: str, count: int) -> Message:
    return Message(
        f"The model keeps what it learnt of {name} from withdrawn marks and checks ({count:,} in "
        "all). To be rid of that, ",
        Remedy("learn it from the marks that remain", "update", {"relearn": [name]}),
        ", ",
        Remedy("roll back", "rollback"),
        ", or retire the type.",
    )


def _find_taken_away(database: Database, revision: int) -> list[tuple[int, int, int]]:
    """The marks that stood at a revision and were then rejected in the editor, as `withdrawals`."""
    return database.rows(
        f"""select type_id, said, count(*) from (
            select distinct own.document_id, marks.start, marks.end, marks.type_id, (
                select min(coalesce(other.first_revision, other.revision)) {_SAID_OF_SPAN}
                and twin.kind = 'entity' and other.id > (
                    select coalesce(max(other.id), 0) {_SAID_OF_SPAN} and twin.kind = 'rejected'
                    and other.source_id = own.source_id and other.revision <= :revision)
            ) as said
            from entries own cross join marks on marks.entry_id = own.id
            cross join documents on documents.id = own.document_id
            where own.revision > :revision and marks.kind = 'rejected' and not {IS_HELD_OUT}
            and own.source_id = (select id from sources where name = :editor)
            and not exists (select 1 {_SAID_OF_SPAN} and twin.kind = 'entity' and other.id > own.id)
        ) where said is not null group by type_id, said""",
        {"revision": revision, "editor": EDITOR},
    )


def _count_checked_marks(database: Database, type_id: int) -> int:
    """Those that stand in training text, up to `THIN_MARKS`."""
    rows = database.rows(
        f"""select distinct own.document_id, marks.start, marks.end from marks
        cross join entries own on own.id = marks.entry_id
        cross join documents on documents.id = own.document_id
        where type_id = ? and kind = 'entity' and not {IS_HELD_OUT}
        and not exists (select 1 {_SAID_OF_SPAN} and twin.kind = 'rejected' and other.id > own.id)
        and exists (
            select 1 from entries cross join ({CHECKED_RANGES}) checked on checked.entry_id = id
            where document_id = documents.id
            and checked.start <= marks.start and marks.end <= checked.end
        ) limit ?""",
        [type_id, type_id, THIN_MARKS],
    )
    return len(rows)
