"""Which documents are kept from training, so that scores are honest and stay comparable."""

import hashlib
import unicodedata
from collections.abc import Iterable

import sqlite_utils

from cilner.documents.database import Database

SMALLEST_IMPORT_TO_DRAW_FROM = 100
HELD_OUT_ONE_IN = 10
KEYS = 2**63

IS_HELD_OUT = "exists (select 1 from held_out where held_out.key = documents.key)"
IN_HELD_PASSAGE = """exists (select 1 from held_out_passages held where
    held.document_id = entries.document_id and held.start < {0}.end and {0}.start < held.end)"""
"""Whether a row of the named table, marks or checks, touches one. Join it with its entry."""


def text_key(text: str) -> int:
    """A hash that texts share if they differ only in case, spacing or Unicode form."""
    normalised = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return int.from_bytes(hashlib.blake2b(normalised.encode(), digest_size=8).digest()) % KEYS


def draw_held_out(db: sqlite_utils.Database, first_new_id: int) -> None:
    """Holds out at most a tenth of the documents from this id on, by the hash of their text.

    Text that the project already had, in any spelling, may have been trained on. It is passed over.
    """
    new, held = db.execute(
        f"select count(*), total({IS_HELD_OUT}) from documents where id >= ?", [first_new_id]
    ).fetchone()
    if new < SMALLEST_IMPORT_TO_DRAW_FROM:
        return
    db.execute(
        f"""insert into held_out (key) select key from (
            select key, sum(count(*)) over (order by key) as drawn from documents
            where key < ? and not {IS_HELD_OUT} group by key having min(id) >= ?
        ) where drawn <= ?""",
        [KEYS // HELD_OUT_ONE_IN, first_new_id, new // HELD_OUT_ONE_IN - held],
    )


def hold_out_passages(database: Database, passages: Iterable[tuple[int, int, int]]) -> None:
    """Keeps ranges from training until they are released. Each is a document's id, start and end.

    A range that is all of a text holds the document out, and its near-copies with it.
    """
    with database.writing() as db:
        for document_id, start, end in passages:
            for key, text in database.rows(
                "select key, text from documents where id = ?", [document_id]
            ):
                db.execute(
                    "insert or ignore into held_out_passages values (?, ?, ?)",
                    [document_id, start, end],
                )
                if not (text[:start] + text[end:]).strip():
                    db.execute(
                        "insert into held_out (key, audited_id) values (?, ?)", [key, document_id]
                    )


def release_passages(database: Database, passages: Iterable[tuple[int, int, int]]) -> None:
    """Undoes `hold_out_passages`. What was said in them is pending, unless held out anyway."""
    with database.writing() as db:
        revision = database.next_revision()
        for document_id, start, end in passages:
            place = {"id": document_id, "start": start, "end": end}
            if not db.execute(
                """delete from held_out_passages
                where document_id = :id and start = :start and end = :end""",
                place,
            ).rowcount:
                continue
            keys = database.column(
                "delete from held_out where audited_id = ? returning key", [document_id]
            )
            reopen_texts(database, keys, revision)
            touches = "where entry_id = entries.id and start < :end and :start < end"
            db.execute(
                f"""update entries set revision = :revision where document_id = :id
                and (exists (select 1 from marks {touches})
                    or exists (select 1 from checks {touches}))""",
                {**place, "revision": revision},
            )


def reopen_texts(database: Database, keys: Iterable[int], revision: int) -> None:
    """Makes pending what was said of these texts, if no longer held out: updates passed it over."""
    with database.writing() as db:
        db.conn.executemany(
            f"""update entries set revision = ? where document_id in
            (select id from documents where key = ? and not {IS_HELD_OUT})""",
            [(revision, key) for key in keys],
        )
