"""Whether the database and the versions' files are as they were written."""

import sqlite3
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cilner.check.findings import MOST_OF_A_KIND, Finding
from cilner.documents.database import Database
from cilner.documents.spool import digest_of
from cilner.errors import BusyError, ModelError, ProjectError
from cilner.messages import Message, Remedy
from cilner.progress import OnProgress, Stage
from cilner.versions.history import Versions

MOST_COMPLAINTS = 3
_RESTORE = Message(
    "Restore the project from a backup. You may still ", Remedy("save the marks", "dump"), "."
)


def find_damage(database: Database, on_progress: OnProgress) -> list[Finding]:
    """A finding without a `version` is damage to the database."""
    Stage(on_progress, "Checking the database")
    found: list[Finding] = []
    try:
        found += islice(_in_tables(database), MOST_COMPLAINTS)
        if not found:
            found += islice(_in_documents(database), MOST_OF_A_KIND)
        found += _in_versions(database, on_progress)
    except BusyError:
        raise
    except ProjectError as error:
        found.append(Finding("damage", str(error)))
    except (sqlite3.DatabaseError, ValueError) as error:
        found.append(_broken(database, str(error)))
    return found


def _broken(database: Database, cause: str) -> Finding:
    damage = f"{database.path} is damaged: {' '.join(cause.split())}. "
    return Finding("damage", Message(damage, _RESTORE))


def _in_tables(database: Database) -> Iterator[Finding]:
    for complaint in database.column(f"pragma integrity_check({MOST_COMPLAINTS})"):
        if complaint != "ok":
            yield _broken(database, complaint)
    orphans = 'select "table", parent, count(*) from pragma_foreign_key_check group by 1, 2'
    for table, parent, count in database.rows(orphans):
        yield _broken(database, f"{count:,} of its {table} refer to {parent} that are gone")


def _in_documents(database: Database) -> Iterator[Finding]:
    """SQLite cannot tell that a byte of text has changed. The text's digest can."""
    with database.reading() as db:
        rows = db.execute(
            """select id, digest, cast(text as blob), (select max(end) from entries
                join marks on entry_id = entries.id where document_id = documents.id)
            from documents"""
        )
        for document_id, digest, content, reach in rows:
            text = content.decode(errors="replace")
            if digest_of(text) != digest:
                cause = "its text has changed since it was imported"
            elif reach is not None and reach > len(text):
                cause = "it has a mark past the end of its text"
            else:
                continue
            message = Message(f"Document {document_id} is damaged: {cause}. ", _RESTORE)
            yield Finding("damage", message, document_id)


def _in_versions(database: Database, on_progress: OnProgress) -> Iterator[Finding]:
    versions = Versions(database)
    history = list(versions)
    accepted = database.get("accepted")
    if accepted is not None and versions.accepted is None:
        yield _broken(database, f"the accepted version, {accepted}, is not in its history")
    stage = Stage(on_progress, "Checking the versions", len(history))
    sound: set[Path] = set()
    for version in history:
        try:
            versions.verify(version, sound)
        except ModelError as error:
            status = "in use" if version.status == "accepted" else version.status
            message = Message(f"Version {version.number} ({status}): ", error.message)
            yield Finding("damage", message, version=version.number)
        stage.advance()
