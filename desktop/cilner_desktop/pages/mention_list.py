"""The mentions of one form in their context, and the corrections that can be made to them."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import get_args

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction, QFont, QKeySequence, QPainter
from PySide6.QtWidgets import (
    QMenu,
    QPushButton,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from cilner.mentions import Correction, Mention, Record, confirm, reject, retype, surroundings
from cilner.rules import Action, Rule
from cilner.text import plural, split_passages
from cilner_desktop.state.edits import Place
from cilner_desktop.state.journal import Edit
from cilner_desktop.state.session import Session
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import (
    STRETCH,
    button,
    choice,
    column,
    literal,
    one_line,
    refill,
    row,
)
from cilner_desktop.widgets.selection_table import CutOnTheLeft, SelectionTable
from cilner_desktop.widgets.table import Column, Index, Table

RECORDS_KEPT = 100
Chosen = Callable[[], Sequence[Mention]]


class _MentionCell(QStyledItemDelegate):
    """As in the editor, a mark is filled and has a solid bar, and a guess has a thin line."""

    def __init__(self, table: Table[Mention], session: Session) -> None:
        super().__init__(table)
        self._table, self._session = table, session

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.displayAlignment = Qt.AlignmentFlag.AlignCenter
        if self._table.rows[index.row()].origin == "person":
            option.font.setWeight(QFont.Weight.DemiBold)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        mention, box = self._table.rows[index.row()], option.rect.adjusted(2, 3, -2, -3)
        colour = self._session.colours.get(mention.label, theme().colours.faint)
        is_mark = mention.origin == "person"
        painter.fillRect(box, theme().ink(colour, 0.25 * is_mark))
        box.setTop(box.bottom() - 2 * is_mark)
        painter.fillRect(box, theme().ink(colour, 1 if is_mark else 0.65))


class MentionList(QWidget):
    opened = Signal(Place)
    rule_wanted = Signal(Rule)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._record: Callable[[int], Record]
        self._record = lru_cache(RECORDS_KEPT)(session.project.mentions.record)
        self.table: SelectionTable[Mention] = SelectionTable(
            "Mentions",
            Column("Document", self._name_document, 110, tip=self._describe_document),
            Column("", lambda mention: self._context(mention)[0], right=True),
            Column("", lambda mention: one_line(mention.text), 120),
            Column("", lambda mention: self._context(mention)[1]),
            Column("Source", _describe_origin, 110),
        )
        self.table.setItemDelegateForColumn(1, CutOnTheLeft(self))
        self.table.setItemDelegateForColumn(2, _MentionCell(self.table, session))
        self.table.selectionModel().selectionChanged.connect(self._offer_actions)
        self.table.opened.connect(lambda: self._open(self.table.current))
        self.scope = choice("Mentions to correct")
        self.confirm = button("Confirm", lambda: self._confirm(self._in_scope()))
        self.reject = button("Reject", lambda: self._reject(self._in_scope()))
        self.retype, types = QPushButton("Retype"), QMenu(self)
        types.aboutToShow.connect(lambda: self._list_types(types, self._in_scope()))
        self.retype.setMenu(types)
        self.rule = button("Make a Rule…", lambda: self._want_rule("never", self.table.current))
        self.open = button("Open the Document", self.table.opened.emit)
        self._buttons = self.confirm, self.reject, self.retype, self.rule, self.open
        actions = row(self.scope, *self._buttons[:3], STRETCH, *self._buttons[3:])
        self.setLayout(column((self.table, 1), actions))
        self.offer_menu(self.table, self._selected)
        self._offer_actions()

    def fill(self, mentions: Sequence[Mention]) -> None:
        """Mentions that were listed before stay selected."""
        self._record = lru_cache(RECORDS_KEPT)(self._session.project.mentions.record)
        self.table.refill(mentions, key=lambda m: (m.entry_id, m.start, m.end))
        width = max((self._width_of(mention.text) for mention in mentions[:50]), default=0)
        self.table.setColumnWidth(2, min(width + 36, 260))
        self._offer_actions()

    def offer_menu(self, table: QTableView, chosen: Chosen) -> None:
        """Gives a table the corrections as a menu, and Delete."""
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(partial(self._pop_up, table, chosen))
        delete = QAction(table)
        delete.setShortcut(QKeySequence("Delete"))
        delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        delete.triggered.connect(lambda: self._reject(chosen()))
        table.addAction(delete)

    def _pop_up(self, table: QTableView, chosen: Chosen, point: QPoint) -> None:
        if not (mentions := chosen()):
            return
        menu, counted, first = QMenu(self), plural(len(mentions), "Mention"), mentions[0]
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(f"Confirm {counted}", partial(self._confirm, mentions))
        menu.addAction(f"Reject {counted}", partial(self._reject, mentions))
        self._list_types(menu.addMenu(f"Retype {counted} As"), mentions)
        menu.addSeparator()
        for action in get_args(Action):
            title = f"“{one_line(first.text, 40)}” Is {action.title()} {first.label}…"
            menu.addAction(literal(title), partial(self._want_rule, action, first))
        menu.addSeparator()
        menu.addAction("Open the Document", partial(self._open, first))
        menu.popup(table.viewport().mapToGlobal(point))

    def _list_types(self, menu: QMenu, mentions: Sequence[Mention]) -> None:
        menu.clear()
        present = {mention.label for mention in mentions}
        for name in (name for name in self._session.colours if name not in present):
            menu.addAction(literal(name), partial(self._retype, mentions, name))
        if menu.isEmpty():
            menu.addAction("No Other Type").setEnabled(False)

    def _selected(self) -> list[Mention]:
        return self.table.selected

    def _in_scope(self) -> Sequence[Mention]:
        return self.table.rows if self.scope.currentData() == "all" else self._selected()

    def _confirm(self, mentions: Sequence[Mention]) -> None:
        guesses = [mention for mention in mentions if mention.origin != "person"]
        self._correct("Confirm", "Confirmed", len(guesses), confirm(guesses))

    def _reject(self, mentions: Sequence[Mention]) -> None:
        self._correct("Reject", "Rejected", len(mentions), reject(mentions))

    def _retype(self, mentions: Sequence[Mention], name: str) -> None:
        self._correct("Retype", "Retyped", len(mentions), retype(mentions, name))

    def _correct(self, verb: str, done: str, count: int, corrections: list[Correction]) -> None:
        if corrections:
            edits = [Edit(each.document_id, each.marks, each.rejected) for each in corrections]
            self._session.edits.do(f"{verb} {plural(count, 'Mention')}", edits)
            self._session.announce(f"{done} {plural(count, 'mention')}. Undo takes that back.")
        elif self.table.rows:
            self._session.announce("No guess is among the chosen mentions.", "info")

    def _want_rule(self, action: Action, mention: Mention | None) -> None:
        if mention:
            self.rule_wanted.emit(Rule(action, mention.label, " ".join(mention.text.split())))

    def _open(self, mention: Mention | None) -> None:
        if mention:
            passages = split_passages(self._record(mention.entry_id).text)
            around = next((ends for ends in passages if mention.start < ends[1]), passages[-1])
            self.opened.emit(Place(mention.document_id, *around))

    def _offer_actions(self) -> None:
        total, selected = len(self.table.rows), len(self._selected())
        scopes = [(f"The {selected:,} selected", "selected"), (f"All {total:,} listed", "all")]
        refill(self.scope, scopes)
        for widget in (self.scope, *self._buttons):
            widget.setEnabled(total > 0)

    def _context(self, mention: Mention) -> list[str]:
        text = self._record(mention.entry_id).text
        return [one_line(side) for side in surroundings(text, mention.start, mention.end)]

    def _name_document(self, mention: Mention) -> str:
        own = self._record(mention.entry_id).id
        return f"cilner-{mention.document_id}" if own is None else one_line(str(own))

    def _describe_document(self, mention: Mention) -> str:
        meta = self._record(mention.entry_id).meta.items()
        lines = (one_line(f"{key}: {value}", 120) for key, value in meta)
        return "\n".join([self._name_document(mention), *lines])

    def _width_of(self, text: str) -> int:
        return self.fontMetrics().horizontalAdvance(one_line(text))


def _describe_origin(mention: Mention) -> str:
    if mention.origin == "model":
        return f"Guess, {mention.score:.2f}"
    return "✓ Marked" if mention.origin == "person" else "Rule"
