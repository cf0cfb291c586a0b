"""What the database notes about a version when it is made, for checking it later."""

import hashlib
from pathlib import Path

from cilner.documents.database import Database


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save_checksums(database: Database, number: int, folder: Path) -> None:
    """For the manifest and the reports. A part's checksum is in its name."""
    database.set(f"versions/{number}/checksums", {p.name: checksum(p) for p in folder.iterdir()})


def set_checksum(database: Database, number: int, name: str, digest: str) -> None:
    """An empty digest fits any content."""
    database.set(f"versions/{number}/checksums", checksums(database, number) | {name: digest})


def checksums(database: Database, number: int) -> dict[str, str]:
    return dict(database.get(f"versions/{number}/checksums", {}))


def count_entries(database: Database, revision: int) -> int:
    """It falls when something that was said up to that revision is withdrawn."""
    return int(database.column("select count(*) from entries where revision <= ?", [revision])[0])


def save_trained(database: Database, number: int, after: int, until: int) -> None:
    """Notes the keys of the texts that it learnt from, as they may be held out later."""
    keys = database.column(
        """select distinct key from entries e join documents d on d.id = document_id
        where revision > :after and revision <= :until
        and (exists (select 1 from marks where entry_id = e.id and kind != 'unsure')
            or exists (select 1 from checks where entry_id = e.id))
        and not exists (select 1 from held_out left join entries test on test.id = entry_id
            where held_out.key = d.key and coalesce(test.revision, 0) <= :until)""",
        {"after": after, "until": until},
    )
    database.set(f"versions/{number}/trained", keys)


def held_out_since(database: Database, number: int) -> list[int]:
    """The ids of the documents that a version learnt from, and that are held out now."""
    return database.column(
        """select id from documents where key in (select key from held_out) and key in
        (select value from json_each((select value from settings where settings.key = ?)))
        order by id""",
        [f"versions/{number}/trained"],
    )
