"""Records that list spans by offset: doccano's two shapes, and `[text, {"entities": ...}]`."""

from typing import Any

from cilner.data import Document
from cilner.formats.record import excerpt
from cilner.formats.shapes.fields import Context, Json, without_nulls
from cilner.formats.tagging import tag_share

_DOCCANO_KEYS = {
    "id",
    "label",
    "labels",
    "entities",
    "relations",
    "Comments",
    "annotation_approver",
}


def is_doccano(fields: Json) -> bool:
    if "spans" in fields or "checked_for" in fields:
        return False
    if "entities" in fields:
        return "relations" in fields
    items = fields.get("label", fields.get("labels"))
    return isinstance(items, list) and all(isinstance(item, list) for item in items)


def with_meta(fields: Json) -> Json:
    """doccano spreads a document's metadata over the record."""
    extras = {name: value for name, value in fields.items() if name not in _DOCCANO_KEYS}
    return {"id": fields.get("id"), "meta": fields.get("meta", extras or None)}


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
        and isinstance(value[1], dict | list)
    )


def as_object(record: Any, context: Context) -> Json:
    """A bare text, a text with its annotation, or a list of words with their tags."""
    if isinstance(record, str):
        return {"text": record}
    if is_pair(record):
        text, rest = record
        return {**rest, "text": text} if isinstance(rest, dict) else {"text": text, "ents": rest}
    if isinstance(record, list | tuple) and all(isinstance(m, list | tuple | dict) for m in record):
        if len(record) == 2 and _are_tags_of(*record):
            return {"tokens": record[0], "ner_tags": record[1]}
        return {"tokens": record}
    raise context.error(
        f'{excerpt(record)} is not a document. Write an object such as {{"text": "..."}}.'
    )


def _are_tags_of(words: Any, tags: Any) -> bool:
    is_listed = isinstance(tags, list | tuple) and len(tags) == len(words)
    return is_listed and (tag_share(map(str, tags)) > 0.5 or {*map(type, tags)} == {int})


def to_pair(document: Document, context: Context) -> tuple[str, Json]:
    return document.text, {"entities": [span.key for span in document.spans]}
