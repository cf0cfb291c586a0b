"""Between tag schemes and spans. The spans here count words, not characters."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from cilner.data import Span

__all__ = ["OUTSIDE", "Scheme", "spans_to_tags", "split_tag", "tags_to_spans"]

Scheme = Literal["io", "bio", "bilou", "bioes"]
OUTSIDE = "O"

# The prefixes of a span's first, inner, last and only word.
_PREFIXES: dict[Scheme, str] = {"io": "IIII", "bio": "BIIB", "bilou": "BILU", "bioes": "BIES"}
_ROLES = {"B": "B", "I": "I", "M": "I", "L": "L", "E": "L", "U": "U", "S": "U"}


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """A tag's role (B, I, L, U or O) and its label. A bare label, as in IO, has no role."""
    if tag == OUTSIDE:
        return OUTSIDE, ""
    if len(tag) > 2 and tag[1] in "-_" and tag[0] in _ROLES:
        return _ROLES[tag[0]], tag[2:]
    return "", tag


def tags_to_spans(tags: Sequence[str]) -> list[Span]:
    """Read tags of any scheme: IO, IOB1, BIO, BILOU, BIOES or BMES.

    As in conlleval, an inner or last tag that continues nothing starts a span.
    """
    spans = []
    start, current = 0, ""
    for index, tag in enumerate(tags):
        if tag == OUTSIDE and not current:
            continue
        role, label = split_tag(tag)
        if label != current or role in ("B", "U"):
            if current:
                spans.append(Span(start, index, current))
            start, current = index, label
        if role in ("L", "U"):
            spans.append(Span(start, index + 1, current))
            current = ""
    if current:
        spans.append(Span(start, len(tags), current))
    return spans


def spans_to_tags(spans: Iterable[Span], length: int, scheme: Scheme = "bio") -> list[str]:
    """One tag for each of `length` words. The spans must not overlap."""
    first, inner, last, only = tuple(_PREFIXES[scheme])
    tags = [OUTSIDE] * length
    for span in spans:
        size = span.end - span.start
        prefixes = only if size == 1 else first + inner * (size - 2) + last
        tags[span.start : span.end] = [f"{prefix}-{span.label}" for prefix in prefixes]
    return tags
