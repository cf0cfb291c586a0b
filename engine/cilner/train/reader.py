"""Runs the encoder over lessons, and never twice where once will do."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from cilner.model.devices import mixed_precision, pieces_a_batch
from cilner.model.family import Family
from cilner.model.windows import batch_by_length
from cilner.train.lessons import Lesson

# Each cache holds about 7,000 sentences. Past that, the frozen layers run again when needed.
CACHE_BYTES = 400_000_000


class Reader:
    def __init__(self, model: Family) -> None:
        self._model = model
        self._lower = _Cache()
        self._untuned = _Cache()

    def batches(self, lessons: Sequence[Lesson]) -> Iterator[list[Lesson]]:
        windows = [lesson.window for lesson in lessons]
        for batch in batch_by_length(windows, pieces_a_batch(self._model.device)):
            yield [lessons[index] for index in batch]

    @torch.no_grad()
    def read_first(self, lessons: Sequence[Lesson]) -> Tensor:
        """The last hidden states before any tuning. These, and the frozen layers', are kept."""
        windows = [lesson.window for lesson in lessons]
        with mixed_precision(self._model.device):
            lower = self._model.encoder.lower(windows)
            states = self._model.encoder.upper(windows, lower).float()
        self._lower.keep(lessons, lower)
        self._untuned.keep(lessons, states)
        return states

    def remembers(self, lesson: Lesson) -> bool:
        return lesson in self._untuned.states

    def recall(self, lessons: Sequence[Lesson]) -> Tensor:
        """What `read_first` gave, for lessons that it `remembers`."""
        return self._untuned.padded(lessons).to(self._model.device).float()

    def read(self, lessons: Sequence[Lesson], noise: float = 0.0) -> Tensor:
        """The last hidden states now. `noise` is dropout on what the tuned layers are given."""
        windows = [lesson.window for lesson in lessons]
        with mixed_precision(self._model.device):
            if all(lesson in self._lower.states for lesson in lessons):
                lower = self._lower.padded(lessons).to(self._model.device).float()
            else:
                lower = self._model.encoder.lower(windows)
            return self._model.encoder.upper(windows, functional.dropout(lower, noise)).float()


class _Cache:
    """Hidden states for as many lessons as fit, at half precision."""

    def __init__(self) -> None:
        self.states: dict[Lesson, Tensor] = {}
        self._free = CACHE_BYTES

    def keep(self, lessons: Sequence[Lesson], padded: Tensor) -> None:
        for lesson, states in zip(lessons, padded, strict=True):
            compact = states[: len(lesson.window.pieces)].to("cpu", torch.float16, copy=True)
            if compact.nbytes <= self._free and compact.isfinite().all():
                self._free -= compact.nbytes
                self.states[lesson] = compact

    def padded(self, lessons: Sequence[Lesson]) -> Tensor:
        return pad_sequence([self.states[lesson] for lesson in lessons], batch_first=True)
