"""The status bar: messages, whether the marks are saved, and the work that is running."""

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QStatusBar

from cilner.text import plural
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import Notice, label
from cilner_desktop.widgets.meter import Meter

MILLISECONDS_BEFORE_SAYING_UNSAVED = 400
MILLISECONDS_OF_GOOD_NEWS = 8000
MARGIN = 4


class Status(QStatusBar):
    """It grows to hold a long message, so that no message covers the page."""

    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session: Session | None = None
        self.saved = label(role="muted")
        self.saved.setContentsMargins(14, 0, 0, 0)
        self.chore = Meter(self._cancel_chore, compact=True)
        self.training = Meter(self._cancel_update, compact=True)
        self.notice = Notice(closable=True)
        self.notice.contents.setContentsMargins(7, 0, 2, 0)
        self.notice.installEventFilter(self)
        self._fading = QTimer(self, singleShot=True, interval=MILLISECONDS_OF_GOOD_NEWS)
        self._fading.timeout.connect(self.notice.hide)
        self.addWidget(self.saved, 1)
        self.addWidget(self.notice, 1)
        self.notice.hide()
        for meter in (self.chore, self.training):
            self.addPermanentWidget(meter)
            meter.hide()
        self._fit()
        self._pause = QTimer(self, singleShot=True, interval=MILLISECONDS_BEFORE_SAYING_UNSAVED)
        self._pause.timeout.connect(self._show_saving)

    def follow(self, session: Session | None) -> None:
        self._session = session
        self.saved.clear()
        for meter in (self.chore, self.training):
            meter.hide()
        if session:
            session.edits.changed.connect(self._pause.start)
            session.edits.saved.connect(self._show_saving)
            session.chore_changed.connect(self._show_work)
            session.updating.changed.connect(self._show_work)
            self._show_saving()
            self._show_work()

    def say(self, tone: str, message: str) -> None:
        """Warnings, errors and messages with a button stay until they are dismissed."""
        self.notice.say(tone, message)
        self._fit()
        self._fading.stop()
        if tone in ("good", "info") and not self.notice.remedies.buttons:
            self._fading.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.HideToParent):
            self._fit()
        return False

    def _fit(self) -> None:
        is_telling = not self.notice.isHidden()
        self.saved.setVisible(not is_telling)
        needed = self.notice.heightForWidth(self.notice.width()) if is_telling else 0
        self.setFixedHeight(max(needed, self.chore.sizeHint().height() + 2) + 2 * MARGIN)

    def _show_saving(self) -> None:
        if self._session:
            unsaved = self._session.edits.unsaved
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
