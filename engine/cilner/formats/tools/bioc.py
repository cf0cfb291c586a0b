"""BioC, as XML or JSON. A passage is a document."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cilner.formats.record import Record, excerpt
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.spans.fields import Unreadable, find_label
from cilner.formats.spans.items import PIECES, integer
from cilner.formats.spans.marks import Marks

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

ROOT = re.compile(r"<collection\b.*?<(?:passage|source|key)\b", re.DOTALL)
_LISTS = ("passage", "sentence", "annotation", "location")


def is_document(fields: Json) -> bool:
    return isinstance(fields.get("passages"), list) and "entities" not in fields


def documents_of(root: "Element") -> Iterator[Json]:
    """An XML collection's documents, in the shape of BioC JSON."""
    return (_as_json(document) for document in root.iter("document"))


def _as_json(element: "Element") -> Json:
    fields: Json = {f"{tag}s": [_as_json(e) for e in element.findall(tag)] for tag in _LISTS}
    fields["infons"] = {infon.get("key"): infon.text for infon in element.findall("infon")}
    return (
        fields | {tag: element.findtext(tag) for tag in ("id", "offset", "text")} | element.attrib
    )


def read_document(document: Json, context: Context) -> Iterator[Record]:
    """Offsets count from the start of the whole document, which may have annotations too."""
    parts = []
    for passage in context.objects_in(document, "passages"):
        sentences = context.objects_in(passage, "sentences")
        parts += [passage] if passage.get("text") else sentences
    parts = [part for part in parts if isinstance(part.get("text"), str) and part["text"].strip()]
    starts = [_number(part, "offset", context) for part in parts]
    marks = [Marks(part["text"], context) for part in parts]
    owners = {id(part): at for at, part in enumerate(parts)}
    for holder, annotation in () if context.options.texts_only else _annotations(document, context):
        ranges = [
            (
                start := _number(location, "offset", context),
                start + _number(location, "length", context),
            )
            for location in context.objects_in(annotation, "locations")
        ]
        if not ranges or not parts:
            context.skip(f"the annotation {excerpt(annotation.get('text'))} has no place in a text")
            continue
        before = (at for at, start in enumerate(starts) if start <= ranges[0][0])
        at = owners[id(holder)] if id(holder) in owners else max(before, default=0)
        ranges = [(start - starts[at], end - starts[at]) for start, end in ranges]
        item = {"start": ranges[0][0], "end": ranges[0][1], "text": annotation.get("text")}
        item |= {"label": _label(annotation, context)} | ({PIECES: ranges} if ranges[1:] else {})
        marks[at].add([item])
    return (each.record(explicit=True, id=document.get("id") or None) for each in marks)


def _annotations(holder: Json, context: Context) -> Iterator[tuple[Json, Json]]:
    for annotation in context.objects_in(holder, "annotations"):
        yield holder, annotation
    for key in ("passages", "sentences"):
        for part in context.objects_in(holder, key):
            yield from _annotations(part, context)


def _label(annotation: Json, context: Context) -> Any:
    infons = annotation.get("infons")
    infons = infons if isinstance(infons, dict) else {}
    if "type" in infons and not context.options.label_column:
        return infons["type"]
    try:
        key = find_label([infons], [key for key in infons if key], context.options)
    except Unreadable as problem:
        raise context.error("an annotation has no type: ", problem.message, ".") from None
    return infons[key] if key else context.options.label


def _number(fields: Json, key: str, context: Context) -> int:
    if (number := integer(fields.get(key))) is None:
        raise context.error(f"the {key} is {excerpt(fields.get(key))}. Make it a whole number.")
    return number
