"""Bounded samples of a project's text, drawn a passage at a time so that all types get a share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from cilner.data import Document
from cilner.documents.collection import Documents
from cilner.documents.holdout import text_key
from cilner.documents.stored import StoredDocument
from cilner.text.passages import excerpts, split_passages

DOCUMENTS_READ_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Passage:
    """A range of a stored document, as a document of its own."""

    document_id: int
    start: int
    held_out: bool
    content: Document


def passages_in(
    documents: Documents,
    document_ids: Iterable[int],
    wanted: Callable[[Document], bool],
    *,
    for_training: bool = False,
) -> Iterator[Passage]:
    """The wanted passages of these documents. No one long document crowds the others out."""
    remaining = iter(document_ids)
    while page := list(islice(remaining, DOCUMENTS_READ_AT_ONCE)):
        read = documents.read(page)
        streams = [_passages_of(s.for_training() if for_training else s) for s in read]
        yield from take_turns((p for p in stream if wanted(p.content)) for stream in streams)


def with_mark_of(label: str) -> Callable[[Document], bool]:
    return lambda document: any(span.label == label for span in document.undisputed)


def take_turns(streams: Iterable[Iterator[Passage]]) -> Iterator[Passage]:
    """One passage from each stream in turn until all run dry, and none twice."""
    seen = set()
    live = list(streams)
    while live:
        for stream in list(live):
            passage = next((p for p in stream if (p.document_id, p.start) not in seen), None)
            if passage is None:
                live.remove(stream)
            else:
                seen.add((passage.document_id, passage.start))
                yield passage


def up_to(characters: int, passages: Iterable[Passage]) -> list[Passage]:
    taken = []
    for passage in passages:
        if characters <= 0:
            break
        taken.append(passage)
        characters -= len(passage.content.text)
    return taken


def _passages_of(stored: StoredDocument) -> Iterator[Passage]:
    document = stored.merged()
    ranges = split_passages(stored.text, document.spans)
    if len(ranges) > 1:
        ranges.sort(key=lambda ends: text_key(stored.text[ends[0] : ends[1]]))
    for (start, _), content in zip(ranges, excerpts(document, ranges), strict=True):
        yield Passage(stored.id, start, stored.held_out, content)
