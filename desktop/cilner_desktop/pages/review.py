"""Deciding on relabeled spans, conflicts and takeovers, one at a time."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShortcut

from cilner import Document, Span
from cilner_desktop.pages.occurrences import mark_every_occurrence
from cilner_desktop.pages.page import Page
from cilner_desktop.state.doubts import MOST_AT_ONCE, Doubt, find_doubts
from cilner_desktop.state.edits import Place
from cilner_desktop.state.journal import Edit
from cilner_desktop.state.marking import shifted
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Vacancy,
    button,
    card,
    column,
    label,
    one_line,
    panel,
    row,
    tab_bar,
)
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.keys import reminders
from cilner_desktop.widgets.table import Column, Table

QUEUES = (
    (
        "Relabeled spans",
        "An update finds old types in text that was marked only for new ones. They will be listed "
        "here, the least certain first. Reviewing them is optional.",
    ),
    (
        "Conflicts",
        "When two files or annotators disagree about a span, it is listed here, "
        "and it is not learnt until you decide.",
    ),
    (
        "Taken over",
        "When a new type claims what an old type had, it is listed here. Accept it if the new "
        "type is right.",
    ),
)
TAKEN_OVER = 2


class ReviewPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tabs = tab_bar("Queue", (title for title, _ in QUEUES))
        self.tabs.currentChanged.connect(self._choose_queue)
        self._version: int | None = None
        self._is_chosen = False
        self._verdicts: dict[Doubt, str] = {}
        self.table: Table[Doubt] = Table(
            "Spans to decide on",
            Column("Span", lambda doubt: one_line(doubt.words)),
            Column("Type", lambda doubt: doubt.span.label, 130, colour=self._colour),
            Column("Score", self._verdict, 86, right=True),
        )
        self.table.chosen.connect(self._show)
        self.editor = PassageEditor(session, "Passage", scale=1.3)
        self.editor.occurrences_wanted.connect(self.mark_every_occurrence)
        self._why = label(role="heading", wrap=True)
        self.accept = button("Accept", partial(self._decide, True), "primary")
        self.reject = button("Reject", partial(self._decide, False))
        for control in (self.accept, self.reject):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for keys, is_right in ((("Space", "Return", "Enter"), True), (("Del", "Backspace"), False)):
            for key in keys:
                shortcut = QShortcut(key, self.table, partial(self._decide, is_right))
                shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        keys_used = reminders(("↑ ↓", "move"), ("Space", "accept"), ("Del", "reject"))
        passage = card(self._why, (self.editor, 1), keys_used, margin=14)
        detail = column((passage, 1), row(STRETCH, self.reject, self.accept), spacing=10)
        self.vacancy = Vacancy(panel(row((self.table, 2), (detail, 3), spacing=12)))
        self.arrange(
            "Review",
            "The next update learns from each decision.",
            row(self.tabs, STRETCH),
            (self.vacancy, 1),
        )
        session.edits.changed.connect(self._forget_verdicts)
        session.edits.revisited.connect(self._revisit)
        session.versions_changed.connect(self._forget_choice)
        self.watch(session.versions_changed, session.documents_changed, session.types_changed)

    def refresh(self) -> None:
        self.vacancy.explain("Looking…")
        # Behind the edits that are still being saved, so that it lists nothing just decided.
        find = partial(find_doubts, self._version)
        self.session.writes.submit(
            lambda context: None,
            lambda _: self.session.files.submit(find, self._list, replaces=self),
            replaces=self,
        )

    def present(self, subject: object) -> None:
        """The subject is a version whose takeovers are wanted."""
        if isinstance(subject, int):
            self._version = subject
            with QSignalBlocker(self.tabs):
                self.tabs.setCurrentIndex(TAKEN_OVER)
            self._choose_queue()

    def mark_every_occurrence(self) -> None:
        mark_every_occurrence(self.session, self.editor)

    def _choose_queue(self) -> None:
        self._is_chosen = True
        self.refresh()

    def _forget_choice(self) -> None:
        self._version, self._is_chosen = None, False

    def _list(self, queues: Sequence[Sequence[Doubt]]) -> None:
        for at, ((title, _), found) in enumerate(zip(QUEUES, queues, strict=True)):
            self.tabs.setTabText(
                at, f"{title} ({len(found):,}{'+' * (len(found) == MOST_AT_ONCE)})"
            )
        if not self._is_chosen:
            with QSignalBlocker(self.tabs):
                self.tabs.setCurrentIndex(next((at for at in (TAKEN_OVER, 0, 1) if queues[at]), 0))
        doubts, about = queues[self.tabs.currentIndex()], QUEUES[self.tabs.currentIndex()][1]
        self._verdicts = {}
        self.table.fill(doubts, at=0)
        self.vacancy.fill()
        if not doubts:
            self.vacancy.explain("Nothing to review", about)
        elif self.isVisible():
            self.table.setFocus()

    def _show(self) -> None:
        marking = self.editor.marking
        if not (doubt := self.table.current):
            marking.open(None)
            return
        marking.open(_place(doubt), [doubt.span] if doubt.span.score is not None else [])
        self._why.setText(doubt.why)
        here = shifted(doubt.span, -marking.start)
        if item := next((item for item in marking.shown if item.span.key == here.key), None):
            self.editor.pick(item)
        else:
            self.editor.choose(here.start, here.end)

    def _decide(self, is_right: bool) -> None:
        if doubt := self.table.current:
            spans = (Span(*doubt.span.key),)
            edit = (
                Edit(doubt.document_id, spans) if is_right else Edit(doubt.document_id, (), spans)
            )
            title = f"{'Accept' if is_right else 'Reject'} {doubt.span.label}"
            self.session.edits.do(title, [edit], _place(doubt))
            self.table.choose(self.table.currentIndex().row() + 1)

    def _revisit(self, place: Place) -> None:
        rows, at = self.table.rows, self.table.currentIndex().row()
        matching = (index for index, doubt in enumerate(rows) if _place(doubt) == place)
        self.table.choose(min(matching, key=lambda index: abs(index - at + 0.5), default=at))

    def _forget_verdicts(self) -> None:
        self._verdicts = {}
        self.table.viewport().update()
        if not self.isVisible():
            self.outdate()

    def _verdict(self, doubt: Doubt) -> str:
        if doubt not in self._verdicts:
            span = Span(*doubt.span.key)
            stored = self.session.edits.read(Place(doubt.document_id, span.start, span.end))
            said = stored.merged() if stored else Document("")
            score = "" if doubt.span.score is None else f"{doubt.span.score:.2f}"
            self._verdicts[doubt] = (
                "Accepted"
                if span in said.undisputed
                else "Rejected"
                if span in said.rejected
                else score
            )
        return self._verdicts[doubt]

    def _colour(self, doubt: Doubt) -> str | None:
        return self.session.colours.get(doubt.span.label)


def _place(doubt: Doubt) -> Place:
    return Place(doubt.document_id, *doubt.around)
