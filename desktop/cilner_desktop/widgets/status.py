"""The status bar: whether the marks are saved, and the work that is running."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar

from cilner.text import plural
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import label
from cilner_desktop.widgets.meter import Meter

MILLISECONDS_BEFORE_SAYING_UNSAVED = 400


class Status(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session: Session | None = None
        self.saved = label(role="muted")
        self.saved.setContentsMargins(14, 0, 0, 0)
        self.chore = Meter(self._cancel_chore, compact=True)
        self.training = Meter(self._cancel_update, compact=True)
        self.addWidget(self.saved, 1)
        for meter in (self.chore, self.training):
            self.addPermanentWidget(meter)
            meter.hide()
        self.setFixedHeight(self.chore.sizeHint().height() + 6)
        self._pause = QTimer(self, singleShot=True, interval=MILLISECONDS_BEFORE_SAYING_UNSAVED)
        self._pause.timeout.connect(self._show_saving)

    def follow(self, session: Session | None) -> None:
        self._session = session
        self.setVisible(session is not None)
        if session:
            session.edits.changed.connect(self._pause.start)
            session.edits.saved.connect(self._show_saving)
            session.chore_changed.connect(self._show_work)
            session.updating.changed.connect(self._show_work)
            self._show_saving()
            self._show_work()

    def _show_saving(self) -> None:
        unsaved = self._session.edits.unsaved if self._session else 0
        waiting = f"{plural(unsaved, 'change')} kept safe until the project is free"
        self.saved.setText(waiting if unsaved else "All changes saved")

    def _show_work(self) -> None:
        if session := self._session:
            self.chore.display(*next(iter(session.chores.values()), ("", None)))
            self.training.display("Update", session.updating.progress)

    def _cancel_update(self) -> None:
        if self._session:
            self._session.updating.cancel()

    def _cancel_chore(self) -> None:
        if self._session and self._session.chores:
            next(iter(self._session.chores)).cancel()
