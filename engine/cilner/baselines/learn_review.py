"""Xia et al. 2022, "Learn and Review".

ExtendNER gives an intermediate model. The review distils it and the old one together, on the new
text and on text that a language model of each earlier step makes up.

Deviations: the review continues from the intermediate model, and a generator is a small LSTM.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from cilner.baselines import extendner
from cilner.baselines.common.tagging import WordBatch, finish, fit_tagger
from cilner.baselines.common.tuning import CLIP, LEAST_STEPS, Snapshot, begin, plan, take_snapshot
from cilner.baselines.heads.tags import TagModel
from cilner.data import Document, whole_text
from cilner.model.family import ABSENT
from cilner.model.transformer import serialise_weights
from cilner.model.windows import Indices
from cilner.train.examples import Example, windows_of
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer

# Of the budget for new text. Made-up text, as much again, is read beside it.
REVIEW_SHARE = 0.3
MOST_MADE_UP = 3000
GENERATOR_BATCH = 16
GENERATOR_RATE = 2e-2
WIDTH = 96
MOST_PIECES = 60
_BOUNDARY, _PADDING = 0, -100


def learn(trainer: Trainer[TagModel]) -> Learnt:
    reviews = "review" in trainer.method.parts and not trainer.inherited.all()
    made_up = _make_up(trainer) if reviews and trainer.kept else []
    teacher = begin(trainer, distil=True, also=made_up)
    fit_tagger(trainer, teacher, plan(trainer, 1 - REVIEW_SHARE if made_up else 1), extendner.loss)
    if made_up:
        loss = partial(_review, take_snapshot(trainer, [*trainer.new, *made_up], "Reading again"))
        fit_tagger(trainer, teacher, plan(trainer, REVIEW_SHARE, made_up), loss, stage="Reviewing")
    if reviews:
        trainer.model.generators = [*trainer.model.generators, _train_generator(trainer)]
    return finish(trainer)


def _make_up(trainer: Trainer[TagModel]) -> list[Example]:
    """As many sentences as the new text has, a like share from each earlier step."""
    model, examples = trainer.model, []
    # Marking them as checked lets the new tags learn there, from the intermediate model.
    fresh = [label for row, label in enumerate(trainer.task.labels) if not trainer.inherited[row]]
    for saved in model.generators:
        count = math.ceil(min(len(trainer.new), MOST_MADE_UP) / len(model.generators))
        for pieces in Generator.from_bytes(saved).to(model.device).sample(count):
            text = model.windower.tokenizer.decode(pieces)
            examples += trainer.make_examples(Document(text, checks=whole_text(text, fresh)))
    return examples


def _review(intermediate: Snapshot, batch: WordBatch) -> Tensor:
    assert batch.teacher is not None
    both = join_teachers(batch.teacher, batch.ask(intermediate), ~batch.is_old)
    return extendner.distil_unmarked(batch.student, batch.known(both), batch.tags, batch.taught)


def join_teachers(old: Tensor, intermediate: Tensor, is_new: Tensor) -> Tensor:
    """The intermediate model gives the new tags' shares, and the old one divides the rest."""
    shares = intermediate.log_softmax(dim=-1)
    rest = shares.masked_fill(is_new, ABSENT).logsumexp(dim=-1, keepdim=True)
    return torch.where(is_new, shares, rest + old.log_softmax(dim=-1))


def _train_generator(trainer: Trainer[TagModel]) -> bytes:
    sentences = [w.pieces[w.bounds[0] : w.bounds[-1]] for w in windows_of(trainer.new)]
    generator = Generator.for_text(sentences).to(trainer.model.device)
    steps = math.ceil(trainer.method.effort * max(LEAST_STEPS, len(sentences) / GENERATOR_BATCH))
    drawn = trainer.rng.integers(len(sentences), size=(steps, GENERATOR_BATCH))
    batches = [[sentences[index] for index in own] for own in drawn]
    groups = [(generator.parameters(), GENERATOR_RATE)]
    trainer.fit(
        groups, batches, generator.loss_of, "Training the generator", is_mean=True, clip=CLIP
    )
    return generator.to_bytes()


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
