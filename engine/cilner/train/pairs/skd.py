"""Chen and He 2023, SKD-NER (paper 2). With no rotation or controller, and BCE, SpanKL."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from cilner.model.pairs import PairModel
from cilner.model.word_vectors import ABSENT, count_words
from cilner.train.course import Course, Snapshot, learner, windows_of, with_dropout
from cilner.train.lessons import Lesson
from cilner.train.losses import distillation_loss
from cilner.train.pairs.losses import SPAN_LOSSES
from cilner.train.pairs.steering import Steering
from cilner.train.pairs.targets import make_targets
from cilner.train.task import Learnt

WEIGHT_DECAY = 0.01


def cosine_rate(step: int, steps: int) -> float:
    """A linear rise over the first tenth of the steps, then half a cosine down to nothing."""
    rise = max(steps / 10, 1)
    fallen = max(step - rise, 0) / max(steps - rise, 1)
    return min((step + 1) / rise, (1 + math.cos(math.pi * fallen)) / 2)


@learner
def learn(course: Course[PairModel]) -> Learnt:
    teacher = course.begin(consults=course.method.distil)
    steering = (
        Steering(course, teacher) if teacher and "controller" in course.method.parts else None
    )
    course.fit(
        course.plan(),
        lambda lessons: _loss(course, lessons, teacher, steering),
        rate=cosine_rate,
        weight_decay=WEIGHT_DECAY,
        after_step=steering.after_step if steering else lambda done: None,
    )
    return course.finish(float(course.method.values["threshold"]))


def _loss(
    course: Course[PairModel],
    lessons: Sequence[Lesson],
    teacher: Snapshot | None,
    steering: Steering | None,
) -> Tensor:
    """Eq. 9. Both terms are sums over spans, and then means over types and over sentences."""
    values, windows = course.method.values, windows_of(lessons)
    words, targets = course.read(lessons), make_targets(course, lessons)
    logits = course.model.head(with_dropout(words), windows)
    by_type = SPAN_LOSSES[str(values["span-loss"])](logits, targets.gold, targets.others)
    types_taught = (targets.gold | targets.others).flatten(2).any(dim=2).sum(dim=1)
    span_loss: Tensor = (by_type.sum(dim=1) / types_taught.clamp(min=1)).mean()
    if teacher is None:
        return span_loss

    earlier = teacher.head(course.tensor(teacher.words(lessons)), windows)
    logits, distilled = logits[:, : earlier.shape[1]], targets.distilled[:, : earlier.shape[1]]

    def distillation(student: Tensor, temperature: float) -> Tensor:
        total = distillation_loss(student, earlier, distilled, temperature)
        return total / (len(course.kept) * len(lessons))

    temperature, weight = float(values["temperature"]), float(values["distil-weight"])
    if steering:
        sentences = torch.stack([own.mean(dim=0) for own in words.split(count_words(windows))])
        surest = earlier.masked_fill(~distilled, ABSENT).amax(dim=(2, 3)).sigmoid().mean(dim=0)
        kept = course.tensor(torch.tensor(course.kept))
        state = torch.cat([sentences.mean(dim=0), surest[kept], span_loss.log1p()[None]])
        plain_loss = span_loss + distillation(logits.detach(), 1.0)
        temperature, weight = steering.choose(state, plain_loss, temperature, weight)
    return span_loss + weight * distillation(logits, temperature)
