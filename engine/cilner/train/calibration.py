"""A threshold for each type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cilner.data import Span
from cilner.model.decode import decode_flat
from cilner.model.span.model import SpanModel
from cilner.model.windows import Indices
from cilner.train.constraints import LabelConstraints
from cilner.train.examples import Batch, Example, windows_of
from cilner.train.trainer import Trainer

# After few marks of a type, the model is unsure of any entity that it has not seen, so a type's
# usual threshold grows with its marks. It stays under a half, as look-alike types share a span.
HIGHEST_USUAL_THRESHOLD = 0.3
TYPE_MARKS_FOR_THE_HIGHEST = 300
# A low threshold is safe only once the model has met the type's look-alikes. They come with empty
# examples, by whose number this goes, and more often with the passages that the queue picks.
LOWEST_USUAL_THRESHOLDS = {0: 0.15, 200: 0.03}
EMPTY_EXAMPLES_A_QUEUED = 2
# The marks of other types teach where entities lie, which tells only once they are many.
ALL_MARKS_FOR_THE_HIGHEST = 3000
EXAMPLES_TO_CALIBRATE_ON = 400
THRESHOLDS = np.array([0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6])
# The model has memorised its training text. Dropout lowers its scores there to those on new text.
DROPOUT = 0.1
# To move a type's threshold by one logit, the move must save about this many errors.
ERRORS_A_LOGIT = 15.0


def calibrate(
    trainer: Trainer[SpanModel], constraints: LabelConstraints, searched: Sequence[Example]
) -> list[float]:
    """`searched` are the empty examples that were only mined. Held-out text has no part in it."""
    model, examples = trainer.model, trainer.examples
    queued = np.array([trainer.task.queued.get(label, 0) for label in trainer.task.labels])
    marks, empty = np.zeros(trainer.types), EMPTY_EXAMPLES_A_QUEUED * queued
    # An adopted model's entities make the model no surer of a new type, so they count as nothing.
    is_added = ~trainer.task.is_adopted
    for example in (*examples, *searched):
        np.add.at(marks, example.marks[:, 2], 1)
        empty[example.checks[:, 2]] += not is_added[example.marks[:, 2]].any()
    marks = np.maximum(marks, model.profiles.counts.cpu().numpy()) * is_added
    usual = usual_thresholds(marks, empty)
    # For spurious and for right spans: how many of each type pass each threshold.
    passing = np.zeros((2, len(usual), len(THRESHOLDS)))
    entities = np.zeros(len(usual))

    def score(group: Sequence[Example], states: Tensor) -> NDArray[np.float32]:
        spans = [example.window.spans(model.longest) for example in group]
        noisy = functional.dropout(states, DROPOUT)
        scores = model.score_in_context(noisy, windows_of(group), spans)
        return (scores @ model.profiles.implies).cpu().numpy()

    sample = [
        examples[i] for i in trainer.rng.permutation(len(examples))[:EXAMPLES_TO_CALIBRATE_ON]
    ]
    for group, scores in trainer.read(sample, score, "Calibrating"):
        batch = Batch(group)
        spans = batch.spans(model.longest)
        judged, entity = constraints.settle(batch, spans)
        # A wrong span that a better one overlaps is never shown, whatever the threshold.
        counted = entity | (judged & _winners(spans, scores))
        at, rows = np.nonzero(counted & (scores >= THRESHOLDS[0]))
        is_right = entity[at, rows].astype(int)
        np.add.at(passing, (is_right, rows), scores[at, rows, None] >= THRESHOLDS)
        entities += entity.sum(axis=0)
    return choose_thresholds(passing[1].T, passing[0].T, entities, usual)


def usual_thresholds(marks: NDArray[Any], empty: NDArray[Any]) -> NDArray[Any]:
    """Where each type's threshold starts, given its counts of marks and of empty examples."""
    least = np.interp(empty, [*LOWEST_USUAL_THRESHOLDS], [*LOWEST_USUAL_THRESHOLDS.values()])
    share = (marks / TYPE_MARKS_FOR_THE_HIGHEST) ** 1.5
    share += (marks.sum() / ALL_MARKS_FOR_THE_HIGHEST) ** 2
    return np.asarray(np.maximum(HIGHEST_USUAL_THRESHOLD * share.clip(max=1), least))


def choose_thresholds(
    right: NDArray[Any], spurious: NDArray[Any], entities: NDArray[Any], usual: NDArray[Any]
) -> list[float]:
    """For each type the threshold with the best F1, held near its usual one if evidence is thin.

    `right` and `spurious` count, for each of `THRESHOLDS` and each type, the spans that pass.
    """
    f1 = 2 * right / np.maximum(right + spurious + entities, 1)
    distance = _logit(THRESHOLDS)[:, None] - _logit(usual)
    merit = 2 * entities * f1 - ERRORS_A_LOGIT * distance**2
    return [float(threshold) for threshold in THRESHOLDS[merit.argmax(axis=0)]]


def _winners(spans: Indices, scores: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The spans and types that flat decoding would keep at the lowest threshold."""
    at, rows = np.nonzero(scores >= THRESHOLDS[0])
    places = {
        Span(int(spans[i, 0]), int(spans[i, 1]) + 1, str(row), float(scores[i, row])): (i, row)
        for i, row in zip(at, rows, strict=True)
    }
    winners = np.zeros(scores.shape, dtype=bool)
    for span in decode_flat(places):
        winners[places[span]] = True
    return winners


def _logit(p: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.log(p / (1 - p)))
