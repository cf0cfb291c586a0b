"""How long an update trains, how fast, and in what order it reads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cilner.model.windows import batch_by_length
from cilner.train.examples import Example


@dataclass(frozen=True, slots=True)
class Schedule:
    batch_pieces: int = 400
    least_steps: int = 0
    """A small update's batches shrink, to a third at most, to make this many steps."""
    reading: float = 480.0
    """An update reads this many times the square root of its new text's size, in pieces."""
    least_epochs: float = 2.0
    replay_share: float = 0.8
    """Replayed pieces read for each new one."""
    tuning: float = 2 / 3
    """If the encoder is tuned: how much it reads, for each piece that the head read before."""
    head_rate: float = 2e-3
    row_rate: float = 1e-2
    """Higher than the rest of the head's, as a rare type's row gets few steps with a positive."""
    head_slowing: float = 0.4
    """The factor on those two rates while the encoder is tuned."""
    encoder_rate: float = 1.2e-4
    relabel_score: float = 0.7
    """A span's scores must add up to this for it to be taught as an entity."""
    distillation_weight: float = 1.0
    contrast_weight: float = 1.0
    contrast_temperature: float = 0.1

    def continued(self) -> "Schedule":
        """For a head that has old types, whose span boundaries the full rates would degrade."""
        return replace(self, head_rate=self.head_rate / 3, row_rate=self.row_rate / 2)

    def resumed(self) -> "Schedule":
        """For a warm start, whose head has already learnt most of the text."""
        return replace(
            self,
            reading=self.reading / 4,
            least_epochs=1,
            least_steps=0,
            head_rate=self.head_rate / 2,
            row_rate=self.row_rate / 2,
        )

    def plan(
        self,
        new: Sequence[Example],
        replayed: Sequence[Example],
        rng: np.random.Generator,
        effort: float = 1.0,
    ) -> list[list[Example]]:
        """Batches that mix new and replayed examples of like length.

        Small updates read their text many times, as a few epochs would be too few steps.
        """
        size = count_pieces(new)
        pieces = effort * max(self.reading * math.sqrt(size), self.least_epochs * size)
        replay = min(self.replay_share * pieces, count_pieces(replayed) * pieces / max(size, 1))
        timed = [*_spread(new, pieces, rng), *_spread(replayed, replay, rng)]
        stream = [example for _, example in sorted(timed, key=lambda pair: pair[0])]
        # Sorting a whole epoch by length would put an example beside its own copies.
        pool = max(min(64, len(new) + len(replayed)), 1)
        for_enough = (pieces + replay) / effort / self.least_steps if self.least_steps else math.inf
        budget = int(np.clip(for_enough, self.batch_pieces / 3, self.batch_pieces))
        batches = []
        for start in range(0, len(stream), pool):
            examples = stream[start : start + pool]
            groups = batch_by_length([example.window for example in examples], budget)
            batches += [[examples[i] for i in groups[g]] for g in rng.permutation(len(groups))]
        return batches


DEFAULT_SCHEDULE = Schedule(least_steps=70)


def count_pieces(examples: Sequence[Example]) -> int:
    return sum(len(example.window.pieces) for example in examples)


def rate_factor(step: int, steps: int) -> float:
    """A linear rise over the first tenth of the steps, then a linear fall to nothing."""
    return min((step + 1) / max(steps / 10, 1), (steps - step) / max(0.9 * steps, 1))


def _spread(
    examples: Sequence[Example], pieces: float, rng: np.random.Generator
) -> Iterator[tuple[float, Example]]:
    """Shuffled passes over the examples, each with the share of `pieces` read before it."""
    read = 0
    while examples and read < pieces:
        for index in rng.permutation(len(examples)):
            if read < pieces:
                yield read / pieces, examples[index]
                read += len(examples[index].window.pieces)
