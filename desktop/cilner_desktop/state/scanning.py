"""Running the accepted version over the documents, and listing their mentions."""

from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from PySide6.QtCore import QObject, Signal

from cilner import Progress, Project
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.session import Session

# The model's process also makes the editor's guesses, so it reads in short turns.
SECONDS_A_TURN = 3
DOCUMENTS_READ_AT_ONCE = 50
DOCUMENTS_LISTED_A_TURN = 20_000
# More would hold Python's lock, and so slow the window, for too long.
DOCUMENTS_LISTED_IN_A_THREAD = 3000


@dataclass(frozen=True, slots=True)
class Backlog:
    documents: int = 0
    left: int = 0

    @classmethod
    def of(cls, project: Project) -> "Backlog":
        listed, documents = project.mentions.listing.count_listed(), len(project.documents)
        return cls(documents, max(documents - listed, 0))


class Scan(QObject):
    advanced = Signal()
    """There is news of the backlog, or a problem."""
    listed = Signal()
    """The list of mentions may have changed."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._is_reading = False
        self.backlog: Backlog | None = None
        self.is_paused = False
        self.problem = ""
        session.chore_changed.connect(self._resume_after_chores)

    def start(self) -> None:
        """Lists what needs no model at once, and then goes on unless it is paused."""
        self._session.reports.submit(_list_some, self._end_start, on_error=self._fail)

    def set_paused(self, paused: bool) -> None:
        self.is_paused, self.problem = paused, ""
        self.start()

    def _end_start(self, backlogs: tuple[Backlog, Backlog]) -> None:
        before, after = backlogs
        # An export may have listed what was left.
        self._go_on(after, has_listed=bool(before.left or (self.backlog and self.backlog.left)))

    def _go_on(self, backlog: Backlog, *, has_listed: bool) -> None:
        self.backlog = backlog
        # An export reads the same documents, and an import holds the project's lock.
        if backlog.left and not (self.is_paused or self._is_reading or self._session.chores):
            self._is_reading = True
            self._session.models.submit(_take_turn, self._end_turn, on_error=self._fail_turn)
        if has_listed:
            self.listed.emit()
        self.advanced.emit()

    def _resume_after_chores(self) -> None:
        if self.backlog and self.backlog.left and not self._session.chores:
            self.start()

    def _end_turn(self, backlog: Backlog) -> None:
        self._is_reading = False
        self._go_on(backlog, has_listed=True)

    def _fail_turn(self, message: str) -> None:
        self._is_reading = False
        self._fail(message)

    def _fail(self, message: str) -> None:
        self.is_paused, self.problem = True, message
        self.advanced.emit()


class _TurnIsOverError(Exception):
    pass


def _list_some(context: JobContext) -> tuple[Backlog, Backlog]:
    """The backlog before and after."""
    if not (before := Backlog.of(context.project)).left:
        return before, before
    context.project.mentions.listing.refresh(context.report, DOCUMENTS_LISTED_IN_A_THREAD)
    return before, Backlog.of(context.project)


def _take_turn(context: JobContext) -> Backlog:
    project = context.project
    if (version := project.versions.accepted) and project.mentions.listing.unread():
        tagger = context.tagger(version.number)
        deadline = monotonic() + SECONDS_A_TURN

        def report(progress: Progress) -> None:
            context.report(progress)
            if progress.done and monotonic() > deadline:
                raise _TurnIsOverError

        with suppress(_TurnIsOverError):
            project.predictions.run(
                version.number, tagger=tagger, at_once=DOCUMENTS_READ_AT_ONCE, on_progress=report
            )
    project.mentions.listing.refresh(context.report, DOCUMENTS_LISTED_A_TURN)
    return Backlog.of(project)
