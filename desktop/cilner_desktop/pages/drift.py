"""What an update did: how good the new types are, and what became of the old ones."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget

from cilner.drift import DriftReport, judge, without_rules
from cilner.messages import Message
from cilner_desktop.pages.comparison import Comparison
from cilner_desktop.pages.drift_plots import PLOTS, Plot
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.version_actions import ACCEPTABLE, accept, describe, discard
from cilner_desktop.state.drifting import Sentences, sentences_of
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    Line,
    Notice,
    Vacancy,
    button,
    card,
    choice,
    column,
    label,
    one_line,
    panel,
    refill,
    row,
    tab_bar,
)
from cilner_desktop.widgets.dialog import tell

CHARACTERS_OF_VERDICT = 400


class DriftPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.report: DriftReport | None = None
        self._read_for: tuple[int, dict[str, str]] | None = None
        self._verdicts: list[str] = []
        self._built: dict[int, Plot] = {}
        self.version = choice("Version")
        self.version.currentIndexChanged.connect(self._read)
        self.accept = button(
            "Accept", lambda: accept(session, self.version.currentData()), "primary"
        )
        self.discard = button("Discard", lambda: discard(session, self.version.currentData()))
        self.export = button("Export…", lambda: self.go("Versions", "export"), "primary")
        self.quality = button(
            "Check Quality", lambda: self.go("Quality", self.version.currentData())
        )
        self.verdict = Notice()
        self.review = button(
            "Review Takeovers", lambda: self.go("Review", self.version.currentData()), "link"
        )
        self._more = button("Read All", self._show_verdicts, "link")
        self.verdict.contents.addLayout(column(self.review, self._more, spacing=0))
        self.comparison = Comparison(session)

        self._plots = QStackedWidget()
        self.tabs = tab_bar("Plot", (plot.tab for plot in PLOTS))
        self.tabs.currentChanged.connect(self._draw)
        self._legend = Line(role="muted")
        everything = button("All Changes", self._open_everything, "link")
        heading = row((self.comparison.title, 1), everything)
        listing = card(heading, (self.comparison.listing, 1), margin=8)
        plots = card(self.tabs, (self._plots, 1), self._legend, margin=8, spacing=4)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=12)
        splitter.addWidget(plots)
        splitter.addWidget(listing)
        splitter.setSizes([320, 180])
        across = QSplitter(childrenCollapsible=False, handleWidth=12)
        across.addWidget(splitter)
        across.addWidget(self.comparison)
        across.setCollapsible(1, True)
        across.setSizes([570, 490])
        self.vacancy = Vacancy(panel(column(self.verdict, (across, 1), spacing=12)))
        self.arrange(
            "Drift",
            "What the update did. Click a bar, cell or point for its sentences.",
            (self.vacancy, 1),
            tools=(self.version, self.quality, self.discard, self.accept, self.export),
        )
        self._newest: int | None = None
        self.watch(session.versions_changed, session.types_changed)

    @property
    def plot(self) -> Plot:
        """The one on show. Each is built when it is first wanted."""
        if (index := self.tabs.currentIndex()) not in self._built:
            plot = self._built[index] = PLOTS[index](self.session)
            plot.picked.connect(self._open)
            self._plots.addWidget(plot)
        return self._built[index]

    def refresh(self) -> None:
        versions = self.session.versions[::-1]
        newest = next((v.number for v in versions if v.status not in ("discarded", "pruned")), None)
        refill(
            self.version,
            [(describe(version), version.number) for version in versions],
            newest if newest != self._newest else None,
        )
        self._newest = newest
        self.version.setVisible(bool(versions))
        self._read()

    def present(self, subject: object) -> None:
        self.setFocus()
        if self.session.project.audit.types or (self.report and self.report.audit):
            # The audit may have gone on, which no signal tells.
            self._read_for = None
            self.outdate()
        if isinstance(subject, int):
            self.version.setCurrentIndex(self.version.findData(subject))

    def _read(self) -> None:
        number = self.version.currentData()
        status = next((v.status for v in self.session.versions if v.number == number), None)
        self.accept.setVisible(status in ACCEPTABLE)
        self.discard.setVisible(status == "candidate")
        self.export.setVisible(status == "accepted")
        self.quality.setVisible(status in ("accepted", "candidate", "earlier"))
        if number is None:
            self.vacancy.explain(
                "No version yet",
                "After an update, this page shows what changed, sentence by sentence.",
                ("Go to Update", partial(self.go, "Update")),
            )
            return
        if self._read_for == (wanted := (number, self.session.colours)):
            return
        self._read_for = wanted
        self.vacancy.explain("Reading the report…")
        self.session.reports.submit(
            lambda context: context.project.drift(number),
            self._show,
            on_error=partial(self.vacancy.explain, "The report cannot be read"),
            replaces=self,
        )

    def _show(self, report: DriftReport) -> None:
        self.report = report
        version = next(v for v in self.session.versions if v.number == report.version)
        verdict, own = judge(report), version.details.get("warnings", ())
        rules = [without_rules(report.rules)] if report.rules else []
        caveats = report.audit.notes if report.audit else rules
        said = [verdict.message, *report.warnings, *own, *report.notes, *caveats]
        self._verdicts = [Message(sentence).plain for sentence in said]
        # A long verdict must leave room for the warnings after it.
        warnings = " ".join(self._verdicts[1:])
        room = max(CHARACTERS_OF_VERDICT - len(warnings), CHARACTERS_OF_VERDICT // 2)
        head = one_line(self._verdicts[0], room)
        shown = f"{head} {one_line(warnings, CHARACTERS_OF_VERDICT - len(head))}".strip()
        self.verdict.say("warning" if own else verdict.tone, shown)
        self.verdict.remedies.offer(Message.joined(own))
        self._more.setVisible(len(" ".join(self._verdicts)) > CHARACTERS_OF_VERDICT)
        self.review.setVisible(not all(change.is_confirmed for change in report.takeovers))
        self.vacancy.fill()
        self._open_everything()
        self._draw()
        if self.isVisible() and not self.version.hasFocus():
            self.comparison.table.setFocus()

    def _draw(self) -> None:
        self._plots.setCurrentWidget(self.plot)
        self._legend.setText(self.plot.legend)
        if self.report:
            self.plot.display(self.report)

    def _show_verdicts(self) -> None:
        tell(self, "About this version", label("\n\n".join(self._verdicts), wrap=True))

    def _open(self, find: Callable[[], Sentences]) -> None:
        self.comparison.display(find())

    def _open_everything(self) -> None:
        if self.report:
            self.comparison.display(sentences_of(self.report, None))
