"""What correcting an adopted model's own types does, on that text, on like text and elsewhere."""

import random
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cilner import formats
from cilner.bench.adopting import as_marks, score
from cilner.data import Document
from cilner.errors import InputError
from cilner.progress import OnProgress
from cilner.project import Project


@dataclass(frozen=True, slots=True)
class Corpus:
    train: Path
    test: Path
    original: Path
    """Text of the kind that the model learnt from. It needs no marks."""
    names: Mapping[str, str]
    """The model's type for each pattern of the files' labels. By default they are the same."""


def correct_types(
    model: str, corpus: Corpus, sizes: tuple[int, int], seeds: range, on_progress: OnProgress
) -> Iterator[dict[str, Any]]:
    """`sizes` are how many sentences to correct, and how many to score on."""
    few, scored = sizes
    with TemporaryDirectory() as folder, Project.create(folder, adopt=model) as project:
        known = project.tagger().labels
        names = corpus.names or {label: label for label in known}
        labels = set(names.values())
        if unknown := labels.difference(known):
            raise InputError(
                f"--as: the model has no type {min(unknown)}. Choose from {', '.join(known)}."
            )
        train, test = (_read(path, names) for path in (corpus.train, corpus.test))
        test = random.Random(0).sample(test, min(scored, len(test)))
        texts = [d.text for d in islice(formats.read(corpus.original), scored)]
        found = project.predict(texts)
        original = [as_marks(t, spans, known) for t, spans in zip(texts, found, strict=True)]
        like_before = score(project, 1, test, labels)
        for seed in seeds:
            chosen = random.Random(seed).sample(train, min(few, len(train)))
            # An import of under 100 documents has none held out.
            for start in range(0, len(chosen), 99):
                project.import_documents(f"part {start}", chosen[start : start + 99], replace=True)
            version = project.update(on_progress=on_progress).version.number
            yield {
                "seed": seed,
                "marks": _count(chosen),
                "before": score(project, 1, chosen, labels),
                "after": score(project, version, chosen, labels),
                "like_marks": _count(test),
                "like_before": like_before,
                "like_after": score(project, version, test, labels),
                "original_entities": _count(original),
                "agreement": score(project, version, original, known),
            }


def _read(path: Path, names: Mapping[str, str]) -> list[Document]:
    """Each text once, so that no two sets of marks are in conflict."""
    documents = {d.text: _renamed(d, names) for d in formats.read(path)}.values()
    if not _count(documents):
        raise InputError(f"{path}: no mark is of a type of the model. Pair its labels with --as.")
    return list(documents)


def _renamed(document: Document, names: Mapping[str, str]) -> Document:
    spans = []
    for span in document.spans:
        if matches := [name for pattern, name in names.items() if fnmatchcase(span.label, pattern)]:
            spans.append(replace(span, label=matches[0]))
    return as_marks(document.text, spans, set(names.values()))


def _count(documents: Collection[Document]) -> int:
    return sum(len(document.spans) for document in documents)
