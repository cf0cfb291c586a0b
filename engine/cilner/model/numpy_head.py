"""A family's head in numpy, which a fast export runs on the encoder's output, with no torch.

An export is checked against its source, so such a head cannot differ from its original unnoticed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cilner.model.tagger import Found
from cilner.model.windows import Indices, Window

Floats = NDArray[np.float32]
Weights = dict[str, Floats]
Linear = tuple[Floats, Floats]


@dataclass(frozen=True)
class NumpyHead(ABC):
    weights: Weights
    floors: Floats
    longest: int

    @staticmethod
    @abstractmethod
    def split(saved: Weights) -> tuple[Linear | None, Weights]:
        """From `Family.head_weights`: a layer for the network to apply, and `weights`."""

    @abstractmethod
    def find(self, outputs: Floats, window: Window) -> list[Found]: ...

    def _reaching(self, scores: Floats, spans: Indices, window: Window) -> list[Found]:
        return reaching(self.floors, scores, spans, window)


def reaching(floors: Floats, scores: Floats, spans: Indices, window: Window) -> list[Found]:
    """`scores` has a line for each of the window's `spans`, and a column for each floor."""
    at, rows = (scores >= floors).nonzero()
    starts, ends = window.characters(spans[at]).T.tolist()
    return list(zip(starts, ends, rows.tolist(), scores[at, rows].tolist(), strict=True))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
