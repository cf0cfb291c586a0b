"""Li and Hoiem 2017, "Learning without Forgetting", for word tags.

The loss is cross-entropy on the marks (Eq. 1) plus distillation of the old tags (Eq. 2-4), on every
word. The two conflict on each unmarked entity of an old type, so it forgets.

Deviations: old and new tags share one softmax, and there is no warm-up of the new outputs alone.
"""

from torch import Tensor

from cilner.baselines.common.tagging import (
    WordBatch,
    cross_entropy,
    soft_cross_entropy,
    train_tagger,
)
from cilner.baselines.heads.tags import TagModel
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer

TEMPERATURE = 2.0


def learn(trainer: Trainer[TagModel]) -> Learnt:
    return train_tagger(trainer, loss)


def loss(batch: WordBatch) -> Tensor:
    by_word = cross_entropy(batch.student, batch.tags)
    if batch.teacher is not None:
        old = batch.old_only(batch.student)
        by_word = by_word + soft_cross_entropy(old, batch.teacher, TEMPERATURE)
    return by_word.mean()
