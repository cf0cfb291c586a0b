"""The two halves of a fast version, as `Tagger` loads them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np
import safetensors.numpy

from cilner.adopt.corrections import Ranges, corrections_in
from cilner.adopt.first_pieces import FirstPieceTagger, OnStates
from cilner.adopt.second_head import SecondHead
from cilner.baselines.heads import numpy_heads
from cilner.data import Span
from cilner.errors import ModelError
from cilner.fast.runtime import Caution, Network, rows_by_window
from cilner.model.numpy_head import Floats, NumpyHead
from cilner.model.span.numpy_head import Spans
from cilner.model.tagger import SHARED, Found
from cilner.model.windows import Window, Windower

HEADS: dict[str, type[NumpyHead]] = {"spans": Spans, **numpy_heads.HEADS}
_HEAD = "fast-head.safetensors"
_NO_VECTORS = "A fast export shows no vectors. Use the project, or a usual export."


class FastModel:
    """A network, with its tokenizer and settings."""

    prefix: str

    def __init__(self, network: Network, windower: Windower, settings: Mapping[str, Any]) -> None:
        self.network, self.windower, self._settings = network, windower, settings

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        """It runs on the CPU, whatever the `device`."""
        settings = json.loads(parts[f"{cls.prefix}-settings.json"])
        network = Network(parts[f"{cls.prefix}.onnx"], Caution(*settings["caution"]))
        windower = Windower.restore(parts[f"{cls.prefix}-tokenizer.json"], settings)
        return cls(network, windower, settings)

    def to_parts(self) -> dict[str, bytes]:
        own = {"caution": self.network.caution, **self.windower.settings}
        return {
            f"{self.prefix}-settings.json": json.dumps({**self._settings, **own}).encode(),
            f"{self.prefix}-tokenizer.json": self.windower.tokenizer.to_str().encode(),
            f"{self.prefix}.onnx": self.network.graph,
        }


class FastClassifier(FastModel, FirstPieceTagger):
    """An adopted Hugging Face tagger."""

    kind = "fast-transformers"
    prefix = "fast-adopted"
    lang = None
    licence = None

    def __init__(self, network: Network, windower: Windower, settings: Mapping[str, Any]) -> None:
        FastModel.__init__(self, network, windower, settings)
        FirstPieceTagger.__init__(self, windower, settings["tags"])

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        return super().from_parts(parts, device).with_corrections(corrections_in(parts))

    def to_parts(self) -> dict[str, bytes]:
        return super().to_parts() | self.correction_parts()

    def read(self, texts: Sequence[str], ranges: Sequence[Ranges]) -> NoReturn:
        raise ModelError("A fast export cannot learn. Use the project, or a usual export.")

    def _find_logits(self, windows: Sequence[Window], on_states: OnStates | None) -> Floats:
        # A row holds the logits, then what a second head reads, then what corrections read.
        ends = np.cumsum([len(self.tags), self._settings.get("second_head_columns", 0)])

        def of_words(rows: Floats, window: Window) -> Floats:
            logits, states = rows[window.bounds[window.owned], : ends[0]], rows[:, ends[1] :]
            return self.to_reading(window, logits, states).logits if self.corrections else logits

        def use(outputs: Floats, batch: Sequence[Window]) -> list[Floats]:
            if on_states:
                on_states(batch, rows_by_window(outputs[:, ends[0] : ends[1]], batch))
            return [*map(of_words, rows_by_window(outputs, batch), batch)]

        logits = self.network.read(windows, use)
        return np.vstack([logits[window] for window in windows])


class FastScorer(FastModel):
    """A model that cilner trained."""

    family = "fast"
    prefix = "fast"
    weights: dict[str, Floats]
    """What its head needs beyond the network's output."""

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes], device: str | None = None) -> Self:
        scorer = super().from_parts(parts, device)
        scorer.weights = safetensors.numpy.load(parts[_HEAD])
        return scorer

    def to_parts(self) -> dict[str, bytes]:
        return super().to_parts() | {_HEAD: safetensors.numpy.save(self.weights)}

    def score(self, texts: Sequence[str], floors: Sequence[float]) -> list[list[Found]]:
        head = _make_head(self._settings, self.weights, floors)

        def find(outputs: Floats, windows: Sequence[Window]) -> list[list[Found]]:
            return [*map(head.find, rows_by_window(outputs, windows), windows)]

        cuts = [self.windower.cut(text, head.longest) for text in texts]
        found = self.network.read([window for cut in cuts for window in cut], find)
        return [[span for window in cut for span in found[window]] for cut in cuts]

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> NoReturn:
        raise ModelError(_NO_VECTORS)


class FastSecondHead(SecondHead):
    """A model that cilner trained over an adopted tagger's encoder. The tagger has the network."""

    def __init__(
        self, tagger: FastClassifier, settings: Mapping[str, Any], weights: dict[str, Floats]
    ) -> None:
        self._tagger, self._settings, self._weights = tagger, settings, weights

    @classmethod
    def beside(cls, tagger: FastClassifier, parts: Mapping[str, bytes], device: str | None) -> Self:
        return cls(tagger, json.loads(parts[SHARED]), safetensors.numpy.load(parts[_HEAD]))

    def to_parts(self) -> dict[str, bytes]:
        settings = json.dumps(self._settings).encode()
        return {SHARED: settings, _HEAD: safetensors.numpy.save(self._weights)}

    def score(self, texts: Sequence[str], floors: Sequence[float]) -> list[list[Found]]:
        return self.score_with(self._tagger, texts, floors)[0]

    def find_in(
        self, states: Sequence[Floats], windows: Sequence[Window], floors: Sequence[float]
    ) -> list[list[Found]]:
        return [*map(_make_head(self._settings, self._weights, floors).find, states, windows)]

    def embed(self, mentions: Sequence[tuple[str, Span]]) -> NoReturn:
        raise ModelError(_NO_VECTORS)


def _make_head(
    settings: Mapping[str, Any], weights: dict[str, Floats], floors: Sequence[float]
) -> NumpyHead:
    return HEADS[settings["head"]](weights, np.array(floors), settings["longest"])
