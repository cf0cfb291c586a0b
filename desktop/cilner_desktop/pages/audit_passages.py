"""Checking an audit's passages, one at a time and in the order drawn."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from cilner.audit import AuditPassage
from cilner_desktop.state.edits import Place
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import STRETCH, Line, button, card, column, row
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.keys import reminders


class AuditPassages(QWidget):
    """The editor suggests nothing in them, since the model's guesses would sway its own score."""

    moved = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._passages: list[AuditPassage] = []
        self._position = 0
        self.editor = PassageEditor(session, "Passage", scale=1.4)
        self._task, self._count = Line(role="heading"), Line(role="muted")
        self.finish = button("Finish", self._finish, "primary", "Every mention is marked (Enter)")
        self.later = button("Later", self._put_off, tip="Come back to it at the end (Page Down)")
        self.back = button("Back", self._go_back, tip="The passage before (Page Up)")
        for control in (self.finish, self.later, self.back):
            # A click must leave the keys with the passage.
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        keys = reminders(("← →", "move"), ("Shift", "select"), ("Hotkey", "mark"))
        controls = row((keys, 1), self.back, self.later, self.finish)
        heading = row(self._task, STRETCH, self._count)
        self.setLayout(column(card(heading, (self.editor, 1), controls, margin=14)))
        session.edits.revisited.connect(self._revisit)

    @property
    def current(self) -> AuditPassage | None:
        return self._passages[self._position] if self._position < len(self._passages) else None

    def offer(self, waiting: Sequence[AuditPassage]) -> None:
        """The passage on show stays, if it still waits."""
        current = self.current and _place(self.current)
        self._passages = sorted(waiting, key=lambda passage: _place(passage) != current)
        self._move_to(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            # A key that is held down must not vouch for passages that nobody read.
            if not event.isAutoRepeat():
                self._finish()
        elif event.key() == Qt.Key.Key_PageDown:
            self._put_off()
        elif event.key() == Qt.Key.Key_PageUp:
            self._go_back()
        else:
            event.ignore()

    def _finish(self) -> None:
        if self.current:
            self.editor.marking.finish()
            self._move_to(self._position + 1)

    def _put_off(self) -> None:
        if self.current:
            self._passages.append(self._passages.pop(self._position))
            self._move_to(self._position)

    def _go_back(self) -> None:
        self._move_to(max(self._position - 1, 0))

    def _revisit(self, place: Place) -> None:
        if place in (places := list(map(_place, self._passages))):
            self._move_to(places.index(place))

    def _move_to(self, position: int) -> None:
        self._position, marking = position, self.editor.marking
        passage, keys = self.current, self._session.hotkeys
        types = marking.labels = passage.types if passage else ()
        marking.open(_place(passage) if passage else None)
        if self.editor.pen not in types:
            self.editor.take_pen(None)
        named = (f"{name} (key {keys[name]})" if name in keys else name for name in types)
        self._task.setText(f"Mark every {', '.join(named)}")
        self._count.setText(f"{position + 1:,} of {len(self._passages):,}")
        self.back.setEnabled(position > 0)
        self.moved.emit()


def _place(passage: AuditPassage) -> Place:
    return Place(passage.document_id, passage.start, passage.end)
