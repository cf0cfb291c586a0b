"""JSON files: tells which tool's shape each record has."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from cilner.data import Document
from cilner.formats.jsonstream import json_records
from cilner.formats.options import DEFAULT_OPTIONS, OnNote, ReadOptions
from cilner.formats.record import Placed, Record, excerpt
from cilner.formats.rows import write_json_records
from cilner.formats.shapes import labelstudio, lists, native, prodigy, tagged
from cilner.formats.shapes.fields import Context, span_keys
from cilner.formats.source import Source

SHAPES: dict[str, Callable[[Any, Context], Iterator[Record]]] = {
    "jsonl": native.read_native,
    "label-studio": labelstudio.read_task,
    "label-studio-min": labelstudio.read_row,
    "prodigy": prodigy.read_prodigy,
    "doccano": lists.read_doccano,
    "huggingface": tagged.read_tagged,
    "spacy-json": tagged.read_spacy_json,
    "spacy-pairs": lists.read_pair,
}
_WRAPPERS = ("annotations", "documents", "examples", "tasks", "data", "records", "items", "rows")


def shape_of(record: Any) -> str:
    if not isinstance(record, dict):
        return "spacy-pairs" if lists.is_pair(record) else "jsonl"
    if record.get("answer") in prodigy.ANSWERS:
        return "prodigy"
    if labelstudio.is_task(record):
        return "label-studio"
    if "annotation_id" in record:
        return "label-studio-min"
    if "text" not in record and "paragraphs" in record:
        return "spacy-json"
    if "spans" in record:
        return "jsonl"
    if tagged.is_tagged(record):
        return "huggingface"
    return "doccano" if lists.is_doccano(record) else "jsonl"


def first_shape(source: Source) -> str:
    return next((shape_of(record) for _, record in _unwrapped(source, None)), "jsonl")


def read_json(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    for place, record in _unwrapped(source, options.text_column):
        yield from read_record(record, place, options, on_note)


def read_record(record: Any, place: str, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    context = Context(place, options, on_note)
    if isinstance(record, str):
        yield Record(Document(record), place)
    elif isinstance(record, dict) or lists.is_pair(record):
        yield from SHAPES[shape_of(record)](record, context)
    elif record is None:  # the web annotators' way to say that a text was passed over
        context.skip("the record is null")
    else:
        raise context.error(
            f'{excerpt(record)} is not a document. Write an object such as {{"text": "..."}}.'
        )


def _unwrapped(source: Source, text_column: str | None) -> Iterator[tuple[str, Any]]:
    """Records, with those taken out that an object such as `{"annotations": [...]}` wraps."""
    for place, record in json_records(source):
        if isinstance(record, dict) and "text" not in record and text_column not in record:
            keys = [key for key in _WRAPPERS if isinstance(record.get(key), list)]
            if keys and not span_keys(record) and not isinstance(record.get("data"), dict | str):
                members = enumerate(record[keys[0]], 1)
                yield from ((f"{place}, record {number}", member) for number, member in members)
                continue
        yield place, record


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
