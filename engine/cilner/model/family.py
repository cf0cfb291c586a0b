"""What the families of model share: an encoder under a head, read in windows and saved in parts."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn

from cilner.data import Span
from cilner.model.encoder import Encoder
from cilner.model.hub import load_pretrained
from cilner.model.packed_encoder import PackedEncoder
from cilner.model.runtime.devices import choose_device, pieces_a_batch
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.runtime.stack import Affine, Stack
from cilner.model.tagger import Found
from cilner.model.transformer import count_positions, serialise_weights
from cilner.model.windows import (
    Indices,
    Window,
    WindowConfig,
    Windower,
    batch_by_length,
    without_prefix_space,
)
from cilner.text.words import LONGEST_MARK

if TYPE_CHECKING:
    from transformers import PreTrainedModel

TUNED_LAYERS = 3
FIRST_SPAN_LIMIT = 8
# A logit that softmax and sigmoid turn into exactly 0. Unlike -inf, it makes no NaN on the way.
ABSENT = -1e4
# Far under any threshold, so that a new type finds nothing until it has been trained.
UNTRAINED_LOGIT = -7.0

Result = TypeVar("Result")


class Family(nn.Module, ABC):
    """A `Scorer`. Its windows overlap enough to hold any span of up to `longest` words."""

    head: Any
    """A module. If it has a `config`, that dataclass is saved with it."""
    config_before_format_4: ClassVar[Mapping[str, Any]] = {}

    def __init__(
        self, encoder: Encoder | PackedEncoder, head: nn.Module, windower: Windower, longest: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.windower = windower
        self.longest = longest

    @classmethod
    def make_encoder(cls, transformer: "PreTrainedModel") -> Encoder:
        """How a new model of the family reads a pretrained transformer."""
        return Encoder(transformer, TUNED_LAYERS)

    @classmethod
    @abstractmethod
    def make_head(
        cls, encoder_width: int, weights: Mapping[str, Tensor], **config: Any
    ) -> nn.Module:
        """A head of the right shape for these saved weights. With none, it has no types."""

    @property
    @abstractmethod
    def vector_width(self) -> int: ...

    @abstractmethod
    def represent(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """One vector for each of `spans` (first and last word), window after window."""

    @abstractmethod
    def find(self, states: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
        """For each window, those of its own spans that reach their row's floor."""

    @classmethod
    def window_config(cls, tokenizer: Tokenizer) -> WindowConfig:
        return WindowConfig()

    @classmethod
    def from_pretrained(cls, name: str) -> Self:
        transformer, tokenizer = load_pretrained(name)
        return cls.from_transformer(transformer, tokenizer.backend_tokenizer)

    @classmethod
    def from_transformer(cls, transformer: "PreTrainedModel", tokenizer: Tokenizer) -> Self:
        """A model with no types yet. It changes both arguments."""
        encoder, tokenizer = cls.make_encoder(transformer), without_prefix_space(tokenizer)
        windower = Windower(tokenizer, count_positions(transformer), cls.window_config(tokenizer))
        return cls(encoder, cls.make_head(encoder.width, {}), windower, FIRST_SPAN_LIMIT)

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        settings = json.loads(parts["settings.json"])
        windower = Windower.restore(parts["tokenizer.json"], settings)
        layers, depths = settings["tuned_layers"], settings.get("depths", 1)
        encoder = PackedEncoder.from_parts(parts, layers, depths, windower)
        model = cls.from_head_parts(encoder, settings, parts).to(choose_device(device))
        if model.device.type != "cpu":
            model.full_encoder()
        return model

    @classmethod
    def from_head_parts(
        cls, encoder: PackedEncoder, settings: Mapping[str, Any], parts: Mapping[str, bytes]
    ) -> Self:
        weights = safetensors.torch.load(parts["head.safetensors"])
        config = {**cls.config_before_format_4, **settings.get("head", {})}
        readable = encoder if encoder.can_read else encoder.restore()
        head = cls.make_head(readable.width, weights, **config)
        head.load_state_dict(weights)
        return cls(readable, head, encoder.windower, settings["longest"])

    def full_encoder(self) -> Encoder:
        """The encoder in the form that can learn, keep states and use a GPU, from now on."""
        if isinstance(self.encoder, PackedEncoder):
            self.encoder = self.encoder.restore().to(self.device)
        return self.encoder

    def load_head(self, parts: Mapping[str, bytes]) -> None:
        """Takes the head of a model with the same types."""
        self.head.load_state_dict(safetensors.torch.load(parts["head.safetensors"]))

    def to_parts(self) -> dict[str, bytes]:
        return {
            "settings.json": json.dumps(self.settings | self.windower.settings).encode(),
            "tokenizer.json": self.windower.tokenizer.to_str().encode(),
            **self.encoder.to_parts(),
            **self.head_parts(),
        }

    def head_parts(self) -> dict[str, bytes]:
        """All that was learnt on top of the encoder."""
        return {"head.safetensors": serialise_weights(self.head.state_dict())}

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "tuned_layers": self.encoder.tuned_layers,
            "depths": self.encoder.depths,
            "longest": self.longest,
            "head": asdict(self.head.config) if hasattr(self.head, "config") else {},
        }

    def to_stack(self) -> Stack[Affine] | None:
        return self.encoder.to_stack()

    def head_weights(self) -> dict[str, NDArray[Any]]:
        """What the family's `NumpyHead` is made from."""
        return {name: weight.numpy() for name, weight in self.head.state_dict().items()}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def keep_states_in(self, folder: Path) -> None:
        """Reads through a cache from now on, in the precision that updates use."""
        self.full_encoder().keep_states_in(folder)

    def cut(self, text: str) -> list[Window]:
        return self.windower.cut(text, self.longest)

    def allow_spans_of(self, words: int) -> None:
        """Raise the limit on a span's length, with room for one a little longer than any seen."""
        self.longest = max(self.longest, min(words + 2, LONGEST_MARK))

    @torch.inference_mode()
    def score(self, texts: Sequence[str], floors: Sequence[float]) -> list[list[Found]]:
        """For each text, the spans that reach their row's floor."""
        found: list[list[Found]] = [[] for _ in texts]
        owners = {window: index for index, text in enumerate(texts) for window in self.cut(text)}
        floor = torch.tensor(floors, device=self.device)
        for windows, by_window in self._read([*owners], lambda s, own: self.find(s, own, floor)):
            for window, spans in zip(windows, by_window, strict=True):
                found[owners[window]] += spans
        return found

    @torch.inference_mode()
    def embed(self, mentions: Sequence[tuple[str, Span]]) -> NDArray[np.float32]:
        """The shared representation of each span in its text. A blank span gets zeros."""
        cuts = {text: self.cut(text) for text in dict.fromkeys(text for text, _ in mentions)}
        placed: defaultdict[Window, dict[int, tuple[int, int]]] = defaultdict(dict)
        for index, (text, span) in enumerate(mentions):
            for window in cuts[text]:
                words = window.words_touched(span.start, span.end)
                if words and words[0] in window.owned:
                    placed[window][index] = words[0], words[-1]

        def represent(states: Tensor, windows: Sequence[Window]) -> Tensor:
            spans = [np.array([*placed[window].values()]) for window in windows]
            return self.represent(states, windows, spans).cpu()

        vectors = np.zeros((len(mentions), self.vector_width), dtype=np.float32)
        for windows, own in self._read([*placed], represent):
            vectors[[index for window in windows for index in placed[window]]] = own.numpy()
        return vectors

    def encode_words(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        """For each word, the mean of its pieces' last states."""
        cuts = [self.cut(text) for text in texts]
        windows, vectors = [window for cut in cuts for window in cut], {}
        for batch in batch_by_length(windows, pieces_a_batch(self.device)):
            own = [windows[index] for index in batch]
            states = self.encoder.read(own)[..., -self.encoder.width :]
            for window, pieces in zip(own, states.cpu().numpy(), strict=True):
                bounds = window.bounds[window.owned.start : window.owned.stop + 1]
                sums = np.add.reduceat(pieces[: bounds[-1]], bounds[:-1])
                vectors[window] = sums / np.diff(bounds)[:, None].astype(np.float32)
        empty = np.zeros((0, self.encoder.width), dtype=np.float32)
        return [np.vstack([empty, *(vectors[window] for window in cut)]) for cut in cuts]

    def count_pieces(self, word: str) -> int:
        return len(self.windower.tokenizer.encode(" " + word, add_special_tokens=False))

    def _read(
        self, windows: Sequence[Window], use: Callable[[Tensor, Sequence[Window]], Result]
    ) -> Iterator[tuple[Sequence[Window], Result]]:
        """Batches of windows, each with what `use` makes of its states."""

        def read(part: Sequence[Window]) -> tuple[Sequence[Window], Result]:
            return part, use(self.encoder.read(part).to(self.device), part)

        for batch in batch_by_length(windows, pieces_a_batch(self.device)):
            yield from in_parts_that_fit(read, [windows[index] for index in batch])


def spans_that_reach(
    floors: Tensor, scores: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
) -> list[list[Found]]:
    """`scores` has a line for each of `spans`, window after window, and a column for each row."""
    hits = scores >= floors
    at, rows = hits.nonzero().cpu().numpy().T
    owners = np.repeat(np.arange(len(windows)), [len(own) for own in spans])[at]
    offsets = np.vstack([w.characters(own) for w, own in zip(windows, spans, strict=True)])[at]
    found: list[list[Found]] = [[] for _ in windows]
    for owner, (start, end), row, score in zip(
        owners, offsets.tolist(), rows.tolist(), scores[hits].tolist(), strict=True
    ):
        found[owner].append((start, end, row, score))
    return found
