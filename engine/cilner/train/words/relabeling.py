"""Paper 1's relabeling: once, before training, with the teacher's vectors."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from cilner.data import Span
from cilner.model.prototypes import PrototypeModel, cosines, nearest_class_mean
from cilner.model.tag_paths import IO, read_path
from cilner.model.windows import Indices
from cilner.relabel.distance import Exemplars, betas, relabel, share_least
from cilner.train.course import Course, Snapshot
from cilner.train.lessons import Lesson
from cilner.train.words.means import find_exemplars, find_prototypes

Rule = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From words' vectors to a class and a score for each."""
Relabeled = Mapping[Lesson, tuple[Indices, np.ndarray]]


def relabel_words(course: Course[PrototypeModel], teacher: Snapshot) -> Relabeled:
    """For each lesson's words, the old class found there and its score. People's work stands."""
    rule = _choose_rule(course, teacher)
    relabeled = {}
    for lesson in course.lessons:
        classes, scores = (values.numpy() for values in rule(teacher.words([lesson])))
        facts = course.facts([lesson])
        is_open = (course.inherited & ~facts.settled)[np.arange(len(classes)), classes - 1]
        relabeled[lesson] = classes * (is_open & ~facts.marked), scores.clip(0, 1)
    return relabeled


def relabeled_spans(course: Course[PrototypeModel], relabeled: Relabeled) -> list[list[Span]]:
    return [
        [
            Span(start, end, course.task.labels[row], round(score, 4))
            for lesson in lessons
            for start, end, row, score in read_path(lesson.window, *relabeled[lesson], IO)
        ]
        for lessons in course.by_document
    ]


def _choose_rule(course: Course[PrototypeModel], teacher: Snapshot) -> Rule:
    values = course.method.values
    is_old = torch.from_numpy(np.append(True, course.inherited))
    read = find_exemplars(course, (([own], teacher.words([own])) for own in course.replayed))
    exemplars = Exemplars(read.vectors[is_old[read.classes]], read.classes[is_old[read.classes]])
    if values["relabel-by"] == "model" or not len(exemplars.classes):
        saved = teacher.head.prototypes.cpu()
        return lambda words: nearest_class_mean(words, saved)

    prototypes = find_prototypes(course, (([own], teacher.words([own])) for own in course.lessons))
    prototypes[~is_old] = 0
    by_neighbour, as_printed = (
        values["relabel-by"] == "neighbour",
        values["neighbour-rule"] == "paper",
    )
    if by_neighbour:
        thresholds = exemplars.pair_cosine(len(prototypes), "amin" if as_printed else "mean")
    else:
        thresholds = exemplars.least_cosine_to(prototypes)
    if values["relabel-threshold"] == "paper":
        thresholds = share_least(thresholds)
    ages = teacher.head.next_step - course.model.head.steps.cpu()
    thresholds = thresholds * torch.cat([torch.ones(1), betas(float(values["beta"]), ages)])

    def rule(words: Tensor) -> tuple[Tensor, Tensor]:
        similarity, nearest_class = cosines(words, prototypes).max(dim=1)
        proposed = nearest_class
        if by_neighbour:
            neighbours_class, similarity = exemplars.nearest_to(words)
            proposed = neighbours_class if as_printed else nearest_class
        return relabel(nearest_class, proposed, similarity, thresholds), similarity

    return rule
