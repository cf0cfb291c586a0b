"""Importing files, after a look at what they hold."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFileDialog, QPlainTextEdit, QWidget

from cilner import Document, formats
from cilner.documents import PALETTE, ImportReport
from cilner.messages import Flag, Message, Remedy
from cilner.text import plural
from cilner_desktop.pages.read_options import ReadOptionsForm, names_in
from cilner_desktop.state.importing import import_files, preview_files
from cilner_desktop.state.marking import Shown
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Action,
    Line,
    Notice,
    Vacancy,
    card,
    column,
    field,
    label,
    named,
    one_line,
    panel,
    row,
    titled,
)
from cilner_desktop.widgets.dialog import Dialog, form
from cilner_desktop.widgets.passage import PassageView
from cilner_desktop.widgets.table import Column, Table

_GRAVEST_FIRST = ("warning", "assumed", "refused", "skipped", "repaired")


def choose_files(parent: QWidget, session: Session) -> None:
    if paths := QFileDialog.getOpenFileNames(parent, "Import")[0]:
        ImportDialog(parent, session, [*map(Path, paths)]).open()


def choose_folder(parent: QWidget, session: Session) -> None:
    if folder := QFileDialog.getExistingDirectory(parent, "Import a folder"):
        ImportDialog(parent, session, [Path(folder)]).open()


class ImportDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, paths: Sequence[Path]) -> None:
        title = paths[0].name if len(paths) == 1 else plural(len(paths), "file")
        super().__init__(parent, f"Import {title}", "Import")
        self._session, self._paths, self._home = session, paths, parent.window()
        self._colours: dict[str, str] = {}
        self.summary = Line(role="muted")
        self.mapping = label(role="muted", wrap=True)
        self.documents: Table[Document] = Table(
            "The first documents",
            Column("Id", lambda d: "" if d.id is None else one_line(str(d.id)), 70),
            Column("Text", lambda document: one_line(document.text)),
            Column("Marks", lambda document: len(document.spans), 60, right=True),
        )
        self.documents.chosen.connect(self._show_document)
        self._view = PassageView("The chosen document")
        self.preview = Vacancy(panel(row((self.documents, 1), (card(self._view, margin=6), 1))))
        self.notes = Notice()
        self.reading = ReadOptionsForm()
        self.reading.changed.connect(self._read)
        self.checked_for = field("Checked for")
        self.test = QCheckBox("&Hold these documents out from training, to score versions on")
        self.replace = QCheckBox("&Replace what these files brought before")
        self.arrange(
            column(self.summary, self.mapping, spacing=2),
            (self.preview, 1),
            self.notes,
            self.reading,
            form(("&Checked for", self.checked_for)),
            label(
                "List the types of which every entity is marked in this text, with commas. "
                "For all other types, unmarked text counts as unknown.",
                "muted",
                wrap=True,
            ),
            row(self.test, self.replace, STRETCH, spacing=20),
        )
        self.resize(960, 640)
        self._read()

    def confirm(self) -> None:
        settings = {
            "checked_for": names_in(self.checked_for.text()) or None,
            "test": self.test.isChecked(),
            "replace": self.replace.isChecked(),
            "options": self.reading.options(),
        }
        work = partial(import_files, self._paths, settings)
        self._session.chore("Importing", work, partial(_report, self._home, self._session))
        self.accept()

    def action_for(self, remedy: Remedy) -> Action | None:
        if remedy.command != "import":
            return super().action_for(remedy)
        return one_line(titled(remedy).partition(", ")[0], 40), partial(self._take, remedy)

    def _take(self, remedy: Remedy) -> None:
        self.reading.take(remedy.options)
        if (types := remedy.options.get("checked_for")) is not None:
            self.checked_for.setText(Flag("checked_for", types).words if types else "")
            self._read()

    def _read(self) -> None:
        self.wait()
        self.preview.explain("Reading…")
        is_told = bool(names_in(self.checked_for.text()))
        work = partial(preview_files, self._paths, self.reading.options(), is_told)
        self._session.files.submit(work, self._show, on_error=self._explain, replaces="preview")

    def _explain(self, message: str) -> None:
        if self.is_open:
            self.summary.clear()
            self.mapping.clear()
            self.notes.hide()
            self.preview.explain("This cannot be read as it is set", message)

    def _show(self, preview: formats.Preview) -> None:
        if not self.is_open:
            return
        known = self._session.colours
        unused = sorted(PALETTE, key=[*known.values()].count) * len(preview.marks)
        new = [name for name in preview.marks if name not in known]
        self._colours = dict(zip(new, unused, strict=False)) | known
        self.summary.setText(preview.summary)
        roles = dict.fromkeys(note.message for note in preview.notes if note.kind == "read")
        self.mapping.setText(one_line(" ".join(map(_as_sentence, roles)), 400))
        types = ", ".join(preview.marks)
        self.checked_for.setPlaceholderText(
            f"The types marked in it: {types}" if types else "No type"
        )
        self._show_notes([note for note in preview.notes if note.kind != "read"])
        self.preview.fill()
        marked = (at for at, document in enumerate(preview.documents) if document.spans)
        self.documents.fill(preview.documents, at=next(marked, 0))
        self.ok.setEnabled(True)
        if not self.reading.isAncestorOf(self.focusWidget() or self):
            self.ok.setFocus()

    def _show_notes(self, notes: Sequence[formats.Note]) -> None:
        if not notes:
            self.notes.hide()
            return
        first = min(notes, key=lambda note: _GRAVEST_FIRST.index(note.kind))
        more = f" ({plural(len(notes) - 1, 'more note')})" if len(notes) > 1 else ""
        message = Message(f"{Path(first.place).name}: {first.kind}: ", first.message, more)
        self.notes.say("warning" if first.kind == "warning" else "info", message)

    def _show_document(self) -> None:
        document = self.documents.current or Document("")
        self._view.display(document.text, [Shown(span) for span in document.spans], self._colours)


def _as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _report(
    parent: QWidget, session: Session, outcome: tuple[list[ImportReport], list[formats.Note]]
) -> None:
    reports, notes = outcome
    stored = [report for report in reports if report.stored or report.replaced]
    lines = [Message(f"{Path(r.source).name}: ", each) for r in reports for each in r.warnings]
    lines += [Message(f"{note.place}: {note.kind}: ", note.message) for note in notes]
    if not stored:
        session.announce("Nothing changed: the project has all of this already.", "info")
        return
    checked = dict.fromkeys(name for report in stored for name in report.checked_for)
    held_out = sum(report.held_out for report in stored)
    marks = sum(sum(report.marks.values()) for report in stored)
    summary = (
        f"Imported {plural(sum(report.documents for report in stored), 'document')}"
        + f" with {plural(marks, 'mark')}" * bool(marks)
        + f", checked for {one_line(', '.join(checked), 200)}" * bool(checked)
        + "."
        + f" {held_out:,} are held out for scoring." * bool(held_out)
    )
    session.announce(summary)
    if lines:
        dialog = Dialog(parent, "Notes on the import", "Close")
        dialog.cancel.hide()
        details = named("Notes", QPlainTextEdit(readOnly=True))
        details.setPlainText("\n".join(line.plain for line in lines))
        dialog.arrange(label(summary, wrap=True), details)
        dialog.resize(760, 420)
        # It must not take the keys of someone who has gone on marking.
        dialog.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        dialog.show()
