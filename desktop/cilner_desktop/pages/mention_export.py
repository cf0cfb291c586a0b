"""Saving the mentions as a table."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFileDialog, QWidget

from cilner import CilnerError
from cilner.formats import ROW_FORMATS, Note, output_format
from cilner.mentions import Query, write_mentions
from cilner.text import plural
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    button,
    choice,
    field,
    label,
    literal,
    one_line,
    panel,
    row,
)
from cilner_desktop.widgets.dialog import Dialog, ask, form

KINDS = {"Excel workbook": ".xlsx", "CSV": ".csv", "JSON Lines": ".jsonl", "Parquet": ".parquet"}


def save_mentions(
    path: Path, query: Query, settings: dict[str, Any], context: JobContext
) -> tuple[int, list[Note]]:
    mentions, notes = context.project.mentions, list[Note]()
    mentions.update(on_progress=context.report)
    settings = {**settings, "on_note": notes.append, "on_progress": context.report}
    return write_mentions(mentions, path, query, **settings), notes


class MentionExportDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, shown: Query, by: str | None) -> None:
        super().__init__(parent, "Export the mentions", "Export")
        self._session, self._shown = session, shown
        self.file = field("File", str(Path.home() / f"{session.project.path.name}-mentions.xlsx"))
        self.kind = choice("Format", KINDS.items())
        self.kind.activated.connect(self._change_extension)
        self.file.textChanged.connect(self._follow_extension)
        tables: list[tuple[str, dict[str, Any]]] = [
            ("A row for each mention, with its document's id and columns", {}),
            ("A summary: a row for each form", {"summary": True}),
        ]
        if by is not None:
            tables.append((f"A summary: a row for each form and {one_line(by, 40)}", {"by": by}))
        self.table = choice("Rows", tables)
        narrowed = " that match the page's search and filter" * bool(shown.search or shown.meta)
        self.only_shown = QCheckBox(literal(f"Only the {shown.label} mentions{narrowed}"))
        place = panel(row(self.file, button("Browse…", self._browse)))
        self.arrange(
            label("Documents that the model has not read yet are read first.", "muted", wrap=True),
            form(("&File", place), ("F&ormat", self.kind), ("&Rows", self.table)),
            self.only_shown,
        )
        self.setMinimumWidth(640)

    def confirm(self) -> None:
        path = Path(self.file.text().strip()).expanduser()
        if not path.is_absolute() or not path.name or not path.parent.is_dir():
            self.refuse(
                "Give the file's full path, in a folder that exists, or choose it with Browse."
            )
            return
        path = path if path.suffix else path.with_suffix(self.kind.currentData())
        try:
            output_format(path, ROW_FORMATS)
        except CilnerError as error:
            self.refuse(error.message)
            return
        if path.exists():
            detail = "The file that is there now will be lost."
            ask(self, f"Replace {path.name}?", detail, "Replace", partial(self._save, path))
        else:
            self._save(path)

    def _save(self, path: Path) -> None:
        self.wait()
        self.cancel.setText("Close")
        query = self._shown if self.only_shown.isChecked() else Query()
        work = partial(save_mentions, path, query, self.table.currentData())
        done = partial(self._report, path)
        self._session.chore("Exporting the mentions", work, done, on_error=self._fail)

    def _report(self, path: Path, outcome: tuple[int, list[Note]]) -> None:
        rows, notes = outcome
        message = " ".join([f"Saved {plural(rows, 'row')} in {path}.", *map(str, notes)])
        self._session.announce(message, "warning" if notes else "good")
        self.succeed()

    def _fail(self, message: str) -> None:
        (self.refuse if self.is_open else self._session.complain)(message)

    def _change_extension(self) -> None:
        if (path := Path(self.file.text().strip())).name:
            self.file.setText(str(path.with_suffix(self.kind.currentData())))

    def _follow_extension(self, name: str) -> None:
        if (index := self.kind.findData(Path(name.strip()).suffix.lower())) >= 0:
            self.kind.setCurrentIndex(index)

    def _browse(self) -> None:
        kind = f"{self.kind.currentText()} (*{self.kind.currentData()})"
        # `confirm` asks before it replaces a file.
        quietly = QFileDialog.Option.DontConfirmOverwrite
        name, _ = QFileDialog.getSaveFileName(self, "Export", self.file.text(), kind, "", quietly)
        if name:
            self.file.setText(name)
