"""The folder that an export goes to. Only an earlier export is ever replaced."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cilner.atomic import atomic_folder
from cilner.errors import InputError

CONTENTS = "cilner-files.txt"
"""Lists the files of an export, which is how the next one tells them from a user's."""
_FILE_MANAGERS_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@contextmanager
def export_folder(folder: Path) -> Iterator[Path]:
    """Gives a folder to fill, which takes the place of `folder` if the block ends well."""
    _check_replaceable(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    earlier = folder.with_name(f".{folder.name[:50]}.{secrets.token_hex(4)}.old")
    try:
        with atomic_folder(folder) as staging:
            yield staging
            listing = "".join(f"{name}\n" for name in sorted([CONTENTS, *_entries(staging)]))
            (staging / CONTENTS).write_text(listing, encoding="utf-8")
            _check_replaceable(folder)
            if folder.exists():
                folder.rename(earlier)
    finally:
        if earlier.exists() and not folder.exists():
            earlier.rename(folder)
        shutil.rmtree(earlier, ignore_errors=True)


def _check_replaceable(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and an export is a folder. Name a new folder.")
    listing = folder / CONTENTS
    own = set(listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else ())
    if foreign := next((name for name in _entries(folder) if name not in own), None):
        raise InputError(
            f"{folder} holds {foreign}, which is no part of a cilner export and would be lost. "
            "Nothing was changed. Name a new or empty folder, or move that out."
        )


def _entries(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if path.name not in _FILE_MANAGERS_LITTER:
            yield path.relative_to(folder).as_posix()
