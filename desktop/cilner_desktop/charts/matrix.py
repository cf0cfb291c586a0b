"""Where the parent version's entities went."""

from collections import Counter
from functools import partial
from math import radians, sin

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from cilner.drift import DriftReport
from cilner_desktop.charts.chart import Chart, Spot
from cilner_desktop.state.drifting import Sentences, tabulate
from cilner_desktop.theme import theme

NO_ENTITY = "O (no entity)"
CELL_WIDTH, CELL_HEIGHT = 30, 20
SLANT = 38
ROOM_FOR_LEVEL_HEADINGS = 440


class _Headings(pg.AxisItem):  # type: ignore[misc]
    """Column names, which slant when they would not fit side by side."""

    names: tuple[str, ...] = ()
    slants = False

    def paint(self, painter: QPainter, *unused: object) -> None:
        metrics, width = painter.fontMetrics(), self.width() / max(len(self.names), 1)
        painter.setPen(QColor(theme().colours.muted))
        for column, name in enumerate(self.names):
            painter.save()
            painter.translate((column + 0.5) * width, self.height() - 6)
            painter.rotate(SLANT * self.slants)
            painter.drawText(QPointF(-metrics.horizontalAdvance(name) / (2 - self.slants), 0), name)
            painter.restore()

    def boundingRect(self) -> QRectF:
        return QRectF(-200, 0, self.width() + 200, self.height())


class MatrixChart(Chart):
    def __init__(self) -> None:
        super().__init__("Where entities went", axisItems={"top": _Headings("top")})
        self._report: DriftReport | None = None
        self.invertY(True)
        self.hideAxis("bottom")

    def display(self, report: DriftReport) -> None:
        self._report = report
        self.redraw()

    def draw(self) -> None:
        if not (report := self._report):
            return
        rows: list[str | None] = [*report.types, None]
        columns: list[str | None] = [*report.types, *report.new_types, None]
        cells = {key: c for key, c in tabulate(report).items() if key[0] in rows}
        totals: Counter[str | None] = Counter()
        for (before, _), changes in cells.items():
            totals[before] += len(changes)
        colours, fills = theme().colours, []
        for (before, after), changes in cells.items():
            x, y = columns.index(after), rows.index(before)
            is_expected = before == after or (before is None and after in report.new_types)
            alpha = 0.15 + 0.4 * (len(changes) / totals[before]) ** 0.5
            fills.append((x, y, theme().ink("#0072B2" if is_expected else "#E69F00", alpha)))
            self.write(f"{len(changes):,}", x, y, (0.5, 0.5), colours.text)
            title = f"{before or 'No entity'} → {after or 'no entity'}"
            subject = partial(Sentences, title, report, changes)
            self.spots.append(
                Spot(QRectF(x - 0.5, y - 0.5, 1, 1), f"{title}: {len(changes)}", subject)
            )
        if fills:
            xs, ys, brushes = map(list, zip(*fills, strict=True))
            squares = pg.BarGraphItem(
                x=xs, y=ys, width=1, height=1, brushes=brushes, pen=pg.mkPen(None)
            )
            squares.setZValue(-20)
            self.addItem(squares)
        self.rule([x + 0.5 for x in range(len(columns))], 90)
        self.rule([y - 0.5 for y in range(len(rows) + 1)], 0)
        self.label_ticks("left", {y: name or NO_ENTITY for y, name in enumerate(rows)})
        self._head([self.shorten(name or "O") for name in columns], len(rows))
        self.setRange(
            xRange=(-0.5, len(columns) - 0.5), yRange=(-0.5, len(rows) - 0.5), padding=0.002
        )

    def _head(self, names: list[str], rows: int) -> None:
        headings = self.getAxis("top")
        headings.names = tuple(names)
        longest = max(map(self.fontMetrics().horizontalAdvance, names))
        headings.slants = longest * len(names) > ROOM_FOR_LEVEL_HEADINGS
        height = 24 + round(longest * sin(radians(SLANT))) * headings.slants
        headings.setHeight(height)
        headings.update()
        width = int(self.getAxis("left").width()) + len(names) * (
            CELL_WIDTH if headings.slants else longest + 6
        )
        self.setMinimumSize(width, height + CELL_HEIGHT * rows)
