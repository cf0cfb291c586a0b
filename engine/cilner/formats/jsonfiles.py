"""JSON files, whose records may be lines, an array, or a list inside an object."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.jsonstream import json_records
from cilner.formats.names import TEXT_NAMES
from cilner.formats.options import AS_TEXTS, DEFAULT_OPTIONS, OnNote, ReadOptions
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.records import read_records, shape_of
from cilner.formats.rows import write_json_records
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.source import Source
from cilner.formats.spans.entries import holds_prose, is_unnamed, lifted
from cilner.formats.spans.fields import fields_by_name, quoted
from cilner.messages import Message

_ANY = ReadOptions(texts_only=True)
_DEEPEST = 3
_NESTED = ("spacy-json", "bioc", "uima")
_WRAPPERS = ("annotations", "documents", "examples", "tasks", "data", "records", "items", "rows")


def first_shape(source: Source) -> str:
    return next((shape_of(record) for _, record in _unwrapped(source, _ANY)), "jsonl")


def read_json(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    return read_records(_unwrapped(source, options), source.name, options, on_note)


def _unwrapped(source: Source, options: ReadOptions) -> Iterator[tuple[str, Any]]:
    """Records, with those taken out that an object such as `{"annotations": [...]}` wraps."""
    for place, record in json_records(source):
        if (members := _members(record, options.text_column or "text")) is not None:
            if not options.texts_only and (key := _spans_apart(record)):
                cause = f"{place}: {excerpt(key)} lists spans apart from their texts. "
                advice = "Put each span in the record of its text, or "
                raise InputError(Message(cause, advice, AS_TEXTS, "."))
            numbered = enumerate(members, 1)
            yield from ((f"{place}, record {number}", member) for number, member in numbered)
        else:
            yield place, record


def _members(record: Any, text_key: str) -> list[Any] | None:
    if not isinstance(record, dict) or isinstance(texts := record.get(text_key, {}), str):
        return None
    if isinstance(texts, list):
        return _side_by_side(record, texts)
    if not isinstance(texts, dict) or isinstance(record.get("data"), dict):  # a Label Studio task
        return None
    members = _keyed(record) or _listed(record)
    return members if members is not None else _by_text(record) or _deeper(record) or None


def _side_by_side(record: Json, texts: list[Any]) -> list[Any] | None:
    """A list for each column. A list of texts alone may be one document's sentences."""
    is_even = all(isinstance(v, list) and len(v) == len(texts) for v in record.values())
    if is_even and len(record) > 1 and {*map(type, texts)} == {str} and holds_prose(texts[:50]):
        return [dict(zip(record, row, strict=True)) for row in zip(*record.values(), strict=True)]
    return None


def _by_text(record: Json) -> list[Any] | None:
    """Each key is a text, and its value the annotation."""
    is_nested = all(isinstance(value, list | dict) for value in record.values())
    return [*record.items()] if is_nested and holds_prose([*map(str, record)][:50]) else None


def _deeper(record: Json, depth: int = 0) -> list[Any]:
    """The documents of a project's export, which lists them some levels down."""
    if depth > _DEEPEST or shape_of(record) != "jsonl" or not is_unnamed(record):
        return []
    if _has_prose(record) or lifted(record, None) is not record:
        return []
    if depth and (members := _listed(record)):
        return members
    inner = (m for value in record.values() for m in (value if type(value) is list else [value]))
    return [each for m in inner if isinstance(m, dict) for each in _deeper(m, depth + 1)]


def _keyed(record: Json) -> list[Any] | None:
    """Records by their ids, a data frame's columns by their index, or a list one level down."""
    values = list(record.values())
    if not values or "data" in record or not all(isinstance(value, dict) for value in values):
        return None
    if all(
        value.keys() == values[0].keys() and "".join(map(str, value)).isdecimal()
        for value in values
    ):
        return [{key: column[index] for key, column in record.items()} for index in values[0]]
    if all(map(_has_text, values)):
        return [{"id": key} | value for key, value in record.items()] if values[1:] else None
    return _listed(values[0]) if len(values) == 1 else None


def _listed(record: Json) -> list[Any] | None:
    if isinstance(record.get("data"), dict | str) or shape_of(record) in _NESTED:
        return None
    own = (*TEXT_NAMES[:4], "tokens", "words", "passages")
    if any(str(k).casefold() in own and isinstance(v, str | list) for k, v in record.items()):
        return None
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    if found := [key for key, value in lists.items() if value and _has_text(value[0])]:
        # A span may have a "text" too. Then its record's own text stands beside the list.
        first = lists[found[0]][0]
        quote = quoted(first.get("text")) if isinstance(first, dict) else None
        if quote and any(quote in (quoted(value) or "") for value in record.values()):
            return None
        return [member for key in found for member in lists[key]]
    has_words = any(isinstance(value, str) and value.count(" ") > 2 for value in record.values())
    if has_words or lifted(record, None) is not record:
        return None
    if len(lists) == 1 and is_unnamed(record) and not _has_prose(record):
        (members,) = lists.values()
        if members and _has_prose(members[0]):
            return members
    return next((lists[key] for key in _WRAPPERS if key in lists), None)


def _has_prose(member: Any) -> bool:
    values = member.values() if isinstance(member, dict) else ()
    return any(isinstance(value, str) and holds_prose([value]) for value in values)


def _spans_apart(wrapper: Json) -> str | None:
    firsts = {k: v[0] for k, v in wrapper.items() if v and isinstance(v, list)}
    for key, first in firsts.items() if len(firsts) > 1 else ():
        fields = fields_by_name(tuple(first)) if isinstance(first, dict) else None
        if fields and fields.offsets and fields.label:
            return key
    return None


def _has_text(member: Any) -> bool:
    if isinstance(member, dict):
        named = any(
            str(key).casefold() in (*TEXT_NAMES, "tokens", "data", "passages") for key in member
        )
        return named and not ("start" in member and "end" in member and len(member) < 5)
    return shape_of(member) == "spacy-pairs"


def write_json(
    documents: Placed,
    file: IO[bytes],
    on_note: OnNote,
    shape: Callable[[Document, Context], Any],
    array: bool = False,
) -> None:
    records = (
        shape(document, Context(place, DEFAULT_OPTIONS, on_note, number))
        for number, (place, document) in enumerate(documents, 1)
    )
    write_json_records(records, file, array)
