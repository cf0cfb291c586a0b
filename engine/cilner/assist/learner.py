"""The quick learner: for each type, a logistic regression that says whether a word is part of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cilner.assist.features import Flags, Floats, Words
from cilner.assist.logistic import fit_logistic
from cilner.data import Document, Span
from cilner.progress import OnProgress, Stage, ignore_progress

BACKGROUND_WORDS = 6_000
SHRINKAGE = 1.0
PENALTY = 0.1
MOST_POSITIVES = 1_500
NEGATIVES = 1_000
POSITIVE_WEIGHT = 3.0
LEANING = 1.0
EDGE_COST = 1.0
CUT_COST = 4.0


@dataclass(frozen=True, slots=True)
class Lesson:
    """A passage, and what people said about it."""

    words: Words
    said: Document

    def targets(self, label: str) -> tuple[Flags, Flags]:
        """The words that are part of an entity of this type, and those known not to be."""
        inside, outside = np.zeros((2, len(self.words)), dtype=bool)
        for start, end in self.said.checked_ranges(label):
            outside |= self.words.within(start, end)
        marks = [span for span in self.said.undisputed if span.label == label]
        for span in (span for span in self.said.rejected if span.label == label):
            outside |= self.words.touching(span.start, span.end)
        for span in (span for span in self.said.unsure if span.label == label):
            outside &= ~self.words.touching(span.start, span.end)
        for span in marks:
            inside |= self.words.touching(span.start, span.end)
        return inside, outside & ~inside


@dataclass(frozen=True, slots=True)
class Background:
    """Ordinary words of the project's text, and the map that evens out their spread.

    After it, a few marks are enough to show what sets a type apart.
    """

    vectors: Floats
    centre: Floats
    whitening: Floats

    @classmethod
    def of(cls, passages: Sequence[Words]) -> Self:
        ends = np.cumsum([len(words) for words in passages])
        taken = passages[: int(np.searchsorted(ends, BACKGROUND_WORDS)) + 1]
        vectors = np.vstack([words.vectors for words in taken])
        centre = vectors.mean(axis=0)
        centred = vectors - centre
        spread, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        spread = spread.clip(0)
        damped = spread + SHRINKAGE * spread.mean() + 1e-9
        whitening = axes / np.sqrt(damped * max((spread / damped).sum(), 1.0))
        return cls(vectors, centre, whitening.astype(np.float32))

    def whiten(self, vectors: Floats) -> Floats:
        """Vectors of about unit length."""
        return (vectors - self.centre) @ self.whitening


@dataclass(frozen=True, slots=True)
class QuickLearner:
    labels: tuple[str, ...]
    """The types that it had an example of."""
    weights: Floats
    biases: Floats

    @classmethod
    def fit(
        cls,
        lessons: Sequence[Lesson],
        labels: Sequence[str],
        background: Background,
        on_progress: OnProgress = ignore_progress,
    ) -> Self:
        width = len(background.centre)
        codes = np.vstack([np.zeros((0, width), np.int8), *(x.words.codes for x in lessons)])
        scales = np.vstack([np.zeros((0, 1), np.float32), *(x.words.scales for x in lessons)])
        fitted: dict[str, tuple[Floats, float]] = {}
        stage = Stage(on_progress, "Fitting", len(labels))
        for label in labels if lessons else ():
            inside, outside = np.hstack([lesson.targets(label) for lesson in lessons])
            if inside.any():
                fitted[label] = _fit_type(codes, scales, inside, outside, background)
            stage.advance()
        weights = np.array([w for w, _ in fitted.values()], np.float32).reshape(-1, width).T
        return cls(tuple(fitted), weights, np.array([b for _, b in fitted.values()], np.float32))

    def odds(self, words: Words) -> Floats:
        """For each word and type, the log odds that the word is part of such an entity."""
        return (words.codes.astype(np.float32) @ self.weights) * words.scales + self.biases

    def spans(self, words: Words) -> list[Span]:
        """The likely entities, with scores. Those of different types may overlap."""
        found = []
        for label, odds in zip(self.labels, self.odds(words).T, strict=True):
            for first, last in _best_runs(odds, words.tied) if (odds > 0).any() else ():
                score = float(1 + np.tanh(odds[first : last + 1].mean() / 2)) / 2
                start, end = int(words.offsets[first, 0]), int(words.offsets[last, 1])
                found.append(Span(start, end, label, round(score, 4)))
        return found


def _fit_type(
    codes, scales, inside: Flags, outside: Flags, background: Background
) -> tuple[Floats, float]:
    """Fits to a sample of the other words, and again with the ones that fooled it most."""
    rng = np.random.default_rng(0)

    def rows(indices):
        return background.whiten(codes[indices] * scales[indices])

    def fit(*negatives: Floats) -> tuple[Floats, float]:
        features = np.vstack([positives, *negatives])
        is_positive = np.arange(len(features)) < len(positives)
        importance = np.where(is_positive, POSITIVE_WEIGHT, 1).astype(np.float32)
        weights, bias = fit_logistic(features, is_positive, importance, PENALTY)
        weights = background.whitening @ weights
        return weights, bias - float(background.centre @ weights) + LEANING

    positives = rows(rng.permutation(np.flatnonzero(inside))[:MOST_POSITIVES])
    others = rng.permutation(np.flatnonzero(outside))
    sample, rest = rows(others[:NEGATIVES]), others[NEGATIVES:]
    if not len(rest):
        unknown = background.vectors[: NEGATIVES - len(sample)]
        return fit(sample, background.whiten(unknown))
    weights, _ = fit(sample)
    odds = (codes[rest].astype(np.float32) @ weights) * scales[rest, 0]
    return fit(sample, rows(rest[np.argsort(-odds)[:NEGATIVES]]))


def _best_runs(odds: Floats, tied: Flags) -> list[tuple[int, int]]:
    """The first and last word of the runs with the highest sum of odds, less a cost for each edge."""
    costs = np.where(tied, CUT_COST, EDGE_COST).tolist()
    Runs = tuple[int, ...]
    out: tuple[float, Runs] = (0.0, ())
    within: tuple[float, Runs] = (-np.inf, ())
    for index, (gain, cost) in enumerate(
        zip([*odds.tolist(), -np.inf], [*costs, EDGE_COST], strict=True)
    ):
        opened = max(within, (out[0] - cost, (*out[1], index)), key=lambda path: path[0])
        out = max(out, (within[0] - cost, (*within[1], index - 1)), key=lambda path: path[0])
        within = opened[0] + gain, opened[1]
    return list(zip(out[1][::2], out[1][1::2], strict=True))
