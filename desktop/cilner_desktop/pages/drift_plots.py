"""The tabs of the drift page. Each fetches what its chart needs."""

from functools import partial
from typing import Any, ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from cilner import Progress
from cilner.drift import DriftReport
from cilner_desktop.charts.embedding_map import MapChart
from cilner_desktop.charts.matrix import MatrixChart
from cilner_desktop.charts.scores import BeforeAfterChart, HistoryChart
from cilner_desktop.charts.thresholds import Thresholds
from cilner_desktop.state.drifting import MapPoint, draw_map, read_lineage
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import Vacancy


class Plot(Vacancy):
    picked = Signal(object)
    """A function that gives the `Sentences` behind a click."""
    tab: ClassVar[str]
    legend: ClassVar[str]

    def __init__(self, session: Session, chart: Any, *, scrolls: bool = False) -> None:
        super().__init__(_scrolled(chart) if scrolls else chart, bare=True)
        self.session, self.chart = session, chart
        self.report: DriftReport | None = None
        chart.picked.connect(self.picked)

    def display(self, report: DriftReport) -> None:
        if report is not self.report:
            self.report = report
            self._draw(report)

    def _draw(self, report: DriftReport) -> None:
        self.chart.display(report)


class BeforeAfterPlot(Plot):
    tab = "Before and after"
    legend = "F1 with its 95% interval. Grey is before, and pale has too few marks to tell."

    def __init__(self, session: Session) -> None:
        super().__init__(session, BeforeAfterChart(), scrolls=True)

    def _draw(self, report: DriftReport) -> None:
        self.chart.display(report, self.session.colours)


class HistoryPlot(Plot):
    tab = "Across versions"
    legend = "Each version on the marks held out in its day, so a slope is no gain or loss."

    def __init__(self, session: Session) -> None:
        super().__init__(session, HistoryChart())

    def _draw(self, report: DriftReport) -> None:
        self.explain("Reading the versions…")
        self.session.reports.submit(
            partial(read_lineage, report.version),
            self._show,
            on_error=partial(self.explain, "The versions cannot be read"),
            replaces=self,
        )

    def _show(self, reports: list[DriftReport]) -> None:
        self.fill()
        self.chart.display(reports, self.session.colours)
        if not self.chart.spots:
            self.explain(
                "No held-out marks yet",
                "F1 is measured on them. Finish some held-out passages in Annotate, or import "
                "marked text to hold out, and update again.",
            )


class MatrixPlot(Plot):
    tab = "Where they went"
    legend = "Rows are before, columns after. Off the diagonal, an old type changed."

    def __init__(self, session: Session) -> None:
        super().__init__(session, MatrixChart(), scrolls=True)


class MapPlot(Plot):
    tab = "Map"
    legend = "Hollow is before, solid after. A line follows each type's centre."

    def __init__(self, session: Session) -> None:
        super().__init__(session, MapChart())

    def _draw(self, report: DriftReport) -> None:
        self._show_progress(Progress("Starting"))
        self.session.models.submit(
            partial(draw_map, report.version),
            partial(self._show, report),
            on_error=partial(self.explain, "The map cannot be drawn"),
            on_progress=self._show_progress,
            replaces=self,
        )

    def hideEvent(self, event: QHideEvent) -> None:
        # An unfinished map must not keep the editor waiting for its guesses.
        self.session.models.cancel(self)

    def showEvent(self, event: QShowEvent) -> None:
        if self.report and self.is_empty:
            self._draw(self.report)

    def _show_progress(self, progress: Progress) -> None:
        share = f", {progress.done / progress.total:.0%}" if progress.total else ""
        self.explain("Drawing the map…", progress.stage + share)

    def _show(self, report: DriftReport, points: list[MapPoint]) -> None:
        self.fill()
        self.chart.display(report, points, self.session.colours)
        if not points:
            self.explain("Too few entities for a map", "Mark some more, and update again.")


class ThresholdPlot(Plot):
    tab = "Thresholds"
    legend = "Slide to see the trade. Set makes a new version, with no training."

    def __init__(self, session: Session) -> None:
        super().__init__(session, Thresholds(session))


PLOTS = (BeforeAfterPlot, HistoryPlot, MatrixPlot, MapPlot, ThresholdPlot)


def _scrolled(chart: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setObjectName("passage")
    area.setAccessibleName(chart.accessibleName())
    area.setWidget(chart)
    return area
