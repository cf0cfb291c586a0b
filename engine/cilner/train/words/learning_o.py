"""Ma et al. 2023, "Learning 'O' Helps for Learning More" (paper 1), as its authors' code has it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.errors import InputError
from cilner.model.prototypes import PrototypeModel
from cilner.model.tag_paths import IO
from cilner.train.course import Batches, Course, Snapshot, learner
from cilner.train.lessons import Lesson
from cilner.train.losses import entity_threshold
from cilner.train.task import Learnt
from cilner.train.words import losses
from cilner.train.words.batch import NO_THRESHOLD, WordBatch
from cilner.train.words.contrast import joint_loss, pairs_by_class, pairs_in_o
from cilner.train.words.means import find_exemplars, save_prototypes
from cilner.train.words.relabeling import Relabeled, relabel_words, relabeled_spans

FIRST_PHASE = 10 / 16
DISTILLATION_TEMPERATURE = 2.0


@learner
def learn(course: Course[PrototypeModel]) -> Learnt:
    method = course.method
    if not (method.contrast or "classifier" in method.parts):
        raise InputError("--without contrast,classifier leaves no loss to learn by. Keep one.")
    teacher = course.begin(consults=method.relabel or method.distil)
    relabeled = relabel_words(course, teacher) if teacher and method.relabel else {}
    batches = course.plan()
    objective = _Objective(course, teacher if method.distil else None, relabeled, batches)
    projection = course.model.head.projection.parameters()
    course.fit(batches, objective.loss_of, slow=projection, after_step=objective.after_step)
    save_prototypes(course)
    return course.finish(NO_THRESHOLD, relabeled_spans(course, relabeled) if relabeled else ())


class _Objective:
    """First only entities are anchors. In the second phase, the O words that cluster are too."""

    def __init__(
        self,
        course: Course[PrototypeModel],
        teacher: Snapshot | None,
        relabeled: Relabeled,
        batches: Batches,
    ) -> None:
        self._course, self._teacher, self._relabeled = course, teacher, relabeled
        self._values = course.method.values
        self._second_phase_at = math.ceil(FIRST_PHASE * len(batches))
        epochs = sum(map(len, batches)) / len(course.lessons)
        self._epoch = max(round(len(batches) / epochs), 1)
        self._in_second_phase = False
        self._threshold = math.inf

    def loss_of(self, lessons: Sequence[Lesson]) -> Tensor:
        batch = WordBatch(self._course, lessons)
        classes = batch.facts.tags(IO)
        if self._relabeled:
            classes = classes + np.concatenate([self._relabeled[own][0] for own in lessons])
        terms = []
        if self._course.method.contrast:
            terms.append(self._contrast(batch, self._course.tensor(classes)))
        if "classifier" in self._course.method.parts:
            terms.append(self._classify(batch, self._course.tensor(classes)))
        return torch.stack(terms).sum()

    def after_step(self, done: int) -> None:
        self._in_second_phase = done >= self._second_phase_at
        if self._in_second_phase and (done - self._second_phase_at) % self._epoch == 0:
            self._threshold = self._find_threshold()

    @torch.no_grad()
    def _find_threshold(self) -> float:
        course = self._course
        if not course.method.contrast or self._values["contrast"] != "entity-aware":
            return math.inf
        if self._values["entity-threshold"] != "adaptive":
            return float(self._values["entity-threshold"])
        exemplars = find_exemplars(course, course.survey(course.replayed))
        projected = course.model.head.project(course.tensor(exemplars.vectors)).cpu()
        return entity_threshold(projected @ projected.T, exemplars.classes).item()

    def _contrast(self, batch: WordBatch, classes: Tensor) -> Tensor:
        projected = self._course.model.head.project(batch.words)
        similarity = projected @ projected.T
        entities = classes != 0
        present = entities | self._course.tensor(batch.facts.seen)
        anchors = present if self._values["contrast"] == "plain" else entities
        kinds = [pairs_by_class(classes, anchors, present)]
        if self._threshold < math.inf:
            if self._values["o-negatives"] == "paper":
                entities = entities & batch.taught
            outside = present & (classes == 0)
            kinds.append(pairs_in_o(similarity, outside, entities, self._threshold))
        return joint_loss(similarity, kinds, one_mean=self._values["contrast-means"] == "code")

    def _classify(self, batch: WordBatch, classes: Tensor) -> Tensor:
        """With a teacher, a relabeled word's target is still the teacher's."""
        student = batch.student()
        if self._teacher is None:
            teacher = losses.certain(classes, student.shape[1])
            taught = torch.ones_like(batch.taught)
        else:
            teacher, taught = batch.teacher(self._teacher), batch.taught
        if self._in_second_phase:
            return losses.sigmoid_loss(student, teacher, classes, taught)[:, 1:].mean()
        distilled = losses.divergence(batch.old_only(student), teacher, DISTILLATION_TEMPERATURE)
        learnt = losses.mean_over(taught, losses.cross_entropy(student, classes))
        return learnt + losses.mean_over(~taught, distilled)
