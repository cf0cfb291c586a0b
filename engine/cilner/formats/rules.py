"""The rules for damaged spans. Every document from outside passes through `repair`."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

from cilner.data import Check, Document, Span
from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.locate import Locator, takes_particles
from cilner.formats.names import loose_label
from cilner.formats.options import Note, OnNote, ignore_note
from cilner.formats.record import describe, excerpt
from cilner.formats.storable import SURROGATE, storable

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def repair(
    document: Document,
    place: str,
    on_note: OnNote = ignore_note,
    quotes: Mapping[Span, str] | None = None,
    spellings: dict[str, str] | None = None,
) -> Document:
    """A document that is valid and storable, with a note for every change. Else an InputError.

    `quotes` holds what the source says a span reads. Pass one `spellings` for a whole batch, at
    first empty, and labels that differ only by case take the spelling met first.
    """
    if len(document.text) > limits.RECORD_CHARACTERS:
        raise limits.too_long(place)
    document = storable(document, place, on_note)
    has_only_spans = not (document.rejected or document.unsure or document.checks)
    if has_only_spans and (not document.spans or _are_sound(document, quotes, spellings or {})):
        return document
    rules = _Rules(document.text, place, on_note, quotes or {}, spellings)
    spans = rules.mend(document.spans)
    rejected = rules.mend(document.rejected) if document.rejected else ()
    unsure = rules.ranges(document.unsure) if document.unsure or rules.refused else ()
    checks = document.checks and tuple(map(rules.check, document.checks))
    mended = spans, rejected, unsure, checks
    if mended == (document.spans, document.rejected, document.unsure, document.checks):
        return document
    return replace(document, spans=spans, rejected=rejected, unsure=unsure, checks=checks)


def _are_sound(
    document: Document, quotes: Mapping[Span, str] | None, spellings: dict[str, str]
) -> bool:
    """Nearly all marks need no rule, and this one look tells."""
    text, on_words = document.text, Locator(document.text).on_words
    ranges = set()
    for span in document.spans:
        start, end, label = span.start, span.end, span.label
        if not (type(start) is type(end) is int and type(label) is str and span.score is None):
            return False
        if spellings.get(loose_label(label)) != label or not on_words(start, end):
            return False
        ranges.add((start, end))
    is_quoted = not quotes or all(text[s.start : s.end] == quote for s, quote in quotes.items())
    return is_quoted and len(ranges) == len(document.spans)


class _Rules:
    def __init__(
        self,
        text: str,
        place: str,
        on_note: OnNote,
        quotes: Mapping[Span, str],
        spellings: dict[str, str] | None,
    ) -> None:
        self.text, self.place, self.on_note, self.quotes = text, place, on_note, quotes
        self.spellings = {} if spellings is None else spellings
        self.locator = Locator(text)
        self.refused: list[Span] = []
        self.unplaced: set[tuple[str, str]] = set()

    def mend(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        spans = list(spans)
        for span in spans:
            self._check_numbers(span)
        sound = {span for span in spans if self.locator.on_words(span.start, span.end)}
        counting = None if len(sound) == len(spans) else self._counting(spans, sound)
        kept: dict[tuple[int, int, str], Span] = {}
        # Only a span that is itself off the words can share one with another.
        neighbours = {edge for s in spans if s not in sound for edge in ((s.start, 1), (s.end, -1))}
        for span in spans:
            if self.quotes.get(span):
                found = self._follow_quote(span, self.quotes[span])
            elif counting:
                convert = self.locator.countings[counting]
                found = self._move(span, convert(span.start), convert(span.end), counting)
            else:
                found = span
            if found and not (found is span and span in sound):
                found = self._snap(found, neighbours)
            if found:
                self._keep(self._labelled(found), kept)
        return tuple(kept.values())

    def ranges(self, unsure: Iterable[Span]) -> tuple[Span, ...]:
        """Unsure ranges claim nothing about words, so they need only lie inside the text."""
        ranges = [*unsure, *self.refused]
        for span in ranges:
            self._check_numbers(span)
            self._check_inside(span)
        return tuple(dict.fromkeys(self._labelled(s) for s in ranges if s.start < s.end))

    def check(self, check: Check) -> Check:
        if not self.locator.holds(check.start, check.end):
            raise InputError(
                f"{self.place}: the checked range {check.start}-{check.end} is not inside the "
                f"text, which has {len(self.text)} characters. Correct its offsets."
            )
        labels = frozenset(map(self._spelling, sorted(check.labels)))
        return check if labels == check.labels else replace(check, labels=labels)

    def _counting(self, spans: list[Span], sound: set[Span]) -> str | None:
        """With no quote to go by, another counting is believed if it alone fits every span."""
        unquoted = [span for span in spans if not self.quotes.get(span)]
        if sound.issuperset(unquoted):
            return None
        for name, convert in self.locator.countings.items():
            if all(self.locator.on_words(convert(s.start), convert(s.end)) for s in unquoted):
                return name
        return None

    def _follow_quote(self, span: Span, quote: str) -> Span | None:
        quote = SURROGATE.sub("\ufffd", quote)
        if self.locator.reads(span.start, span.end, quote):
            return span
        if recounted := self.locator.recount(span.start, span.end, quote):
            return self._move(span, *recounted[0], recounted[1])
        if self.locator.holds_piece(span.start, span.end, quote):
            return span
        places = self.locator.occurrences(quote)
        if len(places) == 1:
            moved = replace(span, start=places[0][0], end=places[0][1])
            self._repaired(span, f"moved to {describe(moved, self.text)}, the words it quotes")
            return moved
        if not places:
            self._check_inside(span)
        if span.score is None:
            if self.locator.holds(span.start, span.end):
                self.refused.append(span)
            if (quote, span.label) not in self.unplaced:
                self.unplaced.add((quote, span.label))
                self.refused += [Span(*at, span.label) for at in places]
        where = f"is in the text {len(places)} times" if places else "is not in the text"
        self._refuse(span, f"it quotes {excerpt(quote)}, which {where}; left as unsure")
        return None

    def _move(self, span: Span, start: int, end: int, counting: str) -> Span:
        moved = replace(span, start=start, end=end)
        if moved != span:
            self._repaired(span, f"its offsets count {counting}; now {describe(moved, self.text)}")
        return moved

    def _snap(self, span: Span, edges: set[tuple[int, int]]) -> Span | None:
        self._check_inside(span)
        words = self.locator.snap(span.start, span.end)
        if words is None:
            self._refuse(span, "it is blank")
            return None
        start = span.start if self._stands(words[0], span.start, -1, edges) else words[0]
        end = span.end if self._stands(span.end, words[1], 1, edges) else words[1]
        snapped = replace(span, start=start, end=end)
        if snapped.start < span.start or snapped.end > span.end:
            self._repaired(span, f"it cuts a word; widened to {describe(snapped, self.text)}")
        elif snapped != span:
            self._repaired(span, f"its edge is blank; trimmed to {describe(snapped, self.text)}")
        return snapped

    def _stands(self, start: int, end: int, side: int, edges: set[tuple[int, int]]) -> bool:
        """Whether this rest of a word was left out on purpose: a particle, or another's mark.

        `side` is 1 after the span and -1 before it. `edges` has 1 for a start, and -1 for an end.
        """
        if start >= end:
            return False
        edge = start if side == 1 else end
        if any(map(takes_particles, self.text[edge - 1 : edge + 1])):
            return not unicodedata.category(self.text[edge]).startswith("M")
        return any(
            (at, side) in edges
            for at in (range(start, end) if side == 1 else range(end, start, -1))
        )

    def _keep(self, span: Span, kept: dict[tuple[int, int, str], Span]) -> None:
        if span.key in kept:
            self._repaired(span, "it is given twice; kept once")
        if span.key not in kept or span.score is None:  # a person's mark outranks a guess
            kept[span.key] = span

    def _labelled(self, span: Span) -> Span:
        label = self._spelling(span.label)
        if label == span.label:
            return span
        self._repaired(span, f"its label is read as {label}")
        return replace(span, label=label)

    def _spelling(self, label: str) -> str:
        if not isinstance(label, str):
            raise InputError(f"{self.place}: the label {excerpt(label)} must be a string.")
        if self.spellings.get(loose_label(label)) == label:
            return label
        name = " ".join(label.split())
        if not name or len(name) > limits.LABEL_CHARACTERS or _UNPRINTABLE.search(name):
            raise InputError(
                f"{self.place}: {excerpt(label)} cannot be a label. Use a name of 1 to "
                f"{limits.LABEL_CHARACTERS} printable characters."
            )
        return self.spellings.setdefault(loose_label(name), name)

    def _check_numbers(self, span: Span) -> None:
        if type(span.start) is not int or type(span.end) is not int:
            raise InputError(f"{self.place}: the offsets of {excerpt(span)} must be integers.")
        if span.score is not None and not math.isfinite(span.score):
            raise InputError(f"{self.place}: the score of {excerpt(span)} must be a number.")

    def _check_inside(self, span: Span) -> None:
        if self.locator.holds(span.start, span.end):
            return
        fault = (
            "ends before it starts"
            if span.start > span.end
            else f"is outside the text, which has {len(self.text)} characters"
        )
        raise InputError(
            f"{self.place}: the span {describe(span, self.text)} {fault}. "
            "Correct its offsets: they count characters from 0, and the end is exclusive."
        )

    def _repaired(self, span: Span, how: str) -> None:
        self.on_note(Note(self.place, "repaired", f"{describe(span, self.text)}: {how}"))

    def _refuse(self, span: Span, why: str) -> None:
        self.on_note(Note(self.place, "refused", f"{describe(span, self.text)}: {why}"))
