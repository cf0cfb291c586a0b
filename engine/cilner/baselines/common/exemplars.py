"""Paper 1's choice of exemplars: words that are typical of a type, each in one sentence."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, islice, zip_longest

from cilner.data import Document, Span
from cilner.text.words import split_words, words_touched

# A word that mostly stands outside the type, such as "of", is a last resort. It takes the place of
# a list of stop words, which each language would need.
TYPICAL_SHARE = 0.5

Occurrence = tuple[int, Span]
"""A document's index, and one word of a mark in it."""


def typicality(as_the_type: int, in_all: int) -> float:
    """High for a word that is both frequent in a type, and rare outside it."""
    return as_the_type**2 / in_all


def _is_no_name(word: str) -> bool:
    """Punctuation, or an initial. In a script with no capitals, one character is a word."""
    return not word[0].isalnum() or (len(word) == 1 and word.lower() != word.upper())


def marked_words(document: Document) -> list[Span]:
    """Each word of each mark, with that mark's type."""
    words = split_words(document.text)
    return sorted(
        {
            Span(*words[index], mark.label)
            for mark in document.undisputed
            for index in words_touched(words, mark.start, mark.end)
        }
    )


def choose_exemplars(
    documents: Sequence[Document], labels: Collection[str], count: int, seed: int
) -> list[Occurrence]:
    """For each type, one random occurrence of each of its `count` most typical words.

    A type with fewer words than that gets further occurrences of them.
    """
    in_all = Counter(d.text[start:end] for d in documents for start, end in split_words(d.text))
    found: dict[str, defaultdict[str, list[Occurrence]]] = {n: defaultdict(list) for n in labels}
    for index, document in enumerate(documents):
        for word in marked_words(document):
            if word.label in found:
                found[word.label][document.text[word.start : word.end]].append((index, word))

    def rank(entry: tuple[str, list[Occurrence]]) -> tuple[bool, bool, float, str]:
        text, own = entry
        is_typical = len(own) >= TYPICAL_SHARE * in_all[text]
        return _is_no_name(text), not is_typical, -typicality(len(own), in_all[text]), text

    shuffler = random.Random(seed)
    chosen: list[Occurrence] = []
    for by_word in found.values():
        ranked = [shuffler.sample(own, len(own)) for _, own in sorted(by_word.items(), key=rank)]
        chosen += islice(filter(None, chain.from_iterable(zip_longest(*ranked[:count]))), count)
    return chosen
