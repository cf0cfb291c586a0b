"""Leaving none of the text of removed documents in the project's folder."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from cilner.adopt.corrections import is_correction
from cilner.documents.database import Database
from cilner.documents.sources import Removal, remove_source
from cilner.errors import BusyError, ProjectError
from cilner.messages import Message, Remedy
from cilner.model.bundle import PRIVATE
from cilner.scratch import delete_abandoned
from cilner.user import cache_folder
from cilner.versions.history import Versions
from cilner.versions.reports import drop_removed_passages

_ERASED = "erased documents"


def erase_source(database: Database, source: str, refs: Collection[str] | None) -> Removal:
    """Withdraws a source with the editor's marks on its text, and erases every copy of that."""
    versions = Versions(database)
    with versions.one_writer():
        with database.writing():
            removal = remove_source(database, source, versions.learnt_revision, refs, edits=True)
            database.set(_ERASED, None)
        _erase(database)
    return replace(removal, warnings=(*removal.warnings, *_find_traces(database)))


def erase_leftovers(database: Database) -> None:
    """Erases what plain removals have left, if there have been any since the last erasure."""
    if database.get(_ERASED, 0) != _count_removed(database):
        with Versions(database).one_writer():
            _erase(database)


def _erase(database: Database) -> None:
    project, removed = database.path.parent, _count_removed(database)
    try:
        for version in Versions(database):
            drop_removed_passages(database, version)
        # Cached states can be turned back into their text, and do not say which text that is.
        with suppress(FileNotFoundError):
            shutil.rmtree(project / "cache")
        for earlier_format in project.glob(f"{database.path.stem}.format*.backup"):
            earlier_format.unlink()
        delete_abandoned(project)
        database.compact()
    except (OSError, ProjectError) as error:
        cause = error.__cause__ or error
        raise (BusyError if isinstance(error, BusyError) else ProjectError)(
            Message(
                f"{project}: the removed text is not all erased yet ({cause}). Close other "
                "programs that use the project, see that the disk has room, and ",
                Remedy("finish erasing", "prune"),
                ".",
            )
        ) from error
    database.set(_ERASED, removed)


def _count_removed(database: Database) -> int:
    (count,) = database.column(
        """select coalesce((select seq from sqlite_sequence where name = 'documents'), 0)
        - (select count(*) from documents)"""
    )
    return int(count)


def _tells_of_text(part: str) -> bool:
    return part.startswith(PRIVATE) or is_correction(part)


def _find_traces(database: Database) -> list[str]:
    project, versions = database.path.parent, Versions(database)
    traces: list[str] = []
    if not (cache := cache_folder(project)).is_relative_to(project):
        traces.append(f"The shared cache {cache} may hold the text's states. Delete that folder.")
    if private := [
        str(version.number)
        for version in versions
        if any(_tells_of_text(path.name.partition("-")[2]) for path in versions.files(version))
    ]:
        traces.append(
            f"Version {', '.join(private)} keeps a model of the text that it learnt from, which "
            "could give some of it away. Prune such versions once others have replaced them."
        )
    return traces
