"""The jobs that run in helper processes. Their arguments and results are plain data."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cilner import Progress, Project, Span
from cilner.documents import Removal
from cilner.rules import apply_rules
from cilner_desktop.state.context import JobContext

if TYPE_CHECKING:
    from cilner.assist import Cluster, LearnerStatus, LearningCurve, Occurrence, QueuedPassage


def remove_source(name: str, erase: bool, context: JobContext) -> Removal:
    return context.project.remove(name, erase=erase)


def create_project(folder: Path, settings: dict[str, Any], context: JobContext) -> Path:
    with Project.create(folder, **settings) as project:
        return project.path


def create_sample(context: JobContext) -> Path:
    from cilner.demo import create_sample, sample_folder

    with create_sample(sample_folder()) as project:
        return project.path


def run_demo(context: JobContext) -> Path:
    from cilner.demo import run_demo

    steps = ["Starting."]

    def report(progress: Progress) -> None:
        context.report(replace(progress, stage=f"{steps[-1]} {progress.stage}"))

    return run_demo(on_progress=report, on_step=steps.append).project


def predict(version: int, texts: Sequence[str], context: JobContext) -> list[list[Span]]:
    return list(
        apply_rules(context.tagger(version), context.project.rules.compile()).predict(texts)
    )


def guess(
    version: int | None, document_id: int, start: int, end: int, context: JobContext
) -> list[Span]:
    """What a version finds in a passage, then the guesses that came with the document's file."""
    stored = context.project.documents.read_range(document_id, start, end)
    if stored is None or stored.held_out:
        return []
    found = [] if version is None else predict(version, [stored.text[start:end]], context)[0]
    imported = reversed(context.project.guesses.find(document_id=document_id))
    return [
        *(Span(span.start + start, span.end + start, span.label, span.score) for span in found),
        *(g.span for g in imported if g.version is None and start <= g.span.start < end),
    ]


def find_occurrences(
    phrase: str, match_case: bool, limit: int, context: JobContext
) -> list["Occurrence"]:
    from cilner.assist import find_occurrences

    return find_occurrences(
        context.project, phrase, match_case=match_case, limit=limit, on_progress=context.report
    )


def queue(
    types: Sequence[str], count: int, skip: Collection[tuple[int, int]], context: JobContext
) -> list["QueuedPassage"]:
    return context.assistant(types).queue(count, skip=skip)


def suggest(
    types: Sequence[str], document_id: int, start: int, end: int, context: JobContext
) -> list[Span]:
    return [found.span for found in context.assistant(types).suggest(document_id, start, end)]


def refit(types: Sequence[str], context: JobContext) -> "LearnerStatus":
    return context.assistant(types).refit(on_progress=context.report)


def explore(context: JobContext) -> "LearnerStatus":
    return context.assistant(None).explore(on_progress=context.report)


def learning_curves(types: Sequence[str], context: JobContext) -> list["LearningCurve"]:
    return context.assistant(types).learning_curves(on_progress=context.report)


def discover(types: Sequence[str], context: JobContext) -> list["Cluster"]:
    return context.assistant(types).discover(on_progress=context.report)
