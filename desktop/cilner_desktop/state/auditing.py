"""The audit as the window follows it: its estimates, and the passages that wait."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from cilner import Progress
from cilner.audit import AuditPassage, AuditReport, Estimate
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.jobs import Work
from cilner_desktop.state.session import Session


@dataclass(frozen=True, slots=True)
class AuditState:
    report: AuditReport
    waiting: list[AuditPassage]
    usual_types: list[str]


class Auditing(QObject):
    """Its work is done in the models' process, which keeps the corpus ready between estimates."""

    loaded = Signal()
    """The passages that wait may have changed."""
    estimated = Signal()
    interrupted = Signal()
    """Loading has advanced or failed: see `progress` and `problem`."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._versions: tuple[int, int | None] | None = None
        self.state: AuditState | None = None
        self.progress: Progress | None = None
        self.problem = ""
        self.history: defaultdict[str, dict[int, Estimate]] = defaultdict(dict)
        """Each type's estimates in this sitting, by the number of passages checked."""

    def load(self, version: int, against: int | None) -> None:
        if self._versions != (version, against):
            self._versions, self.state = (version, against), None
            self.history.clear()
        self._start(partial(_read, version, against))

    def draw(self, types: Sequence[str], passages: int) -> None:
        if self._versions:
            self._start(partial(_draw, types, passages, *self._versions))

    def estimate(self) -> None:
        if self._versions and self.state and not self.progress:
            self._session.models.submit(partial(_read, *self._versions), self._keep, replaces=self)

    def stop(self, why: str = "") -> None:
        """What the version has read of the corpus is kept."""
        self._session.writes.cancel(self)
        self._session.models.cancel(self)
        self.progress, self.problem = None, why
        self.interrupted.emit()

    def _start(self, work: Work[AuditState]) -> None:
        def submit(_: None) -> None:
            self._session.models.submit(
                work, self._finish, on_error=self.stop, on_progress=self._advance, replaces=self
            )

        self._session.models.cancel(self)
        self._advance(Progress(""))
        # Behind the edits that are still being saved, so that nothing just checked waits again.
        self._session.writes.submit(lambda context: None, submit, replaces=self)

    def _advance(self, progress: Progress) -> None:
        self.progress, self.problem = progress, ""
        self.interrupted.emit()

    def _finish(self, state: AuditState) -> None:
        self.state, self.progress = state, None
        self.loaded.emit()
        self._keep(state)

    def _keep(self, state: AuditState) -> None:
        self.state = state
        for label, estimate in state.report.types.items():
            earlier = {n: e for n, e in self.history[label].items() if n < estimate.passages}
            self.history[label] = earlier | {estimate.passages: estimate}
        self.estimated.emit()


def _read(version: int, against: int | None, context: JobContext) -> AuditState:
    audit = context.project.audit
    report = audit.estimate(version=version, against=against, on_progress=context.report)
    return AuditState(report, audit.waiting(), audit.usual_types(version))


def _draw(
    types: Sequence[str], passages: int, version: int, against: int | None, context: JobContext
) -> AuditState:
    context.project.audit.draw(
        types, passages, version=version, against=against, on_progress=context.report
    )
    return _read(version, against, context)
