"""A copy of a project, which is a project itself. Others may go on working meanwhile."""

import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from cilner.atomic import atomic_folder
from cilner.check.findings import Finding
from cilner.check.integrity import find_damage
from cilner.documents.database import Database
from cilner.errors import InputError, ProjectError, explain_disk_errors
from cilner.progress import OnProgress, Stage
from cilner.scratch import scratch_folder
from cilner.versions.history import Versions

UNSAVED = "unsaved"
"""The folder of edits that a window has not yet saved in the database."""


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    size_bytes: int
    damage: tuple[Finding, ...]
    """What a check of the copy found. A damaged project is copied all the same, for its marks."""


def back_up(database: Database, folder: Path | None, on_progress: OnProgress) -> Backup:
    project = database.path.parent
    dated = project.with_name(f"{project.name}-backup-{datetime.now():%Y%m%d-%H%M%S}")
    folder = (folder or dated).expanduser().resolve()
    with explain_disk_errors(folder):
        if folder.is_relative_to(project):
            raise InputError(
                f"{folder} is inside the project, and would be lost with it. Name another folder."
            )
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists, and a backup replaces nothing. Name a new folder.")
        with scratch_folder(folder.parent) as scratch:
            with atomic_folder(scratch / "copy") as staging:
                damage = _copy(database, staging, on_progress)
            if folder.exists():
                folder.rmdir()
            (scratch / "copy").rename(folder)
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Backup(folder, size, tuple(damage))


def _copy(database: Database, staging: Path, on_progress: OnProgress) -> list[Finding]:
    """The database goes before the versions, as it says which there were at that moment.

    The window's unsaved edits go before the database, so one that is saved meanwhile is in either.
    """
    project = database.path.parent
    Stage(on_progress, "Copying the marks")
    for journal in (project / UNSAVED).glob("*.jsonl"):
        (staging / UNSAVED).mkdir(exist_ok=True)
        shutil.copyfile(journal, staging / UNSAVED / journal.name)
    database.copy_to(staging / database.path.name)
    with closing(Database(staging / database.path.name)) as copy:
        originals = Versions(database)
        try:
            files = {path for version in Versions(copy) for path in originals.files(version)}
        except ProjectError:
            files = set(originals.folder.glob("*/*"))
        stage = Stage(on_progress, "Copying the versions", len(files))
        for path in sorted(path for path in files if path.is_file()):
            target = staging / path.relative_to(project)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
            stage.advance()
        return [
            replace(found, message=found.message.replace(str(staging), str(project)))
            for found in find_damage(copy, on_progress)
        ]
