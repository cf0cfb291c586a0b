"""The teacher's scores, and relabeling by the old model (Ma et al. 2023).

The teacher is the accepted version, read before an update changes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from cilner.model.span.model import SpanModel
from cilner.model.windows import Flags, Indices, Window

Scores = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class TeacherScores:
    """The spans that a teacher rates highest, with its score for each of its types.

    Every other span is taken to be no entity. A score for every span and type would take
    gigabytes, and nearly all of them say the same.
    """

    spans: Indices
    scores: Scores


def score_with_teacher(
    teacher: SpanModel, states: Tensor, windows: Sequence[Window], longest: int
) -> list[TeacherScores]:
    """For each window, its best spans of up to `longest` words: as many as it owns words."""
    spans = [window.spans(longest) for window in windows]
    by_window = teacher.score_spans(states, windows, spans).cpu().split([*map(len, spans)])
    kept = []
    for window, own, scores in zip(windows, spans, map(Tensor.numpy, by_window), strict=True):
        best = np.sort(np.argsort(-scores.sum(axis=1), kind="stable")[: len(window.owned)])
        kept.append(TeacherScores(own[best], scores[best]))
    return kept


def renormalise(scores: Scores, open_: Flags) -> Scores:
    """Each span's probabilities, given that it is no entity or of one of the `open_` types."""
    # The floor keeps a sure but wrong teacher from making its tiny second guess a certainty.
    nothing = (1 - scores.sum(axis=1, keepdims=True)).clip(min=0.01)
    left = scores * open_
    return np.asarray(left / (left.sum(axis=1, keepdims=True) + nothing), dtype=np.float32)


def find_hidden_entities(
    teacher: TeacherScores, least: float, known: Flags, marks: Indices
) -> Indices:
    """The first word, last word and row of each entity that the teacher finds and nobody ruled on.

    `known` says, for each of its spans and types, whether a person's work settles it.
    A span's scores for the other types must add up to `least`.
    A guess may lie inside or round one of the `marks` or a surer guess, but not across it.
    """
    scores = np.where(known, 0, teacher.scores)
    rows = scores.argmax(axis=1)
    best = scores.sum(axis=1)
    taken: list[list[int]] = marks.tolist()
    likely = np.flatnonzero(best >= least)
    for index in likely[np.argsort(-best[likely], kind="stable")]:
        guess = [*teacher.spans[index].tolist(), int(rows[index])]
        if not any(_conflict(guess, other) for other in taken):
            taken.append(guess)
    return np.array(taken[len(marks) :], dtype=np.int64).reshape(-1, 3)


def _conflict(one: list[int], other: list[int]) -> bool:
    (first, last, row), (other_first, other_last, other_row) = one, other
    if last < other_first or other_last < first:
        return False
    nests = (first - other_first) * (last - other_last) <= 0 and one[:2] != other[:2]
    return not nests or row == other_row
