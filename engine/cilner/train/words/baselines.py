"""The baselines that are one loss each. With no teacher, each learns the marks as they are."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from cilner.model.prototypes import PrototypeModel
from cilner.model.word_tags import StepTagModel, TagModel, WordTagger
from cilner.train.course import Course, Snapshot, learner
from cilner.train.lessons import Lesson
from cilner.train.task import Learnt
from cilner.train.words import losses
from cilner.train.words.batch import NO_THRESHOLD, WordBatch
from cilner.train.words.contrast import joint_loss, pairs_by_class
from cilner.train.words.means import save_prototypes

LWF_TEMPERATURE = 2.0


@learner
def lwf(course: Course[TagModel]) -> Learnt:
    """Li and Hoiem 2017. Its two terms conflict on every unmarked entity of an old type."""

    def loss(batch: WordBatch, teacher: Snapshot | None) -> Tensor:
        student = batch.student()
        by_word = losses.cross_entropy(student, batch.tags)
        if teacher:
            old = batch.old_only(student), batch.teacher(teacher)
            by_word = by_word + losses.soft_cross_entropy(*old, LWF_TEMPERATURE)
        return by_word.mean()

    return _teach(course, loss)


@learner
def icarl(course: Course[PrototypeModel]) -> Learnt:
    """Rebuffi et al. 2017, with paper 1's exemplars in place of herding."""

    def loss(batch: WordBatch, teacher: Snapshot | None) -> Tensor:
        student = batch.student()
        if teacher is None:
            everywhere = torch.ones_like(batch.taught)
            return losses.sigmoid_loss(student, student.detach(), batch.tags, everywhere).mean()
        return losses.sigmoid_loss(student, batch.teacher(teacher), batch.tags, batch.taught).mean()

    return _teach(course, loss)


@learner
def scr(course: Course[PrototypeModel]) -> Learnt:
    """Mai et al. 2021: supervised contrast alone, with O as a class like any other."""

    def loss(batch: WordBatch, teacher: Snapshot | None) -> Tensor:
        projected, seen = course.model.head.project(batch.words), course.tensor(batch.facts.seen)
        return joint_loss(projected @ projected.T, [pairs_by_class(batch.tags, seen, seen)])

    return _teach(course, loss)


@learner
def extendner(course: Course[WordTagger]) -> Learnt:
    """Monaikul et al. 2021. Given a model with prototypes, it is paper 1's starred variant."""
    return _teach(course, extend)


def extend(batch: WordBatch, teacher: Snapshot | None) -> Tensor:
    if teacher is None:
        return losses.cross_entropy(batch.student(), batch.tags).mean()
    return losses.extendner_loss(batch.student(), batch.teacher(teacher), batch.tags, batch.taught)


@learner
def addner(course: Course[StepTagModel]) -> Learnt:
    """Monaikul et al. 2021: the new head learns the marks, and each old head its former self."""

    def loss(batch: WordBatch, teacher: Snapshot | None) -> Tensor:
        student = batch.student()
        own_tags = course.model.head.owns.T[batch.tags] * batch.tags[:, None]
        targets = losses.certain(own_tags, student.shape[2])
        if teacher is None:
            return losses.divergence(student, targets).mean(dim=0).sum()
        old = batch.teacher(teacher)
        heads = old.shape[1]
        old = torch.where(own_tags[:, :heads, None] != 0, targets[:, :heads], old)
        by_head = losses.divergence(student, torch.cat([old, targets[:, heads:]], dim=1)).mean(
            dim=0
        )
        return by_head[:heads].mean() + by_head[heads:].sum()

    return _teach(course, loss)


def _teach(course: Course[Any], loss: Callable[[WordBatch, Snapshot | None], Tensor]) -> Learnt:
    teacher = course.begin(consults=course.method.distil)

    def loss_of(lessons: Sequence[Lesson]) -> Tensor:
        return loss(WordBatch(course, lessons), teacher)

    if isinstance(course.model, PrototypeModel):
        course.fit(course.plan(), loss_of, slow=course.model.head.projection.parameters())
        save_prototypes(course)
    else:
        course.fit(course.plan(), loss_of)
    return course.finish(NO_THRESHOLD)
