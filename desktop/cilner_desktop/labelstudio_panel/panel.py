"""The panel: it runs the cards' commands, and shows what came of them."""

from collections.abc import Callable
from time import strftime
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from cilner import Project
from cilner.messages import Message
from cilner.text import plural
from cilner_desktop.labelstudio_panel.cards import BackendCard, ConnectionCard, ExchangeCard
from cilner_desktop.labelstudio_panel.command import Command, Outcome
from cilner_desktop.widgets.basics import Line, Notice, button, column, panel, row

Report = dict[str, Any]

_TONES = {"warning": "warning", "waiting": "info", "accepted": "good"}


class LabelStudioPanel(QWidget):
    """Starts no process until it is shown. Call `shutdown` before dropping it."""

    project_changed = Signal()
    """A pull or the backend has changed the project's documents, types or versions."""

    def __init__(self, project: Project, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._project = project
        self._link: Report | None = None
        self._has_looked = False
        self._on_report: Callable[[Report], str] = self._show_status
        self._credentials: dict[str, str] = {}
        """A token that was typed here, for later commands on a system with no keyring."""

        self.notice = Notice(closable=True)
        self.connection = ConnectionCard(self._connect)
        self.exchange = ExchangeCard(self._pull, self._push)
        self.backend = BackendCard(self._toggle_backend)
        self._command = Command(project.path, self)
        self._server = Command(project.path, self)
        self._doing = Line(role="muted")
        bar = QProgressBar(maximum=0, textVisible=False)
        bar.setMaximumWidth(140)
        self._progress = panel(row(bar, (self._doing, 1), button("Cancel", self._command.stop)))
        parts = self.notice, self._progress, self.connection, self.exchange, (self.backend, 1)
        self.setLayout(column(*parts, spacing=10))

        self._command.ended.connect(self._finish)
        self._command.remarked.connect(self._doing.setText)
        self._server.printed.connect(self._show_event)
        self._server.ended.connect(self._show_backend_ended)
        self._set_busy(False)

    @property
    def is_busy(self) -> bool:
        return self._command.is_running

    def shutdown(self) -> None:
        """Stops the backend and any command, and waits for them."""
        self._command.shutdown()
        self._server.shutdown()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show_types()
        if not self._has_looked:
            self._has_looked = True
            self._run("Reading the connection…", self._show_status, "status")

    def _connect(self, option: str) -> None:
        url, token = self.connection.address.text().strip(), self.connection.token.text().strip()
        options = [f"--url={url}", option, *["--token-stdin"] * bool(token)]
        on_report = self._show_projects if option == "--list" else self._show_connected
        self._run("Asking Label Studio…", on_report, "connect", *options, secret=token)

    def _pull(self, *options: str) -> None:
        self.exchange.asking.hide()
        self._run("Pulling…", self._show_pulled, "pull", *options)

    def _push(self, *options: str) -> None:
        self._run("Choosing and pushing…", self._show_pushed, "push", *options)

    def _run(
        self,
        doing: str,
        on_report: Callable[[Report], str],
        name: str,
        *options: str,
        secret: str = "",
    ) -> None:
        self.notice.say("info", "")
        self._on_report = on_report
        self._doing.setText(doing)
        self._set_busy(True)
        self._command.start(name, options, self._credentials, secret)

    def _finish(self, outcome: Outcome) -> None:
        if outcome.was_stopped:
            self.notice.say("info", "Cancelled.")
            self.project_changed.emit()
        elif "question" in outcome.report:
            self.exchange.ask(outcome.report["question"])
        elif outcome.error:
            self.notice.say("error", outcome.error)
        else:
            lines = self._on_report(outcome.report), *outcome.warnings
            message = Message.joined(filter(None, lines), "\n")
            self.notice.say("warning" if outcome.warnings else "good", message)
        self._set_busy(False)

    def _set_busy(self, is_busy: bool) -> None:
        self._progress.setVisible(is_busy)
        self.connection.setEnabled(not is_busy)
        self.exchange.setEnabled(not is_busy and self._link is not None)
        self.backend.toggle_button.setEnabled(not is_busy or self._server.is_running)

    def _show_types(self) -> None:
        types = [entity_type.name for entity_type in self._project.types.active()]
        learnt = accepted.types if (accepted := self._project.versions.accepted) else ()
        self.exchange.show_types(types, [name for name in types if name not in learnt])
        newest = [version.types for version in self._project.versions][-1:]
        found = {*learnt, *(name for names in newest for name in names)}
        self.exchange.show_auditable([name for name in types if name in found])

    def _show_status(self, report: Report) -> str:
        self._link = report["link"]
        if not self._link:
            return ""
        self.connection.show_link(self._link)
        if not self._link["has_token"]:
            self.connection.state.setText(f"To work with “{self._link['title']}”, give a token.")
        return ""

    def _show_projects(self, report: Report) -> str:
        self.connection.offer(report["projects"])
        return f"Found {plural(len(report['projects']), 'project')}. Choose one, or make a new one."

    def _show_connected(self, report: Report) -> str:
        link = self._link = report["link"]
        if token := self.connection.token.text().strip():
            self._credentials = {"LABEL_STUDIO_URL": link["url"], "LABEL_STUDIO_API_KEY": token}
        self.connection.token.clear()
        self.connection.show_link(link)
        added = f" Added to its labels: {', '.join(report['added'])}." if report["added"] else ""
        again = " Restart the backend to register it there." if self._server.is_running else ""
        return f"Connected.{added}{again}"

    def _show_pulled(self, report: Report) -> str:
        self.exchange.train_button.setVisible(report["can_train_first"])
        self._show_types()
        self.project_changed.emit()
        lines = [report["summary"]]
        lines += [
            f"Checked for {types}: {plural(count, 'annotation')}."
            for types, count in report["checked_for"].items()
        ]
        lines += report["remarks"]
        if lost := [note for note in report["notes"] if note["kind"] != "repaired"]:
            lines += [f"Left out: {len(lost):,}, such as {lost[0]['place']}: {lost[0]['message']}"]
        if report["trained"]:
            lines += [f"Version {report['trained']} is trained and accepted."]
        return Message.joined(lines, "\n")

    def _show_pushed(self, report: Report) -> str:
        self.project_changed.emit()
        added = f"Added to its labels: {', '.join(report['added'])}. " if report["added"] else ""
        return f"{added}{report['summary']}"

    def _toggle_backend(self) -> None:
        if self._server.is_running:
            self.backend.show_running("Stopping…")
            self._server.stop()
            return
        options = [*self.backend.options(), *["--register"] * bool(self._link)]
        self.backend.show_running("Loading the model…")
        self._server.start("serve", options, self._credentials)

    def _show_event(self, event: Report) -> None:
        kind, message = event["kind"], event["message"]
        self.backend.log.appendPlainText(f"{strftime('%H:%M:%S')}  {Message(message).plain}")
        if kind == "listening":
            self.backend.show_running(f"Running at {event['url']}")
        if kind in _TONES:
            self.notice.say(_TONES[kind], message)
        if kind in ("pulled", "waiting", "accepted"):
            self._show_types()
            self.project_changed.emit()

    def _show_backend_ended(self, outcome: Outcome) -> None:
        self.backend.show_stopped()
        self.backend.toggle_button.setEnabled(not self.is_busy)
        if not outcome.was_stopped:
            self.notice.say("error", Message("The backend stopped. ", outcome.error))
