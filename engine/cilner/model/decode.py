"""From every scored span to the spans that are shown."""

from collections.abc import Iterable, Mapping

from cilner.data import Span

# Types marked in different steps never learn to yield to each other, so a sure "England" would
# beat a less sure "Bank of England" on score alone.
SURE_ENOUGH_TO_ENCLOSE = 0.5

Ancestors = Mapping[str, frozenset[str]]


def find_ancestors(parents: Mapping[str, str | None]) -> Ancestors:
    """For each type, all the types that it is a kind of."""
    ancestors = {}
    for label, parent in parents.items():
        above: set[str] = set()
        while parent is not None and parent not in above:
            above.add(parent)
            parent = parents.get(parent)
        ancestors[label] = frozenset(above - {label})
    return ancestors


def decode_nested(spans: Iterable[Span]) -> list[Span]:
    """Spans that may lie inside one another but never cross, in order. Higher scores win."""
    kept: list[Span] = []
    for group in _overlapping_groups(spans):
        chosen: list[Span] = []
        for span in sorted(group, key=_by_falling_score):
            if not any(cross(span, other) or span.key == other.key for other in chosen):
                chosen.append(span)
        kept += chosen
    return sorted(kept, key=lambda span: (span.start, -span.end, span.label))


def decode_flat(spans: Iterable[Span], ancestors: Ancestors | None = None) -> list[Span]:
    """Spans that do not overlap, in order.

    Higher scores win, except that a span yields to a likely one of another type round it, and
    to any overlapping one whose type is a kind of its own.
    """
    kept: list[Span] = []
    for group in _overlapping_groups(decode_nested(spans)):
        chosen: list[Span] = []
        for span in sorted(group, key=_by_falling_score):
            rivals = list(filter(span.overlaps, chosen))
            if all(_yields(rival, span, ancestors or {}) for rival in rivals):
                chosen = [*(other for other in chosen if other not in rivals), span]
        kept += chosen
    return sorted(kept)


def _yields(span: Span, other: Span, ancestors: Ancestors) -> bool:
    return span.label in ancestors.get(other.label, ()) or (
        other.label != span.label
        and other.label not in ancestors.get(span.label, ())
        and _encloses(other, span)
        and not _encloses(span, other)
        and (other.score or 0) >= SURE_ENOUGH_TO_ENCLOSE
    )


def _overlapping_groups(spans: Iterable[Span]) -> list[list[Span]]:
    """Runs of spans that touch no other run, which keeps a long document's decoding linear."""
    groups: list[list[Span]] = []
    reach = -1
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= reach:
            groups.append([])
        groups[-1].append(span)
        reach = max(reach, span.end)
    return groups


def _by_falling_score(span: Span) -> tuple[float, int, int, str]:
    return -(span.score or 0), span.start - span.end, span.start, span.label


def _encloses(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def cross(one: Span, other: Span) -> bool:
    """Whether two spans overlap with neither inside the other."""
    return one.overlaps(other) and not _encloses(one, other) and not _encloses(other, one)
