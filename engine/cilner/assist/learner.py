"""The quick learner: for each type, a logistic regression on whether a word is part of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cilner.assist.features import Flags, Floats, Words
from cilner.assist.logistic import fit_logistic
from cilner.data import Document, Span
from cilner.model.windows import Indices
from cilner.progress import OnProgress, Stage, ignore_progress

BACKGROUND_WORDS = 6_000
SHRINKAGE = 0.3
PENALTY = 0.1
MOST_POSITIVES = 1_500
NEGATIVES = 1_000
POSITIVE_WEIGHT = 3.0
HARD_NEGATIVES = 1_500
SURE_WORD_ODDS = 1.0
LIKE_THE_MARKS = 0.7
CUT_COST = 4.0


@dataclass(frozen=True, slots=True)
class WordExample:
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

    def unlike(self, marked: Floats) -> Floats:
        """Its words, less those so like the marked ones that they may well be entities."""
        typical = marked.mean(axis=0) - self.centre
        likeness = (self.vectors - self.centre) @ typical
        return self.vectors.compress(likeness < LIKE_THE_MARKS * (typical @ typical), axis=0)


@dataclass(frozen=True, slots=True)
class QuickLearner:
    labels: tuple[str, ...]
    """The types that it had an example of."""
    weights: Floats
    biases: Floats
    usual_odds: Floats
    """Those of an average word."""

    @classmethod
    def fit(
        cls,
        examples: Sequence[WordExample],
        labels: Sequence[str],
        background: Background,
        on_progress: OnProgress = ignore_progress,
    ) -> Self:
        width = len(background.centre)
        codes = np.vstack([np.zeros((0, width), np.int8), *(x.words.codes for x in examples)])
        scales = np.vstack([np.zeros((0, 1), np.float32), *(x.words.scales for x in examples)])
        fitted: dict[str, tuple[Floats, float]] = {}
        stage = Stage(on_progress, "Fitting", len(labels))
        for label in labels if examples else ():
            inside, outside = np.hstack([example.targets(label) for example in examples])
            if inside.any():
                weights, bias = _fit_type(codes, scales, inside, outside, background)
                fitted[label] = weights, bias + _leaning(int(inside.sum()))
            stage.advance()
        weights = np.array([w for w, _ in fitted.values()], np.float32).reshape(-1, width).T
        biases = np.array([bias for _, bias in fitted.values()], np.float32)
        return cls(tuple(fitted), weights, biases, background.centre @ weights + biases)

    def odds(self, words: Words) -> Floats:
        """For each word and type, the log odds that the word is part of such an entity."""
        return (words.codes.astype(np.float32) @ self.weights) * words.scales + self.biases

    def span_odds(self, words: Words, span: Span) -> float | None:
        """The mean over its words. None for a type that it has not learnt."""
        at = words.touching(span.start, span.end)
        if span.label not in self.labels or not at.any():
            return None
        column = self.labels.index(span.label)
        vectors = words.codes[at] * words.scales[at]
        return float((vectors @ self.weights[:, column]).mean() + self.biases[column])

    def spans(self, words: Words) -> list[Span]:
        """The likely entities, with scores. Those of different types may overlap."""
        found = []
        for label, odds in zip(self.labels, self.odds(words).T, strict=True):
            for first, last in _best_runs(odds, words.tied) if odds.max(initial=0) > 0 else ():
                if (run := odds[first : last + 1]).max() > SURE_WORD_ODDS:
                    start, end = int(words.offsets[first, 0]), int(words.offsets[last, 1])
                    score = float(1 + np.tanh(run.mean() / 2)) / 2
                    found.append(Span(start, end, label, round(score, 4)))
        return found


def _leaning(marked_words: int) -> float:
    """From few marks a fit is too shy of anything new, so its odds are raised."""
    return float(np.clip(1.8 - 0.35 * np.log(marked_words / 10), 0, 1.8))


def _fit_type(
    codes: NDArray[np.int8], scales: Floats, inside: Flags, outside: Flags, background: Background
) -> tuple[Floats, float]:
    """Fits to a sample of the other words, and again with the ones that fooled it most."""
    rng = np.random.default_rng(0)

    def rows(indices: Indices) -> Floats:
        return background.whiten(codes[indices] * scales[indices])

    def fit(*groups: tuple[Floats, float]) -> tuple[Floats, float]:
        features = np.vstack([vectors for vectors, _ in groups])
        importance = np.hstack([np.full(len(vectors), w, np.float32) for vectors, w in groups])
        is_positive = np.arange(len(features)) < len(groups[0][0])
        weights, bias = fit_logistic(features, is_positive, importance, PENALTY)
        weights = background.whitening @ weights
        return weights, bias - float(background.centre @ weights)

    marked = rng.permutation(np.flatnonzero(inside))
    positives = (
        rows(marked[:MOST_POSITIVES]),
        POSITIVE_WEIGHT * max(len(marked) / MOST_POSITIVES, 1),
    )
    others = rng.permutation(np.flatnonzero(outside))
    sample = rows(others[:NEGATIVES])
    if len(others) <= NEGATIVES:
        # Unknown words make up for checks that are yet to come.
        some = marked[:MOST_POSITIVES]
        unknown = background.unlike(codes[some] * scales[some])[: NEGATIVES - len(others)]
        return fit(positives, (sample, 1), (background.whiten(unknown), 1))
    weights, _ = fit(positives, (sample, len(others) / NEGATIVES))
    odds = np.hstack([chunk @ weights for chunk in np.array_split(codes, len(codes) // 2000 + 1)])
    is_hard = np.zeros(len(others), dtype=bool)
    is_hard[np.argsort(-(odds * scales[:, 0])[others])[:HARD_NEGATIVES]] = True
    easy = sample[~is_hard[:NEGATIVES]]
    return fit(positives, (rows(others[is_hard]), 1), (easy, (~is_hard).sum() / max(len(easy), 1)))


def _best_runs(odds: Floats, tied: Flags) -> list[tuple[int, int]]:
    """The first and last word of the runs with the highest sum of odds. Cutting a name costs."""
    costs = np.where([*tied, False], CUT_COST, 0.0).tolist()
    outside, within = _Path(0.0, ()), _Path(-np.inf, ())
    for index, (gain, cost) in enumerate(zip([*odds.tolist(), 0.0], costs, strict=True)):
        opened = max(within, _Path(outside.total - cost, (*outside.edges, index)))
        outside = max(outside, _Path(within.total - cost, (*within.edges, index - 1)))
        within = _Path(opened.total + gain, opened.edges)
    return list(zip(outside.edges[::2], outside.edges[1::2], strict=True))


class _Path(NamedTuple):
    total: float
    edges: tuple[int, ...]
