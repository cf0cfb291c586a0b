"""A batch of words as the student reads it, beside what people and the teacher say of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from cilner.model.word_vectors import ABSENT, count_words
from cilner.train.course import Course, Snapshot, windows_of, with_dropout
from cilner.train.lessons import Lesson
from cilner.train.word_facts import Flags
from cilner.train.words.losses import overrule

# A word tagger's best path is its answer, so no entity is held back for a low score.
NO_THRESHOLD = 0.0


class WordBatch:
    """Its tensors have a line for each word, and are on the model's device."""

    def __init__(self, course: Course[Any], lessons: Sequence[Lesson]) -> None:
        self._course, self._lessons = course, lessons
        self._scheme: int = course.model.head.scheme
        self.facts = facts = course.facts(lessons)
        self.words = course.read(lessons)
        self.tags = course.tensor(facts.tags(self._scheme))
        replayed = set(course.replayed)
        is_new = np.repeat([o not in replayed for o in lessons], count_words(windows_of(lessons)))
        self.taught = course.tensor(facts.marked & (is_new | ~course.inherited[facts.rows]))
        """Whether its tag is learnt from its mark. Old types' exemplars are left to the teacher."""
        self.is_old = self._by_tag(course.inherited, outside=True)
        """For each tag, whether the teacher is trusted on it."""

    def student(self) -> Tensor:
        return self.known(self._course.model.head(with_dropout(self.words)))

    def known(self, logits: Tensor) -> Tensor:
        """A new type that nobody checked a word for takes no part in that word's loss."""
        course, facts = self._course, self.facts
        unknown = ~course.inherited & course.marked & ~facts.settled & ~facts.marked[:, None]
        return logits.masked_fill(self._like(logits, self._by_tag(unknown)), ABSENT)

    def ask(self, snapshot: Snapshot) -> Tensor:
        """An earlier model's logits, for all of the student's tags."""
        logits = snapshot.head(self._course.tensor(snapshot.words(self._lessons)))
        return functional.pad(logits, (0, len(self.is_old) - logits.shape[-1]), value=ABSENT)

    def teacher(self, snapshot: Snapshot) -> Tensor:
        """What `ask` gives, less the types that people ruled out or that are learnt afresh."""
        facts, logits = self.facts, self.ask(snapshot)
        others = facts.rows[:, None] != np.arange(self._course.types)
        ruled_out = (facts.settled & others) | ~self._course.inherited
        return overrule(logits, self._like(logits, self._by_tag(ruled_out)))

    def old_only(self, logits: Tensor) -> Tensor:
        return logits.masked_fill(~self.is_old, ABSENT)

    def _by_tag(self, by_row: Flags, *, outside: bool = False) -> Tensor:
        first = np.full((*by_row.shape[:-1], 1), outside)
        return self._course.tensor(np.concatenate([first, by_row.repeat(self._scheme, -1)], -1))

    @staticmethod
    def _like(logits: Tensor, by_word: Tensor) -> Tensor:
        """AddNER's logits have an axis of heads between the words and the tags."""
        return by_word[:, None] if logits.ndim == 3 else by_word
