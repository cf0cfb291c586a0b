"""spaCy's DocBin, the .spacy file."""

import zlib
from collections.abc import Iterator
from itertools import groupby
from typing import IO, TYPE_CHECKING

from cilner.data import Document, Span
from cilner.formats import limits
from cilner.formats.options import OnNote, ReadOptions
from cilner.formats.record import Placed, Record
from cilner.formats.source import Source, parsing
from cilner.formats.tokens import cut_into_words, layers

if TYPE_CHECKING:
    from spacy.tokens import Doc

_GROUP = "sc"
"""Where spaCy's span categorizer looks for spans that may overlap."""


def looks_like_docbin(head: bytes) -> bool:
    try:
        start = zlib.decompressobj().decompress(head, 64)
    except zlib.error:
        return False
    return b"version" in start or b"attrs" in start


def read_docbin(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    limits.check_size(source.name, source.size, limits.LOADED_BYTES)
    with parsing(source.name, "spaCy DocBin"):
        content = source.rewound().read()
        size = len(zlib.decompressobj().decompress(content, limits.LOADED_BYTES + 1))
        limits.check_size(source.name, size, limits.LOADED_BYTES)
        for number, doc in enumerate(DocBin().from_bytes(content).get_docs(Vocab()), 1):
            yield _record(doc, f"{source.name}, document {number}")


def _record(doc: "Doc", place: str) -> Record:
    found = [*doc.ents, *(span for group in doc.spans.values() for span in group if span.label)]
    spans = dict.fromkeys(Span(span.start_char, span.end_char, span.label_) for span in found)
    if not doc.has_annotation("ENT_IOB"):
        return Record(
            Document(doc.text, tuple(spans), None if doc.spans else ()), place, explicit=True
        )
    runs = (list(run) for missing, run in groupby(doc, lambda word: not word.ent_iob) if missing)
    unknown = [(run[0].idx, run[-1].idx + len(run[-1])) for run in runs]
    return Record(Document(doc.text, tuple(spans)), place, unknown=unknown, explicit=True)


def write_docbin(documents: Placed, file: IO[bytes], on_note: OnNote) -> None:
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    vocab, docs = Vocab(), DocBin(attrs=["ENT_IOB", "ENT_TYPE"])
    gathered = [document for _, document in documents]
    # spaCy is very slow to save and load span groups, so only overlaps earn one.
    overlaps = any(len(layers(document.spans)) > 1 for document in gathered)
    for document in gathered:
        words, spaces = _tokens(document)
        doc = Doc(vocab, words, spaces)
        if document.spans or document.checks != ():
            placed = {
                span: found
                for span in document.spans
                if (found := doc.char_span(*span.key, alignment_mode="expand")) is not None
            }
            doc.set_ents([placed[span] for span in layers(placed)[0]])
            if overlaps:
                doc.spans[_GROUP] = list(placed.values())
        docs.add(doc)
    file.write(docs.to_bytes())


def _tokens(document: Document) -> tuple[list[str], list[bool]]:
    """spaCy keeps one space after a word as a flag, and any other gap as a word."""
    text, words, spaces, done = document.text, [], [], 0
    for start, end in cut_into_words(text, document.spans):
        if start > done:
            words.append(text[done:start])
            spaces.append(False)
        words.append(text[start:end])
        spaces.append(text.startswith(" ", end))
        done = end + spaces[-1]
    return ([*words, text[done:]], [*spaces, False]) if text[done:] else (words, spaces)
