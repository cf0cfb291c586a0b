"""The student as `Tagger` loads it: two ONNX graphs, the encoder and the head."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from cilner.data import Span
from cilner.errors import ModelError
from cilner.fast.runtime import NO_SHORTCUTS, Network, open_graph
from cilner.model.numpy_head import Floats, reaching
from cilner.model.tagger import Found
from cilner.model.windows import Indices, Window, Windower

FORMAT = 1
"""Of the parts below, and of the graphs' inputs."""
_SETTINGS, _TOKENIZER = "small-settings.json", "small-tokenizer.json"
_ENCODER, _HEAD = "small-encoder.onnx", "small-head.onnx"


class SmallScorer:
    """Scores every span of up to `longest` words for every type."""

    family = "small"

    def __init__(self, encoder: Network, head: bytes, windower: Windower, longest: int) -> None:
        self._encoder, self._head, self._windower, self._longest = encoder, head, windower, longest
        self._session = open_graph(head)

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        """It runs on the CPU, whatever the `device`."""
        settings = json.loads(parts[_SETTINGS])
        if settings["format"] > FORMAT:
            raise ModelError(
                "This small export was written by a newer cilner. Upgrade cilner to use it."
            )
        windower = Windower.restore(parts[_TOKENIZER], settings)
        encoder = Network(parts[_ENCODER], NO_SHORTCUTS)
        return cls(encoder, parts[_HEAD], windower, settings["longest"])

    def to_parts(self) -> dict[str, bytes]:
        settings = {"format": FORMAT, "longest": self._longest, **self._windower.settings}
        return {
            _SETTINGS: json.dumps(settings).encode(),
            _TOKENIZER: self._windower.tokenizer.to_str().encode(),
            _ENCODER: self._encoder.graph,
            _HEAD: self._head,
        }

    def score(self, texts: Sequence[str], floors: Sequence[float]) -> list[list[Found]]:
        floor = np.array(floors, np.float32)

        def find(states: Floats, windows: Sequence[Window]) -> list[list[Found]]:
            spans = [window.spans(self._longest) for window in windows]
            (scores,) = self._session.run(None, {"states": states, **lay_out(windows, spans)})
            by_window = np.split(scores, np.cumsum([len(own) for own in spans[:-1]], dtype=int))
            return [*map(partial(reaching, floor), by_window, spans, windows)]

        cuts = [self._windower.cut(text, self._longest) for text in texts]
        found = self._encoder.read([window for cut in cuts for window in cut], find)
        return [[span for window in cut for span in found[window]] for cut in cuts]

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> NoReturn:
        raise ModelError("A small export shows no vectors. Use the project, or a usual export.")


def lay_out(windows: Sequence[Window], spans: Sequence[Indices]) -> dict[str, NDArray[Any]]:
    """The head's inputs beside the states, which have a row for each piece and no padding.

    `grid` has a column of those rows for each window, and `first` and `last` index its cells.
    """
    lengths = np.array([len(window.pieces) for window in windows])
    places = np.arange(lengths.max())[:, None]
    first, last = np.hstack(
        [
            np.stack([window.bounds[own[:, 0]], window.bounds[own[:, 1] + 1] - 1]) * len(windows)
            + column
            for column, (window, own) in enumerate(zip(windows, spans, strict=True))
        ]
    )
    return {
        "shapes": np.concatenate([window.shapes for window in windows]),
        "grid": (lengths.cumsum() - lengths + places) * (places < lengths),
        "lengths": lengths.astype(np.int32),
        "first": first,
        "last": last,
        "further_words": np.concatenate([own[:, 1] - own[:, 0] for own in spans]),
        "shares": (1 / ((last - first) // len(windows) + 1)).astype(np.float32)[:, None],
    }
