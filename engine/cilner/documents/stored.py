"""A stored document: what each source said about it, and what that comes to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cilner.data import Document, Span
from cilner.documents.sources import EDITOR


@dataclass(frozen=True, slots=True)
class Entry:
    """What one source said about a document at one time."""

    id: int
    source: str
    revision: int
    said: Document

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

    def merged(self) -> Document:
        """All entries as one document. A disputed mark is among both its `spans` and `unsure`."""
        if len(self.entries) == 1:
            return self.entries[0].said
        named = (e.said for e in self.entries if e.said.id is not None or e.said.meta is not None)
        first = next(named, Document(self.text))
        return replace(_merge(self.text, self.entries), id=first.id, meta=first.meta)

    def since(self, revision: int) -> Document:
        """Only what was said after a revision.

        The editor shows earlier marks, so a check made there vouches anew for those under it.
        """
        recent = [entry for entry in self.entries if entry.revision > revision]
        document = _merge(self.text, recent)
        checks = [c for entry in recent if entry.source == EDITOR for c in entry.said.checks or ()]
        if not checks:
            return document
        shown, everything = Document(self.text, checks=tuple(checks)), self.merged()
        return replace(
            document,
            spans=tuple(sorted({*document.spans, *filter(shown.is_checked, everything.spans)})),
            unsure=tuple(sorted({*document.unsure, *filter(shown.is_checked, everything.unsure)})),
        )

    def conflicts(self) -> list[Conflict]:
        votes = _count_votes(self.entries).items()
        return [Conflict(span, tuple(yes), tuple(no)) for span, (yes, no) in votes if yes and no]


def _merge(text: str, entries: Sequence[Entry]) -> Document:
    votes = _count_votes(entries)
    ruled = {
        span for e in entries if e.source == EDITOR for span in (*e.said.spans, *e.said.rejected)
    }
    unsure = {span for entry in entries for span in entry.said.unsure} - ruled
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
    made there is no vote against a mark that it showed.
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
        if not said.checks:
            continue
        start, end = min(c.start for c in said.checks), max(c.end for c in said.checks)
        for span in (span for span in named if start <= span.start < end and span not in stated):
            is_shown = in_editor and votes[span][0]
            if not is_shown and said.is_checked(span) and not said.is_unsure(span):
                votes[span][1].append(entry)
    return votes
