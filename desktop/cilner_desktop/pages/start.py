"""What the window shows while no project is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFileDialog, QWidget

from cilner import Progress
from cilner.messages import Remedy
from cilner_desktop.preferences import free_folder
from cilner_desktop.state import tasks
from cilner_desktop.state.jobs import JobQueue, Work
from cilner_desktop.theme import ICONS
from cilner_desktop.widgets.basics import (
    STRETCH,
    Action,
    Vacancy,
    button,
    choice,
    column,
    field,
    label,
    panel,
    row,
    titled,
)
from cilner_desktop.widgets.dialog import Dialog, form
from cilner_desktop.widgets.meter import Meter
from cilner_desktop.widgets.table import Column, Table

LANGUAGES = {
    "English, or that of the model below": "",
    "Arabic": "ar",
    "Chinese": "zh",
    "Dutch": "nl",
    "French": "fr",
    "German": "de",
    "Hindi": "hi",
    "Italian": "it",
    "Japanese": "ja",
    "Korean": "ko",
    "Polish": "pl",
    "Portuguese": "pt",
    "Russian": "ru",
    "Spanish": "es",
    "Turkish": "tr",
    "Another language, or several": "xx",
}


class StartPage(QWidget):
    new_wanted = Signal()
    open_wanted = Signal()
    chosen = Signal(Path)

    def __init__(self, queue: JobQueue) -> None:
        super().__init__()
        self._queue = queue
        self.new = button("New Project…", self.new_wanted.emit, "primary")
        self.sample = button(
            "Open the Sample",
            partial(self._prepare, "Making the sample", tasks.create_sample),
            tip="A small fictional project, model-labelled, ready for its first update.",
        )
        self.demo = button(
            "Run the Demo",
            partial(self._prepare, "", tasks.run_demo),
            tip="Trains two versions on the sample and opens their drift. It takes a few minutes.",
        )
        self._meter = Meter(lambda: queue.cancel(self))
        self.recent: Table[Path] = Table(
            "Recent projects",
            Column("Recent projects", lambda path: path.name, 220),
            Column("", _shorten, tip=str),
        )
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.opened.connect(lambda: self.chosen.emit(self.recent.current))
        self._vacancy = Vacancy(self.recent)
        self._vacancy.setMaximumHeight(280)

        logo = label()
        logo.setPixmap(QIcon(str(ICONS / "app.svg")).pixmap(64))
        promise = "Add entity types to an NER model by marking only the new ones."
        name = column(label("cilner", "hero"), label(promise, "muted"), spacing=0)
        drop = label(
            "Drop text, JSON Lines, CoNLL, Word, PDF or spreadsheet files here to start with them.",
            "muted",
            wrap=True,
        )
        drop.setAlignment(Qt.AlignmentFlag.AlignCenter)
        opener = button("Open…", self.open_wanted.emit)
        middle = column(
            STRETCH,
            row(logo, (name, 1), spacing=16),
            row(self.new, opener, STRETCH, self.sample, self.demo),
            self._meter,
            (self._vacancy, 4),
            panel(row(drop, margin=24), "drop"),
            STRETCH,
            spacing=18,
        )
        holder = panel(middle)
        holder.setFixedWidth(700)
        self.setLayout(row(STRETCH, holder, STRETCH, margin=20))

    def list_recent(self, projects: list[Path]) -> None:
        self.recent.fill(projects, at=0)
        self._vacancy.fill()
        (self.recent if projects else self.new).setFocus()
        if not projects:
            self._vacancy.explain(
                "No projects yet",
                "Start one with your own text, or open the sample to try the whole job. "
                "Your text never leaves this machine.",
            )

    def _prepare(self, title: str, work: Work[Path]) -> None:
        self._set_busy(True)
        self._meter.display(title, Progress("Starting"))
        self._queue.submit(
            work,
            self.chosen.emit,
            on_progress=partial(self._meter.display, title),
            on_end=partial(self._set_busy, False),
            replaces=self,
        )

    def _set_busy(self, busy: bool) -> None:
        self._meter.setVisible(busy)
        for widget in (self.sample, self.demo):
            widget.setEnabled(not busy)


class NewProjectDialog(Dialog):
    created = Signal(Path)

    def __init__(self, parent: QWidget, queue: JobQueue, name: str = "My project") -> None:
        super().__init__(parent, "New project", "Create")
        self._queue = queue
        suggested = free_folder(name)
        self.name = field("Name", suggested.name)
        self.name.selectAll()
        self.location = field("Location", str(suggested.parent))
        self.language = choice("Language", LANGUAGES.items())
        self.encoder = field("Encoder", hint="The default for the language, or for that model")
        self.adopt = field("Start from", hint="No model: learn from my marks")
        browse = button("Browse…", self._browse)
        self.arrange(
            form(
                ("&Name", self.name),
                ("&Location", panel(row(self.location, browse))),
                ("Lan&guage", self.language),
                ("&Start from", self.adopt),
                ("&Encoder", self.encoder),
            ),
            label(
                "To add types to a model that you have, start from its name or folder: a spaCy "
                "pipeline, a Hugging Face tagger or a cilner export. The encoder is downloaded "
                "once, when it is first needed.",
                "muted",
                wrap=True,
            ),
        )
        self.setMinimumWidth(560)

    def confirm(self) -> None:
        name, location = self.name.text().strip(), Path(self.location.text().strip()).expanduser()
        if not name.strip(".") or Path(name).name != name:
            self.refuse("Give the project a name, without slashes. It becomes a folder's name.")
        elif not location.is_absolute():
            self.refuse("Give the location's full path, or choose it with Browse.")
        else:
            self.wait()
            given = {
                "encoder": self.encoder.text().strip(),
                "lang": self.language.currentData(),
                "adopt": self.adopt.text().strip(),
            }
            if given["adopt"]:
                self.problem.say("info", "Loading that model…")
            settings = {key: value for key, value in given.items() if value}
            work = partial(tasks.create_project, location / name, settings)
            self._queue.submit(work, self._finish, on_error=self.refuse)

    def action_for(self, remedy: Remedy) -> Action | None:
        """No other remedy applies, since there is no project yet."""
        if remedy.command == "init" and (encoder := remedy.options.get("encoder")) is not None:
            return titled(remedy), partial(self._use_encoder, encoder or "")
        return None

    def _use_encoder(self, name: str) -> None:
        self.encoder.setText(name)
        if name:
            self.adopt.clear()
        self.confirm()

    def _finish(self, folder: Path) -> None:
        if self.is_open:
            self.accept()
            self.created.emit(folder)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Location", self.location.text()):
            self.location.setText(folder)


def _shorten(path: Path) -> str:
    folder, home = path.parent, Path.home()
    return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)
