"""SpanKL: Zhang and Chen 2023, "A Neural Span-Based Continual Named Entity Recognition Model".

Each type scores a span by a dot product of two maps of its first and last word. New types learn by
binary cross-entropy, and old ones by Bernoulli distillation. Equations are numbered as in paper 2,
which builds on this. Logits and masks are by window, type, first word and last word.

Deviations: a new type starts at a logit of about -7, an old type's maps are frozen unless people
said something of it in this text, and decoding is cilner's own.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cilner.baselines.common.tuning import DROPOUT, Snapshot, begin, fit, plan
from cilner.baselines.heads.pairs import PairModel
from cilner.baselines.heads.words import count_words, word_vectors
from cilner.model.family import ABSENT
from cilner.train.examples import Example, windows_of
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer

WEIGHT_DECAY = 0.01


def learn(trainer: Trainer[PairModel]) -> Learnt:
    return fit_pairs(trainer, begin(trainer, distil=trainer.method.distil), PairBatch.loss)


def fit_pairs(
    trainer: Trainer[PairModel],
    teacher: Snapshot | None,
    loss: Callable[["PairBatch"], Tensor],
    after_step: Callable[[int], None] = lambda done: None,
) -> Learnt:
    # Distillation's gradient on an old type's maps is small and mostly dropout's noise, but Adam
    # scales it up to full steps, which erase the type.
    said = np.vstack([lines for e in trainer.new for lines in (e.marks, e.rejected, e.checks)])
    frozen = trainer.tensor(np.setdiff1d(trainer.kept, said[:, 2]).astype(np.int64))
    rows = trainer.model.head.rows.detach()
    saved = rows[frozen]

    def restore_frozen(done: int) -> None:
        rows[frozen] = saved
        after_step(done)

    fit(
        trainer,
        plan(trainer),
        lambda examples: loss(PairBatch(trainer, examples, teacher)),
        rate=cosine_rate,
        weight_decay=WEIGHT_DECAY,
        after_step=restore_frozen,
    )
    return Learnt([float(trainer.method.values["threshold"])] * trainer.types, (), trainer.warnings)


class PairBatch:
    """Both terms of the loss are sums over spans, and then means over types and over sentences."""

    def __init__(
        self, trainer: Trainer[PairModel], examples: Sequence[Example], teacher: Snapshot | None
    ) -> None:
        values, self.windows = trainer.method.values, windows_of(examples)
        self.temperature, self.weight = float(values["temperature"]), float(values["distil-weight"])
        self.words = word_vectors(trainer.states(examples), self.windows)
        gold, others, distilled = _make_masks(trainer, examples)
        logits = trainer.model.head(functional.dropout(self.words, DROPOUT), self.windows)
        by_type = SPAN_LOSSES[str(values["span-loss"])](logits, gold, others)
        types_taught = (gold | others).flatten(2).any(dim=2).sum(dim=1)
        self.span_loss: Tensor = (by_type.sum(dim=1) / types_taught.clamp(min=1)).mean()
        self._terms = len(trainer.kept) * len(examples)
        if teacher:
            self.teacher = teacher.head(trainer.tensor(teacher.words(examples)), self.windows)
            old = self.teacher.shape[1]
            self.student, self.distilled = logits[:, :old], distilled[:, :old]
        self._distils = teacher is not None

    def loss(self) -> Tensor:
        """Eq. 9."""
        if not self._distils:
            return self.span_loss
        return self.span_loss + self.weight * self.distillation(self.temperature)

    def distillation(self, temperature: float) -> Tensor:
        return (
            distillation_loss(self.student, self.teacher, self.distilled, temperature) / self._terms
        )


def _make_masks(
    trainer: Trainer[PairModel], examples: Sequence[Example]
) -> tuple[Tensor, Tensor, Tensor]:
    """Masks of the gold spans, of those known to be no entity, and of the rest, for old types.

    Only small arrays cross to the device. The masks are made there.
    """
    counts = count_words(windows_of(examples))
    size = max(counts)
    # For each first word, the word past the last that a span may end on: at all, and as checked.
    ends = np.zeros((len(examples), 1, size), dtype=np.int64)
    checked_ends = np.zeros((len(examples), trainer.types, size), dtype=np.int64)
    for index, (example, count) in enumerate(zip(examples, counts, strict=True)):
        ends[index, :, example.window.owned.start : example.window.owned.stop] = count
        stops = np.where(example.words.checked.T, count, np.arange(count))
        checked_ends[index, :, :count] = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]

    last = torch.arange(size, device=trainer.model.device)
    spans = (last[:, None] <= last) & (last < trainer.tensor(ends)[..., None])
    checked = last < trainer.tensor(checked_ends)[..., None]

    def mask_of(by_example: Sequence[np.ndarray]) -> Tensor:
        owners = np.repeat(np.arange(len(examples)), [len(lines) for lines in by_example])
        owner, first, end, row = trainer.tensor(np.column_stack([owners, np.vstack(by_example)])).T
        mask = torch.zeros_like(checked)
        mask[owner, row, first, end] = True
        return mask

    rejected = mask_of([example.rejected for example in examples])
    gold = spans & mask_of([example.marks for example in examples]) & ~rejected
    known = gold | (spans & (checked | rejected))
    inherited = trainer.tensor(trainer.inherited)[:, None, None]
    return gold, known & ~gold, spans & inherited & ~known


def distillation_loss(
    student: Tensor, teacher: Tensor, weights: Tensor, temperature: float
) -> Tensor:
    """The Bernoulli KL divergence from teacher to student, summed (Eq. 7-8).

    It is scaled by the temperature squared, so that the gradient's size does not depend on it.
    """
    student, teacher = student / temperature, teacher / temperature
    yes = teacher.sigmoid() * (functional.logsigmoid(teacher) - functional.logsigmoid(student))
    no = (-teacher).sigmoid() * (functional.logsigmoid(-teacher) - functional.logsigmoid(-student))
    return temperature**2 * (weights * (yes + no)).sum()


def global_pointer_loss(logits: Tensor, gold: Tensor, others: Tensor) -> Tensor:
    """log(1 + sum of e^-s over gold spans) + log(1 + sum of e^s over others): what Eq. 6 cites."""
    return _log_one_plus_sum_exp(-logits, gold) + _log_one_plus_sum_exp(logits, others)


def printed_loss(logits: Tensor, gold: Tensor, others: Tensor) -> Tensor:
    """Eq. 5-6 as printed, with both sums under one logarithm."""
    return _log_one_plus_sum_exp(torch.where(gold, -logits, logits), gold | others)


def binary_loss(logits: Tensor, gold: Tensor, others: Tensor) -> Tensor:
    """SpanKL's binary cross-entropy."""
    by_span = functional.softplus(torch.where(gold, -logits, logits))
    return (by_span * (gold | others)).sum(dim=(-2, -1))


SPAN_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "globalpointer": global_pointer_loss,
    "printed": printed_loss,
    "bce": binary_loss,
}


def _log_one_plus_sum_exp(values: Tensor, chosen: Tensor) -> Tensor:
    return functional.pad(values.masked_fill(~chosen, ABSENT).flatten(-2), (0, 1)).logsumexp(dim=-1)


def cosine_rate(step: int, steps: int) -> float:
    """A linear rise over the first tenth of the steps, then half a cosine down to nothing."""
    rise = max(steps / 10, 1)
    fallen = max(step - rise, 0) / max(steps - rise, 1)
    return min((step + 1) / rise, (1 + math.cos(math.pi * fallen)) / 2)
