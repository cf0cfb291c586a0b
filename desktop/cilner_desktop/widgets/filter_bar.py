"""A search box and a choice of which passages to see."""

from collections.abc import Mapping
from typing import cast

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QWidget

from cilner_desktop.state.feed import Filter, Scope
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import choice, field, refill, row

MILLISECONDS_AFTER_TYPING = 200


class FilterBar(QWidget):
    changed = Signal()

    def __init__(self, session: Session, scopes: Mapping[Scope, str]) -> None:
        super().__init__()
        self._session, self._scopes = session, scopes
        self.search = field("Search", hint="Search the text")
        self.search.setClearButtonEnabled(True)
        self.search.setMinimumWidth(200)
        self.scope = choice("Show")
        self.scope.setMaximumWidth(220)
        self._pause = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        self._pause.timeout.connect(self.changed)
        self.search.textChanged.connect(lambda: self._pause.start())
        self.search.returnPressed.connect(self._search_now)
        self.scope.currentIndexChanged.connect(self.changed)
        session.types_changed.connect(self._list_scopes)
        self._list_scopes()
        self.setLayout(row((self.search, 1), self.scope))

    @property
    def filter(self) -> Filter:
        scope, _, name = self.scope.currentData().partition(":")
        return Filter(cast(Scope, scope), self.search.text().strip(), name or None)

    def set_filter(self, wanted: Filter) -> None:
        with QSignalBlocker(self.search):
            self.search.setText(wanted.search)
        self._list_scopes(":".join(filter(None, (wanted.scope, wanted.label))))

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _search_now(self) -> None:
        if self._pause.isActive():
            self._pause.stop()
            self.changed.emit()

    def _list_scopes(self, chosen: str | None = None) -> None:
        options = [(text, str(scope)) for scope, text in self._scopes.items()]
        options += [(f"Marked {name}", f"marked:{name}") for name in self._session.colours]
        refill(self.scope, options, chosen)
