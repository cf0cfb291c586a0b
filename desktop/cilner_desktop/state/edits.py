"""Marking that never waits for the disk: edits show at once, and are saved behind the window."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import sleep

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from cilner import BusyError, CilnerError, Document, InputError, Progress, Project, ProjectError
from cilner.documents import EDITOR, Entry, StoredDocument
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.jobs import JobQueue
from cilner_desktop.state.journal import UNDO_STEPS, Edit, Journal, Step

SECONDS_BEFORE_TRYING_AGAIN = 2


@dataclass(frozen=True, slots=True)
class Place:
    """A passage: a range of a document."""

    document_id: int
    start: int
    end: int

    @property
    def key(self) -> tuple[int, int]:
        return self.document_id, self.start


class Edits(QObject):
    changed = Signal()
    saved = Signal()
    """The project has caught up with the window."""
    revisited = Signal(Place)
    """An undo or a redo changed this passage."""
    failed = Signal(str)

    def __init__(self, project: Project, writes: JobQueue, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._project, self._writes = project, writes
        self._unsaved: dict[int, Step] = {}
        self.history = QUndoStack(self, undoLimit=UNDO_STEPS)
        self._journal, abandoned = Journal.claim(project)
        for journal in abandoned:
            writes.submit(partial(_recover, journal), lambda _: self._catch_up())

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    @property
    def revisions(self) -> int:
        return self._journal.revisions

    def do(self, title: str, edits: Sequence[Edit], place: Place | None = None) -> None:
        """Makes these edits as one step that can be undone."""
        labels = {label for edit in edits for label in edit.labels}
        type_ids = {t.name: t.id for t in self._project.types if t.name in labels}
        self.history.push(_Command(self, title, Step(0, tuple(edits), type_ids), place))

    def save(self, write: Callable[[Project], object]) -> None:
        """Makes a small change that has no undo. Like an edit, it waits while an import runs."""
        self._writes.submit(
            partial(_keep_trying, partial(write, self._project)),
            on_progress=lambda trouble: self.failed.emit(trouble.stage),
        )

    def begin_anew(self, title: str = "", undo: Callable[[], object] | None = None) -> None:
        """After a change to what types mean, undoing an older edit would bring the old one back."""
        self.history.clear()
        if undo:
            self.history.push(_TypeChange(title, undo))

    def read(self, place: Place) -> StoredDocument | None:
        """What is said about a passage, unsaved steps included."""
        stored = self._project.documents.read_range(place.document_id, place.start, place.end)
        if stored is None or not self._unsaved:
            return stored
        names = {t.id: t.name for t in self._project.types}
        entries = list(stored.entries)
        for step in self._unsaved.values():
            # A step that is being saved just now may or may not have been read above.
            made = self._journal.entries.get(step.undoes or step.number, ())
            entries = [e for e in entries if e.id not in made and -e.id != step.undoes]
            own = tuple(edit for edit in step.edits if edit.document_id == stored.id)
            for edit in replace(step, edits=own).edits_today(names):
                said = Document(stored.text, edit.marks, edit.checks, edit.rejected)
                entries.append(Entry(-step.number, EDITOR, 0, said))
        return replace(stored, entries=tuple(entries))

    def close(self) -> None:
        """Call this after closing the queue. What it did not save stays for the next window."""
        with suppress(CilnerError, OSError):
            if self._journal.is_saved():
                self._journal.clear()
        self._journal.close()

    def take(self, step: Step) -> int:
        self._journal.last_number += 1
        step = replace(step, number=self._journal.last_number)
        try:
            self._journal.append(step)
        except ProjectError as error:
            self.failed.emit(str(error))
        self._unsaved[step.number] = step
        self._writes.submit(
            partial(_keep_trying, partial(self._journal.save, step)),
            on_progress=lambda trouble: self.failed.emit(trouble.stage),
            on_end=partial(self._settle, step),
        )
        self.changed.emit()
        return step.number

    def _settle(self, step: Step) -> None:
        del self._unsaved[step.number]
        if not self._unsaved:
            with suppress(OSError):
                self._journal.clear()
            self.saved.emit()

    def _catch_up(self) -> None:
        self.changed.emit()
        self.saved.emit()


class _Command(QUndoCommand):
    def __init__(self, edits: Edits, title: str, step: Step, place: Place | None) -> None:
        super().__init__(title)
        self._edits, self._step, self._place = edits, step, place
        self._number: int | None = None

    def redo(self) -> None:
        is_repeat = self._number is not None
        self._number = self._edits.take(self._step)
        if is_repeat and self._place:
            self._edits.revisited.emit(self._place)

    def undo(self) -> None:
        self._edits.take(Step(0, undoes=self._number))
        if self._place:
            self._edits.revisited.emit(self._place)


class _TypeChange(QUndoCommand):
    """It has been made already, and cannot be redone."""

    def __init__(self, title: str, undo: Callable[[], object]) -> None:
        super().__init__(title)
        self._undo = undo

    def undo(self) -> None:
        self.setObsolete(True)
        self._undo()


def _keep_trying(write: Callable[[], object], context: JobContext) -> object:
    """A later step must not overtake this one."""
    while True:
        try:
            return write()
        except BusyError:
            context.report(Progress("Your last changes are waiting for an import to finish."))
        except ProjectError as error:
            context.report(Progress(f"Your last changes are not saved yet. {error}"))
            sleep(SECONDS_BEFORE_TRYING_AGAIN)


def _recover(journal: Journal, context: JobContext) -> None:
    try:
        for step in journal.steps():
            # Its document may have been removed since.
            with suppress(InputError):
                _keep_trying(partial(journal.save, step), context)
        journal.clear()
    finally:
        journal.close()
