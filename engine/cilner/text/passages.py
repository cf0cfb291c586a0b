"""A long text as passages: the unit that a person checks, and that samples are drawn in."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import regex

from cilner.data import Check, Document, Span

Ranged = TypeVar("Ranged", Span, Check)

PASSAGE_CHARACTERS = 700

# The best place to cut comes first: a blank line, a sentence's end, a line's end, any space.
_CUTS = [
    regex.compile(pattern)
    for pattern in (
        r"\n[^\S\n]*\n\s*",
        r"(?<!\b\p{Lu}\p{Ll}{0,2})[.!?…؟।][\"'”’»)\]]*\s+|[。！？][”’」』]*\s*",
        r"\n\s*",
        r"\s+",
        r"\X",
    )
]


def split_passages(text: str, whole: Iterable[Span] = ()) -> list[tuple[int, int]]:
    """Ranges that tile the text. They depend on the text alone, unless spans must stay `whole`."""
    inside = {offset for span in whole for offset in range(span.start + 1, span.end)}
    cuts = [cut for cut in _find_cuts(text) if cut not in inside]
    return list(zip([0, *cuts], [*cuts, len(text)], strict=True))


def excerpt(document: Document, start: int, end: int) -> Document:
    """A range of a document as a document of its own."""
    if (start, end) == (0, len(document.text)):
        return document

    def within(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(
            replace(span, start=span.start - start, end=span.end - start)
            for span in spans
            if start <= span.start and span.end <= end
        )

    def clipped(item: Span | Check) -> tuple[int, int]:
        return max(item.start, start) - start, min(item.end, end) - start

    def touches(item: Span | Check) -> bool:
        return item.start < end and start < item.end

    return Document(
        document.text[start:end],
        within(document.spans),
        tuple(
            Check(*clipped(check), check.labels) for check in filter(touches, document.checks or ())
        ),
        within(document.rejected),
        tuple(Span(*clipped(span), span.label) for span in filter(touches, document.unsure)),
    )


def excerpts(document: Document, ranges: Sequence[tuple[int, int]]) -> Iterator[Document]:
    """`excerpt` for each of some ranges that do not overlap, in linear time."""
    starts, ends = sorted(start for start, _ in ranges), sorted(end for _, end in ranges)

    def by_start(items: Iterable[Ranged]) -> dict[int, list[Ranged]]:
        filed = defaultdict(list)
        for item in items:
            for start in starts[bisect_right(ends, item.start) : bisect_left(starts, item.end)]:
                filed[start].append(item)
        return filed

    spans, rejected, unsure = map(by_start, (document.spans, document.rejected, document.unsure))
    checks = by_start(document.checks or ())
    for start, end in ranges:
        if (start, end) == (0, len(document.text)):
            yield document
            continue
        near = (tuple(spans[start]), tuple(checks[start]), tuple(rejected[start]))
        yield excerpt(Document(document.text, *near, tuple(unsure[start])), start, end)


def _find_cuts(text: str) -> Iterator[int]:
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        earliest, latest = start + PASSAGE_CHARACTERS // 4, start + PASSAGE_CHARACTERS
        found = ([m.end() for m in cut.finditer(text, earliest, latest)] for cut in _CUTS)
        ends = next(filter(None, found))
        # The last match may have been cut short by the search's end, inside a CRLF or an emoji.
        start = ends[-2] if ends[-1] == latest and len(ends) > 1 else ends[-1]
        yield start
