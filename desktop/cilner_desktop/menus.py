"""The menu bar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QMenu

from cilner import __version__, user_folder
from cilner_desktop.pages.entities import EntitiesPage
from cilner_desktop.pages.importing import choose_files, choose_folder
from cilner_desktop.theme import CHOICES
from cilner_desktop.widgets.basics import label, literal
from cilner_desktop.widgets.dialog import tell
from cilner_desktop.widgets.editor import PassageEditor
from cilner_desktop.widgets.filter_bar import FilterBar
from cilner_desktop.widgets.keys import show_keys
from cilner_desktop.workspace import PAGES, Workspace

if TYPE_CHECKING:
    from cilner_desktop.window import Window

Standard = QKeySequence.StandardKey
Shortcut = Standard | str


class Menus(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._need_a_project: list[QAction] = []
        self._histories = QUndoGroup(self)
        bar = window.menuBar()
        self._fill_file(bar.addMenu("&File"))
        self._fill_edit(bar.addMenu("&Edit"))
        self._fill_view(bar.addMenu("&View"))
        self._fill_help(bar.addMenu("&Help"))
        self.follow(None)

    def follow(self, workspace: Workspace | None) -> None:
        for action in self._need_a_project:
            action.setEnabled(workspace is not None)
        if workspace:
            self._histories.addStack(workspace.session.edits.history)
            self._histories.setActiveStack(workspace.session.edits.history)
        elif history := self._histories.activeStack():
            self._histories.removeStack(history)

    def _fill_file(self, menu: QMenu) -> None:
        window = self._window
        _add(menu, "&New Project…", window.new_project, Standard.New)
        _add(menu, "&Open Project…", window.choose_project, Standard.Open)
        recent = menu.addMenu("Open &Recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        menu.addSeparator()
        self._add(menu, "&Import Files…", lambda w: choose_files(w, w.session), "Ctrl+I")
        self._add(menu, "Import &Folder…", lambda w: choose_folder(w, w.session))
        self._add(menu, "&Update the Model", lambda w: w.turn_to("Update", "start"), "Ctrl+U")
        self._add(menu, "&Export…", lambda w: w.turn_to("Versions", "export"), "Ctrl+E")
        menu.addSeparator()
        self._add(menu, "&Close Project", lambda _: window.leave(window.close_project), "Ctrl+W")
        _add(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _fill_edit(self, menu: QMenu) -> None:
        undo = self._histories.createUndoAction(self, "&Undo")
        redo = self._histories.createRedoAction(self, "&Redo")
        undo.setShortcuts(Standard.Undo)
        redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addActions([undo, redo])
        menu.addSeparator()
        self._add(menu, "&Find", _find, Standard.Find)
        self._add(menu, "&Mark Every Occurrence…", _mark_every_occurrence, "Ctrl+Shift+M")
        self._add(menu, "Add &Type…", lambda w: w.turn_to("Types", "add"), "Ctrl+T")

    def _fill_view(self, menu: QMenu) -> None:
        for number, title in enumerate(PAGES, 1):
            shortcut = f"Ctrl+{number % 10}" if number <= 10 else ""
            self._add(menu, title, partial(Workspace.turn_to, title=title), shortcut)
        menu.addSeparator()
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for name in CHOICES:
            action = _add(themes, f"&{name.title()}", partial(self._window.set_theme, name))
            action.setCheckable(True)
            action.setChecked(name == self._window.preferences.theme)
            group.addAction(action)

    def _fill_help(self, menu: QMenu) -> None:
        logs = QUrl.fromLocalFile(user_folder("log"))
        _add(menu, "&Keys for Marking", partial(show_keys, self._window), "F1")
        _add(menu, "Show &Log", lambda: QDesktopServices.openUrl(logs))
        _add(menu, "&About cilner", self._show_about).setMenuRole(QAction.MenuRole.AboutRole)

    def _add(
        self, menu: QMenu, text: str, act: Callable[[Workspace], object], shortcut: Shortcut = ""
    ) -> None:
        window = self._window
        action = _add(menu, text, lambda: window.workspace and act(window.workspace), shortcut)
        self._need_a_project.append(action)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in self._window.preferences.recent:
            _add(menu, literal(path.name), partial(self._window.open_project, path))
        if menu.isEmpty():
            menu.addAction("No Projects Yet").setEnabled(False)

    def _show_about(self) -> None:
        about = label("Add entity types to an NER model by marking only the new ones.")
        tell(self._window, f"cilner {__version__}", about)


def _add(menu: QMenu, text: str, act: Callable[[], object], shortcut: Shortcut = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(shortcut))
    action.triggered.connect(lambda: act())
    return action


def _find(workspace: Workspace) -> None:
    if isinstance(workspace.page, EntitiesPage):
        workspace.page.start_search()
        return
    if not (bar := workspace.page.findChild(FilterBar)):
        bar = workspace.turn_to("Documents").findChild(FilterBar)
    if bar:
        bar.start_search()


def _mark_every_occurrence(workspace: Workspace) -> None:
    if not (editor := workspace.page.findChild(PassageEditor)):
        editor = workspace.turn_to("Annotate").findChild(PassageEditor)
    if editor:
        editor.occurrences_wanted.emit()
