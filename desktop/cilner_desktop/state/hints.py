"""Suggestions and guesses for the passages to come, and the quick learner's upkeep."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from cilner import Span
from cilner.text import plural
from cilner_desktop.state import tasks
from cilner_desktop.state.edits import Place
from cilner_desktop.state.session import Session

if TYPE_CHECKING:
    from cilner.assist import LearnerStatus

MILLISECONDS_BETWEEN_REFITS = 3000


class Hints(QObject):
    arrived = Signal(Place)
    learnt = Signal()
    """The learner would now order the queue differently."""
    status_changed = Signal()

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._suggested: dict[Place, list[Span]] = {}
        self._guessed: dict[Place, list[Span]] = {}
        self._wanted: Sequence[Place] = ()
        self._is_stale = True
        self._is_working = self._has_more = self._has_failed = self._cannot_guess = False
        self.status = ""
        self._upkeep = QTimer(self, interval=MILLISECONDS_BETWEEN_REFITS)
        self._upkeep.timeout.connect(self.learn)
        session.edits.saved.connect(self._outdate)

    def of(self, place: Place) -> list[Span]:
        """The accepted version's guesses come first, so they win where the two overlap."""
        return [*self._guessed.get(place, ()), *self._suggested.get(place, ())]

    def set_learning(self, learning: bool) -> None:
        """The learner uses the processor only while someone is marking."""
        if learning:
            self._upkeep.start()
        else:
            self._upkeep.stop()

    def forget(self) -> None:
        """Call this when the types or the accepted version change."""
        self._suggested, self._guessed = {}, {}
        self._is_stale, self._has_failed, self._cannot_guess = True, False, False

    def prepare(self, places: Sequence[Place]) -> None:
        """The first place is on show: it keeps the hints that it has."""
        session, self._wanted = self._session, places
        for cache in (self._suggested, self._guessed):
            for place in set(cache) - set(places):
                del cache[place]
        accepted, types = session.accepted, session.checking_for
        version = None if accepted is None or self._cannot_guess else accepted.number
        for turn, place in enumerate(places):
            if types and (turn or place not in self._suggested):
                session.advice.submit(
                    partial(tasks.suggest, types, place.document_id, place.start, place.end),
                    partial(self._keep, self._suggested, place),
                    on_error=self._say,
                    replaces=(self, turn),
                )
            if place not in self._guessed:
                session.models.submit(
                    partial(tasks.guess, version, place.document_id, place.start, place.end),
                    partial(self._keep, self._guessed, place),
                    on_error=self._stop_guessing,
                    replaces=(self, turn),
                )

    def _keep(self, cache: dict[Place, list[Span]], place: Place, spans: list[Span]) -> None:
        is_on_show = bool(self._wanted) and place == self._wanted[0]
        if place in self._wanted and not (is_on_show and place in cache):
            cache[place] = spans
            self.arrived.emit(place)

    def _outdate(self) -> None:
        self._is_stale = True

    def learn(self) -> None:
        """Refits if there are new marks, or else reads further ahead."""
        session, types = self._session, self._session.checking_for
        if self._is_working or self._has_failed or not types or not self._wanted:
            return
        if self._is_stale:
            work = partial(tasks.refit, types)
        elif self._has_more and not session.updating.running:
            work = partial(tasks.explore)
        else:
            return
        self._is_stale, self._is_working = False, True
        if not self.status:
            self._say("The quick learner is starting…")
        session.learning.submit(work, self._note, on_error=self._fail, on_end=self._rest)

    def _note(self, status: "LearnerStatus") -> None:
        self._has_more = status.more_to_explore and bool(status.ready)
        marks = sum(status.marks.values())
        self._say(
            f"The quick learner has read {plural(marks, 'mark')}, "
            f"and looked through {plural(status.explored, 'passage')}."
            if status.ready
            else "Suggestions begin with your first mark, or with a type's example terms."
        )
        self.learnt.emit()

    def _rest(self) -> None:
        self._is_working = False

    def _fail(self, message: str) -> None:
        self._has_failed = True
        self._say(f"The quick learner is off. {message}")

    def _stop_guessing(self, message: str) -> None:
        self._cannot_guess = True
        self._session.complain(f"The model's guesses cannot be shown. {message}")

    def _say(self, status: str) -> None:
        self.status = status
        self.status_changed.emit()
