"""A look at the start of some files, before anything is stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from cilner.data import Document, Span
from cilner.formats.options import Note, ReadOptions
from cilner.formats.reading import Reading, detect
from cilner.text.plural import plural

DOCUMENTS = 200
_CHARACTERS = 1000
_LEAD = 100


@dataclass(slots=True)
class Preview:
    formats: list[str] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    """Each is cut down to the stretch around its first mark."""
    marks: Counter[str] = field(default_factory=Counter)
    notes: list[Note] = field(default_factory=list)
    """Those of the kind "read" say which columns were taken for what."""
    is_all: bool = True

    @property
    def summary(self) -> str:
        marks = ", ".join(f"{name} {count:,}" for name, count in self.marks.items())
        return (
            f"Read as {', '.join(self.formats)}. {'' if self.is_all else 'In the first '}"
            f"{plural(len(self.documents), 'document')}: {marks or 'no marks'}."
        )


def preview(paths: Sequence[Path], options: ReadOptions, all_checked: bool = False) -> Preview:
    """`all_checked`: the user has said what the files were checked for."""
    found = Preview()
    for path in paths:
        reading = Reading(path, replace(options, explain=True), found.notes.append)
        for document in islice(reading, DOCUMENTS):
            found.marks.update(span.label for span in document.spans if span.score is None)
            found.documents.append(_around_first_mark(document))
        if next(reading, None) is not None:
            found.is_all = False
            reading.plausibility.judge()
        elif warning := reading.visits.judge(all_checked):
            found.notes.append(Note(str(path), "warning", warning))
        if (name := detect(path, options)) not in found.formats:
            found.formats.append(name)
    return found


def _around_first_mark(document: Document) -> Document:
    first = min(document.spans, default=Span(0, 0, ""), key=lambda span: span.start)
    start = 0 if first.end <= _CHARACTERS else max(first.start - _LEAD, 0)
    spans = (replace(s, start=s.start - start, end=s.end - start) for s in document.spans)
    inside = tuple(span for span in spans if span.end <= _CHARACTERS)
    return Document(document.text[start : start + _CHARACTERS], inside, id=document.id)
