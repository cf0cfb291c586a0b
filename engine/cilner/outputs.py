"""The files and folders that a user names for output. None may be a project's own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from cilner.atomic import atomic_write
from cilner.errors import InputError

DATABASE = "project.db"
_OWN_FILES = (DATABASE, *(f"{DATABASE}-{end}" for end in ("wal", "shm", "journal")), "update.lock")
_OWN_FOLDERS = ("versions", "cache", "unsaved")


def check_output(path: str | PathLike[str]) -> Path:
    """The path, unless writing there would change what some project keeps in its folder."""
    path = Path(path).expanduser()
    for spelling in _spellings(path):
        for member in (spelling, *spelling.parents):
            # Windows and macOS ignore case.
            is_own = member.name.casefold() in (*_OWN_FILES, *_OWN_FOLDERS)
            if is_own and os.path.isfile(member.with_name(DATABASE)):  # noqa: PTH113
                raise InputError(
                    f"{path}: the project {member.parent} keeps its own data in {member.name}, "
                    "so nothing was written. Name a place outside the project's folder."
                )
    return path


def _spellings(path: Path) -> Iterator[Path]:
    """The path with ever more of its links followed: a project's `versions` may itself be one."""
    path = path.absolute()
    for start in (*reversed(path.parents), path):
        yield Path(os.path.normpath(Path(os.path.realpath(start), path.relative_to(start))))


@contextmanager
def output_file(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Opens a file that appears whole or not at all."""
    with explain_write_errors(path), atomic_write(check_output(path)) as file:
        yield file


@contextmanager
def explain_write_errors(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). Check that its folder "
            "exists, may be written to and has room, and that no program has the file open."
        ) from None
