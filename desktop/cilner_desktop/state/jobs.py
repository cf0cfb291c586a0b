"""Work that runs behind the window, and answers in the window's thread."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from cilner import Cancelled, CilnerError, OnProgress, Progress, ignore_progress
from cilner.background import Worker
from cilner_desktop.state.context import JobContext, ModelCache, run_job

T = TypeVar("T")
Work = Callable[[JobContext], T]
Runner = Callable[[Work[Any], OnProgress], Any]

log = logging.getLogger(__name__)


def explain(error: BaseException) -> str:
    """A user's mistake in its own words. Anything else is our fault, and goes to the log."""
    if isinstance(error, CilnerError):
        return error.message
    log.error("Unexpected error", exc_info=error)
    cause = (str(error).strip() or type(error).__name__).splitlines()[-1]
    return f"Something went wrong: {cause}. Your marks are safe. Help > Show Log has the details."


def in_thread(cache: ModelCache) -> Runner:
    return lambda work, on_progress: work(JobContext(cache, on_progress))


class Helper(Worker):
    """A process for work that would hold Python's lock, and so stall the window, in a thread."""

    def __init__(self, project: Path | None, queues: int = 1) -> None:
        super().__init__("The window's background process", queues)
        self._project = project

    def runner(self, queue: int = 0) -> Runner:
        return lambda work, on_progress: self.run(
            partial(run_job, self._project, work), on_progress, queue
        )


@dataclass(eq=False)
class Job:
    work: Work[Any]
    on_done: Callable[[Any], object] | None
    on_error: Callable[[str], object]
    on_progress: OnProgress
    on_end: Callable[[], object] | None
    cancelled: bool = False

    def cancel(self) -> None:
        """It stops at its next report. Of its callbacks, only `on_end` is called from now on."""
        self.cancelled = True


class JobQueue(QObject):
    """Runs jobs one at a time, in the order given."""

    failed = Signal(object)
    """The message of an error that its job had no `on_error` for."""
    _answered = Signal(object)

    def __init__(self, runner: Runner, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._runner = runner
        self._waiting: SimpleQueue[Job | None] = SimpleQueue()
        self._unfinished: list[Job] = []
        self._latest: dict[object, Job] = {}
        self._closed = False
        self._answered.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        return not self._unfinished

    def submit(
        self,
        work: Work[T],
        on_done: Callable[[T], object] | None = None,
        *,
        on_error: Callable[[str], object] | None = None,
        on_progress: OnProgress = ignore_progress,
        on_end: Callable[[], object] | None = None,
        replaces: object = None,
    ) -> Job:
        """`replaces` names a kind of job of which only the latest is wanted."""
        job = Job(work, on_done, on_error or self.failed.emit, on_progress, on_end)
        if replaces is not None:
            self.cancel(replaces)
            self._latest[replaces] = job
        self._unfinished.append(job)
        self._waiting.put(job)
        return job

    def cancel(self, kind: object) -> None:
        if job := self._latest.pop(kind, None):
            job.cancel()

    def close(self, patience: float = 0) -> None:
        """Gives the jobs in hand this many seconds to finish, and drops their answers."""
        self._closed = True
        self._waiting.put(None)
        self._thread.join(patience)
        for job in self._unfinished:
            job.cancel()

    def _work(self) -> None:
        while job := self._waiting.get():
            try:
                if not job.cancelled:
                    result = self._runner(job.work, partial(self._report, job))
                    if job.on_done:
                        self._send(job, partial(job.on_done, result))
            except Cancelled:
                pass
            except Exception as error:
                if not job.cancelled:
                    self._send(job, partial(job.on_error, explain(error)))
            self._send(None, partial(self._end, job))

    def _report(self, job: Job, progress: Progress) -> None:
        if job.cancelled:
            raise Cancelled
        self._send(job, partial(job.on_progress, progress))

    def _send(self, job: Job | None, call: Callable[[], object]) -> None:
        if not self._closed:
            self._answered.emit((job, call))

    def _deliver(self, answer: tuple[Job | None, Callable[[], object]]) -> None:
        job, call = answer
        if not self._closed and not (job and job.cancelled):
            call()

    def _end(self, job: Job) -> None:
        self._unfinished.remove(job)
        if job.on_end:
            job.on_end()
