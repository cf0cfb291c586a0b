"""A table over any sequence. Only the rows on show are ever read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from cilner_desktop.theme import swatch, theme
from cilner_desktop.widgets.basics import tooltip

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()


@dataclass(frozen=True, slots=True)
class Column(Generic[T]):
    heading: str
    text: Callable[[T], object]
    width: int | None = None
    """None shares the spare room."""
    right: bool = False
    colour: Callable[[T], str | None] | None = None
    tip: Callable[[T], str] | None = None
    is_key: bool = False
    """Drawn as a key of the keyboard, so that a digit is not taken for a count."""


class Rows(QAbstractTableModel, Generic[T]):
    ticked = Signal()

    def __init__(self, columns: Sequence[Column[T]]) -> None:
        super().__init__()
        self.columns = columns
        self.rows: Sequence[T] = ()
        self.ticks: set[int] | None = None
        """The ticked rows, in a table that has tick boxes."""

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            if role == Role.DisplayRole:
                return self.columns[section].heading
            if role == Role.TextAlignmentRole:
                return _alignment(self.columns[section])
        return None

    def data(self, index: Index, role: int = 0) -> Any:
        if role not in _ANSWERED_ROLES:
            return None
        column, item = self.columns[index.column()], self.rows[index.row()]
        if role == Role.TextAlignmentRole:
            return _alignment(column)
        if role == Role.DecorationRole:
            return swatch(colour) if column.colour and (colour := column.colour(item)) else None
        if role == Role.CheckStateRole:
            if self.ticks is None or index.column():
                return None
            return Qt.CheckState.Checked if index.row() in self.ticks else Qt.CheckState.Unchecked
        value = column.text(item)
        text = f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)
        return tooltip(column.tip(item) if column.tip else text) if role else text

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _TICKABLE if self.ticks is not None else _PLAIN

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        if role != Role.CheckStateRole or self.ticks is None:
            return False
        self.ticks ^= {index.row()}
        self.dataChanged.emit(index, index)
        self.ticked.emit()
        return True


_ANSWERED_ROLES = {
    Role.DisplayRole,
    Role.ToolTipRole,
    Role.DecorationRole,
    Role.TextAlignmentRole,
    Role.CheckStateRole,
}
_PLAIN = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_TICKABLE = _PLAIN | Qt.ItemFlag.ItemIsUserCheckable
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def _alignment(column: Column[Any]) -> Qt.AlignmentFlag:
    return _RIGHT if column.right else _LEFT


class _KeyCaps(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        option.widget.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, option, painter, option.widget
        )
        if key := index.data():
            colours, side = theme().colours, option.fontMetrics.height() + 1
            top = option.rect.center().y() - side / 2
            cap = QRectF(option.rect.left() + 9.5, top, side, side)
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            for box, fill in ((cap.translated(0, 1.5), colours.border), (cap, colours.window)):
                painter.setBrush(QColor(fill))
                painter.drawRoundedRect(box, 4, 4)
            painter.setPen(QColor(colours.muted))
            painter.drawText(cap, Qt.AlignmentFlag.AlignCenter, key.upper())
            painter.restore()


class Table(QTableView, Generic[T]):
    chosen = Signal()
    """Another row became the current one."""
    opened = Signal()
    """By a double click or Enter."""

    def __init__(self, name: str, *columns: Column[T], bare: bool = False) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAccessibleName(name)
        self.source = Rows(columns)
        self.setModel(self.source)
        self.setProperty("bare", bare)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 11)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setVisible(any(column.heading for column in columns))
        for section, column in enumerate(columns):
            if column.is_key:
                self.setItemDelegateForColumn(section, _KeyCaps(self))
            if column.width is None:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
            else:
                header.resizeSection(section, column.width)
        self.selectionModel().currentRowChanged.connect(self.chosen)
        self.doubleClicked.connect(self.opened)

    @property
    def rows(self) -> Sequence[T]:
        return self.source.rows

    @property
    def current(self) -> T | None:
        index = self.currentIndex()
        return self.rows[index.row()] if index.isValid() else None

    def fill(self, rows: Sequence[T], at: int | None = None, ticks: set[int] | None = None) -> None:
        """Shows other rows, with row `at` as the current one. By default that does not move."""
        at = max(self.currentIndex().row(), 0) if at is None else at
        self.source.beginResetModel()
        self.source.rows, self.source.ticks = rows, ticks
        self.source.endResetModel()
        if rows and at >= 0:
            self.choose(at)
        else:
            self.chosen.emit()

    def choose(self, position: int) -> None:
        self.setCurrentIndex(self.source.index(min(position, len(self.rows) - 1), 0))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        first_cell = self.currentIndex().siblingAtColumn(0)
        if event.key() == Qt.Key.Key_Space and self.source.ticks is not None and self.rows:
            self.source.setData(first_cell, None, Role.CheckStateRole)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and first_cell.isValid():
            self.opened.emit()
        else:
            super().keyPressEvent(event)
