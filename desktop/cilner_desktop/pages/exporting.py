"""The dialog that sets the three exports side by side, and makes one."""

from functools import partial
from operator import itemgetter
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QGridLayout,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from cilner.export import SmallReport, read_report
from cilner.messages import Message, Remedy
from cilner.versions import Version
from cilner_desktop.state.exporting import export, last_measured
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
from cilner_desktop.widgets.table import Column, Table

ASPECTS = ("Answers", "Speed", "Size", "Runs on", "Made in", "Learns from", "This version")
KINDS = {
    "usual": (
        *("The version's own", "The version's own", "Hundreds of MB", "torch"),
        *("Seconds", "No text"),
    ),
    "fast": (
        *("Nearly the same", "About twice the usual", "About a third of the usual", "ONNX Runtime"),
        *("Minutes", "3,000 sentences"),
    ),
    "small": (
        *("Some differ", "About 7 times the usual", "Tens of MB", "ONNX Runtime"),
        *("A quarter of an hour", "10,000 sentences"),
    ),
}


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
        titles = ("&Usual", "F&ast", "&Small")
        self.kinds = {kind: QRadioButton(title) for kind, title in zip(KINDS, titles, strict=True)}
        self.kinds["usual"].setChecked(True)
        about = (
            "The export is a spaCy pipeline that needs neither this project nor the network. "
            "A fast or small one learns from the project's text, marked or not."
        )
        place = form(("&Folder", panel(row(self.folder, self.folder.browse))))
        self._settings = panel(
            column(label(about, wrap=True), self._side_by_side(), place, self.wheel, spacing=12)
        )
        self.done_notice, self.advice = Notice(), Notice()
        self.code = named("Python lines", QPlainTextEdit(readOnly=True))
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.code.setFixedHeight(8 * self.code.fontMetrics().height())
        self.copy = button("Copy the Lines", self._copy)
        load = label("Load it wherever cilner is installed:")
        self._results = column(self.done_notice, self.advice)
        self.usage = panel(column(self._results, load, self.code, row(self.copy, STRETCH)))
        self.arrange(self._settings, self.usage)
        self.usage.hide()
        self.setMinimumWidth(760)

    def _side_by_side(self) -> QWidget:
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(6)
        grid.setContentsMargins(12, 12, 12, 12)
        for line, aspect in enumerate(ASPECTS, 1):
            grid.addWidget(label(aspect, "muted"), line, 0)
        for at, (kind, cells) in enumerate(KINDS.items(), 1):
            measured = last_measured(self._session.project, self._number, kind)
            grid.addWidget(self.kinds[kind], 0, at)
            grid.setColumnStretch(at, 1)
            for line, cell in enumerate((*cells, measured or "Not made yet"), 1):
                grid.addWidget(label(cell, wrap=True), line, at)
        return panel(grid, "card")

    def confirm(self) -> None:
        if self._settings.isHidden():
            self.accept()
        else:
            self._start(next(kind for kind, choice in self.kinds.items() if choice.isChecked()))

    def action_for(self, remedy: Remedy) -> Action | None:
        if remedy.command != "export":
            return super().action_for(remedy)
        kind = next((kind for kind in KINDS if remedy.options.get(kind)), "usual")
        if (agreement := remedy.options.get("agreement")) is not None:
            return "Export It Anyway", partial(self._start, kind, agreement)
        return f"Make the {kind.title()} Export", partial(self._start, kind)

    def _start(self, kind: str, agreement: float | None = None) -> None:
        self.kinds[kind].setChecked(True)
        self.usage.hide()
        self._settings.show()
        if not (folder := self.folder.path):
            self.refuse(self.folder.ADVICE)
            return
        self.wait()
        self.problem.say("info", "Exporting…")
        self.cancel.setText("Close")
        self.cancel.show()
        self.ok.setText("Export")
        settings = {"wheel": self.wheel.isChecked(), "agreement": agreement}
        work = partial(export, folder, self._number, kind, settings)
        self._session.chore("Exporting", work, self._show_usage, on_error=self._fail)

    def _fail(self, message: str) -> None:
        (self.refuse if self.is_open else self._session.complain)(message)

    def _show_usage(self, folder: Path) -> None:
        report = read_report(folder)
        advice = report.advice if report else None
        if not self.is_open:
            done = f"Exported to {folder}."
            if advice:
                self._session.complain(Message(done, " ", advice))
            else:
                self._session.announce(done)
            return
        for gone in (self._settings, self.problem, self.cancel, *self.usage.findChildren(Table)):
            gone.hide()
        self.done_notice.say(
            "good", "\n".join(["Exported.", *(report.describe() if report else ())])
        )
        self.advice.say("warning", advice or "")
        if isinstance(report, SmallReport):
            self._results.addWidget(_by_type(report))
        self.code.setPlainText(python_lines(folder))
        self.usage.show()
        self.ok.setText("Close")
        self.ok.setEnabled(True)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.code.toPlainText())
        self.copy.setText("Copied")


def _by_type(report: SmallReport) -> Table[list[str]]:
    headings, rows = report.table()
    columns: list[Column[list[str]]] = [
        Column(heading[0].upper() + heading[1:], itemgetter(at), right=at > 0)
        for at, heading in enumerate(headings)
    ]
    table = Table("Agreement by type", *columns)
    table.fill(rows, at=-1)
    table.setFixedHeight((min(len(rows), 5) + 2) * table.verticalHeader().defaultSectionSize())
    return table
