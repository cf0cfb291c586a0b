"""The assistant's slow half: the encoder, what it has read, and the learner fitted to that."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from cilner.assist.features import Encode, FeatureCache, Words
from cilner.assist.learner import BACKGROUND_WORDS, Background, Lesson, QuickLearner
from cilner.assist.marks import passages_to_learn_from
from cilner.assist.phrases import Phrase, PhraseMatcher, relax
from cilner.assist.places import at_random, with_term
from cilner.assist.pool import Pool
from cilner.assist.queue import Ranking
from cilner.assist.suggestions import is_settled
from cilner.assist.view import Place, View, is_open
from cilner.data import Document, Span
from cilner.documents.sampling import Passage
from cilner.progress import OnProgress, Progress
from cilner.text.passages import excerpt

BACKGROUND_CHARACTERS = 5 * BACKGROUND_WORDS
TERMS_STAND_IN_BELOW = 10
MOST_TERMS = 20
PASSAGES_A_TERM = 2


class Study:
    """One thread at a time may call this. Any may read `learner`, `ranking` and `words_of`."""

    def __init__(self, load_encoder: Callable[[], Encode]) -> None:
        self._load_encoder = load_encoder
        self._cache: FeatureCache | None = None
        self._background: Background | None = None
        self._unexplored: Iterator[Place] = iter(())
        self._drawn: list[Place] = []
        self._sweep: object = None
        self._finished: set[Place] = set()
        self._term_places: dict[str, list[Place]] = {}
        self.pool = Pool()
        self.learner: QuickLearner | None = None
        self.ranking: Ranking = {}
        self.marks: dict[str, int] = {}
        self.explored = 0
        self.has_read_all = False

    def words_of(self, texts: Sequence[str], on_progress: OnProgress) -> list[Words]:
        if texts and not self._cache:
            on_progress(Progress("Loading the encoder"))
            self._cache = FeatureCache(self._load_encoder())
        return self._cache.read(texts, on_progress) if self._cache else []

    def lessons(self, passages: Sequence[Passage], on_progress: OnProgress) -> list[Lesson]:
        read = self.words_of([passage.content.text for passage in passages], on_progress)
        return [Lesson(words, p.content) for words, p in zip(read, passages, strict=True)]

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

    def refit(self, view: View, on_progress: OnProgress) -> None:
        passages = passages_to_learn_from(view)
        marks = Counter(span.label for p in passages for span in p.content.undisputed)
        needy = [t for t in view.types if marks[t.name] < TERMS_STAND_IN_BELOW]
        terms = [Phrase(term, t.name, "term") for t in needy for term in t.terms[:MOST_TERMS]]
        learner = None
        if (passages or terms) and (background := self.background(view, on_progress)):
            lessons = self.lessons(passages, on_progress)
            lessons += self._lessons_from_terms(view, terms, on_progress)
            learner = QuickLearner.fit(lessons, view.labels, background, on_progress)
        self._finished = {
            Place(p.document_id, p.start, p.start + len(p.content.text))
            for p in passages
            if not is_open(p.content, 0, len(p.content.text), view.labels)
        }
        self.learner, self.marks = learner, {label: marks[label] for label in view.labels}
        self._rank()

    def explore(self, view: View, count: int, on_progress: OnProgress) -> None:
        self.background(view, on_progress)
        fresh = (place for place in self._unexplored if place not in self.pool.passages)
        # These are kept until they are read, so that a cancelled call loses none.
        self._drawn += islice(fresh, max(count - len(self._drawn), 0))
        self._add_to_pool(view, self._drawn[:count], on_progress)
        self.has_read_all = len(self._drawn) < count
        del self._drawn[:count]
        self._rank()

    def follow(self, view: View) -> None:
        """Starts going through the project again if its documents or the types have changed."""
        documents = view.project.documents
        sweep = len(documents), [(t.id, t.redefined) for t in view.types]
        if sweep != self._sweep:
            unfinished = documents.find(held_out=False, unfinished_for=view.labels, by_hash=True)
            everything = documents.find(held_out=False, by_hash=True)
            self._unexplored = at_random(documents, dict.fromkeys([*unfinished, *everything]))
            self._sweep, self._drawn, self._term_places = sweep, [], {}
            self._background, self.has_read_all = None, not everything
            kept = set(everything)
            self.pool.keep_only(lambda place: place.document_id in kept)
            self.explored = len(self.pool.passages)

    def _rank(self) -> None:
        self.ranking = self.pool.rank(self.learner, self._finished, {}) if self.learner else {}
        self.pool.trim()

    def _add_to_pool(
        self, view: View, places: Sequence[Place], on_progress: OnProgress
    ) -> list[Words]:
        new = [place for place in places if place not in self.pool.passages]
        stored = view.project.documents.read({place.document_id for place in new})
        by_document = {document_id: [] for document_id, _, _ in new}
        for place in new:
            by_document[place.document_id].append(place)
        texts = {
            place: document.text[place.start : place.end]
            for document in stored
            if not document.held_out
            for place in by_document[document.id]
        }
        read = zip(texts, self.words_of(list(texts.values()), on_progress), strict=True)
        self.pool.passages.update((place, words) for place, words in read if len(words))
        self.explored += len(texts)
        return [self.pool.passages[place] for place in places if place in self.pool.passages]

    def _lessons_from_terms(
        self, view: View, terms: Sequence[Phrase], on_progress: OnProgress
    ) -> list[Lesson]:
        """Each term as a mark, in a passage that holds it, or alone if none does."""
        documents, examples = view.project.documents, []
        for term in terms:
            on_progress(Progress("Looking for the example terms"))
            if term.text not in self._term_places:
                found = islice(with_term(documents, term.text), PASSAGES_A_TERM)
                self._term_places[term.text] = list(found)
            if not self._term_places[term.text]:
                examples.append(Document(term.text, (Span(0, len(term.text), term.label),)))
            matcher = PhraseMatcher([replace(term, text=relax(term.text))])
            for place in self._term_places[term.text]:
                if (stored := documents.read_range(*place)) and not stored.held_out:
                    said = excerpt(stored.merged(), place.start, place.end)
                    spans = (Span(*match.span.key) for match in matcher.find(said.text))
                    examples.append(
                        Document(said.text, tuple(s for s in spans if not is_settled(said, s, {})))
                    )
        read = self.words_of([example.text for example in examples], on_progress)
        return list(map(Lesson, read, examples))
