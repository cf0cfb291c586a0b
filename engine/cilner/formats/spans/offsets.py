"""Which numbers are a span's offsets, and what they count: those that fit the text."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import NamedTuple

from cilner.formats.locate import Locator, Range, is_unspaced, takes_particles
from cilner.formats.spans.items import Item, integer
from cilner.formats.tokens import join_words, word_offsets

GOOD_FIT = 0.7
_UNTESTED = 0.85
"""The fit of an edge that could not have been wrong: a word's index, or any place in Chinese."""
_CONTRAST = 1.8
"""A lead in `_contrast`, times the root of the count. Chance gives it about once in a hundred."""


class Text(Locator):
    """A record's text, with the words that the record lists, if it does."""

    def __init__(self, text: str | None, tokens: Sequence[str] | None = None) -> None:
        super().__init__(join_words(tokens or ())[0] if text is None else text)
        self.tokens, self.is_joined = tokens, text is None

    @cached_property
    def token_ranges(self) -> list[Range]:
        if self.tokens is None:
            return [match.span() for match in re.finditer(r"\S+", self.text)]
        return word_offsets(self.text, self.tokens)


class Example(NamedTuple):
    item: Item
    text: Text
    quote: str | None


@dataclass(frozen=True, slots=True)
class Offsets:
    """One way to get a range of characters from an item."""

    start: str
    end: str | None
    """None where the quoted words give the length."""
    unit: str = "characters"
    inclusive: bool = False
    first: int = 0
    is_length: bool = False

    @property
    def counting(self) -> str:
        """Its name among `OFFSETS`."""
        return f"{self.unit}{'-inclusive' * self.inclusive}{'-from-1' * self.first}"

    @property
    def is_rare(self) -> bool:
        return bool(self.first) or self.is_length or self.unit == "bytes" or self.end is None

    def numbers(self, item: Item, quote: str | None) -> Range | None:
        """From 0, and with an exclusive end, but still in the file's unit."""
        start = integer(item.get(self.start))
        end = integer(item.get(self.end)) if self.end else quote and len(quote)
        if start is None or not isinstance(end, int):
            return None
        return self.shifted(start, end)

    def shifted(self, start: int, end: int) -> Range:
        start -= self.first
        if self.is_length or not self.end:
            return start, start + end
        return start, end - self.first + self.inclusive

    def in_characters(self, start: int, end: int, text: Text) -> Range | None:
        if self.unit == "characters":
            return start, end
        if self.unit == "bytes":
            sizes = text.byte_offsets
            return bisect_left(sizes, start), bisect_left(sizes, end)
        words = text.token_ranges
        if not 0 <= start < end <= len(words) or min(words[start][0], words[end - 1][0]) < 0:
            return None
        return words[start][0], words[end - 1][1]

    def place(self, example: Example) -> Range | None:
        numbers = self.numbers(example.item, example.quote)
        return numbers and self.in_characters(*numbers, example.text)


class Fit(NamedTuple):
    offsets: Offsets
    score: float
    ranges: tuple[Range | None, ...]


def countings(start: str, end: str | None, units: Sequence[str], length: bool) -> Iterator[Offsets]:
    """The commonest come first. `length`: the second number may be one."""
    for first in (0, 1):
        for unit in units:
            yield Offsets(start, end, unit, False, first)
            if end:
                yield Offsets(start, end, unit, True, first)
            if end and length:
                yield Offsets(start, end, unit, False, first, is_length=True)


def measure(offsets: Offsets, examples: Sequence[Example]) -> Fit:
    """From 0 to 1. A reading that is plainly wrong is given up early."""
    total, ranges = 0.0, []
    for number, example in enumerate(examples):
        if number >= 16 and total < number / 5:
            return Fit(offsets, total / number, ())
        ranges.append(found := offsets.place(example))
        if found is None and offsets.unit == "words" and not example.quote:
            return Fit(offsets, 0, ())  # with nothing else to go by, one misfit rules it out
        total += _fit(found, example, offsets.unit) if found else 0
    return Fit(offsets, total / len(examples), tuple(ranges))


def _fit(found: Range, example: Example, unit: str) -> float:
    text, quote = example.text, example.quote
    if unit == "words" and not quote:
        return _UNTESTED
    # The span rules mend these countings text by text.
    others = text.countings.values() if unit == "characters" else ()
    ranges = [found, *((convert(found[0]), convert(found[1])) for convert in others)]
    if not quote:
        return max(_edge_fit(text.text, *each) for each in ranges)
    if any(text.reads(*each, quote) for each in ranges):
        words = text.text[found[0] : found[1]]
        return 1 if words == words.strip() or words == quote else 0.8
    return 0.8 if unit == "characters" and text.holds_piece(*found, quote) else 0


def _edge_fit(text: str, start: int, end: int) -> float:
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        return 0
    fit = 1.0
    for at, inside in ((start, text[start]), (end, text[end - 1])):
        pair = text[at - 1 : at + 1] if 0 < at < len(text) else "  "
        is_cut = pair.isalpha() or pair.isdigit()
        if is_unspaced(inside) or (is_cut and any(map(is_unspaced, pair))):
            fit = min(fit, _UNTESTED)
        elif takes_particles(inside) or (is_cut and any(map(takes_particles, pair))):
            fit = min(fit, 0.5 if is_cut and at == start else _UNTESTED)
        elif is_cut:
            return 0
        elif not inside.isalnum():
            fit = min(fit, 0.5 if inside.isspace() else 0.75)
    return fit


def rivals(fits: Sequence[Fit], examples: Sequence[Example]) -> list[Fit]:
    """The readings that fit about as well as the best, one for each different result."""
    top = max((fit.score for fit in fits), default=0)
    quoted = any(example.quote for example in examples)
    margin = 0.001 if quoted else 0.3 / sqrt(len(examples))
    # Bytes differ from characters in few texts, so one span more that fits is lead enough.
    others = max((fit.score for fit in fits if fit.offsets.unit != "bytes"), default=0)
    if (top - others) * len(examples) > 0.9:
        fits = [fit for fit in fits if fit.offsets.unit == "bytes"]
    close: dict[object, Fit] = {}
    for fit in sorted(fits, key=lambda fit: fit.offsets.is_rare):
        if fit.score >= max(top - margin, GOOD_FIT):
            close.setdefault(fit.ranges, fit)
    common = [_contrast(fit, examples) for fit in close.values() if not fit.offsets.is_rare]
    return [
        fit
        for fit in close.values()
        if not (fit.offsets.is_rare and common and _contrast(fit, examples) <= max(common))
    ]


def likeliest(fits: Sequence[Fit], examples: Sequence[Example]) -> Fit | None:
    """The one reading whose marks stand out from their neighbours far more often, if any."""
    best, second, *_ = sorted(fits, key=lambda fit: -_contrast(fit, examples))
    lead = _contrast(best, examples) - _contrast(second, examples)
    return best if lead * sqrt(len(examples)) >= _CONTRAST else None


def _contrast(fit: Fit, examples: Sequence[Example]) -> float:
    """The share of marks whose first and last words look alike, and unlike the next word."""
    count = 0
    for found, example in zip(fit.ranges, examples, strict=True):
        text = example.text.text
        if found and (words := text[found[0] : found[1]].split()):
            ending = words[-1][-1] if is_unspaced(words[-1][-1]) else words[-1][0]
            following = _shape(text[found[1] : found[1] + 9].lstrip()[:1])
            count += "mark" != _shape(words[0][0]) == _shape(ending) != following
    return count / len(examples)


def _shape(letter: str) -> str:
    if not letter.isalnum():
        return "mark"
    return "capital" if letter.isupper() else "digit" if letter.isdigit() else "small"
