"""Relabeling words by their distance to the exemplars of old types (Ma et al. 2023, paper 1).

Classes are IO tags: 0 is O, and 1 + r is row r. All vectors are the old model's.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cilner.model.family import ABSENT

BETA_FALL_A_STEP = 0.05
LEAST_BETA = 0.45


def cosines(words: Tensor, prototypes: Tensor) -> Tensor:
    """For each word and class. A class whose prototype is zero has none, and is nearest to none."""
    similarity = functional.normalize(words, dim=1) @ functional.normalize(prototypes, dim=1).T
    return similarity.masked_fill(~prototypes.any(dim=1), ABSENT)


def class_means(supports: Iterable[tuple[Tensor, Tensor]], classes: int, width: int) -> Tensor:
    """Prototypes (Eq. 8), from batches of vectors and their classes. An empty class gets zeros."""
    sums = torch.zeros(classes, width)
    for vectors, own in supports:
        sums.index_add_(0, own, functional.normalize(vectors, dim=1))
    return functional.normalize(sums, dim=1)


def betas(first: float, ages: Tensor) -> Tensor:
    """The share of its threshold that a word must reach, for types learnt so many steps ago."""
    return (first - BETA_FALL_A_STEP * ages).clamp(min=min(LEAST_BETA, first))


@dataclass(frozen=True, slots=True)
class Exemplars:
    vectors: Tensor
    classes: Tensor

    def least_cosine_to(self, prototypes: Tensor) -> Tensor:
        """For each class, that of its furthest exemplar (Eq. 9, before beta), or infinity."""
        own = cosines(self.vectors, prototypes).gather(1, self.classes[:, None])[:, 0]
        return self._by_class(own, self.classes, len(prototypes), "amin")

    def pair_cosine(self, classes: int, reduce: str) -> Tensor:
        """For each class, the "amin" (Eq. 11, before beta) or the "mean" over its pairs."""
        pairs = (self.classes[:, None] == self.classes).triu(diagonal=1)
        similarity = cosines(self.vectors, self.vectors)[pairs]
        return self._by_class(similarity, self.classes[pairs.nonzero()[:, 0]], classes, reduce)

    def nearest_to(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """For each word, its nearest exemplar's class and their cosine (Eq. 12)."""
        similarity, nearest = cosines(words, self.vectors).max(dim=1)
        return self.classes[nearest], similarity

    @staticmethod
    def _by_class(values: Tensor, own: Tensor, classes: int, reduce: str) -> Tensor:
        none = torch.full((classes,), torch.inf)
        return none.scatter_reduce(0, own, values, reduce, include_self=False)


def share_least(thresholds: Tensor) -> Tensor:
    """The paper's one threshold for all types, where its authors' code has one for each."""
    return thresholds.min().expand_as(thresholds)


def relabel(
    nearest_class: Tensor, proposed: Tensor, similarity: Tensor, thresholds: Tensor
) -> Tensor:
    """The proposed class where its threshold is passed (Eq. 10 and 12), and otherwise O.

    A word whose nearest prototype is O's stays O, as in the authors' code.
    """
    return proposed * ((nearest_class != 0) & (similarity > thresholds[proposed]))
