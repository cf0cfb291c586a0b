"""AddNER, from Monaikul et al. 2021, "Continual Learning for Named Entity Recognition".

Each step adds a softmax head, which learns the marks. Each old head learns its former self, by KL
divergence. `tag_paths.merge_heads` is the paper's rule for merging their tags.

Deviations: the temperature is 1, and a mark of an old type overrules the teacher.
"""

import torch
from torch import Tensor

from cilner.baselines.common.tagging import WordBatch, certain, divergence, train_tagger
from cilner.baselines.heads.tags import StepTagModel
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer


def learn(trainer: Trainer[StepTagModel]) -> Learnt:
    return train_tagger(trainer, loss)


def loss(batch: WordBatch) -> Tensor:
    student, own_tags = batch.student, batch.head.owns.T[batch.tags] * batch.tags[:, None]
    targets = certain(own_tags, student.shape[2])
    if batch.teacher is None:
        return divergence(student, targets).mean(dim=0).sum()
    heads = batch.teacher.shape[1]
    old = torch.where(own_tags[:, :heads, None] != 0, targets[:, :heads], batch.teacher)
    by_head = divergence(student, torch.cat([old, targets[:, heads:]], dim=1)).mean(dim=0)
    return by_head[:heads].mean() + by_head[heads:].sum()
