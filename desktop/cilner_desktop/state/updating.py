"""The update in its child process. It goes on whichever page is showing."""

from collections.abc import Sequence
from math import sqrt
from pathlib import Path
from time import monotonic
from typing import Any

from PySide6.QtCore import QObject, Signal

from cilner import Progress
from cilner.background import UpdateProcess
from cilner.versions import Version
from cilner_desktop.state.context import ModelCache
from cilner_desktop.state.jobs import Job, JobQueue, in_thread

# Before a project's first update: the default encoder on a two-core laptop.
SECONDS_FOR_A_HUNDRED_MARKS = 60
SECONDS_TO_LOAD = 10


def estimate_seconds(marks: int, versions: Sequence[Version]) -> float:
    """Training grows with the square root of the new text. The last update sets the pace."""
    for version in reversed(versions):
        learnt, seconds = version.details.get("marks"), version.details.get("seconds")
        if learnt and seconds:
            loading = min(SECONDS_TO_LOAD, seconds / 2)
            return float(loading + (seconds - loading) * sqrt(marks / sum(learnt.values())))
    return SECONDS_TO_LOAD + SECONDS_FOR_A_HUNDRED_MARKS * sqrt(marks / 100)


class Updating(QObject):
    changed = Signal()
    finished = Signal()
    """However it ended. Then `made` or `problem` says how, and neither is set after a cancel."""

    def __init__(self, project: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self._queue = JobQueue(in_thread(ModelCache(project)), self)
        self._job: Job | None = None
        self._started = 0.0
        self.process: UpdateProcess | None = None
        self.progress: Progress | None = None
        self.losses: list[float] = []
        self.made: int | None = None
        self.problem: str | None = None

    @property
    def running(self) -> bool:
        return self.progress is not None

    @property
    def seconds(self) -> float:
        return monotonic() - self._started

    def start(self, after: JobQueue, **settings: Any) -> None:
        """Starts once the queue `after` has saved the marks made so far."""
        if self.running:
            return
        self.losses, self.made, self.problem = [], None, None
        self._started = monotonic()
        self._show(Progress("Starting"))
        self._job = waiting = after.submit(
            lambda context: None,
            on_end=lambda: self._end() if waiting.cancelled else self._launch(settings),
        )

    def cancel(self) -> None:
        if self.process:
            self.process.cancel()
        elif self._job:
            self._job.cancel()
        if self.running:
            self._show(Progress("Cancelling"))

    def close(self) -> None:
        self._queue.close()
        if self.process:
            self.process.cancel()

    def _launch(self, settings: dict[str, Any]) -> None:
        try:
            self.process = process = UpdateProcess(self._project, **settings)
        except OSError as error:
            self.problem = f"The update could not start: {error.strerror}. Try again."
            self._end()
            return
        self._job = self._queue.submit(
            lambda context: process.wait(context.report),
            lambda number: setattr(self, "made", number),
            on_error=lambda message: setattr(self, "problem", message),
            on_progress=self._show,
            on_end=self._end,
        )

    def _show(self, progress: Progress) -> None:
        self.progress = progress
        if progress.loss is not None:
            self.losses.append(progress.loss)
        self.changed.emit()

    def _end(self) -> None:
        self.process = self.progress = self._job = None
        self.changed.emit()
        self.finished.emit()
