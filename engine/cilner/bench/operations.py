"""The operations that faults are tried on, a project to try them on, and what must hold after."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import sqlite_utils

from cilner import formats
from cilner.bench.made_up import sentences, write_jsonl, write_tiny_encoder
from cilner.data import Document
from cilner.documents.migrations import MIGRATIONS
from cilner.export.destination import CONTENTS
from cilner.model.bundle import Bundle
from cilner.project import DATABASE, Project
from cilner.spacy_base import PIPE_NAME

PROJECT, EXPORT, BACKUP, FILE = "project", "export", "backup", "more.jsonl"
LABELS = ("PER", "LOC", "DRUG")


def set_the_scene(folder: Path, encoder_folder: Path) -> None:
    """A project with version 2 accepted, version 3 waiting and marks pending, and an export."""
    encoder = write_tiny_encoder(encoder_folder, LABELS)
    with Project.create(folder / PROJECT, encoder=str(encoder)) as project:
        for seed, label in enumerate(LABELS):
            project.import_documents(label, sentences(12, [label], seed, words=4))
            project.update(accept=label != LABELS[-1])
        project.export(folder / EXPORT, version=1)
    write_jsonl(folder / FILE, sentences(1200, LABELS, seed=9, words=4))


def _import(folder: Path) -> None:
    """It replaces a source, so it deletes marks as well as adding them."""
    with Project(folder / PROJECT) as project:
        project.import_documents(LABELS[-1], formats.read(folder / FILE), replace=True)


def _migrate(folder: Path) -> None:
    """A project that cannot be migrated still opens, so this asks to write."""
    with Project(folder / PROJECT) as project, project.transaction():
        pass


def _on_project(action: Callable[[Project, Path], object]) -> Callable[[Path], None]:
    def run(folder: Path) -> None:
        with Project(folder / PROJECT) as project:
            action(project, folder)

    return run


OPERATIONS: dict[str, Callable[[Path], None]] = {
    "import": _import,
    "update": _on_project(lambda project, _: project.update()),
    "accept": _on_project(lambda project, _: project.accept(3)),
    "export": _on_project(lambda project, folder: project.export(folder / EXPORT)),
    "migration": _migrate,
    "backup": _on_project(lambda project, folder: project.backup(folder / BACKUP)),
    "prune": _on_project(lambda project, _: project.prune(keep=0)),
}


@contextmanager
def release_for(operation: str) -> Iterator[None]:
    """For a migration, this process acts as a later release, whose format rewrites every mark."""

    def rewrite_marks(db: sqlite_utils.Database) -> None:
        db.execute("create table marks_aside as select * from marks")
        db.execute("delete from marks")
        db.execute("insert into marks select * from marks_aside")
        db.execute("drop table marks_aside")

    released = len(MIGRATIONS)
    MIGRATIONS.extend([rewrite_marks] * (operation == "migration"))
    try:
        yield
    finally:
        del MIGRATIONS[released:]


@dataclass(frozen=True, slots=True)
class State:
    """What a user would call the project."""

    documents: tuple[Document, ...]
    versions: tuple[tuple[int, str], ...]
    damage: tuple[str, ...]

    @classmethod
    def of(cls, path: Path) -> "State":
        with Project(path) as project:
            return cls(
                tuple(Document(d.text, d.spans, d.checks, d.rejected) for d in project.dump()),
                tuple((version.number, version.status) for version in project.versions),
                tuple(finding.message for finding in project.check().of("damage")),
            )


def half_made(folder: Path, before: State) -> Iterator[str]:
    """After a fault an export is whole, and a backup is whole or missing."""
    if not (export := folder / EXPORT).exists():
        yield "the export is gone"
    else:
        listed = (export / CONTENTS).read_text("utf-8").splitlines()
        yield from (f"the export lacks {name}" for name in listed if not (export / name).exists())
        Bundle.read(export / PIPE_NAME).verify()
    if (folder / BACKUP).exists():
        if State.of(folder / BACKUP) != before:
            yield "the backup differs from the project"
        shutil.rmtree(folder / BACKUP)
    for copy in (folder / PROJECT).glob("*.backup"):
        with closing(sqlite3.connect(copy)) as saved:
            (marks,) = saved.execute("select count(*) from marks where kind = 'entity'").fetchone()
        if marks != sum(len(document.spans) for document in before.documents):
            yield f"{copy.name} lacks marks"


def leftovers(folder: Path) -> list[str]:
    """Files that nothing owns."""
    with Project(folder / PROJECT) as project:
        owned = {path for v in project.versions for path in project.versions.files(v)}
    strays = (p for p in project.versions.folder.rglob("*") if p.is_file() and p not in owned)
    journals = project.path.glob(f"{DATABASE}-*")
    return sorted({path.name for path in chain(strays, journals, folder.rglob(".*"))})
