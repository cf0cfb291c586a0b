"""The papers' families see a word as the last hidden state of its first piece."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cilner.model.family import Family
from cilner.model.windows import Indices, Window


class WordFamily(Family):
    @property
    def vector_width(self) -> int:
        return self.encoder.width

    def represent(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """The mean of each span's first and last word."""
        starts = np.cumsum([0, *count_words(windows)])
        ends = np.vstack([own + start for own, start in zip(spans, starts, strict=False)])
        return word_vectors(states, windows)[torch.from_numpy(ends).to(states.device)].mean(dim=1)


def count_words(windows: Sequence[Window]) -> list[int]:
    return [len(window.offsets) for window in windows]


def word_vectors(states: Tensor, windows: Sequence[Window]) -> Tensor:
    """A vector for each word, window after window."""
    firsts = [window.bounds[:-1] + row * states.shape[1] for row, window in enumerate(windows)]
    pieces = torch.from_numpy(np.concatenate(firsts)).to(states.device)
    return states.flatten(0, 1).index_select(0, pieces)


def affine(vectors: Tensor, maps: Tensor) -> Tensor:
    """Applies a stack of maps of any shape. The last number of each is its bias."""
    flat = maps.flatten(0, -2)
    mapped = functional.linear(vectors, flat[:, :-1], flat[:, -1])
    return torch.unflatten(mapped, -1, maps.shape[:-1])


def carry_over(old: Tensor, untrained: Tensor, kept: Sequence[int]) -> nn.Parameter:
    """The `untrained` rows, with the `kept` ones taken from the old."""
    rows = untrained.to(old.device)
    rows[list(kept)] = old.detach()[list(kept)]
    return nn.Parameter(rows)
