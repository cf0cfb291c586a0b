"""The main window: the start page or one open project, with the messages and progress of both."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QDialog, QFileDialog, QMainWindow, QStackedWidget

from cilner import DATABASE, CilnerError
from cilner.messages import Remedy
from cilner_desktop import remedies
from cilner_desktop.menus import Menus
from cilner_desktop.pages.importing import ImportDialog
from cilner_desktop.pages.start import NewProjectDialog, StartPage
from cilner_desktop.preferences import Preferences
from cilner_desktop.state.jobs import Helper, JobQueue
from cilner_desktop.state.session import Session
from cilner_desktop.theme import ICONS, theme
from cilner_desktop.widgets.basics import Action
from cilner_desktop.widgets.dialog import ask
from cilner_desktop.widgets.status import Status
from cilner_desktop.workspace import Workspace


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("cilner")
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(ICONS / "app.svg")))
        self.preferences = Preferences()
        theme().choose(self.preferences.theme)
        self.workspace: Workspace | None = None
        self._helper = Helper(None)
        self._queue = JobQueue(self._helper.runner(), self)
        self._queue.failed.connect(partial(self.announce, "error"))
        self.start = StartPage(self._queue)
        self.start.new_wanted.connect(self.new_project)
        self.start.open_wanted.connect(self.choose_project)
        self.start.chosen.connect(self.open_project)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.start)
        self.setCentralWidget(self._stack)
        self.status = Status()
        self.setStatusBar(self.status)
        self.status.follow(None)
        self._menus = Menus(self)
        self.notice = self.status.notice
        self.start.list_recent(self.preferences.recent)
        if not self.restoreGeometry(self.preferences.geometry):
            self.resize(self.screen().availableSize().boundedTo(QSize(1280, 800)))

    def open_project(self, path: Path, files: Sequence[Path] = ()) -> None:
        """Opens a project, and offers to import these files."""
        self.leave(partial(self._open, path, files))

    def choose_project(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Open a project's folder"):
            self.open_project(Path(folder))

    def new_project(self, files: Sequence[Path] = ()) -> None:
        dialog = NewProjectDialog(self, self._queue, files[0].stem if files else "My project")
        dialog.created.connect(lambda folder: self.open_project(folder, files))
        dialog.open()

    def leave(self, then: Callable[[], object]) -> None:
        """Asks first, if closing the project would stop some work."""
        if work := self._work_in_hand():
            detail = f"{work} is still running, and will be cancelled. Your marks are saved."
            ask(self, "Stop and close the project?", detail, "Stop and Close", then)
        else:
            then()

    def close_project(self) -> None:
        if workspace := self.workspace:
            self.workspace = None
            for dialog in workspace.findChildren(QDialog):
                dialog.close()
            self._menus.follow(None)
            self.status.follow(None)
            self.notice.hide()
            workspace.shutdown()
            self._stack.removeWidget(workspace)
            workspace.deleteLater()
            self.setWindowTitle("cilner")
            self.start.list_recent(self.preferences.recent)

    def set_theme(self, choice: str) -> None:
        self.preferences.theme = choice
        theme().choose(choice)

    def announce(self, tone: str, message: str) -> None:
        self.status.say(tone, message)

    def action_for(self, remedy: Remedy) -> Action | None:
        return remedies.action_for(self.workspace, remedy) if self.workspace else None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        folder = paths[0].parent if paths[0].name == DATABASE else paths[0]
        if (folder / DATABASE).is_file():
            self.open_project(folder)
        elif self.workspace:
            ImportDialog(self.workspace, self.workspace.session, paths).open()
        else:
            self.new_project(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._work_in_hand():
            event.ignore()
            self.leave(self.quit)
            return
        self.preferences.geometry = self.saveGeometry()
        self.close_project()
        self._queue.close()
        self._helper.close()

    def quit(self) -> None:
        """Closes without asking."""
        self.close_project()
        self.close()

    def _work_in_hand(self) -> str | None:
        if not self.workspace:
            return None
        session = self.workspace.session
        titles = (title for title, _ in session.chores.values())
        return "An update" if session.updating.running else next(titles, None)

    def _open(self, path: Path, files: Sequence[Path]) -> None:
        try:
            session = Session(path)
        except CilnerError as error:
            self.announce("error", error.message)
            return
        self.close_project()
        self.notice.hide()
        self._queue.cancel(self.start)
        self._helper.rest()
        self.workspace = workspace = Workspace(session)
        session.setParent(workspace)
        session.announced.connect(self.announce)
        self._stack.addWidget(workspace)
        self._stack.setCurrentWidget(workspace)
        self._menus.follow(workspace)
        self.status.follow(session)
        self.setWindowTitle(f"{session.project.path.name} - cilner")
        self.preferences.note_opened(session.project.path)
        workspace.turn_to_next_step()
        if files:
            ImportDialog(workspace, session, files).open()
