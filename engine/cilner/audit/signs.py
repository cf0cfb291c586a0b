"""Which passages may hold a mention that the model gives no score to, judged from their words.

A naive Bayes classifier learns what the type's words look like from marks and predictions. It
errs differently from the model, so it points to places where the model is blind.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from cilner.data import Span

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+|\S")
# The features are far from independent, so their evidence is discounted.
FEATURE_WEIGHT = 0.5
TOPIC_WEIGHT = 3.0


class Words:
    """The words of some texts, as arrays. One index serves every type."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        self._offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
        ids: dict[str, int] = {}
        found = [
            (match.start(), match.end(), ids.setdefault(match[0], len(ids)))
            for match in _WORD.finditer("\n".join(texts))
        ]
        self._start, self._end, word = np.array(found, dtype=np.int64).reshape(-1, 3).T
        self._text = np.searchsorted(self._offsets, self._start, side="right") - 1
        self._folded = _number(w.casefold() for w in ids)[word]
        shape = _number(map(_shape, ids))[word]
        is_first = np.diff(self._text, prepend=-1) != 0
        is_last = np.roll(is_first, -1)
        self._features = [
            word,
            self._folded,
            _number(w[-3:] for w in ids)[word],
            2 * shape + is_first,
            np.where(is_first, 0, np.roll(self._folded, 1) + 1),
            np.where(is_last, 0, np.roll(self._folded, -1) + 1),
        ]

    def signs(
        self, mentions: Iterable[tuple[int, Span]], others: Iterable[tuple[int, Span]]
    ) -> Floats:
        """For each text, how much its remaining words look like the `mentions`. Only order counts.

        Spans come with the index of their text, and count by their score if they have one.
        `others` are the entities of other types.
        """
        inside, covered = np.zeros(len(self._start)), np.zeros(len(self._start), dtype=np.int64)
        for text, span in mentions:
            inside[self._words_of(text, span)] = 1 if span.score is None else span.score
        numbers: dict[str, int] = {}
        for text, span in others:
            covered[self._words_of(text, span)] = numbers.setdefault(span.label, len(numbers) + 1)
        base = (inside.sum() + 1) / (len(inside) + 2)
        log_odds = np.zeros(len(inside))
        for feature in (*self._features, covered):
            # Each word is left out of the counts that it is judged by.
            hits = np.bincount(feature, inside)[feature] - inside
            seen = np.bincount(feature)[feature] - 1
            share = (hits + 0.5) / (seen * base + 0.5)
            log_odds += FEATURE_WEIGHT * np.log(share)
        odds = np.bincount(self._text, np.exp(log_odds) * (1 - inside), self._size)
        return np.asarray(np.log(odds + 1e-9) + TOPIC_WEIGHT * self._topic(inside))

    def _topic(self, inside: Floats) -> Floats:
        """How much commoner a text's words are in the other texts that hold a mention."""
        holds = np.minimum(np.bincount(self._text, inside, self._size), 1)
        vocabulary = int(self._folded.max(initial=0)) + 1
        text, word = np.divmod(np.unique(self._text * vocabulary + self._folded), vocabulary)
        hits = np.bincount(word, holds[text])[word] - holds[text]
        expected = (np.bincount(word)[word] - 1) * holds[text].sum() / max(len(text), 1)
        ratios = np.bincount(text, np.log((hits + 1) / (expected + 1)), self._size)
        return np.asarray(ratios / np.sqrt(np.bincount(text, minlength=self._size) + 1))

    def _words_of(self, text: int, span: Span) -> slice:
        first = self._end.searchsorted(self._offsets[text] + span.start, side="right")
        return slice(first, self._start.searchsorted(self._offsets[text] + span.end))


def _number(values: Iterable[str]) -> Ints:
    ids: dict[str, int] = {}
    return np.array([ids.setdefault(value, len(ids)) for value in values], dtype=np.int64)


def _shape(word: str) -> str:
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else "." for c in word
    )
    return regex.sub(r"(.)\1+", r"\1\1", "".join(kinds))
