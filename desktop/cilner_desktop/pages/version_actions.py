"""Accepting, discarding and exporting a version, from whichever page."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QCheckBox, QPlainTextEdit, QWidget

from cilner.export import read_report
from cilner.messages import Remedy
from cilner.versions import Version
from cilner_desktop.state import tasks
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Action,
    Notice,
    button,
    column,
    label,
    named,
    panel,
    row,
)
from cilner_desktop.widgets.dialog import Dialog, form
from cilner_desktop.widgets.folder import FolderField

ACCEPTABLE = ("candidate", "earlier", "discarded")
STATUS_NAMES = {"accepted": "in use"}


def status_of(version: Version) -> str:
    return STATUS_NAMES.get(version.status, version.status)


def describe(version: Version) -> str:
    return f"Version {version.number} ({status_of(version)})"


def accept(session: Session, number: int) -> None:
    session.change(lambda project: project.accept(number), partial(_announce, session))


def roll_back(session: Session) -> None:
    session.change(lambda project: project.rollback(), partial(_announce, session))


def discard(session: Session, number: int) -> None:
    session.change(
        lambda project: project.versions.discard(number),
        lambda _: session.announce(f"Version {number} is set aside. Your marks are as they were."),
    )


def _announce(session: Session, version: Version) -> None:
    session.announce(f"Version {version.number} is now in use.")


def python_lines(folder: Path) -> str:
    return (
        f"import spacy\n\nnlp = spacy.load({str(folder)!r})\n"
        'doc = nlp("Your text here.")\n'
        "print([(ent.text, ent.label_) for ent in doc.ents])\n"
    )


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, version: Version) -> None:
        super().__init__(parent, f"Export version {version.number}", "Export")
        self._session, self._number = session, version.number
        self.folder = FolderField(f"{session.project.path.name}-v{version.number}", Path.home())
        self.wheel = QCheckBox("Also make a &wheel, to install with pip")
        self.fast = QCheckBox("Make it f&ast: minutes to export, and nearly the same answers")
        place = panel(row(self.folder, self.folder.browse))
        about = "The export is a spaCy pipeline that needs neither this project nor the network."
        self._settings = panel(
            column(
                label(about, wrap=True), form(("&Folder", place)), self.wheel, self.fast, spacing=12
            )
        )
        self.done_notice = Notice()
        self.code = named("Python lines", QPlainTextEdit(readOnly=True))
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.code.setFixedHeight(9 * self.code.fontMetrics().height())
        self.copy = button("Copy the Lines", self._copy)
        self.usage = panel(column(self.done_notice, self.code, row(self.copy, STRETCH)))
        self.arrange(self._settings, self.usage)
        self.usage.hide()
        self.setMinimumWidth(640)

    def confirm(self) -> None:
        if self._settings.isHidden():
            self.accept()
        elif not (folder := self.folder.path):
            self.refuse(self.folder.ADVICE)
        else:
            self.wait()
            self.problem.say("info", "Exporting…")
            self.cancel.setText("Close")
            settings = {"wheel": self.wheel.isChecked(), "fast": self.fast.isChecked()}
            work = partial(tasks.export, folder, self._number, settings)
            self._session.chore("Exporting", work, self._show_usage, on_error=self._fail)

    def action_for(self, remedy: Remedy) -> Action | None:
        if remedy.command != "export":
            return super().action_for(remedy)
        is_usual = remedy.options.get("fast") is False
        return ("Make the Usual Export", self._export_as_usual) if is_usual else None

    def _export_as_usual(self) -> None:
        self.fast.setChecked(False)
        self.confirm()

    def _fail(self, message: str) -> None:
        (self.refuse if self.is_open else self._session.complain)(message)

    def _show_usage(self, folder: Path) -> None:
        if not self.is_open:
            self._session.announce(f"Exported to {folder}.")
            return
        for gone in (self._settings, self.problem, self.cancel):
            gone.hide()
        measured = read_report(folder).describe() if self.fast.isChecked() else []
        self.done_notice.say(
            "good", " ".join(["Exported.", *measured, "Load it wherever cilner is installed:"])
        )
        self.code.setPlainText(python_lines(folder))
        self.usage.show()
        self.ok.setText("Close")
        self.ok.setEnabled(True)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.code.toPlainText())
        self.copy.setText("Copied")
