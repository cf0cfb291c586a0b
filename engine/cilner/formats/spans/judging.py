"""Judges a sample of one key's values: annotation that can be read, a suspicion, or neither."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any

from cilner.formats.inline import find_markup
from cilner.formats.names import is_label_name, label_rank, suggests
from cilner.formats.options import (
    NAME_THE_LABEL,
    NAME_THE_OFFSETS,
    NAME_THE_TYPE,
    TO_BE_NAMED,
    ReadOptions,
    option,
)
from cilner.formats.record import excerpt
from cilner.formats.spans.entries import Entry, holds_prose
from cilner.formats.spans.fields import Inference, Unlabelled, Unreadable, fields_by_name
from cilner.formats.spans.finders import (
    Finder,
    MarkupFinder,
    SpanFinder,
    TagFinder,
    tagged_words,
    tags_in,
)
from cilner.formats.spans.items import (
    KEY,
    Item,
    as_data,
    has_numbers,
    integer,
    is_empty,
    items_in,
)
from cilner.formats.spans.listings import Listing, find_listing
from cilner.formats.spans.offsets import Text
from cilner.formats.tagging import find_spelling, tag_share
from cilner.messages import Message

Values = Sequence[tuple[Any, Entry]]

SPAN_KEYS = ("spans", "entities", "ents")
"""These hold spans or nothing, whatever their values look like."""
_ITEMS = 300
TAG_KEYS = ("ner_tags", "tags", "ner", "labels", "label")


@dataclass(frozen=True, slots=True)
class Suspicion:
    """Something that looks like annotation and cannot be read as things are set."""

    message: Message
    is_certain: bool
    """Whether to go on would lose marks, and not only might."""


NAMES_WORDS = Suspicion(Message(), False)
"""It may be a column for one type, or may repeat some words for any other reason."""

Verdict = Finder | Suspicion | None


def judge_key(key: str, values: Values, options: ReadOptions) -> Verdict:
    asked = bool(options.span_columns)
    if tags := _judge_tags(key, values, asked):
        return tags
    if markup := _judge_markup(key, values, options):
        return markup
    is_named = asked or suggests(key, "annotation")
    kinds = {type(as_data(value)) for value, _ in values}
    kind = str if kinds == {str} else list if list in kinds else dict
    if asked and not options.label and not suggests(key, "annotation") and key != "meta":
        options = replace(options, label=key)  # a column for each type
    sample = _sample(values)
    verdict = _judge_offsets(
        (key,), Inference(sample, options, values[0][1].fields), is_named, kind
    )
    if key == "meta" and not asked:  # it passes through, and is read only if asked for
        return NAMES_WORDS if isinstance(verdict, SpanFinder) else None
    if verdict is None or (kind is str and isinstance(verdict, Suspicion)):
        style = find_listing(_strings(values))
        listed = Inference(_sample(values, style), options)
        verdict = _judge_mentions((key,), listed, asked, style) or verdict
    if verdict is None and sample and is_named:
        return _unexplained(key, values, sample[0][0], asked)
    if verdict in (None, NAMES_WORDS) and kind is list and _are_pieces(sample):
        cause = "it cuts the text into pieces, some with a type. Give those a start and an end"
        return Suspicion(Message(cause), False)
    return verdict


def _are_pieces(sample: Sequence[tuple[Item, Text]]) -> bool:
    """Whether each item quotes its text, and only some have a type."""
    typed = [any(label_rank(str(n)) is not None and v for n, v in i.items()) for i, _ in sample]
    quoting = (any(isinstance(v, str) and v in t.text for v in i.values()) for i, t in sample)
    return any(typed) and not all(typed) and all(quoting)


def judge_lists(keys: tuple[str, ...], values: Values, options: ReadOptions) -> Verdict:
    """Lists that run side by side, whose members have been joined into objects."""
    found = Inference(_sample(values), options)
    is_named = any(suggests(key, "annotation") for key in keys) or _has_offset_names(found)
    return _judge_offsets(keys, found, is_named, list) or _judge_mentions(keys, found, False)


def judge_rows(rows: Sequence[tuple[Item, Text]], options: ReadOptions) -> Verdict:
    """Whether each record is itself one mark. Numbers in a table are mostly something else."""
    found = Inference(rows, options)
    if found.pairs:  # a text without marks has a row without offsets
        rows = [row for row in rows if not is_empty(row[0].get(found.pairs[0][0]))]
        found = Inference(rows, options)
    asked = bool(options.start_column or options.end_column or options.label_column)
    found.strings = found.strings if options.label_column else _without_classes(found)
    is_labelled = any(label_rank(name) is not None for name in found.strings)
    # A text with several marks has several rows, which differ in more than an id.
    telling = found.quotes[:1] or found.numbers
    distinct = {(text.text, repr([item.get(name) for name in telling])) for item, text in rows}
    repeats = len(distinct) > 1.1 * len({text.text for _, text in rows})
    if found.numbers:
        is_plain = {"start", "end", "label"} <= {name.casefold() for name in found.names}
        named = is_labelled and (is_plain or _has_offset_names(found))
        expected = bool(found.pairs and (named or asked or options.offsets))
        if expected and not (asked or options.offsets) and _are_excerpts(found):
            if holds_prose([text.text for _, text in rows]):
                return None  # passages, each with its place in a longer text
            cause = "its offsets count in a text that is not in the file. Add that text to each"
            return Suspicion(Message(cause), True)
        if len(rows) > 1 and not (repeats or found.quotes or asked or options.offsets):
            expected = expected and _are_inside(found, share=0.3)
        try:
            return SpanFinder((), found.spans(expected))
        except Unreadable as problem:
            is_listed = repeats and bool(found.strings)
            is_likely = (is_listed or is_labelled) and _are_inside(found, unnamed=is_listed)
            if expected or problem.fits or is_likely or (named and found.pairs):
                return Suspicion(problem.message, expected)
    return _judge_mention_rows(found, asked, repeats) if found.quotes else None


def _judge_mention_rows(found: Inference, asked: bool, repeats: bool) -> Verdict:
    quotes = found.quotes
    is_labelled = any(label_rank(name) is not None for name in found.strings)
    in_capitals = any(
        is_label_name(name) and all(str(item.get(name)).isupper() for item, _ in found.sample)
        for name in found.strings
        if name not in quotes
    )
    is_telling = repeats or suggests(quotes[0], "mention")
    is_telling = is_telling or (in_capitals and suggests(quotes[0], "words"))
    if asked or (is_labelled and is_telling) or len(_mark_types(found)) == 1:
        return _judge_mentions((), found, True)
    if repeats and len(found.strings) > len(quotes):
        cause = f"{excerpt(quotes[0])} names words of the text. If they are entities, "
        return Suspicion(Message(cause, NAME_THE_LABEL), False)
    return None


def _mark_types(found: Inference) -> list[str]:
    """The columns with few values that differ between the mentions in one text."""

    def count(*names: str, by_text: bool = True) -> int:
        return len({(by_text and t.text, repr([*map(i.get, names)])) for i, t in found.sample})

    marks = count(*found.quotes[:1] or found.numbers)
    names = (n for n in found.strings if n not in found.quotes and not suggests(n, "aside"))
    return [n for n in names if count() < count(n) <= marks > count(n, by_text=False)]


def _without_classes(found: Inference) -> list[str]:
    """A column called "label" may classify the whole text, while another gives each mark's type."""
    types = [name for name in _mark_types(found) if label_rank(name) is not None]

    def is_class(name: str) -> bool:
        return name not in types and len({repr(item.get(name)) for item, _ in found.sample}) > 1

    return [n for n in found.strings if n in found.quotes or not (types and is_class(n))]


def _strings(values: Values) -> list[tuple[str, str]]:
    """The values that are strings, or their members that are, each with its text."""
    found = ((as_data(value), entry.text.text) for value, entry in values)
    listed = ((each, text) for v, text in found for each in (v if isinstance(v, list) else [v]))
    return [(each, text) for each, text in listed if isinstance(each, str)]


def _sample(values: Values, style: Listing | None = None) -> list[tuple[Item, Text]]:
    # A few items from many records, since one long record may not be like the rest.
    most = max(_ITEMS // len(values), 10)
    found = (
        (item, entry.text)
        for value, entry in values
        for item in items_in(value, style, flat=False)[:most]
    )
    sample = list(islice(found, _ITEMS))
    is_mixed = not style and isinstance(values[0][0], dict)
    return (is_mixed and [pair for pair in sample if has_numbers(pair[0])]) or sample


def _has_offset_names(found: Inference) -> bool:
    roles = ("characters", "words", "position", "annotation")
    return any(suggests(start, role) for start, _ in found.pairs for role in roles)


def _are_excerpts(found: Inference) -> bool:
    """Whether each text is as long as its offsets say, and they count in some other text."""
    start, end = found.pairs[0]
    rows = [(integer(i.get(start)), integer(i.get(end)), len(t.text)) for i, t in found.sample]
    fitting = [s for s, e, size in rows if s is not None and e is not None and e - s == size]
    return any(fitting) and len(fitting) >= 0.9 * len(rows)


def _are_inside(found: Inference, unnamed: bool = False, share: float = 0.8) -> bool:
    """Whether the fields named as offsets, or any two `unnamed` ones, lie inside their texts."""

    def inside(start: str, end: str) -> float:
        rows = ((integer(i.get(start)), integer(i.get(end)), len(t.text)) for i, t in found.sample)
        held = (s is not None and e is not None and 0 <= s <= e <= size for s, e, size in rows)
        return sum(held) / len(found.sample)

    if found.pairs:
        return any(inside(*pair) >= share for pair in found.pairs)
    return unnamed and any(
        inside(*pair) >= 0.95 and _are_apart(found, *pair) for pair in pairwise(found.numbers)
    )


def _are_apart(found: Inference, start: str, end: str) -> bool:
    """The marks of a text seldom overlap. Counts, such as of likes and views, mostly do."""
    rows = sorted(
        (t.text, integer(i.get(start)) or 0, integer(i.get(end)) or 0) for i, t in found.sample
    )
    overlaps = [left[2] > right[1] for left, right in pairwise(rows) if left[0] == right[0]]
    return 3 * sum(overlaps) <= len(overlaps)


def _judge_offsets(keys: tuple[str, ...], found: Inference, is_named: bool, kind: type) -> Verdict:
    """`kind` is that of the key's values."""
    if len(found.numbers) < 2 - bool(found.quotes):
        return None
    labels = [name for name in found.strings if label_rank(name) is not None or name.isdecimal()]
    if kind is str:  # "10:30 AM" is written like a span
        is_named = is_named or (label_rank(keys[0]) is not None and _are_inside(found))
    is_keyed = label_rank(keys[0]) is not None and any(n.startswith(KEY) for n in found.strings)
    expected = is_named or bool(found.pairs and (labels or is_keyed) and kind is not str)
    if keys[0].isupper() and not found.strings and not expected and _are_inside(found):
        return NAMES_WORDS
    try:
        return SpanFinder(keys, found.spans(expected))
    except Unreadable as problem:
        if not found.pairs and not problem.fits and found.quotes:
            return None  # mentions, with a count or the like
        if isinstance(problem, Unlabelled) and not expected:
            return None if found.quotes else NAMES_WORDS
        is_likely = problem.fits or (
            kind is not str and found.strings and _are_inside(found, kind is list)
        )
        return Suspicion(problem.message, expected) if expected or is_likely else None


def _judge_mentions(
    keys: tuple[str, ...], found: Inference, asked: bool, style: Listing | None = None
) -> Verdict:
    """Any column may repeat words of the text, so it takes a telling name to be read unasked."""
    if not found.quotes:
        return None
    is_named = any(suggests(key, "annotation") or label_rank(key) is not None for key in keys)
    with suppress(Unreadable):
        fields = found.mentions()
        label = fields.label or ""
        in_capitals = all(str(item.get(label)).isupper() for item, _ in found.sample)
        if asked or is_named or is_label_name(label) or in_capitals:
            return SpanFinder(keys, fields, style)
    if any(item.get(found.quotes[0]) == text.text for item, text in found.sample):
        return None
    if any(suggests(key, "heading") for key in keys):
        return None
    if any(suggests(key, "annotation") for key in keys):
        return Suspicion(Message("it names words of the text. ", NAME_THE_TYPE), False)
    return NAMES_WORDS if len(found.sample) > 1 or "".join(keys).isupper() else None


def _unexplained(key: str, values: Values, item: Item, asked: bool) -> Verdict:
    """What is called annotation, and holds nothing that was recognised."""
    by_name = fields_by_name(tuple(item))
    if by_name.offsets and by_name.label and "1" not in item:
        return SpanFinder((key,), by_name)  # each damaged span gets its own error
    value = values[0][0]
    is_listing = not isinstance(value, str) or re.search(r"[\[{(<:|;=]", value)
    if not asked and (not is_listing or integer(value) is not None):
        return None
    message = Message(
        f"in {excerpt(value, 80)}, no start and end or words of the text were found. ",
        NAME_THE_OFFSETS,
    )
    is_data = not isinstance(value, str) or value.lstrip().startswith(("[", "{"))
    return Suspicion(message, asked or (is_data and (key in SPAN_KEYS or len(item) > 1)))


def _judge_tags(key: str, values: Values, asked: bool) -> Verdict:
    lists = [(tags_in(value), entry.text) for value, entry in values]
    tags = [tag for found, _ in lists for tag in (found or ())[:500]]
    if not tags or not all(isinstance(tag, str | int | None) for tag in tags):
        return None
    names = [str(tag) for tag in tags if tag is not None]
    is_listed = all(text.tokens is not None for _, text in lists)
    is_named = asked or (suggests(key, "tags") and not suggests(key, "grammar"))
    spelling = find_spelling(names)
    is_spelt = tag_share(names) >= (0.2 if "O" in names else 0.5)
    is_numbered = all(name.lstrip("-").isdecimal() for name in names)
    if not (is_spelt or is_named or is_listed) or (suggests(key, "grammar") and not asked):
        return None
    even = [
        len(found or ())
        for found, text in lists
        if tagged_words(text, len(found or ())) is not None
    ]
    is_even = 2 * len(even) >= len(lists) and (is_listed or sum(even) > 2 * len(even))
    if is_spelt and (is_even or (len(tags) > 2 * len(lists) and len(set(names)) > 1)):
        return TagFinder((key,), spelling)
    is_usual = asked or (is_listed and key in TAG_KEYS and not isinstance(values[0][0], str))
    if is_even and (is_usual or (is_named and (is_numbered or spelling.outside in names))):
        return TagFinder((key,), spelling)
    if is_even and spelling.outside in names and len(set(names)) > 1:
        return TagFinder((key,), spelling)
    if is_even and is_numbered and 2 * names.count("0") > len(names) > names.count("0"):
        advice = option("Name the tags in order", span_columns=[key], tag_names=TO_BE_NAMED)
        return Suspicion(Message("it has a number for each word, as tags would. ", advice), False)
    if is_usual and key == "ner_tags":
        return TagFinder((key,), spelling)  # each record with too few or too many gets its error
    return None


def _judge_markup(key: str, values: Values, options: ReadOptions) -> Verdict:
    """A copy of the text with its entities marked inline."""
    longer = [(v, e) for v, e in values if isinstance(v, str) and len(v) > len(e.text.text) > 0]
    markup = find_markup([value for value, _ in longer], asked=True) if longer else None
    if markup is None:
        return None
    value, entry = longer[0]
    text = markup.read(value, entry.context.place, replace(options, label="?")).text
    return MarkupFinder((key,), markup, False) if text.split() == entry.text.text.split() else None
