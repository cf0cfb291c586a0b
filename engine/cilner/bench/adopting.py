"""How well a type is learnt from a few sentences on top of an adopted model, and at what cost."""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cilner import formats
from cilner.data import Document, Span, whole_text
from cilner.drift.scoring import evaluate
from cilner.progress import OnProgress
from cilner.project import Project


def add_types(
    model: str,
    tasks: Iterable[tuple[Path, str]],
    general: Path,
    sizes: tuple[int, int],
    on_progress: OnProgress,
) -> Iterator[dict[str, Any]]:
    """For each folder and type, learns from its train.conll and scores on its test.conll.

    `sizes` are how many sentences to learn from, and how many to score on.
    """
    few, scored = sizes
    texts = [d.text for d in islice(formats.read(general), scored)]
    with TemporaryDirectory() as folder, Project.create(folder, adopt=model) as project:
        old = project.tagger().labels
        earlier = [
            as_marks(t, spans, old) for t, spans in zip(texts, project.predict(texts), strict=True)
        ]
        for domain, label in tasks:
            train, test = (_only(label, domain / f"{name}.conll") for name in ("train", "test"))
            chosen = random.Random(0).sample(train, min(few, len(train)))
            report = project.import_documents("few", chosen, replace=True)
            version = project.update(on_progress=on_progress).version.number
            yield {
                "type": label,
                "marks": sum(report.marks.values()),
                "f1": score(project, version, test[:scored], [label]),
                "scored_marks": sum(len(document.spans) for document in test[:scored]),
                "agreement": score(project, version, earlier, old),
                "old_entities": sum(len(document.spans) for document in earlier),
            }


def _only(label: str, path: Path) -> list[Document]:
    documents = formats.read(path)
    return [as_marks(d.text, (s for s in d.spans if s.label == label), [label]) for d in documents]


def as_marks(text: str, spans: Iterable[Span], labels: Collection[str]) -> Document:
    return Document(text, tuple(replace(s, score=None) for s in spans), whole_text(text, labels))


def score(
    project: Project, version: int, marked: Sequence[Document], labels: Collection[str]
) -> float:
    found = project.predict([document.text for document in marked], version=version)
    return round(100 * evaluate(version, zip(marked, found, strict=True), labels, {}).micro.f1, 1)
