"""What a person's marks, rejections and checks make of an adopted model's entities."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from cilner.data import Document, Span
from cilner.model.windows import Flags, Indices


class Verdict(NamedTuple):
    """On a stretch of words. Its spans count words."""

    entities: list[Span]
    """The marks, and those of the model's entities that nobody denied."""
    vouched: Flags
    """The words whose tag a person has settled."""
    doubtful: Flags


def judge(
    document: Document, offsets: Indices, found: Collection[Span], labels: Collection[str]
) -> Verdict:
    """A denied entity becomes no entity, and not the model's second choice, which nobody saw."""
    stretch = Span(int(offsets[0, 0]), int(offsets[-1, 1]), "")
    marks, rejected, unsure = (
        [_on_words(span, offsets) for span in spans if span.overlaps(stretch)]
        for spans in (document.undisputed, document.rejected, document.unsure)
    )
    checked = {label: _checked(document, label, offsets) for label in labels}
    entities = _outermost(marks)
    # Earlier corrections may have found an entity where the model alone finds none.
    settled = [*entities, *(span for span in rejected if not any(map(span.overlaps, found)))]
    for span in found:
        is_open = any(span.overlaps(other) and span.label == other.label for other in unsure)
        is_passed_over = checked[span.label][span.start : span.end].all() and not is_open
        if is_passed_over or span in rejected or any(map(span.overlaps, marks)):
            settled.append(span)
        else:
            entities.append(span)
    is_settled = _covered(settled, len(offsets))
    doubtful = _covered(unsure, len(offsets)) & ~is_settled
    return Verdict(entities, is_settled | np.logical_and.reduce([*checked.values()]), doubtful)


def _on_words(span: Span, offsets: Indices) -> Span:
    first = np.searchsorted(offsets[:, 1], span.start, side="right")
    return Span(int(first), int(np.searchsorted(offsets[:, 0], span.end)), span.label)


def _checked(document: Document, label: str, offsets: Indices) -> Flags:
    """By a word's end, as some tokenizers count the space before a word as part of it."""
    ranges = np.searchsorted(offsets[:, 1], document.checked_ranges(label), side="right")
    return _covered((Span(first, last, label) for first, last in ranges), len(offsets))


def _covered(spans: Iterable[Span], words: int) -> Flags:
    flags = np.zeros(words, bool)
    for span in spans:
        flags[span.start : span.end] = True
    return flags


def _outermost(marks: Iterable[Span]) -> list[Span]:
    """A tagger's entities cannot nest."""
    kept: list[Span] = []
    for span in sorted(marks, key=lambda span: (span.start - span.end, span)):
        if span.start < span.end and not any(map(span.overlaps, kept)):
            kept.append(span)
    return kept
