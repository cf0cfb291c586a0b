"""A threshold for each type."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from cilner.model.span_model import SpanModel
from cilner.progress import Stage
from cilner.train.lessons import Lesson
from cilner.train.reader import Reader
from cilner.train.targets import Syllabus, make_targets

USUAL_THRESHOLD = 0.2
THRESHOLDS = np.array([0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8])
# The model knows its training text by heart. Noise makes it about as unsure as on new text.
NOISE = 0.2
# To move a type's threshold one logit from the usual, it must save this many errors.
ERRORS_A_LOGIT = 2.0


@torch.no_grad()
def calibrate(
    model: SpanModel, reader: Reader, lessons: Sequence[Lesson], syllabus: Syllabus, stage: Stage
) -> list[float]:
    """Thresholds that suit the marks and relabeled entities. Held-out text has no part in it."""
    found = np.zeros((2, len(THRESHOLDS), len(syllabus.inherited)))
    entities = np.zeros(len(syllabus.inherited))
    for batch in reader.batches(lessons):
        windows = [lesson.window for lesson in batch]
        spans = [window.spans(model.longest) for window in windows]
        vectors = model.represent(reader.read(batch, NOISE), windows, spans)
        scores = model.head.classify(vectors).sigmoid().cpu().split([len(s) for s in spans])
        for lesson, own, score in zip(batch, spans, scores, strict=True):
            targets = make_targets(lesson, own, np.ones(len(own), dtype=np.float32), syllabus)
            is_judged = targets.hard_weights + targets.soft_weights > 0
            at, rows = np.nonzero(is_judged & (score.numpy() >= THRESHOLDS[0]))
            passes = score.numpy()[at, rows, None] >= THRESHOLDS
            np.add.at(found.transpose(0, 2, 1), (targets.hard[at, rows].astype(int), rows), passes)
            entities += targets.hard.sum(axis=0)
        stage.advance(len(batch))
    return choose_thresholds(right=found[1], spurious=found[0], entities=entities)


def choose_thresholds(
    right: NDArray[np.float64], spurious: NDArray[np.float64], entities: NDArray[np.float64]
) -> list[float]:
    """For each type the threshold with the best F1, held near the usual one where evidence is thin.

    `right` and `spurious` count, for each of `THRESHOLDS` and each type, the spans that pass.
    """
    f1 = 2 * right / np.maximum(right + spurious + entities, 1)
    distance = _logit(THRESHOLDS) - _logit(np.array(USUAL_THRESHOLD))
    merit = 2 * entities * f1 - ERRORS_A_LOGIT * distance[:, None] ** 2
    return [float(threshold) for threshold in THRESHOLDS[merit.argmax(axis=0)]]


def _logit(p: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log(p / (1 - p))
