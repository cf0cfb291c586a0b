"""Learning from Label Studio in the background: pull, update, and perhaps accept."""

import threading
import traceback
from collections.abc import Sequence
from time import monotonic

from cilner import BusyError, Cancelled, CilnerError, NothingToLearnError, Progress, Project
from cilner.background import UpdateProcess
from cilner.update import METHODS, methods_of
from cilner_labelstudio.backend.events import Event, Tell
from cilner_labelstudio.backend.gate import Gate
from cilner_labelstudio.link import require_link

ACCEPTED_BY = "labelstudio"
# A team that never pauses must not put the work off for ever.
MOST_POSTPONEMENTS = 10
SECONDS_TO_STOP = 10


class Trainer:
    """Acts once the hints have paused for `quiet_seconds`. What a hint says is never stored."""

    def __init__(
        self,
        project: Project,
        tell: Tell,
        *,
        gate: Gate,
        quiet_seconds: float,
        checked_for: Sequence[str] | None = None,
        device: str | None = None,
    ) -> None:
        self._project, self._tell, self._gate = project, tell, gate
        self._quiet_seconds, self._checked_for, self._device = quiet_seconds, checked_for, device
        self._changed = threading.Condition()
        self._first_hint: float | None = None
        self._due = 0.0
        self._should_train = self._is_closed = False
        self._update: UpdateProcess | None = None
        self._remarked: set[str] = set()
        self._thread = threading.Thread(target=self._run, name="trainer", daemon=True)
        self._thread.start()

    def hint(self, *, train: bool) -> None:
        with self._changed:
            now = monotonic()
            self._first_hint = self._first_hint or now
            latest = self._first_hint + MOST_POSTPONEMENTS * self._quiet_seconds
            self._due = min(now + self._quiet_seconds, latest)
            self._should_train |= train
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            if self._update:
                self._update.cancel()
            self._changed.notify()
        self._thread.join(SECONDS_TO_STOP)

    def _run(self) -> None:
        while (should_train := self._wait_until_due()) is not None:
            try:
                self._pull()
                if should_train:
                    self._train()
            except Cancelled:
                pass
            except NothingToLearnError:
                self._tell(Event("note", "Not training: nothing new has been marked."))
            except BusyError as error:
                self._tell(Event("note", f"Will try again. {error}"))
                self._pause(SECONDS_TO_STOP)
                self.hint(train=should_train)
            except CilnerError as error:
                self._tell(Event("warning", error.message))
            except Exception:
                # A fault in one round must not end all later ones.
                self._tell(Event("warning", f"A fault in cilner:\n{traceback.format_exc()}"))

    def _wait_until_due(self) -> bool | None:
        """Whether to train as well as pull. None once closed."""
        with self._changed:
            while not self._is_closed:
                if self._first_hint is None:
                    self._changed.wait()
                elif (seconds := self._due - monotonic()) > 0:
                    self._changed.wait(seconds)
                else:
                    should_train = self._should_train
                    self._first_hint, self._should_train = None, False
                    return should_train
        return None

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed, seconds)

    def _stop_if_closed(self, progress: Progress | None = None) -> None:
        if self._is_closed:
            raise Cancelled

    def _pull(self) -> None:
        # The SDK takes seconds to import, and a backend that only predicts never needs it.
        from cilner_labelstudio.pull import pull
        from cilner_labelstudio.server import Server

        with Server.at(require_link(self._project).url) as server:
            report = pull(
                self._project,
                server,
                checked_for=self._checked_for,
                unattended=True,
                on_progress=self._stop_if_closed,
            )
        for note in report.notes:
            if note.kind != "repaired":
                self._tell(Event("warning", str(note)))
        for remark in report.remarks:
            if remark not in self._remarked:
                self._remarked.add(remark)
                self._tell(Event("note", remark))
        self._tell(Event("pulled", report.summary()))

    def _train(self) -> None:
        project = self._project
        accepted = project.versions.accepted
        start = accepted and accepted.number, project.revision
        for version in project.versions:
            if version.status == "candidate" and (version.parent, version.revision) == start:
                return self._leave_waiting(version.number, "it has read all the marks")
        method, memory = _own_method(project)
        with self._changed:
            self._stop_if_closed()
            update = self._update = UpdateProcess(
                project.path, method=method, memory=memory, device=self._device
            )
        how = f"the method '{method}'" + ("" if memory is None else f" and the memory '{memory}'")
        self._tell(Event("training", f"Training a new version, with {how}."))
        try:
            number = update.wait()
        finally:
            with self._changed:
                self._update = None
        if objections := self._gate.objections(project, number):
            return self._leave_waiting(number, "; ".join(objections))
        project.accept(number, by=ACCEPTED_BY)
        return self._tell(Event("accepted", f"Version {number} passed, and is live.", number))

    def _leave_waiting(self, number: int, reason: str) -> None:
        message = (
            f"Version {number} is waiting for you: {reason}. "
            "Read its drift report, and accept it to put it live."
        )
        self._tell(Event("waiting", message, number))


def _own_method(project: Project) -> tuple[str, str | int | None]:
    """The method and memory of the last update in the accepted version's line."""
    version = project.versions.accepted
    while version and version.method not in METHODS and version.parent is not None:
        version = project.versions[version.parent]
    if version and version.method in METHODS:
        return version.method, version.details.get("memory")
    # An adopted export was trained elsewhere, and only its family is known.
    able = methods_of(project.bundle().manifest.family) if version else ()
    return next(iter(able), "default"), None
