"""Mai et al. 2021, "Supervised Contrastive Replay", for words.

The loss is supervised contrast alone (paper 1, Eq. 1), with O as a class like any other, and the
nearest class mean predicts.

Deviations: exemplars are chosen as in paper 1, and a batch has no augmented views.
"""

from torch import Tensor

from cilner.baselines.common.contrast import joint_loss, pairs_by_class
from cilner.baselines.common.tagging import WordBatch, train_tagger
from cilner.baselines.heads.prototypes import PrototypeModel
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer


def learn(trainer: Trainer[PrototypeModel]) -> Learnt:
    return train_tagger(trainer, loss)


def loss(batch: WordBatch) -> Tensor:
    projected, seen = batch.head.project(batch.words), batch.trainer.tensor(batch.labels.seen)
    return joint_loss(projected @ projected.T, [pairs_by_class(batch.tags, seen, seen)])
