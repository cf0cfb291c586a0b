"""What is known about a type in each passage, before and after a person checks some."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cilner.audit.signs import Words
from cilner.data import Document, Span
from cilner.model.bundle import Manifest
from cilner.model.tagger import Tagger

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Range = tuple[int, int]

# A span that scores less is too seldom right to be followed on its own.
LOWEST_THRESHOLD = 0.02


@dataclass(frozen=True, slots=True)
class Reading:
    """One version's undecoded candidates in each passage, and the predictions that they give."""

    manifest: Manifest
    candidates: Sequence[Sequence[Span]]
    predictions: Sequence[Sequence[Span]]


@dataclass(frozen=True, slots=True)
class Evidence:
    """The spans that might be of one type, and the signs of others in each passage.

    The first five fields have an item for each span: a prediction or a near miss.
    """

    passage: Ints
    ranges: Sequence[Range]
    score: Floats
    predicted: Bools
    """A row for each version."""
    of_kind: Bools
    """Whether it is predicted as a kind of the type, and so has another threshold."""
    size: Floats
    """In characters."""
    overruled: Floats
    """The candidates that are not among the spans, each counted as the root of its score."""
    sign: Floats
    """How much the other words look like the type's. Only the order counts."""


@dataclass(frozen=True, slots=True)
class Findings:
    """What people found in the passages that they checked."""

    checked: Bools
    right: Bools
    """For each of the evidence's spans, whether it was marked."""
    unforeseen: Ints
    """For each passage, its marks that are none of the evidence's spans."""

    @property
    def marks(self) -> int:
        return int(self.right.sum() + self.unforeseen.sum())


class Corpus:
    """The passages that an estimate is about, and marked text with examples of mentions."""

    def __init__(self, texts: Sequence[str], examples: Sequence[Document] = ()) -> None:
        self.texts, self.examples = texts, examples

    @cached_property
    def _words(self) -> Words:
        return Words([*self.texts, *(example.text for example in self.examples)])

    def evidence(self, label: str, readings: Sequence[Reading]) -> Evidence:
        kinds = kinds_of(label, readings[0].manifest)
        scores: dict[tuple[int, int, int], float] = {}
        shown = []
        overruled = np.zeros(len(self.texts))
        for reading in readings:
            shown.append(dict(_of_kinds(reading.predictions, kinds)))
            listed = dict(_near_misses(reading, label)) | shown[-1]
            scores |= {key: max(score, scores.get(key, 0)) for key, score in listed.items()}
            for key, score in _of_kinds(reading.candidates, kinds):
                overruled[key[0]] += 0 if key in listed else score**0.5 / len(readings)
        keys = sorted(scores)
        of_kinds = dict(_of_kinds(readings[0].predictions, kinds - {label}))

        marks = [
            (at, span)
            for at, example in enumerate(self.examples, len(self.texts))
            for span in example.undisputed
        ]
        guesses = (
            (at, s) for r in readings for at, found in enumerate(r.predictions) for s in found
        )
        # Near misses count too, each by its score, so that the type's threshold changes nothing.
        own = ((at, Span(start, end, label, score)) for (at, start, end), score in scores.items())
        sign = self._words.signs(
            [*(item for item in marks if item[1].label in kinds), *own],
            (item for item in (*marks, *guesses) if item[1].label not in kinds),
        )
        return Evidence(
            np.array([key[0] for key in keys], dtype=np.int64),
            [key[1:] for key in keys],
            np.array([scores[key] for key in keys]),
            np.array([[key in own for key in keys] for own in shown], dtype=bool),
            np.array([key in of_kinds for key in keys], dtype=bool),
            np.array([len(text) for text in self.texts], dtype=float),
            overruled,
            sign[: len(self.texts)],
        )


def tally(evidence: Evidence, marks: Mapping[int, Collection[Range]]) -> Findings:
    """`marks` has an item for each checked passage."""
    checked = np.zeros(len(evidence.size), dtype=bool)
    checked[list(marks)] = True
    right = np.zeros(len(evidence.score), dtype=bool)
    for at in np.flatnonzero(checked[evidence.passage]).tolist():
        right[at] = evidence.ranges[at] in marks[int(evidence.passage[at])]
    unforeseen = -np.bincount(evidence.passage[right], minlength=len(checked))
    unforeseen[list(marks)] += np.array([len(ranges) for ranges in marks.values()], dtype=np.int64)
    return Findings(checked, right, unforeseen)


def kinds_of(label: str, manifest: Manifest) -> set[str]:
    """The type, and those whose mentions count as its own."""
    return {label, *(kind for kind, above in manifest.ancestors.items() if label in above)}


def with_thresholds(manifest: Manifest, thresholds: Mapping[str, float]) -> Manifest:
    rows = (
        replace(row, threshold=thresholds[row.name]) if row.name in thresholds else row
        for row in manifest.rows
    )
    return replace(manifest, rows=tuple(rows))


def _of_kinds(
    spans: Iterable[Iterable[Span]], kinds: Collection[str]
) -> Iterable[tuple[tuple[int, int, int], float]]:
    for at, found in enumerate(spans):
        yield from (((at, s.start, s.end), s.score or 0.0) for s in found if s.label in kinds)


def _near_misses(reading: Reading, label: str) -> Iterable[tuple[tuple[int, int, int], float]]:
    """The spans that a lower threshold would add."""
    threshold = Tagger(reading.manifest, None).thresholds[label]
    lenient = Tagger(with_thresholds(reading.manifest, {label: LOWEST_THRESHOLD}), None)

    def is_near(span: Span) -> bool:
        return span.label == label and LOWEST_THRESHOLD <= (span.score or 0) < threshold

    for at, candidates in enumerate(reading.candidates):
        if any(map(is_near, candidates)):
            own = [span for span in reading.predictions[at] if span.label == label]
            for span in filter(is_near, lenient.decode(candidates)):
                if not any(map(span.overlaps, own)):
                    yield (at, span.start, span.end), span.score or 0.0
