"""An open project: the list of pages, and the page on show."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from cilner_desktop.pages.annotate import AnnotatePage
from cilner_desktop.pages.check import CheckPage
from cilner_desktop.pages.documents import DocumentsPage
from cilner_desktop.pages.drift import DriftPage
from cilner_desktop.pages.entities import EntitiesPage
from cilner_desktop.pages.entity_types import TypesPage
from cilner_desktop.pages.labelstudio import LabelStudioPage
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.quality import QualityPage
from cilner_desktop.pages.review import ReviewPage
from cilner_desktop.pages.update import UpdatePage
from cilner_desktop.pages.versions import VersionsPage
from cilner_desktop.state.session import Session
from cilner_desktop.theme import icon, theme
from cilner_desktop.widgets.basics import Line, column, named, panel, row, tooltip

# To add a page, subclass `Page` and list it here with its icon. The menu and shortcuts follow.
PAGES: dict[str, tuple[str, Callable[[Session], Page]]] = {
    "Documents": ("documents", DocumentsPage),
    "Types": ("types", TypesPage),
    "Annotate": ("annotate", AnnotatePage),
    "Review": ("review", ReviewPage),
    "Update": ("update", UpdatePage),
    "Drift": ("drift", DriftPage),
    "Quality": ("quality", QualityPage),
    "Versions": ("versions", VersionsPage),
    "Entities": ("entities", EntitiesPage),
    "Check": ("check", CheckPage),
    "Label Studio": ("exchange", LabelStudioPage),
}


class Workspace(QWidget):
    """A page is built when it is first turned to."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.pages: dict[str, Page] = {}
        self._stack = QStackedWidget()
        self.sidebar = named("Pages", QListWidget())
        self.sidebar.setIconSize(QSize(18, 18))
        self.sidebar.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.sidebar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.sidebar.addItems(list(PAGES))
        self.sidebar.currentTextChanged.connect(self.turn_to)
        name = Line(session.project.path.name, "heading")
        name.setToolTip(tooltip(str(session.project.path)))
        self._in_use = Line(role="muted")
        heading = column(name, self._in_use, spacing=0, margin=8)
        side = panel(column(heading, self.sidebar, margin=8, spacing=4), "sidebar")
        side.setFixedWidth(172)
        self.setLayout(row(side, (self._stack, 1), spacing=0))
        theme().changed.connect(self._draw_icons)
        session.versions_changed.connect(self._name_version)
        session.updating.finished.connect(self._report_update)
        self._draw_icons()
        self._name_version()

    @property
    def page(self) -> QWidget:
        return self._stack.currentWidget() or self._stack

    def turn_to(self, title: str, subject: object = None) -> Page:
        if title not in self.pages:
            page = self.pages[title] = PAGES[title][1](self.session)
            page.requested.connect(self.turn_to)
            self._stack.addWidget(page)
        with QSignalBlocker(self.sidebar):
            self.sidebar.setCurrentRow(list(PAGES).index(title))
        self._stack.setCurrentWidget(self.pages[title])
        self.pages[title].present(subject)
        return self.pages[title]

    def turn_to_next_step(self) -> None:
        """Opens where the work stands."""
        session, documents = self.session, self.session.project.documents
        newest = session.versions[-1] if session.versions else None
        if not documents.find(limit=1):
            self.turn_to("Documents")
        elif not session.active_types:
            self.turn_to("Types")
        elif newest and (
            newest.status == "candidate" or newest.revision == session.project.revision
        ):
            self.turn_to("Drift")
        elif not (newest or session.has_chosen_types) and documents.find(taught_after=0, limit=1):
            self.turn_to("Update")
        else:
            self.turn_to("Annotate")

    def shutdown(self) -> None:
        for page in self.pages.values():
            page.shutdown()
        self.session.close()

    def _report_update(self) -> None:
        updating, is_watching = self.session.updating, self.page is self.pages.get("Update")
        if updating.made and is_watching:
            self.turn_to("Drift", updating.made)
        elif updating.made:
            self.session.announce(f"Version {updating.made} is ready. Drift shows what changed.")
        elif not updating.problem:
            self.session.announce("The update was cancelled. The project is as it was.", "info")
        elif not is_watching:
            self.session.complain(updating.problem)

    def _name_version(self) -> None:
        accepted = self.session.accepted
        self._in_use.setText(
            f"Version {accepted.number} in use" if accepted else "No version in use"
        )

    def _draw_icons(self) -> None:
        for position, (name, _) in enumerate(PAGES.values()):
            self.sidebar.item(position).setIcon(icon(name))
            self.sidebar.item(position).setSizeHint(QSize(0, self.fontMetrics().height() + 18))
