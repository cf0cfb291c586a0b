"""The span family: an encoder under a span head."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn

from cilner.data import Span
from cilner.model.devices import choose_device, mixed_precision, pieces_a_batch
from cilner.model.encoder import Encoder
from cilner.model.head import SpanHead
from cilner.model.hub import load_pretrained
from cilner.model.transformer import count_positions, serialise_config, serialise_weights
from cilner.model.windows import Indices, Window, Windower, batch_by_length

TUNED_LAYERS = 3
HEAD_WIDTH = 256
FIRST_SPAN_LIMIT = 8
LAST_SPAN_LIMIT = 160


class SpanModel(nn.Module):
    """Scores every span of up to `longest` words for every type."""

    family = "spans"

    def __init__(self, encoder: Encoder, head: SpanHead, windower: Windower, longest: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.windower = windower
        self.longest = longest

    @classmethod
    def from_pretrained(cls, name: str) -> Self:
        """A model with no types yet."""
        transformer, tokenizer = load_pretrained(name)
        encoder = Encoder(transformer, TUNED_LAYERS)
        windower = Windower(tokenizer.backend_tokenizer, count_positions(transformer))
        return cls(encoder, SpanHead(encoder.width, HEAD_WIDTH, 0), windower, FIRST_SPAN_LIMIT)

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        settings = json.loads(parts["settings.json"])
        weights = safetensors.torch.load(parts["frozen.safetensors"])
        weights |= safetensors.torch.load(parts["tuned.safetensors"])
        encoder = Encoder.restore(parts["encoder.json"], weights, settings["tuned_layers"])
        head_weights = safetensors.torch.load(parts["head.safetensors"])
        types, width = head_weights["rows"].shape
        head = SpanHead(encoder.width, width, types)
        head.load_state_dict(head_weights)
        tokenizer = Tokenizer.from_buffer(parts["tokenizer.json"])
        windower = Windower(tokenizer, settings["most_pieces"])
        return cls(encoder, head, windower, settings["longest"]).to(choose_device(device))

    def to_parts(self) -> dict[str, bytes]:
        settings = {
            "tuned_layers": self.encoder.tuned_layers,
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
        return self.head.rows.device

    def cut(self, text: str) -> list[Window]:
        return self.windower.cut(text, self.longest)

    def allow_spans_of(self, words: int) -> None:
        """Raise the limit on a span's length, with room for one a little longer than any seen."""
        self.longest = max(self.longest, min(words + 2, LAST_SPAN_LIMIT))

    def represent(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """One vector for each of `spans` (first and last word), window after window."""
        places = []
        for row, (window, (first, last)) in enumerate(
            zip(windows, (s.T for s in spans), strict=True)
        ):
            bounds = window.bounds + row * states.shape[1]
            places.append(np.stack([bounds[first], bounds[last + 1] - 1, last - first + 1]))
        return self.head.represent(states, *torch.from_numpy(np.hstack(places)).to(self.device))

    @torch.inference_mode()
    def score(
        self, texts: Sequence[str], floors: Sequence[float]
    ) -> list[list[tuple[int, int, int, float]]]:
        """For each text, the start, end, row and score of the spans that reach their floor."""
        found: list[list[tuple[int, int, int, float]]] = [[] for _ in texts]
        cuts = [(index, window) for index, text in enumerate(texts) for window in self.cut(text)]
        floor = torch.tensor(floors, device=self.device)
        for batch, states in self._encode([window for _, window in cuts]):
            windows = [cuts[i][1] for i in batch]
            spans = [window.spans(self.longest) for window in windows]
            scores = self.head.classify(self.represent(states, windows, spans)).sigmoid()
            hits = scores >= floor
            at, rows = hits.nonzero().cpu().numpy().T
            owners = np.repeat([cuts[i][0] for i in batch], [len(s) for s in spans])[at]
            offsets = np.vstack([w.characters(s) for w, s in zip(windows, spans, strict=True)])[at]
            for owner, (start, end), row, score in zip(
                owners, offsets.tolist(), rows.tolist(), scores[hits].tolist(), strict=True
            ):
                found[owner].append((start, end, row, score))
        return found

    @torch.inference_mode()
    def embed(self, mentions: Sequence[tuple[str, Span]]) -> NDArray[np.float32]:
        """The shared representation of each span in its text. A blank span gets zeros."""
        cuts = {text: self.cut(text) for text in dict.fromkeys(text for text, _ in mentions)}
        placed: defaultdict[Window, dict[int, tuple[int, int]]] = defaultdict(dict)
        for index, (text, span) in enumerate(mentions):
            for window in cuts[text]:
                if (words := window.words_touched(span.start, span.end)) and words[
                    0
                ] in window.owned:
                    placed[window][index] = words[0], words[-1]
        windows = list(placed)
        vectors = np.zeros((len(mentions), self.head.rows.shape[1]), dtype=np.float32)
        for batch, states in self._encode(windows):
            own = [windows[i] for i in batch]
            spans = [np.array([*placed[window].values()]) for window in own]
            indices = [index for window in own for index in placed[window]]
            vectors[indices] = self.represent(states, own, spans).cpu().numpy()
        return vectors

    def _encode(self, windows: Sequence[Window]) -> Iterator[tuple[list[int], Tensor]]:
        for batch in batch_by_length(windows, pieces_a_batch(self.device)):
            with mixed_precision(self.device):
                states = self.encoder([windows[i] for i in batch])
            yield batch, states.float()
