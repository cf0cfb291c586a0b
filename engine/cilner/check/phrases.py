"""Places where a phrase is not marked as it is elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from cilner.check.findings import MOST_OF_A_KIND, DocumentRange, Finding, Found, Kind
from cilner.check.marked import MarkedText
from cilner.data import Document
from cilner.model.decode import Ancestors
from cilner.text.words import split_words

MOST_PHRASES = 200_000
LONGEST_PHRASE = 80
PLACES_LISTED_FOR_A_PHRASE = 5
# An unmarked phrase is a likely miss if it is marked at least this many times as often.
MARKED_TO_MISSED = 2
# A mark is a likely slip if its phrase is passed over at least this many times as often.
PASSED_OVER_TO_SLIP = 20


@dataclass(slots=True)
class _Tally:
    """How often something happens, and the first few places."""

    count: int = 0
    places: list[DocumentRange] = field(default_factory=list)

    def add(self, document_id: int, start: int, end: int) -> None:
        self.count += 1
        if self.count <= PLACES_LISTED_FOR_A_PHRASE:
            self.places.append(DocumentRange(document_id, start, end))


_Key = tuple[str, str]
"""A phrase and a type."""
_Doubt = tuple[float, _Tally, str, str]
"""How sure it is, where, the type, and why."""


class Phrases:
    """Give every document to `learn`, call `index`, then give every document to `compare`."""

    def __init__(self, labels: Sequence[str], ancestors: Ancestors) -> None:
        self._labels, self._ancestors = set(labels), ancestors
        self._marked: dict[_Key, _Tally] = defaultdict(_Tally)
        self._unmarked: dict[_Key, _Tally] = defaultdict(_Tally)
        self._cut_short: dict[_Key, _Tally] = defaultdict(_Tally)
        self._retyped: dict[tuple[str, str, str], _Tally] = defaultdict(_Tally)
        self._spellings: dict[str, tuple[_Key, ...]] = {}
        self._lengths: dict[str, list[int]] = {}
        """The lengths of the spellings that open with each word, the longest first."""

    def learn(self, document_id: int, document: Document) -> None:
        for span in document.undisputed:
            if span.label in self._labels and span.end - span.start <= LONGEST_PHRASE:
                phrase = document.text[span.start : span.end]
                self._marked[phrase, span.label].add(document_id, span.start, span.end)
        if len(self._marked) > MOST_PHRASES:
            common = nlargest(MOST_PHRASES // 2, self._marked.items(), key=lambda x: x[1].count)
            self._marked = defaultdict(_Tally, common)

    def index(self) -> None:
        """A phrase in small letters also stands for itself at the start of a sentence."""
        spellings, lengths = self._spellings, defaultdict(set)
        for key in self._marked:
            spellings[key[0]] = (*spellings.get(key[0], ()), key)
        for phrase, keys in list(spellings.items()):
            spellings.setdefault(phrase[:1].upper() + phrase[1:], keys)
        for spelling in spellings:
            for _, end in split_words(spelling)[:1]:
                lengths[spelling[:end]].add(len(spelling))
        self._lengths = {word: sorted(sizes, reverse=True) for word, sizes in lengths.items()}

    def compare(self, document_id: int, document: Document) -> None:
        said, reach = MarkedText(document), 0
        for start, end, keys in self._occurrences(document.text):
            here = said.labels_at(start, end)
            for key in keys:
                phrase, label = key
                if label in here or said.is_settled(start, end, label):
                    continue
                if here:
                    for other in self._rivals(label, here):
                        self._retyped[phrase, label, other].add(document_id, start, end)
                elif not said.is_checked(start, end, label):
                    continue
                elif said.has_shorter_mark(start, end, label):
                    self._cut_short[key].add(document_id, start, end)
                elif end > reach and said.is_bare(start, end):
                    self._unmarked[key].add(document_id, start, end)
                    reach = end

    def missed(self) -> Found:
        return _rank("missed", self._misses())

    def inconsistent(self) -> Found:
        return _rank("inconsistent", [*self._other_types(), *self._other_edges(), *self._slips()])

    def _occurrences(self, text: str) -> Iterator[tuple[int, int, tuple[_Key, ...]]]:
        words = split_words(text)
        ends = {end for _, end in words}
        for start, stop in words:
            for length in self._lengths.get(text[start:stop], ()):
                end = start + length
                if end in ends and (keys := self._spellings.get(text[start:end])):
                    yield start, end, keys

    def _rivals(self, label: str, here: set[str]) -> set[str]:
        """A type and a kind of it do not disagree."""
        above = self._ancestors
        is_kin = any(label in above[other] or other in above[label] for other in here)
        return set() if is_kin else here & self._labels

    def _misses(self) -> Iterator[_Doubt]:
        for (phrase, label), unmarked in self._unmarked.items():
            marks = self._marked[phrase, label].count
            if marks >= MARKED_TO_MISSED * unmarked.count:
                why = f"is marked {label} {_times(marks)}, and passed over {_times(unmarked.count)}"
                yield marks / unmarked.count, unmarked, label, f'"{phrase}" {why}.'

    def _slips(self) -> Iterator[_Doubt]:
        for (phrase, label), unmarked in self._unmarked.items():
            marked = self._marked[phrase, label]
            if unmarked.count >= PASSED_OVER_TO_SLIP * marked.count:
                why = f"is marked {label} {_times(marked.count)}, and passed over"
                odds = unmarked.count / marked.count / PASSED_OVER_TO_SLIP
                yield odds, marked, label, f'"{phrase}" {why} {_times(unmarked.count)}.'

    def _other_types(self) -> Iterator[_Doubt]:
        for (phrase, usual, other), retyped in self._retyped.items():
            marks = self._marked[phrase, usual].count
            if marks >= retyped.count:
                why = f"is marked {other} {_times(retyped.count)}, and {usual} {_times(marks)}"
                yield marks / retyped.count, retyped, other, f'"{phrase}" {why}.'

    def _other_edges(self) -> Iterator[_Doubt]:
        for (phrase, label), short in self._cut_short.items():
            whole = self._marked[phrase, label]
            why = f"is marked {label} as a whole {_times(whole.count)}, and in part"
            rarer = short if short.count <= whole.count else whole
            odds = max(short.count, whole.count) / rarer.count
            yield odds, rarer, label, f'"{phrase}" {why} {_times(short.count)}.'


def _rank(kind: Kind, doubts: Iterable[_Doubt]) -> Found:
    ranked = sorted(doubts, key=lambda doubt: -doubt[0])
    listed = [
        Finding(kind, why, *place, label)
        for _, tally, label, why in ranked[:MOST_OF_A_KIND]
        for place in tally.places
    ]
    return Found(listed, sum(doubt[1].count for doubt in ranked))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
