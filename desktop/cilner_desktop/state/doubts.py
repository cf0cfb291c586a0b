"""The spans that want a person's decision. No Qt here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from cilner import Document, Span
from cilner.documents import EDITOR, Entry
from cilner_desktop.state.context import JobContext

MOST_AT_ONCE = 1000
CONTEXT_CHARACTERS = 300
GUESSES_READ_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Doubt:
    document_id: int
    span: Span
    words: str
    around: tuple[int, int]
    why: str


def find_relabeled(context: JobContext) -> list[Doubt]:
    """The guesses that nobody has ruled on, the least certain first."""

    def unsettled() -> Iterator[Doubt]:
        seen, guesses = set(), iter(context.project.guesses.find())
        while page := list(islice(guesses, GUESSES_READ_AT_ONCE)):
            stored = context.project.documents.read({guess.document_id for guess in page})
            documents = {one.id: one.merged() for one in stored if not one.held_out}
            for guess in page:
                span, document = Span(*guess.span.key), documents.get(guess.document_id)
                if document is None or (guess.document_id, span) in seen:
                    continue
                seen.add((guess.document_id, span))
                rivals = (other for other in document.spans if other.label == span.label)
                if not (
                    span in document.rejected
                    or any(map(span.overlaps, rivals))
                    or document.is_checked(span)
                ):
                    by = "A file's model" if guess.version is None else f"Version {guess.version}"
                    why = (
                        f"{by} takes this for {span.label}, with a score of {guess.span.score:.2f}."
                    )
                    yield _doubt(guess.document_id, document, guess.span, why)

    return list(islice(unsettled(), MOST_AT_ONCE))


def find_conflicts(context: JobContext) -> list[Doubt]:
    known = {entity_type.name for entity_type in context.project.types.active()}
    doubts = (
        _doubt(
            stored.id,
            Document(stored.text),
            conflict.span,
            f"Marked {conflict.span.label} by {_names(conflict.marked_by)}, "
            f"but not by {_names(conflict.denied_by)}.",
        )
        for stored in context.project.documents.in_conflict()
        for conflict in stored.conflicts()
        if conflict.span.label in known
    )
    return list(islice(doubts, MOST_AT_ONCE))


def _doubt(document_id: int, document: Document, span: Span, why: str) -> Doubt:
    text = document.text
    start, end = max(span.start - CONTEXT_CHARACTERS, 0), span.end + CONTEXT_CHARACTERS
    if start:
        start = text.find(" ", start, span.start) + 1 or start
    end = len(text) if end >= len(text) else max(text.rfind(" ", span.end, end), span.end)
    return Doubt(document_id, span, text[span.start : span.end], (start, end), why)


def _names(entries: Iterable[Entry]) -> str:
    def name(entry: Entry) -> str:
        source = "this window" if entry.source == EDITOR else PurePath(entry.source).name
        return f"{entry.said.author} ({source})" if entry.said.author else source

    return ", ".join(dict.fromkeys(map(name, entries)))
