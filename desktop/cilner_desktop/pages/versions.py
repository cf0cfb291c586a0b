"""The history of versions, and trying any text on two of them."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from cilner import Span
from cilner.text import plural
from cilner.versions import Version
from cilner_desktop.pages.exporting import ExportDialog
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.upkeep import BackupDialog, PruneDialog
from cilner_desktop.pages.version_actions import (
    ACCEPTABLE,
    accept,
    describe,
    discard,
    roll_back,
    status_of,
)
from cilner_desktop.state import tasks
from cilner_desktop.state.marking import Shown
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Line,
    Vacancy,
    button,
    choice,
    column,
    label,
    local_time,
    named,
    panel,
    refill,
    row,
)
from cilner_desktop.widgets.passage import PassageView
from cilner_desktop.widgets.table import Column, Table

MILLISECONDS_AFTER_TYPING = 350
LONGEST_TRIAL = 5000


class Trial(QFrame):
    """What one version makes of a text."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self.setObjectName("card")
        self._session, self._text = session, ""
        self.version = choice(f"{name} version")
        self.version.currentIndexChanged.connect(lambda: self.run(self._text))
        self.view = PassageView(f"{name} result")
        self._state = Line(role="muted")
        self.setLayout(column(row(self.version, STRETCH, self._state), (self.view, 1), margin=8))

    def run(self, text: str) -> None:
        self._text, number = text[:LONGEST_TRIAL], self.version.currentData()
        self.view.display(self._text, [], {})
        self._session.models.cancel(self)
        self._state.clear()
        if text.strip() and number is not None:
            self._state.setText("Reading…")
            work = partial(tasks.predict, number, [self._text])
            self._session.models.submit(
                work, partial(self._show, len(text) > LONGEST_TRIAL), replaces=self
            )

    def _show(self, is_cut: bool, found: list[list[Span]]) -> None:
        items = [Shown(span, "prediction") for span in found[0]]
        self.view.display(self._text, items, self._session.colours)
        cut = f" in the first {LONGEST_TRIAL:,} characters" * is_cut
        self._state.setText(f"{plural(len(items), 'span')}{cut}")


class VersionsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table: Table[Version] = Table(
            "Versions",
            Column("Version", lambda v: f"v{v.number}", 76),
            Column("Status", lambda v: status_of(v).capitalize(), 100),
            Column("From", lambda v: v.parent and f"v{v.parent}", 60),
            Column("Learnt", _learnt),
            Column(
                "Types", lambda v: len(v.types), 70, right=True, tip=lambda v: ", ".join(v.types)
            ),
            Column("Documents", lambda v: v.details.get("documents"), 100, right=True),
            Column("Method", lambda v: v.method, 100),
            Column("Made", lambda v: local_time(v.created_at), 150),
        )
        self.table.chosen.connect(self._offer_actions)
        self.table.opened.connect(self._see_drift)
        self.accept = button("Accept", lambda: accept(session, self._number))
        self.discard = button("Discard", lambda: discard(session, self._number))
        self.roll_back = button("Roll Back", partial(roll_back, session))
        self.export = button("Export…", self._export, "primary")
        drift = button("See the Drift", self._see_drift)
        self.back_up = button("Back Up…", lambda: BackupDialog(self, session).open())
        self.prune = button(
            "Prune…", lambda: PruneDialog(self, session).open(), tip="Free the disk of old versions"
        )
        self.text = named("Text to try", QPlainTextEdit(tabChangesFocus=True))
        self.text.setPlaceholderText("Type or paste any text, to see two versions side by side.")
        self.text.setFixedHeight(3 * self.fontMetrics().height() + 12)
        self.left, self.right = Trial(session, "Left"), Trial(session, "Right")
        pause = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        pause.timeout.connect(self._try)
        self.text.textChanged.connect(pause.start)
        body = column(
            (self.table, 1),
            row(drift, self.accept, self.discard, self.roll_back, STRETCH, self.export),
            column(label("Try a text", "heading"), self.text, spacing=6),
            (row((self.left, 1), (self.right, 1), spacing=12), 1),
            spacing=12,
        )
        self.vacancy = Vacancy(panel(body))
        about = "A version never changes, so you can go back to an earlier one."
        self.arrange("Versions", about, (self.vacancy, 1), tools=(self.back_up, self.prune))
        self.watch(session.versions_changed)

    def refresh(self) -> None:
        versions = self.session.versions[::-1]
        has_grown = len(versions) != len(self.table.rows)
        self.table.fill(versions, at=0 if has_grown else None)
        if not versions:
            advice = "Mark some text and update: each update makes a version."
            action = "Go to Update", partial(self.go, "Update")
            self.vacancy.explain("No version yet", advice, action)
            return
        self.vacancy.fill()
        options = [(describe(version), version.number) for version in versions]
        newest = versions[0]
        refill(self.left.version, options, newest.parent if has_grown else None)
        refill(self.right.version, options, newest.number if has_grown else None)
        self._try()

    def present(self, subject: object) -> None:
        if subject == "export" and self.table.rows:
            if accepted := self.session.accepted:
                self.table.choose([v.number for v in self.table.rows].index(accepted.number))
            self._export()

    @property
    def _number(self) -> int:
        return self.table.current.number if self.table.current else 0

    def _offer_actions(self) -> None:
        chosen, accepted = self.table.current, self.session.accepted
        self.accept.setEnabled(chosen is not None and chosen.status in ACCEPTABLE)
        self.discard.setEnabled(chosen is not None and chosen.status in ("candidate", "earlier"))
        parent = accepted and accepted.parent
        self.roll_back.setEnabled(bool(parent))
        self.roll_back.setText(f"Roll Back to v{parent}" if parent else "Roll Back")

    def _see_drift(self) -> None:
        self.go("Drift", self._number)

    def _export(self) -> None:
        if chosen := self.table.current:
            ExportDialog(self, self.session, chosen).open()

    def _try(self) -> None:
        for trial in (self.left, self.right):
            trial.run(self.text.toPlainText())


def _learnt(version: Version) -> str:
    details = version.details
    afresh = (f"{name} afresh" for name in details.get("relearnt", ()))
    return ", ".join([*details.get("new_types", ()), *afresh]) or "More of its types"
