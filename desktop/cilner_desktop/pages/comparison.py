"""The sentences behind a plot: a list, and the chosen one before above after."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtWidgets import QWidget

from cilner import Span
from cilner.documents import Passage
from cilner.drift import OUTCOME_NAMES, Change, in_context
from cilner_desktop.pages.occurrences import mark_every_occurrence
from cilner_desktop.state.drifting import Mistakes, Sentences
from cilner_desktop.state.edits import Place
from cilner_desktop.state.marking import Shown, shifted
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import Line, Vacancy, button, card, column, one_line, row
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.passage import PassageView
from cilner_desktop.widgets.table import Column, Table

CONTEXT_CHARACTERS = 50


class Comparison(QWidget):
    """Its `listing` and `title` are for the page to place."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.sentences: Sentences | None = None
        self.title = Line(role="heading")
        self.table: Table[Change] = Table(
            "Sentences",
            Column("", lambda c: one_line(in_context(c, 0)[1]), colour=self._colour, tip=_quote),
            Column("", self._fate),
            bare=True,
        )
        self.listing = Vacancy(self.table, bare=True)
        self.table.chosen.connect(self._show)
        self.before, self.after = PassageView("Before"), PassageView("After")
        self.editor = PassageEditor(session, "Your marks")
        self.editor.occurrences_wanted.connect(partial(mark_every_occurrence, session, self.editor))
        self.table.opened.connect(self.editor.setFocus)
        self._before_title, self._after_title = Line("Before", "heading"), Line("After", "heading")
        self._marks_title = Line("Your marks", "heading")
        tip = "Saves that as your own mark, or rejection, for the next update to learn."
        self.keep_before = button("This Is Right", partial(self._side_with, False), "link", tip)
        self.keep_after = button("This Is Right", partial(self._side_with, True), "link", tip)
        panes = (
            (row((self._before_title, 1), self.keep_before), self.before),
            (row((self._after_title, 1), self.keep_after), self.after),
            (self._marks_title, self.editor),
        )
        for title in (self._before_title, self._after_title, self._marks_title):
            title.setMinimumHeight(title.fontMetrics().height() + 6)
        cards = (card(heading, (view, 1), margin=8, spacing=0) for heading, view in panes)
        self.setLayout(column(*zip(cards, (3, 3, 5), strict=True), spacing=12))

    def display(self, sentences: Sentences) -> None:
        self.sentences = sentences
        self.title.setText(f"{sentences.title} ({len(sentences.changes):,})")
        self.table.fill(sentences.changes, at=0)
        self.listing.fill()
        if not sentences.changes:
            self.listing.explain("None in the sample", "Click in the plot to see other sentences.")

    def _show(self) -> None:
        change, colours = self.table.current, self._session.colours
        for control in (self.keep_before, self.keep_after):
            control.setVisible(change is not None)
        if not (change and self.sentences):
            self.editor.marking.open(None)
            for view in (self.before, self.after):
                view.display("", [], colours)
            return
        report, passage = self.sentences.report, change.passage
        seen = next(o for o in report.observations if _is_same(o.passage, passage))
        old, new = seen.before, seen.after
        parent = f"Before: version {report.parent}" if report.parent else "Before: no model"
        if isinstance(self.sentences, Mistakes):
            parent, old = "The held-out marks", passage.content.undisputed
            entity = next(span for span in (change.before, change.after) if span)
            others = (s for s in new if s.label != entity.label or not s.overlaps(entity))
            new = [*others, *filter(None, [change.after])]
        self._before_title.setText(parent)
        self._after_title.setText(f"After: version {report.version}")
        self._marks_title.setText(
            f"Your marks{' (held out)' * passage.held_out}: correct them here"
        )
        text = passage.content.text
        start, end = _around(change)
        lead = "… " * (start > 0)
        words, shift = lead + text[start:end] + " …" * (end < len(text)), len(lead) - start
        for view, spans, focus in (
            (self.before, old, change.before or change.after),
            (self.after, new, change.after or change.before),
        ):
            inside = (shifted(s, shift) for s in spans if start <= s.start and s.end <= end)
            view.display(words, _as_predictions(inside), colours)
            view.select((focus.start + shift, focus.end + shift) if focus else None)
        self.editor.marking.open(
            Place(passage.document_id, passage.start, passage.start + len(text))
        )
        if focus and self.editor.text:
            here = shifted(focus, passage.start - self.editor.marking.start)
            self.editor.choose(here.start, here.end)

    def _side_with(self, is_after: bool) -> None:
        if (change := self.table.current) and self.editor.text:
            right, wrong = change.before, change.after
            if is_after:
                right, wrong = wrong, right
            offset = change.passage.start - self.editor.marking.start
            # A new type's taking over does not make the old type wrong.
            is_wrong = change.outcome != "kept" and not (
                change.outcome == "taken_over" and is_after
            )
            self.editor.marking.rule(
                marks=[shifted(right, offset)] if right else [],
                rejected=[shifted(wrong, offset)] if wrong and is_wrong else [],
            )

    def _colour(self, change: Change) -> str | None:
        return self._session.colours.get(change.label)

    def _fate(self, change: Change) -> str:
        if isinstance(self.sentences, Mistakes):
            return "missed" if change.before else "wrongly found"
        if change.after and change.outcome in ("retyped", "taken_over"):
            return f"{change.label} → {change.after.label}"
        return f"{OUTCOME_NAMES[change.outcome]}: {change.label}"


def _is_same(one: Passage, other: Passage) -> bool:
    return (one.document_id, one.start) == (other.document_id, other.start)


def _around(change: Change) -> tuple[int, int]:
    """The words near the entity. The editor below has the whole passage."""
    text, spans = change.passage.content.text, [s for s in (change.before, change.after) if s]
    first, last = min(span.start for span in spans), max(span.end for span in spans)
    # Room that one side does not need goes to the other.
    room = 2 * CONTEXT_CHARACTERS
    start = max(first - room + min(len(text) - last, CONTEXT_CHARACTERS), 0)
    end = last + room - (first - start)
    if start:
        start = text.find(" ", start, first) + 1 or start
    return start, len(text) if end >= len(text) else max(text.rfind(" ", last, end), last)


def _as_predictions(spans: Iterable[Span]) -> list[Shown]:
    return [Shown(span, "prediction") for span in spans]


def _quote(change: Change) -> str:
    return one_line("".join(in_context(change, 80)))
