"""Rebuffi et al. 2017, "iCaRL: Incremental Classifier and Representation Learning", for words.

Sigmoid outputs learn the marks and the teacher's outputs (Algorithm 3), and the nearest class mean
predicts (Algorithm 1).

Deviations: exemplars are chosen as in paper 1, not by herding.
"""

import torch
from torch import Tensor
from torch.nn import functional

from cilner.baselines.common.tagging import WordBatch, train_tagger
from cilner.baselines.heads.prototypes import PrototypeModel
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer


def learn(trainer: Trainer[PrototypeModel]) -> Learnt:
    return train_tagger(trainer, loss)


def loss(batch: WordBatch) -> Tensor:
    student, tags = batch.student, batch.tags
    if batch.teacher is None:
        return sigmoid_loss(student, student.detach(), tags, torch.ones_like(batch.taught)).mean()
    return sigmoid_loss(student, batch.teacher, tags, batch.taught).mean()


def sigmoid_loss(student: Tensor, teacher: Tensor, tags: Tensor, taught: Tensor) -> Tensor:
    """Binary cross-entropy by word and tag: with the given tag if `taught`, else the teacher."""
    given = tags[:, None] == torch.arange(student.shape[1], device=tags.device)
    targets = torch.where(taught[:, None], given.to(student.dtype), teacher.sigmoid())
    return functional.binary_cross_entropy_with_logits(student, targets, reduction="none")
