"""What the accepted version thinks of a window, kept sparsely."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices

Scores = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Opinion:
    """The spans that a teacher rates highest, with its score for each of its types.

    Every other span is taken to be no entity. A score for every span and type would take
    gigabytes, and nearly all of them say the same.
    """

    spans: Indices
    scores: Scores

    @classmethod
    def of(cls, spans: Indices, scores: Scores, keep: int) -> Self:
        best = np.sort(np.argsort(-scores.sum(axis=1), kind="stable")[:keep])
        return cls(spans[best], scores[best])


def among(scores: Scores, open_: NDArray[np.bool_]) -> Scores:
    """Each span's probabilities, given that it is of no type but the `open_` ones, if any."""
    # A teacher that was sure and wrong says little about what else the span may be.
    nothing = (1 - scores.sum(axis=1, keepdims=True)).clip(min=0.01)
    left = scores * open_
    return np.asarray(left / (left.sum(axis=1, keepdims=True) + nothing), dtype=np.float32)
