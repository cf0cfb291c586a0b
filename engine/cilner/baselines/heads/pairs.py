"""Paper 2's family: each type scores a span by a dot product of its first and last word."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cilner.baselines.heads.words import WordFamily, affine, carry_over, count_words, word_vectors
from cilner.model.family import UNTRAINED_LOGIT, spans_that_reach
from cilner.model.tagger import Found
from cilner.model.windows import Window

PAIR_WIDTH = 50


def rotate(vectors: Tensor) -> Tensor:
    """Rotary positions (paper 2, Eq. 4). The last two axes are the word and its coordinates."""
    words, width = vectors.shape[-2:]
    speeds = 10_000 ** (-torch.arange(0, width, 2, device=vectors.device) / width)
    angles = torch.arange(words, device=vectors.device)[:, None] * speeds
    cos, sin, even, odd = angles.cos(), angles.sin(), vectors[..., 0::2], vectors[..., 1::2]
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1).flatten(-2)


def pair_scores(firsts: Tensor, lasts: Tensor) -> Tensor:
    """[i, j] is the logit of the span from word i to word j (paper 2, Eq. 3)."""
    return firsts @ lasts.transpose(-1, -2) / math.sqrt(firsts.shape[-1])


class PairHead(nn.Module):
    """Two affine maps for each type: one for a span's first word, and one for its last."""

    def __init__(self, encoder_width: int, types: int, *, rotary: bool) -> None:
        super().__init__()
        self.rotary = rotary
        self.rows = nn.Parameter(torch.zeros(types, 2, PAIR_WIDTH, encoder_width + 1))

    def forward(self, words: Tensor, windows: Sequence[Window]) -> Tensor:
        """Logits by window, type, first word and last word."""
        mapped = affine(words, self.rows).split(count_words(windows))
        ends = pad_sequence(list(mapped), batch_first=True).permute(3, 0, 2, 1, 4)
        return pair_scores(*(rotate(ends) if self.rotary else ends))

    def open_rows(self, types: int, kept: Sequence[int]) -> None:
        """Makes room for so many types. All but the `kept` start untrained, and find nothing."""
        width = self.rows.shape[-1] - 1
        untrained = torch.empty(types, 2, PAIR_WIDTH, width + 1).uniform_(-1, 1) / math.sqrt(width)
        # Rotation hardly moves the last coordinate, so there two biases lower every span alike.
        bias = math.sqrt(-UNTRAINED_LOGIT * math.sqrt(PAIR_WIDTH))
        untrained[:, :, -1, -1] = torch.tensor([bias, -bias])
        self.rows = carry_over(self.rows, untrained, kept)


class PairModel(WordFamily):
    """Scores every span of a window, however long, for every type."""

    head: PairHead
    rotary = False

    @classmethod
    def make_head(
        cls, encoder_width: int, weights: Mapping[str, Tensor], **config: Any
    ) -> PairHead:
        return PairHead(encoder_width, len(weights.get("rows", ())), rotary=cls.rotary)

    def find(self, states: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
        return read_spans(self.head(word_vectors(states, windows), windows), windows, floors)


class RotaryPairModel(PairModel):
    rotary = True


def read_spans(logits: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
    """Each window's own spans that reach their floor, from what a `PairHead` gave."""
    spans = [window.spans(len(window.offsets)) for window in windows]
    owners = np.repeat(np.arange(len(spans)), [len(own) for own in spans])
    places = torch.from_numpy(np.column_stack([owners, np.vstack(spans)])).to(logits.device)
    scores = logits[places[:, 0], :, places[:, 1], places[:, 2]].sigmoid()
    return spans_that_reach(floors, scores, windows, spans)
