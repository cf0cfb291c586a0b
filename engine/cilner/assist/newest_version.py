"""What the project's newest version finds in passages, and how far it is still to be trusted."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from math import log, sqrt
from threading import Lock

from cilner.assist.view import View
from cilner.data import Span
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, Progress, Stage, ignore_progress
from cilner.project import Project
from cilner.user import cache_folder
from cilner.versions.history import Version

SCORE_FLOOR = 0.02
MOST_TRUST = 0.8
TEXTS_AT_ONCE = 16
CACHED_TEXTS = 10_000


class VersionReader:
    """One loaded version. Any thread may call it."""

    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger
        self._found: OrderedDict[str, list[Span]] = OrderedDict()
        self._lock = Lock()

    def margins(
        self, texts: Sequence[str], on_progress: OnProgress = ignore_progress
    ) -> list[list[Span]]:
        """Each text's candidates. A score is the log odds by which one passes its threshold."""
        with self._lock:
            found = {text: self._found[text] for text in texts if text in self._found}
        unread = sorted(set(texts).difference(found), key=lambda text: (len(text), text))
        stage = Stage(on_progress, f"Asking version {self.tagger.version}", len(unread))
        for start in range(0, len(unread), TEXTS_AT_ONCE):
            page = unread[start : start + TEXTS_AT_ONCE]
            with self._lock:
                for text, spans in zip(
                    page, self.tagger.candidates(page, SCORE_FLOOR), strict=True
                ):
                    found[text] = self._found[text] = [*map(self._with_margin, spans)]
                while len(self._found) > CACHED_TEXTS:
                    self._found.popitem(last=False)
            stage.advance(len(page))
        return [found[text] for text in texts]

    def _with_margin(self, span: Span) -> Span:
        threshold = self.tagger.thresholds[span.label]
        return replace(span, score=_log_odds(span.score or 0) - _log_odds(threshold))


def follow_newest(
    view: View, loaded: VersionReader | None, device: str | None, on_progress: OnProgress
) -> tuple[VersionReader | None, dict[str, float]]:
    """A reader of the newest version, and for each type that it knows, its weight from 0 to 1.

    The weight falls with the share of the type's marks that were made since.
    """
    project = view.project
    version = _newest(project)
    known = [t.name for t in view.types if version and project.versions.has_learnt(t, version)]
    if not version or not known:
        return loaded, {}
    bundle = project.versions.bundle(version)
    if not loaded or loaded.tagger.manifest != bundle.manifest:
        on_progress(Progress(f"Loading version {version.number}"))
        tagger = Tagger.from_bundle(bundle, device)
        tagger.keep_states_in(cache_folder(project.path))
        loaded = VersionReader(tagger)
    marks, unread = (
        project.documents.count_marks(after=revision, held_out=False, of=known)
        for revision in (0, version.revision)
    )
    trust = {x: MOST_TRUST * sqrt(1 - unread.get(x, 0) / (marks.get(x, 0) + 1)) for x in known}
    # An adopted model has learnt from more marks than the project will ever hold.
    adopted = (row.name for row in bundle.manifest.rows if row.adopted and row.name in known)
    return loaded, trust | dict.fromkeys(adopted, MOST_TRUST)


def _newest(project: Project) -> Version | None:
    """The last candidate that builds on the accepted version, or else that version."""
    accepted = project.versions.accepted
    parent = accepted and accepted.number
    candidates = [v for v in project.versions if (v.status, v.parent) == ("candidate", parent)]
    return candidates[-1] if candidates else accepted


def _log_odds(score: float) -> float:
    score = min(max(score, SCORE_FLOOR), 1 - SCORE_FLOOR)
    return log(score / (1 - score))
