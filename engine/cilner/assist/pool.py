"""The unchecked passages that the quick learner has read, and their order of usefulness."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np

from cilner.assist.features import Words
from cilner.assist.learner import SURE_WORD_ODDS, QuickLearner
from cilner.assist.queue import Ranking
from cilner.assist.results import Reason
from cilner.assist.view import Place

MOST_WORDS = 250_000
RANKED_A_TYPE = 300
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
        self.passages: dict[Place, Words] = {}
        self._prospects: dict[Place, list[Prospect]] = {}
        self._ranked_by: QuickLearner | None = None

    @property
    def words(self) -> int:
        return sum(map(len, self.passages.values()))

    def rank(self, learner: QuickLearner, finished: Collection[Place]) -> Ranking:
        if learner is not self._ranked_by:
            self._prospects, self._ranked_by = {}, learner
        for place, words in self.passages.items():
            if place not in self._prospects and place not in finished and learner.labels:
                self._prospects[place] = _prospects(learner, words)
        return {label: list(self._order(i)) for i, label in enumerate(learner.labels)}

    def keep_only(self, wanted: Callable[[Place], bool]) -> None:
        self.passages = {place: words for place, words in self.passages.items() if wanted(place)}
        self._prospects = {}

    def trim(self) -> None:
        def promise(place: Place) -> float:
            return max((p.usefulness for p in self._prospects.get(place, ())), default=-np.inf)

        excess = self.words - MOST_WORDS
        for place in sorted(self.passages, key=promise) if excess > 0 else ():
            excess -= len(self.passages.pop(place))
            self._prospects.pop(place, None)
            if excess <= 0:
                break

    def _order(self, column: int) -> Iterator[tuple[Place, Reason]]:
        """Each further passage with the same word counts for less."""
        found = {place: prospects[column] for place, prospects in self._prospects.items()}
        best = sorted(found, key=lambda place: -found[place].usefulness)[:RANKED_A_TYPE]
        repeats: Counter[str] = Counter()
        worth = {}
        for place in best:
            worth[place] = found[place].usefulness - REPEAT_COST * repeats[found[place].word]
            repeats[found[place].word] += 1
        for place in sorted(best, key=lambda place: -worth[place]):
            yield place, "likely" if found[place].odds > SURE_WORD_ODDS else "unsure"


def _prospects(learner: QuickLearner, words: Words) -> list[Prospect]:
    """Usefulness rises with the likeliest word's odds, and falls again once that word is sure.

    A passage on the type's subject counts for more, which finds names unlike any marked so far.
    """
    odds = learner.odds(words)
    peaks = odds.max(axis=0)
    subject = (odds - learner.usual_odds).sum(axis=0) / (len(words) + 5)
    usefulness = SUBJECT_WEIGHT * subject - np.abs(peaks - MOST_USEFUL_ODDS)
    likeliest = [words.text[a:b].casefold() for a, b in words.offsets[odds.argmax(axis=0)].tolist()]
    return list(map(Prospect, usefulness.tolist(), peaks.tolist(), likeliest))
