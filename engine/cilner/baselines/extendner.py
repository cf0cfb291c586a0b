"""ExtendNER, from Monaikul et al. 2021, "Continual Learning for Named Entity Recognition".

One softmax grows by the new tags. Marked words learn by cross-entropy, and the others by the KL
divergence from the teacher. Given a model with prototypes, it is paper 1's ExtendNER*.

Deviations: the two terms weigh the same, and the temperature is 1.
"""

from torch import Tensor

from cilner.baselines.common.tagging import (
    WordBatch,
    cross_entropy,
    divergence,
    mean_over,
    train_tagger,
)
from cilner.baselines.heads.tags import WordTagger
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer


def learn(trainer: Trainer[WordTagger]) -> Learnt:
    return train_tagger(trainer, loss)


def loss(batch: WordBatch) -> Tensor:
    if batch.teacher is None:
        return cross_entropy(batch.student, batch.tags).mean()
    return distil_unmarked(batch.student, batch.teacher, batch.tags, batch.taught)


def distil_unmarked(student: Tensor, teacher: Tensor, tags: Tensor, taught: Tensor) -> Tensor:
    """The mean cross-entropy of the `taught` words, plus the mean divergence of the others."""
    learnt = mean_over(taught, cross_entropy(student, tags))
    return learnt + mean_over(~taught, divergence(student, teacher))
