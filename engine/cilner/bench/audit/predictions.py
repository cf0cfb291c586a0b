"""The costly half of the benchmark: two small versions, and what they find in a corpus."""

import json
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from cilner import formats
from cilner.atomic import atomic_write
from cilner.data import Document, Span, whole_text
from cilner.documents.holdout import text_key
from cilner.errors import InputError
from cilner.model.bundle import Manifest
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Stage
from cilner.project import Project

RARE = (0.01, 0.03)
"""The share of sentences that an audited type is in."""
MOST_TYPES = 8
# Each version learns from what an analyst marks in a sitting. Imports this small hold nothing out.
SENTENCES_A_TYPE = 30
SENTENCES_AT_RANDOM = 90
# Under the product's floor, so that a variant may raise the scores.
FLOOR = 0.002


@dataclass(frozen=True, slots=True)
class Predicted:
    """A fully labelled corpus, with the candidates of a version and of the next."""

    documents: Sequence[Document]
    training: Sequence[Sequence[Document]]
    """By version, the text that is new to it."""
    manifests: Sequence[Manifest]
    candidates: Sequence[Sequence[Sequence[Span]]]
    """By version, then by document."""

    def save(self, path: Path) -> None:
        def rows(spans: Iterable[Span]) -> list[Any]:
            return [[*span.key, span.score] for span in spans]

        content = {
            "documents": [[d.text, rows(d.spans)] for d in self.documents],
            "training": [[[d.text, rows(d.spans)] for d in own] for own in self.training],
            "manifests": [manifest.to_json() for manifest in self.manifests],
            "candidates": [[rows(spans) for spans in found] for found in self.candidates],
        }
        with atomic_write(path) as file:
            file.write(json.dumps(content).encode())

    @classmethod
    def read(cls, path: Path) -> Self:
        def spans(rows: Any) -> tuple[Span, ...]:
            return tuple(Span(*row) for row in rows)

        def documents(lines: Any) -> list[Document]:
            return [Document(text, spans(rows)) for text, rows in lines]

        try:
            content = json.loads(path.read_bytes())
            return cls(
                documents(content["documents"]),
                [documents(own) for own in content["training"]],
                [Manifest.from_json(text, str(path)) for text in content["manifests"]],
                [[spans(rows) for rows in found] for found in content["candidates"]],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} does not hold this benchmark's predictions. Name a new file to keep."
            ) from error


def predict_corpus(
    files: Sequence[Path], sentences: int, encoder: str, on_progress: OnProgress
) -> Predicted:
    """Trains on a few of at most `sentences` of the files, and predicts the rest."""
    distinct = {text_key(d.text): d for file in files for d in formats.read(file)}
    corpus = [distinct[key] for key in sorted(distinct)[:sentences]]
    random.Random(0).shuffle(corpus)
    labels = _choose_types(corpus)
    if not labels:
        raise InputError(
            f"{files[0]}: no type is in enough sentences to learn and audit it. "
            "Name a larger labelled corpus."
        )
    sittings = [_take_sitting(corpus, labels) for _ in range(2)]
    manifests, candidates = [], []
    with TemporaryDirectory() as folder, Project.create(folder, encoder=encoder) as project:
        for number, groups in enumerate(sittings):
            for at, group in enumerate(groups):
                project.import_documents(f"{number}-{at}", group)
            project.update(accept=True, on_progress=on_progress)
            manifests.append(project.tagger().manifest)
            candidates.append(_read(project.tagger(), corpus, on_progress))
    training = [[document for group in groups for document in group] for groups in sittings]
    return Predicted([_only(labels, d) for d in corpus], training, manifests, candidates)


def _choose_types(corpus: Sequence[Document]) -> list[str]:
    """An even spread of the rare types. Where those are few, the least common of the others."""
    counts = Counter(label for d in corpus for label in {span.label for span in d.spans})
    ranked = sorted(((n - 2 * SENTENCES_A_TYPE) / len(corpus), name) for name, n in counts.items())
    rare = [label for share, label in ranked if RARE[0] <= share <= RARE[1]]
    if len(rare) >= MOST_TYPES:
        return [rare[at * len(rare) // MOST_TYPES] for at in range(MOST_TYPES)]
    return [label for share, label in ranked if share >= RARE[0]][:MOST_TYPES]


def _take_sitting(corpus: list[Document], labels: Sequence[str]) -> list[list[Document]]:
    """Removes from the corpus some sentences with each type and some at random, and marks them."""
    groups = []
    for label in [*labels, None]:
        fitting = (d for d in corpus if not label or any(s.label == label for s in d.spans))
        group = list(islice(fitting, SENTENCES_A_TYPE if label else SENTENCES_AT_RANDOM))
        taken = {document.text for document in group}
        corpus[:] = [document for document in corpus if document.text not in taken]
        groups.append([_only(labels, document) for document in group])
    return groups


def _only(labels: Sequence[str], document: Document) -> Document:
    spans = tuple(span for span in document.spans if span.label in labels)
    return Document(document.text, spans, whole_text(document.text, labels))


def _read(tagger: Tagger, corpus: Sequence[Document], on_progress: OnProgress) -> list[list[Span]]:
    stage = Stage(on_progress, f"Predicting with version {tagger.version}", len(corpus))
    found = []
    for spans in tagger.candidates((document.text for document in corpus), FLOOR):
        found.append(spans)
        stage.advance()
    return found
