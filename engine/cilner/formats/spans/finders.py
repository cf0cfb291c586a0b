"""The kinds of annotation that a key may hold. Each finder adds one key's marks to a text's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cilner.data import Span
from cilner.formats.inline import Markup
from cilner.formats.options import Note
from cilner.formats.record import excerpt
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.spans.fields import Fields
from cilner.formats.spans.items import as_data, is_empty, items_in
from cilner.formats.spans.listings import Listing
from cilner.formats.spans.marks import Marks
from cilner.formats.spans.offsets import Text
from cilner.formats.tagging import Spelling, tag_share
from cilner.formats.tokens import aligned, joined
from cilner.text.tags import OUTSIDE, split_tag, tags_to_spans

_MISSING = "?"
"""Stands, until the words are placed in the text, for a tag that says "not annotated"."""


@dataclass(frozen=True, slots=True)
class SpanFinder:
    keys: tuple[str, ...]
    """Several keys are lists that run side by side: one of starts, one of ends and so on."""
    fields: Fields
    style: Listing | None = None
    """How a string lists mentions."""

    @property
    def rank(self) -> int:
        """Of two kinds of annotation in one file, the more exact is read."""
        offsets = self.fields.offsets
        return 4 if not offsets else 2 if offsets.unit == "words" else 0

    def describe(self) -> str:
        return self.fields.describe()

    def add(self, record: Json, marks: Marks, confirmed: bool) -> None:
        offsets = self.fields.offsets
        if len(self.keys) > 1:
            if (value := side_by_side(record, self.keys)) is None:
                raise marks.context.error(
                    f"the lists {excerpt(self.keys)} differ in length. Give each mark one of each."
                )
        elif is_empty(value := record.get(self.keys[0])):
            return
        is_flat = not offsets or "." not in offsets.start
        items = items_in(value, self.style, is_flat)
        if offsets and isinstance(value, dict):  # it may hold other lists, such as all the types
            items = [item for item in items if offsets.start in item or offsets.end in item]
        if not is_flat and offsets:  # an object around the marks may list none
            around = offsets.start.partition(".")[0]
            items = [item for item in items if item.get(around) != []]
        marks.add(items, self.fields, confirmed)


@dataclass(frozen=True, slots=True)
class TagFinder:
    keys: tuple[str]
    spelling: Spelling
    rank = 1

    def describe(self) -> str:
        outside = self.spelling.outside
        return "a tag for each word" + f', {excerpt(outside)} for "no entity"' * (
            outside != OUTSIDE
        )

    def add(self, record: Json, marks: Marks, confirmed: bool) -> None:
        if (value := record.get(self.keys[0])) is None or value == "":
            marks.is_untagged = True
            return
        tags, text = tags_in(value), marks.text
        words = tagged_words(text, len(tags)) if tags is not None else None
        if tags is None or words is None:
            count = len(text.token_ranges)
            raise marks.context.error(
                f"{count} words have the tags {excerpt(value)}. Give a list of one tag a word."
            )
        add_tags(marks, words, tags, self.spelling)


@dataclass(frozen=True, slots=True)
class MarkupFinder:
    keys: tuple[str]
    markup: Markup
    is_text: bool
    """Whether the key is that of the text itself, and not of a marked copy."""
    rank = 3

    def describe(self) -> str:
        return f"markup such as {excerpt(self.markup.example)}"

    def add(self, record: Json, marks: Marks, confirmed: bool) -> None:
        if not isinstance(value := record.get(self.keys[0]), str) or is_empty(value):
            return
        context = marks.context
        document = self.markup.read(value, context.place, context.options)
        if self.is_text:
            marks.text = Text(document.text)
        elif document.text.rstrip() != marks.text.text.rstrip():
            raise context.error(
                f"without its markup, {excerpt(self.keys[0])} is not the text. Make them the same."
            )
        marks.spans += document.spans


Finder = SpanFinder | TagFinder | MarkupFinder


def as_list(value: Any) -> list[Any] | None:
    if is_empty(value := as_data(value)):
        return []
    if isinstance(value, str):
        parts = re.split("[;|]" if re.search("[;|]", value) else ",", value)
        return [part.strip() for part in parts]
    return list(value) if isinstance(value, list | tuple) else None


def side_by_side(record: Json, keys: Sequence[str]) -> list[Json] | None:
    lists = [as_list(record.get(key)) or [] for key in keys]
    if len(set(map(len, lists))) > 1:
        return None
    return [dict(zip(keys, row, strict=True)) for row in zip(*lists, strict=True)]


def tags_in(value: Any) -> list[Any] | None:
    """Tags in a list, in a list for each sentence, each beside its word, or in one string."""
    if isinstance(value := as_data(value), str):
        tags = re.findall(r"[^\s,;|]+", value)
        return re.split("[/:+]", tags[0]) if len(tags) == 1 else tags
    if not isinstance(value, list | tuple):
        return None
    if value and all(isinstance(member, list | tuple) for member in value):
        if {*map(len, value)} == {2} and _are_tagged_words(value):
            return [tag for _, tag in value]
        if any({int, str} <= {*map(type, member)} for member in value):
            return None  # spans, whose fields may happen to be as many as the words
        return [tag for member in value for tag in member]
    return list(value)


def _are_tagged_words(pairs: Sequence[Sequence[Any]]) -> bool:
    words, tags = ([str(pair[side]) for pair in pairs] for side in (0, 1))
    return tag_share(tags) == 1 > 2 * tag_share(words)


def tagged_words(text: Text, count: int) -> Sequence[str] | None:
    """The record's words, or else the way of cutting its text that gives this many."""
    if text.tokens is not None:
        return text.tokens if len(text.tokens) == count else None
    if len(words := text.text.split()) == count:
        return words
    if len(text.words) == count:
        return [text.text[start:end] for start, end in text.words]
    for word in (r"\w+", r"\w+(?:['’]\w+)*", r"\w+(?:['’.,-]\w+)*"):
        if len(words := re.findall(rf"{word}|\S", text.text)) == count:
            return words
    return list(text.text) if len(text.text) == count else None


def add_tags(marks: Marks, words: Sequence[str], tags: Sequence[Any], spelling: Spelling) -> None:
    context, outside = marks.context, spelling.outside
    spans = tags_to_spans([OUTSIDE if t == outside else _tag(t, spelling, context) for t in tags])
    if marks.text.is_joined:
        document = joined(words, spans) if spans else None
    else:
        document = aligned(marks.text.text, words, spans, context.place, context.on_note)
        if document.text != marks.text.text:
            marks.text = Text(document.text)
    marks.is_untagged = [span.key for span in spans] == [(0, len(tags), _MISSING)]
    placed: Sequence[Span] = document.spans if document else ()
    marks.spans += [span for span in placed if span.label != _MISSING]
    marks.unknown += [(span.start, span.end) for span in placed if span.label == _MISSING]


def _tag(tag: Any, spelling: Spelling, context: Context) -> str:
    if tag in (None, "", "-", -100, -1):
        return _MISSING
    if isinstance(tag, bool) or not isinstance(tag, int | str):
        raise context.error(f"{excerpt(tag)} is not a tag. Write O, B-PER and the like.")
    named = spelling.named(str(tag), context.options, context.place)
    if spelling.style == "bare" or split_tag(named)[0]:
        return named
    message = f"{excerpt(tag)} is not a tag as the others are, such as B-PER; left as unsure"
    context.on_note(Note(context.place, "refused", message))
    return _MISSING
