"""Marking, one passage at a time."""

from functools import partial
from itertools import islice

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from cilner.documents import EntityType
from cilner.text import plural
from cilner_desktop.pages.importing import choose_files
from cilner_desktop.pages.occurrences import mark_every_occurrence
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.whole_document import WholeDocumentDialog, describe_facts
from cilner_desktop.state.edits import Place
from cilner_desktop.state.feed import Feed, Filter, Scope
from cilner_desktop.state.hints import Hints
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Line,
    Vacancy,
    button,
    card,
    column,
    label,
    one_line,
    panel,
    row,
    tooltip,
)
from cilner_desktop.widgets.comment_bar import CommentBar
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.filter_bar import FilterBar
from cilner_desktop.widgets.keys import native, reminders
from cilner_desktop.widgets.progress_card import ProgressCard
from cilner_desktop.widgets.table import Column, Table

PASSAGES_HINTED_AHEAD = 2
ROWS_OF_HISTORY = 3
SCOPES: dict[Scope, str] = {
    "useful": "Most useful first",
    "unfinished": "Unfinished, in order",
    "all": "Everything, in order",
    "sent back": "Sent back",
    "skipped": "Skipped",
    "flagged": "Flagged or commented",
    "held out": "Held out",
}


class AnnotatePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.feed, self.hints = Feed(session, self), Hints(session, self)
        self.editor = PassageEditor(session, "Passage", scale=1.6)
        self._finished: dict[Place, str] = {}
        self._types_served: list[EntityType] | None = None
        self._is_on_show = False
        """False also during the refresh that a turn to this page brings."""
        self.filters = FilterBar(session, SCOPES)
        self.arrange(
            "Annotate",
            "",
            (row((self._build_passage(), 1), self._build_side(), spacing=12), 1),
            tools=(self.filters,),
        )
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._connect()

    def _build_passage(self) -> QLayout:
        self.where, self.state, self.facts = (Line(role="muted") for _ in range(3))
        self.comments = CommentBar(self.session, self)
        self.finish = button("Finish", self._finish, "primary")
        self.skip = button("Skip", self._skip, tip="Leave it unchecked (Page Down)")
        self.back = button("Back", self.feed.go_back, tip="The passage before (Page Up)")
        every = button(
            "Mark Every Occurrence…",
            self.mark_every_occurrence,
            tip=f"Of the selected words ({native('Ctrl+Shift+M')})",
        )
        self.reject_all = button(
            "Reject All", self.editor.reject_all, tip="Of the suggestions here (Shift+Delete)"
        )
        whole = button("Whole Document…", self.show_document, "link", native("Ctrl+D"))
        keys = reminders(
            ("← →", "move"),
            ("Shift", "select"),
            ("Hotkey", "mark"),
            ("Tab", "next span"),
            ("Space", "accept"),
            ("Del", "remove"),
            ("Enter", "finish"),
        )
        heading = column(
            row(self.where, STRETCH, self.state), row((self.facts, 1), whole), spacing=0
        )
        commenting = row((self.comments.field, 1), self.comments.flag)
        self.vacancy = Vacancy(card(heading, (self.editor, 1), commenting, keys, margin=14))
        for control in (self.finish, self.skip, self.back, every, self.reject_all, whole):
            # A click must leave the keys with the passage.
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for key, act in (
            ("Ctrl+D", self.show_document),
            ("Ctrl+L", self.comments.flag.click),
            ("Ctrl+K", self.comments.field.setFocus),
        ):
            QShortcut(key, self.vacancy.content, act)
        controls = row(self.back, self.skip, self.reject_all, every, STRETCH, self.finish)
        return column((self.vacancy, 1), controls, spacing=10)

    def _build_side(self) -> QWidget:
        self.progress = ProgressCard(self.session)
        self.types: Table[EntityType] = Table(
            "Types to check for",
            Column("", lambda t: t.name, colour=lambda t: t.colour, tip=_tip),
            Column("", self._count_marks, 84, right=True),
            Column("", lambda t: self.session.hotkeys.get(t.name), 32, is_key=True),
            bare=True,
        )
        self._meaning, self._learner = label(wrap=True), label(role="muted", wrap=True)
        self.recent: Table[tuple[Place, str]] = Table(
            "Just finished", Column("", lambda finished: finished[1]), bare=True
        )
        self.recent.setFixedHeight(
            ROWS_OF_HISTORY * self.recent.verticalHeader().defaultSectionSize()
        )
        self._history = card(label("Just finished", "heading"), self.recent, spacing=4)
        checking = card(label("Checking for", "heading"), (self.types, 1), self._meaning)
        side = panel(column((checking, 1), self.progress, self._history, self._learner))
        side.setFixedWidth(300)
        self._history.hide()
        return side

    def _connect(self) -> None:
        session = self.session
        self.feed.moved.connect(self._serve)
        self.feed.extended.connect(self._look_ahead)
        self.hints.arrived.connect(self._offer)
        self.hints.learnt.connect(self.feed.reorder)
        self.hints.status_changed.connect(lambda: self._learner.setText(self.hints.status))
        self.editor.marking.changed.connect(self._describe)
        self.editor.pen_changed.connect(self._show_pen)
        self.editor.occurrences_wanted.connect(self.mark_every_occurrence)
        self.filters.changed.connect(lambda: self.feed.restart(self.filters.filter))
        # Queued, or the same Enter would go on to finish the passage.
        self.filters.search.returnPressed.connect(
            self._take_keys, Qt.ConnectionType.QueuedConnection
        )
        self.filters.scope.activated.connect(self._take_keys)
        self.types.source.ticked.connect(self._choose_types)
        self.types.clicked.connect(self._choose_pen)
        self.types.opened.connect(self._choose_pen)
        self.recent.clicked.connect(self._return_to_finished)
        self.recent.opened.connect(self._return_to_finished)
        self.comments.left.connect(self._take_keys)
        self.progress.counted.connect(self._show_counts)
        session.edits.revisited.connect(self._revisit)
        self.watch(session.types_changed, session.documents_changed)

    def refresh(self) -> None:
        session, in_hand = self.session, self.session.checking_for
        session.keep_ticks()
        types = session.active_types
        if {*self.types.rows} != {*types}:
            self.types.fill(sorted(types, key=lambda t: t.name not in in_hand))
        rows = self.types.rows
        self.types.fill(rows, ticks={at for at, t in enumerate(rows) if t.name in in_hand})
        self._show_pen()
        self.hints.forget()
        self.progress.recount()
        served, self._types_served = self._types_served, [t for t in types if t.name in in_hand]
        if not (self.feed.current and self.editor.text) or served != self._types_served:
            # A type that is ticked here is wanted for this passage. A new one starts its own queue.
            is_begun = self._is_on_show and served and self.editor.text
            place = self.editor.marking.place if is_begun else None
            self.feed.restart(
                self.feed.filter if self.feed.filter.document_id else self.filters.filter
            )
            if place:
                self.feed.visit(place)
        else:
            self.feed.reorder()
            self._look_ahead()

    def present(self, subject: object) -> None:
        if isinstance(subject, Place):
            self.present(Filter("all", document_id=subject.document_id))
            self.feed.visit(subject)
        elif isinstance(subject, Filter):
            self.filters.set_filter(subject)
            self.feed.restart(subject)
        self._take_keys()

    def mark_every_occurrence(self) -> None:
        mark_every_occurrence(self.session, self.editor)

    def show_document(self) -> None:
        if place := self.feed.current:
            self.editor.keep_resized()
            whole = Place(place.document_id, 0, len(self.editor.marking.document.text))
            if stored := self.session.edits.read(whole):
                dialog = WholeDocumentDialog(
                    self, self.session, place, stored.merged(), self.comments.comment_on
                )
                dialog.chosen.connect(self.feed.visit)
                dialog.open()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._is_on_show = True
        self.hints.set_learning(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._is_on_show = False
        self.hints.set_learning(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.focusWidget() not in (None, self, self.editor):
            event.ignore()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            # A key that is held down must not vouch for passages that nobody read.
            if not event.isAutoRepeat():
                self._finish()
        elif event.key() == Qt.Key.Key_PageDown:
            self._skip()
        elif event.key() == Qt.Key.Key_PageUp:
            self.feed.go_back()

    def _finish(self) -> None:
        if (place := self.feed.current) and self.finish.isEnabled():
            self.editor.marking.finish()
            self._note_finished(place)
            self.feed.set_skipped(place, False)
            self.feed.advance()

    def _note_finished(self, place: Place) -> None:
        text, in_hand = self.editor.text, self.session.checking_for
        spans = (item.span for item in self.editor.items if item.span.label in in_hand)
        marked = ", ".join(text[span.start : span.end] for span in spans)
        self._finished.pop(place, None)
        self._finished[place] = one_line(f"✓ {marked}" if marked else f"None in: {text}", 120)
        self.recent.fill(list(islice(reversed(self._finished.items()), ROWS_OF_HISTORY)), at=-1)
        self._history.show()

    def _return_to_finished(self) -> None:
        if chosen := self.recent.current:
            self.feed.visit(chosen[0])
            self._take_keys()

    def _skip(self) -> None:
        if place := self.feed.current:
            is_done = all(map(self.editor.marking.is_checked, self.session.checking_for))
            self.feed.set_skipped(place, not is_done)
            self.feed.advance()

    def _revisit(self, place: Place) -> None:
        if self.isVisible():
            self.feed.visit(place)

    def _serve(self) -> None:
        place, had_keys = self.feed.current, self.focusWidget() in (self, self.editor)
        if had_keys:
            self.setFocus()
        self._look_ahead()
        self.editor.marking.open(place, self.hints.of(place) if place else ())
        self.comments.open(place)
        if place and not self.editor.text:
            # Its document has been removed.
            QTimer.singleShot(0, self, self.feed.restart)
        elif place and self.session.active_types:
            self.vacancy.fill()
        else:
            self._explain_vacancy()
        if had_keys:
            self._take_keys()

    def _take_keys(self) -> None:
        (self if self.vacancy.is_empty else self.editor).setFocus()

    def _look_ahead(self) -> None:
        current = self.feed.current
        self.hints.prepare(
            [current, *self.feed.upcoming[:PASSAGES_HINTED_AHEAD]] if current else []
        )

    def _offer(self, place: Place) -> None:
        if place == self.feed.current:
            self.editor.marking.offer(self.hints.of(place))

    def _explain_vacancy(self) -> None:
        session, explain = self.session, self.vacancy.explain
        if not session.project.documents.find(limit=1):
            action = "Import Files…", partial(choose_files, self, session)
            explain("No text to mark yet", "Import some, or drop files on the window.", action)
        elif not session.active_types:
            action = "Add Type…", partial(self.go, "Types", "add")
            explain("No types yet", "Name what you want to find, and then mark it here.", action)
        elif not self.feed.is_exhausted:
            explain("Finding passages…")
        elif self.feed.filter != Filter():
            title = "That was the last one" if self.feed.can_go_back else "No passage matches"
            action = "Show the Most Useful", partial(self.present, Filter())
            explain(title, "Change the search or the filter to see others.", action)
        else:
            explain(
                "Every passage is finished or skipped",
                "Update the model to learn from your marks, or import more text.",
                ("Go to Update", partial(self.go, "Update")),
            )

    def _describe(self) -> None:
        marking, place, in_hand = self.editor.marking, self.feed.current, self.session.checking_for
        is_open = place is not None and bool(self.session.active_types)
        self.back.setEnabled(self.feed.can_go_back)
        self.skip.setEnabled(is_open)
        self.finish.setEnabled(is_open and bool(in_hand))
        self.about.setText(
            "Mark every entity of the ticked types, and then finish the passage."
            if in_hand
            else "Tick a type to check for."
        )
        is_done = is_open and bool(in_hand) and all(map(marking.is_checked, in_hand))
        kept = len(marking.suggestions)
        self.reject_all.setEnabled(bool(kept))
        self.finish.setText(
            "Next"
            if is_done
            else f"Finish, Keeping {plural(kept, 'Suggestion')}"
            if kept
            else "Finish"
        )
        if place:
            where = f"Document {place.document_id:,}"
            if len(marking.text) < len(marking.document.text):
                share = place.start / len(marking.document.text)
                where += f", {share:.0%} of the way in" if place.start else ", at its start"
            self.where.setText(where)
            self.facts.setText(describe_facts(marking.document))
            self.facts.setToolTip(tooltip(describe_facts(marking.document, "\n")))
            reason = self.feed.reasons.get(place, "")
            if marking.held_out:
                reason = "Held out for scoring, so nothing is suggested"
            self.state.setText("✓ Finished" if is_done else reason)

    def _count_marks(self, entity_type: EntityType) -> str:
        marks = self.progress.tally.marks.get(entity_type.name)
        return "" if marks is None else plural(marks, "mark")

    def _show_counts(self) -> None:
        self.types.resizeColumnToContents(1)
        self.types.viewport().update()

    def _choose_types(self) -> None:
        self.session.check_for(self.types.rows[at].name for at in self.types.source.ticks or ())

    def _choose_pen(self) -> None:
        if chosen := self.types.current:
            self.editor.take_pen(chosen.name)
            self._take_keys()

    def _show_pen(self) -> None:
        self._meaning.hide()
        for at, entity_type in enumerate(self.types.rows):
            if entity_type.name == self.editor.pen:
                self.types.choose(at)
                self._meaning.setText(one_line(_tip(entity_type), 200))
                self._meaning.setVisible(bool(entity_type.description))


def _tip(entity_type: EntityType) -> str:
    return ": ".join(filter(None, (entity_type.name, entity_type.description)))
