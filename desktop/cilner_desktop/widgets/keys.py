"""The keys of the editor, as reminders and as a full list."""

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QGridLayout, QLayout, QWidget

from cilner_desktop.widgets.basics import STRETCH, Line, label, row
from cilner_desktop.widgets.dialog import tell

KEYS = (
    ("Arrows, Home, End", "Move from word to word"),
    ("Shift+arrows", "Select more words, or resize the chosen mark or suggestion"),
    ("Alt+←/→", "Move the selection's start by a character"),
    ("Alt+Shift+←/→", "Move the selection's end by a character"),
    ("A type's hotkey", "Mark the selection, and make that type the mouse's"),
    ("Tab, Shift+Tab", "Choose the next or previous span"),
    ("Space", "Accept the chosen suggestion or guess"),
    ("Delete", "Remove the chosen mark, or reject the suggestion or guess and move on"),
    ("Shift+Delete", "Reject all the suggestions"),
    ("Enter", "Finish the passage, keeping its suggestions"),
    ("Page Down, Page Up", "Skip, or go back"),
    ("Esc", "Clear the selection, and give up resizing"),
    ("Ctrl+D", "Show the whole document"),
    ("Ctrl+L, Ctrl+K", "Flag the passage, or comment on it"),
    ("Ctrl+Tab", "Leave the passage for the next control"),
    ("Drag, double-click", "Mark whole words. Hold Alt or Ctrl to drag over characters"),
    ("Right-click", "Accept, remove or retype"),
)


def reminders(*pairs: tuple[str, str]) -> QLayout:
    keys = (row(label(key, "key"), Line(does, "muted"), spacing=5) for key, does in pairs)
    return row(*keys, STRETCH, spacing=12)


def native(shortcut: str) -> str:
    return QKeySequence(shortcut).toString(QKeySequence.SequenceFormat.NativeText)


def show_keys(parent: QWidget) -> None:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    for line, (key, does) in enumerate(KEYS):
        grid.addLayout(row(STRETCH, label(key, "key")), line, 0)
        grid.addWidget(label(does), line, 1)
    tell(parent, "Marking by keyboard and mouse", grid)
