"""Made-up sentences that a tiny encoder can learn in a second or two."""

import json
import random
import re

from cilner import Document, Span
from cilner.data import whole_text

NAMES = {
    "PER": ["Anna", "Bo", "Carla Diaz", "Dmitri", "Elif Kaya", "Femi", "Greta", "Hiro Sato"],
    "LOC": ["Paris", "Lagos", "New York", "Oslo", "Lima", "England", "Cape Town", "Kyoto"],
    "DRUG": ["aspirin", "ibuprofen", "insulin", "folic acid", "warfarin", "codeine"],
    "DOSE": ["5 mg", "20 mg", "two tablets", "one spoonful"],
    "BANK": ["Bank of England", "Bank of Oslo", "Bank of Lima", "Bank of Kyoto"],
}
TRAVEL = [
    "{PER} lives in {LOC}.",
    "{PER} flew to {LOC} today.",
    "We are looking at {LOC} with {PER}.",
    "It rained in {LOC}.",
    "{PER} took a break in {LOC}.",
    "{PER} met {PER} at noon.",
    "We are looking at it today.",
]
MEDICINE = [
    "{PER} took {DRUG} in {LOC}.",
    "{PER} took {DRUG}",
    "The clinic in {LOC} ran out of {DRUG}.",
    "Take {DRUG} daily.",
    "{PER} took a break.",
]
DOSAGE = ["{PER} took {DOSE} of {DRUG}.", "Take {DOSE} daily.", "Give {PER} {DOSE} at noon."]
FINANCE = ["{PER} flew to {BANK}.", "The {BANK} closed today.", "{PER} met {BANK} in {LOC}."]


def sentences(templates, count, checked_for, seed=0):
    """Up to `count` distinct sentences, marked only for the types in `checked_for`."""
    rng = random.Random(seed)
    made = {}
    for _ in range(count * 20):
        text, spans = "", []
        for index, piece in enumerate(re.split(r"[{}]", rng.choice(templates))):
            words = rng.choice(NAMES[piece]) if index % 2 else piece
            if index % 2 and piece in checked_for:
                spans.append(Span(len(text), len(text) + len(words), piece))
            text += words
        made[text] = Document(text, tuple(spans), whole_text(text, checked_for))
        if len(made) == count:
            break
    return list(made.values())


def write_jsonl(path, documents):
    """As a user's file would be: texts and spans, with no word on what was checked."""
    lines = ({"text": d.text, "spans": [s.to_json() for s in d.spans]} for d in documents)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def entities(project, text, **options):
    """What a project finds in a text, as (words, type) pairs."""
    (spans,) = project.predict([text], **options)
    return [(text[span.start : span.end], span.label) for span in spans]


# No test trains on these, so only their context and their shape can give them away.
UNSEEN_NAMES = {
    "PER": ["Ines", "Janek", "Kofi Mensah", "Lwazi", "Marek", "Noor Quinn"],
    "LOC": ["Arusha", "Cusco", "Hong Kong", "Riga", "Tunis", "San Jose"],
    "DRUG": ["lorazepam", "ketamine", "valproic acid", "ramipril", "tramadol"],
}


def unseen_sentences(templates, count, checked_for):
    from unittest.mock import patch

    with patch.dict(NAMES, UNSEEN_NAMES):
        return sentences(templates, count, checked_for)


def unmarked(name, documents):
    """As a person would mark them to whom this name is no entity."""
    from dataclasses import replace

    return [
        replace(d, spans=tuple(s for s in d.spans if d.text[s.start : s.end] != name))
        for d in documents
    ]
