"""How good each type is on the whole corpus, and the passages that tell."""

from functools import partial

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox

from cilner.audit import USUAL_PASSAGES, Estimate, Release
from cilner.drift import change_cells, estimate_cells
from cilner.messages import Message, Remedy
from cilner.text import plural
from cilner_desktop.charts.narrowing import NarrowingChart
from cilner_desktop.pages.audit_passages import AuditPassages
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.version_actions import describe
from cilner_desktop.state.auditing import Auditing
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Line,
    Notice,
    Remedies,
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
)
from cilner_desktop.widgets.dialog import ask
from cilner_desktop.widgets.table import Column, Table

MOST_ROWS = 5
FEWEST_TO_DRAW = 20
WIDTHS = {"±15": 0.3, "±10": 0.2, "±5": 0.1}


class QualityPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.auditing = Auditing(session, self)
        self._ticked: set[str] | None = None
        self._newest: int | None = None
        self.version = choice("Version")
        self.compare = QCheckBox("Compare with its parent")
        self.release = button("Release…", self._ask_to_release, tip="Let updates learn the audit")
        self.notes = Notice()
        self.types: Table[str] = Table(
            "Types to audit",
            Column("Type", lambda name: name, 170, colour=lambda name: session.colours.get(name)),
            Column("F1 (95%)", partial(self._cell, 2), 125, right=True),
            Column("Precision", partial(self._cell, 0), 80, right=True),
            Column("Recall", partial(self._cell, 1), 65, right=True),
            Column("Marks", partial(self._cell, 3), 65, right=True),
            Column("What to do next", lambda name: self._advice(name).plain),
        )
        self.passages = AuditPassages(session)
        self.work = Vacancy(self.passages)
        self._chosen, self._summary = Line(role="heading"), label(wrap=True)
        self.chart = NarrowingChart()
        self.width_wanted = choice("Width of the interval", WIDTHS.items())
        self.width_wanted.setCurrentIndex(1)
        self.needed = label(wrap=True)
        self.next_step = Remedies()
        side = card(
            self._chosen,
            (self.chart, 1),
            self._summary,
            row(self.width_wanted, (self.needed, 1)),
            row(self.next_step, STRETCH),
        )
        side.setFixedWidth(330)
        below = row((self.work, 1), side, spacing=12)
        self.vacancy = Vacancy(panel(column(self.notes, self.types, (below, 1), spacing=12)))
        self.arrange(
            "Quality",
            "How good each type is on your whole corpus, from a few passages that you check.",
            (self.vacancy, 1),
            tools=(self.compare, self.version, self.release),
        )
        self._connect()

    def _connect(self) -> None:
        session, auditing = self.session, self.auditing
        auditing.loaded.connect(self._serve)
        auditing.estimated.connect(self._show_estimates)
        auditing.interrupted.connect(self._show_work)
        self.version.currentIndexChanged.connect(self._choose_version)
        self.compare.clicked.connect(self._load)
        self.types.source.ticked.connect(self._choose_types)
        self.types.chosen.connect(self._show_chosen)
        self.types.clicked.connect(self._take_keys)
        self.width_wanted.currentIndexChanged.connect(self._show_chosen)
        self.width_wanted.currentIndexChanged.connect(self._show_work)
        self.passages.moved.connect(self._show_work)
        session.edits.saved.connect(lambda: auditing.estimate() if self.isVisible() else None)
        self.watch(session.versions_changed, session.types_changed, session.documents_changed)

    def refresh(self) -> None:
        kept = [v for v in self.session.versions[::-1] if v.status not in ("discarded", "pruned")]
        newest = kept[0].number if kept else None
        is_new, self._newest = newest != self._newest, newest
        refill(self.version, [(describe(v), v.number) for v in kept], newest if is_new else None)
        self.version.setVisible(bool(kept))
        (self._choose_version if is_new else self._load)()

    def present(self, subject: object) -> None:
        """The subject is a version's number, or the types to audit."""
        if isinstance(subject, list):
            self._ticked = set(subject)
        self.outdate()
        if isinstance(subject, int):
            self._catch_up()
            self.version.setCurrentIndex(max(self.version.findData(subject), 0))

    def hideEvent(self, event: QHideEvent) -> None:
        # Reading the corpus must not keep the editor waiting for its guesses.
        if not event.spontaneous():
            self.auditing.stop()

    def _choose_version(self) -> None:
        number = self.version.currentData()
        self.compare.setChecked(
            any(v.number == number and v.status == "candidate" for v in self.session.versions)
        )
        self._load()

    def _load(self) -> None:
        versions = {v.number: v for v in self.session.versions if v.status != "pruned"}
        version = versions.get(self.version.currentData())
        parent = version and versions.get(version.parent or 0)
        self.compare.setVisible(parent is not None)
        if version:
            against = parent.number if parent and self.compare.isChecked() else None
            self.auditing.load(version.number, against)
        else:
            self.release.hide()
            self.vacancy.explain(
                "No version yet",
                "After an update, this page tells how good each type is on all of your text.",
                ("Go to Update", partial(self.go, "Update")),
            )

    def _choose_types(self) -> None:
        self._ticked = {self.types.rows[at] for at in self.types.source.ticks or ()}
        self._serve()

    def _serve(self) -> None:
        if not (state := self.auditing.state):
            return
        names = list(state.report.advice)
        if self._ticked is None:
            self._ticked = set(state.usual_types)
        ticked, current = self._ticked, self.types.current
        if {*names} != {*self.types.rows}:
            names.sort(key=lambda name: name not in ticked)
        else:
            names = list(self.types.rows)
        ticks = {at for at, name in enumerate(names) if name in ticked}
        at = names.index(current) if current in ticked & {*names} else min(ticks, default=0)
        self.types.fill(names, at, ticks)
        rows = min(len(names), MOST_ROWS) * self.types.verticalHeader().defaultSectionSize()
        self.types.setFixedHeight(rows + self.types.horizontalHeader().sizeHint().height() + 4)
        self.passages.offer([p for p in state.waiting if not ticked.isdisjoint(p.types)])
        self._take_keys()

    def _take_keys(self) -> None:
        if self.isVisible() and not self.version.hasFocus():
            (self.work.button if self.work.is_empty else self.passages.editor).setFocus()

    def _show_estimates(self) -> None:
        if state := self.auditing.state:
            self.notes.say("info", Message.joined(state.report.notes))
            self.release.setVisible(bool(state.report.types or state.waiting))
            self.types.viewport().update()
            self._show_chosen()
            self._show_work()

    def _show_work(self) -> None:
        auditing = self.auditing
        if auditing.state:
            self.vacancy.fill()
        explain = (self.work if auditing.state else self.vacancy).explain
        if progress := auditing.progress:
            share = f" {progress.done / progress.total:.0%}" if progress.total else ""
            about = "A version reads it once. You may leave this page: it resumes where it stopped."
            if progress.total or not self.passages.current or not auditing.state:
                explain(f"Reading the corpus…{share}", about)
        elif auditing.problem:
            explain("The audit cannot go on", auditing.problem, ("Try Again", self._load))
        elif self.passages.current:
            self.work.fill()
        elif auditing.state:
            # The button takes no keys, or one Enter too many would draw more passages.
            if self.passages.editor.hasFocus():
                self.setFocus()
            self._offer_to_draw()

    def _offer_to_draw(self) -> None:
        names = [name for name in self.types.rows if name in (self._ticked or ())]
        estimates = [estimate for name in names if (estimate := self._estimate(name))]
        count, title = USUAL_PASSAGES, f"Check the quality of {one_line(', '.join(names), 60)}"
        if len(estimates) == len(names):
            needed = (e.passages_for(self.width_wanted.currentData()) for e in estimates)
            count = min(max(FEWEST_TO_DRAW, *needed, 0), USUAL_PASSAGES)
            title = "Every drawn passage is checked"
        if not names:
            self.work.explain("Tick the types to audit")
        elif len(estimates) == len(names) and not any(e.unchecked for e in estimates):
            self.work.explain("The whole corpus is checked", "These scores are exact.")
        else:
            self.work.explain(
                title,
                "Passages are drawn where a check tells most. Mark them as you would any text. "
                "They are kept from training, and will score later versions too.",
                (f"Draw {plural(count, 'Passage')}", partial(self.auditing.draw, names, count)),
            )

    def _show_chosen(self) -> None:
        name, state = self.types.current, self.auditing.state
        if not (name and state):
            return
        estimate = self._estimate(name)
        waiting = sum(name in passage.types for passage in state.waiting)
        history = list(self.auditing.history[name].values()) if estimate else []
        self.chart.display(history, waiting, self.session.colours)
        self._chosen.setText(f"{name}: F1 {self._cell(2, name) or 'not known yet'}")
        parts = Message(self._advice(name)).parts
        elsewhere = (p for p in parts if isinstance(p, Remedy) and p.command != "audit")
        self.next_step.offer(Message(*elsewhere))
        for widget in (self._summary, self.width_wanted, self.needed):
            widget.setVisible(estimate is not None)
        if estimate:
            self._summary.setText(_summarise(estimate, state.report.against))
            more = estimate.passages_for(self.width_wanted.currentData())
            self.needed.setText(f"needs about {more:,} more passages" if more else "is reached")

    def _ask_to_release(self) -> None:
        def confirm(release: Release) -> None:
            work = partial(self.session.change, lambda project: project.audit.release(), done)
            ask(self, "Give the audit's text to training?", release.cost, "Release", work)

        def done(release: Release) -> None:
            self.session.announce(f"{plural(release.marks, 'mark')} released for the next update.")
            self.outdate()

        self.session.change(lambda project: project.audit.release(dry_run=True), confirm)

    def _estimate(self, name: str) -> Estimate | None:
        return self.auditing.state.report.types.get(name) if self.auditing.state else None

    def _cell(self, index: int, name: str) -> str:
        return estimate_cells(estimate)[index] if (estimate := self._estimate(name)) else ""

    def _advice(self, name: str) -> Message:
        advice = self.auditing.state.report.advice.get(name) if self.auditing.state else None
        return Message(advice.message if advice else "")


def _summarise(estimate: Estimate, against: int | None) -> str:
    summary = (
        f"From {plural(estimate.marks, 'mark')} in {plural(estimate.passages, 'passage')}. "
        f"Text that it never learnt from holds about {estimate_cells(estimate)[5]} mentions."
    )
    if estimate.change:
        summary += f" Against version {against}: {', '.join(change_cells(estimate.change))}."
    return summary
