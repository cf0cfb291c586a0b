"""The span family: an encoder under a span head."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.model.family import Family, Found, spans_that_reach
from cilner.model.head import SpanHead
from cilner.model.windows import Indices, Window

HEAD_WIDTH = 256


class SpanModel(Family):
    """Scores every span of up to `longest` words for every type."""

    family = "spans"
    head: SpanHead

    @classmethod
    def make_head(cls, encoder_width: int, weights: Mapping[str, Tensor] | None) -> SpanHead:
        types, width = weights["rows"].shape if weights else (0, HEAD_WIDTH)
        return SpanHead(encoder_width, width, types)

    @property
    def vector_width(self) -> int:
        return self.head.rows.shape[1]

    def represent(
        self, states: Tensor, windows: Sequence[Window], spans: Sequence[Indices]
    ) -> Tensor:
        places = []
        for row, (window, (first, last)) in enumerate(
            zip(windows, (s.T for s in spans), strict=True)
        ):
            bounds = window.bounds + row * states.shape[1]
            places.append(np.stack([bounds[first], bounds[last + 1] - 1, last - first + 1]))
        return self.head.represent(states, *torch.from_numpy(np.hstack(places)).to(self.device))

    def find(self, states: Tensor, windows: Sequence[Window], floors: Tensor) -> list[list[Found]]:
        spans = [window.spans(self.longest) for window in windows]
        scores = self.head.classify(self.represent(states, windows, spans)).sigmoid()
        return spans_that_reach(floors, scores, windows, spans)
