"""What the methods that tag words share. Logits have a line for each word, and a column a tag."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cilner.baselines.common.prototypes import save_prototypes
from cilner.baselines.common.tuning import DROPOUT, Batches, Snapshot, begin, fit, labels_of, plan
from cilner.baselines.heads.prototypes import PrototypeModel
from cilner.baselines.heads.words import count_words, word_vectors
from cilner.data import Span
from cilner.model.family import ABSENT
from cilner.model.windows import Flags
from cilner.train.examples import Example, windows_of
from cilner.train.task import Learnt
from cilner.train.trainer import Trainer


class WordBatch:
    """A batch's words as the student reads them, beside what people and the teacher say of them."""

    def __init__(
        self, trainer: Trainer[Any], examples: Sequence[Example], teacher: Snapshot | None
    ) -> None:
        self.trainer, self.examples, self.head = trainer, examples, trainer.model.head
        self.labels = labels = labels_of(examples)
        self.words = word_vectors(trainer.states(examples), windows_of(examples))
        self.tags = trainer.tensor(labels.tags(self.head.scheme))
        replayed = set(trainer.replayed)
        is_new = np.repeat([e not in replayed for e in examples], count_words(windows_of(examples)))
        self.taught = trainer.tensor(labels.marked & (is_new | ~trainer.inherited[labels.rows]))
        """Whether its tag is learnt from its mark. Old types' exemplars are left to the teacher."""
        self.is_old = self._by_tag(trainer.inherited, outside=True)
        """For each tag, whether the teacher is trusted on it."""
        self.teacher = None if teacher is None else self._overruled(self.ask(teacher))
        """Its logits, less the types that people ruled out or that are learnt afresh."""

    @cached_property
    def student(self) -> Tensor:
        return self.known(self.head(functional.dropout(self.words, DROPOUT)))

    def known(self, logits: Tensor) -> Tensor:
        """A new type that nobody checked a word for takes no part in that word's loss."""
        trainer, labels = self.trainer, self.labels
        unknown = ~trainer.inherited & trainer.tagged & ~labels.settled & ~labels.marked[:, None]
        return logits.masked_fill(self._like(logits, self._by_tag(unknown)), ABSENT)

    def ask(self, snapshot: Snapshot) -> Tensor:
        """An earlier model's logits, for all of the student's tags."""
        logits = snapshot.head(self.trainer.tensor(snapshot.words(self.examples)))
        return functional.pad(logits, (0, len(self.is_old) - logits.shape[-1]), value=ABSENT)

    def old_only(self, logits: Tensor) -> Tensor:
        return logits.masked_fill(~self.is_old, ABSENT)

    def _overruled(self, logits: Tensor) -> Tensor:
        others = self.labels.rows[:, None] != np.arange(self.trainer.types)
        ruled_out = (self.labels.settled & others) | ~self.trainer.inherited
        return overrule(logits, self._like(logits, self._by_tag(ruled_out)))

    def _by_tag(self, by_row: Flags, *, outside: bool = False) -> Tensor:
        first = np.full((*by_row.shape[:-1], 1), outside)
        return self.trainer.tensor(np.concatenate([first, by_row.repeat(self.head.scheme, -1)], -1))

    @staticmethod
    def _like(logits: Tensor, by_word: Tensor) -> Tensor:
        """AddNER's logits have an axis of heads between the words and the tags."""
        return by_word[:, None] if logits.ndim == 3 else by_word


Loss = Callable[[WordBatch], Tensor]


def train_tagger(trainer: Trainer[Any], loss: Loss) -> Learnt:
    """The whole update, for a method that is one loss."""
    fit_tagger(trainer, begin(trainer, distil=trainer.method.distil), plan(trainer), loss)
    return finish(trainer)


def fit_tagger(
    trainer: Trainer[Any], teacher: Snapshot | None, batches: Batches, loss: Loss, **options: Any
) -> None:
    fit(trainer, batches, lambda examples: loss(WordBatch(trainer, examples, teacher)), **options)


def finish(trainer: Trainer[Any], relabeled: Sequence[Sequence[Span]] = ()) -> Learnt:
    """A word tagger's best path is its answer, so its thresholds are 0."""
    if isinstance(trainer.model, PrototypeModel):
        save_prototypes(trainer)
    return Learnt([0.0] * trainer.types, relabeled, trainer.warnings)


def mean_over(chosen: Tensor, losses: Tensor) -> Tensor:
    """A mean over no words is 0."""
    return (losses * chosen).sum() / chosen.sum().clamp(min=1)


def cross_entropy(logits: Tensor, tags: Tensor) -> Tensor:
    return functional.cross_entropy(logits, tags, reduction="none")


def soft_cross_entropy(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """LwF's distillation."""
    targets = (teacher / temperature).softmax(dim=-1)
    return -(targets * (student / temperature).log_softmax(dim=-1)).sum(dim=-1)


def divergence(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """KL from the teacher's softmax to the student's. A tag that the teacher lacks is `ABSENT`."""
    entropy = soft_cross_entropy(teacher, teacher, temperature)
    return soft_cross_entropy(student, teacher, temperature) - entropy


def certain(tags: Tensor, count: int) -> Tensor:
    """The logits of a teacher that is sure of these tags."""
    return (tags[..., None] != torch.arange(count, device=tags.device)) * ABSENT


def overrule(teacher: Tensor, ruled_out: Tensor) -> Tensor:
    """Gives O the share of the tags that a person has ruled out."""
    taken = teacher.masked_fill(~ruled_out, ABSENT)[..., 1:]
    outside = torch.cat([teacher[..., :1], taken], dim=-1).logsumexp(dim=-1, keepdim=True)
    return torch.cat([outside, teacher.masked_fill(ruled_out, ABSENT)[..., 1:]], dim=-1)
