"""Several lessons with their words numbered straight through, so that numpy treats them at once."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices
from cilner.train.lessons import Lesson

# Longer spans are many and nearly all easy, so training samples them.
ALWAYS_TAUGHT_WORDS = 5
# A teacher has pointed out most of the hard ones.
ALWAYS_TAUGHT_WITH_A_TEACHER = 2


class Batch:
    """It has a `Lesson`'s arrays of spans, and `rated`: the spans in the teacher's opinions."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.windows = [lesson.window for lesson in lessons]
        self._starts = np.cumsum([0, *(len(window.offsets) for window in self.windows)])
        self.marks = self._join(lesson.marks for lesson in lessons)
        self.rejected = self._join(lesson.rejected for lesson in lessons)
        self.unsure = self._join(lesson.unsure for lesson in lessons)
        self.checks = self._join(lesson.checks for lesson in lessons)
        self.relabeled = self._join(lesson.relabeled for lesson in lessons)
        self.rated = np.zeros((0, 2), dtype=np.int64)
        self.teacher_scores = np.zeros((0, 0), dtype=np.float32)
        if opinions := [lesson.opinion for lesson in lessons if lesson.opinion is not None]:
            self.rated = self._join(opinion.spans for opinion in opinions)
            self.teacher_scores = np.concatenate([opinion.scores for opinion in opinions])

    def spans(self, longest: int) -> Indices:
        """Every span of every window, in sorted order."""
        return self._join(window.spans(longest) for window in self.windows)

    def sample_spans(
        self, longest: int, rng: np.random.Generator
    ) -> tuple[Indices, NDArray[np.float32]]:
        """The spans to teach this time, and for each the number of spans that it stands for."""
        spans = self.spans(longest)
        always = ALWAYS_TAUGHT_WITH_A_TEACHER if len(self.rated) else ALWAYS_TAUGHT_WORDS
        share = np.minimum((always / (spans[:, 1] - spans[:, 0] + 1)) ** 2, 1)
        facts = np.vstack([self.marks, self.relabeled, self.rejected])
        share[np.isin(spans[:, 0], facts[:, 0]) | np.isin(spans[:, 1], facts[:, 1])] = 1
        share[locate(spans, self.rated)[0]] = 1
        kept = rng.random(len(spans)) < share
        return spans[kept], (1 / share[kept]).astype(np.float32)

    def by_window(self, spans: Indices) -> list[Indices]:
        """Sorted spans, back in each window's own numbering."""
        groups = np.split(spans, np.searchsorted(spans[:, 0], self._starts[1:-1]))
        return [group - start for group, start in zip(groups, self._starts, strict=False)]

    def checked(self, spans: Indices, rows: int) -> NDArray[np.bool_]:
        """For each span and row, whether the span lies in a range checked for that type."""
        reach = np.full((self._starts[-1], rows), -1)
        np.maximum.at(reach, (self.checks[:, 0], self.checks[:, 2]), self.checks[:, 1])
        return np.maximum.accumulate(reach)[spans[:, 0]] >= spans[:, 1:]

    def touched(self, spans: Indices, lines: Indices) -> NDArray[np.bool_]:
        """For each span, whether it shares a word with any of `lines`."""
        reach = np.full(self._starts[-1], -1)
        np.maximum.at(reach, lines[:, 0], lines[:, 1])
        return np.maximum.accumulate(reach)[spans[:, 1]] >= spans[:, 0]

    def _join(self, arrays: Iterable[Indices]) -> Indices:
        parts = list(arrays)
        joined = np.concatenate(parts)
        joined[:, :2] += np.repeat(self._starts[:-1], [len(part) for part in parts])[:, None]
        return joined


def locate(spans: Indices, lines: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """Where among the sorted `spans` the `lines` are, and which of the lines are there at all."""
    keys, wanted = (array[:, 0] << 32 | array[:, 1] for array in (spans, lines))
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    found = keys[at] == wanted
    return at[found], found
