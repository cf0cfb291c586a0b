"""The span family: an encoder under a span head, with the types' profiles and a lexicon."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.decoders import ByteLevel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cilner.model.encoder import Encoder, keep_layers
from cilner.model.family import Family, spans_that_reach
from cilner.model.packed_encoder import PackedEncoder
from cilner.model.runtime.precision import half_precision
from cilner.model.runtime.stack import LAYOUTS
from cilner.model.span.head import Pieces, SpanConfig, SpanHead, with_no_entity
from cilner.model.span.lexicon import Lexicon, multiply_odds
from cilner.model.span.profiles import StreamingLDA, describe_spans
from cilner.model.tagger import Found
from cilner.model.transformer import serialise_weights
from cilner.model.windows import Indices, Window, WindowConfig, Windower

if TYPE_CHECKING:
    from transformers import PreTrainedModel

HEAD_WIDTH = 256
# The top layers specialise in masked-word prediction, and tell entity types apart less well.
# A third of them are dropped, but this many are always kept.
LEAST_LAYERS = 5
LAYERS_BETWEEN_DEPTHS = 2
PROFILES = "profiles.safetensors"
LEXICON = "lexicon.safetensors"
# Few enough for their vectors to stay in a CPU's cache.
SPANS_AT_ONCE = 512


class SpanModel(Family):
    """Scores every span of up to `longest` words for every type."""

    family = "spans"
    head: SpanHead
    config_before_format_4 = asdict(
        SpanConfig((1, 2, 3, 4, 5, 6, 8, 12, 20), 8.0, 16, 1 / 6, 0.01, (6.0, -2.0, -9.0, 0.5))
    )

    def __init__(
        self, encoder: Encoder | PackedEncoder, head: SpanHead, windower: Windower, longest: int
    ) -> None:
        super().__init__(encoder, head, windower, longest)
        self.profiles = StreamingLDA.empty(encoder.width, len(head.rows))
        self.lexicon = Lexicon.empty(len(head.rows))
        self.exclusive = True
        """False in a model of format 1, whose rows were trained as separate sigmoids."""

    @classmethod
    def make_encoder(cls, transformer: "PreTrainedModel") -> Encoder:
        # In other architectures the states between layers may not be normalised.
        if transformer.config.model_type not in LAYOUTS:
            return super().make_encoder(transformer)
        layers = transformer.config.num_hidden_layers
        keep_layers(transformer, min(max(layers - layers // 3, LEAST_LAYERS), layers))
        return Encoder(transformer, LAYERS_BETWEEN_DEPTHS, depths=2)

    @classmethod
    def window_config(cls, tokenizer: Tokenizer) -> WindowConfig:
        # RoBERTa's pretraining had no text that starts with a space, and it reads such a first
        # word poorly. After a full stop, the word has the same pieces and states as anywhere.
        return WindowConfig(lead_in="." if isinstance(tokenizer.decoder, ByteLevel) else "")

    @classmethod
    def make_head(
        cls, encoder_width: int, weights: Mapping[str, Tensor], **config: Any
    ) -> SpanHead:
        types, width = weights["rows"].shape if weights else (0, HEAD_WIDTH)
        return SpanHead(encoder_width, width, types, SpanConfig(**config))

    @classmethod
    def from_head_parts(
        cls, encoder: PackedEncoder, settings: Mapping[str, Any], parts: Mapping[str, bytes]
    ) -> Self:
        model = super().from_head_parts(encoder, settings, parts)
        model.exclusive = PROFILES in parts
        if model.exclusive:
            model.profiles = StreamingLDA(safetensors.torch.load(parts[PROFILES]))
        if LEXICON in parts:
            model.lexicon = Lexicon.from_arrays(safetensors.numpy.load(parts[LEXICON]))
        return model

    def head_parts(self) -> dict[str, bytes]:
        parts = super().head_parts()
        if self.exclusive:
            parts[PROFILES] = serialise_weights(self.profiles.state_dict())
        if len(self.lexicon.keys):
            parts[LEXICON] = safetensors.numpy.save(self.lexicon.to_arrays())
        return parts

    def head_weights(self) -> dict[str, NDArray[Any]]:
        weights, config, lda = super().head_weights(), self.head.config, self.profiles.state_dict()
        # The means and the scatter serve only later updates.
        weights |= {
            f"profiles.{n}": lda[n].numpy() for n in ("counts", "weights", "offsets", "implies")
        }
        # Standardising is linear, so it folds into the projection and the shapes' embeddings.
        project = weights["project.weight"] = weights["project.weight"] * weights.pop("scale")
        weights["shapes"] = config.shape_gain * weights["shapes"] - project @ weights.pop("centre")
        weights |= self.lexicon.to_arrays()
        constants = {
            "row_weight": lda["row_weight"].item(),
            "depths": self.encoder.depths,
            "exclusive": self.exclusive,
            "length_buckets": config.length_buckets,
            "lexicon.gains": config.lexicon,
            "neighbour_share": config.neighbour_share,
            "surrounding_pieces": config.surrounding_pieces,
            "worth_a_profile": config.least_rescored,
        }
        return weights | {name: np.array(x, np.float32, ndmin=1) for name, x in constants.items()}

    @property
    def vector_width(self) -> int:
        return self.head.rows.shape[1]

    def add_rows(self, count: int) -> None:
        self.head.add_rows(count)
        self.profiles.add_rows(count)
        self.lexicon = self.lexicon.with_rows_added(count)

    def reset_row(self, row: int) -> None:
        self.head.reset_row(row)
        self.forget_marks(row)

    def forget_marks(self, row: int) -> None:
        self.profiles.forget(row)
        self.lexicon = self.lexicon.without_row(row)

    def represent(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        return self.head.represent(self._prepare(states, windows), *_place(states, windows, spans))

    def describe(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """The LDA's features, for each of `spans`."""
        first, last, _ = _place(states, windows, spans)
        return self._describe(states, windows, first, last)

    def score_spans(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """For each of `spans` and each type, the chance that this is its narrowest type."""
        scores = self.score_in_context(states, windows, spans)
        keys = np.concatenate([w.phrase_keys(own) for w, own in zip(windows, spans, strict=True)])
        found = self.lexicon.look_up(
            keys, self.head.config.lexicon, self.profiles.implies.cpu().numpy()
        )
        known, factors = (torch.from_numpy(own).to(scores.device) for own in found)
        return scores.index_put((known,), multiply_odds(scores[known], factors))

    def score_in_context(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """As `score_spans`, but as if no phrase had been seen before."""
        first, last, _ = places = _place(states, windows, spans)
        pieces = self._prepare(states, windows)
        parts = places.split(SPANS_AT_ONCE, dim=1) if states.is_cpu else [places]
        logits = torch.cat([self.head.classify(self.head.represent(pieces, *p)) for p in parts])
        scores = (
            with_no_entity(logits).softmax(dim=1)[:, :-1] if self.exclusive else logits.sigmoid()
        )
        likely = (scores.sum(dim=1) >= self.head.config.least_rescored).nonzero()[:, 0]
        features = self._describe(states, windows, first[likely], last[likely])
        # Not `index_copy`, which has no kernel for MPS before torch 2.8.
        return scores.index_put((likely,), self.profiles.rescore(scores[likely], features))

    def find(self, states: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
        spans = [window.spans(self.longest) for window in windows]
        scores = self.score_spans(states, windows, spans) @ self.profiles.implies
        return spans_that_reach(floors, scores, windows, spans)

    def _prepare(self, states: Tensor, windows: Sequence[Window]) -> Pieces:
        shapes = pad_sequence([torch.from_numpy(w.shapes) for w in windows], batch_first=True)
        with half_precision(states.device, self.encoder.width):
            return self.head.prepare(states, shapes.to(states.device))

    def _describe(
        self, states: Tensor, windows: Sequence[Window], first: Tensor, last: Tensor
    ) -> Tensor:
        """From the last depth alone, which tells types apart best."""
        lengths = torch.tensor([len(window.pieces) for window in windows], device=states.device)
        return describe_spans(
            states[..., -self.encoder.width :], first, last, lengths, self.head.config
        )


def _place(states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]) -> Tensor:
    """Each span's first and last piece in the flattened `states`, and its number of words."""
    places = []
    for row, (window, (first, last)) in enumerate(zip(windows, (s.T for s in spans), strict=True)):
        bounds = window.bounds + row * states.shape[1]
        places.append(np.stack([bounds[first], bounds[last + 1] - 1, last - first + 1]))
    return torch.from_numpy(np.hstack(places)).to(states.device)
