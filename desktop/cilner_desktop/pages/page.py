"""What all pages share."""

from PySide6.QtCore import QTimer, Signal, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import Item, Line, column, row


class Page(QWidget):
    """A page refreshes when it is on show and something that it watches has changed."""

    requested = Signal(str, object)
    """The title of a page to turn to, and what to `present` there."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._is_stale = True
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self._catch_up)

    def arrange(self, title: str, about: str, *body: Item, tools: tuple[Item, ...] = ()) -> None:
        self.about = Line(about, "muted")
        heading = column(Line(title, "title"), self.about, spacing=0)
        layout = column(row((heading, 1), *tools), *body, spacing=12)
        layout.setContentsMargins(20, 14, 20, 14)
        self.setLayout(layout)

    def watch(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.outdate)

    def go(self, title: str, subject: object = None) -> None:
        self.requested.emit(title, subject)

    def refresh(self) -> None:
        """Shows the project as it is now."""

    def present(self, subject: object) -> None:
        """Called on every turn to this page, with what another page wants shown, or None."""

    def shutdown(self) -> None:
        """Called before the project closes."""

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def outdate(self) -> None:
        self._is_stale = True
        self._soon.start()

    def _catch_up(self) -> None:
        if self._is_stale and self.isVisible():
            self._is_stale = False
            self.refresh()
