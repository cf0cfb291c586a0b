"""A small language model of one step's text, which Learn and Review keeps in place of that text."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from cilner.model.transformer import serialise_weights
from cilner.model.windows import Indices

WIDTH = 96
MOST_PIECES = 60
_BOUNDARY, _PADDING = 0, -100


class Generator(nn.Module):
    """An LSTM over the word pieces that its text had. Token 0 both begins and ends a sentence."""

    pieces: Tensor
    """The encoder's id for each token after the first, in rising order."""

    def __init__(self, pieces: Tensor) -> None:
        super().__init__()
        self.register_buffer("pieces", pieces)
        self.embedding = nn.Embedding(1 + len(pieces), WIDTH)
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.output = nn.Linear(WIDTH, 1 + len(pieces))

    @classmethod
    def for_text(cls, sentences: Sequence[Indices]) -> Self:
        return cls(torch.from_numpy(np.unique(np.concatenate(sentences))))

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        weights = safetensors.torch.load(saved)
        generator = cls(weights["pieces"])
        generator.load_state_dict(weights)
        return generator

    def to_bytes(self) -> bytes:
        # On CUDA an LSTM's weights are views of one tensor, which safetensors would refuse.
        return serialise_weights({name: w.clone() for name, w in self.state_dict().items()})

    def loss_of(self, sentences: Sequence[Indices]) -> Tensor:
        """The mean cross-entropy of each next token."""
        device = self.pieces.device
        padded = pad_sequence([torch.tensor([*own, -1]) for own in sentences], True, _PADDING)
        pieces = padded.to(device)
        tokens = torch.where(pieces >= 0, 1 + torch.searchsorted(self.pieces, pieces), _BOUNDARY)
        states, _ = self.lstm(self.embedding(functional.pad(tokens, (1, -1), value=_BOUNDARY)))
        targets = tokens.masked_fill(pieces == _PADDING, _PADDING)
        return functional.cross_entropy(
            self.output(states).flatten(0, 1), targets.flatten(), ignore_index=_PADDING
        )

    @torch.no_grad()
    def sample(self, count: int) -> list[list[int]]:
        """Sentences, as the encoder's piece ids."""
        tokens, state = [self.pieces.new_full((count, 1), _BOUNDARY)], None
        for _ in range(MOST_PIECES):
            output, state = self.lstm(self.embedding(tokens[-1]), state)
            tokens.append(self.output(output[:, 0]).softmax(dim=1).multinomial(1))
        ids = self.pieces.tolist()
        drawn = ([*own, _BOUNDARY] for own in torch.cat(tokens[1:], dim=1).tolist())
        return [[ids[token - 1] for token in own[: own.index(_BOUNDARY)]] for own in drawn]
