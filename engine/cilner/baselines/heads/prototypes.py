"""Paper 1's family: a word takes the class whose mean vector is nearest to its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from cilner.baselines.heads.tag_paths import IO
from cilner.baselines.heads.tags import Path, TagHead, WordTagger
from cilner.model.windows import Indices
from cilner.relabel.distance import cosines

PROJECTION_WIDTH = 128


@dataclass(frozen=True, slots=True)
class PrototypeConfig:
    score_temperature: float = 0.1
    """Of the softmax over a word's cosines, as a share of the mean distance between classes."""


def nearest_class_mean(
    words: Tensor, prototypes: Tensor, temperature: float
) -> tuple[Tensor, Tensor]:
    """Each word's class (paper 1, Eq. 13), and a score from 0 to 1 for it."""
    present = prototypes.any(dim=1)
    gaps = (1 - cosines(prototypes, prototypes)) * (present[:, None] & present)
    usual_gap = gaps.sum() / (present.sum() * (present.sum() - 1)).clamp(min=1)
    sharpened = cosines(words, prototypes) / (temperature * usual_gap.clamp(min=1e-4))
    scores, classes = sharpened.softmax(dim=1).max(dim=1)
    return classes, scores


class PrototypeHead(TagHead):
    """Only the prototypes predict. The classifier and the projection serve the next update."""

    scheme = IO
    prototypes: Tensor
    """One for each tag, O first."""

    def __init__(self, encoder_width: int, types: int, config: PrototypeConfig) -> None:
        super().__init__(encoder_width, types)
        self.config = config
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
    config_before_format_4 = asdict(PrototypeConfig(0.1))

    @classmethod
    def make_head(
        cls, encoder_width: int, weights: Mapping[str, Tensor], **config: Any
    ) -> PrototypeHead:
        return PrototypeHead(encoder_width, len(weights.get("rows", ())), PrototypeConfig(**config))

    def head_weights(self) -> dict[str, NDArray[Any]]:
        temperature = np.array([self.head.config.score_temperature], np.float32)
        return super().head_weights() | {"score_temperature": temperature}

    def choose_tags(self, words: Tensor, cuts: Indices) -> Iterator[Path]:
        nearest = nearest_class_mean(
            words, self.head.prototypes, self.head.config.score_temperature
        )
        tags, scores = (np.split(values.cpu().numpy(), cuts) for values in nearest)
        return zip(tags, scores, strict=True)
