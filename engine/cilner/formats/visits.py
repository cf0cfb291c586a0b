"""Tells texts that nobody opened from texts without entities, where a file writes them alike."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from math import exp, lgamma

from cilner.data import Document
from cilner.formats.locate import Locator
from cilner.formats.options import option
from cilner.messages import Message
from cilner.text.plural import plural

_SAMPLE = 300
_CHARACTERS = 2000
_PHRASES = 500
_CHANCE_AT_AN_END = 0.01
_CHANCE_WITHIN = 1e-6
_MISSED_SHARE = 0.15
"""Of texts without marks, the estimated share with entities that shows them to be unread."""


class Visit(IntEnum):
    STATED = 0
    """It says what it was checked for."""
    MARKED = 1
    EMPTY = 2
    """It has no marks, in a format that says "no entity" outright."""
    BLANK = 3
    """It has no marks, as it would if nobody had opened it."""
    UNVISITED = 4


class Visits:
    """Is shown a source's documents in order, and then judges those without marks."""

    def __init__(self) -> None:
        self._states = bytearray()
        self._types: set[str] = set()
        self._marked: list[Document] = []
        self._first_blanks: list[tuple[int, str]] = []
        self._last_blanks: deque[tuple[int, str]] = deque(maxlen=_SAMPLE)

    def __iter__(self) -> Iterator[int]:
        """Each document's `Visit`."""
        return iter(self._states)

    def add(self, document: Document, explicit: bool) -> None:
        if document.checks is not None:
            state = Visit.STATED
        elif document.spans or document.unsure or document.rejected:
            state = Visit.MARKED
            self._types.update(span.label for span in document.spans)
            if len(self._marked) < _SAMPLE:
                self._marked.append(Document(document.text[:_CHARACTERS], document.spans))
        else:
            state = Visit.EMPTY if explicit else Visit.BLANK
            self._last_blanks.append(blank := (len(self._states), document.text[:_CHARACTERS]))
            if not explicit and len(self._first_blanks) < 3 * _SAMPLE:
                self._first_blanks.append(blank)
        self._states.append(state)

    def judge(self, all_checked: bool, *, is_import: bool = True) -> Message | None:
        """Says what it assumed. If the user has said that `all` were `checked`, it only warns."""
        states = self._states
        if not self._marked:  # then only the user can have said that it was checked
            self._states = states.replace(b"\x03", b"\x02")
        if not self._marked or not self._last_blanks:
            return None
        judged = states.copy()
        for start, end in self._unlikely_runs():
            judged[start:end] = re.sub(rb"[\x02\x03]", b"\x04", states[start:end])
        reason = "stand in a run that is too long for chance"
        scattered = [text for index, text in self._first_blanks if judged[index] == Visit.BLANK]
        if self._hold_entities(scattered, 5):
            judged = judged.replace(b"\x03", b"\x04")
            reason = "often hold words that are marked elsewhere"
        if not (count := judged.count(Visit.UNVISITED)):
            return None
        first = judged.index(Visit.UNVISITED) + 1
        cause = (
            f"{plural(count, 'document')} without marks, from number {first:,} on, {reason}, "
            "so it seems that nobody opened them. "
        )
        again = {"replace": True} if is_import else {}
        if all_checked:
            advice = option("leave them unchecked", **again, checked_for=False)
            outcome = 'They count as checked, as you said, and as "no entity". If that is wrong, '
        else:
            self._states = judged
            advice = option("count them all", **again, checked_for=sorted(self._types))
            outcome = f"Only the other {len(states) - count:,} count as checked. If all were read, "
        return Message(cause, outcome, advice, ".")

    def _unlikely_runs(self) -> Iterable[tuple[int, int]]:
        states = self._states
        marked, total = states.count(Visit.MARKED), len(states) - states.count(Visit.STATED)
        for run in re.finditer(rb"[^\x01]{3,}", states):
            blank, empty = run[0].count(Visit.BLANK), run[0].count(Visit.EMPTY)
            # The chance that marked documents, dealt at random, would all miss this run.
            left = total - blank - empty
            chance = exp(_ways(left, marked) - _ways(total, marked))
            is_last = run.end() == len(states)
            if empty:
                texts = (
                    [text for index, text in self._last_blanks if index >= run.start()]
                    if is_last
                    else []
                )
                if chance < _CHANCE_AT_AN_END and self._hold_entities(texts, 3):
                    yield run.span()
            elif chance < (_CHANCE_AT_AN_END if is_last or not run.start() else _CHANCE_WITHIN):
                yield run.span()

    def _hold_entities(self, texts: Sequence[str], fewest: int) -> bool:
        """Whether marked phrases turn up in these texts as if many of them had entities."""
        if len(texts) < fewest:
            return False
        marked = [{d.text[s.start : s.end] for s in d.spans} - {""} for d in self._marked]
        counts = Counter(phrase for phrases in marked for phrase in phrases)
        phrases = {phrase for phrase, _ in counts.most_common(_PHRASES)}
        # A phrase such as "May" is left unmarked by people who did read the text.
        for document, own in zip(self._marked, marked, strict=True):
            phrases -= {p for p in _found(phrases, document.text) if not any(p in o for o in own)}
        known = sum(any(counts[p] > 1 and p in phrases for p in own) for own in marked)
        hits = sum(bool(_found(phrases, text)) for text in texts[:_SAMPLE])
        expected = max(known / len(marked), 0.25) * min(len(texts), _SAMPLE)
        return hits >= max(fewest, _MISSED_SHARE * expected)


def _ways(total: int, chosen: int) -> float:
    """The logarithm of the number of ordered choices."""
    return lgamma(total + 1) - lgamma(total - chosen + 1)


def _found(phrases: Iterable[str], text: str) -> list[str]:
    places = [(phrase, at) for phrase in phrases if (at := text.find(phrase)) >= 0]
    locator = Locator(text)
    return [phrase for phrase, at in places if locator.on_words(at, at + len(phrase))]
