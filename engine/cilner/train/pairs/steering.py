"""The controller at work in an update: what it is shown, and when it is rewarded."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from cilner.data import Span
from cilner.model.decode import decode_flat
from cilner.model.pairs import PairModel, read_spans
from cilner.train.course import Course, Snapshot, windows_of
from cilner.train.lessons import Lesson
from cilner.train.pairs.controller import TEMPERATURES, WEIGHTS, Action, Controller, reward, shifted

THRESHOLD = 0.5
STEPS_A_REWARD = 20
MOST_LESSONS_TO_JUDGE_BY = 64
# Judging by more of a small text would take as long as the training.
SHARE_TO_JUDGE_BY = 1 / 8

Entities = set[tuple[Lesson, int, int, int]]


class Steering:
    def __init__(self, course: Course[PairModel], teacher: Snapshot) -> None:
        self._course = course
        self._controller = Controller(course.model.encoder.width + len(course.kept) + 1)
        count = min(MOST_LESSONS_TO_JUDGE_BY, 1 + int(SHARE_TO_JUDGE_BY * len(course.new)))
        self._sample = [course.new[i] for i in course.rng.permutation(len(course.new))[:count]]
        self._marks: Entities = {
            (lesson, start, end, row)
            for lesson in self._sample
            for (start, end), (first, _, row) in zip(
                lesson.window.characters(lesson.marks).tolist(), lesson.marks.tolist(), strict=True
            )
            if first in lesson.window.owned
        }
        read = (([lesson], teacher.words([lesson])) for lesson in self._sample)
        self._teachers = self._decode(teacher.head, read)
        self._quality = self._judge()
        self._taken: list[tuple[Action, float]] = []
        self._latest: list[tuple[Action, float]] = []

    def choose(
        self, features: Tensor, plain_loss: Tensor, temperature: float, weight: float
    ) -> tuple[float, float]:
        """The temperature and weight for a batch. `plain_loss` is its loss with both at 1."""
        both = torch.cat([features, plain_loss[None]]).detach().cpu().nan_to_num(0, 0, 0)
        action = self._controller.act(both[:-1])
        self._latest = [(action, both[-1].item())]
        acts, (warmer, heavier) = action.acts.item(), action.shifts.tolist()
        return shifted(temperature, acts, warmer, TEMPERATURES), shifted(
            weight, acts, heavier, WEIGHTS
        )

    def after_step(self, done: int) -> None:
        """An action answers for the next batch's loss, and for its stretch's change in quality."""
        self._taken += self._latest
        if done % STEPS_A_REWARD == 0:
            before, self._quality = self._quality, self._judge()
            for (action, _), (_, loss) in pairwise(self._taken):
                self._controller.reinforce(action, reward(loss, self._quality - before))
            self._taken = self._taken[-1:]

    def _judge(self) -> float:
        """The mean of two F1s: new types against the marks, and old ones against the teacher."""
        found = self._decode(self._course.model.head, self._course.survey(self._sample))
        scores = []
        for wanted, is_old in ((self._marks, False), (self._teachers, True)):
            a, b = (
                {e for e in s if self._course.inherited[e[3]] == is_old} for s in (found, wanted)
            )
            scores.append(2 * len(a & b) / (len(a) + len(b)) if a or b else 1.0)
        return sum(scores) / 2

    @torch.no_grad()
    def _decode(
        self, head: torch.nn.Module, read: Iterable[tuple[Sequence[Lesson], Tensor]]
    ) -> Entities:
        entities: Entities = set()
        floor = self._course.tensor(torch.tensor(THRESHOLD))
        for lessons, words in read:
            windows = windows_of(lessons)
            by_lesson = read_spans(head(self._course.tensor(words), windows), windows, floor)
            for lesson, found in zip(lessons, by_lesson, strict=True):
                flat = decode_flat(Span(start, end, str(row), p) for start, end, row, p in found)
                entities |= {(lesson, span.start, span.end, int(span.label)) for span in flat}
        return entities
