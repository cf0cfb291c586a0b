"""The assistant's slow half: the encoder, what it has read, and the learner fitted to that."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

from cilner.assist.clusters import Group, find_groups
from cilner.assist.ensemble import Ensemble
from cilner.assist.features import Encode, FeatureCache, Words
from cilner.assist.learner import BACKGROUND_WORDS, Background, QuickLearner, WordExample
from cilner.assist.newest_version import follow_newest
from cilner.assist.pool import Pool
from cilner.assist.queue import Ranking
from cilner.assist.streams import at_random
from cilner.assist.terms import TermExamples
from cilner.assist.view import PassageRange, View, is_open
from cilner.data import Document
from cilner.documents.sampling import Passage
from cilner.progress import OnProgress, Progress, ignore_progress
from cilner.project import Project

BACKGROUND_CHARACTERS = 5 * BACKGROUND_WORDS
TERMS_COUNT_BELOW = 25
WORDS_FOR_GROUPS = 50_000
EXPLORED_AT_ONCE = 25


class ActiveLearner:
    """One thread at a time may call this. Any may read `models`, `ranking` and `words_of`."""

    def __init__(
        self, project: Project, load_encoder: Callable[[], Encode], device: str | None
    ) -> None:
        self._device = device
        self._load_encoder = load_encoder
        self._cache: FeatureCache | None = None
        self._background: Background | None = None
        self._unexplored: Iterator[PassageRange] = iter(())
        self._drawn: list[PassageRange] = []
        self._sweep: object = None
        self._finished: set[PassageRange] = set()
        self._terms = TermExamples(project)
        self.pool = Pool()
        self.models = Ensemble()
        self.ranking: Ranking = {}
        self.marks: dict[str, int] = {}
        self.explored = 0
        self.has_read_all = False

    def words_of(self, texts: Sequence[str], on_progress: OnProgress) -> list[Words]:
        if texts and not self._cache:
            on_progress(Progress("Loading the encoder"))
            self._cache = FeatureCache(self._load_encoder())
        return self._cache.read(texts, on_progress) if self._cache else []

    def examples(self, passages: Sequence[Document], on_progress: OnProgress) -> list[WordExample]:
        read = self.words_of([passage.text for passage in passages], on_progress)
        return list(map(WordExample, read, passages))

    def background(self, view: View, on_progress: OnProgress) -> Background | None:
        """None while the project has no text to learn from."""
        self.follow(view)
        if not self._background:
            documents = view.project.documents
            sample, room = [], BACKGROUND_CHARACTERS
            for place in at_random(documents, documents.find(held_out=False, by_hash=True)):
                sample.append(place)
                if (room := room - (place.end - place.start)) <= 0:
                    break
            if read := self._add_to_pool(view, sample, on_progress):
                self._background = Background.of(read)
        return self._background

    def refit(self, view: View, passages: Sequence[Passage], on_progress: OnProgress) -> None:
        marks = Counter(span.label for p in passages for span in p.content.undisputed)
        needy = [t for t in view.types if marks[t.name] < TERMS_COUNT_BELOW]
        self.follow(view)
        from_terms = [example for t in needy for example in self._terms.of(t, on_progress)]
        from_terms += (own for t in needy if not marks[t.name] for own in self._terms.of_name(t))
        learner = None
        if (passages or from_terms) and (background := self.background(view, on_progress)):
            examples = self.examples([*(p.content for p in passages), *from_terms], on_progress)
            learner = QuickLearner.fit(examples, view.labels, background, on_progress)
        version, trust = follow_newest(view, self.models.version, self._device, on_progress)
        self._finished = {
            PassageRange(p.document_id, p.start, p.start + len(p.content.text))
            for p in passages
            if not is_open(p.content, 0, len(p.content.text), view.labels)
        }
        self.models = Ensemble(learner, version, trust)
        self.marks = {label: marks[label] for label in view.labels}
        self._rank(on_progress)

    def explore(self, view: View, count: int, on_progress: OnProgress) -> None:
        self.background(view, on_progress)
        fresh = (place for place in self._unexplored if place not in self.pool.passages)
        # These are kept until they are read, so that a cancelled call loses none.
        self._drawn += islice(fresh, max(count - len(self._drawn), 0))
        self._add_to_pool(view, self._drawn[:count], on_progress)
        self.has_read_all = len(self._drawn) < count
        del self._drawn[:count]
        self._rank(on_progress)

    def groups(self, view: View, on_progress: OnProgress) -> list[Group]:
        """Groups of like names in the pool, which is first filled up to a fair sample."""
        self.background(view, on_progress)
        while not self.has_read_all and self.pool.words < WORDS_FOR_GROUPS:
            on_progress(Progress("Reading passages", self.pool.words, WORDS_FOR_GROUPS))
            self.explore(view, EXPLORED_AT_ONCE, ignore_progress)
        if not self._cache:
            return []
        return find_groups(self.pool.passages, self._cache.encode.is_rare, on_progress)

    def follow(self, view: View) -> None:
        """Starts going through the project again if its documents or the types have changed."""
        documents = view.project.documents
        sweep = (
            len(documents),
            documents.find(held_out=True),
            [(t.id, t.redefined) for t in view.types],
        )
        if sweep != self._sweep:
            unfinished = documents.find(held_out=False, unfinished_for=view.labels, by_hash=True)
            everything = documents.find(held_out=False, by_hash=True)
            self._unexplored = at_random(documents, dict.fromkeys([*unfinished, *everything]))
            self._sweep, self._drawn, self._terms = sweep, [], TermExamples(view.project)
            self._background, self.has_read_all = None, not everything
            kept = set(everything)
            self.pool.keep_only(lambda place: place.document_id in kept)
            self.explored = len(self.pool.passages)

    def _rank(self, on_progress: OnProgress) -> None:
        self.ranking = self.pool.rank(self.models, self._finished, on_progress)
        self.pool.trim()

    def _add_to_pool(
        self, view: View, places: Sequence[PassageRange], on_progress: OnProgress
    ) -> list[Words]:
        documents, texts = view.project.documents, {}
        new = sorted(place for place in places if place not in self.pool.passages)
        for document_id, group in groupby(new, key=lambda place: place.document_id):
            if (stored := documents.read_range(document_id, 0, 0)) and not stored.held_out:
                texts.update({place: stored.text[place.start : place.end] for place in group})
        read = zip(texts, self.words_of(list(texts.values()), on_progress), strict=True)
        self.pool.passages.update((place, words) for place, words in read if len(words))
        self.explored += len(texts)
        return [self.pool.passages[place] for place in places if place in self.pool.passages]
