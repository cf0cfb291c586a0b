"""The plain data that passes between all parts of cilner."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """Code-point offsets into a text, end exclusive. A span with a score is a model's guess."""

    start: int
    end: int
    label: str
    score: float | None = None

    @property
    def key(self) -> tuple[int, int, str]:
        """What two spans must share to be the same entity."""
        return self.start, self.end, self.label

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def to_json(self) -> dict[str, Any]:
        fields = {"start": self.start, "end": self.end, "label": self.label}
        return fields if self.score is None else {**fields, "score": self.score}


@dataclass(frozen=True, slots=True)
class Check:
    """A range in which a person marked every entity of the types in `labels`."""

    start: int
    end: int
    labels: frozenset[str]


class _Indexed:
    """Keeps ranges sorted for search, outside a dataclass's fields.

    A long document is asked about each of its spans, and has a check for each passage.
    """

    __slots__ = ("_index",)
    _index: dict[tuple[str, str], tuple[list[int], list[int]]]

    def _reach(
        self, key: tuple[str, str], ranges: Callable[[], Iterable[tuple[int, int]]], offset: int
    ) -> int:
        """The furthest end of the ranges that start at `offset` or before, or else -1."""
        if not hasattr(self, "_index"):
            object.__setattr__(self, "_index", {})
        if key not in self._index:
            ordered = sorted(ranges())
            ends = accumulate((end for _, end in ordered), max, initial=-1)
            self._index[key] = [start for start, _ in ordered], list(ends)
        starts, furthest = self._index[key]
        return furthest[bisect_right(starts, offset)]


@dataclass(frozen=True, slots=True)
class Document(_Indexed):
    """A verbatim text and what is known about it.

    An unmarked stretch means "not an entity" only for the types that `checks` name there.
    """

    text: str
    spans: tuple[Span, ...] = ()
    checks: tuple[Check, ...] | None = None
    """None where a file does not say, which leaves it to the import. Empty: checked for nothing."""
    rejected: tuple[Span, ...] = ()
    """Spans that a person said are not of that type."""
    unsure: tuple[Span, ...] = ()
    """Ranges where the type is unknown despite a check: a disputed mark, or a damaged one."""
    id: Any = None
    meta: Any = None
    author: str | None = None
    time: str | None = None
    """When it was annotated, in ISO 8601."""
    ref: str | None = None
    """The source's own key for this annotation, by which it can later be replaced or withdrawn."""

    @property
    def checked_for(self) -> frozenset[str]:
        """The types for which the whole text was checked."""
        labels = {label for check in self.checks or () for label in check.labels}
        first, last = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip())
        return frozenset(label for label in labels if self.is_checked(Span(first, last, label)))

    def checked_ranges(self, label: str) -> list[tuple[int, int]]:
        """Where the text was checked for a type. Checks with only spaces between them join."""
        ranges: list[tuple[int, int]] = []
        for start, end in sorted((c.start, c.end) for c in self.checks or () if label in c.labels):
            if ranges and not self.text[ranges[-1][1] : start].strip():
                ranges[-1] = ranges[-1][0], max(end, ranges[-1][1])
            else:
                ranges.append((start, end))
        return ranges

    def is_checked(self, span: Span) -> bool:
        """Whether a person would have marked this span, had it been an entity of its type."""
        ranges = partial(self.checked_ranges, span.label)
        return span.end <= self._reach(("checked", span.label), ranges, span.start)

    def is_unsure(self, span: Span) -> bool:
        def ranges() -> Iterable[tuple[int, int]]:
            return ((own.start, own.end) for own in self.unsure if own.label == span.label)

        key = "unsure", span.label
        return bool(self.unsure) and span.start < self._reach(key, ranges, span.end - 1)

    @property
    def undisputed(self) -> tuple[Span, ...]:
        """The marks to learn from and to score against."""
        disputed = set(self.unsure)
        return tuple(span for span in self.spans if span.score is None and span not in disputed)


def whole_text(text: str, labels: Iterable[str]) -> tuple[Check, ...]:
    """The `checks` of a text that was checked from end to end for these types."""
    checked = frozenset(labels)
    return (Check(0, len(text), checked),) if checked else ()
