"""The project's SQLite file, shared safely by threads and processes."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import sqlite_utils

from cilner.atomic import atomic_write
from cilner.documents.migrations import MIGRATIONS
from cilner.errors import BusyError, ProjectError

SECONDS_TO_WAIT_FOR_A_WRITER = 30


class Database:
    """Gives each thread a connection, and turns SQLite's failures into advice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    @staticmethod
    def create(path: Path, settings: Mapping[str, Any]) -> None:
        with closing(sqlite_utils.Database(memory=True, execute_plugins=False)) as db:
            _migrate(db, 0)
            rows = {"revision": 0, **settings}.items()
            db.table("settings").insert_all({"key": k, "value": json.dumps(v)} for k, v in rows)
            with atomic_write(path) as file:
                file.write(db.conn.serialize())

    @classmethod
    def open(cls, path: Path) -> Self:
        """Opens the file, and brings an older format up to date after copying it."""
        database = cls(path)
        found = database._format()
        if not 0 < found <= len(MIGRATIONS):
            database.close()
            if not found:
                raise ProjectError(f"{path} is empty, or not cilner's. Restore it from a backup.")
            raise ProjectError(
                f"{path.parent} was saved by a newer cilner (format {found}; this release reads up "
                f"to {len(MIGRATIONS)}). It has not been changed. Upgrade cilner to open it."
            )
        if found < len(MIGRATIONS):
            database.copy_to(path.with_suffix(f".format{found}.backup"))
            with database.writing() as db:
                _migrate(db, database._format())
        with database._explained():
            database._db.enable_wal()
        return database

    @contextmanager
    def reading(self) -> Iterator[sqlite_utils.Database]:
        """Everything read in the block is from one moment, whatever others write meanwhile."""
        with self._explained(), self._db.atomic() as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite_utils.Database]:
        """Everything written in the block is kept, or none of it. Blocks may nest."""
        with self._explained():
            db = self._db
            if db.conn.in_transaction:
                with db.atomic():
                    yield db
                return
            # A deferred transaction that reads first would fail, not wait, behind another writer.
            db.conn.execute("begin immediate")
            try:
                yield db
                db.commit()
            finally:
                db.rollback()

    def rows(self, sql: str, parameters: Any = ()) -> list[Any]:
        with self._explained():
            return self._db.conn.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Any = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def get(self, key: str, default: Any = None) -> Any:
        found = self.column("select value from settings where key = ?", [key])
        return json.loads(found[0]) if found else default

    def set(self, key: str, value: Any) -> None:
        with self.writing() as db:
            db.execute("insert or replace into settings values (?, ?)", [key, json.dumps(value)])

    def next_revision(self) -> int:
        with self.writing():
            revision: int = self.get("revision") + 1
            self.set("revision", revision)
        return revision

    def copy_to(self, path: Path) -> None:
        """A consistent copy, even while others write."""
        with self._explained(), closing(sqlite3.connect(path)) as copy:
            self._db.conn.backup(copy)

    def close(self) -> None:
        """Closes this thread's connection. It reopens if it is needed again."""
        if db := self._local.__dict__.pop("db", None):
            db.close()

    @property
    def _db(self) -> sqlite_utils.Database:
        if not hasattr(self._local, "db"):
            connection = sqlite3.connect(self.path, timeout=SECONDS_TO_WAIT_FOR_A_WRITER)
            connection.execute("pragma foreign_keys = on")
            connection.execute("pragma cache_size = -64000")
            self._local.db = sqlite_utils.Database(connection, execute_plugins=False)
        db: sqlite_utils.Database = self._local.db
        return db

    def _format(self) -> int:
        return int(self.column("pragma user_version")[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise BusyError(
                    f"{self.path.parent}: another program has been writing to this project for "
                    f"{SECONDS_TO_WAIT_FOR_A_WRITER} seconds. Try again when it has finished."
                ) from error
            if kind not in _REMEDIES:
                raise
            raise ProjectError(f"{self.path}: {error}. {_REMEDIES[kind]}") from error


_CHECK_THE_DISK = "Nothing was changed. Check that the disk has room and that you may write there."
_RESTORE = "The file is damaged. Restore it from a backup."
_REMEDIES = {
    sqlite3.SQLITE_FULL: _CHECK_THE_DISK,
    sqlite3.SQLITE_IOERR: _CHECK_THE_DISK,
    sqlite3.SQLITE_READONLY: _CHECK_THE_DISK,
    sqlite3.SQLITE_CANTOPEN: _CHECK_THE_DISK,
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
}


def _migrate(db: sqlite_utils.Database, done: int) -> None:
    for step in MIGRATIONS[done:]:
        step(db)
    db.execute(f"pragma user_version = {len(MIGRATIONS)}")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
