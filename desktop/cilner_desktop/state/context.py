"""What background work is handed, in a thread or in a helper process. No Qt here."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from cilner import OnProgress, Progress, Project, ignore_progress
from cilner.model import Tagger

if TYPE_CHECKING:
    from cilner.assist import Assistant

SECONDS_BETWEEN_REPORTS = 0.05
VERSIONS_KEPT_LOADED = 2


@dataclass
class ModelCache:
    """The project, and the models that are kept loaded from one job to the next."""

    path: Path | None
    lock: threading.RLock = field(default_factory=threading.RLock)
    project: Project | None = None
    assistant: "Assistant | None" = None
    taggers: dict[int, Tagger] = field(default_factory=dict)


class JobContext:
    def __init__(self, cache: ModelCache, on_progress: OnProgress = ignore_progress) -> None:
        self._cache = cache
        self._on_progress = on_progress
        self._stage, self._due = "", 0.0

    @property
    def project(self) -> Project:
        with self._cache.lock:
            if self._cache.project is None:
                self._cache.project = Project(self._cache.path or "")
            return self._cache.project

    def report(self, progress: Progress) -> None:
        """Passes on a few reports a second. It raises `Cancelled` once the job is not wanted."""
        if progress.stage != self._stage or monotonic() >= self._due:
            self._stage, self._due = progress.stage, monotonic() + SECONDS_BETWEEN_REPORTS
            self._on_progress(progress)

    def assistant(self, types: Sequence[str] | None) -> "Assistant":
        """The assistant, turned to these types. None leaves it as it is."""
        from cilner.assist import Assistant

        with self._cache.lock:
            if self._cache.assistant is None:
                self._cache.assistant = Assistant(self.project, types or ())
            elif types is not None and self._cache.assistant.types != tuple(types):
                self._cache.assistant.set_types(types)
            return self._cache.assistant

    def tagger(self, number: int) -> Tagger:
        versions, loaded = self.project.versions, self._cache.taggers
        bundle = versions.bundle(versions[number])
        tagger = loaded.pop(number, None)
        if tagger is None or tagger.manifest != bundle.manifest:
            for oldest in list(loaded)[: -VERSIONS_KEPT_LOADED + 1]:
                del loaded[oldest]
            self.report(Progress(f"Loading version {number}"))
            tagger = Tagger.from_bundle(bundle)
        loaded[number] = tagger
        return tagger


_caches: dict[Path | None, ModelCache] = {}


def run_job(path: Path | None, work: Callable[[JobContext], Any], on_progress: OnProgress) -> Any:
    """A job in a helper process, all of whose jobs share one cache."""
    return work(JobContext(_caches.setdefault(path, ModelCache(path)), on_progress))
