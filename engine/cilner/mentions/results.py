"""The values that questions about mentions take and give."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from cilner.data import Span
from cilner.mentions.listing import Origin

CONTEXT_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class Query:
    """Which mentions are meant. What is left out does not narrow them."""

    label: str | None = None
    search: str = ""
    """A part of the mention's own text, in any case."""
    meta: tuple[str, str] | None = None
    """A column of `meta`, and the value that it must have."""
    form: str | None = None
    """A form's `key`."""


class Form(NamedTuple):
    """The mentions of a type that are spelt alike, but for case and spacing."""

    label: str
    key: str
    text: str
    """The commonest spelling."""
    mentions: int
    marked: int
    """How many of them are people's marks."""
    score: float | None
    """The mean score of the others."""


class Mention(NamedTuple):
    document_id: int
    entry_id: int
    """The entry that holds the document's own id and meta."""
    start: int
    end: int
    label: str
    text: str
    origin: Origin
    score: float | None


@dataclass(frozen=True, slots=True)
class Record:
    """A document as one row or line of a file gave it."""

    text: str
    id: Any
    meta: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Correction:
    """What `Editor.record` takes for one document."""

    document_id: int
    marks: tuple[Span, ...]
    rejected: tuple[Span, ...]


def confirm(mentions: Iterable[Mention]) -> list[Correction]:
    """Makes people's marks of the guesses among these."""
    return _by_document((m, m.label, None) for m in mentions if m.origin != "person")


def reject(mentions: Iterable[Mention]) -> list[Correction]:
    return _by_document((m, None, m.label) for m in mentions)


def retype(mentions: Iterable[Mention], label: str) -> list[Correction]:
    return _by_document((m, label, m.label) for m in mentions if m.label != label)


def _by_document(changes: Iterable[tuple[Mention, str | None, str | None]]) -> list[Correction]:
    """Each change is a mention, the type to mark it as, and the type to reject."""
    spans: dict[int, tuple[set[Span], set[Span]]] = defaultdict(lambda: (set(), set()))
    for mention, *labels in changes:
        for label, chosen in zip(labels, spans[mention.document_id], strict=True):
            if label:
                chosen.add(Span(mention.start, mention.end, label))
    return [Correction(id_, (*sorted(yes),), (*sorted(no),)) for id_, (yes, no) in spans.items()]


def surroundings(text: str, start: int, end: int) -> tuple[str, str]:
    """The text before and after a span, cut at spaces where it has them."""
    first, last = max(start - CONTEXT_CHARACTERS, 0), end + CONTEXT_CHARACTERS
    before, after = text[first:start], text[end:last]
    if first > 0 and " " in before[: CONTEXT_CHARACTERS // 2]:
        before = before.partition(" ")[2]
    if last < len(text) and " " in after[CONTEXT_CHARACTERS // 2 :]:
        after = after.rpartition(" ")[0]
    return before, after
