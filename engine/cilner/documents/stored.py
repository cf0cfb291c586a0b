"""A stored document: what each source said about it, and what that comes to."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from operator import attrgetter

from cilner.data import Check, Document, Span
from cilner.documents.sources import EDITOR


@dataclass(frozen=True, slots=True)
class Entry:
    """What one source said about a document at one time."""

    id: int
    source: str
    revision: int
    said: Document
    is_blank: bool = False
    """Whether it has no marks, from a tool that shows an unopened text the same way."""

    @property
    def teaches(self) -> bool:
        return bool(self.said.spans or self.said.rejected or self.said.checks)


@dataclass(frozen=True, slots=True)
class Conflict:
    """A span that some entries mark, and others reject or pass over though they checked for it."""

    span: Span
    marked_by: tuple[Entry, ...]
    denied_by: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class StoredDocument:
    id: int
    text: str
    held_out: bool
    entries: tuple[Entry, ...]
    held_passages: tuple[tuple[int, int], ...] = ()
    """Ranges that an audit keeps from training."""

    def for_training(self) -> "StoredDocument":
        """The document without what was said in its held-out passages."""
        entries = self.entries
        for start, end in self.held_passages:
            entries = tuple(replace(e, said=_outside(e.said, start, end)) for e in entries)
        return replace(self, entries=entries) if self.held_passages else self

    def merged(self) -> Document:
        """All entries as one document. A disputed mark is among both its `spans` and `unsure`."""
        # The editor's doubt must yield to a mark in its own entry too, which takes a merge.
        if len(self.entries) == 1 and self.entries[0].source != EDITOR:
            return self.entries[0].said
        named = (e.said for e in self.entries if e.said.id is not None or e.said.meta is not None)
        first = next(named, Document(self.text))
        return replace(_merge(self.text, self.entries), id=first.id, meta=first.meta)

    def since(self, revision: int, by_type: Mapping[str, int] | None = None) -> Document:
        """Only what was said after a revision, or for some types after one of their own.

        The editor shows earlier marks, so a check made there vouches anew for those under it.
        """
        recent = list(self.entries_since(revision, by_type or {}))
        document, everything = _merge(self.text, recent), self.merged()
        # A withdrawal can make an entry pending again, and not the later one that rejects it.
        if len(self.entries) > 1 and (overruled := {*document.spans} & {*everything.rejected}):
            spans = tuple(span for span in document.spans if span not in overruled)
            rejected = tuple(sorted({*document.rejected, *overruled}))
            document = replace(document, spans=spans, rejected=rejected)
        checks = [c for entry in recent if entry.source == EDITOR for c in entry.said.checks or ()]
        if not checks:
            return document
        shown = Document(self.text, checks=tuple(checks))
        return replace(
            document,
            spans=tuple(sorted({*document.spans, *filter(shown.is_checked, everything.spans)})),
            unsure=tuple(sorted({*document.unsure, *filter(shown.is_checked, everything.unsure)})),
        )

    def entries_since(self, revision: int, by_type: Mapping[str, int]) -> Iterator[Entry]:
        for entry in self.entries:
            is_new = entry.revision > revision
            if unlike := {name for name, at in by_type.items() if (entry.revision > at) != is_new}:
                yield replace(entry, said=(without if is_new else only)(entry.said, unlike))
            elif is_new:
                yield entry

    def conflicts(self) -> list[Conflict]:
        votes = _count_votes(self.entries).items()
        return [Conflict(span, tuple(yes), tuple(no)) for span, (yes, no) in votes if yes and no]


def only(document: Document, labels: Collection[str]) -> Document:
    """What a document says of these types."""
    return _filter(document, lambda label: label in labels)


def without(document: Document, labels: Collection[str]) -> Document:
    """What a document says of all other types."""
    return _filter(document, lambda label: label not in labels) if labels else document


def _filter(document: Document, wanted: Callable[[str], bool]) -> Document:
    def kept(spans: Sequence[Span]) -> tuple[Span, ...]:
        return tuple(span for span in spans if wanted(span.label))

    checks = (replace(c, labels=frozenset(filter(wanted, c.labels))) for c in document.checks or ())
    return replace(
        document,
        spans=kept(document.spans),
        checks=tuple(check for check in checks if check.labels),
        rejected=kept(document.rejected),
        unsure=kept(document.unsure),
    )


def _outside(document: Document, start: int, end: int) -> Document:
    hidden = Span(start, end, "")
    checks = [
        Check(first, last, check.labels)
        for check in document.checks or ()
        for first, last in (
            (check.start, min(check.end, start)),
            (max(check.start, end), check.end),
        )
        if first < last
    ]
    # Part of a mark that crosses the edge is still under its check.
    crossing = [
        s for s in document.spans if s.overlaps(hidden) and (s.start < start or s.end > end)
    ]
    return replace(
        document,
        spans=tuple(span for span in document.spans if not span.overlaps(hidden)),
        checks=tuple(checks),
        rejected=tuple(span for span in document.rejected if not span.overlaps(hidden)),
        unsure=(*document.unsure, *crossing),
    )


def _merge(text: str, entries: Sequence[Entry]) -> Document:
    votes = _count_votes(entries)
    ruled = {
        span for e in entries if e.source == EDITOR for span in (*e.said.spans, *e.said.rejected)
    }
    # The editor's stands in for a mark that was withdrawn, and yields to any other word on it.
    unsure = {
        span for e in entries for span in e.said.unsure if e.source != EDITOR or span not in votes
    } - ruled
    return Document(
        text,
        tuple(span for span, (yes, _) in votes.items() if yes),
        tuple(dict.fromkeys(check for entry in entries for check in entry.said.checks or ())),
        tuple(span for span, (yes, _) in votes.items() if not yes),
        tuple(sorted(unsure | {span for span, (yes, no) in votes.items() if yes and no})),
    )


def _count_votes(entries: Sequence[Entry]) -> dict[Span, tuple[list[Entry], list[Entry]]]:
    """The entries for and against each span that any of them marks or rejects.

    The editor shows what came before, so a mark or rejection made there settles it, and a check
    made there is no vote against a mark that it showed. Nor is a blank entry a vote.
    """
    named = sorted({span for e in entries for span in (*e.said.spans, *e.said.rejected)})
    votes: dict[Span, tuple[list[Entry], list[Entry]]] = {span: ([], []) for span in named}
    for entry in entries:
        said, in_editor = entry.said, entry.source == EDITOR
        stated = dict.fromkeys(said.spans, True) | dict.fromkeys(said.rejected, False)
        for span, is_entity in stated.items():
            if in_editor:
                votes[span] = [], []
            votes[span][0 if is_entity else 1].append(entry)
        if not said.checks or entry.is_blank:
            continue
        start, end = min(c.start for c in said.checks), max(c.end for c in said.checks)
        first, last = (bisect_left(named, at, key=attrgetter("start")) for at in (start, end))
        for span in filterfalse(stated.__contains__, named[first:last]):
            is_shown = in_editor and votes[span][0]
            if not is_shown and said.is_checked(span) and not said.is_unsure(span):
                votes[span][1].append(entry)
    return votes
