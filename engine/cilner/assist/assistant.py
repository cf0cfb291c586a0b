"""The one object that a front end keeps while a person marks a set of types."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from threading import Lock, RLock

from cilner.assist.active_learner import ActiveLearner
from cilner.assist.curve import learning_curve
from cilner.assist.discovery import Find, candidates
from cilner.assist.features import Encode
from cilner.assist.marks import passages_to_learn_from, passages_to_score_on
from cilner.assist.queue import Queue
from cilner.assist.results import Cluster, LearnerStatus, LearningCurve, QueuedPassage, Suggestion
from cilner.assist.suggestions import Glossary, choose, under_rules
from cilner.assist.view import View
from cilner.data import Document, Span
from cilner.model.decode import find_ancestors
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.project import Project
from cilner.text.passages import split_passages

EXPLORED_AT_FIRST = 3_000
EXPLORED_A_TURN = 100
GUESSED_AT_ONCE = 64


class Assistant:
    """Help with marking `types` in a project. It only reads the project, and sees edits at once.

    `queue` and `suggest` are quick, and one thread may call them while another is in a long call.
    Long calls wait for one another. `encode` stands in for the project's encoder.
    """

    def __init__(
        self,
        project: Project,
        types: Iterable[str],
        *,
        device: str | None = None,
        encode: Encode | None = None,
    ) -> None:
        def load_encoder() -> Encode:
            from cilner.assist.encoding import WordEncoder

            return WordEncoder.of(project, device)

        self._project = project
        self._device = device
        self._quick_call, self._long_call = RLock(), Lock()
        self._active = ActiveLearner(
            project, load_encoder if encode is None else lambda: encode, device
        )
        self._queue = Queue()
        self._glossary: Glossary | None = None
        self._last_view = View(project, ())
        self.set_types(types)

    @property
    def types(self) -> tuple[str, ...]:
        """Their names today. A renamed type is followed, and a retired one left out."""
        return self._view().labels

    def set_types(self, types: Iterable[str]) -> None:
        """Turns to other types, and keeps the encoder and all that it has read. Refit next."""
        if isinstance(types, str):
            raise TypeError("Pass a list of types, such as [name], not one string.")
        self._type_ids = tuple(dict.fromkeys(self._project.types[name].id for name in types))

    def queue(
        self, count: int = 20, *, skip: Collection[tuple[int, int]] = ()
    ) -> list[QueuedPassage]:
        """The most useful passages that are not yet checked for all the types.

        Fewer than `count` means that there are no more. `skip` holds the `key` of each passage to
        leave out. It never loads or runs a model: until a refit, example terms set the order.
        """
        with self._quick_call:
            return self._queue.take(self._view(), self._active.ranking, count, skip)

    def suggest(self, document_id: int, start: int = 0, end: int | None = None) -> list[Suggestion]:
        """Spans to offer in a range of a document, in order and not overlapping.

        None is marked, rejected or in a checked range already, and a held-out document gets none.
        After a refit this runs the encoder on a passage that it has not read.
        """
        documents = self._project.documents
        in_range = None if end is None else documents.read_range(document_id, start, end)
        stored = in_range or documents[document_id]
        if stored.held_out:
            return []
        start, end, _ = slice(start, end).indices(len(stored.text))
        (found,) = self._candidates([stored.text[start:end]], ignore_progress)
        moved = (replace(own, span=_moved(own.span, start)) for own in found)
        return choose(stored.merged(), moved, find_ancestors(self._view().parents))

    def suggest_in(
        self, texts: Sequence[str], *, on_progress: OnProgress = ignore_progress
    ) -> list[list[Suggestion]]:
        """What `suggest` would offer in any texts, if nobody had marked or checked them."""
        ancestors = find_ancestors(self._view().parents)
        found = zip(texts, self._candidates(texts, on_progress), strict=True)
        return [choose(Document(text, checks=()), own, ancestors) for text, own in found]

    def guess(
        self, texts: Sequence[str], *, on_progress: OnProgress = ignore_progress
    ) -> list[list[Span]]:
        """What the quick learner and the newest version find in any texts, with no phrase lists.

        It finds the types that have a mark, or that the version knows.
        """
        active, found = self._active, [list[Span]() for _ in texts]
        models = active.models
        if not (labels := {x for x in self.types if active.marks.get(x) or x in models.trust}):
            return found
        cuts = [(i, *ends) for i, text in enumerate(texts) for ends in split_passages(text)]
        stage = Stage(on_progress, "Guessing", len(cuts))
        for at in range(0, len(cuts), GUESSED_AT_ONCE):
            page = cuts[at : at + GUESSED_AT_ONCE]
            passages = [texts[i][start:end] for i, start, end in page]
            read = active.words_of(passages, ignore_progress), models.ask_version(passages)
            for (i, start, _), spans in zip(page, map(models.spans, *read), strict=True):
                found[i] += (_moved(span, start) for span in spans if span.label in labels)
            stage.advance(len(page))
        return [sorted(spans) for spans in found]

    def _candidates(self, texts: Sequence[str], on_progress: OnProgress) -> list[list[Suggestion]]:
        """Known phrases and the models' guesses, under the project's rules."""
        with self._quick_call:
            view = self._view()
            self._glossary = (self._glossary or Glossary(view)).follow(view)
            known = [list(self._glossary.find(text)) for text in texts]
        guessed, rules = self.guess(texts, on_progress=on_progress), self._project.rules.compile()
        found = []
        for text, phrases, spans in zip(texts, known, guessed, strict=True):
            offered = [*phrases, *(Suggestion(span, "learner") for span in spans)]
            found.append(under_rules(text, offered, rules, view.labels))
        return found

    def refit(self, *, on_progress: OnProgress = ignore_progress) -> LearnerStatus:
        """Fits the quick learner to the marks, takes up the newest version, and ranks anew."""
        with self._long_call:
            view = self._view()
            passages = passages_to_learn_from(view)
            self._active.refit(view, passages, on_progress)
            glossary = Glossary(view)
            glossary.count_passed_over(passage.content for passage in passages)
            with self._quick_call:
                self._glossary = glossary
            return self._status()

    def explore(
        self, passages: int = 100, *, on_progress: OnProgress = ignore_progress
    ) -> LearnerStatus:
        """Reads more passages for the queue to choose from. Call it while `more_to_explore`."""
        with self._long_call:
            self._active.explore(self._view(), max(passages, 0), on_progress)
            return self._status()

    def learning_curves(self, *, on_progress: OnProgress = ignore_progress) -> list[LearningCurve]:
        """A curve and a verdict for each type."""
        with self._long_call:
            active, view = self._active, self._view()
            passages = [passage.content for passage in passages_to_learn_from(view)]
            held_out = (
                [passage.content for passage in passages_to_score_on(view)] if passages else []
            )
            background = active.background(view, on_progress) if passages else None
            examples, tests = (
                active.examples(group, on_progress) for group in (passages, held_out)
            )
            return [
                learning_curve(x, examples, tests, background, on_progress) for x in view.labels
            ]

    def discover(
        self, count: int = 12, *, on_progress: OnProgress = ignore_progress
    ) -> list[Cluster]:
        """Up to `count` candidates for new types, the best first. `types` may be empty for this."""
        with self._long_call:
            groups = self._active.groups(self._view(), on_progress)
            models: list[Find] = [self.guess]
            if groups and self._project.versions.accepted:
                models.append(self._project.tagger(device=self._device).predict)
            found = candidates(self._project, groups, models, on_progress)
            return list(islice(found, max(count, 0)))

    def _view(self) -> View:
        with self._quick_call:
            view = View(self._project, self._type_ids)
            if not view.shows_the_same_as(self._last_view):
                self._last_view = view
            return self._last_view

    def _status(self) -> LearnerStatus:
        active = self._active
        active.follow(self._view())
        ready = learner.labels if (learner := active.models.learner) else ()
        allowed = EXPLORED_AT_FIRST + EXPLORED_A_TURN * self._queue.turn
        more = bool(ready) and not active.has_read_all and active.explored < allowed
        return LearnerStatus(dict(active.marks), ready, active.explored, more)


def _moved(span: Span, by: int) -> Span:
    return replace(span, start=span.start + by, end=span.end + by)
