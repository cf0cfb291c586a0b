"""One thread's connection to the project's file, even where nothing can be written."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path, PurePath

import sqlite_utils

from cilner.errors import BusyError, ProjectError

SECONDS_TO_WAIT_FOR_A_WRITER = 30
CACHE_KILOBYTES = 64_000
LOG_BYTES_KEPT = 16_000_000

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


class Connection:
    """SQLite's readers share locks through a file, which a read-only or full disk cannot take.

    There the database is read without locks. That is sound while nobody else writes, so
    `is_outdated` and `confirm_unchanged` watch for a writer.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unlocked_at: tuple[int, int] | None = None
        try:
            # SQLite would give its side files a read-only file's mode, and leave them in the way.
            is_protected = path.exists() and not os.access(path, os.W_OK)
            self.db = self._open_unlocked() if is_protected and not self._has_log else _open(path)
        except sqlite3.DatabaseError as error:
            if _REMEDIES.get(_kind_of(error)) != _CHECK_THE_DISK or not path.exists():
                raise
            if self._has_log:
                raise ProjectError(
                    f"{path}: {error}. Its newest changes are in {path.name}-wal, and can be read "
                    "only where cilner may write. Make room or allow writing, or copy the whole "
                    "folder to another disk."
                ) from error
            self.db = self._open_unlocked()

    @property
    def is_unlocked(self) -> bool:
        return self._unlocked_at is not None

    @property
    def is_outdated(self) -> bool:
        return self.is_unlocked and (self._has_log or self._stamp() != self._unlocked_at)

    def confirm_unchanged(self) -> None:
        if self.is_unlocked and self._stamp() != self._unlocked_at:
            raise BusyError(
                f"{self._path.parent} is read-only here, and another program changed it while it "
                "was being read. Try again."
            )

    def _open_unlocked(self) -> sqlite_utils.Database:
        self._unlocked_at = self._stamp()
        return _open(f"{to_uri(self._path.absolute())}?mode=ro&immutable=1")

    @property
    def _has_log(self) -> bool:
        with suppress(OSError):
            return Path(f"{self._path}-wal").stat().st_size > 0
        return False

    def _stamp(self) -> tuple[int, int]:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_mtime_ns, status.st_size
        return 0, 0


def to_uri(path: PurePath) -> str:
    """SQLite refuses a URI that names a host, so a UNC path's server goes into the URI's path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def disable_wal(path: Path) -> None:
    """Does nothing while another program has the file open, or where it cannot be written."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path, timeout=0)) as connection:
        # This lets SQLite read a log without the shared memory that a network drive lacks.
        connection.execute("pragma locking_mode = exclusive")
        connection.execute("pragma journal_mode = delete")


def explain(error: sqlite3.DatabaseError, path: Path) -> ProjectError | None:
    """Advice for a failure that the user can mend."""
    kind = _kind_of(error)
    if kind in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return BusyError(
            f"{path.parent}: another program has been using this project for "
            f"{SECONDS_TO_WAIT_FOR_A_WRITER} seconds. Try again when it has finished."
        )
    return ProjectError(f"{path}: {error}. {_REMEDIES[kind]}") if kind in _REMEDIES else None


def _open(target: Path | str) -> sqlite_utils.Database:
    is_uri = isinstance(target, str)
    connection = sqlite3.connect(target, timeout=SECONDS_TO_WAIT_FOR_A_WRITER, uri=is_uri)
    try:
        connection.execute("pragma user_version")  # the first read opens the side files
        connection.execute("pragma foreign_keys = on")
        connection.execute(f"pragma cache_size = -{CACHE_KILOBYTES}")
        connection.execute(f"pragma journal_size_limit = {LOG_BYTES_KEPT}")
    except BaseException:
        connection.close()
        raise
    return sqlite_utils.Database(connection, execute_plugins=False)


def _kind_of(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
