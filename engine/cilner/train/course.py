"""What the papers' methods share in an update: lessons, a teacher, a budget and learning rates."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from cilner.data import Document, Span
from cilner.errors import NothingToLearnError
from cilner.model.family import TUNED_LAYERS
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.windows import Window
from cilner.model.word_vectors import WordFamily, count_words, word_vectors
from cilner.progress import OnProgress, Stage
from cilner.train.lessons import Lesson, fit_span_limit, make_lessons
from cilner.train.loop import Group, train
from cilner.train.methods import Method
from cilner.train.reader import Reader
from cilner.train.schedule import Schedule, count_pieces
from cilner.train.start import Learner
from cilner.train.task import Learnt, Task
from cilner.train.word_facts import WordFacts, read_facts

Model = TypeVar("Model", bound=WordFamily)
Batches = Sequence[Sequence[Lesson]]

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


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A model as it was: its head, and the vectors that it gave to each lesson's words."""

    head: Any
    vectors: dict[Lesson, Tensor]

    def words(self, lessons: Sequence[Lesson]) -> Tensor:
        """On the CPU."""
        return torch.cat([self.vectors[lesson] for lesson in lessons]).float()


class Course(Generic[Model]):
    def __init__(
        self, model: Model, task: Task, method: Method, seed: int, on_progress: OnProgress
    ) -> None:
        self.model, self.task, self.method, self.on_progress = model, task, method, on_progress
        self.rng = np.random.default_rng(seed % 2**63)
        self.warnings = fit_span_limit(model, [*task.new, *task.replayed])
        self.reader = Reader(model)
        self._facts: dict[Lesson, WordFacts] = {}
        self.by_document = [self.make_lessons(document) for document in task.new]
        self.new = [lesson for lessons in self.by_document for lesson in lessons]
        self.replayed = [lesson for d in task.replayed for lesson in self.make_lessons(d)]
        if not self.new:
            raise NothingToLearnError(
                "The newly marked text has no words. Import or mark some more."
            )
        self.types = len(task.labels)
        self.kept = [r for r in range(len(task.thresholds)) if task.labels[r] not in task.relearn]
        self.inherited = np.isin(np.arange(self.types), self.kept)
        """For each row, whether the teacher is trusted on it."""
        self.marked = np.isin(np.arange(self.types), self.facts(self.lessons).rows)
        """For each row, whether this update reads any mark of it."""

    @property
    def lessons(self) -> list[Lesson]:
        return [*self.new, *self.replayed]

    def make_lessons(self, document: Document) -> list[Lesson]:
        labels = self.task.labels
        row_of = {label: row for row, label in enumerate(labels) if label not in self.task.retired}
        lessons = list(make_lessons(document, self.model.cut(document.text), row_of))
        facts = read_facts(document, windows_of(lessons), row_of, len(labels))
        self._facts.update(zip(lessons, facts, strict=True))
        return lessons

    def facts(self, lessons: Iterable[Lesson]) -> WordFacts:
        return WordFacts.join(self._facts[lesson] for lesson in lessons)

    def tensor(self, array: NDArray[Any] | Tensor) -> Tensor:
        return torch.as_tensor(array).to(self.model.device)

    def begin(self, *, consults: bool, also: Sequence[Lesson] = ()) -> Snapshot | None:
        """Reads the text once, and opens the new types' rows. It gives the teacher, if any."""
        read = self._survey([*self.lessons, *also], self.reader.read, "Reading")
        teacher = None
        if consults and self.kept:
            teacher = self._snapshot(read)
        else:
            for _ in read:
                pass
        head: Any = self.model.head
        head.open_rows(self.types, self.kept)
        return teacher

    def snapshot(self, lessons: Sequence[Lesson], stage: str) -> Snapshot:
        return self._snapshot(self.survey(lessons, stage))

    def survey(
        self, lessons: Sequence[Lesson], stage: str | None = None
    ) -> Iterator[tuple[Sequence[Lesson], Tensor]]:
        """Batches of the lessons, each with its words' vectors as they are now, on the CPU."""
        return self._survey(lessons, self.reader.read, stage)

    def read(self, lessons: Sequence[Lesson]) -> Tensor:
        """The words' vectors, to learn from."""
        return word_vectors(self.reader.read(lessons), windows_of(lessons))

    def plan(self, share: float = 1.0, replayed: Sequence[Lesson] | None = None) -> Batches:
        """Batches for a share of the budget. Replayed lessons come once in each epoch."""
        size = count_pieces(self.new)
        pieces = max(READING * math.sqrt(size), LEAST_EPOCHS * size)
        schedule = Schedule(
            batch_pieces=int(np.clip(pieces / LEAST_STEPS, *BATCH_PIECES)),
            reading=READING,
            least_epochs=LEAST_EPOCHS,
            replay_share=1.0,
        )
        beside = self.replayed if replayed is None else replayed
        return schedule.plan(self.new, beside, self.rng, share * self.method.effort)

    def fit(
        self,
        batches: Batches,
        loss_of: Callable[[Sequence[Lesson]], Tensor],
        *,
        stage: str = "Training",
        slow: Iterable[nn.Parameter] = (),
        **options: Any,
    ) -> None:
        """Trains the head and the top layers. The head's `slow` weights learn at their rate."""
        encoder = self.model.encoder
        tuned = dict.fromkeys([*(w for w in encoder.parameters() if w.requires_grad), *slow])
        # Narrow encoders, and fewer tuned layers, bear and need higher rates.
        narrowness, shallowness = 768 / encoder.width, TUNED_LAYERS / encoder.tuned_layers
        groups: list[Group] = [
            (
                [w for w in self.model.head.parameters() if w not in tuned],
                HEAD_RATE * narrowness**0.5,
            ),
            (tuned, min(ENCODER_RATE * narrowness * shallowness, HEAD_RATE)),
        ]
        progress = Stage(self.on_progress, stage, len(batches))
        train(groups, batches, loss_of, progress, is_mean=True, clip=CLIP, **options)

    def finish(self, threshold: float, relabeled: Sequence[Sequence[Span]] = ()) -> Learnt:
        found = relabeled or [()] * len(self.by_document)
        return Learnt([threshold] * self.types, found, self.warnings)

    def _snapshot(self, read: Iterable[tuple[Sequence[Lesson], Tensor]]) -> Snapshot:
        vectors: dict[Lesson, Tensor] = {}
        for lessons, words in read:
            by_lesson = words.half().split(count_words(windows_of(lessons)))
            vectors.update(zip(lessons, by_lesson, strict=True))
        return Snapshot(copy.deepcopy(self.model.head).requires_grad_(False), vectors)

    def _survey(
        self,
        lessons: Sequence[Lesson],
        read: Callable[[Sequence[Lesson]], Tensor],
        name: str | None,
    ) -> Iterator[tuple[Sequence[Lesson], Tensor]]:
        @torch.no_grad()
        def words_of(part: Sequence[Lesson]) -> tuple[Sequence[Lesson], Tensor]:
            return part, word_vectors(read(part), windows_of(part)).cpu()

        stage = Stage(self.on_progress, name, len(lessons)) if name else None
        for batch in self.reader.batches(lessons):
            yield from in_parts_that_fit(words_of, batch)
            if stage:
                stage.advance(len(batch))


def learner(teach: Callable[[Course[Model]], Learnt]) -> Learner:
    """Makes a `Learner` of a function that is given its course, under the update's seed."""

    def learn(model: Any, task: Task, method: Method, seed: int, on_progress: OnProgress) -> Learnt:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            return teach(Course(model, task, method, seed, on_progress))

    return learn


def windows_of(lessons: Iterable[Lesson]) -> list[Window]:
    return [lesson.window for lesson in lessons]


def with_dropout(words: Tensor) -> Tensor:
    return functional.dropout(words, DROPOUT)
