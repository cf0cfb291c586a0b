"""What a file that is imported with --replace takes the place of."""

import json
from collections import Counter
from pathlib import Path

from cilner.documents.database import Database
from cilner.documents.spool import Spool, digest_of
from cilner.errors import InputError
from cilner.messages import Message, Remedy


def prepare_replacement(database: Database, path: str, spool: Spool) -> list[str]:
    """Refuses an empty file, and follows one that has moved. Returns what the user should know.

    A file has moved if an earlier one is gone from the disk, and this has most of its texts.
    """
    sizes = dict(
        database.rows(
            """select name, (select count(distinct document_id) from entries
            where source_id = sources.id) from sources where kind = 'file'"""
        )
    )
    if sizes.get(path) and not spool.count:
        raise InputError(
            Message(
                f"{path} holds no documents, so it would withdraw all that it brought before. "
                "Nothing was changed. Check the file, or ",
                _removing(path),
                ".",
            )
        )
    if path in sizes or not sizes:
        return []
    shared = _count_shared_texts(database, spool)
    alike = [name for name in sizes if shared[name] > sizes[name] / 2]
    moved = [name for name in alike if not Path(name).exists()]
    namesakes = [name for name in sizes if Path(name).name == Path(path).name]
    moved = [name for name in moved if name in namesakes] or moved
    if len(moved) == 1:
        database.rows("update sources set name = ? where name = ?", [path, moved[0]])
        return [f"It takes the place of {moved[0]}, which has moved."]
    unreplaced = "It replaced nothing, as nothing was imported from this path before."
    if likely := [name for name in alike if name in namesakes] or alike or namesakes:
        advice = Message(f" If it supersedes {likely[0]}, ", _removing(likely[0]), ".")
        return [Message(unreplaced, advice)]
    return [unreplaced]


def _removing(source: str) -> Remedy:
    return Remedy("remove that source", "remove", arguments=[source])


def _count_shared_texts(database: Database, spool: Spool) -> Counter[str]:
    """For each source, how many of its texts the spool holds."""
    ids: set[int] = set()
    for chunk in spool.chunks():
        digests = [digest_of(record.text) for record in chunk]
        slots = ",".join("?" * len(digests))
        ids.update(database.column(f"select id from documents where digest in ({slots})", digests))
    rows = database.rows(
        """select name, count(distinct document_id) from entries join sources s on s.id = source_id
        where document_id in (select value from json_each(?)) group by source_id""",
        [json.dumps([*ids])],
    )
    return Counter(dict(rows))
