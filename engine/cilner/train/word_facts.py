"""What people said about each word of a lesson."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cilner.data import Document, Span
from cilner.model.windows import Window
from cilner.text.words import Word, split_words, words_touched

Flags = NDArray[np.bool_]
UNMARKED = -1


@dataclass(frozen=True, slots=True)
class WordFacts:
    """Arrays with a line for each word."""

    rows: NDArray[np.int64]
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

    def tags(self, scheme: int) -> NDArray[np.int64]:
        return np.where(self.marked, 1 + scheme * self.rows + (scheme - 1) * self.goes_on, 0)

    @classmethod
    def join(cls, facts: Iterable["WordFacts"]) -> "WordFacts":
        return cls(*map(np.concatenate, zip(*(own._arrays() for own in facts), strict=True)))

    def _arrays(self) -> tuple[NDArray[np.int64], Flags, Flags, Flags]:
        return self.rows, self.goes_on, self.checked, self.rejected


def read_facts(
    document: Document, windows: Iterable[Window], row_of: Mapping[str, int], types: int
) -> Iterator[WordFacts]:
    """The facts of each window. They are settled for the whole text, as a mark may cross an end."""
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

    for window in windows:
        own = _place_of(window, words)
        yield WordFacts(rows[own], goes_on[own], checked[own], rejected[own])


def _place_of(window: Window, words: list[Word]) -> slice:
    first = words_touched(words, *window.offsets[0]).start
    return slice(first, first + len(window.offsets))
