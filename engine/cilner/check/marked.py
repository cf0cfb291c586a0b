"""Quick answers about any range of one document, however long it is."""

from bisect import bisect_right
from functools import cached_property

from cilner.data import Document, Span

_NONE: set[str] = set()


class MarkedText:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._labels: dict[tuple[int, int], set[str]] = {}
        for span in document.spans:
            self._labels.setdefault((span.start, span.end), set()).add(span.label)
        self._checked: dict[str, list[tuple[int, int]]] = {}

    def labels_at(self, start: int, end: int) -> set[str]:
        return self._labels.get((start, end), _NONE)

    def is_settled(self, start: int, end: int, label: str) -> bool:
        """Whether a person has said no to just this, or it is already in dispute."""
        if not (self._document.rejected or self._document.unsure):
            return False
        return Span(start, end, label) in self._rejected or any(self._unsure[start:end])

    def is_checked(self, start: int, end: int, label: str) -> bool:
        if label not in self._checked:
            self._checked[label] = self._document.checked_ranges(label)
        ranges = self._checked[label]
        index = bisect_right(ranges, start, key=lambda ends: ends[0])
        return index > 0 and end <= ranges[index - 1][1]

    def has_shorter_mark(self, start: int, end: int, label: str) -> bool:
        """Whether a mark of this type shares one edge with the range, and ends inside it."""
        return any(self._marked[start:end]) and any(
            label in self.labels_at(start, cut) or label in self.labels_at(cut, end)
            for cut in range(start + 1, end)
        )

    def is_bare(self, start: int, end: int) -> bool:
        """Whether no mark touches the range, and it is not a piece of a word, as "B" in "B12"."""
        text = self._document.text
        is_piece = any(
            at > 0 and _is_cased_or_digit(text[at - 1]) and _is_cased_or_digit(text[at : at + 1])
            for at in (start, end)
        )
        return not is_piece and not any(self._marked[start:end])

    @cached_property
    def _rejected(self) -> set[Span]:
        return set(self._document.rejected)

    @cached_property
    def _marked(self) -> bytearray:
        return self._cover(self._document.spans)

    @cached_property
    def _unsure(self) -> bytearray:
        return self._cover(self._document.unsure)

    def _cover(self, spans: tuple[Span, ...]) -> bytearray:
        covered = bytearray(len(self._document.text))
        for span in spans:
            covered[span.start : span.end] = b"\1" * (span.end - span.start)
        return covered


def _is_cased_or_digit(character: str) -> bool:
    return character.isdigit() or character.isupper() or character.islower()
