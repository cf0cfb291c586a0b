"""The panel's three forms. Each turns what is filled in into a command's options."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QSizePolicy, QSpinBox, QWidget

from cilner_desktop.widgets.basics import (
    STRETCH,
    button,
    card,
    choice,
    column,
    field,
    label,
    panel,
    refill,
    row,
)

Run = Callable[..., None]
"""Takes a command's options."""

LOG_LINES = 500


class ConnectionCard(QWidget):
    def __init__(self, connect: Run) -> None:
        super().__init__()
        self._connect = connect
        self.state = label("Not connected.", "muted", wrap=True)
        self.address = field("Address", hint="Address, such as http://localhost:8080")
        self.token = field("Token", hint="Token, from Account & Settings")
        self.token.setEchoMode(QLineEdit.EchoMode.Password)
        self.find_button = button("Find projects", self._find)
        self.projects = choice("Label Studio project")
        self.title = field("Title", hint="Title of the new project")
        self.connect_button = button(
            "Connect", self._choose, "primary", "Also adds your types to its labels."
        )
        self._chooser = panel(row(self.projects, (self.title, 1), self.connect_button, STRETCH))
        self._chooser.hide()
        self.projects.currentIndexChanged.connect(self._show_title)
        self.address.textEdited.connect(self._chooser.hide)
        self.token.returnPressed.connect(self.find_button.click)
        signing_in = row((self.address, 1), (self.token, 1), self.find_button)
        heading = label("Connection", "heading")
        self.setLayout(column(card(heading, self.state, signing_in, self._chooser)))

    def show_link(self, link: Mapping[str, Any]) -> None:
        self.state.setText(f"Connected to “{link['title']}” at {link['url']}.")
        self.address.setText(self.address.text() or link["url"])
        self.token.setPlaceholderText("Token, if a new one is needed")
        self.offer([link], link["id"])

    def offer(self, projects: Iterable[Mapping[str, Any]], chosen: int | None = None) -> None:
        options = [(project["title"], project["id"]) for project in projects]
        refill(self.projects, [*options, ("New project…", 0)], chosen)
        self._show_title()
        self._chooser.show()

    def _show_title(self) -> None:
        self.title.setVisible(not self.projects.currentData())

    def _find(self) -> None:
        if self.address.text().strip():
            self._connect("--list")
        else:
            self.address.setFocus()

    def _choose(self) -> None:
        if chosen := self.projects.currentData():
            self._connect(f"--use={chosen}")
        elif title := self.title.text().strip():
            self._connect(f"--create={title}")
        else:
            self.title.setFocus()


class ExchangeCard(QWidget):
    def __init__(self, pull: Run, push: Run) -> None:
        super().__init__()
        self._pull, self._push = pull, push
        self.pull_button = button("Pull", pull, "primary")
        self.train_button = button("Train a first version", lambda: pull("--train"))
        self.train_button.hide()
        pulling = label("Brings new annotations, edits and deletions.", "muted", wrap=True)

        self.question = label(wrap=True)
        self.checked_for = field("Checked for", hint="Labels, with commas between")
        self.answer_button = button("Pull as checked for these", self._answer)
        self.first_use_button = button(
            "Count each from its first mark", lambda: pull("--from-first-use")
        )
        answers = row((self.checked_for, 1), self.answer_button, self.first_use_button)
        self.asking = panel(column(self.question, answers))
        self.asking.hide()

        self.count = QSpinBox(minimum=1, maximum=100_000, value=100)
        self.count.setAccessibleName("Tasks to push")
        self.only = choice("Types to ask for")
        self.push_button = button("Push", self._send, tip="The most useful text goes first.")
        self.audit_count = QSpinBox(minimum=1, maximum=100_000, value=100)
        self.audit_count.setAccessibleName("Audit passages to push")
        self.audited = choice("Types to audit")
        self.audit_button = button(
            "Push audit",
            self._send_audit,
            tip="They go without predictions. Pull them back to see how good a type is.",
        )
        auditing = self.audit_button, self.audit_count, label("passages"), self.audited
        self._auditing = panel(row(*auditing, STRETCH))
        self.setLayout(
            column(
                card(
                    label("Annotations", "heading"),
                    row(self.pull_button, self.train_button, (pulling, 1)),
                    self.asking,
                    row(self.push_button, self.count, label("passages"), self.only, STRETCH),
                    self._auditing,
                )
            )
        )

    def show_types(self, types: list[str], unlearnt: list[str]) -> None:
        groups = [unlearnt] * (1 < len(unlearnt) < len(types)) + [[name] for name in types]
        options = [(f"to mark only {', '.join(group)}", ",".join(group)) for group in groups]
        refill(self.only, [("that nobody has checked", ""), *options])

    def show_auditable(self, types: list[str]) -> None:
        options = [(f"to check the quality of {name}", name) for name in types]
        refill(self.audited, [("to check the quality of the newest types", ""), *options])
        self._auditing.setVisible(bool(types))

    def ask(self, question: Mapping[str, Any]) -> None:
        self.question.setText(f"{question['message']}\nWhich labels were they all checked for?")
        self.checked_for.setText(", ".join(question["marks"]))
        self.asking.show()

    def _answer(self) -> None:
        self._pull(f"--checked-for={self.checked_for.text()}")

    def _send(self) -> None:
        only = self.only.currentData()
        self._push(f"--count={self.count.value()}", *([f"--for={only}"] if only else []))

    def _send_audit(self) -> None:
        only = self.audited.currentData()
        options = "--audit", f"--count={self.audit_count.value()}"
        self._push(*options, *([f"--for={only}"] if only else []))


class BackendCard(QWidget):
    def __init__(self, toggle: Callable[[], None]) -> None:
        super().__init__()
        self.toggle_button = button("Start", toggle)
        self.port = QSpinBox(minimum=0, maximum=65535, value=9090)
        self.port.setAccessibleName("Port")
        self.port.setSpecialValueText("any")
        self.auto_accept = QCheckBox("Accept new versions that pass the drift and score checks")
        self.state = label(role="muted", wrap=True)
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=LOG_LINES)
        self.log.setAccessibleName("Backend log")
        self.log.setPlaceholderText("What the backend does shows here.")
        self.log.setMinimumHeight(48)
        self.log.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        controls = row(self.toggle_button, label("on port"), self.port, self.auto_accept, STRETCH)
        heading = label("Backend", "heading")
        self.setLayout(column(card(heading, self.state, controls, (self.log, 1))))
        self.show_stopped()

    def options(self) -> list[str]:
        return [f"--port={self.port.value()}", *["--auto-accept"] * self.auto_accept.isChecked()]

    def show_running(self, state: str) -> None:
        self._show(state, is_running=True)

    def show_stopped(self) -> None:
        state = "Stopped. While it runs, Label Studio on this computer gets pre-annotations."
        self._show(state, is_running=False)

    def _show(self, state: str, *, is_running: bool) -> None:
        self.state.setText(state)
        self.toggle_button.setText("Stop" if is_running else "Start")
        self.port.setEnabled(not is_running)
        self.auto_accept.setEnabled(not is_running)
