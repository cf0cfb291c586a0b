"""What a reader hands on, before the rules for damaged spans have run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cilner.data import Document, Span


class Record(NamedTuple):
    document: Document
    place: str
    quotes: Mapping[Span, str] | None = None
    """What the file says each span reads."""
    unknown: Sequence[tuple[int, int]] = ()
    """Ranges that may be an entity of any type in the file."""
    explicit: bool = False
    """Whether its format says "no entity" outright. Others write unopened texts just the same."""


Placed = Iterable[tuple[str, Document]]
"""What a writer takes: each document with the name that notes give it."""


def excerpt(value: object, length: int = 60) -> str:
    """A value as a message shows it: short, quoted, and with control characters escaped."""
    shown = repr(value[: length + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= length + 2 else f"{shown[:length]}…"


def describe(span: Span, text: str) -> str:
    """A span as a message names it."""
    inside = 0 <= span.start <= span.end <= len(text)
    words = f" {excerpt(text[span.start : span.end])}" if inside else ""
    label = span.label if span.label.isprintable() and span.label else excerpt(span.label)
    return f"{label} {span.start}-{span.end}{words}"
