"""A table in which several rows can be selected, and which can change under the selection."""

from collections.abc import Callable, Hashable, Sequence
from itertools import groupby
from typing import TypeVar

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from cilner_desktop.widgets.table import Column, Index, Table

T = TypeVar("T")


class SelectionTable(Table[T]):
    def __init__(self, name: str, *columns: Column[T], several: bool = True) -> None:
        super().__init__(name, *columns)
        if several:
            self.setSelectionMode(Table.SelectionMode.ExtendedSelection)

    @property
    def selected(self) -> list[T]:
        selection = self.selectionModel().selection()
        ranges = map(selection.at, range(selection.count()))
        positions = {at for part in ranges for at in range(part.top(), part.bottom() + 1)}
        return [self.rows[at] for at in sorted(positions)]

    def refill(self, rows: Sequence[T], key: Callable[[T], Hashable]) -> None:
        """Shows newer rows. Those with the same `key` stay current and selected.

        If the current row has gone, the one that took its place is current.
        """
        current, scrolled = self.current, self.verticalScrollBar().value()
        selected = set(map(key, self.selected))
        positions = {key(row): at for at, row in enumerate(rows)} if self.rows else {}
        with QSignalBlocker(self):
            self.fill(rows, None if current is None else positions.get(key(current)))
            if kept := sorted(positions[each] for each in selected if each in positions):
                self._select(kept)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        self.chosen.emit()

    def _select(self, positions: Sequence[int]) -> None:
        selection, index, last = QItemSelection(), self.source.index, len(self.source.columns) - 1
        for _, run in groupby(enumerate(positions), lambda pair: pair[1] - pair[0]):
            adjacent = [position for _, position in run]
            selection.select(index(adjacent[0], 0), index(adjacent[-1], last))
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)


class CutOnTheLeft(QStyledItemDelegate):
    """For the words before a phrase, of which the last matter most."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideLeft
