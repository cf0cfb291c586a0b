"""What all plots share: the theme, plain-text labels, and parts that answer to the mouse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QToolTip

from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import tooltip

PIXELS_THAT_HIT_A_POINT = 12
LONGEST_LABEL = 170
SYMBOLS = ("o", "s", "t1", "d", "t", "p", "star")

pg.setConfigOptions(antialias=True)


@dataclass(frozen=True, slots=True)
class Spot:
    """An area or a point of a plot, in its own units."""

    where: QRectF | QPointF
    tip: str
    subject: object = None


class Chart(pg.PlotWidget):  # type: ignore[misc]
    """Subclasses keep their data, call `redraw` when it changes, and draw it in `draw`."""

    picked = Signal(object)

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(enableMenu=False, **options)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.spots: list[Spot] = []
        self.colours: Mapping[str, str] = {}
        self._titles: dict[str, str] = {}
        theme().changed.connect(self.redraw)

    def draw(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        colours = theme().colours
        self.plotItem.clear()
        self.spots = []
        self.setBackground(colours.card)
        for side in ("left", "bottom", "top"):
            axis = self.getAxis(side)
            axis.setPen(colours.line)
            axis.setTextPen(colours.muted)
            axis.setStyle(tickLength=0, tickTextOffset=6, maxTickLevel=0)
            axis.enableAutoSIPrefix(False)
            if side in self._titles:
                axis.setLabel(self._titles[side], color=colours.muted)
        self.draw()
        self.setAccessibleDescription("\n".join(spot.tip for spot in self.spots[:100]))

    def name_axes(self, **titles: str) -> None:
        """pyqtgraph reads these as HTML, so they must never hold a user's text."""
        self._titles = titles

    def ink(self, label: str, alpha: float = 1.0) -> QColor:
        return theme().ink(self.colours.get(label, theme().colours.faint), alpha)

    def pen(self, colour: QColor | str, width: float = 1, **style: Any) -> QPen:
        """pyqtgraph counts a pen's width in the screen's own pixels, whatever its scale."""
        pen: QPen = pg.mkPen(colour, width=width * self.devicePixelRatioF(), **style)
        return pen

    def write(
        self, text: str, x: float, y: float, anchor: tuple[float, float], colour: str | None = None
    ) -> Any:
        item = pg.TextItem(text, colour or theme().colours.text, anchor=anchor)
        item.setPos(x, y)
        self.addItem(item, ignoreBounds=True)
        return item

    def rule(self, values: Sequence[float], angle: int) -> None:
        for value in values:
            line = pg.InfiniteLine(value, angle, self.pen(theme().colours.line))
            line.setZValue(-10)
            self.addItem(line)

    def label_ticks(self, side: str, ticks: Mapping[Any, str]) -> None:
        short = {at: self.shorten(text) for at, text in ticks.items()}
        axis = self.getAxis(side)
        axis.setTicks([list(short.items())])
        if side == "left":
            widths = map(self.fontMetrics().horizontalAdvance, short.values())
            axis.setWidth(max(widths, default=0) + 14 + 20 * (side in self._titles))

    def label_ends(
        self, ends: Mapping[str, tuple[float, float]], room: float, lowest: float = 0
    ) -> None:
        """Names lines at their ends, at least `room` apart, so that colour need not tell."""
        rising = sorted(ends, key=lambda name: ends[name][1])
        heights = [ends[name][1] for name in rising]
        for index in reversed(range(len(heights) - 1)):
            heights[index] = min(heights[index], heights[index + 1] - room)
        for index, name in enumerate(rising):
            x, y = ends[name][0], max(heights[index], lowest + index * room)
            if name in self.colours:
                self.write("   ■", x, y, (0, 0.5), self.ink(name).name())
            self.write(
                f"{' ' * (8 if name in self.colours else 2)}{self.shorten(name)}", x, y, (0, 0.5)
            )

    def shorten(self, text: str) -> str:
        return str(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, LONGEST_LABEL))

    def point_of(self, spot: Spot) -> QPoint:
        middle = spot.where.center() if isinstance(spot.where, QRectF) else spot.where
        point: QPoint = self.mapFromScene(self.getViewBox().mapViewToScene(middle))
        return point

    def spot_at(self, point: QPoint) -> Spot | None:
        here = self.getViewBox().mapSceneToView(self.mapToScene(point))
        width, height = self.getViewBox().viewPixelSize()

        def pixels_away(spot: Spot) -> float:
            if isinstance(spot.where, QRectF):
                return 0 if spot.where.contains(here) else float("inf")
            gap = spot.where - here
            return float(abs(gap.x() / width) + abs(gap.y() / height))

        nearest = min(self.spots, key=pixels_away, default=None)
        return nearest if nearest and pixels_away(nearest) <= PIXELS_THAT_HIT_A_POINT else None

    def sizeHint(self) -> QSize:
        return QSize(300, 160)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (spot := self.spot_at(event.position().toPoint())) and spot.subject is not None:
            self.picked.emit(spot.subject)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        spot = self.spot_at(event.position().toPoint())
        shapes = Qt.CursorShape
        is_live = spot is not None and spot.subject is not None
        self.viewport().setCursor(shapes.PointingHandCursor if is_live else shapes.ArrowCursor)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            spot = self.spot_at(event.pos())
            QToolTip.showText(event.globalPos(), tooltip(spot.tip) if spot else "", self)
            return True
        return bool(super().viewportEvent(event))
