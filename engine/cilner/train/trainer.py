"""The one trainer. It makes examples, runs the encoder over them, and takes optimiser steps.

A method is a function `learn(trainer)` that brings its weights, its batches and its loss.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cilner.data import Document, Span
from cilner.errors import NothingToLearnError
from cilner.model.bundle import Bundle
from cilner.model.encoder import Encoder
from cilner.model.family import Family
from cilner.model.runtime.devices import choose_device, needs_loss_scaling, pieces_a_batch
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.tagger import FAMILIES
from cilner.model.windows import Flags, batch_by_length
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.text.words import split_words
from cilner.train.examples import Example, make_examples, windows_of
from cilner.train.methods import Method
from cilner.train.schedule import rate_factor
from cilner.train.task import Learnt, Task

# About 14,000 sentences for the default method. Past that, the encoder is run again.
MOST_BYTES_OF_STATES = 1_400_000_000

Model = TypeVar("Model", bound=Family)
Item = TypeVar("Item")
Group = tuple[Iterable[nn.Parameter], float]
"""Some weights, and their highest learning rate."""
Origin = Bundle | str | Callable[[type[Family]], Family]
"""A version, an encoder's name, or a function that makes a model of the method's family."""


def load_model(method: Method, origin: Origin, device: str | None, seed: int) -> Family:
    """The model that an update starts from."""
    family: type[Family] = resolve_name(FAMILIES[method.family])
    chosen = choose_device(device)
    with _seeded(seed, chosen):
        if isinstance(origin, Bundle):
            model = family.from_parts(origin.parts, "cpu")
        else:
            model = family.from_pretrained(origin) if isinstance(origin, str) else origin(family)
    encoder = model.full_encoder()
    layers = int(method.values.get("tuned-layers", encoder.tuned_layers))
    if layers != encoder.tuned_layers:
        model.encoder = Encoder(encoder.transformer, layers, encoder.depths)
    return model.to(chosen)


def train(
    model: Family, task: Task, method: Method, seed: int, on_progress: OnProgress = ignore_progress
) -> Learnt:
    """Runs a method. It changes `model` in place, after taking what it needs of it as teacher."""
    learn: Callable[[Trainer[Any]], Learnt] = resolve_name(f"cilner.{method.module}:learn")
    with _seeded(seed, model.device):
        return learn(Trainer(model, task, method, seed, on_progress))


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    # With no `devices`, fork_rng starts CUDA, which raises if the driver is too old for torch.
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


class Trainer(Generic[Model]):
    def __init__(
        self, model: Model, task: Task, method: Method, seed: int, on_progress: OnProgress
    ) -> None:
        self.model, self.task, self.method, self.seed = model, task, method, seed
        self.rng = np.random.default_rng(seed % 2**63)
        self._on_progress = on_progress
        self.types = len(task.labels)
        self.kept = [r for r in range(len(task.thresholds)) if task.labels[r] not in task.relearn]
        self.inherited: Flags = np.isin(np.arange(self.types), self.kept)
        """For each row, whether the teacher is trusted on it. `kept` lists those rows."""
        self.teacher_longest = model.longest
        self.warnings = self._fit_span_limit()
        self.by_document = [self.make_examples(d, task.learnt.get(d.text, ())) for d in task.new]
        self.new = [example for examples in self.by_document for example in examples]
        self.replayed = [own for d in task.replayed for own in self.make_examples(d, d.spans)]
        if not self.new:
            self.new, self.replayed = self.replayed, []
        if not self.new:
            raise NothingToLearnError(
                "The newly marked text has no words. Import or mark some more."
            )
        self.tune_encoder(False)

    @property
    def examples(self) -> list[Example]:
        return [*self.new, *self.replayed]

    @cached_property
    def tagged(self) -> Flags:
        """For each row, whether any word that this update reads has its tag."""
        return np.isin(np.arange(self.types), np.concatenate([e.words.rows for e in self.examples]))

    def make_examples(self, document: Document, learnt: Collection[Span] = ()) -> list[Example]:
        task, windows = self.task, self.model.cut(document.text)
        row_of = {label: row for row, label in enumerate(task.labels) if label not in task.retired}
        return list(make_examples(document, windows, row_of, self.types, learnt))

    def tensor(self, array: NDArray[Any] | Tensor) -> Tensor:
        return torch.as_tensor(array).to(self.model.device)

    def tune_encoder(self, tuning: bool) -> None:
        """Sets whether gradients reach the top layers, and drops the states kept so far."""
        self.tuning = tuning
        self._states: dict[Example, Tensor] = {}
        self._free = MOST_BYTES_OF_STATES

    def states(self, examples: Sequence[Example]) -> Tensor:
        """The encoder's padded states. The part that training cannot change is computed once."""
        encoder, windows = self.model.full_encoder(), windows_of(examples)
        if all(example in self._states for example in examples):
            padded = pad_sequence([self._states[own] for own in examples], batch_first=True)
            fixed = self.tensor(padded).float()
        else:
            fixed = (encoder.lower if self.tuning else encoder.read)(windows).float()
            for example, states in zip(examples, fixed, strict=True):
                half = states[: len(example.window.pieces)].to("cpu", torch.float16, copy=True)
                fits = half.nbytes <= self._free and example not in self._states
                if fits and half.isfinite().all():
                    self._free -= half.nbytes
                    self._states[example] = half
        return encoder.upper(windows, fixed) if self.tuning else fixed

    def read(
        self,
        examples: Sequence[Example],
        use: Callable[[Sequence[Example], Tensor], Item],
        stage: str | None = None,
    ) -> Iterator[tuple[Sequence[Example], Item]]:
        """Batches of the examples, each with what `use` makes of its states, with no gradients."""

        @torch.no_grad()
        def read_part(part: Sequence[Example]) -> tuple[Sequence[Example], Item]:
            return part, use(part, self.states(part))

        progress = Stage(
            self._on_progress if stage else ignore_progress, stage or "", len(examples)
        )
        for batch in batch_by_length(windows_of(examples), pieces_a_batch(self.model.device)):
            yield from in_parts_that_fit(read_part, [examples[index] for index in batch])
            progress.advance(len(batch))

    def fit(
        self,
        groups: Iterable[Group],
        batches: Sequence[Sequence[Item]],
        loss_of: Callable[[Sequence[Item]], Tensor],
        stage: str = "Training",
        *,
        is_mean: bool = False,
        rate: Callable[[int, int], float] = rate_factor,
        weight_decay: float = 0.0,
        clip: float | None = None,
        after_step: Callable[[int], None] = lambda done: None,
    ) -> None:
        """Takes one AdamW step for each batch, and then tells `after_step` how many are done.

        A batch that memory cannot hold goes to `loss_of` in parts, whose losses are added up, or
        averaged if the loss `is_mean`. `rate(step, steps)` is the factor on the learning rates.
        """
        optimised: list[dict[str, Any]] = [{"params": [*own], "lr": top} for own, top in groups]
        weights = [weight for group in optimised for weight in group["params"]]
        device, progress = self.model.device, Stage(self._on_progress, stage, len(batches))
        optimiser = torch.optim.AdamW(
            optimised, betas=(0.9, 0.98), weight_decay=weight_decay, fused=device.type != "mps"
        )
        rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate(step, len(batches)))
        scaler = torch.GradScaler(enabled=needs_loss_scaling(device))

        def backward(part: Sequence[Item], whole: int) -> Tensor:
            loss = loss_of(part) * (len(part) / whole if is_mean else 1)
            scaler.scale(loss).backward()
            return loss.detach()

        for done, batch in enumerate(batches, 1):
            losses = in_parts_that_fit(
                partial(backward, whole=len(batch)), batch, optimiser.zero_grad
            )
            if clip is not None:
                scaler.unscale_(optimiser)
                nn.utils.clip_grad_norm_(weights, clip)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            rates.step()
            after_step(done)
            progress.advance(loss=sum(loss.item() for loss in losses))

    def _fit_span_limit(self) -> list[str]:
        """Makes room for the longest mark. It gives a warning if there is none to be had."""
        marks = ((d.text, s) for d in (*self.task.new, *self.task.replayed) for s in d.undisputed)
        lengths = [len(split_words(text[span.start : span.end])) for text, span in marks]
        self.model.allow_spans_of(max(lengths, default=0))
        if too_long := sum(length > self.model.longest for length in lengths):
            return [
                f"{too_long} marks are over {self.model.longest} words long, and were not learnt."
            ]
        return []
