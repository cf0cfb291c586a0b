"""Runs the encoder over lessons, and never twice where once will do."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.model.family import Family
from cilner.model.runtime.devices import pieces_a_batch
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.windows import Window, batch_by_length
from cilner.progress import Stage
from cilner.train.lessons import Lesson

# About 14,000 sentences for the default method. Past that, the encoder is asked again.
CACHE_BYTES = 1_400_000_000

Use = Callable[[Sequence[Lesson], Tensor], None]


class Reader:
    def __init__(self, model: Family) -> None:
        self._model = model
        self._lower = _Cache()
        self._last = _Cache()

    def batches(self, lessons: Sequence[Lesson]) -> Iterator[list[Lesson]]:
        windows = [lesson.window for lesson in lessons]
        for batch in batch_by_length(windows, pieces_a_batch(self._model.device)):
            yield [lessons[index] for index in batch]

    def read(self, lessons: Sequence[Lesson]) -> Tensor:
        """The states now, to tune the encoder through."""
        lower = self._remember(self._lower, lessons, self._model.encoder.lower)
        return self._model.encoder.upper([lesson.window for lesson in lessons], lower)

    def recall(self, lessons: Sequence[Lesson]) -> Tensor:
        """The states, for as long as the encoder is not tuned."""
        return self._remember(self._last, lessons, self._model.encoder.read)

    @torch.no_grad()
    def show(
        self,
        lessons: Sequence[Lesson],
        uses: Sequence[Use],
        stage: Stage,
    ) -> None:
        """Gives each batch of the lessons, with what `recall` has for it, to each of `uses`."""

        def show_part(part: Sequence[Lesson]) -> None:
            states = self.recall(part)
            for use in uses:
                use(part, states)

        for batch in self.batches(lessons):
            in_parts_that_fit(show_part, batch)
            stage.advance(len(batch))

    def _remember(
        self,
        cache: "_Cache",
        lessons: Sequence[Lesson],
        compute: Callable[[Sequence[Window]], Tensor],
    ) -> Tensor:
        if all(lesson in cache.states for lesson in lessons):
            return cache.padded(lessons).to(self._model.device).float()
        states = compute([lesson.window for lesson in lessons]).float()
        cache.keep(lessons, states)
        return states


class _Cache:
    """Hidden states for as many lessons as fit, at half precision."""

    def __init__(self) -> None:
        self.states: dict[Lesson, Tensor] = {}
        self._free = CACHE_BYTES

    def keep(self, lessons: Sequence[Lesson], padded: Tensor) -> None:
        for lesson, states in zip(lessons, padded, strict=True):
            compact = states[: len(lesson.window.pieces)].to("cpu", torch.float16, copy=True)
            fits = compact.nbytes <= self._free and lesson not in self.states
            if fits and compact.isfinite().all():
                self._free -= compact.nbytes
                self.states[lesson] = compact

    def padded(self, lessons: Sequence[Lesson]) -> Tensor:
        return pad_sequence([self.states[lesson] for lesson in lessons], batch_first=True)
