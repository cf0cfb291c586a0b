"""Zheng et al. 2022, CFNER: ExtendNER in which a word is judged together with its neighbours."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.model.word_tags import TagModel
from cilner.model.word_vectors import count_words
from cilner.train.course import Course, Snapshot, learner, windows_of
from cilner.train.lessons import Lesson
from cilner.train.task import Learnt
from cilner.train.words import losses
from cilner.train.words.baselines import extend
from cilner.train.words.batch import NO_THRESHOLD, WordBatch

NEIGHBOURS = 3
FIRST_CONFIDENCE = 0.9
SHARPENING = 2.0
WORDS_MATCHED_AT_ONCE = 1024


def distillation_weight(old_tags: int, new_tags: int) -> float:
    return 2 * math.sqrt(old_tags / max(new_tags, 1))


def confidence_needed(done: int, steps: int) -> float:
    """The curriculum: how sure the teacher must be of an old entity for neighbours to join in."""
    return FIRST_CONFIDENCE * (1 - done / steps)


def nearest_others(vectors: Tensor, count: int) -> Tensor:
    """For each vector, the indices of its nearest others. With too few, it stands in for them."""
    own = torch.arange(len(vectors), device=vectors.device)
    nearest = own[:, None].repeat(1, count)
    for chunk in own.split(WORDS_MATCHED_AT_ONCE):
        distances = torch.cdist(vectors[chunk], vectors).masked_fill(
            chunk[:, None] == own, torch.inf
        )
        found = distances.topk(min(count, len(vectors) - 1), largest=False).indices
        nearest[chunk, : found.shape[1]] = found
    return nearest


@learner
def learn(course: Course[TagModel]) -> Learnt:
    teacher = course.begin(consults=True)
    batches = course.plan()
    if teacher is None:
        course.fit(batches, lambda lessons: extend(WordBatch(course, lessons), None))
    else:
        objective = _Objective(course, teacher, len(batches))
        course.fit(batches, objective.loss_of, after_step=objective.after_step)
    return course.finish(NO_THRESHOLD)


class _Objective:
    def __init__(self, course: Course[TagModel], teacher: Snapshot, steps: int) -> None:
        self._course, self._teacher, self._steps = course, teacher, steps
        self._neighbours = _Neighbours(course, teacher)
        old = 1 + course.model.head.scheme * len(course.kept)
        new = course.model.head.scheme * (course.types - len(course.kept))
        self._weight = distillation_weight(old, new)
        self.after_step(0)

    def after_step(self, done: int) -> None:
        is_gradual = "curriculum" in self._course.method.parts
        self._needed = confidence_needed(done, self._steps) if is_gradual else 0.0

    def loss_of(self, lessons: Sequence[Lesson]) -> Tensor:
        batch = WordBatch(self._course, lessons)
        student, teacher = batch.student(), batch.teacher(self._teacher)
        confidence, guess = teacher.softmax(dim=1).max(dim=1)
        claimed = ~batch.taught & (guess != 0) & (confidence >= self._needed)
        if "neighbours" in self._course.method.parts:
            vectors, has_any = self._neighbours.of(lessons, batch.words)
            joint = losses.with_neighbours(student, self._course.model.head(vectors))
            student = torch.where(((batch.taught | claimed) & has_any)[:, None], joint, student)
        teacher = torch.where(claimed[:, None], SHARPENING * teacher, teacher)
        learnt = losses.mean_over(batch.taught, losses.cross_entropy(student, batch.tags))
        kept = losses.mean_over(~batch.taught, losses.divergence(student, teacher))
        return learnt + self._weight * kept


class _Neighbours:
    """Marked words are matched among themselves, as are those that the teacher calls entities.

    A neighbour's vector is the one that the student last gave it, to spare reading it again.
    """

    def __init__(self, course: Course[TagModel], teacher: Snapshot) -> None:
        self._course = course
        groups, vectors = [], []
        for lesson in course.new:
            words, marked = teacher.words([lesson]), course.facts([lesson]).marked
            guessed = teacher.head(course.tensor(words)).argmax(dim=1).cpu().numpy() != 0
            groups.append(np.where(marked, 1, 2 * guessed))
            vectors.append(words[groups[-1] != 0])
        group = np.concatenate(groups)
        # Every other word shares a spare last place, which keeps a batch's shapes fixed.
        places = np.where(group != 0, np.cumsum(group != 0) - 1, np.count_nonzero(group))
        cuts = np.cumsum(count_words(windows_of(course.new)))[:-1]
        self._places = dict(zip(course.new, np.split(places, cuts), strict=True))
        self._vectors = course.tensor(torch.cat([*vectors, torch.zeros(1, vectors[0].shape[1])]))
        self._nearest = course.tensor(torch.zeros(len(self._vectors), NEIGHBOURS, dtype=torch.long))
        for own in (places[group == 1], places[group == 2]):
            if len(own):
                members = course.tensor(own)
                self._nearest[members] = members[nearest_others(self._vectors[members], NEIGHBOURS)]

    def of(self, lessons: Sequence[Lesson], words: Tensor) -> tuple[Tensor, Tensor]:
        """Notes the words' own vectors. It gives their neighbours', and which words have any."""
        places = self._course.tensor(np.concatenate([self._places[own] for own in lessons]))
        self._vectors[places] = words.detach()
        return self._vectors[self._nearest[places]], places < len(self._vectors) - 1
