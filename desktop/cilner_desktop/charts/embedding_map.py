"""Entities on a plane, and how each type moved in an update."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF

from cilner.drift import DriftReport, fate, in_context
from cilner_desktop.charts.chart import SYMBOLS, Chart, Spot
from cilner_desktop.state.drifting import MapPoint, Sentences
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import one_line

NEIGHBOURS_OPENED = 30
# Where a type's name may stand, in order of choice: above its centre, below, and then further off.
ANCHORS = [(0.5, 1.3), (0.5, -0.3), (-0.15, 0.5), (1.15, 0.5), (0.5, 2.3), (0.5, -1.3)]


class MapChart(Chart):
    def __init__(self) -> None:
        super().__init__("Map of entities")
        self._report: DriftReport | None = None
        self._points: Sequence[MapPoint] = ()
        self._captions: list[Any] = []
        self.getViewBox().sigTransformChanged.connect(self._part_captions)
        self.hideAxis("left")
        self.hideAxis("bottom")

    def display(
        self, report: DriftReport, points: Sequence[MapPoint], colours: Mapping[str, str]
    ) -> None:
        self._report, self._points, self.colours = report, points, colours
        self.redraw()

    def draw(self) -> None:
        self._captions = []
        if not (self._report and self._points):
            return
        by_type = defaultdict(list)
        for point in self._points:
            by_type[point.change.label].append(point)
            words = one_line(in_context(point.change, 0)[1], 60)
            tip = f"{words}: {fate(point.change)}"
            self.spots.append(
                Spot(QPointF(*point.after), tip, partial(self._near, self._report, point))
            )
        for (name, points), symbol in zip(by_type.items(), cycle(SYMBOLS)):
            self._draw_type(name, points, symbol)
        places = np.array([p for point in self._points for p in (point.before, point.after) if p])
        low, high = places.min(axis=0), places.max(axis=0)
        self.setRange(xRange=(low[0], high[0]), yRange=(low[1], high[1]), padding=0.08)
        self._part_captions()

    def _draw_type(self, name: str, points: Sequence[MapPoint], symbol: str) -> None:
        text = theme().colours.text
        moved = [point for point in points if point.before]
        before = [point.before for point in points if point.before]
        style = {"symbol": symbol, "size": 8}
        if moved:
            outline = self.pen(self.ink(name, 0.35))
            self.addItem(pg.ScatterPlotItem(pos=before, pen=outline, brush=None, **style))
        after = [point.after for point in points]
        self.addItem(pg.ScatterPlotItem(pos=after, pen=None, brush=self.ink(name, 0.75), **style))
        centre = np.mean([point.after for point in moved] or after, axis=0)
        if moved:
            ends = np.array([np.mean(before, axis=0), centre])
            line = pg.PlotCurveItem(ends[:, 0], ends[:, 1], pen=self.pen(text, width=1.5))
            fills = [pg.mkBrush(theme().colours.card), pg.mkBrush(text)]
            for item in (line, pg.ScatterPlotItem(pos=ends, size=7, pen=text, brush=fills)):
                item.setZValue(5)
                self.addItem(item)
        caption = self.write(self.shorten(name), centre[0], centre[1], ANCHORS[0])
        caption.fill = pg.mkBrush(pg.mkColor(f"{theme().colours.card}b0"))
        caption.setZValue(4)
        self._captions.append(caption)

    def _part_captions(self) -> None:
        """Types that lie close together must not hide each other's names."""
        taken: list[QRectF] = []
        for caption in self._captions:
            centre = self.getViewBox().mapViewToScene(caption.pos())
            size = caption.textItem.boundingRect().size()
            boxes = {
                (x, y): QRectF(centre - QPointF(x * size.width(), y * size.height()), size)
                for x, y in ANCHORS
            }
            anchor = min(boxes, key=lambda at: sum(map(boxes[at].intersects, taken)))
            caption.setAnchor(anchor)
            taken.append(boxes[anchor])

    def _near(self, report: DriftReport, point: MapPoint) -> Sentences:
        def distance(other: MapPoint) -> tuple[bool, float]:
            return other is not point, float(np.hypot(*np.subtract(other.after, point.after)))

        nearest = sorted(self._points, key=distance)[:NEIGHBOURS_OPENED]
        return Sentences("This entity and its neighbours", report, [p.change for p in nearest])
