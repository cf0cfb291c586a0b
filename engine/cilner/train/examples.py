"""From a document's marks to examples, one for each window, and from examples to a batch."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from cilner.data import Document, Span
from cilner.model.windows import Flags, Indices, Window
from cilner.relabel.teacher import TeacherScores
from cilner.train.word_labels import WordLabels, label_words

# Longer spans are many and nearly all easy negatives, so training samples them.
UNSAMPLED_WORDS = 5
# The teacher's spans are always kept, and include most of the hard negatives.
UNSAMPLED_WORDS_WITH_A_TEACHER = 2


@dataclass(eq=False)
class Example:
    """Its arrays of spans have a line for each: first word, last word, row."""

    window: Window
    marks: Indices
    rejected: Indices
    unsure: Indices
    checks: Indices
    pending: Indices
    """The marks that the accepted version has not read."""
    document_words: Callable[[], WordLabels]
    teacher: TeacherScores | None = None
    relabeled: Indices = field(default_factory=lambda: np.zeros((0, 3), dtype=np.int64))
    """The unmarked entities that the teacher found."""
    false_alarms: Indices = field(default_factory=lambda: np.zeros((0, 2), dtype=np.int64))
    """The spans that hard negative mining found. They have no row."""

    @cached_property
    def words(self) -> WordLabels:
        """Made on first use, as the default method reads only spans."""
        return self.document_words().within(self.window)


def windows_of(examples: Iterable[Example]) -> list[Window]:
    return [example.window for example in examples]


def make_examples(
    document: Document,
    windows: Sequence[Window],
    row_of: Mapping[str, int],
    types: int,
    learnt: Collection[Span],
) -> Iterator[Example]:
    """An example for each window in which a person marked, rejected or checked something.

    `learnt` are those of the document's marks that the accepted version has read.
    """
    labels = sorted({label for check in document.checks or () for label in check.labels})
    checks = [Span(*ends, label) for label in labels for ends in document.checked_ranges(label)]
    unread = set(document.undisputed).difference(learnt)
    marks, rejected, unsure, checked, pending = (
        _Spans(spans, row_of)
        for spans in (document.undisputed, document.rejected, document.unsure, checks, unread)
    )
    words = cache(lambda: label_words(document, row_of, types))
    for window in windows:
        example = Example(
            window,
            marks.within(window),
            rejected.within(window),
            unsure.touching(window),
            checked.touching(window),
            pending.within(window),
            words,
        )
        if len(example.marks) or len(example.rejected) or len(example.checks):
            yield example


class _Spans:
    """Spans of one kind. One that cuts a word counts for the whole word."""

    def __init__(self, spans: Iterable[Span], row_of: Mapping[str, int]) -> None:
        lines = [
            (span.start, span.end, row_of[span.label]) for span in spans if span.label in row_of
        ]
        self._lines = np.array(lines, dtype=np.int64).reshape(-1, 3)
        self._order = self._lines[:, 0].argsort()
        self._starts = self._lines[self._order, 0]
        self._furthest = np.maximum.accumulate(self._lines[self._order, 1])

    def touching(self, window: Window) -> Indices:
        return self._in_words(window, self._near(window))

    def within(self, window: Window) -> Indices:
        lines = self._near(window)
        inside = (lines[:, 0] >= window.offsets[0, 0]) & (lines[:, 1] <= window.offsets[-1, 1])
        return self._in_words(window, lines[inside])

    def _near(self, window: Window) -> Indices:
        """All that can touch the window, found by search: a long document has thousands of both."""
        first = self._furthest.searchsorted(window.offsets[0, 0])
        last = self._starts.searchsorted(window.offsets[-1, 1])
        return self._lines[np.sort(self._order[first:last])]

    @staticmethod
    def _in_words(window: Window, lines: Indices) -> Indices:
        first = np.searchsorted(window.offsets[:, 1], lines[:, 0], side="right")
        last = np.searchsorted(window.offsets[:, 0], lines[:, 1], side="left") - 1
        return np.stack([first, last, lines[:, 2]], axis=1)[first <= last]


class Batch:
    """Examples' arrays joined, with the words numbered straight through all their windows."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.windows = windows_of(examples)
        self._starts = np.cumsum([0, *(len(window.offsets) for window in self.windows)])
        self.marks = self._join(example.marks for example in examples)
        self.rejected = self._join(example.rejected for example in examples)
        self.unsure = self._join(example.unsure for example in examples)
        self.checks = self._join(example.checks for example in examples)
        self.relabeled = self._join(example.relabeled for example in examples)
        self.teacher_spans = np.zeros((0, 2), dtype=np.int64)
        self.teacher_scores = np.zeros((0, 0), dtype=np.float32)
        if teachers := [example.teacher for example in examples if example.teacher is not None]:
            self.teacher_spans = self._join(teacher.spans for teacher in teachers)
            self.teacher_scores = np.concatenate([teacher.scores for teacher in teachers])

    def spans(self, longest: int) -> Indices:
        """Every span of every window, in sorted order."""
        return self._join(window.spans(longest) for window in self.windows)

    def sample_spans(
        self, longest: int, rng: np.random.Generator
    ) -> tuple[Indices, NDArray[np.float32]]:
        """A sample of the spans, each with its weight: the inverse of its chance."""
        spans = self.spans(longest)
        always = UNSAMPLED_WORDS_WITH_A_TEACHER if len(self.teacher_spans) else UNSAMPLED_WORDS
        share = np.minimum((always / (spans[:, 1] - spans[:, 0] + 1)) ** 2, 1)
        said = np.vstack([self.marks, self.relabeled, self.rejected])
        share[np.isin(spans[:, 0], said[:, 0]) | np.isin(spans[:, 1], said[:, 1])] = 1
        share[locate(spans, self.teacher_spans)[0]] = 1
        kept = rng.random(len(spans)) < share
        return spans[kept], (1 / share[kept]).astype(np.float32)

    def by_window(self, spans: Indices) -> list[Indices]:
        """Sorted spans, back in each window's own numbering."""
        groups = np.split(spans, np.searchsorted(spans[:, 0], self._starts[1:-1]))
        return [group - start for group, start in zip(groups, self._starts, strict=False)]

    def checked(self, spans: Indices, rows: int) -> Flags:
        """For each span and row, whether the span lies in a range checked for that type."""
        reach = np.full((self._starts[-1], rows), -1)
        np.maximum.at(reach, (self.checks[:, 0], self.checks[:, 2]), self.checks[:, 1])
        return np.maximum.accumulate(reach)[spans[:, 0]] >= spans[:, 1:]

    def touched(self, spans: Indices, lines: Indices) -> Flags:
        """For each span, whether it shares a word with any of `lines`."""
        reach = np.full(self._starts[-1], -1)
        np.maximum.at(reach, lines[:, 0], lines[:, 1])
        return np.maximum.accumulate(reach)[spans[:, 1]] >= spans[:, 0]

    def _join(self, arrays: Iterable[Indices]) -> Indices:
        parts = list(arrays)
        joined = np.concatenate(parts)
        joined[:, :2] += np.repeat(self._starts[:-1], [len(part) for part in parts])[:, None]
        return joined


def locate(spans: Indices, lines: Indices) -> tuple[Indices, Flags]:
    """Where among the sorted `spans` the `lines` are, and which of the lines are there at all."""
    keys, wanted = (array[:, 0] << 32 | array[:, 1] for array in (spans, lines))
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    found = keys[at] == wanted
    return at[found], found
