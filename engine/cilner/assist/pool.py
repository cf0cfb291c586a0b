"""The unchecked passages that the quick learner has read, and their order of usefulness."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from cilner.assist.ensemble import Ensemble
from cilner.assist.features import Words
from cilner.assist.learner import SURE_WORD_ODDS, QuickLearner
from cilner.assist.queue import Ranking
from cilner.assist.results import Reason
from cilner.assist.view import PassageRange
from cilner.data import Span
from cilner.progress import OnProgress

MOST_WORDS = 250_000
RANKED_A_TYPE = 300
ASKED_A_TYPE = 150
MOST_USEFUL_ODDS = 2.0
SUBJECT_WEIGHT = 2.0
REPEAT_COST = 1.0


@dataclass(frozen=True, slots=True)
class Prospect:
    """For one type, the name in a passage that a person's word would teach most about."""

    usefulness: float
    odds: float
    word: str


class Pool:
    """When it is full, the least promising passages make room, so it can sift any project."""

    def __init__(self) -> None:
        self.passages: dict[PassageRange, Words] = {}
        self._prospects: dict[PassageRange, list[Prospect]] = {}
        self._ranked_by: QuickLearner | None = None

    @property
    def words(self) -> int:
        return sum(map(len, self.passages.values()))

    def rank(
        self, models: Ensemble, finished: Collection[PassageRange], on_progress: OnProgress
    ) -> Ranking:
        """The learner sifts all the passages. The version, which is slower, reads only the best."""
        if not (learner := models.learner) or not learner.labels:
            return {}
        if learner is not self._ranked_by:
            self._prospects, self._ranked_by = {}, learner
        for place, words in self.passages.items():
            if place not in self._prospects and place not in finished:
                self._prospects[place] = _prospects(models, learner, words)
        best = [self._best(column) for column in range(len(learner.labels))]
        asked = [
            place
            for label, places in zip(learner.labels, best, strict=True)
            for place in places[: ASKED_A_TYPE if label in models.trust else 0]
        ]
        found = models.ask_version([self.passages[place].text for place in asked], on_progress)
        prospects = self._prospects | {
            place: _prospects(models, learner, self.passages[place], candidates)
            for place, candidates in zip(asked, found, strict=True)
        }
        return {
            label: list(_order({place: prospects[place][column] for place in best[column]}))
            for column, label in enumerate(learner.labels)
        }

    def keep_only(self, wanted: Callable[[PassageRange], bool]) -> None:
        self.passages = {place: words for place, words in self.passages.items() if wanted(place)}
        self._prospects = {}

    def trim(self) -> None:
        def promise(place: PassageRange) -> float:
            return max((p.usefulness for p in self._prospects.get(place, ())), default=-np.inf)

        excess = self.words - MOST_WORDS
        for place in sorted(self.passages, key=promise) if excess > 0 else ():
            excess -= len(self.passages.pop(place))
            self._prospects.pop(place, None)
            if excess <= 0:
                break

    def _best(self, column: int) -> list[PassageRange]:
        found = self._prospects
        return nlargest(RANKED_A_TYPE, found, key=lambda place: found[place][column].usefulness)


def _order(found: Mapping[PassageRange, Prospect]) -> Iterator[tuple[PassageRange, Reason]]:
    """Each further passage with the same word counts for less."""
    repeats: Counter[str] = Counter()
    worth = {}
    for place in sorted(found, key=lambda place: -found[place].usefulness):
        worth[place] = found[place].usefulness - REPEAT_COST * repeats[found[place].word]
        repeats[found[place].word] += 1
    for place in sorted(worth, key=lambda place: -worth[place]):
        yield place, "likely" if found[place].odds > SURE_WORD_ODDS else "unsure"


def _prospects(
    models: Ensemble, learner: QuickLearner, words: Words, candidates: Sequence[Span] | None = None
) -> list[Prospect]:
    """Usefulness rises with the likeliest word's odds, and falls again once that word is sure.

    A passage on the type's subject counts for more, which finds names unlike any marked so far.
    """
    odds = learner.odds(words)
    subject = (odds - learner.usual_odds).sum(axis=0) / (len(words) + 5)
    if candidates is not None:
        odds = models.with_version(words, odds, candidates)
    peaks = odds.max(axis=0)
    usefulness = SUBJECT_WEIGHT * subject - np.abs(peaks - MOST_USEFUL_ODDS)
    likeliest = [words.text[a:b].casefold() for a, b in words.offsets[odds.argmax(axis=0)].tolist()]
    return list(map(Prospect, usefulness.tolist(), peaks.tolist(), likeliest))
