"""The span family: an encoder under a span head, with a profile of each type."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from cilner.model.encoder import Encoder
from cilner.model.family import Family, Found, spans_that_reach
from cilner.model.head import SpanHead, with_no_entity
from cilner.model.profiles import Profiles, describe_spans
from cilner.model.transformer import serialise_weights
from cilner.model.windows import Indices, Window, Windower

HEAD_WIDTH = 256
PROFILES = "profiles.safetensors"
# Nearly all spans are far under this. They keep their rows' scores, and so cost no more.
WORTH_A_PROFILE = 0.01


class SpanModel(Family):
    """Scores every span of up to `longest` words for every type."""

    family = "spans"
    head: SpanHead

    def __init__(self, encoder: Encoder, head: SpanHead, windower: Windower, longest: int) -> None:
        super().__init__(encoder, head, windower, longest)
        self.profiles = Profiles.empty(encoder.width, len(head.rows))
        self.exclusive = True
        """False in a model of format 1, whose rows were trained as separate sigmoids."""

    @classmethod
    def make_head(cls, encoder_width: int, weights: Mapping[str, Tensor] | None) -> SpanHead:
        types, width = weights["rows"].shape if weights else (0, HEAD_WIDTH)
        return SpanHead(encoder_width, width, types)

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        model = super().from_parts(parts, device)
        model.exclusive = PROFILES in parts
        if model.exclusive:
            model.profiles = Profiles(safetensors.torch.load(parts[PROFILES])).to(model.device)
        return model

    def to_parts(self) -> dict[str, bytes]:
        parts = super().to_parts()
        if self.exclusive:
            parts[PROFILES] = serialise_weights(self.profiles.state_dict())
        return parts

    @property
    def vector_width(self) -> int:
        return self.head.rows.shape[1]

    def add_rows(self, count: int) -> None:
        self.head.add_rows(count)
        self.profiles.add_rows(count)

    def reset_row(self, row: int) -> None:
        self.head.reset_row(row)
        self.profiles.forget(row)

    def represent(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        return self.head.represent(states, *_place(states, windows, spans))

    def describe(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        """The features that profiles are made of, for each of `spans`."""
        first, last, _ = _place(states, windows, spans)
        return describe_spans(states, first, last, _lengths(windows, states))

    def rate(self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]) -> Tensor:
        """For each of `spans` and each type, the chance that this is its narrowest type."""
        first, last, words = _place(states, windows, spans)
        logits = self.head.classify(self.head.represent(states, first, last, words))
        scores = (
            with_no_entity(logits).softmax(dim=1)[:, :-1] if self.exclusive else logits.sigmoid()
        )
        likely = (scores.sum(dim=1) >= WORTH_A_PROFILE).nonzero()[:, 0]
        features = describe_spans(states, first[likely], last[likely], _lengths(windows, states))
        return scores.index_copy(0, likely, self.profiles.rescore(scores[likely], features))

    def find(self, states: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
        spans = [window.spans(self.longest) for window in windows]
        scores = self.rate(states, windows, spans) @ self.profiles.implies
        return spans_that_reach(floors, scores, windows, spans)


def _place(states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]) -> Tensor:
    """Each span's first and last piece in the flattened `states`, and its number of words."""
    places = []
    for row, (window, (first, last)) in enumerate(zip(windows, (s.T for s in spans), strict=True)):
        bounds = window.bounds + row * states.shape[1]
        places.append(np.stack([bounds[first], bounds[last + 1] - 1, last - first + 1]))
    return torch.from_numpy(np.hstack(places)).to(states.device)


def _lengths(windows: Sequence[Window], states: Tensor) -> Tensor:
    return torch.tensor([len(window.pieces) for window in windows], device=states.device)
