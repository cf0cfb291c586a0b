"""The passage that is being marked: keys and the mouse in, actions on a `Marking` out."""

from functools import partial

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QMenu

from cilner.text import Word, words_touched
from cilner_desktop.state.marking import Marking, Shown
from cilner_desktop.state.session import Session
from cilner_desktop.theme import swatch
from cilner_desktop.widgets.basics import literal
from cilner_desktop.widgets.passage import SMALL, PassageView, Range

Key = Qt.Key
Held = Qt.KeyboardModifier


class PassageEditor(PassageView):
    pen_changed = Signal()
    occurrences_wanted = Signal()

    def __init__(self, session: Session, name: str, scale: float = SMALL) -> None:
        super().__init__(name, scale, steady=True)
        self._session = session
        self._words: list[Word] = []
        self._anchor: Range = (0, 0)
        self._tip: Range = (0, 0)
        self._pressed_at: QPointF | None = None
        self._is_dragging = self._is_unanchored = False
        self._pen: str | None = None
        self._place: object = None
        self.picked: Shown | None = None
        """The span that the selection began as."""
        self.marking = Marking(session, self)
        self.marking.changed.connect(self._show)
        self.marking.finishing.connect(self.keep_resized)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)

    @property
    def pen(self) -> str | None:
        """The type that the mouse marks with: the last one used."""
        names = [*self.marking.checking_for, *self._session.colours]
        return self._pen if self._pen in names else next(iter(names), None)

    def take_pen(self, label: str | None) -> None:
        self._pen = label
        self.pen_changed.emit()

    @property
    def target(self) -> Shown | None:
        """The span that accepting or rejecting would act on."""
        if self.picked or not self.selection:
            return self.picked
        start, end = self.selection
        around = [i for i in self.items if i.span.start <= start and end <= i.span.end]
        return min(around, key=lambda item: item.span.end - item.span.start, default=None)

    def pick(self, item: Shown) -> None:
        self.choose(item.span.start, item.span.end)
        self.picked = item

    def choose(self, start: int, end: int) -> None:
        touched = [self._words[i] for i in words_touched(self._words, start, end)] or [(start, end)]
        self._anchor, self._tip = (
            (start, min(touched[0][1], end)),
            (max(touched[-1][0], start), end),
        )
        self.picked, self._is_unanchored = None, True
        self.select((start, end))

    def mark(self, label: str) -> None:
        if self.selection:
            self.marking.mark(*self.selection, label, self.picked)
            self._pick_again(label)

    def keep_resized(self) -> None:
        """Saves the new ends of the chosen mark or suggestion. A guess needs accepting."""
        if self._is_resized and self.picked and self.picked.kind != "guess":
            self.mark(self.picked.span.label)

    def reject_all(self) -> None:
        self._select_from(None)
        self.marking.reject_all()

    def is_emphasised(self, item: Shown) -> bool:
        return item == self.picked

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in (Key.Key_Tab, Key.Key_Backtab)
        ):
            self.keep_resized()
            backwards = event.key() == Key.Key_Backtab or event.modifiers() & Held.ShiftModifier
            if event.modifiers() & (Held.ControlModifier | Held.MetaModifier) or not self.items:
                return self.focusNextPrevChild(not backwards)
            self._pick_next(-1 if backwards else 1)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, held, target = event.key(), event.modifiers(), self.target
        hotkeys = {key: name for name, key in self._session.hotkeys.items()}
        if key in _MOVES:
            if not held & (Held.ShiftModifier | Held.AltModifier):
                self.keep_resized()
            self._move(key, held)
        elif key == Key.Key_Escape:
            self._select_from(None)
        elif key == Key.Key_Space and target:
            self._accept(target)
        elif key in _DELETES and held & Held.ShiftModifier:
            self.reject_all()
        elif key in _DELETES and target:
            self._reject(target)
        elif (label := hotkeys.get(event.text().lower())) and not held & Held.ControlModifier:
            self.take_pen(label)
            self.mark(label)
        else:
            if key in _LEAVES:
                self.keep_resized()
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._words:
            self.keep_resized()
            self._pressed_at, self._is_dragging = event.position(), False
            if item := self.item_at(event.position()):
                self.pick(item)
            else:
                self._select_from(self._range_at(event.position(), exact=False))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is None:
            return
        moved = (event.position() - self._pressed_at).manhattanLength()
        self._is_dragging |= moved >= QApplication.startDragDistance() / 2
        if self._is_dragging:
            exact = bool(event.modifiers() & (Held.AltModifier | Held.ControlModifier))
            self._select_from(self._range_at(self._pressed_at, exact))
            self._extend_to(self._range_at(event.position(), exact))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None and self._is_dragging:
            self._mark_with_pen()
        self._pressed_at = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self._words:
            return
        item = self.item_at(event.position())
        if item and item.kind == "suggestion":
            self.marking.accept(item)
            self._select_from(None)
        elif not item or item.span.label != self.pen:
            self._select_from(self._range_at(event.position(), exact=False))
            self._mark_with_pen()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse and self._words:
            word = self._range_at(QPointF(event.pos()), exact=False)
            if item := self.item_at(QPointF(event.pos())):
                self.pick(item)
            elif not (self.selection and self.selection[0] <= word[0] < self.selection[1]):
                self._select_from(word)
        if not self.selection:
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if target := self.target:
            name = literal(target.span.label)
            if target.kind != "mark":
                menu.addAction(f"Accept {name}\tSpace", partial(self._accept, target))
            verb = "Reject" if target.is_hint else "Remove"
            menu.addAction(f"{verb} {name}\tDelete", partial(self._reject, target))
        if len(self.marking.suggestions) > 1:
            menu.addAction("Reject All Suggestions\tShift+Delete", self.reject_all)
        menu.addSeparator()
        hotkeys, in_hand = self._session.hotkeys, self.marking.checking_for
        for t in sorted(self._session.active_types, key=lambda t: t.name not in in_hand):
            text = f"Mark as {literal(t.name)}\t{hotkeys.get(t.name, '')}"
            menu.addAction(swatch(t.colour), text, partial(self.mark, t.name))
        menu.addSeparator()
        words = self.text[slice(*self.selection)]
        menu.addAction("Mark Every Occurrence…", self.occurrences_wanted.emit)
        menu.addAction("Copy", lambda: QApplication.clipboard().setText(words))
        menu.popup(event.globalPos())

    def _show(self) -> None:
        marking = self.marking
        if (marking.place, marking.text) != (self._place, self.text):
            self._place, self._words, self._pressed_at = marking.place, marking.tokens, None
            self._select_from(None)
        self.display(marking.text, marking.shown, self._session.colours)
        if self.picked not in marking.shown:
            self.picked = None

    @property
    def _is_resized(self) -> bool:
        return self.picked is not None and self.selection != self.picked.span.key[:2]

    def _accept(self, item: Shown) -> None:
        if self._is_resized:
            self.mark(item.span.label)
        else:
            self.marking.accept(item)
            self._pick_again(item.span.label)

    def _reject(self, item: Shown) -> None:
        """After a hint it moves on to the next of that kind, so never to a mark."""
        self.marking.reject(item)
        if item.is_hint:
            alike = [other for other in self.items if other.kind == item.kind]
            ahead = [other for other in alike if other.span.start >= item.span.start]
            if alike:
                self.pick((ahead or alike)[0])
            else:
                self._select_from(None)

    def _mark_with_pen(self) -> None:
        if self.pen:
            self.mark(self.pen)
            # Otherwise the next hotkey, meant to change the pen, would retype this mark.
            self._select_from(None)

    def _pick_again(self, label: str) -> None:
        wanted = (*(self.selection or ()), label)
        self.picked = next((item for item in self.items if item.span.key == wanted), None)

    def _pick_next(self, direction: int) -> None:
        """Guesses come last, since they seldom want a decision."""
        items = sorted(self.items, key=lambda item: item.kind == "guess")[::direction]
        if self.picked in items:
            self.pick(items[(items.index(self.picked) + 1) % len(items)])
            return
        start = self.selection[0] if self.selection else None
        ahead = (i for i in items if start is None or (i.span.start - start) * direction >= 0)
        self.pick(next(ahead, items[0]))

    def _select_from(self, anchor: Range | None) -> None:
        self._anchor = self._tip = anchor or (0, 0)
        self.picked = None
        self.select(anchor)

    def _extend_to(self, tip: Range) -> None:
        self._tip, self._is_unanchored = tip, False
        self.select((min(self._anchor[0], tip[0]), max(self._anchor[1], tip[1])))

    def _range_at(self, point: QPointF, exact: bool) -> Range:
        offset = self.typeset.offset_at(point - self.origin, on_character=not exact)
        return (offset, offset) if exact else self._words[self._word_at(offset)]

    def _word_at(self, offset: int) -> int:
        return min(words_touched(self._words, offset, offset + 1).start, len(self._words) - 1)

    def _move(self, key: int, held: Qt.KeyboardModifier) -> None:
        if not self._words:
            return
        direction, last = _MOVES[key], len(self._words) - 1
        is_sideways, extending = key in (Key.Key_Left, Key.Key_Right), held & Held.ShiftModifier
        if is_sideways and self.typeset.is_right_to_left:
            direction = -direction
        if extending and direction < 0 and self._is_unanchored:
            # A span that was chosen whole grows at the end that the first key points to.
            self._anchor, self._tip = self._tip, self._anchor
        if key in (Key.Key_Home, Key.Key_End):
            index = 0 if direction < 0 else last
        elif not self.selection:
            index = 0 if direction > 0 else last
        elif not is_sideways:
            index = self._word_at(self.typeset.offset_beside(self._tip[0], direction))
        elif held & Held.AltModifier:
            self._nudge(self.selection, direction, is_end=bool(extending))
            return
        else:
            touched = words_touched(self._words, *(self._tip if extending else self.selection))
            index = touched.stop if direction > 0 else touched.start - 1
        word = self._words[min(max(index, 0), last)]
        if extending and self.selection:
            self._extend_to(word)
        else:
            self._select_from(word)

    def _nudge(self, selection: Range, direction: int, is_end: bool) -> None:
        start, end = selection
        if is_end:
            end = self.typeset.step(end, direction)
        else:
            start = self.typeset.step(start, direction)
        if start < end:
            self._anchor = (start, start + 1)
            self._extend_to((end - 1, end))


_DELETES = (Key.Key_Delete, Key.Key_Backspace)
_LEAVES = (Key.Key_Return, Key.Key_Enter, Key.Key_PageDown, Key.Key_PageUp)
_MOVES: dict[int, int] = {
    **dict.fromkeys((Key.Key_Left, Key.Key_Up, Key.Key_Home), -1),
    **dict.fromkeys((Key.Key_Right, Key.Key_Down, Key.Key_End), 1),
}
