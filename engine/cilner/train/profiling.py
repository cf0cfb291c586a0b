"""Keeps the types' profiles up to date with the marks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.model.span.model import SpanModel
from cilner.model.windows import Indices
from cilner.train.lessons import Lesson
from cilner.train.targets import Flags, Syllabus
from cilner.train.task import Task

MARKS_AT_ONCE = 2000
# Text that was chosen for a new type is poor in the adopted ones, which fill all other text.
COMMONNESS_OF_ADOPTED = 10.0
# The label that taggers trained on CoNLL give to whatever fits no other. It yields readily.
CATCH_ALL = "MISC"


class Profiler:
    """Gathers marks while the model is still the teacher, and adds them once it is not."""

    def __init__(self, model: SpanModel, syllabus: Syllabus) -> None:
        self._model = model
        self._implies = syllabus.implies
        self._wanted = "profiles" in syllabus.method.parts
        described = model.profiles.counts.cpu().numpy() > 0
        self._blank: Flags = ~syllabus.inherited
        self._blank[: len(described)] |= ~described
        self._gathered: dict[Lesson, tuple[Tensor, Tensor]] = {}

    def gather(self, lessons: Sequence[Lesson], states: Tensor) -> None:
        marks = [self._unnoted(lesson) for lesson in lessons]
        windows = [lesson.window for lesson in lessons]
        features = self._model.describe(states, windows, [own[:, :2] for own in marks]).cpu()
        by_lesson = features.split([len(own) for own in marks])
        for lesson, own, described in zip(lessons, marks, by_lesson, strict=True):
            self._gathered[lesson] = described, torch.from_numpy(own[:, 2])

    def finish(self, task: Task) -> None:
        profiles, device = self._model.profiles, self._model.device
        features, rows = (torch.cat(own) for own in zip(*self._gathered.values(), strict=True))
        self._gathered.clear()
        for part in zip(features.split(MARKS_AT_ONCE), rows.split(MARKS_AT_ONCE), strict=True):
            profiles.note(*(own.to(device) for own in part))
        if not self._wanted:
            profiles.counts.zero_()
        general = set(task.adopted) - {CATCH_ALL}
        commonness = [COMMONNESS_OF_ADOPTED if label in general else 1.0 for label in task.labels]
        profiles.solve(torch.from_numpy(self._implies), torch.tensor(commonness, device=device))

    def _unnoted(self, lesson: Lesson) -> Indices:
        """Each mark counts once: in its own window, in one update, and as its narrowest type."""
        marks, owned = lesson.marks, lesson.window.owned
        wanted = np.vstack([lesson.pending, marks[self._blank[marks[:, 2]]]])
        wanted = np.unique(
            wanted[(wanted[:, 0] >= owned.start) & (wanted[:, 0] < owned.stop)], axis=0
        )
        same_span = (marks[:, None, :2] == wanted[:, :2]).all(axis=2)
        narrower = self._implies[np.ix_(marks[:, 2], wanted[:, 2])] & (marks[:, 2:] != wanted[:, 2])
        return np.asarray(wanted[~(same_span & narrower).any(axis=0)])
