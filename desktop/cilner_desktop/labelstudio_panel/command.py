"""One `cilner labelstudio` command at a time, in a child process."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, QTimer, Signal

from cilner.background import cilner_command

MILLISECONDS_TO_STOP = 8000


@dataclass(frozen=True, slots=True)
class Outcome:
    report: dict[str, Any]
    """What it printed as JSON, which a command that fails may do too."""
    error: str
    """Empty if it worked."""
    warnings: list[str]
    was_stopped: bool


class Command(QObject):
    ended = Signal(Outcome)
    printed = Signal(dict)
    """Each JSON line of a command that streams."""
    remarked = Signal(str)

    def __init__(self, project: Path, parent: QObject, *, streams: bool = False) -> None:
        super().__init__(parent)
        self._project, self._streams = project, streams
        self._process = QProcess(self)
        self._process.readyReadStandardOutput.connect(self._read_lines)
        self._process.readyReadStandardError.connect(self._read_remarks)
        self._process.finished.connect(self._finish)
        self._process.errorOccurred.connect(self._fail)
        self._killer = QTimer(self, singleShot=True, interval=MILLISECONDS_TO_STOP)
        self._killer.timeout.connect(self._process.kill)
        self._remarks = b""
        self._was_stopped = False

    @property
    def is_running(self) -> bool:
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(
        self,
        name: str,
        options: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        secret: str = "",
    ) -> None:
        """A `secret` goes by standard input, since any user can list a process's arguments."""
        variables = QProcessEnvironment.systemEnvironment()
        for variable, value in {"PYTHONIOENCODING": "utf-8", **(environment or {})}.items():
            variables.insert(variable, value)
        self._process.setProcessEnvironment(variables)
        self._remarks, self._was_stopped = b"", False
        program, *arguments = cilner_command()
        arguments += ["labelstudio", name, "--json", *options, "--", str(self._project)]
        self._process.start(program, arguments)
        if secret:
            self._process.write(f"{secret}\n".encode())
        if not self._streams:
            self._process.closeWriteChannel()

    def stop(self) -> None:
        """Returns at once. A command that is cut off leaves nothing half-stored."""
        if not self.is_running:
            return
        self._was_stopped = True
        self._killer.start()
        if sys.platform == "win32":
            self._process.kill()
        else:
            self._process.terminate()

    def shutdown(self) -> None:
        self.blockSignals(True)
        self.stop()
        if self.is_running and not self._process.waitForFinished(MILLISECONDS_TO_STOP):
            self._process.kill()
            self._process.waitForFinished()

    def _read_lines(self) -> None:
        while self._streams and self._process.canReadLine():
            if event := _parsed(bytes(self._process.readLine().data())):
                self.printed.emit(event)

    def _read_remarks(self) -> None:
        new = bytes(self._process.readAllStandardError().data())
        self._remarks += new
        if lines := new.decode(errors="replace").strip().splitlines():
            self.remarked.emit(lines[-1])

    def _finish(self, code: int, status: QProcess.ExitStatus) -> None:
        self._killer.stop()
        remarks = self._remarks.decode(errors="replace").replace("\r\n", "\n").strip()
        error = ""
        if code or status == QProcess.ExitStatus.CrashExit:
            _, is_explained, error = f"\n{remarks}".rpartition("\nError: ")
            if not is_explained:
                error = " ".join([f"It ended with code {code}.", *remarks.splitlines()[-1:]])
        lines = remarks.splitlines()
        warnings = [
            line.removeprefix("Warning: ") for line in lines if line.startswith("Warning: ")
        ]
        report = _parsed(bytes(self._process.readAllStandardOutput().data()))
        self.ended.emit(Outcome(report, error, warnings, self._was_stopped))

    def _fail(self, kind: QProcess.ProcessError) -> None:
        if kind == QProcess.ProcessError.FailedToStart:
            error = f"cilner's command line did not start: {self._process.errorString()}"
            self.ended.emit(Outcome({}, error, [], False))


def _parsed(output: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads(output), dict):
            return found
    return {}
