"""From every scored span to the spans that are shown."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from cilner.data import Span

# A span with this score wins over a higher-scoring one of another type inside it. Types marked in
# different steps are never trained against each other, so "England" would beat "Bank of England".
ENCLOSING_SCORE = 0.5
# In nested output, a span needs this score to stand inside or round a surer one.
NESTED_SCORE = 0.5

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
    kept = _Chosen()
    for span in sorted(spans, key=_by_falling_score):
        if not any(cross(span, other) or span.key == other.key for other in kept.rivals(span)):
            kept.add(span)
    return sorted(kept, key=_outer_first)


def decode_flat(
    spans: Iterable[Span], ancestors: Ancestors | None = None, enclosing: float = ENCLOSING_SCORE
) -> list[Span]:
    """Spans that do not overlap, in order.

    Higher scores win, except that a span yields to a likely one of another type round it, and
    to any overlapping one whose type is a kind of its own.
    """
    kept = _Chosen()
    for span in sorted(decode_nested(spans), key=_by_falling_score):
        rivals = kept.rivals(span)
        if all(_yields(rival, span, ancestors or {}, enclosing) for rival in rivals):
            kept.add(span, in_place_of=rivals)
    return sorted(kept)


def decode_as_marked(
    spans: Iterable[Span],
    flat: Iterable[Span],
    ancestors: Ancestors,
    never_holds: Mapping[str, Container[str]],
    least: float,
) -> list[Span]:
    """The `flat` spans, and those others that nest with them as people's marks do, in order.

    Without this, every second reading of a name's edges would pass for an inner entity.
    """

    def can_nest(one: Span, other: Span) -> bool:
        outer, inner = (one, other) if encloses(one, other) else (other, one)
        if encloses(inner, outer):
            kin = (a.label in ancestors.get(b.label, ()) for a, b in ((one, other), (other, one)))
            return any(kin) or (one.score or 0) >= least
        is_one_name = (inner.end, inner.label) == (outer.end, outer.label)
        is_barred = inner.label in never_holds.get(outer.label, ())
        return (one.score or 0) >= least and not is_one_name and not is_barred

    kept = _Chosen()
    for span in flat:
        kept.add(span)
    for span in sorted(decode_nested(spans), key=_by_falling_score):
        if all(can_nest(span, rival) for rival in kept.rivals(span)):
            kept.add(span)
    return sorted(kept, key=_outer_first)


def _yields(span: Span, other: Span, ancestors: Ancestors, enclosing: float) -> bool:
    return span.label in ancestors.get(other.label, ()) or (
        other.label != span.label
        and other.label not in ancestors.get(span.label, ())
        and encloses(other, span)
        and not encloses(span, other)
        and (other.score or 0) >= enclosing
    )


class _Chosen:
    """Spans filed by the stretches of text that they touch, which keeps decoding linear."""

    _STRETCH = 32

    def __init__(self) -> None:
        self._filed: defaultdict[int, set[Span]] = defaultdict(set)

    def rivals(self, span: Span) -> set[Span]:
        return {other for near in self._near(span) for other in near if span.overlaps(other)}

    def add(self, span: Span, in_place_of: Iterable[Span] = ()) -> None:
        for other in in_place_of:
            for near in self._near(other):
                near.remove(other)
        for near in self._near(span):
            near.add(span)

    def __iter__(self) -> Iterator[Span]:
        return iter(set().union(*self._filed.values()))

    def _near(self, span: Span) -> list[set[Span]]:
        first, last = span.start // self._STRETCH, span.end // self._STRETCH
        return [self._filed[stretch] for stretch in range(first, last + 1)]


def _outer_first(span: Span) -> tuple[int, int, str]:
    return span.start, -span.end, span.label


def _by_falling_score(span: Span) -> tuple[float, int, int, str]:
    return -(span.score or 0), span.start - span.end, span.start, span.label


def encloses(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def cross(one: Span, other: Span) -> bool:
    """Whether two spans overlap with neither inside the other."""
    return one.overlaps(other) and not encloses(one, other) and not encloses(other, one)
