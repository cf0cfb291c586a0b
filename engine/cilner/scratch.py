"""Working folders that the next run deletes if their owner was killed."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

__all__ = ["SCRATCH", "scratch_folder"]

SCRATCH = ".cilner-scratch-"
_LOCK = ".lock"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new folder in `parent`, for the length of the block. Abandoned ones there are deleted."""
    parent.mkdir(parents=True, exist_ok=True)
    delete_abandoned(parent)
    folder = parent / f"{SCRATCH}{secrets.token_hex(4)}"
    with _owning(folder, timeout=-1):
        folder.mkdir()
        yield folder


def delete_abandoned(parent: Path) -> None:
    for name in {path.name.removesuffix(_LOCK) for path in parent.glob(f"{SCRATCH}*")}:
        with suppress(Timeout, OSError), _owning(parent / name, timeout=0):
            pass


@contextmanager
def _owning(folder: Path, timeout: float) -> Iterator[None]:
    """The system frees a killed process's lock, so a folder whose lock is free has no owner."""
    path = folder.with_name(folder.name + _LOCK)
    lock = FileLock(path, timeout=timeout)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            path.unlink()
