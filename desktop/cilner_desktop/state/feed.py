"""Which passage comes next. The next few are always found ahead, so that moving on is instant."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from cilner import Document, Project
from cilner.rules import Rule, RuleSet
from cilner.text import split_passages
from cilner_desktop.state import tasks
from cilner_desktop.state.edits import Place
from cilner_desktop.state.session import Session

if TYPE_CHECKING:
    from cilner.assist import QueuedPassage

Scope = Literal[
    "useful", "unfinished", "all", "sent back", "skipped", "flagged", "held out", "marked"
]

AHEAD = 12
MILLISECONDS_TO_WAIT_FOR_THE_QUEUE = 350
KEPT_WHEN_REORDERING = 1
SKIPS_REMEMBERED = 1000
DOCUMENTS_READ_AT_ONCE = 8
# A search for a term may read every document.
TERMS_TRIED_WHILE_WAITING = 5
DOCUMENTS_TRIED_A_TERM = 50


@dataclass(frozen=True, slots=True)
class Filter:
    scope: Scope = "useful"
    search: str = ""
    label: str | None = None
    """For the scope "marked"."""
    document_id: int | None = None

    @property
    def is_ranked(self) -> bool:
        return self.scope == "useful" and not self.search and self.document_id is None


class Feed(QObject):
    moved = Signal()
    extended = Signal()

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._places: list[Place] = []
        self._position = self._furthest = 0
        self._source: Iterator[Place] = iter(())
        self._asking = False
        self._patience = QTimer(self, singleShot=True, interval=MILLISECONDS_TO_WAIT_FOR_THE_QUEUE)
        self._patience.timeout.connect(self._fill_in)
        self.filter = Filter()
        self.is_exhausted = False
        self.reasons: dict[Place, str] = {}
        self.skipped = [Place(*place) for place in session.project.recall("skipped", [])]

    @property
    def current(self) -> Place | None:
        """None at the end, and while the next passage is being looked for."""
        return self._places[self._position] if self._position < len(self._places) else None

    @property
    def upcoming(self) -> list[Place]:
        return self._places[self._position + 1 :]

    @property
    def can_go_back(self) -> bool:
        return self._position > 0

    def restart(self, new_filter: Filter | None = None) -> None:
        self.filter = new_filter or self.filter
        self._places, self._position, self._furthest, self.reasons = [], 0, 0, {}
        session = self._session
        wanted = Filter("unfinished") if self.filter.is_ranked else self.filter
        self._source = find_places(
            session.project, wanted, session.checking_for, tuple(self.skipped)
        )
        if self.filter.is_ranked:
            examples = _find_examples(session.project, session.checking_for)
            self._source = chain(examples, self._source)
        self._patience.start()
        self.is_exhausted = False
        self._ask()
        self.moved.emit()

    def advance(self) -> None:
        if self.current:
            self._move_to(self._position + 1)

    def go_back(self) -> None:
        if self.can_go_back:
            self._move_to(self._position - 1)

    def visit(self, place: Place) -> None:
        if place != self.current:
            if place not in self._places:
                self._places.insert(self._position, place)
                self._furthest += 1
            self._move_to(self._places.index(place))

    def set_skipped(self, place: Place, skipped: bool) -> None:
        if skipped != (place in self.skipped):
            others = [other for other in self.skipped if other != place]
            self.skipped = [*others, place][-SKIPS_REMEMBERED:] if skipped else others
            self._session.remember("skipped", [[*p.key, p.end] for p in self.skipped])

    def reorder(self) -> None:
        """Asks again for the most useful passages. Those already seen stay where they are."""
        if self.filter.is_ranked:
            self._ask(reordering=True)

    def _move_to(self, position: int) -> None:
        self._position, self._furthest = position, max(position, self._furthest)
        if len(self.upcoming) < AHEAD // 2 and not (self.is_exhausted or self._asking):
            self._ask()
        self._fill_in()
        self.moved.emit()

    def _fill_in(self) -> None:
        """Nobody waits for the ranked queue: meanwhile, an example or the next passage will do."""
        if self.current is None and self._asking and self.filter.is_ranked:
            seen = {*self._places, *self.skipped}
            unseen = (place for place in self._source if place not in seen)
            self._session.searches.submit(
                lambda context: next(unseen, None), self._stand_in, replaces=self._patience
            )

    def _stand_in(self, place: Place | None) -> None:
        if place and self.current is None and self.filter.is_ranked and place not in self._places:
            self._places.append(place)
            self.moved.emit()

    def _ask(self, reordering: bool = False) -> None:
        session, source, types = self._session, self._source, self._session.checking_for
        self._asking = True
        session.advice.cancel(self)
        session.searches.cancel(self)
        if self.filter.is_ranked and types:
            kept = self._places[: self._settled] if reordering else self._places
            skip = {place.key for place in (*kept, *self.skipped)}
            work = partial(tasks.queue, types, AHEAD, skip)
            done = partial(self._add_ranked, reordering)
            session.advice.submit(work, done, on_error=self._give_up, replaces=self)
        else:
            session.searches.submit(
                lambda context: list(islice(source, AHEAD)),
                self._add,
                on_error=self._give_up,
                replaces=self,
            )

    @property
    def _settled(self) -> int:
        return self._furthest + 1 + KEPT_WHEN_REORDERING

    def _add_ranked(self, reordering: bool, passages: Sequence["QueuedPassage"]) -> None:
        if reordering:
            del self._places[self._settled :]
        reasons = {Place(p.document_id, p.start, p.end): _explain(p) for p in passages}
        self.reasons |= reasons
        self._add(list(reasons))

    def _add(self, places: Sequence[Place]) -> None:
        was_waiting, self._asking = self.current is None, False
        self.is_exhausted = len(places) < AHEAD
        known = set(self._places)
        self._places += [place for place in places if place not in known]
        if was_waiting:
            self._move_to(self._position)
        else:
            self.extended.emit()

    def _give_up(self, message: str) -> None:
        self._session.complain(message)
        self._add([])


def _explain(passage: "QueuedPassage") -> str:
    return {
        "term": f"Has an example of {passage.label}",
        "likely": f"Likely to hold {passage.label}",
        "unsure": f"The learner is unsure about {passage.label} here",
    }.get(passage.reason, "Picked at random")


def find_documents(project: Project, wanted: Filter, types: Sequence[str]) -> list[int]:
    if wanted.document_id is not None:
        return [wanted.document_id]
    return project.documents.find(
        containing=wanted.search,
        marked=wanted.label if wanted.scope == "marked" else None,
        held_out=True if wanted.scope == "held out" else None,
        unfinished_for=types if wanted.scope in ("unfinished", "sent back") else (),
    )


def find_places(
    project: Project, wanted: Filter, types: Sequence[str], skipped: Iterable[Place] = ()
) -> Iterator[Place]:
    """The passages that a filter lets through, in import order."""
    document_ids = find_documents(project, wanted, types)
    ranges: dict[int, list[tuple[int, int]]] | None = None
    if wanted.scope == "sent back":
        ranges = project.reshaping.sent_back(types)
    elif wanted.scope in ("skipped", "flagged"):
        ranges = {}
        for place in skipped if wanted.scope == "skipped" else project.comments:
            ranges.setdefault(place.document_id, []).append((place.start, place.end))
    remaining = (i for i in document_ids if ranges is None or i in ranges)
    search = wanted.search.casefold()
    while page := list(islice(remaining, DOCUMENTS_READ_AT_ONCE)):
        for stored in project.documents.read(page):
            text, said = stored.text, [entry.said for entry in stored.entries]
            within = None if ranges is None else ranges[stored.id]
            if wanted.scope == "marked":
                spans = stored.merged().spans
                within = [(span.start, span.end) for span in spans if span.label == wanted.label]
            checks = Document(text, checks=tuple(c for one in said for c in one.checks or ()))
            hides_finished = wanted.scope in ("unfinished", "sent back") and types
            finished = [checks.checked_ranges(label) for label in types] if hides_finished else None
            for start, end in split_passages(text):
                if (
                    text[start:end].strip()
                    and search in text[start : end + max(len(search) - 1, 0)].casefold()
                    and (within is None or any(a < end and start < b for a, b in within))
                    and not (finished and is_finished(text, start, end, finished))
                ):
                    yield Place(stored.id, start, end)


def _find_examples(project: Project, types: Sequence[str]) -> Iterator[Place]:
    """An unfinished passage for each of these types' first example terms."""
    terms = (term for t in project.types.active() if t.name in types for term in t.terms)
    for term in islice(terms, TERMS_TRIED_WHILE_WAITING):
        yield from islice(_find_term(project, term, types), 1)


def _find_term(project: Project, term: str, types: Sequence[str]) -> Iterator[Place]:
    whole_words = RuleSet([Rule("always", "", term)])
    for document_id in project.documents.find(
        containing=term, held_out=False, unfinished_for=types, limit=DOCUMENTS_TRIED_A_TERM
    ):
        for stored in project.documents.read([document_id]):
            wanted = Filter("unfinished", term, document_id=document_id)
            for place in find_places(project, wanted, types):
                if any(whole_words.find(stored.text[place.start : place.end])):
                    yield place


def is_finished(
    text: str, start: int, end: int, checked: Iterable[Sequence[tuple[int, int]]]
) -> bool:
    """Whether each type's checked ranges cover a passage, but for the spaces at its ends."""
    words = text[start:end]
    first, last = end - len(words.lstrip()), start + len(words.rstrip())
    return all(any(a <= first and last <= b for a, b in own) for own in checked)
