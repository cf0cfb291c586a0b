"""What an update did to the old types."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSplitter, QStackedWidget, QTabBar, QWidget

from cilner.drift.report import DriftReport
from cilner.drift.wording import points
from cilner_desktop.charts.embedding_map import MapChart
from cilner_desktop.charts.matrix import MatrixChart
from cilner_desktop.charts.scores import BeforeAfterChart, HistoryChart
from cilner_desktop.charts.thresholds import Thresholds
from cilner_desktop.pages.comparison import Comparison
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.version_actions import accept, describe, discard
from cilner_desktop.state.drifting import MapPoint, Sentences, draw_map, read_lineage, sentences_of
from cilner_desktop.state.session import Session, Tone
from cilner_desktop.widgets.basics import (
    Line,
    Notice,
    Vacancy,
    button,
    card,
    choice,
    column,
    one_line,
    panel,
    plural,
    refill,
    row,
    tooltip,
)

PLOTS = {
    "Before and after": "Held-out F1: grey before, colour after, with a 95% interval.",
    "Across versions": "Held-out F1 of each type, in this version and those that it grew from.",
    "Where they went": "Rows are before, columns after. Orange cells changed.",
    "Map": "Hollow is before, solid after. A line follows each type's centre.",
    "Thresholds": "Slide to see the trade. The version itself does not change.",
}


class DriftPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.report: DriftReport | None = None
        self._drawn: set[int] = set()
        self.version = choice("Version")
        self.version.currentIndexChanged.connect(self._read)
        self.accept = button(
            "Accept", lambda: accept(session, self.version.currentData()), "primary"
        )
        self.discard = button("Discard", lambda: discard(session, self.version.currentData()))
        self.export = button("Export…", lambda: self.go("Versions", "export"), "primary")
        self.verdict = Notice()
        self.comparison = Comparison(session)

        self.bars, self.history = BeforeAfterChart(), HistoryChart()
        self.matrix, self.map, self.thresholds = MatrixChart(), MapChart(), Thresholds(session)
        self._history, self._map = Vacancy(self.history, bare=True), Vacancy(self.map, bare=True)
        for plot in (self.bars, self.history, self.matrix, self.map, self.thresholds):
            plot.picked.connect(self._open)
        self._plots = QStackedWidget()
        scrolled = _scrolled(self.bars), _scrolled(self.matrix)
        for holder in (scrolled[0], self._history, scrolled[1], self._map, self.thresholds):
            self._plots.addWidget(holder)
        self.tabs = QTabBar(drawBase=False, expanding=False, accessibleName="Plot")
        for title in PLOTS:
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._draw)
        self._legend = Line(role="muted")
        everything = button("All Changes", self._open_everything, "link")
        heading = row((self.comparison.title, 1), everything)
        listing = card(heading, (self.comparison.listing, 1), margin=8)
        plots = card(self.tabs, (self._plots, 1), self._legend, margin=8, spacing=4)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=12)
        splitter.addWidget(panel(row((plots, 2), (listing, 1), spacing=12)))
        splitter.addWidget(self.comparison)
        splitter.setSizes([350, 160])
        self.vacancy = Vacancy(panel(column(self.verdict, (splitter, 1), spacing=12)))
        self.arrange(
            "Drift",
            "What happened to the old types. Click a bar, cell or point for its sentences.",
            (self.vacancy, 1),
            tools=(self.version, self.discard, self.accept, self.export),
        )
        self._newest: int | None = None
        self.watch(session.versions_changed, session.types_changed)

    def refresh(self) -> None:
        versions = self.session.versions[::-1]
        newest = next((v.number for v in versions if v.status != "discarded"), None)
        refill(
            self.version,
            [(describe(version), version.number) for version in versions],
            newest if newest != self._newest else None,
        )
        self._newest = newest
        self.version.setVisible(bool(versions))
        self._read()

    def present(self, subject: object) -> None:
        if isinstance(subject, int):
            self.version.setCurrentIndex(self.version.findData(subject))

    def _read(self) -> None:
        number = self.version.currentData()
        status = next((v.status for v in self.session.versions if v.number == number), None)
        self.accept.setVisible(status not in (None, "accepted"))
        self.discard.setVisible(status == "candidate")
        self.export.setVisible(status == "accepted")
        if number is None:
            self.vacancy.explain(
                "No version yet",
                "After an update, this page shows what changed, sentence by sentence.",
                ("Go to Update", partial(self.go, "Update")),
            )
            return
        if not self.report or self.report.version != number:
            self.vacancy.explain("Reading the report…")
        self.session.reports.submit(
            lambda desk: desk.project.drift(number),
            self._show,
            on_error=partial(self.vacancy.explain, "The report cannot be read"),
            replaces=self,
        )

    def _show(self, report: DriftReport) -> None:
        self.report, self._drawn = report, set()
        version = next(v for v in self.session.versions if v.number == report.version)
        tone, verdict = _judge(report)
        warnings = version.details.get("warnings", [])
        everything = " ".join([verdict, *warnings])
        self.verdict.say("warning" if warnings else tone, one_line(everything, 330))
        self.verdict.setToolTip(tooltip("\n\n".join([verdict, *warnings])))
        self.vacancy.fill()
        self._open_everything()
        self._draw()

    def _draw(self) -> None:
        index, report, session = self.tabs.currentIndex(), self.report, self.session
        self._plots.setCurrentIndex(index)
        self._legend.setText(list(PLOTS.values())[index])
        if report is None or index in self._drawn:
            return
        self._drawn.add(index)
        shown = self._plots.currentWidget()
        if shown is self._history:
            self._history.explain("Reading the versions…")
            work = partial(read_lineage, report.version)
            session.reports.submit(work, self._show_history, replaces=self.history)
        elif shown is self._map:
            self._map.explain("Loading both versions to draw the map…")
            session.models.submit(
                partial(draw_map, report.version),
                partial(self._show_map, report),
                on_error=partial(self._map.explain, "The map cannot be drawn"),
                replaces=self.map,
            )
        elif shown is self.thresholds:
            self.thresholds.display(report)
        elif shown.isAncestorOf(self.matrix):
            self.matrix.display(report)
        else:
            self.bars.display(report, session.colours)

    def _show_history(self, reports: list[DriftReport]) -> None:
        self._history.fill()
        self.history.display(reports, self.session.colours)
        if not self.history.spots:
            self._history.explain(
                "No held-out marks yet",
                "F1 is measured on them. Finish some held-out passages in Annotate, or import "
                "marked text to hold out, and update again.",
            )

    def _show_map(self, report: DriftReport, points: list[MapPoint]) -> None:
        self._map.fill()
        self.map.display(report, points, self.session.colours)
        if not points:
            self._map.explain("Too few entities for a map", "Mark some more, and update again.")

    def _open(self, find: Callable[[], Sentences]) -> None:
        self.comparison.display(find())

    def _open_everything(self) -> None:
        if self.report:
            self.comparison.display(sentences_of(self.report, None))


def _judge(report: DriftReport) -> tuple[Tone, str]:
    overall = report.overall
    if report.parent is None:
        return "info", "This is a first version, so it has no old types that could drift."
    if overall.before and overall.after:
        before, after = points(overall.before.counts.f1), points(overall.after.counts.f1)
        course = f"stayed at {after}" if before == after else f"went from {before} to {after}"
        marks = plural(overall.after.counts.marks, "held-out mark")
        summary = f"The old types' F1 {course}, on {marks}."
    elif overall.agreement is not None:
        summary = (
            f"Agreement with version {report.parent} on the old types is "
            f"{points(overall.agreement)}. There are no held-out marks to measure F1 on."
        )
    else:
        return "info", "Drift was not measured: neither version finds an old type in the sample."
    if report.warnings:
        return "warning", " ".join([summary, *report.warnings])
    return "good", f"{summary} No type drifted past the limit."


def _scrolled(plot: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, objectName="passage", frameShape=QFrame.Shape.NoFrame)
    area.setAccessibleName(plot.accessibleName())
    area.setWidget(plot)
    return area
