"""JSON files, whose records may be lines, an array, or a list inside an object."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from cilner.data import Document
from cilner.formats.jsonstream import json_records
from cilner.formats.names import TEXT_NAMES
from cilner.formats.options import DEFAULT_OPTIONS, OnNote, ReadOptions
from cilner.formats.record import Placed, Record
from cilner.formats.records import read_records, shape_of
from cilner.formats.rows import write_json_records
from cilner.formats.shapes.fields import Context
from cilner.formats.source import Source

_NESTED = ("spacy-json", "bioc", "uima")
_WRAPPERS = ("annotations", "documents", "examples", "tasks", "data", "records", "items", "rows")


def first_shape(source: Source) -> str:
    return next((shape_of(record) for _, record in _unwrapped(source, None)), "jsonl")


def read_json(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    return read_records(_unwrapped(source, options.text_column), source.name, options, on_note)


def _unwrapped(source: Source, text_column: str | None) -> Iterator[tuple[str, Any]]:
    """Records, with those taken out that an object such as `{"annotations": [...]}` wraps."""
    for place, record in json_records(source):
        is_open = isinstance(record, dict) and "text" not in record and text_column not in record
        if is_open and (members := _wrapped(record)) is not None:
            numbered = enumerate(members, 1)
            yield from ((f"{place}, record {number}", member) for number, member in numbered)
        else:
            yield place, record


def _wrapped(record: dict[str, Any]) -> list[Any] | None:
    if isinstance(record.get("data"), dict | str) or shape_of(record) in _NESTED:
        return None
    if any(isinstance(record.get(key), str | list) for key in (*TEXT_NAMES[:4], "tokens", "words")):
        return None
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    if found := [key for key, value in lists.items() if value and _has_text(value[0])]:
        # A span may have a "text" too. Then its record's own text stands beside the list.
        first = lists[found[0]][0]
        quote = str(first.get("text")) if isinstance(first, dict) else None
        if not quote or not any(isinstance(v, str) and quote in v for v in record.values()):
            return [member for key in found for member in lists[key]]
    if any(isinstance(value, str) and value.count(" ") > 2 for value in record.values()):
        return None
    return next((lists[key] for key in _WRAPPERS if key in lists), None)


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
