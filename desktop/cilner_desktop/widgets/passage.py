"""A passage with its spans drawn on it."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QHelpEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from cilner_desktop.state.marking import Shown
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import tooltip
from cilner_desktop.widgets.typesetting import CAPTION_PADDING, Placed, Typeset

MARGIN = 6
SMALL = 1.05
SHRINKING = 0.9
UNKNOWN_TYPE = "#888888"
FILLS = {"mark": 0.3, "disputed": 0.14, "suggestion": 0.14, "guess": 0.0, "prediction": 0.3}

Range = tuple[int, int]


class PassageView(QAbstractScrollArea):
    """Shape tells the kinds apart: a mark's bar is solid, a suggestion's dashed, a guess's thin."""

    def __init__(self, name: str, scale: float = SMALL, *, steady: bool = False) -> None:
        """`scale` is the text's size if it fits, and it shrinks as far as `SMALL` if not.

        `steady` leaves room for labels under every line, so that new ones move no text.
        """
        super().__init__()
        self.setObjectName("passage")
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scale = self._fitted = scale
        self._steady = steady
        self._colours: Mapping[str, str] = {}
        self._typeset: Typeset | None = None
        self.text = ""
        self.items: Sequence[Shown] = ()
        self.selection: Range | None = None
        theme().changed.connect(self.viewport().update)

    @property
    def typeset(self) -> Typeset:
        if self._typeset is None:
            # Room for a scroll bar is always left, so that its coming does not re-break the lines.
            width = max(self.width() - 2 * MARGIN - 12, 40)
            while True:
                fonts = self._font(self._fitted), self._caption_font
                self._typeset = Typeset(self.text, self.items, *fonts, width, steady=self._steady)
                overflow = self._typeset.height + 2 * MARGIN - self.viewport().height()
                if overflow <= 0 or self._fitted <= SMALL:
                    break
                self._fitted = max(self._fitted * SHRINKING, SMALL)
            bar = self.verticalScrollBar()
            bar.setRange(0, max(round(overflow), 0))
            bar.setPageStep(self.viewport().height())
            bar.setSingleStep(20)
        return self._typeset

    def display(self, text: str, items: Sequence[Shown], colours: Mapping[str, str]) -> None:
        if text != self.text:
            self.selection, self._fitted = None, self._scale
            self.verticalScrollBar().setValue(0)
        self.text, self.items, self._colours, self._typeset = text, items, colours, None
        spans = (f"{text[i.span.start : i.span.end]}: {i.span.label}, {i.kind}" for i in items)
        self.setAccessibleDescription("\n".join([text, *spans]))
        self.viewport().update()

    def select(self, selection: Range | None) -> None:
        self.selection = selection
        self._reveal()
        self.viewport().update()

    def point_of(self, start: int, end: int) -> QPoint:
        """The middle of a range's first line, in the viewport."""
        return (self.typeset.boxes(start, end)[0].center() + self.origin).toPoint()

    def item_at(self, point: QPointF) -> Shown | None:
        """The span whose label is under a point of the viewport, or else the innermost there."""
        point, placed = point - self.origin, self.typeset.placed
        by_label = (p.item for p in placed if p.is_labelled_at(point))
        by_words = (p.item for p in placed if any(box.contains(point) for box in p.boxes))
        return next(by_label, None) or next(by_words, None)

    @property
    def origin(self) -> QPointF:
        return QPointF(MARGIN, MARGIN - self.verticalScrollBar().value())

    def sizeHint(self) -> QSize:
        return QSize(300, 110)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._typeset, self._fitted = None, self._scale
        self._reveal()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            item = self.item_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), tooltip(describe(item)) if item else "", self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        typeset, colours = self.typeset, theme().colours
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.origin)
            for placed in reversed(typeset.placed):
                self._paint_span(painter, placed)
            if self.selection:
                painter.setPen(QPen(QColor(colours.accent), 1.5))
                is_a_span = any(item.span.key[:2] == self.selection for item in self.items)
                painter.setBrush(theme().ink(colours.accent, 0 if is_a_span else 0.12))
                for box in typeset.boxes(*self.selection):
                    painter.drawRoundedRect(box.adjusted(-1.5, -0.5, 1.5, -0.5), 4, 4)
            painter.setPen(QColor(colours.text))
            typeset.layout.draw(painter, QPointF())

    def is_emphasised(self, item: Shown) -> bool:
        return False

    def _paint_span(self, painter: QPainter, placed: Placed) -> None:
        kind, colours = placed.item.kind, theme().colours
        colour = self._colours.get(placed.item.span.label, UNKNOWN_TYPE)
        for box in placed.boxes:
            painter.fillRect(box, theme().ink(colour, FILLS[kind]))
        is_faint = kind == "guess"
        pen = QPen(theme().ink(colour, 0.65 if is_faint else 1), 1.5 if is_faint else 3)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        if kind in ("suggestion", "disputed"):
            pen.setDashPattern([2, 1] if kind == "suggestion" else [1, 1])
        painter.setPen(pen)
        for bar in placed.bars:
            middle = bar.center().y()
            painter.drawLine(QPointF(bar.left(), middle), QPointF(bar.right(), middle))
        if not is_faint:
            # The tint ties a caption to its span where several stand side by side.
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme().ink(colour, 0.16))
            painter.drawRoundedRect(placed.caption_box, 3, 3)
        font = self._caption_font
        font.setWeight(QFont.Weight.Normal if is_faint else font.weight())
        painter.setFont(font)
        ink = colours.muted if placed.item.is_hint else colours.text
        painter.setPen(QColor(colours.accent if self.is_emphasised(placed.item) else ink))
        words = placed.caption_box.adjusted(0 if is_faint else CAPTION_PADDING, 0, 0, 0)
        painter.drawText(words, Qt.TextFlag.TextDontClip, placed.caption)

    def _reveal(self) -> None:
        boxes = self.typeset.boxes(*self.selection) if self.selection else []
        if boxes:
            bar, wanted = self.verticalScrollBar(), QRectF(boxes[0]).adjusted(0, 0, 0, 30)
            lowest = wanted.bottom() - self.viewport().height()
            bar.setValue(round(min(max(bar.value(), lowest), wanted.top())))

    @property
    def _caption_font(self) -> QFont:
        font = self._font(0.8)
        font.setWeight(QFont.Weight.DemiBold)
        return font

    def _font(self, scale: float) -> QFont:
        font = self.font()
        font.setPointSizeF(self.fontInfo().pointSizeF() * scale)
        return font


def describe(item: Shown) -> str:
    what = {
        "mark": "marked",
        "disputed": "marked by one source, and not by another",
        "suggestion": "suggested",
        "prediction": "found by the model",
        "guess": "the model's guess",
    }[item.kind]
    score = "" if item.span.score is None else f", score {item.span.score:.2f}"
    return f"{item.span.label}: {what}{score}"
