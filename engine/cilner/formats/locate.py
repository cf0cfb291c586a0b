"""Finds where a span was meant to be when its offsets were counted another way."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

import regex

from cilner.text.utf16 import Utf16Offsets
from cilner.text.words import UNSPACED, Word, split_words, words_touched

Range = tuple[int, int]
Counting = Callable[[int], int]

# With the punctuation and the long-vowel mark that those scripts use.
_UNSPACED = regex.compile(rf"[{UNSPACED}\u3000-\u303f\u30fb\u30fc\uff00-\uffef]")
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
_WITH_PARTICLES = regex.compile(r"[\p{Hangul}\p{Arabic}\p{Hebrew}]")


def is_unspaced(character: str) -> bool:
    """Whether its script is written without spaces."""
    return character >= "\u0e00" and _UNSPACED.match(character) is not None


def takes_particles(character: str) -> bool:
    """Whether its script joins particles to a name, as Korean does in 서울에서, "in Seoul"."""
    return character >= "\u0590" and _WITH_PARTICLES.match(character) is not None


class Locator:
    """Answers questions about ranges of one text, working out only what is asked."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._occurrences: dict[str, list[Range]] = {}

    @cached_property
    def words(self) -> list[Word]:
        return split_words(self.text)

    @cached_property
    def countings(self) -> dict[str, Counting]:
        """The other ways in which tools count this text, each as a conversion to code points."""
        text = self.text
        found: dict[str, Counting] = {}
        utf16 = Utf16Offsets(text)
        if utf16.differ:
            found["UTF-16 units"] = utf16.from_utf16
        if "\r\n" in text:
            breaks = [m.start() - n for n, m in enumerate(re.finditer("\r\n", text))]
            crlf = found["CRLF as one character"] = lambda at: at + bisect_left(breaks, at)
            if utf16.differ:
                short = Utf16Offsets(text.replace("\r\n", "\n"))
                found["UTF-16 units, and CRLF as one"] = lambda at: crlf(short.from_utf16(at))
        return found

    @cached_property
    def byte_offsets(self) -> list[int]:
        return list(
            accumulate(
                (len(character.encode(errors="replace")) for character in self.text), initial=0
            )
        )

    def holds(self, start: int, end: int) -> bool:
        return 0 <= start <= end <= len(self.text)

    def on_words(self, start: int, end: int) -> bool:
        """Whether a range starts where a word starts and ends where a word ends."""
        text = self.text
        if not 0 <= start < end <= len(text):
            return False
        # Most spans show this by their neighbours alone, which saves splitting the text.
        if (
            text[start].isalnum()
            and text[end - 1].isalnum()
            and (start == 0 or text[start - 1] in " \n(\"'")
            and (end == len(text) or text[end] in " \r\n.,;:!?)\"'")
        ):
            return True
        return self.snap(start, end) == (start, end)

    def snap(self, start: int, end: int) -> Range | None:
        """The words that a range touches, whole. None if it touches none."""
        touched = words_touched(self.words, start, end) if start < end else None
        return (self.words[touched[0]][0], self.words[touched[-1]][1]) if touched else None

    def reads(self, start: int, end: int, quote: str) -> bool:
        """Whether a range holds the quoted words. Spaces, dashes and quotes may differ."""
        if not self.holds(start, end):
            return False
        found = self.text[start:end]
        return found == quote or _loosely(found) == _loosely(quote)

    def holds_piece(self, start: int, end: int, quote: str) -> bool:
        """Whether a range of whole words holds the quote, which may be one of its word pieces."""
        piece = _loosely(quote.replace("##", "").strip("▁Ġ")).casefold()
        return self.on_words(start, end) and piece in _loosely(self.text[start:end]).casefold()

    def recount(self, start: int, end: int, quote: str) -> tuple[Range, str] | None:
        """The range that holds the quote under another counting, and that counting's name."""
        for name, convert in self.countings.items():
            if self.reads(convert(start), convert(end), quote):
                return (convert(start), convert(end)), name
        others = {
            "the end as inclusive": (start, end + 1),
            "from 1, or a byte-order mark": (start - 1, end - 1),
            "from 1, with the end as inclusive": (start - 1, end),
        }
        if not self.text.isascii():
            in_bytes = bisect_left(self.byte_offsets, start), bisect_left(self.byte_offsets, end)
            others = {"UTF-8 bytes": in_bytes, **others}
        for name, (first, last) in others.items():
            if self.holds(first, last) and self.text[first:last] == quote:
                return (first, last), name
        return None

    def occurrences(self, quote: str) -> list[Range]:
        """Where the quote stands as whole words."""
        if quote not in self._occurrences:
            found = (match.span() for match in re.finditer(re.escape(quote.strip()), self.text))
            self._occurrences[quote] = [place for place in found if self.on_words(*place)]
        return self._occurrences[quote]


def _loosely(text: str) -> str:
    # Label Studio quotes a line break as a backslash and an n.
    text = unicodedata.normalize("NFC", text).replace("\\n", "")
    return "".join(text.translate(_STRAIGHT).split())
