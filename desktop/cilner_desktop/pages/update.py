"""Starting an update, watching it, and asking whether enough has been marked."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QTabWidget

from cilner.messages import Message
from cilner.text import plural
from cilner.update import METHODS, methods_of
from cilner_desktop.charts.training import LearningChart, LossChart
from cilner_desktop.pages.page import Page
from cilner_desktop.state import tasks
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.session import Session
from cilner_desktop.state.updating import estimate_seconds
from cilner_desktop.widgets.basics import (
    Notice,
    Vacancy,
    button,
    card,
    choice,
    column,
    duration,
    label,
    panel,
    refill,
    row,
)
from cilner_desktop.widgets.dialog import form
from cilner_desktop.widgets.meter import Meter
from cilner_desktop.widgets.table import Column, Table

if TYPE_CHECKING:
    from cilner.assist import LearningCurve

MEMORIES = {
    "All earlier marks": "all",
    "20 examples a type": "20",
    "5 examples a type": "5",
    "No earlier text": "none",
}
DEVICES = {"The fastest present": None, "Processor": "cpu", "NVIDIA": "cuda", "Apple": "mps"}


def _find_pending(context: JobContext) -> tuple[dict[str, int], int]:
    """The new marks of each type, and how many documents an update would learn from."""
    project = context.project
    taught = project.documents.find(taught_after=project.versions.learnt_revision, held_out=False)
    return project.pending(), len(taught)


class UpdatePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pending: Table[tuple[str, int]] = Table(
            "Marks to learn",
            Column("To learn", lambda p: p[0], colour=lambda p: session.colours.get(p[0])),
            Column("New marks", lambda p: p[1], 100, right=True),
        )
        self._pending = Vacancy(self.pending)
        self.method = choice("Method", [(m.title, name) for name, m in METHODS.items()])
        self.memory = choice("Memory", MEMORIES.items())
        self.device = choice("Device", DEVICES.items())
        self.relearn = choice("Learn afresh")
        self.method.currentIndexChanged.connect(self._offer_memories)
        self.estimate = label(role="muted", wrap=True)
        self.start = button("Update", self.begin, "primary")
        settings = form(
            ("&Method", self.method),
            ("Memor&y", self.memory),
            ("&Device", self.device),
            ("Learn &afresh", self.relearn),
        )
        left = panel(
            column((self._pending, 1), card(settings, self.estimate, self.start), spacing=12)
        )
        left.setFixedWidth(350)

        self.meter = Meter(session.updating.cancel)
        self.outcome = Notice()
        self.see_drift = button("See the Drift", lambda: self.go("Drift", session.updating.made))
        self.outcome.contents.addWidget(self.see_drift)
        self.loss = LossChart()
        self._training = Vacancy(card(self.meter, self.outcome, (self.loss, 1)))
        self.curves = LearningChart()
        self._verdicts = label(wrap=True)
        again = row((self._verdicts, 1), button("Draw Again", self.draw_curves))
        self.enough = Vacancy(card((self.curves, 1), again))
        self._invite()
        self.tabs = QTabWidget()
        self.tabs.addTab(self._training, "Training")
        self.tabs.addTab(self.enough, "Have I marked enough?")
        self.arrange(
            "Update",
            "An update makes a candidate. The version in use stays as it is until you accept it.",
            (row(left, (self.tabs, 1), spacing=16), 1),
        )
        session.updating.changed.connect(self._show_state)
        self.watch(
            session.types_changed,
            session.documents_changed,
            session.edits.saved,
            session.versions_changed,
        )

    def refresh(self) -> None:
        last = METHODS.get(self.session.accepted.method) if self.session.accepted else None
        able = methods_of(last.family) if last else METHODS
        offered = self.method.currentData()
        refill(self.method, [(METHODS[name].title, name) for name in able])
        if self.method.currentData() != offered:
            self._offer_memories()
        learnt = [t.name for t in self.session.active_types if self.session.is_learnt(t)]
        refill(self.relearn, [("No type", None), *((name, name) for name in learnt)])
        self.relearn.setEnabled(bool(learnt))
        self.session.reports.submit(_find_pending, lambda found: self._list(*found), replaces=self)
        self._show_state()

    def present(self, subject: object) -> None:
        self._show_state()
        self.start.setFocus()
        if subject == "start":
            self.begin()
        elif isinstance(subject, dict):
            self._follow(subject)

    def begin(self, relearn: Sequence[str] = ()) -> None:
        self.tabs.setCurrentIndex(0)
        self.session.updating.start(
            self.session.writes,
            method=self.method.currentData(),
            memory=self.memory.currentData(),
            device=self.device.currentData(),
            relearn=[*relearn, *filter(None, [self.relearn.currentData()])],
        )
        self.relearn.setCurrentIndex(0)

    def draw_curves(self) -> None:
        def end() -> None:
            if self.enough.is_empty:
                self._invite()

        self.enough.explain("Working it out…", "You can go on working meanwhile.")
        work = partial(tasks.learning_curves, self.session.checking_for or [*self.session.colours])
        queue = self.session.learning
        self.session.chore("Learning curves", work, self._show_curves, queue=queue, on_end=end)

    def _follow(self, options: Mapping[str, Any]) -> None:
        """Updates with a remedy's options. One that names no value is left for the user to give."""
        boxes = {"method": self.method, "memory": self.memory, "device": self.device}
        for name, box in boxes.items():
            if name in options:
                box.setCurrentIndex(max(box.findData(options[name]), 0))
        if not any(value is True for value in options.values()):
            relearn = options.get("relearn") or ()
            self.begin([relearn] if isinstance(relearn, str) else relearn)

    def _offer_memories(self) -> None:
        method = METHODS[self.method.currentData()]
        usable = [(text, v) for text, v in MEMORIES.items() if method.can_use(v)]
        refill(self.memory, usable, str(method.usual_memory))
        self.memory.setEnabled(len(usable) > 1)

    def _invite(self) -> None:
        self.enough.explain(
            "Would more marks help?",
            "The quick learner is fitted on a quarter, a half, three quarters and all of your "
            "marks. If its score is still rising, more marks will pay.",
            ("Draw the Learning Curves", self.draw_curves),
        )

    def _show_curves(self, curves: list["LearningCurve"]) -> None:
        if curves:
            self.enough.fill()
            self.curves.display(curves, self.session.colours)
            self._verdicts.setText("\n".join(f"{c.label}: {c.verdict}" for c in curves[:8]))

    def _list(self, pending: dict[str, int], documents: int) -> None:
        session = self.session
        afresh = {
            t.name: 0 for t in session.active_types if t.redefined and not session.is_learnt(t)
        }
        rows = [(name, n) for name, n in (afresh | pending).items() if name in session.colours]
        self.pending.fill(rows, at=-1)
        self._pending.fill()
        marks = sum(count for _, count in rows)
        seconds = duration(estimate_seconds(marks, session.versions))
        basis = "going by the last update" if session.versions else "on a laptop's processor"
        self.estimate.setText(f"{plural(marks, 'mark')}: roughly {seconds}, {basis}.")
        self.estimate.setVisible(bool(marks))
        if not rows and documents:
            self._pending.explain(
                "Corrections to learn",
                f"No marks are new, but there are new rejections or checks in "
                f"{plural(documents, 'document')}.",
            )
        elif not rows:
            self._pending.explain(
                "No new marks",
                "Mark some text, or import marked text.",
                ("Go to Annotate", partial(self.go, "Annotate")),
            )

    def _show_state(self) -> None:
        updating = self.session.updating
        if not self.isVisible():
            return
        self.start.setEnabled(not updating.running)
        self.meter.display("", updating.progress)
        self.loss.display(updating.losses)
        self.see_drift.setVisible(updating.made is not None)
        if updating.running or updating.made or updating.problem:
            self._training.fill()
        else:
            self._training.explain(
                "No update is running",
                "Its progress and loss will show here. You can go on marking while it runs.",
            )
        made = f"Version {updating.made} is ready." if updating.made else ""
        if Message(message := updating.problem or made).plain != self.outcome.text():
            self.outcome.say("error" if updating.problem else "good", message)
