"""What the families of model share: an encoder under a head, read in windows and saved in parts."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self, TypeVar

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import MODEL_MAPPING, PreTrainedModel

from cilner.data import Span
from cilner.model.encoder import Encoder
from cilner.model.hub import load_pretrained
from cilner.model.runtime.devices import choose_device, pieces_a_batch
from cilner.model.runtime.memory import in_parts_that_fit
from cilner.model.runtime.quick import QuickEncoder
from cilner.model.transformer import count_positions, restore, serialise_config, serialise_weights
from cilner.model.windows import Indices, Window, Windower, batch_by_length

TUNED_LAYERS = 3
FIRST_SPAN_LIMIT = 8
LAST_SPAN_LIMIT = 160

Found = tuple[int, int, int, float]
"""A span's start and end in its text, its row and its score."""
Result = TypeVar("Result")


class Family(nn.Module, ABC):
    """A `Scorer`. Its windows overlap enough to hold any span of up to `longest` words."""

    def __init__(self, encoder: Encoder, head: nn.Module, windower: Windower, longest: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.windower = windower
        self.longest = longest
        self._quick: QuickEncoder | None = None

    @classmethod
    def make_encoder(cls, transformer: PreTrainedModel) -> Encoder:
        """How a new model of the family reads a pretrained transformer."""
        return Encoder(transformer, TUNED_LAYERS)

    @classmethod
    @abstractmethod
    def make_head(cls, encoder_width: int, weights: Mapping[str, Tensor] | None) -> nn.Module:
        """A head of the right shape for these saved weights, or else one with no types."""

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
    def from_pretrained(cls, name: str) -> Self:
        """A model with no types yet."""
        transformer, tokenizer = load_pretrained(name)
        encoder = cls.make_encoder(transformer)
        windower = Windower(tokenizer.backend_tokenizer, count_positions(transformer))
        return cls(encoder, cls.make_head(encoder.width, None), windower, FIRST_SPAN_LIMIT)

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        settings = json.loads(parts["settings.json"])
        weights = safetensors.torch.load(parts["frozen.safetensors"])
        weights |= safetensors.torch.load(parts["tuned.safetensors"])
        transformer = restore(MODEL_MAPPING, parts["encoder.json"], weights)
        encoder = Encoder(transformer, settings["tuned_layers"], settings.get("depths", 1))
        head_weights = safetensors.torch.load(parts["head.safetensors"])
        head = cls.make_head(encoder.width, head_weights)
        head.load_state_dict(head_weights)
        tokenizer = Tokenizer.from_buffer(parts["tokenizer.json"])
        windower = Windower(tokenizer, settings["most_pieces"])
        return cls(encoder, head, windower, settings["longest"]).to(choose_device(device))

    def load_head(self, parts: Mapping[str, bytes]) -> None:
        """Takes the head of a model with the same types."""
        self.head.load_state_dict(safetensors.torch.load(parts["head.safetensors"]))

    def to_parts(self) -> dict[str, bytes]:
        settings = {
            "tuned_layers": self.encoder.tuned_layers,
            "depths": self.encoder.depths,
            "most_pieces": self.windower.most_pieces,
            "longest": self.longest,
        }
        return {
            "settings.json": json.dumps(settings).encode(),
            "encoder.json": serialise_config(self.encoder.transformer),
            "tokenizer.json": self.windower.tokenizer.to_str().encode(),
            "frozen.safetensors": serialise_weights(self.encoder.weights(tuned=False)),
            "tuned.safetensors": serialise_weights(self.encoder.weights(tuned=True)),
            "head.safetensors": serialise_weights(self.head.state_dict()),
        }

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    def only_predict(self) -> None:
        """Promises that the encoder will learn no more, so that it may be copied to run faster."""
        self._quick = QuickEncoder(self.encoder, self.windower)

    def cut(self, text: str) -> list[Window]:
        return self.windower.cut(text, self.longest)

    def allow_spans_of(self, words: int) -> None:
        """Raise the limit on a span's length, with room for one a little longer than any seen."""
        self.longest = max(self.longest, min(words + 2, LAST_SPAN_LIMIT))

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

    def _read(
        self, windows: Sequence[Window], use: Callable[[Tensor, Sequence[Window]], Result]
    ) -> Iterator[tuple[Sequence[Window], Result]]:
        """Batches of windows, each with what `use` makes of its states."""

        def read(part: Sequence[Window]) -> tuple[Sequence[Window], Result]:
            return part, use((self._quick or self.encoder.read)(part), part)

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
