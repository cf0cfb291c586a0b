"""A vector for each word of a passage, and a cache of them that stays within a budget."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from threading import Lock
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from cilner.assist.phrases import opens_a_sentence
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.text.words import split_words

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

CACHED_WORDS = 120_000
CHARACTERS_AT_ONCE = 4_000
SHARE_OF_THE_NAME = np.float32(0.5)


class Encode(Protocol):
    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        """For each text, a vector for each of its `split_words`."""

    def is_rare(self, word: str) -> bool:
        """Whether the encoder's vocabulary lacks a word."""


@dataclass(frozen=True, slots=True)
class Words:
    """A passage's words, with their vectors at one byte a number."""

    text: str
    offsets: NDArray[np.int32]
    tied: Flags
    """Whether a word seems to carry on the name that the one before it is part of."""
    codes: NDArray[np.int8]
    scales: Floats

    @classmethod
    def of(cls, text: str, vectors: Floats) -> Self:
        words = split_words(text)
        tied = np.zeros(len(words), dtype=bool)
        tied[1:] = [_are_tied(text, one, other) for one, other in pairwise(words)]
        if words:
            # Mixing in the whole name lets "Hospital" speak for the "Mercy" before it.
            firsts = np.flatnonzero(~tied)
            sizes = np.diff(firsts, append=len(words))
            names = (np.add.reduceat(vectors, firsts) / sizes[:, None]).astype(np.float32)
            vectors = vectors + SHARE_OF_THE_NAME * (np.repeat(names, sizes, axis=0) - vectors)
        scales = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-6) / 127
        codes = np.rint(vectors / scales).astype(np.int8)
        return cls(text, np.array(words, dtype=np.int32).reshape(-1, 2), tied, codes, scales)

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def vectors(self) -> Floats:
        return self.codes.astype(np.float32) * self.scales

    def touching(self, start: int, end: int) -> Flags:
        return (self.offsets[:, 0] < end) & (self.offsets[:, 1] > start)

    def within(self, start: int, end: int) -> Flags:
        return (self.offsets[:, 0] >= start) & (self.offsets[:, 1] <= end)


class FeatureCache:
    """Encodes a text once, and forgets the least recently used past `most_words`."""

    def __init__(self, encode: Encode, most_words: int = CACHED_WORDS) -> None:
        self.encode = encode
        self._room = most_words
        self._kept: OrderedDict[str, Words] = OrderedDict()
        self._lock = Lock()

    def read(self, texts: Sequence[str], on_progress: OnProgress = ignore_progress) -> list[Words]:
        with self._lock:
            found = {text: self._kept[text] for text in texts if text in self._kept}
        self.keep(found.values())
        missing = sorted(set(texts).difference(found), key=lambda text: (len(text), text))
        stage = Stage(on_progress, "Reading passages", len(missing))
        for batch in _batches(missing):
            found.update(zip(batch, map(Words.of, batch, self.encode(batch)), strict=True))
            self.keep(found[text] for text in batch)
            stage.advance(len(batch))
        return [found[text] for text in texts]

    def keep(self, passages: Iterable[Words]) -> None:
        with self._lock:
            for words in passages:
                self._room -= 0 if words.text in self._kept else len(words)
                self._kept[words.text] = words
                self._kept.move_to_end(words.text)
            while self._room < 0:
                self._room += len(self._kept.popitem(last=False)[1])


def _batches(texts: Sequence[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for text in texts:
        if room <= 0:
            batches.append([])
            room = CHARACTERS_AT_ONCE
        batches[-1].append(text)
        room -= len(text)
    return batches


def _are_tied(text: str, one: tuple[int, int], other: tuple[int, int]) -> bool:
    first, second = text[one[0]], text[other[0]]
    if one[1] == other[0]:
        return all(c.isupper() or c.islower() or c.isdigit() or c in "-&/" for c in (first, second))
    if not (first.isupper() and second.isupper() and other[0] - one[1] == 1):
        return False
    is_short = one[1] - one[0] <= 3 and text[one[0] : one[1]].istitle()
    return text[one[1]] != "\n" and not (is_short and opens_a_sentence(text, one[0]))
