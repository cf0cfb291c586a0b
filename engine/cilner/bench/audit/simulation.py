"""Many audits of one corpus, with its labels in the analyst's place."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cilner.audit.evidence import Corpus, Evidence, Range, Reading
from cilner.bench.audit.predictions import RARE, Predicted
from cilner.data import Span
from cilner.mentions.predictions import FLOOR
from cilner.model.tagger import Tagger

# A commoner type is thinned to this share of the sentences.
THINNED = 0.02


@dataclass(frozen=True, slots=True)
class Case:
    """One type in a corpus where it is rare."""

    label: str
    corpus: Corpus
    marks: Sequence[set[Range]]
    first: Reading
    second: Reading

    def evidence(self, *readings: Reading) -> Evidence:
        return self.corpus.evidence(self.label, readings)


def cases(predicted: Predicted) -> Iterator[Case]:
    for label in predicted.manifests[0].labels:
        marks = [{s.key[:2] for s in d.spans if s.label == label} for d in predicted.documents]
        holding = [at for at, own in enumerate(marks) if own]
        if len(holding) > RARE[1] * len(marks):
            del holding[round(THINNED / (1 - THINNED) * (len(marks) - len(holding))) :]
        kept = sorted({*holding, *(at for at, own in enumerate(marks) if not own)})
        readings = (
            _reading(manifest, [[s for s in found[at] if (s.score or 0) >= FLOOR] for at in kept])
            for manifest, found in zip(predicted.manifests, predicted.candidates, strict=True)
        )
        examples = predicted.training[: len(predicted.training) // 2]
        corpus = Corpus([predicted.documents[at].text for at in kept], examples)
        yield Case(label, corpus, [marks[at] for at in kept], *readings)


def _reading(manifest: Any, candidates: Sequence[Sequence[Span]]) -> Reading:
    return Reading(manifest, candidates, list(map(Tagger(manifest, None).decode, candidates)))


def blinded(case: Case) -> Reading:
    """The first version, giving no score at all to forms that make a third of the mentions."""
    places = defaultdict(list)
    for at, ranges in enumerate(case.marks):
        for start, end in ranges:
            places[case.corpus.texts[at][start:end].casefold()].append((at, Span(start, end, "")))
    forms, left = sorted(places), round(sum(map(len, case.marks)) / 3)
    random.Random(0).shuffle(forms)
    candidates = list(case.first.candidates)
    for form in forms:
        if len(places[form]) <= left:
            left -= len(places[form])
            for at, hidden in places[form]:
                candidates[at] = [span for span in candidates[at] if not span.overlaps(hidden)]
    return _reading(case.first.manifest, candidates)
