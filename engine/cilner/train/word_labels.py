"""What people said about each word of a text, for the methods that classify words."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from cilner.data import Document, Span
from cilner.model.windows import Flags, Indices, Window
from cilner.text.words import split_words, words_touched

UNMARKED = -1


class WordLabels(NamedTuple):
    """Arrays with a line for each word."""

    starts: Indices
    """Its offset in its text."""
    rows: Indices
    """The type of the outermost mark over the word, or `UNMARKED`."""
    goes_on: Flags
    """Whether that mark began at an earlier word."""
    checked: Flags
    """For each type, whether a person would have marked the word, had it been of that type."""
    rejected: Flags
    """For each type, whether the word lies in a span that was rejected as one."""

    @property
    def marked(self) -> Flags:
        return np.asarray(self.rows != UNMARKED)

    @property
    def settled(self) -> Flags:
        return self.checked | self.rejected

    @property
    def seen(self) -> Flags:
        """Whether a person said anything of the word. Only then does unmarked mean O."""
        return np.asarray(self.marked | self.settled.any(axis=1))

    def tags(self, scheme: int) -> Indices:
        return np.where(self.marked, 1 + scheme * self.rows + (scheme - 1) * self.goes_on, 0)

    def within(self, window: Window) -> "WordLabels":
        first = np.searchsorted(self.starts, window.offsets[0, 0])
        return WordLabels._make(own[first : first + len(window.offsets)] for own in self)


def label_words(document: Document, row_of: Mapping[str, int], types: int) -> WordLabels:
    """Of the whole text at once, as a mark may cross the end of a window."""
    words = split_words(document.text)

    def places(spans: Iterable[Span]) -> Iterator[tuple[slice, int]]:
        for span in spans:
            if span.label in row_of and (own := words_touched(words, span.start, span.end)):
                yield slice(own.start, own.stop), row_of[span.label]

    rows, goes_on = np.full(len(words), UNMARKED), np.zeros(len(words), dtype=bool)
    # A word has one tag, so the longest mark wins, and of equal ones the newest type's.
    for own, row in sorted(
        places(document.undisputed), key=lambda p: (p[0].start - p[0].stop, -p[1])
    ):
        if (rows[own] == UNMARKED).all():
            rows[own], goes_on[own.start + 1 : own.stop] = row, True

    checked, rejected = np.zeros((2, len(words), types), dtype=bool)
    labels = {label for check in document.checks or () for label in check.labels}
    for place in places(
        Span(*r, label) for label in labels for r in document.checked_ranges(label)
    ):
        checked[place] = True
    for place in places(document.unsure):
        checked[place] = False
    for place in places(document.rejected):
        rejected[place] = True
    return WordLabels(np.array([start for start, _ in words]), rows, goes_on, checked, rejected)
