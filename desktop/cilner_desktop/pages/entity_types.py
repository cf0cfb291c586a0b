"""The entity types, and ideas for new ones."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QTabWidget

from cilner.documents import EntityType, TypeChange
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.type_dialogs import (
    MergeDialog,
    RedefineDialog,
    SplitDialog,
    TypeDialog,
    undo_type_change,
)
from cilner_desktop.state import tasks
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Vacancy,
    button,
    column,
    literal,
    one_line,
    panel,
    row,
)
from cilner_desktop.widgets.dialog import Dialog
from cilner_desktop.widgets.table import Column, Table

if TYPE_CHECKING:
    from cilner.assist import Cluster, Occurrence

TERMS_FROM_A_CLUSTER = 12
WORDS_OF_CONTEXT = 5


class TypesPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._marks: dict[str, int] | None = None
        self._changes: list[TypeChange] = []
        self.table: Table[EntityType] = Table(
            "Entity types",
            Column("Type", lambda t: t.name, 210, colour=lambda t: t.colour),
            Column("Key", lambda t: t.hotkey, 50, is_key=True),
            Column("State", self._state, 130),
            Column("Marks", self._count, 80, right=True),
            Column("Description", _describe),
            Column("Example terms", lambda t: ", ".join(t.terms)),
        )
        self.table.chosen.connect(self._offer_actions)
        self.table.opened.connect(partial(self._open, TypeDialog))
        self.add = button("Add Type…", self._add, "primary")
        self.edit = button("Edit…", partial(self._open, TypeDialog))
        self.redefine = button("Redefine…", partial(self._open, RedefineDialog))
        self.merge = button("Merge…", partial(self._open, MergeDialog))
        self.split = button("Split…", partial(self._open, SplitDialog))
        self.retire = button(
            "Retire", self._retire, tip="A retired type leaves the predictions. Its marks stay."
        )
        self.undo = button("", self._undo)
        self.undo.hide()
        changes = self.edit, self.redefine, self.merge, self.split, self.retire
        actions = row(*changes, STRETCH, self.undo)
        self.vacancy = Vacancy(panel(column(self.table, actions)))

        self.clusters: Table[Cluster] = Table(
            "Candidates for new types",
            Column("Phrases that are used alike", lambda cluster: ", ".join(cluster.phrases)),
            Column("Mentions", lambda cluster: cluster.mentions, 90, right=True),
        )
        self._examples: Table[Occurrence] = Table(
            "Examples",
            Column("Phrase", lambda o: o.text, 150),
            Column("In the text", _in_context),
        )
        self.clusters.chosen.connect(self._show_examples)
        self.clusters.opened.connect(self._adopt)
        self.adopt = button("Make It a Type…", self._adopt)
        choices = row(self.adopt, button("Look Again", self._discover), STRETCH)
        self.ideas = Vacancy(panel(column(row((self.clusters, 1), (self._examples, 1)), choices)))
        self._invite()

        self.tabs = QTabWidget()
        self.tabs.addTab(self.vacancy, "Your types")
        self.tabs.addTab(self.ideas, "Discover")
        self.arrange(
            "Types",
            "Add the next set of types. You mark only those, and the model keeps the rest.",
            (self.tabs, 1),
            tools=(self.add,),
        )
        self.watch(session.types_changed, session.documents_changed, session.edits.saved)

    def refresh(self) -> None:
        self.table.fill(sorted(self.session.types, key=lambda t: t.retired))
        self.vacancy.fill()
        if not self.session.types:
            self.vacancy.explain(
                "No types yet",
                "Name what you want to find, such as DRUG, and give a few examples.",
                ("Add Type…", self._add),
            )
        self.session.reports.submit(
            lambda context: context.project.documents.count_marks(),
            self._show_counts,
            replaces=self,
        )
        self.session.reports.submit(
            lambda context: context.project.reshaping.history(), self._note, replaces=self.undo
        )

    def present(self, subject: object) -> None:
        if subject == "add":
            self._add()

    def _show_counts(self, marks: dict[str, int]) -> None:
        self._marks = marks
        self.table.viewport().update()

    def _note(self, changes: list[TypeChange]) -> None:
        self._changes = changes
        self._offer_actions()

    @property
    def _last_change(self) -> TypeChange | None:
        """The chosen type's newest change, or else the newest of all."""
        name = self.table.current and self.table.current.name
        own = [change for change in self._changes if name in change.types]
        return next(reversed(own or self._changes), None)

    def _undo(self) -> None:
        if change := self._last_change:
            undo_type_change(self, self.session, change.types[0])

    def _count(self, entity_type: EntityType) -> int | None:
        return None if self._marks is None else self._marks.get(entity_type.name, 0)

    def _state(self, entity_type: EntityType) -> str:
        if entity_type.retired:
            return "Retired"
        if self.session.is_learnt(entity_type):
            return "Learnt"
        return "To learn afresh" if entity_type.redefined else "New"

    def _offer_actions(self) -> None:
        is_active = self.table.current is not None and not self.table.current.retired
        for action in (self.redefine, self.split):
            action.setEnabled(is_active)
        self.merge.setEnabled(is_active and len(self.session.active_types) > 1)
        self.retire.setText("Retire" if is_active else "Restore")
        change = self._last_change
        self.undo.setVisible(change is not None)
        self.undo.setText(literal(one_line(f"Undo {change.title}", 50)) if change else "")

    def _add(self) -> None:
        TypeDialog(self, self.session).open()

    def _open(self, dialog: Callable[[Page, Session, EntityType], Dialog]) -> None:
        if chosen := self.table.current:
            dialog(self, self.session, chosen).open()

    def _retire(self) -> None:
        if chosen := self.table.current:
            types = self.session.project.types
            change = types.restore if chosen.retired else types.retire
            done = "back in" if chosen.retired else "out of"
            self.session.change(
                lambda project: change(chosen.name),
                lambda _: self.session.announce(f"{chosen.name} is {done} the predictions."),
            )

    def _invite(self, title: str = "What else is in your text?") -> None:
        self.ideas.explain(
            title,
            "cilner can group unmarked phrases that are used alike. A group may be a type that you "
            "have not thought of, and its phrases make good example terms.",
            ("Find Candidates", self._discover),
        )

    def _discover(self) -> None:
        def end() -> None:
            if not self.clusters.rows:
                self._invite("No candidates were found")

        self.clusters.fill([])
        self.ideas.explain("Reading your text…", "You can go on working meanwhile.")
        work = partial(tasks.discover, self.session.checking_for)
        queue = self.session.learning
        self.session.chore("Finding candidates", work, self._list_clusters, queue=queue, on_end=end)

    def _list_clusters(self, clusters: list["Cluster"]) -> None:
        self.ideas.fill()
        self.clusters.fill(clusters, at=0)

    def _show_examples(self) -> None:
        self._examples.fill(self.clusters.current.examples if self.clusters.current else (), at=-1)

    def _adopt(self) -> None:
        if cluster := self.clusters.current:
            dialog = TypeDialog(self, self.session, terms=cluster.phrases[:TERMS_FROM_A_CLUSTER])
            dialog.accepted.connect(lambda: self.tabs.setCurrentIndex(0))
            dialog.open()


def _in_context(occurrence: "Occurrence") -> str:
    words = occurrence.before.split(" ")
    before = "… " * (len(words) > WORDS_OF_CONTEXT) + " ".join(words[-WORDS_OF_CONTEXT:])
    return before + occurrence.text + occurrence.after


def _describe(entity_type: EntityType) -> str:
    kind = f"A kind of {entity_type.parent}. " if entity_type.parent else ""
    return kind + entity_type.description
