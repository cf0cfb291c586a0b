"""Turns the items of one text into spans."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from cilner.data import Document, Span
from cilner.formats.locate import Range, takes_particles
from cilner.formats.names import suggests
from cilner.formats.options import Note
from cilner.formats.record import Record, describe, excerpt
from cilner.formats.shapes.fields import Context
from cilner.formats.spans.fields import Fields, fields_by_name, quoted
from cilner.formats.spans.items import PIECES, Item, integer
from cilner.formats.spans.offsets import Text


def _withdrawn(item: Item, fields: Fields) -> str | None:
    """The field that says that this mark does not stand, if any."""
    for name in fields.verdicts:
        against = ("true", "yes", "1") if suggests(name, "withdrawn") else ("false", "no", "0")
        if str(item.get(name)).casefold() in against:
            return name
    return None


class Marks:
    """Collects the spans of one text."""

    __slots__ = ("context", "is_untagged", "quotes", "spans", "text", "unknown", "unsure")

    def __init__(self, text: Text | str, context: Context) -> None:
        self.text = Text(text) if isinstance(text, str) else text
        self.context = context
        self.spans: list[Span] = []
        self.unsure: list[Span] = []
        self.quotes: dict[Span, str] = {}
        self.unknown: list[Range] = []
        self.is_untagged = False
        """Whether all its words lack a tag, in a file that has tags."""

    def add(
        self, items: Iterable[Item], fields: Fields | None = None, confirmed: bool = False
    ) -> "Marks":
        """A span that a person `confirmed` is their mark, whatever score a model once gave it."""
        if fields and not fields.offsets:
            self._add_mentions(items, fields)
            return self
        names = fields.plain_names if fields and not self.context.options.tag_names else None
        for item in items:
            # Most marks are two numbers and a label, and nothing else.
            if names and len(item) == 3:
                start, end, label = map(item.get, names)
                if type(start) is int and type(end) is int and type(label) is str and label:
                    self.spans.append(Span(start, end, label))
                    continue
            self.spans += self.parse(item, fields, confirmed)
        return self

    def parse(
        self, item: Item, fields: Fields | None = None, confirmed: bool = False
    ) -> list[Span]:
        fields = fields or fields_by_name(tuple(map(str, item)))
        quote = item.get(fields.quote or "text")
        quote = quote if quote is None or type(quote) is str else quoted(quote)
        start, end = self.range_of(item, fields, quote)
        if quote and fields.offsets and fields.offsets.unit == "words":
            start, end = self._without_punctuation(start, end, quote)
        score = None if confirmed else self._score(item.get(fields.score or "score"))
        labels = self._labels(item, fields)
        if fields.verdicts and (name := _withdrawn(item, fields)):
            for label in labels:
                self.leave_unsure(Span(start, end, label), f"{excerpt(name)} is {item[name]}")
            return []
        if PIECES in item and fields.offsets:
            ranges = [fields.offsets.shifted(int(s), int(e)) for s, e in item[PIECES]]
            placed = [fields.offsets.in_characters(*each, self.text) or each for each in ranges]
            return [s for label in labels for s in self.in_pieces(placed, label, score)]
        spans = [Span(start, end, label, score) for label in labels]
        if not spans:
            self.unknown.append((start, end))
            self._refuse(Span(start, end, ""), "no label")
        # A field that quotes most spans may give a normal form for some, such as "USA" for "US".
        if quote and (
            fields.quote in (None, "text")
            or quote in self.text.text
            or not self.text.on_words(start, end)
        ):
            for span in spans:
                self.quotes[span] = quote
        return spans

    def _without_punctuation(self, start: int, end: int, quote: str) -> Range:
        """Words cut at spaces keep the punctuation beside them, which the quote leaves out."""
        before, found, after = self.text.text[start:end].partition(quote)
        if found and not any(map(str.isalnum, before + after)):
            return start + len(before), end - len(after)
        return start, end

    def range_of(self, item: Item, fields: Fields | None = None, quote: str | None = None) -> Range:
        offsets = fields and fields.offsets
        numbers = offsets.numbers(item, quote) if offsets else None
        if not numbers and (not offsets or offsets.counting == "characters"):
            offsets = fields_by_name(tuple(map(str, item))).offsets
            numbers = offsets.numbers(item, quote) if offsets else None
        if not (offsets and numbers):
            raise self.context.error(
                f'the span {excerpt(item)} needs whole numbers as its "start" and "end". '
                "Correct its offsets."
            )
        if found := offsets.in_characters(*numbers, self.text):
            return found
        raise self.context.error(
            f"the span {excerpt(item)} is not among the {len(self.text.token_ranges)} words of its "
            f"text, counting {offsets.counting} as the others do. Correct its offsets."
        )

    def in_pieces(
        self, ranges: Sequence[Range], label: str, score: float | None = None
    ) -> list[Span]:
        """Several ranges are repeats of the same words, or one span if only space parts them."""
        text, ranges = self.text.text, sorted(ranges)
        span = Span(ranges[0][0], ranges[-1][1], label, score)
        # One character is a line break, even where the offsets have shifted away from it.
        gaps = (text[left[1] : right[0]] for left, right in pairwise(ranges))
        if not any(len(gap) > 1 and gap.strip() for gap in gaps):
            return [span]
        if len({text[start:end] for start, end in ranges}) == 1:
            return [Span(start, end, label, score) for start, end in ranges]
        self.leave_unsure(span, "it is in separate pieces")
        return []

    def leave_unsure(self, span: Span, why: str) -> None:
        self.unsure.append(Span(*span.key))
        self._refuse(span, why)

    def record(self, explicit: bool = False, unsure: Iterable[Span] = (), **fields: Any) -> Record:
        document = Document(
            self.text.text, tuple(self.spans), unsure=(*self.unsure, *unsure), **fields
        )
        return Record(document, self.context.place, self.quotes, self.unknown, explicit)

    def _add_mentions(self, items: Iterable[Item], fields: Fields) -> None:
        """Marks each place where a mention stands, unless that is inside a longer mention."""
        listed: defaultdict[str, list[str]] = defaultdict(list)
        for item in items:
            value = item.get(fields.quote or "")
            if _withdrawn(item, fields):
                self.context.skip(f"{excerpt(item)} is withdrawn")
                continue
            for words in value if isinstance(value, list) else [value]:
                if not isinstance(words, str):
                    raise self.context.error(f"{excerpt(item)} names no words. Correct it.")
                whole = self._places(words) or "," not in words
                for part in [words] if whole else filter(str.strip, words.split(",")):
                    listed[part.strip()] += self._labels(item, fields)
        taken: set[int] = set()
        found = []
        for words in sorted(listed, key=len, reverse=True):
            labels, places = listed[words], self._places(words)
            places = [at for at in places if taken.isdisjoint(range(*at))] or places
            taken.update(index for at in places for index in range(*at))
            if not places or not labels:
                self.unknown += places
                cause = "has no label" if places else "is not in the text"
                message = f"the mention {excerpt(words)} {cause}"
                self.context.on_note(Note(self.context.place, "refused", message))
            elif len(set(labels)) == 1 or len(places) == 1:
                found += [Span(*at, label) for at in places for label in dict.fromkeys(labels)]
            else:
                for span in (Span(*at, label) for at in places for label in dict.fromkeys(labels)):
                    self.leave_unsure(span, "these words are listed under several types")
        self.spans += sorted(found)

    def _places(self, words: str) -> list[Range]:
        text, pattern = self.text, r"\s*".join(map(re.escape, words.split()))
        for flags in (0, re.IGNORECASE) if pattern else ():
            found = (match.span() for match in re.finditer(pattern, text.text, flags))
            if places := [
                at for at in found if text.on_words(*at) or takes_particles(text.text[at[1] - 1])
            ]:
                return places
        return []

    def _labels(self, item: Item, fields: Fields) -> list[str]:
        value = item.get(fields.label) if fields.label else None
        if type(value) is str and value and not self.context.options.tag_names:
            return [value]
        if fields.label not in item:
            name = fields_by_name(tuple(map(str, item))).label
            if name in item and name != fields.quote and not fields.fixed_label:
                value = item[name]
            elif not (value := fields.fixed_label or self.context.options.label):
                raise self.context.error(
                    f'the span {excerpt(item)} has no type. Give it a "label".'
                )
        labels = value if isinstance(value, list) else [value]
        return [self._name(label) for label in labels if label is not None and label != ""]

    def _name(self, label: Any) -> str:
        names = self.context.options.tag_names
        if names and (number := integer(label)) is not None and 0 <= number < len(names):
            return names[number]
        if not isinstance(label, str) and type(label) is not int:
            raise self.context.error(f"the label {excerpt(label)} is not a name. Make it a string.")
        return str(label)

    def _score(self, score: Any) -> float | None:
        try:
            return None if score is None or score == "" else float(score)
        except (TypeError, ValueError, OverflowError):
            raise self.context.error(f"the score {excerpt(score)} must be a number.") from None

    def _refuse(self, span: Span, why: str) -> None:
        message = f"{describe(span, self.text.text)}: {why}; left as unsure"
        self.context.on_note(Note(self.context.place, "refused", message))
