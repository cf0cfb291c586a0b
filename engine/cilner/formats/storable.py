"""Makes sure that a document can be written to SQLite and to UTF-8."""

import re
from dataclasses import replace
from typing import Any

from cilner.data import Document
from cilner.formats import limits
from cilner.formats.options import Note, OnNote

SURROGATE = re.compile("[\ud800-\udfff]")


def storable(document: Document, place: str, on_note: OnNote) -> Document:
    """Replace lone surrogates, the halves of an emoji that was cut in two, keeping offsets."""
    for field in ("text", "id", "meta", "author", "time", "ref"):
        value = getattr(document, field)
        if value is None or type(value) is int or (type(value) is str and value.isascii()):
            continue
        if _has_surrogate(value, place):
            message = f"half a character in its {field} was replaced by U+FFFD"
            on_note(Note(place, "repaired", message))
            document = replace(document, **{field: _without_surrogates(value)})
    return document


def _has_surrogate(value: Any, place: str, depth: int = 0) -> bool:
    if isinstance(value, str):
        return not value.isascii() and SURROGATE.search(value) is not None
    if not isinstance(value, dict | list | tuple):
        return False
    if depth >= limits.NESTING:
        raise limits.too_deep(place)
    members = [*value, *value.values()] if isinstance(value, dict) else value
    return sum(_has_surrogate(member, place, depth + 1) for member in members) > 0


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_without_surrogates(k): _without_surrogates(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(member) for member in value]
    return value
