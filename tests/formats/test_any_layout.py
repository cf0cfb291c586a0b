"""Random marked documents, in random mixes of key names, offset conventions and shapes."""

import io
import json
from random import Random

import pytest

from cilner.errors import InputError
from cilner.formats import read_stream
from layouts import Sentence, table

SMALL = ["the", "of", "a", "went", "to", "saw", "and", "café", ",", "12", "with", "yesterday"]
NAMES = ["Ann", "Lee", "Oslo", "Zoë", "Norvik", "B", "aspirin", "O'Dea", "3M", "東京", "Labs"]
LABELS = [("PER", "LOC", "ORG"), ("drug",), ("Full Name", "city")]
TEXT_KEYS = ["text", "sentence", "content", "utterance", "Satz"]
LIST_KEYS = ["spans", "entities", "annotations", "ner", "label", "found", "zz"]
OFFSET_KEYS = [
    ("start", "end"),
    ("begin", "stop"),
    ("from", "to"),
    ("startOffset", "endOffset"),
    ("von", "bis"),
    ("p", "q"),
]
LABEL_KEYS = ["label", "type", "tag_name", "category", "Art", "k"]
QUOTE_KEYS = [None, None, "surface", "value", "w"]
COUNTINGS = {
    "characters": lambda s, m: (m.start, m.end),
    "inclusive": lambda s, m: (m.start, m.end - 1),
    "from 1": lambda s, m: (m.start + 1, m.end),
    "bytes": lambda s, m: (len(s.text[: m.start].encode()), len(s.text[: m.end].encode())),
    "words": lambda s, m: (m.first, m.last + 1),
    "words, inclusive": lambda s, m: (m.first, m.last),
}
SHAPES = ["objects", "tuples", "ranges", "lists", "rows", "JSON cells", "Python cells"]


def sentence(random, number, labels):
    words, spans = [], []
    for _ in range(random.randint(0 if number else 2, 3)):
        words += random.choices(SMALL, k=random.randint(bool(spans), 3))
        name = random.choices(NAMES, k=random.randint(1, 3))
        spans.append((len(words), len(words) + len(name) - 1, random.choice(labels)))
        words += name
    return Sentence([*words, "was", "seen", "on", f"day{number}", "."], spans)


def layout(random, sentences):
    """A file's content, and its name."""
    text, key, label, quote, offsets, counting, shape = (
        random.choice([*each])
        for each in (TEXT_KEYS, LIST_KEYS, LABEL_KEYS, QUOTE_KEYS, OFFSET_KEYS, COUNTINGS, SHAPES)
    )
    if counting == "bytes":  # unquoted, a few byte offsets may be sound as characters too
        quote = quote or "surface"
    groups = [offsets, (label,), (quote,) if quote else ()]
    names = [name for group in random.sample(groups, 3) for name in group]
    around = {"tokens": True} if "words" in counting and shape != "rows" else {}

    def fields(s, m):
        values = dict(zip(offsets, COUNTINGS[counting](s, m), strict=True))
        values |= {label: m.label, quote: m.words}
        return {name: values[name] for name in names}

    def listed(s):
        objects = s.each(lambda m: fields(s, m))
        if shape == "lists":
            return {name: [each[name] for each in objects] for name in names}
        if shape == "ranges":
            objects = [{"at": [*map(each.pop, offsets)], **each} for each in objects]
        return {key: [[*each.values()] for each in objects] if shape == "tuples" else objects}

    if shape == "rows":
        rows = [
            [s.text, *row]
            for s in sentences
            for row in s.each(lambda m, s=s: [*fields(s, m).values()]) or [[""] * len(names)]
        ]
        header = [text, *names]
    else:
        records = [{text: s.text, **dict.fromkeys(around, s.words), **listed(s)} for s in sentences]
        if "cells" not in shape:
            return "\n".join(map(json.dumps, records)), "a.jsonl"
        show = json.dumps if shape == "JSON cells" else repr
        rows = [[v if isinstance(v, str) else show(v) for v in r.values()] for r in records]
        header = [*records[0]]
    return table(",".join(header), lambda n, row: [row], random.choice(",;\t"))(rows), "a.csv"


def outcome(seed):
    random = Random(seed)
    labels, count = random.choice(LABELS), random.choice([1, 2, 5, 20])
    sentences = [sentence(random, number, labels) for number in range(count)]
    content, name = layout(random, sentences)
    notes = []
    try:
        documents = list(read_stream(io.BytesIO(content.encode()), name, on_note=notes.append))
    except InputError:
        return "refused", content
    found = [(d.text, sorted(span.key for span in d.spans)) for d in documents]
    if found == [(s.text, s.each(lambda m: m[:3])) for s in sentences]:
        return "exact", content
    is_named = any(note.kind == "warning" for note in notes)
    return "refused" if is_named and not any(d.spans for d in documents) else "misread", content


@pytest.mark.parametrize("first", [0, 1000])
def test_each_is_read_exactly_or_refused(first):
    outcomes = [outcome(seed) for seed in range(first, first + 200)]
    assert [content for result, content in outcomes if result == "misread"] == []
    assert sum(result == "exact" for result, _ in outcomes) > 0.75 * len(outcomes)
