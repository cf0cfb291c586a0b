"""The losses, as pure functions of tensors.

Equations are numbered as in Ma et al. 2023, "Learning 'O' Helps for Learning More" (paper 1).
"""

import torch
from torch import Tensor
from torch.nn import functional

from cilner.model.family import ABSENT

NO_TYPE = -1


def partial_label_loss(logits: Tensor, possible: Tensor) -> Tensor:
    """For each span, -log of the probability that it is one of the `possible` columns."""
    return -_log_chance(logits.softmax(dim=1), possible)


def open_distillation_loss(
    logits: Tensor, possible: Tensor, teacher: Tensor, untaught: Tensor
) -> Tensor:
    """For each span, the cross-entropy from the teacher, among the `possible` columns.

    `teacher` has all columns but the last. What it leaves of 1 is its "none of my types", which
    each `untaught` column satisfies by its weight there. So it cannot rule a new type out.
    """
    chances = logits.softmax(dim=1)
    taught = (teacher * logits.log_softmax(dim=1)[:, :-1]).sum(dim=1)
    left = (1 - teacher.sum(dim=1)) * _log_chance(chances, untaught)
    return _log_chance(chances, possible) - taught - left


def _log_chance(chances: Tensor, chosen: Tensor) -> Tensor:
    """Several times as quick as a masked logsumexp, most of whose terms underflow."""
    return ((chances * chosen).sum(dim=1) + 1e-30).log()


def entity_threshold(similarity: Tensor, labels: Tensor) -> Tensor:
    """How alike two unmarked spans must be to count as one hidden type (paper 1, Eq. 3-4).

    It is the median, over types, of the mean similarity between two entities of that type.
    With no such pair it is infinite.
    """
    means = []
    for label in labels[labels != NO_TYPE].unique():
        within = similarity[labels == label][:, labels == label]
        if (count := len(within)) > 1:
            means.append((within.sum() - within.trace()) / (count * (count - 1)))
    return torch.stack(means).median() if means else similarity.new_tensor(torch.inf)


def supervised_contrast(
    similarity: Tensor, positives: Tensor, candidates: Tensor, temperature: float
) -> Tensor:
    """For each anchor, its term of paper 1's Eq. 1. An anchor with no positive gets 0."""
    log_shares = (similarity / temperature).masked_fill(~candidates, ABSENT).log_softmax(dim=1)
    return -log_shares.masked_fill(~positives, 0).sum(dim=1) / positives.sum(dim=1).clamp(min=1)


def o_contrastive_loss(vectors: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Entity-aware contrastive loss, as a mean over anchors (paper 1, Eq. 2 and 4-7).

    An entity is drawn to its type, away from all else. An unmarked span (`NO_TYPE`) is drawn to
    the unmarked spans that are already like it, away from entities, and ignores the rest of "O".
    """
    unit = functional.normalize(vectors, dim=1)
    similarity = unit @ unit.T
    is_entity = labels != NO_TYPE
    others = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    alike = similarity.detach() > entity_threshold(similarity.detach(), labels)
    positives = (labels[:, None] == labels) & others & (is_entity[:, None] | alike)
    candidates = others & (is_entity[:, None] | is_entity | positives)

    by_anchor = supervised_contrast(similarity, positives, candidates, temperature)
    return by_anchor.sum() / positives.any(dim=1).sum().clamp(min=1)
