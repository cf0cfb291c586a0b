"""CFNER: Zheng et al. 2022, "Distilling Causal Effect from Miscellaneous Other-Class".

It is ExtendNER in which an entity word's prediction is averaged with its nearest neighbours', with
a curriculum and a self-adaptive weight on distillation.

Deviations: a neighbour's vector is the one that the student last gave it, and is not read again.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.baselines import extendner
from cilner.baselines.common.tagging import (
    WordBatch,
    cross_entropy,
    divergence,
    finish,
    fit_tagger,
    mean_over,
)
from cilner.baselines.common.tuning import Snapshot, begin, plan
from cilner.baselines.heads.tags import TagModel
from cilner.baselines.heads.words import count_words
from cilner.train.examples import Example, windows_of
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer

NEIGHBOURS = 3
# The curriculum: the teacher's confidence at which a word is matched falls from this to 0.
FIRST_CONFIDENCE = 0.9
SHARPENING = 2.0
WORDS_MATCHED_AT_ONCE = 1024


def distillation_weight(old_tags: int, new_tags: int) -> float:
    return 2 * math.sqrt(old_tags / max(new_tags, 1))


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


def with_neighbours(own: Tensor, neighbours: Tensor) -> Tensor:
    """The joint prediction: the log of half a word's own softmax and half its neighbours' mean.

    `neighbours` has logits by word, neighbour and tag.
    """
    mean = neighbours.log_softmax(dim=-1).logsumexp(dim=1) - math.log(neighbours.shape[1])
    return torch.logaddexp(own.log_softmax(dim=-1), mean) - math.log(2)


def learn(trainer: Trainer[TagModel]) -> Learnt:
    teacher, parts = begin(trainer, distil=True), trainer.method.parts
    batches, scheme, kept = plan(trainer), trainer.model.head.scheme, len(trainer.kept)
    weight = distillation_weight(1 + scheme * kept, scheme * (trainer.types - kept))
    neighbours = _Neighbours(trainer, teacher) if teacher and "neighbours" in parts else None
    needed = FIRST_CONFIDENCE if "curriculum" in parts else 0.0

    def after_step(done: int) -> None:
        nonlocal needed
        if "curriculum" in parts:
            needed = FIRST_CONFIDENCE * (1 - done / len(batches))

    def loss(batch: WordBatch) -> Tensor:
        student, old = batch.student, batch.teacher
        if old is None:
            return extendner.loss(batch)
        confidence, guess = old.softmax(dim=1).max(dim=1)
        claimed = ~batch.taught & (guess != 0) & (confidence >= needed)
        if neighbours:
            vectors, has_any = neighbours.of(batch.examples, batch.words)
            joint = with_neighbours(student, batch.head(vectors))
            student = torch.where(((batch.taught | claimed) & has_any)[:, None], joint, student)
        old = torch.where(claimed[:, None], SHARPENING * old, old)
        learnt = mean_over(batch.taught, cross_entropy(student, batch.tags))
        return learnt + weight * mean_over(~batch.taught, divergence(student, old))

    fit_tagger(trainer, teacher, batches, loss, after_step=after_step)
    return finish(trainer)


class _Neighbours:
    """Marked words are matched among themselves, as are those that the teacher calls entities."""

    def __init__(self, trainer: Trainer[TagModel], teacher: Snapshot) -> None:
        self._trainer = trainer
        groups, vectors = [], []
        for example in trainer.new:
            words, marked = teacher.words([example]), example.words.marked
            guessed = teacher.head(trainer.tensor(words)).argmax(dim=1).cpu().numpy() != 0
            groups.append(np.where(marked, 1, 2 * guessed))
            vectors.append(words[groups[-1] != 0])
        group = np.concatenate(groups)
        # Every other word shares a spare last place, which keeps a batch's shapes fixed.
        places = np.where(group != 0, np.cumsum(group != 0) - 1, np.count_nonzero(group))
        cuts = np.cumsum(count_words(windows_of(trainer.new)))[:-1]
        self._places = dict(zip(trainer.new, np.split(places, cuts), strict=True))
        self._vectors = trainer.tensor(torch.cat([*vectors, torch.zeros(1, vectors[0].shape[1])]))
        self._nearest = trainer.tensor(
            torch.zeros(len(self._vectors), NEIGHBOURS, dtype=torch.long)
        )
        for own in (places[group == 1], places[group == 2]):
            if len(own):
                members = trainer.tensor(own)
                self._nearest[members] = members[nearest_others(self._vectors[members], NEIGHBOURS)]

    def of(self, examples: Sequence[Example], words: Tensor) -> tuple[Tensor, Tensor]:
        """Notes the words' own vectors. It gives their neighbours', and which words have any."""
        places = self._trainer.tensor(np.concatenate([self._places[own] for own in examples]))
        self._vectors[places] = words.detach()
        return self._vectors[self._nearest[places]], places < len(self._vectors) - 1
