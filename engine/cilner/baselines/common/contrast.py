"""Paper 1's contrastive learning over the words of a batch. Classes are IO tags, so 0 is O."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cilner.baselines.common.tagging import mean_over
from cilner.train.losses import supervised_contrast

TEMPERATURE = 0.1
# The authors' code divides the temperature by a "base temperature", and scales the loss by that.
SCALE = TEMPERATURE / 0.07


@dataclass(frozen=True, slots=True)
class Pairs:
    """For each anchor, the words that it is drawn to, and all that it is compared with."""

    positives: Tensor
    candidates: Tensor

    def __or__(self, other: "Pairs") -> "Pairs":
        return Pairs(self.positives | other.positives, self.candidates | other.candidates)


def pairs_by_class(classes: Tensor, anchors: Tensor, present: Tensor) -> Pairs:
    """An anchor is drawn to its class, away from every other word that is `present` (Eq. 2)."""
    candidates = _distinct(anchors & present, present)
    return Pairs(candidates & (classes[:, None] == classes), candidates)


def pairs_in_o(similarity: Tensor, outside: Tensor, entities: Tensor, threshold: float) -> Pairs:
    """An O word is drawn to the O words that are like it already, away from `entities` (Eq. 5)."""
    positives = _distinct(outside, outside) & (similarity.detach() > threshold)
    return Pairs(positives, positives | (outside[:, None] & entities))


def contrastive_loss(similarity: Tensor, pairs: Pairs) -> Tensor:
    """The mean of Eq. 1 over the anchors that have a positive (Eq. 6, for pairs in O)."""
    losses = supervised_contrast(similarity, pairs.positives, pairs.candidates, TEMPERATURE)
    return mean_over(pairs.positives.any(dim=1), losses)


def joint_loss(similarity: Tensor, kinds: list[Pairs], *, one_mean: bool = True) -> Tensor:
    """Eq. 7 adds a mean for each kind of anchor. The authors' code takes one mean, scaled."""
    if not one_mean:
        return torch.stack([contrastive_loss(similarity, pairs) for pairs in kinds]).sum()
    first, *others = kinds
    for pairs in others:
        first |= pairs
    return SCALE * contrastive_loss(similarity, first)


def _distinct(anchors: Tensor, words: Tensor) -> Tensor:
    return (anchors[:, None] & words).fill_diagonal_(False)
