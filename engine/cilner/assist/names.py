"""Stretches of a passage that look like entities, whatever their type."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from cilner.assist.features import Words
from cilner.assist.phrases import opens_a_sentence

MOST_WORDS = 8
SHORTEST_SMALL_WORD = 5
_LINKS = frozenset(["of", "de", "del", "di", "du", "van", "von", "der", "da", "la", "&", "'", "’"])
_VERB_ENDINGS = ("ed", "ing", "ly")


class NameFinder:
    """Finds runs of capitalised words, and small words that `is_rare` picks, such as "warfarin"."""

    def __init__(self, passages: Iterable[Words], is_rare: Callable[[str], bool]) -> None:
        self._is_rare = is_rare
        self._ordinary = {
            word for words in passages for word in words.text.split() if word.islower()
        }

    def find(self, words: Words) -> Iterator[tuple[int, int]]:
        """The first and last word of each name."""
        text, offsets = words.text, words.offsets.tolist()
        for first, last in _runs(words):
            opening = text[slice(*offsets[first])]
            is_ordinary = opening.istitle() and opening.lower() in self._ordinary
            if is_ordinary and (first == last or opens_a_sentence(text, offsets[first][0])):
                first += 1
            name = text[offsets[first][0] : offsets[last][1]] if first <= last else ""
            if last - first < MOST_WORDS and self._is_a_name(name):
                yield first, last

    def _is_a_name(self, name: str) -> bool:
        if any(map(str.isupper, name)):
            return len(name) > 1 and name[0].isalnum() and name.split()[0] not in _LINKS
        is_a_noun = name.isalpha() and not name.endswith(_VERB_ENDINGS)
        return is_a_noun and len(name) >= SHORTEST_SMALL_WORD and self._is_rare(name)


def _runs(words: Words) -> Iterator[tuple[int, int]]:
    """Tied words, joined across a link as in "Bank of England", or after an initial."""
    firsts = np.flatnonzero(~words.tied).tolist()
    runs = [(first, stop - 1) for first, stop in pairwise([*firsts, len(words)])]
    spelt = [words.text[words.offsets[a, 0] : words.offsets[b, 1]] for a, b in runs]
    index = 0
    while index < len(runs):
        first = runs[index][0]
        while _is_linked(spelt[index : index + 3]):
            index += 2
        yield first, runs[index][1]
        index += 1


def _is_linked(runs: list[str]) -> bool:
    if len(runs) < 3 or not (runs[0][0].isupper() and runs[2][0].isupper()):
        return False
    return runs[1] in _LINKS or (runs[1] == "." and len(runs[0].split()[-1]) == 1)
