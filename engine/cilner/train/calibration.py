"""A threshold for each type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from cilner.data import Span
from cilner.model.decode import decode_flat
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.span.model import SpanModel
from cilner.model.windows import Indices
from cilner.progress import OnProgress, Stage
from cilner.train.batch import Batch
from cilner.train.lessons import Lesson
from cilner.train.reader import Reader
from cilner.train.schedule import count_pieces
from cilner.train.targets import Syllabus, settle

# The usual threshold, by the number of marks behind the model. After few, it is unsure of any
# entity that it has not seen. It stays under a half, as look-alike types share a span.
USUAL_THRESHOLDS = {1500: 0.1, 3000: 0.3}
# Where entities are rare, a low threshold has more room to be wrong, so text counts as marks do.
PIECES_A_MARK = 15
LESSONS_TO_CALIBRATE_ON = 400
THRESHOLDS = np.array([0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6])
# The model knows its training text by heart. Noise makes it about as unsure as on new text.
NOISE = 0.1
# To move a type's threshold by one logit, the move must save about this many errors.
ERRORS_A_LOGIT = 6.0


@torch.no_grad()
def calibrate(
    model: SpanModel,
    reader: Reader,
    lessons: Sequence[Lesson],
    syllabus: Syllabus,
    rng: np.random.Generator,
    on_progress: OnProgress,
) -> list[float]:
    """Thresholds that suit the marks. Held-out text has no part in it."""
    marks = max(
        float(model.profiles.counts.sum()),
        sum(len(lesson.marks) for lesson in lessons),
        count_pieces(lessons) / PIECES_A_MARK,
    )
    usual = np.interp(
        [marks] * len(syllabus.inherited), [*USUAL_THRESHOLDS], [*USUAL_THRESHOLDS.values()]
    )
    # For spurious and for right spans: how many of each type pass each threshold.
    passing = np.zeros((2, len(usual), len(THRESHOLDS)))
    entities = np.zeros(len(usual))

    def score(group: Sequence[Lesson]) -> NDArray[np.float32]:
        batch = Batch(group)
        spans = batch.by_window(batch.spans(model.longest))
        states = functional.dropout(reader.recall(group), NOISE)
        return (model.rate(states, batch.windows, spans) @ model.profiles.implies).cpu().numpy()

    sample = [lessons[i] for i in rng.permutation(len(lessons))[:LESSONS_TO_CALIBRATE_ON]]
    stage = Stage(on_progress, "Calibrating", len(sample))
    for group in reader.batches(sample):
        batch = Batch(group)
        spans = batch.spans(model.longest)
        scores = np.concatenate(in_parts_that_fit(score, group))
        judged, entity = settle(batch, spans, syllabus)
        # A wrong span that a better one overlaps is never shown, whatever the threshold.
        counted = entity | (judged & _winners(spans, scores))
        at, rows = np.nonzero(counted & (scores >= THRESHOLDS[0]))
        is_right = entity[at, rows].astype(int)
        np.add.at(passing, (is_right, rows), scores[at, rows, None] >= THRESHOLDS)
        entities += entity.sum(axis=0)
        stage.advance(len(group))
    return choose_thresholds(passing[1].T, passing[0].T, entities, usual)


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
