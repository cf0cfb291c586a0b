"""Paper 1: Ma et al. 2023, "Learning 'O' Helps for Learning More".

Unmarked words are relabeled by their distance to old types' exemplars (Eq. 8-12), words learn by
entity-aware contrast (Eq. 1-7), and the nearest class mean predicts (Eq. 13).

Deviations: where the authors' code differs from their text it follows the code, which also trains
a distilled classifier; `--set` switches each such point. Unlike the code it shuffles, leaves out
padding and later word pieces, and takes the rest of an exemplar's sentence as unchecked, not O.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from cilner.baselines.common.contrast import joint_loss, pairs_by_class, pairs_in_o
from cilner.baselines.common.prototypes import find_exemplars, find_prototypes
from cilner.baselines.common.tagging import (
    WordBatch,
    certain,
    cross_entropy,
    divergence,
    finish,
    fit_tagger,
    mean_over,
)
from cilner.baselines.common.tuning import Batches, Snapshot, begin, plan, read_words
from cilner.baselines.heads.prototypes import PrototypeModel, nearest_class_mean
from cilner.baselines.heads.tag_paths import IO, read_path
from cilner.baselines.icarl import sigmoid_loss
from cilner.data import Span
from cilner.errors import InputError
from cilner.model.windows import Indices
from cilner.relabel.distance import Exemplars, betas, cosines, relabel, share_least
from cilner.train.examples import Example
from cilner.train.losses import entity_threshold
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer

FIRST_PHASE = 10 / 16
DISTILLATION_TEMPERATURE = 2.0

Rule = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From words' vectors to a class and a score for each."""
Relabeled = Mapping[Example, tuple[Indices, np.ndarray]]


def learn(trainer: Trainer[PrototypeModel]) -> Learnt:
    method = trainer.method
    if not (method.contrast or "classifier" in method.parts):
        raise InputError("--without contrast,classifier leaves no loss to learn by. Keep one.")
    teacher = begin(trainer, distil=method.relabel or method.distil)
    relabeled = relabel_words(trainer, teacher) if teacher and method.relabel else {}
    batches = plan(trainer)
    objective = _Objective(trainer, relabeled, batches)
    distilled = teacher if method.distil else None
    fit_tagger(trainer, distilled, batches, objective.loss, after_step=objective.after_step)
    return finish(trainer, relabeled_spans(trainer, relabeled) if relabeled else ())


class _Objective:
    """First only entities are anchors. In the second phase, the O words that cluster are too."""

    def __init__(
        self, trainer: Trainer[PrototypeModel], relabeled: Relabeled, batches: Batches
    ) -> None:
        self._trainer, self._relabeled = trainer, relabeled
        self._values = trainer.method.values
        self._second_phase_at = math.ceil(FIRST_PHASE * len(batches))
        epochs = sum(map(len, batches)) / len(trainer.examples)
        self._epoch = max(round(len(batches) / epochs), 1)
        self._in_second_phase = False
        self._threshold = math.inf

    def loss(self, batch: WordBatch) -> Tensor:
        classes = batch.labels.tags(IO)
        if self._relabeled:
            classes = classes + np.concatenate([self._relabeled[own][0] for own in batch.examples])
        terms = []
        if self._trainer.method.contrast:
            terms.append(self._contrast(batch, self._trainer.tensor(classes)))
        if "classifier" in self._trainer.method.parts:
            terms.append(self._classify(batch, self._trainer.tensor(classes)))
        return torch.stack(terms).sum()

    def after_step(self, done: int) -> None:
        self._in_second_phase = done >= self._second_phase_at
        if self._in_second_phase and (done - self._second_phase_at) % self._epoch == 0:
            self._threshold = self._find_threshold()

    @torch.no_grad()
    def _find_threshold(self) -> float:
        trainer = self._trainer
        if not trainer.method.contrast or self._values["contrast"] != "entity-aware":
            return math.inf
        if self._values["entity-threshold"] != "adaptive":
            return float(self._values["entity-threshold"])
        exemplars = find_exemplars(trainer, read_words(trainer, trainer.replayed))
        projected = trainer.model.head.project(trainer.tensor(exemplars.vectors)).cpu()
        return entity_threshold(projected @ projected.T, exemplars.classes).item()

    def _contrast(self, batch: WordBatch, classes: Tensor) -> Tensor:
        projected = batch.head.project(batch.words)
        similarity = projected @ projected.T
        entities = classes != 0
        present = entities | self._trainer.tensor(batch.labels.seen)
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
        student = batch.student
        if batch.teacher is None:
            teacher = certain(classes, student.shape[1])
            taught = torch.ones_like(batch.taught)
        else:
            teacher, taught = batch.teacher, batch.taught
        if self._in_second_phase:
            return sigmoid_loss(student, teacher, classes, taught)[:, 1:].mean()
        distilled = divergence(batch.old_only(student), teacher, DISTILLATION_TEMPERATURE)
        learnt = mean_over(taught, cross_entropy(student, classes))
        return learnt + mean_over(~taught, distilled)


def relabel_words(trainer: Trainer[PrototypeModel], teacher: Snapshot) -> Relabeled:
    """For each example's words, the old class found there and its score. People's work stands."""
    rule = _choose_rule(trainer, teacher)
    relabeled = {}
    for example in trainer.examples:
        classes, scores = (values.numpy() for values in rule(teacher.words([example])))
        labels = example.words
        is_open = (trainer.inherited & ~labels.settled)[np.arange(len(classes)), classes - 1]
        relabeled[example] = classes * (is_open & ~labels.marked), scores.clip(0, 1)
    return relabeled


def relabeled_spans(trainer: Trainer[PrototypeModel], relabeled: Relabeled) -> list[list[Span]]:
    floors = np.zeros(trainer.types)
    return [
        [
            Span(start, end, trainer.task.labels[row], round(score, 4))
            for example in examples
            for start, end, row, score in read_path(example.window, *relabeled[example], IO, floors)
        ]
        for examples in trainer.by_document
    ]


def _choose_rule(trainer: Trainer[PrototypeModel], teacher: Snapshot) -> Rule:
    values = trainer.method.values
    is_old = torch.from_numpy(np.append(True, trainer.inherited))
    read = find_exemplars(trainer, teacher.read(trainer.replayed))
    exemplars = Exemplars(read.vectors[is_old[read.classes]], read.classes[is_old[read.classes]])
    if values["relabel-by"] == "model" or not len(exemplars.classes):
        saved, temperature = teacher.head.prototypes.cpu(), teacher.head.config.score_temperature
        return lambda words: nearest_class_mean(words, saved, temperature)

    prototypes = find_prototypes(trainer, teacher.read(trainer.examples))
    prototypes[~is_old] = 0
    by_neighbour = values["relabel-by"] == "neighbour"
    as_printed = values["neighbour-rule"] == "paper"
    if by_neighbour:
        thresholds = exemplars.pair_cosine(len(prototypes), "amin" if as_printed else "mean")
    else:
        thresholds = exemplars.least_cosine_to(prototypes)
    if values["relabel-threshold"] == "paper":
        thresholds = share_least(thresholds)
    ages = teacher.head.next_step - trainer.model.head.steps.cpu()
    thresholds = thresholds * torch.cat([torch.ones(1), betas(float(values["beta"]), ages)])

    def rule(words: Tensor) -> tuple[Tensor, Tensor]:
        similarity, nearest_class = cosines(words, prototypes).max(dim=1)
        proposed = nearest_class
        if by_neighbour:
            neighbours_class, similarity = exemplars.nearest_to(words)
            proposed = neighbours_class if as_printed else nearest_class
        return relabel(nearest_class, proposed, similarity, thresholds), similarity

    return rule
