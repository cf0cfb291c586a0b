"""Records that give a tag for each word: Hugging Face datasets and spaCy v2's training JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from cilner.data import Document
from cilner.formats.record import Record, excerpt
from cilner.formats.shapes.fields import Context, Json, first_of, span_keys, without_nulls
from cilner.formats.tokens import aligned, joined, named_tag, tagged
from cilner.text.tags import OUTSIDE, tags_to_spans

_WORDS = ("tokens", "words")
_TAGS = ("ner_tags", "tags", "ner", "labels", "label")
_MISSING = "?"
"""Stands, until the words are placed in the text, for a tag that says "not annotated"."""


def _tags_in(fields: Json) -> Any:
    others = (key for key in fields if re.search(r"(?:^|_)(?:ner|bio|iob|entity)_", str(key)))
    return first_of(fields, chain(_TAGS, others))


def is_tagged(fields: Json) -> bool:
    words, tags = first_of(fields, _WORDS), _tags_in(fields)
    if not isinstance(words, list) or (words and not isinstance(words[0], str)):
        return False
    return not span_keys(fields) and (isinstance(tags, list) or "text" not in fields)


def read_tagged(fields: Json, context: Context) -> Iterator[Record]:
    words, tags = first_of(fields, _WORDS), _tags_in(fields)
    if tags is None or context.options.texts_only:
        tags = [OUTSIDE] * len(words)
    if not isinstance(tags, list) or len(tags) != len(words):
        raise context.error(
            f"{len(words)} words have the tags {excerpt(tags)}. Give a list of one tag a word."
        )
    record = _record(fields.get("text"), words, tags, context)
    document = replace(record.document, id=fields.get("id"), meta=fields.get("meta"))
    yield record._replace(document=document)


def read_spacy_json(fields: Json, context: Context) -> Iterator[Record]:
    for paragraph in context.objects_in(fields, "paragraphs"):
        sentences = context.objects_in(paragraph, "sentences")
        tokens = [token for each in sentences for token in context.objects_in(each, "tokens")]
        tags = [OUTSIDE if context.options.texts_only else token.get("ner") for token in tokens]
        yield _record(paragraph.get("raw"), [token.get("orth") for token in tokens], tags, context)


def _record(text: Any, words: list[Any], tags: list[Any], context: Context) -> Record:
    if not all(isinstance(word, str) for word in words):
        raise context.error(f"the words {excerpt(words)} must all be strings.")
    spans = tags_to_spans([tag if tag == OUTSIDE else _tag(tag, context) for tag in tags])
    if isinstance(text, str):
        document = aligned(text, words, spans, context.place, context.on_note)
    else:
        document = joined(words, spans)
    unknown = [(span.start, span.end) for span in document.spans if span.label == _MISSING]
    if not unknown:
        return Record(document, context.place)
    marks = tuple(span for span in document.spans if span.label != _MISSING)
    checks = None if marks or OUTSIDE in tags else ()
    return Record(Document(document.text, marks, checks), context.place, unknown=unknown)


def _tag(tag: Any, context: Context) -> str:
    if tag in (None, "", "-", -100):
        return _MISSING
    if isinstance(tag, bool) or not isinstance(tag, int | str):
        raise context.error(f"{excerpt(tag)} is not a tag. Write O, B-PER and the like.")
    if isinstance(tag, int) or tag.isdecimal():
        return named_tag(str(tag), context.options.tag_names, context.place)
    return tag


def to_tagged(document: Document, context: Context) -> Json:
    words, tags = tagged(document, "bio", context.place, context.on_note)
    return without_nulls(
        id=document.id, text=document.text, tokens=words, ner_tags=tags, meta=document.meta
    )


def to_spacy_json(document: Document, context: Context) -> Json:
    words, tags = tagged(document, "bilou", context.place, context.on_note)
    tokens = [
        {"id": number, "orth": word, "ner": tag}
        for number, (word, tag) in enumerate(zip(words, tags, strict=True))
    ]
    paragraph = {"raw": document.text, "sentences": [{"tokens": tokens}]}
    return {"id": context.number, "paragraphs": [paragraph]}
