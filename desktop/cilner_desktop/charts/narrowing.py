"""A type's F1 and its interval, as more passages are checked."""

from collections.abc import Mapping, Sequence

import pyqtgraph as pg
from PySide6.QtCore import QPointF

from cilner.audit import USUAL_PASSAGES, Estimate
from cilner.drift import f1_within
from cilner.text import plural
from cilner_desktop.charts.chart import Chart, Spot
from cilner_desktop.charts.training import PERCENTS


class NarrowingChart(Chart):
    def __init__(self) -> None:
        super().__init__("F1 by passages checked")
        self._estimates: Sequence[Estimate] = ()
        self._waiting = 0

    def display(
        self, estimates: Sequence[Estimate], waiting: int, colours: Mapping[str, str]
    ) -> None:
        self._estimates, self._waiting, self.colours = estimates, waiting, colours
        self.redraw()

    def draw(self) -> None:
        xs = [estimate.passages for estimate in self._estimates]
        if xs:
            last = self._estimates[-1]
            ink = self.ink(last.label)
            low, high = ([100 * e.interval[side] for e in self._estimates] for side in (0, 1))
            edges = (pg.PlotCurveItem(xs, ys) for ys in (low, high))
            self.addItem(pg.FillBetweenItem(*edges, brush=self.ink(last.label, 0.25)))
            self.plot(xs, [100 * e.f1 for e in self._estimates], pen=self.pen(ink, width=2))
            self.plot([xs[-1]] * 2, [low[-1], high[-1]], pen=self.pen(ink, width=2))
            self.plot(xs[-1:], [100 * last.f1], symbol="o", symbolBrush=ink, symbolPen=None)
        for e in self._estimates:
            tip = f"F1 {f1_within(e.f1, e.interval)} on {plural(e.marks, 'mark')}"
            self.spots.append(Spot(QPointF(e.passages, 100 * e.f1), tip))
        end = max(xs, default=0) + self._waiting or USUAL_PASSAGES
        self.rule(list(PERCENTS), 0)
        self.label_ticks("left", PERCENTS)
        self.label_ticks("bottom", {0: "0", end / 2: "passages checked", end: f"{end:,}"})
        self.setRange(xRange=(-0.04 * end, 1.1 * end), yRange=(-4, 108), padding=0)
