"""Backing a project up, and freeing the disk of old versions' weights."""

from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QSpinBox, QWidget

from cilner import Backup
from cilner.messages import Message, Remedy
from cilner.text import plural
from cilner.versions import USUALLY_KEPT, Pruning
from cilner_desktop.state import upkeep
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import label, named, panel, row
from cilner_desktop.widgets.dialog import Dialog, form
from cilner_desktop.widgets.folder import FolderField


class BackupDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Back up the project", "Back Up")
        self._session, path = session, session.project.path
        self.folder = FolderField(f"{path.name}-backup-{date.today()}", path.parent)
        place = panel(row(self.folder, self.folder.browse))
        about = (
            "The backup holds the text, the marks and every version. It is a project itself: "
            "to restore it, open it. Another disk is the safest place."
        )
        self.arrange(label(about, wrap=True), form(("&Folder", place)))
        self.setMinimumWidth(640)

    def confirm(self) -> None:
        if not (folder := self.folder.path):
            self.refuse(self.folder.ADVICE)
            return
        self.wait()
        self.problem.say("info", "Copying…")
        self.cancel.setText("Close")
        self._session.writes.submit(lambda context: None, lambda _: self._copy(folder))

    def _copy(self, folder: Path) -> None:
        work = partial(upkeep.back_up, folder)
        self._session.chore("Backing up", work, self._finish, on_error=self._fail)

    def _fail(self, message: str) -> None:
        (self.refuse if self.is_open else self._session.complain)(message)

    def _finish(self, backup: Backup) -> None:
        done = f"Backed up {_size(backup.size_bytes)} to {backup.path}."
        if backup.damage:
            look = Remedy("see what is wrong", "check")
            self._session.announce(Message(done, " The project is damaged: ", look, "."), "warning")
        else:
            self._session.announce(done)
        self.succeed()


class PruneDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Prune old versions", "Prune")
        self._session = session
        self._doomed: tuple[int, ...] = ()
        self.keep = named("Versions to keep", QSpinBox(maximum=999, value=USUALLY_KEPT))
        self.keep.valueChanged.connect(self._preview)
        self.outcome = label(role="heading", wrap=True)
        about = (
            "A pruned version loses its weights for good, so it can no longer be used or exported. "
            "Its drift report and all your marks stay. The version in use and the newest are "
            "always kept."
        )
        self.arrange(label(about, wrap=True), form(("Others to &keep", self.keep)), self.outcome)
        self._preview()

    def confirm(self) -> None:
        # By number, so that only what was shown goes, even if a version has come since.
        doomed = self._doomed
        self.wait()
        self._session.change(lambda project: project.prune(*doomed), self._finish, self.refuse)

    def _preview(self) -> None:
        keep = self.keep.value()
        self.wait()
        self._session.reports.submit(
            lambda context: context.project.prune(keep=keep, dry_run=True),
            self._show,
            on_error=self.refuse,
            replaces="pruning",
        )

    def _show(self, plan: Pruning) -> None:
        if self.is_open:
            self._doomed = plan.pruned
            numbers = ", ".join(f"v{number}" for number in plan.pruned)
            frees = f"This prunes {numbers}, and frees {_size(plan.freed_bytes)}."
            self.outcome.setText(frees if numbers else "There is nothing to prune.")
            self.ok.setEnabled(bool(numbers))

    def _finish(self, done: Pruning) -> None:
        count, size = plural(len(done.pruned), "version"), _size(done.freed_bytes)
        self._session.announce(f"Pruned {count}, and freed {size}.")
        self.succeed()


def _size(size_bytes: int) -> str:
    return QLocale.c().formattedDataSize(size_bytes, 1, QLocale.DataSizeFormat.DataSizeSIFormat)
