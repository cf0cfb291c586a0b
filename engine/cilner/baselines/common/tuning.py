"""The published methods' common set-up: a teacher, one budget and one set of learning rates.

They all deviate from their papers alike: only the top layers are tuned, dropout comes only before
the head, and the last weights are kept. docs/papers.md has the table.
"""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cilner.baselines.heads.prototypes import PrototypeHead
from cilner.baselines.heads.words import count_words, word_vectors
from cilner.model.family import TUNED_LAYERS
from cilner.train.examples import Example, windows_of
from cilner.train.schedule import Schedule, count_pieces
from cilner.train.trainer import Group, Trainer
from cilner.train.word_labels import WordLabels

# An update reads this many times the square root of its new text's size, in pieces.
READING = 400.0
LEAST_EPOCHS = 2.0
# Batches shrink until there are about this many, and grow to the papers' 16 sentences.
LEAST_STEPS = 200
BATCH_PIECES = (48, 512)
ENCODER_RATE = 1e-4
HEAD_RATE = 2e-3
DROPOUT = 0.1
CLIP = 1.0

Batches = Sequence[Sequence[Example]]
Reading = Iterable[tuple[Sequence[Example], Tensor]]
"""Batches of examples, each with its words' vectors, on the CPU."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A model as it was: its head, and the vectors that it gave to each example's words."""

    head: Any
    vectors: dict[Example, Tensor]

    def words(self, examples: Sequence[Example]) -> Tensor:
        """On the CPU."""
        return torch.cat([self.vectors[example] for example in examples]).float()

    def read(self, examples: Iterable[Example]) -> Reading:
        return (([example], self.words([example])) for example in examples)


def begin(trainer: Trainer[Any], *, distil: bool, also: Sequence[Example] = ()) -> Snapshot | None:
    """Reads the text once, and adds the new types' rows. It gives the teacher, if one is needed."""
    trainer.tune_encoder(True)
    examples, teacher = [*trainer.examples, *also], None
    if distil and trainer.kept:
        teacher = take_snapshot(trainer, examples, "Reading")
    else:
        list(trainer.read(examples, lambda part, states: None, "Reading"))
    trainer.model.head.open_rows(trainer.types, trainer.kept)
    return teacher


def take_snapshot(trainer: Trainer[Any], examples: Sequence[Example], stage: str) -> Snapshot:
    vectors: dict[Example, Tensor] = {}
    for part, words in read_words(trainer, examples, stage):
        vectors.update(zip(part, words.half().split(count_words(windows_of(part))), strict=True))
    return Snapshot(copy.deepcopy(trainer.model.head).requires_grad_(False), vectors)


def read_words(
    trainer: Trainer[Any], examples: Sequence[Example], stage: str | None = None
) -> Reading:
    return trainer.read(examples, lambda part, s: word_vectors(s, windows_of(part)).cpu(), stage)


def labels_of(examples: Iterable[Example]) -> WordLabels:
    return WordLabels(*map(np.concatenate, zip(*(own.words for own in examples), strict=True)))


def plan(trainer: Trainer[Any], share: float = 1.0, replayed: Sequence[Example] = ()) -> Batches:
    """Batches for a share of the budget. Replayed examples come once in each epoch."""
    size = count_pieces(trainer.new)
    pieces = max(READING * math.sqrt(size), LEAST_EPOCHS * size)
    batch = int(np.clip(pieces / LEAST_STEPS, *BATCH_PIECES))
    schedule = Schedule(batch, reading=READING, least_epochs=LEAST_EPOCHS, replay_share=1.0)
    effort = share * trainer.method.effort
    return schedule.plan(trainer.new, replayed or trainer.replayed, trainer.rng, effort)


def fit(
    trainer: Trainer[Any],
    batches: Batches,
    loss_of: Callable[[Sequence[Example]], Tensor],
    **options: Any,
) -> None:
    """Trains the head and the top layers. A projection for contrast learns at the layers' rate."""
    encoder, head = trainer.model.full_encoder(), trainer.model.head
    slow = head.projection.parameters() if isinstance(head, PrototypeHead) else ()
    tuned = dict.fromkeys([*(w for w in encoder.parameters() if w.requires_grad), *slow])
    # The rates are for three layers of width 768. Fewer or narrower ones need higher rates.
    narrowness, shallowness = 768 / encoder.width, TUNED_LAYERS / encoder.tuned_layers
    groups: list[Group] = [
        ([w for w in head.parameters() if w not in tuned], HEAD_RATE * narrowness**0.5),
        (tuned, min(ENCODER_RATE * narrowness * shallowness, HEAD_RATE)),
    ]
    trainer.fit(groups, batches, loss_of, is_mean=True, clip=CLIP, **options)
