"""Records that give a tag for each word: Hugging Face datasets and spaCy v2's training JSON."""

from collections.abc import Iterator

from cilner.data import Document
from cilner.formats.record import Record, excerpt
from cilner.formats.shapes.fields import Context, Json, without_nulls
from cilner.formats.shapes.native import read_native
from cilner.formats.spans.finders import add_tags
from cilner.formats.spans.marks import Marks
from cilner.formats.spans.offsets import Text
from cilner.formats.tagging import Spelling
from cilner.formats.tokens import tagged


def is_tagged(fields: Json) -> bool:
    has_words = isinstance(fields.get("tokens", fields.get("words")), list)
    return has_words and any("tags" in str(key) for key in fields)


def read_spacy_json(fields: Json, context: Context) -> Iterator[Record]:
    for paragraph in context.objects_in(fields, "paragraphs"):
        sentences = context.objects_in(paragraph, "sentences")
        tokens = [token for each in sentences for token in context.objects_in(each, "tokens")]
        words, raw = [token.get("orth") for token in tokens], paragraph.get("raw")
        if not all(isinstance(word, str) for word in words):
            raise context.error(f"the words {excerpt(words)} must all be strings.")
        if not tokens and not isinstance(raw, str):
            raise context.error(
                f"{excerpt(paragraph)} has no sentences with tokens, as spaCy's training data has. "
                'Give each paragraph a record of its own, with a "text".'
            )
        listed = [str(word) for word in words]
        marks = Marks(Text(raw if isinstance(raw, str) else None, listed), context)
        if not context.options.texts_only:
            add_tags(marks, listed, [token.get("ner") for token in tokens], Spelling())
        yield read_native({}, marks, True)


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
