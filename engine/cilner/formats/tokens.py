"""Between a text with spans and a list of words with tags."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

import regex

from cilner.data import Document, Span
from cilner.formats.locate import is_unspaced
from cilner.formats.options import Note, OnNote
from cilner.formats.record import describe
from cilner.text.tags import Scheme, spans_to_tags, tags_to_spans
from cilner.text.words import Word, split_words, words_touched

_UNSPLIT = regex.compile(
    r"\p{L}[,;!?](?: |$)|\p{Ll}{3}\.$|-DOCSTART-"
    r"|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{8}"
)
_LONGEST_DIFFED = 5000


def join_words(words: Sequence[str]) -> tuple[str, list[int]]:
    """The text of some words, and where each starts. Scripts without spaces get none."""
    text = " ".join(words)
    if len(text) == 2 * len(words) - 1 and " " in words:  # a character a line, spaces too
        return "".join(words), list(range(len(words) + 1))
    if text.isascii() or 3 * sum(is_unspaced(word[:1]) for word in words) < len(words):
        return text, list(accumulate((len(word) + 1 for word in words), initial=0))
    # Files with a character on each line also cut numbers and Latin words apart.
    gaps = (
        is_unspaced(left[-1:]) or is_unspaced(right[:1]) or len(left) == len(right) == 1
        for left, right in pairwise([*words, "。"])
    )
    pieces = [word if closed else f"{word} " for word, closed in zip(words, gaps, strict=True)]
    return "".join(pieces), list(accumulate(map(len, pieces), initial=0))


def joined(words: Sequence[str], spans: Sequence[Span]) -> Document:
    """The words as a text, with spans over words turned into spans over characters."""
    if not spans and (text := " ".join(words)).isascii() and "  " not in text:
        return Document(text)
    text, at = join_words(words)
    placed = [Span(at[s.start], at[s.end - 1] + len(words[s.end - 1]), s.label) for s in spans]
    return Document(text, tuple(placed))


def word_offsets(text: str, words: Sequence[str]) -> list[Word]:
    """Where the words stand in the text that they were cut from. One not found is at -1."""
    return _offsets(text, words) or _diffed_offsets(text, words)


def aligned(
    text: str, words: Sequence[str], spans: Sequence[Span], place: str, on_note: OnNote
) -> Document:
    """Spans over words, placed in the text that the words were cut from."""
    if not spans or (text.isascii() and text == " ".join(words) and " " not in words):
        return joined(words, spans) if spans else Document(text)
    offsets = word_offsets(text, words)
    edges = [(offsets[span.start][0], offsets[span.end - 1][1], span.label) for span in spans]
    if all(start >= 0 and end >= 0 for start, end, _ in edges):
        return Document(text, tuple(Span(*edge) for edge in edges))
    message = "a tagged word is not in the given text, so the text is the words joined by spaces"
    on_note(Note(place, "repaired", message))
    return joined(words, spans)


def _offsets(text: str, words: Sequence[str]) -> list[Word]:
    offsets, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or (text[end:start].strip() and split_words(text[end:start])):
            return []
        end = start + len(word)
        offsets.append((start, end))
    return offsets


def _diffed_offsets(text: str, words: Sequence[str]) -> list[Word]:
    """For words that a treebank respelt, as "in dem" for "im". One not found is at -1."""
    spaced, places = " ".join(words), {}
    if max(len(text), len(spaced)) <= _LONGEST_DIFFED:
        for a, b, size in SequenceMatcher(None, spaced, text, False).get_matching_blocks():
            places.update({a + step: b + step for step in range(size)})
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    found = ((places.get(start, -1), word) for start, word in zip(starts, words, strict=False))
    return [
        (start, start + len(word)) if start >= 0 and text.startswith(word, start) else (-1, -1)
        for start, word in found
    ]


def cut_into_words(text: str, spans: Iterable[Span]) -> list[Word]:
    """Words on whose edges every span falls. Text that was already split stays as it was."""
    edges = {edge for span in spans for edge in (span.start, span.end)}
    words = [match.span() for match in re.finditer(r"\S+", text)]
    if not edges.difference(*words) and not _UNSPLIT.search(text):
        return words
    words = split_words(text)
    inner = edges.difference(*words)
    if not inner:
        return words
    return [
        piece
        for start, end in words
        for piece in pairwise([start, *sorted(at for at in inner if start < at < end), end])
    ]


def layers(spans: Iterable[Span]) -> list[list[Span]]:
    """Spans sorted into layers without overlap. The longest go in the first."""
    found: list[tuple[list[Span], set[int]]] = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.key)):
        covered = range(span.start, span.end)
        layer = next((layer for layer in found if layer[1].isdisjoint(covered)), None)
        if layer is None:
            found.append(layer := ([], set()))
        layer[0].append(span)
        layer[1].update(covered)
    return [sorted(members, key=lambda span: span.key) for members, _ in found] or [[]]


def over_words(span: Span, words: Sequence[Word]) -> Span:
    touched = words_touched(words, span.start, span.end)
    return Span(touched.start, touched.stop, span.label)


def tagged(
    document: Document, scheme: Scheme, place: str, on_note: OnNote
) -> tuple[list[str], list[str]]:
    """A document's words and their tags, with a note for each span that tags cannot hold."""
    text = document.text
    outer, *nested = layers(document.spans)
    for span in (span for layer in nested for span in layer):
        message = f"{describe(span, text)}: it overlaps another span, and a word has one tag"
        on_note(Note(place, "skipped", message))
    words = cut_into_words(text, outer)
    placed = {over_words(span, words): span for span in outer}
    tags = spans_to_tags((s for s in placed if s.start < s.end), len(words), scheme)
    held = set(tags_to_spans(tags))
    for span in (span for position, span in placed.items() if position not in held):
        message = f"{describe(span, text)}: {scheme.upper()} tags join it to its neighbour"
        on_note(Note(place, "repaired", message))
    return [text[start:end] for start, end in words], tags
