"""The project's text, and where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QTabWidget, QWidget

from cilner import Project
from cilner.documents import EDITOR, Removal, SourceSummary
from cilner.messages import Message
from cilner.text import plural
from cilner_desktop.pages.importing import choose_files, choose_folder
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.whole_document import describe_facts
from cilner_desktop.state import tasks
from cilner_desktop.state.feed import Filter, find_documents
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Vacancy,
    button,
    column,
    label,
    local_time,
    one_line,
    panel,
    row,
)
from cilner_desktop.widgets.dialog import Dialog
from cilner_desktop.widgets.filter_bar import FilterBar
from cilner_desktop.widgets.table import Column, Table

CHARACTERS_SUMMED_UP = 2000


@dataclass(frozen=True, slots=True)
class Summary:
    text: str = ""
    marks: str = ""
    checked_for: str = ""
    use: str = ""
    id: str = ""
    facts: str = ""


def summarise(project: Project, search: str, document_id: int) -> Summary:
    """Of a long document only the start is read."""
    if not (stored := project.documents.read_range(document_id, 0, CHARACTERS_SUMMED_UP)):
        return Summary()
    document, is_long = stored.merged(), len(stored.text) > CHARACTERS_SUMMED_UP
    start = max(stored.text.lower().find(search.lower()) - 40, 0) if search else 0
    marked = dict.fromkeys(span.label for span in document.spans)
    return Summary(
        "…" * bool(start) + one_line(stored.text[start:]),
        ", ".join([*marked, *["…"] * (is_long and bool(marked))]),
        ", ".join(sorted(document.checked_for)),
        "Held out" if stored.held_out else "",
        str(document_id) if document.id is None else one_line(str(document.id)),
        describe_facts(document, "\n"),
    )


class DocumentsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._summaries: dict[int, Summary] = {}
        self._shown = Filter("all")
        self.filters = FilterBar(
            session, {"all": "All documents", "unfinished": "Unfinished", "held out": "Held out"}
        )
        self.filters.changed.connect(self._search)
        self.count = label(role="muted")
        self.documents: Table[int] = Table(
            "Documents",
            Column("Id", lambda i: self._summary(i).id, 96, tip=lambda i: self._summary(i).facts),
            Column("Text", lambda i: self._summary(i).text),
            Column("Marks", lambda i: self._summary(i).marks, 160),
            Column("Checked for", lambda i: self._summary(i).checked_for, 160),
            Column("", lambda i: self._summary(i).use, 84),
        )
        self.documents.opened.connect(self._annotate)
        self._matches = Vacancy(self.documents)
        self.sources: Table[SourceSummary] = Table(
            "Sources",
            Column("Source", _name_of, tip=lambda source: source.name),
            Column("Documents", lambda source: source.documents, 110, right=True),
            Column("Marks", lambda source: source.marks, 90, right=True),
            Column("Changed", lambda source: local_time(source.changed_at), 170, right=True),
        )
        self.remove = button("Remove Source…", self._confirm_removal)
        self.sources.chosen.connect(self._offer_removal)
        self.tabs = QTabWidget(documentMode=False)
        top = row((self.filters, 2), STRETCH, self.count)
        self.tabs.addTab(panel(column(top, self._matches)), "Text")
        self.tabs.addTab(panel(column(self.sources, row(self.remove, STRETCH))), "Sources")
        self.tabs.currentChanged.connect(self.refresh)
        self.vacancy = Vacancy(self.tabs)
        self.arrange(
            "Documents",
            "Double-click a document to mark it. Drop files anywhere on the window to add more.",
            (self.vacancy, 1),
            tools=(
                button("Import Folder…", partial(choose_folder, self, session)),
                button("Import Files…", partial(choose_files, self, session), "primary"),
            ),
        )
        self.watch(session.documents_changed, session.types_changed, session.edits.saved)

    def refresh(self) -> None:
        if not self.session.project.documents.find(limit=1):
            self.vacancy.explain(
                "No documents yet",
                "Drop files here: plain text, Word, PDF, spreadsheets, JSON Lines, CoNLL, or an "
                "export from another annotation tool. You will see a preview first.",
                ("Import Files…", partial(choose_files, self, self.session)),
            )
            return
        self.vacancy.fill()
        if self.tabs.currentIndex():
            self.session.reports.submit(
                lambda context: context.project.sources(), self.sources.fill, replaces=self
            )
        else:
            self._search()

    def _search(self) -> None:
        wanted, types = self.filters.filter, self.session.checking_for
        self.session.searches.submit(
            lambda context: find_documents(context.project, wanted, types),
            partial(self._list, wanted),
            replaces=self,
        )

    def _list(self, wanted: Filter, document_ids: Sequence[int]) -> None:
        at = None if wanted == self._shown else 0
        self._shown, self._summaries = wanted, {}
        self.documents.fill(document_ids, at)
        self.count.setText(plural(len(document_ids), "document"))
        self._matches.fill()
        if not document_ids:
            self._matches.explain("No document matches", "Try other words, or another filter.")

    def _summary(self, document_id: int) -> Summary:
        if document_id not in self._summaries:
            found = summarise(self.session.project, self._shown.search, document_id)
            self._summaries[document_id] = found
        return self._summaries[document_id]

    def _annotate(self) -> None:
        self.go("Annotate", replace(self._shown, scope="all", document_id=self.documents.current))

    def _offer_removal(self) -> None:
        source = self.sources.current
        self.remove.setEnabled(source is not None and source.name != EDITOR)

    def _confirm_removal(self) -> None:
        if source := self.sources.current:
            RemovalDialog(self, self.session, source).open()


class RemovalDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, source: SourceSummary) -> None:
        super().__init__(parent, f"Remove {_name_of(source)}?", "Remove")
        self._session, self._name = session, source.name
        about = (
            f"Its {plural(source.marks, 'mark')} will leave the project, and so will its "
            "documents, except those that you have marked or another source holds. "
            "The file itself is not touched."
        )
        self.erase = QCheckBox("&Erase every copy of its text in the project, and my marks on it")
        self.arrange(label(about, wrap=True), self.erase)

    def confirm(self) -> None:
        session = self._session
        work = partial(tasks.remove_source, self._name, self.erase.isChecked())
        # Behind the edits that are still being saved, since they decide which documents stay.
        session.writes.submit(
            lambda context: None,
            lambda _: session.chore("Removing", work, partial(_report_removal, session)),
        )
        self.accept()


def _report_removal(session: Session, removal: Removal) -> None:
    said = f"Removed {plural(removal.documents, 'document')}.", *removal.warnings
    session.announce(Message.joined(said), "warning" if removal.warnings else "good")


def _name_of(source: SourceSummary) -> str:
    if source.name == EDITOR:
        return "Marks made in this window"
    return Path(source.name).name if source.kind == "file" else source.name
