"""What the accepted version thinks of a window, kept sparsely."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices


@dataclass(frozen=True, slots=True)
class Opinion:
    """The spans that a teacher rates highest, with its logit for each of its types.

    Every other span is taken to be no entity. A logit for every span and type would take
    gigabytes, and nearly all of them say the same.
    """

    spans: Indices
    logits: NDArray[np.float16]

    @classmethod
    def of(cls, spans: Indices, scores: NDArray[np.float32], keep: int) -> Self:
        best = np.sort(np.argsort(-scores.max(axis=1), kind="stable")[:keep])
        kept = scores[best].clip(1e-9, 0.9999)
        return cls(spans[best], np.log(kept / (1 - kept)).astype(np.float16))

    @property
    def scores(self) -> NDArray[np.float32]:
        return np.asarray(1 / (1 + np.exp(-self.logits.astype(np.float32).clip(-30, 30))))
