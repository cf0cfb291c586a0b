"""Fits the head to the encoder's states, which are worked out once."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cilner.data import Span
from cilner.model.windows import Indices, Window, batch_by_length
from cilner.progress import OnProgress, Stage
from cilner.small.head import Head
from cilner.small.tagger import lay_out

PIECES_A_BATCH = 512
EPOCHS = 8
LEAST_STEPS = 200
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
WARM_UP = 0.05
EXAMPLES_TO_STANDARDISE = 200


@dataclass(frozen=True, slots=True)
class Example:
    window: Window
    states: NDArray[np.float16]
    spans: Indices
    targets: Mapping[tuple[int, int], float]
    """By the index of a span and of a type. All others are 0."""

    @classmethod
    def of(
        cls,
        window: Window,
        states: NDArray[np.float16],
        targets: Sequence[Span],
        labels: Sequence[str],
        longest: int,
    ) -> Self:
        spans = window.spans(longest)
        placed: dict[tuple[int, int], float] = {}
        for target in targets:
            words = window.words_touched(target.start, target.end)
            if words and words[0] in window.owned and len(words) <= longest:
                index = int(np.searchsorted(spans[:, 0], words[0])) + len(words) - 1
                key = index, labels.index(target.label)
                placed[key] = max(placed.get(key, 0), target.score or 0)
        return cls(window, states, spans, placed)


@torch.enable_grad()
def train_head(
    examples: Sequence[Example], longest: int, types: int, title: str, on_progress: OnProgress
) -> Head:
    """The same examples give the same head, and the caller's random state is left as it was."""
    batches = _batches(examples, random.Random(0))
    pieces = sum(len(example.states) for example in examples)
    steps = max(math.ceil(EPOCHS * pieces / PIECES_A_BATCH), LEAST_STEPS)
    stage = Stage(on_progress, title, steps)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        head = Head(_states(examples[:EXAMPLES_TO_STANDARDISE]), longest, types)
        optimiser = torch.optim.AdamW(
            head.parameters(), LEARNING_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
        )
        for batch in islice(batches, steps):
            loss = _loss(head, batch)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            stage.advance(loss=loss.item())
    return head.eval()


def _batches(examples: Sequence[Example], shuffler: random.Random) -> Iterator[list[Example]]:
    """Without end. A batch's windows have about the same length."""
    while True:
        shuffled = shuffler.sample(examples, len(examples))
        batches = batch_by_length([example.window for example in shuffled], PIECES_A_BATCH)
        shuffler.shuffle(batches)
        yield from ([shuffled[index] for index in batch] for batch in batches)


def _loss(head: Head, batch: Sequence[Example]) -> Tensor:
    layout = lay_out([each.window for each in batch], [each.spans for each in batch])
    logits = head(_states(batch), {name: torch.from_numpy(own) for name, own in layout.items()})
    targets, start = np.zeros(logits.shape, np.float32), 0
    for example in batch:
        for (span, column), target in example.targets.items():
            targets[start + span, column] = target
        start += len(example.spans)
    total = functional.binary_cross_entropy_with_logits(
        logits, torch.from_numpy(targets), reduction="sum"
    )
    return total / PIECES_A_BATCH


def _states(examples: Sequence[Example]) -> Tensor:
    return torch.from_numpy(np.vstack([example.states for example in examples])).float()
