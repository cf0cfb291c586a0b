"""Finding known phrases in text: whole words, with any spacing, and sensible about case."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from cilner.assist.results import Origin, Suggestion
from cilner.data import Span
from cilner.text.words import split_words

Spelling = tuple[str, ...]

SCORES: dict[Origin, float] = {"term": 0.9, "marked": 0.8}
LONGEST_SHORT_WORD = 5
FEW_PHRASES = 20
_APOSTROPHES = str.maketrans("’ʼ", "''")


@lru_cache(maxsize=20_000)
def spell(text: str) -> Spelling:
    return tuple(_normalise(text[start:end]) for start, end in split_words(text))


@lru_cache(maxsize=20_000)
def fold(text: str) -> Spelling:
    """What two phrases share if they differ only in case, spacing or Unicode form."""
    return tuple(word.casefold() for word in spell(text))


def relax(phrase: str) -> str:
    """Drops a capital that may only open a line, as in "Aspirin". A short word's tells more."""
    phrase = phrase.strip()
    is_plain = len(phrase) > LONGEST_SHORT_WORD and phrase[1:].islower()
    return phrase.lower() if is_plain and len(phrase.lower()) == len(phrase) else phrase


def opens_a_sentence(text: str, start: int) -> bool:
    before = text[max(start - 6, 0) : start].rstrip(" \t\"'`“‘(")
    return not before or before[-1] in ".!?:\r\n"


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    label: str
    origin: Origin


class PhraseMatcher:
    """A small letter matches in either case, and a capital only a capital.

    So "aspirin" finds "Aspirin" and "ASPIRIN", while "US" and "May" pass over "us" and "may".
    `match_case` makes every letter match only itself, or with False either case.
    """

    def __init__(self, phrases: Iterable[Phrase], *, match_case: bool | None = None) -> None:
        self._match_case = match_case
        self._phrases: dict[Spelling, list[tuple[Spelling, Phrase]]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for phrase in phrases:
            if folded := fold(phrase.text):
                self._phrases[folded].append((spell(phrase.text), phrase))
                self._lengths[folded[0]].add(len(folded))

    def find(self, text: str, start: int = 0, end: int | None = None) -> Iterator[Suggestion]:
        """Every match in a range, in order of their starts and the longest first."""
        # Splitting into words is the slow part, and most passages need not be.
        if len(self._lengths) <= FEW_PHRASES:
            stretch = _normalise(text[start:end]).casefold()
            if not any(word in stretch for word in self._lengths):
                return
        words = [(start + a, start + b) for a, b in split_words(text[start:end])]
        spelt = tuple(_normalise(text[a:b]) for a, b in words)
        folded = tuple(word.casefold() for word in spelt)
        for first, word in enumerate(folded):
            stops = {first + length for length in self._lengths.get(word, ())}
            for stop in sorted((stop for stop in stops if stop <= len(words)), reverse=True):
                a, b = words[first][0], words[stop - 1][1]
                for wanted, phrase in self._phrases.get(folded[first:stop], ()):
                    if self._fits(wanted, spelt[first:stop]) and stands_alone(text, a, b):
                        yield Suggestion(
                            Span(a, b, phrase.label, SCORES[phrase.origin]), phrase.origin
                        )

    def _fits(self, wanted: Spelling, found: Spelling) -> bool:
        if self._match_case is not None:
            return wanted == found or not self._match_case
        pairs = zip("".join(wanted), "".join(found), strict=False)
        return not any(letter.isupper() and other.islower() for letter, other in pairs)


def stands_alone(text: str, start: int, end: int) -> bool:
    """False for "B" in "B12". Scripts without case also go without spaces, or join on freely."""

    def joined(offset: int) -> bool:
        pair = text[offset - 1 : offset + 1] if offset else ""
        return len(pair) == 2 and all(c.isdigit() or c.isupper() or c.islower() for c in pair)

    return not joined(start) and not joined(end)


def _normalise(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFC", word).translate(_APOSTROPHES)
