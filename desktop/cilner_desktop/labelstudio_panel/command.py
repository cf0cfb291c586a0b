"""One `cilner labelstudio` command at a time, in a child process."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from cilner import Progress
from cilner.background import OnEvent, Worker
from cilner.cli import run_command
from cilner_desktop.state.jobs import explain


@dataclass(slots=True)
class Outcome:
    report: dict[str, Any] = field(default_factory=dict)
    """Its last JSON result, which a command that fails may give too."""
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    was_stopped: bool = False


class Command(QObject):
    ended = Signal(Outcome)
    printed = Signal(object)
    """Each JSON result."""
    remarked = Signal(str)
    _finished = Signal()

    def __init__(self, project: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self._running: tuple[Worker, threading.Thread] | None = None
        self._outcome = Outcome()
        self._finished.connect(self._finish)

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def start(
        self,
        name: str,
        options: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        secret: str = "",
    ) -> None:
        """The `secret` is the command's standard input."""
        arguments = ["labelstudio", name, "--json", *options, "--", str(self._project)]
        work = partial(run_command, arguments, environment or {}, secret)
        worker = Worker("The work with Label Studio")
        thread = threading.Thread(target=self._run, args=(worker, work), daemon=True)
        self._running, self._outcome = (worker, thread), Outcome()
        thread.start()

    def stop(self) -> None:
        """Returns at once. A command that is cut off leaves nothing half-stored."""
        if self._running:
            self._outcome.was_stopped = True
            self._running[0].stop()

    def shutdown(self) -> None:
        self.blockSignals(True)
        self.stop()
        if self._running:
            self._running[1].join()

    def _run(self, worker: Worker, work: Callable[[OnEvent], None]) -> None:
        try:
            worker.run(work, self._hear)
        except Exception as error:
            self._outcome.error = explain(error)
        worker.close()
        self._finished.emit()

    def _hear(self, event: Any) -> None:
        if isinstance(event, Progress):
            self.remarked.emit(event.stage)
        elif isinstance(event, str):
            self._outcome.warnings.append(event)
        else:
            self._outcome.report = event
            self.printed.emit(event)

    def _finish(self) -> None:
        self._running = None
        self.ended.emit(self._outcome)
