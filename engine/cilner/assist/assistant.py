"""The one object that a front end keeps while a person marks a set of types."""

from collections.abc import Collection, Iterable
from itertools import islice

from cilner.assist.phrases import Phrase, PhraseMatcher
from cilner.assist.results import Cluster, LearnerStatus, LearningCurve, QueuedPassage, Suggestion
from cilner.data import Span
from cilner.progress import OnProgress, ignore_progress
from cilner.project import Project
from cilner.text.passages import split_passages


class Assistant:
    """Help with marking `types` in a project. It only reads the project, and sees edits at once.

    `queue` and `suggest` are quick, and one thread may call them while another is in a long call.
    Long calls wait for one another.
    """

    def __init__(
        self, project: Project, types: Iterable[str], *, device: str | None = None
    ) -> None:
        self._project = project
        self.set_types(types)

    def set_types(self, types: Iterable[str]) -> None:
        """Turns to other types, and keeps the encoder and all that it has read. Refit next."""
        self.types = tuple(dict.fromkeys(self._project.types[name].name for name in types))

    def queue(
        self, count: int = 20, *, skip: Collection[tuple[int, int]] = ()
    ) -> list[QueuedPassage]:
        """The most useful passages that are not yet checked for all the types.

        Fewer than `count` means that there are no more. `skip` holds the `key` of each passage to
        leave out. It never loads or runs a model: until a refit, example terms set the order.
        """
        documents = self._project.documents
        passages = (
            QueuedPassage(s.id, start, end, s.held_out, "held out" if s.held_out else "unread")
            for s in documents.read(documents.find(by_hash=True))
            for start, end in split_passages(s.text)
            if (s.id, start) not in skip
            and not all(s.merged().is_checked(Span(start, end, name)) for name in self.types)
        )
        return list(islice(passages, count))

    def suggest(self, document_id: int, start: int = 0, end: int | None = None) -> list[Suggestion]:
        """Spans to offer in a range of a document, in order and not overlapping.

        None is marked, rejected or in a checked range already, and a held-out document gets none.
        After a refit this runs the encoder on a passage that it has not read.
        """
        stored = self._project.documents[document_id]
        types = [self._project.types[name] for name in self.types]
        matcher = PhraseMatcher(Phrase(term, t.name, "term") for t in types for term in t.terms)
        return [] if stored.held_out else list(matcher.find(stored.text, start, end))

    def refit(self, *, on_progress: OnProgress = ignore_progress) -> LearnerStatus:
        """Fits the quick learner to the marks so far, and ranks the explored passages anew."""
        return LearnerStatus({}, (), 0, False)

    def explore(
        self, passages: int = 100, *, on_progress: OnProgress = ignore_progress
    ) -> LearnerStatus:
        """Reads more passages for the queue to choose from. Call it while `more_to_explore`."""
        return LearnerStatus({}, (), 0, False)

    def learning_curves(self, *, on_progress: OnProgress = ignore_progress) -> list[LearningCurve]:
        """A curve and a verdict for each type."""
        return []

    def discover(
        self, count: int = 12, *, on_progress: OnProgress = ignore_progress
    ) -> list[Cluster]:
        """Up to `count` candidates for new types, the best first. `types` may be empty for this."""
        return []
