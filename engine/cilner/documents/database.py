"""The project's SQLite file, shared safely by threads and processes."""

import json
import os
import shutil
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import sqlite_utils

from cilner.atomic import atomic_write
from cilner.documents.connection import Connection, disable_wal, explain
from cilner.documents.drives import is_on_network
from cilner.documents.migrations import MIGRATIONS
from cilner.errors import BusyError, ProjectError, explain_disk_errors
from cilner.scratch import scratch_folder


class Database:
    """Gives each thread a connection, and turns SQLite's failures into advice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._stand_in: _StandIn | None = None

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
        if is_remote := is_on_network(path):
            disable_wal(path)
        try:
            if database._readable_format() < len(MIGRATIONS):
                database._upgrade_or_stand_in()
            if not is_remote:
                # A project on a read-only or full disk stays in the mode that it has.
                with suppress(ProjectError), database._connected() as db:
                    db.enable_wal()
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def reading(self) -> Iterator[sqlite_utils.Database]:
        """Everything read in the block is from one moment, whatever others write meanwhile."""
        with self._connected() as db, db.atomic():
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite_utils.Database]:
        """Everything written in the block is kept, or none of it. Blocks may nest."""
        if self._stand_in:
            raise ProjectError(self._stand_in.refusal)
        with self._connected(to_write=True) as db:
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
        with self._connected() as db:
            return db.conn.execute(sql, parameters).fetchall()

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
        """A consistent copy in a new file, even while others write."""
        with self._connected() as db:
            try:
                with closing(sqlite3.connect(path)) as copy:
                    copy.execute("pragma journal_mode = off")
                    db.conn.backup(copy)
            except sqlite3.OperationalError as error:
                raise explain(error, path) or error from None
        with path.open("r+b") as file:
            os.fsync(file.fileno())

    def compact(self) -> None:
        """Rewrites the file and empties its log, so that neither holds anything deleted."""
        with self._connected(to_write=True) as db:
            db.vacuum()
            if db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                raise BusyError("another program is reading the project")

    def close(self) -> None:
        """Closes this thread's connection. It reopens if it is needed again."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.db.close()

    @contextmanager
    def _connected(self, *, to_write: bool = False) -> Iterator[sqlite_utils.Database]:
        connection: Connection | None = getattr(self._local, "connection", None)
        try:
            is_free = (
                connection and connection.is_unlocked and not connection.db.conn.in_transaction
            )
            if connection and is_free and (to_write or connection.is_outdated):
                self.close()
                connection = None
            if connection is None:
                connection = self._local.connection = Connection(
                    self._stand_in.path if self._stand_in else self.path
                )
            yield connection.db
        except sqlite3.DatabaseError as error:
            if connection:
                connection.confirm_unchanged()
            if advice := explain(error, self.path):
                raise advice from error
            raise
        connection.confirm_unchanged()

    def _readable_format(self) -> int:
        found = int(self.column("pragma user_version")[0])
        if found <= 0:
            raise ProjectError(f"{self.path} is empty, or not cilner's. Restore it from a backup.")
        if found > len(MIGRATIONS):
            raise ProjectError(
                f"{self.path.parent} was saved by a newer cilner (format {found}; this release "
                f"reads up to {len(MIGRATIONS)}). It has not been changed. "
                "Upgrade cilner to open it."
            )
        return found

    def _upgrade_or_stand_in(self) -> None:
        """A file that cannot be written, and so not upgraded, is read through an upgraded copy."""
        try:
            self._upgrade()
        except BusyError:
            raise
        except ProjectError as refusal:
            try:
                stand_in = _StandIn(str(refusal))
                self.copy_to(stand_in.path)
                with closing(Database(stand_in.path)) as copy, copy.writing() as db:
                    _migrate(db, copy._readable_format())
            except (OSError, ProjectError):
                raise refusal from None
            self.close()
            self._stand_in = stand_in

    def _upgrade(self) -> None:
        """The copy is made under the write lock, so it is just what the migration starts from."""
        with explain_disk_errors(self.path.parent), self.writing() as db:
            if (found := self._readable_format()) == len(MIGRATIONS):
                return  # another process was quicker
            backup = self.path.with_suffix(f".format{found}.backup")
            with scratch_folder(backup.parent) as scratch, closing(Database(self.path)) as reader:
                reader.copy_to(scratch / backup.name)
                (scratch / backup.name).replace(backup)
            _migrate(db, found)


class _StandIn:
    """A temporary file, which lasts as long as this object."""

    def __init__(self, refusal: str) -> None:
        self.refusal = refusal
        folder = tempfile.mkdtemp(prefix="cilner-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder) / "upgraded.db"


def _migrate(db: sqlite_utils.Database, done: int) -> None:
    for step in MIGRATIONS[done:]:
        step(db)
    db.execute(f"pragma user_version = {len(MIGRATIONS)}")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
