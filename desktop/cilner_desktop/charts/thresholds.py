"""What another threshold would do to a type's precision and recall, and setting one."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from cilner import InputError
from cilner.drift import DriftReport, points
from cilner.messages import Message, Remedy
from cilner.text import plural
from cilner_desktop.charts.chart import Chart, Spot
from cilner_desktop.charts.training import PERCENTS
from cilner_desktop.state.session import Session
from cilner_desktop.state.trades import Trade
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import (
    Remedies,
    Vacancy,
    button,
    choice,
    column,
    label,
    named,
    panel,
    refill,
    row,
)

_AIMS = [
    (f"{measure.title()} at least {percent}", (measure, percent / 100))
    for measure, percents in (("precision", (70, 80, 90, 95)), ("recall", (60, 70, 80, 90)))
    for percent in percents
]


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
                index: 100 * share
                for index, point in enumerate(trade.points)
                if (share := getattr(point, name)) is not None
            }
            xs, ys = [trade.points[index].threshold for index in values], list(values.values())
            self.plot(xs, ys, pen=self.pen(theme().ink(colour), width=2, style=style))
            if values:
                ends[name] = xs[-1], ys[-1]
            self.spots += [
                Spot(QPointF(x, y), f"At {x:g}, {name} is {y:.1f}", index)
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
        self.slider.valueChanged.connect(self._slide)
        self.aim = choice("Aim", [("Aim at…", None), ("The best F1", "best"), *_AIMS])
        self.aim.activated.connect(self._aim)
        self.set = button("Set", self._set, tip="Makes a candidate at once. Nothing is trained.")
        self.readout = label(wrap=True)
        self.remedies = Remedies("link")
        self.chart = TradeChart()
        self.chart.picked.connect(self.slider.setValue)
        reading = column(row((self.readout, 1), self.remedies), (self.chart, 1), spacing=2)
        self._vacancy = Vacancy(panel(reading), bare=True)
        controls = row(self.type, (self.slider, 1), self.aim, self.set, spacing=10)
        self.setLayout(column(controls, (self._vacancy, 1)))

    def display(self, report: DriftReport) -> None:
        self._report = report
        scores = {name: new.score for name, new in report.new_types.items()}
        scores |= {name: drift.after for name, drift in report.types.items()}
        names = sorted(scores, key=lambda name: (not report.estimate(name), not scores[name]))
        refill(self.type, [(name, name) for name in names])
        self._measure()

    def _measure(self) -> None:
        if (report := self._report) and (name := self.type.currentData()):
            self.set.setEnabled(False)
            self._session.reports.submit(
                lambda context: Trade(context.project, report, name), self._show, replaces=self
            )

    def _show(self, trade: Trade) -> None:
        is_measured = bool(trade.points[0].marks)
        audit = Remedy("Check its quality", "audit", {"types": [trade.label]})
        self.slider.setEnabled(is_measured)
        self.aim.setVisible(is_measured and trade.curve is not None)
        self.remedies.offer("" if trade.curve else Message(audit))
        self.chart.trade = trade if is_measured else None
        self.chart.redraw()
        self._vacancy.fill()
        if not is_measured:
            self._vacancy.explain(
                f"No marks of {trade.label} to measure on",
                Message(audit, " to see precision and recall on the whole corpus."),
            )
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(trade.points) - 1)
            self.slider.setValue(trade.index(trade.threshold))
        self._slide()

    def _slide(self) -> None:
        if not (trade := self.chart.trade):
            return
        point = trade.points[self.slider.value()]
        self.chart.marker.setValue(point.threshold)
        self.set.setEnabled(point.threshold != trade.threshold)
        precision = "-" if point.precision is None else points(point.precision)
        basis = (
            f"on the whole corpus, by {plural(point.marks, 'audited mark')}"
            if trade.curve
            else f"on {plural(point.marks, 'held-out mark')}"
        )
        self.readout.setText(
            f"At {point.threshold:g}: precision {precision}, recall {points(point.recall)}, "
            f"F1 {points(point.f1)}, {basis}. This version uses {trade.threshold:g}."
        )
        self.picked.emit(partial(trade.mistakes, point.threshold))

    def _aim(self) -> None:
        aim, trade = self.aim.currentData(), self.chart.trade
        self.aim.setCurrentIndex(0)
        if aim and trade and (curve := trade.curve):
            try:
                point = curve.best() if aim == "best" else curve.at_least(*aim)
            except InputError as error:
                self._session.announce(error.message, "warning")
            else:
                self.slider.setValue(trade.index(point.threshold))

    def _set(self) -> None:
        if trade := self.chart.trade:
            wanted = {trade.label: trade.points[self.slider.value()].threshold}
            self._session.change(
                lambda project: project.audit.set_thresholds(wanted, version=trade.report.version),
                lambda made: self._session.announce(
                    f"Version {made.number} has that threshold. Accept it to put it in use."
                ),
            )
