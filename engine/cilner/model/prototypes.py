"""Paper 1's family: a word takes the class whose mean vector is nearest to its own."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cilner.model.tag_paths import IO
from cilner.model.windows import Indices
from cilner.model.word_tags import Path, TagHead, WordTagger
from cilner.model.word_vectors import ABSENT

PROJECTION_WIDTH = 128
# A word's score is a softmax of its cosines, at this share of the usual gap between two classes.
SCORE_TEMPERATURE = 0.1


def cosines(words: Tensor, prototypes: Tensor) -> Tensor:
    """For each word and class. A class whose prototype is zero has none, and is nearest to none."""
    similarity = functional.normalize(words, dim=1) @ functional.normalize(prototypes, dim=1).T
    return similarity.masked_fill(~prototypes.any(dim=1), ABSENT)


def nearest_class_mean(words: Tensor, prototypes: Tensor) -> tuple[Tensor, Tensor]:
    """Each word's class (paper 1, Eq. 13), and a score from 0 to 1 for it."""
    present = prototypes.any(dim=1)
    gaps = (1 - cosines(prototypes, prototypes)) * (present[:, None] & present)
    usual_gap = gaps.sum() / (present.sum() * (present.sum() - 1)).clamp(min=1)
    sharpened = cosines(words, prototypes) / (SCORE_TEMPERATURE * usual_gap.clamp(min=1e-4))
    scores, classes = sharpened.softmax(dim=1).max(dim=1)
    return classes, scores


class PrototypeHead(TagHead):
    """Only the prototypes predict. The classifier and the projection serve the next update."""

    scheme = IO
    prototypes: Tensor
    """One for each tag, O first."""

    def __init__(self, encoder_width: int, types: int) -> None:
        super().__init__(encoder_width, types)
        self.projection = nn.Sequential(
            nn.Linear(encoder_width, encoder_width),
            nn.ReLU(),
            nn.Linear(encoder_width, PROJECTION_WIDTH),
        )
        self.register_buffer("prototypes", torch.zeros(1 + types, encoder_width))

    def project(self, words: Tensor) -> Tensor:
        """The unit vectors that contrastive learning compares: z, in the paper."""
        return functional.normalize(self.projection(words), dim=1)

    def open_rows(self, types: int, kept: Sequence[int]) -> None:
        super().open_rows(types, kept)
        tags = [0, *(1 + row for row in kept)]
        prototypes = self.prototypes.new_zeros(1 + types, self.prototypes.shape[1])
        prototypes[tags] = self.prototypes[tags]
        self.prototypes = prototypes


class PrototypeModel(WordTagger):
    """It tags in IO, so neighbouring entities of one type come out as one."""

    head: PrototypeHead

    @classmethod
    def make_head(cls, encoder_width: int, weights: Mapping[str, Tensor] | None) -> PrototypeHead:
        return PrototypeHead(encoder_width, len(weights["rows"]) if weights else 0)

    def choose_tags(self, words: Tensor, cuts: Indices) -> Iterator[Path]:
        nearest = nearest_class_mean(words, self.head.prototypes)
        tags, scores = (np.split(values.cpu().numpy(), cuts) for values in nearest)
        return zip(tags, scores, strict=True)
