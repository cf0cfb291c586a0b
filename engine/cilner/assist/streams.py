"""Streams of passages that read only as much of the project as is taken from them."""

import random
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, zip_longest
from typing import TypeVar

from cilner.assist.occurrences import documents_that_may_hold
from cilner.assist.phrases import Phrase, PhraseMatcher, relax
from cilner.assist.view import PassageRange
from cilner.documents.collection import Documents
from cilner.documents.stored import StoredDocument
from cilner.text.passages import split_passages

T = TypeVar("T")

DOCUMENTS_AT_ONCE = 8
DOCUMENTS_A_TERM = 500


def at_random(documents: Documents, document_ids: Iterable[int]) -> Iterator[PassageRange]:
    """Every passage of these documents, one from each in turn."""

    def shuffled(stored: StoredDocument) -> list[PassageRange]:
        places = [PassageRange(stored.id, *ends) for ends in split_passages(stored.text)]
        if len(places) > 1:
            random.Random(stored.id).shuffle(places)
        return places

    return _one_from_each(map(shuffled, _read(documents, document_ids)))


def with_term(documents: Documents, term: str) -> Iterator[PassageRange]:
    """Passages that hold a term, and are not held out."""
    matcher = PhraseMatcher([Phrase(relax(term), "", "term")])

    def matching(stored: StoredDocument) -> Iterator[PassageRange]:
        for start, end in split_passages(stored.text):
            if any(matcher.find(stored.text, start, end)):
                yield PassageRange(stored.id, start, end)

    document_ids = documents_that_may_hold(documents, term, limit=DOCUMENTS_A_TERM)
    yield from _one_from_each(map(matching, _read(documents, document_ids)))


def in_turns(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for item in chain.from_iterable(zip_longest(*streams)) if item is not None)


class Replayable:
    """A stream of passages that can be gone through again from its start."""

    def __init__(self, places: Iterator[PassageRange]) -> None:
        self._undrawn = places
        self._drawn: list[PassageRange] = []

    def __iter__(self) -> Iterator[PassageRange]:
        for index in count():
            if index == len(self._drawn):
                if (place := next(self._undrawn, None)) is None:
                    return
                self._drawn.append(place)
            yield self._drawn[index]


def _read(documents: Documents, document_ids: Iterable[int]) -> Iterator[StoredDocument]:
    remaining = iter(document_ids)
    while page := list(islice(remaining, DOCUMENTS_AT_ONCE)):
        yield from documents.read(page)


def _one_from_each(groups: Iterable[Iterable[PassageRange]]) -> Iterator[PassageRange]:
    """Unlike `in_turns`, this starts before it has seen all the groups."""
    begun = []
    for group in map(iter, groups):
        if first := next(group, None):
            begun.append(group)
            yield first
    yield from in_turns(begun)
