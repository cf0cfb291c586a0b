"""The files and folders that a user names for output. None may be a project's own."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from cilner.atomic import atomic_write
from cilner.errors import InputError

DATABASE = "project.db"
# What a project keeps in its folder. Windows and macOS ignore case.
_OWN = re.compile(
    r".+\.db(?:-wal|-shm|-journal)?|.+\.lock|.+\.format\d+\.backup|versions|cache|unsaved",
    re.IGNORECASE,
)


def check_output(path: str | PathLike[str]) -> Path:
    """The path, unless writing there would change what some project keeps in its folder."""
    path = Path(path).expanduser()
    for spelling in _spellings(path):
        for member in (spelling, *spelling.parents):
            if _OWN.fullmatch(member.name) and member.with_name(DATABASE).is_file():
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
