"""One passage in an editor: what shows on it, and what each action on it means."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Literal

from PySide6.QtCore import QObject, Signal

from cilner import Check, Document, Span
from cilner.model import cross
from cilner.text import Word, split_tokens
from cilner_desktop.state.edits import Place
from cilner_desktop.state.journal import Edit
from cilner_desktop.state.session import Session

SECONDS_TO_NOTICE = 0.4

Kind = Literal["mark", "disputed", "suggestion", "guess", "prediction"]


@dataclass(frozen=True, slots=True)
class Shown:
    """A span as it is drawn. Its offsets are into the passage."""

    span: Span
    kind: Kind = "mark"

    @property
    def is_hint(self) -> bool:
        return self.kind in ("suggestion", "guess")


class Marking(QObject):
    """A hint of a type that is being checked for is a suggestion; any other is a guess."""

    changed = Signal()
    finishing = Signal()
    """The last moment for an editor to make a change that it has begun."""

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._hints: Sequence[Span] = ()
        self._late: dict[tuple[int, int, str], float] = {}
        self._said = Document("")
        self._range = Place(0, 0, 0)
        self.place: Place | None = None
        self.text = ""
        self.shown: list[Shown] = []
        self.tokens: list[Word] = []
        self.held_out = False
        self.labels: Sequence[str] | None = None
        """The types to check for, where they are not the ticked ones."""
        self.last_marked: tuple[str, str] | None = None
        """The words and type of the newest mark made here, in this passage or an earlier one."""
        for signal in (session.edits.changed, session.documents_changed, session.types_changed):
            signal.connect(self.reload)

    @property
    def start(self) -> int:
        """Where `text` begins in its document."""
        return self._range.start

    @property
    def document(self) -> Document:
        """The whole text with its id and meta, but only the marks that touch the passage."""
        return self._said

    @property
    def checking_for(self) -> Sequence[str]:
        return self._session.checking_for if self.labels is None else self.labels

    @property
    def suggestions(self) -> list[Span]:
        return [item.span for item in self.shown if item.kind == "suggestion"]

    def is_checked(self, label: str) -> bool:
        first = self.start + len(self.text) - len(self.text.lstrip())
        return self._said.is_checked(Span(first, self.start + len(self.text.rstrip()), label))

    def open(self, place: Place | None, hints: Sequence[Span] = ()) -> None:
        """The hints' offsets are into the document."""
        self.place, self._hints, self._late = place, hints, {}
        self._range = place or Place(0, 0, 0)
        self.reload()

    def offer(self, hints: Sequence[Span]) -> None:
        """Hints that came after the passage was put on show."""
        self._late |= {hint.key: monotonic() for hint in hints if hint not in self._hints}
        self._hints = hints
        self._compose()

    def reload(self) -> None:
        stored = self._session.edits.read(self._range) if self.place else None
        self._said = stored.merged() if stored else Document("")
        start, end = self._range.start, self._range.end
        audited = stored.held_passages if stored else ()
        self.held_out = bool(stored and stored.held_out) or any(
            first < end and start < last for first, last in audited
        )
        # A mark across the passage's edge is shown whole.
        touching = [span for span in self._said.spans if span.start < end and start < span.end]
        self._range = replace(
            self._range,
            start=min([start, *(span.start for span in touching)]),
            end=max([end, *(span.end for span in touching)]),
        )
        self.text = self._said.text[self._range.start : self._range.end]
        self.tokens = split_tokens(self.text)
        self._compose()

    def mark(self, start: int, end: int, label: str, instead_of: Shown | None = None) -> None:
        """Marks a range. It may nest with other marks, and replaces those that it would cross."""
        words = self.text[start:end]
        if not words.strip():
            return
        start += len(words) - len(words.lstrip())
        new = Span(start, start + len(words.strip()), label)
        if Shown(new) in self.shown:
            return
        ousted = [
            item.span
            for item in self.shown
            if item.span.key != new.key
            and (
                (not item.is_hint and cross(item.span, new))
                or (
                    (item == instead_of or item.span.key[:2] == new.key[:2])
                    and self._corrects(label, item.span.label)
                )
            )
        ]
        self.last_marked = words.strip(), label
        self._do(f"Mark {label}", marks=[new], rejected=ousted)

    def accept(self, item: Shown) -> None:
        if item.kind != "mark":
            self.last_marked = self.text[item.span.start : item.span.end], item.span.label
            self._do(f"Accept {item.span.label}", marks=[item.span])

    def reject(self, item: Shown) -> None:
        verb = "Reject" if item.is_hint else "Remove"
        self._do(f"{verb} {item.span.label}", rejected=[item.span])

    def reject_all(self) -> None:
        """Rejects every suggestion, as one step. Guesses at other types are left alone."""
        if suggestions := self.suggestions:
            self._do("Reject All", rejected=suggestions)

    def rule(self, marks: Sequence[Span], rejected: Sequence[Span]) -> None:
        self._do("Correct", marks, rejected)

    def finish(self) -> None:
        """Records what the passage was checked for. The suggestions left standing become marks."""
        self.finishing.emit()
        labels = self.checking_for
        if self.text and not all(map(self.is_checked, labels)):
            check = Check(self._range.start, self._range.end, frozenset(labels))
            seen = filter(self._was_seen, self.suggestions)
            self._do("Finish Passage", marks=seen, checks=(check,))

    def _was_seen(self, suggestion: Span) -> bool:
        """One that appeared while the key was on its way down is nobody's decision."""
        came = self._late.get(shifted(suggestion, self.start).key)
        return came is None or monotonic() - came >= SECONDS_TO_NOTICE

    def _corrects(self, new: str, old: str) -> bool:
        """A new type on top of an old one says nothing against it: a senator is still a person."""
        in_hand = self.checking_for
        is_kind = old in self._session.ancestors.get(new, ())
        return not is_kind and (old in in_hand or new not in in_hand)

    def _do(
        self,
        title: str,
        marks: Iterable[Span] = (),
        rejected: Iterable[Span] = (),
        checks: tuple[Check, ...] = (),
    ) -> None:
        def in_document(spans: Iterable[Span]) -> tuple[Span, ...]:
            return tuple(Span(s.start + self.start, s.end + self.start, s.label) for s in spans)

        edit = Edit(self._range.document_id, in_document(marks), in_document(rejected), checks)
        self._session.edits.do(title, [edit], self.place)

    def _compose(self) -> None:
        said, known, in_hand = self._said, self._session.colours, self.checking_for

        def is_here(span: Span) -> bool:
            inside = self._range.start <= span.start and span.end <= self._range.end
            return inside and span.label in known

        marks = [span for span in said.spans if is_here(span)]
        items = [Shown(span, "disputed" if span in said.unsure else "mark") for span in marks]
        rejected = {span.key for span in said.rejected}
        # A rejected hint keeps its place, or one that it hid would show just before Enter keeps it.
        taken = list(marks)
        for hint in () if self.held_out else filter(is_here, self._candidates(marks)):
            is_wanted = hint.label in in_hand
            rivals = (
                other
                for other in taken
                if other.label == hint.label or (is_wanted and other.label in in_hand)
            )
            if not (said.is_checked(hint) or any(map(hint.overlaps, rivals))):
                taken.append(hint)
                if hint.key not in rejected:
                    items.append(Shown(hint, "suggestion" if is_wanted else "guess"))
        self.shown = sorted(
            (Shown(shifted(item.span, -self.start), item.kind) for item in items),
            key=lambda item: (item.span.start, -item.span.end, item.span.label),
        )
        self.changed.emit()

    def _candidates(self, marks: Sequence[Span]) -> list[Span]:
        """The hints, with the repeats of marks ahead of all but those that are wider."""
        repeats = sorted(self._repeats(marks), key=lambda span: span.start - span.end)
        wider = [
            hint
            for hint in self._hints
            if any(
                hint.start <= r.start and r.end <= hint.end and hint.key[:2] != r.key[:2]
                for r in repeats
            )
        ]
        return [*wider, *repeats, *self._hints]

    def _repeats(self, marks: Iterable[Span]) -> Iterator[Span]:
        """Whole words that read like a mark. Case matters to one in capitals, such as "US"."""
        said, in_hand = self._said, self.checking_for
        wanted = (mark for mark in marks if mark.label in in_hand and mark not in said.unsure)
        inside_words = {offset for start, end in self.tokens for offset in range(start + 1, end)}
        for words, label in dict.fromkeys((said.text[m.start : m.end], m.label) for m in wanted):
            pattern = r"\s+".join(map(re.escape, words.split()))
            for match in re.finditer(pattern, self.text, 0 if words.isupper() else re.IGNORECASE):
                if inside_words.isdisjoint(match.span()):
                    yield shifted(Span(*match.span(), label), self.start)


def shifted(span: Span, by: int) -> Span:
    return replace(span, start=span.start + by, end=span.end + by)
