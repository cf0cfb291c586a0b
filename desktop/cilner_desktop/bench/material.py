"""Made-up text for the benchmark."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from cilner import Document, Project, Span, whole_text

MARKED_SENTENCES = 200
LONG_DOCUMENT_CHARACTERS = 1_000_000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
WORDS = "the a of in to and report said city later team new was after with from that year".split()  # noqa: SIM905


def sentences(count: int, seed: int) -> Iterator[Document]:
    """Each has about 130 characters, and one name, which is marked."""
    rng = random.Random(seed)
    for _ in range(count):
        name = "".join(rng.choices(SYLLABLES, k=3)).title()
        before, after = (" ".join(rng.choices(WORDS, k=13)) for _ in range(2))
        start = len(before) + 1
        yield Document(f"{before} {name} {after}.", (Span(start, start + len(name), "NAME"),))


def make_project(folder: Path, documents: int, encoder: str | None) -> int:
    """Makes the project, and returns the id of its long document, which has 7,000 marks."""
    with Project.create(folder, encoder=encoder) as project:
        project.types.add("NAME")
        project.types.add("GROUP", terms=["new team"])
        marked = (
            Document(d.text, d.spans, whole_text(d.text, ["NAME"]))
            for d in sentences(MARKED_SENTENCES, seed=1)
        )
        project.import_documents("marked", marked)
        unmarked = sentences(max(documents - MARKED_SENTENCES - 1, 0), seed=2)
        project.import_documents("unmarked", (Document(d.text) for d in unmarked))
        project.import_documents("long", [_long_document()], checked_for=["NAME"], test=True)
        return project.documents.find()[-1]


def write_batch(path: Path, documents: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": d.text}) + "\n" for d in sentences(documents, seed=3))
    return path


def _long_document() -> Document:
    texts, spans, size = [], [], 0
    for sentence in sentences(LONG_DOCUMENT_CHARACTERS, seed=4):
        spans += [Span(size + span.start, size + span.end, span.label) for span in sentence.spans]
        texts.append(sentence.text)
        size += len(sentence.text) + 1
        if size >= LONG_DOCUMENT_CHARACTERS:
            break
    return Document(" ".join(texts), tuple(spans))
