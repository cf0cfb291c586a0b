"""What another threshold would do to a type's precision and recall."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from cilner.drift import DriftReport, points
from cilner_desktop.charts.chart import Chart, Spot
from cilner_desktop.charts.training import PERCENTS
from cilner_desktop.state.drifting import THRESHOLDS, Trade, trade_off
from cilner_desktop.state.session import Session
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import Line, Vacancy, choice, column, named, panel, refill, row


class TradeChart(Chart):
    def __init__(self) -> None:
        super().__init__("Precision and recall by threshold")
        self.trade: Trade | None = None
        self.marker = pg.InfiniteLine(0, 90)

    def draw(self) -> None:
        if not (trade := self.trade):
            return
        ends = {}
        for name, colour, style in (
            ("precision", "#0072B2", Qt.PenStyle.SolidLine),
            ("recall", "#D55E00", Qt.PenStyle.DashLine),
        ):
            values = {
                index: 100 * getattr(counts, name)
                for index, counts in enumerate(trade.counts)
                if name == "recall" or counts.right + counts.spurious
            }
            xs, ys = [THRESHOLDS[index] for index in values], list(values.values())
            self.plot(xs, ys, pen=pg.mkPen(theme().ink(colour), width=2, style=style))
            if values:
                ends[name] = xs[-1], ys[-1]
            self.spots += [
                Spot(QPointF(x, y), f"At {x:.2f}, {name} is {y:.1f}", index)
                for index, x, y in zip(values, xs, ys, strict=True)
            ]
        self.label_ends(ends, room=9)
        self.marker.setPen(theme().colours.text)
        self.addItem(self.marker)
        self.rule(list(PERCENTS), 0)
        self.label_ticks("left", PERCENTS)
        self.label_ticks("bottom", {share / 4: f"{share / 4:g}" for share in range(5)})
        self.setRange(xRange=(-0.02, 1.18), yRange=(-4, 108), padding=0)


class Thresholds(QWidget):
    picked = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._report: DriftReport | None = None
        self.type = choice("Type")
        self.type.currentIndexChanged.connect(self._measure)
        self.slider = named("Threshold", QSlider(Qt.Orientation.Horizontal))
        self.slider.setMaximum(len(THRESHOLDS) - 1)
        self.slider.valueChanged.connect(self._slide)
        self.readout = Line()
        self.chart = TradeChart()
        self.chart.picked.connect(self.slider.setValue)
        self._vacancy = Vacancy(panel(column(self.readout, (self.chart, 1), spacing=2)), bare=True)
        self.setLayout(column(row(self.type, (self.slider, 1), spacing=14), (self._vacancy, 1)))

    def display(self, report: DriftReport) -> None:
        self._report = report
        refill(self.type, [(name, name) for name in (*report.types, *report.new_types)])
        self._measure()

    def _measure(self) -> None:
        if (report := self._report) and (name := self.type.currentData()):
            self._session.reports.submit(
                lambda context: trade_off(context.project, report, name), self._show, replaces=self
            )

    def _show(self, trade: Trade) -> None:
        is_measured = any(counts.marks for counts in trade.counts)
        self.slider.setEnabled(is_measured)
        self.chart.trade = trade if is_measured else None
        self.chart.redraw()
        self._vacancy.fill()
        if not is_measured:
            self._vacancy.explain(
                f"No held-out marks of {trade.label}",
                "Precision and recall are measured on them. In Annotate, finish some held-out "
                "passages, and update again.",
            )
        nearest = min(THRESHOLDS, key=lambda threshold: abs(threshold - trade.threshold))
        self.slider.setValue(THRESHOLDS.index(nearest))
        self._slide()

    def _slide(self) -> None:
        if trade := self.chart.trade:
            threshold, counts = THRESHOLDS[self.slider.value()], trade.counts[self.slider.value()]
            self.chart.marker.setValue(threshold)
            self.readout.setText(
                f"At {threshold:.2f}: precision {points(counts.precision)}, recall "
                f"{points(counts.recall)}, F1 {points(counts.f1)}. "
                f"This version uses {trade.threshold:.2f}."
            )
            self.picked.emit(partial(trade.mistakes, threshold))
