"""An open project, as every page sees it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from cilner import CilnerError, Progress, Project
from cilner.documents import HOTKEYS, EntityType
from cilner.model import Ancestors, find_ancestors
from cilner.versions import Version
from cilner_desktop.state.context import ModelCache
from cilner_desktop.state.edits import Edits
from cilner_desktop.state.jobs import Helper, Job, JobQueue, Work, in_thread
from cilner_desktop.state.updating import Updating

T = TypeVar("T")
Tone = Literal["info", "good", "warning", "error"]

KEYS = HOTKEYS + "qwertasdfgzxcvbyuiophjklnm"
MILLISECONDS_BETWEEN_LOOKS = 2000
SECONDS_TO_FINISH_SAVING = 2


class Session(QObject):
    """Holds the types and versions, and the queues in which all slow work is done."""

    types_changed = Signal()
    """Also sent when the choice of types to check for changes."""
    versions_changed = Signal()
    documents_changed = Signal()
    """Documents, marks or rules came or went, other than through `edits`."""
    announced = Signal(str, object)
    """A tone and a message for the user. As a `str`, Qt would drop a message's remedies."""
    chore_changed = Signal()

    def __init__(self, path: Path, parent: QObject | None = None) -> None:
        self.project = Project(path)
        super().__init__(parent)
        threads = in_thread(ModelCache(self.project.path, project=self.project))
        self._helpers = [Helper(self.project.path, queues) for queues in (1, 1, 2)]
        files, models, assistant = self._helpers
        self.writes = JobQueue(threads, self)
        self.searches = JobQueue(threads, self)
        self.reports = JobQueue(threads, self)
        self.files = JobQueue(files.runner(), self)
        self.models = JobQueue(models.runner(), self)
        self.advice = JobQueue(assistant.runner(0), self)
        self.learning = JobQueue(assistant.runner(1), self)
        for queue in self.findChildren(JobQueue):
            queue.failed.connect(self.complain)

        self.edits = Edits(self.project, self.writes, self)
        self.edits.failed.connect(self.complain)
        self.updating = Updating(self.project.path, self)
        self.updating.finished.connect(self.refresh)
        self.chores: dict[Job, tuple[str, Progress]] = {}
        self.types: list[EntityType] = list(self.project.types)
        self.versions: list[Version] = list(self.project.versions)
        self._learnt = self._find_learnt(self.types, self.versions)
        self._revision = self.project.revision, self.project.rules.revision
        self._chosen: dict[str, Any] = self.project.recall("checking for", {})
        # The command line and Label Studio may change the project too.
        self._watch = QTimer(self, interval=MILLISECONDS_BETWEEN_LOOKS)
        self._watch.timeout.connect(self.refresh)
        self._watch.start()

    @property
    def active_types(self) -> list[EntityType]:
        return [entity_type for entity_type in self.types if not entity_type.retired]

    @property
    def colours(self) -> dict[str, str]:
        return {entity_type.name: entity_type.colour for entity_type in self.active_types}

    @property
    def hotkeys(self) -> dict[str, str]:
        """Each type's key. A type in hand that has none borrows a free one."""
        keys = {t.name: t.hotkey for t in self.active_types if t.hotkey}
        free = (key for key in KEYS if key not in keys.values())
        lacking = [name for name in self.checking_for if name not in keys]
        return keys | dict(zip(lacking, free, strict=False))

    @property
    def ancestors(self) -> Ancestors:
        return find_ancestors({t.name: t.parent for t in self.types})

    @property
    def accepted(self) -> Version | None:
        return next((v for v in self.versions if v.status == "accepted"), None)

    @property
    def idle(self) -> bool:
        return all(queue.idle for queue in self.findChildren(JobQueue))

    def is_learnt(self, entity_type: EntityType) -> bool:
        return entity_type.id in self._learnt

    @property
    def has_chosen_types(self) -> bool:
        """Whether the user has set the ticks since the version in use was accepted."""
        return bool(self._chosen.get("version", -1) == self._accepted_number)

    @property
    def checking_for(self) -> list[str]:
        """The ticked types. Once the user has seen or set them, only the user changes them.

        Until then they are the types yet to be learnt, or else those added last.
        """
        active = self.active_types
        if self._chosen:
            return [t.name for t in active if t.id in self._chosen["types"]]
        return [t.name for t in active if not self.is_learnt(t)] or self._added_last()

    @property
    def is_choosing_types(self) -> bool:
        """Whether a new type would join the ticked ones, rather than begin the next entity set."""
        unlearnt = (t.id for t in self.active_types if not self.is_learnt(t))
        return self.has_chosen_types or not set(unlearnt).isdisjoint(self._chosen.get("types", ()))

    def check_for(self, names: Iterable[str]) -> None:
        """Call this only when the user asks: finishing a passage keeps these types' guesses."""
        self._tick(names, version=self._accepted_number)
        self.types_changed.emit()

    def keep_ticks(self) -> None:
        """Call this when the ticks are put on show."""
        if not self._chosen and (names := self.checking_for):
            self._tick(names)

    def remember(self, key: str, value: Any) -> None:
        self.edits.save(lambda project: project.remember(key, value))

    def change(
        self,
        action: Callable[[Project], T],
        on_done: Callable[[T], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> None:
        """Changes the project, after the edits that were made before."""

        def finish(result: T) -> None:
            self.refresh()
            if on_done:
                on_done(result)

        self.writes.submit(lambda context: action(context.project), finish, on_error=on_error)

    def chore(
        self,
        title: str,
        work: Work[T],
        on_done: Callable[[T], object],
        *,
        queue: JobQueue | None = None,
        on_error: Callable[[str], object] | None = None,
        on_end: Callable[[], object] | None = None,
    ) -> Job:
        """Long work that the status bar shows, and that the user may cancel there."""

        def show(progress: Progress) -> None:
            self.chores[job] = title, progress
            self.chore_changed.emit()

        def end() -> None:
            del self.chores[job]
            self.chore_changed.emit()
            self.refresh()
            if on_end:
                on_end()

        queue = queue or self.files
        job = queue.submit(work, on_done, on_error=on_error, on_progress=show, on_end=end)
        show(Progress(""))
        return job

    def refresh(self) -> None:
        """Reads what has changed in the project, and tells the pages."""
        try:
            types, versions = list(self.project.types), list(self.project.versions)
            revision = self.project.revision - self.edits.revisions, self.project.rules.revision
            if (types, versions) != (self.types, self.versions):
                self._learnt = self._find_learnt(types, versions)
        except CilnerError as error:
            self.complain(error.message)
            return
        new_types, new_versions = types != self.types, versions != self.versions
        self.types, self.versions = types, versions
        if new_types or new_versions:
            self.types_changed.emit()
        if new_versions:
            self.versions_changed.emit()
        if revision != self._revision and not self.edits.unsaved:
            self._revision = revision
            self.documents_changed.emit()

    def announce(self, message: str, tone: Tone = "good") -> None:
        self.announced.emit(tone, message)

    def complain(self, message: str) -> None:
        self.announce(message, "error")

    def close(self) -> None:
        self._watch.stop()
        self.updating.close()
        for queue in self.findChildren(JobQueue):
            if queue is not self.writes:
                queue.close()
        for helper in self._helpers:
            helper.close()
        self.writes.close(SECONDS_TO_FINISH_SAVING)
        self.edits.close()
        self.project.close()

    def _tick(self, names: Iterable[str], **chosen_at: int | None) -> None:
        wanted = set(names)
        self._chosen = {**chosen_at, "types": [t.id for t in self.types if t.name in wanted]}
        self.remember("checking for", self._chosen)

    def _added_last(self) -> list[str]:
        """None of a first version's types counts: they are what the analyst adds to."""
        by_number = {version.number: version for version in self.versions}
        version = self.accepted
        while version and (parent := by_number.get(version.parent or 0)):
            if added := [name for name in version.types if name not in parent.types]:
                return added
            version = parent
        return []

    def _find_learnt(self, types: Iterable[EntityType], versions: Iterable[Version]) -> set[int]:
        accepted = next((v for v in versions if v.status == "accepted"), None)
        return {t.id for t in types if accepted and self.project.versions.has_learnt(t, accepted)}

    @property
    def _accepted_number(self) -> int | None:
        return self.accepted.number if self.accepted else None
