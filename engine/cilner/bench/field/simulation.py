"""An analyst, simulated from gold marks, who checks what the queue serves and then updates."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import process_time
from unittest.mock import patch

from cilner import formats
from cilner.assist import Assistant
from cilner.bench.annotator import Annotator
from cilner.bench.field import corpus
from cilner.bench.field.corpus import Split, marked_for
from cilner.data import Document, Span
from cilner.drift.scoring import Counts, evaluate
from cilner.formats.options import DEFAULT_OPTIONS, ignore_note
from cilner.progress import OnProgress
from cilner.project import Project
from cilner.user import cache_folder

# With no earlier version to distil, this method is a plain fine-tuned BIO tagger.
PEER_METHOD = "lwf"


@dataclass(frozen=True, slots=True)
class Settings:
    encoder: str
    rounds: int = 4
    passages: int = 200
    without: Sequence[str] = ()
    peer: bool = False
    device: str | None = None


@dataclass(frozen=True, slots=True)
class Round:
    """Scores are percentages on the untouched text, and means over the types."""

    seed: int
    round: int
    passages: int
    marks: int
    """Of the new types, found so far."""
    scored_marks: int
    precision: float
    recall: float
    f1: float
    suggestions_f1: float
    old_f1: float
    old_f1_before: float
    peer_f1: float | None
    seconds: float
    """The update's CPU time, with the encoder's states read from the cache where it has them."""


def run(
    files: Sequence[Path],
    sentences: int,
    new_types: Sequence[str],
    seeds: int,
    settings: Settings,
    on_progress: OnProgress,
) -> Iterator[Round]:
    """All seeds share one cache of the encoder's states: CILNER_CACHE, or a temporary one."""
    gold = (d for path in files for d in formats.read(path, DEFAULT_OPTIONS, ignore_note))
    documents = corpus.sample(gold, sentences)
    with TemporaryDirectory() as folder, patch.dict(os.environ):
        os.environ.setdefault("CILNER_CACHE", folder)
        for seed in range(seeds):
            yield from simulate(
                corpus.split(documents, seed, new_types), seed, settings, on_progress
            )


def simulate(
    split: Split, seed: int, settings: Settings, on_progress: OnProgress
) -> Iterator[Round]:
    new, old, device = split.new_types, split.old_types, settings.device
    texts = [document.text for document in split.scored]
    scored_marks = sum(len(marked_for(document, new).spans) for document in split.scored)

    def score(found: Iterable[list[Span]], labels: Sequence[str], measure: str = "f1") -> float:
        gold = (marked_for(document, labels) for document in split.scored)
        types = evaluate(0, zip(gold, found, strict=True), labels, {}).types
        return round(100 * fmean(getattr(types.get(x, Counts()), measure) for x in labels), 1)

    def update() -> list[list[Span]]:
        project.update(
            without=settings.without, seed=seed, device=device, accept=True, on_progress=on_progress
        )
        seconds.append(process_time())
        tagger = project.tagger(device=device)
        tagger.keep_states_in(cache_folder(project.path))
        return list(tagger.predict(texts))

    with TemporaryDirectory() as folder, _start(Path(folder), settings) as project:
        seconds: list[float] = []
        project.import_documents("old", [marked_for(document, old) for document in split.old])
        old_f1_before = score(update(), old)
        for label in new:
            project.types.add(label, terms=split.terms(label))
        annotator = Annotator(project, [*split.old, *split.unmarked], new)
        assistant = Assistant(project, new, device=device)
        for number in range(1, settings.rounds + 1):
            annotator.mark_from_queue(assistant, settings.passages, on_progress)
            started = process_time()
            found = update()
            marks = assistant.refit().marks
            offered = assistant.suggest_in(texts)
            peer = _fine_tune(project, new, texts, seed, settings) if settings.peer else None
            yield Round(
                seed,
                number,
                annotator.passages,
                sum(marks.values()),
                scored_marks,
                precision=score(found, new, "precision"),
                recall=score(found, new, "recall"),
                f1=score(found, new),
                suggestions_f1=score(([own.span for own in group] for group in offered), new),
                old_f1=score(found, old),
                old_f1_before=old_f1_before,
                peer_f1=None if peer is None else score(peer, new),
                seconds=round(seconds[-1] - started, 1),
            )


def _start(folder: Path, settings: Settings) -> Project:
    return Project.create(folder, encoder=settings.encoder)


def _fine_tune(
    project: Project, labels: Sequence[str], texts: Sequence[str], seed: int, settings: Settings
) -> list[list[Span]]:
    """What a tagger finds that was fine-tuned on the same marks of the new types."""
    checked: list[Document] = [
        marked_for(document, labels)
        for stored in project.documents
        if not stored.held_out and (document := stored.merged()).checked_for.issuperset(labels)
    ]
    with TemporaryDirectory() as folder, _start(Path(folder), settings) as peer:
        # An import of under 100 documents holds none out.
        for start in range(0, len(checked), 99):
            peer.import_documents(str(start), checked[start : start + 99], checked_for=labels)
        peer.update(method=PEER_METHOD, seed=seed, device=settings.device, accept=True)
        return list(peer.tagger(device=settings.device).predict(texts))
