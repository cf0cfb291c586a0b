"""How long an update trains, how fast, and in what order it reads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cilner.model.windows import batch_by_length
from cilner.train.lessons import Lesson


@dataclass(frozen=True, slots=True)
class Schedule:
    batch_pieces: int = 400
    least_steps: int = 0
    """A small update's batches shrink, to a third at most, to make this many steps."""
    reading: float = 480.0
    """An update reads this many times the square root of its new text's size, in pieces."""
    least_epochs: float = 2.0
    replay_share: float = 0.8
    """Replayed pieces read for each new one."""
    tuning: float = 2 / 3
    """If the encoder is tuned: how much it reads, for each piece that the head read before."""
    head_rate: float = 2e-3
    row_rate: float = 1e-2
    """Higher than the rest of the head's, as a rare type's row gets few steps with a positive."""
    head_slowing: float = 0.4
    """What is left of those two rates once the encoder learns too."""
    encoder_rate: float = 1.2e-4
    relabel_score: float = 0.7
    """A span's scores must add up to this for it to be taught as an entity."""
    distillation_weight: float = 1.0
    contrast_weight: float = 1.0
    contrast_temperature: float = 0.1

    def continued(self) -> "Schedule":
        """For a head that knows some types. At the first rates, it would forget their bounds."""
        return replace(self, head_rate=self.head_rate / 3, row_rate=self.row_rate / 2)

    def resumed(self) -> "Schedule":
        """For a head that has nearly learnt the text already."""
        return replace(
            self,
            reading=self.reading / 4,
            least_epochs=1,
            least_steps=0,
            head_rate=self.head_rate / 2,
            row_rate=self.row_rate / 2,
        )

    def plan(
        self,
        new: Sequence[Lesson],
        replayed: Sequence[Lesson],
        rng: np.random.Generator,
        effort: float = 1.0,
    ) -> list[list[Lesson]]:
        """Batches that mix new and replayed lessons of like length.

        Small updates read their text many times, as a few epochs would be too few steps.
        """
        size = count_pieces(new)
        pieces = effort * max(self.reading * math.sqrt(size), self.least_epochs * size)
        replay = min(self.replay_share * pieces, count_pieces(replayed) * pieces / max(size, 1))
        timed = [*_spread(new, pieces, rng), *_spread(replayed, replay, rng)]
        stream = [lesson for _, lesson in sorted(timed, key=lambda pair: pair[0])]
        # Sorting a whole epoch by length would put a lesson beside its own copies.
        pool = max(min(64, len(new) + len(replayed)), 1)
        for_enough = (pieces + replay) / effort / self.least_steps if self.least_steps else math.inf
        budget = int(np.clip(for_enough, self.batch_pieces / 3, self.batch_pieces))
        batches = []
        for start in range(0, len(stream), pool):
            lessons = stream[start : start + pool]
            groups = batch_by_length([lesson.window for lesson in lessons], budget)
            batches += [[lessons[i] for i in groups[g]] for g in rng.permutation(len(groups))]
        return batches


DEFAULT_SCHEDULE = Schedule(least_steps=70)


def count_pieces(lessons: Sequence[Lesson]) -> int:
    return sum(len(lesson.window.pieces) for lesson in lessons)


def rate_factor(step: int, steps: int) -> float:
    """A linear rise over the first tenth of the steps, then a linear fall to nothing."""
    return min((step + 1) / max(steps / 10, 1), (steps - step) / max(0.9 * steps, 1))


def _spread(
    lessons: Sequence[Lesson], pieces: float, rng: np.random.Generator
) -> Iterator[tuple[float, Lesson]]:
    """Shuffled passes over the lessons, each with the share of `pieces` read before it."""
    read = 0
    while lessons and read < pieces:
        for index in rng.permutation(len(lessons)):
            if read < pieces:
                yield read / pieces, lessons[index]
                read += len(lessons[index].window.pieces)
