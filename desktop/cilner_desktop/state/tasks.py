"""The jobs that run in helper processes. Their arguments and results are plain data."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cilner import Document, Progress, Project, Span, formats
from cilner.documents.importing import ImportReport
from cilner.documents.sources import Removal
from cilner_desktop.state.desk import Desk

if TYPE_CHECKING:
    from cilner.assist import Cluster, LearnerStatus, LearningCurve, Occurrence, QueuedPassage

PREVIEWED_DOCUMENTS = 200
PREVIEWED_CHARACTERS = 1000
NOTES_KEPT = 500


@dataclass(frozen=True, slots=True)
class Preview:
    """The start of what some files hold."""

    formats: list[str]
    documents: list[Document]
    marks: dict[str, int]
    notes: list[str]
    is_all: bool


def preview_files(paths: Sequence[Path], options: formats.ReadOptions, desk: Desk) -> Preview:
    notes: list[formats.Note] = []
    documents: list[Document] = []
    marks: Counter[str] = Counter()
    is_all = True
    for path in paths:
        desk.report(Progress(path.name))
        read = list(islice(formats.read(path, options, notes.append), PREVIEWED_DOCUMENTS + 1))
        is_all &= len(read) <= PREVIEWED_DOCUMENTS
        for document in read[:PREVIEWED_DOCUMENTS]:
            marks.update(span.label for span in document.spans if span.score is None)
            shown = tuple(span for span in document.spans if span.end <= PREVIEWED_CHARACTERS)
            documents.append(Document(document.text[:PREVIEWED_CHARACTERS], shown))
    kinds = list(dict.fromkeys(formats.detect(path, options) for path in paths))
    return Preview(kinds, documents, dict(marks), [*map(str, notes[:NOTES_KEPT])], is_all)


def import_files(
    paths: Sequence[Path], settings: dict[str, Any], desk: Desk
) -> tuple[list[ImportReport], list[str]]:
    notes: list[formats.Note] = []
    reports = desk.project.import_files(
        *paths, **settings, on_note=notes.append, on_progress=desk.report
    )
    return reports, [*map(str, notes)]


def remove_source(name: str, desk: Desk) -> Removal:
    return desk.project.remove(name)


def export(folder: Path, version: int, settings: dict[str, Any], desk: Desk) -> Path:
    return desk.project.export(folder, version=version, **settings, on_progress=desk.report)


def create_project(folder: Path, settings: dict[str, Any], desk: Desk) -> Path:
    with Project.create(folder, **settings) as project:
        return project.path


def create_sample(desk: Desk) -> Path:
    from cilner.demo import create_sample, sample_folder

    with create_sample(sample_folder()) as project:
        return project.path


def run_demo(desk: Desk) -> Path:
    from cilner.demo import run_demo

    steps = ["Starting."]

    def report(progress: Progress) -> None:
        desk.report(replace(progress, stage=f"{steps[-1]} {progress.stage}"))

    return run_demo(on_progress=report, on_step=steps.append).project


def predict(version: int, texts: Sequence[str], desk: Desk) -> list[list[Span]]:
    return list(desk.tagger(version).predict(texts))


def guess(version: int | None, document_id: int, start: int, end: int, desk: Desk) -> list[Span]:
    """What a version finds in a passage, then the guesses that came with the document's file."""
    stored = desk.project.documents.read_range(document_id, start, end)
    if stored is None or stored.held_out:
        return []
    found = [] if version is None else predict(version, [stored.text[start:end]], desk)[0]
    imported = reversed(desk.project.guesses.find(document_id=document_id))
    return [
        *(Span(span.start + start, span.end + start, span.label, span.score) for span in found),
        *(g.span for g in imported if g.version is None and start <= g.span.start < end),
    ]


def find_occurrences(phrase: str, match_case: bool, limit: int, desk: Desk) -> list["Occurrence"]:
    from cilner.assist import find_occurrences

    return find_occurrences(
        desk.project, phrase, match_case=match_case, limit=limit, on_progress=desk.report
    )


def queue(
    types: Sequence[str], count: int, skip: Collection[tuple[int, int]], desk: Desk
) -> list["QueuedPassage"]:
    return desk.assistant(types).queue(count, skip=skip)


def suggest(types: Sequence[str], document_id: int, start: int, end: int, desk: Desk) -> list[Span]:
    return [found.span for found in desk.assistant(types).suggest(document_id, start, end)]


def refit(types: Sequence[str], desk: Desk) -> "LearnerStatus":
    return desk.assistant(types).refit(on_progress=desk.report)


def explore(desk: Desk) -> "LearnerStatus":
    return desk.assistant(None).explore(on_progress=desk.report)


def learning_curves(types: Sequence[str], desk: Desk) -> list["LearningCurve"]:
    return desk.assistant(types).learning_curves(on_progress=desk.report)


def discover(types: Sequence[str], desk: Desk) -> list["Cluster"]:
    return desk.assistant(types).discover(on_progress=desk.report)
