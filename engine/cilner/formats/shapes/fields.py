"""The parts that JSON records of all tools share: a text, and spans in one spelling or another."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Record, describe, excerpt

Json = dict[str, Any]

TEXT_NAMES = ("text", "sentence", "content", "body", "texts", "sentences", "paragraph", "document")
_START = ("start", "start_offset", "start_char", "begin")
_END = ("end", "end_offset", "end_char")
_LABEL = ("label", "labels", "entity_group", "type", "entity_type", "entity", "tag")
_SPAN_LISTS = ("spans", "entities", "ents")
_OTHER_LISTS = {"tokens", "sents", "relations", "checks", "rejected", "unsure", "meta", "id"}


@dataclass(slots=True)
class Context:
    """Where a record stands, and how it is to be read."""

    place: str
    options: ReadOptions
    on_note: OnNote
    number: int = 0

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def skip(self, message: str) -> None:
        self.on_note(Note(self.place, "skipped", message))

    def list_in(self, fields: Json, key: str) -> list[Any]:
        value = fields.get(key)
        if value is None or isinstance(value, list | tuple):
            return list(value or ())
        raise self.error(f"{excerpt(key)} is {excerpt(value)}. Make it a list.")

    def objects_in(self, fields: Json, key: str) -> list[Json]:
        members = self.list_in(fields, key)
        for member in members:
            if not isinstance(member, dict):
                raise self.error(f"{excerpt(key)} holds {excerpt(member)}. Make it an object.")
        return members


@dataclass(slots=True)
class Marks:
    """Collects the spans of one text."""

    text: str
    context: Context
    spans: list[Span] = field(default_factory=list)
    quotes: dict[Span, str] = field(default_factory=dict)
    unknown: list[tuple[int, int]] = field(default_factory=list)

    def add(self, items: Iterable[Any], confirmed: bool = False) -> "Marks":
        """A span that a person `confirmed` is their mark, whatever score a model once gave it."""
        for item in items:
            self.spans += self.parse(item, confirmed)
        return self

    def parse(self, item: Any, confirmed: bool = False) -> list[Span]:
        fields = _named(item)
        start, end = offsets(fields, self.context)
        labels = first_of(fields, _LABEL)
        if labels is None and not any(key in fields for key in _LABEL):
            raise self.context.error(f'the span {excerpt(item)} has no type. Give it a "label".')
        score = None if confirmed else self._score(fields)
        spans = [
            Span(start, end, str(label) if type(label) is int else self._name(label), score)
            for label in (labels if isinstance(labels, list) else [labels])
            if label is not None and label != ""
        ]
        if not spans:
            self.unknown.append((start, end))
            message = f"{describe(Span(start, end, ''), self.text)}: no label; left as unsure"
            self.context.on_note(Note(self.context.place, "refused", message))
        if isinstance(quote := fields.get("text"), str):
            self.quotes.update(dict.fromkeys(spans, quote))
        return spans

    def record(self, **fields: Any) -> Record:
        document = Document(self.text, tuple(self.spans), **fields)
        return Record(document, self.context.place, self.quotes, self.unknown)

    def _name(self, label: Any) -> str:
        if not isinstance(label, str):
            raise self.context.error(f"the label {excerpt(label)} is not a name. Make it a string.")
        return label

    def _score(self, fields: Json) -> float | None:
        score = fields.get("score")
        try:
            return None if score is None else float(score)
        except (TypeError, ValueError, OverflowError):
            raise self.context.error(f"the score {excerpt(score)} must be a number.") from None


def offsets(fields: Json, context: Context) -> tuple[int, int]:
    start, end = _integer(first_of(fields, _START)), _integer(first_of(fields, _END))
    if start is None or end is None:
        raise context.error(
            f'the span {excerpt(fields)} needs whole numbers as its "start" and "end". '
            "Correct its offsets."
        )
    return start, end


def first_of(fields: Json, keys: Iterable[str]) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def as_name(value: Any) -> str | None:
    """An author or a time, which tools give as strings or as numbers."""
    return str(value) if isinstance(value, str | int) and value != "" else None


def without_nulls(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def text_key(fields: Json, context: Context) -> str:
    """The key that holds the text: the one asked for, or one with a usual name."""
    asked = context.options.text_column
    if isinstance(fields.get(asked or "text"), str):
        return asked or "text"
    strings = [key for key, value in fields.items() if isinstance(value, str)]
    names = (asked.casefold(),) if asked else (*TEXT_NAMES, "data", "$undefined$")
    for name in names:
        for key in strings:
            if str(key).strip().casefold() == name:
                return key
    if (key := asked or "text") in fields:
        raise context.error(f"{excerpt(key)} is {excerpt(fields[key])}. Make it a string.")
    raise context.error(
        f"the record has no {excerpt(key)} among its keys {excerpt(list(fields), 200)}. "
        "Name the key that holds the text with --text-column."
    )


def span_keys(fields: Json) -> list[str]:
    """The keys that hold spans, whatever they are called, so that no marks go unread."""
    return [
        key
        for key, value in fields.items()
        if key in _SPAN_LISTS or (key not in _OTHER_LISTS and _looks_like_spans(value))
    ]


def span_items(fields: Json, context: Context) -> list[Any]:
    items = []
    for key in span_keys(fields):
        value = fields[key]
        # spaCy keeps named groups of spans, and its training data an object of "entities".
        if isinstance(value, dict) and not _looks_like_span(value):
            items += [item for group in value for item in context.list_in(value, group)]
        else:
            items += [value] if isinstance(value, dict) else context.list_in(fields, key)
    return items


def _looks_like_spans(value: Any) -> bool:
    if isinstance(value, dict):
        return list(value) == ["entities"]
    return isinstance(value, list) and any(map(_looks_like_span, value[:3]))


def _looks_like_span(item: Any) -> bool:
    if isinstance(item, list | tuple):
        fields = _named(item)
        return isinstance(fields.get("label"), str) and _integer(fields["start"]) is not None
    return isinstance(item, dict) and all(
        any(key in item for key in keys) for keys in (_START, _LABEL)
    )


def _named(item: Any) -> Json:
    if isinstance(item, dict):
        return item
    if isinstance(item, list | tuple):
        label_first = len(item) > 2 and type(item[2]) is int and isinstance(item[0], str)
        keys = ("label", "start", "end") if label_first else ("start", "end", "label")
        return dict(zip(keys, item, strict=False))
    return {"span": item}


def _integer(value: Any) -> int | None:
    """Data frames and spreadsheets turn 5 into 5.0 or "5"."""
    if type(value) is int:
        return value
    try:
        number = float(value) if isinstance(value, str | float) else None
    except ValueError:
        return None
    return int(number) if number is not None and number.is_integer() else None
