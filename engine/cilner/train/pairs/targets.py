"""What is known of each span of a batch, as masks by window, type, first word and last word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cilner.model.pairs import PairModel
from cilner.model.word_vectors import count_words
from cilner.train.course import Course, windows_of
from cilner.train.lessons import Lesson


@dataclass(frozen=True, slots=True)
class PairTargets:
    gold: Tensor
    others: Tensor
    """The spans that people's work shows to be no entity of the type."""
    distilled: Tensor
    """The rest, for the teacher's types."""


def make_targets(course: Course[PairModel], lessons: Sequence[Lesson]) -> PairTargets:
    """Only small arrays cross to the device. The masks are made there."""
    counts = count_words(windows_of(lessons))
    size = max(counts)
    # For each first word, the word past the last that a span may end on: at all, and as checked.
    ends = np.zeros((len(lessons), 1, size), dtype=np.int64)
    checked_ends = np.zeros((len(lessons), course.types, size), dtype=np.int64)
    for index, (lesson, count) in enumerate(zip(lessons, counts, strict=True)):
        ends[index, :, lesson.window.owned.start : lesson.window.owned.stop] = count
        stops = np.where(course.facts([lesson]).checked.T, count, np.arange(count))
        checked_ends[index, :, :count] = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]

    last = torch.arange(size, device=course.model.device)
    spans = (last[:, None] <= last) & (last < course.tensor(ends)[..., None])
    checked = last < course.tensor(checked_ends)[..., None]

    def mask_of(by_lesson: Sequence[np.ndarray]) -> Tensor:
        owners = np.repeat(np.arange(len(lessons)), [len(lines) for lines in by_lesson])
        owner, first, end, row = course.tensor(np.column_stack([owners, np.vstack(by_lesson)])).T
        mask = torch.zeros_like(checked)
        mask[owner, row, first, end] = True
        return mask

    rejected = mask_of([lesson.rejected for lesson in lessons])
    gold = spans & mask_of([lesson.marks for lesson in lessons]) & ~rejected
    known = gold | (spans & (checked | rejected))
    inherited = course.tensor(course.inherited)[:, None, None]
    return PairTargets(gold, known & ~gold, spans & inherited & ~known)
