"""Marking every occurrence of a phrase, after a look at each."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QWidget

from cilner import Span
from cilner.text import plural
from cilner_desktop.state import tasks
from cilner_desktop.state.journal import Edit
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import Vacancy, choice, field, label, one_line, row
from cilner_desktop.widgets.dialog import Dialog, form
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.selection_table import CutOnTheLeft
from cilner_desktop.widgets.table import Column, Table

if TYPE_CHECKING:
    from cilner.assist import Occurrence

MOST_AT_ONCE = 2000
MILLISECONDS_AFTER_TYPING = 300


def mark_every_occurrence(session: Session, editor: PassageEditor) -> None:
    """Of the editor's selection, or else of the mark that was made last."""
    if editor.selection:
        words = editor.text[slice(*editor.selection)]
        name = editor.picked.span.label if editor.picked else editor.pen
    else:
        words, name = editor.marking.last_marked or ("", editor.pen)
    if name:
        OccurrencesDialog(editor, session, one_line(words), name).open()


class OccurrencesDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, phrase: str, name: str) -> None:
        super().__init__(parent, "Mark every occurrence", "Mark")
        self._session = session
        self._found: list[Occurrence] = []
        self.phrase = field("Phrase", phrase)
        self.type = choice("As", [(known, known) for known in session.colours])
        self.type.setCurrentText(name)
        self.match_case = QCheckBox("Match &case")
        self.table: Table[Occurrence] = Table(
            "Occurrences",
            Column("", lambda o: None, 36),
            Column("", lambda o: o.before, right=True),
            Column("", lambda o: one_line(o.text), 150, colour=self._colour),
            Column("", lambda o: o.after),
            Column("", self._caveat, 150),
        )
        self.table.setItemDelegateForColumn(1, CutOnTheLeft(self))
        self.table.source.ticked.connect(self._count)
        self.table.opened.connect(self.ok.click)
        self._vacancy = Vacancy(self.table)
        self._note = label(role="muted", wrap=True)
        self._pause = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        self._pause.timeout.connect(self._search)
        self.phrase.textEdited.connect(self._search_soon)
        self.match_case.toggled.connect(self._search)
        self.type.currentIndexChanged.connect(lambda: self._list(self._found))
        settings = row(
            (form(("&Phrase", self.phrase)), 1),
            form(("&As", self.type)),
            self.match_case,
            spacing=16,
        )
        self.arrange(settings, (self._vacancy, 1), self._note)
        self.resize(940, 540)
        self._search()

    def confirm(self) -> None:
        name, marks = self.type.currentData(), defaultdict(list)
        for position in sorted(ticks := self.table.source.ticks or ()):
            found = self.table.rows[position]
            marks[found.document_id].append(Span(found.start, found.end, name))
        edits = [Edit(document_id, tuple(spans)) for document_id, spans in marks.items()]
        self._session.edits.do("Mark Every Occurrence", edits)
        self._session.announce(f"Marked {plural(len(ticks), 'occurrence')} as {name}.")
        self.accept()

    def _search_soon(self) -> None:
        self.wait()
        self._pause.start()

    def _search(self) -> None:
        self.wait()
        self._vacancy.explain("Searching…")
        phrase, match_case = self.phrase.text().strip(), self.match_case.isChecked()
        work = partial(tasks.find_occurrences, phrase, match_case, MOST_AT_ONCE)
        self._session.advice.submit(work, self._list, on_error=self.refuse, replaces="occurrences")

    def _list(self, found: list["Occurrence"]) -> None:
        if not self.is_open:
            return
        self._found = found
        rows = [o for o in found if self.type.currentData() not in o.marked]
        self.table.fill(rows, 0, {at for at, o in enumerate(rows) if not self._caveat(o)})
        words = self.fontMetrics().horizontalAdvance(self.phrase.text())
        self.table.setColumnWidth(2, min(words + 56, 300))
        self._note.setText(
            f"These are among the first {MOST_AT_ONCE:,}. " * (len(found) == MOST_AT_ONCE)
            + f"Marked already: {len(found) - len(rows):,}. " * (len(found) > len(rows))
            + "Space unticks a line. Held-out documents are left out, so that scores stay honest."
        )
        self._vacancy.fill()
        if not rows:
            self._vacancy.explain("No unmarked occurrence", "Type another phrase above.")
        elif not self.phrase.isModified():
            self.table.setFocus()
        self._count()

    def _count(self) -> None:
        ticked = len(self.table.source.ticks or ())
        self.ok.setText(f"Mark {ticked:,}")
        self.ok.setEnabled(bool(ticked))

    def _colour(self, occurrence: "Occurrence") -> str | None:
        return self._session.colours.get(self.type.currentData())

    def _caveat(self, occurrence: "Occurrence") -> str:
        if self.type.currentData() in occurrence.rejected:
            return "Rejected before"
        if occurrence.marked:
            return f"Marked {', '.join(occurrence.marked)}"
        return f"Overlaps {', '.join(occurrence.overlapping)}" if occurrence.overlapping else ""
