"""The word splitter: where a span may start and end."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex

Word = tuple[int, int]

LONGEST_MARK = 160
"""In words. No model scores a longer span."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_INVISIBLE = r"\s\p{Cc}\p{Cf}"
_WORD = regex.compile(
    rf"[\p{{L}}--[{UNSPACED}]](?:[[\p{{L}}--[{UNSPACED}]]\p{{M}}]|\p{{Cf}}+(?=\p{{L}}))*"
    rf"|\p{{Nd}}+\p{{M}}*"
    rf"|(?![{_INVISIBLE}])\X(?<![\s])"
    rf"|[^{_INVISIBLE}]",
    regex.VERSION1,
)
_INSIDE_A_TOKEN = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{Nd}}]--[{UNSPACED}]]{{2}}", regex.VERSION1)


def split_words(text: str) -> list[Word]:
    """The offsets of each run of letters, each run of digits, and each other visible character.

    This is finer than most tokenizers, so that nearly any span that a person marks falls on its
    boundaries. In scripts written without spaces, each character is a word.
    """
    return [match.span() for match in _WORD.finditer(text)]


def split_tokens(text: str) -> list[Word]:
    """Words as a reader counts them: letters and digits that touch, as in "k2", are one."""
    tokens: list[Word] = []
    for start, end in split_words(text):
        if tokens and tokens[-1][1] == start and _INSIDE_A_TOKEN.match(text, start - 1):
            start = tokens.pop()[0]
        tokens.append((start, end))
    return tokens


def words_touched(words: Sequence[Word], start: int, end: int) -> range:
    """The indices of the words that share a character with a range."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return range(first, bisect_left(words, end, key=lambda word: word[0]))
