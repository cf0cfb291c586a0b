"""A stand-in for a model, for tests of what is done with its spans."""

import re

from cilner import Span
from cilner.bench.mentions import start_without_model
from cilner.model.tagger import Tagger

PHRASES = [
    ("heroin", "DRUG", 0.95),
    ("bath", "DRUG", 0.6),
    ("bath salts", "DRUG", 0.7),
    ("pot", "DRUG", 0.8),
    ("coffee", "DRUG", 0.3),
    ("bath", "LOC", 0.55),
    ("paris", "LOC", 0.9),
]


def start(folder):
    """A project whose accepted version knows LOC and DRUG."""
    return start_without_model(folder, {"LOC": 0.5, "DRUG": 0.5})


def install(monkeypatch):
    """Makes every version find `PHRASES`. Returns the list of the texts that it is given."""
    read = []

    class Lexicon(Tagger):
        def candidates(self, texts, floor=1.0):
            names = {row.type_id: row.name for row in self.manifest.rows if not row.retired}
            for text in texts:
                read.append(text)
                yield [
                    Span(*match.span(), name, score)
                    for phrase, label, score in PHRASES
                    if (name := names.get(1 + (label == "DRUG"))) and score >= min(floor, 0.5)
                    for match in re.finditer(rf"\b{phrase}\b", text, re.IGNORECASE)
                ]

    monkeypatch.setattr(
        Tagger, "from_bundle", lambda bundle, _=None: Lexicon(bundle.manifest, None)
    )
    return read
