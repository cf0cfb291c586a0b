"""The types that are audited in a corpus, and the variants of a version that are tried on each."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cilner.audit.evidence import Corpus, Evidence, Ints, Range, Reading, with_thresholds
from cilner.bench.audit.predictions import RARE, Predicted
from cilner.data import Span
from cilner.mentions.predictions import FLOOR
from cilner.model.bundle import Manifest
from cilner.model.tagger import Tagger

# A commoner type is thinned to this share of the sentences.
THINNED = 0.02
SPLITS_TRIED = 200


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

    def counts(self, reading: Reading) -> Ints:
        """For each passage, its right predictions, its predictions and its marks."""
        found = (
            {s.key[:2] for s in spans if s.label == self.label} for spans in reading.predictions
        )
        rows = zip(found, self.marks, strict=True)
        return np.array([(len(own & marks), len(own), len(marks)) for own, marks in rows])


def f1_of(counts: Ints) -> float:
    right, predicted, marks = counts.sum(axis=0).tolist()
    return float(2 * right / max(predicted + marks, 1))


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
        corpus = Corpus([predicted.documents[at].text for at in kept], predicted.training[0])
        yield Case(label, corpus, [marks[at] for at in kept], *readings)


def _reading(manifest: Manifest, candidates: Sequence[Sequence[Span]]) -> Reading:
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


def rescaled(case: Case, power: float) -> Reading:
    """The first version with the same predictions, and its scores raised to a power."""
    manifest = case.first.manifest
    thresholds = {row.name: row.threshold**power for row in manifest.rows}

    def rescale(spans: Sequence[Span], floor: float) -> list[Span]:
        moved = (replace(span, score=(span.score or 0) ** power) for span in spans)
        return [span for span in moved if (span.score or 0) >= floor]

    return Reading(
        with_thresholds(manifest, thresholds),
        [rescale(spans, FLOOR) for spans in case.first.candidates],
        [rescale(spans, 0) for spans in case.first.predictions],
    )


def equals(case: Case) -> tuple[Reading, Reading]:
    """Two taggers of equal F1: the first version on half the text, and the next on the rest."""
    first, second = case.counts(case.first), case.counts(case.second)
    splits = np.random.default_rng(0).random((SPLITS_TRIED, len(first), 1)) < 0.5
    gaps = [f1_of(np.where(s, first, second)) - f1_of(np.where(s, second, first)) for s in splits]
    split = splits[np.argmin(np.abs(gaps)), :, 0]

    def mix(sides: Sequence[int]) -> Reading:
        chosen = [(case.first, case.second)[side] for side in sides]
        return Reading(
            case.first.manifest,
            [reading.candidates[at] for at, reading in enumerate(chosen)],
            [reading.predictions[at] for at, reading in enumerate(chosen)],
        )

    return mix(split.tolist()), mix((~split).tolist())
