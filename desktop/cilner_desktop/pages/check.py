"""What `cilner check` finds, each in its place, where it can be mended."""

from cilner import Span
from cilner.check import TITLES, CheckReport, Finding, Kind
from cilner.messages import Message
from cilner_desktop.pages.occurrences import mark_every_occurrence
from cilner_desktop.pages.page import Page
from cilner_desktop.state.checking import check_project
from cilner_desktop.state.edits import Place
from cilner_desktop.state.jobs import Job
from cilner_desktop.state.journal import Edit
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Remedies,
    Vacancy,
    button,
    card,
    column,
    label,
    literal,
    one_line,
    panel,
    row,
    tab_bar,
)
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.table import Column, Table

MOST_CHARACTERS_SHOWN = 1000
# Each kind's tab, and what it means that there is none of it.
TABS: dict[Kind, tuple[str, str]] = {
    "damage": ("Damage", "The database and every version's files are as they were written."),
    "thin": ("Thin types", "Every type has enough marks to learn from, and some to be scored on."),
    "inconsistent": ("Inconsistent", "No phrase is marked in different ways."),
    "missed": ("Missed", "No phrase that is usually marked was passed over."),
    "conflict": ("Conflicts", "No two sources disagree about a span."),
    "overlap": ("Held-out overlap", "Training has seen none of the held-out text."),
}


class CheckPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.report: CheckReport | None = None
        self._job: Job | None = None
        self.tabs = tab_bar("Kind of finding", (title for title, _ in TABS.values()))
        self.tabs.currentChanged.connect(self._list)
        self.table: Table[Finding] = Table(
            "Findings",
            Column("Finding", _subject, tip=lambda finding: Message(finding.message).plain),
            Column("Type", lambda finding: finding.label, 130, colour=self._colour),
            Column("Document", lambda finding: finding.document_id, 96, right=True),
        )
        self.table.chosen.connect(self._show)
        self.table.opened.connect(self._open)
        self.editor = PassageEditor(session, "Passage", scale=1.3)
        self.editor.occurrences_wanted.connect(self.mark_every_occurrence)
        self.why = label(role="heading", wrap=True)
        self.mend = button("", self._mend, "primary")
        self.remedies = Remedies()
        self.again = button("Check Again", self.refresh)
        self._spare = panel(column(STRETCH))
        passage = card(self.why, (self.editor, 1), (self._spare, 1), margin=14)
        detail = column((passage, 1), row(STRETCH, self.remedies, self.mend), spacing=10)
        self.vacancy = Vacancy(panel(row((self.table, 1), (detail, 1), spacing=12)))
        about = "Damage, and marks that deserve a second look. The likeliest come first."
        tabs = row(self.tabs, STRETCH)
        self.arrange("Check", about, tabs, (self.vacancy, 1), tools=(self.again,))
        session.edits.changed.connect(self._outdate_unless_on_show)
        self.watch(session.versions_changed, session.documents_changed, session.types_changed)

    def refresh(self) -> None:
        if self.report is None:
            self.vacancy.explain("Checking…")
        # Behind the edits that are still being saved, so that it lists nothing just mended.
        self.session.writes.submit(lambda context: None, lambda _: self._start(), replaces=self)

    def mark_every_occurrence(self) -> None:
        mark_every_occurrence(self.session, self.editor)

    def _start(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = self.session.chore("Checking", check_project, self._take, on_end=self._end)

    def _end(self) -> None:
        if self.report is None and self._job not in self.session.chores:
            self.vacancy.explain("The check did not finish", "Check Again starts it anew.")

    def _take(self, report: CheckReport) -> None:
        is_first, self.report = self.report is None, report
        for index, (kind, (title, _)) in enumerate(TABS.items()):
            count = report.counts.get(kind)
            self.tabs.setTabText(index, title if count is None else f"{title} ({count:,})")
        if report.findings and (is_first or report.is_damaged):
            self.tabs.setCurrentIndex(list(TABS).index(report.findings[0].kind))
        self._list()

    def _list(self) -> None:
        if self.report is None:
            return
        kind = list(TABS)[self.tabs.currentIndex()]
        self.table.fill(self.report.of(kind), at=0)
        if self.table.rows:
            self.vacancy.fill()
        elif kind in self.report.counts:
            self.vacancy.explain(f"{TITLES[kind]}: none", TABS[kind][1])
        else:
            self.vacancy.explain("Not looked at", "The database is damaged.")

    def _show(self) -> None:
        finding, marking = self.table.current, self.editor.marking
        place = _around(finding) if finding else None
        marking.open(place)
        self.editor.setVisible(place is not None)
        self._spare.setVisible(place is None)
        self.why.setText(self.remedies.offer(finding.message if finding else ""))
        self.mend.setText(literal(_mending(finding)) if finding else "")
        self.mend.setVisible(bool(self.mend.text()))
        if finding and finding.place and marking.text:
            ends = finding.place.start - marking.start, finding.place.end - marking.start
            if item := next((i for i in marking.shown if i.span.key[:2] == ends), None):
                self.editor.pick(item)
            else:
                self.editor.choose(ends[0], min(ends[1], len(marking.text)))

    def _open(self) -> None:
        if self.editor.isVisible():
            self.editor.setFocus()
        elif self.remedies.buttons:
            self.remedies.buttons[0].click()

    def _mend(self) -> None:
        finding = self.table.current
        if finding and finding.place and finding.label and (place := _around(finding)):
            span = Span(finding.place.start, finding.place.end, finding.label)
            self.session.edits.do(f"Mark {span.label}", [Edit(place.document_id, (span,))], place)
            self.table.choose(self.table.currentIndex().row() + 1)

    def _outdate_unless_on_show(self) -> None:
        if not self.isVisible():
            self.outdate()

    def _colour(self, finding: Finding) -> str | None:
        return self.session.colours.get(finding.label or "")


def _subject(finding: Finding) -> str:
    return one_line(finding.words or Message(finding.message).plain)


def _mending(finding: Finding) -> str:
    return f"Mark as {finding.label}" if finding.kind in ("missed", "conflict") else ""


def _around(finding: Finding) -> Place | None:
    if not finding.place:
        return None
    document_id, start, end = finding.place
    end = min(end, start + MOST_CHARACTERS_SHOWN)
    return Place(document_id, start - len(finding.before), end + len(finding.after))
