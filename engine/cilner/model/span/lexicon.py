"""How often people marked each phrase as each type, left it unmarked, or rejected it.

One phrase seldom has two types, but the head judges each mention by its context alone. The counts
multiply its odds. A phrase is kept as a checksum of its words in lower case, not as text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cilner.model.windows import Indices

Floats = NDArray[np.float32]
VERDICTS = MARKED, UNMARKED, REJECTED = range(3)
MOST_COUNT = np.iinfo(np.int16).max


@dataclass(frozen=True, slots=True)
class Lexicon:
    keys: Indices
    """The phrases' checksums, in sorted order."""
    counts: NDArray[np.int16]
    """[phrase, type, one of `VERDICTS`]"""

    @classmethod
    def empty(cls, types: int) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros((0, types, len(VERDICTS)), np.int16))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(arrays["lexicon.keys"], arrays["lexicon.counts"])

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"lexicon.keys": self.keys, "lexicon.counts": self.counts}

    def with_rows_added(self, count: int) -> "Lexicon":
        return Lexicon(self.keys, np.pad(self.counts, ((0, 0), (0, count), (0, 0))))

    def without_row(self, row: int) -> "Lexicon":
        counts = self.counts.copy()
        counts[:, row] = 0
        kept = counts.any(axis=(1, 2))
        return Lexicon(self.keys[kept], counts[kept])

    def merged(self, keys: Indices, counts: Indices) -> "Lexicon":
        """Keeps the larger of each two counts, as replayed text is counted again."""
        joined = np.union1d(self.keys, keys)
        larger = np.zeros((len(joined), *self.counts.shape[1:]), np.int16)
        larger[joined.searchsorted(self.keys)] = self.counts
        at = joined.searchsorted(keys)
        larger[at] = np.maximum(larger[at], counts.clip(max=MOST_COUNT))
        return Lexicon(joined, larger)

    def look_up(
        self, keys: Indices, gains: Sequence[float], implies: Floats
    ) -> tuple[Indices, Floats]:
        """Which of `keys` are known, and for each of those the factor on each type's odds.

        `gains` are those of `SpanConfig.lexicon`. A subtype also gets its parents' factors.
        """
        at = self.keys.searchsorted(keys)
        inside = np.flatnonzero(at < len(self.keys))
        known = inside[self.keys[at[inside]] == keys[inside]]
        *by_share, smoothing = gains
        counts = self.counts[at[known]].astype(np.float32)
        shares = counts / (counts.sum(axis=2, keepdims=True) + smoothing)
        return known, np.exp(shares @ np.array(by_share, np.float32) @ implies.T).astype(np.float32)


def multiply_odds(scores: Any, factors: Any) -> Any:
    """Arrays or tensors. What the types' `scores` leave of 1 is the chance of no entity."""
    nothing = (1 - scores.sum(1)).clip(min=1e-6)
    weighted = scores * factors
    return weighted / (weighted.sum(1) + nothing)[:, None]
