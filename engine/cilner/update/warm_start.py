"""A candidate that lacks only a few marks spares the next update most of its training."""

from collections.abc import Mapping
from typing import Any

from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.documents.undoing import TypeChanges
from cilner.model.bundle import Bundle
from cilner.versions.history import Version, Versions

MOST_GROWTH = 0.25
_MUST_MATCH = ("memory", "seed", "parts", "settings", "new_types", "relearnt", "read_until")
_COUNTS = ("pending", "documents")


def find_warm_start(
    database: Database, parent: Version | None, method: str, details: Mapping[str, Any]
) -> Bundle | None:
    """The newest version, if it is this same update made a little earlier. `details` are its own.

    Once a mark that it read has been changed or withdrawn, it may hold what should be forgotten.
    """
    versions = Versions(database)
    last = max(versions, key=lambda version: version.number, default=None)
    if (
        last is None
        or (last.status, last.parent, last.method)
        != ("candidate", parent and parent.number, method)
        or any(last.details.get(key) != details[key] for key in _MUST_MATCH)
        or details["settings"].get("encoder") != "frozen"
        or TypeChanges(database).undone_since(last.revision)
        or database.rows("select 1 from withdrawals where withdrawn > ? limit 1", [last.revision])
        or any(entity_type.redefined > last.revision for entity_type in Types(database))
    ):
        return None
    added = count_pending(database, last.revision)
    only_added = details["pending"] - added == last.details.get("pending")
    few = all(details[key] <= (1 + MOST_GROWTH) * last.details.get(key, 0) for key in _COUNTS)
    return versions.bundle(last) if added and only_added and few else None


def count_pending(database: Database, revision: int) -> int:
    return sum(Documents(database).count_marks(after=revision, held_out=False).values())
