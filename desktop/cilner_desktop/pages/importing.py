"""Importing files, after a look at what they hold."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QFileDialog, QPlainTextEdit, QWidget

from cilner import Document, formats
from cilner.documents import PALETTE, ImportReport
from cilner.text import plural
from cilner_desktop.state import tasks
from cilner_desktop.state.marking import Shown
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Line,
    Vacancy,
    card,
    choice,
    field,
    label,
    named,
    one_line,
    panel,
    row,
)
from cilner_desktop.widgets.dialog import Dialog, form
from cilner_desktop.widgets.passage import PassageView
from cilner_desktop.widgets.table import Column, Table

MILLISECONDS_AFTER_TYPING = 500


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
        self.documents: Table[Document] = Table(
            "The first documents", Column("", lambda document: one_line(document.text))
        )
        self.documents.chosen.connect(self._show_document)
        self._view = PassageView("The chosen document")
        self._preview = Vacancy(panel(row((self.documents, 1), (card(self._view, margin=6), 1))))
        self._notes = label(role="muted", wrap=True)

        automatic = ("Automatic", None)
        self.format = choice("Format", [automatic, *((name, name) for name in formats.READABLE)])
        self.split = choice("A document is", [automatic, *((f"a {s}", s) for s in formats.SPLITS)])
        self.encoding = field("Encoding", hint="UTF-8")
        self.text_column = field("Text column", hint="Automatic")
        self.checked_for = field("Checked for")
        self.test = QCheckBox("&Hold these documents out from training, to score versions on")
        self.replace = QCheckBox("&Replace what these files brought before")
        pause = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        pause.timeout.connect(self._read)
        for box in (self.format, self.split):
            box.currentIndexChanged.connect(self._read)
        for line in (self.encoding, self.text_column):
            line.textEdited.connect(lambda: pause.start())
        self.arrange(
            self.summary,
            (self._preview, 1),
            self._notes,
            row(
                form(("&Format", self.format)),
                form(("A &document is", self.split)),
                form(("&Encoding", self.encoding)),
                form(("&Text column", self.text_column)),
                spacing=16,
            ),
            form(("&Checked for", self.checked_for)),
            label(
                "List the types of which every entity is marked in this text, with commas. "
                "For all other types, unmarked text counts as unknown.",
                "muted",
                wrap=True,
            ),
            row(self.test, self.replace, STRETCH, spacing=20),
        )
        self.resize(900, 580)
        self._read()

    def confirm(self) -> None:
        names = [name.strip() for name in self.checked_for.text().split(",") if name.strip()]
        settings = {
            "checked_for": names or None,
            "test": self.test.isChecked(),
            "replace": self.replace.isChecked(),
            "options": self._options(),
        }
        work = partial(tasks.import_files, self._paths, settings)
        self._session.chore("Importing", work, partial(_report, self._home, self._session))
        self.accept()

    def _options(self) -> formats.ReadOptions:
        return formats.ReadOptions(
            format=self.format.currentData(),
            encoding=self.encoding.text().strip() or None,
            text_column=self.text_column.text().strip() or None,
            split=self.split.currentData(),
        )

    def _read(self) -> None:
        self.wait()
        self._preview.explain("Reading…")
        work = partial(tasks.preview_files, self._paths, self._options())
        self._session.files.submit(work, self._show, on_error=self._explain, replaces="preview")

    def _explain(self, message: str) -> None:
        if self.is_open:
            self.summary.clear()
            self._preview.explain("This cannot be read as it is set", message)

    def _show(self, preview: tasks.Preview) -> None:
        if not self.is_open:
            return
        known = self._session.colours
        unused = sorted(PALETTE, key=[*known.values()].count) * len(preview.marks)
        new = [name for name in preview.marks if name not in known]
        self._colours = dict(zip(new, unused, strict=False)) | known
        marks = ", ".join(f"{name} {count:,}" for name, count in preview.marks.items())
        self.summary.setText(
            f"Read as {', '.join(preview.formats)}. {'' if preview.is_all else 'In the first '}"
            f"{plural(len(preview.documents), 'document')}: {marks or 'no marks'}."
        )
        self.checked_for.setPlaceholderText(
            f"The types marked in it: {', '.join(preview.marks)}" if marks else "No type"
        )
        notes = preview.notes
        more = f" (and {plural(len(notes) - 1, 'more note')})" if len(notes) > 1 else ""
        self._notes.setText(one_line(notes[0]) + more if notes else "")
        self._notes.setVisible(bool(notes))
        self._preview.fill()
        marked = (at for at, document in enumerate(preview.documents) if document.spans)
        self.documents.fill(preview.documents, at=next(marked, 0))
        self.ok.setEnabled(True)
        self.ok.setFocus()

    def _show_document(self) -> None:
        document = self.documents.current or Document("")
        self._view.display(document.text, [Shown(span) for span in document.spans], self._colours)


def _report(
    parent: QWidget, session: Session, outcome: tuple[list[ImportReport], list[str]]
) -> None:
    reports, notes = outcome
    stored = [report for report in reports if report.stored or report.replaced]
    warnings = [f"{Path(r.source).name}: {warning}" for r in reports for warning in r.warnings]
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
    if notes or warnings:
        dialog = Dialog(parent, "Notes on the import", "Close")
        dialog.cancel.hide()
        details = named("Notes", QPlainTextEdit(readOnly=True))
        details.setPlainText("\n".join([*warnings, *notes]))
        dialog.arrange(label(summary, wrap=True), details)
        dialog.resize(760, 420)
        # It must not take the keys of someone who has gone on marking.
        dialog.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        dialog.show()
