"""The folder that an export goes to. Only an earlier export is ever replaced."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cilner.atomic import atomic_folder
from cilner.errors import InputError
from cilner.scratch import SCRATCH, scratch_folder

CONTENTS = "cilner-files.txt"
"""Lists the files of an export, which is how the next one tells them from a user's."""
_FILE_MANAGERS_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@contextmanager
def export_folder(folder: Path) -> Iterator[Path]:
    """Gives a folder to fill, which takes the place of `folder` if the block ends well."""
    _check_replaceable(folder)
    # A mounted volume cannot be renamed, and a shell would be left in the working folder's ghost.
    in_place = os.path.ismount(folder) or folder == Path.cwd().resolve()
    with scratch_folder(folder if in_place else folder.parent) as scratch:
        new, old = scratch / "new", scratch / "old"
        old.mkdir()
        with atomic_folder(new) as staging:
            yield staging
            listing = "".join(f"{name}\n" for name in sorted([CONTENTS, *_entries(staging)]))
            (staging / CONTENTS).write_text(listing, encoding="utf-8")
        _check_replaceable(folder)
        if in_place:
            # The list goes last and comes first, so that it covers whatever a kill leaves here.
            leaving = _list_last(folder)
            arriving = [(path, folder / path.name) for path in reversed(_list_last(new))]
        else:
            leaving, arriving = [folder] if folder.exists() else [], [(new, folder)]
        _rename_all([*((path, old / path.name) for path in leaving), *arriving])


def _list_last(folder: Path) -> list[Path]:
    members = (path for path in folder.iterdir() if not path.name.startswith(SCRATCH))
    return sorted(members, key=lambda path: path.name == CONTENTS)


def _rename_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Makes every move, or undoes those that it made."""
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise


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
        name = path.relative_to(folder).as_posix()
        if path.name not in _FILE_MANAGERS_LITTER and not name.startswith(SCRATCH):
            yield name
