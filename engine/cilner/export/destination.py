"""The folder that an export goes to. Only an earlier export is ever replaced."""

import ctypes
import filecmp
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cilner.atomic import atomic_folder
from cilner.errors import InputError
from cilner.scratch import SCRATCH, scratch_folder

CONTENTS = "cilner-files.txt"
"""Lists the files of an export, which is how the next one tells them from a user's."""
_FILE_MANAGERS_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
# Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP have the same value.
_EXCHANGE, _AT_FDCWD = 2, -100


@contextmanager
def export_folder(folder: Path) -> Iterator[Path]:
    """Gives a folder to fill, which takes the place of `folder` if the block ends well.

    Whenever the process is killed, an earlier export or the new one is there to be loaded.
    """
    _check_replaceable(folder)
    # A mounted volume cannot be renamed, and a shell would be left in the working folder's ghost.
    in_place = os.path.ismount(folder) or folder == Path.cwd().resolve()
    with scratch_folder(folder if in_place else folder.parent) as scratch:
        new = scratch / "new"
        with atomic_folder(new) as staging:
            yield staging
            _write_listing(staging / CONTENTS, _entries(staging))
        _check_replaceable(folder)
        if not folder.exists():
            new.rename(folder)
        elif in_place or not _exchange(new, folder):
            _replace_files(new, folder, scratch)


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step. Windows and some file systems cannot."""
    if sys.platform == "win32":
        return False
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)


def _replace_files(new: Path, folder: Path, scratch: Path) -> None:
    """Adds the new files, then replaces those of the same name, then deletes the old ones.

    A model's parts are named by their hashes, so replacing its manifest switches it in one step.
    """
    old, fresh = set(_entries(folder)), set(_entries(new))
    # Until the end, the list must cover both exports' files, so that the next one takes the folder.
    (new / CONTENTS).replace(scratch / CONTENTS)
    _write_listing(new / CONTENTS, old | fresh)
    with ExitStack() as undo:
        for name in sorted(fresh, key=lambda name: (name != CONTENTS, name in old, name)):
            source, target = new / name, folder / name
            if source.is_dir():
                if name not in old:
                    target.mkdir()
                    undo.callback(target.rmdir)
            elif name not in old:
                source.replace(target)
                undo.callback(target.unlink)
            elif not filecmp.cmp(source, target, shallow=False):
                earlier = Path(shutil.copy2(target, source.with_name(f"{source.name}.earlier")))
                source.replace(target)
                undo.callback(earlier.replace, target)
        undo.pop_all()
    for path in (folder / name for name in sorted(old - fresh, reverse=True)):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    (scratch / CONTENTS).replace(folder / CONTENTS)


def _write_listing(path: Path, names: Iterable[str]) -> None:
    path.write_text("".join(f"{name}\n" for name in sorted({CONTENTS, *names})), encoding="utf-8")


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
