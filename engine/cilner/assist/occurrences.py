"""Every place where a phrase stands in a project, and marking them all at once."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from cilner.assist.phrases import Phrase, PhraseMatcher, spell
from cilner.assist.results import Occurrence
from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.project import Project

CONTEXT_CHARACTERS = 60


def find_occurrences(
    project: Project,
    phrase: str,
    *,
    match_case: bool | None = None,
    held_out: bool | None = False,
    limit: int | None = None,
    on_progress: OnProgress = ignore_progress,
) -> list[Occurrence]:
    """Where a phrase stands as whole words, in import order.

    Unless `match_case` says otherwise, a capital in the phrase must be one in the text, and a small
    letter may be either. Held-out documents are left out, because marking only the known phrases
    there would flatter the scores; `held_out=None` takes them in.
    """
    matcher = PhraseMatcher([Phrase(phrase, "", "term")], match_case=match_case)
    document_ids = documents_that_may_hold(project.documents, phrase, held_out=held_out)
    stage = Stage(on_progress, "Searching", len(document_ids))

    def search() -> Iterator[Occurrence]:
        for stored in project.documents.read(document_ids):
            document, reach = stored.merged(), 0
            for span in (match.span for match in matcher.find(stored.text)):
                if span.start >= reach:
                    reach = span.end
                    yield occurrence_at(stored.id, document, span.start, span.end, stored.held_out)
            stage.advance()

    return list(islice(search(), limit))


def mark_occurrences(project: Project, occurrences: Iterable[Occurrence], label: str) -> list[int]:
    """Marks all of these or none, and returns the entries that `project.editor.undo` takes."""
    label = project.types[label].name
    marks = defaultdict(list)
    for found in occurrences:
        if label not in found.marked:
            marks[found.document_id].append(Span(found.start, found.end, label))
    with project.transaction():
        return [project.editor.record(id_, marks=spans) for id_, spans in marks.items()]


def documents_that_may_hold(
    documents: Documents, phrase: str, *, held_out: bool | None = False, limit: int | None = None
) -> list[int]:
    """The documents with the phrase's longest word. Spacing may differ, so only a word is sure."""
    if not (words := spell(phrase)):
        return []
    longest = max(words, key=lambda word: (word.isalnum(), len(word)))
    forms = {longest, unicodedata.normalize("NFD", longest)}
    found = (documents.find(containing=form, held_out=held_out, limit=limit) for form in forms)
    return sorted(set().union(*found))


def occurrence_at(
    document_id: int, document: Document, start: int, end: int, held_out: bool = False
) -> Occurrence:
    def exactly(spans: Iterable[Span]) -> tuple[str, ...]:
        return tuple(span.label for span in spans if (span.start, span.end) == (start, end))

    text = document.text
    touching = [span for span in document.spans if span.start < end and start < span.end]
    return Occurrence(
        document_id,
        start,
        end,
        _one_line(text[max(start - CONTEXT_CHARACTERS, 0) : start]),
        text[start:end],
        _one_line(text[end : end + CONTEXT_CHARACTERS]),
        held_out,
        exactly(touching),
        exactly(document.rejected),
        tuple(sorted({span.label for span in touching if (span.start, span.end) != (start, end)})),
    )


def _one_line(text: str) -> str:
    return " ".join(f"|{text}|".split())[1:-1]
