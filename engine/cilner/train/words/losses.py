"""The word taggers' classifier losses. Logits have a line for each word, and a column a tag."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cilner.model.word_vectors import ABSENT


def mean_over(chosen: Tensor, losses: Tensor) -> Tensor:
    """A mean over no words is 0."""
    return (losses * chosen).sum() / chosen.sum().clamp(min=1)


def cross_entropy(logits: Tensor, tags: Tensor) -> Tensor:
    return functional.cross_entropy(logits, tags, reduction="none")


def soft_cross_entropy(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """LwF's distillation."""
    targets = (teacher / temperature).softmax(dim=-1)
    return -(targets * (student / temperature).log_softmax(dim=-1)).sum(dim=-1)


def divergence(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """KL from the teacher's softmax to the student's. A tag that the teacher lacks is `ABSENT`."""
    entropy = soft_cross_entropy(teacher, teacher, temperature)
    return soft_cross_entropy(student, teacher, temperature) - entropy


def sigmoid_loss(student: Tensor, teacher: Tensor, tags: Tensor, taught: Tensor) -> Tensor:
    """iCaRL's loss, for each word and tag: the given tag where `taught`, else the teacher's."""
    given = tags[:, None] == torch.arange(student.shape[1], device=tags.device)
    targets = torch.where(taught[:, None], given.to(student.dtype), teacher.sigmoid())
    return functional.binary_cross_entropy_with_logits(student, targets, reduction="none")


def extendner_loss(student: Tensor, teacher: Tensor, tags: Tensor, taught: Tensor) -> Tensor:
    """The mean cross-entropy of the `taught` words, plus the mean divergence of the others."""
    learnt = mean_over(taught, cross_entropy(student, tags))
    return learnt + mean_over(~taught, divergence(student, teacher))


def certain(tags: Tensor, count: int) -> Tensor:
    """The logits of a teacher that is sure of these tags."""
    return (tags[..., None] != torch.arange(count, device=tags.device)) * ABSENT


def overrule(teacher: Tensor, ruled_out: Tensor) -> Tensor:
    """Gives O the share of the tags that a person has ruled out."""
    taken = teacher.masked_fill(~ruled_out, ABSENT)[..., 1:]
    outside = torch.cat([teacher[..., :1], taken], dim=-1).logsumexp(dim=-1, keepdim=True)
    return torch.cat([outside, teacher.masked_fill(ruled_out, ABSENT)[..., 1:]], dim=-1)


def join_teachers(old: Tensor, intermediate: Tensor, is_new: Tensor) -> Tensor:
    """Learn and Review's target: one gives the new tags' shares, and the old divides the rest."""
    shares = intermediate.log_softmax(dim=-1)
    rest = shares.masked_fill(is_new, ABSENT).logsumexp(dim=-1, keepdim=True)
    return torch.where(is_new, shares, rest + old.log_softmax(dim=-1))


def with_neighbours(own: Tensor, neighbours: Tensor) -> Tensor:
    """CFNER's joint prediction: the log of half a word's own softmax and half its neighbours' mean.

    `neighbours` has logits by word, neighbour and tag.
    """
    mean = neighbours.log_softmax(dim=-1).logsumexp(dim=1) - math.log(neighbours.shape[1])
    return torch.logaddexp(own.log_softmax(dim=-1), mean) - math.log(2)
