"""Records that list spans by offset: doccano's two shapes, and `[text, {"entities": ...}]`."""

from collections.abc import Iterator

from cilner.data import Document
from cilner.formats.record import Record
from cilner.formats.shapes.fields import (
    Context,
    Json,
    Marks,
    span_items,
    span_keys,
    text_key,
    without_nulls,
)

_DOCCANO_KEYS = {"id", "label", "labels", "relations", "Comments", "annotation_approver"}


def is_doccano(fields: Json) -> bool:
    if "spans" in fields or "checked_for" in fields:
        return False
    if "entities" in fields:
        return "relations" in fields
    return any(
        isinstance(items := fields.get(key), list) and all(isinstance(i, list) for i in items)
        for key in ("label", "labels")
    )


def read_doccano(fields: Json, context: Context) -> Iterator[Record]:
    key = text_key(fields, context)
    marks = Marks(fields[key], context)
    if not context.options.texts_only:
        marks.add(span_items(fields, context))
    # doccano spreads a document's metadata over the record.
    known = {key, *span_keys(fields), *_DOCCANO_KEYS}
    extras = {name: value for name, value in fields.items() if name not in known}
    yield marks.record(id=fields.get("id"), meta=fields.get("meta", extras or None))


def to_doccano(document: Document, context: Context) -> Json:
    return _doccano(document, label=[span.key for span in document.spans])


def to_doccano_relations(document: Document, context: Context) -> Json:
    entities = [
        {"id": number, "label": span.label, "start_offset": span.start, "end_offset": span.end}
        for number, span in enumerate(document.spans, 1)
    ]
    return _doccano(document, entities=entities, relations=[])


def _doccano(document: Document, **spans: object) -> Json:
    return without_nulls(id=document.id, text=document.text, **spans, meta=document.meta)


def is_pair(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) == 2
        and isinstance(value[0], str)
        and isinstance(value[1], dict)
    )


def read_pair(pair: tuple[str, Json], context: Context) -> Iterator[Record]:
    marks = Marks(pair[0], context)
    if not context.options.texts_only:
        marks.add(span_items(pair[1], context))
    yield marks.record()


def to_pair(document: Document, context: Context) -> tuple[str, Json]:
    return document.text, {"entities": [span.key for span in document.spans]}
