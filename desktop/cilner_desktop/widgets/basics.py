"""Small widgets. Whatever text they are given shows as text, never as markup."""

import html
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar, runtime_checkable

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from cilner.messages import Message, Remedy
from cilner.text import plural

W = TypeVar("W", bound=QWidget)

STRETCH = None
Part = QWidget | QLayout | None
Item = Part | tuple[Part, int]
"""A part of a layout, or `STRETCH`, or a part with its share of the spare room."""
Action = tuple[str, Callable[[], object]]
"""A button's text, and what it does."""

MOST_REMEDIES = 3


def named(name: str, widget: W) -> W:
    """Gives a widget the name that a screen reader says."""
    widget.setAccessibleName(name)
    return widget


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    if wrap:
        # One long word, such as a path, must not widen the window.
        widget.setMinimumWidth(160)
    return widget


class Line(QLabel):
    """A label on one line, which ends in an ellipsis rather than widen the window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


def button(text: str, on_click: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    widget = QPushButton(literal(text), autoDefault=False)
    widget.setProperty("role", role)
    widget.setToolTip(tooltip(tip))
    widget.clicked.connect(lambda: on_click())
    return widget


def field(name: str, text: str = "", hint: str = "") -> QLineEdit:
    return named(name, QLineEdit(text, placeholderText=hint))


def choice(name: str, options: Iterable[tuple[str, Any]] = ()) -> QComboBox:
    box = named(name, QComboBox(maxVisibleItems=16))
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    # One long name must not widen the window.
    box.setMinimumWidth(60)
    refill(box, options)
    return box


def tab_bar(name: str, titles: Iterable[str]) -> QTabBar:
    bar = named(name, QTabBar(drawBase=False, expanding=False))
    for title in titles:
        bar.addTab(title)
    return bar


def refill(box: QComboBox, options: Iterable[tuple[str, Any]], chosen: Any = None) -> None:
    """Replaces the options without a signal. The choice stays if it is still among them."""
    chosen = box.currentData() if chosen is None else chosen
    with QSignalBlocker(box):
        box.clear()
        for text, value in options:
            box.addItem(text, value)
        box.setCurrentIndex(max(box.findData(chosen), 0))


def tooltip(text: str) -> str:
    """Qt reads any tooltip that looks like HTML as HTML."""
    return text and f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def literal(text: str) -> str:
    """For buttons, tabs and menus, where an ampersand would pick a shortcut."""
    return text.replace("&", "&&")


def one_line(text: str, most: int = 300) -> str:
    return " ".join(text[:most].split()) + "…" * (len(text) > most)


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    return plural(round(seconds / 60), "minute")


def local_time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M")


def row(*items: Item, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _fill(QHBoxLayout(), items, spacing, margin)


def column(*items: Item, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, spacing, margin)


def panel(layout: QLayout, name: str = "") -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    frame.setLayout(layout)
    return frame


def card(*items: Item, margin: int = 12, spacing: int = 8) -> QFrame:
    return panel(column(*items, margin=margin, spacing=spacing), "card")


def _fill(layout: QBoxLayout, items: Iterable[Item], spacing: int, margin: int) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        part, share = item if isinstance(item, tuple) else (item, 0)
        if isinstance(part, QWidget):
            layout.addWidget(part, share)
        elif part is not None:
            layout.addLayout(part, share)
        else:
            layout.addStretch(share or 1)
    return layout


@runtime_checkable
class Remedying(Protocol):
    """A window or dialog that can act on the remedies in the messages shown inside it."""

    def action_for(self, remedy: Remedy) -> Action | None: ...


def find_action(widget: QWidget | None, remedy: Remedy) -> Action | None:
    """Asks the nearest window or dialog around a widget."""
    while widget and not isinstance(widget, Remedying):
        widget = widget.parentWidget()
    return widget.action_for(remedy) if isinstance(widget, Remedying) else None


def titled(remedy: Remedy) -> str:
    return remedy.words[:1].upper() + remedy.words[1:]


class Remedies(QWidget):
    """A button for each remedy in a message."""

    def __init__(self, role: str = "", on_use: Callable[[], object] = lambda: None) -> None:
        super().__init__(visible=False)
        self._role, self._on_use, self._row = role, on_use, row(spacing=4)
        self.buttons: list[QPushButton] = []
        self.setLayout(self._row)

    def offer(self, message: str) -> str:
        """Gives the message's wording for the window."""
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        worded = Message(message)
        actions = dict(filter(None, (find_action(self, remedy) for remedy in worded.remedies)))
        self.buttons = [
            button(text, partial(self._use, act), self._role)
            for text, act in islice(actions.items(), MOST_REMEDIES)
        ]
        for new in self.buttons:
            self._row.addWidget(new)
        self.setVisible(bool(self.buttons))
        return worded.plain

    def _use(self, act: Callable[[], object]) -> None:
        self._on_use()
        act()


class Notice(QFrame):
    """A message in a coloured box. A sign says its tone too, for those who cannot see colour."""

    def __init__(self, *, closable: bool = False) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.hide()
        self._sign, self._words = label(role="heading"), label(wrap=True)
        self._words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedies = Remedies("link", self.hide) if closable else Remedies("link")
        self.contents = row(self._sign, (self._words, 1), self.remedies, margin=7)
        self.setLayout(self.contents)
        self.tone = "info"
        if closable:
            self.contents.addWidget(button("Dismiss", self.hide, "quiet"))

    def text(self) -> str:
        return "" if self.isHidden() else self._words.text()

    def say(self, tone: str, message: str) -> None:
        """An empty message hides the box."""
        self.tone = tone
        self._sign.setText({"good": " ✓", "info": " i"}.get(tone, " !"))
        self._words.setText(self.remedies.offer(message))
        self.setAccessibleName(self._words.text())
        self.setProperty("tone", tone)
        self.style().polish(self)
        self.setVisible(bool(message))


class Vacancy(QWidget):
    """Shows its content, or else says why there is none and what to do next."""

    def __init__(self, content: QWidget, *, bare: bool = False) -> None:
        """`bare` is for one that lies on a card already."""
        super().__init__()
        self.content = content
        self.title, self.advice = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self._action: Callable[[], object] | None = None
        self.button = button("", lambda: self._action and self._action(), "primary")
        for words in (self.title, self.advice):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.remedies = Remedies()
        centred = row(STRETCH, self.remedies, self.button, STRETCH)
        message = column(STRETCH, self.title, self.advice, centred, STRETCH, spacing=10)
        self._message = panel(
            row(STRETCH, (message, 4), STRETCH, margin=12), "" if bare else "card"
        )
        self.setLayout(column(content, self._message))
        self.fill()

    @property
    def is_empty(self) -> bool:
        return self.content.isHidden()

    def fill(self) -> None:
        self._message.hide()
        self.content.show()

    def explain(self, title: str, advice: str = "", action: Action | None = None) -> None:
        self.title.setText(title)
        self.advice.setText(self.remedies.offer(advice))
        text, self._action = action or ("", None)
        self.button.setText(literal(text))
        self.button.setVisible(action is not None)
        self.content.hide()
        self._message.show()
