"""Documents as lessons: a window each, with what is known about it in words and rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cilner.data import Document, Span
from cilner.model.family import Family
from cilner.model.windows import Indices, Window
from cilner.relabel.opinion import Opinion
from cilner.text.words import split_words


def _no_spans() -> Indices:
    return np.zeros((0, 3), dtype=np.int64)


@dataclass(slots=True, eq=False)
class Lesson:
    """Its arrays of spans have a line for each: first word, last word, row."""

    window: Window
    marks: Indices
    rejected: Indices
    unsure: Indices
    checks: Indices
    pending: Indices = field(default_factory=_no_spans)
    """The marks that the accepted version has not read."""
    opinion: Opinion | None = None
    relabeled: Indices = field(default_factory=_no_spans)


def fit_span_limit(model: Family, documents: Iterable[Document]) -> list[str]:
    """Makes room for the longest mark. It gives a warning if there is none to be had."""
    lengths = [len(split_words(d.text[s.start : s.end])) for d in documents for s in d.undisputed]
    model.allow_spans_of(max(lengths, default=0))
    if too_long := sum(length > model.longest for length in lengths):
        return [f"{too_long} marks are over {model.longest} words long, and were not learnt."]
    return []


def make_lessons(
    document: Document,
    windows: Sequence[Window],
    row_of: Mapping[str, int],
    learnt: Collection[Span] = (),
) -> Iterator[Lesson]:
    """A lesson for each window in which a person marked, rejected or checked something.

    `learnt` are those of the document's marks that the accepted version has read.
    """
    labels = sorted({label for check in document.checks or () for label in check.labels})
    checks = [Span(*ends, label) for label in labels for ends in document.checked_ranges(label)]
    unread = set(document.undisputed).difference(learnt)
    marks, rejected, unsure, checked, pending = (
        _Facts(spans, row_of)
        for spans in (document.undisputed, document.rejected, document.unsure, checks, unread)
    )
    for window in windows:
        lesson = Lesson(
            window,
            marks.within(window),
            rejected.within(window),
            unsure.touching(window),
            checked.touching(window),
            pending.within(window),
        )
        if len(lesson.marks) or len(lesson.rejected) or len(lesson.checks):
            yield lesson


class _Facts:
    """Spans of one kind. One that cuts a word counts for the whole word."""

    def __init__(self, spans: Iterable[Span], row_of: Mapping[str, int]) -> None:
        lines = [
            (span.start, span.end, row_of[span.label]) for span in spans if span.label in row_of
        ]
        self._lines = np.array(lines, dtype=np.int64).reshape(-1, 3)

    def touching(self, window: Window) -> Indices:
        return self._in_words(window, self._lines)

    def within(self, window: Window) -> Indices:
        starts, ends = self._lines[:, 0], self._lines[:, 1]
        inside = (starts >= window.offsets[0, 0]) & (ends <= window.offsets[-1, 1])
        return self._in_words(window, self._lines[inside])

    @staticmethod
    def _in_words(window: Window, lines: Indices) -> Indices:
        first = np.searchsorted(window.offsets[:, 1], lines[:, 0], side="right")
        last = np.searchsorted(window.offsets[:, 0], lines[:, 1], side="left") - 1
        return np.stack([first, last, lines[:, 2]], axis=1)[first <= last]
