"""A bar for each of a type's leading forms."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pyqtgraph as pg
from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from cilner.documents import PALETTE
from cilner.mentions import Form
from cilner.text import plural
from cilner_desktop.charts.chart import Chart, Spot
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import one_line

BARS = 10
VALUES_TOLD_APART = 5
NO_VALUE = "(none)"

Splits = Mapping[str, Mapping[str, int]]
"""By a form's key, how many of its mentions have each value in a column of meta."""


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.entries: Sequence[tuple[str, QColor]] = ()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, left = self.fontMetrics(), 0
        with QPainter(self) as painter:
            painter.setPen(QColor(theme().colours.muted))
            for at, (name, colour) in enumerate(self.entries):
                room = (self.width() - left) // (len(self.entries) - at) - 26
                text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, room)
                painter.fillRect(left, self.height() // 2 - 5, 10, 10, colour)
                area = QRect(left + 14, 0, room + 2, self.height())
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
                left += metrics.horizontalAdvance(text) + 26


class FormBars(Chart):
    """Each bar is divided into marks and guesses, or else by a column of meta."""

    def __init__(self) -> None:
        super().__init__("Mentions of each form")
        self.legend = Legend()
        self._forms: Sequence[Form] = ()
        self._splits: Splits | None = None
        self.hideAxis("bottom")
        self.invertY(True)

    def display(
        self, forms: Sequence[Form], splits: Splits | None, colours: Mapping[str, str]
    ) -> None:
        self._forms, self._splits, self.colours = forms[:BARS], splits, colours
        self.redraw()

    def draw(self) -> None:
        series = self._series() if self._forms else []
        self.legend.entries = [(name, colour) for name, colour, _ in series]
        self.legend.update()
        lefts = [0] * len(self._forms)
        for name, colour, counts in series:
            rows = range(len(counts))
            self.addItem(
                pg.BarGraphItem(
                    x0=lefts, y=rows, width=counts, height=0.7, brush=colour, pen=pg.mkPen(None)
                )
            )
            for at, (form, count) in enumerate(zip(self._forms, counts, strict=True)):
                tip = f"{one_line(form.text)}, {name}: {plural(count, 'mention')}"
                if count:
                    self.spots.append(Spot(QRectF(lefts[at], at - 0.5, count, 1), tip, form))
            lefts = [left + count for left, count in zip(lefts, counts, strict=True)]
        for at, form in enumerate(self._forms):
            self.write(f"{form.mentions:,}", form.mentions, at, (0, 0.5), theme().colours.muted)
        self.label_ticks("left", {at: one_line(form.text) for at, form in enumerate(self._forms)})
        self.setXRange(0, 1.16 * max(lefts, default=1), padding=0)
        self.setYRange(-0.5, BARS - 0.5, padding=0)

    def _series(self) -> list[tuple[str, QColor, list[int]]]:
        forms, label = self._forms, self._forms[0].label
        if self._splits is None:
            return [
                ("Marked by a person", self.ink(label), [form.marked for form in forms]),
                ("Guessed", self.ink(label, 0.35), [f.mentions - f.marked for f in forms]),
            ]
        splits = [Counter(self._splits.get(form.key, {})) for form in forms]
        values = [value for value, _ in sum(splits, Counter[str]()).most_common(VALUES_TOLD_APART)]
        series = [
            (one_line(value) or NO_VALUE, theme().ink(colour), [split[value] for split in splits])
            for value, colour in zip(values, PALETTE, strict=False)
        ]
        others = [split.total() - sum(split[value] for value in values) for split in splits]
        return (
            [*series, ("others", QColor(theme().colours.faint), others)] if any(others) else series
        )
