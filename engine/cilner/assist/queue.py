"""The order in which passages are offered for checking."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import merge
from itertools import chain, islice
from math import floor

from cilner.assist.results import QueuedPassage, Reason
from cilner.assist.streams import Replayable, at_random, in_turns, with_term
from cilner.assist.terms import MOST_TERMS
from cilner.assist.view import PassageRange, View

Ranking = Mapping[str, Sequence[tuple[PassageRange, Reason]]]
Passages = Iterator[QueuedPassage]

# A search for a term may read every document, so on a large project a call makes only a few.
DOCUMENTS_SEARCHED_A_PASSAGE = 10_000
WATCHED_FOR_UNDO = 10


class Queue:
    """The types take turns, and held-out passages come at even gaps, however few are asked for."""

    def __init__(self) -> None:
        self.turn = 0
        """How many passages that it offered have been finished or skipped."""
        self._offered: list[PassageRange] = []
        self._sources: _Sources | None = None

    def take(
        self, view: View, ranking: Ranking, count: int, skip: Collection[tuple[int, int]]
    ) -> list[QueuedPassage]:
        if not view.labels or count < 1:
            return []
        if not self._sources or not self._sources.suits(view):
            self._sources = _Sources(view)
        self._sources.look_again(view)
        skip = set(skip)
        self.turn += sum(p[:2] in skip or not self._sources.is_open(p) for p in self._offered)
        taken = self._sources.draw(ranking, self.turn, count, skip)
        if len(taken) < count and self._sources.made_at != view.revision:
            # Checks may have been withdrawn from passages that it has written off.
            self._sources = _Sources(view)
            taken = self._sources.draw(ranking, self.turn, count, skip)
        self._offered = [PassageRange(p.document_id, p.start, p.end) for p in taken]
        return taken


class _Sources:
    """Holds the streams for one set of types and documents, and remembers what is finished."""

    def __init__(self, view: View) -> None:
        documents = view.project.documents
        held = documents.find(held_out=True, unfinished_for=view.labels, by_hash=True)
        others = documents.find(held_out=False, unfinished_for=view.labels, by_hash=True)
        self.made_at = view.revision
        self._view = view
        self._size = len(documents)
        self._held_out_share = len(held) / max(len(held) + len(others), 1)
        self._held_out = Replayable(at_random(documents, held))
        self._unread = Replayable(at_random(documents, others))
        self._terms: dict[str, list[Replayable]] = {label: [] for label in view.labels}
        self._unsearched = in_turns([(t.name, term) for term in t.terms] for t in view.types)
        self._finished: dict[PassageRange, None] = {}

    def suits(self, view: View) -> bool:
        if view is self._view:
            return True
        return view.types == self._view.types and len(view.project.documents) == self._size

    def look_again(self, view: View) -> None:
        if view is not self._view:
            self._view = view
            for place in list(islice(reversed(self._finished), WATCHED_FOR_UNDO)):
                if view.state_of(place) != "finished":
                    del self._finished[place]

    def is_open(self, place: PassageRange) -> bool:
        if place not in self._finished and self._view.state_of(place) == "finished":
            self._finished[place] = None
        return place not in self._finished

    def draw(
        self, ranking: Ranking, turn: int, count: int, skip: Collection[tuple[int, int]]
    ) -> list[QueuedPassage]:
        labels = self._view.labels
        self._search_for_terms(count)
        by_term = {label: self._by_term(label) for label in labels}
        best = {label: self._by_learner(label, ranking.get(label, ())) for label in labels}
        held_out, unread = self._offer(self._held_out), self._offer(self._unread)
        taken: dict[tuple[int, int], QueuedPassage] = {}
        for slot in range(turn, turn + count):
            held_before, held_after = (
                floor(n * self._held_out_share + 0.5) for n in (slot, slot + 1)
            )
            label = labels[(slot - held_before) % len(labels)]
            sources = [best[label], by_term[label], *by_term.values(), unread]
            sources.insert(0 if held_after > held_before else len(sources), held_out)
            if slot == 0:
                sources.insert(0, self._first_with_a_term())
            fresh = (p for p in chain(*sources) if p.key not in skip and p.key not in taken)
            if not (passage := next(fresh, None)):
                break
            taken[passage.key] = passage
        return list(taken.values())

    def _search_for_terms(self, count: int) -> None:
        searches = max(DOCUMENTS_SEARCHED_A_PASSAGE * max(count, 10) // max(self._size, 1), 1)
        for label, term in islice(self._unsearched, searches):
            self._terms[label].append(Replayable(with_term(self._view.project.documents, term)))

    def _first_with_a_term(self) -> Passages:
        """A person expects to begin on an example term, so this searches until it has one."""
        for _ in range(MOST_TERMS):
            for label in self._terms:
                yield from self._by_term(label)
            self._search_for_terms(1)

    def _by_term(self, label: str) -> Passages:
        """Each term's first passage, then each term's second, and so on."""
        numbered = merge(*map(enumerate, self._terms[label]), key=lambda pair: pair[0])
        return self._offer((place for _, place in numbered), "term", label)

    def _by_learner(self, label: str, ranked: Sequence[tuple[PassageRange, Reason]]) -> Passages:
        """A term is worth one passage. After that, the learner knows better what is new."""
        if ranked:
            firsts = chain.from_iterable(islice(stream, 1) for stream in self._terms[label])
            yield from self._offer(firsts, "term", label)
        for place, reason in ranked:
            yield from self._offer([place], reason, label)

    def _offer(
        self, places: Iterable[PassageRange], reason: Reason = "unread", label: str | None = None
    ) -> Passages:
        for place in filter(self.is_open, places):
            if self._view.state_of(place) == "held out":
                yield QueuedPassage(*place, True, "held out")
            else:
                yield QueuedPassage(*place, False, reason, label)
