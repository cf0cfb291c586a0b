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
                if _is_open(document, span):
                    by = "A file's model" if guess.version is None else f"Version {guess.version}"
                    why = (
                        f"{by} takes this for {span.label}, with a score of {guess.span.score:.2f}."
                    )
                    yield _doubt(guess.document_id, document, guess.span, why)

    return list(islice(unsettled(), MOST_AT_ONCE))


def find_takeovers(number: int | None, context: JobContext) -> list[Doubt]:
    """The old entities that a version's new types claim, and that nobody has ruled on.

    The version is by default the newest, or the last on the way to it that added a type.
    """
    project = context.project
    versions = {v.number: v for v in project.versions if v.status != "discarded" or number}
    version = versions.get(number or max(versions, default=0))
    while version and not number and not version.details["new_types"]:
        version = versions.get(version.parent or 0)
    if version is None:
        return []
    takeovers = project.drift(version.number, audit=False).takeovers
    stored = project.documents.read({change.passage.document_id for change in takeovers})
    documents = {one.id: one.merged() for one in stored}
    doubts = {}
    for change in takeovers:
        passage, new = change.passage, change.after
        if new and (document := documents.get(passage.document_id)):
            span = Span(new.start + passage.start, new.end + passage.start, new.label, new.score)
            why = f"Version {version.number} takes this for {new.label}. It was {change.label}."
            why += " It is held out, so updates will not learn from it." * passage.held_out
            if _is_open(document, Span(*span.key)):
                doubts[passage.document_id, span] = _doubt(passage.document_id, document, span, why)
    return sorted(doubts.values(), key=lambda doubt: doubt.span.score or 0)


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


def _is_open(document: Document, span: Span) -> bool:
    rivals = (other for other in document.spans if other.label == span.label)
    is_ruled = span in document.rejected or any(map(span.overlaps, rivals))
    return not (is_ruled or document.is_checked(span))


def find_doubts(number: int | None, context: JobContext) -> list[list[Doubt]]:
    """The three queues. `number` is as for `find_takeovers`."""
    return [find_relabeled(context), find_conflicts(context), find_takeovers(number, context)]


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
